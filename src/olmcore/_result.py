"""What every public result can do: show itself briefly, name its units, and become a data frame."""

import copy
import math
import re
from dataclasses import dataclass, field, fields
from types import NoneType, UnionType
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    ClassVar,
    Literal,
    Self,
    TypeVar,
    Union,
    dataclass_transform,
    get_args,
    get_origin,
)

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import InputError

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Unit:
    """What the annotation of a field or a property says about its numbers."""

    name: str = ""
    scales: bool = False  # it is in nats, and is given in bits on request
    fixed: bool = False  # it is printed to a fixed number of decimals
    known: bool = False  # it holds even if the result has not converged


NATS = Unit("nats", scales=True, fixed=True)
KNOWN_NATS = Unit("nats", scales=True, fixed=True, known=True)
SCORE = Unit(fixed=True)
WIDTH = Unit("nats", known=True)
SECONDS = Unit("s", known=True)
_NATS_PER_UNIT = {"nats": 1.0, "bits": math.log(2)}

Nats = Annotated[float, NATS]
NatsArray = Annotated[NDArray[np.float64], NATS]
KnownNats = Annotated[float, KNOWN_NATS]
KnownNatsArray = Annotated[NDArray[np.float64], KNOWN_NATS]
Score = Annotated[float, SCORE]
Known = Annotated[float, Unit(known=True)]
Width = Annotated[float, WIDTH]
Seconds = Annotated[float, SECONDS]


@dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(field,))
class Result:
    """A subclass is a frozen dataclass. With `eq=True` among its bases, it compares by value.

    By default a result is one row, of those fields that hold a single number or word. Their
    annotations give their units, which `x_error`, `x_sd`, `x_lower` and `x_upper` share with `x`.
    Its printed form and its frame leave out the estimates that have not converged. A public
    function returns it `_withheld`, so that its attributes do too.
    """

    __dataclass_fields__: ClassVar[dict[str, Any]]
    # The attributes that `repr` gives. By default, the first three fields.
    _shown: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls, eq: bool = False, init: bool = True) -> None:
        # A user's subclass keeps the constructor that it inherits or declares.
        if cls.__module__.startswith("olmcore."):
            dataclass(cls, frozen=True, repr=False, eq=eq, init=init)

    def __repr__(self) -> str:
        names = self._shown or [field.name for field in fields(self)[:3]]
        parts = [f"{name}={_brief(getattr(self, name))}" for name in names if self._holds(name)]
        doubt = [] if getattr(self, "converged", True) else ["not converged"]
        return f"{type(self).__name__}({', '.join(parts + doubt)})"

    def to_frame(self) -> "pd.DataFrame":
        """Return the result as a pandas data frame. The class's description says what a row is."""
        return frame(self._table())

    def _table(self) -> Any:
        """Return what `pandas.DataFrame` takes: a list of rows, or a mapping of columns."""
        return [self._row()]

    def _row(self, *properties: str) -> dict[str, Any]:
        row = self._attributes(*(field.name for field in fields(self)), *properties)
        return {
            name: value if self._holds(name) else np.nan
            for name, value in row.items()
            if value is None or np.isscalar(value)
        }

    def _withheld(self, **parts: Any) -> Self:
        """Return a copy with NaN for each estimate that does not hold, and these other `parts`."""
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        unknown = {
            name: math.nan if np.ndim(value) == 0 else np.full(np.shape(value), math.nan)
            for name, value in values.items()
            if isinstance(value, float | np.floating | np.ndarray) and not self._holds(name)
        }
        if not (changes := unknown | parts):
            return self
        shown = copy.copy(self)
        vars(shown).update(changes, _whole=self._computed)
        return shown

    @property
    def _computed(self) -> Self:
        """The result before anything was withheld, for steps that report its verdict beside it."""
        whole: Self = vars(self).get("_whole", self)
        return whole

    def _holds(self, name: str) -> bool:
        """Whether an attribute has converged, or is no estimate: a range, a count or a setting."""
        if hasattr(self, verdict := f"{name.removesuffix('_error')}_converged"):
            return bool(getattr(self, verdict))
        if getattr(self, "converged", True) or name.endswith(("_lower", "_upper")):
            return True
        if unit := self._unit(name):
            return unit.known
        return not (name.endswith("_error") or hasattr(self, f"{name}_error"))

    @classmethod
    def _scalars(cls) -> list[str]:
        return [each.name for each in fields(cls) if each.name[0] != "_" and _is_scalar(each.type)]

    @classmethod
    def _unit(cls, name: str) -> Unit | None:
        for key in (name, re.sub("_(error|sd|lower|upper)$", "", name)):
            member = getattr(cls, key, None)
            getter = getattr(member, "fget", None) or getattr(member, "func", None)
            declared = cls.__dataclass_fields__.get(key)
            kind = getter.__annotations__["return"] if getter else declared and declared.type
            for part in (kind, *get_args(kind)):
                if get_origin(part) is Annotated:
                    return get_args(part)[1]
        return None

    def _attributes(self, *names: str) -> dict[str, Any]:
        return {name: getattr(self, name) for name in names if not name.startswith("_")}


_Item = TypeVar("_Item", bound=Result)


class Results(tuple[_Item, ...]):
    """A tuple of results of one kind."""

    __slots__ = ()

    def __repr__(self) -> str:
        return f"({self[0]!r}, and {len(self) - 1:,} more)" if len(self) > 1 else repr(tuple(self))

    def to_frame(self) -> "pd.DataFrame":
        """Return the rows of all the results as one pandas data frame."""
        import pandas as pd

        return pd.concat([each.to_frame() for each in self] or [frame([])], ignore_index=True)


def nats_per(unit: str) -> float:
    """Return the number of nats, in which the library works, in one `unit`."""
    if unit not in _NATS_PER_UNIT:
        raise InputError(f"unit must be nats or bits, not {unit!r}.")
    return _NATS_PER_UNIT[unit]


def frame(data: Any, **options: Any) -> "pd.DataFrame":
    """Return a data frame. pandas is slow to import, so that waits until one is wanted."""
    import pandas as pd

    return pd.DataFrame(data, **options)


def numbered(prefix: str, table: Any) -> dict[str, Any]:
    """Return the columns of a matrix under the names prefix_1, prefix_2, ..."""
    return {f"{prefix}_{number}": column for number, column in enumerate(table.T, 1)}


def _is_scalar(kind: Any) -> bool:
    if get_origin(kind) is Annotated:
        return _is_scalar(get_args(kind)[0])
    if get_origin(kind) in (Union, UnionType):
        return all(map(_is_scalar, get_args(kind)))
    return get_origin(kind) is Literal or kind in (bool, int, float, str, NoneType)


def _brief(value: object) -> str:
    if isinstance(value, np.ndarray):
        return f"<{' x '.join(map(str, value.shape))}>"
    if isinstance(value, tuple) and len(value) > 8:
        return f"<{len(value)}>"
    if isinstance(value, np.generic):
        value = value.item()
    return f"{value:.5g}" if isinstance(value, float) else repr(value)
