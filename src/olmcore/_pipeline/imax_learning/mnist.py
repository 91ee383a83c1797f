"""Step: the learner on the left and right halves of MNIST, for each number of classes."""

from typing import Any
from warnings import catch_warnings

import numpy as np
from numpy.typing import NDArray

from olmcore._engine.job import Job
from olmcore._errors import InputError, OlmcoreWarning
from olmcore._storage.tables import write_csv
from olmcore.data._tables.idx import read_idx
from olmcore.imax._contingency import count_pairs, information_error, table_information
from olmcore.imax._estimator import IMAX

N_DIGITS = 10


def halves(images: NDArray[Any]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the left and right 14 x 7 mean grey levels of the images' 2 x 2 cells."""
    cells = images.reshape(-1, 14, 2, 14, 2).mean(axis=(2, 4))
    return cells[:, :, :7].reshape(len(cells), -1), cells[:, :, 7:].reshape(len(cells), -1)


def run(job: Job) -> None:
    n_images = job.params["n_images"]
    images, digits = (read_idx(job.input(name))[:n_images] for name in ("images", "labels"))
    if len(images) < n_images:
        raise InputError(f"MNIST has {len(images):,} images. Lower imax_learning.mnist.n_images.")
    left, right = halves(images)
    rows = []
    for n_classes in job.params["classes"]:
        model = IMAX(n_classes, restarts=job.params["restarts"], seed=job.seed, threads=1)
        # Pixels near the rim are almost always blank, and are rightly ignored.
        with catch_warnings(action="ignore", category=OlmcoreWarning):
            found = model.fit_evaluate(left, right, held_out=0.5, null=1)
        row = {
            "n_classes": n_classes,
            "n_training": (~found.held_out).sum(),
            "information": found.information,
            "held_out_information": found.held_out_information,
            "held_out_error": found.held_out_error,
            "null_information": found.null_information.mean(),
            "null_held_out_information": found.null_held_out_information.mean(),
        }
        truth = digits[found.held_out].astype(np.intp)
        row["digit_entropy"] = table_information(count_pairs(truth, truth, N_DIGITS))
        classes = model.predict(left[found.held_out], right[found.held_out])
        for side, labels in zip(("left", "right"), classes, strict=True):
            table = count_pairs(labels, truth, max(n_classes, N_DIGITS))
            row[f"{side}_digit_information"] = table_information(table)
            row[f"{side}_digit_error"] = information_error(table)
        row["moment_share"] = _moment_share(left, model.weights_[0])
        rows.append(row)
    write_csv(job.output("scores"), rows)

    picture = np.hstack([weights.reshape(14, 7) for weights in model.weights_])
    inked = np.hstack([(half > 0).mean(axis=0).reshape(14, 7) for half in (left, right)])
    cells = (
        {
            "n_classes": model.n_classes,
            "row": row,
            "column": column,
            "weight": weight,
            "inked": inked[row, column],
        }
        for (row, column), weight in np.ndenumerate(picture)
    )
    write_csv(job.output("weights"), cells)


def _moment_share(half: NDArray[np.float64], weights: NDArray[np.float64]) -> float:
    """Return the share of a field's variance that the half's ink and its two moments explain.

    MNIST centres each image's mass, which ties one half's moments to the other's.
    """
    ramps = np.vstack([np.ones(half.shape[1]), np.indices((14, 7)).reshape(2, -1)])
    centred = half - half.mean(axis=0)
    moments, field = centred @ ramps.T, centred @ weights
    return float((moments @ np.linalg.lstsq(moments, field)[0]).var() / field.var())
