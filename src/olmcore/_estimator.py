"""What scikit-learn expects of a transformer, without needing scikit-learn.

It takes a second to import. Whoever catches its errors or sets its config has imported it already,
so it is looked up among the loaded modules.
"""

import copy
import functools
import inspect
import sys
from collections.abc import Sequence
from typing import Any, Literal, Self, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._errors import InputError

Output = Literal["default", "pandas", "polars"]


class NotFittedError(InputError, AttributeError):
    """An estimator was used before `fit`."""

    def __reduce__(self) -> tuple[Any, ...]:
        # A search's workers send their errors back, and `_joined` classes have no importable name.
        return _not_fitted, self.args


def _not_fitted(message: str) -> NotFittedError:
    theirs = getattr(sys.modules.get("sklearn.exceptions"), "NotFittedError", None)
    return (NotFittedError if theirs is None else _joined(theirs))(message)


@functools.cache
def _joined(theirs: type[Exception]) -> type[NotFittedError]:
    return type("NotFittedError", (NotFittedError, theirs), {"__module__": __name__})


class Estimator:
    """A subclass's constructor stores each argument, unchanged, under its own name.

    It also gives `n_features_in_`, `_input_names` and `_n_outputs`, and passes what its `transform`
    returns through `_as_output`.
    """

    _output: Output | None = None

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the constructor's arguments. They hold no estimator, so `deep` has no effect."""
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **params: Any) -> Self:
        """Change the constructor's arguments that `params` names, and return the estimator."""
        known = self.get_params()
        if unknown := [name for name in params if name not in known]:
            raise InputError(
                f"{type(self).__name__} has no setting {unknown[0]!r}. It has: {', '.join(known)}."
            )
        vars(self).update(params)
        return self

    def set_output(self, *, transform: Output | None = None) -> Self:
        """Choose the kind of table that `transform` returns, and return the estimator.

        Parameters
        ----------
        transform : {"default", "pandas", "polars"}, optional
            An array, or that library's data frame. None changes nothing. Until it is set,
            scikit-learn's config `transform_output` decides.
        """
        if transform not in (None, *get_args(Output)):
            choices = ", ".join(map(repr, get_args(Output)))
            raise InputError(f"transform must be one of {choices}, not {transform!r}.")
        if transform is not None:
            self._output = transform
        return self

    @property
    def n_features_in_(self) -> int:
        """The number of columns in training."""
        raise NotImplementedError

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        """The names of the columns in training. It exists only if they had names."""
        if (names := self._input_names()) is None:
            raise AttributeError(f"This {type(self).__name__} was fitted without column names.")
        return np.array(names, dtype=object)

    def get_feature_names_out(
        self, input_features: Sequence[str] | None = None
    ) -> NDArray[np.object_]:
        """Return names for the columns of `transform`: the class's name and a number from 0.

        Any `input_features` are only checked against the columns of training.
        """
        self._checked_names(input_features)
        return self._numbered(self._n_outputs())

    def __repr__(self) -> str:
        changed = [
            f"{name}={getattr(self, name)!r}"
            for name, parameter in inspect.signature(type(self)).parameters.items()
            if repr(getattr(self, name)) != repr(parameter.default)
        ]
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_clone__(self) -> Self:
        return type(self)(**copy.deepcopy(self.get_params())).set_output(transform=self._output)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "n_features_in_")

    def __sklearn_tags__(self) -> Any:
        # Only scikit-learn calls this, so it is installed.
        from sklearn.utils import InputTags, Tags, TargetTags, TransformerTags

        return Tags(
            None,
            TargetTags(required=False),
            transformer_tags=TransformerTags(),
            input_tags=InputTags(sparse=True),
        )

    def _input_names(self) -> Sequence[str] | None:
        raise NotImplementedError

    def _n_outputs(self) -> int:
        raise NotImplementedError

    def _require_fitted(self, attribute: str) -> None:
        if attribute not in vars(self):
            raise _not_fitted(f"This {type(self).__name__} is not fitted yet. Call fit first.")

    def _checked_names(self, given: Sequence[str] | None) -> NDArray[np.object_]:
        """Return the names of the input's columns, which are x0, x1, ... if it had none."""
        width, known = self.n_features_in_, self._input_names()
        if given is None:
            return np.array(known or [f"x{i}" for i in range(width)], dtype=object)
        if known is not None and tuple(given) != tuple(known):
            raise InputError("input_features is not equal to feature_names_in_. Leave it out.")
        if len(given) != width:
            raise InputError(
                f"input_features should have length equal to the {width:,} columns of training, "
                f"not {len(given):,}."
            )
        return np.array(given, dtype=object)

    def _numbered(self, count: int) -> NDArray[np.object_]:
        return np.array([f"{type(self).__name__.lower()}{i}" for i in range(count)], dtype=object)

    def _as_output(self, values: Any, X: ArrayLike, names: ArrayLike | None = None) -> Any:
        """Return `values`, a row for each of `X`, in the kind of table that was asked for."""
        sklearn = sys.modules.get("sklearn")
        kind = self._output or (sklearn.get_config()["transform_output"] if sklearn else "default")
        if kind == "default":
            return values.to_numpy() if hasattr(values, "iloc") else values
        if hasattr(values, "toarray"):
            raise InputError(f"A {kind} frame cannot hold a sparse matrix. Make X dense first.")
        columns = np.asarray(self._numbered(values.shape[1]) if names is None else names).tolist()
        if kind == "polars":
            import polars

            # Given an array of objects, polars would not work out each column's type.
            rows = array.tolist() if (array := np.asarray(values)).dtype == object else array
            return polars.DataFrame(rows, schema=columns, orient="row")
        import pandas as pd

        if isinstance(values, pd.DataFrame):
            return values.set_axis(columns, axis="columns")
        index = X.index if isinstance(X, pd.DataFrame | pd.Series) else None
        return pd.DataFrame(values, index=index, columns=columns)
