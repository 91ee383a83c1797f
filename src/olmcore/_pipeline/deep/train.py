"""Step: train the deep belief network."""

from olmcore._engine.job import Job
from olmcore._pipeline.deep.digits import read_digits
from olmcore.rbm._deep import DBN


def run(job: Job) -> None:
    network = DBN(**job.params["training"], method="pcd", seed=job.seed)
    network.fit(
        read_digits(job),
        independent=True,
        check=False,  # That of the two widest layers would make the whole run a fifth longer.
        threads=job.threads,
        checkpoint=job.checkpoint(),
        restart="if stale",
    )
    network.save(job.output("model"))
