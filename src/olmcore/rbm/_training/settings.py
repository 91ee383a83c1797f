"""How an RBM is trained: the settings, the learning-rate schedule and when snapshots fall."""

import math
import numbers
from dataclasses import dataclass, replace
from typing import Literal, Self, get_args

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import (
    InputError,
    argument,
    require_choice,
    require_integer,
    require_positive,
    require_share,
)

Method = Literal["auto", "exact", "tempering", "pcd", "cd"]

MAX_SNAPSHOTS, MAX_REWARD = 10_000, 100
# States of the smaller layer: for `exact` when it is named, and when `auto` chooses it.
MAX_EXACT_BITS, _AUTO_EXACT_BITS = 24, 20
# Up to this many states x indicators, `auto` takes more states too: an iteration is still quick.
_QUICK_TERMS = 2**27

# The first snapshot falls after this share of the updates.
_FIRST_SNAPSHOT = 1e-3

# With no penalty, PCD learns a protein family's clusters by heart, as modes that its chains cannot
# leave, and its equilibrium ends far from the data.
POTTS_L2 = 0.005


def n_states(n_hidden: int, n_visible: int, n_letters: int | None = None) -> int:
    """Return the number of states of the layer that has fewer."""
    return int(min(2 ** min(n_hidden, 64), (n_letters or 2) ** min(n_visible, 64)))


def is_exact(n_hidden: int, n_visible: int, n_letters: int | None = None) -> bool:
    """Tell whether `auto` trains a machine of this size by exact gradients."""
    states = n_states(n_hidden, n_visible, n_letters)
    terms = states * max(n_hidden, n_visible * (n_letters or 1), 64)
    return states <= 2**_AUTO_EXACT_BITS or terms <= _QUICK_TERMS


def snapshot_marks(total: int, snapshots: int) -> list[int]:
    """Return the distinct, log-spaced counts of updates at which the model is kept."""
    count = min(max(snapshots, 1), total)
    marks = [0]
    for ideal in np.geomspace(max(1.0, total * _FIRST_SNAPSHOT), total, count)[:-1]:
        # Leave an update for each snapshot still to come.
        latest = total - (count - len(marks))
        marks.append(min(max(round(ideal), marks[-1] + 1), latest))
    return [*marks[1:], total]


