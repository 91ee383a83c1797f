"""Measure, fit and design Ising machines."""
