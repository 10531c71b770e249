"""The functions of the given columns from which a fit is built. Each is a row of an array."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache, reduce
from heapq import heappop, heappush
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc

from dsep.stats.robust.variables import Variable, dense_ranks
from dsep.tabular.data.columns import Array

Factors = tuple[tuple[int, int], ...]  # The axis and degree of each.

NEGLIGIBLE = 1e-10
LEAST_SHARE = 1e-3  # Of a term's variance, that must be new to a fit.
MAX_SIMPLE_TERMS = 120

_MAX_EXTREMES = 5
_FREE_SHARE = 1 / 20  # Levels that cost no more than this share of the rows need no evidence.
_FEW_LEVELS, _FREE_LEVELS, _MAX_INDICATORS = 12, 64, 256
_LEVELS_IN_PRODUCTS = 8
_EVIDENCE = 0.1  # A low bar, since a grouping that is wrongly taken costs only some power.
_ENTRIES_KEPT = 2**24
_MAX_POWER, _MAX_POLYNOMIALS, _MAX_WAVE = 3, 130, 128


class Strata:
    """Groups of rows, each of which gets a mean of its own."""

    def __init__(self, variables: Sequence[Variable], rows: int) -> None:
        self.codes, self.count = np.zeros(rows, np.int64), 1
        for variable in variables:
            codes, self.count = dense_ranks(self.codes * variable.levels + variable.codes)
            self.codes = codes.astype(np.int64)
        self.sizes = np.bincount(self.codes)

    def centre(self, vectors: Array) -> Array:
        """Takes each group's mean from each vector, in place."""
        if self.count == 1:
            vectors -= vectors.mean(axis=1, keepdims=True)
        else:
            for vector in vectors:
                vector -= (np.bincount(self.codes, vector) / self.sizes).astype(vector.dtype)[self.codes]
        return vectors

    def coordinates(self, vectors: Array) -> Array:
        """Each vector's coordinates along the groups' indicators, scaled to a length of 1."""
        if self.count == 1:
            sums = vectors @ np.ones((vectors.shape[1], 1), vectors.dtype)
        else:
            sums = np.array([np.bincount(self.codes, vector) for vector in vectors], vectors.dtype)
        coordinates: Array = sums.reshape(-1, self.count) / np.sqrt(self.sizes, dtype=vectors.dtype)
        return coordinates


class Pool(NamedTuple):
    """Terms of which a base leaves a length of 1. One's cost is the log of its place in its list.

    A term that was made to measure has only a ``surcharge``, which does not fall as terms are found.
    """

    vectors: Array
    costs: Array
    surcharges: Array


