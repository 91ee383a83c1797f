"""Text as people save it reads like the clean file, or is refused with a place and a remedy."""

import csv
import gzip
import io
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from olmcore._errors import InputError, OlmcoreWarning
from olmcore.data import read_binary, read_numbers, read_states, read_table
from olmcore.data._tables import text as _text

BITS = [[0, 1, 1], [1, 0, 0], [0, 0, 1], [1, 1, 0]]
BODY = "0,1,1\n1,0,0\n0,0,1\n1,1,0\n"
CLEAN = "a,b,c\n" + BODY
LINES = BODY.replace(",", "")

SAME_BITS = {
    "clean": CLEAN,
    "no header": BODY,
    "no last newline": CLEAN[:-1],
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", " | "),
    "spaces": CLEAN.replace(",", "   "),
    "comma and tab": CLEAN.replace(",", ",\t"),
    "stray spaces": CLEAN.replace(",", " , ").replace("\n", " \t\n"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "bom": BODY.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-be"),
    "windows-1252": CLEAN.replace("a", "caf\u00e9").encode("cp1252"),
    "dos end of file": CLEAN + "\x1a",
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "title": "Votes, by day\nExported 2020-01-01\n\n" + CLEAN,
    "title as wide as the table": "Votes, by day, 1984\n\n" + CLEAN,
    "padded title": "Votes,,\n,,\n" + CLEAN,
    "title without a header": "Votes of 1984\n" + BODY,
    "title over spaces": "Votes by day\n" + CLEAN.replace(",", " "),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,\n"),
    "comments": "# it's 5\" wide\n#note\n" + BODY + "# the end, at, last\n",
    "header in a comment": "# " + CLEAN,
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": "a,b,c\n" + BODY.replace("\n", ",\n"),
    "empty first column": "".join(f",{line}\n" for line in CLEAN.split()),
    "quotes": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.split()),
    "line break in the header": '"a\nfirst",b,c\n' + BODY,
    "pandas index": pd.DataFrame(BITS, columns=list("abc")).to_csv(),
    "pandas defaults": pd.DataFrame(BITS).to_csv(),
    "pandas shuffled": pd.DataFrame(BITS, index=[7, 2, 9, 4], columns=list("abc")).to_csv(),
    "R write.csv": '"","a","b","c"\n"w",0,1,1\n"x",1,0,0\n"u",0,0,1\n"z",1,1,0\n',
    "R write.table": '"a" "b" "c"\n"1" 0 1 1\n"2" 1 0 0\n"3" 0 0 1\n"4" 1 1 0\n',
    "spins": CLEAN.replace("1", "+1").replace("0", "\u22121"),
    "floats": CLEAN.replace("0", "0.0").replace("1", "1.0e+00"),
    "decimal commas": CLEAN.replace(",", ";").replace("0", "0,0").replace("1", "1,0"),
    "yes and no": "a,b,c\nn,Y,yes\ny,No,N\nNO,n,y\nYes,y,n\n",
    "true and false": BODY.replace("1", "TRUE").replace("0", "false"),
    "a coding for each column": "n,T,1\ny,F,-1\nn,F,1\ny,T,-1\n",
    "names that are also values": "x,y,z\n" + BODY.replace("1", "y").replace("0", "n"),
    "bit lines": LINES,
    "bit lines under a title": "Votes of the court\n\n" + LINES.replace("\n", " \r\n"),
    "bit lines kept as text": 'state\n"011"\n\'100\n="001"\n110\n',
    "bit strings beside an index": ",state\n0,011\n1,100\n2,001\n3,110\n",
}


