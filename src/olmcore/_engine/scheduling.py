"""Keep Snakemake's scheduler idle while jobs run."""

from typing import Any

# Snakemake's default for --max-jobs-per-timespan, in jobs and seconds.
_DEFAULT_LIMIT = (100, 1)


def lift_default_rate_limit(scheduler: Any) -> None:
    """Remove the limit on how often jobs start, unless the user has chosen another.

    Under any limit, each finished job leaves a timer that wakes the scheduler once a second for as
    long as jobs are waiting. A few hundred of them occupy a core, and no option lifts the limit.
    """
    limiter = getattr(scheduler, "job_rate_limiter", None)
    if limiter is not None and (limiter.max_jobs, limiter.timespan) == _DEFAULT_LIMIT:
        scheduler.job_rate_limiter = None