@dataclass(frozen=True)
class TrainingSettings:
    """The arguments of `RBM`, which documents them, checked. None leaves it to the method."""

    n_hidden: int
    method: Method = "auto"
    steps: int | None = None
    batch_size: int | None = None
    epochs: int | None = None
    learning_rate: float | None = None
    schedule: Literal["linear", "constant"] = "linear"
    shuffle: bool = True
    snapshots: int = 0
    centred: bool = True
    chains: int | None = None
    l2: float | None = None
    units: Literal["binary", "potts"] = "binary"
    identity: float | None = None
    reward: float | None = None
    resolution: float | None = None

    def __post_init__(self) -> None:
        checked = vars(self)
        for name in ("n_hidden", "steps", "batch_size", "epochs", "chains"):
            if checked[name] is not None or name == "n_hidden":
                checked[name] = require_integer(name, checked[name], 1, 2**31 - 1)
        checked["snapshots"] = require_integer("snapshots", self.snapshots, 0, MAX_SNAPSHOTS)
        checked.update(shuffle=bool(self.shuffle), centred=bool(self.centred))
        require_choice("method", self.method, get_args(Method))
        require_choice("schedule", self.schedule, ("linear", "constant"))
        require_choice("units", self.units, ("binary", "potts"))
        if self.l2 is not None:
            checked["l2"] = 0.0 if self.l2 == 0 else require_positive("l2", self.l2)
        if self.learning_rate is not None:
            checked["learning_rate"] = require_positive("learning_rate", self.learning_rate)
        if self.identity is not None:
            checked["identity"] = require_share("identity", self.identity)
            if self.units != "potts":
                raise InputError(
                    "identity weights the sequences of an alignment, so it needs Potts units."
                )
        if self.chains is not None and self.method == "cd":
            raise InputError(
                "chains needs the method 'pcd', since 'cd' starts a chain on each row."
            )
        if self.is_rewarded:
            self._check_reward()

    def _check_reward(self) -> None:
        reward = self.reward
        name = argument("resolution") if reward is None else argument("reward")
        if reward is not None:
            is_number = isinstance(reward, numbers.Real) and not isinstance(reward, bool)
            if not (is_number and abs(reward) <= MAX_REWARD):
                raise InputError(
                    f"{name} must be a number from -{MAX_REWARD} to {MAX_REWARD}, not {reward!r}."
                )
            vars(self)["reward"] = float(reward)
        if self.n_hidden > MAX_EXACT_BITS:
            raise InputError(
                f"{name} needs exact gradients, which sum over all hidden states. The limit is "
                f"{MAX_EXACT_BITS} hidden units, however few the visible ones, not {self.n_hidden}."
            )
        if self.method not in ("auto", "exact"):
            raise InputError(f"{name} needs exact gradients, not the method {self.method!r}.")
        for other in ("steps", "batch_size", "learning_rate", "chains"):
            if getattr(self, other) and self.method == "auto":
                raise InputError(f"{name} needs exact gradients, which take no {other}.")
        if self.resolution is not None:
            vars(self)["resolution"] = require_positive("resolution", self.resolution)
            if self.resolution >= (most := self.n_hidden * math.log(2)):
                raise InputError(
                    f"{argument('resolution')} must be below n ln 2 = {most:.3f} nats, the most "
                    f"that {self.n_hidden} hidden units can have, not {self.resolution:g}."
                )

    @property
    def is_rewarded(self) -> bool:
        """Whether a reward or a resolution is given, which only exact gradients can follow."""
        return self.reward is not None or self.resolution is not None

    @property
    def is_contrastive(self) -> bool:
        """Whether CD or PCD is named, or `auto` has been given settings that only they need."""
        given = (self.steps, self.batch_size, self.epochs, self.learning_rate, self.chains)
        is_open = self.method == "auto" and not self.is_rewarded
        return self.method in ("cd", "pcd") or (is_open and any(given))

    def without_schedule(self) -> Self:
        """Return these settings, with those that ask for PCD left open."""
        return replace(
            self, steps=None, batch_size=None, epochs=None, learning_rate=None, chains=None
        )


@dataclass(frozen=True)
class Schedule:
    """The settings of CD or PCD with nothing left open, for an epoch of `n_samples` rows."""

    n_samples: int
    method: Literal["pcd", "cd"]
    steps: int
    batch_size: int
    epochs: int
    learning_rate: float
    decays: bool
    centred: bool
    chains: int
    l2: float

    @classmethod
    def of(cls, settings: TrainingSettings, n_samples: int) -> Self:
        """Fill in the defaults.

        The rate grows as the square root of the batch, which keeps an update's noise level.
        """
        batch_size = min(settings.batch_size or 10, n_samples)
        return cls(
            n_samples,
            "cd" if settings.method == "cd" else "pcd",
            settings.steps or 1,
            batch_size,
            settings.epochs or 60,
            settings.learning_rate or min(0.01 * math.sqrt(batch_size / 10), 0.1),
            settings.schedule == "linear",
            settings.centred,
            settings.chains or batch_size,
            POTTS_L2 * (settings.units == "potts") if settings.l2 is None else settings.l2,
        )

    @property
    def batches(self) -> int:
        """The number of updates in an epoch."""
        return -(-self.n_samples // self.batch_size)

    @property
    def updates(self) -> int:
        """The number of updates in the run."""
        return self.epochs * self.batches

    def rates(self, start: int, stop: int) -> NDArray[np.float64]:
        """Return the rates of updates `start` to `stop`.

        A rate that decays is held for half of the run, and then lowered to zero.
        """
        rates = np.full(stop - start, self.learning_rate)
        if self.decays:
            rates *= np.minimum(1.0, 2.0 * (1.0 - np.arange(start, stop) / self.updates))
        return rates
