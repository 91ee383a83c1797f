"""The kernel's general way: centring, chains apart from the batch, L2, probabilities, threads."""

import numpy as np
import pytest
from kernel_draws import Draws
from scipy.special import expit

from olmcore._native import cpu
from olmcore.rbm._binary_rows import BinaryRows
from olmcore.rbm._checkpoint import TrainingState
from olmcore.rbm._kernels import _descend
from olmcore.rbm._settings import TrainingSettings

PANEL = 64
NAMES = ("weights", "hidden_bias", "visible_bias", "means", "chains")


def draw_round(random, cpu_path, pad, *tables):
    """Draw each table. Every 64 columns have their own generator, from one word of `random`."""
    seed, drawn = random.words()[:1], [np.empty(table.shape) for table in tables]
    for task, first in enumerate(range(0, tables[0].shape[1] if tables else 0, PANEL)):
        z = seed + (32 * task + np.arange(32, dtype=np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        z = (z ^ z >> 30) * np.uint64(0xBF58476D1CE4E5B9)
        z = (z ^ z >> 27) * np.uint64(0x94D049BB133111EB)
        own = Draws((z ^ z >> 31).reshape(4, 8), cpu_path)
        for table, bits in zip(tables, drawn, strict=True):
            bits[:, first : first + PANEL] = own.plain(table[:, first : first + PANEL], pad)
    return drawn


def twin(state, data, rates, settings, cpu_path):
    w, b, c, means = (getattr(state, name).astype(float) for name in NAMES[:4])
    mu, lam = np.split(means * settings.centred, [len(c)])
    s = np.unpackbits(state.chains, axis=1, count=len(b), bitorder="little")
    random, size, persistent = (
        Draws(state.rng, cpu_path),
        settings.batch_size,
        settings.method == "pcd",
    )

    def visible(*tables):
        return draw_round(random, cpu_path, PANEL, *tables)

    def hidden(*tables):
        return draw_round(random, cpu_path, 16, *tables)

    for index, rate in enumerate(rates):
        x = data[index * size : (index + 1) * size]
        undrawn = [x] if data.dtype.kind == "f" else []
        if not persistent:
            x, undrawn = [*visible(*undrawn), x][0], []
            (s,) = hidden(expit(x @ w.T + b))
        for _ in range(settings.steps - 1):
            (y,) = visible(expit(s @ w + c))
            (s,) = hidden(expit(y @ w.T + b))
        *drawn, y = visible(*undrawn, expit(s @ w + c))
        x = drawn[0] if drawn else x
        clamped, free = expit(x @ w.T + b), expit(y @ w.T + b)
        (s,) = hidden(free)
        lam += 0.01 * (clamped.mean(axis=0) - lam) * settings.centred
        gradient = (clamped - lam).T @ (x - mu) / len(x) - (free - lam).T @ (y - mu) / len(y)
        step = rate * len(x) / size
        w = w + step * (gradient - settings.l2 * w)
        b = b + step * (clamped.mean(axis=0) - free.mean(axis=0) - gradient @ mu)
        c = c + step * (x.mean(axis=0) - y.mean(axis=0) - lam @ gradient)
    return w, b, c, np.append(mu, lam) if settings.centred else means


def start(data, settings):
    independent = BinaryRows(data).independent_units(None)
    state = TrainingState.initial(*independent, settings.n_chains(len(data)), settings, 0)
    state.weights[:] = np.random.default_rng(1).normal(0, 0.2, state.weights.shape)
    return state


def descend(state, data, rates, settings, threads=1):
    rows, order, size = BinaryRows(data).values, np.arange(len(data)), settings.batch_size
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
        (130, 257, 7, 4, False),  # three panels, and a span of one unit
        (5, 11, 300, 260, False),  # several spans of states
    ],
)
def test_panels_match_their_twin(cpu_path, n_hidden, n_visible, rows, batch_size, grey, options):
    data = np.random.default_rng(0).random((rows, n_visible), dtype=np.float32)
    data = data if grey else (data < 0.4).astype(np.uint8)
    settings = TrainingSettings(n_hidden, batch_size=batch_size, **options)
    state, rates = start(data, settings), np.linspace(0.3, 0.1, settings.batches(rows))
    expected = twin(state, data, rates, settings, cpu_path)
    descend(state, data, rates, settings)
    for name, value in zip(NAMES, expected, strict=False):
        np.testing.assert_allclose(getattr(state, name), value, rtol=1e-5, atol=2e-5, err_msg=name)


@pytest.mark.parametrize("method", ["pcd", "cd"])
def test_neither_threads_nor_pauses_change_a_bit(cpu_path, method):
    data = np.random.default_rng(0).random((200, 150))
    settings, rates = TrainingSettings(300, method, centred=True), np.full(20, 0.05)
    alone = start(data, settings)
    descend(alone, data, rates, settings)
    for threads in (2, 5):
        shared = start(data, settings)
        for half in np.split(data, 2):
            descend(shared, half, rates[:10], settings, threads)
        assert all(np.array_equal(getattr(alone, n), getattr(shared, n)) for n in NAMES)
