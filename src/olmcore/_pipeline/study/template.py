"""The config that `olmcore init` writes, with settings to suit the size of the data."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import yaml

_HELD_OUT = 0.2
_FEWEST_ROWS_TO_SPLIT = 10

# The pairwise model takes long past the first number of columns, and there is none past the second.
_WIDEST_PAIRWISE, _WIDEST_COMPARED = 100, 512
_FEWEST_ROWS_TO_COMPARE = 50

_HEAD = """\
# A study by olmcore. `olmcore run --cores 2` in this folder builds results/index.html.
# Change a setting and run it again: only what it touches is done anew.
# A relative path starts at this folder.
"""
_ANALYSES = """
# Each entry runs a command, whose flags are its keys: see `olmcore compare --help`. A list, such as
# `l2: [0.01, 0.1]`, is swept. In place of a file, an entry can name another, to take its output.
analyses:
"""
_RBM = """
rbm:
  max_exact_hidden: 26  # Larger machines are sampled and estimated, not enumerated.
  experiments:  # Each trains a machine for every size and seed.
    rbm: &rbm
      dataset: table
      hidden: {hidden}  # numbers of hidden units
      seeds: [0, 1, 2]  # repeats, which give the spread
      held_out: {held_out}  # the share of rows kept out of training, or a name under datasets
      # Each setting below may be a list, such as `l2: [0.001, 0.01]`. Every combination is trained.
      method: auto  # or exact, tempering, pcd or cd
      l2: null  # a penalty on large weights; with null, training chooses it
{identity}      snapshots: 20  # moments of training to measure, log-spaced
    # To change several settings together, uncomment this copy of the above.
    # cd: {{<<: *rbm, method: cd, steps: 10, epochs: 200}}
"""
_IDENTITY = "      identity: null  # 0.8 gives less weight to sequences that are alike\n"


@dataclass(frozen=True)
class Shape:
    """What decides which analyses suit a table."""

    n_rows: int
    n_columns: int
    cells: str = "bits"  # or probabilities, categories, or the sites of an alignment
    can_count: bool = True  # it has no weights, or whole ones


def recording_study(
    spikes: str | list[str],
    reading: Mapping[str, Any],
    span: Mapping[str, Any],
    dt: float,
    n_cells: int,
) -> str:
    """Return a study of the files `spikes`. `span` is a window for the MSR, if they state none."""
    text, cells = _HEAD, spikes
    if isinstance(spikes, str):
        text, cells = f"{_HEAD}\ndatasets:\n  recording:\n{_block({'path': spikes})}", "recording"
    read = {"spikes": cells, **reading}
    text += _ANALYSES + _entry("bins", "raster", "When did each cell fire?", **read, dt=dt)
    text += _models("bins", n_cells) if n_cells > 1 else ""
    return text + _entry("cells", "msr", "Which cells are informative?", **read, **span, dt=dt / 2)


def table_study(datasets: Mapping[str, Mapping[str, Any]], shape: Shape) -> str:
    """Return a study of the data set `table`, which is scored on `test` if there is one."""
    text = f"{_HEAD}\ndatasets:\n"
    for name, dataset in datasets.items():
        size = f"  # {shape.n_rows:,} rows of {shape.n_columns:,} {shape.cells}" * (name == "table")
        text += f"  {name}:{size}\n{_block(dataset)}"
    compared: dict[str, Any] = {"held_out": "test"} if "test" in datasets else {}
    if datasets["table"].get("missing") == "drop":
        # The other analyses need whole rows, but this one sums over the missing cells.
        compared["missing"] = None
    if analyses := _of_table(shape, compared):
        text += _ANALYSES + analyses
    return text + _machines(shape, "test" in datasets)


def _of_table(shape: Shape, compared: Mapping[str, Any]) -> str:
    if shape.cells == "probabilities" or shape.n_columns == 1:
        return ""
    if shape.n_rows < _FEWEST_ROWS_TO_COMPARE:
        text = ""
    elif shape.cells == "bits":
        text = _models("table", shape.n_columns, **compared)
    else:
        text = _entry(
            "models", "compare", "Which model explains the rows?", data="table", **compared
        )
    if shape.can_count and shape.cells == "sites":
        text += _entry(
            "sites",
            "select",
            "Which sites tell most?",
            data="table",
            size=f"1-{min(shape.n_columns, 3)}",
        )
    elif shape.can_count:
        text += _entry("states", "relevance", "How often do rows repeat?", data="table", null=20)
    return text


def _models(data: str, n_columns: int, **compared: Any) -> str:
    quick = n_columns <= _WIDEST_PAIRWISE
    pairwise = {} if quick or n_columns > _WIDEST_COMPARED else {"pairwise": False}
    text = _entry(
        "models", "compare", "Which model explains the rows?", data=data, **compared, **pairwise
    )
    if quick:
        text += _entry("pairs", "ising fit", "The couplings between the columns.", data=data)
        text += _entry(
            "critical", "heat", "Is that model critical?", model="pairs", data=data, refits=3
        )
    return text


def _entry(name: str, command: str, purpose: str, **settings: Any) -> str:
    return f"  {name}:  # {purpose}\n{_block({'command': command, **settings})}"


def _machines(shape: Shape, test_set: bool) -> str:
    n_rows, n_columns = shape.n_rows, shape.n_columns
    held_out = _HELD_OUT if n_rows >= _FEWEST_ROWS_TO_SPLIT and not test_set else 0
    return _RBM.format(
        identity=_IDENTITY * (shape.cells in ("sites", "categories")),
        hidden=[2, 4, 8] if n_columns <= 12 else [4, 8, 16] if n_columns <= 64 else [8, 12, 16],
        held_out="test" if test_set else held_out,
    )


def _block(dataset: Mapping[str, Any]) -> str:
    return "".join(f"    {key}: {_flow(value)}\n" for key, value in dataset.items())


def _flow(value: object) -> str:
    """Return `value` as YAML on one line. Double quotes can spell out any character."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_flow, value))}]"
    style = '"' if isinstance(value, str) and not re.fullmatch(r"[a-z]+( [a-z]+)?", value) else None
    text = yaml.safe_dump(value, default_style=style, allow_unicode=True, width=math.inf)
    return text.partition("\n")[0]
