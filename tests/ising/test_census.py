import math
import shutil
import subprocess
from collections import Counter
from functools import cache
from itertools import combinations, permutations, product

import numpy as np
import pytest

from olmcore._errors import InputError
from olmcore._storage.arrays import save_arrays
from olmcore.ising import Census, take_census
from olmcore.ising._census.optimal import join_shards
from olmcore.ising._census.shards import shard_ranges
from olmcore.ising._kernels._augment import number_rows

ARRAYS = ("degeneracy", "links", "multiplicity", "spectrum_index")


def levels(couplings):
    """W(E) from every state, over all the energies that n spins can have."""
    n = len(couplings)
    states = np.array(list(product((1, -1), repeat=n)))
    energy = -((states @ np.triu(couplings, 1)) * states).sum(axis=1)
    return tuple(np.bincount((energy + math.comb(n, 2)) // 2, minlength=math.comb(n, 2) + 1))


def orbit(couplings):
    """Every relabelling, each in the gauge of its first spin."""
    orders = np.array(list(permutations(range(len(couplings)))))
    signs = couplings + np.eye(len(couplings), dtype=np.int8)
    moved = signs[orders[:, :, None], orders[:, None, :]]
    return {matrix.tobytes() for matrix in moved * moved[:, :1, :] * moved[:, :, :1]}


@cache
def brute_force(n):
    """The multiplicity and W(E) of each class, by its least matrix."""
    classes, seen = {}, set()
    i, j = np.array(list(combinations(range(1, n), 2))).T
    for signs in product((1, -1), repeat=len(i)):
        matrix = np.ones((n, n), np.int8)
        matrix[i, j] = matrix[j, i] = signs
        if matrix.tobytes() not in seen:
            seen |= (members := orbit(matrix - np.eye(n, dtype=np.int8)))
            classes[min(members)] = (len(members), levels(matrix))
    return classes


def contents(census):
    spectra = (row.tobytes() for row in census.degeneracy[census.spectrum_index])
    return sorted(zip(census.links.tolist(), census.multiplicity.tolist(), spectra, strict=True))


@pytest.mark.parametrize("n", [3, 4, 5, 6, 7])
def test_every_class_is_that_of_brute_force(n, cpu_path):
    census = take_census(n)
    found = {
        min(orbit(census.couplings(k))): (
            census.multiplicity[k],
            tuple(census.degeneracy[census.spectrum_index[k]]),
        )
        for k in range(census.n_classes)
    }
    assert len(found) == census.n_classes
    assert found == brute_force(n)


@pytest.mark.parametrize(
    ("n", "classes", "spectra"), [(8, 243, 219), (9, 2038, 1625), (10, 33120, 20372)]
)
def test_known_counts(n, classes, spectra, cpu_path):
    census = take_census(n)
    assert (census.n_classes, census.n_spectra) == (classes, spectra)
    assert census.n_matrices == 2 ** math.comb(n - 1, 2)


def test_eleven_spins():
    census = take_census(11)
    assert (census.n_classes, census.n_matrices) == (1_182_004, 2**45)


@pytest.mark.parametrize(("n", "frustrated"), [(11, (0, 55)), (12, (0, 66))])
def test_the_largest_sizes_have_the_right_spectra(n, frustrated, cpu_path):
    census = take_census(n, frustrated=frustrated)
    assert len(np.unique(census.degeneracy, axis=0)) == census.n_spectra > 100
    for k in np.random.default_rng(0).choice(census.n_classes, 10).tolist():
        row = census.spectrum_index[k]
        assert tuple(census.degeneracy[row]) == levels(census.couplings(k))


def test_negating_the_couplings_mirrors_the_census():
    low, high = take_census(9, frustrated=(0, 40)), take_census(9, frustrated=(44, 84))
    weights = [Counter(), Counter()]
    for census, weight, step in zip((low, high), weights, (1, -1), strict=True):
        for row, count in zip(census.spectrum_index, census.multiplicity.tolist(), strict=True):
            weight[census.degeneracy[row, ::step].tobytes()] += count
    assert weights[0] == weights[1]


@pytest.mark.skipif(not shutil.which("nauty-geng"), reason="nauty-geng is not installed")
def test_the_spectra_are_those_of_nautys_graphs():
    j, i = np.tril_indices(7, -1)
    spectra = set()
    for line in subprocess.check_output(["nauty-geng", "-q", "7"]).split():
        bits = np.unpackbits(np.frombuffer(line[1:], np.uint8)[:, None] - 63, axis=1)[:, 2:]
        couplings = np.ones((8, 8), int)
        couplings[i, j] = 1 - 2 * bits.ravel()[:21].astype(int)
        spectra.add(levels(couplings))
    assert spectra == set(map(tuple, take_census(8).degeneracy))


def test_threads_and_cpu_paths_change_no_byte(cpu_path, monkeypatch):
    several = take_census(10, threads=3)
    monkeypatch.setenv("OLMCORE_CPU", "baseline")
    one = take_census(10, threads=1)
    for name in ARRAYS:
        np.testing.assert_array_equal(getattr(one, name), getattr(several, name))


def test_shards_share_nothing_and_make_up_the_whole():
    ranges = [(0, 0), (1, 3), (4, 41), (42, 42), (43, 84)]
    shards = [take_census(9, frustrated=bounds) for bounds in ranges]
    joined, whole = join_shards(shards[::-1]), take_census(9)
    assert shards[1].n_classes == 0
    assert (joined.frustrated, joined.n_spectra) == (whole.frustrated, whole.n_spectra)
    assert contents(joined) == contents(whole)
    matrix = shards[3].couplings(0).astype(int)
    assert np.trace(matrix @ matrix @ matrix) == 6 * (84 - 2 * 42)
    with pytest.raises(InputError, match="no gap"):
        join_shards(shards[::2])


def test_the_shards_of_twelve_spins_cover_every_number_once():
    ranges = shard_ranges(12)
    assert len(ranges) > 8
    assert [k for low, high in ranges for k in range(low, high + 1)] == list(range(221))


def test_equal_hashes_do_not_merge_spectra():
    rows = np.array([[1, 2, 3, 4], [1, 2, 3, 5], [1, 2, 3, 4]], np.uint16)
    places, count = number_rows(
        rows, np.full(3, 7, np.uint32), np.empty_like(rows), 0, np.zeros(8, np.uint64)
    )
    assert (places.tolist(), count) == ([0, 1, 0], 2)


def test_progress_reaches_its_total_and_can_interrupt():
    calls = []
    take_census(10, progress=lambda *call: calls.append(call))
    assert calls == [(done, len(calls)) for done in range(1, len(calls) + 1)]

    def interrupt(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        take_census(11, threads=2, progress=interrupt)


def test_a_matrix_is_found_in_any_gauge_order_and_triangle():
    census, rng = take_census(8), np.random.default_rng(1)
    for k in range(0, census.n_classes, 9):
        order, gauge = rng.permutation(8), rng.choice([-1, 1], 8)
        matrix = (census.couplings(k) * np.outer(gauge, gauge))[np.ix_(order, order)]
        found = {census.find_spectrum(form(matrix)) for form in (np.array, np.triu, np.tril)}
        assert found == {census.spectrum_index[k]}
        assert k in census.classes_of(found.pop())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: take_census(2), "at least 3"),
        (lambda: take_census(13), "at most 12"),
        (lambda: take_census(5.0), "whole number"),
        (lambda: take_census(5, frustrated=3), "pair"),
        (lambda: take_census(5, frustrated=(4, 3)), "at least 4"),
        (lambda: take_census(5).couplings(7), "at most 6"),
        (lambda: take_census(5).spectrum(-1), "at least 0"),
        (lambda: take_census(5).find_spectrum(np.ones((4, 4))), "5 x 5"),
        (lambda: take_census(3).find_spectrum(np.full((3, 3), np.nan)), "between every two"),
        (lambda: take_census(3).find_spectrum([[0, 1, 1], [-1, 0, 1], [1, 1, 0]]), "symmetric"),
        (lambda: take_census(5, frustrated=(3, 5)).find_spectrum(np.ones((5, 5))), "3 to 5"),
    ],
)
def test_bad_requests_are_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_the_file_is_that_of_version_1(fixtures, tmp_path):
    take_census(5).save(tmp_path / "new.npz")
    for path in (tmp_path / "new.npz", fixtures / "census-v1.npz"):
        census = Census.load(path)
        assert (census.n_spins, census.frustrated) == (5, (0, 10))
        assert contents(census) == contents(take_census(5))
        assert np.load(path)["energy"].tolist() == list(range(-10, 11, 2))


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("n_spins", lambda old: old + 1),
        ("n_spins", lambda old: old * 100),
        ("frustrated", lambda old: old[:1]),
        ("degeneracy", lambda old: old * 2),
        ("links", lambda old: old + 64),
        ("links", lambda old: old.astype(float)),
        ("multiplicity", lambda old: old[1:]),
        ("spectrum_index", lambda old: old + 1),
    ],
)
def test_an_inconsistent_file_is_refused(name, change, fixtures, tmp_path):
    arrays = dict(np.load(fixtures / "census-v1.npz"))
    save_arrays(tmp_path / "bad.npz", arrays | {name: change(arrays[name])}, version=1)
    with pytest.raises(InputError, match=r"bad\.npz: not a valid census"):
        Census.load(tmp_path / "bad.npz")
