description: How the five-spin Ising machines are fitted to data, for Figure 7.
type: object
additionalProperties: false
properties:
  resolutions:
    description: The values of H[s] to compare at, in nats, between ln 2 and 5 ln 2. J = 0 is always added, and a class skips those below its ground states' entropy.
    type: array
    minItems: 1
    uniqueItems: true
    items:
      description: A resolution lies between ln 2 and 5 ln 2, from 0.7 to 3.46 nats.
      type: number
      minimum: 0.7
      maximum: 3.46
    default: [0.8, 1, 1.2, 1.4, 1.6, 1.8, 2, 2.2, 2.4, 2.6, 2.8, 3, 3.1, 3.2, 3.3, 3.4]
  searches:
    description: Independent searches for each class, whose range is the spread.
    type: integer
    minimum: 2
    maximum: 1000
    default: 3
  sweeps:
    description: Passes of a search over the resolutions, with about twelve ascents at each.
    type: integer
    minimum: 1
    default: 14
