"""Step: IDX images to the paper's 3 x 3 patch of bits."""

from olmcore._engine.job import Job
from olmcore._pipeline.data.images import read_images
from olmcore._pipeline.data.prepared import save_prepared
from olmcore.data._datasets.mnist import central_patch


def run(job: Job) -> None:
    bits = read_images(job, lambda images: central_patch(images, job.params["threshold"]))
    save_prepared(job.output("data"), bits)
