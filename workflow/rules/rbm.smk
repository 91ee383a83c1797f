# RBMs.
