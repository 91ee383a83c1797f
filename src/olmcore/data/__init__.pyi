from ._datasets import DatasetUnavailableError as DatasetUnavailableError
from ._datasets import locate as locate
from ._idx import read_idx as read_idx
from ._mnist import coarse_grain as coarse_grain
from ._mnist import reduce_images as reduce_images
from ._table import Table as Table
from ._table import read_binary as read_binary
