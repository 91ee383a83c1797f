import math

import numpy as np
import pytest
from matplotlib.figure import Figure

from olmcore.measures import analyse_sample, compare_samples, multiscale_relevance
from olmcore.plots import plot_msr, plot_msr_curves, plot_relevance


def test_a_curve_marks_its_best_samples_in_the_unit():
    curve = compare_samples({"$fine": list("aabbcccdef"), "_rich": list("aaaabbbccd")})
    ax = plot_relevance(curve, Figure().add_subplot(), unit="bits")
    lines = {line.get_label(): line.get_xydata() for line in ax.lines}
    fine, rich = (np.array([r.resolution, r.relevance]) / math.log(2) for r in curve.results)
    assert lines["samples"] == pytest.approx(np.array([rich, fine]))
    assert lines["highest relevance:  _rich"][0] == pytest.approx(rich)
    assert lines[r"best trade-off: \$fine"][0] == pytest.approx(fine)
    assert lines["bound, $N$ = 10"][-1] == pytest.approx([math.log2(10), 0])
    assert "bits" in ax.get_xlabel()


@pytest.mark.filterwarnings("ignore::olmcore.OlmcoreWarning")
def test_a_sample_of_one_row_can_be_drawn():
    ax = plot_relevance(analyse_sample([[0, 1]], n_null=2), Figure().add_subplot())
    assert ax.lines[1].get_xydata().tolist() == [[0, 0]]


def test_the_area_under_a_cells_curve_is_its_msr():
    rng = np.random.default_rng(0)
    cells = {
        f"c{n}": multiscale_relevance(rng.random(n), 1e-4, (0, 1), n_null=2)
        for n in (1, *range(300, 1000, 100))
    }
    scores = [cell.msr for cell in cells.values()][1:]
    ax = plot_msr_curves(cells, Figure().add_subplot())
    areas = [np.trapezoid(line.get_ydata(), line.get_xdata()) for line in ax.lines]
    assert areas == pytest.approx(scores, abs=1e-4)
    assert len(ax.get_legend().get_texts()) == 2
    ax = plot_msr(cells, Figure().add_subplot())
    assert [line.get_ydata()[0] for line in ax.lines[:7]] == scores


def test_several_curves_share_one_bound_and_a_short_legend_above_the_data():
    rng, ax = np.random.default_rng(0), Figure().add_subplot()
    for epoch in range(5):
        layers = {f"layer {n}": rng.random((300, n)) < 0.1 * (epoch + 1) for n in (3, 6, 9)}
        color = "red" if epoch == 2 else None
        plot_relevance(compare_samples(layers), ax, label=f"epoch {epoch}", color=color)
    colors = [line.get_color() for line in ax.lines if line.get_label().startswith("epoch")]
    assert len(set(colors)) == 5 and colors[2] == "red"
    assert sum(line.get_label().startswith("bound") for line in ax.lines) == 1
    assert len(ax.get_legend().get_texts()) <= 9
    assert sorted(text.get_text() for text in ax.texts) == sorted(layers)
    top = ax.transData.transform((0, ax.dataLim.y1))[1]
    assert ax.get_legend().get_window_extent().y0 > top
