"""What a new run makes of the lock and the earlier results that a killed one left."""

import errno
import fcntl
import hashlib
import os
import platform
from dataclasses import replace
from pathlib import Path

import pytest

from olmcore._engine import kept
from olmcore._engine.folder_lock import RUN, FolderLock, part_of_run
from olmcore._engine.provenance import read_provenance, write_provenance
from olmcore._errors import InputError
from olmcore._storage.failures import Terminated


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("_OLMCORE_TICKET", "restored after the test")


def take():
    lock = FolderLock()
    lock.take()
    return lock


def die_holding_the_lock():
    take()._file.close()


def no_locks(*_):
    raise OSError(errno.ENOLCK, "No locks available")


@pytest.mark.parametrize("doubt", [(platform, "node", lambda: "other"), (fcntl, "flock", no_locks)])
def test_a_lock_is_cleared_by_itself_only_where_its_holder_is_provably_dead(monkeypatch, doubt):
    die_holding_the_lock()
    die_holding_the_lock()
    monkeypatch.setattr(*doubt)
    with pytest.raises(InputError, match="If it has ended, run: rm ") as caught:
        take()
    assert str(RUN.absolute()) in str(caught.value)
    RUN.unlink()
    take().release()
    take().release()


def test_a_plan_made_while_another_run_worked_is_not_carried_out():
    first = take()
    second = FolderLock()
    first.release()
    with pytest.raises(InputError, match="while this one was starting"):
        second.take()


def test_a_job_that_starts_after_its_run_was_replaced_does_nothing(monkeypatch):
    die_holding_the_lock()
    ticket = os.environ["_OLMCORE_TICKET"]
    with part_of_run():
        pass
    take().release()
    monkeypatch.setenv("_OLMCORE_TICKET", ticket)
    with pytest.raises(Terminated), part_of_run():
        pass


def no_links(*_):
    raise OSError(errno.EXDEV, "Invalid cross-device link")


@pytest.mark.parametrize("link", [os.link, no_links])
@pytest.mark.parametrize(
    ("left", "proven", "expected"),
    [(None, b"old", b"old"), (b"ol", b"old", b"old"), (b"new", b"new", b"new")],
    ids=["deleted after a failure", "replaced without provenance", "finished"],
)
def test_an_earlier_result_comes_back_unless_its_job_finished(
    fixtures, monkeypatch, link, left, proven, expected
):
    monkeypatch.setattr(os, "link", link)
    path, sha256 = Path("table.csv"), hashlib.sha256(proven).hexdigest()
    path.write_bytes(b"old")
    kept.keep([path, Path("absent.csv")])
    path.unlink()
    if left is not None:
        path.write_bytes(left)
    write_provenance(
        replace(read_provenance(fixtures / "output-v1"), path=path.name, sha256=sha256)
    )
    kept.put_back()
    assert path.read_bytes() == expected
    assert not list(kept.KEPT.iterdir())
