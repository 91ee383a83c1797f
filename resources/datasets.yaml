# The data sets that olmcore knows by name. `bundled` is a path below this folder, and `address`
# is where a file that may not be bundled is downloaded from.
format_version: 1
datasets:
  mnist_train_images:
    file: train-images-idx3-ubyte.gz
    bundled: mnist/train-images-idx3-ubyte.gz
    sha256: 440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609
    credit: MNIST, by Yann LeCun and Corinna Cortes, from digits labelled by NIST
    terms: CC BY-SA 3.0
  mnist_train_labels:
    file: train-labels-idx1-ubyte.gz
    bundled: mnist/train-labels-idx1-ubyte.gz
    sha256: 1787548bbe0bff1ec2ecdc0ef292b02df999e2d1a6002d27500982c652b17203
    credit: MNIST, by Yann LeCun and Corinna Cortes, from digits labelled by NIST
    terms: CC BY-SA 3.0
  ussc:
    file: SCOTUS_n9_N895_Data.dat
    address: https://raw.githubusercontent.com/clelidm/MinCompSpin_Greedy/3de2780242dbdc26a3d44a0e71a9071e6d52ef7e/INPUT/SCOTUS_n9_N895_Data.dat
    sha256: 97f5c36cb841349f3d9305c227103f2f4cfc7ca77f89490dc12b9b1b4f9dc921
    credit: >-
      Votes of the US Supreme Court, by Lee, Broedersz and Bialek (2015), from Spaeth's Supreme
      Court Database
    terms: reported as CC BY-NC 3.0, so never bundled
