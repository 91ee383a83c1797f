"""Two cells, saved as each program of the field saves them."""

import json
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io

from olmcore import OlmcoreWarning
from olmcore.data import read_spikes
from olmcore.measures import multiscale_relevance

MSR = "msr --dt 0.01 --window 0 10"
RATE = 20_000
_rng = np.random.default_rng(0)
SAMPLES = np.sort(_rng.choice(10 * RATE, 52, replace=False))
UNITS = _rng.permutation(np.repeat([0, 1], [30, 22]))
TIMES = SAMPLES / RATE
A, B = TIMES[UNITS == 0], TIMES[UNITS == 1]
PADDED = np.array([A, np.append(B, np.full(8, np.nan))])


def text(name, content):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(content)
    return name


def table(name, sep=",", **columns):
    return text(name, pd.DataFrame(columns).to_csv(index=False, sep=sep))


def lines(name, *rows, sep=" "):
    return text(name, "".join(sep.join(map(str, row)) + "\n" for row in rows))


def npz(**arrays):
    np.savez("a.npz", **arrays)
    return "a.npz"


def mat(**variables):
    scipy.io.savemat("a.mat", variables)
    return "a.mat"


def cell_array(*members):
    array = np.empty(len(members), object)
    array[:] = members
    return array


def folder(**arrays):
    Path("f").mkdir(exist_ok=True)
    for name, array in arrays.items():
        np.save(f"f/{name}.npy", array)
    return "f"


def alf():
    return folder(**{"spikes.times": TIMES, "spikes.clusters": UNITS, "spikes.amps": TIMES})


def phy(**files):
    text("f/params.py", f"sample_rate = {RATE}.\n")
    for name, content in files.items():
        text(f"f/{name}", content)
    return folder(spike_times=SAMPLES, spike_clusters=UNITS)


def neuroscope(first=2, xml=False):
    lines("rec.clu.1", [2], *(UNITS[:, None] + first))
    if xml:
        rate = f"<acquisitionSystem><samplingRate>{RATE}</samplingRate></acquisitionSystem>"
        text("rec.xml", f"<parameters>{rate}</parameters>")
    return lines("rec.res.1", *SAMPLES[:, None])


def pynapple(**changes):
    arrays = {"type": ["TsGroup"], "t": TIMES, "index": UNITS, "keys": [0, 1]}
    return npz(**arrays | {"start": [0.0], "end": [10.0], "_metadata": {}} | changes)


def sorting(ids=("b", "a"), n_segments=1):
    segments = {}
    for n in range(n_segments):
        segments |= {f"spike_indexes_seg{n}": SAMPLES, f"spike_labels_seg{n}": np.take(ids, UNITS)}
    return npz(unit_ids=ids, num_segment=[n_segments], sampling_frequency=[RATE], **segments)


def sorting_folder():
    text("f/numpysorting_info.json", json.dumps({"sampling_frequency": RATE, "unit_ids": [7, 3]}))
    fields = "sample_index,unit_index,segment_index"
    return folder(spikes=np.rec.fromarrays([SAMPLES, UNITS, 0 * UNITS], names=fields))


def nwb(table="units", **changes):
    columns = {"id": [4, 9], "spike_times": np.append(A, B), "spike_times_index": [30, 52]}
    with h5py.File("a.nwb", "w") as file:
        file.attrs["nwb_version"] = "2.7.0"
        for name, values in (columns | changes).items():
            if values is not None:
                file[name if name.startswith("/") else f"{table}/{name}"] = values
    return "a.nwb"


def octave():
    parts = (
        f"# name: {name}\n# type: matrix\n# rows: {len(times)}\n# columns: 1\n"
        + "".join(f" {time}\n" for time in times)
        for name, times in (("a", A), ("b", B))
    )
    return text("a.mat", "# Created by Octave\n" + "\n\n".join(parts))


