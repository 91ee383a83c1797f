"""Time that was not observed is cut out: each file must give what its joined spikes give."""

import pickle
from types import SimpleNamespace

import h5py
import numpy as np
import pytest

from olmcore import InputError, OlmcoreWarning
from olmcore.data import read_spikes
from olmcore.measures import bin_spikes, multiscale_relevance

# Twenty trials of 0.3 s, one a second. On a clock of 1 kHz, many spikes lie on the edges of ticks.
TRIALS = np.arange(20)[:, None] + [0.1, 0.4]
PAUSES = TRIALS.ravel()[1:-1].reshape(-1, 2)
_rng = np.random.default_rng(0)
STEPS = [np.sort(_rng.integers(6000, size=n)) for n in (300, 200)]
JOINED = [steps / 1000 for steps in STEPS]
CELLS = [(steps // 300 * 1000 + 100 + steps % 300) / 1000 for steps in STEPS]


def nwb(cells=CELLS, observed=None, **tables):
    with h5py.File("a.nwb", "w") as file:
        file.attrs["nwb_version"] = "2.7.0"
        for name, parts in (("spike_times", cells), ("obs_intervals", observed)):
            if parts:
                file[f"units/{name}"] = np.concatenate(parts)
                file[f"units/{name}_index"] = np.cumsum(list(map(len, parts)))
        for name, rows in tables.items():
            for end, times in zip(("start", "stop"), np.transpose(rows), strict=True):
                file[f"intervals/{name}/{end}_time"] = times
    return "a.nwb"


def pynapple(support=TRIALS):
    index = np.repeat([0, 1], list(map(len, CELLS)))
    start, end = np.transpose(support)
    np.savez("a.npz", type=["TsGroup"], t=np.concatenate(CELLS), index=index, start=start, end=end)
    return "a.npz"


def in_ms(values):
    return [1000 * each for each in values]


FILES = {
    "obs_intervals": lambda: nwb(observed=[TRIALS, TRIALS[::-1]]),
    "a wider window": lambda: nwb(observed=[TRIALS] * 2) + " --window -5 50",
    "invalid_times with artefacts": lambda: nwb(
        [np.r_[cell, 0.5, 7.9] for cell in CELLS], epochs=[[0.1, 19.4]], invalid_times=PAUSES
    ),
    "invalid_times that overlap": lambda: (
        nwb(invalid_times=np.r_[PAUSES, PAUSES + np.array([0.1, 0])]) + " --window 0.1 19.4"
    ),
    "both": lambda: nwb(observed=[[[0.1, 19.4]]] * 2, invalid_times=PAUSES),
    "epochs": lambda: nwb(epochs=TRIALS),
    "trials": lambda: nwb(trials=TRIALS),
    "spikes in ms": lambda: nwb(in_ms(CELLS), [TRIALS] * 2) + " --time-unit ms",
    "all in ms": lambda: nwb(in_ms(CELLS), in_ms([TRIALS] * 2)) + " --time-unit ms",
    "pynapple": pynapple,
}


@pytest.mark.parametrize("saved_as", FILES)
def test_the_measure_its_null_and_the_table_keep_to_observed_time(olmcore, saved_as):
    file = FILES[saved_as]()
    result = olmcore.json(f"msr {file} --dt 0.01 --null 3")
    assert result["n_ticks"] == 600
    for cell, times in zip(result["cells"], JOINED, strict=True):
        joined = multiscale_relevance(times, 0.01, (0, 6), n_null=3)
        assert (cell["msr"], cell["null_mean"]) == (joined.msr, joined.null_mean)
        assert cell["observed"] == pytest.approx(6)

    olmcore.json(f"raster {file} --dt 0.02 --counts -o table.npy --starts starts.csv")
    expected = [np.bincount(steps // 20, minlength=300) for steps in STEPS]
    np.testing.assert_array_equal(np.load("table.npy").T, expected)
    starts = TRIALS[:, :1] + 0.02 * np.arange(15)
    np.testing.assert_allclose(np.loadtxt("starts.csv", skiprows=1), starts.ravel())


def test_a_program_need_not_ask_for_it(olmcore):
    times = read_spikes(nwb(observed=[TRIALS] * 2)).times["0"]
    support = SimpleNamespace(start=TRIALS[:, 0], end=TRIALS[:, 1])
    of_pynapple = SimpleNamespace(times=lambda unit: CELLS[0], time_support=support)
    expected = multiscale_relevance(JOINED[0], 0.01, (0, 6)).msr
    for given in (times, times[::-1].copy(), pickle.loads(pickle.dumps(times)), of_pynapple):
        assert multiscale_relevance(given, 0.01, (0, 20)).msr == expected
    assert multiscale_relevance(CELLS[0], 0.01, TRIALS).msr == expected
    assert (type(times.max()), type(1000 * times)) == (np.float64, np.ndarray)


def test_each_cell_has_its_own_time_and_a_table_what_they_share(olmcore):
    path = nwb([CELLS[0], CELLS[1][CELLS[1] < 5]], [TRIALS, TRIALS[:5]])
    cells = olmcore.json(f"msr {path} --dt 0.01")["cells"]
    assert cells[1]["msr"] == multiscale_relevance(JOINED[1], 0.01, (0, 1.5)).msr
    assert [cell["observed"] for cell in cells] == pytest.approx([6, 1.5])
    late = olmcore.json(f"msr {path} --dt 0.01 --window 10 20")["cells"][1]
    assert (late["msr"], late["reason"]) == (None, "not observed in the window")

    trains = read_spikes(path).times
    with pytest.warns(OlmcoreWarning, match="all of them only for 1.5 s"):
        assert bin_spikes(trains, 0.1).values.shape == (15, 2)
    with pytest.warns(OlmcoreWarning, match="'1', were not observed"):
        assert bin_spikes(trains, 0.1, (10, 20)).values.shape == (30, 1)
    with pytest.raises(InputError, match="No cell was observed"):
        bin_spikes(trains, 0.1, (0.5, 1))
    assert "no time at which all" in olmcore.error(
        f"raster {nwb(observed=[TRIALS[:5], TRIALS[5:]])} --dt 0.1 -o t.csv"
    )


def test_an_epoch_is_not_the_recording(olmcore):
    path = nwb(JOINED, epochs=[[1, 2], [3, 4]])
    assert "Give --window" in olmcore.error(f"msr {path} --dt 0.01")
    assert olmcore.json(f"msr {path} --dt 0.01 --window 0 6")["n_ticks"] == 600
    assert olmcore.json(f"raster {path} --dt 0.1 -o t.csv")["n_outside"] == 0


def test_pynapples_default_support_does_not_narrow_a_window(olmcore):
    spikes = np.concatenate(CELLS)
    path = pynapple([[spikes.min(), spikes.max()]])
    assert olmcore.json(f"msr {path} --dt 0.01 --window 0 30")["n_ticks"] == 3000


def test_invalid_time_without_a_stop_lasts_to_the_end(olmcore):
    found = read_spikes(nwb(JOINED, epochs=[[0, 6]], invalid_times=[[1, 2], [4, np.nan]]))
    assert "1 s and all from 4 s left out" in found.description
    assert bin_spikes(found.times, 0.5, found.window).n_samples == 6
