"""Files as other tools write them give the right measure, or are refused by name."""

import gzip
import io
import itertools
import struct
import sys
from pathlib import Path

import h5py
import numpy as np
import openpyxl
import pandas as pd
import pytest
import scipy.io
import scipy.sparse

from olmcore._errors import InputError
from olmcore.data import _limits, list_arrays, read_binary, read_numbers, read_states, read_table

BITS = np.random.default_rng(0).integers(0, 2, (24, 4))
SHARES = np.unique(BITS, axis=0, return_counts=True)[1] / len(BITS)
FRAME = pd.DataFrame(BITS, columns=list("abcd"))
LABELS = np.arange(24.0)[:, None] % 2
SEQUENCES = ["".join("AC"[bit] for bit in row) for row in BITS]


def lines(rows, sep=" "):
    return "".join(sep.join(map(str, row)) + "\n" for row in rows)


def written(write, *args, **options):
    file = io.BytesIO()
    write(file, *args, **options)
    return file.getvalue()


def matlab_object(name, kind):
    """Return a version 5 variable like those that MATLAB writes for strings, tables and dates."""

    def part(part_type, body):
        return struct.pack("<II", part_type, len(body)) + body + bytes(-len(body) % 8)

    handle = written(scipy.io.savemat, {"h": np.ones((6, 1), np.uint32)})[128:]
    names = b"".join(part(1, text.encode()) for text in (name, "MCOS", kind))
    return part(14, part(6, struct.pack("<II", 17, 0)) + names + handle)


def hdf5(fill, header=b"MATLAB 7.3 MAT-file"):
    file = io.BytesIO()
    with h5py.File(file, "w", userblock_size=512 if header else 0) as root:
        fill(root)
    return header + file.getvalue()[len(header) :]


def put(group, name, kind, values=None):
    item = group.create_group(name) if values is None else group.create_dataset(name, data=values)
    item.attrs["MATLAB_class"] = np.bytes_(kind)
    return item


def sparse_73(root):
    matrix, group = scipy.sparse.csc_array(BITS * 1.0), put(root, "x", "double")
    group.attrs["MATLAB_sparse"] = np.uint64(len(BITS))
    group["data"], group["ir"] = matrix.data, matrix.indices.astype(np.uint64)
    group["jc"] = matrix.indptr.astype(np.uint64)
    put(root, "labels", "double", LABELS.T)


def nested_73(root):
    put(put(root, "data", "struct"), "X", "double", BITS.T * 1.0)
    store = root.create_group("#refs#")
    refs = [put(store, key, "double", x.T).ref for key, x in {"a": LABELS, "b": BITS}.items()]
    put(root, "c", "cell", np.array([refs], h5py.ref_dtype))
    put(root, "s", "struct")["x"] = np.array([refs], h5py.ref_dtype)
    put(root, "when", "datetime", np.ones((1, 6), np.uint32))


def complex_73(root):
    put(root, "z", "double", np.zeros((1, 24), [("real", float), ("imag", float)]))


def cells(*items):
    array = np.empty((1, len(items)), object)
    array[0, :] = items
    return array


def fasta(name=lambda i: f"s{i}", spell=str):
    return "".join(f">{name(i)}\n{spell(each)}\n" for i, each in enumerate(SEQUENCES))


def stockholm(*spans):
    blocks = [lines((f"s{i}", each[span]) for i, each in enumerate(SEQUENCES)) for span in spans]
    return "# STOCKHOLM 1.0\n#=GF ID x\n" + "\n".join(blocks) + "//\n"


OCTAVE = "# Created by Octave 7.3.0\n# name: {}\n# type: {}\n"
ARFF = "% votes\n@relation r\n" + "".join(f"@attribute c{j} {{'n','y'}}\n" for j in range(4))
ARFF += "@data\n" + lines(np.array(["'n'", "'y'"])[BITS], ",")
R_NAMES = ["1", "1.1", *range(3, 25)]
WORKSPACE = written(scipy.io.savemat, {"data": {"X": BITS, "who": "me"}, "labels": LABELS})
OBJECTS = b"".join(matlab_object(f"my_{kind}", kind) for kind in ("string", "table", "datetime"))

