"""`olmcore rbm spectrum --all`: the result for every snapshot of a model."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from olmcore.cli._console import note, show_warning
from olmcore.cli._rbm_estimates import for_terminal, log_z_row, plane_row, warn_of_log_z
from olmcore.cli._report import Nats, Quantity, Reporter, Row
from olmcore.rbm._history import SnapshotMeasures

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# A terminal has no room for these columns.
_ONLY_IN_FILES = ("null", "own", "reason", "log_z_lower", "log_z_upper")


def report_history(
    reporter: Reporter, model: Row, snapshots: Sequence[SnapshotMeasures], seed: int
) -> None:
    """Report `snapshots`, behind the keys that describe their `model`."""
    last, unit = snapshots[-1], reporter.unit or "nats"
    if last.delta is None:
        note(
            f"With {last.n_hidden:,} hidden units, the snapshots were sampled. A sample's H[s] and "
            "H[k] cannot be compared with the machine's own H[s] and H[E]: see --method auto."
        )
        how: Row = {"n_samples": last.n_samples, "seed": seed}
    else:
        how = {"delta": Quantity(last.delta, "nats")}
    rows, shown = list(map(_row, snapshots)), []
    for number, (snapshot, row) in enumerate(zip(snapshots, rows, strict=True), 1):
        if not snapshot.converged:
            show_warning(f"Snapshot {number} has not converged. {snapshot.reason}")
        if snapshot.spectrum is not None and snapshot.log_z is not None:
            if snapshot.log_likelihood is not None:
                warn_of_log_z(snapshot.spectrum.normalisation, snapshot.log_likelihood, unit)
            row = for_terminal(row, snapshot.spectrum.normalisation, unit)
        hidden = (*_ONLY_IN_FILES, *["converged"] * (snapshot.method == "exact"))
        shown.append({key: value for key, value in row.items() if key not in hidden})

    def draw(ax: "Axes") -> None:
        from olmcore.plots._trajectory import plot_trajectory

        plot_trajectory(snapshots, ax, unit=unit)

    about = {**model, **how}
    reporter.report(
        about | {"seed": seed, "snapshots": rows}, shown=about | {"snapshots": shown}, draw=draw
    )


def _row(snapshot: SnapshotMeasures) -> Row:
    spectrum, sampled = snapshot.spectrum, snapshot.method == "sampled"
    clock = "epoch" if snapshot.update is None else "update"
    row = {
        clock: getattr(snapshot, clock),
        "method": snapshot.method,
        "resolution": Nats(snapshot.resolution),
        "relevance": Nats(snapshot.relevance),
        "relevance_is": "H[k]" if sampled else "H[E]",
    }
    if sampled:
        row["max_relevance"] = Nats(snapshot.max_relevance)
    row["converged"] = snapshot.converged
    for name in ("log_z", "log_z_error", "log_likelihood"):
        if (value := getattr(snapshot, name)) is not None:
            row[name] = Nats(value)
    if spectrum is not None and snapshot.log_z is not None:
        row |= log_z_row(spectrum.normalisation, snapshot.log_likelihood)
    if spectrum is not None:
        own = plane_row(spectrum)
        row |= {"own": {**own, "converged": spectrum.converged}} if sampled else own
    return row | {"reason": snapshot.reason or None}
