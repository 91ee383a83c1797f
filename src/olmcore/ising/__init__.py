"""Ising learning machines: their exact spectra, from families, matrices and the census."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
