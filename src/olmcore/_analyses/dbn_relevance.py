"""Measure the resolution and relevance of each layer of a deep belief network."""

from functools import partial
from pathlib import Path

from olmcore._analyses._analysis import Analysis
from olmcore._analyses._console import progress_bar
from olmcore._analyses._report import Report
from olmcore._analyses._rows import Grouped
from olmcore._analyses._samples import Replicated, report_samples
from olmcore._analyses._settings import option, positional
from olmcore._analyses._visible import Named, ReadsActivities, read_activities
from olmcore._analyses._weights import Counted, repeat_rows
from olmcore._errors import blaming
from olmcore.data import recorded_levels
from olmcore.rbm import DBN


class RelevanceOfDBN(Replicated, Counted, Grouped, Analysis, ReadsActivities):
    """Measure H[s] and H[k] of the states that DATA give each hidden layer of MODEL.

    The report is that of `olmcore relevance`, with the deepest layer last.
    """

    model: Path = positional()
    data: Path = positional()
    sampled: bool = option(
        False,
        "Draw each layer's state from the state below, or cut its probabilities at 0.5.",
        flags=["--sampled/--cut"],
    )

    def run(self) -> Report:
        network = DBN.load(self.model)
        read = partial(read_activities, path=self.data, probabilities=self.probabilities)
        reader = self.reader.for_model(recorded_levels(self.model))
        table, counts, arranged = self.read_arranged(reader, self.data, self.weights, read)
        rows = Named(repeat_rows(self.data, table.values, counts), table.names or ())
        settings = self.pick("sampled", "seed", "threads")
        settings["groups"] = arranged.spelt_out()
        with blaming(self.data), progress_bar("Measuring") as progress:
            curve = network.relevance(
                rows, n_null=self.null, n_subsamples=self.subsamples, progress=progress, **settings
            )
        return report_samples(curve, self.unit)
