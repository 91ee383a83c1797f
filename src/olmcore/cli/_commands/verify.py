"""Check results against their provenance, and today's code, config and inputs."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from olmcore._analyses._console import note
from olmcore._analyses._report import Report
from olmcore.cli._analysis import json_option, show

if TYPE_CHECKING:
    from olmcore._engine.verify.check import Verification
    from olmcore._engine.verify.folder import ResultsFolder

_STATUSES = ("edited", "unproven", "missing", "stale", "stray", "unused")

_NOTES = """\
RESULTS is `results` by default, and may be results/quick or a study's folder, even one that has
moved. The exit status is 2 if it or its config cannot be read. Logs and hidden files are passed
over.

\b
Each finding has a status:
  edited    no longer has the sha256 in its provenance
  unproven  has no provenance, or a damaged one
  missing   is asked for by today's config, but absent
  stale     has a setting, module or input that has changed or is at fault
  stray     is no whole output, and is not asked for: move it
  unused    is an output of an earlier config, which is no fault

The command that is printed mends the first four, and reruns only what it must. Today's config is
that of config/, study.yaml and the run's --configfile as they are now, with the run's --config. If
the outputs record several runs, the one that leaves the fewest faults counts.
"""


@click.command("verify", epilog=_NOTES)
@click.argument("results", type=click.Path(path_type=Path), default="results")
@click.option(
    "--chain",
    metavar="OUTPUT",
    help="Check only this figure or file, and show all that it was made from.",
)
@json_option
def command(results: Path, chain: str | None, as_json: bool) -> None:
    """Check the outputs in RESULTS against their provenance, and today's code, config and inputs.

    The exit status is 0 if all is well, and 1 if not. Nothing is written.

    \b
    olmcore verify
    olmcore verify results/quick --chain relevance_fig10
    """
    from olmcore._engine.verify.chain import find_output
    from olmcore._engine.verify.check import verify
    from olmcore._engine.verify.folder import open_results

    folder = open_results(results)
    start = None if chain is None else find_output(folder, chain)
    outcome = verify(folder)
    for text in outcome.notes:
        note(text)
    if start is None:
        is_well = _report_folder(as_json, folder, outcome)
    else:
        is_well = _report_chain(as_json, folder, outcome, start)
    raise click.exceptions.Exit(0 if is_well else 1)


def _report_folder(as_json: bool, folder: "ResultsFolder", outcome: "Verification") -> bool:
    found = [(file, finding) for file, finding in outcome.findings.items() if finding]
    # Causes come before what merely follows from them.
    found.sort(key=lambda pair: (_STATUSES.index(pair[1].status), pair[1].inherited))
    rows = [{"status": f.status, "path": file, "reason": f.reason} for file, f in found]
    counts = Counter[str](finding.status for _, finding in found)
    summary: dict[str, Any] = {
        "results": folder.path,
        "ok": not outcome.n_faults,
        "n_files": len(outcome.findings),
    }
    remedies = []
    if outcome.command and counts.keys() - {"stray", "unused"}:
        remedies.append(f"In {folder.working_folder}, run: {outcome.command}")
    if counts["stray"]:
        remedies.append("Move the stray files elsewhere.")
    if counts["unused"]:
        remedies.append("The unused files and their provenance can be deleted.")
    values = summary | {"counts": {s: counts[s] for s in _STATUSES}, "findings": rows}
    shown = summary | {s: counts[s] or None for s in _STATUSES} | {"findings": rows}
    show(Report(values, shown=shown), as_json)
    for remedy in remedies:
        note(remedy)
    return not outcome.n_faults


def _report_chain(
    as_json: bool, folder: "ResultsFolder", outcome: "Verification", start: Path
) -> bool:
    from olmcore._engine.verify.chain import raw_status, trace
    from olmcore._pipeline.data.downloads import downloads_of

    rows: list[dict[str, Any]] = []
    for link in trace(folder, start, downloads_of):
        finding = outcome.findings.get(link.file)
        status = "ok" if link.file in outcome.findings else raw_status(folder, link)
        rows.append(
            {
                "depth": link.depth,
                "path": link.file,
                "step": link.step,
                "sha256": link.sha256,
                "status": finding.status if finding else status,
                "reason": finding.reason if finding else "",
                "inputs": link.inputs,
            }
        )
    is_well = all(row["status"] in ("ok", "unused") for row in rows)
    summary = {"results": folder.path, "ok": is_well}
    narrow = [row | {"sha256": row["sha256"][:12], "inputs": None} for row in rows]
    show(Report(summary | {"chain": rows}, shown=summary | {"chain": narrow}), as_json)
    return is_well
