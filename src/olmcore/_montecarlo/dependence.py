"""Whether rows resemble those before them, and how far back: the test behind `arrange_rows`.

Each of some summaries of a row is tested for autocorrelation r(k), summed over the lags 1, 2, 3-4,
5-8, ... Wide windows show a slow part that is too weak to see between neighbours. A peak at one lag
shows chains that were written in turn. A long table is seen at two scales: as a stretch of rows,
and as the means of short runs from end to end.
"""

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from olmcore._montecarlo.numbering import Table as Table
from olmcore._montecarlo.numbering import dense, numbering_columns
from olmcore._numerics import principal_axes
from olmcore._storage.mapped import release_pages

Array = NDArray[np.float64]
Index = NDArray[np.intp]

POINTS = 2**13
FEWEST_ROWS = _PARTS = 20
_CELLS_TESTED, _CELLS_READ, _CELLS_AT_ONCE, _SPARSE_COLUMNS = 2**22, 2**24, 2**18, 64
_COLUMNS_TESTED, _AXES = 24, 12
# Dependence is ignored while it adds less than this share to the variance of a mean.
HARMLESS = 0.2
# A drift is faint if it makes less than this share of the variance of a row.
_FAINT = 0.05
# In standard errors: a false alarm in some 300.
_BRIEF_SCORE = 2.7


@dataclass(frozen=True)
class Dependence:
    """What the test found. `memory` is 0 for independent rows, and `period` 0 without turns.

    The memory is 2 sum k r(k) / (1 + 2 sum r(k)) rows. Blocks of b rows miss about memory / b of
    the variance of a mean. `plain` is the memory of the table's bulk, without the faint drifts that
    large tables often have in some corner.
    """

    memory: float = 0.0
    plain: float = 0.0
    period: int = 0


