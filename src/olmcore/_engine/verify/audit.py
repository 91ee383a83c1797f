"""Judging an output by its provenance. The workflow and `olmcore verify` share this one judge."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

from olmcore._engine.hashing import file_sha256
from olmcore._engine.provenance import (
    Provenance,
    ProvenanceError,
    provenance_path,
    read_provenance,
)
from olmcore._engine.verify.plan import Plan, PlannedJob
from olmcore._errors import listing

Status = Literal["edited", "missing", "unproven", "stale", "stray", "unused"]

_few = partial(listing, most=3)
_LONGEST_VALUE = 40


@dataclass(frozen=True)
class Finding:
    """What is wrong with a file. It is `inherited` if the fault lies only in an earlier output."""

    status: Status
    reason: str
    inherited: bool = False


class Audit:
    """The findings on the outputs of one results folder, each worked out once.

    Files are named as the rules name them, and `place` says where they lie. Without a `plan`, they
    are judged by their provenance alone.
    """

    def __init__(self, plan: Plan | None, place: Callable[[Path], Path] = Path) -> None:
        self._plan = plan
        self._place = place
        self._findings: dict[Path, Finding | None] = {}

    def finding(self, output: Path) -> Finding | None:
        """Return what is wrong with `output`, or None if it is whole and up to date."""
        if output not in self._findings:
            self._findings[output] = None
            self._findings[output] = self._judge(output)
        return self._findings[output]

    def _judge(self, output: Path) -> Finding | None:
        file = self._place(output)
        if not file.is_file():
            if provenance_path(file).exists():
                return Finding("missing", "only its provenance is left")
            return Finding("missing", "today's config asks for it")
        try:
            record = read_provenance(file)
        except ProvenanceError as error:
            return Finding("unproven", f"its provenance {error.fault}")
        if record.path != output.as_posix():
            return Finding("unproven", f"its provenance is that of {record.path}")
        if (sha256 := _sha256(file)) is None:
            return Finding("unproven", "it cannot be read")
        if sha256 != record.sha256:
            return Finding("edited", "its sha256 is not the one in its provenance")

        causes: list[str] = []
        if self._plan and (job := self._plan.maker(output)):
            causes += self._plan_changes(self._plan, job, record)
        faulty = []
        for source in record.inputs:
            if self._is_output(source.file) and self.finding(source.file):
                faulty.append(source.path)
            elif (sha256 := _sha256(self._place(source.file))) != source.sha256:
                fault = "has changed" if sha256 else "is missing or unreadable"
                causes.append(f"input {source.path} {fault}")
        if causes:
            return Finding("stale", _few(causes, separator="; "))
        return Finding("stale", f"made from {_few(faulty)}", inherited=True) if faulty else None

    def _is_output(self, file: Path) -> bool:
        if self._plan:
            return self._plan.maker(file) is not None
        return provenance_path(self._place(file)).exists()

    def _plan_changes(self, plan: Plan, job: PlannedJob, record: Provenance) -> Iterator[str]:
        step = job.request["step"]
        if step != record.step:
            yield f"it is now made by {step}, not {record.step}"
            return
        yield from _changed_settings(record.params, job.request["params"])
        if job.request["code_digest"] != record.code_digest:
            code = plan.steps.code[step]
            files = [
                file for file in {**record.code, **code} if code.get(file) != record.code.get(file)
            ]
            yield f"code changed: {_few(files)}"

        before = [(source.name, source.file) for source in record.inputs]
        now = [(name, file) for name, files in job.inputs.items() for file in files]
        if added := [file.as_posix() for name, file in now if (name, file) not in before]:
            yield f"new input {_few(added)}"
        if dropped := [file.as_posix() for name, file in before if (name, file) not in now]:
            yield f"no longer reads {_few(dropped)}"
        if before != now and not added and not dropped:
            yield "its inputs come in another order"

        if other_cause := plan.steps.other_causes.get(step):
            outputs = {name: list(map(self._place, files)) for name, files in job.outputs.items()}
            yield from filter(None, [other_cause(outputs)])


def _changed_settings(
    old: Mapping[str, Any], new: Mapping[str, Any], at: str = ""
) -> Iterator[str]:
    for key in {**old, **new}:
        if isinstance(old.get(key), Mapping) and isinstance(new.get(key), Mapping):
            yield from _changed_settings(old[key], new[key], f"{at}{key}.")
            continue
        was, now = (json.dumps(s[key], sort_keys=True) if key in s else "unset" for s in (old, new))
        if was != now:
            short = max(len(was), len(now)) <= _LONGEST_VALUE
            yield f"setting {at}{key} " + (f"was {was}, is now {now}" if short else "has changed")


def _sha256(file: Path) -> str | None:
    try:
        return file_sha256(file)
    except OSError:
        return None
