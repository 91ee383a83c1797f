description: Analyses by name. Each runs a command, and writes to results/analyses/NAME/.
type: object
default: {}
propertyNames:
  description: A name is a letter followed by letters, digits or underscores.
  type: string
  pattern: "^[A-Za-z][A-Za-z0-9_]{0,59}$"
additionalProperties:
  type: object
  required: [command]
  properties:
    command:
      description: A command such as `ising fit`. The other keys are its arguments and flags, and a list is swept.
      type: string
