from types import SimpleNamespace

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib.figure import Figure

from olmcore import InputError
from olmcore.plots import plot_frequencies, plot_spectrum
from olmcore.plots._style import plot_file

BINS = SimpleNamespace(
    delta=0.5,
    energy=np.array([0.5, 1.0, 3.0]),
    probability=np.array([0.6, 0.3, 0.1]),
    degeneracy=np.array([1, 1, 2]),
    clamped=None,
)
SPECTRUM = SimpleNamespace(binned=(BINS,))
COUNTS = SimpleNamespace(frequencies=np.array([1, 2, 7]), multiplicities=np.array([9, 3, 1]))


def test_a_spectrum_is_drawn_as_bins_with_its_gaps_empty():
    ax = plot_spectrum(SPECTRUM, Figure().add_subplot())
    heights, edges, _ = ax.patches[0].get_data()
    assert edges.tolist() == [0.25, 0.75, 1.25, 2.75, 3.25]
    assert heights.tolist() == [0.6, 0.3, 0.0, 0.1]


def test_degeneracies_get_a_logarithmic_axis():
    ax = plot_spectrum(SPECTRUM, Figure().add_subplot(), quantity="degeneracy")
    assert ax.get_yscale() == "log"
    assert ax.patches[0].get_data().values.tolist() == [1, 1, 0, 2]


@pytest.mark.parametrize(("quantity", "message"), [("clamped", "with the data"), ("W", "one of")])
def test_a_quantity_that_the_spectrum_lacks_is_refused(quantity, message):
    with pytest.raises(InputError, match=message):
        plot_spectrum(SPECTRUM, quantity=quantity)


def test_frequencies_are_drawn_and_a_label_stays_text(tmp_path):
    with plot_file(tmp_path / "plot.png") as ax:
        plot_frequencies(COUNTS, ax, label=r"_cost $\nonsense{$")
    assert ax.lines[0].get_xydata().tolist() == [[1, 9], [2, 3], [7, 1]]
    assert [text.get_text() for text in ax.get_legend().texts] == [r"_cost \$\nonsense{\$"]


@pytest.mark.parametrize("suffix", ["png", "pdf", "svg"])
def test_a_file_depends_on_neither_the_date_nor_the_users_style(tmp_path, monkeypatch, suffix):
    for day, width in enumerate([1, 9]):
        monkeypatch.setenv("SOURCE_DATE_EPOCH", str(86400 * day))
        with (
            mpl.rc_context({"axes.linewidth": width}),
            plot_file(tmp_path / f"{day}.{suffix}") as ax,
        ):
            plot_spectrum(SPECTRUM, ax)
    assert (tmp_path / f"0.{suffix}").read_bytes() == (tmp_path / f"1.{suffix}").read_bytes()


def test_an_unknown_format_is_refused_before_drawing(tmp_path):
    with pytest.raises(InputError, match=r"\.png, \.pdf or \.svg"), plot_file(tmp_path / "a.doc"):
        pytest.fail("drew a plot that cannot be saved")
