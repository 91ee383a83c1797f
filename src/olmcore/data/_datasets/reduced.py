"""Reading a file of grey images as the bits of the reduced MNIST."""

from typing import Any

from olmcore._errors import InputError, argument
from olmcore._storage.atomic import StrPath
from olmcore.data._datasets.mnist import reduce_images
from olmcore.data._tables.table import Table, read_table


def read_reduced(path: StrPath, *, threshold: float | None = None, **options: Any) -> Table:
    """Read 28 x 28 grey images as rows of 144 bits. The options are those of `read_table`."""
    if threshold is not None:
        raise InputError(
            f"{argument('reduce')} has its own threshold. Give it or {argument('threshold')}, not "
            "both."
        )
    images = read_table(path, mapped=True, **options)
    try:
        bits = reduce_images(images.values)
    except InputError as error:
        raise InputError(f"{path}: {argument('reduce')} does not apply. {error}") from error
    if not bits.any():
        raise InputError(
            f"{path}: {argument('reduce')} leaves every image blank. It needs grey levels from 0 "
            "to 255."
        )
    description = f"{images.description}; reduced to 12 x 12 bits"
    numbers = range(1, bits.shape[1] + 1)
    return Table(bits, None, description, numbers, images.row_names, kept=images.kept)
