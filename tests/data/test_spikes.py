import gzip

import numpy as np
import pandas as pd
import pytest
import scipy.io

from olmcore import InputError, OlmcoreWarning
from olmcore.data import read_spikes

TIMES = [0.5, 0.25, 2.75]
UNITS = {"2": [0.25], "10": [0.5, 2.75]}


def trains(path, **options):
    return {name: times.tolist() for name, times in read_spikes(path, **options).times.items()}


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("0.5\n0.25\n2.75\n", {}),
        ("0.5 0.25 2.75", {}),
        ("0.5,0.25,2.75\r\n", {}),
        ("time\n0,5\n0,25\n2,75\n", {}),
        ("Spike time (ms)\n500\n250\n2750\n", {}),
        ("500000\n250000\n2750000\n", {"time_unit": "us"}),
        ("200\n100\n1100\n", {"sample_rate": 400}),
        ("0.5\nNaN\n0.25\n2.75\n", {"missing": "drop"}),
        ("size,when\n1.5,0.5\n,0.25\n3.5,2.75\n", {"columns": "when"}),
    ],
)
def test_one_cell_as_text(saved, text, options):
    assert trains(saved(text, "cell.1.txt"), **options) == {"cell.1": TIMES}


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("unit,time\n10,0.5\n2,0.25\n10,2.75\n", {}),
        ("10\t0.5\n2\t0.25\n10\t2.75\n", {}),
        ("t,ID\n0.5,10\n0.25,2\n2.75,10\n", {}),
        ("0.5,10\n0.25,2\n2.75,10\n", {}),
        ("spikeTime_ms;size;Cluster ID\n500;1,5;10\n250;;2\n2750;3;10\n", {}),
        (",unit,time\n0,10.0,0.5\n1,2.0,0.25\n2,10.0,2.75\n", {}),
        ("a,b\n500,10\n250,2\n2750,10\n", {"columns": "b,a", "time_unit": "ms"}),
    ],
)
def test_a_unit_and_a_time_for_each_spike(saved, text, options):
    assert list(trains(saved(text), **options).items()) == list(UNITS.items())


def test_units_may_be_words(saved):
    found = trains(saved("unit,time\nc10,0.5\nc2,0.25\n007,1.5\nc10,2.75\n7,3\n"))
    assert found == {"7": [3], "007": [1.5], "c2": [0.25], "c10": [0.5, 2.75]}
    assert list(found)[-2:] == ["c2", "c10"]


def test_arrays(tmp_path, saved):
    np.save(tmp_path / "a.npy", [TIMES])
    assert trains(tmp_path / "a.npy") == {"a": TIMES}
    assert trains(saved(gzip.compress((tmp_path / "a.npy").read_bytes()), "z.npy.gz")) == {
        "z": TIMES
    }
    scipy.io.savemat(tmp_path / "b.mat", {"x": [1.5, 2], "cellTS": TIMES})
    assert trains(tmp_path / "b.mat") == {"b": TIMES}
    assert trains(tmp_path / "b.mat", array="x") == {"x": [1.5, 2]}
    np.savez(tmp_path / "c.npz", unit_h=TIMES, silent=[], once=[1.5], sample_rate=3e4)
    assert trains(tmp_path / "c.npz") == {"unit_h": TIMES, "silent": [], "once": [1.5]}
    np.savez(tmp_path / "d.npz", spike_times=TIMES, clusters=[10, 2, 10])
    assert trains(tmp_path / "d.npz") == UNITS

    scipy.io.savemat(tmp_path / "e.mat", {"x": [1.5, 2], "y": TIMES})
    with pytest.raises(InputError, match="`array"):
        read_spikes(tmp_path / "e.mat")
    np.savez(tmp_path / "f.npz", times=TIMES, units=[1, 2])
    with pytest.raises(InputError, match="as many times"):
        read_spikes(tmp_path / "f.npz")


def test_a_cell_that_never_fired(tmp_path, saved):
    np.save(tmp_path / "a.npy", [])
    scipy.io.savemat(tmp_path / "a.mat", {"cellTS": np.empty((0, 0))})
    for path in (tmp_path / "a.npy", tmp_path / "a.mat", saved("", "a.txt")):
        with pytest.warns(OlmcoreWarning, match="holds no spikes"):
            assert trains(path) == {"a": []}


