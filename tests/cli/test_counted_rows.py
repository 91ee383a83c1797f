"""A table of distinct rows and their counts measures as the rows that it stands for."""

import numpy as np
import pandas as pd
import pytest

from olmcore.rbm import DBN

COMMANDS = [
    "rbm spectrum model.npz --data {}",
    "rbm sample model.npz --samples 100 --data {}",
    "rbm generate model.npz --samples 100 --start {} --sweeps 2",
    "dbn relevance network.npz {}",
    "dbn generate network.npz --samples 20 --start {} --sweeps 2",
]


def save_both(frame, counts, name="count"):
    frame.assign(**{name: counts}).to_csv("counted.csv", index=False)
    frame.loc[frame.index.repeat(counts)].to_csv("repeated.csv", index=False)


@pytest.mark.parametrize("command", COMMANDS)
def test_a_machines_data(olmcore, bits, model, command):
    rows, counts = np.unique(bits, axis=0, return_counts=True)
    save_both(pd.DataFrame(rows, columns=list("abcdefghij")), counts)
    DBN([4, 2], epochs=5).fit(bits).save("network.npz")
    expected = olmcore.json(command.format("repeated.csv"))
    assert olmcore.json(command.format("counted.csv"), "--weights", "count") == expected


@pytest.mark.parametrize(("name", "flags"), [("n", ["--weights", "n"]), ("num_occurrences", [])])
def test_log_probabilities(olmcore, name, flags):
    log_p = np.random.default_rng(0).normal(-20, 1, 300).round(3)
    counts = np.where(log_p > -20, 5, 1)
    save_both(pd.DataFrame({"log_p": log_p}), counts, name)
    found = olmcore.json("energies counted.csv", *flags)
    assert found["resolution"] == pytest.approx(-np.average(log_p, weights=counts))
    pd.read_csv("repeated.csv").sample(frac=1, random_state=0).to_csv("mixed.csv", index=False)
    assert found["relevance"] == pytest.approx(olmcore.json("energies mixed.csv")["relevance"])


def test_counts_past_the_limit_are_refused(olmcore):
    pd.DataFrame({"log_p": [-1.0, -2.0], "n": [1, 10**12]}).to_csv("many.csv", index=False)
    assert "must add up to 1 to 999,999,999" in olmcore.error("energies many.csv --weights n")
