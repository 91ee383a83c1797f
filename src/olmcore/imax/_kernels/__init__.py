"""The Cython and C of `olmcore.imax`."""
