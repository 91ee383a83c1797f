"""How much annealing a call may do: its chains, its steps and its time."""

import math
from dataclasses import dataclass

from olmcore._errors import require_integer, require_positive
from olmcore.rbm._model.parameters import RBMParameters
from olmcore.rbm._sampling.rungs import sweep_cost

MAX_STEPS = 100_000
STEP_LIMIT = 100_000_000
MAX_CHAINS = 65_536

_MOST_CHAINS, _FEWEST_CHAINS = 1024, 128
# A default step of all the chains costs about this many weights, which is under a millisecond.
_WEIGHTS_PER_STEP = 1 << 26
# By default a chain's longest round costs this many, which makes 40,000 steps at 784 x 500.
_WEIGHTS_PER_CHAIN, _FEWEST_STEPS = 1 << 34, 20_000


@dataclass(frozen=True)
class Budget:
    """The checked settings of `estimate_log_z`."""

    tolerance: float
    max_steps: int
    chains: int
    time_limit: float

    @classmethod
    def of(
        cls,
        parameters: RBMParameters,
        tolerance: float | None = None,
        max_steps: int | None = None,
        chains: int | None = None,
        time_limit: float | None = None,
    ) -> "Budget":
        """Check the settings, and choose those that are None to suit the model's size."""
        if chains is None:
            affordable = 2 ** math.floor(math.log2(_WEIGHTS_PER_STEP / sweep_cost(parameters)))
            chains = int(min(max(affordable, _FEWEST_CHAINS), _MOST_CHAINS))
        chains = require_integer("chains", chains, 2, MAX_CHAINS)
        if tolerance is None:
            tolerance = 0.02 if chains >= _MOST_CHAINS else 0.1
        if max_steps is None:
            max_steps = min(
                max(_WEIGHTS_PER_CHAIN // sweep_cost(parameters), _FEWEST_STEPS), MAX_STEPS
            )
        return cls(
            require_positive("tolerance", tolerance),
            require_integer("max_steps", max_steps, 1, STEP_LIMIT),
            chains,
            math.inf if time_limit is None else require_positive("time_limit", time_limit),
        )
