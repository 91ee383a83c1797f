import hashlib

import numpy as np
import pandas as pd
import pytest

from olmcore._engine.provenance import SUFFIX, read_provenance
from olmcore._native.cpu import cpu_path
from olmcore.data._datasets.mnist import reduce_images
from olmcore.data._tables.idx import read_idx
from olmcore.rbm._io.files import load_model


def sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def log_weights(weights, bias, other_bias, states):
    return states @ bias + np.logaddexp(0, states @ weights + other_bias).sum(axis=1)


def test_every_output_has_a_true_provenance_that_leads_back_to_the_raw_data(project):
    outputs = [path for path in project.contents() if not path.name.endswith(SUFFIX)]
    assert len(outputs) >= 13
    for output in outputs:
        record = read_provenance(output)
        assert (project.folder / record.path, record.sha256) == (output, sha256(output))
        assert record.cpu_path == cpu_path()
        assert record.versions["numpy"] == np.__version__
        for source in record.inputs:
            start = project.code if source.bundled else project.folder
            assert source.sha256 == sha256(start / source.path)

    file = project.results / "figures/relevance_fig9.png"
    while file.is_relative_to(project.results):
        file = project.folder / read_provenance(file).inputs[0].path
    assert file == project.images


def test_the_tables_describe_the_stored_machines(project):
    data = reduce_images(read_idx(project.images))
    for name, experiment, n in (("spectra", "cd", 4), ("samples", "pcd", 5)):
        model = load_model(project.results / f"models/{experiment}/n{n}_seed0.npz")
        w, b, c = model.weights, model.hidden_bias, model.visible_bias
        states = (np.arange(2**n)[:, None] >> np.arange(n)) & 1
        log_z = np.logaddexp.reduce(log_weights(w, b, c, states))
        last = pd.read_csv(project.results / f"tables/rbm_{name}.csv").iloc[-1]
        assert (last.experiment, last.n_hidden, last.epoch) == (experiment, n, 3)
        expected = log_weights(w.T, c, b, data).mean() - log_z
        assert last.log_likelihood == pytest.approx(expected, abs=1e-6)
        assert name == "samples" or last.log_z == pytest.approx(log_z, abs=1e-6)

    levels = pd.read_csv(project.results / "tables/rbm_levels.csv")
    sums = levels.groupby("epoch")[["probability", "degeneracy", "clamped"]].sum()
    np.testing.assert_allclose(sums, [[1, 2**4, len(data)]] * 3)


@pytest.mark.slow
def test_a_study_enumerates_what_it_can_and_samples_the_rest(project):
    rng = np.random.default_rng(0)
    bits = (rng.random((200, 1)) < 0.5) ^ (rng.random((200, 30)) < 0.1)
    np.savetxt(project.folder / "my votes.csv", bits, fmt="%d", delimiter=",")
    study = "{dataset: votes, hidden: [3, 40], learning_rate: 0.1, snapshots: 2, held_out: 0.25}"
    project.run(
        "--config",
        "datasets={votes: {path: my votes.csv}}",
        f"rbm={{experiments: {{cd: null, pcd: null, mine: {study}}}}}",
        targets=["results/tables/rbm_spectra.csv"],
    )
    exact = pd.read_csv(project.results / "tables/rbm_spectra.csv")
    sampled = pd.read_csv(project.results / "tables/rbm_samples.csv")
    assert (set(exact.n_hidden), set(sampled.n_hidden)) == ({3}, {40})
    assert sampled.log_likelihood_error.iloc[-1] > 0
    for last in (exact.iloc[-1], sampled.iloc[-1]):
        # Independent bits would give -30 ln 2 = -20.8, and the true distribution -10.4.
        assert -15 < last.held_out_log_likelihood < -9
        assert last.held_out_log_likelihood != last.log_likelihood


def test_snakemake_writes_its_report(project):
    project.run("--report", "report.html")
    assert "relevance_fig9.png" in (project.folder / "report.html").read_text()
