description: The machines on which the feature bound is computed.
type: object
additionalProperties: false
properties:
  spins:
    description: The spins of each machine, all of whose states are enumerated.
    type: integer
    minimum: 4
    maximum: 12
    default: 10
  machines:
    description: Random machines for each family of features and each kind of parameters.
    type: integer
    minimum: 1
    default: 40
