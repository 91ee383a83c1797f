"""Keeping the numbers that the docs publish in step with those that a run gives."""
