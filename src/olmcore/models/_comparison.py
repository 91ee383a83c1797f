"""The outcome of comparing models on the same held-out rows."""

from collections.abc import Mapping
from dataclasses import field
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from olmcore._errors import require_choice
from olmcore._result import Nats, Result, Width
from olmcore._storage.atomic import StrPath
from olmcore._storage.tables import write_columns
from olmcore.ising._model import IsingModel
from olmcore.ising._model_file import save_model
from olmcore.models._fits import Fitted
from olmcore.models._laws import IsingLaw
from olmcore.rbm._estimator import RBM


class ComparedModel(Result):
    """How one model did on rows that it was not fitted to, in nats. A frame has one row.

    A value that cannot be trusted is NaN.

    Attributes
    ----------
    name : str
        "independent", "pairwise", or "rbm" and its hidden units, as in "rbm8".
    log_likelihood, log_likelihood_error : float
        The mean of ln p over the held-out rows. The error covers their choice, and ln Z.
    behind, behind_error : float
        The best model's log-likelihood less this one's. Both are scored on the same rows, so this
        error is usually far smaller than theirs. It includes that of each ln Z.
    resolution, resolution_error, relevance, relevance_error : float
        H[s] and H_Delta[E] of the model's `states`, with the errors of their computation.
    states : {"rows", "hidden"}
        Whose states those are: whole rows of data, or an RBM's hidden units.
    n_parameters : int
        The free numbers that were fitted.
    converged, reason
        Whether its fit and its ln Z can be trusted, and if not, why.
    note : str
        Anything else to know of it.

    Examples
    --------
    >>> import numpy as np
    >>> from olmcore.models import compare_models
    >>> coins = np.random.default_rng(0).integers(2, size=(4000, 3))
    >>> round(compare_models(coins, hidden=[]).models[0].log_likelihood, 1)  # -3 ln 2
    -2.1
    """

    name: str
    log_likelihood: Nats
    log_likelihood_error: float
    behind: Nats
    behind_error: float
    resolution: Nats
    resolution_error: float
    relevance: Nats
    relevance_error: float
    states: Literal["rows", "hidden"]
    n_parameters: int
    converged: bool
    reason: str
    note: str


class ModelComparison(Result):
    """Which model explains a table best. A frame has a row for each model.

    Attributes
    ----------
    best : str
        The model of highest held-out likelihood, among those that converged.
    tied : tuple of str
        The other converged models that are behind it by at most two errors.
    models : tuple of ComparedModel
        Every model, from the simplest family to the largest RBM.
    split : str
        How the rows were held out.
    fold : ndarray
        For each row, 0 if it was never held out, and else the fold in which it was, from 1.
    n_samples, n_variables, n_incomplete : int
        The rows, the columns, and the rows with missing cells.
    delta : float
        The precision of the relevance, in nats.
    converged, reason
        Whether the held-out rows can show their own error, and if not, why. The likelihoods are
        then NaN. Each model has its own verdict too.

    Examples
    --------
    >>> import numpy as np
    >>> from olmcore.models import compare_models
    >>> rng = np.random.default_rng(0)
    >>> rows = (rng.random((3000, 1)) < 0.5) ^ (rng.random((3000, 4)) < 0.1)
    >>> compare_models(rows, hidden=[])
    ModelComparison(best='pairwise', tied=())
    """

    best: str
    tied: tuple[str, ...]
    models: tuple[ComparedModel, ...]
    split: str
    fold: NDArray[np.intp]
    n_samples: int
    n_variables: int
    n_incomplete: int
    delta: Width
    converged: bool
    reason: str
    _fits: Mapping[str, Fitted] = field(kw_only=True)
    _split: dict[str, Any] = field(kw_only=True)

    _shown = ("best", "tied")

    def model(self, name: str) -> RBM | IsingModel:
        """Return the model called `name`, as fitted to the training rows, or after folds to all.

        Independent units are an Ising model without couplings. For letters, or past 2,048 columns,
        they are an RBM without weights.
        """
        law, source, *_ = self._fitted(name)
        if isinstance(law, IsingLaw):
            return law.model
        assert isinstance(source, RBM)
        return source

    def save_model(self, name: str, path: StrPath) -> None:
        """Write the model called `name` to `path`, as .npz."""
        law, source, *_ = self._fitted(name)
        if source is not None:
            source.save(path)
        elif isinstance(law, IsingLaw):
            names = {"names": law.columns} if law.columns else {}
            save_model(path, law.model._arrays() | names | dict(law.settings))

    def save(self, folder: StrPath) -> None:
        """Write each model into `folder` as NAME.npz, and which rows were held out as split.csv."""
        for name in self._fits:
            self.save_model(name, Path(folder, f"{name}.npz"))
        write_columns(Path(folder, "split.csv"), self._split)

    def _fitted(self, name: str) -> Fitted:
        require_choice("name", name, self._fits)
        return self._fits[name]

    def _table(self) -> Any:
        return [each._row() for each in self.models]
