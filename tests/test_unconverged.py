"""What has not converged shows no point value, in any form, and hands out no sample."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from series import wandering

import olmcore
from olmcore import IMAX, InputError, OlmcoreWarning, data, ising, measures, models, plots, rbm

pytestmark = pytest.mark.filterwarnings("ignore::olmcore.OlmcoreWarning")

RNG = np.random.default_rng(0)
HARD = rbm.RBMParameters(RNG.normal(0, 2, (40, 40)), np.zeros(40), np.zeros(40))
COINS = RNG.integers(2, size=(100, 30))
ESTIMATES = ["relevance", "probability", "log_z", "exponent", "information", "columns"]
CALLS = {
    "energies": lambda: measures.measure_energies(-50 + np.arange(10) * 2.0),
    "labels": lambda: measures.analyse_sample(COINS, labels=COINS[:, 0]).labels,
    "exponent": lambda: measures.analyse_sample(COINS[:, :3]).power_law,
    "subset": lambda: measures.select_variables(COINS, 28, n_starts=1).subsets[0],
    "spectrum": lambda: rbm.measure_spectrum(HARD, max_sweeps=2, chains=16, n_samples=100),
    "ln Z": lambda: CALLS["spectrum"]().normalisation,
    "views": lambda: IMAX(student="threshold", restarts=1).fit_evaluate(
        *(wandering(np.random.default_rng(seed), 300, 2, 0.999) for seed in (0, 1)), n_null=0
    ),
}


@pytest.mark.parametrize("name", CALLS)
def test_no_estimate_is_printed_or_in_the_frame(name):
    found = CALLS[name]()
    cells = found.to_frame().filter(["held_out_information"] if name == "views" else ESTIMATES)
    assert len(cells.columns) and cells.isna().all(axis=None)
    assert "not converged" in repr(found)
    # Numbers are left only in ranges, and in what is known of the training rows.
    assert ("." in repr(found)) == (name in ("labels", "spectrum", "ln Z", "views"))
    assert "+-" not in repr(found) and "held_out" not in repr(found)


@pytest.mark.parametrize(
    ("name", "attributes"),
    [
        ("energies", "resolution relevance relevance_error probability degeneracy"),
        ("labels", "information information_error excess"),
        ("exponent", "exponent exponent_error"),
        ("subset", "resolution relevance mapping_entropy score"),
        ("spectrum", "resolution relevance log_z log_z_error"),
        ("ln Z", "log_z error"),
        ("views", "held_out_information"),
    ],
)
def test_no_estimate_is_an_attribute(name, attributes):
    found = CALLS[name]()
    assert all(np.isnan(getattr(found, each)).all() for each in attributes.split())
    assert not getattr(found, "columns", ())


def test_a_likelihood_in_doubt_is_only_a_range():
    rows, machine = RNG.integers(2, size=(50, 40)), rbm.RBM.from_parameters(HARD)
    settings = {"data": rows, "max_sweeps": 2, "chains": 16, "n_samples": 100}
    spectrum = machine.spectrum(**settings)
    (snapshot,) = rbm.measure_trajectory(machine, **settings)
    check = rbm.check_fit(HARD, rows, spectrum=spectrum)
    for found in spectrum, snapshot, check:
        assert np.isnan([found.log_likelihood, found.log_z]).all()
    assert check.log_likelihood_lower == pytest.approx(spectrum.log_likelihood_lower)
    assert spectrum.log_likelihood_lower < spectrum.log_likelihood_upper
    for log_z in machine.log_z(max_sweeps=2), rbm.estimate_log_z(HARD, max_steps=2):
        assert np.isnan(log_z.log_z) and log_z.lower < log_z.upper
        assert "nan" not in log_z.warning(-30.0)


def test_drifting_rows_give_no_held_out_likelihood_and_no_heat():
    rows = wandering(np.random.default_rng(0), 300, 4, 0.999)
    rows = rows > np.median(rows, axis=0)
    found = models.compare_models(rows, hidden=[], threads=1)
    assert not found.converged
    assert np.isnan([(each.log_likelihood, each.behind) for each in found.models]).all()
    heat = models.specific_heat(ising.fit_pairwise(rows, l2=0.1), rows, refits=3, threads=1)
    assert not (heat.converged or heat.peak)
    assert np.isnan([heat.specific_heat, *heat.curve.specific_heat]).all()
    plots.plot_comparison(found, Figure().add_subplot())
    plots.plot_heat(heat, Figure().add_subplot())


def test_a_selector_still_keeps_its_columns():
    selector = measures.RelevanceSelector(28, n_starts=1).fit(COINS)
    assert selector.support_.sum() == 28 and not selector.selection_.best_tradeoff.converged


def test_a_failed_fit_shows_no_couplings_but_keeps_its_model(tmp_path):
    counts = np.full(len(COINS), 10**7)
    fit = ising.fit_pairwise(COINS[:, :5], weights=counts, method="sampled", steps=2, threads=1)
    assert not fit.converged and fit.to_frame()[["value", "error"]].isna().all(axis=None)
    assert np.isnan([*fit.couplings.flat, *fit.fields, fit.resolution, fit.log_likelihood]).all()
    assert not any(ax.has_data() for ax in plots.plot_pairwise_fit(fit, Figure().add_subplot()))
    fit.save(path := tmp_path / "fit.npz")
    assert not np.load(path)["converged"] and fit.misfit > 1
    for load in ising.IsingModel.load, data.read_ising_model, ising.IsingModel.load:
        with pytest.warns(OlmcoreWarning, match="fit.npz holds a model whose fit had not conv"):
            model = load(path)
        assert np.array_equal(model.couplings, fit.model.couplings) and model.couplings.any()
        assert model.reason == fit.reason and "not converged" in repr(model)
        model.save(path)


@pytest.mark.parametrize(("kind", "size"), [(rbm.RBM, 2), (rbm.DBN, [2])])
def test_a_machine_that_failed_its_check_says_so_when_opened(kind, size, tmp_path):
    rows = COINS[:, :1].repeat(8, axis=1)
    kind(size, method="pcd", epochs=1).fit(rows, check=True).save(tmp_path / "m.npz")
    with pytest.warns(OlmcoreWarning, match="had not converged"):
        assert kind.load(tmp_path / "m.npz").converged_ is False


def test_a_frame_of_several_parts_has_only_those_that_converged():
    row = measures.analyse_sample(COINS, labels=COINS[:, 0]).to_frame().iloc[0]
    assert np.isnan(row.label_information) and row.label_information_upper > 0 < row.resolution
    found = measures.select_variables(COINS, [2, 28], n_starts=1)
    assert found.to_frame()["columns"].isna().tolist() == [False, True]
    assert found.best_tradeoff.size == 2


@pytest.mark.parametrize("draw", [rbm.sample, rbm.generate])
def test_chains_that_failed_give_no_samples(draw):
    found = draw(HARD, 50, max_sweeps=2)
    for use in (lambda: found.states, found.to_frame):
        with pytest.raises(InputError, match="have not converged"):
            use()
    assert found.raw_states.shape == (50, 40) and np.isnan(getattr(found, "resolution", np.nan))
    started = rbm.generate(HARD, 50, start=found.raw_states, sweeps=1)
    assert not started.converged and len(started.to_frame()) == 50


@pytest.mark.parametrize(
    ("command", "settings"),
    [
        ("rbm sample", {"samples": 50, "states": "out.npy"}),
        ("rbm generate", {"samples": 50, "states": "out.npy", "shape": "5x8"}),
        ("rbm spectrum", {"samples": 50, "levels": "out.csv", "chains": 16}),
    ],
)
def test_a_command_writes_and_draws_nothing_of_it(command, settings, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rbm.RBM.from_parameters(HARD).save("m.npz")
    report = olmcore.analyse(command, model="m.npz", max_sweeps=2, **settings)
    report.draw(ax := Figure().add_subplot())
    assert not (report.converged or ax.has_data() or list(tmp_path.glob("out.*")))


def test_drifting_views_keep_their_split_and_give_no_scores_for_numbers_of_classes():
    assert CALLS["views"]().held_out.sum() == 60
    views = (wandering(np.random.default_rng(seed), 300, 2, 0.999) for seed in (0, 1))
    with pytest.warns(OlmcoreWarning, match="own error"):
        choice = IMAX(student="threshold", restarts=1).choose_classes(*views, [2, 3])
    assert np.isnan(choice.held_out_information).all() and "not converged" in repr(choice)
    assert plots.plot_class_choice(choice, Figure().add_subplot()).texts


def test_distinct_rows_give_the_best_subset_no_mapping_entropy():
    best = measures.select_variables(COINS, 2, n_null=2).subsets[0]
    assert np.isnan([best.mapping_entropy, best.null.mapping_entropy]).all() and best.relevance > 0


def test_rows_that_drift_rule_out_no_sample():
    walks = np.random.default_rng(0).normal(size=(1000, 6)).cumsum(axis=0)
    bits = walks > np.median(walks, axis=0)
    curve = measures.compare_samples({"all": bits, "two": bits[:, :2]})
    assert [each.error for each in curve.tradeoff_deficits] == [None, None]
    assert len(curve.best_tradeoff_ties) == 2