class Series:
    """Tables side by side, read as numbers. With a `period`, each chain is read in one piece."""

    def __init__(self, tables: Sequence[Table], order: Index | None = None) -> None:
        self.tables, self.order = [folded(table) for table in tables], order
        self.n_rows = tables[0].shape[0] if order is None else len(order)
        self.columns = [_informative_columns(table) for table in self.tables]
        self.owners = np.repeat(np.arange(len(tables)), [len(each) for each in self.columns])

    def read(self, places: Index) -> NDArray[np.float32]:
        """Return the rows at these places, less the first row: single precision then suffices."""
        rows = np.append(0, places if self.order is None else self.order[places])
        parts = (as_numbers(*each, rows) for each in zip(self.tables, self.columns, strict=True))
        return np.hstack([part[1:] - part[0] for part in parts], dtype=np.float32)

    def stretch(self) -> Index:
        """Return the places of as many neighbouring rows as are tested."""
        return np.arange(min(self.n_rows, POINTS)) + max(self.n_rows - POINTS, 0) // 2

    def means(self, run: int) -> NDArray[np.float32]:
        """Return the mean of each run of rows, or of its first rows if the table is huge."""
        starts, width = np.arange(self.n_rows // run) * run, len(self.owners)
        depth = min(run, max(1, _CELLS_READ // (len(starts) * width)))
        pieces = np.array_split(starts, 1 + len(starts) * depth * width // _CELLS_AT_ONCE)
        read = (self.read((piece[:, None] + np.arange(depth)).ravel()) for piece in pieces)
        return np.vstack([each.reshape(-1, depth, width).mean(axis=1) for each in read])


def find_dependence(series: Series) -> Dependence:
    """Test the rows at every scale."""
    if series.n_rows < FEWEST_ROWS or not len(series.owners):
        return Dependence()
    near = dependence_of(series.read(series.stretch()))
    if series.n_rows <= POINTS:
        return near
    run = -(-series.n_rows // POINTS)
    means = series.means(run)
    far = dependence_of(means, run)
    if far.period and not near.period:
        # Where rows come in equal stretches, a run that straddles two has a smaller mean square.
        # That recurs with the beat of the two lengths, and is no sign of chains.
        far = dependence_of(means, run, sized=False)
    # Chains too many to count in a stretch cannot be told apart.
    plain = series.n_rows if far.period and not near.period else max(near.plain, far.plain)
    return Dependence(max(near.memory, far.memory), plain, near.period)


def dependence_of(values: NDArray[Any], run: int = 1, *, sized: bool = True) -> Dependence:
    """Test a matrix of at most `POINTS` rows, each of which is the mean of `run` rows.

    `sized` makes a row's sum of squares one of its summaries.
    """
    scaled = standardised(values)
    n_rows, width = scaled.shape
    if n_rows < FEWEST_ROWS or not width:
        return Dependence()
    axes = principal_components(scaled, _AXES) if width > 1 else scaled[:, :0]
    size = standardised(np.einsum("ij,ij->i", scaled, scaled)[:, None])[:, : int(sized)]
    summaries = np.hstack([axes, _slowest(scaled), size]).T.astype(np.float32, order="C")
    correlation, variance = _autocorrelation(summaries)
    weights, bulk = np.ones(len(summaries)), 0
    if (count := axes.shape[1]) > 1:
        # The axes are uncorrelated, so their mean shows what is too faint in any one of them.
        correlation = np.vstack([correlation, correlation[:count].mean(axis=0)])
        variance = np.vstack([variance, variance[:count].mean(axis=0) / count])
        weights, bulk = np.append(weights, 1 / count), len(weights)
    n_tests = width + len(correlation) - min(width, _COLUMNS_TESTED)
    period = _period(correlation, variance, n_tests)
    # A mean of `run` rows has less noise, so the same drift shows as a higher correlation.
    faint = run * _FAINT / (1 + (run - 1) * _FAINT) if width > 1 else 0
    near = slice(n_rows // 4)
    memory, plain = _memory(
        correlation[:, near], variance[:, near], weights / n_rows, n_tests, bulk, faint
    )
    if not memory and run == 1:
        memory = plain = brief_memory(scaled)
    if (plain or (memory and run == 1)) and _never_forgets(summaries[: max(count, 1)]):
        plain = n_rows / 4
    if memory:
        # A state is remembered for as long as it is held, which r(k) of a few steps understates.
        n_steps = int((values[1:] != values[:-1]).any(axis=1).sum())
        plain = max(plain, n_rows / (1 + n_steps))
    return Dependence(run * max(memory, period), run * plain, period)


def brief_memory(centred: NDArray[np.float32], starts: Index | None = None) -> float:
    """Return the memory that neighbours show in all columns together, or 0.

    This one test is keener than many in a short table. The rows are less their mean, or less that
    of each piece between `starts`. The mean of m rows takes 1 / (m - 1) from their correlation.
    """
    edges = np.append(0, [] if starts is None else starts).astype(np.intp)
    sizes, squares = np.diff(edges, append=len(centred)), np.einsum("ij,ij->i", centred, centred)
    taken = np.add.reduceat(squares, edges) / (sizes * (sizes - 1).clip(min=1))
    products = np.einsum("ij,ij->i", centred[1:], centred[:-1]) + taken.repeat(sizes)[1:]
    products = np.delete(products, edges[1:] - 1)
    noise = _BRIEF_SCORE * products.std() / math.sqrt(len(products))
    if products.mean() <= max(noise, HARMLESS / 2 * squares.mean()):
        return 0.0
    correlation = min(float(products.mean() / squares.mean()), 0.9)
    return max(2 * correlation / (1 - correlation**2), 1.0)


def as_numbers(table: Table, columns: Index, rows: Index) -> NDArray[Any]:
    """Return some cells as signed numbers. A word gets an arbitrary one."""
    cells = table[rows]
    release_pages(table)
    if len(columns) < table.shape[1]:
        cells = cells.take(columns, axis=1) if isinstance(cells, np.ndarray) else cells[:, columns]
    cells = dense(cells)
    if cells.dtype.kind not in "biuf":
        words, places = np.unique(cells.astype(str), return_inverse=True)
        numbers = np.array([zlib.crc32(word.encode()) / 2**32 for word in words.tolist()])
        return numbers[places].reshape(cells.shape)
    if cells.dtype.itemsize == 1:
        return np.asarray(cells, np.int16)
    return np.nan_to_num(cells.astype(np.float64), copy=False).clip(-1e18, 1e18)


def standardised(values: NDArray[Any]) -> NDArray[np.float32]:
    """Return the columns that vary, with mean 0 and variance 1."""
    centred = values - values.mean(axis=0, dtype=np.float64).astype(values.dtype)
    spread = np.sqrt(np.einsum("ij,ij->j", centred, centred, dtype=np.float64) / len(values))
    varies = (spread > 0) & (values != values[0]).any(axis=0)
    scaled = np.compress(varies, centred, axis=1).astype(np.float32, copy=False)
    scaled /= spread[varies].astype(np.float32)
    return scaled


def principal_components(scaled: NDArray[np.float32], count: int) -> NDArray[np.float32]:
    """Return about the first principal components, with variance 1."""
    variances, axes = principal_axes(scaled, count, np.random.default_rng(0))
    kept = variances > 1e-5 * variances[0]
    return np.asarray(scaled @ (axes[:, kept] / np.sqrt(variances[kept])), np.float32)


def _informative_columns(table: Table) -> Index:
    columns = np.setdiff1d(np.arange(table.shape[1]), numbering_columns(table))
    return columns[:: 1 + len(columns) * min(table.shape[0], POINTS) // (_CELLS_TESTED + 1)]


def folded(table: Table) -> Table:
    """Return a wide sparse table with its columns added up into a few, and any other as it is."""
    if isinstance(table, np.ndarray) or table.shape[1] <= _SPARSE_COLUMNS:
        return table
    factors = np.random.default_rng(0).standard_normal(table.shape[1])
    factors[numbering_columns(table)] = 0
    cells = table.data * factors[table.indices], table.indices % _SPARSE_COLUMNS, table.indptr
    return type(table)(cells, (table.shape[0], _SPARSE_COLUMNS))


def _slowest(scaled: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return the columns that most resemble their past, at a short scale or a long one."""
    n_rows, width = scaled.shape
    if width <= _COLUMNS_TESTED:
        return scaled
    score = np.einsum("ij,ij->j", scaled[1:], scaled[:-1]) / math.sqrt(n_rows)
    if (count := n_rows // 32) > 1:
        sums = scaled[: count * 32].reshape(count, 32, width).sum(axis=1)
        score = np.maximum(score, ((sums**2).mean(axis=0) / 32 - 1) * math.sqrt(count / 2))
    return scaled[:, np.argsort(-score, kind="stable")[:_COLUMNS_TESTED]]


def _autocorrelation(summaries: NDArray[Any]) -> tuple[Array, Array]:
    """Return r(k) from k = 1 to half the length, and its variance for independent rows.

    The variance is at least that of the products seen, so that two rare events which happen to be
    neighbours prove nothing.
    """
    n_rows = summaries.shape[1]
    size = 3 * 2 ** math.ceil(math.log2(n_rows / 2))

    def lagged(values: Array) -> Array:
        power = np.abs(np.fft.rfft(values, size)) ** 2
        return np.fft.irfft(power, size)[:, 1 : n_rows // 2 + 1] / n_rows

    return lagged(summaries), np.maximum(lagged(summaries**2), 1) / n_rows


def _memory(
    correlation: Array, variance: Array, units: Array, n_tests: int, bulk: int, faint: float
) -> tuple[float, float]:
    """Return the longest memory of any summary, and that of the `bulk` unless its r(k) is `faint`.

    `units` is each summary's variance of r(k), were it normal.
    """
    lags = np.arange(1, correlation.shape[1] + 1)
    starts = np.append(0, 2 ** np.arange(math.ceil(math.log2(len(lags)))))
    widths = np.diff(starts, append=len(lags))
    sums, moments, variances = (
        np.add.reduceat(each, starts, axis=1)
        for each in (correlation, correlation * lags, variance)
    )
    score = math.sqrt(2 * math.log(20 * n_tests * len(starts)))
    # Dependence at shorter lags makes the longer ones noisier.
    before = np.maximum.accumulate(1 + 2 * (np.cumsum(sums, axis=1) - sums), axis=1)
    noise, found = np.sqrt(variances) * before, np.zeros(sums.shape, np.bool_)
    # A faint drift shows only in several windows together.
    for span in (1, 3):
        ends = np.arange(len(starts))
        inside = ((ends[:, None] <= ends) & (ends[:, None] > ends - span)).astype(np.float64)
        # A wide window rests on few frequencies, which gives its sum a long tail: Bernstein's term.
        tail = score**2 / 2 * (widths @ inside - 1) * units[:, None]
        bounds = (score * np.sqrt(variances @ inside) + tail) * before[:, inside.argmax(axis=0)]
        found |= (sums @ inside > bounds) & (sums > noise)
    longest = plain = 0.0
    for row in np.flatnonzero(found.any(axis=1)):
        last = int(np.flatnonzero(found[row])[-1]) + 1
        # The tail is followed for two more windows, while it stands out at all.
        last += int(np.cumprod((sums[row] > noise[row])[last : last + 2]).sum())
        excess, moment = (2 * each[row, :last].clip(min=0).sum() for each in (sums, moments))
        if excess > HARMLESS:
            memory = max(float(moment / (1 + excess)), 1.0)
            longest = max(longest, memory)
            if row == bulk and (sums[row] > faint * widths)[min(int(math.log2(memory)), last - 1)]:
                plain = max(plain, memory)
    return longest, plain


def _never_forgets(summaries: NDArray[Any]) -> bool:
    """Tell a trend or a random walk, whose r(k) is hidden in its own noise at long lags."""
    parts = np.array_split(summaries, _PARTS, axis=1)
    means = np.array([part.mean(axis=1) for part in parts])
    ratio = (np.diff(means, axis=0) ** 2).sum(axis=0) / (2 * (means**2).sum(axis=0) + 1e-30)
    # Von Neumann's ratio is 1 for independent parts, and about 0.15 for those of a random walk.
    return bool((ratio[means.var(axis=0) > 0.25] < 0.25).any())


def _period(correlation: Array, variance: Array, n_tests: int) -> int:
    """Return the lag of a peak in r(k) that towers over all the shorter lags, or 0."""
    score = math.sqrt(2 * math.log(200 * n_tests * correlation.shape[1]))
    strong = np.where(correlation > score * np.sqrt(variance), correlation, 0)
    row = int(strong[:, 1:].max(axis=1).argmax())
    if (top := strong[row, 1:].max()) <= HARMLESS / 2:
        return 0
    lag = int((strong[row] > 0.7 * top).argmax())
    return lag + 1 if lag and max(correlation[row, [0, lag - 1]]) < 0.5 * top else 0
