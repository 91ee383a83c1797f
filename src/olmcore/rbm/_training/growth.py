"""Growing a small exact machine into a large one, by rounds of natural-gradient steps.

The chains that train also flip single units, which Gibbs sweeps cannot. A *reservoir* of other
samples, exact at first, is annealed from each round's machine to the next. It gives ln Z for the
held-out likelihood, and the true shares of clusters, which are then set right.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from olmcore._montecarlo.budget import Clock, Context
from olmcore._montecarlo.jackknife import Groups
from olmcore._montecarlo.weights import effective_size, log_mean_exp, resample
from olmcore.rbm._exact.enumeration import hidden_log_weights
from olmcore.rbm._sampling.chains import gibbs
from olmcore.rbm._sampling.clusters import weigh_clusters
from olmcore.rbm._sampling.flips import flip_units
from olmcore.rbm._sampling.indicators import Layers
from olmcore.rbm._sampling.line import TRIAL_CHAINS, Line
from olmcore.rbm._training.balance import Axes, Tilt, recentre, steer
from olmcore.rbm._training.checkpoint import Entry
from olmcore.rbm._training.matrix import Matrix
from olmcore.rbm._training.moments import normalise, row_moments
from olmcore.rbm._training.sample import Sample
from olmcore.rbm._training.task import (
    Stage,
    Task,
    as_entry,
    merit,
    prior,
)

Bits = NDArray[np.uint8]

UPDATES, _SWEEPS = 400, 6
# Settling takes so many times the sweeps, since a large machine's slowest mode needs thousands.
_SETTLING = 5
# The new units' fields vary this much over the rows at first.
_NUDGE = 0.1
# A batch has about this many rows x weights, so that a small machine has little noise.
_BATCH_WORK, _BATCH_LIMITS = 2**25, (256, 2048)
# No step changes the rows' log-probabilities by a larger standard deviation, in nats.
_BOLDEST_STEP, _PROBES = 0.8, 64
# The coordinates are renewed after so many updates, and sooner while the new units are young.
_RENEWAL, _EARLY_RENEWAL = 50, 10
# A unit is flipped if less than this share of its variance is left once the row is known.
_STICKY_SHARE, _MOST_FLIPPED = 0.4, 32
# Annealing takes this many sweeps for each squared nat by which the log weights change, in limits.
_SWEEPS_PER_VARIANCE, _SWEEP_LIMITS = 10, (20, 600)
_AXES, _SCORED_ROWS = 32, 20_000
# The reservoir, in batches and at most.
_RESERVOIR, _LARGEST_RESERVOIR = 2, 2048
# Fresh samples come so many at a time, until they are worth enough to give a share to about 0.01,
# or cost too much, or show that they will be worth too few.
_FRESH, _ENOUGH_FRESH, _FEWEST_FRESH, _FRESH_WORK = 1024, 2000, 50, 2**30
_ENOUGH_TO_TILT, _RECORDS, _ELSEWHERE = 250, 8, 0.08


class Round(NamedTuple):
    """A machine with its chains, its reservoir, its ln Z, and the log-likelihood of its rows."""

    stage: Stage
    chains: Bits
    reservoir: Bits
    log_z: float
    fit: float = -math.inf


@dataclass(frozen=True)
class Growth:
    """The growth of a large machine from a `small` one."""

    task: Task
    small: Stage

    @property
    def _affordable(self) -> int:
        size = self.task.layer.present.size * self.task.settings.n_hidden
        return int(np.clip(_BATCH_WORK // size, *_BATCH_LIMITS))

    @property
    def batch_size(self) -> int:
        """The rows in an update. More than a tenth of all would hide in the data's own noise."""
        useful = max(int(self.task.sample.size) // 10, _BATCH_LIMITS[0])
        return self.task.settings.batch_size or min(self._affordable, useful)

    @property
    def used(self) -> dict[str, int]:
        """The settings of the chains."""
        settings, size = self.task.settings, self.batch_size
        steps, chains = settings.steps or _SWEEPS, settings.chains or size
        return {"steps": steps, "batch_size": size, "chains": chains}

    @cached_property
    def axes(self) -> Axes:
        """The directions along which the shares are set."""
        return Axes.of(self.task.sample, self.task.shaping, _AXES, self.task.rng("axes"))

    def exact_draws(self, count: int, rng: np.random.Generator) -> tuple[Bits, float]:
        """Return hidden states of the widened small machine, and its ln Z."""
        model = self.task.layer.model(self.small.now.matrix)
        logs, spare = hidden_log_weights(model), self.task.settings.n_hidden - model.n_hidden
        own = resample(logs, count, rng)[:, None] >> np.arange(model.n_hidden) & 1
        states = np.hstack([own, rng.integers(2, size=(count, spare))]).astype(np.uint8)
        return states, normalise(logs)[0] + spare * math.log(2)

    def start(
        self, l2: float, train: Sample | None = None, held_out: Sample | None = None
    ) -> Round:
        """Return the widened small machine, with exact samples."""
        n_chains, stage = self.used["chains"], self.small.widened(self.task.settings.n_hidden)
        count = n_chains + min(_RESERVOIR * self._affordable, _LARGEST_RESERVOIR)
        states, log_z = self.exact_draws(count, self.task.rng("growth"))
        fit, score = (self._score(stage.now.matrix, log_z, each) for each in (train, held_out))
        stage = replace(stage, l2=l2, score=merit(fit, score))
        return Round(stage, states[:n_chains], states[n_chains:], log_z, fit)

    def _score(self, matrix: Matrix, log_z: float, sample: Sample | None) -> float:
        if sample is None:
            return -math.inf
        scored = sample.thinned(_SCORED_ROWS, self.task.rng("thinned"))
        return scored.log_weight(matrix, self.task.threads) - log_z

    def round(
        self,
        name: str,
        before: Round,
        l2: float,
        rate: float,
        train: Sample,
        held_out: Sample | None = None,
        updates: int = UPDATES,
    ) -> Round:
        """Train for so many `updates`, carry the reservoir along, and set the shares by it."""
        task, stage = self.task, replace(before.stage, l2=l2)

        def take() -> Entry:
            rng = task.rng("round", name)
            kept, chains = self._descend(stage, before.chains, train, rate, updates, 1, rng)
            line, sweeps = self._line(stage.now.matrix, kept[updates], before.reservoir, rng)
            states, gains = line.carry(before.reservoir, sweeps, self._context(rng))
            tilt = recentre(self.axes, self._visible(kept[updates], states, rng), gains)
            kept[updates], gains = tilt.applied(kept[updates]), gains + tilt.gains
            reservoir, log_z = states[resample(gains, len(states), rng)], log_mean_exp(gains)
            log_z += before.log_z
            return as_entry(kept) | {
                "chains": self.refreshed(chains, reservoir, rng),
                "reservoir": reservoir,
                "log_z": log_z,
                "fit": (fit := self._score(kept[updates], log_z, train)),
                "score": merit(fit, self._score(kept[updates], log_z, held_out)),
            }

        entry = task.store.once(name, take)
        later = stage.after(entry, l2, self.batch_size / train.size)
        return Round(later, *(entry[key] for key in Round._fields[1:]))

    def settled(self, name: str, stage: Stage, chains: Bits, rate: float) -> tuple[Stage, Bits]:
        """Train on all rows, with chains that keep up better than the reservoir can."""
        sample = self.task.sample

        def take() -> Entry:
            rng = self.task.rng("settling", name)
            kept, ends = self._descend(stage, chains, sample, rate, UPDATES, _SETTLING, rng)
            return as_entry(kept) | {"chains": ends, "score": stage.score}

        entry = self.task.store.once(name, take)
        return stage.after(entry, stage.l2, self.batch_size / sample.size), entry["chains"]

    @staticmethod
    def refreshed(chains: Bits, samples: Bits, rng: np.random.Generator) -> Bits:
        """Replace half of the chains. The others may have found a basin that the samples lack."""
        fresh = np.resize(samples, (len(chains) // 2, samples.shape[1]))
        return np.vstack([fresh, rng.permutation(chains)[len(fresh) :]])

    def rebalanced(self, name: str, stage: Stage) -> Stage:
        """Set the shares by fresh exact samples, as the reservoir's errors add up over rounds."""

        def take() -> Entry:
            rng, matrix = self.task.rng("fresh", name), stage.now.matrix
            start, batches = self.small.widened(self.task.settings.n_hidden).now.matrix, []
            trial, context = self.exact_draws(TRIAL_CHAINS, rng)[0], self._context(rng)
            line, sweeps = self._line(start, matrix, trial, rng)
            line = line.steered(trial, context)
            for _ in range(most := int(np.clip(_FRESH_WORK // (_FRESH * matrix.size), 2, 12))):
                hidden, gains = line.carry(self.exact_draws(_FRESH, rng)[0], 2 * sweeps, context)
                batches.append((self._visible(matrix, hidden, rng), hidden, gains))
                visible, hidden, gains = map(np.concatenate, zip(*batches, strict=True))
                tilt = recentre(self.axes, visible, gains)
                size = effective_size(gains + tilt.gains)
                if size > _ENOUGH_FRESH or size * most < _FEWEST_FRESH * len(batches):
                    break
            groups = Groups(np.arange(len(gains)), normalise(gains)[1])
            return {"matrix": self.tilted(matrix, tilt, hidden, groups, rng)}

        return stage.ending_in(self.task.store.once(f"fresh {name}", take)["matrix"])

    def reweighed(self, matrix: Matrix, log_z: float, rng: np.random.Generator) -> Matrix | None:
        """Give each cluster its share again; None unless their modes hold nearly all of Z."""
        sample, layer = self.task.sample, self.task.layer
        model = layer.stored(matrix)
        tally = weigh_clusters(model, sample.some(rng), self._context(rng))
        if tally is None or not tally.is_smooth or abs(tally.log_z - log_z) > _ELSEWHERE:
            return None
        hidden = Layers.of(model).hidden_of(tally.ends)
        records = [self._visible(matrix, hidden, rng) for _ in range(_RECORDS)]
        axes = Axes.of(sample, layer.indicators(records[0]), len(tally.laws) - 1, rng)
        logs, noise = np.tile(tally.log_weights, _RECORDS), np.zeros(axes.directions.shape[1])
        tilt = recentre(axes, np.concatenate(records), logs, noise)
        return tilt.applied(matrix) if tilt.bias.any() else None

    def tilted(
        self, matrix: Matrix, tilt: Tilt, hidden: Bits, groups: Groups, rng: np.random.Generator
    ) -> Matrix:
        """Apply the tilt that these states gave, and `steer` on if they are worth too few."""
        matrix = tilt.applied(matrix)
        if tilt.worth > _ENOUGH_TO_TILT:
            return matrix
        groups = Groups(groups.labels, normalise(np.log(groups.weights + 1e-300) + tilt.gains)[1])
        sticky = sticky_units(self.task.activity(matrix))
        return steer(self.axes, matrix, hidden, groups, sticky, self._context(rng))

    def _context(self, rng: np.random.Generator) -> Context:
        return Context(rng, self.task.threads, Clock(lambda *_: self.task.clock.add(0)))

    def _descend(
        self,
        stage: Stage,
        hidden: Bits,
        train: Sample,
        rate: float,
        updates: int,
        patience: int,
        rng: np.random.Generator,
    ) -> tuple[dict[int, Matrix], Bits]:
        """Return any snapshots, then the mean machine of the second half; and the chains."""
        task, layer, size = self.task, self.task.layer, self.batch_size
        matrix, kept = stage.now.matrix.astype(np.float32), {}
        total, order = np.zeros(matrix.shape), train.choose(updates * size, rng).reshape(-1, size)
        shares = np.repeat([1 / size, -1 / len(hidden)], [size, len(hidden)])
        probes = np.pad(task.shaping[:_PROBES], ((0, 0), (0, 1)), constant_values=1)
        if is_young := stage.now.updates == self.small.now.updates:
            n_new = matrix.shape[1] - self.small.now.matrix.shape[1]
            matrix[:, -n_new - 1 :] += task.new_units(n_new, _NUDGE, rng)
        for done, chosen in enumerate(order):
            if done % (_EARLY_RENEWAL if is_young else _RENEWAL) == 0:
                activity = task.activity(matrix)
                metric, sticky = task.metric(activity), sticky_units(activity)
                responses = np.pad(activity[:_PROBES], ((0, 0), (0, 1)), constant_values=1)
            model = layer.model(matrix)
            hidden = flip_units(model, hidden, 1, rng, units=sticky, threads=task.threads)
            visible, hidden = gibbs(
                model, patience * self.used["steps"], rng, hidden=hidden, threads=task.threads
            )
            both = layer.packed(np.vstack([train.table.states(chosen, rng), visible]))
            gradient = row_moments(layer, matrix, both, shares, task.threads)[1]
            step = metric.natural(gradient + prior(train, matrix, stage.l2)[1])
            spread = float(np.einsum("ij,ij->i", probes @ step, responses).std())
            # The last limit keeps a strong penalty from overshooting.
            length = min(rate, _BOLDEST_STEP / (spread + 1e-9), metric.least / (stage.l2 + 1e-9))
            if is_young:
                # New units all grow the same way at first, and would outrun the chains.
                length *= (0.1 + 0.9 * done / updates) ** 1.5
            matrix += np.float32(length) * step
            if done >= updates // 2:
                total += matrix
            if task.is_kept(stage.now.updates + done + 1):
                kept[done + 1] = matrix.astype(np.float64)
            task.clock.add(1)
        return kept | {updates: total / (updates - updates // 2)}, hidden

    def _line(
        self, start: Matrix, end: Matrix, hidden: Bits, rng: np.random.Generator
    ) -> tuple[Line, int]:
        """Return the line from one machine to another, and the sweeps that these states need."""
        task, layer = self.task, self.task.layer
        model, sticky = layer.model(start), sticky_units(task.activity(end))
        seen = layer.packed(gibbs(model, 1, rng, hidden=hidden[: 4 * _PROBES])[0])
        change = np.subtract(*(row_moments(layer, each, seen, None)[0] for each in (end, start)))
        sweeps = np.clip(_SWEEPS_PER_VARIANCE * change.var(), *_SWEEP_LIMITS)
        return Line(model, layer.model(end), sticky), math.ceil(sweeps)

    def _visible(self, matrix: Matrix, hidden: Bits, rng: np.random.Generator) -> Bits:
        model = self.task.layer.model(matrix)
        visible, hidden[:] = gibbs(model, 1, rng, hidden=hidden, threads=self.task.threads)
        return visible


def sticky_units(activity: NDArray[np.float32]) -> NDArray[np.int64]:
    """Return the units that Gibbs sweeps seldom flip, given p(s|x) of some rows."""
    mean = activity.mean(axis=0)
    left = (activity * (1 - activity)).mean(axis=0) / np.maximum(mean * (1 - mean), 1e-12)
    order = np.argsort(left, kind="stable")[:_MOST_FLIPPED]
    return order[left[order] < _STICKY_SHARE]