@pytest.mark.parametrize("read", [read_binary, read_states])
@pytest.mark.parametrize("case", SAME_BITS)
def test_reads_like_the_clean_file(saved, read, case):
    values = read(saved(SAME_BITS[case])).values
    assert (values.tolist(), values.dtype) == (BITS, np.uint8)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0,5;1,25\n2;-3,5\n", [[0.5, 1.25], [2, -3.5]]),
        ("0,5 1,25\n2,0 -3,5\n", [[0.5, 1.25], [2, -3.5]]),
        ('x,y\n"0,5","1,25"\n', [[0.5, 1.25]]),
        ("x;y\n1.234;0,5\n1.234,5;1,250\n", [[1234, 0.5], [1234.5, 1.25]]),
        ('x,y\n"1,234",0.5\n"1,234.5",1.250\n', [[1234, 0.5], [1234.5, 1.25]]),
        ("x;y\n1 234,5;1\u00a0000\n", [[1234.5, 1000]]),
        ("1.234,2.345\n3.456,4.567\n", [[1.234, 2.345], [3.456, 4.567]]),
        ("time\n0,5\n1,25\n3\n", [[0.5], [1.25], [3]]),
        ("0,5\n1,05\n", [[0.5], [1.05]]),
        ("unit,tick\n3,25\n4,7\n", [[3, 25], [4, 7]]),
        ("0,1\n1,0\n", [[0, 1], [1, 0]]),
        ("3,-2\n4,1\n", [[3, -2], [4, 1]]),
        ("Cell 4, day 2\n\nt\n0.5\n0.75\n", [[0.5], [0.75]]),
        ("0.5, 0.75, 2\n", [[0.5, 0.75, 2]]),
        ("7\n", [[7]]),
        ("1\n10\n100\n", [[1], [10], [100]]),
        ("x,y\n007,5\n010,6\n", [[7, 5], [10, 6]]),
        (",0,1\n0,0.5,2\n1,1.5,3\n", [[0.5, 2], [1.5, 3]]),
        ("0,1,2,3\n1,0,0,1\n0,1,1,1\n", [[1, 0, 0, 1], [0, 1, 1, 1]]),
    ],
)
def test_numbers(saved, text, expected):
    values = read_numbers(saved(text)).values
    assert (values.tolist(), values.dtype) == (expected, np.float64)


@pytest.mark.parametrize(
    ("text", "question", "answer", "expected"),
    [
        ("3,25\n4,7\n", "`separator='none'`", {"separator": "none"}, [[3.25], [4.7]]),
        ("3,25\n4,7\n", "`separator=','`", {"separator": ","}, [[3, 25], [4, 7]]),
        ("a;b\n1,234;5\n", "line 2, column 1.*`decimal", {"decimal": ","}, [[1.234, 5]]),
        ("a;b\n1.234;5\n", "line 2, column 1.*`decimal", {"decimal": ","}, [[1234, 5]]),
        ("0,1,2\n.5,.1,.2\n", "line 1.*`header=True`", {"header": True}, [[0.5, 0.1, 0.2]]),
        ("0,1,2\n5,3,4\n", "line 1.*`header=False`", {"header": False}, [[0, 1, 2], [5, 3, 4]]),
        ("1990,1995,2000\n5,3,4\n", "`header=True`", {"header": True}, [[5, 3, 4]]),
        ("2,4,8\n1,3,7\n", "`header=True`", {"header": True}, [[1, 3, 7]]),
        ("0\n0.5\n0.7\n", "`header=True`", {"header": True}, [[0.5], [0.7]]),
        ("110\n101\n", "`separator='bits'`", {"separator": "bits"}, [[1, 1, 0], [1, 0, 1]]),
        (",a\n0,5\n0,6\n", "`drop=1`", {"drop": 1}, [[5], [6]]),
        (",a\n0,5\n0,6\n", "`columns='1-'`", {"columns": "1-"}, [[0, 5], [0, 6]]),
    ],
)
def test_ambiguity_is_asked_about_and_the_answer_works(saved, text, question, answer, expected):
    with pytest.raises(InputError, match=rf"table\.csv.*{question}"):
        read_numbers(saved(text))
    assert read_numbers(saved(text), **answer).values.tolist() == expected


