"""Step: both students, and CCA with k-means, on the left and right halves of MNIST."""

from collections.abc import Iterator
from typing import Any, Literal
from warnings import catch_warnings

import numpy as np
from numpy.typing import NDArray

from olmcore._engine.job import Job
from olmcore._engine.tables import Row, as_rows
from olmcore._errors import InputError, OlmcoreWarning
from olmcore._pipeline.imax_learning.rivals import canonical_variates, cluster_variates
from olmcore.data._tables.idx import read_idx
from olmcore.imax._contingency import Labels, count_pairs, information_error, table_information
from olmcore.imax._learner.estimator import IMAX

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
        model = _student(job, "threshold", n_classes)
        # Pixels near the rim are almost always blank, and are rightly ignored.
        with catch_warnings(action="ignore", category=OlmcoreWarning):
            found = model.fit_evaluate(left, right, held_out=0.5, n_null=1, independent=True)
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
        row |= _about_digit(classes, truth, n_classes)
        row["moment_share"] = _moment_share(left, model.weights_[0])
        rows.append(row)
    job.write_table("scores", rows)

    picture = np.hstack([weights.reshape(14, 7) for weights in model.weights_])
    inked = np.hstack([(half > 0).mean(axis=0).reshape(14, 7) for half in (left, right)])
    job.write_table("weights", _cells({"n_classes": model.n_classes}, weight=picture, inked=inked))
    _compare(job, (left, right), digits.astype(np.intp), found.held_out)


def _student(job: Job, kind: Literal["threshold", "softmax"], n_classes: int) -> IMAX:
    return IMAX(n_classes, student=kind, restarts=job.params["restarts"], seed=job.seed, threads=1)


def _compare(
    job: Job,
    views: tuple[NDArray[np.float64], NDArray[np.float64]],
    digits: Labels,
    held_out: NDArray[np.bool_],
) -> None:
    """Train the other methods on the same rows, and judge them on the same held-out ones."""
    variates, rows = canonical_variates(views, ~held_out), []
    for n_classes in job.params["classes"]:
        model = _student(job, "softmax", n_classes)
        with catch_warnings(action="ignore", category=OlmcoreWarning):
            model.fit(views[0][~held_out], views[1][~held_out])
        methods = {
            "softmax": model.predict(*views),
            "cca_kmeans": cluster_variates(variates, ~held_out, n_classes, job.seed),
        }
        for method, (one, two) in methods.items():
            training, table = (
                count_pairs(one[m], two[m], n_classes) for m in (~held_out, held_out)
            )
            row = {
                "method": method,
                "n_classes": n_classes,
                "information": table_information(training),
                "held_out_information": table_information(table),
                "held_out_error": information_error(table),
            }
            unseen = one[held_out], two[held_out]
            rows.append(row | _about_digit(unseen, digits[held_out], n_classes))
    job.write_table("methods", rows)
    picture = np.concatenate([view[held_out].reshape(-1, 14, 7) for view in views], axis=2)
    job.write_table("means", _class_means(picture, methods["softmax"][0][held_out]))


def _about_digit(classes: tuple[Labels, Labels], truth: Labels, n_classes: int) -> dict[str, float]:
    scores = {}
    for side, labels in zip(("left", "right"), classes, strict=True):
        table = count_pairs(labels, truth, max(n_classes, N_DIGITS))
        scores[f"{side}_digit_information"] = table_information(table)
        scores[f"{side}_digit_error"] = information_error(table)
    return scores


def _cells(keys: Row, **images: NDArray[np.float64]) -> list[Row]:
    """Return a row for each of the 14 x 14 cells, with its value in each of the `images`."""
    row, column = np.indices((14, 14)).reshape(2, -1)
    return as_rows(keys, row=row, column=column, **{name: x.flat for name, x in images.items()})


def _class_means(pictures: NDArray[np.float64], classes: Labels) -> Iterator[Row]:
    for label in np.unique(classes):
        yield from _cells({"class": label}, grey=pictures[classes == label].mean(axis=0))


def _moment_share(half: NDArray[np.float64], weights: NDArray[np.float64]) -> float:
    """Return the share of a field's variance that the half's ink and its two moments explain.

    MNIST centres each image's mass, which ties one half's moments to the other's.
    """
    ramps = np.vstack([np.ones(half.shape[1]), np.indices((14, 7)).reshape(2, -1)])
    centred = half - half.mean(axis=0)
    moments, field = centred @ ramps.T, centred @ weights
    return float((moments @ np.linalg.lstsq(moments, field)[0]).var() / field.var())
