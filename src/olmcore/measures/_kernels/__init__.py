"""The Cython and C of `olmcore.measures`."""
