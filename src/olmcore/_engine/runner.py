"""Run one job: `python -m olmcore._engine.runner REQUEST CONTEXT LOG`, as rules.py words it."""

import importlib
import json
import os
import resource
import sys
import time
import traceback
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from typing import Any

from olmcore._engine import provenance
from olmcore._engine.folder_lock import part_of_run
from olmcore._engine.hashing import file_sha256, value_sha256
from olmcore._errors import InputError, OlmcoreWarning
from olmcore._native.cpu import cpu_path
from olmcore._native.process import spare_the_collector
from olmcore._storage.atomic import write_text
from olmcore._storage.failures import describe, exit_status, sigterm_interrupts

# One BLAS thread keeps jobs off each other's cores, and sums in one order on any machine size.
_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
    "MPLBACKEND": "Agg",
}


def error_folder(run_id: str) -> Path:
    """Return where the failed jobs of a run leave their messages, for its closing summary."""
    return Path(".snakemake/olmcore/errors", run_id)


def run_job(request: Mapping[str, Any], context: Mapping[str, Any]) -> None:
    """Run the step, then write each output's provenance, without which it counts as not made."""
    # NumPy reads the thread limits as it loads, so it must not be imported before main sets them.
    from olmcore._engine.job import Job

    step = importlib.import_module(context["module"])
    inputs, outputs = (
        {name: list(map(Path, paths)) for name, paths in context[kind].items()}
        for kind in ("inputs", "outputs")
    )
    files = {path: file_sha256(path) for paths in inputs.values() for path in paths}
    records = tuple(provenance.record_input(name, path) for name in inputs for path in inputs[name])
    job = Job(
        step=request["step"],
        inputs=inputs,
        outputs=outputs,
        params=request["params"],
        wildcards=request["wildcards"],
        threads=context["threads"],
        fingerprint=value_sha256([request, list(files.values()), cpu_path()]),
    )
    step.run(job)

    made = {path: file_sha256(path) for paths in outputs.values() for path in paths}
    for output, sha256 in made.items():
        provenance.write_provenance(
            provenance.Provenance(
                path=output.as_posix(),
                sha256=sha256,
                step=job.step,
                wildcards=job.wildcards,
                params=job.params,
                seed=job.seed if "seed" in job.params else None,
                inputs=records,
                code_digest=request["code_digest"],
                code=context["code"],
                config_overrides=context["config_overrides"],
                config_arguments=context["config_arguments"],
                git_commit=context["git_commit"],
                versions=provenance.loaded_versions(),
                cpu_path=cpu_path(),
            )
        )
    for checkpoint in job.all_checkpoints():
        checkpoint.unlink(missing_ok=True)


def main(request_json: str, context_json: str, log: str) -> int:
    """Run a job with its messages in `log`, and return its exit status: 2 for bad input."""
    os.environ.update(_ENVIRONMENT)
    request, context = json.loads(request_json), json.loads(context_json)
    label = " ".join([request["step"], *(f"{k}={v}" for k, v in request["wildcards"].items())])
    try:
        with sigterm_interrupts(), part_of_run(), _logged(Path(log), label):
            run_job(request, context)
    except KeyboardInterrupt as interrupt:
        return exit_status(interrupt)
    except (InputError, OSError) as error:
        message = f"Error in {label}: {describe(error) if isinstance(error, OSError) else error}"
        print(message, file=sys.stderr)
        with suppress(OSError):
            write_text(error_folder(context["run_id"]) / value_sha256(label), message)
        return 2
    return 0


@contextmanager
def _logged(log: Path, label: str) -> Iterator[None]:
    """Send all messages to `log`, and olmcore's warnings to the console as well."""
    console, show_in_log = sys.stderr, warnings.showwarning

    def show(message: Warning | str, category: type[Warning], *place: Any) -> None:
        if issubclass(category, OlmcoreWarning):
            print(f"Warning in {label}: {message}", file=console, flush=True)
        show_in_log(message, category, *place)

    start = time.perf_counter()
    file = log.open("w", buffering=1, encoding="utf-8", errors="backslashreplace")
    try:
        with redirect_stdout(file), redirect_stderr(file), warnings.catch_warnings():
            warnings.showwarning = show  # type: ignore[assignment]
            yield
        times = f"{time.perf_counter() - start:.2f} s, CPU {time.process_time():.2f} s"
        print(f"{label}: {times}, peak memory {_peak_megabytes():.0f} MB", file=file)
    except Exception:
        # A log that cannot be written must not hide the error that names the result.
        with suppress(OSError):
            traceback.print_exc(file=file)
        raise
    finally:
        with suppress(OSError):
            file.close()


def _peak_megabytes() -> float:
    # On Linux, getrusage would report Snakemake's peak if that was higher: it survives exec.
    with suppress(OSError, IndexError):
        return int(Path("/proc/self/status").read_bytes().split(b"VmHWM:")[1].split()[0]) / 2**10
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (2**20 if sys.platform == "darwin" else 2**10)


if __name__ == "__main__":
    spare_the_collector()
    sys.exit(main(*sys.argv[1:]))
