description: Restricted Boltzmann machines.
type: object
additionalProperties: false
properties:
  deltas:
    description: Widths of the energy bins, in nats. The figures use the first.
    type: array
    minItems: 1
    maxItems: 16
    uniqueItems: true
    items: {type: number, minimum: 0.001, maximum: 1000}
    default: [0.5, 0.1, 0.2, 1]
  max_exact_hidden:
    description: Larger machines are sampled and estimated, not enumerated. Each unit doubles the cost.
    type: integer
    minimum: 0
    maximum: 32
    default: 26
  experiments:
    description: Experiments by name. Each trains one machine for every hidden size and seed. In a study, each setting from `method` to `snapshots` may be a list, and every combination is trained, up to 256. Set one to null to drop it. By default `cd` makes Figs. 8 and 9, `cd_rate_03` and `cd_rate_1` the cycles of Fig. 8, `cd_digits` its digits, and `pcd` Fig. 10. The paper gives no learning rates, and no number of Gibbs steps for PCD, so those are our choice.
    type: object
    propertyNames:
      description: A name is a letter followed by letters, digits or underscores, and is not data.
      type: string
      pattern: "^(?!data$)[A-Za-z][A-Za-z0-9_]{0,59}$"
    additionalProperties:
      type: object
      additionalProperties: false
      required: [hidden]
      properties:
        dataset:
          description: "`mnist`, or a name under `datasets`. A study must give it."
          type: string
          default: mnist
        hidden:
          description: Numbers of hidden units, each once.
          type: array
          minItems: 1
          uniqueItems: true
          items: {type: integer, minimum: 1, maximum: 10000}
        seeds:
          description: Labels of independent repeats, each once.
          type: array
          minItems: 1
          uniqueItems: true
          items: {type: integer, minimum: 0}
          default: [0]
        held_out:
          description: The fraction of rows kept out of training, the same rows for every machine; or the name of a test set under `datasets`.
          type: [number, string]
          minimum: 0
          exclusiveMaximum: 1
          default: 0
        method:
          description: "As in `olmcore rbm train`. Given `steps`, `batch_size`, `epochs`, `learning_rate` or `chains`, `auto` first tries `pcd`, and keeps a machine that passes its check."
          sweep: true
          enum: [auto, exact, tempering, pcd, cd]
          default: auto
        steps:
          description: Gibbs steps for each update; null leaves it to the method, and `cd` and `pcd` take 1.
          sweep: true
          type: [integer, "null"]
          minimum: 1
          default: null
        batch_size:
          description: Rows for each update; null leaves it to the method, and `cd` and `pcd` take 10.
          sweep: true
          type: [integer, "null"]
          minimum: 1
          default: null
        epochs:
          description: Passes over the data; null leaves it to the method, and `cd` and `pcd` take 60.
          sweep: true
          type: [integer, "null"]
          minimum: 1
          default: null
        learning_rate:
          description: The rate before any decay; null for the library's default.
          sweep: true
          type: [number, "null"]
          exclusiveMinimum: 0
          default: null
        schedule:
          description: "`linear` lowers the rate to zero over the second half of training."
          sweep: true
          enum: [linear, constant]
          default: linear
        centred:
          description: Whether `cd` and `pcd` follow the centred gradient, which learns alike if 0 and 1 swap.
          sweep: true
          type: boolean
          default: true
        shuffle:
          description: Whether each epoch takes the rows in a new order, or in the file's.
          sweep: true
          type: boolean
          default: true
        chains:
          description: Persistent chains, for `pcd`; null for one for each row of a batch.
          sweep: true
          type: [integer, "null"]
          minimum: 1
          default: null
        l2:
          description: The log-likelihood of a row is penalised by half of this times the sum of the squared weights; with null, held-out rows choose it, but `cd` and `pcd` take 0, or 0.005 with Potts units.
          sweep: true
          type: [number, "null"]
          minimum: 0
          default: null
        identity:
          description: With Potts units, weight each sequence by 1 over the number that agree with it at this share of the sites or more, such as 0.8; null for equal weights.
          sweep: true
          type: [number, "null"]
          exclusiveMinimum: 0
          maximum: 1
          default: null
        reward:
          description: Add this times the relevance to the log-likelihood of a row. It takes exact gradients, and at most 24 hidden units.
          sweep: true
          type: [number, "null"]
          minimum: -100
          maximum: 100
          default: null
        resolution:
          description: Hold H[s] at this many nats, likewise; null leaves it free.
          sweep: true
          type: [number, "null"]
          exclusiveMinimum: 0
          default: null
        snapshots:
          description: How many log-spaced snapshots to analyse; 0 for the final machine alone.
          sweep: true
          type: integer
          minimum: 0
          maximum: 1000
          default: 8
        spectrum:
          description: Whether to enumerate each snapshot's spectrum, where its size allows.
          type: boolean
          default: true
        samples:
          description: Hidden states to draw from each snapshot; with 0, only a machine whose spectrum is wanted but too large is sampled, 10,000 times.
          type: integer
          minimum: 0
          maximum: 10000000
          default: 0
        max_sweeps:
          description: The most sweeps of a chain, in sampling and in annealing for ln Z; null for the library's limits.
          type: [integer, "null"]
          minimum: 1
          maximum: 100000000
          default: null
        digits:
          description: Visible configurations to generate from each final machine.
          type: integer
          minimum: 0
          maximum: 1000
          default: 0
    default:
      cd: &cd
        hidden: [10, 12, 14, 16, 18, 20, 22, 24]
        method: cd
        centred: false
        steps: 10
        batch_size: 1000
        epochs: 100
        learning_rate: 0.1
        schedule: constant
        snapshots: 25
        digits: 16
      cd_rate_03: {<<: *cd, hidden: [20], learning_rate: 0.3, digits: 0}
      cd_rate_1: {<<: *cd, hidden: [20], learning_rate: 1, digits: 0}
      cd_digits: {<<: *cd, hidden: [50], snapshots: 0, spectrum: false}
      pcd:
        hidden: [15, 20, 25, 30, 35, 40, 50, 60, 70]
        method: pcd
        centred: false
        steps: 1
        batch_size: 10
        epochs: 300
        learning_rate: 0.01
        spectrum: false
        samples: 60000
        digits: 16
