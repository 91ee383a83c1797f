"""What the exact and the equilibrium trainer share: their task, their prior, and their progress."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from olmcore._montecarlo.budget import Clock
from olmcore._montecarlo.rows import Rows
from olmcore._native.seeds import stream
from olmcore._numerics import entropy, number_rows, principal_axes, sigmoid
from olmcore.rbm._training.checkpoint import Checkpoint, Entry
from olmcore.rbm._training.matrix import Matrix, VisibleLayer
from olmcore.rbm._training.metric import Metric, Whitening
from olmcore.rbm._training.sample import Sample
from olmcore.rbm._training.settings import TrainingSettings

_FEWEST_UNITS = 5
# Past this many rows, a tenth is held out and not a fifth.
_MANY_ROWS = 10_000
_FEW_STATES = 4  # nats
_MOST_HELD_OUT = 10_000
PENALTY_STEP, MOST_PENALTY = 3, 1.0


class Fold(NamedTuple):
    """Rows to learn from, and rows to judge by."""

    train: Sample
    held_out: Sample


class Moment(NamedTuple):
    """A machine after so many updates, and so many passes over the rows."""

    updates: int
    epoch: float
    matrix: Matrix
    ends_round: bool = False


@dataclass(frozen=True)
class Stage:
    """A machine with its penalty, its `merit`, and the moments that led to it."""

    moments: tuple[Moment, ...]
    l2: float
    score: float = -math.inf

    @property
    def now(self) -> Moment:
        """The last moment."""
        return self.moments[-1]

    def ending_in(self, matrix: Matrix) -> Self:
        """Return this stage with another last machine."""
        return replace(self, moments=(*self.moments[:-1], self.now._replace(matrix=matrix)))

    def widened(self, n_hidden: int) -> Self:
        """Return this stage with further hidden units, which are fair coins."""
        spare = [-1] * (n_hidden + 1 - self.now.matrix.shape[1])
        wide = (m._replace(matrix=np.insert(m.matrix, spare, 0, axis=1)) for m in self.moments)
        return replace(self, moments=tuple(wide))

    def after(self, entry: Entry, l2: float, epochs_per_update: float = 1) -> Self:
        """Return the stage after a round, which left its `matrices` and their `updates`."""
        counts, now = entry["updates"].tolist(), self.now
        later = (
            Moment(now.updates + k, now.epoch + k * epochs_per_update, matrix, k == counts[-1])
            for k, matrix in zip(counts, entry["matrices"], strict=True)
        )
        return type(self)((*self.moments, *later), l2, entry["score"])


def as_entry(kept: Mapping[int, Matrix]) -> dict[str, Any]:
    """Return a round's machines, by their number of updates, as `Stage.after` takes them."""
    return {"updates": np.array(list(kept)), "matrices": np.array(list(kept.values()))}


class Trained(NamedTuple):
    """The last stage of a run, the settings that it came to use, and a sentence on why.

    `origin` is the small machine, if one was grown.
    """

    stage: Stage
    used: Mapping[str, Any]
    choice: str
    origin: Matrix | None = None


