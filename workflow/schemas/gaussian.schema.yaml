description: How Gaussian machines learn synthetic data and grey MNIST, which follows `mnist.images` and `mnist.n_images`.
type: object
additionalProperties: false
properties:
  hidden:
    description: The numbers of hidden units.
    type: array
    minItems: 1
    uniqueItems: true
    items: {type: integer, minimum: 1, maximum: 784}
    default: [2, 10]
  steps:
    description: Steps of gradient ascent, each on the whole data set.
    type: integer
    minimum: 1
    default: 2000
  learning_rate:
    description: The first rate, which is halved whenever a step would lower the likelihood.
    type: number
    exclusiveMinimum: 0
    default: 0.05
  snapshots:
    description: About how many log-spaced steps to measure, besides the first and the last.
    type: integer
    minimum: 0
    maximum: 10000
    default: 30
  samples:
    description: Hidden states to draw from each snapshot, for its h[E].
    type: integer
    minimum: 100
    default: 50000
