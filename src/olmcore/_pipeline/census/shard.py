"""One range of frustration of a large census."""

from olmcore._engine.job import Job
from olmcore._pipeline.census.rows import counts_of
from olmcore._storage.tables import write_csv
from olmcore.ising._census import take_census
from olmcore.ising._optimal import contenders


def run(job: Job) -> None:
    """Save the shard, and beside it the little that the merge needs."""
    n_spins, low, high = (int(job.wildcards[name]) for name in ("n", "low", "high"))
    census = take_census(n_spins, frustrated=(low, high), threads=job.threads)
    census.save(job.output("census"))
    contenders(census).save(job.output("contenders"))
    write_csv(job.output("counts"), [counts_of(census)])
