description: RBMs of the default training on reduced MNIST, beside those of CD and PCD.
type: object
additionalProperties: false
properties:
  hidden: &sizes
    description: Numbers of hidden units.
    type: array
    minItems: 1
    uniqueItems: true
    items: {type: integer, minimum: 4, maximum: 1000}
    default: [10, 12, 14]
  large:
    <<: *sizes
    description: Those that the target `retrained_large` adds.
    default: [20, 40, 70]
  snapshots:
    description: Log-spaced snapshots of each machine that is trained by exact gradients.
    type: integer
    minimum: 2
    maximum: 1000
    default: 25
  watched:
    description: The size at which the machines of CD and PCD have their digits weighed. Unless `cd` has it, this part is left out.
    type: integer
    minimum: 4
    maximum: 24
    default: 20
