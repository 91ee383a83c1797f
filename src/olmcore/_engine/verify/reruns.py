"""Having Snakemake run the jobs that their provenance shows to be out of date, and no others.

Snakemake's own account would not do. It is lost with .snakemake/, does not see an edited output,
and takes the files that a failed job left in place for its new results.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from snakemake.rules import Rule

from olmcore._engine.rules import Steps
from olmcore._engine.verify.audit import Audit
from olmcore._engine.verify.plan import Plan, PlannedJob


def rerun_by_provenance(workflow: Any, steps: Steps, tell: Callable[[str], None]) -> None:
    """Call once, after the last rule. `tell` is given the cause of each job that runs again."""
    # A cluster job reads the Snakefile too, but has been told what to run.
    if workflow.is_main_process:
        plan = Plan(workflow, steps)
        reruns = _Reruns(workflow, plan, tell)
        for rule in plan.rules:
            rule.expand_input = partial(reruns.expand_input, rule)


class _Reruns:
    def __init__(self, workflow: Any, plan: Plan, tell: Callable[[str], None]) -> None:
        self._workflow = workflow
        self._plan = plan
        self._audit = Audit(plan)
        self._tell = tell
        self._due: dict[PlannedJob, bool] = {}

    def expand_input(self, rule: Any, wildcards: Any, **options: Any) -> Any:
        """Stand in for the rule's method, which Snakemake calls as a job joins its graph.

        A job that is due is forced. Any other has its inputs flagged `ancient`, so that file times
        do not count. Neither can be said in a rule: --forcerun would add targets, and Snakemake
        skips even a forced job if it follows another through ancient inputs.
        """
        expanded = Rule.expand_input(rule, wildcards, **options)
        if self._workflow.dag is not None:
            outputs = rule.expand_output(wildcards)[0]
            if self._is_due(self._plan.maker(Path(outputs[0]))):
                self._workflow.dag.forcefiles.update(outputs)
            else:
                for file in expanded[0]:
                    file.flags["ancient"] = True
        return expanded

    def _is_due(self, job: PlannedJob | None) -> bool:
        if job is None:
            return False
        if job not in self._due:
            upstream = [self._is_due(self._plan.maker(file)) for file in job.input_files]
            self._due[job] = self._has_findings(job) or self._is_forced(job) or any(upstream)
        return self._due[job]

    def _has_findings(self, job: PlannedJob) -> bool:
        findings = {
            file: found for file in job.output_files if (found := self._audit.finding(file))
        }
        for file, found in findings.items():
            if found.status != "missing" and not found.inherited:
                self._tell(f"{file} is {found.status}: {found.reason}.")
        return bool(findings)

    def _is_forced(self, job: PlannedJob) -> bool:
        """Tell whether the user has forced the job, so that what reads it has to follow."""
        dag = self._workflow.dag
        return any(rule.name == job.rule for rule in dag.forcerules) or any(
            file.as_posix() in dag.forcefiles for file in job.output_files
        )
