"""Find the classes that two views of the same samples have in common."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import numpy as np
from numpy.typing import NDArray

from olmcore._errors import InputError
from olmcore._storage.tables import write_csv
from olmcore.cli._console import note, progress_bar
from olmcore.cli._options import (
    Decorator,
    option_group,
    report_options,
    seed_option,
    threads_option,
    whole_number,
)
from olmcore.cli._paths import FileCommand, InputPath, OutputPath
from olmcore.cli._report import Nats, Reporter
from olmcore.cli._tables import TableReader, table_options
from olmcore.imax._estimator import HELD_OUT, IMAX, NULL_FITS, RESTARTS
from olmcore.imax._kernels._objective import MAX_CLASSES
from olmcore.imax._views import View, varying_columns

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Sparse columns and short files can match by chance.
_SUSPICIOUS_VALUES = 8


def _view_options(number: int) -> Decorator:
    """Add the reader's options that may differ between the views, as `own1` or `own2`."""
    helps = {
        "columns": ("LIST", f"Read only these columns of VIEW{number}."),
        "drop": ("LIST", f"Leave these columns of VIEW{number} out."),
        "array": ("NAME", f"The array or sheet of VIEW{number}."),
    }
    options: dict[str, Decorator] = {
        f"{name}{number}": click.option(
            f"--{name}{number}", metavar=metavar, multiple=metavar == "LIST", help=text
        )
        for name, (metavar, text) in helps.items()
    }

    def given(**values: Any) -> dict[str, Any]:
        return {name: value for name in helps if (value := values[f"{name}{number}"])}

    return option_group(f"own{number}", given, **options)


@click.command("fit", cls=FileCommand)
@click.argument("view1", type=InputPath())
@click.argument("view2", type=InputPath())
@whole_number(
    "--classes",
    "n_classes",
    minimum=2,
    maximum=MAX_CLASSES,
    required=True,
    metavar="K",
    help="Classes into which each view is cut.",
)
@click.option(
    "--standardize",
    "--standardise",
    is_flag=True,
    help="Give every column unit variance on the training rows; for columns of unlike units.",
)
@whole_number("--restarts", default=RESTARTS, help="Runs, of which the best in training is kept.")
@click.option(
    "--agreement",
    type=float,
    default=0.0,
    metavar="WEIGHT",
    help="Penalise rows whose two classes differ; 1 is a good weight. Off by default.",
)
@click.option(
    "--held-out",
    type=float,
    default=HELD_OUT,
    show_default=True,
    metavar="SHARE",
    help="The share of rows, drawn at random, that is kept out of training.",
)
@whole_number("--null", minimum=0, default=NULL_FITS, help="Fits to shuffled pairs.")
@click.option("--model", type=OutputPath(".npz"), help="Save the model, as .npz.")
@click.option("--predictions", type=OutputPath(".csv"), help="Save each row's classes, as .csv.")
@seed_option
@threads_option
@report_options()
@table_options(threshold=False)
@_view_options(1)
@_view_options(2)
def command(
    view1: Path,
    view2: Path,
    held_out: float,
    null: int,
    model: Path | None,
    predictions: Path | None,
    reporter: Reporter,
    reader: TableReader,
    own1: dict[str, Any],
    own2: dict[str, Any],
    **settings: Any,
) -> None:
    """Find the classes that two views of the same samples have in common.

    VIEW1 and VIEW2 are tables of numbers, of any widths, paired row by row. Judge the fit by its
    held-out information: in training, even independent views can seem to share a bit.
    """
    first, second, complete = _read_pairs(reader, (view1, own1), (view2, own2))
    learner = IMAX(**settings)
    try:
        with progress_bar("Fitting") as progress:
            found = learner.fit_evaluate(
                first, second, held_out=held_out, null=null, progress=progress
            )
    except InputError as error:
        raise InputError(f"{view1} and {view2}: {error}") from error

    def write_predictions(path: Path) -> None:
        names = ("class_1", "class_2", "held_out")
        values = zip(*learner.predict(first, second), found.held_out, strict=True)
        # A dropped row keeps its line, so that the file lines up with the views.
        lines = (dict(zip(names, next(values), strict=True)) if ok else {} for ok in complete)
        write_csv(path, ({"row": n, **line} for n, line in enumerate(lines, 1)), ("row", *names))

    def draw(ax: "Axes") -> None:
        from olmcore.plots._classes import plot_joint_classes

        shown = found.held_out if found.held_out.any() else slice(None)
        plot_joint_classes(*learner.predict(first[shown], second[shown]), learner.n_classes, ax)
        ax.set_title("Held-out rows" if found.held_out.any() else "Training rows")

    sizes = zip(learner.table_.sum(axis=1), learner.table_.sum(axis=0), strict=True)
    files: dict[Path | None, Callable[[Path], None]] = {
        model: learner.save,
        predictions: write_predictions,
    }
    reporter.report(
        {
            "n_samples": len(first),
            "n_held_out": found.held_out.sum(),
            "n_features": [first.shape[1], second.shape[1]],
            "n_classes": learner.n_classes,
            "information": Nats(found.information),
            "held_out_information": Nats(found.held_out_information),
            "held_out_error": Nats(found.held_out_error),
            "p_value": found.p_value,
            "null": {
                "fits": null,
                **_summary("information", found.null_information),
                **_summary("held_out_information", found.null_held_out_information),
            },
            "seed": learner.seed,
            "classes": [
                {"class": label, "training_rows_1": one, "training_rows_2": two}
                for label, (one, two) in enumerate(sizes)
            ],
        },
        draw=draw,
        files=files,
    )


