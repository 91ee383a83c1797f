description: The search for the most relevant pixels of the reduced MNIST.
type: object
additionalProperties: false
properties:
  n_images:
    description: How many of MNIST's own training images to use, from the first on.
    type: integer
    minimum: 2
    maximum: 60000
    default: 60000
  sizes:
    description: The numbers of pixels to choose.
    type: array
    items: {type: integer, minimum: 1, maximum: 144}
    minItems: 1
    uniqueItems: true
    default: [2, 4, 6, 8, 10, 12, 14]
  starts:
    description: The starts of the search by swaps, at each size that is too large to enumerate.
    type: integer
    minimum: 1
    maximum: 100000
    default: 60
  random_subsets:
    description: The random sets of pixels of each size, for comparison.
    type: integer
    minimum: 1
    default: 20
