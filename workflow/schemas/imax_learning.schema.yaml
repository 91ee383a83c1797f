description: The learner that maximises mutual information at finite N. The paper has none, so these settings are our choice.
type: object
additionalProperties: false
properties:
  n_features:
    description: The width N of each view of the paper's data model.
    type: integer
    minimum: 6
    maximum: 2000
    default: 100
  alphas:
    description: Training pairs for each dimension, each value once. The claims need 2, 10 and 15.
    type: array
    minItems: 1
    uniqueItems: true
    items: {type: number, minimum: 1, maximum: 200}
    default: [2, 4, 6, 8, 10, 12, 15, 20, 25]
  runs:
    description: Runs for each teacher and alpha, each on fresh data.
    type: integer
    minimum: 1
    maximum: 1000
    default: 15
  mnist:
    description: The left and right halves of MNIST as the two views.
    type: object
    additionalProperties: false
    properties:
      n_images:
        description: The first so many images are used, whatever `mnist` says, and half of them held out.
        type: integer
        minimum: 256
        maximum: 60000
        default: 20000
      classes:
        description: Numbers of classes, each once.
        type: array
        minItems: 1
        uniqueItems: true
        items: {type: integer, minimum: 2, maximum: 64}
        default: [2, 3, 4, 6, 8, 16]
      restarts:
        description: Runs for each fit, of which the best in training is kept.
        type: integer
        minimum: 1
        maximum: 1000
        default: 2
