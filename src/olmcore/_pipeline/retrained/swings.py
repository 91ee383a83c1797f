"""Step: how each snapshot of CD and PCD shares its weight among the digits, exactly."""

import numpy as np
from numpy.typing import NDArray

from olmcore._engine.job import Job
from olmcore._native.seeds import stream
from olmcore._pipeline.principle.datasets import Labelled, read_digits
from olmcore.rbm._exact.enumeration import hidden_log_weights, subset_sums
from olmcore.rbm._io.files import load_trajectory
from olmcore.rbm._model.observables import hidden_probabilities
from olmcore.rbm._model.parameters import RBMParameters
from olmcore.rbm._training.moments import normalise, state_moments

_ROWS = 20_000


def run(job: Job) -> None:
    digits, rows = read_digits(job).take(slice(_ROWS)), []
    for path in job.inputs["models"]:
        trajectory = load_trajectory(path)
        keys = {"experiment": path.parent.name, "n_hidden": trajectory.final.n_hidden}
        keys["learning_rate"] = trajectory.used["learning_rate"]
        for epoch, model in zip(trajectory.epochs, trajectory.snapshots, strict=True):
            rows.append(keys | {"epoch": epoch} | weigh_clusters(model, digits, job.seed))
    job.write_table("swings", rows)


def weigh_clusters(model: RBMParameters, data: Labelled, seed: int) -> dict[str, float]:
    """Return H[s], and what it would be if each cluster of states had its share of the `data`.

    A state belongs to the cluster of the label that a least-squares reading of its bits gives.
    """
    on = hidden_probabilities(model, data.bits)
    seen = stream(seed, "states").random(on.shape) < on
    design, n_labels = np.column_stack([seen, np.ones(len(seen))]), int(data.labels.max()) + 1
    reading = np.linalg.lstsq(design.T @ design, design.T @ np.eye(n_labels)[data.labels])[0]
    cluster = _clusters(reading)
    counts = np.bincount(cluster[seen @ 2 ** np.arange(model.n_hidden)], minlength=n_labels)
    wanted = counts / len(seen)

    log_weights = hidden_log_weights(model)
    log_z, p = normalise(log_weights)
    shares = np.bincount(cluster, p, n_labels)
    energies = np.bincount(cluster, p * (log_z - log_weights), n_labels)
    used = (wanted > 0) & (shares > 0)
    balanced = wanted[used] @ (energies[used] / shares[used] + np.log(shares[used] / wanted[used]))
    return {
        "resolution": float(energies.sum()),
        "balanced_resolution": float(balanced),
        "misplaced": float(np.abs(shares - wanted).sum() / 2),
        "ink": float(state_moments(model, p)[:-1, -1].mean() / data.bits.mean()),
        **{f"share_{label}": share for label, share in enumerate(shares.tolist())},
    }


def _clusters(reading: NDArray[np.float64]) -> NDArray[np.intp]:
    """Return the label that scores highest in each state. The last row of `reading` is constant."""
    middle = (len(reading) - 1) // 2
    low, high = subset_sums(reading[:middle]), subset_sums(reading[middle:-1]) + reading[-1]
    return np.concatenate([(low + each).argmax(axis=1) for each in high])
