"""Resolution and relevance at every snapshot of a machine's training."""

import math
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._errors import InputError, require_integer, require_positive
from olmcore._native.seeds import derive_seed
from olmcore._native.threads import Progress
from olmcore._result import Nats, Result, Results, Width
from olmcore.measures._bound import max_relevance
from olmcore.rbm._estimator import RBM
from olmcore.rbm._exact.enumeration import MAX_EXACT_UNITS
from olmcore.rbm._log_z import find_log_z
from olmcore.rbm._measure import DEFAULT_SAMPLES, METHODS, from_draws, measure_spectrum
from olmcore.rbm._model.columns import column_names, match_visible
from olmcore.rbm._model.observables import visible_log_weight
from olmcore.rbm._model.parameters import RBMParameters
from olmcore.rbm._model.trajectory import Trajectory
from olmcore.rbm._sampling.draws import Draws
from olmcore.rbm._sampling.sample import sample
from olmcore.rbm._spectrum_result import RBMSpectrum


@dataclass(frozen=True, repr=False)
class SnapshotMeasures(Result):
    """One snapshot of training. Values are in nats, and None where they do not apply.

    A frame has one row.

    Attributes
    ----------
    epoch, update
        The passes over the data or the updates so far, whichever the model's file records.
    method, resolution, relevance
        By "exact" and "estimate", the machine's own H[s] and H_Delta[E] at `delta`. By "sampled",
        H[s] and H[k] of `n_samples` states, which cannot pass ln `n_samples` and `max_relevance`.
    log_z, log_z_error, log_likelihood : float or None
        ln Z, its error, and the mean of ln p(x) over the data.
    converged, reason
        Whether these can be trusted, and if not, why.
    spectrum : RBMSpectrum or None
        The machine's own measures by any method, with their errors, the ideal limit and the null.
    n_hidden : int
        The number of hidden units.
    delta : float or None
        The width of a bin of energy, for the machine's own relevance.
    n_samples, max_relevance
        By "sampled", the number of states drawn, and the most that their H[k] could be.

    Examples
    --------
    >>> import numpy as np
    >>> from olmcore.rbm import RBM, measure_trajectory
    >>> machine = RBM(3, epochs=4, snapshots=2).fit(np.eye(6))
    >>> last = measure_trajectory(machine)[-1]
    >>> last.epoch, last.method, round(last.resolution, 1)
    (4.0, 'exact', 2.1)
    """

    epoch: float | None
    update: int | None
    n_hidden: int
    method: Literal["exact", "estimate", "sampled"]
    resolution: Nats
    relevance: Nats
    log_z: Nats | None = None
    log_z_error: float | None = None
    log_likelihood: Nats | None = None
    delta: Width | None = None
    n_samples: int | None = None
    max_relevance: Nats | None = None
    converged: bool = True
    reason: str = ""
    spectrum: RBMSpectrum | None = field(default=None, compare=False, repr=False)

    _shown = ("epoch", "method", "resolution", "relevance")

    def _table(self) -> Any:
        return [{name: value for name, value in self._row().items() if name != "spectrum"}]


