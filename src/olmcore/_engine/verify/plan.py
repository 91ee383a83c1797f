"""What today's rules and config ask of each job, read from Snakemake's own rules."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from snakemake.exceptions import InputFunctionException, WorkflowError
from snakemake.iocontainers import Wildcards
from snakemake.rules import Rule

from olmcore._engine.rules import Steps, by_name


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

    def __init__(self, workflow: Any, steps: Steps) -> None:
        self.steps = steps
        self.rules = [rule for rule in workflow.rules if rule.params.get("request")]
        self._workflow = workflow
        self._makers: dict[Path, PlannedJob | None] = {}

    def maker(self, file: Path) -> PlannedJob | None:
        """Return the job that makes `file`, or None if it is raw data or no job does."""
        if file not in self._makers:
            name = file.as_posix()
            jobs = (self._job(rule, name) for rule in self.rules if rule.is_producer(name))
            job = next(filter(None, jobs), None)
            self._makers |= dict.fromkeys(job.output_files if job else [file], job)
        return self._makers.get(file)

    def files_of(self, targets: Iterable[str]) -> set[Path]:
        """Return every output that these target rules need, at any depth."""
        rules = map(self._workflow.get_rule, targets)
        pending = [Path(file) for rule in rules for file in Rule.expand_input(rule, {})[0]]
        found: set[Path] = set()
        while pending:
            file = pending.pop()
            if file not in found and (job := self.maker(file)):
                found.update(job.output_files)
                pending += job.input_files
        return found

    def _job(self, rule: Any, file: str) -> PlannedJob | None:
        wildcards = rule.get_wildcards(file)
        try:
            inputs = Rule.expand_input(rule, wildcards)[0]
            request = json.loads(rule.params.request(Wildcards(fromdict=wildcards)))
        except (KeyError, WorkflowError, InputFunctionException):
            # The name fits the rule's pattern, but the config has no such machine or data set.
            return None
        outputs = rule.expand_output(wildcards)[0]
        return PlannedJob(rule.name, request, _paths(inputs), _paths(outputs))


def _paths(files: Any) -> dict[str, list[Path]]:
    return {name: list(map(Path, paths)) for name, paths in by_name(files).items()}
