import itertools
import signal
from functools import partial

import numpy as np
import pandas as pd
import pytest
from kernel_draws import Draws, close_calls
from rbm.contrastive_twin import initial, plain, schedule_of
from scipy.special import expit, logsumexp

from olmcore import InputError
from olmcore._native.cpu import short_row_path
from olmcore.rbm import RBM
from olmcore.rbm._training import contrastive
from olmcore.rbm._training.settings import Schedule, snapshot_marks
from olmcore.rbm._training.table import TrainingTable

TILE = 30


def descend_twin(state, data, rates, settings):
    settings = schedule_of(settings)
    w, b, c = (x.astype(float) for x in (state.weights, state.hidden_bias, state.visible_bias))
    chains = np.unpackbits(state.chains, axis=1, count=len(b), bitorder="little").astype(float)
    random, size = Draws(state.rng, short_row_path()), settings.batch_size
    draw_hidden, draw_visible = partial(random.plain, pad=max(8, random.lanes)), random.screened
    mu, lam = np.split(state.means.astype(float) * settings.centred, [len(c)])
    for index, rate in enumerate(rates):
        batch = data[index * size : (index + 1) * size]
        lam += 0.01 * (expit(batch @ w.T + b).mean(axis=0) - lam) * settings.centred
        dw = db = dc = 0
        for first in range(0, len(batch), TILE):
            x = batch[first : first + TILE]
            tile = slice(first, first + len(x))
            clamped = expit(x @ w.T + b)
            s = chains[tile] if settings.method == "pcd" else draw_hidden(clamped)
            for step in range(settings.steps):
                y = draw_visible(expit(s @ w + c))
                free = expit(y @ w.T + b)
                if step + 1 < settings.steps or settings.method == "pcd":
                    s = draw_hidden(free)
            if settings.method == "pcd":
                chains[tile] = s
            dw += (clamped - lam).T @ (x - mu) - (free - lam).T @ (y - mu)
            db += (clamped - free).sum(axis=0)
            dc += (x - y).sum(axis=0)
        dw, db, dc = dw - len(batch) * settings.l2 * w, db - dw @ mu, dc - lam @ dw
        w, b, c = w + rate / size * dw, b + rate / size * db, c + rate / size * dc
    return w, b, c


def descend(state, data, rates, settings):
    table, rates = TrainingTable.of(data, "binary"), np.array(rates, dtype=float)
    contrastive.descend(table, state, np.arange(len(data)), rates, schedule_of(settings), 1)


def bits(rows, columns, density=0.3):
    return (np.random.default_rng(0).random((rows, columns)) < density).astype(np.uint8)


def log_likelihood(data, w, b, c):
    states = np.array(list(itertools.product([0, 1], repeat=len(b))))
    log_z = logsumexp(states @ b + np.logaddexp(0, states @ w + c).sum(axis=1))
    return np.mean(data @ c + np.logaddexp(0, data @ w.T + b).sum(axis=1)) - log_z


def flat(model):
    return np.concatenate(
        [model.weights.ravel(), model.hidden_bias, model.visible_bias], dtype=float
    )


