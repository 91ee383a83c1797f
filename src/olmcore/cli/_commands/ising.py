"""Measure Ising machines exactly."""
