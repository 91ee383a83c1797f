"""`olmcore rbm spectrum --all`: the result for every snapshot of a model."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from olmcore.cli._console import note, show_warning
from olmcore.cli._report import Nats, Quantity, Reporter, Row
from olmcore.rbm._history import SnapshotMeasures

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def report_history(
    reporter: Reporter, model: Row, snapshots: Sequence[SnapshotMeasures], seed: int
) -> None:
    """Report `snapshots`, behind the keys that describe their `model`."""
    last = snapshots[-1]
    if last.delta is None:
        note(
            f"With {last.n_hidden:,} hidden units, the snapshots were sampled. A sample's H[s] and "
            "H[k] cannot be compared with the exact H[s] and H[E]."
        )
        how: Row = {"n_samples": last.n_samples, "seed": seed}
    else:
        how = {"delta": Quantity(last.delta, "nats")}
    for number, snapshot in enumerate(snapshots, 1):
        if not snapshot.converged:
            show_warning(f"Snapshot {number} has not converged. {snapshot.reason}")

    def draw(ax: "Axes") -> None:
        from olmcore.plots._trajectory import plot_trajectory

        plot_trajectory(snapshots, ax, unit=reporter.unit or "nats")

    reporter.report({**model, **how, "snapshots": list(map(_row, snapshots))}, draw=draw)


def _row(snapshot: SnapshotMeasures) -> Row:
    sampled = snapshot.method == "sampled"
    clock = "epoch" if snapshot.update is None else "update"
    row = {
        clock: getattr(snapshot, clock),
        "method": snapshot.method,
        "resolution": Nats(snapshot.resolution),
        "relevance": Nats(snapshot.relevance),
        "relevance_is": "H[k]" if sampled else "H[E]",
    }
    if sampled:
        row |= {"max_relevance": Nats(snapshot.max_relevance), "converged": snapshot.converged}
    for name in ("log_z", *["log_z_error"] * sampled, "log_likelihood"):
        if (value := getattr(snapshot, name)) is not None:
            row[name] = Nats(value)
    return row
