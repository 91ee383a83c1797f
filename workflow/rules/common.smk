# The config, and the names that every other rule file uses. See docs/guide/workflow.md.

import sys
from contextlib import contextmanager
from pathlib import Path

from olmcore._errors import InputError
from olmcore._native.cpu import cpu_path
from olmcore._engine import config as settings
from olmcore._engine.console import Console
from olmcore._engine.needs import megabytes_of, needs, threads_for
from olmcore._engine.rules import RUN_STEP, Register, Steps
from olmcore._engine.snakemake_bridge import WorkflowView
from olmcore._engine.supervisor import Supervisor
from olmcore._engine.verify.reruns import Reruns


@contextmanager
def plain_errors():
    """Stop on bad input with its message and status 2, and no traceback."""
    try:
        yield
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)


WORKFLOW = WorkflowView(workflow)
ROOT = Path(workflow.basedir)

with plain_errors():
    OVERRIDES = settings.with_study(settings.as_written(config, WORKFLOW.config_files))
    config.update(settings.load_config(ROOT, OVERRIDES, WORKFLOW.config_files))
    cpu_path()

QUICK = config["preset"] == "quick"
STUDY = config["preset"] == "study"
SEED = config["seed"]
RESULTS = Path("results/quick" if QUICK else "results")
LOGS = RESULTS / "logs"

# A job's priority is roughly its seconds of work, and this for a short one that others wait on.
FIRST = 1_000_000

STEPS = Steps("olmcore._pipeline", OVERRIDES, WORKFLOW)
# A study builds nothing of the papers, whatever their rule files register.
REGISTER = Register(only=("study", "analyses", "report") if STUDY else None)
reads = STEPS.reads
step = STEPS.declare
register = REGISTER.add
registered = REGISTER.get


# Snakemake would otherwise delete a result before the job that may fail to replace it.
outputflags:
    update,


def at_paper_settings(*sections):
    return settings.at_paper_settings(ROOT, config, *sections)


def table(name):
    return RESULTS / "tables" / f"{name}.csv"


def figure_files(name):
    return [RESULTS / "figures" / f"{name}.{suffix}" for suffix in ("png", "pdf")]


def figure(name, category=None):
    """The outputs of the rule that draws a figure."""
    png, pdf = figure_files(name)
    caption = ROOT / "workflow/captions" / f"{name}.rst"
    caption = str(caption) if caption.is_file() else None
    return {"png": report(str(png), caption=caption, category=category), "pdf": pdf}


def figure_rule(step_name, category, inputs, **params):
    """Add the rule draw_NAME for the step PART.draw_NAME. `inputs` is what `reads` returns."""
    name = step_name.partition(".draw_")[2].replace(":", "_")

    rule:
        name:
            f"draw_{name}"
        input:
            **inputs,
        output:
            **figure(name, category),
        log:
            LOGS / f"{name}.log",
        localrule: True
        resources:
            **needs(),
        params:
            **step(step_name, quick=QUICK, **params),
        shell:
            RUN_STEP


def products(part=None):
    """Every file that one part, or else all of them, has registered."""
    return [
        *map(table, registered("tables", part)),
        *(path for name in registered("figures", part) for path in figure_files(name)),
        *registered("claims", part),
        *registered("files", part),
    ]


def named_targets():
    parts = {part: products(part) for part in REGISTER.parts}
    return parts | {name: figure_files(name) for name in registered("figures")}


SUPERVISOR = Supervisor(WORKFLOW, RESULTS, logger)
CONSOLE = Console(WORKFLOW, logger, lambda: closing_lines())
RERUNS = Reruns(WORKFLOW, STEPS, logger.warning)

# Provenance decides what runs again, whatever .snakemake/ and the file times say.
if WORKFLOW.plans_jobs:
    STEPS.judge_by(plain_errors()(RERUNS.marker_for), ancient)


onstart:
    with plain_errors():
        SUPERVISOR.start(RERUNS.start())


onsuccess:
    SUPERVISOR.succeed()
    CONSOLE.close()


onerror:
    SUPERVISOR.fail(STEPS.take_errors())
