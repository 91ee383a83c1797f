"""The picture of what the hidden units learned, from Python and from the commands."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.ndimage import gaussian_filter

from olmcore import InputError
from olmcore.plots import plot_units
from olmcore.rbm import RBM, RBMParameters


def machine(weights, alphabet=None):
    weights = np.asarray(weights, float)
    return RBMParameters(weights, np.zeros(len(weights)), np.zeros(weights.shape[1:]), alphabet)


def drawn(model, **options):
    return plot_units(model, Figure().add_subplot(), **options)


def texts(labels):
    return [label.get_text() for label in labels]


def test_filters_come_strongest_first_and_idle_units_not_at_all():
    weights = np.array([[1, 0, 0, 0, 0, -2], [0] * 6, [0, 8, 0, -4, 0, 0]])
    panels = drawn(machine(weights), shape=(2, 3))
    assert [ax.get_title("left") for ax in panels] == ["unit 3", "unit 1"]
    assert panels[0].images[0].get_array().tolist() == [[0, 1, 0], [-0.5, 0, 0]]
    assert "2 of 3 hidden units (1 idle)" in panels[0].figure.get_suptitle()
    assert len(drawn(machine(weights), most=1)) == 1
    assert drawn(machine(np.zeros((2, 64)))) == []


@pytest.mark.parametrize(
    ("blur", "names", "are_images"),
    [
        ((0, 1, 1), None, True),
        ((0, 1, 1), [f"pixel{i}" for i in range(144)], True),
        ((0, 1, 1), [chr(0x100 + i) for i in range(144)], False),
        ((0, 0, 1), None, False),
        ((0, 0, 0), None, False),
    ],
    ids=["smooth", "numbered", "named", "smooth along a line", "rough"],
)
def test_a_square_number_of_columns_is_not_enough_to_make_an_image(blur, names, are_images):
    weights = gaussian_filter(np.random.default_rng(0).normal(1, 1, (2, 12, 12)), blur)
    assert bool(drawn(machine(weights.reshape(2, -1)), names=names)[0].images) == are_images


def test_a_logo_stacks_letters_as_tall_as_their_weights_about_the_mean_of_the_site():
    weights = [[[13, 11, 8, 8], [5, 5, 5, 5]], [[0.1] * 4, [7] * 4]]
    (logo,) = drawn(machine(weights, "ACGT"))
    boxes = [path.get_extents() for path in logo.collections[0].get_paths()]
    assert sorted((round(box.y0, 6), round(box.y1, 6)) for box in boxes) == [
        (-4, -2),
        (-2, 0),
        (0, 1),
        (1, 4),
    ]
    assert max(box.x1 for box in boxes) < 0.5


def test_a_long_alignment_shows_the_strongest_sites_under_their_own_numbers():
    weights = np.zeros((1, 300, 3))
    weights[0, 4::5, 0] = 1
    (logo,) = drawn(machine(weights, "AC-"))
    assert texts(logo.get_xticklabels()) == list(map(str, range(5, 301, 5)))


def test_bars_name_columns_and_categories_as_plain_text():
    alphabet = [["cat", "dog", r"$\x$"], ["small", "large"]]
    model = machine([[[1, 2, -3], [9, 1, 50]]], alphabet)
    (chart,) = drawn(model, names=["$a^$", "size"])
    assert [bar.get_width() for bar in chart.patches] == [4, -4, -3, 2, 1]
    assert texts(chart.get_yticklabels())[1:3] == ["size = large", r"\$a^\$ = \$\x\$"]
    chart.figure.draw_without_rendering()


@pytest.mark.parametrize(
    ("weights", "options", "message"),
    [
        (np.ones((1, 6)), {"shape": (2, 2)}, "give 6 pixels"),
        (np.ones((1, 6)), {"shape": 6}, "a height and a width"),
        (np.ones((1, 6)), {"names": ["a"]}, "has 6 visible"),
        (np.ones((1, 6)), {"most": 0}, "most"),
        (np.ones((1, 4, 2)), {"shape": (2, 2)}, "Potts"),
    ],
)
def test_what_does_not_fit_is_refused(weights, options, message):
    with pytest.raises(InputError, match=message):
        drawn(machine(weights), **options)


def test_training_and_the_command_name_the_columns_that_go_together(olmcore):
    table = pd.DataFrame(np.random.default_rng(0).integers(2, size=(400, 4)), columns=[*"abcd"])
    table.assign(twin=table["b"]).to_csv("bits.csv", index=False)
    olmcore.json("rbm train bits.csv --hidden 1 -o m.npz --plot trained.svg")
    (unit,) = olmcore.json("rbm units m.npz --plot units.svg")["hidden_units"]
    assert unit["column"] in ("b", "twin")
    assert unit["strength"] == pytest.approx(np.linalg.norm(RBM.load("m.npz").parameters_.weights))
    assert "twin" in Path("units.svg").read_text()
    assert Path("units.svg").read_bytes() == Path("trained.svg").read_bytes()


def test_the_command_takes_any_saved_machine(olmcore):
    weights = [[0, 0, 0, 0, 0, 0], [0, 3, 0, 0, -4, 0]]
    np.savez("m.npz", weights=weights, hidden_bias=[0, 0], visible_bias=np.zeros(6))
    found = olmcore.json("rbm units m.npz --shape 3x2 --plot f.png")
    assert (found["n_idle"], Path("f.png").is_file()) == (1, True)
    assert found["hidden_units"] == [
        {"hidden_unit": 2, "strength": 5, "column": "column 5", "weight": -4}
    ]
    assert "has 4 pixels" in olmcore.error("rbm units m.npz --shape 2x2")
