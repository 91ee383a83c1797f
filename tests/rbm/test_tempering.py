import numpy as np
import pytest
from sampling_support import chi_square_p, hidden_distribution, random_model
from scipy.special import expit

from olmcore._native import _probe
from olmcore._native.cpu import path_index
from olmcore.rbm import _tempering
from olmcore.rbm._diagnostics import unpack
from olmcore.rbm._parameters import RBMParameters
from olmcore.rbm._tempering import Chains, Context, Meter, TemperedModel, pack

LANES = {"baseline": 4, "avx2": 8, "avx512": 16, "wide": 16}


def make_chains(parameters, n_chains, betas, seed=0):
    rng = np.random.default_rng(seed)
    states = pack(rng.random((n_chains, len(betas), parameters.n_hidden)) < 0.4)
    model = TemperedModel.of(parameters).matched_to(states[:, 0])
    return Chains(model, states, np.array(betas), Context(rng, 1, Meter(None)))


def reference_biases(model):
    return [
        layer.reference[: layer.n_units].astype(float) for layer in (model.hidden, model.visible)
    ]


def twin(chains, n_sweeps, lanes):
    """The kernel in plain Python, on the same random numbers: states, round trips, last U."""
    parameters, betas = chains.model.parameters, chains.betas
    w, b, c = parameters.weights, parameters.hidden_bias, parameters.visible_bias
    b0, c0 = reference_biases(chains.model)
    uniforms = np.zeros(1 << 16)
    _probe.evaluate(path_index(), "uniform", uniforms, chains._streams[0].copy())
    vectors = iter(uniforms.reshape(-1, lanes))

    def draw(fields, reference):
        count = -(-len(reference) // lanes)
        u = np.array(
            [[next(vectors) for _ in range(count)] for _ in fields.reshape(-1, len(reference))]
        )
        u = u.reshape(*fields.shape[:2], -1)[..., : len(reference)]
        return 1.0 * (u < expit(betas[:, None] * fields + (1 - betas[:, None]) * reference))

    s = unpack(chains.states, len(b)).astype(float)
    headings = [[None] * len(betas) for _ in s]
    round_trips = 0
    for sweep in range(n_sweeps):
        x = draw(s @ w + c, c0)
        s = draw(x @ w.T + b, b0)
        slopes = ((s @ w) * x).sum(axis=2) + s @ (b - b0) + x @ (c - c0)
        for ladder, slope, heading in zip(s, slopes, headings, strict=True):
            for low in range(sweep % 2, len(betas) - 1, 2):
                log_ratio = (betas[low + 1] - betas[low]) * (slope[low] - slope[low + 1])
                if np.log(next(vectors)[0]) < log_ratio:
                    ladder[[low, low + 1]] = ladder[[low + 1, low]]
                    slope[[low, low + 1]] = slope[[low + 1, low]]
                    heading[low], heading[low + 1] = heading[low + 1], heading[low]
            round_trips += heading[0] == "falling"
            heading[0] = "rising"
            if heading[-1] == "rising" and len(betas) > 1:
                heading[-1] = "falling"
    return s, round_trips, slopes[:, -1]


@pytest.mark.parametrize("shape", [(1, 1), (3, 13), (20, 31), (41, 52), (70, 97), (110, 150)])
@pytest.mark.parametrize("betas", [[1.0], [0.0, 0.7, 1.0]])
@pytest.mark.parametrize("cached_bytes", [0, 1 << 30], ids=["4-bit", "8-bit"])
def test_kernel_matches_its_twin(cpu_path, monkeypatch, shape, betas, cached_bytes):
    monkeypatch.setattr(_tempering, "_CACHED_TABLE_BYTES", cached_bytes)
    chains = make_chains(random_model(*shape, scale=2 / np.sqrt(np.prod(shape))), 2, betas)
    states, round_trips, slopes = twin(chains, 12, LANES[cpu_path])
    records, recorded_slopes = chains._sweep(np.tile(betas, (12, 1)), 4)
    assert np.array_equal(chains.states, pack(states.astype(bool)))
    assert len(records) == 3 and np.array_equal(records[-1], chains.states[:, -1])
    assert chains.round_trips == round_trips
    np.testing.assert_allclose(recorded_slopes[-1], slopes, atol=1e-4)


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
