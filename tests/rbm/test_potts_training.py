"""Potts visible units: the training kernel, sequence weights and the samplers."""

import signal
from dataclasses import replace

import numpy as np
import pytest
from rbm.contrastive_twin import initial, plain, schedule_of
from rbm.potts_twin import joint, random_potts, sequence_numbers
from scipy.special import expit
from scipy.stats import chisquare

from olmcore import InputError, OlmcoreWarning
from olmcore.rbm import RBM, RBMParameters, generate, sequence_weights
from olmcore.rbm._model.letters import as_codes
from olmcore.rbm._sampling.indicators import unpack
from olmcore.rbm._training.contrastive import descend
from olmcore.rbm._training.curve import Scorer
from olmcore.rbm._training.sample import Sample
from olmcore.rbm._training.table import TrainingTable


def assert_follows(numbers, probabilities):
    counts = np.bincount(numbers, minlength=len(probabilities))
    expected = probabilities * len(numbers)
    assert not counts[expected == 0].any()
    rare = expected < 10
    pooled = (np.append(x[~rare], x[rare].sum() + 1) for x in (counts, expected))
    assert chisquare(*pooled).pvalue > 1e-4


def rows_of(model, codes):
    letters = tuple(map(str, range(model.n_letters)))
    return TrainingTable.of(as_codes(codes), "potts", (letters,) * model.n_visible)


def state_of(model, rows, settings):
    state = initial(rows, settings)
    state.weights[:], state.hidden_bias[:] = model.weights, model.hidden_bias
    state.visible_bias[:] = model.visible_bias
    return state


