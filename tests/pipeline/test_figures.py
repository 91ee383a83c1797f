import gc
import math
from importlib import import_module

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from olmcore._engine.job import Job
from olmcore._pipeline import canvas
from olmcore._pipeline.rbm import limits
from olmcore.plots._style import RED

KEYS = {"experiment": "cd", "n_hidden": 6, "seed": 0}


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    """Tidy tables with sizes that the paper lacks, and a second seed that must not be drawn."""
    folder = tmp_path_factory.mktemp("tables")
    run = {"epoch": [1, 10, 100], "learning_rate": 0.1, "resolution": [4.0, 3.0, 2.5]}
    spectra = pd.DataFrame(KEYS | run | {"delta": 0.5, "relevance": [0.5, 2.0, 1.5]})
    faster = spectra.assign(experiment="cd_rate_1", learning_rate=1, resolution=[4.0, 2.0, 3.0])
    bins = {"energy": [1, 2], "probability": [0.7, 0.3], "degeneracy": [2, 62], "clamped": [9, 1]}
    measures = {"relevance": [1, 2, 1.5], "max_relevance": 2, "converged": [True, False, True]}
    null = {"null_resolution": 4, "null_relevance": 0.5, "null_max_relevance": 2}
    images = {"experiment": ["data", "cd", "pcd"], "converged": [True, True, False]}
    frames = {
        "spectra": pd.concat(
            [spectra, faster, spectra.assign(delta=1), spectra.assign(seed=1, relevance=9)]
        ),
        "levels": pd.DataFrame(KEYS | bins | {"epoch": 100, "delta": 0.5}),
        "samples": pd.DataFrame(
            KEYS | run | measures | null | {"experiment": "pcd", "n_samples": 99}
        ),
        "digits": pd.DataFrame(KEYS | images | {"dataset": "mnist", "pixels": "b0100"}),
    }
    paths = {name: [folder / f"{name}.csv"] for name in [*frames, "limits"]}
    for name, frame in frames.items():
        frame.to_csv(paths[name][0], index=False)
    limits.run(Job("limits", {}, paths, {"hidden": [6], "samples": [99]}))
    return paths


@pytest.fixture
def draw(tables, tmp_path, monkeypatch):
    def draw(name, quick=False):
        saved = {}
        monkeypatch.setattr(
            Figure, "savefig", lambda figure, _, **how: saved.update({how["format"]: figure})
        )
        outputs = {kind: [tmp_path / f"{name}.{kind}"] for kind in ("png", "pdf")}
        params = {"quick": quick, "delta": 0.5, "size": 22, "rates": ["cd_rate_1"]}
        import_module(f"olmcore._pipeline.rbm.draw_{name}").run(Job(name, tables, outputs, params))
        assert list(saved) == ["png", "pdf"]
        return saved.popitem()[1]

    return draw


def marked(ax, marker):
    return [
        xy for line in ax.lines if line.get_marker() == marker for xy in line.get_xydata().tolist()
    ]


def test_a_figure_is_laid_out_and_then_drawn_once_for_each_format(tmp_path):
    outputs = {kind: [tmp_path / f"figure.{kind}"] for kind in ("png", "pdf")}
    draws = []
    with canvas.canvas(Job("figure", {}, outputs, {"quick": False}), 4, 3) as figure:
        ax = figure.add_subplot()
        figure.canvas.mpl_connect("draw_event", draws.append)
    assert len(draws) == 2
    assert ax.get_position().x1 > 0.95
    assert gc.isenabled()


def test_fig8_draws_the_first_seed_its_peak_and_the_digits(draw):
    figure = draw("relevance_fig8")
    left, right, digits = figure.axes
    assert left.collections[0].get_offsets().tolist() == [[4, 0.5], [3, 2], [2.5, 1.5]]
    highest = [np.nanmax(ax.lines[0].get_ydata()) for ax in (left, right)]
    assert highest[0] - highest[1] == pytest.approx(math.log(2), abs=0.01)
    assert marked(right, "D") == [[3, 2 + math.log(0.5)]]
    assert np.argwhere(digits.images[0].get_array()).tolist() == [[1, 2], [5, 2]]
    assert figure.get_suptitle() == ""


def test_each_rate_gets_a_column(draw):
    slow, fast, _, history = draw("relevance_fig8_rates").axes
    assert "rate 0.1," in slow.get_title("left") and "rate 1," in fast.get_title("left")
    assert history.lines[0].get_ydata().tolist() == [4, 2, 3]


def test_fig9_falls_back_on_the_largest_size_and_a_quick_run_is_marked(draw):
    figure = draw("relevance_fig9", quick=True)
    heights = [ax.patches[0].get_data().values.tolist() for ax in figure.axes]
    assert heights == [[0.7, 0, 0.3], [9, 0, 1], [2, 0, 62]]
    assert "n = 6" in figure.axes[0].get_title("left")
    assert "Quick run" in figure.get_suptitle()


def test_fig10_draws_the_null_and_marks_what_has_not_converged(draw):
    plane, shares, digits = draw("relevance_fig10").axes
    assert (marked(plane, "x"), marked(shares, "x")) == ([[3, 5]], [[6, 1]])
    assert (marked(plane, "s"), marked(shares, "s")) == ([[4, 4.5]], [[6, 0.25]])
    assert [label.get_color() == RED for label in digits.get_yticklabels()] == [False, True]