@pytest.mark.parametrize("read", [read_binary, read_states])
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("\n \n# nothing\n", "no rows"),
        ("a,b,c\n", "`header=True`"),
        ("''''\n", "`header=True`"),
        (CLEAN + "1,0\n", "line 6: 2 cells, where line 1 has 3"),
        (CLEAN + "1,0,1,1\n" + BODY, "line 6: 4 cells"),
        ("1,0\n" + BODY, "line 1: 2 cells"),
        ("a,b\n" + BODY, "line 1: 2 cells"),
        ("y,n\n" + BODY.replace("1", "y").replace("0", "n"), "line 1: 2 cells"),
        ("a,b\n1,0\n1\n0,1\n", "line 3: 1 cell"),
        ("1 0 1\n1 1 1\n0\n1\n", "line 1: 3 cells"),
        ("green\nred,big\nblue,big\nred,big\n", "line 1: 1 cell"),
        ("a\tb\n1\t\n0\t\n1\t\n1\t1\n", "3 missing cells"),
        (CLEAN + "Source: a survey\n", "line 6: 1 cell"),
        (CLEAN + "Total,2,2\n", "line 6, column 1.*'Total'"),
        (CLEAN + CLEAN, "line 6: the header is repeated"),
        (CLEAN + '1,0,"1\n' + BODY, "line 6: a quotation mark"),
        (CLEAN + "1,O,1\n", r"line 6, column 2 \('b'\): 'O'"),
        ("1,O,1\n" + BODY, "line 1.*`header=True`"),
        (CLEAN + "1,-,1\n0,-,1\n", "line 6, column 2.*'-'"),
        (CLEAN + "#N/A,0,1\n", "1 missing cell in 1 row, the first at line 6, column 1"),
        (CLEAN + "1,0.5,1\n", "line 6, column 2.*'0.5'.*`threshold"),
        (CLEAN + "1,inf,1\n", "line 6, column 2.*'inf'"),
        (CLEAN + "1,0\0,1\n", "line 6: the byte 0x00"),
        ("a;b\n0,5;1\n0.5;1\n", "line 3, column 1.*decimal sign"),
        ("11\n100\n1\n110\n", "line 1: '11'.*leading zeros"),
        (LINES + "01\n", "line 5: '01' is not a string of 3 bits"),
        (LINES + "0x1\n", "line 5: '0x1'"),
        (LINES + "021\n", "line 5: '021'"),
        ("0x1\n" + LINES, "line 1"),
        ("1.01101E+19\n1.10101E+18\n", "line 1, column 1"),
        (CLEAN.encode("utf-16")[:-1], "`encoding"),
    ],
)
def test_damage_is_named(saved, read, text, message):
    with pytest.raises(InputError, match=rf"table\.csv.*{message}"):
        read(saved(text))


@pytest.mark.parametrize(
    ("name", "encoding"), [("\u0434\u0430", "cp1251"), ("\u7968", "shift_jis")]
)
def test_a_named_encoding(saved, name, encoding):
    path = saved(CLEAN.replace("a", name).encode(encoding))
    assert read_binary(path, encoding=encoding).names == (name, "b", "c")
    with pytest.raises(InputError, match="not text in utf-8"):
        read_binary(path, encoding="utf-8")
    with pytest.raises(InputError, match="encoding must be"):
        read_binary(path, encoding="hex")


def test_a_header_over_words(saved):
    body = "cat,red\ndog,blue\ncat,blue\ndog,red\n" * 5
    assert read_table(saved("pet,colour\n" + body)).names == ("pet", "colour")
    assert read_table(saved(body)).values.shape == (20, 2)
    with pytest.raises(InputError, match="`header=True` or `header=False`"):
        read_table(saved("bird\ncat\ndog\ncat\ndog\n"))


def test_the_description_says_what_was_read(saved):
    table = read_binary(saved("Votes\n,a,b\n0,y,n\n\n1,?,n\n2,n,y\n"), missing="drop")
    assert table.description == (
        "2 rows, 2 columns, a header, coded y/n; 1 title line skipped; index column skipped; "
        "1 blank or comment line skipped; 1 row with missing cells dropped"
    )
    assert "0, 1, taken as data" in read_binary(saved("0,1\n1,1\n")).description
    assert read_binary(saved(",1,1,\n,0,1,\n")).description.endswith("2 empty columns skipped")


@pytest.mark.parametrize("width", [1, 2])
def test_pandas_numbers_above_a_scale_that_lacks_them_are_asked_about(saved, width):
    answers = np.random.default_rng(0).integers(1, 6, (200, width))
    with pytest.raises(InputError, match="`header=True` or `header=False`"):
        read_states(saved(pd.DataFrame(answers).to_csv(index=False)))
    answers[0] = range(width)
    answers[5, 0] = 0
    table = read_states(saved(pd.DataFrame(answers).to_csv(index=False, header=False)))
    assert np.array_equal(table.values, answers)