@pytest.mark.parametrize("method", ["pcd", "cd"])
@pytest.mark.parametrize(
    ("n_hidden", "n_visible", "rows", "batch_size", "steps", "scale"),
    [
        (1, 1, 3, 1, 1, 0.5),
        (5, 13, 23, 10, 2, 0.5),
        (17, 20, 70, 32, 1, 0.5),
        (70, 210, 7, 4, 1, 0.1),
        (210, 9, 5, 3, 1, 0.1),
        (110, 300, 25, 12, 1, 0.1),  # two strips and two spans
        (256, 257, 13, 11, 1, 0.1),  # the most hidden units to screen, and a span of one unit
        (145, 289, 33, 31, 2, 0.1),  # a tile of one state
        (9, 30, 90, 40, 2, 0.5),  # a gradient over several tiles
        (9, 30, 90, 40, 2, 40.0),  # coarse rounding
        (60, 30, 20, 10, 1, 40.0),  # every unit in doubt
        (3, 11, 230, 200, 10, 0.5),  # tables for both layers
    ],
)
@pytest.mark.parametrize(
    ("density", "options"),
    [(0.03, {}), (0.6, {}), (0.3, {"centred": True, "l2": 0.1})],
    ids=["sparse", "dense", "centred"],
)
def test_kernel_matches_its_twin(
    cpu_path, method, n_hidden, n_visible, rows, batch_size, steps, scale, density, options
):
    data = bits(rows, n_visible, density)
    settings = plain(n_hidden, method, steps, batch_size, **options)
    state = initial(data, settings)
    state.weights[:] = np.random.default_rng(1).normal(0, scale, state.weights.shape)
    rates = np.linspace(0.3, 0.1, -(-rows // batch_size))
    expected = descend_twin(state, data.astype(float), rates, settings)
    descend(state, data, rates, settings)
    for name, value in zip(("weights", "hidden_bias", "visible_bias"), expected, strict=True):
        np.testing.assert_allclose(getattr(state, name), value, rtol=1e-5, atol=1e-5)
    assert state.updates[0] == len(rates)


@pytest.mark.parametrize(("n_hidden", "coarseness"), [(1, 2), (1, 256), (40, 32)])
@pytest.mark.parametrize("rounding", [-0.499, 0.499])
def test_screen_leaves_close_calls_in_doubt(cpu_path, n_hidden, coarseness, rounding):
    data, settings = np.zeros((1, 6500), np.uint8), plain(n_hidden, "pcd", 1, 1)
    state = initial(data, settings)
    u = Draws(state.rng, short_row_path()).screened_uniforms(*data.shape)[0]
    fields = close_calls(u)
    fields[0] = 6.5 * coarseness
    state.chains[:] = np.packbits(np.ones(n_hidden, bool), bitorder="little")
    state.weights[:] = rounding * coarseness / 4096
    state.visible_bias[:] = before = np.float32(fields - state.weights.sum(axis=0))
    descend(state, data, [1.0], settings)
    assert np.array_equal(state.visible_bias < before, u < expit(fields))


@pytest.mark.parametrize("batch_size", [1, 31])
def test_rounding_is_chosen_again_before_a_field_can_overflow(cpu_path, batch_size):
    """One update takes the fields just past the finest rounding's 8 nats, as fast as any can."""
    data, settings = bits(2 * batch_size, 40, 1), plain(3, "cd", 1, batch_size)
    state = initial(data, settings)
    state.weights[:], state.hidden_bias[:], state.visible_bias[:] = 0, 30, 0
    # In a large batch, half of the chains agree with the data.
    rates = [2.02 if batch_size == 1 else 4.0, 1.0]
    expected = descend_twin(state, data.astype(float), rates, settings)[2]
    descend(state, data, rates, settings)
    np.testing.assert_allclose(state.visible_bias, expected, atol=1e-5)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf, 3e38, 1e-44])
@pytest.mark.parametrize("n_hidden", [5, 257])
def test_kernel_survives_any_weight_or_rate(cpu_path, n_hidden, bad):
    """Divergence is noticed only between calls. This is chiefly for the sanitizers."""
    data, settings = bits(40, 257), plain(n_hidden, batch_size=11)
    for weight, rate in [(bad, 0.1), (0.1, abs(bad))]:
        state = initial(data, settings)
        state.weights[::2, ::3] = weight
        descend(state, data, [rate] * 4, settings)
        assert state.updates[0] == 4


def test_rounding_keeps_up_with_weights_that_grow_fast(cpu_path):
    data, settings = bits(400, 40), plain(12)
    whole, stepwise = (initial(data, settings) for _ in range(2))
    descend(whole, data, [5.0] * 40, settings)
    # Each call chooses its rounding afresh, which must change nothing.
    for batch in np.split(data, 40):
        descend(stepwise, batch, [5.0], settings)
    assert np.abs(whole.weights).sum(axis=0).max() > 30
    assert np.array_equal(flat(whole), flat(stepwise))


@pytest.mark.parametrize(
    "options", [{}, {"method": "cd"}, {"chains": 50_000}, {"method": "cd", "l2": 0.2}], ids=str
)
def test_update_follows_the_finite_difference_gradient(cpu_path, options):
    patterns = bits(8, 4)
    data, settings = (
        np.tile(patterns, (5000, 1)),
        plain(3, steps=15, batch_size=40_000, **options),
    )
    state = initial(data, settings)
    state.weights[:] = np.random.default_rng(2).normal(0, 1, (3, 4))
    before = flat(state)
    descend(state, data, [1.0], settings)

    def value(x):
        penalty = (settings.l2 or 0) / 2 * (x[:12] ** 2).sum()
        return log_likelihood(patterns, x[:12].reshape(3, 4), x[12:15], x[15:]) - penalty

    gradient = [(value(before + h) - value(before - h)) / 2e-5 for h in 1e-5 * np.eye(19)]
    assert np.abs(gradient).max() > 0.1
    # Five standard errors of a mean of 40,000 bits.
    np.testing.assert_allclose(flat(state) - before, gradient, atol=5 * 0.5 / 200)


