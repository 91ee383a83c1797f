"""What every public result can do: show itself briefly, and become a data frame."""

from dataclasses import fields
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import numpy as np

if TYPE_CHECKING:
    import pandas as pd


class Result:
    """The base of a frozen dataclass, which must be declared with `repr=False`.

    By default a result is one row, of those fields that hold a single number or word.
    """

    __dataclass_fields__: ClassVar[dict[str, Any]]
    # The attributes that `repr` gives. By default, the first three fields.
    _shown: ClassVar[tuple[str, ...]] = ()

    def __repr__(self) -> str:
        names = self._shown or [field.name for field in fields(self)[:3]]
        parts = [f"{name}={_brief(getattr(self, name))}" for name in names]
        doubt = "" if getattr(self, "converged", True) else ", not converged"
        return f"{type(self).__name__}({', '.join(parts)}{doubt})"

    def to_frame(self) -> "pd.DataFrame":
        """Return the result as a pandas data frame. The class's description says what a row is."""
        return frame(self._table())

    def _table(self) -> Any:
        """Return what `pandas.DataFrame` takes: a list of rows, or a mapping of columns."""
        return [self._row()]

    def _row(self, *properties: str) -> dict[str, Any]:
        row = self._attributes(*(field.name for field in fields(self)), *properties)
        return {name: value for name, value in row.items() if value is None or np.isscalar(value)}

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


def frame(data: Any, **options: Any) -> "pd.DataFrame":
    """Return a data frame. pandas is slow to import, so that waits until one is wanted."""
    import pandas as pd

    return pd.DataFrame(data, **options)


def numbered(prefix: str, table: Any) -> dict[str, Any]:
    """Return the columns of a matrix under the names prefix_1, prefix_2, ..."""
    return {f"{prefix}_{number}": column for number, column in enumerate(table.T, 1)}


def _brief(value: object) -> str:
    if isinstance(value, np.ndarray):
        return f"<{' x '.join(map(str, value.shape))}>"
    if isinstance(value, tuple) and len(value) > 8:
        return f"<{len(value)}>"
    if isinstance(value, np.generic):
        value = value.item()
    return f"{value:.5g}" if isinstance(value, float) else repr(value)