def test_whole_numbers_are_not_silently_seconds(saved):
    path = saved("\n".join(str(30_000 * t + 7) for t in range(20)))
    with pytest.warns(OlmcoreWarning, match="`time_unit` or `sample_rate`"):
        assert "taken to be in s" in read_spikes(path).description


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("unit,time\n1,0.5\n1,\n", {}, "line 3, column 2.*`missing='drop'`"),
        ("unit,time\n1,0.5\n1,2.5\n1,3.5\n1,4.5s\n", {}, "line 5, column 2.*'4.5s' is not a time"),
        ("unit,time\n1,0.5\n1,inf\n", {}, "line 3.*not finite"),
        ("unit,time\n1.1,0.5\n1.10,2\n", {}, "line 2.*not a unit"),
        ("a,b\n0.5,1.5\n2.5,3.5\n", {}, "`columns='UNIT,TIME'`"),
        ("a,b\n1,500\n2,700\n", {}, "`columns='UNIT,TIME'`"),
        ("time,amplitude\n0.5,40\n0.7,40\n", {}, "`columns='UNIT,TIME'`"),
        ("1 0.5\n2 0.7\n3 1.1\n4 1.2\n5 1.9\n", {}, "for one cell `columns='TIME'`"),
        ("unit\n1\n2\n", {}, "holds units"),
        ("3 0.5\n", {}, "two times, or a unit and a time"),
        ("time_ms\n5\n7\n", {"time_unit": "s"}, "in ms, not in s"),
        ("time (min)\n5\n7\n", {}, "Convert"),
        ("sample\n5\n7\n", {}, "`sample_rate"),
        ("0.5\n0.7\n", {"time_unit": "ms", "sample_rate": 10}, "not in ms"),
        ("0.5\n0.7\n", {"sample_rate": -1}, "above zero"),
        ("0.5\n0.7\n", {"groups": "good"}, "only a Kilosort"),
    ],
)
def test_refusals(saved, text, options, message):
    with pytest.raises(InputError, match=message):
        read_spikes(saved(text), **options)


@pytest.fixture
def phy(tmp_path):
    np.save(tmp_path / "spike_times.npy", np.array([[15_000], [7_500], [82_500]], np.uint64))
    np.save(tmp_path / "spike_clusters.npy", np.array([10, 2, 10], np.int32))
    np.save(tmp_path / "spike_templates.npy", np.zeros(3, np.uint32))
    (tmp_path / "cluster_group.tsv").write_text("cluster_id\tgroup\n10\tgood\n")
    (tmp_path / "params.py").write_text(
        "dat_path = 'C:\\Users\\rat.dat'\r\n# sample_rate = 1\r\nsample_rate = 30000.  # Hz\r\n"
    )
    return tmp_path


def test_a_kilosort_folder(phy):
    assert trains(phy) == UNITS
    assert "30,000 Hz, from params.py" in read_spikes(phy).description
    assert trains(phy, groups="Good") == {"10": UNITS["10"]}
    assert trains(phy, groups=["unsorted"], sample_rate=15_000) == {"2": [0.5]}
    (phy / "spike_clusters.npy").unlink()
    assert trains(phy) == {"0": TIMES}


def test_params_is_never_run(phy, monkeypatch):
    monkeypatch.chdir(phy)
    (phy / "params.py").write_text("open('ran', 'w')\nsample_rate = 3e4\n")
    assert trains(phy) == UNITS
    (phy / "params.py").write_text("sample_rate = 3e4\nsample_rate = open('ran', 'w')\n")
    with pytest.raises(InputError, match=r"line 2.*`sample_rate"):
        read_spikes(phy)
    assert not (phy / "ran").exists()


