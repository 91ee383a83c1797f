"""The config that `olmcore init` writes, with settings to suit the size of the data."""

import math
from collections.abc import Mapping
from typing import Any

import yaml

from olmcore.rbm._training.settings import POTTS_L2, TrainingSettings

_HELD_OUT = 0.2
_FEWEST_ROWS_TO_SPLIT = 10

# Learning takes a number of updates, whatever the number of rows that they are spread over.
_UPDATES_PER_ROW = 200
_FEWEST_UPDATES, _MOST_UPDATES = 20_000, 300_000

_TEXT = """\
# A study by olmcore. `olmcore run --cores 2` in this folder builds results/index.html.
# Add a size, a seed or a value and run it again: only the new machines are trained.

datasets:
  table:  # {n_rows:,} rows of {n_columns:,} {cells}. A relative path starts at this folder.
{dataset}{test_set}

rbm:
  max_exact_hidden: 26  # Larger machines are sampled and estimated, not enumerated.
  experiments:  # Each trains a machine for every size and seed.
    pcd: &pcd
      dataset: table
      hidden: {hidden}  # numbers of hidden units
      seeds: [0, 1, 2]  # repeats, which give the spread
      held_out: {held_out}  # the share of rows kept out of training, or a name under datasets
      # Each setting below may be a list, such as `steps: [1, 10]`. Every combination is trained.
      method: pcd  # or cd
      steps: 1  # Gibbs steps in an update
      centred: true  # the centred gradient, which learns as well if 0 and 1 are swapped
      chains: null  # persistent chains; null for one for each row of a batch
{regularising}
      batch_size: {batch_size}
      epochs: {epochs}  # {updates:,} updates
      learning_rate: null  # null suits the batch size: 0.01 for 10 rows
      snapshots: 20  # moments of training to measure, log-spaced
    # To change several settings together, uncomment this copy of the above.
    # cd: {{<<: *pcd, method: cd, steps: 10}}
"""
_FOR_BITS = (
    "      l2: 0  # a penalty on large weights, such as 0.001, if held-out rows score much worse"
)
_FOR_LETTERS = f"""\
      l2: {POTTS_L2}  # a penalty on large weights, without which the chains hardly mix
      identity: null  # 0.8 gives less weight to the sequences of an alignment that are alike"""


def study_text(
    dataset: Mapping[str, Any],
    n_rows: int,
    n_columns: int,
    test_set: Mapping[str, Any] | None = None,
) -> str:
    """Return a study of a table of this size, which `dataset` names and says how to read."""
    held_out = _HELD_OUT if n_rows >= _FEWEST_ROWS_TO_SPLIT and not test_set else 0
    n_training = n_rows - round(held_out * n_rows)
    batches = math.ceil(n_training / TrainingSettings.batch_size)
    updates = min(max(_UPDATES_PER_ROW * n_training, _FEWEST_UPDATES), _MOST_UPDATES)
    epochs = max(1, int(float(f"{updates / batches:.1g}")))
    is_potts = dataset.get("units") == "potts"
    return _TEXT.format(
        cells="letters" if is_potts else "bits",
        regularising=_FOR_LETTERS if is_potts else _FOR_BITS,
        dataset=_block(dataset),
        test_set=f"\n  test:\n{_block(test_set)}" if test_set else "",
        n_rows=n_rows,
        n_columns=n_columns,
        hidden=[2, 4, 8] if n_columns <= 12 else [4, 8, 16] if n_columns <= 64 else [10, 15, 20],
        held_out="test" if test_set else held_out,
        batch_size=TrainingSettings.batch_size,
        epochs=epochs,
        updates=epochs * batches,
    )


def _block(dataset: Mapping[str, Any]) -> str:
    return "\n".join(f"    {key}: {_flow(value)}" for key, value in dataset.items())


def _flow(value: object) -> str:
    """Return `value` as YAML on one line. Double quotes can spell out any character."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_flow, value))}]"
    style = '"' if isinstance(value, str) else None
    text = yaml.safe_dump(value, default_style=style, allow_unicode=True, width=math.inf)
    return text.partition("\n")[0]
