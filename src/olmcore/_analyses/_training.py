"""What the analyses that train have in common: their settings, and resuming."""

from pathlib import Path
from typing import Any, ClassVar, Literal

from olmcore._analyses._analysis import Analysis, Seeded
from olmcore._analyses._console import note, progress_bar
from olmcore._analyses._paths import check_output
from olmcore._analyses._report import entries
from olmcore._analyses._rows import Grouped
from olmcore._analyses._settings import REQUIRED, Settings, option, positional, writes
from olmcore._analyses._visible import Named, ReadsActivities
from olmcore._analyses._weights import Weighted
from olmcore._storage.locks import sole_writer
from olmcore.data import Table
from olmcore.data._tables.levels import record_levels
from olmcore.rbm import DBN, RBM, FitCheck
from olmcore.rbm._training.settings import POTTS_L2


class Learning(Settings):
    """The settings of training, named as `RBM` and `DBN` take them. Those hold the defaults."""

    method: Literal["auto", "exact", "tempering", "pcd", "cd"] | None = option(
        None,
        "Exact gradients, equilibrium training by tempering, or contrastive divergence with "
        "persistent chains or without. The default, auto, takes one of the first two by size.",
        budget=True,
    )
    l2: float | None = option(
        None,
        "Take X/2 times the sum of the squared weights from the log-likelihood of a row. By "
        f"default held-out rows choose X; cd and pcd take 0, or {POTTS_L2} for Potts units.",
        metavar="X",
        minimum=0,
    )
    epochs: int | None = option(
        None,
        "Passes over the data. By default held-out rows choose; cd and pcd take 60, and for a deep "
        "network 20, or enough for 12,000 updates.",
        budget=True,
    )
    steps: int | None = option(None, "Gibbs steps in an update; for cd and pcd, by default 1.")
    batch_size: int | None = option(
        None, "Samples in an update; for cd and pcd, by default 10, and for a deep network 100."
    )
    learning_rate: float | None = option(
        None, "The rate at the start; by default it suits the method and the batch size."
    )
    chains: int | None = option(None, "Persistent chains; by default one for each row of a batch.")
    schedule: Literal["linear", "constant"] | None = option(
        None,
        "For cd and pcd, lower the rate to zero over the second half of the run (the default), or "
        "hold it.",
    )
    centred: bool | None = option(
        None, "For cd and pcd, measure each unit from its mean (the default), or from zero."
    )
    shuffle: bool | None = option(
        None,
        "For cd and pcd, take the samples in a new order each epoch (the default), or in the "
        "file's.",
    )

    @property
    def learning(self) -> dict[str, Any]:
        """Those of these settings that were given."""
        return self.given(*Learning.parameters())


class Training(Learning, Grouped, Weighted, Seeded, Analysis, ReadsActivities):
    """An analysis that trains."""

    notes: ClassVar[str | None] = """\
Given --epochs, --steps, --batch-size, --learning-rate or --chains, auto first tries pcd with those
settings, and keeps that machine if it passes its check.

Progress is saved beside the model, in a .checkpoint file that is deleted at the end. Meanwhile, a
second training of the same model is refused.
"""

    data: Path = positional()
    restart: bool = option(
        False, "Discard the checkpoint of an earlier run. By default one that differs is refused."
    )

    def train(self, model: RBM | DBN, table: Table, path: Path, **options: Any) -> None:
        """Fit `model` and save it in `path`. Until then, a checkpoint lies beside that."""
        checkpoint = path.with_name(f"{path.name}.checkpoint")
        check_output(checkpoint, self.inputs())
        options |= self.pick("restart", "threads") | {"check": True, "checkpoint": checkpoint}
        with sole_writer(path, checkpoint):
            if checkpoint.exists():
                note(f"Found the checkpoint {checkpoint}.")
            try:
                with progress_bar("Training") as progress:
                    model.fit(Named(table.values, table.names or ()), progress=progress, **options)
                model.save(path)
                record_levels(path, table.levels)
            except KeyboardInterrupt:
                if checkpoint.exists():
                    note(
                        f"Progress is kept in {checkpoint}. Give the same command again to resume."
                    )
                raise
            checkpoint.unlink(missing_ok=True)

    @staticmethod
    def unused(method: str) -> list[str]:
        """Return the names that a table of results can do without, for this method."""
        only_contrastive = ["schedule", "shuffle", "centred"] * (method not in ("cd", "pcd"))
        return ["log_likelihood_converged", *only_contrastive]


def verdict_on(check: FitCheck | None) -> dict[str, Any]:
    """Return the values by which a machine is judged."""
    assert check is not None
    return entries(check, without=("log_z",))


def model_output() -> Any:
    """Declare the -o of an analysis that trains."""
    return writes(
        "The model, as .npz.", ".npz", default=REQUIRED, flags=("-o", "--output"), product=True
    )
