"""Every function that takes weights or groups pairs them with the rows in the same way."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

from olmcore import IMAX, RBM, InputError, arrange_rows, ising, measures, models, rbm

pytestmark = pytest.mark.filterwarnings("ignore::olmcore.OlmcoreWarning")

FRAME = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (60, 3)))
MACHINE = rbm.RBMParameters(np.ones((1, 3)), [0], np.zeros(3))
CHAIN = ising.IsingModel(np.eye(3, k=1))
CALLS = [
    (arrange_rows, "weights groups"),
    (measures.analyse_sample, "weights groups"),
    (partial(measures.select_variables, size=1), "weights groups"),
    (lambda rows, **given: measures.measure_energies(-1 - rows[0], **given), "weights chains"),
    (ising.fit_pairwise, "weights groups"),
    (RBM(2).fit, "sample_weight groups"),
    (lambda rows, **given: RBM(2).fit(rows[:40], held_out=rows, **given), "held_out_weight"),
    (rbm.DBN([2]).fit, "sample_weight groups"),
    (partial(rbm.check_fit, MACHINE), "sample_weight"),
    (partial(rbm.compare_moments, MACHINE, FRAME), "sample_weight"),
    (lambda rows, **given: IMAX().fit(rows, rows, **given), "groups"),
    (lambda rows, **given: IMAX().choose_classes(rows, rows, [2], **given), "groups"),
    (models.compare_models, "weights groups"),
    (
        lambda rows, **given: models.compare_models(rows[:40], held_out=rows, **given),
        "held_out_weights held_out_groups",
    ),
    (lambda rows, **given: models.specific_heat(CHAIN, data=rows, **given), "weights groups"),
]


@pytest.mark.parametrize(
    ("call", "name"), [(call, name) for call, names in CALLS for name in names.split()]
)
def test_a_series_in_another_order_than_the_rows_is_refused(call, name):
    with pytest.raises(InputError, match=f"^(.*: )?{name} lists the table's rows in another order"):
        call(FRAME, **{name: (FRAME[0] + 1)[::-1]})


def test_rows_that_were_arranged_before_take_the_weights_that_are_given():
    weights, groups = 1 + 8 * FRAME[0], np.arange(60) // 3
    named, arranged = (
        models.compare_models(FRAME, [], weights=weights, groups=each, held_out=0.3)
        for each in (groups, arrange_rows(FRAME, groups=groups))
    )
    pd.testing.assert_frame_equal(named.to_frame(), arranged.to_frame())


@pytest.mark.parametrize("call", [call for call, names in CALLS if "groups" in names.split()])
def test_the_weights_of_an_earlier_arrangement_are_never_used_unasked(call):
    if getattr(call, "func", call) in (measures.analyse_sample, measures.select_variables):
        call = partial(call, n_null=1)
    with pytest.raises(InputError, match="arranged with weights"):
        call(FRAME, groups=arrange_rows(FRAME, weights=FRAME[0] + 1))


def test_weights_for_held_out_rows_need_those_rows():
    with pytest.raises(InputError, match="need a table as held_out"):
        models.compare_models(FRAME, held_out=0.2, held_out_weights=np.ones(12))
