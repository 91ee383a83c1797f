"""Students that learn from two views of the same samples."""
