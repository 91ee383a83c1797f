# The papers' settings. A key that is not here takes its default from workflow/schemas/.
# Those schemas explain every key.

preset: paper
seed: 0

mnist:
  images: null
  n_images: null
  threshold: 400

datasets: {}

census:
  max_spins: 10

# Fig. 7
likelihood:
  resolutions: [0.8, 1, 1.2, 1.4, 1.6, 1.8, 2, 2.2, 2.4, 2.6, 2.8, 3, 3.1, 3.2, 3.3, 3.4]
  searches: 3
  sweeps: 14

gaussian:
  hidden: [2, 10]
  steps: 2000
  # Steps overshoot once this passes 1 / (2 (largest eigenvalue - 1)).
  learning_rate: 0.05
  snapshots: 30
  samples: 50000

features:
  spins: 10
  machines: 40

# Numbers of spins. Figs. 3 to 6, and the spin glass.
ising:
  ferromagnet: [101, 201, 501, 1001, 2001, 5001, 10001, 20001]
  star: [32, 64, 128, 256, 512, 1024, 2048]
  star_scan: [256, 257]
  recursive: [16, 32, 64, 128, 256]
  structure: [5, 6, 7, 8]
  glass: [8, 12, 16, 20, 24, 28]
  glass_samples: 200

rbm:
  deltas: [0.5, 0.1, 0.2, 1]
  max_exact_hidden: 26
  # The paper gives no learning rates, and no number of Gibbs steps for PCD: those are our choice.
  experiments:
    # Figs. 8 and 9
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
    # How the cycles of Fig. 8 depend on the learning rate
    cd_rate_03:
      <<: *cd
      hidden: [20]
      learning_rate: 0.3
      digits: 0
    cd_rate_1:
      <<: *cd
      hidden: [20]
      learning_rate: 1
      digits: 0
    # The largest machine among the digits of Fig. 8
    cd_digits:
      <<: *cd
      hidden: [50]
      snapshots: 0
      spectrum: false
    # Fig. 10
    pcd:
      hidden: [15, 20, 25, 30, 35, 40, 50, 60, 70]
      method: pcd
      centred: false
      steps: 1
      batch_size: 10
      epochs: 300
      learning_rate: 0.01
      schedule: linear
      snapshots: 8
      spectrum: false
      samples: 60000
      digits: 16

# The paper has no learner at finite N: these are our choice.
imax_learning:
  n_features: 100
  alphas: [2, 4, 6, 8, 10, 12, 15, 20, 25]
  runs: 15
  mnist:
    n_images: 20000
    classes: [2, 3, 4, 6, 8, 16]
    restarts: 2

imax:
  alphas: [0.5, 1.5, 2, 2.5, 3, 3.25, 3.5, 4, 4.5, 5, 5.5, 6, 6.5, 7, 7.25, 7.5, 7.75, 8, 8.25,
           8.5, 8.75, 9, 9.5, 9.75, 10, 10.25, 10.5, 10.75, 11, 11.25, 11.5, 12, 12.5, 13, 14,
           15, 16, 17, 18, 20, 21.5, 23, 25, 27.5, 30, 33, 36, 39, 42, 44, 46, 48, 50, 55, 60]
  precision: 1.0e-4
