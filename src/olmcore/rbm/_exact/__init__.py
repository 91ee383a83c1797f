"""Sums over every state of a layer."""
