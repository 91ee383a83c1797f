description: Your own tables and alignments, by name, for experiments and analyses to read.
type: object
default: {}
propertyNames:
  description: A name is a letter followed by letters, digits or underscores, and is not mnist.
  type: string
  pattern: "^(?!mnist$)[A-Za-z][A-Za-z0-9_]{0,59}$"
additionalProperties:
  type: object
  additionalProperties: false
  required: [path]
  properties:
    path:
      description: A table with a row for each sample. For an analysis, also a folder or a pattern such as `cells/*.mat`.
      type: string
      minLength: 1
    units:
      description: The visible units of its machines. `binary` reads bits, and `potts` an alignment or a table of categories.
      enum: [binary, potts]
      default: binary
    header:
      description: Whether the first row names the columns; null to tell from the file.
      type: [boolean, "null"]
      default: null
    missing:
      description: Whether a row with a missing cell is an error or is dropped. Potts units can `keep` it, as the letter `?`, and bits as the 0 of a column of ticks.
      enum: [error, drop, keep]
      default: error
    missing_codes:
      description: Further values that mean a missing cell, such as `[99, -99]`, or `age=999` for one column. `none` says that there are no others.
      type: array
      items: {anyOf: [{type: string}, {type: number}]}
      default: []
    transpose:
      description: Whether the file has a column for each sample; null to be asked if it seems to.
      type: [boolean, "null"]
      default: null
    spelling:
      description: Whether words that differ only in case, spaces or a closing mark are two values (`exact`) or one (`loose`); null to be asked.
      enum: [exact, loose, null]
      default: null
    insertions:
      description: Whether an alignment's insertions are kept as sites; null to leave them out if the file marks them.
      type: [boolean, "null"]
      default: null
    # Items have no `type`, which would turn the name "2020" into a column's number.
    columns:
      description: The columns to read, as names, numbers from 1 or ranges; none for all. Quote a name that looks like a number.
      type: array
      items: &column
        anyOf: [{type: string}, {type: integer}]
        description: Put quotes around a column's name.
      default: []
    drop:
      description: The columns to leave out.
      type: array
      items: *column
      default: []
    array:
      description: The name of the array or sheet, where the file has several.
      anyOf: [{type: string}, {type: "null"}]
      default: null
    separator:
      description: "`,`, `;`, `|`, `tab`, `space`, `none`, `bits`, `digits` or `letters`; null to tell from the file."
      anyOf: [{type: string}, {type: "null"}]
      default: null
    decimal:
      description: The decimal mark; null to tell from the file.
      enum: [".", ",", null]
      default: null
    encoding:
      description: A text file's encoding, such as `cp1251`; null to tell from the file.
      anyOf: [{type: string}, {type: "null"}]
      default: null
    threshold:
      description: Numbers above this become 1, and the others 0; null if the table is binary.
      type: [number, "null"]
      default: null
    reduce:
      description: Whether to turn 28 x 28 grey images into the 12 x 12 bits of the reduced MNIST.
      type: boolean
      default: false
    probabilities:
      description: Whether the cells are numbers from 0 to 1, each the probability that its unit is on. Machines are scored on one draw from them.
      type: boolean
      default: false
    weights:
      description: The column, by name or number, with each row's weight; null for none. Whole numbers count as repeated rows.
      anyOf: [{type: string}, {type: integer}, {type: "null"}]
      default: null
    groups:
      description: The column or file that names each row's group, such as its subject. A group stays on one side of a split.
      anyOf: [{type: string}, {type: "null"}]
      default: null
    independent:
      description: Whether to take the rows as independent. Otherwise that is tested, and rows that depend on each other stay together.
      type: boolean
      default: false
