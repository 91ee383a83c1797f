description: How MNIST's training images become the 12 x 12 data set `mnist`.
type: object
additionalProperties: false
properties:
  images:
    description: An IDX file of 28 x 28 images; null for MNIST's own.
    type: [string, "null"]
    default: null
  n_images:
    description: How many images to use, from the first on; null for all.
    type: [integer, "null"]
    minimum: 1
    default: null
  threshold:
    description: A 2 x 2 cell becomes 1 where its grey levels sum to more than this.
    type: integer
    minimum: 0
    maximum: 1019
    default: 400
