import re
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest

from olmcore._engine.job import Job
from olmcore._engine.provenance import InputRecord, Provenance, write_provenance
from olmcore._errors import InputError
from olmcore._pipeline.claim import qualitative, read_claims, write_claims
from olmcore._pipeline.data.votes_state import write_state
from olmcore._pipeline.report import check_docs as compare
from olmcore._pipeline.report import publish, spread
from olmcore._pipeline.report.numbers import Number
from olmcore._storage.tables import write_csv

DOCS = Path(__file__).parents[2] / "docs"
QUOTE = re.compile(
    r"(reproduced|differs|(?<![\d.])[-\u2212]?\d[\d,]*(?:\.\d+)?%?)?<!-- *([\w.]+\.\w+) *-->"
)


def numbers(values, verdict=None):
    return [Number(f"t.c{i}", "trained", float(value), verdict) for i, value in enumerate(values)]


def measured(seeds, verdict=None):
    published = numbers(seeds[0], verdict)
    runs = [{n.name: n.value for n in numbers(values)} for values in seeds[1:]]
    return published, {s.name: s for s in spread.measure(published, runs)}


@pytest.mark.parametrize("draw", ["normal", "lognormal"])
def test_another_seed_rarely_fails_and_a_drift_does(draw):
    rng = np.random.default_rng(0)
    alarms = caught = 0
    for _ in range(200):
        *seeds, fresh = getattr(rng, draw)(1, 0.002 if draw == "normal" else 1.5, (6, 20))
        published, spreads = measured(seeds)
        alarms += bool(compare.drifts(published, numbers(fresh), spreads))
        fresh[0] *= 1.1
        caught += bool(compare.drifts(published, numbers(fresh), spreads))
    assert alarms <= 7
    assert draw == "lognormal" or caught >= 198


def test_a_shift_too_small_for_one_number_shows_in_a_whole_table():
    published, spreads = measured([[value] * 20 for value in (1.0, 1.01, 0.99, 1.02, 0.98)])
    assert not compare.drifts(published, numbers([1.15] + [1.01] * 19), spreads)
    assert "t has shifted" in compare.drifts(published, numbers([1.15] * 20), spreads)[0]


@pytest.mark.parametrize(
    ("name", "fresh", "drifted"),
    [
        ("imax.three_classes.gap_closes", 7.6516, False),
        ("imax_transitions.alpha.mean", 7.6516, False),
        ("imax.three_classes.gap_closes", 7.66, True),
        ("ising_peaks.relevance.mean", 7.6516, True),
    ],
)
def test_only_the_replica_theory_may_move_by_its_precision(name, fresh, drifted):
    old = Number(name, "exact", 7.6521)
    assert bool(compare.drifts([old], [replace(old, value=fresh)], {})) == drifted


def test_the_interval_is_students():
    known = spread.Spread("x", 0, 5, -1, 1, sd=1, log_sd=0, step=0)
    assert compare.prediction_interval(0, known, 1)[1] == pytest.approx(4.604 * 2**0.5, abs=1e-3)


@pytest.mark.parametrize(
    ("index", "value", "verdict", "passes"),
    [
        (0, 1, "differs", True),  # a count that was always 0
        (0, 2, "reproduced", False),
        (1, 0.52, "reproduced", True),  # a share that never moved, just under its limit
        (1, 0.9, "differs", False),
        (2, 1.01, "reproduced", True),
        (2, 1.0, "reproduced", False),  # the test has changed
        (2, 2.0, "differs", False),
        (2, float("nan"), "differs", False),
        (2, None, "not run", False),
    ],
)
def test_counts_fixed_values_and_flipped_verdicts(index, value, verdict, passes):
    seeds = [[0, 0.48, x] for x in (1.0, 1.01, 0.99, 1.02, 0.98)]
    published, spreads = measured(seeds, "differs")
    fresh = list(published)
    fresh[index] = replace(fresh[index], value=value, verdict=verdict)
    assert (not compare.drifts(published, fresh, spreads)) is passes


