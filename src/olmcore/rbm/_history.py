"""Resolution and relevance at every snapshot of a machine's training."""

import math
from dataclasses import field, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._errors import InputError, require_choice, require_integer, require_positive
from olmcore._native.seeds import derive_seed
from olmcore._native.threads import Progress
from olmcore._result import Nats, Result, Results, Width
from olmcore.rbm._estimator import RBM
from olmcore.rbm._exact.enumeration import MAX_EXACT_UNITS
from olmcore.rbm._measure import (
    DEFAULT_SAMPLES,
    DEFAULT_TOLERANCE,
    METHODS,
    Effort,
    measure_snapshot,
)
from olmcore.rbm._model.columns import column_names, match_visible
from olmcore.rbm._model.parameters import RBMParameters
from olmcore.rbm._model.trajectory import Trajectory
from olmcore.rbm._sampling.draws import Draws
from olmcore.rbm._sampling.sample import sample
from olmcore.rbm._sampling.states import CountedSample
from olmcore.rbm._spectrum_result import RBMSpectrum


class SnapshotMeasures(Result, eq=True):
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
        Whether these can be trusted, and if not, why. Values in doubt are NaN, and `spectrum` has
        the ranges of ln Z and the likelihood.
    spectrum : RBMSpectrum or None
        The machine's own measures by any method, with their errors, the ideal limit and the null.
    n_hidden : int
        The number of hidden units.
    delta : float or None
        The width of a bin of energy, for the machine's own relevance.
    n_samples, max_relevance
        By "sampled", the number of states drawn, and the most that their H[k] could be.
    null_resolution, null_relevance : float or None
        By "sampled", H[s] and H[k] of the same states once their units are made independent.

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
    null_resolution: Nats | None = None
    null_relevance: Nats | None = None

    _shown = ("epoch", "method", "resolution", "relevance")

    def _holds(self, name: str) -> bool:
        if self.spectrum and name in ("log_z", "log_z_error", "log_likelihood"):
            return self.spectrum.log_z_converged
        return super()._holds(name)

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
    trajectory._verdict()  # A check that a fit has put off warns now, if it fails.
    require_choice("method", method, (*METHODS, "sample"))
    limit = require_integer("max_exact_hidden", max_exact_hidden, 0, MAX_EXACT_UNITS)
    delta = require_positive("delta", delta)
    bits = None
    if data is not None:
        bits = match_visible(trajectory.final, data, column_names(data), trajectory.columns)
    tolerance = DEFAULT_TOLERANCE if tolerance is None else tolerance

    rows = []
    for index, snapshot in enumerate(trajectory.snapshots):
        own_seed = derive_seed(seed, index)
        effort = Effort(n_samples, tolerance, chains, max_sweeps, time_limit, own_seed, threads)
        if method == "sample" and snapshot.n_hidden > limit:
            measures = _sampled(snapshot, delta, bits, effort)
        else:
            how = "auto" if method == "sample" else method
            spectrum = measure_snapshot(snapshot, [delta], bits, effort, how, limit)._withheld()
            measures = {name: getattr(spectrum, name) for name in _OF_A_SPECTRUM}
            measures |= {"delta": delta, "spectrum": spectrum}
        if "spectrum" in measures and index < len(trajectory.snapshots) - 1:
            # The draws of thousands of snapshots would fill the memory.
            measures["spectrum"] = replace(measures["spectrum"]._computed, _draws=None)._withheld()
        epoch = None if math.isnan(trajectory.epochs[index]) else trajectory.epochs[index]
        update = trajectory.updates[index] if trajectory.updates else None
        rows.append(SnapshotMeasures(epoch, update, **measures)._withheld())
        if progress is not None:
            progress(index + 1, len(trajectory.snapshots))
    return Results(rows)


_OF_A_SPECTRUM = (
    *("n_hidden", "method", "resolution", "relevance"),
    *("log_z", "log_z_error", "log_likelihood", "converged", "reason"),
)


def _sampled(
    snapshot: RBMParameters, delta: float, bits: NDArray[np.uint8] | None, effort: Effort
) -> dict[str, Any]:
    shared = {
        name: getattr(effort, name) for name in ("max_sweeps", "time_limit", "seed", "threads")
    }
    drawn = sample(snapshot, effort.n_samples, data=bits, **shared)
    entropies = CountedSample.of(drawn.raw_states, effort.seed).entropies()
    measures: dict[str, Any] = {
        "n_hidden": snapshot.n_hidden,
        "method": "sampled",
        "n_samples": len(drawn.raw_states),
        "converged": drawn.converged,
        "reason": drawn.reason,
    }
    for name in ("resolution", "relevance", "max_relevance", "null_resolution", "null_relevance"):
        measures[name] = entropies[name] if drawn.converged else math.nan
    if effort.n_samples == 1:
        return measures
    draws = Draws.unweighted(snapshot, drawn.raw_states, drawn.n_chains, drawn.reason)
    effort = replace(effort, n_samples=DEFAULT_SAMPLES)
    spectrum = measure_snapshot(snapshot, [delta], bits, effort, "auto", 0, draws)._withheld()
    if bits is not None:
        names = "log_z", "log_z_error", "log_likelihood"
        measures |= {name: getattr(spectrum, name) for name in names}
        if not spectrum.normalisation.converged:
            reason = f"{drawn.reason} For ln Z: {spectrum.normalisation.reason}".strip()
            measures |= {"converged": False, "reason": reason}
    return measures | {"spectrum": spectrum}
