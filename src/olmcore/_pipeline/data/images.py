"""The MNIST images that the config asks for."""

from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

from olmcore._engine.job import Job
from olmcore._errors import InputError, blaming
from olmcore.data._tables.idx import read_idx


def read_images(job: Job, convert: Callable[[NDArray[Any]], NDArray[Any]]) -> NDArray[Any]:
    """Return `convert` of the first `n_images` of the job's input `images`."""
    path, n_images = job.input("images"), job.params["n_images"]
    images = read_idx(path)
    if len(images) < (n_images or 1):
        raise InputError(
            f"{path} holds {len(images):,} images, but {n_images or 1:,} are needed. "
            "Lower mnist.n_images, or name another file."
        )
    with blaming(path):
        return convert(images[:n_images])
