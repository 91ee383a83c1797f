"""The Cython and C of `olmcore.rbm`."""
