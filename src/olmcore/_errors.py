"""The errors and warnings that users see, and the checks on arguments that raise them."""

import difflib
import math
import numbers
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager

Spelling = Callable[[str, object], str]


class InputError(ValueError):
    """Data, a file or a setting cannot be used. The message names the cause and the remedy.

    Examples
    --------
    >>> from olmcore import InputError
    >>> from olmcore.rbm import RBM
    >>> try:
    ...     RBM(n_hidden=0).fit([[0, 1], [1, 0]])
    ... except InputError as error:
    ...     print(error)
    n_hidden must be at least 1, not 0.
    """


class OlmcoreWarning(UserWarning):
    """A result was computed, but should be read with care.

    Examples
    --------
    A sample without repeats says nothing about its source.

    >>> import warnings
    >>> from olmcore import OlmcoreWarning
    >>> from olmcore.measures import analyse_sample
    >>> with warnings.catch_warnings(record=True, action="always") as caught:
    ...     result = analyse_sample(range(100))
    >>> caught[0].category is OlmcoreWarning
    True
    """


def _in_python(name: str, value: object) -> str:
    return f"`{name}`" if value is None else f"`{name}={value!r}`"


# Not a context variable, which the threads that do the work would not inherit.
_spellings: list[Spelling] = [_in_python]


def argument(name: str, value: object = None) -> str:
    """Name an argument in a message, with any value to give it, as the user would write it."""
    return _spellings[-1](name, value)


@contextmanager
def arguments_spelt(spelling: Spelling) -> Iterator[None]:
    """Let a front end, whose users write no Python, say how messages name arguments."""
    _spellings.append(spelling)
    try:
        yield
    finally:
        _spellings.pop()


def suggest(name: object, known: Iterable[str]) -> str:
    """Return a sentence that offers the nearest of the `known` names, or else all of them."""
    known = list(known)
    nearest = difflib.get_close_matches(str(name).lower(), known, n=1)
    return f"Did you mean {nearest[0]}?" if nearest else f"Choose from: {', '.join(known)}."


def require_integer(name: str, value: object, minimum: int = 0, maximum: int | None = None) -> int:
    """Return `value` as an int, provided that it is a whole number within the limits."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise InputError(f"{name} must be a whole number, not {value!r}.")
    number = int(value)
    if number < minimum:
        raise InputError(f"{name} must be at least {minimum:,}, not {number:,}.")
    if maximum is not None and number > maximum:
        raise InputError(f"{name} must be at most {maximum:,}, not {number:,}.")
    return number


def require_choice(name: str, value: object, choices: Collection[str]) -> None:
    """Refuse a `value` that is not among the `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}.")


def require_finite(name: str, value: object) -> float:
    """Return `value` as a float, provided that it is a finite number."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not math.isfinite(value):
        raise InputError(f"{name} must be a finite number, not {value!r}.")
    return float(value)


def require_positive(name: str, value: object) -> float:
    """Return `value` as a float, provided that it is finite and above zero."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise InputError(f"{name} must be a number, not {value!r}.")
    number = float(value)
    if not (math.isfinite(number) and number > 0):
        raise InputError(f"{name} must be finite and above zero, not {number:g}.")
    return number


def require_share(name: str, value: object) -> float:
    """Return `value` as a float, provided that it is above zero and at most one."""
    if (share := require_positive(name, value)) > 1:
        raise InputError(f"{name} must be a share of at most 1, such as 0.8, not {share:g}.")
    return share


@contextmanager
def blaming(source: object) -> Iterator[None]:
    """Put the name of a file before the message of any bad input in the block."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{source}: {error}") from error


def listing(items: Iterable[object], most: int = 6, separator: str = ", ") -> str:
    """Join the first few items, and count the rest."""
    every = list(map(str, items))
    return separator.join(every[:most]) + f" and {len(every) - most:,} more" * (len(every) > most)


def warn_if_unconverged(path: object, reason: str) -> None:
    """Repeat the verdict that was saved with a model, as its file is opened."""
    if reason:
        message = f"{path} holds a model whose fit had not converged. {reason}"
        warnings.warn(message, OlmcoreWarning, stacklevel=3)
