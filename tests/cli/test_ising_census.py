import math

import pytest

from olmcore.ising import Census, optimal_machines, take_census


def test_it_counts_saves_and_draws(olmcore, tmp_path):
    result = olmcore.json("ising census 8 --save c.npz --plot c.png -o c.csv --unit bits")
    assert (result["n_classes"], result["n_spectra"], result["n_matrices"]) == (243, 219, 2**21)
    assert result["optimal"][-1]["to"] == pytest.approx(8)
    highest = max(row["peak_relevance"] for row in result["optimal"])
    assert highest / math.log2(8) == pytest.approx(1.2155, abs=1e-4)
    assert Census.load(tmp_path / "c.npz").n_classes == 243
    assert (tmp_path / "c.png").stat().st_size > 10_000
    assert len((tmp_path / "c.csv").read_text().splitlines()) == 1 + len(result["optimal"])


def test_parts_give_the_result_of_the_whole():
    assert Census.parts(8, (10, 40)) == [(10, 40)]
    assert Census.parts(12, (98, 101)) == [(98, 99), (100, 101)]
    whole = optimal_machines(take_census(8, frustrated=(10, 40)))
    parts = optimal_machines(take_census(8, frustrated=part) for part in [(10, 19), (20, 40)])
    assert parts.to_frame().equals(whole.to_frame())


def test_a_range_may_be_empty(olmcore):
    assert olmcore.json("ising census 6 --frustrated 1 3 --save c.npz")["n_classes"] == 0


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("13", "at most 12"),
        ("2", "at least 3"),
        ("5 --frustrated 0 11", "at most 10"),
        ("12 --save c.npz", "0 99, 100 101"),
        ("5 --save c.txt", ".npz"),
    ],
)
def test_bad_requests_are_refused_at_once(olmcore, line, message):
    assert message in olmcore.error(f"ising census {line}")
