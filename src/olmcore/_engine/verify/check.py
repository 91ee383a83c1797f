"""Checking a whole results folder."""

import json
import shlex
from collections.abc import Iterator, Mapping
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from olmcore._engine.config import STUDY_FILE
from olmcore._engine.provenance import Provenance, provenance_path
from olmcore._engine.snakemake_bridge import read_workflow
from olmcore._engine.verify.audit import Audit, Finding
from olmcore._engine.verify.folder import ResultsFolder
from olmcore._engine.verify.plan import Plan
from olmcore._errors import InputError
from olmcore._storage.bundle import bundle_root


@dataclass(frozen=True)
class Verification:
    """The finding on every file, None where it is well, and the command that renews the outputs."""

    findings: Mapping[Path, Finding | None]
    command: str | None
    notes: tuple[str, ...] = ()

    @property
    def n_faults(self) -> int:
        """How many files are at fault. A whole output that nothing uses any more is not."""
        return sum(f is not None and f.status != "unused" for f in self.findings.values())


@dataclass(frozen=True)
class _Config:
    """What a run was given with --configfile and --config, and the files of it that are gone."""

    files: list[str]
    values: Mapping[str, Any]
    gone: list[str]


def verify(folder: ResultsFolder) -> Verification:
    """Judge every output against its provenance, and today's code, config and inputs.

    Outputs that a change of config left valid keep their old provenance, so a folder may record
    several configs. It is judged by the one that fits it best, and among those by the latest.
    """
    outcomes, errors = [], []
    with chdir(folder.working_folder):
        for config in _configs(folder):
            try:
                outcomes.append(_under_config(folder, config))
            except InputError as error:
                errors.append(error)
            if outcomes and not outcomes[-1].n_faults:
                break
    if outcomes:
        return min(outcomes, key=lambda outcome: outcome.n_faults)

    # The rules cannot be read without the user's data, but the provenance still tells much.
    lost = {
        source.file: Finding("missing", f"it is an input of {record.path}")
        for record in folder.records.values()
        for source in record.inputs
        if source.file not in folder.files and not folder.place(source.file).exists()
    }
    if errors and not lost:
        raise errors[0]
    audit = Audit(None, folder.place)
    findings = {file: audit.finding(file) for file in sorted(folder.files)}
    cause = errors[0] if errors else "no provenance can be read."
    return Verification({**findings, **lost}, None, (f"Code and config are not checked: {cause}",))


def _configs(folder: ResultsFolder) -> Iterator[_Config]:
    configs = list(map(_config_of, folder.records.values()))
    return (config for index, config in enumerate(configs) if config not in configs[:index])


def _config_of(record: Provenance) -> _Config:
    files, values = record.config_arguments["files"], record.config_arguments["values"]
    study = [str(STUDY_FILE)] if record.config_overrides.get("preset") == "study" else []
    if gone := [file for file in (*study, *files) if not Path(file).is_file()]:
        return _Config([], record.config_overrides, gone)
    return _Config(files, values, [])


def _under_config(folder: ResultsFolder, config: _Config) -> Verification:
    workflow = read_workflow(bundle_root() / "Snakefile", config.files, config.values)
    names = workflow.names
    if names["RESULTS"] != folder.name:
        raise InputError(
            f"{folder.path}: today's config writes to {names['RESULTS']}, not {folder.name}. "
            "Put its preset back, or verify that folder."
        )
    optional = [
        target
        for target in names["OPTIONAL_TARGETS"]
        if folder.place(names["claims_file"](target)).exists()
    ]
    names["KEPT_TARGETS"].update(optional)
    plan = Plan(workflow, names["STEPS"])
    wanted = plan.files_for(
        file for target in (None, *optional) for file in workflow.inputs_of_target(target)
    )
    audit = Audit(plan, folder.place)
    findings = {
        file: audit.finding(file) if file in wanted else _unwanted(file, folder, plan, audit)
        for file in sorted(wanted | folder.files)
    }
    notes = [f"{file} is gone, so the settings in the provenance stand in." for file in config.gone]
    return Verification(findings, _command(config), tuple(notes))


def _unwanted(file: Path, folder: ResultsFolder, plan: Plan, audit: Audit) -> Finding | None:
    """Judge a file that a run would leave alone."""
    if not provenance_path(folder.place(file)).exists():
        return Finding("stray", "it has no provenance, and today's config does not ask for it")
    finding = audit.finding(file)
    if finding is None and plan.maker(file):
        return None
    if finding is None or finding.status == "stale" or finding.status == "missing":
        return Finding("unused", "today's config does not ask for it")
    return Finding("stray", f"{finding.reason}, and today's config does not ask for it")


def _command(config: _Config) -> str:
    words = ["olmcore", "run", "--cores", "all"]
    if config.files:
        words += ["--configfile", *config.files]
    if config.values:
        words.append("--config")
    for key, value in config.values.items():
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        words.append(f"{key}={text}")
    return shlex.join(words)
