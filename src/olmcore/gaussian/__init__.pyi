from ._fit import GaussianTrajectory as GaussianTrajectory
from ._fit import fit as fit
from ._fit import fit_trajectory as fit_trajectory
from ._machine import GaussianMachine as GaussianMachine
from ._relevance import exact_relevance as exact_relevance
from ._relevance import sampled_relevance as sampled_relevance
