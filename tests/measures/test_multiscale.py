import math
import tracemalloc
from collections import Counter
from datetime import timedelta
from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import scipy.io
from hypothesis import given
from hypothesis import strategies as st

from olmcore import InputError, OlmcoreWarning
from olmcore.measures import multiscale_relevance
from olmcore.measures._multiscale import MAX_TICKS, bin_counts
from olmcore.measures._times import ticks_of


def twin_point(ticks, n_ticks, n_bins):
    """H[s] and H[k] over ln M, from each spike's bin in whole numbers."""
    width, n_long = divmod(n_ticks, n_bins)
    border = n_long * (width + 1)
    bins = [t // (width + 1) if t < border else n_long + (t - border) // width for t in ticks]
    multiplicities, total = Counter(Counter(bins).values()), len(ticks)
    # The product of k^(k m_k) is exact, so equal resolutions are equal to the last bit.
    product = math.prod(k ** (k * m) for k, m in multiplicities.items())
    resolution = 1 - math.log(product) / total / math.log(total)
    shares = [k * m / total for k, m in multiplicities.items()]
    return resolution, -sum(q * math.log(q) for q in shares) / math.log(total)


def twin(ticks, n_ticks):
    spaced = np.logspace(0.4, round(math.log10(0.99 * n_ticks), 2), 100)
    numbers = sorted({min(int(n), n_ticks) for n in spaced} | {n_ticks})
    points = [twin_point(ticks, n_ticks, n) for n in numbers]
    x, y = np.array(sorted([(0, 0), *points, (1, 0)])).T
    return np.array(points).T, np.trapezoid(y, x), [Fraction(n_ticks, n) for n in numbers]


def assert_like_twin(ticks, n_ticks):
    result = multiscale_relevance(np.array(ticks) + 0.5, 1, (0, n_ticks))
    (resolution, relevance), area, widths = twin(ticks, n_ticks)
    assert result.resolution == pytest.approx(resolution, abs=1e-13)
    assert result.relevance == pytest.approx(relevance, abs=1e-13)
    assert result.msr == pytest.approx(area, abs=1e-12)
    assert result.relevance_width == pytest.approx(widths[relevance.round(12).argmax()])
    assert result.tradeoff_width == pytest.approx(
        widths[(resolution + relevance).round(12).argmax()]
    )


@pytest.mark.parametrize("n_spikes", [2, 63, 64, 65, 128, 129, 700])
@pytest.mark.parametrize("n_ticks", [2, 7, 1000, 10**12 + 7])
def test_the_kernel_matches_its_twin(cpu_path, n_spikes, n_ticks):
    rng = np.random.default_rng(n_spikes)
    assert_like_twin((rng.random(n_spikes) ** 4 * n_ticks).astype(int).tolist(), n_ticks)


@given(st.lists(st.integers(0, 299), min_size=2, max_size=40), st.integers(300, 400))
def test_small_trains_whose_resolutions_tie(ticks, n_ticks):
    assert_like_twin(ticks, n_ticks)


def test_spikes_beside_the_edges_of_bins_at_the_most_ticks(cpu_path):
    n_ticks, ticks = MAX_TICKS - 1, [0]
    for n in bin_counts(n_ticks).tolist():
        width, n_long = divmod(n_ticks, n)
        for index in (1, n_long, n // 2, n - 1):
            edge = index * width + min(index, n_long)
            ticks += [max(edge - 1, 0), edge]
    assert_like_twin(ticks, n_ticks)


@pytest.mark.parametrize(
    ("cell", "n_spikes", "msr"),
    [("BEN_T02C1", 1894, 0.295002200), ("BEN_T02C2", 35190, 0.262170883)],
)
def test_the_authors_values(shared_file, cpu_path, cell, n_spikes, msr):
    times = scipy.io.loadmat(shared_file(f"{cell}.mat"))["cellTS"]
    result = multiscale_relevance(times, 0.01, (0, 1253))
    assert result.n_spikes == n_spikes
    assert result.msr == pytest.approx(msr, abs=1e-9)


def test_the_published_rounding_floors_in_double_precision():
    times = np.random.default_rng(0).integers(100, 1100, 300) / 100
    ticks = [math.floor((t - 1) / 0.01) for t in times]
    assert ticks != [round((t - 1) / 0.01) for t in times]
    found = multiscale_relevance(times, 0.01, (1, 11), rounding="published")
    assert found.msr == pytest.approx(twin(ticks, 1000)[1])


@pytest.mark.parametrize("start", [0, -37, 1_700_000_000])
@pytest.mark.parametrize(("rate", "step"), [(100, 1), (1000, 3), (30_000, 30), (20_000, 200)])
def test_a_spike_on_an_edge_belongs_to_the_later_tick(rate, step, start):
    samples = np.arange(300_000)
    ticks = ticks_of((samples + start * rate) / rate, start, step / rate, "exact")
    assert (ticks == samples // step).all()


def test_edges_in_single_precision():
    ticks = np.random.default_rng(0).integers(60_000, size=3000)
    found = multiscale_relevance((ticks / 100).astype(np.float32), 0.01, (0, 600))
    assert found.msr == multiscale_relevance(ticks, 1, (0, 60_000)).msr


class Neo(np.ndarray):
    """Milliseconds, with the part of each library's interface that converts them."""

    def rescale(self, unit):
        return SimpleNamespace(magnitude=np.asarray(self) / {"s": 1000}[unit])


def test_times_that_carry_a_unit_are_converted():
    ms = np.random.default_rng(0).integers(10_000, size=200)
    expected = multiscale_relevance(ms, 10, (0, 10_000))
    seconds = {"s": ms / 1000}.__getitem__
    for times in (
        ms.astype("timedelta64[ms]"),
        pd.Series(pd.to_timedelta(ms, "ms")),
        [timedelta(milliseconds=int(t)) for t in ms],
        ms.view(Neo),
        SimpleNamespace(m_as=seconds),
        SimpleNamespace(to_value=seconds),
        SimpleNamespace(times=seconds, time_support=None),
    ):
        for dt, stop in ((0.01, 10), (np.timedelta64(10, "ms"), timedelta(seconds=10))):
            found = multiscale_relevance(times, dt, (0, stop))
            assert found.msr == expected.msr
            assert found.bin_widths == pytest.approx(expected.bin_widths / 1000)
    with pytest.warns(OlmcoreWarning, match="Give it in seconds"):
        multiscale_relevance(ms.view(Neo), 10, (0, 10_000))
    with pytest.raises(InputError, match="times cannot be converted to seconds"):
        multiscale_relevance(SimpleNamespace(m_as=float), 0.01, (0, 10))


def test_the_window_holds_its_start_but_not_its_stop():
    times = [5.0, -1, 0, 0, 3.3, 10.39, 10.4, 12]
    result = multiscale_relevance(times, 1, (0, 10.4))
    assert (result.n_spikes, result.n_outside) == (5, 3)
    assert result.msr == pytest.approx(twin([0, 0, 3, 5, 9], 10)[1])
    assert times[0] == 5


@pytest.mark.parametrize(("times", "reason"), [([], "no spikes"), ([1, 20], "one spike")])
def test_under_two_spikes_there_is_a_reason(times, reason):
    result = multiscale_relevance(times, 0.1, (0, 10), n_null=5)
    assert (result.msr, result.excess, result.null_mean, result.relevance_width) == (None,) * 4
    assert reason in result.reason


def test_memory_does_not_follow_the_ticks():
    times = np.random.default_rng(0).uniform(0, 1000, 1000)
    tracemalloc.start()
    result = multiscale_relevance(times, 1e-9, (0, 1000), n_null=2, threads=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 0.2 < result.msr < 0.3
    assert peak < 2e6


def test_the_null_is_that_of_every_equally_likely_train():
    areas = [twin([a, b, c], 6)[1] for a, b, c in np.ndindex(6, 6, 6)]
    result = multiscale_relevance([0, 1, 1], 1, (0, 6), n_null=3000, threads=1)
    assert result.null_mean == pytest.approx(np.mean(areas), abs=4 * np.std(areas) / 3000**0.5)
    assert result.null_sd == pytest.approx(np.std(areas), rel=0.15)
    assert result.excess == result.msr - result.null_mean


def test_the_null_follows_the_seed_and_not_the_threads():
    times, steps = np.linspace(0, 9, 200), []

    def null(**settings):
        result = multiscale_relevance(times, 0.01, (0, 10), n_null=50, **settings)
        return result.null_mean, result.null_sd

    assert null(threads=1) == null(threads=3, progress=lambda *step: steps.append(step))
    assert null(seed=1) != null()
    assert steps[-1] == (50, 50)
    assert multiscale_relevance(times, 0.01, (0, 10), n_null=1).null_sd is None


@pytest.mark.parametrize(
    ("times", "dt", "window", "message"),
    [
        ([1, np.nan], 0.1, (0, 9), "Spike 2 has the time nan"),
        (np.ones((3, 2)), 0.1, (0, 9), "one cell at a time"),
        ([[1], [1, 2]], 0.1, (0, 9), "one cell at a time"),
        ([True, False], 0.1, (0, 9), "real numbers"),
        ([1, 2], 0, (0, 9), "dt must be"),
        ([1, 2], 10, (0, 9), "under two ticks"),
        ([1, 2], 1e-320, (0, 9), "Raise dt"),
        ([1, 2], 0.1, (9, 0), "not after its start"),
        ([1, 2], 0.1, (0, np.inf), "two finite times"),
        ([1, 2], 0.1, 9, "two finite times"),
    ],
)
def test_bad_input(times, dt, window, message):
    with pytest.raises(InputError, match=message):
        multiscale_relevance(times, dt, window)
