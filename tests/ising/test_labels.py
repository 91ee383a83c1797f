import numpy as np
import pandas as pd
import pytest

from olmcore._errors import InputError
from olmcore.ising import IsingModel

MATRIX = np.array([[0, 1, -2], [1, 0, 3], [-2, 3, 0]])
FRAME = pd.DataFrame(MATRIX, list("abc"), list("abc"))
FIELDS = pd.Series([1, 2, 3], list("abc"))


@pytest.mark.parametrize(
    ("couplings", "fields"),
    [
        (FRAME.iloc[::-1], FIELDS.iloc[[1, 2, 0]]),
        (FRAME, FIELDS.iloc[::-1].to_frame()),
        (FRAME, FIELDS.iloc[::-1].to_frame().T),
        (FRAME, pd.Series([1, 2, 3])),
        (MATRIX, pd.Series([1, 2, 3]).iloc[::-1]),
        (MATRIX.tolist(), FIELDS),
    ],
)
def test_rows_and_fields_are_matched_by_label(couplings, fields):
    model = IsingModel(couplings, fields)
    assert (model.couplings.tolist(), model.fields.tolist()) == (MATRIX.tolist(), [1, 2, 3])


@pytest.mark.parametrize(
    ("couplings", "fields", "cause"),
    [
        (FRAME, FIELDS.rename({"c": "z"}), "labelled 'c'"),
        (FRAME.rename({"b": "a"}), None, "labelled 'a'"),
        (np.ma.masked_equal(MATRIX, 3), None, "masked"),
        (MATRIX, np.ma.masked_equal([1, 2, 3], 3), "masked"),
    ],
)
def test_other_labels_and_masks_are_refused(couplings, fields, cause):
    with pytest.raises(InputError, match=cause):
        IsingModel(couplings, fields)
