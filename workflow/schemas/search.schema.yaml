description: The search for the machine of highest relevance at each size.
type: object
additionalProperties: false
properties:
  spins:
    description: The sizes to search. Up to 11 spins the census proves each optimum.
    type: array
    minItems: 1
    uniqueItems: true
    items:
      type: integer
      minimum: 3
      maximum: 256
    default: [3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 16, 20, 24, 32, 48, 64, 128, 256]
  searches:
    description: Independent searches at each size, of which the best is kept.
    type: integer
    minimum: 1
    maximum: 1000
    default: 4
  effort:
    description: The length of each search, as a multiple of that of `olmcore ising search`.
    type: number
    exclusiveMinimum: 0
    default: 1
