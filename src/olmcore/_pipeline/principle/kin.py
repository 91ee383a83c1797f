"""Machines that differ only in their reward and resolution."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from olmcore._montecarlo.budget import Clock
from olmcore._montecarlo.rows import arrange_rows
from olmcore.rbm._model.parameters import RBMParameters
from olmcore.rbm._training.checkpoint import Checkpoint
from olmcore.rbm._training.exact import train_exactly
from olmcore.rbm._training.reward import RewardedAscent
from olmcore.rbm._training.sample import Sample
from olmcore.rbm._training.settings import TrainingSettings
from olmcore.rbm._training.table import TrainingTable
from olmcore.rbm._training.task import Task


class Kin:
    """Trains as `RBM` does, but takes the rounds that several machines share only once.

    `l2` is their penalty, once that is known.
    """

    def __init__(
        self, bits: NDArray[np.uint8], n_hidden: int, seed: int, l2: float | None = None
    ) -> None:
        sample, rows = (
            Sample(TrainingTable.of(bits, "binary")),
            arrange_rows(bits, independent=True),
        )
        self.l2, settings = l2, TrainingSettings(n_hidden, l2=l2)
        self._task = Task(sample, rows, settings, seed, 1, Checkpoint(), Clock(None))

    def train(self, reward: float, resolution: float | None) -> RBMParameters:
        """Return the machine with this reward, and H[s] held at any `resolution`."""
        settings = replace(self._task.settings, reward=reward, resolution=resolution)
        trained = train_exactly(replace(self._task, settings=settings), RewardedAscent)
        self.l2 = trained.stage.l2
        return self._task.layer.stored(trained.stage.now.matrix)
