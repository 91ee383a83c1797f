"""The files that `olmcore rbm generate` writes, each of which the commands can read again."""

import codecs
import csv
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from olmcore._errors import InputError
from olmcore._storage.arrays import save_array
from olmcore._storage.atomic import atomic_write
from olmcore._storage.tables import protect
from olmcore.data._tables.grid import compact
from olmcore.data._tables.levels import PLAIN, Levels, recorded_levels
from olmcore.rbm import GeneratedSamples, RBMParameters, Trajectory
from olmcore.rbm._model.letters import PROTEIN, assumed_alphabet, mixes_numbers_and_words
from olmcore.rbm._model.parameters import Alphabet

Writer = Callable[[GeneratedSamples, Path], None]

SUFFIXES = (".npy", ".csv", ".fasta", ".fa", ".faa")


def choose_writer(path: Path, trajectory: Trajectory, model: Path) -> Writer:
    """Return the writer that the suffix asks for; or refuse it, before any work is done.

    Bits are written as the values that they had in the training data, which `model` records.
    """
    suffix, levels = path.suffix.lower(), recorded_levels(model)
    if suffix == ".npy":
        if mixes_numbers_and_words(trajectory.final.alphabet):
            raise InputError(
                f"{path}: an array would hold each letter's place in the alphabet, which could be "
                "mistaken for the model's letters that are numbers. Write these samples as .csv."
            )
        return partial(_write_array, levels)
    if suffix == ".csv":
        return partial(_write_csv, trajectory.columns, levels)
    return partial(_write_fasta, _residues(path, trajectory.final))


def describe_source(made: GeneratedSamples) -> str:
    """Return words such as "from equilibrium"."""
    if made.source == "data":
        return f"after {made.sweeps:,} sweep{'s' * (made.sweeps > 1)} from data"
    return "from equilibrium" if made.converged else "from chains that have not converged"


def _residues(path: Path, parameters: RBMParameters) -> Alphabet:
    alphabet = parameters.alphabet
    if alphabet is None and parameters.is_potts and parameters.n_letters == len(PROTEIN):
        alphabet = assumed_alphabet(parameters, list(PROTEIN))
    letters = set().union(*alphabet or ())
    if alphabet is None or not all(_is_residue(letter) for letter in letters):
        raise InputError(
            f"{path}: FASTA is for a Potts model of an alignment, whose alphabet is of single "
            "letters and gaps. Write these samples as .csv or .npy."
        )
    return alphabet


def _is_residue(letter: str) -> bool:
    return len(letter) == 1 and letter.isascii() and (letter.isalpha() or letter in "-.*?")


def _write_array(levels: Levels, made: GeneratedSamples, path: Path) -> None:
    """Letters that are numbers are written as such, and others as their places in the alphabet."""
    letters = made.letters()
    if levels:
        pairs = np.array([PLAIN if isinstance(each[1], str) else each[1:] for each in levels])
        letters = compact(pairs)[np.arange(len(pairs)), letters]
    save_array(path, np.asarray(made.states) if letters.dtype.kind == "U" else letters)


def _write_csv(
    columns: tuple[str, ...] | None, levels: Levels, made: GeneratedSamples, path: Path
) -> None:
    sites = tuple((_text(zero), _text(one)) for _, zero, one in levels) or made.alphabet
    # A lone sign, such as a gap, is no formula.
    alphabet = sites and tuple(
        tuple(protect(letter) if len(letter) > 1 else letter for letter in site) for site in sites
    )
    letters = replace(made, alphabet=alphabet).letters()
    if any(isinstance(zero, str) for _, zero, _ in levels):
        # Words such as 01 are not to become numbers.
        letters = np.array(alphabet)[np.arange(len(levels)), made.states]
    if columns is None and letters.dtype.kind == "U":
        # Without a header, a reader could not tell whether a first row of words is one.
        columns = tuple(f"site_{site + 1}" for site in range(letters.shape[1]))
    with atomic_write(path) as file:
        # Unquoted, a letter such as #1 would comment its row out.
        hashed = letters.dtype.kind == "U" and np.char.startswith(letters[:, 0], "#").any()
        quoting: Any = csv.QUOTE_ALL if hashed else csv.QUOTE_MINIMAL
        writer = csv.writer(codecs.getwriter("utf-8")(file), lineterminator="\n", quoting=quoting)
        if columns is not None:
            writer.writerow(map(protect, columns))
        writer.writerows(row.tolist() for row in letters)


def _text(value: float | str) -> str:
    return value if isinstance(value, str) else repr(value).removesuffix(".0")


def _write_fasta(alphabet: Alphabet, made: GeneratedSamples, path: Path) -> None:
    source, letters = describe_source(made), replace(made, alphabet=alphabet).letters()
    with atomic_write(path) as file:
        for number, row in enumerate(letters.astype("S1"), 1):
            file.write(b">sample_%d %s\n%s\n" % (number, source.encode(), row.tobytes()))
