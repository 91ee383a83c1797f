"""An RBM of the digits that a reward has brought near the ideal limit."""

import numpy as np

from olmcore._engine.job import Job
from olmcore._pipeline.canvas import canvas
from olmcore._pipeline.tidy import by_size
from olmcore.plots._style import BLACK, BLUE, ORANGE

_ENERGY = r"energy $E = -\ln p(\mathbf{s})$ (nats)"
# The bins past this share of the probability are left out.
_SHOWN = 0.9999


def run(job: Job) -> None:
    """Draw p(E), W(E) and the relevance at each precision, for the largest machine."""
    levels, optimal = (by_size(job.read_table(name)) for name in ("levels", "optimal"))
    n = max(levels)
    with canvas(job, 15, 4.8) as figure:
        mass, degeneracy, precision = figure.subplots(1, 3)
        for (reward, bins), colour in zip(levels[n].groupby("reward"), (BLUE, ORANGE), strict=True):
            label = f"reward {bins['reward'].iloc[0]:g}" if reward else "no reward"
            shown = bins[bins["probability"].cumsum().shift(fill_value=0) < _SHOWN]
            mass.plot(shown["energy"], shown["probability"], "o-", color=colour, label=label)
            degeneracy.plot(shown["energy"], shown["degeneracy"], "o-", color=colour)
            rows = optimal[n][optimal[n]["reward"] == reward].sort_values("delta")
            log_delta = np.log(rows["delta"])
            precision.plot(rows["delta"], rows["relevance"] + log_delta, "o-", color=colour)
        # The line from which the claim measures the rewarded machine's distance.
        weights, logs = np.sqrt(bins["probability"]), np.log(bins["degeneracy"])
        line = np.exp(np.polyval(np.polyfit(bins["energy"], logs, 1, w=weights), shown["energy"]))
        degeneracy.set_ylim(0.5, 4 * shown["degeneracy"].max())
        degeneracy.plot(shown["energy"], line, ":", color=ORANGE, label="nearest exponential")
        limit = rows["ideal_relevance"] + log_delta
        precision.plot(rows["delta"], limit, "--", color=BLACK, label="ideal limit")
        mass.set(xlabel=_ENERGY, ylabel="$p(E)$ in bins of 0.5 nats", ylim=(0, None))
        mass.set_title(rf"(a) {n} units, with $H[\mathbf{{s}}] = {rows['resolution'].iloc[0]:.2f}$")
        degeneracy.set(title="(b) States in a bin", xlabel=_ENERGY, ylabel="$W(E)$", yscale="log")
        precision.set(title="(c) Relevance at each precision", xscale="log")
        precision.set(
            xlabel=r"bin width $\Delta$ (nats)", ylabel=r"$H_\Delta[E] + \ln \Delta$ (nats)"
        )
        precision.set_xticks(rows["delta"], [f"{delta:g}" for delta in rows["delta"]])
        precision.set_xticks([], minor=True)
        figure.legend(loc="outside lower center", ncols=4)
