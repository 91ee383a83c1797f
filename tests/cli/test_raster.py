import gzip
import tracemalloc
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io
from hypothesis import given, settings
from hypothesis import strategies as st

from olmcore import InputError
from olmcore.data import read_binary, read_spikes, read_states
from olmcore.data._tables.cells import BINARY_WORDS, MISSING_WORDS
from olmcore.measures import bin_spikes


def poisson(names, n_spikes=150):
    rng = np.random.default_rng(0)
    return {name: rng.uniform(0, 10, n_spikes) for name in names}


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.lists(st.integers(-50, 400)), min_size=1, max_size=3),
    st.integers(1, 30),
    st.lists(st.integers(-20, 350), unique=True, min_size=4, max_size=4).map(sorted),
)
def test_it_counts_as_whole_numbers_do(cells, width, edges):
    stretches = np.reshape(edges, (2, 2))
    starts = [t for start, stop in stretches for t in range(start, stop - width + 1, width)]
    expected = [[sum(t <= x < t + width for x in cell) for cell in cells] for t in starts]
    arguments = dict(enumerate(np.divide(c, 100) for c in cells)), width / 100, stretches / 100
    if not starts:
        with pytest.raises(InputError, match="No whole bin"):
            bin_spikes(*arguments)
        return
    raster = bin_spikes(*arguments, counts=True)
    assert raster.values.tolist() == expected
    assert raster.starts * 100 == pytest.approx(starts, abs=1e-9)
    assert raster.n_outside == sum(map(len, cells)) - np.sum(expected)
    assert (bin_spikes(*arguments).values == (raster.values > 0)).all()


@pytest.mark.parametrize("first", [-0.29, 0.0, 0.29, 0.35, 1e6 + 0.07])
def test_without_a_window_every_spike_has_a_bin(first):
    raster = bin_spikes({"a": [first, first + 0.57]}, 0.01)
    assert (raster.n_samples, raster.n_outside, raster.values[[0, -1]].sum()) == (58, 0, 2)


@pytest.mark.parametrize(
    "names",
    [
        [0],
        [0, 1],
        [6, 191, 206],
        ["line 1"],
        ["a,b", 'say "x"', "x;y", "two\nlines", "é", "3:1", "1.10"],
        ["#1", "=1+1", "-3", "", "cell_7", "7", "A", "a"],
        ["time", "id", "index", "weight"],
        sorted({*BINARY_WORDS, *MISSING_WORDS, "inf"}),
    ],
)
def test_the_file_reads_back_under_any_names(tmp_path, names):
    cells = poisson(names) | {names[-1]: [] if len(names) > 2 else [0.5]}
    for counts, read in ((False, read_binary), (True, read_states)):
        raster = bin_spikes(cells, 0.05, (0, 10), counts=counts)
        raster.save(tmp_path / "t.csv")
        table = read(tmp_path / "t.csv")
        assert table.names == raster.names == tuple(pd.read_csv(tmp_path / "t.csv"))
        np.testing.assert_array_equal(table.values, raster.values)


def test_large_counts_are_kept_in_both_formats(tmp_path):
    counts = np.array([[0, 70_000], [9, 10], [100, 305]])
    cells = {name: np.repeat([0.5, 1.5, 2.5], n) for name, n in zip("ab", counts.T, strict=True)}
    for name in ("t.csv", "t.npy"):
        bin_spikes(cells, 1, counts=True).save(tmp_path / name)
    assert (tmp_path / "t.csv").read_text() == "a,b\n0,70000\n9,10\n100,305\n"
    np.testing.assert_array_equal(np.load(tmp_path / "t.npy"), counts)


def test_other_commands_take_the_table(olmcore):
    cells = poisson([0, 1, 2])
    lines = (f"{unit},{time}\n" for unit, times in cells.items() for time in times)
    Path("spikes.csv").write_text("unit,time\n" + "".join(lines))
    result = olmcore.json("raster spikes.csv --dt 0.05 --window 0 10 -o bits.csv --plot bits.png")
    assert (result["n_samples"], result["n_variables"]) == (200, 3)
    assert result["names"] == ["cell_0", "cell_1", "cell_2"]
    np.save("bits.npy", bin_spikes(cells, 0.05, (0, 10)).values)
    ours, plain = (olmcore.json(f"ising fit bits.{kind} --l2 0.1") for kind in ("csv", "npy"))
    assert ours["log_likelihood"] == plain["log_likelihood"]


