"""BLAS on one thread. More change its rounding, and on a busy host stall its small products."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

# The limit is the whole process's, so it is lifted only when the last thread has left.
_lock, _limits = threading.Lock(), ExitStack()
_holders: list[Any] = []


@cache
def _controller(has_scipy: bool) -> Any:
    """SciPy brings a BLAS of its own, which a controller sees only once it is loaded."""
    return ThreadpoolController()


@contextmanager
def single_blas_thread() -> Iterator[None]:
    """Hold every BLAS that is loaded to one thread."""
    with _lock:
        if (controller := _controller("scipy.linalg.blas" in sys.modules)) not in _holders:
            _limits.enter_context(controller.limit(limits=1, user_api="blas"))
        _holders.append(controller)
    try:
        yield
    finally:
        with _lock:
            _holders.remove(controller)
            if not _holders:
                _limits.close()


def lbfgs(
    loss: Callable[[NDArray[np.float64]], tuple[float, NDArray[Any]]],
    start: NDArray[np.float64],
    callback: Callable[[NDArray[np.float64]], None] | None = None,
    **options: float,
) -> Any:
    """Return SciPy's minimum of a `loss` that also gives its gradient."""
    from scipy.optimize import minimize

    with single_blas_thread():
        return minimize(
            loss, start, jac=True, method="L-BFGS-B", callback=callback, options=options
        )
