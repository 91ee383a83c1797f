import csv
import math
from dataclasses import replace

import pytest

from olmcore import InputError
from olmcore._engine.job import Job
from olmcore._pipeline.claim import (
    not_run,
    numeric,
    qualitative,
    read_as,
    read_claims,
    write_claims,
)
from olmcore._pipeline.report import check_claims as check
from olmcore._pipeline.report import merge_claims as merge


def number(computed, **options):
    return numeric("a.b", "A number", computed, kind="exact", tolerance=0.01, **options)


def words(computed, **limits):
    return qualitative(
        "a.c", "Words", computed, kind="trained", paper="big", measure="It", reason="Why.", **limits
    )


@pytest.mark.parametrize(
    ("computed", "options", "verdict", "missed"),
    [
        (1.0, {"reference": 1.005}, "reproduced", False),
        (1.0, {"reference": 1.02}, "differs", True),
        (math.nan, {"reference": 1.0}, "differs", True),
        (1.0, {"paper": 1.1}, "differs", False),
        (1.0, {"paper": 1.1, "reference": 1.0}, "differs", False),
        (1.0, {"paper": 1.1, "reference": 1.0, "paper_tolerance": 0.2}, "reproduced", False),
        (1.0, {"paper": 1.0, "reference": 1.1}, "differs", True),
        (1.0, {"reference": 2.0, "at_paper_settings": False}, "not run", False),
        (1.0, {"paper": 1.0, "reference": 2.0, "at_paper_settings": False}, "reproduced", False),
    ],
)
def test_the_verdict_on_a_number(computed, options, verdict, missed):
    claim = number(computed, **options)
    assert (claim.verdict, claim.misses_reference) == (verdict, missed)
    assert claim.note or verdict == "reproduced"


@pytest.mark.parametrize(
    ("computed", "holds"), [(0.9, False), (1, True), (2, True), (2.1, False), (math.nan, False)]
)
def test_words_are_judged_by_limits_and_a_reason_shows_only_on_failure(computed, holds):
    claim = words(computed, at_least=1, at_most=2)
    assert claim.verdict == ("reproduced" if holds else "differs")
    assert ("Why." in claim.note) != holds


def test_a_claim_that_cannot_fail_is_refused():
    with pytest.raises(ValueError, match="could not fail"):
        words(1)
    with pytest.raises(ValueError, match="neither"):
        number(1)


def test_claims_survive_their_file_and_ids_are_unique(tmp_path):
    claims = [
        number(1 / 3, reference=7, paper=-2),
        words(3, at_most=2),
        not_run("a.d", "=1+1, Δ", kind="exact", remedy="-x"),
    ]
    write_claims(tmp_path / "a.csv", claims)
    assert read_claims([tmp_path / "a.csv"]) == claims
    with pytest.raises(ValueError, match="second claim"):
        read_claims([tmp_path / "a.csv"] * 2)


@pytest.mark.parametrize("reference", [1.0, 2.0])
def test_only_a_missed_reference_fails_the_run_and_the_table_has_it(tmp_path, reference):
    parts = [tmp_path / "a.csv", tmp_path / "b.csv"]
    table, summary = tmp_path / "claims.csv", tmp_path / "check.txt"
    write_claims(parts[0], [number(1.0, reference=reference)])
    write_claims(parts[1], [words(0, at_least=1)])
    merge.run(Job("merge", {"claims": parts}, {"table": [table]}))
    header, *rows = csv.reader(table.read_text().splitlines())
    assert ",".join(header) == "id,claim,paper,reference,computed,tolerance,verdict,note,source"
    assert [(row[0], row[-1]) for row in rows] == [("a.b", "check"), ("a.c", "paper")]
    assert rows[1][-2].startswith("A conclusion fails.")

    job = Job("check", {"claims": parts, "table": [table]}, {"summary": [summary]})
    if reference == 1:
        check.run(job)
        lines = ["a: 1 differ (1 in a conclusion).", "Checks of olmcore itself: 1 met."]
        assert sorted(summary.read_text().splitlines()) == sorted(lines)
    else:
        with pytest.raises(InputError, match=r"a\.b: computed 1\.0, reference 2\.0"):
            check.run(job)
        assert not summary.exists()


@pytest.mark.parametrize(
    ("computed", "paper", "difference"),
    [(6.949, 6.96, "last digit"), (8.49, 9.2, "detail"), (384, 385, "detail"), (1.0, 1.0, None)],
)
def test_a_number_says_how_it_differs(computed, paper, difference):
    claim = numeric("a.b", "", computed, kind="exact", paper=paper, tolerance=0.005)
    assert claim.difference == difference
    (read,) = read_as([claim], {"a.*": {"difference": "misprint"}, "b.*": {"source": "check"}})
    assert read == replace(claim, difference=difference and "misprint")
