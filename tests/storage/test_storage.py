import csv
import errno
import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from olmcore import InputError
from olmcore._storage.arrays import load_arrays, save_arrays
from olmcore._storage.atomic import atomic_write, write_text
from olmcore._storage.tables import protect, unprotect, write_csv


def test_failed_write_keeps_the_old_file_and_names_it(tmp_path):
    path = tmp_path / "result"
    path.write_text("old")
    with pytest.raises(OSError, match=r"No space.*result'"), atomic_write(path) as file:
        file.write(b"new")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"


def kill_while_writing(path):
    program = (
        "import os, sys; from olmcore._storage.atomic import atomic_write\n"
        "with atomic_write(sys.argv[1]): os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", program, path], check=False).returncode == -9
    (left,) = path.parent.glob(".*")
    return left


@pytest.mark.parametrize("name", ["out.csv", "[a]*" * 30])
def test_the_next_write_clears_what_a_killed_one_left(tmp_path, name):
    left = kill_while_writing(tmp_path / name)
    write_text(tmp_path / name, "whole")
    assert not left.exists()

    left = kill_while_writing(tmp_path / name)
    os.utime(left, (0, 0))
    write_text(tmp_path / "other", "")
    assert not left.exists()


def test_a_live_writer_is_left_alone(tmp_path):
    with atomic_write(tmp_path / "out") as slow:
        os.utime(slow.name, (0, 0))
        write_text(tmp_path / "out", "quick")
        slow.write(b"slow")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["slow"]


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
