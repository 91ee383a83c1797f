"""Step: join the rows of each size into one table."""

from olmcore._pipeline.principle.table import run as run
