"""All that olmcore knows of Snakemake beyond the language of Snakefiles.

This is the one module that imports Snakemake. It only reads Snakemake's objects, and
tests/pipeline/test_snakemake_bridge.py names the attribute if an upgrade moves one.
"""

import io
import logging
import threading
from collections.abc import Iterable, Mapping
from contextlib import redirect_stderr
from pathlib import Path
from typing import Any

from snakemake.api import SnakemakeApi
from snakemake.common import NOTHING_TO_BE_DONE_MSG
from snakemake.exceptions import InputFunctionException, ProtectedOutputException, WorkflowError
from snakemake.iocontainers import Wildcards
from snakemake.settings.types import ConfigSettings, OutputSettings, ResourceSettings

from olmcore._errors import InputError

# Where Snakemake copies an output flagged `update` while its job runs.
BACKUPS = Path(".snakemake/backups")


class Rule:
    """A rule that runs a step."""

    def __init__(self, rule: Any) -> None:
        self._rule = rule
        self.name: str = self._rule.name
        self.step: str = self._rule.params.step

    def wildcards_of(self, file: str) -> Any:
        """Return the wildcards with which this rule makes `file`, or None if it does not."""
        if not self._rule.is_producer(file):
            return None
        return Wildcards(fromdict=self._rule.get_wildcards(file))

    def inputs(self, wildcards: Any) -> Any:
        """Return a job's inputs. Raises KeyError if the config has no such job."""
        try:
            return self._rule.expand_input(dict(wildcards.items()))[0]
        except (WorkflowError, InputFunctionException) as error:
            raise KeyError(self.name) from error

    def outputs(self, wildcards: Any) -> Any:
        """Return a job's outputs."""
        return self._rule.expand_output(dict(wildcards.items()))[0]


class WorkflowView:
    """The object `workflow` of a Snakefile. What was asked for is known only once that is read."""

    def __init__(self, workflow: Any) -> None:
        self._workflow = workflow

    @property
    def names(self) -> Mapping[str, Any]:
        """The Snakefile's global names."""
        return self._workflow.globals

    @property
    def config_files(self) -> list[Path]:
        """The files of --configfile."""
        return list(map(Path, self._workflow.config_settings.configfiles))

    @property
    def config_values(self) -> dict[str, Any]:
        """The values of --config."""
        return dict(self._workflow.config_settings.config)

    @property
    def plans_jobs(self) -> bool:
        """False in a cluster job, which reads the Snakefile too but has been told what to run."""
        return self._workflow.is_main_process

    @property
    def on_cluster(self) -> bool:
        """Whether jobs are sent to other machines, or this is such a job."""
        return not self.plans_jobs or self._workflow.non_local_exec

    @property
    def targets(self) -> set[str]:
        """The targets on the command line."""
        settings = self._workflow.dag_settings
        return set(settings.targets) if settings else set()

    @property
    def leaves_out_jobs(self) -> bool:
        """Whether --until or --omit-from was given."""
        return bool(self._workflow.dag_settings.until or self._workflow.dag_settings.omit_from)

    @property
    def only_touches(self) -> bool:
        """Whether --touch was given."""
        return self._workflow.touch

    @property
    def has_our_profile(self) -> bool:
        """Whether the settings of profiles/default on which the engine depends are in force."""
        triggers = {trigger.name for trigger in self._workflow.dag_settings.rerun_triggers}
        return triggers == {"MTIME"} and not self._workflow.execution_settings.lock

    @property
    def wants_full_account(self) -> bool:
        """Whether this is a cluster job, or --dry-run or --verbose was given."""
        settings = self._workflow.output_settings
        return not self.plans_jobs or settings.dryrun or settings.verbose

    @property
    def is_silent(self) -> bool:
        """Whether --quiet asks for no word of progress."""
        return bool(
            {"ALL", "PROGRESS"} & {q.name for q in self._workflow.output_settings.quiet or ()}
        )

    def rules(self) -> list[Rule]:
        """Return the rules that run steps."""
        return [Rule(rule) for rule in self._workflow.rules if rule.params.get("step")]

    def inputs_of_target(self, name: str | None = None) -> list[Path]:
        """Return what a target rule, or else the default one, asks for."""
        rule = self._workflow.get_rule(name or self._workflow.default_target)
        return list(map(Path, rule.expand_input({})[0]))

    def is_forced(self, rule: str, outputs: Iterable[Path]) -> bool:
        """Tell whether the command line forces a job."""
        dag = self._workflow.dag
        return any(forced.name == rule for forced in dag.forcerules) or any(
            file.as_posix() in dag.forcefiles for file in outputs
        )


def news_in(record: logging.LogRecord) -> tuple[Any, ...]:
    """Return what a record of Snakemake's logger tells, by the events of its logger plugins.

    That is a word, and then any details. A run has "begun" once it is to run jobs, as it is not for
    --list or --report. A message is "requested" if only a flag of the user's lets it through.
    """
    told = vars(record)
    match told.get("event"):
        case "workflow_started":
            return ("begun",)
        case "run_info":
            return "planned", told["stats"]["total"]
        case "job_info":
            return "started", told["rule_name"], told["wildcards"]
        case "job_error":
            logs = [file.partition(" (")[0] for file in told["log"]]
            executors_remark = told["rule_msg"] or ""
            return "failed", told["rule_name"], logs, executors_remark
        case "shellcmd" | "debug_dag":
            return ("requested",)
    return ("idle",) if record.msg == NOTHING_TO_BE_DONE_MSG else ()


def read_workflow(snakefile: Path, files: Iterable[str], values: Mapping[str, Any]) -> WorkflowView:
    """Read a Snakefile with this --configfile and --config. A dry run's settings write no log."""
    messages = io.StringIO()
    try:
        with redirect_stderr(messages), SnakemakeApi(OutputSettings(dryrun=True)) as api:
            settings = ConfigSettings(config=values, configfiles=[*map(Path, files)])
            read = api.workflow(ResourceSettings(cores=1), settings, snakefile=snakefile)
            return WorkflowView(read._workflow)
    except SystemExit:
        raise InputError(messages.getvalue().strip().removeprefix("Error: ")) from None
    except WorkflowError as error:
        raise InputError(f"{', '.join(files) or snakefile.name}: {error}") from error


def read_only_output(error: BaseException) -> str | None:
    """Return the file, if `error` is Snakemake's refusal to replace a read-only one."""
    if isinstance(error, ProtectedOutputException):
        return str(error).splitlines()[-1].strip()
    return None


def cancel_timers() -> None:
    """Spare the run a wait at its end, for the timers that limit how often jobs start."""
    for thread in threading.enumerate():
        if isinstance(thread, threading.Timer):
            thread.cancel()


def has_profile(name: str) -> bool:
    """Tell whether `--profile name` would find a profile of the user's or the site's."""
    from snakemake.cli import get_profile_dir

    return get_profile_dir(name) is not None
