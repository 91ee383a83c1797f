"""Pairwise maximum-entropy models of real data, on their own relevance curves."""
