"""The kernel's general way: centring, chains apart from the batch, L2, probabilities, threads."""

import numpy as np
import pytest
from kernel_draws import Draws, close_calls
from rbm.contrastive_twin import initial, plain, schedule_of
from scipy.special import expit, logit

from olmcore._native import cpu
from olmcore.rbm._kernels import _descend
from olmcore.rbm._training.table import TrainingTable

PANEL = BLOCK = 64
NAMES = ("weights", "hidden_bias", "visible_bias", "means", "chains")


def task_draws(seed, task, cpu_path):
    z = seed + (32 * task + np.arange(32, dtype=np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ z >> 30) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ z >> 27) * np.uint64(0x94D049BB133111EB)
    return Draws((z ^ z >> 31).reshape(4, 8), cpu_path)


def draw_round(random, cpu_path, width, plain=None, screened=None):
    """Draw both tables. Every `width` columns have their own generator, from a word of `random`."""
    seed = random.words()[:1]
    drawn = [None if table is None else np.empty(table.shape) for table in (plain, screened)]
    for task, first in enumerate(range(0, max(np.shape(t)[1:] or (0,) for t in drawn)[0], width)):
        own, part = task_draws(seed, task, cpu_path), np.s_[:, first : first + width]
        if plain is not None:
            drawn[0][part] = own.plain(plain[part], width)
        if screened is not None:
            rows, units = screened[part].shape
            drawn[1][part] = own.screened_uniforms(rows, width)[:, :units] < screened[part]
    return drawn


def twin(state, data, rates, settings, cpu_path):
    settings = schedule_of(settings)
    w, b, c, means = (getattr(state, name).astype(float) for name in NAMES[:4])
    mu, lam = np.split(means * settings.centred, [len(c)])
    s = np.unpackbits(state.chains, axis=1, count=len(b), bitorder="little")
    random, size, persistent = (
        Draws(state.rng, cpu_path),
        settings.batch_size,
        settings.method == "pcd",
    )

    def visible(data=None, chains=None):
        return draw_round(random, cpu_path, BLOCK, data, chains)

    def hidden(probabilities):
        return draw_round(random, cpu_path, PANEL, probabilities)[0]

    for index, rate in enumerate(rates):
        x = data[index * size : (index + 1) * size]
        undrawn = x if data.dtype.kind == "f" else None
        if not persistent:
            drawn, undrawn = visible(undrawn)[0], None
            x = x if drawn is None else drawn
            s = hidden(expit(x @ w.T + b))
        for _ in range(settings.steps - 1):
            y = visible(chains=expit(s @ w + c))[1]
            s = hidden(expit(y @ w.T + b))
        drawn, y = visible(undrawn, expit(s @ w + c))
        x = x if drawn is None else drawn
        clamped, free = expit(x @ w.T + b), expit(y @ w.T + b)
        s = hidden(free)
        lam += 0.01 * (clamped.mean(axis=0) - lam) * settings.centred
        gradient = (clamped - lam).T @ (x - mu) / len(x) - (free - lam).T @ (y - mu) / len(y)
        step = rate * len(x) / size
        w = w + step * (gradient - settings.l2 * w)
        b = b + step * (clamped.mean(axis=0) - free.mean(axis=0) - gradient @ mu)
        c = c + step * (x.mean(axis=0) - y.mean(axis=0) - lam @ gradient)
    return w, b, c, np.append(mu, lam) if settings.centred else means


def start(data, settings):
    state = initial(data, settings)
    state.weights[:] = np.random.default_rng(1).normal(0, 0.2, state.weights.shape)
    return state


