"""Functions of one column, less what the given columns explain of them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy.special import fdtrc

from dsep.core.budget import Budget
from dsep.stats.robust.fitting import Fit, keep_to
from dsep.stats.robust.patches import share_beyond_patches
from dsep.stats.robust.remainder import share_of_noise
from dsep.stats.robust.terms import NEGLIGIBLE, Conditioning, orthonormal, squared_lengths, without
from dsep.stats.robust.variables import Variable
from dsep.tabular.data.columns import Array

_ROWS_PER_FIT = 2**17  # More rows than this are fitted in parts, which bounds the memory.
_FEW_ROWS = 2000  # Up to this many may hide a shape that matters, so no search waits for a sign of one.
_BEND_LIMIT = 2.5  # In standard deviations. A square's long tail would make its variance hard to estimate.
_UNEVEN = 0.1  # A low bar, since a spread that is wrongly taken as uneven costs only some power.
_LOOKS_KEPT = 3
_SUM_LIMIT = 4.0
_MAX_LEVELS, _ROWS_PER_LEVEL = 40, 10
_WAVES = (3, 4, 5)
_WEIGHTED_LEVELS, _WEIGHT_LIMIT = 8, 2.0
_LEAST_VARIANCE = 1e-6


@dataclass(eq=False)
class Block:
    """Uncorrelated residuals of variance 1, a row each, and the ``leverage`` of the fit that left them.

    ``faint`` is what that fit's weakest terms took from them, if there was a search.
    """

    vectors: Array
    leverage: Array
    faint: Array | None

    @classmethod
    def of(cls, residuals: Array, leverage: Array, faint: Array | None) -> Block:
        """The block of some residuals, which may be changed in place."""
        # Row by row, since BLAS is several times slower at the square of a few long rows.
        gram = np.array([residuals @ row for row in residuals], float) / residuals.shape[1]
        if len(gram) == 1 and gram[0, 0] > NEGLIGIBLE:
            scale = np.float32(gram[0, 0] ** -0.5)
            return cls(
                np.multiply(residuals, scale, out=residuals),
                leverage,
                None if faint is None else faint * scale,
            )
        variances, directions = np.linalg.eigh(gram)
        kept = variances > max(NEGLIGIBLE, _LEAST_VARIANCE * variances[-1])
        whitening = (directions[:, kept] / np.sqrt(variances[kept])).T.astype(np.float32)
        return cls(whitening @ residuals, leverage, None if faint is None else whitening @ faint)

    def __len__(self) -> int:
        return len(self.vectors)

    @cached_property
    def rank(self) -> float:
        return float(self.leverage.sum())


class Given:
    """The given columns on some rows. All statements with these share it, and the fits made from it."""

    def __init__(
        self, variables: Sequence[Variable], rows: int, budget: Budget, clusters: Array | None
    ) -> None:
        self.variables = [variable for variable in variables if variable.levels > 1]
        self.rows, self._budget = rows, budget
        edges = np.linspace(0, rows, 1 - (-rows // _ROWS_PER_FIT)).astype(int)
        self.parts = [slice(start, stop) for start, stop in pairwise(edges)]
        self._clusters = clusters
        self._looks: dict[tuple[Block, Block], list[Fit] | None] = {}

    @cached_property
    def _conditionings(self) -> list[Conditioning]:
        return [
            Conditioning(
                [v.on(part) if len(self.parts) > 1 else v for v in self.variables],
                part.stop - part.start,
                None if self._clusters is None else self._clusters[part],
            )
            for part in self.parts
        ]

    @cached_property
    def weights(self) -> list[tuple[Variable, list[Array]]]:
        """Functions of a given column along which a dependence may change its sign, slowly or at once."""
        weights = []
        for v in self.variables:
            if v.nominal or v.levels == 2:
                weights.append((v, [v.indicators(_WEIGHTED_LEVELS)]))
            else:
                line = np.clip(v.values[None], -_WEIGHT_LIMIT, _WEIGHT_LIMIT, dtype=np.float32)
                weights.append((v, [line, np.sign(v.positions[None] - 0.5)]))
        return [(v, [rows - rows.mean(axis=1, keepdims=True) for rows in each]) for v, each in weights]

    @cached_property
    def slopes(self) -> Array:
        """An orthonormal basis, on the first rows, of each given column and its distance from the middle."""
        lines = np.vstack(
            [v.indicators(_WEIGHTED_LEVELS) if v.nominal else v.values for v in self.variables]
        )[:, :_FEW_ROWS].astype(np.float32)
        lines = np.vstack([lines, np.abs(lines)])
        return orthonormal(lines - lines.mean(axis=1, keepdims=True), _LEAST_VARIANCE**0.5)

    def fits(self, target: Array, *guides: Array) -> list[Fit]:
        """A fit for each part of the rows."""
        fits = []
        for part, conditioning in zip(self.parts, self._conditionings, strict=True):
            keep_to(self._budget)
            fit = Fit(conditioning.base_for(target[part]), target[part], [guide[part] for guide in guides])
            if fit.shows_curves():
                fit.search(self._budget)
            else:
                fit.take_simple_terms()
            fits.append(fit)
        return fits

    def block(self, vectors: Array, fits: list[Fit]) -> Block:
        """What the fits' terms leave of the vectors, which are changed in place."""
        faint = np.zeros_like(vectors) if any(len(fit.weak_terms) for fit in fits) else None
        for part, fit in zip(self.parts, fits, strict=True):
            if faint is not None:
                faint[:, part] = np.dot(vectors[:, part] @ fit.weak_terms.T, fit.weak_terms)
            fit.residuals(vectors[:, part])
        return Block.of(vectors, _joined([fit.leverage for fit in fits]), faint)

    def weighted(self, block: Block, weights: Array, fits: list[Fit]) -> Block:
        """A block of one row, which these fits left, times each of the weights."""
        vectors = weights * block.vectors
        if self.rows <= _FEW_ROWS:  # What a fit takes from the other end is no part of the variance.
            for part, fit in zip(self.parts, fits, strict=True):
                fit.residuals(vectors[:, part])
        return Block.of(vectors, block.leverage, None if block.faint is None else weights * block.faint)

    def second_look(self, ends: tuple[Features, Features], x: Block, y: Block) -> list[Fit] | None:
        """The fits of a search on the sum of two blocks' most related rows, or None if it finds nothing.

        Only what both fits missed can pass for dependence, and that stands out more in the sum.
        """
        if (x, y) not in self._looks:
            self._looks = dict([*self._looks.items()][-_LOOKS_KEPT:]) | {(x, y): self._look(ends, x, y)}
        return self._looks[x, y]

    def _look(self, ends: tuple[Features, Features], x: Block, y: Block) -> list[Fit] | None:
        if self.rows > _FEW_ROWS and all(end.is_curved and end.trend in (x, y) for end in ends):
            return None  # Both have had a search of their own, with rows enough.
        total = np.clip(np.add(*_most_related(x, y)), -_SUM_LIMIT, _SUM_LIMIT)
        was_curved = any(end.is_curved for end in ends)
        fits, found = [], 0
        for place, part in enumerate(self.parts):
            own = [parts[place] for end in ends for parts in end.fits]
            fit = self._joint_fit(own, total[part], place)
            known, has_new_base = len(fit.terms), all(each.base is not fit.base for each in own)
            if fit.base.is_saturated and all(each.base is fit.base for each in own):
                return None
            if was_curved or self.rows <= _FEW_ROWS or fit.shows_curves() or fit.shows_patches():
                fit.search(self._budget, needs_evidence=not all(end.is_curved for end in ends))
            found += len(fit.terms) - known + has_new_base
            fits.append(fit)
        return fits if found else None

    def _joint_fit(self, own: list[Fit], target: Array, place: int) -> Fit:
        """A fit of the target, on one part of the rows, with all that these fits have found."""
        bases = [self._conditionings[place].base_for(target), *(fit.base for fit in own)]
        base = max(bases, key=lambda base: base.rank)
        known = orthonormal(base.residuals(np.vstack([fit.terms for fit in own])), _LEAST_VARIANCE**0.5)
        return Fit(base, target, [own[0].target, own[-1].target], known)

    def share_of_noise(self, ends: tuple[Features, Features], x: Block, y: Block) -> float:
        """How much of two blocks' evidence is left if both follow a shape that the rows cannot show.

        With many rows, what the search leaves is too fine for this to see.
        """
        if not self.variables or self.rows > _FEW_ROWS or len(self.parts) > 1:
            return 1.0
        one, other = _most_related(x, y)
        fit = self._joint_fit([fit for end in ends for (fit,) in end.fits], one + other, 0)
        return 1.0 if fit.base.is_saturated else share_of_noise(one, other, self.variables, fit)

    def share_beyond_patches(self, x: Block, y: Block, fits: Sequence[Fit]) -> float:
        """The same, if both follow a shape that shows in nearby rows, although these fits missed it."""
        has_terms = any(len(fit.terms) for fit in fits)
        fitted = _joined([fit.terms.sum(axis=0) for fit in fits]) if has_terms else None
        return share_beyond_patches(*_most_related(x, y), self.variables, fitted)


