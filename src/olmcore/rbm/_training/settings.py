"""How an RBM is trained: the settings, the learning-rate schedule and when snapshots fall."""

import math
from dataclasses import asdict, dataclass, fields
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import InputError, require_integer, require_positive, require_share

MAX_SNAPSHOTS = 10_000

# The first snapshot falls after this share of the updates.
_FIRST_SNAPSHOT = 1e-3

UNITS = ("binary", "potts")
# With no penalty, a machine learns a protein family's clusters by heart, as modes that its chains
# cannot leave, and its equilibrium ends far from the data.
POTTS_L2 = 0.005

_OPTIONAL = ("centred", "chains", "l2", "units", "identity")


@dataclass(frozen=True)
class TrainingSettings:
    """The arguments of `RBM`, which documents them, checked."""

    n_hidden: int
    method: Literal["pcd", "cd"] = "pcd"
    steps: int = 1
    batch_size: int = 10
    epochs: int = 60
    learning_rate: float | None = None
    schedule: Literal["linear", "constant"] = "linear"
    shuffle: bool = True
    snapshots: int = 0
    centred: bool = False
    chains: int | None = None
    l2: float | None = None
    units: Literal["binary", "potts"] = "binary"
    identity: float | None = None

    def __post_init__(self) -> None:
        for name in ("n_hidden", "steps", "batch_size", "epochs"):
            object.__setattr__(self, name, require_integer(name, getattr(self, name), 1, 2**31 - 1))
        snapshots = require_integer("snapshots", self.snapshots, 0, MAX_SNAPSHOTS)
        object.__setattr__(self, "snapshots", snapshots)
        object.__setattr__(self, "shuffle", bool(self.shuffle))
        object.__setattr__(self, "centred", bool(self.centred))
        if self.units not in UNITS:
            raise InputError(f"units must be 'binary' or 'potts', not {self.units!r}.")
        l2 = POTTS_L2 * (self.units == "potts") if self.l2 is None else self.l2
        object.__setattr__(self, "l2", 0.0 if l2 == 0 else require_positive("l2", l2))
        if self.identity is not None:
            object.__setattr__(self, "identity", require_share("identity", self.identity))
            if self.units != "potts":
                raise InputError(
                    "identity weights the sequences of an alignment, so it needs Potts units."
                )
        if self.chains is not None:
            object.__setattr__(self, "chains", require_integer("chains", self.chains, 1, 2**31 - 1))
            if self.method == "cd":
                raise InputError(
                    "chains needs the method 'pcd', since 'cd' starts a chain on each row."
                )
        if self.learning_rate is not None:
            rate = require_positive("learning_rate", self.learning_rate)
            object.__setattr__(self, "learning_rate", rate)
        if self.method not in ("pcd", "cd"):
            raise InputError(f"method must be 'pcd' or 'cd', not {self.method!r}.")
        if self.schedule not in ("linear", "constant"):
            raise InputError(f"schedule must be 'linear' or 'constant', not {self.schedule!r}.")

    def initial_rate(self, n_samples: int) -> float:
        """Return the learning rate, by default 0.01 for batches of 10 and at most 0.1.

        The default grows as the square root of the batch, which keeps an update's noise level.
        """
        if self.learning_rate is not None:
            return self.learning_rate
        return min(0.01 * math.sqrt(min(self.batch_size, n_samples) / 10), 0.1)

    def n_chains(self, n_samples: int) -> int:
        """Return the number of chains in an update: by default, one for each row of a batch."""
        return self.chains or min(self.batch_size, n_samples)

    def record(self) -> dict[str, Any]:
        """Return the settings as a model file keeps them.

        The later ones are left out at their defaults, so that a plain run's file keeps its bytes.
        """
        defaults = {each.name: each.default for each in fields(self)}
        if self.units == "binary":
            defaults["l2"] = 0.0
        return {
            name: value
            for name, value in asdict(self).items()
            if name not in _OPTIONAL or value != defaults[name]
        }

    def batches(self, n_samples: int) -> int:
        """Return the number of updates in an epoch."""
        return -(-n_samples // self.batch_size)

    def rates(self, n_samples: int, start: int, stop: int) -> NDArray[np.float64]:
        """Return the rates of updates `start` to `stop`.

        The linear schedule holds the rate for half of the run, and then lowers it to zero.
        """
        rates = np.full(stop - start, self.initial_rate(n_samples))
        if self.schedule == "linear":
            total = self.epochs * self.batches(n_samples)
            rates *= np.minimum(1.0, 2.0 * (1.0 - np.arange(start, stop) / total))
        return rates

    def snapshot_updates(self, n_samples: int) -> list[int]:
        """Return the distinct, log-spaced counts of updates at which the model is kept."""
        total = self.epochs * self.batches(n_samples)
        count = min(max(self.snapshots, 1), total)
        marks = [0]
        for ideal in np.geomspace(max(1.0, total * _FIRST_SNAPSHOT), total, count)[:-1]:
            # Leave an update for each snapshot still to come.
            latest = total - (count - len(marks))
            marks.append(min(max(round(ideal), marks[-1] + 1), latest))
        return [*marks[1:], total]