TWO_CELLS = {
    "channel, unit, time": lambda: table("a.csv", Channel=UNITS + 1, Unit=1, Timestamp=TIMES),
    "tetrode, cluster, time": lambda: table("a.csv", tetrode=UNITS, cluster=5, time=TIMES),
    "a unit's own channel": lambda: table("a.csv", unit=UNITS, channel=UNITS + 8, time=TIMES),
    "three chosen columns": lambda: (
        lines("a.txt", *zip(UNITS, 0 * UNITS, TIMES, strict=True)) + " --columns 1,2,3"
    ),
    "NEST": lambda: text(
        "a.dat",
        "# NEST version: 3.6\n# RecordingBackendASCII version: 2\n"
        + pd.DataFrame({"sender": UNITS, "time_ms": SAMPLES / 20}).to_csv(index=False, sep="\t"),
    ),
    "NEST 2": lambda: lines(
        "a.gdf", *((u, t / 20, "") for u, t in np.c_[UNITS, SAMPLES]), sep="\t"
    ),
    "NEST's events": lambda: npz(senders=UNITS + 1, times=SAMPLES / 20),
    "NEST's events in ms": lambda: npz(senders=UNITS, times=SAMPLES / 20) + " --time-unit ms",
    "NEST's steps": lambda: (
        npz(senders=UNITS, times=SAMPLES + 400, offsets=np.full(52, 20.0))
        + f" --sample-rate {RATE}"
    ),
    "NEST's steps as a table": lambda: (
        table("a.dat", "\t", sender=UNITS, time_step=SAMPLES, time_offset=0.0)
        + f" --sample-rate {RATE}"
    ),
    "Wave_clus": lambda: mat(
        cluster_class=np.r_[np.c_[UNITS + 1, SAMPLES / 20], [[0, 5.5]]], spikes=np.ones((53, 8))
    ),
    "NWB in ms": lambda: nwb(spike_times=1000 * np.append(A, B)) + " --time-unit ms",
    "Brian": lambda: npz(i=UNITS, t=TIMES, count=[30, 22], N=52),
    "Brian as a table": lambda: table("a.csv", i=UNITS, t=TIMES),
    "Brian's two rows": lambda: folder(it=[UNITS, TIMES]) + "/it.npy",
    "arrays of channels and units": lambda: npz(channel=UNITS, unit=0 * UNITS, times=TIMES),
    "listed arrays": lambda: npz(x=TIMES, y=UNITS) + " --array y,x",
    "Neuroscope": lambda: f"{neuroscope()} --sample-rate {RATE}",
    "both of Neuroscope's": lambda: f"rec.clu.1 {neuroscope()} --sample-rate {RATE}",
    "Neuroscope's settings": lambda: neuroscope(xml=True) and "rec.clu.1",
    "ALF": alf,
    "ALF's times": lambda: alf() + "/spikes.times.npy",
    "two variables": lambda: mat(spike_times=TIMES, spike_clusters=UNITS),
    "one of two variables": lambda: (
        mat(spike_times=TIMES, spike_clusters=UNITS) + " --array spike_times"
    ),
    "two fields": lambda: mat(sp={"st": TIMES, "clu": UNITS, "amps": TIMES, "rate": RATE}),
    "a cell array": lambda: mat(spikes=cell_array(A, B), stim=[1.5, 2, 3]),
    "a named cell array": lambda: mat(x=cell_array(A, B), stim=[1.5, 2, 3]) + " --array x",
    "CellExplorer": lambda: mat(
        spikes={"ts": cell_array(A * RATE, B * RATE), "times": cell_array(A, B), "UID": [1, 2]}
    ),
    "a struct array": lambda: mat(
        units=np.array([(A, 1), (B, 2)], [("times", object), ("channel", object)])
    ),
    "Octave": lambda: octave() + " --array a,b",
    "a line for each": lambda: lines("a.txt", ["# PySpike"], A, [], B),
    "named lines": lambda: lines("a.csv", ["x", *A], ["y", *B], sep=","),
    "numbered lines": lambda: lines("a.txt", [1, *A], [2, *B]),
    "unsorted lines": lambda: lines("a.txt", A[::-1], B) + " --layout rows",
    "padded rows": lambda: folder(a=PADDED) + "/a.npy",
    "columns padded with zeros": lambda: mat(x=np.nan_to_num(PADDED.T)),
    "a column for each": lambda: table("a.txt", "\t", Neuron01=A, Neuron02=PADDED[1]),
    "short rows": lambda: lines("a.csv", "xy", *(row[~np.isnan(row)] for row in PADDED.T), sep=","),
    "unsorted columns": lambda: table("a.csv", x=A[::-1], y=PADDED[1]) + " --layout columns",
    "pynapple": pynapple,
    "SpikeInterface": sorting,
    "SpikeInterface's folder": sorting_folder,
    "NWB": nwb,
    "NWB with padding": lambda: nwb(spike_times=PADDED.ravel(), spike_times_index=[30, 60]),
    "NWB as a matrix": lambda: nwb(spike_times=PADDED, spike_times_index=None),
    "NWB with one id twice": lambda: nwb("processing/ecephys/sorted", id=[1, 1]),
}
FIRST_CELL = {
    "Phy 1": lambda: phy(**{"cluster_groups.csv": "cluster_id\tgroup\n0\tgood\n1\tnoise\n"}),
    "Phy before any label": lambda: phy(
        **{
            "cluster_group.tsv": "cluster_id\tgroup\n",
            "cluster_KSLabel.tsv": "cluster_id\tKSLabel\n0\tgood\n1\tmua\n",
        }
    ),
    "NWB": lambda: nwb(quality=[b"good", b"noise"]),
}


