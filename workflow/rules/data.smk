# Data sets.
