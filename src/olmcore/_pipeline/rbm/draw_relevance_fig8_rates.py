"""How the cycles of the relevance paper's Figure 8 depend on the learning rate."""

from olmcore._engine.job import Job
from olmcore._pipeline.canvas import canvas
from olmcore._pipeline.rbm.panels import RESOLUTION_LABEL, binned_label, draw_trajectory
from olmcore._pipeline.tidy import first_seed, of_experiments
from olmcore.plots._style import GREY


def run(job: Job) -> None:
    """Draw a column for each rate: the trajectory, and under it H[s] against the epoch."""
    delta, others = job.params["delta"], job.params["rates"]
    spectra = job.read_table("spectra")
    size = of_experiments(spectra, *others)["n_hidden"].max()
    spectra = first_seed(of_experiments(spectra, "cd", *others))
    spectra = spectra[(spectra["n_hidden"] == size) & (spectra["delta"] == delta)]
    runs = [rows for _, rows in spectra.groupby(["learning_rate", "experiment"])]

    with canvas(job, 1.2 + 4 * len(runs), 7.6) as figure:
        axes = figure.subplots(
            2, len(runs), sharex="row", sharey="row", squeeze=False, height_ratios=[1.25, 1]
        )
        for rows, (plane, history) in zip(runs, axes.T, strict=True):
            points = draw_trajectory(plane, rows)
            plane.set_title(f"Learning rate {rows['learning_rate'].iloc[0]:g}, $n = {size}$")
            history.semilogx(rows["epoch"], rows["resolution"], color=GREY, linewidth=1)
            colours = points.to_rgba(rows["epoch"].to_numpy())
            history.scatter(rows["epoch"], rows["resolution"], c=colours, s=32, zorder=3)
            history.xaxis.set_major_formatter("{x:g}")
            history.set_xlabel("epoch")
        axes[0, 0].set_ylim(top=1.05 * max(plane.dataLim.y1 for plane in axes[0]))
        axes[0, 0].set_ylabel(binned_label(delta))
        axes[0, 0].legend(loc="lower left")
        axes[1, 0].set_ylabel(RESOLUTION_LABEL)
