"""The tables of a study, in which a column for each setting that varies follows `experiment`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from olmcore._engine.tables import read_tidy

# `method` already says how a machine was measured, and `resolution` what came out.
_RENAMED = {"method": "training_method", "resolution": "target_resolution"}


def naming_cells(variants: Sequence[Mapping[str, Any]]) -> dict[str, dict[str, Any]]:
    """Return, by folder, the cells that name each variant: an experiment at one value of each list.

    Without a sweep, the experiment's name says all.
    """
    swept = len({each["experiment"] for each in variants}) < len(variants)
    keys = [key for key in sorted(variants[0]["training"]) if swept and key != "units"]
    varying = [key for key in keys if len({each["training"][key] for each in variants}) > 1]
    return {
        each["folder"]: {"experiment": each["experiment"]}
        | {_RENAMED.get(key, key): _cell(each["training"][key]) for key in varying}
        for each in variants
    }


def read_labelled(path: Path) -> pd.DataFrame:
    """Read a table of a study, and add a `label` such as "pcd (steps 10)" to each row."""
    table = read_tidy(path)
    settings = list(table.columns[1 : list(table.columns).index("n_hidden")])
    cells = pd.read_csv(path, dtype=str, keep_default_na=False)
    labels = table["experiment"].copy()
    for _, rows in cells.groupby("experiment"):
        if swept := [key for key in settings if rows[key].nunique() > 1]:
            labels.loc[rows.index] = [
                f"{row['experiment']} ({', '.join(f'{key} {row[key]}' for key in swept)})"
                for _, row in rows.iterrows()
            ]
    return table.assign(label=labels)


def likelihoods(plane: Path, others: Path) -> pd.DataFrame:
    """Return one row for each machine and epoch, from the plane wherever that has it.

    A machine that was both enumerated and sampled has one likelihood, and "exact" comes first.
    """
    tables = [table for table in map(read_labelled, (plane, others)) if len(table)]
    return pd.concat(tables, ignore_index=True).drop_duplicates(["label", "n_hidden", "epoch"])


def score_of(rows: pd.DataFrame) -> str:
    """Return the column by which machines of the same data are ranked."""
    held_out = rows["held_out_log_likelihood"].notna().any()
    return "held_out_log_likelihood" if held_out else "log_likelihood"


def _cell(value: object) -> object:
    return "null" if value is None else value
