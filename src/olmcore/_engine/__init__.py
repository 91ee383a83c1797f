"""Runs steps and proves their results. It knows no paper."""
