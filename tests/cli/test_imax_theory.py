import json
import math
from pathlib import Path

import numpy as np
import pytest


def test_a_point_in_both_units(olmcore):
    line = "imax theory --classes 3 --teacher=-1.21,1.21 --alpha 12 --diagonal --branch paper"
    nats, bits = olmcore.json(line), olmcore.json(f"{line} --unit bits")
    assert bits["information"] == pytest.approx(1.12797, abs=1e-4)
    assert nats["information"] == pytest.approx(bits["information"] * math.log(2))
    assert nats["overlap"] == pytest.approx(0.928, abs=1e-3)
    assert nats["thresholds"] == pytest.approx([-1.083, 1.083], abs=1e-3)
    assert "informed, diagonal table" in olmcore.run(line).stdout


@pytest.mark.parametrize("text", ["0.5, -1", "[-1 .5]", "\N{MINUS SIGN}1,5e-1,"])
def test_thresholds_as_people_type_them(olmcore, text):
    assert olmcore.json("imax theory --classes 2 --alpha 1 --teacher", text)["teacher"] == [-1, 0.5]


def test_a_curve_with_its_files(olmcore):
    result = olmcore.json(
        "imax theory --classes 2 --alpha 5 --to 20 --points 3 -o c.csv --plot c.svg"
    )
    assert [point["alpha"] for point in result["points"]] == pytest.approx([5, 10, 20])
    assert result["transitions"][0]["alpha"] == pytest.approx(4 / (1 - 2 / math.pi))
    assert len(Path("c.csv").read_text().splitlines()) == 4
    assert Path("c.svg").stat().st_size


@pytest.mark.filterwarnings("default")
def test_points_without_a_curve_are_ignored_with_a_warning(olmcore):
    line = "imax theory --classes 2 --alpha 1 --json"
    plain, warned = olmcore.run(line), olmcore.run(f"{line} --points 40")
    assert (warned.exit_code, warned.stdout, plain.stderr) == (0, plain.stdout, "")
    assert "--points is ignored without --to" in warned.stderr


@pytest.mark.filterwarnings("default")
def test_failure_has_a_warning_and_no_numbers(olmcore, monkeypatch):
    monkeypatch.setattr(np.linalg, "eigh", lambda a: (np.ones(len(a)), 1e9 * np.eye(len(a))))
    result = olmcore.run("imax theory --classes 2 --alpha 5 --json")
    assert result.exit_code == 3
    assert "did not converge" in result.stderr
    assert {json.loads(result.stdout)[key] for key in ("information", "thresholds")} == {None}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--classes 9 --alpha 5", "at most 6"),
        ("--classes 2 --alpha nan", "alpha"),
        ("--classes 2 --alpha 5 --teacher=a", "--teacher"),
        ("--classes 2 --alpha 5 --to 4", "--to"),
        ("--classes 2 --alpha 5 --plot a.png", "--to"),
    ],
)
def test_refusals(olmcore, options, words):
    assert words in olmcore.error(f"imax theory {options}")


def test_one_step_of_breaking(olmcore):
    call = "imax theory --classes 2 --branch paper --replicas one-step --unit bits"
    result = olmcore.json(f"{call} --alpha 7 --to 14.607 --points 2 --plot curve.png")
    below, above = result["points"]
    assert (below["information"], below["overlap"], below["converged"]) == (None, None, False)
    assert "Below the capacity" in below["reason"]
    assert above["information"] == pytest.approx(0.6157, abs=1e-4)
    assert result["capacity"] == pytest.approx(8.068, abs=1e-3)
