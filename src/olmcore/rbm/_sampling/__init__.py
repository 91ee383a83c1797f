"""Markov chains and annealing, for machines too large to enumerate."""
