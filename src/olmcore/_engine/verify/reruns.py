"""Having Snakemake run the jobs that their provenance shows to be out of date, and no others.

Snakemake's own account would not do. It is lost with .snakemake/, does not see an edited output,
and takes the files that a failed job left in place for its new results. So the input functions
tell it the verdict in its own terms, which are file times. A job that is due gets one more input,
an empty file that is newer than its outputs. Any other has its inputs flagged `ancient`.
"""

import atexit
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from olmcore._engine.rules import Steps
from olmcore._engine.snakemake_bridge import WorkflowView
from olmcore._engine.verify.audit import Audit
from olmcore._engine.verify.plan import Plan, PlannedJob
from olmcore._errors import InputError


class Reruns:
    """The verdict on each job that Snakemake adds to its graph."""

    def __init__(self, workflow: WorkflowView, steps: Steps, tell: Callable[[str], None]) -> None:
        """`tell` is given the cause of each job that runs again."""
        self._workflow = workflow
        self._steps = steps
        self._tell = tell
        self._due: dict[PlannedJob, bool] = {}
        # Snakemake would pass over an input whose name and checksum it has seen before.
        self._marker = Path(".snakemake/olmcore/out-of-date", os.urandom(8).hex())

    def marker_for(self, step: str, wildcards: Any) -> Path | None:
        """Return the input that makes Snakemake run this job, or None if it is up to date."""
        if self._workflow.only_touches:
            raise InputError(
                "--touch cannot mark results as up to date: their provenance decides that, and "
                "not file times. Run without it, or see what is out of date with `olmcore verify`."
            )
        job = self._plan.job_of(step, wildcards)
        if job is None or not self._is_due(job):
            return None
        self._keep_newer_than(job.output_files)
        return self._marker

    def start(self) -> list[Path]:
        """Return the outputs of the jobs that are due. Call it once the graph is built."""
        # Snakemake fails a job whose output is older than an input, as a marker in the future is.
        with suppress(FileNotFoundError):
            os.utime(self._marker, (0, 0))
        return [file for job, due in self._due.items() if due for file in job.output_files]

    @cached_property
    def _plan(self) -> Plan:
        return Plan(self._workflow, self._steps)

    @cached_property
    def _audit(self) -> Audit:
        return Audit(self._plan)

    def _keep_newer_than(self, outputs: list[Path]) -> None:
        if not self._marker.exists():
            self._marker.parent.mkdir(parents=True, exist_ok=True)
            self._marker.touch()
            atexit.register(self._marker.absolute().unlink, missing_ok=True)
        # Outputs from a machine with a fast clock lie in the future.
        times = [file.stat().st_mtime + 2 for file in outputs if file.exists()]
        newest = max([self._marker.stat().st_mtime, *times])
        os.utime(self._marker, (newest, newest))

    def _is_due(self, job: PlannedJob | None) -> bool:
        if job is None:
            return False
        if job not in self._due:
            upstream = [self._is_due(self._plan.maker(file)) for file in job.input_files]
            # What reads a job that the user has forced has to follow it.
            forced = self._workflow.is_forced(job.rule, job.output_files)
            self._due[job] = self._has_findings(job) or forced or any(upstream)
        return self._due[job]

    def _has_findings(self, job: PlannedJob) -> bool:
        findings = {
            file: found for file in job.output_files if (found := self._audit.finding(file))
        }
        for file, found in findings.items():
            if found.status != "missing" and not found.inherited:
                self._tell(f"{file} is {found.status}: {found.reason}.")
        return bool(findings)
