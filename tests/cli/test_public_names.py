"""Whatever a command can do, the public Python names can."""

import ast
import importlib
import inspect
from pathlib import Path

import pytest
from public_names import PUBLIC

from olmcore import _analyses

SCIENCE = {"_montecarlo", "measures", "ising", "rbm", "imax", "gaussian", "models", "plots"}
# These compute no result, so a program needs none of them.
HELPERS = {
    # They check a setting at once, or rows so that the error names their file.
    *("as_alpha", "as_teacher", "as_window", "count_ticks", "family_settings", "model_names"),
    *("TrainingTable", "check_probabilities", "index_conflict", "number_labels"),
    *("table_format", "varying_columns"),
    # They match a file's columns and letters to a model's, as the library does for a data frame.
    *("match_visible", "training_order"),
    *("assumed_alphabet", "learn_letters", "mixes_numbers_and_words"),
    *("Law", "RBMLaw", "array_names", "as_law", "open_model"),
    # They lay out a figure.
    *("plot_file", "say", "side_by_side"),
}


@pytest.mark.parametrize(
    "path", sorted(Path(_analyses.__file__).parent.glob("*.py")), ids=lambda path: path.name
)
def test_an_analysis_calls_only_public_names_of_the_science(path):
    private = [
        f"{node.module}.{alias.name}"
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.ImportFrom) and SCIENCE & set(node.module.split(".")[1:2])
        for alias in node.names
        for value in [getattr(importlib.import_module(node.module), alias.name)]
        if (inspect.isroutine(value) or inspect.isclass(value))
        and value not in PUBLIC.values()
        and alias.name not in HELPERS
    ]
    assert not private, "Make these public, or call what is."
