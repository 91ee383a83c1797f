description: A deep belief network on MNIST's 784 pixels, cut at mid-grey.
type: object
additionalProperties: false
properties:
  layers:
    description: The units of each hidden layer, from the pixels upwards.
    type: array
    minItems: 1
    maxItems: 30
    items: {type: integer, minimum: 1, maximum: 10000}
    default: [500, 250, 120, 60, 30, 25, 20, 15, 10, 5]
  epochs:
    description: Passes over the digits, for each layer.
    type: integer
    minimum: 1
    default: 20
  samples:
    description: Digits to generate from each layer.
    type: integer
    minimum: 16
    maximum: 100000
    default: 1000
  widest_settled:
    description: Layers of up to this many units generate from equilibrium. Wider ones run chains that start on digits.
    type: integer
    minimum: 0
    default: 60
  sweeps:
    description: The Gibbs sweeps of a chain that starts on a digit.
    type: integer
    minimum: 1
    maximum: 100000000
    default: 500
