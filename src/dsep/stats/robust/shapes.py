"""One p-value from the several shapes that a dependence can take, each with its share of the level."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import product
from math import expm1, inf, log1p, sqrt
from typing import Literal, NamedTuple

from scipy.special import ndtri, owens_t

from dsep.stats.robust.dependence import RowDependence
from dsep.stats.robust.features import Block, Features
from dsep.stats.robust.measure import Measure, plain_measure, robust_measure
from dsep.stats.robust.variables import Variable
from dsep.tabular.data.columns import Array

Shape = Literal["trend", "bend", "flip", "spread", "other", "table"]

# Shares of the level. A shape that cannot occur leaves its share to the rest.
SHARES: dict[Shape, float] = {"trend": 11, "bend": 16, "flip": 12, "spread": 1, "other": 1, "table": 3}
_MOST_FLIPS = 5  # The share of flips grows as the root of the number of given columns, up to so many.
_MAX_PRODUCTS = 1024
_WORTH_A_SECOND_LOOK = 0.1
_BEYOND_DOUBT = 1e-9  # Still a contradiction after Holm's correction for the most statements there can be.


class Probe(NamedTuple):
    """A block of each of ``ends``. Their products show one shape, ``along`` the column that names it."""

    shape: Shape
    x: Block
    y: Block
    along: Variable | None
    ends: tuple[Features, Features]
    weights: Array | None = None  # Of a flip, whose x is the first end's trend times these.
    twin: Block | None = None  # The x of the other flip along the same column, with which it has one share.

    def allowing_for_others(self, p_value: float, share: float) -> float:
        if self.twin is not None:
            likeness = self.x.vectors[0] @ self.twin.vectors[0] / len(self.x.leverage)
            p_value = best_of_two(p_value, float(likeness) if len(self.y) == 1 else 0.0)
        return allowing_for_others(p_value, share)

    @property
    def is_uneven(self) -> bool:
        """Whether the pooled variance is known to fail, which takes an uneven spread at both ends."""
        return all(end.is_uneven for end in self.ends)


class Evidence(NamedTuple):
    """``p_value`` allows for the other probes, and the measure's own does not."""

    p_value: float
    probe: Probe
    measure: Measure


def probes(xs: Sequence[Features], ys: Sequence[Features]) -> list[Probe]:
    found = (probe for x, y in product(xs, ys) for probe in _probes(x, y))
    return [probe for probe in found if 0 < len(probe.x) * len(probe.y) <= _MAX_PRODUCTS]


def _probes(x: Features, y: Features) -> Iterator[Probe]:
    if not 0 < len(x.trend) * len(y.trend) <= _MAX_PRODUCTS:
        return
    yield Probe("trend", x.trend, y.trend, None, (x, y))
    for first, second in ((x, y), (y, x)):
        if first.can_bend:
            yield Probe("bend", first.bend, second.trend, first.variable, (first, second))
            if first.given.variables:
                yield Probe("spread", first.spread, second.trend, first.variable, (first, second))
            if first.variable.levels > 3:
                yield Probe("other", first.shape, second.trend, first.variable, (first, second))
    # Where the means are curved the spreads are too, and in ways so alike that no fit can tell them apart.
    if x.can_bend and y.can_bend and not x.is_curved and not y.is_curved:
        yield Probe("spread", x.spread, y.spread, None, (x, y))
    first, second = (x, y) if len(x.trend) == 1 else (y, x)
    if len(first.trend) == 1:
        for (variable, weightings), blocks in zip(first.given.weights, first.weighted, strict=True):
            for weights, block, twin in zip(weightings, blocks, reversed(blocks), strict=True):
                other = twin if twin and twin is not block else None
                yield Probe("flip", block, second.trend, variable, (first, second), weights, other)