@pytest.mark.parametrize("counts", [False, True])
def test_any_stretch_of_busy_and_quiet_cells_can_be_taken(counts):
    rng = np.random.default_rng(0)
    cells = {size: rng.random(size) * 101 for size in (1, 30, 400)}
    table = np.transpose([np.bincount(t.astype(int), minlength=101) for t in cells.values()])
    raster, table = bin_spikes(cells, 1, (0, 101), counts=counts), table if counts else table > 0
    assert raster.means == pytest.approx(table.mean(axis=0))
    for first, stop in (0, 101), (3, 5), (7, 17), (16, 24), (99, 200), (21, 18):
        assert np.array_equal(raster.rows(first, stop), table[first:stop])


def test_a_table_is_written_without_being_held(tmp_path):
    cells = poisson(range(200), 5000)
    tracemalloc.start()
    raster = bin_spikes(cells, 4e-5, (0, 10))
    raster.save(tmp_path / "t.npy")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < raster.values.nbytes / 2
    assert np.array_equal(np.load(tmp_path / "t.npy"), raster.values)


@pytest.fixture
def long_recording(tmp_path, monkeypatch):
    """Units, samples at 1 kHz, and limits by which these 12,000 spikes are many."""
    monkeypatch.setattr("olmcore.data._spikes.trains._SPOOLED_SPIKES", 100)
    monkeypatch.setattr("olmcore.data._spikes.long_list._LONG", 100)
    monkeypatch.setattr("olmcore.data._spikes.long_list._BLOCK_LINES", 5000)
    monkeypatch.setattr("olmcore.data._spikes.nwb._BLOCK", 1000)
    monkeypatch.setattr("olmcore.data._source._CHUNK", 8000)
    monkeypatch.setattr("olmcore._storage.matlab._HELD_BYTES", 8000)
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    return rng.choice([3, 10, 70_000], 12_000), np.sort(rng.integers(10**5, size=12_000))


@pytest.mark.parametrize(
    "name",
    [
        *("phy", "units.nwb", "named.csv", "plain.txt", "remark.csv", "named.csv.gz", "rec.res.1"),
        *("named.parquet", "plain.parquet", "pairs.npy", "pairs.npz", "pairs.mat", "commas.csv"),
    ],
)
def test_a_long_recording_lies_in_a_file_and_reads_the_same(long_recording, name):
    units, samples = long_recording
    pairs = list(zip(units, samples, strict=True))
    Path("phy").mkdir()
    np.save("phy/spike_times.npy", samples)
    np.save("phy/spike_clusters.npy", units)
    Path("phy/params.py").write_text("sample_rate = 1000")
    with h5py.File("units.nwb", "w") as file:
        file.attrs["nwb_version"] = "2.7.0"
        times = samples[units.argsort(kind="stable")] / 1000
        file.create_dataset("units/spike_times", data=times, chunks=(700,), compression="gzip")
        file["units/spike_times_index"] = np.unique(units, return_counts=True)[1].cumsum()
    named = "time_ms,unit\n" + "".join(f"{t},n{unit}\n" for unit, t in pairs)
    Path("named.csv").write_text(named)
    Path("remark.csv").write_text(f"{named}# The end.\n")
    commas = (f"n{unit};{t / 1000}\r\n".replace(".", ",") for unit, t in pairs)
    Path("commas.csv").write_text("unit;time\r\n" + "".join(commas))
    Path("plain.txt").write_text("".join(f"{unit} {t / 1000}\n" for unit, t in pairs))
    Path("named.csv.gz").write_bytes(gzip.compress(named.encode()))
    np.savetxt("rec.res.1", samples, "%d")
    np.savetxt("rec.clu.1", [3, *units], "%d")
    rate = "<samplingRate>1000</samplingRate>"
    Path("rec.xml").write_text(f"<p><acquisitionSystem>{rate}</acquisitionSystem></p>")
    columns = {"units": units, "times": samples / 1000}
    pd.read_csv("named.csv").to_parquet("named.parquet")
    pd.DataFrame(columns).to_parquet("plain.parquet")
    np.save("pairs.npy", np.c_[units, samples / 1000])
    np.savez_compressed("pairs.npz", **columns)
    scipy.io.savemat("pairs.mat", columns)

    mapped, held = (read_spikes(name, mapped=each) for each in (True, False))
    said = held.description.removesuffix("; 1 blank or comment line skipped")
    assert (list(mapped.times), mapped.description) == (list(held.times), said)
    for unit, times in zip(np.unique(units), mapped.times.values(), strict=True):
        assert np.array_equal(times, samples[units == unit] / 1000)
        assert not times.flags.writeable


