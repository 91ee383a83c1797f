"""Atomic writes and versioned files."""
