"""The census of +-J machines, beside nauty's graphs piped into a scalar C loop."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from _harness import Row, main, measure_process, median_seconds, peak_share, seconds_by_path

from olmcore.ising._census.take import take_census

PEER = "nauty-geng piped into a scalar C loop"


def run_peer(n_spins: int) -> tuple[str, float | None]:
    """Return the peer's name and time, or why it cannot run. It must find as many spectra."""
    geng, compiler = shutil.which("nauty-geng") or shutil.which("geng"), shutil.which("cc")
    if not (geng and compiler):
        return "skipped: needs nauty and a C compiler", None
    with tempfile.TemporaryDirectory() as folder:
        program, source = Path(folder, "peer"), Path(__file__).with_name("census_peer.c")
        subprocess.run([compiler, "-O3", "-march=native", source, "-o", program], check=True)
        counts = []

        def count_spectra() -> None:
            with subprocess.Popen([geng, "-q", str(n_spins - 1)], stdout=subprocess.PIPE) as graphs:
                counts.append(int(subprocess.check_output([program], stdin=graphs.stdout)))

        seconds = median_seconds(count_spectra, 3)
    assert set(counts) == {take_census(n_spins).n_spectra}
    return PEER, seconds


def whole_command(n_spins: int) -> Row:
    """Time the command, which also finds the optimal machines."""
    command = ["-m", "olmcore", "ising", "census", str(n_spins), "--threads", "2"]
    seconds, memory = measure_process(sys.executable, *command)
    work = f"`olmcore ising census {n_spins}`, with the optimal machines, 2 cores"
    return Row(work, seconds, note=f"{memory:.0f} MB")


def rows(large: bool) -> Iterator[Row]:
    count = partial(take_census, 11, threads=1)
    seconds = median_seconds(count, 3)
    # One in 16 bits for each class and each of the 2^9 states of its parent.
    share = peak_share(count().n_classes * 2**9, seconds, bits=16)
    yield Row("census, n = 11", seconds, *run_peer(11), seconds_by_path(count, 3), share)
    yield whole_command(11)
    if large:
        yield whole_command(12)


if __name__ == "__main__":
    main(rows)
