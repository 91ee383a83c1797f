"""The RBM as an estimator in scikit-learn's manner."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._arrays import require_same_order, row_weights
from olmcore._errors import InputError, require_integer, warn_if_unconverged
from olmcore._estimator import Estimator
from olmcore._montecarlo.rows import Rows
from olmcore._native.threads import Progress, resolve_threads
from olmcore._storage.atomic import StrPath
from olmcore.rbm._io.files import load_trajectory, save_trajectory
from olmcore.rbm._log_z import find_log_z, log_probabilities
from olmcore.rbm._measure import measure_spectrum
from olmcore.rbm._model.columns import as_visible, column_names
from olmcore.rbm._model.observables import activate, conditional_entropy
from olmcore.rbm._model.parameters import Alphabet, RBMParameters, as_parameters
from olmcore.rbm._model.ranking import Ranking
from olmcore.rbm._model.trajectory import Trajectory
from olmcore.rbm._sampling.bracket import LogZEstimate
from olmcore.rbm._sampling.sample import sample
from olmcore.rbm._sampling.states import RBMSample
from olmcore.rbm._spectrum_result import RBMSpectrum
from olmcore.rbm._training.checkpoint import Restart, resuming
from olmcore.rbm._training.sample import Sample
from olmcore.rbm._training.settings import Method, TrainingSettings
from olmcore.rbm._training.table import TrainingTable, as_activities_of
from olmcore.rbm._training.train import Training, refuse_impossible


@dataclass(eq=False, repr=False)
class RBM(Estimator):
    """A restricted Boltzmann machine, p(x, s) ~ exp(s.W x + b.s + c.x).

    The visible units x hold a row of data, and the hidden units s learn features of it. By default,
    training chooses its own method, length and penalty, and checks the machine against the data.

    Parameters
    ----------
    n_hidden : int
        The number of hidden units.
    method : {"auto", "exact", "tempering", "pcd", "cd"}
        "auto" follows the exact gradient if a layer has up to about 20 units, and otherwise trains
        in equilibrium, by "tempering". "cd" is contrastive divergence, whose chains start on each
        batch, and in "pcd" they persist. Given `steps`, `batch_size`, `epochs`, `learning_rate` or
        `chains`, "auto" first tries PCD with those, and keeps it if it passes its check.
    steps : int, optional
        Gibbs steps in an update, the k of CD-k; for CD and PCD, by default 1.
    batch_size, epochs : int, optional
        Rows in an update, and passes over the data; for CD and PCD, by default 10 and 60. An exact
        update takes all rows. With `epochs`, no rows are held out to choose the length.
    learning_rate : float, optional
        The step along a batch's mean gradient; for CD and PCD, by default
        0.01 sqrt(batch_size / 10), up to 0.1.
    schedule : {"linear", "constant"}
        For CD and PCD, "linear" holds the rate for half of the run, and then lowers it to zero.
    shuffle : bool
        Whether each epoch of CD or PCD takes the rows in a new order.
    snapshots : int
        How many models to keep, log-spaced from a thousandth of the run to its end: at most one an
        update, and 10,000. The final one is always kept.
    centred : bool
        Whether CD and PCD follow the centred gradient, which learns alike if 0 and 1 are swapped.
    chains : int, optional
        The number of persistent chains; by default, one for each row of a batch.
    l2 : float, optional
        The log-likelihood per row, in nats, is penalised by l2 / 2 times the sum of the squared
        weights. By default held-out rows choose it. CD and PCD take 0, or 0.005 for Potts units.
    units : {"binary", "potts"}
        Whether a visible unit is a bit, or takes one of several letters or categories.
    identity : float, optional
        For Potts units, weight the rows in training by `sequence_weights` at this identity.
    reward : float, optional
        Add this times the relevance, in nats, to the log-likelihood of a row: from -100 to 100. It
        needs exact gradients and at most 24 hidden units. The penalty is chosen without it.
    resolution : float, optional
        Hold H[s] at this many nats, below n ln 2. It has the same needs.
    seed : int
        On one processor, a seed gives the same bytes whatever the number of threads.

    Attributes
    ----------
    trajectory_ : Trajectory
        The snapshots, what training chose, its check, and the names of the columns.

    Examples
    --------
    Six noisy copies of a coin have a log-likelihood of -2.6 at best, and -4.2 as independent units.

    >>> import numpy as np
    >>> from olmcore.rbm import RBM
    >>> rng = np.random.default_rng(0)
    >>> rows = (rng.random((500, 1)) < 0.5) ^ (rng.random((500, 6)) < 0.1)
    >>> machine = RBM(2).fit(rows)
    >>> machine.converged_, machine.score(rows) > -2.8
    (True, True)
    """

    n_hidden: int = 20
    _: KW_ONLY
    method: Method = TrainingSettings.method
    steps: int | None = TrainingSettings.steps
    batch_size: int | None = TrainingSettings.batch_size
    epochs: int | None = TrainingSettings.epochs
    learning_rate: float | None = TrainingSettings.learning_rate
    schedule: Literal["linear", "constant"] = TrainingSettings.schedule
    shuffle: bool = TrainingSettings.shuffle
    snapshots: int = TrainingSettings.snapshots
    centred: bool = TrainingSettings.centred
    chains: int | None = TrainingSettings.chains
    l2: float | None = TrainingSettings.l2
    units: Literal["binary", "potts"] = TrainingSettings.units
    identity: float | None = TrainingSettings.identity
    reward: float | None = TrainingSettings.reward
    resolution: float | None = TrainingSettings.resolution
    seed: int = 0

    # Hidden from `dataclasses.fields`, since only `fit` sets such attributes.
    if TYPE_CHECKING:
        trajectory_: Trajectory = field(init=False)

    @classmethod
    def from_parameters(cls, parameters: RBMParameters) -> Self:
        """Return a fitted machine with the weights and biases of `parameters`."""
        return cls._from_trajectory(Trajectory((np.nan,), (as_parameters(parameters),)))

    @classmethod
    def from_sklearn(cls, estimator: Any) -> Self:
        """Return a copy of `estimator`, a fitted `sklearn.neural_network.BernoulliRBM`."""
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
    def load(cls, path: StrPath, *, last_only: bool = False) -> Self:
        """Open `path`: an .npz, a .mat or an HDF5 file of the rbms package, with any snapshots.

        With `last_only`, the earlier ones may go unread. One that failed its check gives a warning.
        """
        machine = cls._from_trajectory(load_trajectory(path, last_only=last_only))
        warn_if_unconverged(path, machine.reason_)
        return machine

    def save(self, path: StrPath) -> None:
        """Write the model, its snapshots and its settings to `path`, as .npz."""
        self._require_fitted("trajectory_")
        save_trajectory(path, self.trajectory_)

    def fit(
        self,
        X: ArrayLike,
        y: object = None,
        *,
        sample_weight: ArrayLike | None = None,
        held_out: ArrayLike | None = None,
        held_out_weight: ArrayLike | None = None,
        alphabet: Alphabet | None = None,
        groups: ArrayLike | Rows | None = None,
        independent: bool = False,
        check: bool | None = None,
        threads: int | None = None,
        checkpoint: StrPath | None = None,
        restart: Restart = False,
        progress: Progress | None = None,
    ) -> Self:
        """Train from scratch, and return the machine.

        Parameters
        ----------
        X : array_like
            A row for each sample: 0s and 1s, or probabilities, from which bits are drawn. For
            Potts units: letters, words or whole numbers, or aligned sequences. Exact training sums
            over the masked cells of a masked array.
        y : object
            Ignored; scikit-learn passes it.
        sample_weight : array_like, optional
            How much each row counts. Whole numbers train as if each row were repeated that often.
        held_out : array, optional
            Rows that are scored and not learnt. See `trajectory_.learning_curve`.
        held_out_weight : array_like, optional
            How much each of those counts.
        alphabet : tuple, optional
            For Potts units, a tuple of letters for each site. By default they come from `X`.
        groups, independent
            As in `arrange_rows`: which rows stay together when some are held out.
        check : bool, optional
            When "cd" and "pcd" go through `check_fit`: now, or never. By default now, or if
            `epochs` makes them quicker than that, once the machine is saved, measured or sampled.
        threads : int, optional
            By default all cores. Only a large machine uses more than one.
        checkpoint : path, optional
            A file from which a stopped run resumes. Delete it once the model is saved.
        restart : bool or "if stale"
            Discard that file, or do so only if another run left it, which by default is refused.
        progress : callable, optional
            Called with the work done and a forecast of the total.
        """
        options, columns, followed = self.get_params(), column_names(X), None
        seed, settings = require_integer("seed", options.pop("seed")), TrainingSettings(**options)
        table, workers = TrainingTable.of(X, settings.units, alphabet), resolve_threads(threads)
        require_same_order(X, sample_weight=sample_weight, groups=groups)
        require_same_order(held_out, held_out_weight=held_out_weight)
        weights = None if sample_weight is None else row_weights(sample_weight, len(table))
        if held_out is not None:
            followed = Sample.of(table.like(held_out, columns), held_out_weight)
        refuse_impossible(settings, table.layer.shape, table.missing is not None, len(table))
        training = Training(
            table, weights, settings, seed, workers, groups, independent, followed, check
        )
        with resuming(checkpoint, training.key, training.record, restart) as store:
            self.trajectory_ = replace(training.run(store, progress), columns=columns)
        return self

    @property
    def parameters_(self) -> RBMParameters:
        """The weights and biases of the final model."""
        self._require_fitted("trajectory_")
        return self.trajectory_.final

    @property
    def converged_(self) -> bool | None:
        """Whether the machine passed its check against the training rows; None if none is known."""
        self._require_fitted("trajectory_")
        return self.trajectory_.check.converged if self.trajectory_.check else None

    @property
    def reason_(self) -> str:
        """Why it failed that check, or nothing."""
        self._require_fitted("trajectory_")
        return self.trajectory_.check.reason if self.trajectory_.check else ""

    @property
    def n_features_in_(self) -> int:
        """The number of visible units."""
        return self.parameters_.n_visible

    def transform(self, X: ArrayLike) -> Any:
        """Return the probability that each hidden unit is on, given each row x of `X`.

        A probability in x stands for its bit.
        """
        model = self.parameters_
        if model.is_potts:
            rows = as_visible(self, X)
        else:
            rows = as_activities_of(X, column_names(X), self.trajectory_.columns, model.n_visible)
        return self._as_output(activate(model, rows), X)

    def fit_transform(self, X: ArrayLike, y: object = None, **options: Any) -> Any:
        """Call `fit` with `X` and any `options`, and return `transform(X)`. `y` is ignored."""
        return self.fit(X, **options).transform(X)

    def score_samples(
        self,
        X: ArrayLike,
        *,
        log_z: float | LogZEstimate | None = None,
        max_sweeps: int | None = None,
        chains: int | None = None,
        time_limit: float | None = None,
    ) -> NDArray[np.float64]:
        """Return the true ln p(x) of each row, in nats.

        ln Z is exact where that takes seconds (27 hidden units with 256 visible), and otherwise
        annealed, with the help of `X`. It is kept for later calls, unless they set another budget.
        If it has not converged, the values are NaN, and a warning gives the range of their mean.

        Parameters
        ----------
        X : array_like
            A row for each sample.
        log_z : float or LogZEstimate, optional
            A known ln Z, or the result of `estimate_log_z`.
        max_sweeps, chains, time_limit
            The budget for annealing, as in `measure_spectrum`.
        """
        budget = {"max_sweeps": max_sweeps, "chains": chains, "time_limit": time_limit}
        return log_probabilities(self.parameters_, as_visible(self, X), log_z, self.seed, **budget)

    def score(self, X: ArrayLike, y: object = None, **options: Any) -> float:
        """Return the log-likelihood per row of `X`, in nats: the mean of `score_samples`.

        That takes any `options`. `y` is ignored.
        """
        return float(self.score_samples(X, **options).mean())

    def log_z(self, *, data: ArrayLike | None = None, **options: Any) -> LogZEstimate:
        """Return ln Z in nats: exact where that takes seconds, and otherwise annealed.

        `data` help the annealing. `options` are the budget, seed, threads and progress of
        `measure_spectrum`, and `exact`, which chooses the way.
        """
        rows = None if data is None else as_visible(self, data)
        options.setdefault("seed", self.seed)
        return find_log_z(self.parameters_, data=rows, **options)._withheld()

    def conditional_entropy(self, X: ArrayLike) -> float:
        """Return H[s|x] in nats: the entropy of the hidden units given a row of `X`, on average."""
        return conditional_entropy(self.parameters_, as_visible(self, X))

    def ranked_units(self) -> list[dict[str, Any]]:
        """List the hidden units that have any weight, from the strongest, with their largest one.

        A unit's strength is the root of the sum of its squared weights. Units count from 1.
        """
        ranking = Ranking.of(self.parameters_, self.trajectory_.columns)
        units = zip(ranking.numbers.tolist(), ranking.strengths.tolist(), strict=True)
        return [
            {"hidden_unit": number, "strength": strength, "column": column, "weight": weight}
            for rank, (number, strength) in enumerate(units)
            for column, weight in ranking.leading(rank, 1)
        ]

    def spectrum(self, delta: float | Sequence[float] = 0.5, **options: Any) -> RBMSpectrum:
        """Return `measure_spectrum` of this machine, in bins of `delta` nats, with `options`."""
        self._require_fitted("trajectory_")
        return measure_spectrum(self, delta, **options)

    def sample(self, n_samples: int, **options: Any) -> RBMSample:
        """Draw `n_samples` hidden states with `olmcore.rbm.sample`, which takes any `options`."""
        return sample(self, n_samples, **options)

    def _input_names(self) -> tuple[str, ...] | None:
        self._require_fitted("trajectory_")
        return self.trajectory_.columns

    def _n_outputs(self) -> int:
        return self.parameters_.n_hidden

    @classmethod
    def _from_trajectory(cls, trajectory: Trajectory) -> Self:
        machine = cls(
            trajectory.final.n_hidden, units="potts" if trajectory.final.is_potts else "binary"
        )
        known = machine.get_params().keys() & trajectory.settings.keys()
        machine.set_params(**{name: trajectory.settings[name] for name in known})
        machine.trajectory_ = trajectory
        return machine
