"""The commands that are no analyses: `olmcore run` is the function `command` of run.py.

The first line of a module's docstring is its summary in `--help`. A module whose name begins
those of analyses, such as rbm.py, is their group and holds only that line.
"""
