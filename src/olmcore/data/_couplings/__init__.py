"""The couplings and fields of Ising models."""