class Base:
    """The terms that are always fitted: the strata, other levels, and a line in each ordered column."""

    def __init__(
        self,
        given: Sequence[Variable],
        absorbed: Sequence[Variable],
        grouped: Sequence[Variable],
        rows: int,
        clusters: Array | None,
    ) -> None:
        self._clusters = clusters
        self.strata = Strata(absorbed, rows)
        self.grouped = grouped
        self.is_saturated = len(absorbed) == len(given)
        self.axes = [variable for variable in given if not variable.nominal]
        for variable in given:
            for indicator in variable.indicators(_LEVELS_IN_PRODUCTS) if variable.nominal else ():
                self.axes.append(Variable.of_indicator(indicator))
        self._lines = [v.values for v in given if not v.nominal and v not in absorbed]
        terms = self._lines + [v.raw for v in given if not v.nominal and v.values is not v.raw]
        terms += [row for v in grouped if v not in absorbed for row in v.indicators(_MAX_INDICATORS)]
        self.precise = orthonormal(self.strata.centre(np.array(terms, float).reshape(-1, rows)), NEGLIGIBLE)
        self.vectors = self.precise.astype(np.float32)
        self.rank = self.strata.count + len(self.vectors)
        self._pools: dict[int, Pool] = {}

    def residuals(self, vectors: Array) -> Array:
        """What the base leaves of each vector. They are changed in place."""
        return without(self.strata.centre(vectors), self.precise if vectors.dtype == float else self.vectors)

    def coordinates(self, vectors: Array) -> Array:
        """Each vector's coordinates in an orthonormal basis of the base."""
        return np.hstack([self.strata.coordinates(vectors), vectors @ self.vectors.T])

    def design_effect(self, residual: Array) -> float:
        """How many rows of a residual are worth one, to a term that is constant within clusters."""
        if self._clusters is None:
            return 1.0
        sums = np.bincount(self._clusters, residual)
        return max(1.0, float(sums @ sums) / (float(residual @ residual) + NEGLIGIBLE))

    @cached_property
    def leverage(self) -> Array:
        leverage: Array = (1 / self.strata.sizes)[self.strata.codes] + (self.vectors**2).sum(axis=0)
        return leverage.astype(np.float32)

    def pool(self, size: int) -> Pool:
        """About ``size`` terms: polynomials and waves in the given columns, and lines within levels."""
        if size in self._pools:
            return self._pools[size]
        rows, levels = len(self.strata.codes), [axis.levels - 1 for axis in self.axes]
        fastest, polynomials = min(size // 4, rows // 4, _MAX_WAVE), min(size // 2, _MAX_POLYNOMIALS)
        powers = _degrees(tuple(min(_MAX_POWER, most) for most in levels), polynomials, False)
        waves = _degrees(tuple(min(fastest, most) for most in levels), size - polynomials, True)
        slopes = [
            indicator * line
            for variable in self.grouped
            if variable.levels > _LEVELS_IN_PRODUCTS
            for line in self._lines
            for indicator in variable.indicators(size // (2 * len(self._lines) * len(self.grouped)))
        ]
        extremes = _extremes(self._lines[:_MAX_EXTREMES]) if size > MAX_SIMPLE_TERMS else []
        vectors = np.empty((len(powers) + len(waves) + len(slopes) + len(extremes), rows), np.float32)
        of_powers, of_waves, of_others = np.split(vectors, [len(powers), len(powers) + len(waves)])
        _multiply([axis.values for axis in self.axes], powers, False, of_powers)
        _multiply([np.cos(np.float32(np.pi) * axis.positions) for axis in self.axes], waves, True, of_waves)
        of_others[:] = slopes + extremes or 0
        lines = len(self.axes)  # The first powers, which the base has already.
        places = [
            *range(1, len(powers) - lines + 1),
            *range(1, len(waves) + 1),
            *[len(slopes)] * len(slopes),
            *[len(extremes) + len(powers)] * len(extremes),
        ]
        pool = Pool(self.scaled(vectors[lines:]), np.log(places), np.zeros(len(places)))
        if vectors.size <= _ENTRIES_KEPT:
            self._pools[size] = pool
        return pool

    def scaled(self, vectors: Array) -> Array:
        """Scales each vector, in place, so that the base leaves a length of 1 of it, or else to zero."""
        whole = squared_lengths(vectors)
        left = whole - squared_lengths(self.coordinates(vectors))
        is_new = left > LEAST_SHARE * whole + NEGLIGIBLE
        vectors *= (is_new / np.sqrt(np.maximum(left, NEGLIGIBLE))).astype(np.float32)[:, None]
        return vectors


class Conditioning:
    """The given columns on some rows. It makes each base once, for all the columns that need it."""

    def __init__(self, given: Sequence[Variable], rows: int, clusters: Array | None) -> None:
        self.given = [variable for variable in given if variable.levels > 1]
        # A measurement of whole clusters repeats its values, but is no code for them.
        self._of_clusters = [
            v for v in self.given if clusters is not None and _is_constant_within(v, clusters)
        ]
        self._clusters = clusters if self._of_clusters else None
        self.rows = rows
        self._bases: dict[tuple[tuple[Variable, ...], ...], Base] = {}

    def base_for(self, target: Array) -> Base:
        """The base with a mean for each level of the columns in which that matters to ``target``.

        Numbers may be codes of sites, so any column with repeated values is tried as a grouping.
        """
        free = _FREE_SHARE * self.rows
        eligible = [v for v in self.given if v.nominal or v not in self._of_clusters]
        grouped = [v for v in eligible if v.nominal or v.levels <= min(_FREE_LEVELS, free)]
        doubtful = [v for v in eligible if v not in grouped and 3 < v.levels <= self.rows / 2]
        if doubtful:
            (left,) = self._plain_base(grouped).residuals(np.array([target], float))
            grouped += [variable for variable in doubtful if _is_jagged(variable, left)]
        base = self._plain_base(grouped)
        discrete = [v for v in self.given if v in grouped or v.levels <= _FEW_LEVELS]
        if len(discrete) > 1:
            joint = self._base(discrete, grouped)
            if joint.strata.count <= free or _fits_better(joint, base, target):
                return joint
        return base

    def _plain_base(self, grouped: Sequence[Variable]) -> Base:
        large = [variable for variable in grouped if variable.levels > _MAX_INDICATORS]
        return self._base(large or sorted(grouped, key=lambda v: v.levels)[-1:], grouped)

    def _base(self, absorbed: Sequence[Variable], grouped: Sequence[Variable]) -> Base:
        key = tuple(absorbed), tuple(grouped)
        if key not in self._bases:
            self._bases[key] = Base(self.given, *key, self.rows, self._clusters)
        return self._bases[key]


def _is_constant_within(variable: Variable, clusters: Array) -> bool:
    last = np.zeros(clusters.max() + 1, np.int32)
    last[clusters] = variable.codes
    return variable.levels > _FEW_LEVELS and bool((last[clusters] == variable.codes).all())


def _is_jagged(variable: Variable, residuals: Array) -> bool:
    """Whether the means of neighbouring levels differ by more than chance, as no smooth curve's do."""
    means = np.bincount(variable.codes, residuals) / variable.counts
    spare = len(residuals) - variable.levels
    within = (residuals @ residuals - means**2 @ variable.counts) / spare
    steps = np.diff(means) ** 2 / (1 / variable.counts[1:] + 1 / variable.counts[:-1])
    # Neighbouring steps share a mean, which leaves them two thirds of their degrees of freedom.
    return bool(fdtrc(2 * len(steps) / 3, spare, steps.mean() / max(within, NEGLIGIBLE)) < _EVIDENCE)


def _fits_better(larger: Base, smaller: Base, target: Array) -> bool:
    """The F test of nested fits."""
    added, spare = larger.rank - smaller.rank, len(target) - larger.rank
    if added <= 0 or spare < len(target) / 4:
        return added <= 0
    less, more = (squared_lengths(base.residuals(np.array([target], float)))[0] for base in (larger, smaller))
    return bool(fdtrc(added, spare, max(0, more - less) / added / max(less / spare, NEGLIGIBLE)) < _EVIDENCE)


def _extremes(lines: list[Array]) -> list[Array]:
    """The greatest and the least of each set of lines, whose creases run in too many directions to search.

    The products of many lines are here too, since they come too late among the powers.
    """
    sets = [each for count in range(2, len(lines) + 1) for each in combinations(lines, count)]
    products = [reduce(np.multiply, each) for each in sets if len(each) > _MAX_POWER]
    return [reduce(extreme, each) for each in sets for extreme in (np.maximum, np.minimum)] + products


def _multiply(firsts: list[Array], products: list[Factors], are_cosines: bool, out: Array) -> None:
    """Fills ``out`` with products of powers of ``firsts``, or of cosines of multiples of their angles."""
    made: dict[Factors, Array] = {}
    for factors, row in zip(products, out, strict=True):
        axis, degree = factors[-1]
        if len(factors) > 1:
            np.multiply(made[factors[:-1]], made[factors[-1:]], out=row)
        elif degree == 1:
            row[:] = firsts[axis]
        else:
            np.multiply(made[((axis, 1),)], made[((axis, degree - 1),)], out=row)
            if are_cosines:  # Chebyshev's recurrence.
                row *= 2
                row -= made.get(((axis, degree - 2),), 1)
        made[factors] = row


@lru_cache(maxsize=256)
def _degrees(limits: tuple[int, ...], count: int, are_cosines: bool) -> list[Factors]:
    """The factors of each product, by total degree, or for cosines by the hyperbolic cross."""

    def ascending() -> Iterator[Factors]:
        waiting: list[tuple[int, int, Factors]] = []
        waiting += [(2, 1, ((axis, 1),)) for axis in range(len(limits))]
        while waiting:
            weight, _, factors = heappop(waiting)
            yield factors
            axis, degree = factors[-1]
            if degree < limits[axis]:
                higher = (*factors[:-1], (axis, degree + 1))
                raised = weight // (degree + 1) * (degree + 2) if are_cosines else 2 * weight
                heappush(waiting, (raised, len(higher), higher))
            for later in range(axis + 1, len(limits)):
                heappush(waiting, (2 * weight, len(factors) + 1, (*factors, (later, 1))))

    return list(islice(ascending(), count + len(limits)))


def squared_lengths(vectors: Array) -> Array:
    lengths: Array = np.einsum("ij,ij->i", vectors, vectors)
    return lengths


def without(vectors: Array, basis: Array) -> Array:
    """Takes from each vector, in place, its projection on an orthonormal basis."""
    if len(basis) == 1:  # BLAS is slow at outer products.
        vectors -= (vectors @ basis.T) * basis
    elif len(basis):
        vectors -= (vectors @ basis.T) @ basis
    return vectors


def orthonormal(vectors: Array, least: float) -> Array:
    """An orthonormal basis of the vectors, without the directions of relative variance below ``least``."""
    gram = (vectors @ vectors.T).astype(float)
    lengths = np.sqrt(np.where(gram.diagonal() > NEGLIGIBLE, gram.diagonal(), np.inf))
    variances, directions = np.linalg.eigh(gram / lengths / lengths[:, None])
    kept = variances > least
    whitening = (directions[:, kept] / np.sqrt(variances[kept])).T / lengths
    basis: Array = np.dot(whitening.astype(vectors.dtype), vectors)
    return basis
