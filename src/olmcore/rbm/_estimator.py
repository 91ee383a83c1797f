"""The RBM as an estimator in scikit-learn's manner."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._errors import InputError, OlmcoreWarning
from olmcore._estimator import Estimator
from olmcore._native.threads import Progress
from olmcore._storage.atomic import StrPath
from olmcore.rbm._columns import as_visible, column_names
from olmcore.rbm._files import load_trajectory, save_trajectory
from olmcore.rbm._log_z import find_log_z
from olmcore.rbm._observables import swap_layers, visible_log_weight, visible_probabilities
from olmcore.rbm._parameters import RBMParameters, as_parameters
from olmcore.rbm._sampling import RBMSample, sample
from olmcore.rbm._settings import TrainingSettings
from olmcore.rbm._spectrum import RBMSpectrum, exact_spectrum
from olmcore.rbm._training import train
from olmcore.rbm._trajectory import Trajectory


class RBM(Estimator):
    """A restricted Boltzmann machine on 0/1 units, trained by CD-k or PCD-k with k = `steps`.

    `learning_rate` defaults to 0.01 sqrt(batch_size / 10), at most 0.1. The "linear" `schedule`
    holds it for half of the run and then lowers it to zero. `snapshots` log-spaced models are kept
    in `trajectory_`, and `parameters_` is the final one. A machine that was fitted to a data frame
    matches the columns of later frames by name.
    """

    trajectory_: Trajectory

    def __init__(
        self,
        n_hidden: int = 20,
        *,
        method: Literal["pcd", "cd"] = TrainingSettings.method,
        steps: int = TrainingSettings.steps,
        batch_size: int = TrainingSettings.batch_size,
        epochs: int = TrainingSettings.epochs,
        learning_rate: float | None = TrainingSettings.learning_rate,
        schedule: Literal["linear", "constant"] = TrainingSettings.schedule,
        shuffle: bool = TrainingSettings.shuffle,
        snapshots: int = TrainingSettings.snapshots,
        centred: bool = TrainingSettings.centred,
        chains: int | None = TrainingSettings.chains,
        l2: float = TrainingSettings.l2,
        seed: int = 0,
    ) -> None:
        self.n_hidden = n_hidden
        self.method = method
        self.steps = steps
        self.batch_size = batch_size
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.schedule = schedule
        self.shuffle = shuffle
        self.snapshots = snapshots
        self.centred = centred
        self.chains = chains
        self.l2 = l2
        self.seed = seed

    @classmethod
    def from_parameters(cls, parameters: RBMParameters) -> Self:
        """Return a fitted machine with these parameters."""
        return cls._from_trajectory(Trajectory((np.nan,), (as_parameters(parameters),)))

    @classmethod
    def from_sklearn(cls, estimator: Any) -> Self:
        """Return a copy of a fitted `sklearn.neural_network.BernoulliRBM`."""
        names = ("components_", "intercept_hidden_", "intercept_visible_")
        if not all(hasattr(estimator, name) for name in names):
            raise InputError(
                f"This {type(estimator).__name__} is not a fitted BernoulliRBM. "
                "Fit it first, or pass the BernoulliRBM step of your pipeline."
            )
        parameters = RBMParameters(*(getattr(estimator, name) for name in names))
        columns = tuple(map(str, getattr(estimator, "feature_names_in_", ()))) or None
        return cls._from_trajectory(Trajectory((np.nan,), (parameters,), columns=columns))

    @classmethod
    def load(cls, path: StrPath) -> Self:
        """Open an .npz, or an HDF5 file of the rbms package, with whatever snapshots it has."""
        return cls._from_trajectory(load_trajectory(path))

    def save(self, path: StrPath) -> None:
        """Write the model, its snapshots and its settings as .npz."""
        self._require_fitted("trajectory_")
        save_trajectory(path, self.trajectory_)

    def fit(
        self,
        X: ArrayLike,
        y: object = None,
        *,
        sample_weight: ArrayLike | None = None,
        held_out: ArrayLike | None = None,
        threads: int | None = None,
        checkpoint: StrPath | None = None,
        progress: Progress | None = None,
    ) -> Self:
        """Train from scratch on `X`, a row of 0s and 1s for each sample. `y` is ignored.

        With `checkpoint`, a stopped run resumes from that file; delete it once the model is
        saved. `progress` is called with the updates done and their total.
        """
        options = self.get_params()
        seed = options.pop("seed")
        settings = TrainingSettings(**options)
        trajectory = train(
            X,
            settings,
            sample_weight=sample_weight,
            held_out=held_out,
            seed=seed,
            threads=threads,
            checkpoint=checkpoint,
            progress=progress,
        )
        self.trajectory_ = replace(trajectory, columns=column_names(X))
        return self

    @property
    def parameters_(self) -> RBMParameters:
        """The weights and biases."""
        self._require_fitted("trajectory_")
        return self.trajectory_.final

    @property
    def n_features_in_(self) -> int:
        """The number of visible units."""
        return self.parameters_.n_visible

    def transform(self, X: ArrayLike) -> NDArray[np.float64]:
        """Return p(s_i = 1 | x), a row for each row x."""
        return visible_probabilities(swap_layers(self.parameters_), as_visible(self, X))

    def fit_transform(self, X: ArrayLike, y: object = None) -> NDArray[np.float64]:
        """Fit to `X`, and transform it."""
        return self.fit(X).transform(X)

    def score_samples(self, X: ArrayLike) -> NDArray[np.float64]:
        """Return the true ln p(x) of each row, in nats.

        ln Z is exact where that takes seconds (27 hidden units with 256 visible), and otherwise
        comes from `estimate_log_z`.
        """
        parameters = self.parameters_
        log_weights = visible_log_weight(parameters, as_visible(self, X))
        estimate = find_log_z(parameters, seed=self.seed)
        if not estimate.converged:
            message = f"ln Z has not converged. {estimate.reason}"
            warnings.warn(message, OlmcoreWarning, stacklevel=2)
        return log_weights - estimate.log_z

    def score(self, X: ArrayLike, y: object = None) -> float:
        """Return the log-likelihood per sample, the mean of `score_samples`."""
        return float(self.score_samples(X).mean())

    def spectrum(self, delta: float | Sequence[float] = 0.5, **options: Any) -> RBMSpectrum:
        """Return `exact_spectrum` of this machine."""
        self._require_fitted("trajectory_")
        return exact_spectrum(self, delta, **options)

    def sample(self, n_samples: int, **options: Any) -> RBMSample:
        """Return `sample` of this machine."""
        return sample(self.parameters_, n_samples, **options)

    @classmethod
    def _from_trajectory(cls, trajectory: Trajectory) -> Self:
        machine = cls(trajectory.final.n_hidden)
        known = machine.get_params().keys() & trajectory.settings.keys()
        machine.set_params(**{name: trajectory.settings[name] for name in known})
        machine.trajectory_ = trajectory
        return machine
