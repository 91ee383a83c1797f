"""Deep belief networks."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, asdict, dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._arrays import require_same_order, row_weights
from olmcore._errors import InputError, require_integer, warn_if_unconverged
from olmcore._estimator import Estimator
from olmcore._montecarlo.rows import Rows, arrange_rows
from olmcore._native.seeds import derive_seed, stream
from olmcore._native.threads import Progress, resolve_threads
from olmcore._storage.arrays import load_arrays, save_arrays
from olmcore._storage.atomic import StrPath
from olmcore.measures._comparison import RelevanceCurve, compare_samples
from olmcore.rbm._io.files import (
    arrays_of,
    as_json,
    from_json,
    layers_from,
    reading,
    stored_columns,
)
from olmcore.rbm._model.columns import column_names
from olmcore.rbm._model.fit_check import FitCheck, Verdict
from olmcore.rbm._model.observables import activate
from olmcore.rbm._model.parameters import RBMParameters
from olmcore.rbm._sampling.generation import GeneratedSamples, generate
from olmcore.rbm._sampling.sample import sample_visible
from olmcore.rbm._training.checkpoint import Restart, resuming
from olmcore.rbm._training.epochs import Epochs
from olmcore.rbm._training.settings import Method, TrainingSettings
from olmcore.rbm._training.table import TrainingTable, as_activities, as_activities_of
from olmcore.rbm._training.train import Training, refuse_impossible

FORMAT_VERSION = 1
_FEWEST_EPOCHS, _FEWEST_UPDATES = 20, 12_000
_BATCH_SIZE, _RATE = 100, 0.05
_ROWS_AT_ONCE = 8192


@dataclass(eq=False, repr=False)
class DBN(Estimator):
    """A deep belief network: a stack of RBMs, each trained on the activity of the layer below.

    Parameters
    ----------
    layers : sequence of int
        The units of each hidden layer, from the data upwards.
    method, steps, schedule, shuffle, centred, chains, l2, seed
        As in `RBM`, for every layer.
    batch_size, epochs, learning_rate
        Likewise, but CD and PCD take by default batches of 100 at a rate of 0.05, for 20 epochs
        or enough for 12,000 updates.

    Attributes
    ----------
    machines_ : tuple of RBMParameters
        The RBMs, from the data upwards. Any function of an RBM takes one.
    settings_ : dict
        The settings that training was given.
    used_ : tuple
        For each machine, the `used` of a `Trajectory`.
    columns_ : tuple of str or None
        The names of the visible units, to which the columns of later frames are matched.

    Examples
    --------
    >>> import numpy as np
    >>> from olmcore.rbm import DBN
    >>> rng = np.random.default_rng(0)
    >>> rows = (rng.random((500, 1)) < 0.5) ^ (rng.random((500, 12)) < 0.1)
    >>> network = DBN([6, 1]).fit(rows)
    >>> round(network.relevance(rows).results[-1].resolution, 1)  # the coin's ln 2
    0.7
    """

    layers: Sequence[int] = (120, 40, 16)
    _: KW_ONLY
    method: Method = "auto"
    steps: int | None = None
    batch_size: int | None = None
    epochs: int | None = None
    learning_rate: float | None = None
    schedule: Literal["linear", "constant"] = "linear"
    shuffle: bool = True
    centred: bool = True
    chains: int | None = None
    l2: float | None = None
    seed: int = 0

    # Hidden from `dataclasses.fields`, since only `fit` sets such attributes.
    if TYPE_CHECKING:
        machines_: tuple[RBMParameters, ...] = field(init=False)
        settings_: dict[str, Any] = field(init=False)
        used_: tuple[Mapping[str, Any], ...] = field(init=False)
        columns_: tuple[str, ...] | None = field(init=False)

    @classmethod
    def load(cls, path: StrPath) -> Self:
        """Open the .npz file `path` that `save` or `olmcore dbn train` wrote."""
        kind, network = "a deep belief network", cls()
        arrays = load_arrays(path, kind=kind, version=FORMAT_VERSION, required=("n_layers",))
        with reading(path, kind):
            network.machines_ = machines = layers_from(arrays)
            network.columns_ = stored_columns(arrays, machines[0].n_visible)
            network._levels = from_json(arrays, "levels")
            network.settings_ = settings = dict(from_json(arrays, "settings", {}))
            network.used_, checks = (tuple(from_json(arrays, x, ())) for x in ("used", "checks"))
            network._verdicts = [Verdict(each and FitCheck(**each)) for each in checks]
        network.set_params(
            **{name: settings[name] for name in network.get_params().keys() & settings}
        )
        warn_if_unconverged(path, network.reason_)
        return network.set_params(layers=[machine.n_hidden for machine in machines])

    def save(self, path: StrPath) -> None:
        """Write the network and its settings to `path`, as .npz."""
        checks = [each and asdict(each) for each in self.checks_]
        arrays: dict[str, Any] = {"n_layers": len(self.machines_)}
        for number, machine in enumerate(self.machines_, 1):
            arrays |= arrays_of(machine, f"{{}}_{number}")
        settings = dict(sorted(self.settings_.items()))
        arrays |= as_json(settings=settings, columns=self.columns_, used=self.used_, checks=checks)
        save_arrays(path, arrays | as_json(levels=self._levels), version=FORMAT_VERSION)

    def fit(
        self,
        X: ArrayLike,
        y: object = None,
        *,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | Rows | None = None,
        independent: bool = False,
        check: bool | None = None,
        threads: int | None = None,
        checkpoint: StrPath | None = None,
        restart: Restart = False,
        progress: Progress | None = None,
    ) -> Self:
        """Train the layers from scratch, one after another, and return the network.

        Parameters
        ----------
        X, y, sample_weight, groups, independent, check, threads, checkpoint, restart, progress
            As in `RBM.fit`.
        """
        data, options = as_activities(X), self.get_params()
        sizes, seed = options.pop("layers"), require_integer("seed", options.pop("seed"))
        if np.ndim(sizes) != 1 or not len(sizes):
            raise InputError(f"layers must list numbers of units, like [40, 16], not {sizes!r}.")
        sizes = [require_integer("Each of layers", size, 1) for size in sizes]
        require_same_order(X, sample_weight=sample_weight, groups=groups)
        weights = None if sample_weight is None else row_weights(sample_weight, len(data))
        first, workers = TrainingSettings(sizes[0], **options), resolve_threads(threads)
        if first.is_contrastive:
            size = first.batch_size or _BATCH_SIZE
            batches = -(-Epochs(len(data), weights).size // size)
            epochs = first.epochs or max(_FEWEST_EPOCHS, -(-_FEWEST_UPDATES // batches))
            rate = first.learning_rate or _RATE
            first = replace(first, batch_size=size, epochs=epochs, learning_rate=rate)
        if first.method not in ("cd", "pcd"):
            # Every layer holds out the same rows.
            groups = arrange_rows(data, weights=weights, groups=groups, independent=independent)
        record = {"layers": sizes, **{key: getattr(first, key) for key in options}, "seed": seed}
        layers, inputs = [replace(first, n_hidden=n) for n in sizes], [data.shape[1], *sizes[:-1]]
        for layer, n_inputs in zip(layers, inputs, strict=True):
            refuse_impossible(layer, (n_inputs,), False, len(data))
        table = TrainingTable.of(data, "binary")
        training = Training(table, weights, first, seed, workers, groups, independent, check=check)
        # Progress gives each layer a part in proportion to its weights.
        ends, trained = np.cumsum([0, *np.multiply(sizes, inputs)]).tolist(), []
        with resuming(checkpoint, training.key, record, restart) as store:
            for number, layer in enumerate(layers, 1):
                own, name = derive_seed(seed, "layer", number), f"Layer {number}: "
                training = replace(training, table=table, settings=layer, seed=own, name=name)
                advance = progress and partial(_advance, progress, ends, number)
                trained.append(training.run(store.within(name), advance))
                if number < len(layers):
                    above = activate(trained[-1].final, table.values, workers, np.float32)
                    table = TrainingTable.of(above, "binary")
        self.machines_, self.settings_ = tuple(each.final for each in trained), record
        self.used_, self.columns_ = tuple(each.used for each in trained), column_names(X)
        self._verdicts, self._levels = [each._verdict for each in trained], None
        return self

    @property
    def checks_(self) -> tuple[FitCheck | None, ...]:
        """For each machine, the `check` of a `Trajectory`."""
        self._require_fitted("machines_")
        return tuple(verdict() for verdict in self._verdicts)

    @property
    def converged_(self) -> bool | None:
        """Whether every layer passed its check, or None if its file does not say."""
        return not self.reason_ and (True if self.checks_ and all(self.checks_) else None)

    @property
    def reason_(self) -> str:
        """Why a layer failed its check, or nothing."""
        numbered = enumerate(self.checks_, 1)
        return " ".join(f"Layer {i}: {each.reason}" for i, each in numbered if each and each.reason)

    @property
    def n_features_in_(self) -> int:
        """The number of visible units."""
        return self._up_to(1)[0].n_visible

    def transform(self, X: ArrayLike, layer: int | None = None) -> Any:
        """Return the probabilities that a layer's units are on, a row for each row of `X`.

        Each layer takes the probabilities of the one below. `layer` counts from 1, and is by
        default the deepest.
        """
        activity = self._visible(X)
        for machine in self._up_to(layer):
            activity = activate(machine, activity, dtype=np.float32)
        return self._as_output(activity.astype(np.float64), X)

    def fit_transform(self, X: ArrayLike, y: object = None, **options: Any) -> Any:
        """Call `fit` with `X` and any `options`, and return `transform(X)`. `y` is ignored."""
        return self.fit(X, **options).transform(X)

    def states(
        self, X: ArrayLike, *, sampled: bool = False, seed: int = 0, threads: int | None = None
    ) -> list[NDArray[np.uint8]]:
        """Return a list with each hidden layer's 0/1 states, a row for each row of `X`.

        Parameters
        ----------
        X : array_like
            Rows as in training.
        sampled : bool
            Draw each layer's state given the one drawn below it. By default the probabilities of
            `transform` are cut at 0.5.
        seed : int
            Fixes the random numbers, so that a call can be repeated.
        threads : int, optional
            All cores by default. The result does not depend on it.
        """
        data, rng = self._visible(X), stream(seed, "states")
        layers = [np.empty((len(data), each.n_hidden), np.uint8) for each in self.machines_]
        for start in range(0, len(data), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            activity = data[rows]
            if sampled and data.dtype != np.uint8:
                activity = rng.random(activity.shape) < activity
            for machine, states in zip(self.machines_, layers, strict=True):
                activity = activate(machine, activity, threads, np.float32)
                if sampled:
                    activity = rng.random(activity.shape) < activity
                states[rows] = activity > 0.5
        return layers

    def relevance(
        self,
        X: ArrayLike,
        *,
        sampled: bool = False,
        seed: int = 0,
        threads: int | None = None,
        **options: Any,
    ) -> RelevanceCurve:
        """Return H[s], H[k] and the bound of each layer's `states`, in nats, the deepest last.

        Parameters
        ----------
        X, sampled, seed, threads
            As in `states`.
        options
            Further keywords, for `compare_samples`: `n_null` adds the null, and `n_subsamples`
            errors.

        Returns
        -------
        RelevanceCurve
            With a result for each layer.
        """
        layers = self.states(X, sampled=sampled, seed=seed, threads=threads)
        named = {f"layer {number}": states for number, states in enumerate(layers, 1)}
        return compare_samples(named, seed=seed, threads=threads, **options)

    def generate(
        self,
        n_samples: int,
        layer: int | None = None,
        *,
        start: ArrayLike | None = None,
        seed: int = 0,
        **options: Any,
    ) -> GeneratedSamples:
        """Make new rows: draw from one layer's own RBM, and pass the states down to the data.

        Parameters
        ----------
        n_samples : int
            The number of rows.
        layer : int, optional
            Counts from 1, and is by default the deepest.
        start : array_like, optional
            Data. The RBM's chains start on states sampled from these rows. By default it is brought
            to equilibrium.
        seed : int
            Fixes the random numbers, so that a call can be repeated.
        options
            Further keywords, for `olmcore.rbm.generate`.

        Returns
        -------
        GeneratedSamples
            The rows, and whether they can be trusted to follow the model.
        """
        *below, top = self._up_to(layer)
        rows = None
        if start is not None:
            data, rng = self._visible(start), stream(seed, "starts")
            rows = rng.permutation(len(data))[: require_integer("n_samples", n_samples, 1)]
            start = rng.random(data[rows].shape) < data[rows]
            for machine in below:
                start = rng.random((len(rows), machine.n_hidden)) < activate(machine, start)
        made = generate(top, n_samples, start=start, seed=seed, **options)
        states = made.raw_states
        for number, machine in reversed(list(enumerate(below, 1))):
            states = sample_visible(machine, states, seed=derive_seed(seed, "down", number))
        start_rows = None if rows is None else rows[made.start_rows]
        return replace(made, raw_states=states, start_rows=start_rows, columns=self.columns_)

    def _input_names(self) -> tuple[str, ...] | None:
        self._require_fitted("machines_")
        return self.columns_

    def _n_outputs(self) -> int:
        return self.machines_[-1].n_hidden

    def _up_to(self, layer: int | None) -> tuple[RBMParameters, ...]:
        self._require_fitted("machines_")
        depth = len(self.machines_)
        return self.machines_[
            : depth if layer is None else require_integer("layer", layer, 1, depth)
        ]

    def _visible(self, X: ArrayLike) -> NDArray[Any]:
        n_visible = self.n_features_in_
        return as_activities_of(X, column_names(X), self.columns_, n_visible)


def _advance(progress: Progress, ends: list[int], layer: int, done: int, total: int) -> None:
    start, end = ends[layer - 1 : layer + 1]
    progress(start + (end - start) * done // max(total, 1), ends[-1])
