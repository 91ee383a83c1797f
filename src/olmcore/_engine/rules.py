"""What the rules are written with: calls of steps, and the register of what each part builds."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from olmcore._engine.code_digest import code_hashes
from olmcore._engine.hashing import value_sha256
from olmcore._engine.runner import error_folder
from olmcore._storage.bundle import bundle_root

if TYPE_CHECKING:
    from olmcore._engine.snakemake_bridge import WorkflowView

# -P keeps the working folder, where a user's own numpy.py may lie, off the import path.
# A job leaves Ctrl-C to its run, which stops it: Python would print a traceback while starting up.
RUN_STEP = (
    "trap '' INT; "
    "{params.python:q} -P -m olmcore._engine.runner {params.request:q} {params.context:q} {log:q}"
)


# The name of the input that only tells Snakemake to run a job. No step sees it.
_MARKER = "out_of_date"

Judge = Callable[[str, Any], Path | None]
"""From a job's step and wildcards to its marker, or to None if the job is up to date."""


class Steps:
    """The steps of one run of the workflow."""

    def __init__(
        self, package: str, config_overrides: Mapping[str, Any], workflow: "WorkflowView"
    ) -> None:
        """A step is a module of `package`, and is called like it."""
        self._package = package
        self._params: dict[str, Mapping[str, Any]] = {}
        self._digests: dict[str, str] = {}
        self._judge: Judge | None = None
        self._ancient: Callable[[Any], Any] = lambda files: files
        self._n_reads = 0
        self.code: dict[str, dict[str, str]] = {}
        # By step: a function of a job's outputs, for a cause to run it that provenance cannot show.
        self.other_causes: dict[str, Callable[[Mapping[str, list[Path]]], str | None]] = {}
        # A cluster job reads the Snakefile again, and must inherit the same id.
        self._run_id = os.environ.setdefault("_OLMCORE_RUN_ID", os.urandom(8).hex())
        files = list(map(_from_working_folder, workflow.config_files))
        self._shared = {
            "run_id": self._run_id,
            "config_overrides": config_overrides,
            "config_arguments": {"files": files, "values": workflow.config_values},
            "git_commit": _git_commit(),
        }

    def judge_by(self, judge: Judge, ancient: Callable[[Any], Any]) -> None:
        """Have `judge` decide which jobs run. `ancient` is the Snakefile's flag of that name."""
        self._judge, self._ancient = judge, ancient

    @contextmanager
    def plain_inputs(self) -> Iterator[None]:
        """Give inputs without a verdict, to those who are working the verdict out."""
        judge, self._judge = self._judge, None
        try:
            yield
        finally:
            self._judge = judge

    def reads(self, **inputs: Any) -> dict[str, Callable[[Any], Any]]:
        """Return the `input:` of the rule whose step is declared next.

        Each of `inputs` is a path, a list of paths, or a function of the wildcards that gives one.
        """
        index = self._n_reads
        self._n_reads += 1

        def marker(wildcards: Any) -> list[Path]:
            found = self._judge and self._judge(list(self._params)[index], wildcards)
            return [found] if found else []

        def judged(given: Any) -> Callable[[Any], Any]:
            def files(wildcards: Any) -> Any:
                found = given(wildcards) if callable(given) else given
                return found if not self._judge or marker(wildcards) else self._ancient(found)

            return files

        return {name: judged(given) for name, given in inputs.items()} | {_MARKER: marker}

    def declare(
        self, step: str, also: Iterable[str] = (), /, **params: object
    ) -> dict[str, str | Callable[..., str]]:
        """Return the `params:` with which RUN_STEP runs this module of the package.

        Each of `params` is a JSON value, or a function of the wildcards that returns one. Rules
        that share a module add `:NAME` to it. `also` has the modules that it imports by name.
        """
        module = f"{self._package}.{step.partition(':')[0]}"
        if step in self._params:
            raise ValueError(f"Two rules run the step {step}. Give each rule a module of its own.")
        if self._n_reads != len(self._params) + 1:
            raise ValueError(f"The rule of the step {step} must begin with `input: **reads(...)`.")
        self._params[step] = params
        hashes = dict(sorted(x for each in (module, *also) for x in code_hashes(each).items()))
        self._digests[step] = value_sha256(hashes)
        self.code[step] = {file: sha256[:12] for file, sha256 in hashes.items()}

        def context(wildcards: Any, input: Any, output: Any, threads: int) -> str:
            files = {"inputs": by_name(input), "outputs": by_name(output)}
            job = {"module": module, "threads": threads, "code": self.code[step]}
            return json.dumps(files | job | self._shared)

        return {
            "step": step,
            "request": lambda wildcards: json.dumps(self.request(step, wildcards), sort_keys=True),
            "context": context,
            "python": lambda wildcards, output: sys.executable,
        }

    def request(self, step: str, wildcards: Any) -> dict[str, Any]:
        """Return all that decides a job's result, its inputs aside."""
        params = self._params[step]
        return {
            "step": step,
            "wildcards": dict(wildcards.items()),
            "params": {name: p(wildcards) if callable(p) else p for name, p in params.items()},
            "code_digest": self._digests[step],
        }

    def take_errors(self) -> list[str]:
        """Return, once, the messages of this run's jobs that stopped on bad input."""
        folder = error_folder(self._run_id)
        messages = sorted(path.read_text(encoding="utf-8") for path in folder.glob("[!.]*"))
        shutil.rmtree(folder, ignore_errors=True)
        return messages


class Register:
    """What each part builds: `tables` and `figures` by name, `claims` and `files` by path."""

    def __init__(self, only: Container[str] | None = None) -> None:
        """With `only`, what any other part adds is passed over."""
        self._only = only
        self.parts: dict[str, dict[str, list[Any]]] = {}

    def add(
        self,
        part: str,
        *,
        tables: Iterable[str] = (),
        figures: Iterable[str] = (),
        claims: Iterable[Path] = (),
        files: Iterable[Path] = (),
    ) -> None:
        """Add to what `part` builds."""
        if self._only is not None and part not in self._only:
            return
        new = {"tables": tables, "figures": figures, "claims": claims, "files": files}
        for kind, entries in new.items():
            self.parts.setdefault(part, {}).setdefault(kind, []).extend(entries)

    def get(self, kind: str, part: str | None = None) -> list[Any]:
        """Return the entries of one kind, of `part` or else of all parts."""
        chosen = [kinds for name, kinds in self.parts.items() if part in (None, name)]
        return [entry for kinds in chosen for entry in kinds[kind]]


def by_name(files: Any) -> dict[str, list[str]]:
    """Return the paths in Snakemake's list of a job's inputs or outputs."""
    named = {
        name: [str(value)] if isinstance(value, str) else list(map(str, value))
        for name, value in files.items()
    }
    if sum(map(len, named.values())) != len(files):
        raise ValueError("Every input and output of a step must have a name.")
    named.pop(_MARKER, None)
    return named


def _from_working_folder(file: Path) -> str:
    """Name a file so that it is still found after the working folder has moved."""
    file = file.absolute()
    return (file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file).as_posix()


def _git_commit() -> str | None:
    """Return the commit of olmcore's own checkout, if it runs from one."""
    if (bundle_root() / ".git").exists():
        with suppress(OSError, subprocess.CalledProcessError):
            command = ["git", "rev-parse", "HEAD"]
            found = subprocess.check_output(command, cwd=bundle_root(), stderr=subprocess.DEVNULL)
            return found.decode().strip()
    return None
