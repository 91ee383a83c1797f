"""A module for each command: `olmcore rbm train` is the function `command` of rbm_train.py.

The first line of a module's docstring is its summary in `--help`. A module whose name begins
others, such as rbm.py, is their group and holds only that line.
"""
