from dataclasses import replace

import numpy as np
import pytest
from kernel_draws import Draws, close_calls
from sampling_support import chi_square_p, hidden_distribution, random_model
from scipy.special import expit

from olmcore._native.seeds import lane_state
from olmcore.rbm._model.parameters import RBMParameters
from olmcore.rbm._sampling import layers as _layers
from olmcore.rbm._sampling.diagnostics import unpack
from olmcore.rbm._sampling.tempering import Chains, Context, Meter, TemperedModel, pack


def make_chains(parameters, n_chains, betas, seed=0):
    rng = np.random.default_rng(seed)
    states = pack(rng.random((n_chains, len(betas), parameters.n_hidden)) < 0.4)
    model = TemperedModel.of(parameters).matched_to(states[:, 0])
    return Chains(model, states, np.array(betas), Context(rng, 1, Meter(None)))


def reference_biases(model):
    return [
        layer.reference[: layer.n_units].astype(float) for layer in (model.hidden, model.visible)
    ]


def twin(chains, n_sweeps, weighed, cpu_path):
    """The kernel in plain Python, on the same random numbers: states, round trips, last U."""
    parameters, betas = chains.model.parameters, chains.betas
    w, b, c = parameters.weights, parameters.hidden_bias, parameters.visible_bias
    b0, c0 = reference_biases(chains.model)
    random = Draws(chains._streams[0], cpu_path)

    def draw(screened, fields, beta, reference):
        p = expit(beta * fields + (1 - beta) * reference)
        return random.screened(p) if screened else random.plain(p, random.lanes)

    screen_visible = chains.model.visible.rounded is not None
    screen_hidden = chains.model.hidden.rounded is not None and not weighed and len(betas) == 1
    s = unpack(chains.states, len(b)).astype(float)
    headings = [[None] * len(betas) for _ in s]
    round_trips = 0
    for sweep in range(n_sweeps):
        x = np.empty((*s.shape[:2], len(c)))
        for rung, beta in enumerate(betas):
            x[:, rung] = draw(screen_visible, s[:, rung] @ w + c, beta, c0)
            s[:, rung] = draw(screen_hidden, x[:, rung] @ w.T + b, beta, b0)
        slopes = ((s @ w) * x).sum(axis=2) + s @ (b - b0) + x @ (c - c0)
        for ladder, slope, heading in zip(s, slopes, headings, strict=True):
            for low in range(sweep % 2, len(betas) - 1, 2):
                log_ratio = (betas[low + 1] - betas[low]) * (slope[low] - slope[low + 1])
                if np.log(random.uniform()[0]) < log_ratio:
                    ladder[[low, low + 1]] = ladder[[low + 1, low]]
                    slope[[low, low + 1]] = slope[[low + 1, low]]
                    heading[low], heading[low + 1] = heading[low + 1], heading[low]
            round_trips += heading[0] == "falling"
            heading[0] = "rising"
            if heading[-1] == "rising" and len(betas) > 1:
                heading[-1] = "falling"
    return s, round_trips, slopes[:, -1]


@pytest.mark.parametrize("shape", [(1, 1), (3, 13), (20, 31), (41, 52), (70, 97), (110, 150)])
@pytest.mark.parametrize(
    ("betas", "weighed"), [([1.0], False), ([1.0], True), ([0.0, 0.7, 1.0], True)]
)
@pytest.mark.parametrize("tables", ["8-bit", "4-bit", "unrounded"])
def test_kernel_matches_its_twin(cpu_path, monkeypatch, shape, betas, weighed, tables):
    if tables != "8-bit":
        monkeypatch.setattr(
            _layers, {"4-bit": "_CACHED_TABLE_BYTES"}.get(tables, "_MAX_ROUNDING"), 0
        )
    chains = make_chains(random_model(*shape, scale=2 / np.sqrt(np.prod(shape))), 2, betas)
    assert (chains.model.visible.rounded is None) == (tables == "unrounded")
    states, round_trips, slopes = twin(chains, 12, weighed, cpu_path)
    records, recorded_slopes = chains._sweep(np.tile(betas, (12, 1)), 4, weighed)
    assert np.array_equal(chains.states, pack(states.astype(bool)))
    assert len(records) == 3 and np.array_equal(records[-1], chains.states[:, -1])
    assert chains.round_trips == round_trips
    np.testing.assert_allclose(recorded_slopes[-1], slopes * weighed, atol=1e-4)


