"""An RBM at several moments of its training."""

from collections.abc import Mapping
from dataclasses import field
from typing import Any

from olmcore._result import Result
from olmcore.rbm._model.fit_check import FitCheck, Verdict
from olmcore.rbm._model.learning_curve import LearningCurve
from olmcore.rbm._model.parameters import RBMParameters

# Weights held at once, the snapshots' included.
MAX_WEIGHTS = 500_000_000


class Trajectory(Result):
    """The models that were kept as an RBM was trained: its `trajectory_`.

    A frame has a row for each snapshot, with the root mean square of its weights.

    Attributes
    ----------
    epochs : tuple of float
        The passes over the data before each snapshot; NaN where a file does not record them.
    snapshots : tuple of RBMParameters
        The models, of which the last is final.
    settings : mapping
        How the model was trained, as arguments of `RBM`; empty where that is unknown.
    columns : tuple of str or None
        The names of the visible units, if the data had names.
    updates : tuple of int or None
        The updates before each snapshot, in a file of the rbms package.
    learning_curve : LearningCurve or None
        The scores of the held-out rows, if training had any.
    used : mapping
        The method and the settings that training came to use, and in `choice` how it chose them.

    Examples
    --------
    >>> import numpy as np
    >>> from olmcore.rbm import RBM
    >>> RBM(3, snapshots=2).fit(np.eye(6)).trajectory_
    Trajectory(2 x RBMParameters(n_hidden=3, n_visible=6, n_letters=2))
    """

    epochs: tuple[float, ...]
    snapshots: tuple[RBMParameters, ...]
    settings: Mapping[str, Any] = field(default_factory=dict)
    columns: tuple[str, ...] | None = None
    updates: tuple[int, ...] | None = None
    learning_curve: LearningCurve | None = None
    used: Mapping[str, Any] = field(default_factory=dict)
    _verdict: Verdict = field(default_factory=Verdict)
    _levels: Any = None  # what a command recorded in the file, to be written back

    @property
    def check(self) -> FitCheck | None:
        """The final model's check against its training rows; None if its file holds none."""
        return self._verdict()

    @property
    def final(self) -> RBMParameters:
        """The model at the end of training."""
        return self.snapshots[-1]

    def __repr__(self) -> str:
        return f"Trajectory({len(self.snapshots):,} x {self.final!r})"

    def _table(self) -> Any:
        sizes = [float((each.weights**2).mean() ** 0.5) for each in self.snapshots]
        return {"epoch": self.epochs, "update": self.updates or None, "weight_rms": sizes}
