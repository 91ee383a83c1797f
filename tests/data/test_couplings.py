"""An edge list has the spins that it names, and dimod's files mean what dimod takes them to."""

import itertools

import numpy as np
import pandas as pd
import pytest
from dimod.serialization import coo

from olmcore._errors import InputError
from olmcore.data import read_ising_model

RING = np.array([[0, 1, 0, -1], [1, 0, 2, 0], [0, 2, 0, 3], [-1, 0, 3, 0]])


def ring(*spins, line="{} {} {}\n"):
    pairs = [(0, 1), (1, 2), (2, 3), (0, 3)]
    return "".join(line.format(spins[i], spins[j], RING[i, j]) for i, j in pairs)


@pytest.mark.parametrize("vartype", ["SPIN", "BINARY"])
@pytest.mark.parametrize("n_lines", [1, 3, 12])
def test_dimod_agrees_on_the_energy_of_every_state(saved, vartype, n_lines):
    rng = np.random.default_rng(n_lines)
    ends = [(30, 2955), *rng.choice([30, 31, 45, 2955], (n_lines - 1, 2))]
    text = f"# vartype={vartype}\n" + "".join(f"{i} {j} {rng.normal():f}\n" for i, j in ends)
    theirs = coo.loads(text)
    labels = sorted(theirs.variables)
    states = np.array(list(itertools.product(sorted(theirs.vartype.value), repeat=len(labels))))
    for negate in (False, True):
        ours = read_ising_model(saved(text), negate=negate)
        energies = -((states @ ours.couplings) * states).sum(axis=1) / 2 - states @ ours.fields
        np.testing.assert_allclose(energies, theirs.energies((states, labels)), atol=1e-12)


def test_dimods_header_makes_edges_of_what_could_be_a_matrix(saved):
    model = read_ising_model(saved("# vartype=SPIN\n0 1 1\n1 0 2\n1 2 0\n"))
    assert model.couplings.tolist() == [[0, -3, 0], [-3, 0, 0], [0, 0, 0]]


@pytest.mark.parametrize(
    "text",
    [
        ring(101, 102, 103, 104),
        ring(0, 7, 8, 10**9),
        "4 4\n" + ring(101, 102, 103, 104),
        "#5 1 1\n" + ring(1, 2, 3, 4) + "#4 5 1\n  #5 6 1\n",
        "#e a 1\n" + ring(*"abcd") + "#e a 1\n#e b 1\n",
        ring(1, 2, 3, 4, line="{} {} {} # a bond\n"),
        "#source,target,weight\n" + ring(*"abcd", line="{},{},{}\n"),
        ring("08", "09", 10, 11),
        ring(1, 2, 3, 4, line="{} {} {{'weight': {}}}\n"),
        ring("#a", "#b", "#c", "#d"),
    ],
)
def test_the_spins_are_those_that_are_named(saved, text):
    assert np.array_equal(read_ising_model(saved(text)).couplings, RING)


def test_counts_or_fields_or_a_first_spin_bring_back_those_skipped(saved):
    text = ring(1, 2, 4, 5)
    for model in (
        read_ising_model(saved("5 4\n" + text)),
        read_ising_model(saved(text), first_spin=1),
        read_ising_model(saved(text), saved("0.5\n" * 5, "h")),
    ):
        assert np.array_equal(model.couplings, np.insert(np.insert(RING, 2, 0, 0), 2, 0, 1))
    model = read_ising_model(saved(text), saved("spin,h\n5,.5\n1,.1\n2,.2\n4,.4\n", "h"))
    assert model.fields.tolist() == [0.1, 0.2, 0.4, 0.5]


@pytest.mark.parametrize("twin", ["Anna.", "anna"])
def test_names_that_nearly_agree_are_asked_about(saved, twin):
    path = saved(ring("Anna", "Ben", "Carl", "Dora").replace("Anna Dora", f"Dora {twin}"))
    with pytest.raises(InputError, match=f"line 4: '{twin}' may be 'Anna'"):
        read_ising_model(path)
    assert np.array_equal(read_ising_model(path, spelling="loose").couplings, RING)
    assert len(read_ising_model(path, spelling="exact").couplings) == 5


def test_a_labelled_matrix_that_lacks_a_column_is_told_so(saved):
    with pytest.raises(InputError, match="3 labelled rows, but 2 columns"):
        read_ising_model(saved(",a,b\na,0,1\nb,1,0\nc,1,1\n"))


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_only_the_numbers_of_pandas_may_head_an_edge_list(tmp_path, suffix):
    edges = pd.DataFrame([[1, 2, 3], [2, 3, -1], [3, 4, 1], [4, 1, 0.5]])
    path, write = tmp_path / f"a.{suffix}", edges.to_csv if suffix == "csv" else edges.to_excel
    write(path, index=False, header=False)
    couplings = read_ising_model(path).couplings
    assert couplings[0].tolist() == [0, 3, 0, 0.5]
    write(path, index=False)
    for layout in (None, "edges"):
        with pytest.raises(InputError, match="may be a header"):
            read_ising_model(path, layout=layout)
    assert np.array_equal(read_ising_model(path, header=True).couplings, couplings)
    assert len(read_ising_model(path, header=False).couplings) == 5


@pytest.mark.parametrize("above", ["# a ring\n", "4 4\n"])
def test_pandas_writes_nothing_above_its_header(saved, above):
    assert read_ising_model(saved(f"{above}0 1 2\n1 2 1\n2 3 1\n3 0 1\n")).couplings[0, 1] == 2


def test_numbers_between_spaces_are_no_header_of_pandas(saved):
    assert read_ising_model(saved("0 1 2\n1 2 1\n2 3 -1\n3 0 1\n")).couplings[0, 1] == 2