class Features:
    """``trend`` holds a column's values, or the indicators of its levels if they have no order."""

    def __init__(self, variable: Variable, given: Given) -> None:
        self.variable, self.given = variable, given
        if variable.nominal:
            self.fits = [given.fits(row) for row in variable.indicators(variable.levels)]
        else:
            self.fits = [given.fits(variable.values, *[variable.raw] * (variable.values is not variable.raw))]
        residuals = np.array([_joined([fit.residual for fit in parts]) for parts in self.fits])
        leverages = [_joined([fit.leverage for fit in parts]) for parts in self.fits]
        leverage = leverages[0] if len(leverages) == 1 else np.mean(leverages, axis=0)
        faint = None
        if any(len(fit.weak_terms) for parts in self.fits for fit in parts):
            faint = np.array([_joined([fit.faint for fit in parts]) for parts in self.fits])
        self.trend = Block.of(0 * residuals if self._is_determined() else residuals, leverage, faint)

    def _is_determined(self) -> bool:
        """Whether the column is a linear function of the given ones, which its normal scores hide."""
        if self.variable.nominal or self.variable.values is self.variable.raw:
            return False
        left = self.fits[0][0].base.residuals(np.array([self.variable.raw[self.given.parts[0]]]))
        return bool(squared_lengths(left)[0] < NEGLIGIBLE**2 * left.size)

    @property
    def is_curved(self) -> bool:
        """Whether it took a search to fit the trend."""
        return any(fit.is_curved for parts in self.fits for fit in parts)

    @cached_property
    def is_uneven(self) -> bool:
        """Whether the size of the residual follows the given columns, by Glejser's test."""
        if len(self.trend) > 1 or not self.given.variables:
            return len(self.trend) > 1
        sizes = np.abs(self.trend.vectors[0, :_FEW_ROWS])
        sizes -= sizes.mean()
        parts, spare = self.given.slopes @ sizes, len(sizes) - len(self.given.slopes) - 1
        ratio = (parts @ parts) * spare / (len(parts) * max(sizes @ sizes - parts @ parts, 0) + NEGLIGIBLE)
        return not fdtrc(len(parts), spare, ratio) > _UNEVEN

    @property
    def can_bend(self) -> bool:
        return not self.variable.nominal and self.variable.levels > 2

    @cached_property
    def bend(self) -> Block:
        """The distance from the middle, squared."""
        (fits,), values = self.fits, self.variable.values.astype(np.float32)
        bent = _bent(values)[None]
        if self.given.variables:
            expected = self.given.block(_bent(values - _joined([fit.residual for fit in fits]))[None], fits)
            without(bent, expected.vectors / np.float32(np.sqrt(len(values))))
        return self.given.block(bent, fits)

    @cached_property
    def spread(self) -> Block:
        """The distance from what the given columns predict."""
        distances = np.abs(self.trend.vectors)
        return self.given.block(np.minimum(distances, _BEND_LIMIT, out=distances), self.fits[0])

    @cached_property
    def shape(self) -> Block:
        """The indicators of the levels if those are few, and else waves."""
        variable = self.variable
        if variable.levels <= min(_MAX_LEVELS, self.given.rows // _ROWS_PER_LEVEL):
            return self.given.block(variable.indicators(variable.levels), self.fits[0])
        angles = np.pi * np.array(_WAVES, np.float32)[:, None] * variable.positions
        return self.given.block(np.cos(angles, out=angles), self.fits[0])

    @cached_property
    def weighted(self) -> list[list[Block]]:
        """The trend, which must have one row, times each given column's weights."""
        given, fits = self.given, self.fits[0]
        return [[given.weighted(self.trend, rows, fits) for rows in each] for _, each in given.weights]


def _most_related(x: Block, y: Block) -> tuple[Array, Array]:
    """The first pair of canonical variates."""
    left, _, right = np.linalg.svd(x.vectors @ y.vectors.T)
    return np.dot(left[:, 0], x.vectors), np.dot(right[0], y.vectors)


def _bent(values: Array) -> Array:
    squares: Array = values * values
    np.minimum(squares, np.float32(_BEND_LIMIT**2), out=squares)
    return squares


def _joined(parts: list[Array]) -> Array:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