def test_faults_of_a_folder(phy):
    def refused(message, path=phy, **options):
        with pytest.raises(InputError, match=message):
            read_spikes(path, **options)

    refused("Name its folder", phy / "spike_times.npy")
    refused("count samples", time_unit="s")
    refused("Choose `groups` from 'good', 'unsorted'", groups="mua")
    (phy / "params.py").unlink()
    refused("`sample_rate")
    np.save(phy / "spike_clusters.npy", [1, 2])
    refused("3 spikes, but spike_clusters.npy has 2")
    np.save(phy / "spike_times.npy", TIMES)
    refused("whole number for each spike")
    (phy / "spike_times.npy").unlink()
    refused("not a Kilosort or Phy folder")


def test_an_empty_file_is_a_silent_cell_whatever_array_is_named(saved):
    with pytest.warns(OlmcoreWarning, match="no spikes"):
        assert read_spikes(saved("", "a.mat"), array="ts").times["a"].size == 0


def test_long_vectors_of_an_npz_are_read_in_place_and_checked(tmp_path):
    path, times = tmp_path / "a.npz", np.arange(1_100_000) / 7
    np.savez(path, odd=np.ones((), "i1"), i=np.arange(len(times)) % 3, t=times)
    np.testing.assert_array_equal(read_spikes(path).times["1"], times[1::3])
    damaged = bytearray(path.read_bytes())
    damaged[-100_000] ^= 1
    path.write_bytes(damaged)
    with pytest.raises(InputError, match="CRC"):
        read_spikes(path)


ROWS = [[5.5, 6.5, 7.5, 9.25], [4.5, 6.25, 8.5], [7.5, 8.25, 9.5, 9.75, 10.5]]
FRAME = pd.DataFrame([row + [np.nan] * (5 - len(row)) for row in ROWS])


@pytest.mark.parametrize("index", [[0, 1, 2], [7, 3, 12], ["a", "b", "c"]])
@pytest.mark.parametrize("title", [None, "cell", "who"])
def test_the_header_and_the_index_of_pandas_are_no_spikes(saved, index, title):
    path = saved(FRAME.set_axis(index).rename_axis(title).to_csv())
    cells = dict(zip(map(str, index), ROWS, strict=True))
    assert trains(path, layout="rows", header=True) == cells
    try:
        assert trains(path, layout="rows") == cells
    except InputError as error:
        assert "may be a header" in str(error)


def test_a_first_line_that_counts_is_asked_about(saved):
    path = saved(FRAME.to_csv(index=False))
    with pytest.raises(InputError, match="may be a header"):
        read_spikes(path, layout="rows")
    assert list(trains(path, layout="rows", header=True).values()) == ROWS
    assert len(trains(path, layout="rows", header=False)) == 4
    assert trains(saved("0,1.5,2.5,3.5\n1,5.5,6.5,7.5,9.5\n"))["0"] == [1.5, 2.5, 3.5]


@pytest.mark.parametrize("cells", [["CA1 1", "CA3 2", "DG 3"], ["unit 1", "unit 2", "unit 3"]])
@pytest.mark.parametrize(
    ("name", "mark"),
    [("{},", ","), ("{}\t", "\t"), ("{}; ", "; "), ("{}: ", ", "), ("{}: ", " "), ('"{}" ', " ")],
)
def test_a_name_may_hold_spaces(saved, cells, name, mark):
    cells = dict(zip(cells, ROWS, strict=True)) | {"unit 4": []}
    text = "".join(name.format(k) + mark.join(map(str, x)) + "\n" for k, x in cells.items())
    assert trains(saved(text)) == cells


@pytest.mark.parametrize("silent", [",,,", "0,0,0,0"])
@pytest.mark.parametrize("last", [[4.5, 6.25, 8.5], [4.5, 6.25, 8.5, 9]])
def test_a_row_of_padding_is_a_silent_cell(saved, silent, last):
    text = f"5.5,6.5,7.5,9.25\n{silent}\n{','.join(map(str, last))}\n,,,\n"
    assert trains(saved(text)) == {"line 1": ROWS[0], "line 2": [], "line 3": last}


def test_octaves_text_pairs_times_with_clusters(saved):
    head = "# name: spike_{}\n# type: matrix\n# rows: 1\n# columns: 3\n"
    text = f"{head.format('times')} 0.5 0.25 2.75\n\n\n{head.format('clusters')} 10 2 10\n"
    assert trains(saved(text, "a.mat")) == UNITS


