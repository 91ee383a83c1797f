"""An alignment gives its match states, however the field's tools spell it."""

import gzip

import h5py
import numpy as np
import pandas as pd
import pytest

from olmcore._errors import InputError
from olmcore.data import read_binary, read_states
from olmcore.data._tables.categories import read_categories
from olmcore.rbm._io.rbms import read_rbms
from olmcore.rbm._model.letters import PROTEIN, learn_letters, spell

SITES = ["DDSLNPRA", "DDSLNPRA", "LDKWMCM-", "SWYP-IDM", "KQYGVDHS", "DQLMWTRA", "YYDFHNTL"]
INSERTED = ["", "gs", "", "kkae", "", "w", ""]


def with_insertions(pad=""):
    padded = (each.ljust(4, pad) if pad else each for each in INSERTED)
    return [sites[:3] + extra + sites[3:] for sites, extra in zip(SITES, padded, strict=True)]


def fasta(sequences, title="s{}"):
    return "".join(f">{title.format(i)}\n{each}\n" for i, each in enumerate(sequences))


def stockholm(sequences, reference="", names=range(7), cuts=(slice(None),)):
    blocks = (
        "".join(f"s{name} {each[cut]}\n" for name, each in zip(names, sequences, strict=True))
        + f"#=GC RF {reference[cut]}\n" * bool(reference)
        for cut in cuts
    )
    return "# STOCKHOLM 1.0\n" + "\n".join(blocks) + "//\n"


def lines(sequences):
    return "\n".join(sequences) + "\n"


def spelt(table):
    return ["".join(table.alphabet[code] for code in row) for row in table.values]


HALVES = slice(5), slice(5, None)
SAME_SITES = {
    "a2m": fasta(with_insertions(".")),
    "a2m with dashes, as Biopython converts it": fasta(with_insertions("-")),
    "a2m whose insertions were filtered away": fasta(x[:2] + ".." + x[2:] for x in SITES),
    "a3m": fasta(with_insertions()),
    "a3m, gzipped": gzip.compress(fasta(with_insertions()).encode()),
    "ColabFold": "#8\t1\n" + fasta(with_insertions()).replace(">s4", "\0>s4") + "\0",
    "HMMER": stockholm(with_insertions("."), "xxx....xxxxx", cuts=HALVES),
    "Pfam's full alignment": stockholm(with_insertions(".")),
    "Rfam's seed": stockholm([x.upper() for x in with_insertions(".")], "gCu..~.AAgcc"),
    "namesakes": stockholm(SITES, names=[0, 1, 2, 3, 4, 5, 5]),
    "interleaved namesakes": stockholm(SITES, names=[0, 1, 0, 3, 4, 5, 6], cuts=HALVES),
    "lower case": fasta(x.lower() for x in SITES),
    "lower case with dots for gaps": fasta(x.lower().replace("-", ".") for x in SITES),
    "some sequences in lower case": fasta(x.lower() if x < "E" else x for x in SITES),
    "masked repeats": fasta(x[:i].lower() + x[i:] for i, x in enumerate(SITES)),
    "dots for gaps": fasta(x.replace("-", ".") for x in SITES),
    "dots for the first's letters": fasta(
        [SITES[0]]
        + [
            "".join("." if a == b else b for a, b in zip(SITES[0], x, strict=True))
            for x in SITES[1:]
        ]
    ),
    "positions at the ends": fasta(f"{x[:3]} {x[3:6]} 6\n{x[6:]} 8" for x in SITES),
    "positions at the starts": fasta(f"   1 {x[:4].lower()}\n   5 {x[4:].lower()}" for x in SITES),
    "NCBI's joined titles": fasta(SITES, "sp|P{} a, b\x01gi|7 c"),
    "a line each": lines(SITES),
    "a line each, in lower case": lines(SITES).lower(),
    "a line each, with insertions": lines(with_insertions()),
    "a line each, below counts": "7 8\n" + lines(SITES),
    "a line each, below a heading": "sequence\n" + lines(SITES),
    "beside an id": "id,seq\n" + lines(f"p{i},{x}" for i, x in enumerate(SITES)),
    "after a name": lines(f"{'x' * (i + 1)}\t{x}" for i, x in enumerate(SITES)),
    "in blocks, before a position": lines(f"{x[:5]} {x[5:]} 8" for x in SITES),
    "in Parquet": pd.DataFrame({"seq": SITES}).to_parquet(),
}


@pytest.mark.parametrize("case", SAME_SITES)
def test_reads_like_the_plain_alignment(saved, case):
    path = saved(SAME_SITES[case], "family")
    assert spelt(read_states(path)) == SITES
    assert list(map("".join, read_categories(path).values)) == SITES