def _read_pairs(
    reader: TableReader, *sources: tuple[Path, dict[str, Any]]
) -> tuple[View, View, NDArray[np.bool_]]:
    """Return the rows that are complete in both views, and which rows of the files those are."""
    if reader.settings.get("missing") == "keep":
        raise InputError("A missing cell cannot be kept as a number. Give --missing drop.")
    # Each file dropping its own rows would pair the wrong ones.
    keep = {"missing": "keep"} if reader.settings.get("missing") == "drop" else {}
    first, second = (
        replace(reader, settings=reader.settings | own | keep).numbers(path).values
        for path, own in sources
    )
    path1, path2 = (path for path, _ in sources)
    if len(first) != len(second):
        header = " Does only one have a header?" if abs(len(first) - len(second)) == 1 else ""
        raise InputError(
            f"{path1} has {len(first):,} rows and {path2} has {len(second):,}, but the views are "
            f"paired row by row. Give both the same samples in the same order.{header}"
        )
    complete = ~(np.isnan(first).any(axis=1) | np.isnan(second).any(axis=1))
    if not complete.any():
        raise InputError(
            f"{path1} and {path2}: no row is complete in both. Leave out the columns with the most "
            "missing cells, with --drop1 and --drop2."
        )
    if not complete.all():
        note(f"Dropped from both views, for a missing cell: {(~complete).sum():,} of the rows.")
        first, second = first[complete], second[complete]
    for path, view in ((path1, first), (path2, second)):
        if constant := (~varying_columns(view)).sum():
            note(f"{path}: constant, and so ignored: {constant:,} of {view.shape[1]:,} columns.")
    _warn_of_shared_column(first, second)
    return first, second, complete


def _warn_of_shared_column(first: View, second: View) -> None:
    """An index or an identifier in both files would pass for a perfect dependence."""
    places = {hash(column.tobytes()): place for place, column in enumerate(first.T, 1)}
    for place, column in enumerate(second.T, 1):
        twin = places.get(hash(column.tobytes()))
        if twin and len(np.unique(column)) >= _SUSPICIOUS_VALUES:
            note(
                f"Warning: column {twin} of view 1 equals column {place} of view 2, as read. If it "
                "only names the rows, leave it out with --drop: it would pass for information."
            )
            return


def _summary(name: str, values: NDArray[np.float64]) -> dict[str, Nats]:
    return {
        name: Nats(values.mean() if len(values) else None),
        f"{name}_sd": Nats(values.std(ddof=1) if len(values) > 1 else None),
    }
