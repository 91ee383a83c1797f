"""Sample the hidden states: H[s] and H[k] of the sample."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from olmcore import plots
from olmcore._analyses._annealing import Annealed, log_z_row
from olmcore._analyses._console import progress_bar, show_warning
from olmcore._analyses._report import Report, Row, entries, nats
from olmcore._analyses._settings import option, writes
from olmcore._storage.arrays import save_array
from olmcore.measures import SampleRelevance
from olmcore.measures._analysis import SINGLETON_SHARE
from olmcore.rbm import RBM, LogZEstimate
from olmcore.rbm._sampling.sample import METHODS

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_ENTROPIES = "resolution", "relevance", "max_relevance"


class SampleOfRBM(Annealed):
    """Draw hidden states from MODEL, an .npz, a .mat or an rbms file, and count their repeats.

    This gives the resolution H[s], the relevance H[k] and the most that H[k] could be, beside a
    null in which the units are independent. They describe the sample, whose H[s] cannot pass ln N.
    For the machine's own H[s] and H[E], use `olmcore rbm spectrum`.
    """

    notes = """\
In the result, `n_states` counts the distinct states, and `method` is exact, gibbs or tempering.
`r_hat`, `effective_size`, `round_trips` and `sweeps` are the chains' diagnostics. --data also adds
ln Z and the `conditional_entropy` H[s|x]. The log-likelihood shares `log_z_error`, which holds
only if `log_z_converged`. --plot draws m_k against k, for the sample and its null.

With --method mcmc, ln Z is always annealed. --max-sweeps limits that annealing too.
"""

    samples: int = option(60_000, "Number of states to draw.")
    method: str = option(
        "auto",
        "Exact draws, Markov chains, or whichever suits the model's size.",
        choices=METHODS,
        budget=True,
    )
    max_sweeps: int | None = option(
        None, "Stop each chain after this many sweeps, converged or not.", budget=True
    )
    states: Path | None = writes("Write the drawn states, as .npy.", ".npy", product=True)
    log_z: bool = option(
        False, "Add ln Z: exact where that is quick, else by annealed importance sampling."
    )

    def run(self) -> Report:
        machine = RBM.load(self.model, last_only=True)
        bits = self.read_visible(self.data, machine.trajectory_)
        settings = self.pick("method", "max_sweeps", "time_limit", "seed", "threads")
        with progress_bar("Sampling") as progress:
            drawn = machine.sample(self.samples, data=bits, progress=progress, **settings)
        repeats = drawn.repeats(self.seed) if drawn.converged else None
        (counted, null), entropies = repeats or (None, None), repeats.entropies() if repeats else {}
        if counted:
            _warn_of_singletons(counted)
        values = {
            "model": self.model,
            "n_hidden": machine.n_hidden,
            "n_samples": self.samples,
            "n_states": counted and counted.n_states,
            **{name: nats(entropies.get(name)) for name in _ENTROPIES},
            "null": {name: nats(entropies.get(f"null_{name}")) for name in _ENTROPIES},
            **entries(drawn, without=["resolution", "relevance"]),
            "seed": self.seed,
        }
        if self.log_z or bits is not None:
            found, row = self._likelihood(machine, bits)
            values |= row
            if drawn.converged and not found.converged:
                # The command has failed, but the sample's own measures hold.
                held = {f"{name}_converged": True for name in (*_ENTROPIES, "null")}
                values |= held | {"converged": False, "reason": f"For ln Z: {found.reason}"}

        def draw(ax: "Axes") -> None:
            from olmcore.plots._style import say

            if not (counted and null):
                say(ax)
                return
            plots.plot_frequencies(counted, ax, label="sample")
            plots.plot_frequencies(null, ax, label="independent units")

        return Report(
            values,
            "A sample of {n_samples} hidden states has H[s] = {resolution} and H[k] = {relevance}.",
            draw,
            {"states": (lambda path: save_array(path, drawn.states)) if drawn.converged else None},
            hidden=[
                "log_likelihood_converged",
                "*relevance_converged",
                "resolution_converged",
                "null_converged",
                "n_chains",
            ],
        )

    def _likelihood(self, machine: RBM, bits: NDArray[np.uint8] | None) -> tuple[LogZEstimate, Row]:
        settings = self.pick("chains", "time_limit", "max_sweeps", "seed", "threads")
        exact = False if self.method == "mcmc" else None
        with progress_bar("Finding ln Z") as progress:
            found = machine.log_z(exact=exact, data=bits, progress=progress, **settings)
        likelihood, entropy = None, {}
        if bits is not None:
            likelihood = machine.score(bits, log_z=found._computed.log_z)
            entropy = {"conditional_entropy": nats(machine.conditional_entropy(bits))}
        method = "ais" if found.steps else "exact"
        return found, {**log_z_row(found, likelihood), "log_z_method": method, **entropy}


def _warn_of_singletons(counted: SampleRelevance) -> None:
    share = counted.multiplicities[counted.frequencies == 1].sum() / counted.n_samples
    if share >= SINGLETON_SHARE:
        show_warning(
            f"{share:.0%} of the states were drawn only once, so H[s] and H[k] measure the size of "
            "the sample and not the machine. `olmcore rbm spectrum` estimates the machine's own "
            "H[s] and H[E]."
        )
