"""Any model as one of +-1 spins, in the unit that makes its couplings whole if there is one."""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from olmcore.ising._model import Array, IsingModel

# Couplings this near to whole multiples of a unit, relative to their size, differ only by rounding.
_ROUNDING = 1e-13
_MAX_DENOMINATOR = 1000


class SpinForm(NamedTuple):
    """E(s) = constant - unit (sum_{i<j} J_ij s_i s_j + sum_i h_i s_i), with J symmetric."""

    couplings: Array
    fields: Array
    constant: float
    unit: float
    is_whole: bool

    @property
    def reach(self) -> float:
        """The sum of |J_ij| and |h_i|, which bounds the energy, in units."""
        return float(np.abs(self.couplings).sum() / 2 + np.abs(self.fields).sum())

    @property
    def spread(self) -> float:
        """The standard deviation of the energy over all states, in units."""
        return math.sqrt((self.couplings**2).sum() / 2 + (self.fields**2).sum())


def spin_form(model: IsingModel) -> SpinForm:
    """Return the form. If no unit makes it whole, its largest coupling or field is about 1."""
    couplings, fields, constant = model.couplings, model.fields, 0.0
    sizes = np.unique(np.abs(np.append(couplings, fields)))[1:]
    unit = _common_unit(sizes, model.is_integer)
    is_whole = unit is not None
    if unit is None:
        unit = 2.0 ** math.frexp(sizes[-1])[1]
    couplings, fields = couplings / unit, fields / unit
    if is_whole:
        couplings, fields = np.rint(couplings), np.rint(fields)
    if model.coding == "binary":
        # With x = (1 + s) / 2.
        unit /= 4
        constant = -unit * float(couplings.sum() / 2 + 2 * fields.sum())
        fields = 2 * fields + couplings.sum(axis=1)
    return SpinForm(couplings, fields, constant, unit, is_whole)


def _common_unit(sizes: Array, is_integer: bool) -> float | None:
    """Return the number of which the ascending `sizes` are all whole multiples, as of 0.44."""
    if is_integer:
        return float(np.gcd.reduce(sizes.astype(np.int64))) or 1.0
    if sizes[-1] > sizes[0] / math.sqrt(_ROUNDING):
        return None
    parts = 1
    for ratio in (sizes / sizes[0]).tolist():
        near = Fraction(ratio).limit_denominator(_MAX_DENOMINATOR)
        parts = math.lcm(parts, near.denominator)
        if parts > _MAX_DENOMINATOR or abs(near - ratio) > _ROUNDING * ratio:
            return None
    return float(sizes[0]) / parts
