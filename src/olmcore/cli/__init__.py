"""The `olmcore` command: argument parsing and printing only."""

from olmcore.cli._root import main

__all__ = ["main"]