@dataclass(frozen=True)
class Task:
    """All rows, with their dependence, and the means to train on them."""

    sample: Sample
    rows: Rows
    settings: TrainingSettings
    seed: int
    threads: int
    store: Checkpoint
    clock: Clock

    @property
    def layer(self) -> VisibleLayer:
        """The visible layer."""
        return self.sample.layer

    def rng(self, *identity: str | int) -> np.random.Generator:
        """Return the random numbers of a step, which do not depend on the steps before it."""
        return stream(self.seed, *identity)

    def folds(self, count: int) -> list[Fold]:
        """Return up to `count` ways to hold out rows; none if there are too few."""
        if self.rows.n_units < _FEWEST_UNITS:
            return []
        splits = self.rows.folds(10 if self.sample.size > _MANY_ROWS else 5, self.seed)
        splits = [split for split in splits if len(split.train) and len(split.held_out)]
        units = self.rows.units
        if self.rows.kind != "independent":
            # Holding out a unit with much of the mass would say little, and leave another task.
            splits.sort(key=lambda split: np.bincount(units[split.held_out]).max())
        folds = []
        for train, held_out, train_weights, weights in splits[:count]:
            if self.rows.kind == "relatives":
                # A large family is one piece of evidence.
                weights = 1 / np.bincount(units)[units[held_out]]
            judge = self.sample.part(held_out, weights).thinned(
                _MOST_HELD_OUT, self.rng("held out")
            )
            folds.append(Fold(self.sample.part(train, train_weights), judge))
        return folds

    @cached_property
    def shaping(self) -> NDArray[np.float32]:
        """The indicators of some rows."""
        return self.layer.indicators(self.sample.some(self.rng("shaping")))

    @cached_property
    def whitening(self) -> Whitening:
        """The coordinates of the visible layer."""
        return Whitening.of(self.shaping, self.rng("axes"))

    def activity(self, matrix: Matrix) -> NDArray[np.float32]:
        """Return p(s|x) for the `shaping` rows."""
        single = matrix[:, :-1].astype(np.float32)
        return sigmoid((self.shaping @ single[:-1] + single[-1]).clip(-30, 30)).astype(np.float32)

    def metric(self, activity: NDArray[np.float32]) -> Metric:
        """Return the coordinates that suit a machine with this `activity`."""
        movable = np.append(self.layer.present, True).astype(np.float32)[:, None]
        hidden = Whitening.of(activity, self.rng("axes"))
        return Metric(self.whitening, hidden, movable)

    def has_few_states(self, matrix: Matrix, most: float = _FEW_STATES) -> bool:
        """Tell whether the rows' hidden states have so little entropy that they name clusters."""
        states = number_rows(self.activity(matrix) > 0.5)
        return entropy(np.bincount(states) / len(states)) < most

    def blends_clusters(self, matrix: Matrix) -> bool:
        """Tell whether a machine with states to spare gives one of them to rows of two kinds."""
        if not self.has_few_states(matrix, min(_FEW_STATES, (matrix.shape[1] - 1) * 0.35)):
            return False
        fields = self.activity(matrix) @ matrix[:-1, :-1].T + matrix[:-1, -1]
        rest = (self.shaping - self.layer.sum_out(fields)[1]).astype(np.float32)
        # Marchenko and Pastur's bound, for units that are independent given the state.
        noise = rest.var(axis=0).max() * (1 + math.sqrt(rest.shape[1] / len(rest))) ** 2
        return bool(principal_axes(rest, 1, self.rng("axes"))[0][0] > 2 * noise)

    def new_units(
        self, count: int, strength: float, rng: np.random.Generator, apart: bool = False
    ) -> Matrix:
        """Return a matrix to add to a machine, whose units' fields vary by `strength` over rows.

        Each unit looks for what sets one row apart from the rest. The means stay as they were.
        With `apart`, a row is the likelier to be chosen the further it is from the earlier ones.
        """
        mean, rows = self.whitening.mean, self.shaping
        places, distance = rng.integers(len(rows), size=count), np.inf
        for k in range(1, count if apart else 0):
            distance = np.minimum(distance, np.abs(rows - rows[places[k - 1]]).sum(axis=1))
            odds = np.square(distance, dtype=np.float64) + 1e-9
            places[k] = rng.choice(len(rows), p=odds / odds.sum())
        chosen = rows[places] - mean
        noise = 0.1 * rng.standard_normal(chosen.shape) * np.sqrt(mean * (1 - mean))
        weights = self.whitening.scale((chosen + noise).T) * self.layer.present.reshape(-1, 1)
        weights *= strength / np.maximum((rows @ weights.astype(np.float32)).std(axis=0), 0.5)
        return np.block([[weights, -weights.sum(axis=1, keepdims=True) / 2], [-mean @ weights, 0]])

    def is_kept(self, updates: int) -> bool:
        """Tell whether a machine after so many updates in all could be wanted as a snapshot."""
        density = self.settings.snapshots / 2 if self.settings.snapshots > 1 else 0
        before, now = (math.floor(density * math.log(k)) for k in (max(updates - 1, 0.5), updates))
        return now > before


def merit(fit: float, held_out: float) -> float:
    """Return the score of a machine, from its log-likelihood of training and of held-out rows.

    The second is flat near its best penalty. A little of the first picks its weak end.
    """
    return 0.9 * held_out + 0.1 * fit


def usual_penalty(sample: Sample) -> float:
    """Return where the search for the penalty starts: a prior of variance 1/2 on each weight."""
    return min(2 / sample.size, 0.1)


def prior(sample: Sample, matrix: Matrix, l2: float) -> tuple[float, Matrix]:
    """Return the logarithm of the prior, for each row, and its gradient.

    It penalises the squared weights. It also gives each unit one more count, shared among its
    values, so that no bias runs to infinity.
    """
    layer, weights, hidden_bias = sample.layer, matrix[:-1, :-1], matrix[-1, :-1]
    gradient = -l2 * matrix
    value = -l2 / 2 * float(np.einsum("ij,ij->", weights, weights))
    hidden = VisibleLayer(hidden_bias.shape)
    for units, place in ((layer, np.s_[:-1, -1]), (hidden, np.s_[-1, :-1])):
        logs = units.log_chances(matrix[place])
        even = units.present / units.present.sum(axis=1, keepdims=True) if units.n_letters else 0.5
        value += float((even * logs).sum()) / sample.size
        pull = (even - np.exp(logs)) / sample.size
        gradient[place] = pull.ravel() if units.n_letters else pull[:, 1]
    return value, gradient
