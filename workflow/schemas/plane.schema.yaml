description: The RBMs' own H[s] and H[E] at any size, in the table rbm_plane.
type: object
additionalProperties: false
properties:
  experiments:
    description: Names under `rbm.experiments` to measure; null for `pcd`, or in a study for all.
    type: [array, "null"]
    uniqueItems: true
    items: {type: string}
    default: null
  chains:
    description: Chains that anneal for the ln Z of each snapshot too large to enumerate.
    type: integer
    minimum: 16
    maximum: 65536
    default: 128
  tolerance:
    description: The standard error of ln Z at which annealing may stop, in nats.
    type: number
    exclusiveMinimum: 0
    default: 0.1
