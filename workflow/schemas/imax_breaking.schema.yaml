description: The two-class learning curves with one step of replica symmetry breaking.
type: object
additionalProperties: false
properties:
  alphas:
    description: The examples per weight at which to solve. Those below a capacity get no numbers.
    type: array
    items: {type: number, exclusiveMinimum: 0, maximum: 1000}
    minItems: 1
    maxItems: 1000
    uniqueItems: true
    default: [8, 8.25, 8.5, 9, 9.25, 9.5, 9.815, 10.5, 11.5, 13, 14.607, 17, 20, 24, 30, 38, 50]
  precision:
    description: The relative width of alpha to which a transition is located.
    type: number
    minimum: 1.0e-6
    maximum: 1
    default: 1.0e-3
