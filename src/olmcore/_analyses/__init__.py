"""A module for each analysis, which serves its command, studies and `olmcore.analyse` alike.

`olmcore ising fit` is the subclass of `Analysis` in ising_fit.py, and the first line of that
module's docstring is its summary in `--help`. Modules that begin with an underscore are shared.
"""
