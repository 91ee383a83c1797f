import csv
from pathlib import Path

import numpy as np
import pytest

from olmcore.measures import multiscale_relevance

MSR = "msr --dt 0.01 --window -1 50"


@pytest.fixture
def times(tmp_path):
    values = np.random.default_rng(0).uniform(-2, 55, 400)
    np.save(tmp_path / "cell.npy", values)
    return values


def test_it_gives_what_the_function_gives(olmcore, times):
    result = olmcore.json(f"{MSR} cell.npy --null 30 --seed 3")
    expected = multiscale_relevance(times, 0.01, (-1, 50), n_null=30, seed=3)
    (cell,) = result["cells"]
    assert (cell.pop("name"), cell.pop("reason")) == ("cell", None)
    assert cell == {key: getattr(expected, key) for key in cell}
    assert cell.keys() >= {"n_spikes", "msr", "null_mean", "null_sd", "excess", "tradeoff_width"}
    assert result["total_outside"] == ((times < -1) | (times >= 50)).sum() > 0


def test_a_cell_does_not_depend_on_its_company_or_its_format(olmcore, times):
    lines = "".join(f"b,{1000 * time!r}\n" for time in times.tolist())
    Path("all.csv").write_text(f"unit,time_ms\na,5\na,7\n{lines}")
    (alone,) = olmcore.json(f"{MSR} cell.npy --null 30 --threads 1")["cells"]
    cells = olmcore.json(f"{MSR} all.csv cell.npy cell.npy --null 30 --threads 2")["cells"]
    assert [cell["name"] for cell in cells] == ["a", "b", "cell.npy #3", "cell.npy #4"]
    assert [cell | {"name": "cell"} for cell in cells[1:]] == [alone] * 3


def test_a_silent_cell_gets_a_reason_in_every_output(olmcore, times):
    Path("=quiet.txt").write_text("3.5\n")
    result = olmcore.run(f"{MSR} cell.npy =quiet.txt -o out.csv --curves curves.csv --plot out.png")
    assert result.exit_code == 0
    assert "one spike in the window" in result.stdout
    _, quiet = csv.DictReader(Path("out.csv").read_text().splitlines())
    assert (quiet["name"], quiet["msr"]) == ("'=quiet", "")
    points = list(csv.DictReader(Path("curves.csv").read_text().splitlines()))
    expected = multiscale_relevance(times, 0.01, (-1, 50))
    assert [float(point["relevance"]) for point in points] == expected.relevance.tolist()
    assert olmcore.json(f"{MSR} =quiet.txt --null 3 --plot out.pdf")["cells"][0]["msr"] is None


def test_a_wrong_unit_is_pointed_out(olmcore, times):
    np.save("ms.npy", 1000 * times)
    assert "outside the window" in olmcore.run(f"{MSR} ms.npy").stderr
    assert "under 1%" in olmcore.run(f"{MSR} cell.npy --time-unit ms").stderr
    assert "Warning" not in olmcore.run(f"{MSR} ms.npy --time-unit ms").stderr


def test_bad_settings_are_refused_before_any_file_is_read(olmcore):
    assert "not after its start" in olmcore.error("msr absent.npy --dt 1 --window 5 5")
    assert "dt must be" in olmcore.error("msr absent.npy --dt nan --window 0 5")
    assert "no such file" in olmcore.error(f"{MSR} absent.npy")
