"""Which compiled copy of the kernels runs."""

import os
from functools import cache

from olmcore._errors import InputError
from olmcore._native._probe import has_full_width, path_available

# The order of the enum in dispatch.h. "wide" exists only in editable installs, for the tests.
PATHS = ("baseline", "avx2", "avx512", "wide")


@cache
def available_paths() -> tuple[str, ...]:
    """Return the CPU paths that this build has and this processor can run."""
    return tuple(name for index, name in enumerate(PATHS) if path_available(index))


def cpu_path() -> str:
    """Return the path named by OLMCORE_CPU, or else the fastest available."""
    available = available_paths()
    forced = os.environ.get("OLMCORE_CPU", "").strip().lower()
    if not forced:
        return [name for name in available if name != "wide"][-1]
    if forced not in available:
        raise InputError(
            f"OLMCORE_CPU is {forced!r}, which this machine cannot run. "
            f"Unset it, or choose one of: {', '.join(available)}."
        )
    return forced


def path_index() -> int:
    """Return the current path as the number that a kernel's dispatcher takes."""
    return PATHS.index(cpu_path())


def short_row_path() -> str:
    """Return the path for training small machines, which AVX-512 slows on Zen 4 and Ice Lake."""
    return "avx2" if (path := cpu_path()) == "avx512" and not has_full_width() else path
