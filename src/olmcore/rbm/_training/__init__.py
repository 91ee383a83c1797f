"""Training an RBM, or a stack of them."""
