import pytest

from olmcore._engine.job import Job
from olmcore._pipeline.claim import read_claims
from olmcore._pipeline.imax_breaking import claims
from olmcore._storage.tables import write_csv


@pytest.mark.parametrize(
    ("capacity", "kind", "fine", "verdicts"),
    [
        (8.068, "first order", True, ["reproduced", "reproduced", "differs"]),
        (10, "continuous", True, ["differs", "differs", "reproduced"]),
        (8.068, "first order", False, ["reproduced", "not run", "not run"]),
    ],
)
def test_verdicts_follow_the_tables(tmp_path, capacity, kind, fine, verdicts):
    teachers = ("two_kappa_1", "two_kappa_05")
    point = {"alpha": 9, "information": 0.6, "overlap": 0.5, "branch": "any", "converged": True}
    jump = {"kind": kind, "overlap_before": 0, "overlap_after": 0.9}
    tables = {
        "curves": [{"curve": name, **point} for name in teachers],
        "transitions": [{"curve": name, **jump} for name in teachers],
        "capacities": [
            {"curve": name, "symmetric": 11, "one_step": capacity}
            for name in ("two_random", "three_random", "three_random_best")
        ],
    }
    for name, rows in tables.items():
        write_csv(tmp_path / name, rows)
    inputs, output = {name: [tmp_path / name] for name in tables}, tmp_path / "claims.csv"
    claims.run(Job("claims", inputs, {"claims": [output]}, {"at_paper_settings": fine}))
    found = {claim.id.rpartition(".")[2]: claim.verdict for claim in read_claims([output])}
    assert [found[id] for id in ("capacity_falls", "jump_remains", "no_jump_remains")] == verdicts
