description: The learning curves of the replica theory.
type: object
additionalProperties: false
properties:
  alphas:
    description: The examples per weight at which to solve.
    type: array
    items: {type: number, exclusiveMinimum: 0, maximum: 100000}
    minItems: 2
    maxItems: 10000
    uniqueItems: true
    allOf:
      - description: One value must be 6.9 or less, below every capacity.
        contains: {maximum: 6.9}
      - description: One value must be 12 or more, above every capacity.
        contains: {minimum: 12}
    default: [0.5, 1.5, 2, 2.5, 3, 3.25, 3.5, 4, 4.5, 5, 5.5, 6, 6.5, 7, 7.25, 7.5, 7.75, 8, 8.25,
              8.5, 8.75, 9, 9.5, 9.75, 10, 10.25, 10.5, 10.75, 11, 11.25, 11.5, 12, 12.5, 13, 14,
              15, 16, 17, 18, 20, 21.5, 23, 25, 27.5, 30, 33, 36, 39, 42, 44, 46, 48, 50, 55, 60]
  precision:
    description: The relative width of alpha to which a transition is located.
    type: number
    minimum: 1.0e-8
    maximum: 1
    default: 1.0e-4
