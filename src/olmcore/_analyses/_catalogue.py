"""The analyses by name. Nothing here may import NumPy, since `olmcore --help` lists them."""

import importlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

from olmcore._errors import InputError, suggest

if TYPE_CHECKING:
    from olmcore._analyses._analysis import Analysis
    from olmcore._analyses._report import Report


def summaries(folder: Path) -> dict[str, str]:
    """Read the first line of each module's docstring, which is far quicker than importing it."""
    return {
        module.stem.replace("_", " "): module.read_text("utf-8").partition("\n")[0].strip('"')
        for module in sorted(folder.glob("[a-z]*.py"))
    }


ANALYSES = summaries(Path(__file__).parent)


def module_of(name: str) -> str:
    """Return the module of an analysis such as "ising fit"."""
    if name not in ANALYSES:
        raise InputError(f"There is no analysis {name!r}. {suggest(name, ANALYSES)}")
    return f"{__package__}.{name.replace(' ', '_')}"


def find_analysis(name: str) -> "type[Analysis]":
    """Import an analysis."""
    from olmcore._analyses._analysis import Analysis

    module = importlib.import_module(module_of(name))
    own = (x for x in vars(module).values() if getattr(x, "__module__", None) == module.__name__)
    (found,) = (x for x in own if isinstance(x, type) and issubclass(x, Analysis))
    return found


def analyse(command: str, /, **settings: Any) -> "Report":
    """Do what a command does, from its files to its result, and return that without printing it.

    Parameters
    ----------
    command : str
        A command that analyses something, such as "ising fit".
    settings : keywords
        Its arguments and flags, as in a study: `data="bits.csv"` for DATA, `held_out=0.2` for
        `--held-out 0.2`, and `plot="fit.png"` to write the plot.

    Returns
    -------
    Report
        What the command would print.

    Examples
    --------
    >>> import olmcore
    >>> olmcore.analyse("ising census", spins=5).to_dict()["n_classes"]
    7
    """
    analysis = find_analysis(command).from_settings(settings)
    report = analysis.perform()
    analysis.write(report)
    return report
