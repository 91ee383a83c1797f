"""The pairwise maximum-entropy model of binary data."""
