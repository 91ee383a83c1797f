"""Every public result has a short repr and a data frame."""

import dataclasses
import inspect
import re
import warnings

import numpy as np
import pandas as pd
import pytest
from public_names import PUBLIC

from olmcore import Report, arrange_rows, data, gaussian, imax, ising, measures, models, rbm
from olmcore._estimator import Estimator
from olmcore._result import Result, Results

CLASSES = {
    path: value
    for path, value in PUBLIC.items()
    if inspect.isclass(value) and not issubclass(value, Exception | Estimator | Report)
}


def examples():
    rng = np.random.default_rng(0)
    bits, reals = rng.integers(2, size=(200, 4)), rng.normal(0, 3, (200, 3))
    machine = rbm.RBM(3, epochs=2, snapshots=2).fit(bits, held_out=bits)
    star, census = ising.family_couplings("star", 4), ising.take_census(5)
    views, learner = imax.make_views(200, 2, [0]), imax.IMAX(restarts=1)
    point = imax.solve_theory(2, 12, branch="paper")
    analysis = measures.analyse_sample(bits, labels=bits[:, 0], n_null=2)
    return (
        arrange_rows(bits),
        measures.compare_samples({"a": bits, "b": bits[:, :2]}),
        (analysis, analysis.power_law, measures.sample_relevance(bits)),
        measures.measure_energies(rng.normal(-20, 1, 500)),
        measures.bin_spikes({"a": [0.5], "b": [2.5]}, 1),
        measures.feature_bound(bits, np.ones(4)),
        [measures.multiscale_relevance(rng.random(n), 0.01, (0, 1), n_null=2) for n in (1, 50)],
        (measures.select_variables(bits, 2, n_null=2), measures.score_subsets(bits, 2)),
        (machine.trajectory_, machine.trajectory_.check),
        (rbm.measure_trajectory(machine), machine.spectrum()),
        machine.spectrum().normalisation,
        (machine.sample(50), rbm.generate(machine, 50), rbm.compare_moments(machine, bits, bits)),
        rbm.RBM(2, epochs=1, units="potts").fit(["AC", "CA", "GA"]).trajectory_,
        (census, ising.optimal_machines(census), ising.search_machine(4, searches=1)),
        (ising.fit_pairwise(bits), ising.family_spectrum("star", 70).curve()),
        ising.fit_likelihood(bits, star, [0, 1], searches=1, sweeps=1),
        (views, [learner.fit_evaluate(views.X1, views.X2, n_null=n) for n in (0, 1)]),
        learner.choose_classes(views.X1, views.X2, [2, 3]),
        imax.LearningCurve((point,), (imax.Transition(12.0, "continuous", point, point),)),
        gaussian.fit_trajectory(reals, 2, steps=5),
        (models.compare_models(bits, [], held_out=0.2), models.score_rows(machine, bits)),
        models.specific_heat(ising.IsingModel(star)),
        data.Table(bits, None, "", range(1, 5)),
        data.SpikeTrains({"a": rng.random(50)}, ""),
    )


def within(value):
    if isinstance(value, Result | Results):
        yield value
    if isinstance(value, Result):
        value = [getattr(value, field.name) for field in dataclasses.fields(value)]
    if isinstance(value, tuple | list):
        for each in value:
            yield from within(each)


@pytest.fixture(scope="module")
def results():
    with warnings.catch_warnings(action="ignore"):
        return list(within(examples()))


@pytest.mark.parametrize("cls", [*CLASSES.values(), Results], ids=[*CLASSES, "Results"])
def test_a_result_has_a_short_repr_and_a_frame(results, cls):
    found = [result for result in results if type(result) is cls]
    assert found, "Derive the class from Result, and add a call that returns one to `examples`."
    for result in found:
        assert re.fullmatch(r"\(?[A-Z]\w+\(.{1,110}\)", repr(result))
        assert "array(" not in repr(result)
        frame = result.to_frame()
        assert isinstance(frame, pd.DataFrame)
        assert len(frame.columns) > 1
        assert not any(isinstance(cell, np.ndarray | Result) for cell in frame.values.flat)
    assert any(len(result.to_frame()) for result in found)


def test_every_result_that_a_call_returns_is_public(results):
    assert {type(result) for result in results} == {*CLASSES.values(), Results}


def test_no_function_returns_several_results_in_a_plain_tuple():
    for path, value in PUBLIC.items():
        if inspect.isfunction(value):
            returned = inspect.signature(value).return_annotation
            kinds = [kind for kind in getattr(returned, "__args__", ()) if kind in CLASSES.values()]
            assert not kinds or returned.__origin__ is not tuple, path


def test_frames_hold_the_results_values():
    spectrum = measures.Spectrum.from_counts([1, -1], [2**70, 2])
    assert spectrum.to_frame()[["energy", "degeneracy"]].values.tolist() == [[-1, 2], [1, 2**70]]
    model = ising.IsingModel([[0, 3], [0, 0]], fields=[1, 2])
    assert model.to_frame().values.tolist()[1:] == [["h", 2, None, 2], ["J", 1, 2, 3]]
    potts = rbm.RBMParameters(np.arange(12).reshape(2, 2, 3), [0, 0], -np.arange(6).reshape(2, 3))
    row = {"visible": 2, "letter": 1, "visible_bias": -4, "weight_1": 4, "weight_2": 10}
    assert potts.to_frame().iloc[4].to_dict() == row


def test_a_table_gives_its_names_and_a_copy(tmp_path):
    (tmp_path / "t.csv").write_text(",size,kind\nx,1,big\ny,2,small\n")
    table = data.read_table(tmp_path / "t.csv")
    expected = pd.DataFrame({"size": [1, 2], "kind": ["big", "small"]}, index=["x", "y"])
    pd.testing.assert_frame_equal(table.to_frame(), expected, check_dtype=False)
    numbers = data.read_numbers(tmp_path / "t.csv", columns="size")
    assert not np.shares_memory(numbers.to_frame().to_numpy(), numbers.values)


def test_a_repr_says_when_a_result_is_in_doubt():
    assert repr(measures.PowerLaw(2.0, 0.125, 1, 9, False, "")) == (
        "PowerLaw(min_frequency=1, not converged)"
    )


def test_a_subclass_keeps_the_constructor_and_its_checks():
    class Labelled(ising.IsingModel):
        pass

    assert Labelled([[0, 1], [1, 0]]).n_spins == 2
    with pytest.raises(ValueError, match="square"):
        Labelled([[0, 1, 2]])
