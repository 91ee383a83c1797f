"""The conventions of aligned sequences, for files and for lists of strings alike."""

import re
import string
from collections import Counter
from collections.abc import Sequence, Sized

import numpy as np
from numpy.typing import NDArray

_INSERTED = str.maketrans("", "", string.ascii_lowercase + ".")
_SEQUENCE = re.compile(r"[-A-Za-z.*~?_^+]+")
_NO_LETTER = str.maketrans("", "", "-.*~?_^+")


def usual_length(sequences: Sequence[Sized]) -> tuple[int, int]:
    """Return the commonest length, and how many sequences have it."""
    return Counter(map(len, sequences)).most_common(1)[0] if sequences else (0, 0)


def are_sequences(words: Sequence[str]) -> bool:
    """Tell aligned sequences from the names of categories that happen to be equally long."""
    text = "".join(words)
    if not _SEQUENCE.fullmatch(text):
        return False
    if text not in (text.lower(), text.upper()) and usual_length(matches(words))[0] > 5:
        words = max(matches(words), words, key=lambda each: usual_length(each)[1])
        text = "".join(words)
    length, n_alike = usual_length(words)
    letters = text.translate(_NO_LETTER).upper()
    if n_alike < 0.9 * len(words):
        return False
    if set(letters) <= set("ACGTUN"):
        return length > 3
    # Words need the vowels O and U, which stand for no common amino acid.
    protein = text in (text.lower(), text.upper()) and not set(letters) & set("JOU")
    return len(set(words)) > 2 and length > (5 if protein else 11)


def matches(sequences: Sequence[str]) -> list[str]:
    """Remove what A2M and A3M write for insertions: lower-case letters and dots."""
    return [each.translate(_INSERTED) for each in sequences]


def match_states(sequences: Sequence[str], *, declared: bool = False) -> Sequence[str]:
    """Return the sequences without their insertions, if lower case marks those.

    Lower case may also be a mere style, or mask repeats. It marks insertions where the sequences
    line up only without it, or where it keeps to columns of its own, padded with gaps. `declared`
    says that the file calls itself A2M or A3M, which settles columns without padding too.
    """
    text = "".join(sequences)
    if text == text.lower() or (text == text.upper() and "." not in text):
        return sequences
    length, n_alike = usual_length(sequences)
    if n_alike < len(sequences):
        return max(sequences, matches(sequences), key=lambda each: usual_length(each)[1])
    table = letter_table(sequences)
    lower, upper = (
        ((table >= first) & (table < first + 26)).any(axis=0) for first in (ord("a"), ord("A"))
    )
    dots = table == ord(".")
    if (lower & upper).any():
        kept = matches(sequences)
        n_matches, n_alike = usual_length(kept)
        marked = (declared or "." in text) and n_matches < length
        # If a few sequences break the convention, their lengths will give them away.
        return kept if marked and n_alike >= 0.8 * len(sequences) else sequences
    inserted = lower | dots.all(axis=0)
    padded = dots[:, inserted].any() or 2 * (table[:, lower] == ord("-")).sum() >= max(
        len(table) * lower.sum(), 1
    )
    if not (padded or declared) or (not lower.any() and dots[:, upper].any()):
        return sequences
    return spell_rows(table[:, ~inserted])


def undo_identity_dots(sequences: Sequence[str]) -> Sequence[str]:
    """Fill in dots that mean "as in the first sequence", as MEGA and BioEdit write them.

    They are told from gaps by what they replace: no sequence then shares a letter with the first.
    """
    n_dots = sum(each.count(".") for each in sequences)
    length, n_alike = usual_length(sequences)
    if n_alike < len(sequences) or n_dots < max(4, length * n_alike / 20) or "." in sequences[0]:
        return sequences
    table = letter_table(sequences)
    is_letter = ~np.isin(table, list(b".-?"))
    if 100 * ((table == table[0]) & is_letter)[1:].sum() > is_letter[1:].sum():
        return sequences
    return spell_rows(np.where(table == ord("."), table[0], table))


def letter_table(sequences: Sequence[str]) -> NDArray[np.uint8]:
    """Return the ASCII codes of equally long sequences, a row for each."""
    codes = "".join(sequences).encode("ascii", "replace")
    return np.frombuffer(codes, np.uint8).reshape(len(sequences), -1)


def spell_rows(table: NDArray[np.uint8]) -> list[str]:
    """Undo `letter_table`."""
    return [row.tobytes().decode() for row in np.ascontiguousarray(table)]
