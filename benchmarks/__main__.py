"""Every benchmark in one table: `./run python benchmarks [--large]`, on an idle machine."""

import importlib
import os
import platform
from collections.abc import Iterator
from pathlib import Path

from _harness import Row, main

from olmcore._native import cpu


def rows(large: bool) -> Iterator[Row]:
    """Yield the rows of each module in this folder."""
    for path in sorted(Path(__file__).parent.glob("[!_]*.py")):
        module = importlib.import_module(path.stem)
        for part in getattr(module, "PARTS", None) or [module.rows]:
            yield from part(large)


if __name__ == "__main__":
    print(f"{platform.machine()}, {os.cpu_count()} cores, CPU path {cpu.cpu_path()}\n")
    main(rows)
