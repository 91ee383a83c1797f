"""Visible samples of an RBM: from equilibrium, or from chains that start on data."""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._errors import InputError, require_integer
from olmcore._montecarlo.budget import Clock, Context
from olmcore._native.seeds import stream
from olmcore._native.threads import Progress, resolve_threads
from olmcore._result import Result, frame
from olmcore.rbm._model.columns import as_visible, trained_columns
from olmcore.rbm._model.letters import spell
from olmcore.rbm._model.observables import draw_visible
from olmcore.rbm._model.parameters import Alphabet, Model, RBMParameters, checked_parameters
from olmcore.rbm._sampling.chains import Chains
from olmcore.rbm._sampling.mcmc import faults_of_starts
from olmcore.rbm._sampling.rungs import FINE, Rungs
from olmcore.rbm._sampling.sample import sample
from olmcore.rbm._sampling.states import Method, equilibrium_states

DEFAULT_SWEEPS = 100
MAX_SWEEPS = 10**9
MAX_GENERATED_CELLS = 10**9
"""Limit on samples x the units of the wider layer, a narrow one counting as 100."""

_CHAINS_AT_ONCE = 4096


class GeneratedSamples(Result):
    """Visible states of an RBM, and where they come from.

    A frame has `letters()`, under the model's names for its columns.

    Attributes
    ----------
    raw_states : ndarray
        Where the chains stood, converged or not. Read `states` instead.
    source : {"equilibrium", "data"}
        Whether the samples were meant to follow p(x), or are the ends of chains started on data.
    method : {"exact", "gibbs", "tempering"}
        How the hidden states behind them were drawn.
    sweeps : int
        The Gibbs sweeps of one chain, or 0 for exact draws.
    converged : bool
        Whether the samples can be taken to follow p(x). If not, `reason` says why.
    reason : str
        Why it has not converged.
    start_rows : ndarray or None
        The row of the data, from 0, on which each sample's chain started.
    alphabet, columns : tuple or None
        The model's letters at each site, and its names for the sites.

    Examples
    --------
    >>> import numpy as np
    >>> from olmcore.rbm import RBMParameters, generate
    >>> model = RBMParameters(np.zeros((1, 2, 2)), [0], [[50, 0], [0, 50]], "AC")
    >>> generate(model, 3).letters().tolist()
    [['A', 'C'], ['A', 'C'], ['A', 'C']]
    """

    raw_states: NDArray[np.uint8]
    source: Literal["equilibrium", "data"]
    method: Method
    sweeps: int
    converged: bool
    reason: str
    start_rows: NDArray[np.int64] | None
    alphabet: Alphabet | None
    columns: tuple[str, ...] | None

    @property
    def states(self) -> NDArray[np.uint8]:
        """A row for each sample: bits, or for Potts units each letter's place in `alphabet`.

        It is an `InputError` if they were to come from equilibrium, and have not converged.
        """
        return equilibrium_states(self.raw_states, "" if self.source == "data" else self.reason)

    def __repr__(self) -> str:
        size = " x ".join(map(str, self.raw_states.shape))
        return f"GeneratedSamples({size}, source={self.source!r}, converged={self.converged})"

    def letters(self) -> NDArray[Any]:
        """Return the samples in the letters, words or numbers of the training data."""
        return spell(self.states, self.alphabet)

    def _table(self) -> Any:
        return frame(self.letters(), columns=self.columns)