def two_families(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    parents = np.array([list("AACCGGTT"), list("CGTAACGA")])[rng.integers(2, size=n_rows)]
    return np.where(rng.random((n_rows, 8)) < 0.3, rng.choice(list("ACGT"), (n_rows, 8)), parents)


@pytest.mark.parametrize("shape", [(3, 2, 2), (50, 31, 21), (81, 3, 256), (17, 60, 3)])
@pytest.mark.parametrize(("centred", "l2"), [(False, 0), (True, 0), (False, 0.3), (True, 0.3)])
def test_an_update_matches_its_twin(cpu_path, shape, centred, l2):
    """Weights so strong that each chain's letters follow from its hidden state."""
    n_hidden, n_sites, q = shape
    rng, model = np.random.default_rng(0), random_potts(*shape, 0.1)
    settings = plain(n_hidden, units="potts", centred=centred, l2=l2, chains=19)
    rows = rows_of(model, rng.integers(q, size=(7, n_sites)))
    state = state_of(model, rows, settings)
    for unit, strength in enumerate([50, 100]):
        state.weights[unit, np.arange(n_sites), rng.integers(q, size=n_sites)] += strength
    state.visible_bias[:, 0] += 25
    w, b, c = (x.astype(float) for x in (state.weights, state.hidden_bias, state.visible_bias))
    chains = (np.tensordot(unpack(state.chains, n_hidden), w, 1) + c).argmax(axis=2)
    mu = centred * state.means[: n_sites * q].reshape(n_sites, q)

    x = np.eye(q)[np.vstack([rows.values, chains])]
    p = expit(np.einsum("ija,nja->ni", w, x) + b)
    lam = centred * (0.5 + 0.01 * (p[:7].mean(axis=0) - 0.5))
    steps = 0.2 * 7 / 10 * np.repeat([1 / 7, -1 / 19], [7, 19])
    g = np.einsum("n,ni,nja->ija", steps, p - lam, x - mu)
    descend(rows, state, np.arange(7), np.array([0.2]), schedule_of(settings), 1)
    np.testing.assert_allclose(state.weights, (1 - 0.2 * 7 / 10 * l2) * w + g, 1e-6, 2e-5)
    np.testing.assert_allclose(state.hidden_bias, b + steps @ p - np.tensordot(g, mu), 0, 1e-4)
    moved = np.tensordot(steps, x, 1) - np.tensordot(lam, g, 1)
    np.testing.assert_allclose(state.visible_bias, c + moved, 0, 1e-4)


@pytest.mark.parametrize("method", ["pcd", "cd"])
def test_the_mean_update_is_the_gradient_by_finite_differences(cpu_path, method):
    model = random_potts(2, 2, 3, 0.7)
    codes = np.tile([[0, 1], [2, 2], [0, 0], [1, 2]], (5000, 1))
    settings = plain(2, method, steps=12, batch_size=len(codes), units="potts", l2=0)
    rows = rows_of(model, codes)
    state = state_of(model, rows, settings)
    descend(rows, state, np.arange(len(codes)), np.ones(1), schedule_of(settings), 1)

    def log_likelihood(name, index, step):
        array = getattr(model, name).copy()
        array[index] += step
        p = joint(replace(model, **{name: array})).sum(axis=0)
        return np.log(p[sequence_numbers(model, codes[:4])]).mean()

    for name in ("weights", "hidden_bias", "visible_bias"):
        for index, change in np.ndenumerate(getattr(state, name) - getattr(model, name)):
            slope = (log_likelihood(name, index, 1e-5) - log_likelihood(name, index, -1e-5)) / 2e-5
            assert change == pytest.approx(slope, abs=0.014)


def test_the_gauge_changes_no_probability():
    model = random_potts(3, 3, 3)
    rows = rows_of(model, [[0, 1, 2]])
    gauged = rows.layer.stored(state_of(model, rows, plain(3)).matrix)
    np.testing.assert_allclose(joint(gauged), joint(model), 1e-5)
    np.testing.assert_allclose(gauged.weights.sum(axis=2), 0, atol=1e-12)


def test_pseudo_likelihood_is_that_of_the_joint_distribution():
    model, row = random_potts(3, 3, 4), (1, 3, 0)
    p = joint(model).sum(axis=0).reshape(4, 4, 4)
    exact = sum(np.log(p[row] / p.sum(axis=j)[row[:j] + row[j + 1 :]]) for j in range(3))
    rows = Sample(rows_of(model, [row]))
    assert Scorer(rows, rows, 0, 1)(rows.layer.matrix(model))[-1] == pytest.approx(exact, rel=1e-5)


@pytest.mark.parametrize("options", [{}, {"centred": True, "method": "cd", "identity": 1}])
def test_training_beats_independent_sites_on_held_out_rows(options):
    rows, other = two_families(600), two_families(400, seed=1)
    machine = RBM(3, units="potts", epochs=30, learning_rate=0.1, **options).fit(
        rows, held_out=other
    )
    frequencies = (other[..., None] == np.array(list("ACGT"))).mean(axis=0)
    assert machine.score(other) > (frequencies * np.log(frequencies)).sum() + 1
    curve = machine.trajectory_.learning_curve
    assert curve.held_out_log_likelihood[-1] == pytest.approx(machine.score(other))
    assert curve.log_likelihood[-1] == pytest.approx(machine.score(rows))


def test_identity_trains_as_the_weights_that_it_stands_for():
    rows, options = (
        two_families(200),
        {"n_hidden": 2, "units": "potts", "method": "pcd", "epochs": 2},
    )
    given = RBM(**options).fit(rows, sample_weight=sequence_weights(rows, 0.75)).parameters_
    found = RBM(**options, identity=0.75).fit(rows).parameters_
    assert np.array_equal(given.weights, found.weights)


def test_a_stopped_run_resumes_to_the_same_bytes(tmp_path):
    def stop(done, total):
        if done > total / 2:
            raise KeyboardInterrupt

    rows, machine = two_families(100), RBM(3, units="potts", method="pcd", snapshots=3, epochs=6)
    whole = machine.fit(rows).trajectory_.snapshots
    with pytest.raises(KeyboardInterrupt):
        machine.fit(rows, checkpoint=tmp_path / "c", progress=stop)
    calls = []
    machine.fit(rows, checkpoint=tmp_path / "c", progress=lambda done, _: calls.append(done))
    assert calls[0] > 30
    np.testing.assert_equal(*([vars(s) for s in x] for x in (machine.trajectory_.snapshots, whole)))


def test_an_interrupt_inside_one_update_leaves_the_state_as_it_was():
    model = random_potts(20, 20, 20)
    rows, settings = rows_of(model, np.eye(20)), plain(20, steps=10**9)
    state = state_of(model, rows, settings)
    chains, before = (
        state.chains.copy(),
        signal.signal(signal.SIGVTALRM, signal.default_int_handler),
    )
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.05)
            descend(rows, state, np.arange(10), np.ones(1), schedule_of(settings), 1)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
    assert state.updates[0] == 0 and np.array_equal(state.chains, chains)


