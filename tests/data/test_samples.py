"""What is not data is left out or asked about, and what differs stays apart."""

import io
import os
import re
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from olmcore._errors import InputError
from olmcore.data import read_binary, read_numbers, read_states, read_table
from olmcore.data._tables.categories import read_categories

BITS = np.random.default_rng(0).integers(0, 2, (60, 3))
FRAME = pd.DataFrame(BITS, columns=["q1", "q2", "q3"])


def csv(frame, **options):
    return frame.to_csv(index=False, **options)


def advised_codes(error):
    return re.search("missing_codes='(.*?)'", str(error.value))[1]


@pytest.mark.parametrize(
    "codes", [[99], [-99], [9], [-9], [-1], [7, 9], [98, 99, -999], [-1e30], [-999.25]]
)
def test_a_likely_code_is_asked_about_and_the_answer_drops_its_rows(saved, codes):
    answers = (FRAME + 1).astype(type(codes[0]))
    for row in range(12):
        answers.iloc[row, row % 2] = codes[row // 2 % len(codes)]
    path = saved(csv(answers))
    with pytest.raises(InputError, match=r"line \d, column 1.*stands apart") as error:
        read_binary(path, threshold=1, missing="drop")
    table = read_binary(path, threshold=1, missing="drop", missing_codes=advised_codes(error))
    assert np.array_equal(table.values, BITS[12:])
    assert table.kept.tolist() == [False] * 12 + [True] * 48
    assert len(read_binary(path, threshold=1, missing_codes="none").values) == 60
    assert len(read_states(path, missing="keep", bins=2, missing_codes=codes).values) == 60


def test_a_code_may_be_a_value_in_another_column(saved):
    frame = (FRAME + 1).assign(age=np.arange(60) * 7 % 60 + 45, id=np.arange(70, 130))
    frame.loc[:3, ["q1", "q2"]] = 99
    path = saved(csv(frame))
    with pytest.raises(InputError) as error:
        read_numbers(path)
    for codes in (advised_codes(error), ["q1=99", "q2=99"]):
        table = read_numbers(path, missing="drop", missing_codes=codes)
        assert np.array_equal(table.values, frame.values[4:, :4])


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.poisson(rng.uniform(0, 4, 40), (500, 40)),
        lambda rng: rng.integers(0, 21, (12, 50)),
        lambda rng: rng.integers(-1, 2, (50, 5)),
        lambda rng: rng.integers(-3, 4, (50, 5)),
        lambda rng: rng.integers(-9, 10, (50, 5)),
        lambda rng: rng.integers(1, 10, (50, 5)),
        lambda rng: rng.integers(0, 100, (50, 5)),
        lambda rng: rng.integers(0, 256, (200, 400)) * (rng.random((200, 400)) < 0.05),
    ],
)
def test_ordinary_numbers_raise_no_question(tmp_path, draw):
    for seed in range(5):
        np.save(tmp_path / "x.npy", values := draw(np.random.default_rng(seed)))
        assert np.array_equal(read_numbers(tmp_path / "x.npy").values, values)


YES_NO = csv(FRAME.replace({0: "No", 1: "Yes"}), header=False)
NO_DATA = {
    "Qualtrics": 'q1,q2,q3\nCycle?,Swim?,Row?\n"{""ImportId"":""QID1""}",b,c\n' + YES_NO,
    "questions": "q1,q2,q3\nDo you cycle?,Do you swim?,Do you row?\n" + YES_NO,
    "SurveyMonkey": "q1,q2,q3\n,Response,Response\n" + YES_NO,
    "units": "q1,q2,q3\nms,ms,N\n" + csv(FRAME, header=False),
    "questions over words": "p,q,r\nOne?,Two?,Three?\n" + csv(FRAME.replace({0: "a", 1: "b"}))[9:],
    "pandas' two levels": pd.concat({"x": FRAME}, axis=1).rename_axis("id").to_csv(),
    "commented rows": "q1,q2,q3\n#1,1,0\n" + csv(FRAME, header=False) + "#1,1,1\n#1,0,0\n",
    "a commented first row": "#1,1,0\n" + csv(FRAME, header=False),
    "a commented row of words": "q1,q2,q3\n" + YES_NO + "#Yes,No,No\n",
    "a count": csv(FRAME.assign(n=np.arange(60) + 1001)),
    "rising numbers": csv(pd.DataFrame({"x": np.arange(60) ** 2}).join(FRAME), header=False),
    "shuffled ids": csv(FRAME.assign(subject_id=np.arange(60) * 37 % 101)),
    "padded ids": csv(pd.DataFrame({"k": [f"{i:03}" for i in range(60)]}).join(FRAME)),
    "names": csv(pd.DataFrame({"who": [f"R_{i}x" for i in range(60)]}).join(FRAME)),
    "times": csv(pd.DataFrame({"time (s)": np.arange(60) / 50}).join(FRAME)),
    "an id and bit strings": "id,s\n"
    + "".join(f"{i},{a}{b}{c}\n" for i, (a, b, c) in enumerate(BITS)),
}


