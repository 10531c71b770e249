"""An allowance for a shared shape that the fits have missed, where the rows are many enough to show it.

Under a dependence, one end's residual says nothing of the other's in any other row. Under a shared shape it
does so in nearby rows, whatever that shape is. Rows count as near if they share a small cell of a grid.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import combinations, islice
from math import sqrt

import numpy as np
from scipy.special import ndtri

from dsep.stats.robust.terms import NEGLIGIBLE
from dsep.stats.robust.variables import Variable
from dsep.tabular.data.columns import Array

_ROWS_PER_CELL = (3, 10)
_MAX_COLUMNS, _SETS_OF_A_SIZE = 5, 15
_CHANCE, _CLEAR = 0.01, 2.0
_LIMIT = 4.0
# Neighbours may be this many times less alike than a row is to itself, as across the edge of a step.
_BLUR = 8


def share_beyond_patches(x: Array, y: Array, given: Sequence[Variable], fitted: Array | None) -> float:
    """How much of the chi-square of two positively correlated residuals no shared shape could account for.

    ``fitted`` is the sum of a fit's orthonormal terms, which push neighbours apart as far as they are alike.
    """
    x, y = (np.clip(each, -_LIMIT, _LIMIT, dtype=float) for each in (x, y))
    x, y = x - x.mean(), y - y.mean()
    total, covariance = x + y, float(x @ y) / len(x)
    most = min(len(given), _MAX_COLUMNS)
    sets = [s for size in range(most) for s in islice(combinations(given, size + 1), _SETS_OF_A_SIZE)]
    if covariance <= NEGLIGIBLE:
        return 1.0
    bar, shared = -ndtri(_CHANCE / (len(sets) * len(_ROWS_PER_CELL))), 0.0
    for cells in _grids(sets, len(x)):
        counts = np.bincount(cells)
        weights = 1 / np.sqrt(np.maximum(counts, 1))
        # Each cell has its own spread. The last factor takes out each row's pair with itself.
        variances = weights * weights * (counts - 1) / (counts + 2)
        apart = 0 if fitted is None else _of_neighbours(fitted, fitted, cells, weights)[0] / len(x)
        # The sum shows a shared shape best, but also one that only one end follows.
        alike, squares = _of_neighbours(total, total, cells, weights)
        if alike + apart * squares.sum() > bar * sqrt(2 * (squares * squares) @ variances) + NEGLIGIBLE:
            across, own = _of_neighbours(x, y, cells, weights)
            across += apart * own.sum()
            spreads = np.bincount(cells, x * x) * np.bincount(cells, y * y) + own * own
            if across > _CLEAR * sqrt(spreads @ variances) + NEGLIGIBLE:
                shared = max(shared, across / ((counts * (counts - 1)) @ weights))
    return max(0.0, 1 - _BLUR * shared / covariance) ** 2


def _grids(sets: Sequence[Sequence[Variable]], rows: int) -> Iterator[Array]:
    """Each row's cell in a few grids over each set of columns."""
    for columns in sets:
        seen = set()
        for size in _ROWS_PER_CELL:
            cells, count = np.zeros(rows, np.intp), 1
            for place, column in enumerate(sorted(columns, key=lambda v: (not v.nominal, v.levels))):
                bins = max(2, round((rows / size / count) ** (1 / (len(columns) - place))))
                if column.nominal or column.levels <= bins:
                    bins, within = column.levels, column.codes
                else:
                    within = (column.positions * np.float32(bins - 1e-2)).astype(np.int32)
                cells, count = cells * bins + within, count * bins
                if count > 2 * rows:
                    break
            else:
                if count not in seen:
                    yield cells
                seen.add(count)


def _of_neighbours(x: Array, y: Array, cells: Array, weights: Array) -> tuple[float, Array]:
    """The sum of x in one row times y in another of its cell, and each cell's sum of products within rows."""
    sums, own = np.bincount(cells, x), np.bincount(cells, x * y)
    return float((sums * (sums if x is y else np.bincount(cells, y)) - own) @ weights), own
