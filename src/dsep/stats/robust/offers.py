"""Terms that are made to measure: boxes, steps, tables of means, kinks, and curves along a trend."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import combinations, permutations, product
from math import isqrt, log, prod
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from dsep.stats.robust.variables import Variable, dense_ranks
from dsep.tabular.data.columns import Array

Offer = tuple[Array, float]  # A term, and the log of the number of terms that it was the best of.

_BINS_PER_ROOT = 16  # Times the root of the rows. A cut that is half a bin off then biases no test.
_WAVES = 6
_BANDS = 3
_WINDOWS, _JUMPS, _CHANCE_JUMP, _GRID_BANDS = 32, 12, 0.002, 8
_LEAST_LEAF, _TURNS = 3, 3
_CONTRAST = np.array([[1, 1], [1, -1]])
MAX_TABLE_AXES, _ROWS_PER_CELL = 6, 10
_LIMITS, _ROWS_TO_START = np.linspace(-0.3, 0.3, 5, dtype=np.float32), 2000
_DISTINCT_CUTS = 12  # Neighbouring cuts are nearly the same term, so only this many count as tries.


class Unexplained(NamedTuple):
    """What a fit leaves of its target, the variance of that, and the ``gram`` of what it leaves of others."""

    residual: Array
    noise: float
    gram: Callable[[Array], Array]


class Axis(NamedTuple):
    """An order of the rows, as bins from 0."""

    bins: Array
    size: int

    @classmethod
    def of(cls, variable: Variable) -> Axis:
        return cls._binned(variable.codes, variable.levels)

    @classmethod
    def of_trend(cls, trend: Array) -> Axis:
        return cls._binned(*dense_ranks(trend.astype(np.float32)))

    @classmethod
    def _binned(cls, ranks: Array, levels: int) -> Axis:
        count = min(levels, _BINS_PER_ROOT * isqrt(len(ranks)))
        return cls(ranks.astype(np.intp) * count // levels, count)

    @property
    def positions(self) -> Array:
        """The middle of each row's bin, in (0, 1)."""
        return (self.bins.astype(np.float32) + 0.5) / self.size


def running_sums(keys: Array, values: Array | None, *shape: int) -> Array:
    """The sums of the values, or else the counts, in a table of this shape, added up along its last axis."""
    return np.bincount(keys, values, prod(shape)).reshape(shape).cumsum(axis=-1)


def boxes(axes: Sequence[Axis], target: Array, depth: int) -> list[Offer]:
    """The indicator of each node of a least-squares tree, and of its best leaf with the sides moved."""
    target = target - target.mean(dtype=float)
    rows, offers = np.arange(len(target)), []
    width = max(axis.size for axis in axes)
    bins = np.array([axis.bins for axis in axes])
    cells = bins + width * np.arange(len(axes))[:, None]
    weights = np.tile(target, len(axes))
    tries = log(sum(min(axis.size, _DISTINCT_CUTS) for axis in axes))
    nodes = np.zeros(len(target), np.intp)
    splits = []
    for level in range(depth):
        shape = (2**level, len(axes), width)
        keys = (cells + nodes * (len(axes) * width)).ravel()
        sums, counts = (running_sums(keys, each, *shape) for each in (weights, None))
        whole = np.maximum(counts[:, :1, -1:], 1)
        gains = _gains(sums - counts * (sums[:, :1, -1:] / whole), counts, whole)
        axis, cut = np.divmod(gains.reshape(2**level, -1).argmax(axis=1), width)
        splits.append((axis, cut))
        nodes = 2 * nodes + (bins[axis[nodes], rows] > cut[nodes])
        offers += [(nodes == node, (level + 1) * tries) for node in range(2 ** (level + 1))]
    if len(axes) > 1:
        leaf = int(np.argmax(_gains(np.bincount(nodes, target), np.bincount(nodes), len(target))))
        sides = [
            (bins[axis[node]] > cut[node]) == (leaf >> (depth - level - 1) & 1)
            for level, (axis, cut) in enumerate(splits)
            for node in [leaf >> (depth - level)]
        ]
        sides.append(np.ones(len(target), bool))
        offers.append((_moved(sides, len(sides), axes, target), (depth + 0.5) * tries))
    return offers


