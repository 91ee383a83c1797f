description: The large Ising architectures, and the spin glass.
type: object
additionalProperties: false
properties:
  ferromagnet:
    description: Numbers of spins of the ferromagnet, Fig. 3.
    type: array
    minItems: 2
    uniqueItems: true
    items: {type: integer, minimum: 4, maximum: 200001}
    default: [101, 201, 501, 1001, 2001, 5001, 10001, 20001]
  star:
    description: Numbers of spins of the star with n/2 negative links, Fig. 4.
    type: array
    minItems: 2
    uniqueItems: true
    items: {type: integer, minimum: 4, maximum: 2048, multipleOf: 2}
    default: [32, 64, 128, 256, 512, 1024, 2048]
  star_scan:
    description: Sizes at which the star is solved for every ell. Fig. 4 has W(E) of the first.
    type: array
    minItems: 1
    maxItems: 7
    uniqueItems: true
    items: {type: integer, minimum: 4, maximum: 1025}
    default: [256, 257]
  recursive:
    description: Numbers of spins of the recursive model, Fig. 6.
    type: array
    minItems: 2
    uniqueItems: true
    items: {type: integer, minimum: 4, maximum: 768, multipleOf: 2}
    default: [16, 32, 64, 128, 256]
  structure:
    description: Sizes at which ground states and rewiring are checked for every ell.
    type: array
    minItems: 1
    uniqueItems: true
    items: {type: integer, minimum: 4, maximum: 9}
    default: [5, 6, 7, 8]
  glass:
    description: Numbers of spins of the spin glass. They are even, since odd sizes have only every other level. Each two more cost four times as much.
    type: array
    minItems: 2
    uniqueItems: true
    items: {type: integer, minimum: 4, maximum: 40, multipleOf: 2}
    default: [8, 12, 16, 20, 24, 28]
  glass_samples:
    description: Random machines at each size.
    type: integer
    minimum: 2
    maximum: 1000000
    default: 200
  large_glass:
    description: >-
      Numbers of spins at which the spin glass is estimated by replica exchange. Sizes up to 28 are
      also enumerated, as a check. Twice the size costs three to four times as much.
    type: array
    minItems: 2
    uniqueItems: true
    items: {type: integer, minimum: 4, maximum: 512, multipleOf: 2}
    default: [28, 64, 128, 256]
  large_glass_samples:
    description: Random machines at each estimated size.
    type: integer
    minimum: 2
    maximum: 1000000
    default: 64
  large_glass_sweeps:
    description: Sweeps of each replica of an estimated machine. The second half is measured.
    type: integer
    minimum: 64
    maximum: 262144
    default: 16384
