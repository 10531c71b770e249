"""Sums and products of step functions, each of one column, fitted in turn until their cuts settle."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from dsep.stats.robust.offers import MAX_TABLE_AXES, Axis, Offer, running_sums
from dsep.stats.robust.terms import NEGLIGIBLE
from dsep.tabular.data.columns import Array

_MAX_CUTS, _TURNS = 10, 3
_LEAST_GAIN = 7.0  # In units of the variance of the noise.
_CUT_COST = 4.3


def added_stairs(axes: Sequence[Axis], target: Array) -> list[Offer]:
    """A sum of a step function in each column. A cut is far more exact with the others taken out."""
    axes, left = axes[:MAX_TABLE_AXES], target - target.mean(dtype=float)
    parts, cuts = np.zeros((len(axes), len(target))), [0] * len(axes)
    for turn in _TURNS * [*range(len(axes))]:
        noise = float(left @ left) / len(left)
        left += parts[turn]
        parts[turn], cuts[turn] = _stairs(axes[turn], left, np.ones(len(left)), noise)
        left -= parts[turn]
    return [(parts.sum(axis=0), sum(cuts) * _CUT_COST)]


def multiplied_stairs(axes: Sequence[Axis], waves: Array, target: Array, noise: float) -> list[Offer]:
    """The product of a wave in each of two columns, with either or both of them made into steps."""
    offers = []
    for turn in (0, 1):
        factor, cuts = _stairs(axes[turn], target, waves[1 - turn], noise)
        offers.append((factor * waves[1 - turn], cuts * _CUT_COST))
    other, more = _stairs(axes[0], target, factor, noise)
    factor, cuts = _stairs(axes[1], target, other, noise)
    return [*offers, (factor * other, (cuts + more) * _CUT_COST)]


def _stairs(axis: Axis, target: Array, factor: Array, noise: float) -> tuple[Array, int]:
    """The step function that fits best times ``factor``, by binary segmentation, and its number of cuts."""
    sums, weights = (running_sums(axis.bins + 1, factor * each, axis.size + 1) for each in (target, factor))

    def explained(starts: Array, stops: Array) -> Array:
        squares: Array = (sums[stops] - sums[starts]) ** 2 / (weights[stops] - weights[starts] + NEGLIGIBLE)
        return squares

    places = np.arange(axis.size)
    starts, stops, count = np.zeros_like(places), np.full_like(places, axis.size), 0
    while count < _MAX_CUTS:
        gains = explained(starts, places) + explained(places, stops) - explained(starts, stops)
        cut = int(gains.argmax())
        if gains[cut] < _LEAST_GAIN * noise:
            break
        start, stop, count = starts[cut], stops[cut], count + 1
        stops[start:cut], starts[cut:stop] = cut, cut
    heights = (sums[stops] - sums[starts]) / (weights[stops] - weights[starts] + NEGLIGIBLE)
    return heights[axis.bins], count
