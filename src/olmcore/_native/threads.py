"""Python threads over kernels that release the GIL."""

import os
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import TypeVar

from olmcore._errors import require_integer

Task = TypeVar("Task")
Result = TypeVar("Result")

# Called with the work done and the total.
Progress = Callable[[int, int], None]

MAX_THREADS = 1024

# Starting threads costs more than many a task, so pools wait here for the next call, by their size.
_idle: defaultdict[int, deque[ThreadPoolExecutor]] = defaultdict(deque)
os.register_at_fork(after_in_child=_idle.clear)


def resolve_threads(threads: int | None) -> int:
    """Return `threads`, or for None the number of cores that this process may use."""
    if threads is not None:
        return require_integer("threads", threads, 1, MAX_THREADS)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def ordered_map(
    function: Callable[[Task], Result], tasks: Iterable[Task], threads: int | None
) -> Iterator[Result]:
    """Yield `function(task)` in the order of `tasks`, holding only a few results at a time.

    Sums taken in this order do not depend on the number of threads. Ctrl-C waits for the
    running tasks, so each should last a fraction of a second.
    """
    workers = resolve_threads(threads)
    if workers == 1:
        yield from map(function, tasks)
        return
    try:
        pool = _idle[workers].pop()
    except IndexError:
        pool = ThreadPoolExecutor(workers)
    pending: deque[Future[Result]] = deque()
    try:
        for task in tasks:
            pending.append(pool.submit(function, task))
            if len(pending) > 2 * workers:
                yield _first_result(pending)
        while pending:
            yield _first_result(pending)
    finally:
        wait([future for future in pending if not future.cancel()])
        _idle[workers].append(pool)


def _first_result(pending: deque[Future[Result]]) -> Result:
    result = pending[0].result()
    pending.popleft()
    return result
