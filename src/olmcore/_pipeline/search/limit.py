"""The relevance that a ferromagnet would reach if it had every level, for a figure and a claim."""

import math

# Just past J = 1/n the specific heat per spin is 3/2, so Var(E) = 1.5 n^3. A Gaussian of that
# variance on levels 2 apart has H[E] = SLOPE ln n + OFFSET.
SLOPE, OFFSET = 1.5, math.log(2 * math.pi * math.e * 1.5) / 2 - math.log(2)
