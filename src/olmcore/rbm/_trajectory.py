"""An RBM at several moments of its training."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from olmcore.rbm._parameters import RBMParameters


@dataclass(frozen=True, eq=False)
class Trajectory:
    """`snapshots[i]` is the model after `epochs[i]` passes over the data; the last is final.

    An epoch is NaN where a file does not record it. `settings` says how the model was trained,
    as arguments of `RBM`, and is empty where that is unknown.
    """

    epochs: tuple[float, ...]
    snapshots: tuple[RBMParameters, ...]
    settings: Mapping[str, Any] = field(default_factory=dict)

    @property
    def final(self) -> RBMParameters:
        """The model at the end of training."""
        return self.snapshots[-1]