@pytest.mark.parametrize("case", NO_DATA)
def test_what_is_no_data_is_left_out(saved, case):
    path = saved(NO_DATA[case])
    assert np.array_equal(read_binary(path).values, BITS)
    assert read_states(path, missing="keep").values.shape == BITS.shape
    assert read_categories(path).values.shape == BITS.shape


def test_an_id_names_the_rows_unless_it_is_chosen(saved):
    path = saved(NO_DATA["names"])
    assert read_binary(path).row_names[:2] == ("R_0x", "R_1x")
    assert read_states(path, columns="1-").values.shape == read_table(path).values.shape == (60, 4)


@pytest.mark.parametrize(
    "names", [[*range(11), 0], np.arange(12) / 10, [31, 5, 1, 77, 12, 40, 9, 8, 23, 64, 19, 50]]
)
def test_a_header_of_numbers_is_never_taken_for_a_row(saved, names):
    counts = np.random.default_rng(0).integers(0, 3, (60, 12))
    path = saved(csv(pd.DataFrame(counts, columns=names)))
    with pytest.raises(InputError, match="may be a header"):
        read_numbers(path)
    assert np.array_equal(read_numbers(path, header=True).values, counts)


def test_colours_are_no_comments(saved):
    assert len(read_states(saved("c,x\n" + "#f00,1\n#00f,0\nnone,1\n" * 3)).values) == 9


@pytest.mark.parametrize("stale", [True, False])
def test_the_zeros_of_formulas_count_only_if_they_were_computed(saved, stale):
    book, plain, edited = openpyxl.Workbook(), io.BytesIO(), io.BytesIO()
    for row in ([1, "=A1-1"], [5, "=A2-5"]):
        book.active.append(row)
    book.calculation.fullCalcOnLoad = stale
    book.save(plain)
    with zipfile.ZipFile(plain) as source, zipfile.ZipFile(edited, "w") as target:
        for name in source.namelist():
            target.writestr(name, re.sub(rb"<v ?/>|<v></v>", b"<v>0</v>", source.read(name)))
    path = saved(edited.getvalue())
    if stale:
        with pytest.raises(InputError, match="column 2: a formula was saved without"):
            read_numbers(path)
    else:
        assert read_numbers(path).values.tolist() == [[1, 0], [5, 0]]


@pytest.mark.parametrize(
    ("cells", "n_values"),
    [("AA Aa aa", 3), ("T/T T/t t/t", 3), ("Yes YES no No maybe", 3), ("y Y n N", 2)],
)
def test_case_counts_in_genotypes_but_not_in_answers(saved, cells, n_values):
    path = saved("a,b\n" + "".join(f"{cell},0\n" for cell in cells.split() * 3))
    assert len(np.unique(read_states(path, missing="keep", header=True).values[:, 0])) == n_values
    assert len(set(read_categories(path, header=True).values[:, 0])) == n_values


@pytest.mark.parametrize("twins", [("Male", "male"), ("cat", "cat."), ("T", "t"), ("a b", "a  b")])
def test_other_twins_are_asked_about(saved, twins):
    path = saved("a,b\n" + "".join(f"{cell},0\n" for cell in twins * 3))
    with pytest.raises(InputError, match=r"line 3, column 1.*spelling='loose'"):
        read_states(path)
    for spelling, n_values in (("exact", 2), ("loose", 1)):
        assert len(np.unique(read_states(path, spelling=spelling).values[:, 0])) == n_values


