"""Step: train the deep belief network."""

from olmcore._engine.job import Job
from olmcore._pipeline.deep.digits import read_digits
from olmcore.rbm._deep import DBN


def run(job: Job) -> None:
    network = DBN(**job.params["training"], seed=job.seed)
    network.fit(read_digits(job), threads=job.threads, checkpoint=job.checkpoint())
    network.save(job.output("model"))
