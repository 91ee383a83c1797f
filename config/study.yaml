# An example study: CD against PCD on a part of the bundled MNIST, exact up to 16 units and estimated
# at 30. Copy this file into an empty folder, and give `olmcore run --cores 2` there.
# `olmcore init` writes such a file for your own data.

mnist:
  n_images: 5000

rbm:
  experiments:
    pcd: &pcd
      dataset: mnist
      hidden: [8, 16, 30]
      seeds: [0, 1, 2]
      held_out: 0.2
      method: pcd
      epochs: 50
      centred: [false, true]  # Any training setting may be a list, which is swept.
    cd: {<<: *pcd, method: cd, steps: 10, centred: false, hidden: [8, 16]}
