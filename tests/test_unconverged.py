"""What has not converged shows no point value, in any form, and hands out no sample."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from series import wandering

import olmcore
from olmcore import IMAX, InputError, measures, rbm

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
