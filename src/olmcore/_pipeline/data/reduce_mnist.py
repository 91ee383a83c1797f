"""Step: IDX images to the paper's 12 x 12 bits, or to its 3 x 3 patch of bits."""

from olmcore._engine.job import Job
from olmcore._pipeline.data.images import read_images
from olmcore._pipeline.data.prepared import save_prepared
from olmcore.data._datasets.mnist import central_patch, reduce_images


def run(job: Job) -> None:
    reduce = central_patch if job.params.get("patch") else reduce_images
    bits = read_images(job, lambda images: reduce(images, job.params["threshold"]))
    save_prepared(job.output("data"), bits)