@pytest.mark.parametrize("line", ["3,soon", "3,", "3.5,1.5", "3,1.5,2", "3,inf"])
def test_a_slip_late_in_a_long_text_is_named(long_recording, line):
    rows = "".join(f"{unit},{t / 1000}\n" for unit, t in zip(*long_recording, strict=True))
    Path("spikes.csv").write_text(f"unit,time\n{rows}{line}\n")
    with pytest.raises(InputError, match="line 12,002"):
        read_spikes("spikes.csv", mapped=True)


def outcome(name, **options):
    try:
        found = read_spikes(name, one_clock=True, **options)
    except InputError as error:
        return str(error)
    return found.description, {unit: times.tolist() for unit, times in found.times.items()}


@pytest.mark.parametrize("line", ["3;1.500", "3;1.500,5", "3;1,5,2", "3,5;1", "#3;1,5", '3;"1,5"'])
def test_a_late_line_unlike_the_decimal_commas_reads_as_in_memory(long_recording, line):
    rows = "".join(f"{unit};{t / 1000}\n" for unit, t in zip(*long_recording, strict=True))
    Path("spikes.csv").write_text(f"unit;time\n{rows.replace('.', ',')}{line}\n")
    assert outcome("spikes.csv", mapped=True) == outcome("spikes.csv")


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
@pytest.mark.parametrize(
    ("change", "is_spooled"),
    [
        (lambda d: d.astype({"time": "f4"}), True),
        (lambda d: d[d.unit != 10], True),
        (lambda d: d.assign(amplitude=d.time / 7, unit="n" + d.unit.astype(str)), True),
        (lambda d: d.assign(channel=d.unit // 5), True),
        (lambda d: d.assign(tetrode=d.index % 2), True),
        (lambda d: d.set_axis(d.index % 9000), False),
        (lambda d: d.assign(session=d.index // 6000, time=d.time % 50), False),
        (lambda d: d.assign(unit=["a", "b"] * 5999 + ["a", "Total"]), False),
        (lambda d: d.assign(unit=["3", "4"] * 5999 + ["03", "4"]), False),
    ],
)
def test_a_long_table_of_any_columns_reads_as_in_memory(long_recording, change, is_spooled, suffix):
    table = change(pd.DataFrame({"unit": long_recording[0], "time": long_recording[1] / 1000}))
    name = f"spikes{suffix}"
    has_index = not table.index.equals(pd.RangeIndex(12_000))
    getattr(table, f"to_{suffix[1:]}")(name, index=has_index)
    assert outcome(name, mapped=True) == outcome(name)
    if is_spooled:
        assert not any(x.flags.writeable for x in read_spikes(name, mapped=True).times.values())


def test_a_late_point_may_part_thousands(long_recording):
    Path("de.csv").write_text("unit;time_ms\n" + "3;7\n4;9\n" * 3000 + "3;1.234\n")
    assert read_spikes("de.csv", decimal=",", mapped=True).times["3"][-1] == 1.234


def test_a_long_file_that_is_damaged_late_is_refused(long_recording):
    units, samples = long_recording
    table = pd.DataFrame({"unit": units, "time": samples / 1000})
    Path("cut.csv.gz").write_bytes(gzip.compress(table.to_csv(index=False).encode())[:-50])
    table.loc[11_000, "time"] = None
    table.to_parquet("gap.parquet")
    for name, words in {"cut.csv.gz": "truncated", "gap.parquet": "row 11,001"}.items():
        with pytest.raises(InputError, match=words):
            read_spikes(name, mapped=True)


def test_bad_settings_and_tables_past_the_limits_are_refused(olmcore):
    np.save("a.npy", [0.5, 2000.5])
    assert "Raise dt" in olmcore.error("raster a.npy --dt 1e-9 -o t.npy")
    assert "Write it as .npy" in olmcore.error("raster a.npy --dt 1e-6 -o t.csv")
    assert "No whole bin" in olmcore.error("raster a.npy --dt 20 --window 0 3 -o t.csv")
    assert "dt must be" in olmcore.error("raster absent.npy --dt 0 -o t.csv")
    assert "--transpose" in olmcore.error("raster a.npy --dt 1 -o t.npy --transpose")
    assert "is an input" in olmcore.error("raster a.npy --dt 1 -o a.npy")
    assert [path.name for path in Path().iterdir()] == ["a.npy"]
    with pytest.raises(InputError, match="mapping"):
        bin_spikes([[0.5]], 1)
    with pytest.raises(InputError, match="No cell has a spike"):
        bin_spikes({"a": []}, 1)
