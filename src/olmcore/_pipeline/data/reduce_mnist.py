"""Step: IDX images to the paper's 12 x 12 bits."""

from olmcore._errors import InputError
from olmcore._pipeline.data.prepared import save_prepared
from olmcore._pipeline.job import Job
from olmcore.data._idx import read_idx
from olmcore.data._mnist import reduce_images


def run(job: Job) -> None:
    path, n_images = job.input("images"), job.params["n_images"]
    images = read_idx(path)
    if len(images) < (n_images or 1):
        raise InputError(
            f"{path} holds {len(images):,} images, but {n_images or 1:,} are needed. "
            "Lower mnist.n_images, or name another file."
        )
    try:
        bits = reduce_images(images[:n_images], job.params["threshold"])
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    save_prepared(job.output("data"), bits)
