import numpy as np
import pytest
from scipy import stats

from olmcore import InputError
from olmcore._native import _probe, cpu, seeds

LANES = {"baseline": 2, "avx2": 4, "avx512": 8, "wide": 8}


def evaluate(function, values, state=None):
    values = np.array(values, dtype=float)
    state = seeds.lane_state(seeds.stream(0)) if state is None else state
    _probe.evaluate(cpu.path_index(), function, values, state)
    return values


def xoshiro_twin(state):
    a, b, c, d = state
    while True:
        yield (a + d) % 2**64
        shifted = (b << 17) % 2**64
        c, d = c ^ a, d ^ b
        a, b, c, d = a ^ d, b ^ c, c ^ shifted, (d << 45) % 2**64 | d >> 19


def test_exp_and_log_match_numpy(cpu_path):
    x = np.linspace(-708, 709, 16_000)
    np.testing.assert_allclose(evaluate("exp", x), np.exp(x), rtol=2e-15)
    y = np.concatenate([np.exp(x), np.linspace(0.5, 2, 1600)])
    np.testing.assert_allclose(evaluate("log", y), np.log(y), rtol=2e-15)


def test_float_exp_is_accurate_and_saturates(cpu_path):
    x = np.linspace(-80, 80, 16_000).astype(np.float32).astype(float)
    assert np.all(np.abs(evaluate("exp_float", x) / np.exp(x) - 1) < 1e-6 + 1e-7 * np.abs(x))
    ends = evaluate("exp_float", [-1e30, 1e30] * 8)
    np.testing.assert_allclose(ends[:2], np.exp([-80, 80]), rtol=1e-5)


def test_generator_matches_its_twin_across_calls(cpu_path):
    state = seeds.lane_state(seeds.stream(1))
    twin = xoshiro_twin(state[:, 1].tolist())
    drawn = np.concatenate([evaluate("uniform", np.zeros(64), state) for _ in range(2)])
    for pair in drawn.reshape(-1, LANES[cpu_path], 2)[:, 1]:
        word = next(twin)
        assert pair.tolist() == [((half >> 9) + 0.5) / 2**23 for half in (word % 2**32, word >> 32)]


def test_uniforms_are_uniform(cpu_path):
    assert stats.kstest(evaluate("uniform", np.zeros(160_000)), "uniform").pvalue > 1e-6


def test_unknown_path_is_refused(monkeypatch):
    monkeypatch.setenv("OLMCORE_CPU", "sse9")
    with pytest.raises(InputError, match=r"sse9.*baseline"):
        cpu.cpu_path()
