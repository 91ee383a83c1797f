# What `--config preset=quick` changes: every rule runs, on too little to judge the papers by.

mnist:
  n_images: 6000

likelihood:
  resolutions: [1.6, 2.4, 3.1]
  searches: 2
  sweeps: 2

deep:
  layers: [40, 20, 12, 6]
  epochs: 5
  samples: 200
  widest_settled: 20
  sweeps: 50

search:
  spins: [4, 5, 8, 16, 32]
  searches: 2
  effort: 0.03

pairwise:
  n_null: 1

gaussian:
  hidden: [2, 4]
  steps: 400
  snapshots: 12
  samples: 5000

selection:
  n_images: 4000
  sizes: [2, 5, 8]
  starts: 12
  random_subsets: 5

features:
  spins: 8
  machines: 10

ising:
  ferromagnet: [101, 201, 501, 1001]
  star: [32, 64, 128]
  star_scan: [32, 33]
  recursive: [16, 32, 64]
  structure: [5, 6]
  glass: [8, 12, 16]
  glass_samples: 20
  large_glass: [16, 32, 64]
  large_glass_samples: 12
  large_glass_sweeps: 2048

rbm:
  experiments:
    cd: &cd
      hidden: [8, 10, 12]
      batch_size: 200
      epochs: 20
      snapshots: 10
    cd_rate_03:
      <<: *cd
      hidden: [10]
    cd_rate_1:
      <<: *cd
      hidden: [10]
    cd_digits:
      hidden: [16]
      batch_size: 200
      epochs: 20
    pcd:
      hidden: [10, 15, 40]
      epochs: 10
      snapshots: 4
      samples: 3000

plane:
  chains: 64
  tolerance: 0.2

imax_learning:
  n_features: 20
  alphas: [2, 10, 15]
  runs: 3
  mnist:
    n_images: 2000
    classes: [2, 4]
    restarts: 1

imax_breaking:
  alphas: [8]  # below every capacity, so only the capacities are solved

imax:
  alphas: [5, 12, 24, 50]
  precision: 1

principle:
  hidden: 5
  resolutions: [2, 2.8]
  rewards: [4]
  rows: [100, 2500]
  held_out: 1000
  seeds: 2
  optimal_hidden: [7]
  optimal_rows: 2500

retrained:
  hidden: [8]
  snapshots: 8
  watched: 10
