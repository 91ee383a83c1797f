"""Estimated spectra, for models too large to solve."""
