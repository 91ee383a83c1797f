import csv
import json
import math
from pathlib import Path

import numpy as np
import pytest

from olmcore import InputError, Report, analyse
from olmcore._analyses._report import Measured, nats
from olmcore._analyses.rbm_train import TrainRBM
from olmcore._result import WIDTH

RESULT = {
    "n_files": np.int64(2),
    "delta": Measured(0.25, WIDTH),
    "peak": {"coupling": 0.5, "relevance": nats(math.log(8))},
    "results": [
        {"name": "[bold]=x:smile:[/]\x1b[0m", "resolution": nats(math.log(2)), "r_hat": math.nan},
        {"name": "=1+1", "resolution": nats(-math.inf), "r_hat": np.float32(1.5)},
    ],
}


def test_json_is_strict_and_only_entropies_change_unit():
    assert json.loads(Report(RESULT, unit="bits").to_json()) == {
        "n_files": 2,
        "delta": 0.25,
        "peak": {"coupling": 0.5, "relevance": pytest.approx(3)},
        "results": [
            {"name": RESULT["results"][0]["name"], "resolution": 1, "r_hat": None},
            {"name": "=1+1", "resolution": None, "r_hat": 1.5},
        ],
        "unit": "bits",
    }


def test_table_names_the_unit_and_keeps_text_whole(monkeypatch):
    monkeypatch.setenv("COLUMNS", "20")
    printed = str(Report(RESULT, unit="bits"))
    for text in ("3.000000 bits", "resolution (bits)", "[bold]=x:smile:[/]\\x1b[0m", "1.000000"):
        assert text in printed
    assert "0.25 nats" in printed
    assert "\x1b" not in printed


def test_csv_has_a_line_a_row_and_no_formula(tmp_path):
    Report(RESULT, unit="nats").save(tmp_path / "out.CSV")
    first, second = csv.DictReader((tmp_path / "out.CSV").read_text().splitlines())
    assert float(first["resolution"]) == math.log(2)
    assert (first["r_hat"], first["peak_coupling"], first["unit"]) == ("", "0.5", "nats")
    assert second["name"] == "'=1+1"


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_the_result_is_printed_even_if_a_file_fails(olmcore):
    Path("full.csv").symlink_to("/dev/full")
    result = olmcore.run("ising curve --family star --spins 6 --curve full.csv --json")
    assert (result.exit_code, json.loads(result.stdout)["n_spins"]) == (2, 6)
    assert "No space" in result.stderr


def test_what_has_not_converged_gives_ranges_or_nothing():
    values = {"n_samples": 5, "delta": Measured(0.5, WIDTH), "converged": False, "reason": "Slow."}
    values |= {"log_z": nats(7.0), "log_z_lower": nats(6.0), "log_z_upper": nats(9.0)}
    values |= {"peak": {"coupling": 0.7, "coupling_error": 0.1}, "rows": [{"x": nats(7.7), "k": 1}]}
    values |= {"null": {"x": nats(1.0), "converged": True}, "y": nats(2.0), "y_converged": True}
    report = Report(values, "{log_z}", unit="nats")
    found = report.to_dict()
    assert (found["log_z"], found["log_z_lower"], found["delta"]) == (None, 6, 0.5)
    assert found["peak"] == {"coupling": None, "coupling_error": None}
    assert (found["rows"], found["null"]["x"], found["y"]) == ([{"x": None, "k": 1}], 1, 2)
    assert "6.000000 to 9.000000 nats" in str(report)
    assert "7" not in str(report) + report.sentence + report.to_frame().to_csv()


def test_status_3_unless_the_user_set_the_budget(olmcore, model):
    np.savetxt("few.txt", np.arange(-9.0, 0))
    result = olmcore.run("energies few.txt --json")
    assert (result.exit_code, json.loads(result.stdout)["relevance"]) == (3, None)
    assert result.stderr.count("too few") == 1
    result = olmcore.run("rbm sample model.npz --method mcmc --max-sweeps 2 --states s.npy --json")
    assert (result.exit_code, json.loads(result.stdout)["resolution"]) == (0, None)
    assert not Path("s.npy").exists()


def test_python_does_what_a_command_does(olmcore, bits):
    report = analyse(
        "select", data="bits.npy", size=2, drop=[1, "3-4"], unit="bits", output="o.csv"
    )
    assert report.to_dict() == olmcore.json("select bits.npy --size 2 --drop 1,3-4 --unit bits")
    assert Path("o.csv").read_text().splitlines()[0] == ",".join(report.to_frame())
    with pytest.raises(InputError, match="Did you mean size"):
        analyse("select", data="bits.npy", sise=2)
    with pytest.raises(InputError, match="null: 'many' is not"):
        analyse("select", data="bits.npy", null="many")


@pytest.mark.parametrize(("method", "is_the_users"), [("auto", False), ("exact", True)])
def test_auto_leaves_the_method_to_olmcore(method, is_the_users):
    settings = {"data": "bits.npy", "hidden": 2, "output": "m.npz", "method": method}
    assert TrainRBM.from_settings(settings).sets_budget() == is_the_users
