"""The Cython and C of `olmcore.models`."""