def test_a_bad_run_is_refused_or_warned_of():
    rows = two_families(200)
    with pytest.raises(InputError, match="diverged"):
        RBM(3, units="potts", learning_rate=1e4, l2=0).fit(rows)
    with pytest.warns(OlmcoreWarning, match="worse than independent"):
        RBM(
            3,
            units="potts",
            method="pcd",
            centred=False,
            learning_rate=5,
            schedule="constant",
            epochs=2,
        ).fit(rows)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"identity": 0.8}, "needs Potts units"),
        ({"units": "potts", "identity": 80}, "at most 1"),
        ({"units": "letters"}, "units must be"),
    ],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        RBM(2, **options).fit(np.eye(3))


@pytest.mark.parametrize(
    ("n_rows", "n_sites", "tenths"), [(2, 1, 10), (300, 10, 7), (257, 31, 8), (70, 600, 8)]
)
def test_sequence_weights_match_their_twin(cpu_path, monkeypatch, n_rows, n_sites, tenths):
    monkeypatch.setattr("olmcore._montecarlo.relatives._WORK_PER_TASK", 10**5)
    rng = np.random.default_rng(0)
    rows = rng.integers(1, 4, (n_rows, n_sites)) * (rng.random((n_rows, n_sites)) < 0.11)
    rows[0, 0] = 5
    alike = 10 * (rows[:, None] == rows).sum(axis=2) >= tenths * n_sites
    assert np.array_equal(sequence_weights(rows, tenths / 10, threads=2), 1 / alike.sum(axis=1))


@pytest.mark.parametrize("method", ["exact", "mcmc"])
def test_generated_sequences_follow_the_joint_distribution(cpu_path, method):
    model = random_potts(4, 3, 3, alphabet=[[*"abc"], [*"ab"], [*"abc"]])
    made = generate(model, 16_000, method=method)
    assert made.converged
    assert_follows(sequence_numbers(model, made.states), joint(model).sum(axis=0))


def test_chains_from_data_converge_only_if_they_mix():
    easy = random_potts(3, 3, 3, 0.5)
    made = generate(easy, 8000, start=[[0, 0, 0]], sweeps=200)
    assert (made.source, made.converged, made.reason) == ("data", True, "")
    assert_follows(sequence_numbers(easy, made.states), joint(easy).sum(axis=0))

    # All on is a deep well, but all off holds nearly all of the probability.
    trap = RBMParameters(np.full((10, 10), 2), np.full(10, -11), np.full(10, -11))
    made = generate(trap, 20, start=np.ones((5, 10)), sweeps=200)
    assert made.states.mean() > 0.9 and not made.converged and "disagree" in made.reason
    assert np.bincount(made.start_rows).tolist() == [4] * 5
    assert generate(trap, 20).states.mean() < 0.01


def test_samples_do_not_depend_on_the_threads():
    model, start = random_potts(5, 4, 3), [[0, 1, 2, 0]]
    one, two = (generate(model, 100, start=start, sweeps=5, threads=n).states for n in (1, 2))
    assert np.array_equal(one, two)
