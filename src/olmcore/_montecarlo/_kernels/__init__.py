"""The compiled loops of this package."""