def measure_trajectory(
    model: RBM | Trajectory,
    delta: float = 0.5,
    *,
    data: ArrayLike | None = None,
    method: Literal["auto", "exact", "estimate", "sample"] = "auto",
    max_exact_hidden: int = MAX_EXACT_UNITS,
    n_samples: int = DEFAULT_SAMPLES,
    max_sweeps: int | None = None,
    tolerance: float | None = None,
    chains: int | None = None,
    time_limit: float | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Results[SnapshotMeasures]:
    """Measure the resolution and the relevance of each snapshot of a machine's training.

    Parameters
    ----------
    model : RBM or Trajectory
        A fitted `RBM`, or its `Trajectory`.
    method, max_exact_hidden
        Up to `max_exact_hidden` hidden units, "auto" and "sample" are exact. Beyond, "auto"
        estimates the same quantities, so that machines of any size share one plane, while "sample"
        counts the repeats in a sample, as the paper's Fig. 10 does.
    delta, data, n_samples, max_sweeps, tolerance, chains, time_limit, seed, threads
        As in `measure_spectrum`, for each snapshot.
    progress : callable, optional
        Counts snapshots.

    Returns
    -------
    tuple of SnapshotMeasures
        One for each snapshot, in nats. The tuple has `to_frame` too.

    Examples
    --------
    >>> import numpy as np
    >>> from olmcore.rbm import RBM, measure_trajectory
    >>> machine = RBM(3, epochs=4, snapshots=2).fit(np.eye(6))
    >>> [row.method for row in measure_trajectory(machine)]
    ['exact', 'exact']
    """
    trajectory = getattr(model, "trajectory_", model)
    if not isinstance(trajectory, Trajectory):
        raise InputError("The model must be a fitted RBM or a Trajectory. Open one with RBM.load.")
    if method not in (*METHODS, "sample"):
        raise InputError(f"method must be one of {', '.join(METHODS)}, sample, not {method!r}.")
    limit = require_integer("max_exact_hidden", max_exact_hidden, 0, MAX_EXACT_UNITS)
    delta = require_positive("delta", delta)
    bits = None
    if data is not None:
        bits = match_visible(trajectory.final, data, column_names(data), trajectory.columns)
    options: dict[str, Any] = {"max_sweeps": max_sweeps, "chains": chains, "threads": threads}
    options |= {"time_limit": time_limit} | ({} if tolerance is None else {"tolerance": tolerance})

    rows = []
    for index, snapshot in enumerate(trajectory.snapshots):
        options["seed"] = derive_seed(seed, index)
        if method == "sample" and snapshot.n_hidden > limit:
            measures = _sampled(snapshot, delta, n_samples, bits, limit, options)
        else:
            spectrum = measure_spectrum(
                snapshot,
                delta,
                data=bits,
                method="auto" if method == "sample" else method,
                max_exact_hidden=limit,
                n_samples=n_samples,
                **options,
            )
            measures = {name: getattr(spectrum, name) for name in _OF_A_SPECTRUM}
            measures |= {"delta": delta, "spectrum": spectrum}
        epoch = None if math.isnan(trajectory.epochs[index]) else trajectory.epochs[index]
        update = trajectory.updates[index] if trajectory.updates else None
        rows.append(SnapshotMeasures(epoch, update, **measures))
        if progress is not None:
            progress(index + 1, len(trajectory.snapshots))
    return Results(rows)


_OF_A_SPECTRUM = (
    *("n_hidden", "method", "resolution", "relevance"),
    *("log_z", "log_z_error", "log_likelihood", "converged", "reason"),
)


def _sampled(
    snapshot: RBMParameters,
    delta: float,
    n_samples: int,
    bits: NDArray[np.uint8] | None,
    limit: int,
    options: dict[str, Any],
) -> dict[str, Any]:
    shared = {name: options[name] for name in ("max_sweeps", "seed", "threads")}
    drawn = sample(snapshot, n_samples, **shared)
    exact = not snapshot.is_potts and snapshot.n_visible <= limit
    found = find_log_z(snapshot, exact=exact, data=bits, **options)
    measures: dict[str, Any] = {
        "n_hidden": snapshot.n_hidden,
        "method": "sampled",
        "n_samples": len(drawn.states),
        "resolution": drawn.resolution,
        "relevance": drawn.relevance,
        "max_relevance": float(max_relevance(drawn.resolution, len(drawn.states))),
        "converged": drawn.converged,
        "reason": drawn.reason,
    }
    if n_samples > 1:
        draws = Draws.unweighted(snapshot, drawn.states, drawn.n_chains, drawn.reason)
        measures["spectrum"] = from_draws(snapshot, [delta], draws, found, bits, options["seed"])
    if bits is None:
        return measures
    if not found.converged:
        reason = f"{drawn.reason} For ln Z: {found.reason}".strip()
        measures |= {"converged": False, "reason": reason}
    return measures | {
        "log_z": found.log_z,
        "log_z_error": found.error,
        "log_likelihood": float(visible_log_weight(snapshot, bits).mean()) - found.log_z,
    }
