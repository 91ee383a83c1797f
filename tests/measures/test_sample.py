import csv
import math
import tracemalloc
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from scipy import sparse

from olmcore import InputError
from olmcore.measures import _sample, _states, sample_relevance, shuffle_columns


def check(samples, rows=None):
    """Compare with counting in plain Python."""
    rows = np.asarray(samples).reshape(len(samples), -1).tolist() if rows is None else rows
    counts = Counter(map(tuple, rows)).values()
    repeats, total = sorted(Counter(counts).items()), len(rows)
    result = sample_relevance(samples)
    assert list(zip(result.frequencies, result.multiplicities, strict=True)) == repeats
    assert (result.n_samples, result.n_variables) == (total, len(rows[0]))
    assert result.n_states == len(counts)
    assert result.resolution == pytest.approx(-sum(k / total * math.log(k / total) for k in counts))
    shares = [k * m / total for k, m in repeats]
    assert result.relevance == pytest.approx(-sum(q * math.log(q) for q in shares))


def repeated_bits(width):
    rng = np.random.default_rng(width)
    return rng.integers(0, 2, (30, width), dtype=np.uint8)[rng.zipf(1.5, 300) % 30]


CODINGS = {
    "bytes": lambda bits: bits,
    "booleans": lambda bits: bits.astype(bool),
    "spins": lambda bits: 2 * bits.astype(np.int8) - 1,
    "half floats": lambda bits: bits.astype(np.float16),
    "big-endian": lambda bits: (bits.cumsum(axis=1) * 256).astype(">i4"),
    "whole floats": lambda bits: bits.cumsum(axis=1) - 300.0,
    "words": lambda bits: np.where(bits, "yea", "nay"),
    "objects": lambda bits: np.where(bits, "yea", "").astype(object),
    "variable strings": lambda bits: np.where(bits, "é", "e").astype(np.dtypes.StringDType()),
    "column-major": np.asfortranarray,
    "lists": lambda bits: bits.tolist(),
}


@pytest.mark.parametrize("coding", CODINGS)
@pytest.mark.parametrize("width", [1, 9, 64, 65, 700])
def test_any_width_and_kind_across_blocks(width, coding, monkeypatch):
    monkeypatch.setattr(_states, "_BLOCK_CELLS", 100)
    monkeypatch.setattr(_sample, "_BLOCK_WORDS", 7)
    check(CODINGS[coding](repeated_bits(width)))


@given(
    arrays.arrays(
        st.one_of(arrays.integer_dtypes(), arrays.unsigned_integer_dtypes()),
        arrays.array_shapes(max_dims=3, max_side=12),
    )
)
def test_any_integers_and_shape(samples):
    check(samples)


def test_states_that_differ_in_one_bit_stay_apart():
    assert sample_relevance(np.eye(1000, dtype=bool)).n_states == 1000
    assert sample_relevance(np.tile(np.eye(200, dtype=bool), (3, 1))).frequencies.tolist() == [3]


@pytest.mark.parametrize(
    "samples",
    [
        [0, 256, 1],
        [-(2**63), 2**63 - 1, 0],
        [2**70, 2**70 + 1, 2**70],
        [0.0, -0.0, 1.0, 2.0],
        [["a", "bc"], ["ab", "c"]],
        [7],
    ],
)
def test_values_that_a_careless_packing_would_confuse(samples):
    check(samples)


def test_data_frames_and_sparse_matrices():
    frame = pd.DataFrame({"a": ["x", "y", "x", "x"], "b": [1, 2, 1, 1], "c": [2.0, 2.0, 2.0, 3.0]})
    check(frame, frame.to_numpy().tolist())
    check(sparse.csr_array(repeated_bits(20)), repeated_bits(20).tolist())


def test_zero_entropies_are_exact_and_unsigned():
    assert str(sample_relevance([3] * 49).resolution) == "0.0"
    assert str(sample_relevance(range(49)).relevance) == "0.0"


def test_a_mapped_file_is_not_copied(tmp_path):
    bits = np.random.default_rng(0).integers(0, 2, (400_000, 64), dtype=np.uint8)
    np.save(tmp_path / "bits.npy", bits)
    mapped = np.load(tmp_path / "bits.npy", mmap_mode="r")
    tracemalloc.start()
    result = sample_relevance(mapped)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.n_states == 400_000
    assert peak < bits.nbytes / 2


@pytest.mark.parametrize(
    ("samples", "message"),
    [
        ([[1, 2], [0.5, 3]], "row 2, column 1 holds 0.5. Threshold"),
        ([1, np.nan], "row 2, column 1 holds nan. If the cell is missing"),
        ([np.inf, 1], "holds inf"),
        ([1e300, 1], "holds 1e"),
        (np.array([["a", 0.25]], dtype=object), "column 2 holds 0.25"),
        (["a", None], "holds None"),
        (np.ma.masked_equal([1, 2], 2), "masked"),
        ([[1, 2], [3]], "differ in length"),
        ([1j], "complex"),
        ([], "shape"),
        ("data.csv", "shape"),
    ],
)
def test_refusals(samples, message):
    with pytest.raises(InputError, match=message):
        sample_relevance(samples)


def summary(samples):
    result = sample_relevance(samples)
    return result.n_samples, result.n_states, result.resolution, result.relevance


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("SCOTUS_n9_N895_Data.dat", (895, 128, 3.058058281, 2.378978937)),
        ("Big5-IPC1_VS3_N5e4.dat", (50_000, 49_882, 10.814918599, 0.028883676)),
    ],
)
def test_reference_bits(shared_file, name, expected):
    lines = shared_file(name).read_text().split()
    assert summary(lines) == pytest.approx(expected, abs=1e-9)


def test_reference_words(shared_file):
    _, *rows = csv.reader(shared_file("house-votes-84.csv").read_text().splitlines())
    votes = [row[1:] for row in rows]
    assert summary(votes) == pytest.approx((435, 342, 5.670672995, 1.135240726), abs=1e-9)
    complete = [row for row in votes if "?" not in row]
    assert summary(complete) == pytest.approx((232, 160, 4.846680485, 1.407351171), abs=1e-9)


def test_shuffling_keeps_each_column_and_breaks_their_ties():
    twins = np.repeat(np.arange(4000)[:, None] % 2, 3, axis=1)
    shuffled = shuffle_columns(twins, np.random.default_rng(1))
    assert shuffled.sum(axis=0).tolist() == [2000] * 3
    assert sample_relevance(shuffled).resolution == pytest.approx(3 * math.log(2), abs=0.01)
    assert sample_relevance(twins).n_states == 2
    assert np.array_equal(shuffled, shuffle_columns(np.asfortranarray(twins), 1))


def test_shuffling_labels_changes_no_count():
    assert sorted(shuffle_columns(["a", "b", "a"])) == ["a", "a", "b"]


@pytest.mark.parametrize("samples", [["a", math.nan, "a"], [("a", 0.25), ("a", 0.5)]])
def test_words_in_a_list_hide_no_nan_or_fraction(samples):
    with pytest.raises(InputError, match="must be bits, whole numbers or words"):
        sample_relevance(samples)
