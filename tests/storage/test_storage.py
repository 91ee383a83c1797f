import csv
import errno

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from olmcore import InputError
from olmcore._storage.arrays import load_arrays, save_arrays
from olmcore._storage.atomic import atomic_write
from olmcore._storage.tables import protect, unprotect, write_csv


def test_failed_write_keeps_the_old_file_and_names_it(tmp_path):
    path = tmp_path / "result"
    path.write_text("old")
    with pytest.raises(OSError, match=r"No space.*result'"), atomic_write(path) as file:
        file.write(b"new")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"


def test_arrays_are_byte_stable_and_open_in_numpy(tmp_path):
    for name in "ab":
        save_arrays(tmp_path / name, {"x": np.arange(3), "text": "é"}, version=1)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    with np.load(tmp_path / "a") as file:
        assert (file["x"].tolist(), file["text"], file["format_version"]) == ([0, 1, 2], "é", 1)


def test_newer_incomplete_and_pickled_files_are_refused(tmp_path):
    path = tmp_path / "a.npz"
    save_arrays(path, {"x": [1]}, version=2)
    with pytest.raises(InputError, match="Upgrade"):
        load_arrays(path, kind="a test", version=1)
    with pytest.raises(InputError, match="lacks y"):
        load_arrays(path, kind="a test", version=2, required=("x", "y"))
    np.savez(path, x=np.array([{}]))
    with pytest.raises(InputError, match="pickles"):
        load_arrays(path, kind="a test", version=1)


def test_truncation_is_refused_wherever_it_falls(tmp_path):
    path = tmp_path / "a.npz"
    save_arrays(path, {"x": np.arange(9)}, version=1)
    whole = path.read_bytes()
    for size in range(0, len(whole), 13):
        path.write_bytes(whole[:size])
        with pytest.raises(InputError, match="damaged"):
            load_arrays(path, kind="a test", version=1)


def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path):
    row = {"=1+1": "@x", "a": np.float64(-0.1), "b": float("nan"), "c": "-3", "d": "x\r=1"}
    write_csv(tmp_path / "t.csv", [row])
    with (tmp_path / "t.csv").open(newline="") as file:
        assert list(csv.reader(file)) == [["'=1+1", *"abcd"], ["'@x", "-0.1", "", "-3", "x\n=1"]]


@given(st.text("'=-1a "))
def test_protection_can_be_undone(text):
    assert unprotect(protect(text)) == text
