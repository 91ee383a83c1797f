import gzip
import io
import os
import pickle
import struct
import tracemalloc
import zipfile

import h5py
import numpy as np
import openpyxl
import pytest
import scipy.io
import scipy.sparse

from olmcore._errors import InputError
from olmcore.data import (
    _limits,
    list_arrays,
    read_binary,
    read_numbers,
    read_states,
    read_table,
)
from olmcore.data._source import EmptyTableError
from olmcore.data._tables import sheets as _sheets
from olmcore.data._tables import text as _text

BITS = np.array([[0, 1, 1], [1, 0, 0], [0, 0, 1], [1, 1, 0]])


def written(write, *args, **options):
    file = io.BytesIO()
    write(file, *args, **options)
    return file.getvalue()


def workbook(number_format=None, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
            if number_format:
                sheet.cell(sheet.max_row, 1).number_format = number_format
    return written(book.save)


def matlab_73(file, values):
    with h5py.File(file, "w", userblock_size=512) as hdf5:
        hdf5["x"] = values.T
        hdf5["x"].attrs["MATLAB_class"] = np.bytes_("double")
    file.seek(0)
    file.write(b"MATLAB 7.3 MAT-file")


FILES = {
    "int.npy": written(np.save, BITS),
    "bool.npy": written(np.save, BITS.astype(bool)),
    "spins.npy": written(np.save, (2 * BITS - 1).astype(np.int8)),
    "fortran.npy": written(np.save, np.asfortranarray(BITS, ">f4")),
    "half.npy": written(np.save, BITS.astype(np.float16)),
    "images.npy": written(np.save, BITS.reshape(4, 1, 3)),
    "words.npy": written(np.save, np.array([b"n", b"y"])[BITS]),
    "records.npy": written(np.save, np.rec.fromarrays(BITS.T, names="a,b,c")),
    "one.npz": written(np.savez_compressed, x=BITS, format_version=1),
    "csr.npz": written(scipy.sparse.save_npz, scipy.sparse.csr_array(BITS * 1.0)),
    "coo.npz": written(scipy.sparse.save_npz, scipy.sparse.coo_matrix(BITS > 0)),
    "v4.mat": written(scipy.io.savemat, {"x": BITS * 1.0}, format="4"),
    "v5.mat": written(scipy.io.savemat, {"x": BITS > 0, "rate": 3.0, "note": "hello"}),
    "v7.mat": written(scipy.io.savemat, {"note": "hi", "x": BITS * 1.0}, do_compression=True),
    "sparse.mat": written(scipy.io.savemat, {"x": scipy.sparse.csc_array(BITS * 1.0)}),
    "struct.mat": written(scipy.io.savemat, {"s": {"x": BITS, "c": np.array(["a", "b"], object)}}),
    "v73.mat": written(matlab_73, BITS * 1.0),
    "bits.idx": b"\0\0\x08\x02\0\0\0\x04\0\0\0\x03" + BITS.astype(np.uint8).tobytes(),
    "plain.xlsx": workbook(votes=BITS.tolist()),
    "titled.xlsx": workbook(
        votes=[["Votes"], [], [None, *"abc"], *([None, *row] for row in (BITS > 0).tolist())]
    ),
    "text.xlsx": workbook(votes=[["011"], ["100"], ["001"], ["110"]]),
    "padded.xlsx": workbook("000", votes=[[11], [100], [1], [110]]),
    "pasted.xlsx": workbook(votes=[["a;b;c"], ["0;1;1"], ["1;0;0"], ["0;0;1"], ["1;1;0"]]),
}


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_bits(saved, name, pack):
    path = saved(pack(FILES[name]), name)
    for read in (read_binary, read_states):
        values = read(path).values
        assert (values.tolist(), values.dtype) == (BITS.tolist(), np.uint8)
    assert read_binary(
        path, columns=[3, 2] if name == "titled.xlsx" else [2, 1]
    ).values.tolist() == (BITS[:, [1, 0]].tolist())


@pytest.mark.parametrize("name", FILES)
def test_a_truncated_file_is_refused(saved, name):
    for length in (len(FILES[name]) // 2, len(FILES[name]) * 9 // 10):
        with pytest.raises(InputError, match=name):
            read_binary(saved(FILES[name][:length], name))


@pytest.mark.parametrize(
    "contents",
    [
        written(np.savez, second=BITS, first=1 - BITS),
        written(scipy.io.savemat, {"second": BITS, "first": 1 - BITS}),
        workbook(second=BITS.tolist(), first=(1 - BITS).tolist()),
    ],
    ids=["npz", "mat", "xlsx"],
)
def test_choosing_an_array(saved, contents):
    path = saved(contents, "layers")
    assert list_arrays(path) == ("second", "first")
    assert np.array_equal(read_binary(path, array="first").values, 1 - BITS)
    with pytest.raises(InputError, match=r"'second', 'first'\. Choose one with `array"):
        read_binary(path)
    with pytest.raises(InputError, match="no table 'third'"):
        read_binary(path, array="third")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "name", ["sparse.mat", "v7.mat", pytest.param("struct.mat", marks=pytest.mark.slow)]
)
def test_no_corrupt_byte_crashes_the_matlab_reader(saved, monkeypatch, name):
    monkeypatch.setattr(_limits, "MAX_BYTES", 2**16)
    n_refused = 0
    for index in range(128, len(FILES[name])):
        for value in (0, 8, 255):
            contents = bytearray(FILES[name])
            contents[index] = value
            try:
                read_numbers(saved(contents, name))
            except InputError:
                n_refused += 1
    assert n_refused > 100


def test_real_spike_times(shared_file):
    path = shared_file("BEN_T02C1.mat")
    expected = scipy.io.loadmat(path)["cellTS"]
    assert np.array_equal(read_numbers(path, array="cellTS").values, expected)


def test_nan_is_missing_and_a_vector_is_a_column(saved):
    path = saved(written(np.save, [3, np.nan, 5]), "a.npy")
    with pytest.raises(InputError, match="row 2, column 1"):
        read_states(path)
    assert read_states(path, missing="drop").values.tolist() == [[3], [5]]
    assert read_states(path, missing="keep").values.tolist() == [[0], [2], [1]]


def test_sheets_do_not_hide_what_excel_lost(saved):
    with pytest.raises(InputError, match=r"row 1: '11'.*leading zeros"):
        read_states(saved(workbook(votes=[[11], [100], [1], [110]])))
    with pytest.raises(InputError, match="row 1"):
        read_states(saved(workbook(votes=[[10110101101101000000], [11010101101101000000]])))
    with pytest.raises(InputError, match="decimal sign"):
        read_numbers(saved(workbook(times=[[1.234, "0,5"], [2.345, "0,7"]])))


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (written(np.save, np.array([{}]), allow_pickle=True), "pickled"),
        (written(np.savez, x=np.array([{}, {}])), "pickled"),
        (pickle.dumps(BITS), "a pickle"),
        (written(np.save, BITS * 1j), "complex128"),
        (written(scipy.io.savemat, {"s": "text"}), "no numeric matrix, but the text 's'"),
        (b"\xd0\xcf\x11\xe0" + bytes(99), "Excel"),
        (b"<!DOCTYPE html>\n", "web page"),
        (written(np.savez), "no .npz or .xlsx"),
        (
            written(np.savez, format="csr", shape=[1, 2], data=[1], indices=[9], indptr=[0, 1]),
            "corrupt",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_contents_are_refused_by_name(saved, contents, message):
    with pytest.raises(InputError, match=message):
        read_numbers(saved(contents))


def test_paths(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        read_binary(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="is a folder"):
        read_binary(tmp_path)
    reading, writing = os.pipe()
    os.write(writing, b"011\n100\n")
    os.close(writing)
    assert read_binary(f"/dev/fd/{reading}").values.tolist() == BITS[:2].tolist()
    os.close(reading)


@pytest.mark.parametrize(
    "contents",
    [b"", b"# no spikes\n", written(np.save, []), written(scipy.io.savemat, {"t": []})],
    ids=["text", "comment", "npy", "mat"],
)
def test_an_empty_table_has_its_own_error(saved, contents):
    with pytest.raises(EmptyTableError):
        read_numbers(saved(contents))


@pytest.mark.parametrize("read", [read_binary, read_states, read_numbers, read_table])
@pytest.mark.parametrize("dtype", [np.uint8, float])
def test_a_table_outlives_its_file(tmp_path, read, dtype):
    path = tmp_path / "bits.npy"
    np.save(path, BITS.astype(dtype))
    values = read(path).values
    np.save(path, 1 - values[:2])
    assert np.array_equal(values, BITS) and values.flags.writeable
    assert np.array_equal(np.load(path), 1 - BITS[:2])


def test_a_file_of_bytes_is_mapped_on_request(saved):
    values = read_states(saved(written(np.save, BITS > 0)), drop=1, mapped=True).values
    assert not values.flags.owndata and not values.flags.writeable


def zipped(member, contents):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(member, contents)
    return file.getvalue()


@pytest.mark.parametrize(
    "make",
    [
        lambda: gzip.compress(bytes(2**20)) * 64,
        lambda: written(np.savez_compressed, x=np.zeros(2**25, np.uint8)),
        lambda: zipped("xl/workbook.xml", bytes(2**25)),
        lambda: struct.pack("<5i", 0, 10**5, 10**5, 0, 2) + b"x\0" + bytes(200),
        lambda: written(scipy.sparse.save_npz, scipy.sparse.coo_array((10**6, 10**6))),
    ],
    ids=["gzip", "npz", "xlsx", "mat", "sparse"],
)
def test_the_limit_is_checked_before_allocating(saved, monkeypatch, make):
    monkeypatch.setattr(_limits, "MAX_BYTES", 2**24)
    path = saved(make(), "large.mat")
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="more than the limit"):
            read_numbers(path)
        assert tracemalloc.get_traced_memory()[1] < 2**24
    finally:
        tracemalloc.stop()


def test_limits_on_lines_and_sheets(saved, monkeypatch):
    monkeypatch.setattr(_text, "MAX_LINE_LENGTH", 2**19)
    with pytest.raises(InputError, match="line 2: longer than the limit"):
        read_binary(saved("01\n" + "0" * 2**21))
    monkeypatch.setattr(_sheets, "MAX_SHEET_CELLS", 10)
    with pytest.raises(InputError, match="row 4: the sheet spans more than the limit"):
        read_binary(saved(FILES["plain.xlsx"]))


@pytest.mark.parametrize("suffix", [".npz", ".mtx", ".mat"])
def test_a_sparse_matrix_too_large_to_make_dense_is_refused(suffix, tmp_path):
    path, matrix = tmp_path / f"wide{suffix}", scipy.sparse.eye_array(100_000, 20_000, format="csc")
    writers = {".npz": scipy.sparse.save_npz, ".mtx": scipy.io.mmwrite}
    writers.get(suffix, lambda path, matrix: scipy.io.savemat(path, {"X": matrix}))(path, matrix)
    with pytest.raises(InputError, match="100,000 x 20,000, more than the limit of 500,"):
        read_table(path)
