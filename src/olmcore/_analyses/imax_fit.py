"""Find the classes that two views of the same samples have in common."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import NDArray

from olmcore import plots
from olmcore._analyses._analysis import Analysis, Seeded
from olmcore._analyses._console import note, progress_bar
from olmcore._analyses._report import Report, Row, entries, nats, pick, rows_of
from olmcore._analyses._rows import Grouped
from olmcore._analyses._settings import REQUIRED, option, positional, writes
from olmcore._analyses._tables import ReadsTable
from olmcore._analyses._views import read_views
from olmcore._errors import InputError, blaming
from olmcore._storage.tables import write_csv
from olmcore.imax import IMAX
from olmcore.imax._kernels._objective import MAX_CLASSES
from olmcore.imax._learner.estimator import HELD_OUT, NULL_FITS, RESTARTS
from olmcore.imax._learner.views import View

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def _parse_classes(text: str) -> list[int]:
    sizes: set[int] = set()
    for part in text.replace("\N{EN DASH}", "-").split(","):
        ends = [end.strip() for end in part.split("-", 1)]
        if not all(
            end.isdecimal() and len(end) < 9 and 2 <= int(end) <= MAX_CLASSES for end in ends
        ):
            raise InputError(
                f"{part!r} is not a whole number from 2 to {MAX_CLASSES}, or a range of them."
            )
        sizes.update(range(min(map(int, ends)), max(map(int, ends)) + 1))
    return sorted(sizes)


class IMAXFit(Grouped, Seeded, Analysis, ReadsTable):
    """Find the classes that two views of the same samples have in common.

    VIEW1 and VIEW2 are tables of numbers, of any widths, paired row by row. Judge the fit by its
    held-out information: in training, even independent views can seem to share a bit.
    """

    notes = """\
In the result, `information` is that between the two views' classes on the training rows, and
`held_out_information` that on the others. `p_value` is the chance of as much from independent
views. `null` has the means over the shuffled fits, each of which takes as long as the real one.
--plot draws the joint classes of the held-out rows.