READ = {
    "annotated.a3m": (">ss_pred PSIPRED\nCHHC\n>ss_conf\n9876\n" + fasta(), ""),
    "plain.fasta": (fasta(), ""),
    "told.fasta": (fasta(), "--no-header"),
    "families.fasta": (fasta(name=lambda i: f"fam{i % 2}"), ""),
    "wrapped.fa": (fasta(spell=lambda x: f"{x[:3].lower()}\r\n{x[3:]}\r\n"), ""),
    "wide.fa": (fasta().encode("utf-16"), ""),
    "packed.fa.gz": (gzip.compress(fasta().encode()), ""),
    "plain.sto": (stockholm(slice(4)), "--no-header"),
    "interleaved.sto": (stockholm(slice(3), slice(3, 4)), ""),
    "two_headers.csv": ("p,p,q,q\nu,v,u,v\n" + lines(BITS, ","), ""),
    "nominal.arff": (ARFF, ""),
    "dense.mtx": (written(scipy.io.mmwrite, BITS), "--missing keep"),
    "coordinate.mtx": (written(scipy.io.mmwrite, scipy.sparse.coo_array(BITS)), ""),
    "frame.parquet": (FRAME.set_axis([f"r{i}" for i in range(24)]).to_parquet(), ""),
    "types.parquet": (FRAME.astype({"a": bool, "b": str, "c": "category"}).to_parquet(), ""),
    "struct.mat": (WORKSPACE, "--array data.X"),
    "struct_by_name.mat": (WORKSPACE, "--array data"),
    "cells.mat": (written(scipy.io.savemat, {"c": cells("name", BITS)}), ""),
    "objects.mat": (written(scipy.io.savemat, {"X": BITS}) + OBJECTS, ""),
    "sparse73.mat": (hdf5(sparse_73), "--array x"),
    "struct73.mat": (hdf5(nested_73), "--array data.X"),
    "cells73.mat": (hdf5(nested_73), "--array c{2}"),
    "structs73.mat": (hdf5(nested_73), "--array s(2).x"),
    "octave.mat": (OCTAVE.format("X", "matrix") + "# rows: 24\n" + lines(BITS), "--header"),
    "resampled.txt": (
        '"V1" "V2" "V3" "V4"\n' + lines([f'"{n}"', *x] for n, x in zip(R_NAMES, BITS, strict=True)),
        "--threshold 0.5",
    ),
    "unquoted.txt": ("a b c d\n" + lines([n, *x] for n, x in zip(R_NAMES, BITS, strict=True)), ""),
    "digits.dat": (lines(2 * BITS, ""), ""),
    "unpadded.dat": (lines(BITS + 1, ""), "--separator digits"),
    "few_dots.csv": (FRAME.to_csv(index=False) + "1,.,0,1\n", "--missing drop"),
    "many_dots.csv": (FRAME.to_csv(index=False) + "1,.,0,1\n" * 20, "--missing drop"),
}