def quorums(axes: Sequence[Axis], target: Array) -> list[Offer]:
    """The rows in which at least so many columns are past a limit, as in a diagnosis by three of five signs.

    No one column need show much of such a rule, so every choice of directions is tried as a start.
    """
    axes, target = axes[:MAX_TABLE_AXES], target - target.mean(dtype=float)
    if len(axes) < 3:
        return []
    places = np.array([axis.positions for axis in axes]) - 0.5
    directions = np.array([(1, *signs) for signs in product((1, -1), repeat=len(axes) - 1)], np.float32)
    first = target[:_ROWS_TO_START] - target[:_ROWS_TO_START].mean()
    signed = directions[:, :, None] * places[:, :_ROWS_TO_START]
    votes = (signed > _LIMITS[:, None, None, None]).sum(axis=2, dtype=np.uint8).reshape(-1, len(first))
    keys = (votes + (len(axes) + 1) * np.arange(len(votes))[:, None]).ravel()
    sums, counts = (
        running_sums(keys, each, len(votes), len(axes) + 1) for each in (np.tile(first, len(votes)), None)
    )
    gains = _gains(sums, counts, len(first)).reshape(len(_LIMITS), len(directions), -1)
    limit, direction, too_few = np.unravel_index(gains.argmax(), gains.shape)
    sides = directions[direction, :, None] * places > _LIMITS[limit]
    cost = log(gains.size)
    moved = _moved([*sides], int(too_few) + 1, axes, target)
    return [(sides.sum(axis=0) > too_few, cost), (moved, cost + len(axes) * log(len(target)) / 3.5)]