@pytest.mark.parametrize(
    "pair", [(1, 2), ("female", "male"), ("F", "M"), ("low", "high"), ("-", "+"), (0, 255), (-1, 1)]
)
def test_any_two_values_are_bits_and_are_named(saved, pair):
    table = read_binary(saved(csv(FRAME.assign(q2=np.array(pair)[BITS[:, 1]]))))
    assert np.array_equal(table.values, BITS)
    assert f"'{pair[0]}' is 0 and '{pair[1]}' is 1 in column 2 ('q2')" in table.description


def test_a_constant_column_follows_the_others_and_a_slip_is_no_second_value(saved):
    assert not read_binary(saved(csv((FRAME + 1).assign(q3=1)))).values[:, 2].any()
    for frame, slip in ((FRAME.assign(q3=0), 4), (FRAME + 1, 0), (FRAME.assign(q3="yes"), "yse")):
        frame.loc[7, "q3"] = slip
        with pytest.raises(InputError, match=f"line 9, column 3.*'{slip}'"):
            read_binary(saved(csv(frame)))


def test_a_slip_is_no_letter_but_a_gap_is(saved):
    with pytest.raises(InputError, match=r"line 62, column 2.*'O' is unlike"):
        read_categories(saved(csv(FRAME) + "1,O,1\n"))
    assert read_categories(saved(csv(FRAME) + "1,-,1\n" * 2)).values[-1, 1] == "-"


def test_ticks_and_masks(saved):
    path = saved(csv(FRAME.replace({0: "", 1: "x"}).assign(q3=BITS[:, 2])))
    with pytest.raises(InputError, match="missing='keep'` to read them as 0"):
        read_binary(path, header=True)
    assert np.array_equal(read_binary(path, header=True, missing="keep").values, BITS)
    gaps = np.arange(180).reshape(60, 3) % 7 == 0
    for coded in (FRAME + 1, 2 * FRAME - 1, FRAME.replace({0: "n", 1: "y"})):
        table = read_binary(saved(csv(coded.mask(gaps))), missing="mask")
        assert np.array_equal(table.gaps, gaps) and np.array_equal(table.values, BITS * ~gaps)


@pytest.mark.parametrize("shape", [(5, 600), (100, 1000)])
def test_cells_by_bins_are_asked_about(tmp_path, shape):
    rng = np.random.default_rng(0)
    raster = rng.random(shape) < rng.uniform(0.02, 0.3, (shape[0], 1))
    np.save(path := tmp_path / "x.npy", raster)
    for read in (read_binary, read_states, read_numbers, read_categories):
        with pytest.raises(InputError, match="transpose=True"):
            read(path)
        assert np.array_equal(read(path, transpose=True).values, raster.T)
        assert np.array_equal(read(path, transpose=False).values, raster)


def test_few_samples_of_many_variables_are_not(tmp_path):
    rng = np.random.default_rng(0)
    np.save(path := tmp_path / "x.npy", rng.random((100, 1000)) < rng.random(1000))
    assert read_binary(path).values.shape == (100, 1000)


def test_the_labels_of_a_transposed_table_name_its_columns(saved):
    frame = FRAME.T.rename_axis("cell").assign(area="CA1").set_index("area", append=True)
    table = read_binary(saved(frame.to_csv()), header=True, transpose=True, drop="q2")
    assert table.names == ("q1", "q3") and np.array_equal(table.values, BITS[:, ::2])


@pytest.mark.parametrize(
    "rows",
    [
        "red,1,2001-01-02\n'dark blue',0,?",
        'red , 1, "2001-01-02" % first\n"dark blue",0,?,',
        "red\t1\t2001-01-02\ndark blue\t0\t?",
        "{1 1, 2 2001-01-02}\n{0 'dark blue', 2 ?}",
    ],
)
def test_arff_as_weka_reads_it(saved, rows):
    head = "@relation my pots\n@attribute\tc{red,green, 'dark blue'}\n@ATTRIBUTE 'n m' integer\n"
    table = read_table(
        saved(f"{head}@attribute d date yyyy-MM-dd\n@data\n{rows}\n"), missing="keep"
    )
    assert table.names == ("c", "n m", "d")
    assert table.values.tolist() == [["red", 1, "2001-01-02"], ["dark blue", 0, None]]


