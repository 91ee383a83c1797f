"""What a run prints: a line for each job, and a few to end with. Its log keeps the full account."""

import logging
import sys
from collections.abc import Callable, Iterable

from olmcore._engine import snakemake_bridge as bridge

# A message that quotes a job's command has thousands of characters, and the job says what failed.
_COMMAND = "olmcore._engine.runner"


class Console:
    """Shortens what Snakemake's logger prints, unless the run is dry or `--verbose`."""

    def __init__(
        self,
        workflow: bridge.WorkflowView,
        logger: logging.Logger,
        closing_lines: Callable[[], Iterable[str]],
    ) -> None:
        self._workflow = workflow
        self._closing_lines = closing_lines
        self._has_begun = False
        self._n_started = self._n_jobs = 0
        for handler in logger.handlers:
            is_file = isinstance(handler, logging.FileHandler)
            if isinstance(handler, logging.StreamHandler) and not is_file:
                handler.addFilter(self._shorten)

    def close(self) -> None:
        """Say how the run came out."""
        for line in self._closing_lines():
            self._print(line)

    def _shorten(self, record: logging.LogRecord) -> bool:
        """Print a record's short form, if it has one, and tell whether to print it as it is."""
        if self._workflow.wants_full_account:
            return True
        match bridge.news_in(record):
            case ["begun"]:
                self._has_begun = True
            case _ if not self._has_begun:
                return True
            case ["planned", n_jobs]:
                self._n_jobs = n_jobs
            case ["started", rule, wildcards]:
                # A job that is tried again starts twice.
                self._n_started = min(self._n_started + 1, self._n_jobs)
                count = f"[{self._n_started:>{len(str(self._n_jobs))}}/{self._n_jobs}]"
                self._print(" ".join([count, "rule", rule, *map("=".join, wildcards.items())]))
            case ["failed", rule, logs, remark]:
                self._print(f"The rule {rule} failed. Its log: {', '.join(logs)}\n{remark}".strip())
            case ["idle"]:
                self._print("Nothing to be done: the results are up to date.")
                self.close()
            case ["requested"]:
                return True
            case _:
                return record.levelno >= logging.WARNING and _COMMAND not in record.getMessage()
        return False

    def _print(self, line: str) -> None:
        if not self._workflow.is_silent:
            print(line, file=sys.stderr, flush=True)