def _moved(sides: list[Array], needed: int, axes: Sequence[Axis], target: Array) -> Array:
    """The rows on at least ``needed`` sides, after each side in turn is moved to where it fits best."""
    width = max(axis.size for axis in axes)
    cells = np.array([axis.bins for axis in axes]) + width * np.arange(len(axes))[:, None]
    votes, size = np.sum(sides, axis=0, dtype=np.int8), len(axes) * width
    for place in 2 * [*range(len(sides))]:
        votes -= sides[place]
        undecided, sure = np.flatnonzero(votes == needed - 1), target[votes >= needed]
        keys = cells[:, undecided].ravel()
        counts, sums = (
            running_sums(keys, each, len(axes), width)
            for each in (None, np.tile(target[undecided], len(axes)))
        )
        gains = _gains(
            np.array([sums, sums[:, -1:] - sums]) + sure.sum(),
            np.array([counts, len(undecided) - counts]) + len(sure),
            len(target),
        )
        is_above, cell = divmod(int(gains.argmax()), size)
        sides[place] = (cells[cell // width] > cell) == is_above
        votes += sides[place]
    return np.asarray(votes >= needed)


def _gains(sums: Array, counts: Array, whole: Array | int) -> Array:
    """In proportion to what it gains to give a part of the rows, whose whole sums to zero, its own mean."""
    others = whole - counts
    gains: Array = sums * sums / np.maximum(counts * others, 1) * (np.minimum(counts, others) >= _LEAST_LEAF)
    return gains


def _best_cuts(axes: Sequence[Axis], target: Array) -> list[tuple[float, Array]]:
    """For each axis, the gain of its best cut and the rows above that."""
    target, cuts = target - target.mean(dtype=float), []
    for bins, size in axes:
        sums, counts = (running_sums(bins, each, size) for each in (target, None))
        gains = _gains(sums, counts, len(target))
        cuts.append((float(gains.max()), bins > gains.argmax()))
    return cuts


def table(axes: Sequence[Axis], target: Array) -> list[Offer]:
    """The means in the cells that the best cuts make. Any function of one threshold in each column is one."""
    cuts = sorted(_best_cuts(axes, target), key=lambda cut: -cut[0])[:MAX_TABLE_AXES]
    cells, offers = np.zeros(len(target), np.intp), []
    for count, (_, above) in enumerate(cuts, 1):
        cells = 2 * cells + above
        if count > 1 and 2**count * _ROWS_PER_CELL <= len(target):
            offers.append((_means(cells, target), 2**count + count * log(_DISTINCT_CUTS)))
    return offers


def crossed_cuts(axes: Sequence[Axis], target: Array) -> list[Offer]:
    """As `table`, where a cut shows only within the cells of the others, and its strongest contrast.

    The cuts start in the middle, and each in turn is moved to where it fits best.
    """
    axes, target = axes[:MAX_TABLE_AXES], target - target.mean(dtype=float)
    count = 2 ** len(axes)
    if len(axes) < 2 or count * _LEAST_LEAF > len(target):
        return []
    cells = np.sum([(bins >= size // 2) << place for place, (bins, size) in enumerate(axes)], axis=0)
    for place, (bins, size) in _TURNS * [*enumerate(axes)]:
        cells &= ~(1 << place)
        sums, counts = (running_sums(cells * size + bins, each, count, size) for each in (target, None))
        whole = np.maximum(counts[:, -1:], 1)
        gains = _gains(sums - counts * sums[:, -1:] / whole, counts, whole) * whole
        cells |= (bins > gains.sum(axis=0).argmax()) << place
    contrasts, cost = reduce(np.kron, len(axes) * [_CONTRAST]), len(axes) * log(_DISTINCT_CUTS)
    strongest = contrasts[np.abs(contrasts @ np.bincount(cells, target, count)).argmax()]
    return [(_means(cells, target), count + cost), (strongest[cells], log(count) + cost)]


def kinks(axes: Sequence[Axis], lines: Array, residual: Array) -> list[Offer]:
    """For each line, the cut at which its slope changes most, as in Friedman's (1991) regression splines."""
    offers = []
    for line in lines[:MAX_TABLE_AXES]:
        _, above = max(_best_cuts(axes, residual * line), key=lambda cut: cut[0])
        cost = log(_DISTINCT_CUTS * len(axes) * len(lines))
        offers += [(above * line, cost), (above, cost)]
    return offers


def jumps(variables: Sequence[Variable], left: Unexplained) -> list[Offer]:
    """Each clear step, exact to the row, and all of them at once. Alone they would lose to waves."""
    whole, cost = Axis(np.zeros(1, np.intp), 1), log(_WINDOWS * len(variables))
    steps = [v.codes > cut for v in variables for cut in _jumps(Axis(v.codes, v.levels), whole, left)]
    offers = [(step, cost) for step in steps]
    if len(steps) > 1:
        vectors = np.array(steps, np.float32)
        heights = np.linalg.lstsq(left.gram(vectors), vectors @ left.residual, rcond=1e-5)[0]
        offers.append((heights.astype(np.float32) @ vectors, (cost + 1) * len(steps)))
    return offers


def grids(axes: Sequence[Axis], target: Array, left: Unexplained) -> list[Offer]:
    """The means in the cells of two columns, each cut where it has steps within bands of the other."""
    offers = []
    for pair in combinations(axes[:MAX_TABLE_AXES], 2):
        cells, count = np.zeros(len(target), np.intp), 1
        for axis, (bins, size) in permutations(pair):
            cuts = np.sort(_jumps(axis, Axis(bins * _GRID_BANDS // size, _GRID_BANDS), left))
            cells, count = cells * (len(cuts) + 1) + cuts.searchsorted(axis.bins), count * (len(cuts) + 1)
        if count > 4:
            offers.append((_means(cells, target), float(count)))
    return offers


def _jumps(axis: Axis, bands: Axis, left: Unexplained) -> Array:
    """The cuts at which the residual differs clearly between two narrow windows, in some of the bands."""
    if axis.size < 3:
        return np.empty(0, int)
    width = max(1, axis.size // _WINDOWS)
    padded = axis.size + 4 * width
    keys = bands.bins * padded + axis.bins + 2 * width
    sums, counts = (running_sums(keys, each, bands.size, padded) for each in (left.residual, None))

    def contrasts(at: Array, reach: int) -> Array:
        squares = (2 * sums[:, at] - sums[:, at - reach] - sums[:, at + reach]) ** 2
        total: Array = (squares / np.maximum(counts[:, at + reach] - counts[:, at - reach], 1)).sum(axis=0)
        return total

    places = np.arange(axis.size - 1) + 2 * width
    narrow, cuts = contrasts(places, width), []
    for _ in range(_JUMPS):
        best = int(narrow.argmax())
        if narrow[best] < chdtri(bands.size, _CHANCE_JUMP) * left.noise:
            break
        # Windows twice as wide double a step's contrast, but give a slope eight times as much.
        if contrasts(places[best], 2 * width) < 4 * narrow[best]:
            cuts.append(best)
        narrow[max(0, best - width) : best + width + 1] = 0
    return np.array(cuts, int)


def _means(cells: Array, target: Array) -> Array:
    means: Array = (np.bincount(cells, target) / np.maximum(np.bincount(cells), 1))[cells]
    return means


def curves(trends: Sequence[Axis], lines: Array) -> list[Offer]:
    """Waves along each trend, and lines within bands of the first, which let its contours turn."""
    offers = []
    positions = [trend.positions for trend in trends]
    for position in positions:
        offers += [(np.cos(np.float32(np.pi * k) * position), log(2 * k)) for k in range(1, _WAVES + 1)]
    for band in range(_BANDS):
        hat = np.maximum(0, 1 - np.abs(positions[0] * (_BANDS + 1) - band - 1))
        offers += [(hat * line, log(2 * _BANDS * len(lines))) for line in lines]
    return offers
