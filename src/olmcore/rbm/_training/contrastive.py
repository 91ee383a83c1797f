"""Training by contrastive divergence (CD-k) and persistent contrastive divergence (PCD-k)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import InputError
from olmcore._montecarlo.budget import Clock
from olmcore._native import cpu, seeds
from olmcore.rbm._kernels import _descend
from olmcore.rbm._training.checkpoint import Checkpoint, Entry
from olmcore.rbm._training.epochs import Epochs
from olmcore.rbm._training.matrix import Matrix
from olmcore.rbm._training.settings import Schedule
from olmcore.rbm._training.table import TrainingTable

_INITIAL_WEIGHT_SD = 0.01
# One unit then changes another's odds by e^100, which no data set can support.
_DIVERGED_WEIGHT = 100.0
# Rows x Gibbs steps x weights in one call of the kernel: well under a second.
_WORK_PER_CALL = 1e10
# The kernel's short cut serves while both copies of the weights fit in the cache.
_MOST_TILED_HIDDEN, _MOST_TILED_WEIGHTS = 256, 2**18
# Weights x states in an update that repay another thread: some tens of microseconds.
_WORK_PER_THREAD = 2**21


@dataclass
class ChainState:
    """What the kernels advance."""

    weights: NDArray[np.float32]
    hidden_bias: NDArray[np.float32]
    visible_bias: NDArray[np.float32]
    chains: NDArray[np.uint8]  # the persistent chains' hidden states, eight units to a byte
    rng: NDArray[np.uint64]
    updates: NDArray[np.int64]  # one number
    # For centring, running means of the visible units and then of the hidden ones.
    means: NDArray[np.float32]

    @classmethod
    def initial(
        cls,
        visible_bias: NDArray[np.float64],
        visible_means: NDArray[np.float64],
        n_hidden: int,
        schedule: Schedule,
        seed: int,
    ) -> Self:
        """Start from small random weights, and from this model of independent units."""
        rng = seeds.stream(seed, "training")
        weights = rng.normal(0, _INITIAL_WEIGHT_SD, (n_hidden, *visible_bias.shape))
        n_kept = schedule.chains if schedule.method == "pcd" else 1
        chains = rng.integers(2, size=(n_kept, n_hidden), dtype=np.uint8)
        return cls(
            weights=weights.astype(np.float32),
            hidden_bias=np.zeros(n_hidden, dtype=np.float32),
            visible_bias=visible_bias.astype(np.float32),
            chains=np.packbits(chains, axis=1, bitorder="little"),
            rng=seeds.lane_state(rng),
            updates=np.zeros(1, dtype=np.int64),
            means=np.append(visible_means, np.full(n_hidden, 0.5)).astype(np.float32),
        )

    @property
    def matrix(self) -> Matrix:
        """The parameters."""
        weights = self.weights.reshape(len(self.weights), -1)
        last = np.append(self.visible_bias, np.float32(0))
        return np.vstack([np.column_stack([weights, self.hidden_bias]), last]).T


def descend(
    table: TrainingTable,
    state: ChainState,
    chosen: NDArray[np.int64],
    rates: NDArray[np.float64],
    schedule: Schedule,
    threads: int,
) -> None:
    """Update `state` once for each batch of the rows `chosen`, along <s x>_data - <s x>_chains.

    Every visit to a row counts alike, so a short last batch takes a step in proportion to its size.
    """
    batch_size, n_weights = schedule.batch_size, state.weights.size
    if table.layer.n_letters:
        # A penalty would shrink these until they were subnormal, and slow.
        state.weights[:, ~table.layer.present] = 0
    paired = not (table.is_drawn or table.layer.n_letters) and schedule.chains == batch_size
    small = len(state.weights) <= _MOST_TILED_HIDDEN and n_weights <= _MOST_TILED_WEIGHTS
    workers = min(threads, 1 + n_weights * (batch_size + 16) // _WORK_PER_THREAD)
    path = cpu.short_row_path() if paired and small else cpu.cpu_path()
    given = state, table.compact, chosen, rates, batch_size, schedule
    _descend.descend(cpu.PATHS.index(path), *given, not (paired and small), workers)


def train_contrastively(
    table: TrainingTable,
    epochs: Epochs,
    n_hidden: int,
    schedule: Schedule,
    stops: Sequence[int],
    record: Callable[[int, Matrix], Entry],
    *,
    seed: int,
    threads: int,
    store: Checkpoint,
    clock: Clock,
) -> list[Entry]:
    """Train, and return what `record` makes of the machine after each of `stops` updates."""
    if schedule.learning_rate * schedule.l2 >= 1:
        raise InputError(
            f"With l2 = {schedule.l2:g} and a learning rate of {schedule.learning_rate:g}, an "
            "update would take away more than the whole of each weight. Lower l2; 0.0001 is usual."
        )
    bias, means = table.independent_units(epochs.weights)
    saved = store.once(
        "chains", lambda: vars(ChainState.initial(bias, means, n_hidden, schedule, seed))
    )
    state, size = ChainState(**saved), schedule.batch_size
    work = max(size, schedule.chains) * schedule.steps * state.weights.size
    per_call = max(1, int(_WORK_PER_CALL / work))
    clock.expect(schedule.updates)
    clock.done += int(state.updates[0])
    order, ordered_epoch, records = np.zeros(0, np.int64), -1, []
    for stop in stops:
        while (done := int(state.updates[0])) < stop:
            epoch, batch = divmod(done, schedule.batches)
            if epoch != ordered_epoch:
                order, ordered_epoch = epochs.order(epoch), epoch
            count = min(per_call, schedule.batches - batch, stop - done)
            state = ChainState(**{name: array.copy() for name, array in vars(state).items()})
            chosen, rates = (
                order[batch * size :][: count * size],
                schedule.rates(done, done + count),
            )
            descend(table, state, chosen, rates, schedule, threads)
            _refuse_divergence(state, epoch, schedule.learning_rate)
            store.keep("chains", vars(state))
            clock.add(count)
        records.append(store.once(f"update {stop}", lambda: record(stop, state.matrix)))  # noqa: B023
    return records


def _refuse_divergence(state: ChainState, epoch: int, rate: float) -> None:
    largest = np.abs(state.weights).max()
    finite = np.isfinite(state.hidden_bias).all() and np.isfinite(state.visible_bias).all()
    if not (finite and largest < _DIVERGED_WEIGHT):
        raise InputError(
            f"Training diverged in epoch {epoch + 1}: a weight reached {largest:.3g}. Lower the "
            f"learning rate, which is {rate:g}."
        )
