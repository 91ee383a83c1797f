"""What a command asks about a file can be answered, and what a model writes it can read."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from olmcore.rbm import RBM, RBMParameters

BITS = np.random.default_rng(0).integers(0, 2, (240, 3))
FRAME = pd.DataFrame(BITS, columns=["a", "b", "c"])
ASKED = {
    "codes": (FRAME + 1).mask(np.arange(720).reshape(240, 3) < 30, 99).to_csv(index=False),
    "cells by bins": FRAME.T.to_csv(),
    "spelling": FRAME.replace({0: "cat", 1: "dog"}).to_csv(index=False) + "Cat,dog,dog\n",
}
COMMANDS = ["relevance {}", "select {} --size 1", "ising fit {} --l2 0", "init s --data {}"]


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(("case", "n_rows"), list(zip(ASKED, (230, 240, 241), strict=True)))
def test_the_first_answer_offered_reads_the_file(olmcore, command, case, n_rows):
    Path("t.csv").write_text(ASKED[case])
    question = olmcore.error(line := command.format("t.csv"))
    answer = re.search(r"ive (--.*?)(\. | to )", question)[1].replace(" and ", " ")
    result = olmcore.run(line, *shlex.split(answer))
    assert result.exit_code == 0 and f"{n_rows} rows, 3 columns" in result.stderr


def test_a_code_leaves_counts_alone_and_in_step(olmcore):
    Path("t.csv").write_text("a,b,n\n1,2,99\n99,1,5\n2,1,1\n")
    line = "relevance t.csv --weights n --missing-codes 99 --missing drop"
    assert olmcore.json(line)["results"][0]["n_samples"] == 100


@pytest.mark.parametrize(
    "letters", [("-/-", "+/-", "=x"), ("#1", "1", "x"), ("?", "y", "Y"), ("1", "2", "99")]
)
def test_a_model_reads_back_the_letters_that_it_generates(olmcore, letters):
    model = RBMParameters(np.zeros((1, 2, 3)), np.zeros(1), np.zeros((2, 3)), (letters,) * 2)
    RBM.from_parameters(model).save("m.npz")
    assert olmcore.run("rbm generate m.npz --samples 60 --states g.csv").exit_code == 0
    result = olmcore.run("rbm spectrum m.npz --data g.csv")
    assert result.exit_code == 0 and "60 rows, 2 columns" in result.stderr
