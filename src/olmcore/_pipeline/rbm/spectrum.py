"""Step: the exact spectrum of each snapshot of one machine."""

from olmcore._engine.job import Job
from olmcore._pipeline.rbm.columns import COLUMNS, run_keys
from olmcore._pipeline.rbm.rows import scored_rows
from olmcore._storage.tables import write_csv
from olmcore.rbm._exact.spectrum import exact_spectrum
from olmcore.rbm._io.files import load_trajectory
from olmcore.rbm._snapshot import log_likelihoods


def run(job: Job) -> None:
    data, held_out = scored_rows(job)
    trajectory = load_trajectory(job.input("model"))
    learning_rate = trajectory.used.get("learning_rate")

    spectra, levels = [], []
    for epoch, model in zip(trajectory.epochs, trajectory.snapshots, strict=True):
        keys = run_keys(job) | {"epoch": epoch}
        spectrum = exact_spectrum(model, job.params["deltas"], data=data, threads=job.threads)
        row = keys | vars(spectrum) | {"learning_rate": learning_rate}
        row |= log_likelihoods(model, spectrum.log_z, None, held_out)
        spectra += [row | {"delta": b.delta, "relevance": b.relevance} for b in spectrum.binned]

        main = spectrum.binned[0]
        names = ("energy", "probability", "degeneracy", "clamped")
        levels += [
            keys | {"delta": main.delta} | dict(zip(names, cells, strict=True))
            for cells in zip(*(getattr(main, name) for name in names), strict=True)
        ]
    write_csv(job.output("spectra"), spectra, COLUMNS["spectra"])
    write_csv(job.output("levels"), levels, COLUMNS["levels"])