def generate(
    model: Model,
    n_samples: int,
    *,
    data: ArrayLike | None = None,
    start: ArrayLike | None = None,
    sweeps: int | None = None,
    method: Literal["auto", "exact", "mcmc"] = "auto",
    max_sweeps: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: Progress | None = None,
) -> GeneratedSamples:
    """Draw visible states from p(x|s), with s from equilibrium or from chains started on data.

    Chains that start on data can look like the data for many sweeps, even if the model gives nearly
    all of its probability to something else. They count as converged only if they mix, among
    themselves and with chains that started elsewhere.

    Parameters
    ----------
    model : RBM or RBMParameters
        A fitted machine, or its weights and biases.
    n_samples : int
        The number of rows to make.
    start : array_like, optional
        Data. Each sample's chain starts on a row chosen at random, and no row is used again
        until all have been. By default the samples are from equilibrium.
    sweeps : int, optional
        With `start`, the Gibbs sweeps of each chain: 100 by default. One sweep reconstructs a row.
    data, method, max_sweeps
        Without `start`, as in `sample`.
    seed : int
        Fixes the random numbers, so that a call can be repeated.
    threads : int, optional
        All cores by default. The samples do not depend on it.
    progress : callable, optional
        Called with the work done and a forecast of the total.

    Returns
    -------
    GeneratedSamples
        The rows, and whether they can be trusted to follow the model.

    Examples
    --------
    >>> from olmcore.rbm import RBMParameters, generate
    >>> model = RBMParameters([[2, 2, -2]], [-1], [-1, -1, 1])
    >>> generate(model, 100)
    GeneratedSamples(100 x 3, source='equilibrium', converged=True)
    >>> generate(model, 100, start=[[1, 1, 0]], sweeps=1)
    GeneratedSamples(100 x 3, source='data', converged=False)
    """
    parameters = checked_parameters(model)
    most = MAX_GENERATED_CELLS // max(parameters.n_visible, parameters.n_hidden, 100)
    n_samples = require_integer("The number of samples", n_samples, 1, most)
    rng, names = stream(seed, "generate"), (parameters.alphabet, trained_columns(model))
    if start is None:
        if sweeps is not None:
            raise InputError("sweeps is for chains that start on data. Otherwise set max_sweeps.")
        options: dict[str, Any] = {"seed": seed, "threads": threads, "progress": progress}
        drawn = sample(model, n_samples, data=data, method=method, max_sweeps=max_sweeps, **options)
        states = draw_visible(parameters, drawn.raw_states, rng)
        verdict = drawn.method, drawn.sweeps, drawn.converged, drawn.reason
        return GeneratedSamples(states, "equilibrium", *verdict, None, *names)

    if method != "auto" or max_sweeps is not None:
        raise InputError("method and max_sweeps are for equilibrium. With start, set sweeps.")
    sweeps = require_integer("sweeps", DEFAULT_SWEEPS if sweeps is None else sweeps, 1, MAX_SWEEPS)
    starts = as_visible(model, start)
    rows = np.resize(rng.permutation(len(starts)), n_samples)
    context = Context(rng, resolve_threads(threads), Clock(progress))
    hidden, faults = _run_from(parameters, starts[rows], sweeps, context)
    reason = (
        f"After {sweeps:,} sweep{'s' * (sweeps > 1)}, {'; '.join(faults)}. The samples may "
        "resemble the rows that they started on more than they follow the model."
    )
    states = draw_visible(parameters, hidden, rng)
    return GeneratedSamples(
        states, "data", "gibbs", sweeps, not faults, reason if faults else "", rows, *names
    )


def _run_from(
    parameters: RBMParameters, rows: NDArray[np.uint8], sweeps: int, context: Context
) -> tuple[NDArray[np.uint8], list[str]]:
    """Return the hidden states of the last sweep, and why they may not follow p(s)."""
    rungs = Rungs.of([parameters], FINE)
    context.clock.expect(len(rows) * (sweeps - 1))
    parts = np.split(rows, range(_CHAINS_AT_ONCE, len(rows), _CHAINS_AT_ONCE))
    ends = [Chains.from_visible(rungs, part, context).rest(sweeps - 1).hidden for part in parts]
    faults = faults_of_starts(parameters, rungs, parts[0], sweeps - 1, context)
    context.clock.finish()
    return np.concatenate(ends), faults