def cells_of(olmcore, line):
    result = olmcore.run(f"{line} --json")
    assert (result.exit_code, "Warning" in result.stderr) == (0, False), result.stderr
    return [(cell["n_spikes"], cell["msr"]) for cell in json.loads(result.stdout)["cells"]]


def expected(*cells):
    return [(len(times), multiscale_relevance(times, 0.01, (0, 10)).msr) for times in cells]


@pytest.mark.parametrize("saved_as", TWO_CELLS)
def test_two_cells(olmcore, saved_as):
    assert cells_of(olmcore, f"{MSR} {TWO_CELLS[saved_as]()}") == expected(A, B)


@pytest.mark.parametrize("saved_as", FIRST_CELL)
def test_groups(olmcore, saved_as):
    assert cells_of(olmcore, f"{MSR} {FIRST_CELL[saved_as]()} --group good") == expected(A)


def test_neuroscope_keeps_its_noise_apart(olmcore):
    line = f"{MSR} {neuroscope(first=1, xml=True)}"
    assert "artefacts and unsorted" in olmcore.run(line).stderr
    assert cells_of(olmcore, f"{line} --group good") == expected(B)


def test_what_is_left_is_named(olmcore):
    line = f"{MSR} {mat(cellTS=A, rat='Ben', speed=B)}"
    assert cells_of(olmcore, line) == expected(A)
    assert "left in the file: 'speed', the text 'rat'" in olmcore.run(line).stderr
    line = f"{MSR} {table('a.csv', unit=UNITS, time=TIMES, size=1)}"
    assert "left out: column 3 ('size')" in olmcore.run(line).stderr


def test_silent_units_and_segments_are_cells(olmcore):
    assert list(map(len, read_spikes(pynapple(keys=[0, 1, 5])).times.values())) == [30, 22, 0]
    assert list(read_spikes(sorting(n_segments=2)).times)[1:3] == ["segment 0:a", "segment 1:b"]


def test_spikes_on_the_edges_of_ticks(olmcore):
    line = "msr --dt 0.01 --window 0 1 " + lines("a.txt", *([n / 100] for n in range(1, 100)))
    for option, msr in (("", 0.094809), ("--rounding published", 0.108833)):
        assert cells_of(olmcore, f"{line} {option}") == [(99, pytest.approx(msr, abs=1e-6))]


def test_the_window_that_a_file_states(olmcore):
    epochs = {f"/intervals/epochs/{k}_time": v for k, v in (("start", [0, 6]), ("stop", [5, 10]))}
    for save in (
        pynapple,
        lambda: npz(i=UNITS, t=TIMES, t_start=0, t_stop=10),
        lambda: nwb(obs_intervals=[[0, 10.0]] * 2, obs_intervals_index=[1, 2]),
        lambda: nwb(**epochs),
    ):
        assert cells_of(olmcore, f"msr --dt 0.01 {save()}") == expected(A, B)
    assert olmcore.json(f"msr --dt 0.01 {pynapple(end=TIMES[-1:])}")["total_outside"] == 0
    assert "different spans" in olmcore.error("msr --dt 0.01 a.npz a.nwb")
    assert "Give --window" in olmcore.error(f"msr --dt 0.01 {nwb()}")


@pytest.mark.parametrize(
    ("save", "words"),
    [
        (lambda: table("a.csv", trial=UNITS, unit=1, time=TIMES), "laid over each other"),
        (lambda: table("a.csv", bundle=UNITS, unit=1, time=TIMES), "several values of column 1"),
        (lambda: npz(bundle=UNITS, unit=UNITS * 0, times=TIMES), "several values of 'bundle'"),
        (lambda: lines("rec.res.1", *TIMES[:, None]), "count as one cell"),
        (lambda: mat(spike_times=TIMES, unit_ids=[4, 9]), "lists several"),
        (lambda: mat(cellTS=TIMES, x=UNITS), "'x' has a label for each time"),
    ],
)
def test_doubts_are_warned_of(olmcore, save, words):
    with pytest.warns(OlmcoreWarning, match=words):
        read_spikes(save())


