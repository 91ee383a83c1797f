"""Steps that put RBMs of the default training beside those of CD and PCD."""
