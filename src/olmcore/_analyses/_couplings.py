"""Reading an Ising model from a user's files."""

from pathlib import Path
from typing import Literal

from olmcore._analyses._console import note
from olmcore._analyses._settings import option
from olmcore._analyses._tables import ReadsLayout
from olmcore.data import read_ising_model
from olmcore.ising import IsingModel
from olmcore.ising._model import Coding


class ReadsCouplings(ReadsLayout):
    """The settings that say how a file of couplings is written."""

    fields: Path | None = option(None, "A field for each spin.")
    coding: Coding | None = option(
        None, "Whether your model is written for +-1 spins (the default) or for 0/1 units."
    )
    layout: Literal["matrix", "edges", "vector"] | None = option(
        None,
        "What --couplings holds, if it cannot be told: a square matrix, lines of 'i j value', or "
        "ConIII's vector of n fields and then n(n-1)/2 couplings.",
    )
    first_spin: int | None = option(
        None,
        "Count an edge list's spins from this number, so that any it skips are free spins. By "
        "default the spins are those that it names.",
        metavar="0|1",
        minimum=0,
        maximum=1,
    )
    negate: bool = option(
        False,
        "Change the sign of the couplings and fields, for files written for "
        "E = +sum J s s + sum h s, as by annealers and max-cut solvers. A file with dimod's "
        "header is negated either way.",
    )

    def read_model(self, path: Path) -> IsingModel:
        """Return the model whose couplings are in `path`."""
        return read_ising_model(path, announce=note, **self.given(*ReadsCouplings.parameters()))
