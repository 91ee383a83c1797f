import numpy as np
import pytest

from olmcore._errors import InputError
from olmcore.data import read_binary, read_numbers, read_states, read_table

VOTES = "party, tax,war\nred,y,n\nblue,?,y\nred,n,\nblue,y,y\n"


def resolution(values):
    counts = np.unique(values, axis=0, return_counts=True)[1]
    return len(counts), -counts @ np.log(counts / len(values)) / len(values)


def groups(column):
    firsts = {}
    return [firsts.setdefault(value, len(firsts)) for value in column.tolist()]


@pytest.mark.parametrize(
    ("file", "options", "shape", "n_states", "entropy"),
    [
        ("SCOTUS_n9_N895_Data.dat", {}, (895, 9), 128, 3.058058281),
        ("Big5-IPC1_VS3_N5e4.dat", {}, (50000, 50), 49882, 10.814918599),
        ("house-votes-84.csv", {"drop": "class", "missing": "drop"}, (232, 16), 160, 4.846680485),
        ("house-votes-84.csv", {"drop": 1, "missing": "keep"}, (435, 16), 342, 5.670672995),
    ],
)
def test_real_tables_give_the_reference(shared_file, file, options, shape, n_states, entropy):
    values = read_states(shared_file(file), **options).values
    assert (values.shape, values.dtype) == (shape, np.uint8)
    assert resolution(values) == (n_states, pytest.approx(entropy, abs=1e-9))


def test_missing_cells(saved):
    path = saved(VOTES)
    with pytest.raises(InputError, match=r"2 missing cells in 2 rows.*line 3, column 2 \('tax'\)"):
        read_states(path)
    assert read_binary(path, drop="party", missing="drop").values.tolist() == [[1, 0], [1, 1]]
    kept = read_states(path, missing="keep").values
    assert [groups(column) for column in kept.T] == [[0, 1, 0, 1], [0, 1, 2, 0], [0, 1, 2, 1]]
    assert read_table(path, missing="keep").values[1].tolist() == ["blue", None, "y"]
    np.testing.assert_equal(
        read_numbers(path, columns=3, missing="keep").values.T, [[0, 1, np.nan, 1]]
    )
    with pytest.raises(InputError, match="no third value"):
        read_binary(path, drop=1, missing="keep")
    with pytest.raises(InputError, match="every row has a missing cell, most of them in column 2"):
        read_states(saved("a,b\n1,?\n0,NA\n"), missing="drop")


def test_a_place_survives_dropped_rows_and_columns(saved):
    with pytest.raises(InputError, match=r"line 4, column 3 \('c'\): '7'"):
        read_binary(saved("a,b,c\nu,?,1\nv,0,1\nw,1,7\n"), drop="a", missing="drop")


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ({"columns": "c, A"}, "ca"),
        ({"columns": [2, "4"]}, "bd"),
        ({"columns": "2-", "drop": "c"}, "bd"),
        ({"columns": (), "drop": ("1-2", np.int64(4))}, "c"),
    ],
)
def test_choosing_columns(saved, options, names):
    table = read_numbers(saved("a,b,c,d\n97,98,99,100\n"), **options)
    assert table.names == tuple(names)
    assert table.values.tolist() == [[ord(name) for name in names]]


def test_a_name_comes_before_a_number(saved):
    path = saved("0,1,2\n5,6,7\n")
    chosen = [read_numbers(path, header=True, columns=c).values.item() for c in ("1", 1, "#1")]
    assert chosen == [6, 5, 5]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": "taxx"}, "no column 'taxx'.*'tax'"),
        ({"drop": 0}, "run from 1 to 3"),
        ({"columns": "2-9"}, "no columns 2-9"),
        ({"drop": "1-3"}, "no column is left"),
        ({"array": "x"}, "Leave out `array"),
        ({"missing": "skip"}, "missing must be"),
        ({"separator": "::"}, "separator must be"),
        ({"missing": "drop", "drop": 1, "bins": 1}, "bins must be at least 2"),
        ({"missing": "drop", "drop": 1, "threshold": float("nan")}, "threshold must be"),
        ({"missing": "drop", "threshold": 0, "bins": 2}, "not both"),
    ],
)
def test_bad_options(saved, options, message):
    with pytest.raises(InputError, match=message):
        read_states(saved(VOTES), **options)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("N Y T F A N", [0, 1, 2, 3, 4, 0]),
        ("N Y T F N", [0, 1, 2, 3, 0]),
        ("-1 0 1 1.0 +1", [0, 1, 2, 2, 2]),
        ("3 noise 4 noise 3 5", [0, 1, 2, 1, 0, 3]),
        ("02 2 002 02", [0, 1, 2, 0]),
        ("9007199254740993 9007199254740992 9007199254740993", [0, 1, 0]),
        ("caf\u00e9 cafe\u0301 \uff43af\u00e9 cafe", [0, 0, 0, 1]),
    ],
)
def test_states_are_equal_exactly_where_cells_are(saved, cells, expected):
    values = read_states(saved(cells.replace(" ", "\n")), header=False).values
    assert groups(values[:, 0]) == expected


def test_many_states_stay_distinct(saved):
    text = "".join(f"w{i},{i * 7 - 300},{'NA' if i % 2 else i}\n" for i in range(700))
    values = read_states(saved(text), header=False, columns="1-", missing="keep").values
    assert [len(set(column)) for column in values.T] == [700, 700, 351]


def test_integers_keep_their_values_in_a_small_type(saved):
    values = read_states(saved("3,-2\n128,4\n")).values
    assert (values.tolist(), values.dtype) == ([[3, -2], [128, 4]], np.int16)


def test_three_values_are_not_bits(saved):
    with pytest.raises(InputError, match=r"line 2, column 1: '-1'.*line 1, column 2"):
        read_binary(saved("1 0\n-1 1\n"), header=False)


def test_thresholds_and_bins(saved):
    path = saved("a,b\n0.0,0.5\n0.74,1.0\nNA,0.25\n")

    def states(**options):
        return read_states(path, missing="keep", **options).values.tolist()

    assert states(threshold=0.5) == [[0, 0], [1, 1], [2, 0]]
    assert states(bins=4) == [[0, 2], [2, 3], [4, 1]]
    assert states(bins=[0, 0.3, 1]) == [[0, 1], [1, 1], [2, 0]]
    with pytest.raises(InputError, match=r"line 3, column 2.*outside the bins"):
        states(bins=[0, 0.3, 0.9])
    assert read_binary(path, missing="drop", threshold=0).values.tolist() == [[0, 1], [1, 1]]


def test_a_sum_is_refused_even_when_its_label_is_dropped(saved):
    with pytest.raises(InputError, match="line 4, column 1: 'Total' marks a sum"):
        read_numbers(saved("who,x\nann,2\nbob,3\nTotal,5\n"), drop="who")


def test_bins_at_the_limits_of_precision(tmp_path):
    path = tmp_path / "x.npy"
    np.save(path, np.array([0, 0.1, 0.7, 1.1], np.float32))
    assert read_states(path, bins=[0, 0.1, 0.7, 1.1]).values[:, 0].tolist() == [0, 1, 2, 2]
    np.save(path, [-1e308, 1e308])
    with pytest.raises(InputError, match="too wide"):
        read_states(path, bins=2)


@pytest.mark.parametrize("other", [2.5, 1])
def test_no_is_the_number_0_whatever_stands_beside_it(saved, other):
    values = read_numbers(saved(f"a,b\ny,-1\nn,{other}\nn,{other}\ny,-1\n")).values
    assert values[:, 0].tolist() == [1, 0, 0, 1]