--predictions has each `row`, from 1, with `class_1` and `class_2`, from 0, and `held_out`.
--missing drop leaves a row out of both views, and gives it empty cells there. The options for one
view replace those for both, so both views may be in one file. A column that only numbers the rows
is ignored. --groups names a column of VIEW1, which is left out of both views.
"""

    view1: Path = positional()
    view2: Path = positional()
    classes: list[int] = option(
        REQUIRED,
        f"Classes into which each view is sorted, 2 to {MAX_CLASSES}. Given several, such as 2-10 "
        "or 4,8,16, the fewest that do best on folds of the training rows are chosen.",
        metavar="K",
        parse=_parse_classes,
    )
    student: Literal["auto", "threshold", "softmax"] = option(
        "auto",
        "The paper's student, which cuts one direction at thresholds, or one with a direction for "
        "each class, which suits clusters and most real data. auto tries both on the training "
        "rows, and takes the better.",
        budget=True,
    )
    standardize: bool = option(
        False,
        "Give every column unit variance on the training rows; for columns of unlike units.",
        flags=("--standardize", "--standardise"),
    )
    restarts: int = option(RESTARTS, "Train N times, and keep the best fit.")
    agreement: float = option(
        0.0, "Penalise rows whose two classes differ; 1 is a good weight.", metavar="WEIGHT"
    )
    held_out: float = option(
        HELD_OUT,
        "The share of rows that is kept out of training.",
        metavar="SHARE",
    )
    null: int = option(NULL_FITS, "Also fit N copies with the pairs shuffled.", minimum=0)
    model: Path | None = writes("Save the model, as .npz.", ".npz", product=True)
    predictions: Path | None = writes(
        "Save each row's classes, and for softmax students their probabilities, as .csv.", ".csv"
    )
    columns1: tuple[str, ...] = option((), "Read only these columns of VIEW1.", metavar="LIST")
    drop1: tuple[str, ...] = option((), "Leave these columns of VIEW1 out.", metavar="LIST")
    array1: str | None = option(None, "The array or sheet of VIEW1.", metavar="NAME")
    columns2: tuple[str, ...] = option((), "Read only these columns of VIEW2.", metavar="LIST")
    drop2: tuple[str, ...] = option((), "Leave these columns of VIEW2 out.", metavar="LIST")
    array2: str | None = option(None, "The array or sheet of VIEW2.", metavar="NAME")

    def run(self) -> Report:
        own1, own2 = (
            {key[:-1]: x for key, x in self.given(f"columns{n}", f"drop{n}", f"array{n}").items()}
            for n in (1, 2)
        )
        named = self.group_column(self.reader.with_options(**own1), self.view1)
        first, second, complete, columns = read_views(
            self.reader, (self.view1, own1), (self.view2, own2), aside=named
        )
        split = self.pick("held_out", "independent")
        split["groups"] = self.group_labels(named, complete)
        settings = self.pick("student", "standardize", "restarts", "agreement", "seed", "threads")
        learner, choice = IMAX(self.classes[0], **settings), None
        with blaming(f"{self.view1} and {self.view2}"):
            if len(self.classes) > 1:
                with progress_bar("Choosing K") as progress:
                    choice = learner.choose_classes(
                        first, second, self.classes, progress=progress, **split
                    )
                learner.n_classes = choice.n_classes
            with progress_bar("Fitting") as progress:
                found = learner.fit_evaluate(
                    first, second, n_null=self.null, progress=progress, **split
                )
        learner.columns_ = columns

        def write_predictions(path: Path) -> None:
            names = ["class_1", "class_2", "held_out"]
            cells = [*learner.predict(first, second), found.held_out]
            if learner.student_ == "softmax":
                names += [f"probability_{v}_{k}" for v in (1, 2) for k in range(learner.n_classes)]
                cells += list(np.hstack(learner.predict_proba(first, second)).T)
            values = zip(*cells, strict=True)
            # A dropped row keeps its line, so that the file lines up with the views.
            lines = (dict(zip(names, next(values), strict=True)) if ok else {} for ok in complete)
            write_csv(
                path, ({"row": n, **line} for n, line in enumerate(lines, 1)), ("row", *names)
            )

        def draw(ax: "Axes") -> None:
            from olmcore.plots._style import side_by_side

            if choice:
                left, ax = side_by_side(ax)
                plots.plot_class_choice(choice, left, unit=self.unit)
            shown = found.held_out if found.held_out.any() else slice(None)
            plots.plot_joint_classes(
                *learner.predict(first[shown], second[shown]), learner.n_classes, ax
            )
            ax.set_title("Held-out rows" if found.held_out.any() else "Training rows")

        sizes = zip(learner.table_.sum(axis=1), learner.table_.sum(axis=0), strict=True)
        values = {
            "n_samples": len(first),
            "n_held_out": found.held_out.sum(),
            "n_features": [first.shape[1], second.shape[1]],
            "n_classes": learner.n_classes,
            "suggested_student": _suggest_student(learner, first, second, self.classes[-1]),
            **entries(found, without=["converged", "reason"]),
            "null": {
                "fits": self.null,
                **_summary("information", found.null_information),
                **_summary("held_out_information", found.null_held_out_information),
            },
            **pick(found, "converged", "reason"),
            "seed": self.seed,
            "classes": [
                {"class": label, "training_rows_1": one, "training_rows_2": two}
                for label, (one, two) in enumerate(sizes)
            ],
        }
        if choice:
            scores = rows_of(choice, "held_out_information", "held_out_error", "bias")
            values["candidates"] = [
                {"n_classes": size, **row, "chosen": size == choice.n_classes}
                for size, row in zip(choice.candidates, scores, strict=True)
            ]
        summary = "In {n_classes} classes, the views share {held_out_information} on held-out rows."
        if not found.held_out.any():
            summary = "In {n_classes} classes, the views share {information} on the training rows."
        return Report(
            values, summary, draw, {"model": learner.save, "predictions": write_predictions}
        )


def _suggest_student(learner: IMAX, first: View, second: View, n_classes: int) -> str | None:
    """One direction cannot use a second that the views share. Two classes need only one."""
    if learner.student != "threshold" or n_classes == 2:
        return None
    shared = learner.shared_directions(first, second)
    if shared < 2:
        return None
    note(
        f"The views are correlated along {shared} directions, and this student uses only one. "
        "--student softmax is likely to find more."
    )
    return "softmax"


def _summary(name: str, values: NDArray[np.float64]) -> Row:
    return {
        name: nats(values.mean() if len(values) else None),
        f"{name}_sd": nats(values.std(ddof=1) if len(values) > 1 else None),
    }
