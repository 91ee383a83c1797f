import math

import numpy as np
import pytest

from olmcore.ising import optimal_machines, take_census
from olmcore.ising._census import optimal as _optimal
from olmcore.ising._census.optimal import contenders, join_shards


def summary(machines):
    return [
        (m.spectrum.degeneracy, m.multiplicity, np.round(m.resolutions, 8).tolist())
        for m in machines
    ]


def test_the_optimum_of_eight_spins_is_that_of_table_1():
    machines = optimal_machines(take_census(8))
    assert [m.multiplicity for m in machines] == [280, 3360, 10080, 3360, 10080, 40320, 80640]
    starts = [m.resolutions[-1][0] / (8 * math.log(2)) for m in machines[1:]]
    assert starts[:3] == pytest.approx([0.217, 0.616, 0.710], abs=5e-4)
    assert starts[3:] == pytest.approx([0.9847, 0.9953, 0.9995], abs=5e-5)
    a = machines[3]
    assert a.spectrum.degeneracy == (2, 2, 2, 2, 6, 12, 14, 22, 30, 40, 46, 38, 26, 12, 2)
    assert len(a.resolutions) == 2
    assert -a.couplings.sum() / 2 == a.spectrum.ground_energy


def test_each_winner_beats_every_spectrum_solved_exactly():
    census = take_census(7)
    stretches = [(s, m.spectrum) for m in optimal_machines(census) for s in m.resolutions]
    for (low, high), winner in stretches:
        resolutions = low + (high - low) * np.array([0.01, 0.5, 0.99])
        best = winner.relevance(winner.coupling_at(resolutions))
        for spectrum in map(census.spectrum, range(census.n_spectra)):
            couplings = spectrum.coupling_at(resolutions)
            reached = ~np.isnan(couplings)
            if reached.any():
                assert (spectrum.relevance(couplings[reached]) <= best[reached] + 1e-9).all()


@pytest.mark.parametrize("n", [9, pytest.param(10, marks=pytest.mark.slow)])
def test_the_screen_loses_no_winner(n, monkeypatch):
    census = take_census(n)
    screened = summary(optimal_machines(census))
    monkeypatch.setattr(_optimal, "_BEND", 1e12)
    assert summary(optimal_machines(census)) == screened


def test_the_contenders_of_shards_hold_the_optimum_of_the_whole():
    ranges = [(0, 0), (1, 3), (4, 30), (31, 40), (41, 84)]
    joined = join_shards(contenders(take_census(9, frustrated=bounds)) for bounds in ranges)
    assert joined.n_spectra < 60
    assert summary(optimal_machines(joined)) == summary(optimal_machines(take_census(9)))
    highest = max(joined.spectrum(k).msr() for k in range(joined.n_spectra))
    assert highest == pytest.approx(18.013, abs=1e-3)


def test_a_machine_wins_only_what_it_can_reach():
    (antiferromagnet,) = optimal_machines(take_census(5, frustrated=(10, 10)))
    assert antiferromagnet.resolutions[0] == pytest.approx((math.log(20), math.log(32)), abs=5e-3)
    assert optimal_machines(take_census(5, frustrated=(1, 2))) == ()
