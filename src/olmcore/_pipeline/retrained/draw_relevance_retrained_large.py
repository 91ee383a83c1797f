"""The trajectories and gaps of `draw_relevance_retrained`, with the larger machines."""

from olmcore._pipeline.retrained.draw_relevance_retrained import run as run