def save(name, contents):
    Path(name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
    return name


@pytest.fixture(autouse=True)
def _in_an_empty_folder(olmcore):
    pass


@pytest.mark.parametrize("name", READ)
def test_the_right_table_is_measured(olmcore, name):
    contents, flags = READ[name]
    (result,) = olmcore.json(f"relevance {save(name, contents)} {flags}")["results"]
    assert (result["n_samples"], result["n_variables"]) == BITS.shape
    assert result["resolution"] == pytest.approx(-SHARES @ np.log(SHARES))


REFUSED = {
    "Octave text with the uint8 matrix 'I'": OCTAVE.format("I", "uint8 matrix") + "# ndims: 2\n",
    "Octave text with the sparse matrix": OCTAVE.format("S", "sparse matrix") + "1 1 1\n2 1 1\n",
    "Octave's binary format": b"Octave-1-L\0\x01\0\0\0X",
    "Octave's HDF5": hdf5(lambda f: f.create_group("X").attrs.create("OCTAVE_NEW_FORMAT", 1), b""),
    "Stata file. In Stata": written(FRAME.to_stata),
    "a Stata file": written(FRAME.to_stata, version=118),
    "SPSS": b"$FL2@(#) IBM SPSS" + bytes(99),
    "an R file": gzip.compress(b"X\n\0\0\0\x03\0\x04\x02\x02"),
    "write.csv": gzip.compress(b"RDX3\nX\n\0\0\0\x03"),
    "MClust": b"%%BEGINHEADER\n% T-file\n%%ENDHEADER\n\0\0\x01\x02",
    "qbsolv": "c a model\np qubo 0 2 2 1\n0 0 1\n1 1 0\n0 1 1\n",
    "Clustal": "CLUSTAL W (1.83)\n\na ACGT\nb ACGA\n",
    "PHYLIP": " 2 4\nfirst     ACGT\nsecond    ACGA\n",
    "PIR": ">P1;a\nlysozyme\nACGT*\n>P1;b\nlysozyme\nACGA*\n",
    "MSF": "!!AA_MULTIPLE_ALIGNMENT 1.0\n\n x MSF: 4 Type: P ..\n\n//\na ACGT\nb ACGA\n",
    "VCF": "##fileformat=VCFv4.2\n#CHROM\tPOS\ts1\n1\t5\t0/1\n1\t9\t1/1\n",
    "sequence 1 ('blank') has 0 sites": ">blank\n" + fasta(),
    "line 32: more cells than attributes": ARFF + "y,n,n,y,{5}\n",
    "complex matrix 'z'": hdf5(complex_73),
    "the table 'my_table' cannot be read": written(scipy.io.savemat, {"y": LABELS}) + OBJECTS,
    "the cell array 'c' cannot": written(scipy.io.savemat, {"c": cells("a", "b"), "y": LABELS}),
    "sequence 25 ('short') has 3 sites": fasta() + ">short\nACA\n",
    "has '!' at site 2": fasta() + ">odd\nA!CA\n",
    "2 Stockholm alignments": stockholm(slice(4)) * 2,
    "line 4: this ARFF": "@relation r\n@attribute a {x,y}\n@data\nz\n",
    "holds lists": pd.DataFrame({"a": [[1], [2]]}).to_parquet(),
    "missing cell": FRAME.to_csv(index=False) + "1,.,0,1\n" * 20,
    "strings of digits": lines(BITS, "") + "1200\n",
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refusal_names_the_cause_and_blames_no_sound_file(olmcore, cause):
    message = olmcore.error(f"relevance {save('file.mat', REFUSED[cause])}")
    assert cause in message and "corrupt" not in message


@pytest.mark.parametrize("text", [">5,<5\n0,1\n1,1\n", ">50K\n1\n0\n1\n"])
def test_a_header_may_begin_like_fasta(text):
    assert read_binary(save("t.csv", text), header=True).names[0].startswith(">")


def test_the_account_names_what_was_taken_and_left():
    assert list_arrays(save("w.mat", WORKSPACE)) == ("data.X", "labels")
    assert read_table("w.mat", array="X", drop="2-3").description.endswith(
        "took columns 1, 4, left columns 2-3; from 'data.X'; "
        "left in the file: 'labels', the text 'data.who'"
    )
    with pytest.raises(InputError, match=r"'data\.X', 'labels'\. Choose"):
        read_table("w.mat")


def test_a_number_that_is_also_a_name_is_refused_among_words(olmcore):
    save("t.csv", "group,score,1\n" + "a,0,1\nb,1,0\nc,0,0\n" * 4)
    line = "relevance t.csv --header --columns 1"
    assert "name of column 3 and the number of column 1 ('group')" in olmcore.error(line)
    (result,) = olmcore.json("relevance t.csv --header --columns #1")["results"]
    assert result["resolution"] == pytest.approx(np.log(3))


def test_a_number_among_numbered_columns_means_the_name_and_says_so(olmcore):
    save("t.csv", "group,1,2\n" + "a,0,1\nb,1,0\nc,0,0\n" * 4)
    line = "relevance t.csv --header --columns 1"
    assert "name of column 2, not as the number of column 1 ('group')" in olmcore.run(line).stderr
    assert olmcore.json(line)["results"][0]["n_states"] == 2


def test_a_frequent_placeholder_is_asked_about(olmcore):
    save("t.csv", FRAME.to_csv(index=False) + "1,-,0,1\n" * 20)
    assert "column 2 ('b'): '-' is unlike" in olmcore.error("relevance t.csv")
    (row,) = olmcore.json("relevance t.csv --missing-codes - --missing drop")["results"]
    assert row["n_samples"] == len(FRAME)


def test_row_names_are_no_features(olmcore):
    save("r.txt", READ["resampled.txt"][0])
    assert olmcore.json("imax fit r.txt r.txt --classes 2 --null 0")["n_features"] == [4, 4]


@pytest.mark.parametrize("write", [pd.DataFrame.to_csv, pd.DataFrame.to_parquet])
@pytest.mark.parametrize("order", [np.arange(24)[::-1], np.arange(24) * 5 % 24])
def test_the_index_names_the_rows(write, order):
    write(FRAME.iloc[order], "frame")
    table = read_numbers("frame")
    assert table.row_names == tuple(map(str, order))
    assert np.array_equal(table.values, BITS[order])


def test_missing_cells_and_words_of_declared_columns():
    frame = pd.DataFrame({"n": pd.array([2**60 + 1, None], "Int64"), "w": [None, "\u00e9"]})
    table = read_table(
        save("t.parquet", frame.assign(x=[np.nan, 0.5]).to_parquet()), missing="keep"
    )
    assert table.values.tolist() == [[str(2**60 + 1), None, None], [None, "\u00e9", 0.5]]
    text = "@RELATION r\n@ATTRIBUTE 'a b' REAL\n@attribute w {\u00e9, o}\n@DATA\n?,\u00e9\n1.5,?\n"
    table = read_table(save("t.arff", text), missing="keep")
    assert (table.names, table.values.tolist()) == (("a b", "w"), [[None, "\u00e9"], [1.5, None]])


def test_letters_are_never_taken_for_words():
    table = read_states(save("a.fa", ">x one\nNy.?\n>y\nYn-T\n"))
    assert (table.row_names, table.alphabet) == (("x one", "y"), "-?NTY")
    assert table.values.tolist() == [[2, 4, 0, 1], [4, 2, 0, 3]]
    assert read_table("a.fa", columns="2-3").values.tolist() == [["Y", "-"], ["N", "-"]]
    with pytest.raises(InputError, match="is an alignment"):
        read_binary("a.fa")


@pytest.mark.parametrize(
    ("name", "shape", "resolution"),
    [
        ("WW_domain_MSA.fasta", (17233, 31), 8.010359),
        ("PF00014-alignment.faa", (4915, 53), 7.975936),
        ("fn3.sto", (98, 117), np.log(98)),
    ],
)
def test_real_alignments(olmcore, shared_file, name, shape, resolution):
    (result,) = olmcore.json("relevance", shared_file(name))["results"]
    assert (result["n_samples"], result["n_variables"]) == shape
    assert result["resolution"] == pytest.approx(resolution, abs=1e-6)


@pytest.mark.parametrize("name", ["string_v7.mat", "tables_v7.mat", "time_v7.mat"])
def test_real_workspaces(shared_file, name):
    table = read_numbers(shared_file(name))
    assert np.array_equal(table.values, np.eye(4)) and "left in the file" in table.description


@pytest.mark.parametrize(("name", "module"), [("plain.fasta", "Bio"), ("frame.parquet", "pyarrow")])
def test_a_missing_extra_is_named(monkeypatch, name, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=r"pip install (biopython|pyarrow)$"):
        read_table(save(name, READ[name][0]))


@pytest.mark.parametrize(
    "contents",
    [
        "%%MatrixMarket matrix coordinate real general\n1000 1000 1\n1 1 1\n",
        "%%MatrixMarket matrix coordinate real general\n2 2 1000000\n1 1 1\n",
        pd.DataFrame({"a": np.zeros(10**5, bool)}).to_parquet(),
        written(scipy.io.savemat, {"s": {"x": np.zeros(10**5)}}, do_compression=True),
    ],
    ids=["shape", "entries", "parquet", "struct"],
)
def test_the_limit_holds_for_every_format(monkeypatch, contents):
    monkeypatch.setattr(_limits, "MAX_BYTES", 10**5)
    with pytest.raises(InputError, match="more than the limit"):
        read_table(save("large", contents))


def test_formulas_need_their_values_and_styles_are_no_cells():
    book = openpyxl.Workbook()
    for number, row in enumerate(BITS.tolist(), 1):
        book.active.append([*row, f"=A{number}"])
    book.active.cell(2**20, 100).number_format = "0.0"
    book.save("book.xlsx")
    with pytest.raises(InputError, match="row 1, column 5: a formula"):
        read_binary("book.xlsx", missing="drop")
    assert np.array_equal(read_binary("book.xlsx", drop=5).values, BITS)


J = np.array([[0, 1, -2, 0], [1, 0, 1, 1], [-2, 1, 0, 2], [0, 1, 2, 0]])
H = np.array([1, 0, -1, 0])
EDGES = np.array([(i, j, J[i, j]) for i, j in itertools.combinations(range(4), 2) if J[i, j]])
FROM_1 = EDGES + np.array([1, 1, 0])
R_MATRIX = '"a" "b" "c" "d"\n' + lines([f'"{n}"', *row] for n, row in zip("abcd", J, strict=True))

MODELS = {
    "from 0": (lines(EDGES), "", "numbered from 0", -5),
    "from 1": ("# i j J\n" + lines(FROM_1), "", "numbered from 1", -5),
    "header": ("source,target,weight\n" + lines(FROM_1, ","), "", "5 pairs", -5),
    "value first": ("weight,i,j\n" + lines(FROM_1[:, [2, 0, 1]], ","), "", "5 pairs", -5),
    "J first": ("J,i,j\n" + lines(FROM_1[:, [2, 0, 1]], ","), "", "5 pairs", -5),
    "counts": ("4 5\n" + lines(FROM_1), "", "line of counts", -5),
    "one count": ("4\n" + lines(EDGES, "\t"), "", "line of counts", -5),
    "sizes": ("4 4 5\n" + lines(FROM_1), "", "line of counts", -5),
    "both ways": (lines([*EDGES, *EDGES[:, [1, 0, 2]]]), "", "counted once", -5),
    "names": (lines(("pqrs"[i], "pqrs"[j], x) for i, j, x in EDGES), "", "named spins", -5),
    "array": (written(np.save, EDGES * 1.0), "", "edge list", -5),
    "negated": (lines(EDGES * [1, 1, -1]), "--negate", "negated", -5),
    "with fields": (lines([*EDGES, (0, 0, 1), (2, 2, -1)]), "", "paired with itself", -7),
    "vector": (lines(np.r_[H, J[np.triu_indices(4, 1)]][:, None] * 1.0), "", "4 fields", -7),
    "octave": (
        OCTAVE.format("J", "matrix") + lines(J) + OCTAVE.format("h", "matrix") + lines([H]),
        "",
        "from 'J', 'h'; taken",
        -7,
    ),
    "struct": (written(scipy.io.savemat, {"m": {"J": J, "h": H}}), "", "from 'm.J'", -7),
    "R": (R_MATRIX, "--fields h.txt", "E = -sum", -7),
}


@pytest.mark.parametrize("case", MODELS)
def test_couplings_as_other_tools_write_them(olmcore, case):
    contents, flags, account, ground = MODELS[case]
    save("h.txt", '"x"\n"c" -1\n"a" 1\n"b" 0\n"d" 0\n')
    line = f"ising curve --couplings {save('j', contents)} --at 1 {flags}"
    result = olmcore.json(line)
    assert (result["n_spins"], result["ground_energy"]) == (4, ground)
    assert result["resolution"] == pytest.approx({-5: 1.441126, -7: 0.687029}[ground], abs=1e-6)
    assert account in olmcore.run(line).stderr


def test_three_edges_may_be_a_matrix(olmcore):
    edges = "0 1 1.0\n0 2 -1.0\n1 2 2.0\n"
    assert "--layout edges" in olmcore.error(f"ising curve --couplings {save('j', edges)}")
    save("dimod", "# vartype=SPIN\n" + edges)
    for source in ("j --layout edges --negate", "dimod"):
        assert olmcore.json(f"ising curve --couplings {source}")["ground_energy"] == -4


def test_one_edge_may_be_a_vector(olmcore):
    assert "--layout vector" in olmcore.error(f"ising curve --couplings {save('j', '1 3 -1')}")
    save("j", "i j value\n1 3 -1\n")
    account = olmcore.run("ising curve --couplings j").stderr
    assert "2 spins, an edge list of 1 pair, the spins that it names: 1, 3" in account


def test_numbering_and_coding(olmcore):
    save("j", "# vartype=BINARY\n" + lines(FROM_1))
    result = olmcore.json("ising curve --couplings j --first-spin 0")
    assert (result["n_spins"], result["coding"]) == (5, "binary")
    np.savez("j.npz", couplings=J, coding="binary", names=list("abcd"), format_version=1)
    assert olmcore.json("ising curve --couplings j.npz")["coding"] == "binary"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("4 6\n" + lines(FROM_1), "counts 4 6"),
        (lines([*EDGES, (1, 0, 7)]), "line 6, column 3: '7' is a second value"),
        (lines([*EDGES, (0, 3, "NA")]), "line 6, column 3: the coupling is missing"),
        (lines([*EDGES, ("NA", 3, 1)]), "line 6, column 1: the spin is missing"),
        (lines([*EDGES, (0, 2.5, 1)]), "line 6, column 2: the spin cannot be '2.5'"),
        ("999999999 5\n" + lines(EDGES), "999,999,999 spins"),
    ],
)
def test_bad_edge_lists(olmcore, text, cause):
    assert cause in olmcore.error(f"ising curve --couplings {save('j', text)}")
