"""Step: IDX images to the paper's 12 x 12 bits."""

from olmcore._engine.job import Job
from olmcore._pipeline.data.images import read_images
from olmcore._pipeline.data.prepared import save_prepared
from olmcore.data._datasets.mnist import reduce_images


def run(job: Job) -> None:
    bits = read_images(job, lambda images: reduce_images(images, job.params["threshold"]))
    save_prepared(job.output("data"), bits)
