"""What scikit-learn expects of an estimator, without needing scikit-learn."""

import inspect
from typing import Any, Self

from olmcore._errors import InputError


class NotFittedError(InputError, AttributeError):
    """An estimator was used before `fit`."""


class Estimator:
    """A subclass's constructor stores each argument, unchanged, under its own name."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the constructor's arguments."""
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **params: Any) -> Self:
        """Change some of the constructor's arguments."""
        known = self.get_params()
        if unknown := [name for name in params if name not in known]:
            raise InputError(
                f"{type(self).__name__} has no setting {unknown[0]!r}. It has: {', '.join(known)}."
            )
        vars(self).update(params)
        return self

    def __repr__(self) -> str:
        changed = [
            f"{name}={getattr(self, name)!r}"
            for name, parameter in inspect.signature(type(self)).parameters.items()
            if getattr(self, name) != parameter.default
        ]
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_tags__(self) -> Any:
        # Only scikit-learn calls this, so it is installed.
        from sklearn.utils import Tags, TargetTags, TransformerTags

        transformer = TransformerTags() if hasattr(self, "transform") else None
        return Tags(None, TargetTags(required=False), transformer_tags=transformer)

    def _require_fitted(self, attribute: str) -> None:
        if attribute not in vars(self):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
