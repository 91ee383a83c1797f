"""What today's rules and config ask of each job."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from olmcore._engine.rules import Steps, by_name
from olmcore._engine.snakemake_bridge import Rule, WorkflowView


@dataclass(frozen=True, eq=False)
class PlannedJob:
    """A job as it would be run today. Paths start at the working folder."""

    rule: str
    request: Mapping[str, Any]
    inputs: Mapping[str, list[Path]]
    outputs: Mapping[str, list[Path]]

    @property
    def input_files(self) -> list[Path]:
        """Every input, in order."""
        return [path for paths in self.inputs.values() for path in paths]

    @property
    def output_files(self) -> list[Path]:
        """Every output, in order."""
        return [path for paths in self.outputs.values() for path in paths]


class Plan:
    """The jobs of a workflow whose Snakefile has been read. Nothing is run or written."""

    def __init__(self, workflow: WorkflowView, steps: Steps) -> None:
        self.steps = steps
        self._rules = {rule.step: rule for rule in workflow.rules()}
        self._makers: dict[Path, PlannedJob | None] = {}

    def maker(self, file: Path) -> PlannedJob | None:
        """Return the job that makes `file`, or None if it is raw data or no job does."""
        if file not in self._makers:
            jobs = (self._job(rule, file.as_posix()) for rule in self._rules.values())
            job = next(filter(None, jobs), None)
            self._makers |= dict.fromkeys(job.output_files if job else [file], job)
        return self._makers.get(file)

    def job_of(self, step: str, wildcards: Any) -> PlannedJob | None:
        """Return the job of a step that has these wildcards."""
        return self.maker(Path(self._rules[step].outputs(wildcards)[0]))

    def files_for(self, wanted: Iterable[Path]) -> set[Path]:
        """Return the outputs among `wanted`, and all the outputs that they need."""
        pending, found = list(wanted), set[Path]()
        while pending:
            file = pending.pop()
            if file not in found and (job := self.maker(file)):
                found.update(job.output_files)
                pending += job.input_files
        return found

    def _job(self, rule: Rule, file: str) -> PlannedJob | None:
        if (wildcards := rule.wildcards_of(file)) is None:
            return None
        try:
            with self.steps.plain_inputs():
                inputs = rule.inputs(wildcards)
            # As the job will see it, with lists for tuples.
            request = json.loads(json.dumps(self.steps.request(rule.step, wildcards)))
        except KeyError:
            # The name fits the rule's pattern, but the config has no such machine or data set.
            return None
        return PlannedJob(rule.name, request, _paths(inputs), _paths(rule.outputs(wildcards)))


def _paths(files: Any) -> dict[str, list[Path]]:
    return {name: list(map(Path, paths)) for name, paths in by_name(files).items()}