@pytest.mark.parametrize("beta", [1.0, 0.37])
@pytest.mark.parametrize("coarseness", [3, 30])
@pytest.mark.parametrize("rounding", [-0.49, 0.49])
def test_screen_never_changes_a_draw(cpu_path, monkeypatch, beta, coarseness, rounding):
    """Draws across the sigmoid, with every entry of the table rounded the same way."""
    monkeypatch.setattr(_layers, "_CACHED_TABLE_BYTES", 1 << 30)
    n_hidden, n_groups, unit = 2000, 12, coarseness / 4096
    weights = np.zeros((n_hidden, 8 * n_groups))
    weights[:, ::8] = rounding * unit
    bias = np.rint(np.linspace(-10, 10, n_hidden) / unit) * unit
    bias[0] = 7.9 * coarseness
    # The visible units are always on, and the hidden ones then independent.
    model = TemperedModel.of(RBMParameters(weights, bias, np.full(8 * n_groups, 1e3)))
    assert (model.hidden.coarseness, len(model.hidden.table)) == (coarseness, n_groups)
    starts, context = (
        np.zeros((16, 1, 250), np.uint8),
        Context(np.random.default_rng(0), 1, Meter(None)),
    )
    chains = Chains(model, starts, np.array([beta]), context)
    random, p = Draws(chains._streams[0], cpu_path), expit(beta * (bias + weights.sum(axis=1)))
    for drawn in unpack(chains.advance(12, 1), n_hidden):
        random.plain(np.ones((16, 8 * n_groups)), random.lanes)
        u = random.screened_uniforms(16, n_hidden)
        assert ((drawn == (u < p)) | (np.abs(u - p) < 1e-6)).all()


@pytest.mark.parametrize("beta", [1.0, 0.99999, 0.37, 0.0])
@pytest.mark.parametrize(("n_groups", "coarseness"), [(1, 2), (1, 130), (24, 30)])
@pytest.mark.parametrize("rounding", [-0.499, 0.499])
def test_screen_leaves_close_calls_in_doubt(
    cpu_path, monkeypatch, beta, n_groups, coarseness, rounding
):
    """The three sizes strain the bounds on the curve, on tempering and on the table in turn."""
    monkeypatch.setattr(_layers, "_CACHED_TABLE_BYTES", 0)
    n_hidden, n_visible = 8000, 4 * n_groups
    random = Draws(lane_state(np.random.default_rng(0)), cpu_path)
    random.plain(np.ones((1, n_visible)), random.lanes)
    u = random.screened_uniforms(1, n_hidden)[0]
    fields = close_calls(u)
    fields[0] = 7.95 * coarseness
    weights = np.zeros((n_hidden, n_visible))
    weights[:, ::4] = rounding * coarseness / 4096
    # At every beta the visible units are on, and the hidden ones have these fields.
    always_on = np.full(n_visible, 1e3)
    model = TemperedModel.of(RBMParameters(weights, fields - weights.sum(axis=1), always_on))
    model = replace(
        model,
        visible=model.visible.referred_to(always_on, always_on),
        hidden=model.hidden.referred_to(fields, fields),
    )
    assert (len(model.hidden.table), model.hidden.coarseness) == (n_groups, coarseness)
    context = Context(np.random.default_rng(0), 1, Meter(None))
    chains = Chains(model, np.zeros((1, 1, n_hidden // 8), np.uint8), np.array([beta]), context)
    assert np.array_equal(unpack(chains.advance(1, 1)[0], n_hidden)[0], u < expit(fields))


@pytest.mark.parametrize("betas", [[1.0], [0.0, 0.3, 0.7, 1.0]])
def test_every_rung_follows_its_exact_distribution(cpu_path, betas):
    parameters = random_model(5, 19, scale=0.5)
    chains = make_chains(parameters, 8000, betas)
    chains.advance(30)
    b0, c0 = reference_biases(chains.model)
    for rung, beta in enumerate(betas):
        tempered = RBMParameters(
            beta * parameters.weights,
            beta * parameters.hidden_bias + (1 - beta) * b0,
            beta * parameters.visible_bias + (1 - beta) * c0,
        )
        states = unpack(chains.states[:, rung], 5)
        assert chi_square_p(states, hidden_distribution(tempered)[0]) > 1e-4
        if beta < 1:
            assert chi_square_p(states, hidden_distribution(parameters)[0]) < 1e-6


def test_a_run_in_pieces_equals_an_unbroken_one():
    whole, pieces = (make_chains(random_model(9, 12), 20, [0.0, 0.5, 1.0]) for _ in range(2))
    records = np.concatenate([pieces.advance(count, 4) for count in (3, 0, 10, 8)])
    assert np.array_equal(records, whole.advance(21, 4))
    assert pieces.round_trips == whole.round_trips


def test_tuning_evens_out_the_rejection_rates():
    chains = make_chains(random_model(12, 30, scale=5), 64, np.linspace(0, 1, 12))
    for _ in range(5):
        chains.advance(60)
        chains = chains.retuned()
    chains.advance(200)
    rates = chains._rejections[:, :-1].mean(axis=0) / 100
    assert (chains.betas[0], chains.betas[-1]) == (0, 1)
    assert rates.min() > 0.3 and rates.max() < 0.65