def shares_of(found: Sequence[Probe], has_table: bool) -> dict[Shape, float]:
    """The share of the level that each probe of a shape gets."""
    counts: dict[Shape, float] = {"table": 1} if has_table else {}
    for probe in found:
        counts[probe.shape] = counts.get(probe.shape, 0) + (1 if probe.twin is None else 0.5)
    shares = {shape: SHARES[shape] for shape in counts}
    if "flip" in shares:
        columns = len(found[0].ends[0].given.variables)
        shares["flip"] *= sqrt(min(columns, _MOST_FLIPS))
    return {shape: shares[shape] / sum(shares.values()) / count for shape, count in counts.items()}


def strongest(
    found: Sequence[Probe], shares: dict[Shape, float], dependence: RowDependence | None
) -> tuple[Evidence, Evidence]:
    """The evidence of the strongest trend, and that of the strongest shape of any kind.

    The p-values have Šidák's correction, which holds however the probes are correlated.
    """
    trend = _strongest([probe for probe in found if probe.shape == "trend"], shares, dependence, None)
    if trend.p_value < _BEYOND_DOUBT:
        return trend, trend
    return trend, _strongest([probe for probe in found if probe.shape != "trend"], shares, dependence, trend)


def _strongest(
    found: Sequence[Probe],
    shares: dict[Shape, float],
    dependence: RowDependence | None,
    best: Evidence | None,
) -> Evidence:
    # A shape that the trends share shows in them first, so the other probes ask only if it has.
    may_share_a_shape = best is None or best.measure.is_doubtful
    bounds = [p.allowing_for_others(plain_measure(p.x, p.y).p_value, shares[p.shape]) for p in found]
    for bound, place in sorted(zip(bounds, range(len(found)), strict=True)):
        least = inf if best is None else best.p_value
        if least <= bound:
            break
        probe, share = found[place], shares[found[place].shape]
        measure = robust_measure(probe.x, probe.y, dependence, probe.is_uneven)
        if probe.allowing_for_others(measure.p_value, share) < min(least, _WORTH_A_SECOND_LOOK):
            again = _on_a_second_look(probe, measure, dependence)
            if may_share_a_shape:
                measure = measure.discounted(probe.ends[0].given.share_of_noise(probe.ends, probe.x, probe.y))
            measure = max(measure, again, key=lambda m: m.p_value)
        if (p_value := probe.allowing_for_others(measure.p_value, share)) < least:
            best = Evidence(p_value, probe, measure)
    assert best is not None
    return best


def _on_a_second_look(probe: Probe, first: Measure, dependence: RowDependence | None) -> Measure:
    """The measure without whatever a further search finds that both sides follow."""
    one, other = probe.ends
    given, is_flip = one.given, probe.shape == "flip"
    # A trend that shows no curves can bias a product only by what it missed, so the search is for that.
    by_trends = is_flip or (probe.y is other.trend and not one.is_curved and not other.is_curved)
    fits = given.second_look(probe.ends, *((one.trend, other.trend) if by_trends else (probe.x, probe.y)))
    x, y, measure = probe.x, probe.y, first
    if fits is not None:
        x, y = (given.block(block.vectors.copy(), fits) for block in (one.trend if is_flip else x, y))
        if x and probe.weights is not None:
            x = given.weighted(x, probe.weights, fits)
        if not x or not y:
            return first._replace(p_value=1.0, doubt=1.0)
        measure = robust_measure(x, y, dependence, probe.is_uneven)
    # Rows of one cluster or time are neighbours too, and alike under a dependence as well.
    if dependence is not None or not given.variables:
        return measure
    return measure.discounted(given.share_beyond_patches(x, y, fits or other.fits[0]))


def best_of_two(p_value: float, correlation: float) -> float:
    """The chance that either of two correlated normal statistics has so small a p-value (Owen 1956)."""
    if not 0 < p_value < 1:
        return p_value
    slope = sqrt(max(1 - abs(correlation), 1e-12) / (1 + abs(correlation)))
    return max(p_value, float(4 * owens_t(ndtri(p_value / 2), [slope, 1 / slope]).sum()))


def allowing_for_others(p_value: float, share: float) -> float:
    return -expm1(log1p(-p_value) / share) if p_value < 1 else 1.0