def make_run(results, seed, exact=2.0, shift=0.0):
    """Write claims and tables like a run's, and return them as inputs."""
    noise = np.random.default_rng(seed).normal(shift, 0.001, 20)
    tables = {"fixed": [exact, 3.0], "model": 1 + noise, "derived_ussc": 2 + noise}
    paths = [Path(results, "tables", f"{name}.csv") for name in tables]
    for path, values in zip(paths, tables.values(), strict=True):
        write_csv(path, ({"label": "a", "y": y} for y in values))
        made_from = (InputRecord("x", str(paths[1]), False, ""),) * (path == paths[2])
        own_seed = seed if path == paths[1] else None
        write_provenance(
            Provenance(str(path), "", "", {}, {}, own_seed, made_from, "", {}, {}, {}, None, {}, "")
        )
    claim = qualitative("a.b", "", 1 + noise[0], kind="trained", paper="", measure="", at_least=1)
    write_claims(Path(results, "claims/a.csv"), [claim])
    return {"claims": [Path(results, "claims/a.csv")], "tables": paths, "figures": []}


def test_from_publishing_to_the_check(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    docs = {name: [Path(f"docs/{name}.csv")] for name in ("claims", "numbers")}
    params = {"at_paper_settings": True, "optional": ["census_n12"]}
    publish.run(Job("", make_run("results", 0), docs | {"figures": []}, params))

    def check(inputs, remedy=None):
        write_state(Path("votes.json"), remedy)
        inputs |= {"published": list(Path("docs").iterdir()), "votes": [Path("votes.json")]}
        compare.run(Job("", inputs, {"summary": [Path("summary.txt")]}, params))
        return Path("summary.txt").read_text()

    assert "exact numbers met: 3\ntrained numbers met: 7" in check(make_run("results", 0))
    with pytest.raises(InputError, match="no measured spread"):
        check(make_run("results", 9))

    folders = [Path(f"seed{seed}") for seed in range(5)]
    for seed, folder in enumerate(folders):
        make_run(folder, seed)
    with pytest.raises(InputError, match="another seed"):
        spread.update(Path("docs"), folders)
    spread.update(Path("docs"), folders[1:])
    assert "optional target census_n12" in check(make_run("results", 9, exact=2 + 1e-9))
    with pytest.raises(InputError, match=r"fixed\.y\.mean is 2\.50005"):
        check(make_run("results", 9, exact=2.0001))
    with pytest.raises(InputError, match=r"model\.y\.mean is 1\.0.* seeds give"):
        check(make_run("results", 9, shift=0.05))

    inputs = make_run("results", 9)
    inputs["tables"].pop()
    assert "skipped: derived_ussc.y.mean" in check(inputs, "Supply the votes.")
    with pytest.raises(InputError, match="no longer computed"):
        check(inputs)


def misquotes(text, claims):
    """Return the marks in a page whose verdict or number is not their claim's, once rounded."""
    wrong = []
    for quote, name in QUOTE.findall(text):
        claim = claims.get(name)
        if claim is None or not quote or quote.isalpha():
            is_right = claim is not None and quote == claim.verdict
        else:
            number = Decimal(quote.replace("\N{MINUS SIGN}", "-").replace(",", "").rstrip("%"))
            computed = claim.computed * (100 if quote.endswith("%") else 1)
            is_right = abs(computed - float(number)) <= 0.5001 * 10.0 ** number.as_tuple().exponent
        if not is_right:
            wrong.append(f"{quote} for {name}: {claim and (claim.computed, claim.verdict)}")
    return wrong


def test_the_findings_quote_the_published_claims():
    claims = {claim.id: claim for claim in read_claims([DOCS / "claims.csv"])}
    text = (DOCS / "findings.md").read_text(encoding="utf-8")
    assert QUOTE.search(text)
    assert misquotes(text, claims) == []


def test_a_misquote_is_noticed():
    claims = {"a.b": qualitative("a.b", "", -0.926, kind="exact", paper="", measure="", at_most=0)}
    assert not misquotes("\u22120.93<!-- a.b -->, -93%<!-- a.b -->, reproduced<!-- a.b -->", claims)
    assert (
        len(misquotes("-0.92<!-- a.b --> differs<!-- a.b --> x<!-- a.b --> 1<!-- a.c -->", claims))
        == 4
    )
