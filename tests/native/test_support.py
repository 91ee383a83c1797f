import multiprocessing
import time
import warnings
from pathlib import Path

import numpy as np
import pytest

from olmcore._native import _probe, digest, seeds, threads


def test_sources_follow_includes():
    names = {
        path.name for path in digest.native_sources(Path(_probe.__file__).parent / "_probe.pyx")
    }
    assert {"_probe_kernel.c", "_probe.h", "guard.pxi", "random.h", "vector.h"} <= names


def test_stale_binary_is_refused(tmp_path):
    (tmp_path / "_x.pyx").write_text("")
    (tmp_path / "_x_kernel.c").write_text('#include "_x.h"')
    (tmp_path / "_x.h").write_text("int a;")
    built_from = digest.native_digest(tmp_path / "_x.pyx")
    digest.refuse_stale(str(tmp_path / "_x.abi.so"), built_from)
    (tmp_path / "_x.h").write_text("int b;")
    with pytest.raises(ImportError, match="Rebuild"):
        digest.refuse_stale(str(tmp_path / "_x.abi.so"), built_from)


def test_ordered_map_keeps_order():
    def slow_when_even(task):
        time.sleep(0.002 * (task % 2 == 0))
        return task

    assert list(threads.ordered_map(slow_when_even, range(20), 3)) == list(range(20))


def test_threads_serve_again_after_a_failure_within_a_task_and_after_a_fork():
    def nested(count):
        return sum(threads.ordered_map(lambda k: 1 // (k + 1), range(count, -1, -1), 2))

    with pytest.raises(ZeroDivisionError):
        list(threads.ordered_map(lambda k: 1 / k, range(20), 2))
    assert list(threads.ordered_map(nested, range(9), 2)) == [1] * 9
    child = multiprocessing.get_context("fork").Process(target=nested, args=[5], daemon=True)
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child.start()
    child.join(60)
    assert child.exitcode == 0


def test_streams_depend_on_seed_and_identity_alone():
    assert seeds.stream(1, "a", 2).random() == seeds.stream(1, "a", np.int64(2)).random()
    keys = [(1, "a", 2), (2, "a", 2), (1, "a", 3), (1, "a2"), (1,)]
    assert len({seeds.derive_seed(*key) for key in keys}) == len(keys)