@pytest.mark.parametrize("name", ["trial", "bundle"])
def test_the_advised_columns_part_the_cells(olmcore, name):
    path = table("a.csv", **{name: UNITS}, unit=1, time=TIMES)
    found = read_spikes(path, columns=f"{name},unit,time").times
    assert {key: times.tolist() for key, times in found.items()} == {"0:1": [*A], "1:1": [*B]}


def binary(name, start):
    Path(name).write_bytes(start + bytes(64))
    return name


def indexed_by_unit():
    pd.DataFrame({"unit": UNITS, "time": TIMES}).set_index("unit").to_parquet("a.parquet")
    return "a.parquet"


def test_an_index_may_be_the_units(olmcore):
    assert list(read_spikes(indexed_by_unit(), columns="unit,time").times) == ["0", "1"]


def huge_nwb():
    with h5py.File(nwb(spike_times=None), "a") as file:
        file.create_dataset("units/spike_times", (2**40,), float, chunks=(1024,))
    return "a.nwb"


@pytest.mark.parametrize(
    ("save", "words"),
    [
        (lambda: binary("a.t", b"%%BEGINHEADER\n% T-file\n%%ENDHEADER\n"), "MClust"),
        (lambda: binary("a.plx", b"PLEXj\0"), "Plexon"),
        (lambda: binary("a.nex", b"NEX1h\0"), "NeuroExplorer"),
        (lambda: binary("a.nev", b"NEURALEV"), "Blackrock"),
        (lambda: binary("a.ntt", b"######## Neuralynx Data File Header"), "Neuralynx"),
        (lambda: binary("firings.mda", b"\xf9\xff"), "MountainSort"),
        (lambda: text("f/.zgroup", "{}") and "f", "Zarr"),
        (octave, "'a', 'b'"),
        (lambda: lines("a.txt", *UNITS[:, None]) + " --time-unit ms", "counts of spikes in bins"),
        (lambda: lines("a.txt", UNITS, UNITS, UNITS) + " --layout rows", "spikes in bins"),
        (lambda: table("a.csv", channel=UNITS, unit=1), "cannot tell"),
        (indexed_by_unit, "its index repeats"),
        (lambda: npz(x=TIMES, y=UNITS), "'y' looks like a label"),
        (lambda: table("a.csv", unit=7, channel=UNITS, time=TIMES), "several channels"),
        (lambda: table("a.csv", sender=UNITS, time_ms=TIMES, V_m=-70), "multimeter"),
        (lambda: table("a.csv", x=[f"{t} s" for t in A], y=A), "cannot tell"),
        (lambda: table("a.csv", start=A, stop=A + 1), "cannot tell"),
        (lambda: lines("a.txt", *np.add.outer(A[:4], B[:5])), "--layout"),
        (neuroscope, "--sample-rate"),
        (lambda: lines("rec.clu.1", *UNITS[:, None]), ".res file"),
        (lambda: lines(neuroscope(), [1], [2]), "2 spikes, but rec.clu.1 has 53"),
        (lambda: alf() + "/spikes.amps.npy", "Name that folder"),
        (lambda: phy() + "/spike_clusters.npy", "Name its folder"),
        (
            lambda: phy(**{"cluster_group.tsv": "id\tgroup\n"}) + " --group good",
            "has been labelled",
        ),
        (lambda: pynapple(type=["Tsd"]), "'Tsd', not spikes"),
        (lambda: f"{nwb()} --sample-rate {RATE}", "in seconds"),
        (lambda: nwb(obs_intervals=[[0, 9]] * 3, obs_intervals_index=[1, 2]), "does not fit"),
        (lambda: npz(senders=UNITS, times=TIMES, V_m=-TIMES), "multimeter"),
        (lambda: npz(senders=UNITS, times=SAMPLES, offsets=0 * TIMES), "times count steps"),
        (lambda: npz(senders=UNITS, times=SAMPLES), "may count steps"),
        (lambda: table("a.dat", "\t", sender=UNITS, time_step=SAMPLES), "times count steps"),
        (lambda: lines("a.gdf", *np.c_[UNITS, SAMPLES]), "may count steps"),
        (lambda: nwb(spike_times=None), "no table of units"),
        (lambda: nwb(spike_times=h5py.ExternalLink("b.nwb", "x")), "no table of units"),
        (lambda: nwb(spike_times_index=[30, 60]), "does not fit"),
        (huge_nwb, "limit of 2 GiB"),
    ],
)
def test_refusals(olmcore, save, words):
    assert words in olmcore.error(f"{MSR} {save()}")