def test_baskets_in_arff_and_parquet_without_its_index(saved, tmp_path):
    text = "@relation r\n@attribute tea {t}\n@attribute jam { t}\n@data\nt,?\n?,?\n?,t\n"
    assert read_binary(saved(text)).values.tolist() == [[1, 0], [0, 0], [0, 1]]
    pq.write_table(pa.table(FRAME.set_index("q1")).select(["q2", "q3"]), tmp_path / "x")
    assert np.array_equal(read_binary(tmp_path / "x").values, BITS[:, 1:])


@pytest.mark.parametrize(
    "pair",
    [
        *("decrease increase", "excluded included", "clean infected", "healthy disease"),
        *("inactive active", "Disagree Agree", "unemployed employed", "not_done done"),
        *("nonmember fellow", "notfound found", "east north", "normal abnormal", "untreated drug"),
        *("NoResponse Hit", "unhealthy healthy"),
    ],
)
def test_a_prefix_means_no_only_before_the_other_word(saved, pair):
    path = saved(csv(FRAME.assign(q2=np.array(pair.split())[BITS[:, 1]])))
    assert np.array_equal(read_binary(path).values, BITS)


def test_a_column_may_be_ticked_throughout(saved):
    path = saved("a,b,c\n" + "x,x,\nx,,x\nx,x,x\nx,,\n" * 6)
    assert read_binary(path, missing="keep").values[:2].tolist() == [[1, 1, 0], [1, 0, 1]]


def test_names_come_before_the_count_that_parquet_keeps(saved):
    cells = tuple(f"cell{n}" for n in range(60))
    path = saved(pd.DataFrame({"name": cells}).join(FRAME).to_parquet())
    assert read_binary(path).row_names == read_binary(path, transpose=True).names == cells


def test_strings_of_bits_are_split_from_any_source(saved):
    frame = pd.DataFrame({"id": range(60), "bits": ["".join(map(str, row)) for row in BITS]})
    reading, writing = os.pipe()
    with os.fdopen(reading), os.fdopen(writing, "w") as pipe:
        pipe.write(csv(frame))
        pipe.close()
        assert np.array_equal(read_binary(f"/dev/fd/{reading}").values, BITS)
    assert np.array_equal(read_binary(saved(frame.to_parquet())).values, BITS)
    path = saved(frame.assign(bits="1" + frame["bits"]).to_parquet())
    assert np.array_equal(read_table(path, columns="bits", separator="bits").values[:, 1:], BITS)
    frame.loc[3, "bits"], frame.loc[4, "bits"] = "", "1?0"
    assert read_binary(saved(csv(frame)), missing="mask").gaps.sum() == 4
    frame.loc[5, "bits"] = "01"
    with pytest.raises(InputError, match=r"line 7, column 2.*'01' is not a string of 3 bits"):
        read_states(saved(csv(frame)))


@pytest.mark.parametrize("chosen", [{}, {"columns": "dose"}])
@pytest.mark.parametrize("dose", ["1000.0", "1.0e3", "1.00000E+12"])
def test_real_numbers_of_zeros_and_ones_are_no_strings(saved, dose, chosen):
    doses = [dose.replace("0", "1", n % 2) for n in range(8)]
    path = saved("id,dose\n" + "".join(f"s{n},{x}\n" for n, x in enumerate(doses)))
    assert read_states(path, **chosen).values.tolist() == [[float(x)] for x in doses]


def test_strings_that_a_spreadsheet_rounded_are_no_states(saved):
    with pytest.raises(InputError, match="dropped leading zeros"):
        read_states(saved("id,s\n1,1.01101E+11\n2,1101100101\n3,1.11001E+11\n4,11011001010\n"))


def test_a_sheets_numbers_suit_either_decimal_sign(tmp_path):
    pd.DataFrame({"a": [0.5, 1.234], "b": ["2,5", 3]}).to_excel(path := tmp_path / "a.xlsx")
    assert read_numbers(path, decimal=",").values.tolist() == [[0.5, 2.5], [1.234, 3]]


def test_a_code_for_a_column_that_is_not_read(saved):
    path = saved(csv(FRAME))
    assert read_binary(path, missing_codes="q1=9", drop="q1").names == ("q2", "q3")
    with pytest.raises(InputError, match=r"What is read of .* no column 'age'.* such as 'q2'"):
        read_binary(path, missing_codes="age=9", drop="q1")
