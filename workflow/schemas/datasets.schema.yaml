description: Your own binary tables, by name, for experiments to train on.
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
      description: A table with a row for each sample, and no braces in its path.
      type: string
      pattern: "^[^{}]+$"
    header:
      description: Whether the first row names the columns; null to tell from the file.
      type: [boolean, "null"]
      default: null
    missing:
      description: Whether a row with a missing cell is an error or is dropped.
      enum: [error, drop]
      default: error