def test_a_blank_within_one_column_may_be_a_missing_cell(saved):
    with pytest.warns(OlmcoreWarning, match="1 blank line.*line 4. Write NA"):
        assert read_states(saved("size\n3\n4\n\n3\n")).values.tolist() == [[3], [4], [3]]
    with warnings.catch_warnings(action="error"):
        for text in ("size\n\n3\n4\n# note\n3\n\n", "size\n3\n\n4\n\n3\n"):
            assert len(read_states(saved(text)).values) == 3


@pytest.mark.parametrize("block", [64, 1000, 2**19])
@pytest.mark.parametrize("style", ["%d", "%+d", "%.17g"])
def test_blocks_and_fast_routes_agree_with_numpy(tmp_path, monkeypatch, block, style):
    monkeypatch.setattr(_text, "_BLOCK", block)
    rng = np.random.default_rng(0)
    expected = rng.normal(size=(900, 7)) if "g" in style else rng.integers(0, 10, (900, 7))
    path = tmp_path / "long.txt"
    np.savetxt(path, expected, style, ",", "\r\n", header="a,b,c,d,e,f,g")
    assert np.array_equal(read_numbers(path).values, expected)
    assert np.array_equal(read_numbers(path, columns="g,b").values, expected[:, [6, 1]])
    path.write_bytes(path.read_bytes() + b"1,2\r\n")
    with pytest.raises(InputError, match="line 902: 2 cells"):
        read_numbers(path)


def test_late_evidence_settles_the_decimal_sign(saved, monkeypatch):
    monkeypatch.setattr(_text, "_BLOCK", 4096)
    text = "a\tb\n" + "".join(f"1.{i:03}\t{i}\n" for i in range(1000)) + "0,5\t1\n"
    assert read_numbers(saved(text)).values[:, 0].tolist() == [*range(1000, 2000), 0.5]


def test_many_reals_with_decimal_commas(saved, monkeypatch):
    monkeypatch.setattr(_text, "_BLOCK", 2**14)
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(900, 4)).round(3) * [1, 1, 1, 0])
    path = saved(frame.to_csv(sep=";", decimal=","))
    assert np.array_equal(read_numbers(path).values, frame.to_numpy())


WORD = st.text('abc ,;"\n\u00e9', max_size=5).map(lambda text: f"w{text}w")
REUSING_THE_FOLDER = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


@REUSING_THE_FOLDER
@given(
    st.lists(st.tuples(WORD, st.integers(-99, 99), WORD), min_size=1, max_size=8),
    st.sampled_from(",;\t|"),
)
def test_what_the_csv_module_writes_comes_back(saved, rows, delimiter):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, quoting=csv.QUOTE_NONNUMERIC).writerows(
        [("p", "q", "r"), *rows]
    )
    assert read_table(saved(text.getvalue())).values.tolist() == [list(row) for row in rows]


@REUSING_THE_FOLDER
@given(st.text('012,;. \t\n\n"#?ya-', max_size=30))
def test_any_text_is_read_or_refused(saved, text):
    for read in (read_table, read_binary, read_states, read_numbers):
        try:
            values = read(saved(text)).values
        except InputError as error:
            assert "table.csv" in str(error)
        else:
            assert values.ndim == 2 and values.size


@pytest.mark.parametrize(
    ("names", "encoding"),
    [
        (("a", "b", "Δt"), "utf-8"),
        (("é", "größe", "µ"), "utf-8"),
        (("a", "b", "µV"), "cp1252"),
        (("a", "b", "Δt"), "utf-16-be"),
    ],
)
@pytest.mark.parametrize("n_rows", [2, 3, 20])
def test_a_short_table_keeps_its_names(saved, names, encoding, n_rows):
    text = ",".join(names) + "\n" + "1,0,1\n" * n_rows
    assert read_binary(saved(text.encode(encoding))).names == names


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_only_accent_may_come_last(saved, encoding):
    text = "name,n\n" + "tea,1\nmilk,2\n" * 30_000 + "café,3\n"
    assert read_numbers(saved(text.encode(encoding)), columns="n").values[-1] == 3
