import gzip
import struct

import numpy as np
import pytest

from olmcore._errors import InputError
from olmcore.data import locate, read_idx, reduce_images
from olmcore.data._datasets.mnist import central_patch, coarse_grain

SMALL = b"\0\0\x08\x02" + struct.pack(">II", 2, 3) + bytes(range(6))


@pytest.fixture(scope="module")
def images():
    return read_idx(locate("mnist_train_images"))


def test_reduced_mnist_has_the_reference_counts(images):
    bits = reduce_images(images)
    assert (bits.shape, bits.dtype) == ((60000, 144), np.uint8)
    assert bits.sum() == 1_767_611
    assert len({row.tobytes() for row in bits}) == 57_904
    assert (bits.min(axis=0) == bits.max(axis=0)).sum() == 3


def test_the_patch_has_the_reference_entropy(images):
    p = np.unique(central_patch(images) @ 2 ** np.arange(9), return_counts=True)[1] / 60000
    assert len(p) == 479
    assert -p @ np.log(p) == pytest.approx(4.836350, abs=1e-6)


def test_the_labels_are_bundled():
    labels = read_idx(locate("mnist_train_labels"))
    assert (labels.shape, labels[:5].tolist()) == ((60000,), [5, 0, 4, 1, 9])


def test_a_cell_must_exceed_the_threshold():
    grey = np.full((1, 28, 28), 100)
    grey[0, 3, 4] = 101
    assert np.argwhere(coarse_grain(grey)).tolist() == [[0, 1, 2]]
    assert coarse_grain(grey.reshape(1, 784), threshold=399).all()


@pytest.mark.parametrize(
    "grey", [np.zeros((2, 14, 14)), np.full((1, 784), 0.5), np.full((1, 784), 256), np.zeros(784)]
)
def test_other_images_are_refused(grey):
    with pytest.raises(InputError, match="images must"):
        reduce_images(grey)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(("code", "dtype"), [(8, "u1"), (9, "i1"), (11, ">i2"), (14, ">f8")])
def test_idx_types(tmp_path, pack, code, dtype):
    expected = np.arange(6).reshape(2, 3)
    path = tmp_path / "a.idx"
    path.write_bytes(pack(bytes([0, 0, code, 2]) + SMALL[4:12] + expected.astype(dtype).tobytes()))
    array = read_idx(path)
    assert array.tolist() == expected.tolist()
    assert array.dtype.isnative


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b"", "is empty"),
        (b"<html>", "not an IDX file"),
        (SMALL[:7], "within its IDX header"),
        (SMALL[:-1], "promises 2 x 3 values in 6 bytes, and 5 follow"),
        (SMALL + b"\0", "and 7 follow"),
        (b"\0\0\x08\x03" + b"\xff" * 20, "promises 4294967295 x"),
        (gzip.compress(SMALL, mtime=0)[:-6], "gzip file is truncated or corrupt"),
        (gzip.compress(SMALL, mtime=0)[:-8] + bytes(8), "gzip file is truncated or corrupt"),
    ],
)
def test_damaged_idx_is_refused(tmp_path, contents, message):
    path = tmp_path / "bad.idx"
    path.write_bytes(contents)
    with pytest.raises(InputError, match=rf"bad\.idx.*{message}"):
        read_idx(path)