def train(data, settings, seed=0):
    return RBM(**vars(settings), seed=seed).fit(data, threads=1).trajectory_


@pytest.mark.parametrize("method", ["pcd", "cd"])
def test_learns_a_mixture_beside_constant_columns(cpu_path, method):
    rng = np.random.default_rng(0)
    means = np.array([[0.85] * 3 + [0.15] * 3 + [0, 1], [0.15] * 3 + [0.85] * 3 + [0, 1]])
    data = (rng.random((1003, 8)) < means[rng.integers(2, size=1003)]).astype(int)
    truth = np.log(np.where(data[:, None], means, 1 - means).prod(axis=2).mean(axis=1)).mean()
    model = train(data, plain(3, method, 5, epochs=100, learning_rate=0.05)).final
    value = log_likelihood(data, model.weights, model.hidden_bias, model.visible_bias)
    assert value == pytest.approx(truth, abs=0.05)


def test_seed_and_shuffling_matter_but_snapshots_do_not():
    def final(seed=0, **settings):
        return flat(train(bits(55, 9), plain(4, epochs=3, **settings), seed=seed).final)

    assert np.array_equal(final(), final(snapshots=7))
    assert not np.array_equal(final(), final(seed=1))
    assert not np.array_equal(final(), final(shuffle=False))


def test_snapshots_are_distinct_and_log_spaced():
    assert snapshot_marks(10_000, 4) == [10**power for power in (1, 2, 3, 4)]
    for epochs, snapshots in itertools.product(range(1, 40), (1, 2, 25)):
        marks = snapshot_marks(epochs, snapshots)
        assert marks == sorted(set(marks))
        assert (len(marks), marks[-1]) == (min(epochs, snapshots), epochs)


def test_linear_schedule_holds_and_then_falls():
    rates = Schedule.of(plain(2, epochs=8, learning_rate=1.0), 10).rates(0, 8)
    assert rates.tolist() == [1, 1, 1, 1, 1, 0.75, 0.5, 0.25]


@pytest.mark.parametrize("rate", [1e4, 1e39])
def test_divergence_is_an_error(cpu_path, rate):
    with pytest.raises(InputError, match=r"diverged.*learning rate"):
        train(bits(50, 9), plain(4, learning_rate=rate))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([[0, 1], [2, 0]], "row 2, column 1 holds 2"),
        ([[0, np.nan]], "holds nan"),
        ([[0, -1]], "holds -1"),
        ([0, 1], "row for each sample"),
        ([[0, 1], [0]], "differ in length"),
        ([["a", "b"]], "numbers 0 and 1"),
        (np.ma.masked_equal([[0, 1], [0, 0]], 1), "masked cells"),
        (pd.DataFrame({"a": [0, None], "b": [True, False]}).convert_dtypes(), "missing cells"),
    ],
)
def test_bad_data_are_refused(data, message):
    with pytest.raises(InputError, match=message):
        train(data, plain(2))


@pytest.mark.parametrize(
    "bad",
    [
        {"steps": 0},
        {"epochs": 1.5},
        {"method": "pt"},
        {"learning_rate": float("nan")},
        {"l2": -1},
        {"chains": 0},
        {"chains": 5, "method": "cd"},
    ],
)
def test_bad_settings_are_refused(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        plain(2, **bad)


def test_oversized_model_is_refused_at_once():
    with pytest.raises(InputError, match="limit"):
        train(bits(3, 1000), plain(10**9))


@pytest.mark.parametrize("centred", [False, True])
def test_ctrl_c_reaches_into_the_kernel_and_leaves_the_state_whole(centred):
    data, settings = bits(10, 50), plain(50, steps=2 * 10**9, centred=centred)
    state = initial(data, settings)
    before = flat(state)
    handler = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.1)
            descend(state, data, [0.1], settings)
    finally:
        signal.signal(signal.SIGALRM, handler)
    assert np.array_equal(flat(state), before)
    assert state.updates[0] == 0


@pytest.mark.parametrize("rows", [1, 254, 255, 1000])
def test_training_starts_from_the_columns_means(rows):
    data = np.c_[bits(rows, 3), np.ones(rows, np.uint8)]
    bias = initial(data, plain(2)).visible_bias
    np.testing.assert_allclose(expit(bias), (data.sum(axis=0) + 0.5) / (rows + 1), rtol=1e-5)
