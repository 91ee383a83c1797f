"""The exact spectrum of an Ising model, by the quickest method that applies."""

from contextlib import suppress
from dataclasses import replace

from numpy.typing import ArrayLike

from olmcore._errors import InputError, argument, require_positive
from olmcore._native.threads import Progress, resolve_threads
from olmcore.ising._exact.elimination import eliminate, plan_elimination
from olmcore.ising._exact.form import energy_form
from olmcore.ising._exact.integer_levels import TooManyLevelsError, integer_levels
from olmcore.ising._exact.real_levels import MIN_DELTA, RealScan, counted
from olmcore.ising._exact.solvable import solvable_spectrum
from olmcore.ising._model import MAX_EXACT_SPINS, IsingModel
from olmcore.ising._spin_form import SpinForm, spin_form
from olmcore.measures._spectrum import Spectrum

# Up to here every state is visited sooner than a better method is found.
_ALWAYS_ENUMERATED = 30
# Enumeration visits about this many states in the time that elimination takes for one operation.
_STATES_PER_OPERATION = 200


class OutOfReachError(InputError):
    """No exact method applies."""

    def __init__(self, n_spins: int) -> None:
        super().__init__(
            f"The model has {n_spins:,} spins, and at most {MAX_EXACT_SPINS} can be enumerated. A "
            "larger one is solved exactly only if it is nested, or sparse and narrow with "
            "couplings that are small multiples of one number. Choose the method 'estimate'."
        )


def exact_spectrum(
    model: IsingModel | ArrayLike,
    delta: float | None = None,
    *,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Spectrum:
    """Return the levels E of a model and their degeneracies W(E), without sampling.

    Any model of up to 40 spins can be enumerated. A larger one must be nested, or else sparse with
    couplings and fields that are small whole multiples of one number.

    Parameters
    ----------
    model : IsingModel or array_like
        A model, or a matrix of couplings between +-1 spins.
    delta : float, optional
        The precision of H_Delta[E], in nats. Real couplings need it, and their levels are groups
        of states whose heights above the ground agree to one part in 4096.
    threads : int, optional
        All cores by default. The result does not depend on it.
    progress : callable, optional
        Called with the work done and the total.

    Returns
    -------
    Spectrum
        The levels, which give H[s] and H[E] at any coupling.

    Examples
    --------
    >>> import numpy as np
    >>> from olmcore.ising import exact_spectrum
    >>> chain = np.eye(100, k=1)
    >>> exact_spectrum(chain).degeneracy[:3]
    (2, 198, 9702)
    """
    given = model if isinstance(model, IsingModel) else IsingModel(model)
    found = solve(given, checked_delta(delta, given), resolve_threads(threads), progress)
    return found.spectrum if isinstance(found, RealScan) else found


def solve(
    model: IsingModel,
    delta: float | None,
    threads: int,
    progress: Progress | None,
    n_passes: int = 0,
) -> Spectrum | RealScan:
    """Return every level, or else a scan, for which `progress` allows `n_passes` more passes."""
    n_spins = model.n_spins
    if n_spins > _ALWAYS_ENUMERATED:
        spectrum = _from_structure(spin_form(model), progress)
        if spectrum is not None:
            return replace(spectrum, delta=delta)
    if n_spins > MAX_EXACT_SPINS:
        raise OutOfReachError(n_spins)
    if model.is_integer:
        form, copies = energy_form(model)
        with suppress(*([] if delta is None else [TooManyLevelsError])):
            energy, counts = integer_levels(form, threads, progress)
            return counted(energy, counts * copies, delta)
    assert delta is not None
    return RealScan(model, delta, threads, progress, 3 + n_passes)


def _from_structure(form: SpinForm, progress: Progress | None) -> Spectrum | None:
    """Solve a nested or a sparse model, unless enumerating it would be quicker."""
    if not form.fields.any() and (nested := solvable_spectrum(form.couplings)):
        return replace(nested, energy=form.constant + form.unit * nested.energy)
    n_spins, plan = len(form.fields), plan_elimination(form)
    if plan and (n_spins > MAX_EXACT_SPINS or plan.work * _STATES_PER_OPERATION < 2**n_spins):
        return eliminate(plan, progress)
    return None


def checked_delta(delta: float | None, machine: IsingModel | Spectrum) -> float | None:
    """Return the precision, provided that it is usable, and given if the machine needs one."""
    if delta is None:
        if isinstance(machine, IsingModel) and not machine.is_integer:
            raise InputError(
                "The couplings or fields are not all whole numbers, so the relevance needs a "
                f"precision. Give {argument('delta')}, such as 0.5 nats, or scale them to whole "
                "numbers."
            )
        return None
    if require_positive("delta", delta) < MIN_DELTA:
        raise InputError(f"delta must be at least {MIN_DELTA:g} nats, not {delta:g}.")
    return float(delta)
