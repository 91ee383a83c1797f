"""Find the classes that two views of the same samples have in common."""

from collections.abc import Callable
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
from olmcore.cli._report import Nats, Reporter, Row
from olmcore.cli._tables import TableReader, table_options
from olmcore.cli._views import read_views
from olmcore.imax._kernels._objective import MAX_CLASSES
from olmcore.imax._learner.canonical import shared_directions
from olmcore.imax._learner.choice import ClassChoice
from olmcore.imax._learner.estimator import HELD_OUT, IMAX, NULL_FITS, RESTARTS
from olmcore.imax._learner.views import View

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_NOTES = """\
In the result, `information` is that between the two views' classes on the training rows, and
`held_out_information` that on the others. `p_value` is the chance of as much from independent
views. `null` has the means over the shuffled fits, each of which takes as long as the real one.
--plot draws the joint classes of the held-out rows.

--predictions has each `row`, from 1, with `class_1` and `class_2`, from 0, and `held_out`.
--missing drop leaves a row out of both views, and gives it empty cells there. The options for one
view replace those for both, so both views may be in one file. A column that is the same in both,
such as a row number, draws a warning.
"""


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


def _candidates(context: click.Context, option: click.Parameter, text: str) -> list[int]:
    kind = click.IntRange(2, MAX_CLASSES)
    kind.name = "whole number"
    sizes: set[int] = set()
    for part in text.replace("\N{EN DASH}", "-").split(","):
        ends = part.split("-", 1) if part.find("-") > 0 else [part]
        numbers = [kind(end, option, context) for end in ends]
        sizes.update(range(min(numbers), max(numbers) + 1))
    return sorted(sizes)


@click.command("fit", cls=FileCommand, epilog=_NOTES)
@click.argument("view1", type=InputPath())
@click.argument("view2", type=InputPath())
@click.option(
    "--classes",
    "candidates",
    callback=_candidates,
    required=True,
    metavar="K",
    help=f"Classes into which each view is sorted, 2 to {MAX_CLASSES}. Given several, such as 2-10 "
    "or 4,8,16, the fewest that reach the best held-out information are chosen.",
)
@click.option(
    "--student",
    type=click.Choice(["threshold", "softmax"], case_sensitive=False),
    default="threshold",
    show_default=True,
    help="The paper's student, which cuts one direction at thresholds, or one with a direction for "
    "each class, which suits clusters and most real data.",
)
@click.option(
    "--standardize",
    "--standardise",
    is_flag=True,
    help="Give every column unit variance on the training rows; for columns of unlike units.",
)
@whole_number("--restarts", default=RESTARTS, help="Train N times, and keep the best fit.")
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
@whole_number(
    "--null", minimum=0, default=NULL_FITS, help="Also fit N copies with the pairs shuffled."
)
@click.option("--model", type=OutputPath(".npz"), help="Save the model, as .npz.")
@click.option(
    "--predictions",
    type=OutputPath(".csv"),
    help="Save each row's classes, and for softmax students their probabilities, as .csv.",
)
@seed_option
@threads_option
@report_options()
@table_options(threshold=False)
@_view_options(1)
@_view_options(2)
def command(
    view1: Path,
    view2: Path,
    candidates: list[int],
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
    first, second, complete, columns = read_views(reader, (view1, own1), (view2, own2))
    learner, choice = IMAX(candidates[0], **settings), None
    try:
        if len(candidates) > 1:
            with progress_bar("Choosing K") as progress:
                choice = learner.choose_classes(
                    first, second, candidates, held_out=held_out, progress=progress
                )
            learner.n_classes = choice.n_classes
        with progress_bar("Fitting") as progress:
            found = learner.fit_evaluate(
                first, second, held_out=held_out, n_null=null, progress=progress
            )
    except InputError as error:
        raise InputError(f"{view1} and {view2}: {error}") from error
    learner.columns_ = columns
    suggested = _suggest_student(learner, first, second, candidates[-1])

    def write_predictions(path: Path) -> None:
        names = ["class_1", "class_2", "held_out"]
        cells = [*learner.predict(first, second), found.held_out]
        if learner.student == "softmax":
            names += [f"probability_{v}_{k}" for v in (1, 2) for k in range(learner.n_classes)]
            cells += list(np.hstack(learner.predict_proba(first, second)).T)
        values = zip(*cells, strict=True)
        # A dropped row keeps its line, so that the file lines up with the views.
        lines = (dict(zip(names, next(values), strict=True)) if ok else {} for ok in complete)
        write_csv(path, ({"row": n, **line} for n, line in enumerate(lines, 1)), ("row", *names))

    def draw(ax: "Axes") -> None:
        from olmcore.plots._classes import plot_class_choice, plot_joint_classes
        from olmcore.plots._style import side_by_side

        if choice:
            left, ax = side_by_side(ax)
            plot_class_choice(choice, left, unit=reporter.unit or "nats")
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
            "student": learner.student,
            "suggested_student": suggested,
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
            **({"candidates": _candidate_rows(choice)} if choice else {}),
        },
        draw=draw,
        files=files,
    )


def _suggest_student(learner: IMAX, first: View, second: View, n_classes: int) -> str | None:
    """One direction cannot use a second that the views share. Two classes need only one."""
    if learner.student == "softmax" or n_classes == 2:
        return None
    shared = shared_directions(first, second, learner.standardize, learner.seed)
    if shared < 2:
        return None
    note(
        f"The views are correlated along {shared} directions, and this student uses only one. "
        "--student softmax is likely to find more."
    )
    return "softmax"


def _candidate_rows(choice: ClassChoice) -> list[Row]:
    scores = choice.candidates, choice.held_out_information, choice.held_out_error, choice.bias
    return [
        {
            "n_classes": size,
            "held_out_information": Nats(information),
            "held_out_error": Nats(error),
            "bias": Nats(bias),
            "chosen": size == choice.n_classes,
        }
        for size, information, error, bias in zip(*scores, strict=True)
    ]


def _summary(name: str, values: NDArray[np.float64]) -> dict[str, Nats]:
    return {
        name: Nats(values.mean() if len(values) else None),
        f"{name}_sd": Nats(values.std(ddof=1) if len(values) > 1 else None),
    }
