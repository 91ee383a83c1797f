import math

import numpy as np
import pytest

from olmcore import InputError
from olmcore.ising import family_couplings, family_spectrum
from olmcore.ising._exact import families as _families
from tests.ising_twin import degeneracies, levels_of


@pytest.mark.parametrize("n", range(2, 12))
@pytest.mark.parametrize("family", ["ferromagnet", "star", "recursive"])
def test_every_ell_matches_brute_force(family, n, monkeypatch):
    for ell in range({"ferromagnet": 1, "star": n, "recursive": n + 1}[family]):
        negative = [
            [j > i and (i + j > n + ell if family == "recursive" else i == 1 and j <= ell + 1)]
            for i in range(1, n + 1)
            for j in range(1, n + 1)
        ]
        upper = np.triu(np.where(np.reshape(negative, (n, n)), -1, 1), 1)
        assert (family_couplings(family, n, ell) == upper + upper.T).all()
        exact = family_spectrum(family, n, ell)
        assert levels_of(exact) == degeneracies(upper)
        with monkeypatch.context() as patch:
            patch.setattr(_families, "_MAX_COUNTED_SPINS", 0)
            logarithmic = family_spectrum(family, n, ell)
        assert logarithmic.degeneracy is None
        assert logarithmic.energy.tolist() == exact.energy.tolist()
        assert logarithmic.log_degeneracy == pytest.approx(exact.log_degeneracy, abs=1e-12)


@pytest.mark.parametrize(
    ("family", "n", "ell", "n_levels", "highest"),
    [
        ("ferromagnet", 101, None, 51, 0.79553),
        ("ferromagnet", 20001, None, 10001, 0.78283),
        ("star", 256, 2, 384, 0.98472),
        ("star", 256, 128, 8384, 1.39329),
        ("recursive", 128, 1, 4097, 1.48790),
        ("recursive", 256, 128, 16383, 1.58115),
    ],
)
def test_large_machines_match_the_references(family, n, ell, n_levels, highest):
    spectrum = family_spectrum(family, n, ell)
    assert spectrum.n_levels == n_levels
    assert spectrum.peak().relevance / math.log(n) == pytest.approx(highest, abs=1e-5)
    assert spectrum.resolution(0) == pytest.approx(n * math.log(2), rel=1e-12)


@pytest.mark.parametrize("family", ["ferromagnet", "star", "recursive"])
def test_the_largest_counted_size_does_not_overflow(family):
    assert sum(family_spectrum(family, 62).degeneracy) == 2**62


@pytest.mark.parametrize(
    "arguments",
    [("ring", 4), ("star", 1), ("star", 4, 4), ("recursive", 10**6), ("ferromagnet", 4, 1)],
)
def test_bad_settings_are_refused(arguments):
    with pytest.raises(InputError):
        family_spectrum(*arguments)
