import numpy as np
import pandas as pd
import pytest

from olmcore._engine.job import Job
from olmcore._pipeline.claim import read_claims
from olmcore._pipeline.data.prepared import save_prepared
from olmcore._pipeline.data.votes_state import write_state
from olmcore._pipeline.pairwise import claims, draw_relevance_pairwise, models
from olmcore._pipeline.search.claims import judge


def verdicts(found):
    return {claim.id.rpartition(".")[2]: claim.verdict for claim in found}


@pytest.mark.parametrize(
    ("relevance", "share", "holding"),
    [(1.6, 0.9, {"ferromagnets_limit", "positive_share"}), (2.0, 0.6, {"ceiling"})],
)
def test_the_claims_on_the_winners_can_go_either_way(relevance, share, holding):
    traits = {"inhomogeneity": 2, "r_squared": 1, "aligned_ground": True, "ferromagnetic_spins": 1}
    columns = {"relevance": relevance, "positive_share": [1, share], "star": 1, "recursive": 1}
    found = verdicts(judge(pd.DataFrame(columns | traits, index=[32, 64]), usual=False))
    asked = {"ferromagnets_limit", "positive_share", "ceiling"}
    assert {name for name in asked if found[name] == "reproduced"} == holding


def test_without_the_votes_their_claims_are_not_run_and_the_figure_is_drawn(tmp_path):
    files = {name: [tmp_path / f"out.{name}"] for name in ("state", "claims", "png", "pdf")}
    params = {"seed": 0, "n_null": 1, "delta": 0.5, "quick": False}
    # So few rows need the penalty.
    data = {"ussc": np.zeros((0, 0)), "mnist9": np.random.default_rng(0).random((6, 5)) < 0.5}
    for name, bits in data.items():
        save_prepared(tmp_path / name, bits)
        kinds = ("fits", "curves", "couplings", "predictions")
        tables = {kind: [tmp_path / f"{kind}_{name}"] for kind in kinds}
        models.run(Job("test", {"data": [tmp_path / name]}, tables, params, {"dataset": name}))
        files |= {paths[0].name: paths for paths in tables.values()}
    job = Job("test", files, files, params)
    write_state(job.input("state"), "Download the votes.")
    claims.run(job)
    draw_relevance_pairwise.run(job)
    found = verdicts(read_claims([job.output("claims")]))
    assert {name for name in found if found[name] != "not run"} == {
        "mnist9_near_peak",
        "mnist9_beats_null",
    }
    assert (pd.read_csv(job.input("fits_mnist9"))["l2"] > 0).all()
    assert job.output("png").stat().st_size > 10_000
