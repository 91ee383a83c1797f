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
from olmcore._pipeline.report.numbers import Number, read_numbers, statistics
from olmcore._pipeline.report.score import scores
from olmcore._storage.tables import write_csv
from olmcore.data import locate, read_idx, reduce_images
from olmcore.rbm import RBM, RBMParameters, sample

DOCS = Path(__file__).parents[2] / "docs"
QUOTE = re.compile(
    r"(reproduced|differs|undecided|(?<![\d.])[-\u2212]?\d[\d,]*(?:\.\d+)?%?)?"
    r"<!-- *([\w.]+\.\w+) *-->"
)


def trained_numbers(folder, seed, rate=0.01, ignore_hidden_bias=False):
    """Train and sample machines of Fig. 10's kind on a few digits, and summarise their table."""
    data = reduce_images(read_idx(locate("mnist_train_images"))[:3000])
    rows = []
    for n_hidden in (10, 12, 14):
        machine = RBM(n_hidden, method="pcd", epochs=60, learning_rate=rate, seed=seed).fit(data)
        model = machine.parameters_
        bias = model.hidden_bias * (not ignore_hidden_bias)
        drawn = sample(RBMParameters(model.weights, bias, model.visible_bias), 5000, seed=seed)
        measures = {"resolution": drawn.resolution, "relevance": drawn.relevance}
        rows.append(measures | {"log_likelihood": machine.score(data)})
    write_csv(folder / "rbm_samples.csv", rows)
    return [Number(n, "trained", value) for n, value in statistics(folder / "rbm_samples.csv")]


def test_another_seed_passes_and_a_fault_of_training_or_sampling_does_not(tmp_path):
    published = trained_numbers(tmp_path, 0)

    def drifted(**changes):
        fresh = trained_numbers(tmp_path, 1, **changes)
        return {line.split()[0] for line in compare.drifts(published, fresh, {})}

    assert not [name for name in drifted() if name.endswith(".mean")]
    assert "rbm_samples.log_likelihood.mean" in drifted(rate=0.001)
    assert "rbm_samples.resolution.mean" in drifted(ignore_hidden_bias=True)


def test_no_spread_lets_an_rbm_entropy_or_likelihood_move_far():
    spreads = spread.read_spreads(DOCS / "spread.csv")
    published = {number.name: number for number in read_numbers(DOCS / "numbers.csv")}
    for table in ("rbm_spectra", "rbm_samples"):
        for column, share in (("resolution", 0.06), ("relevance", 0.15), ("log_likelihood", 0.03)):
            old = published[f"{table}.{column}.mean"]
            assert compare.drifts([old], [replace(old, value=old.value * (1 + share))], spreads)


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


@pytest.mark.parametrize(
    ("old", "sd", "value", "verdict", "passes"),
    [
        (0, 0, 1, "differs", True),  # a count
        (0, 0, 2, "reproduced", False),
        (0.48, 0, 0.52, "reproduced", True),  # a share just under its limit
        (0.48, 0, 0.9, "differs", False),
        (0.48, 0.1, 0.9, "differs", True),  # one that is known to be noisy
        (0.48, 0, 0.48, "reproduced", False),  # the test has changed
        (1e-7, 0, 1e-2, "reproduced", False),  # a residual that crosses its limit
        (0.48, 0, float("nan"), "differs", False),
        (0.48, 0, None, "not run", False),
    ],
)
def test_counts_noisy_values_and_flipped_verdicts(old, sd, value, verdict, passes):
    published = Number("a.b", "trained", old, "differs")
    fresh = replace(published, value=value, verdict=verdict)
    spreads = {"a.b": spread.Spread("a.b", 4, old, old, sd)}
    assert (not compare.drifts([published], [fresh], spreads)) is passes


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

    folders = [Path(f"seed{seed}") for seed in range(5)]
    for seed, folder in enumerate(folders):
        make_run(folder, seed)
    with pytest.raises(InputError, match="another seed"):
        spread.update(Path("docs"), folders)
    spread.update(Path("docs"), folders[1:])
    assert "optional target census_n12" in check(make_run("results", 9, exact=2 + 1e-9))
    with pytest.raises(InputError, match=r"fixed\.y\.mean is 2\.50005"):
        check(make_run("results", 9, exact=2.0001))
    with pytest.raises(InputError, match=r"model\.y\.mean is 1\.[12].* it may move by"):
        check(make_run("results", 9, shift=0.2))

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
            is_right = claim is not None and quote == claim.outcome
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


def test_the_findings_give_the_published_score():
    text = (DOCS / "findings.md").read_text(encoding="utf-8")
    for score in scores(read_claims([DOCS / "claims.csv"])):
        counts = [score.outcomes[name] for name in ("reproduced", "differs", "undecided")]
        assert f"| {score.title} | {' | '.join(map(str, counts))} |" in text


def test_a_verdict_that_flips_between_seeds_is_undecided():
    spreads, flipping = spread.read_spreads(DOCS / "spread.csv"), []
    for claim in read_claims([DOCS / "claims.csv"]):
        if (seen := spreads.get(claim.id)) and isinstance(claim.tolerance, str):
            limits = map(float, re.findall(r"at \w+ (\S+)", claim.tolerance))
            flipping += [claim for limit in limits if seen.lowest < limit < seen.highest]
    assert flipping
    assert [claim.id for claim in flipping if not claim.undecided] == []


def test_a_misquote_is_noticed():
    claims = {"a.b": qualitative("a.b", "", -0.926, kind="exact", paper="", measure="", at_most=0)}
    assert not misquotes("\u22120.93<!-- a.b -->, -93%<!-- a.b -->, reproduced<!-- a.b -->", claims)
    assert (
        len(misquotes("-0.92<!-- a.b --> differs<!-- a.b --> x<!-- a.b --> 1<!-- a.c -->", claims))
        == 4
    )
