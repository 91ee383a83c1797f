import errno
import os
import tempfile
from pathlib import Path

import pytest


@pytest.mark.parametrize("link", [None, os.link, os.symlink])
def test_an_input_is_never_overwritten(olmcore, model, link):
    Path("votes.csv").write_text("0,1\n")
    if link:
        link("votes.csv", "alias.csv")
    output = "alias.csv" if link else "./votes.csv"
    assert "is an input" in olmcore.error("rbm spectrum model.npz --data votes.csv -o", output)
    assert Path("votes.csv").read_text() == "0,1\n"


# The model does not exist, so these errors come before any reading.
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-o out.txt", "must end in .json or .csv"),
        ("--plot out.bmp", "must end in .png or .pdf or .svg"),
        ("-o out.csv --levels out.csv", "two outputs"),
        ("-o folder.json", "is a directory"),
        ("-o file/out.json", "cannot be written"),
    ],
)
def test_outputs_are_checked_first(olmcore, options, message):
    Path("folder.json").mkdir()
    Path("file").touch()
    assert message in olmcore.error(f"rbm spectrum absent.npz {options}")


def test_a_read_only_folder_is_found_before_training(olmcore, monkeypatch):
    def read_only(**_):
        raise OSError(errno.EROFS, os.strerror(errno.EROFS))

    monkeypatch.setattr(tempfile, "TemporaryFile", read_only)
    assert "Read-only" in olmcore.error("rbm train absent.csv --hidden 2 -o out.npz")


def test_folders_are_made_only_for_a_result(olmcore, model):
    assert "absent.npz" in olmcore.error("rbm spectrum absent.npz -o new/out.json")
    assert not Path("new").exists()
    olmcore.json("rbm spectrum model.npz -o", "new/é 'x'/out.json")
    assert [path.name for path in Path("new/é 'x'").iterdir()] == ["out.json"]
