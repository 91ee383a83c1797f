"""An RBM at several moments of its training."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from olmcore._result import Result
from olmcore.rbm._learning_curve import LearningCurve
from olmcore.rbm._parameters import RBMParameters

# Weights held at once, the snapshots' included.
MAX_WEIGHTS = 500_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Trajectory(Result):
    """`snapshots[i]` is the model after `epochs[i]` passes over the data; the last is final.

    An epoch is NaN where a file does not record it. `settings` says how the model was trained,
    as arguments of `RBM`, and is empty where that is unknown. `columns` names the visible units,
    if the data had names. `updates` counts each snapshot's updates, in a file of the rbms package.
    `learning_curve` follows the held-out rows, if training had any.
    """

    epochs: tuple[float, ...]
    snapshots: tuple[RBMParameters, ...]
    settings: Mapping[str, Any] = field(default_factory=dict)
    columns: tuple[str, ...] | None = None
    updates: tuple[int, ...] | None = None
    learning_curve: LearningCurve | None = None

    @property
    def final(self) -> RBMParameters:
        """The model at the end of training."""
        return self.snapshots[-1]

    def __repr__(self) -> str:
        return f"Trajectory({len(self.snapshots):,} x {self.final!r})"

    def _table(self) -> Any:
        sizes = [float((each.weights**2).mean() ** 0.5) for each in self.snapshots]
        return {"epoch": self.epochs, "update": self.updates or None, "weight_rms": sizes}