def test_an_arrays_name_gives_the_unit_unless_it_names_a_cell(tmp_path):
    np.savez(path := tmp_path / "a.npz", ms=np.multiply(TIMES, 1000), unit=[10, 2, 10])
    assert trains(path) == UNITS
    np.savez(path, ms=np.multiply(TIMES, 1000))
    assert trains(path) == {"a": TIMES}
    np.savez(path, MS=TIMES, CA1=TIMES[:2])
    assert trains(path)["MS"] == trains(path, array="MS")["MS"] == TIMES
    for cells in ("abcdefgh", "pqrs"):
        np.savez(path, **dict.fromkeys(cells, TIMES))
        assert trains(path) == dict.fromkeys(cells, TIMES)


def test_an_npz_has_its_window_and_its_cells_under_any_name(tmp_path):
    np.savez(path := tmp_path / "a.npz", times_s=TIMES, units=[10, 2, 10], t_start=0, t_stop=20)
    assert read_spikes(path).window == (0, 20)
    np.savez(path, u1=TIMES, u2=TIMES[:2])
    assert list(trains(path.rename(tmp_path / "a.dat"))) == ["u1", "u2"]


def test_a_long_file_of_one_cell_keeps_its_name(saved):
    path = saved("".join(f"{n / 7:.18e}\n" for n in range(340_000)), "long.txt")
    assert list(read_spikes(path, mapped=True).times) == ["long"]


def test_a_pair_of_files_drops_its_missing_spikes(tmp_path):
    np.save(path := tmp_path / "a.times.npy", [*TIMES, np.nan, 4.5])
    np.save(tmp_path / "a.clusters.npy", [10, 2, 10, 2, np.nan])
    assert trains(path, missing="drop") == UNITS
    with pytest.raises(InputError, match="finite number"):
        read_spikes(path)


@pytest.mark.parametrize("option", [{"drop": "2"}, {"layout": "rows"}, {"array": "x"}])
def test_a_folder_refuses_the_options_of_tables(phy, option):
    with pytest.raises(InputError, match=f"Leave out .*`{next(iter(option))}"):
        read_spikes(phy, **option)


@pytest.mark.parametrize("top", ["", "# times; in ms\n"])
def test_whole_times_after_names_and_remarks(saved, top):
    path = saved(f"{top}unit 1,100,250,300,450\nunit 2,50,125\n")
    assert trains(path, time_unit="ms") == {
        "unit 1": [0.1, 0.25, 0.3, 0.45],
        "unit 2": [0.05, 0.125],
    }


def test_a_space_may_end_the_names_and_a_title_is_no_cell(saved):
    cells = {"a": [1, 2.5, 3.5, 4.5], "b": [1.5, 3]}
    assert trains(saved("a 1,2.5,3.5,4.5\nb 1.5,3\n")) == cells
    assert (
        trains(saved("Spikes of a rat,,,,\na,1,2.5,3.5,4.5\nb,1.5,3,,\n"), layout="rows") == cells
    )
    assert trains(saved("sep=,\na,1,2.5,3.5,4.5\nb,1.5,3\n")) == cells
    with pytest.raises(InputError):
        read_spikes(saved("My spikes\nunit 1,1,2.5,3.5,4.5\nunit 2,1.5,3\n"))


@pytest.mark.parametrize("mark", [",", "\t"])
@pytest.mark.parametrize("times", [[-0.25, 0.125, 0.5, 0.75], [826, 2049, 3000, 4100]])
def test_a_first_time_after_a_space_is_no_part_of_the_name(saved, mark, times):
    cells = {"a": times, "b": times[:3]}
    text = "".join(f"{name} {mark.join(map(str, x))}\n" for name, x in cells.items())
    assert trains(saved(text), time_unit="s") == cells


def test_a_stray_tab_is_no_cell(saved):
    assert len(trains(saved("5.5 6.5 7.5 9.25\n\t\n4.5 6.25 8.5\n"))) == 2


def test_a_lone_spike_at_zero_is_no_padding(saved):
    assert trains(saved("5.5,6.5,7.5,9.25\n0.0\n4.5,6.25,8.5\n"))["line 2"] == [0]
