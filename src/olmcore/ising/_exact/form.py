"""A model's energy as the kernel takes it, and the tasks that share out its states."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

import numpy as np

from olmcore._native.threads import Progress, ordered_map
from olmcore.ising._kernels import _scan
from olmcore.ising._model import Array, IsingModel

Result = TypeVar("Result")

TASK_BITS = 24


class QuadraticForm(NamedTuple):
    """Q(x) = constant + sum a_i x_i + sum_{i<j} b_ij x_i x_j over bits x, with b symmetric."""

    constant: float
    linear: Array
    quadratic: Array

    def rescaled(self, origin: float, factor: float) -> "QuadraticForm":
        """Return (Q - origin) * factor."""
        constant = (self.constant - origin) * factor
        return QuadraticForm(constant, self.linear * factor, self.quadratic * factor)

    def bounds(self) -> tuple[float, float]:
        """Return limits on Q, from its terms in +-1 variables, which do not cancel each other."""
        fields = self.linear / 2 + self.quadratic.sum(axis=1) / 4
        mean = self.constant + self.linear.sum() / 2 + self.quadratic.sum() / 8
        reach = np.abs(fields).sum() + np.abs(self.quadratic).sum() / 8
        return float(mean - reach), float(mean + reach)


def energy_form(model: IsingModel) -> tuple[QuadraticForm, int]:
    """Return the energy over bits, and the number of the model's states that each stands for."""
    couplings, fields = model.couplings, model.fields
    if model.coding == "binary":
        return QuadraticForm(0.0, -fields, -couplings), 1
    # With s = 1 - 2x.
    constant = float(-couplings.sum() / 2 - fields.sum())
    linear, quadratic = 2 * (couplings.sum(axis=1) + fields), -4 * couplings
    if fields.any() or model.n_spins == 1:
        return QuadraticForm(constant, linear, quadratic), 1
    # Flipping every spin keeps the energy, so the last can stay up.
    return QuadraticForm(constant, linear[:-1], quadratic[:-1, :-1].copy()), 2


def run_tasks(
    task: Callable[[range], Result],
    form: QuadraticForm,
    threads: int,
    progress: Progress | None,
) -> Iterator[Result]:
    """Yield `task` of each run of the kernel's blocks, in order."""
    n_blocks = 1 << max(len(form.linear) - _scan.BLOCK_BITS, 0)
    step = min(n_blocks, 1 << (TASK_BITS - _scan.BLOCK_BITS))
    runs = (range(start, start + step) for start in range(0, n_blocks, step))
    for done, result in enumerate(ordered_map(task, runs, threads if step < n_blocks else 1), 1):
        yield result
        if progress is not None:
            progress(done, n_blocks // step)
