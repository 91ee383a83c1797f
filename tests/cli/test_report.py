import csv
import errno
import json
import math

import numpy as np
import pytest

from olmcore.cli._report import Nats, Quantity, Reporter

RESULT = {
    "n_files": np.int64(2),
    "delta": Quantity(0.25, "nats"),
    "peak": {"coupling": 0.5, "relevance": Nats(math.log(8))},
    "results": [
        {"name": "[bold]=x:smile:[/]\x1b[0m", "resolution": Nats(math.log(2)), "r_hat": math.nan},
        {"name": "=1+1", "resolution": Nats(-math.inf), "r_hat": np.float32(1.5)},
    ],
}


def test_json_is_strict_and_only_entropies_change_unit(capsys, tmp_path):
    Reporter(as_json=True, unit="bits", output=tmp_path / "out.json").report(RESULT)
    printed = capsys.readouterr().out
    assert printed == (tmp_path / "out.json").read_text()
    assert json.loads(printed) == {
        "n_files": 2,
        "delta": 0.25,
        "peak": {"coupling": 0.5, "relevance": pytest.approx(3)},
        "results": [
            {"name": RESULT["results"][0]["name"], "resolution": 1, "r_hat": None},
            {"name": "=1+1", "resolution": None, "r_hat": 1.5},
        ],
        "unit": "bits",
    }


def test_table_names_the_unit_and_keeps_text_whole(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "20")
    Reporter(unit="bits").report(RESULT)
    printed = capsys.readouterr().out
    for text in ("3.000000 bits", "resolution (bits)", "[bold]=x:smile:[/]\\x1b[0m", "1.000000"):
        assert text in printed
    assert "0.25 nats" in printed
    assert "\x1b" not in printed


def test_csv_has_a_line_a_row_and_no_formula(tmp_path):
    Reporter(unit="nats", output=tmp_path / "out.CSV").report(RESULT)
    first, second = csv.DictReader((tmp_path / "out.CSV").read_text().splitlines())
    assert float(first["resolution"]) == math.log(2)
    assert (first["r_hat"], first["peak_coupling"], first["unit"]) == ("", "0.5", "nats")
    assert second["name"] == "'=1+1"


def test_the_result_is_printed_even_if_a_file_fails(capsys, tmp_path):
    def full_disk(path):
        raise OSError(errno.ENOSPC, "No space left on device", str(path))

    with pytest.raises(OSError, match="No space"):
        Reporter(as_json=True).report({"answer": 42}, files={tmp_path / "x": full_disk})
    assert json.loads(capsys.readouterr().out) == {"answer": 42}