def descend(state, data, rates, settings, threads=1):
    rows, settings = TrainingTable.of(data, "binary").compact, schedule_of(settings)
    order, size = np.arange(len(data)), settings.batch_size
    _descend.descend(cpu.path_index(), state, rows, order, rates, size, settings, True, threads)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"centred": True, "chains": 3, "l2": 0.1},
        {"centred": True, "method": "cd", "steps": 2},
        {"steps": 2, "chains": 13},
    ],
    ids=str,
)
@pytest.mark.parametrize(
    ("n_hidden", "n_visible", "rows", "batch_size", "grey"),
    [
        (1, 1, 3, 1, False),
        (17, 64, 9, 4, True),
        (48, 9, 12, 12, False),
        (64, 65, 70, 66, True),  # a second square of states
        (130, 257, 7, 4, False),  # two spans, two units of rounding, and a pair of one unit
        (5, 11, 300, 260, False),  # several spans of states
    ],
)
def test_panels_match_their_twin(cpu_path, n_hidden, n_visible, rows, batch_size, grey, options):
    data = np.random.default_rng(0).random((rows, n_visible), dtype=np.float32)
    data = data if grey else (data < 0.4).astype(np.uint8)
    settings = plain(n_hidden, batch_size=batch_size, **options)
    state, rates = start(data, settings), np.linspace(0.3, 0.1, -(-rows // batch_size))
    for first, rate in zip(range(0, rows, batch_size), rates, strict=True):
        # Rounding leaves such weights as they are, so the twin draws the same states.
        state.weights[:] = np.rint(256 * state.weights) / 256
        batch = data[first : first + batch_size]
        expected = twin(state, batch, [rate], settings, cpu_path)
        descend(state, batch, np.array([rate]), settings)
        # A step's sum is off by a few units of rounding, each at most 2^-14 of the rate.
        unit = rate * 2.0**-14
        for name, value in zip(NAMES, expected, strict=False):
            summed = {"hidden_bias": n_visible, "visible_bias": n_hidden}.get(name, 1)
            error = 2 * unit * np.sqrt(summed * (len(batch) + 13))
            is_exact = name == "means" or (name != "weights" and not options.get("centred"))
            atol = 2e-5 if is_exact else error
            np.testing.assert_allclose(getattr(state, name), value, 1e-5, atol, err_msg=name)


@pytest.mark.parametrize("share", [0.1, 0.5, 1])
@pytest.mark.parametrize(("mean", "spread"), [(0, 1e-6), (0, 0.3), (0.0123, 0), (-0.2, 0.01)])
def test_rounding_moves_a_field_by_little_and_to_neither_side(cpu_path, mean, spread, share):
    """The chain's visible units stay off, so a hidden bias moves by p(s | row) - p(s | 0)."""
    rng, settings = np.random.default_rng(3), plain(500, batch_size=1)
    row = (rng.random((1, 784)) < share).astype(np.uint8)
    state = start(row, settings)
    state.weights[:] = rng.normal(mean, spread, (500, 784)) * rng.uniform(0.5, 1, (500, 1))
    state.visible_bias[:] = -1000
    state.hidden_bias[:] = before = np.float32(-state.weights.astype(float) @ row[0])
    unit = np.abs(state.weights[:, :160]).sum(axis=1).mean() * 2.0**-15
    descend(state, row, np.ones(1), settings)
    errors = logit(state.hidden_bias.astype(float) - before + expit(before.astype(float)))
    assert np.sqrt(np.mean(errors**2)) < 1e-4 + unit * np.sqrt(784 * share * (1 - share) + 5)
    assert abs(errors.mean()) < 1e-5 + 4 * errors.std() / np.sqrt(500)


def test_rounding_loses_no_small_probability(cpu_path):
    """One row turns the hidden unit on. The others' chances are below half a unit of rounding."""
    data, settings = np.ones((250, 2), np.uint8), plain(1, batch_size=250, chains=1)
    data[0], data[1:, 0] = (1, 0), 0
    state = start(data, settings)
    state.weights[:], state.hidden_bias[:], state.visible_bias[:] = (64, 0), -12, -1000
    descend(state, data, np.ones(1), settings)
    assert state.weights[0, 1] == pytest.approx(249 / 250 * expit(-12), rel=0.05)


@pytest.mark.parametrize("n_hidden", [3, 128, 700])
@pytest.mark.parametrize(
    ("mean", "spread"), [(0, 0), (0, 0.01), (0, 0.3), (0.04, 0), (-0.04, 0.01)]
)
def test_rounding_decides_no_close_call(cpu_path, n_hidden, mean, spread):
    """Equal weights are all rounded the same way, and with every unit on they test the range."""
    data, settings = np.zeros((1, 20 * BLOCK), np.uint8), plain(n_hidden, batch_size=1)
    state = start(data, settings)
    state.weights[:] = np.random.default_rng(2).normal(mean, spread, state.weights.shape)
    state.chains[:] = np.packbits(np.ones(n_hidden, np.uint8), bitorder="little")
    seed = Draws(state.rng, cpu_path).words()[:1]
    blocks = [task_draws(seed, task, cpu_path).screened_uniforms(1, BLOCK) for task in range(20)]
    fields = close_calls(uniforms := np.ravel(blocks))
    state.visible_bias[:] = before = fields - state.weights.sum(axis=0, dtype=float)
    descend(state, data, np.ones(1), settings)
    np.testing.assert_array_equal(np.rint(before - state.visible_bias), uniforms < expit(fields))


@pytest.mark.parametrize("method", ["pcd", "cd"])
def test_neither_threads_nor_pauses_change_a_bit(cpu_path, method):
    data = np.random.default_rng(0).random((200, 150))
    settings, rates = plain(300, method, centred=True), np.full(20, 0.05)
    alone = start(data, settings)
    descend(alone, data, rates, settings)
    for threads in (2, 5):
        shared = start(data, settings)
        for half in np.split(data, 2):
            descend(shared, half, rates[:10], settings, threads)
        assert all(np.array_equal(getattr(alone, n), getattr(shared, n)) for n in NAMES)
