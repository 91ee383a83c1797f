"""Maximise the mutual information between the classes of two views."""
