"""What a step is given. Every step module defines `run(job: Job) -> None`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from olmcore._engine.tables import read_tidy
from olmcore._native.seeds import derive_seed
from olmcore._storage.tables import write_csv

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Job:
    """One run of a step, with the named inputs, outputs and params of its rule.

    `fingerprint` stands for all that decides the result: code, params, inputs and CPU path.
    """

    step: str
    inputs: Mapping[str, Sequence[Path]] = field(default_factory=dict)
    outputs: Mapping[str, Sequence[Path]] = field(default_factory=dict)
    params: Mapping[str, Any] = field(default_factory=dict)
    wildcards: Mapping[str, str] = field(default_factory=dict)
    threads: int = 1
    fingerprint: str = ""

    def input(self, name: str) -> Path:
        """Return the one input of this name."""
        (path,) = self.inputs[name]
        return path

    def output(self, name: str) -> Path:
        """Return the one output of this name."""
        (path,) = self.outputs[name]
        return path

    def read_table(self, name: str) -> "pd.DataFrame":
        """Read the input of this name as a tidy table."""
        return read_tidy(self.input(name))

    def write_table(
        self, name: str, rows: Iterable[Mapping[str, object]], columns: Sequence[str] | None = None
    ) -> None:
        """Write the output of this name as `write_csv` does."""
        write_csv(self.output(name), rows, columns)

    @property
    def seed(self) -> int:
        """This job's own seed, from the param `seed`, the step and the wildcards.

        What follows an `@` in a wildcard names a variant of a job, which shares its seed.
        """
        wildcards = sorted(self.wildcards.items())
        identity = [f"{name}={value}".partition("@")[0] for name, value in wildcards]
        return derive_seed(self.params["seed"], self.step, *identity)

    def checkpoint(self) -> Path:
        """Return a side file that only a job with the same fingerprint will find again."""
        output = self._first_output()
        return output.with_name(f".{output.name}.{self.fingerprint[:16]}.checkpoint")

    def all_checkpoints(self) -> list[Path]:
        """Return the side files that any attempt at these outputs has left."""
        output = self._first_output()
        return [
            path
            for path in output.parent.glob(".*.checkpoint")
            if path.name.startswith(f".{output.name}.")
        ]

    def _first_output(self) -> Path:
        return next(path for paths in self.outputs.values() for path in paths)
