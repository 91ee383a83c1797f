"""Resolution and relevance at every snapshot of a machine's training."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._errors import InputError, require_integer, require_positive
from olmcore._native.seeds import derive_seed
from olmcore._native.threads import Progress
from olmcore.measures._bound import max_relevance
from olmcore.rbm._columns import column_names, match_visible
from olmcore.rbm._enumeration import MAX_EXACT_UNITS
from olmcore.rbm._estimator import RBM
from olmcore.rbm._log_z import find_log_z
from olmcore.rbm._observables import visible_log_weight
from olmcore.rbm._parameters import RBMParameters
from olmcore.rbm._sampling import sample
from olmcore.rbm._spectrum import exact_spectrum
from olmcore.rbm._trajectory import Trajectory

DEFAULT_MAX_EXACT_HIDDEN = 26
DEFAULT_SAMPLES = 10_000


@dataclass(frozen=True)
class SnapshotMeasures:
    """One snapshot, after `epoch` passes or `update` updates, whichever its file records.

    By the `method` "exact", `resolution` is the machine's H[s] and `relevance` its H_Delta[E] at
    `delta`. By "sampled", they are H[s] and H[k] of `n_samples` states: other quantities, which
    cannot pass ln `n_samples` and `max_relevance`. Unless `converged`, `reason` says what is wrong
    with the sample or with ln Z. All are in nats, and None where they do not apply.
    """

    epoch: float | None
    update: int | None
    n_hidden: int
    method: Literal["exact", "sampled"]
    resolution: float
    relevance: float
    log_z: float | None = None
    log_z_error: float | None = None
    log_likelihood: float | None = None
    delta: float | None = None
    n_samples: int | None = None
    max_relevance: float | None = None
    converged: bool = True
    reason: str = ""


def measure_trajectory(
    model: RBM | Trajectory,
    delta: float = 0.5,
    *,
    data: ArrayLike | None = None,
    max_exact_hidden: int = DEFAULT_MAX_EXACT_HIDDEN,
    n_samples: int = DEFAULT_SAMPLES,
    max_sweeps: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> tuple[SnapshotMeasures, ...]:
    """Measure each snapshot: exactly up to `max_exact_hidden` hidden units, else by sampling.

    `data` adds the log-likelihood per sample. Only then does a sampled machine get a ln Z, which
    is annealed if both of its layers are too large to enumerate. `max_sweeps` cuts chains short
    in both, converged or not. `progress` counts snapshots.
    """
    trajectory = getattr(model, "trajectory_", model)
    if not isinstance(trajectory, Trajectory):
        raise InputError("The model must be a fitted RBM or a Trajectory. Open one with RBM.load.")
    limit = require_integer("max_exact_hidden", max_exact_hidden, 0, MAX_EXACT_UNITS)
    delta = require_positive("delta", delta)
    bits = None
    if data is not None:
        bits = match_visible(trajectory.final, data, column_names(data), trajectory.columns)

    rows = []
    for index, snapshot in enumerate(trajectory.snapshots):
        if snapshot.n_hidden <= limit:
            measures = _enumerated(snapshot, delta, bits, threads)
        else:
            own_seed = derive_seed(seed, index)
            measures = _sampled(snapshot, n_samples, max_sweeps, bits, limit, own_seed, threads)
        epoch = None if math.isnan(trajectory.epochs[index]) else trajectory.epochs[index]
        update = trajectory.updates[index] if trajectory.updates else None
        rows.append(SnapshotMeasures(epoch, update, snapshot.n_hidden, **measures))
        if progress is not None:
            progress(index + 1, len(trajectory.snapshots))
    return tuple(rows)


def _enumerated(
    snapshot: RBMParameters, delta: float, bits: NDArray[np.uint8] | None, threads: int | None
) -> dict[str, Any]:
    spectrum = exact_spectrum(snapshot, delta, data=bits, threads=threads)
    names = ("resolution", "relevance", "log_z", "log_likelihood")
    measures = {name: getattr(spectrum, name) for name in names}
    return measures | {"method": "exact", "delta": delta, "log_z_error": 0.0}


def _sampled(
    snapshot: RBMParameters,
    n_samples: int,
    max_sweeps: int | None,
    bits: NDArray[np.uint8] | None,
    limit: int,
    seed: int,
    threads: int | None,
) -> dict[str, Any]:
    drawn = sample(snapshot, n_samples, max_sweeps=max_sweeps, seed=seed, threads=threads)
    measures = {
        "method": "sampled",
        "n_samples": len(drawn.states),
        "resolution": drawn.resolution,
        "relevance": drawn.relevance,
        "max_relevance": float(max_relevance(drawn.resolution, len(drawn.states))),
        "converged": drawn.converged,
        "reason": drawn.reason,
    }
    if bits is None:
        return measures
    exact = snapshot.n_visible <= limit
    found = find_log_z(snapshot, exact=exact, max_sweeps=max_sweeps, seed=seed, threads=threads)
    if not found.converged:
        reason = f"{drawn.reason} For ln Z: {found.reason}".strip()
        measures |= {"converged": False, "reason": reason}
    return measures | {
        "log_z": found.log_z,
        "log_z_error": found.error,
        "log_likelihood": float(visible_log_weight(snapshot, bits).mean()) - found.log_z,
    }
