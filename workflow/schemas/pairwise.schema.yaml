description: The pairwise maximum-entropy models of the Supreme Court's votes and the MNIST patch.
type: object
additionalProperties: false
properties:
  delta:
    description: The width of a bin of -ln p(s), in nats, for the relevance of a fitted model.
    type: number
    minimum: 0.001
    default: 0.5
  n_null:
    description: Copies of each data set with its columns shuffled apart. The test against them needs 19 to pass.
    type: integer
    minimum: 1
    default: 19
