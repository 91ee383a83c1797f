# The config, and the names that every other rule file uses. See docs/guide/workflow.md.

import sys
from contextlib import contextmanager
from pathlib import Path

from snakemake.logging import logger

from olmcore._errors import InputError
from olmcore._native.cpu import cpu_path
from olmcore._engine import config as settings
from olmcore._engine.collector import collect_rarely
from olmcore._engine.needs import megabytes_of, needs, threads_for
from olmcore._engine.rules import RUN_STEP, Register, Steps
from olmcore._engine.scheduling import lift_default_rate_limit
from olmcore._engine.supervisor import Supervisor
from olmcore._engine.verify.reruns import rerun_by_provenance
from olmcore._pipeline.step_names import STEP_NAMES


@contextmanager
def plain_errors():
    """Stop on bad input with its message and status 2, and no traceback."""
    try:
        yield
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)


collect_rarely()

ROOT = Path(workflow.basedir)

with plain_errors():
    OVERRIDES = settings.with_study(config)
    config.update(settings.load_config(ROOT, OVERRIDES, workflow.configfiles))
    cpu_path()

QUICK = config["preset"] == "quick"
STUDY = config["preset"] == "study"
SEED = config["seed"]
RESULTS = Path("results/quick" if QUICK else "results")
LOGS = RESULTS / "logs"

# A job's priority is roughly its seconds of work, and this for a short one that others wait on.
FIRST = 1_000_000

STEPS = Steps("olmcore._pipeline", STEP_NAMES, OVERRIDES, workflow.config_settings)
# A study builds nothing of the papers, whatever their rule files register.
REGISTER = Register(only=("study", "report") if STUDY else None)
step = STEPS.declare
register = REGISTER.add
registered = REGISTER.get

# Snakemake would otherwise delete a result before the job that may fail to replace it.
workflow.set_default_output_flags(update)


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


SUPERVISOR = Supervisor(RESULTS, logger)


onstart:
    with plain_errors():
        SUPERVISOR.start()
    lift_default_rate_limit(workflow.scheduler)


onerror:
    SUPERVISOR.fail(STEPS.take_errors())
