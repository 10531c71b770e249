"""Regression on the given columns, by adding terms for as long as they earn their place.

This is forward selection under a penalty that falls as terms are found. A search runs on for as many terms
again as the rows afford, and what the weakest of them change measures what it may have missed.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from itertools import chain, combinations
from math import log, sqrt

import numpy as np
from scipy.special import chdtri

from dsep.core.budget import Budget
from dsep.stats.outcomes import TASK
from dsep.stats.robust.offers import (
    MAX_TABLE_AXES,
    Axis,
    Unexplained,
    boxes,
    crossed_cuts,
    curves,
    grids,
    jumps,
    kinks,
    quorums,
    table,
)
from dsep.stats.robust.ridges import RIDGES, ridges
from dsep.stats.robust.stairs import added_stairs
from dsep.stats.robust.terms import (
    LEAST_SHARE,
    MAX_SIMPLE_TERMS,
    NEGLIGIBLE,
    Base,
    Pool,
    squared_lengths,
    without,
)
from dsep.tabular.data.columns import Array

_MAX_TERMS, _ROWS_PER_TERM = 160, 5
_FIRST_POOL_PER_AXIS = 20
_LEAST_POOL, _MAX_POOL, _POOL_ENTRIES = 400, 1200, 2**22
_SHORTLIST = 40
_MAX_ROUNDS, _TERMS_PER_ROUND = 12, 24
_FALL_IN_A_ROUND = 8  # Once gains have fallen this far, better terms are likely to be on offer.
_DF_PER_TERM = 3  # A term that was searched for fits more noise than a fixed one.
_PENALTY, _SURCHARGE = 3.5, 2.0  # In units of the variance of the noise.
_CLEAR_EVIDENCE = 6.0  # Pure noise shows this much in about one table of thirty.
_HARMLESS_BIAS = 0.15  # In standard errors.
_GRID, _MAX_PAIRED_AXES, _CHANCE_PATCH = 8, 10, 0.01
_FAINT = 40.0
_ROUNDING = 1e-5
_ROWS_PER_EXTRA_TERM = 200  # Each fits about ten rows' worth of noise, and of any true dependence.


class Fit:
    """``residual`` is what a base and the orthonormal ``terms`` leave of a target.

    ``guides`` are other columns, whose fitted values may show the directions in which the target changes.
    """

    def __init__(
        self, base: Base, target: Array, guides: Sequence[Array] = (), terms: Array | None = None
    ) -> None:
        self.base, self.target, self._guides = base, target, guides
        self.terms = np.empty((0, len(target)), np.float32) if terms is None else terms
        self.weak_terms, self.is_curved = self.terms[:0], False
        self._beyond_base: Array = base.residuals(np.array([target], float))[0].astype(np.float32)
        self.residual = self._beyond_base
        if len(self.terms):
            self.residual = without(self.residual[None].copy(), self.terms)[0]
        self._inherited = len(self.terms)
        self._most = len(self.terms) + min(_MAX_TERMS, self._spare // _ROWS_PER_TERM)

    @cached_property
    def leverage(self) -> Array:
        return self.base.leverage + (self.terms**2).sum(axis=0) if len(self.terms) else self.base.leverage

    @property
    def faint(self) -> Array:
        """What the weakest terms of a search took from the target."""
        faint: Array = np.dot(self.weak_terms @ self._beyond_base, self.weak_terms)
        return faint

    def residuals(self, vectors: Array) -> Array:
        """What the same terms leave of other vectors. They are changed in place."""
        return without(self.base.residuals(vectors), self.terms)

    def gram(self, vectors: Array) -> Array:
        """The inner products of the vectors' `residuals`, in half the time that it takes to make those."""
        fitted = np.hstack([self.base.coordinates(vectors), vectors @ self.terms.T])
        gram: Array = (vectors @ vectors.T).astype(float) - fitted @ fitted.T
        return gram

    def shows_curves(self) -> bool:
        """Whether the simplest terms, each taken alone, clearly exceed their penalties."""
        if not self._can_grow:
            return False
        scores = self._scores(self._first_pool, 1.0)
        return bool(scores[scores > 0].sum() > self._worth_a_search)

    def shows_patches(self) -> bool:
        """Whether the residual's mean varies over a grid: fine in one column, coarse in two, or halves."""
        if not self._can_grow:
            return False
        bins = [(axis.positions * (_GRID**2 - 0.5)).astype(np.intp) for axis in self.base.axes]
        coarse = [each // _GRID for each in bins[:_MAX_PAIRED_AXES]]
        pairs = (first * _GRID + second for first, second in combinations(coarse, 2))
        halves = sum((each >= _GRID // 2) << place for place, each in enumerate(coarse[:MAX_TABLE_AXES]))
        for cells in chain(bins, pairs, [halves] * (len(coarse) > 2)):
            counts = np.bincount(cells)
            statistic = (np.bincount(cells, self.residual) ** 2 / np.maximum(counts, 1)).sum() / self._noise
            if statistic > chdtri(np.count_nonzero(counts), _CHANCE_PATCH) + self._worth_a_search:
                return True
        return False

    @property
    def _worth_a_search(self) -> float:
        """A chi-square that is left unexplained biases a test by its ratio to the root of the rows."""
        return max(_CLEAR_EVIDENCE, _HARMLESS_BIAS * sqrt(len(self.residual)))

    def take_simple_terms(self) -> None:
        if self._can_grow:
            earning = self._scores(self._first_pool, 1.0) > 0
            self._add(Pool(*(part[earning] for part in self._first_pool)), None)

    def search(self, budget: Budget, needs_evidence: bool = False) -> None:
        """Adds terms of any kind. With ``needs_evidence``, none unless the first clearly earns its place."""
        if not self._can_grow:
            return
        pool = self.base.pool(min(_MAX_POOL, max(_LEAST_POOL, _POOL_ENTRIES // len(self.residual))))
        unused = 1 - squared_lengths(pool.vectors @ self.terms.T)  # Each term's share that is not in the fit.
        axes = [Axis.of(variable) for variable in self.base.axes]
        kinds = [*RIDGES] if len(axes) > 1 else []
        for round_number in range(_MAX_ROUNDS + 1):
            keep_to(budget)
            before = len(self.terms)
            best = np.argsort(-self._scores(pool, unused), kind="stable")[:_SHORTLIST]
            made, ridge_kinds = self._made_to_measure(axes, kinds)
            offers = Pool(
                *(np.concatenate([part[best], more]) for part, more in zip(pool, made, strict=True))
            )
            if round_number < _MAX_ROUNDS:
                margin = _CLEAR_EVIDENCE if needs_evidence and not round_number else 0.0
                chosen = self._add(offers, None, margin)
                if round_number:  # Ridges cost the most, so each kind is offered only while it is taken.
                    first = len(offers.costs) - len(ridge_kinds)
                    kinds = [ridge_kinds[place - first] for place in chosen if place >= first]
            if len(self.terms) == before:
                extra = min(before - self._inherited, len(self.residual) // _ROWS_PER_EXTRA_TERM)
                self._add(offers, min(before + extra, self._most))
                break
            if len(self.terms) >= self._most:
                break
            unused -= squared_lengths(pool.vectors @ self.terms[before:].T)
        if len(self.terms) >= self._most:
            before = (self._inherited + len(self.terms) + 1) // 2
        self.is_curved = len(self.terms) > self._inherited
        self.weak_terms = np.concatenate([self._faint_terms(before), self.terms[before:]])

    def _faint_terms(self, earned: int) -> Array:
        """Those that only just earned their place, beyond the few that a smooth curve ends in."""
        terms = self.terms[self._inherited : earned]
        gains = (terms @ self._beyond_base) ** 2 / self._noise
        return terms[np.argsort(gains)[: max(0, np.count_nonzero(gains < _FAINT) - len(self.base.axes) - 1)]]

    @property
    def _first_pool(self) -> Pool:
        return self.base.pool(min(MAX_SIMPLE_TERMS, _FIRST_POOL_PER_AXIS * len(self.base.axes)))

    @property
    def _can_grow(self) -> bool:
        return not self.base.is_saturated and self._most > len(self.terms) and self._noise > 2 * NEGLIGIBLE

    @property
    def _spare(self) -> int:
        return max(1, len(self.residual) - self.base.rank - _DF_PER_TERM * len(self.terms))

    @property
    def _noise(self) -> float:
        variance = float(self.residual @ self.residual) / self._spare
        return variance * self.base.design_effect(self.residual) + NEGLIGIBLE

    def _scores(self, pool: Pool, unused: Array | float) -> Array:
        gains = (pool.vectors @ self.residual) ** 2 / np.maximum(unused, LEAST_SHARE) / self._noise
        scores: Array = gains - _penalties(pool, len(self.terms))
        return scores

    def _made_to_measure(self, axes: list[Axis], kinds: list[str]) -> tuple[Pool, list[str]]:
        """Terms for what is left to explain, and the kinds of the ridges, which come last."""
        left, ridge_kinds = Unexplained(self.residual, self._noise, self.gram), []
        offers = boxes(axes, self.residual, 3) + jumps(self.base.axes, left)
        if len(self.terms) == self._inherited:
            offers += grids(axes, self.target, left) + quorums(axes, self.residual)
            offers += crossed_cuts(axes, self.target)
            for column in (self.target, *self._guides):
                offers += boxes(axes, column, 3) + table(axes, column)
                offers += quorums(axes, column) + added_stairs(axes, column)
        if len(axes) > 1:
            lines = np.array([variable.values for variable in self.base.axes], np.float32)
            guides = np.array([*self._guides, self.target], np.float32)
            trends = [*(guides - self.residuals(guides.copy()))]
            if len(self.terms):
                trends.append(self.target - self._beyond_base)
            along = [Axis.of_trend(trend) for trend in trends]
            offers += (
                curves(along, lines) + boxes(along, self.residual, 2) + kinks(axes, lines, self.residual)
            )
            for kind, offer in ridges(kinds, axes, lines, trends[0], left):
                ridge_kinds.append(kind)
                offers.append(offer)
        vectors = self.base.scaled(np.array([vector for vector, _ in offers], np.float32))
        surcharges = _SURCHARGE + 2 * np.array([cost for _, cost in offers])
        return Pool(vectors, np.zeros(len(offers)), surcharges), ridge_kinds

    def _add(self, offers: Pool, wanted: int | None, margin: float = 0.0) -> list[int]:
        """Takes the offers that beat their penalty, or else the best until there are ``wanted`` terms."""
        room = (
            min(self._most - len(self.terms), _TERMS_PER_ROUND)
            if wanted is None
            else wanted - len(self.terms)
        )
        if not room or not len(offers.costs):
            return []
        vectors = offers.vectors
        gram, reach = self.gram(vectors), (vectors @ self.residual).astype(float)
        least = LEAST_SHARE + _ROUNDING * squared_lengths(vectors)
        squares, spare = self._noise * self._spare, self._spare
        floor = margin if wanted is None else -np.inf
        chosen: list[int] = []
        while len(chosen) < room:
            norms = gram.diagonal()
            gains = reach * reach / np.maximum(norms, LEAST_SHARE)
            scores = gains * (spare / squares) - _penalties(offers, len(self.terms) + len(chosen))
            scores[norms < least] = -np.inf
            best = int(np.argmax(scores))
            if scores[best] <= floor:
                break
            if not chosen and wanted is None:
                floor = scores[best] / _FALL_IN_A_ROUND
            chosen.append(best)
            shares = gram[best] / norms[best]
            squares, spare = max(squares - gains[best], NEGLIGIBLE), spare - _DF_PER_TERM
            reach, gram = reach - shares * reach[best], gram - shares[:, None] * gram[best]
        if chosen:
            new = self.residuals(self.residuals(vectors[chosen]))  # Twice, since once leaves rounding errors.
            # Cholesky's factor keeps the terms in the order in which they were chosen.
            factor = np.linalg.cholesky((new @ new.T).astype(float) + 1e-6 * np.eye(len(new)))
            new = np.dot(np.linalg.inv(factor).astype(np.float32), new)
            self.terms = np.concatenate([self.terms, new])
            self.residual = self.residual - np.dot(new @ self.residual, new)
        return chosen


def keep_to(budget: Budget) -> None:
    """Raises if time is up, and leaves the progress to whoever counts the statements."""
    if budget.spent:
        budget.check(TASK)


def _penalties(pool: Pool, found: int) -> Array:
    penalties: Array = _PENALTY + pool.surcharges + 2 * np.maximum(0, pool.costs - log(found + 1))
    return penalties
