description: The census of all machines with couplings of +1 and -1.
type: object
additionalProperties: false
properties:
  max_spins:
    description: The largest size in the default run and in the figure of the trend, from 9 to 12.
    type: integer
    minimum: 9
    maximum: 12
    default: 10