@pytest.mark.parametrize(
    "name",
    [
        "A8604-211122.nwb",
        "pynapple-tsgroup.npz",
        "spikeinterface-sorting.npz",
        "spikeinterface-folder",
    ],
)
def test_one_recording_as_four_programs_save_it(shared_file, name):
    found = read_spikes(shared_file(name)).times
    assert {unit: len(times) for unit, times in found.items()} == {
        "6": 11020,
        "191": 4690,
        "206": 5644,
    }
    assert found["6"][:2] == pytest.approx([0.030333, 0.103667], abs=1e-6)


def test_a_neuroscope_recording(shared_file):
    found = read_spikes(shared_file("A2929-200711.res.2"), sample_rate=RATE, groups="good").times
    assert list(map(len, found.values())) == [2636, 2419, 1282, 4702, 3970, 1313, 1535, 1588]


def test_a_whole_table_is_not_paired_with_the_notes_beside_it(olmcore):
    pd.DataFrame({"unit": UNITS, "time": TIMES}).to_csv("spike_times.csv", index=False)
    text("spike_units.csv", "unit,area\n0,CA1\n1,CA3\n")
    np.testing.assert_allclose(read_spikes("spike_times.csv").times["1"], B)


def test_a_pair_of_files_takes_the_readers_options(olmcore):
    text("spike_times.csv", "1,250\n2,500\n3,750\n")
    text("spike_units.csv", "0\n1\n0\n")
    assert read_spikes("spike_times.csv", decimal=",").times["0"].tolist() == [1.25, 3.75]


def test_options_for_text_leave_a_folder_of_arrays_alone(olmcore):
    np.save("spike_times.npy", SAMPLES)
    np.save("spike_clusters.npy", UNITS)
    found = read_spikes(".", sample_rate=RATE, header=True, separator=";", decimal=",")
    np.testing.assert_allclose(found.times["1"], B)


@pytest.mark.parametrize("session", ["rat.rest", "ec013.527"])
@pytest.mark.parametrize("ending", ["{}.1", "1.{}", "{}"])
def test_neuroscopes_rate_is_found_whatever_the_name(olmcore, session, ending):
    name = f"{session}.{ending}"
    np.savetxt(name.format("res"), SAMPLES, "%d")
    np.savetxt(name.format("clu"), [2, *(UNITS + 2)], "%d")
    rate = f"<acquisitionSystem><samplingRate>{RATE}</samplingRate></acquisitionSystem>"
    text(f"{session}.xml", f"<parameters>{rate}</parameters>")
    np.testing.assert_allclose(read_spikes(name.format("res")).times["3"], B)


def test_nwb_units_have_their_names(olmcore):
    assert list(read_spikes(nwb(unit_name=[b"a7", b""])).times) == ["a7", "9"]


def test_nest_2_in_whole_milliseconds(olmcore):
    path = lines("a.gdf", *((u, f"{t // 20}.000") for u, t in np.c_[UNITS, SAMPLES]))
    assert read_spikes(path).times["1"] == pytest.approx(B, abs=1e-3)


def test_a_thread_of_nest_without_spikes_adds_no_cell(olmcore):
    empty = text("0.dat", "# NEST version: 3.8\nsender\ttime_ms\n"), text("0.gdf", "")
    result = olmcore.json(f"{MSR} {TWO_CELLS['NEST']()}", *empty)
    assert [cell["n_spikes"] for cell in result["cells"]] == [30, 22]


@pytest.mark.parametrize(
    "save",
    [
        lambda: sorting(n_segments=2),
        lambda: table("a.csv", trial=UNITS, unit=1, time=TIMES),
        lambda: table("a.csv", session=UNITS, unit=UNITS, time=TIMES),
        lambda: npz(day=UNITS, unit=0 * UNITS, times=TIMES),
    ],
)
def test_a_raster_needs_one_clock(olmcore, save):
    assert "times start again in each" in olmcore.error(f"raster --dt 1 -o t.csv {save()}")
    later = table("a.csv", trial=TIMES > 5, unit=UNITS, time=TIMES)
    assert olmcore.json(f"raster --dt 1 -o t.csv {later}")["n_variables"] == 2
