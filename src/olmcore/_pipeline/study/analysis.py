"""Step: one case of an entry under `analyses`, with all that the page shows of it."""

import json
import shlex
from pathlib import Path
from typing import Any

from olmcore._analyses._catalogue import find_analysis
from olmcore._analyses._console import as_key
from olmcore._analyses._render import cells, headings, tables
from olmcore._analyses._report import Report, trusted
from olmcore._engine.job import Job
from olmcore._errors import InputError, arguments_spelt
from olmcore._storage.atomic import write_text

_MOST_ROWS = 100
_DIGITS = 4


def run(job: Job) -> None:
    kind, settings = find_analysis(job.params["command"]), job.params["settings"]
    known = kind.parameters()
    files = {key: job.output(key) for key in job.outputs if key in known}
    threads = {"threads": job.threads} if "threads" in known else {}
    analysis = kind.from_settings({**settings, **files, **threads})
    for path in job.inputs.get("files", ()):
        if path.with_name("shown.json").exists() and not path.stat().st_size:
            raise InputError(f"{path} is empty, since the analysis behind it has not converged.")
    _drop_other_progress(job, list(files.values()))
    with arguments_spelt(kind.speller(as_key)):
        report = analysis.perform()
    analysis.write(report)
    withheld = [files[key] for key in files if not report.files.get(key, True)]
    for path in withheld:
        write_text(path, "")
    report.save(job.output("result"))
    report.save(job.output("table"))
    if "png" in job.outputs:
        _draw(report, job.output("png"), job.output("pdf"))
    words = kind.words({**settings, **{key: path.name for key, path in files.items()}})
    shown = _shown(report) | {"line": f"olmcore {job.params['command']} {shlex.join(words)}"}
    write_text(job.output("shown"), json.dumps(shown, indent=1) + "\n")


def _drop_other_progress(job: Job, outputs: list[Path]) -> None:
    """Start again if the checkpoints that lie here are from other settings, inputs or code."""
    if not job.checkpoint().exists():
        stale = [file for path in outputs for file in path.parent.glob(f"{path.name}.checkpoint*")]
        for file in (*stale, *job.all_checkpoints()):
            file.unlink()
        job.checkpoint().touch()


def _draw(report: Report, *paths: Path) -> None:
    from olmcore.plots._style import plot_file, save_figure

    with plot_file(paths[0]) as ax:
        figure: Any = ax.figure
        if report.draw is None:
            figure.set_size_inches(6.8, 0.5)
            ax.set_axis_off()
            ax.text(0, 0.5, "This result has no plot.")
        else:
            report.draw(ax)
    for path in paths[1:]:
        save_figure(figure, path)


def _shown(report: Report) -> dict[str, Any]:
    values = trusted(report.shown or report.values)
    found = cells(values, report.unit, (*report.hidden, "reason"), _DIGITS)
    return {
        "sentence": report.sentence,
        "converged": report.converged,
        "remarks": report.remarks,
        "values": [(name, str(cell)) for name, cell in found.items()],
        "tables": [
            {
                "title": title,
                "header": list(columns.values()),
                "rows": [
                    [row[x].text if x in row else "" for x in columns] for row in rows[:_MOST_ROWS]
                ],
                "n_rows": len(rows),
            }
            for title, rows in tables(values, report.unit, report.hidden, _DIGITS).items()
            for columns in [headings(rows)]
        ],
    }
