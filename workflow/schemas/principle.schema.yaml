description: RBMs that are trained with a reward for their relevance, at equal resolution.
type: object
additionalProperties: false
properties:
  hidden: &hidden
    description: The hidden units of the machines that are compared.
    type: integer
    minimum: 2
    maximum: 16
    default: 8
  resolutions: &resolutions
    description: The values at which H[s] is held, in nats, each below `hidden` times ln 2.
    type: array
    minItems: 1
    uniqueItems: true
    items: {type: number, exclusiveMinimum: 0}
    default: [2, 3.2, 4.4]
  rewards: &rewards
    description: The rewards that are compared with none. The highest must be above zero.
    type: array
    uniqueItems: true
    items: {type: number, minimum: -100, maximum: 100}
    contains: {exclusiveMinimum: 0}
    default: [-1, 4]
  rows: &rows
    description: Few training rows, and many. With few, only the highest reward is tried, at the middle resolution.
    type: array
    minItems: 2
    maxItems: 2
    uniqueItems: true
    items: {type: integer, minimum: 10, maximum: 40000}
    default: [100, 2500]
  held_out: &held_out
    description: The rows on which the information and the likelihood are measured.
    type: integer
    minimum: 100
    maximum: 20000
    default: 10000
  seeds: &seeds
    description: Repeats, each with its own rows and patterns, which give the errors.
    type: integer
    minimum: 2
    default: 4
  optimal_hidden: &optimal_hidden
    description: The sizes at which a machine of the digits is brought near the ideal limit.
    type: array
    minItems: 1
    uniqueItems: true
    items: {type: integer, minimum: 4, maximum: 20}
    default: [12]
  optimal_rows: &optimal_rows
    description: The images that those machines learn.
    type: integer
    minimum: 100
    maximum: 60000
    default: 10000
  large:
    description: What the target `principle_large` changes.
    type: object
    additionalProperties: false
    properties:
      hidden: {<<: *hidden, default: 12}
      resolutions: {<<: *resolutions, default: [2, 3.5, 5, 6.5]}
      rewards: {<<: *rewards, default: [-1, 1, 4]}
      rows: {<<: *rows, default: [100, 10000]}
      held_out: {<<: *held_out, default: 20000}
      seeds: {<<: *seeds, default: 8}
      optimal_hidden: {<<: *optimal_hidden, default: [12, 14, 16]}
      optimal_rows: {<<: *optimal_rows, default: 60000}
