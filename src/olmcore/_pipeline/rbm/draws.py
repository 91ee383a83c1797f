"""The hidden states that sampling drew, kept so that the machine's own measures can reuse them."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from olmcore._storage.arrays import load_arrays, save_arrays
from olmcore.rbm._model.trajectory import Trajectory
from olmcore.rbm._sampling.draws import Draws
from olmcore.rbm._sampling.indicators import pack, unpack
from olmcore.rbm._sampling.states import RBMSample

# More would add little to an estimate, whose error is then that of ln Z.
_MOST_KEPT = 100_000
# Fewer are no basis for one.
_FEWEST_USED = 2000


def kept_draws(drawn: RBMSample) -> tuple[NDArray[np.uint8], int, bool]:
    """Return what `save_draws` needs of one snapshot's sample."""
    return pack(drawn.raw_states[:_MOST_KEPT]), drawn.n_chains, drawn.converged


def save_draws(path: Path, snapshots: list[tuple[NDArray[np.uint8], int, bool]]) -> None:
    """Write the `kept_draws` of each snapshot."""
    columns = zip(("states", "n_chains", "converged"), zip(*snapshots, strict=True), strict=True)
    save_arrays(path, {name: np.array(values) for name, values in columns}, version=1)


def load_draws(path: Path, trajectory: Trajectory) -> Iterator[Draws | None]:
    """Yield each snapshot's draws, or None where they are too few or did not converge."""
    arrays = load_arrays(path, kind="drawn states", version=1)
    for index, model in enumerate(trajectory.snapshots):
        states = unpack(arrays["states"][index], model.n_hidden)
        usable = arrays["converged"][index] and len(states) >= _FEWEST_USED
        yield Draws.unweighted(model, states, int(arrays["n_chains"][index])) if usable else None
