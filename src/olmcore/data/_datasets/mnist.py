"""The relevance paper's binary versions of 28 x 28 grey images."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from olmcore._errors import InputError, require_integer

_SIDE = 28
_WHITE = 255


def coarse_grain(images: ArrayLike, threshold: int = 400) -> NDArray[np.uint8]:
    """Return N x 14 x 14 bits: 1 where a 2 x 2 cell's grey levels sum to more than `threshold`.

    `images` is N x 28 x 28 or N x 784, with whole grey levels from 0 to 255.
    """
    threshold = require_integer("threshold", threshold, 0, 4 * _WHITE - 1)
    grey = as_grey(images)
    sums = grey[:, 0::2, 0::2].astype(np.uint16)
    for row, column in ((0, 1), (1, 0), (1, 1)):
        sums += grey[:, row::2, column::2]
    return (sums > threshold).view(np.uint8)


def reduce_images(images: ArrayLike, threshold: int = 400) -> NDArray[np.uint8]:
    """Shrink MNIST's digits to 12 x 12 bits, as the relevance paper does.

    Each cell of 2 x 2 pixels becomes a bit, and the outer ring of the 14 x 14 bits is dropped.

    Parameters
    ----------
    images : array_like
        N x 28 x 28 or N x 784, with whole grey levels from 0 to 255.
    threshold : int
        A bit is 1 where its cell's four grey levels add up to more than this.

    Returns
    -------
    ndarray
        N x 144 bits, each image line by line.

    Examples
    --------
    >>> import numpy as np
    >>> from olmcore.data import reduce_images
    >>> reduce_images(np.full((5, 28, 28), 255)).shape
    (5, 144)
    """
    return coarse_grain(images, threshold)[:, 1:-1, 1:-1].reshape(-1, 144)


def central_patch(images: ArrayLike, threshold: int = 400) -> NDArray[np.uint8]:
    """Return N x 9 bits: rows and columns 5 to 7, from 0, of the coarse-grained images (Fig. 7).

    The paper does not say where its patch lies, and 14 x 14 has no exact centre.
    """
    return coarse_grain(images, threshold)[:, 5:8, 5:8].reshape(-1, 9)


def as_grey(images: ArrayLike) -> NDArray[np.uint8]:
    """Return N x 28 x 28 whole grey levels, or refuse the images."""
    array = np.asarray(images)
    if array.shape[1:] not in ((_SIDE, _SIDE), (_SIDE * _SIDE,)):
        raise InputError(f"The images must be N x 28 x 28 or N x 784, not of shape {array.shape}.")
    if array.dtype != np.uint8 and not (
        array.dtype.kind in "iuf"
        and np.all((array >= 0) & (array <= _WHITE) & (array == np.round(array)))
    ):
        raise InputError(
            "The images must hold whole grey levels from 0 to 255. "
            "If they run from 0 to 1, multiply them by 255 and round."
        )
    return array.astype(np.uint8, copy=False).reshape(-1, _SIDE, _SIDE)