def test_interleaved_blocks_need_no_frame(saved):
    long = [each * 4 for each in with_insertions("-")]
    text = stockholm(long, cuts=(slice(40), slice(40, None))).partition("\n")[2][:-3]
    assert spelt(read_states(saved(text))) == [each * 4 for each in SITES]


def test_insertions_can_be_kept_or_declared(saved):
    path = saved(fasta(with_insertions(".")), "family")
    whole = [x.upper() for x in with_insertions("-")]
    assert spelt(read_states(path, insertions=True)) == whole
    assert spelt(read_states(path, insertions=True, spelling="exact")) == with_insertions("-")
    flanked = fasta("mk" + x for x in SITES)
    assert spelt(read_states(saved(flanked, "x.fa"))) == ["MK" + x for x in SITES]
    assert spelt(read_states(saved(flanked, "x.fa"), insertions=False)) == SITES
    assert spelt(read_states(saved(flanked, "x.a2m"))) == SITES


def test_other_alphabets_and_counted_numbers(saved):
    own = ["_^*^", "^__*", "_^*^"]
    assert spelt(read_states(saved(fasta(own)))) == own
    assert read_binary(saved("++-+\n-+--\n")).values.tolist() == [[1, 1, 0, 1], [0, 1, 0, 0]]
    codes = [[PROTEIN.index(letter) for letter in x] for x in SITES]
    for counts in ("7 8 21", "8 7", "7"):
        text = lines([counts, *(" ".join(map(str, row)) for row in codes)])
        assert read_states(saved(text)).values.tolist() == codes
    with pytest.raises(InputError, match="line 1: 1 cell"):
        read_states(saved(text.replace("7", "9", 1)))


def test_columns_choose_sites_or_the_column_of_sequences(saved):
    assert spelt(read_states(saved(lines(SITES)), columns="2-3")) == [x[1:3] for x in SITES]
    path = saved(pd.DataFrame({"seq": SITES, "fitness": 1}).to_csv(index=False))
    assert spelt(read_states(path, columns="seq")) == SITES


@pytest.mark.parametrize("words", ["NORTH SOUTH", "SPRING SUMMER AUTUMN", "Monday Friday Sunday"])
def test_words_of_one_length_stay_words(saved, words):
    assert read_states(saved(lines(words.split() * 4)), header=False).values.shape[1] == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (fasta([*with_insertions(), "DDSgsLNPR"]), "sequence 8 .* 7 sites besides insertions"),
        (fasta([*with_insertions("."), "ddslnpra...."]), "sequence 8 .* 0 sites besides"),
        (fasta(x + "8" for x in SITES), "a number at site 9"),
        (lines([*SITES * 2, "DDSLNPR"]), "sequence 15 has 7 sites"),
        (lines(["AaBbCcDdEeFf", "AAbbCcDDEeff", "aaBbccDdEEFf"]), "both cases"),
    ],
)
def test_what_cannot_be_lined_up_is_named(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_states(saved(text), header=False)


@pytest.mark.parametrize("shape", [list, lambda x: pd.DataFrame({"seq": x})])
@pytest.mark.parametrize("sequences", [SITES, with_insertions(), with_insertions(".")])
def test_potts_units_split_sequences_in_python_too(shape, sequences):
    codes, alphabet = learn_letters(shape(sequences))
    assert list(map("".join, spell(codes, alphabet))) == SITES


@pytest.mark.parametrize(
    "table",
    [
        [["MKV"], ["MKVLA"], ["MK"]],
        [[sites, i % 2] for i, sites in enumerate(SITES)],
        [[sites * 3 + "A" * i, "wild"] for i, sites in enumerate(SITES)],
        [[3456781], [3456782]],
    ],
)
def test_a_whole_line_is_never_one_letter(table):
    with pytest.raises(InputError, match="would be one letter"):
        learn_letters(table)


@pytest.mark.parametrize(
    ("stored", "letters"),
    [("rna", "-ACGU"), ("dna", "-ACGT"), ("protein", PROTEIN[:18]), (PROTEIN[1:] + "-",) * 2],
)
def test_an_rbms_file_has_the_letters_that_it_stores(tmp_path, stored, letters):
    with h5py.File(tmp_path / "m.h5", "w") as file:
        file["model_type"], file["dataset_args/alphabet"] = "PBRBM", stored
        file["update_1/params/weight_matrix"] = np.ones((3, len(letters), 2))
        file["update_1/params/vbias"] = np.ones((3, len(letters)))
        file["update_1/params/hbias"] = np.ones(2)
    assert read_rbms(tmp_path / "m.h5").final.alphabet == (tuple(letters),) * 3
