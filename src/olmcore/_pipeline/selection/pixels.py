"""Step: the most relevant pixels of the reduced MNIST, and what they say about the digit."""

from collections.abc import Iterator

import numpy as np

from olmcore._engine.job import Job
from olmcore._engine.tables import as_rows
from olmcore._native.seeds import stream
from olmcore._pipeline.data.images import read_images
from olmcore.data._datasets.mnist import reduce_images
from olmcore.data._tables.idx import read_idx
from olmcore.measures._label_information import label_information, number_labels
from olmcore.measures._sample import sample_relevance
from olmcore.measures._selection import select_variables
from olmcore.measures._states import number_states


def run(job: Job) -> None:
    bits = read_images(job, lambda images: reduce_images(images, job.params["threshold"]))
    digits = number_labels(read_idx(job.input("labels"))[: len(bits)])
    found = select_variables(
        bits,
        job.params["sizes"],
        n_starts=job.params["starts"],
        n_random=0,
        seed=job.seed,
        threads=1,
    )
    ink = bits.mean(axis=0)
    by_variance = np.argsort(np.abs(ink - 0.5), kind="stable")
    rng = stream(job.seed, "random pixels")

    def choices() -> Iterator[tuple[str, list[int]]]:
        for subset in found.subsets:
            yield "relevant", list(subset._computed.columns)
            yield "variable", sorted(by_variance[: subset.size].tolist())
            for _ in range(job.params["random_subsets"]):
                yield "random", sorted(rng.choice(len(ink), subset.size, replace=False).tolist())

    rows = []
    for choice, pixels in choices():
        counts = sample_relevance(bits[:, pixels])
        known = label_information(number_states(bits[:, pixels]), digits, None)
        rows.append(
            {
                "choice": choice,
                "size": len(pixels),
                "pixels": ";".join(map(str, pixels)) + ";",
                "n_samples": counts.n_samples,
                "resolution": counts.resolution,
                "relevance": counts.relevance,
                "information": known.information,
                "information_error": known.information_error,
                "null_information": known.null,
            }
        )
    job.write_table("subsets", rows)
    job.write_table("pixels", as_rows({}, pixel=range(len(ink)), inked=ink, chosen=found.chosen))
