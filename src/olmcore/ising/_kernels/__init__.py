"""The Cython and C of `olmcore.ising`."""
