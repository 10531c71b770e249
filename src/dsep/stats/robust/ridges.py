"""Waves and steps in any direction, found by projection pursuit (Friedman and Stuetzle 1981)."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from math import log

import numpy as np

from dsep.stats.robust.offers import Axis, Offer, Unexplained
from dsep.stats.robust.stairs import multiplied_stairs
from dsep.tabular.data.columns import Array

RIDGES = ("wave", "step", "curved step")

_MAX_CURVED_AXES, _ROWS_PER_WEIGHT, _LEAST_ROWS_PER_WEIGHT = 6, 25, 10
_STARTS, _ROWS_TO_START = 256, 1000
_PLANAR, _MAX_PAIRED_AXES = np.arange(0.6, 5.1, 0.4, dtype=np.float32), 8
_MAX_STEPS, _MAX_STALLS = 20, 2
_STEP_PLACES = np.arange(-3, 4, dtype=np.float32)
_TINY = 1e-5


def ridges(
    kinds: Collection[str], axes: Sequence[Axis], lines: Array, trend: Array, left: Unexplained
) -> Iterator[tuple[str, Offer]]:
    """The best wave, and steps across flat and curved boundaries, as far as they are among ``kinds``."""
    if "wave" in kinds:
        first_rows = lines[:, :_ROWS_TO_START], left.residual[:_ROWS_TO_START]
        planar, crossed = _in_planes(*first_rows)
        waves = np.cos(crossed[:, :-1] @ lines - crossed[:, -1:])
        cost = 1.3 + log(len(_PLANAR) * min(len(lines), _MAX_PAIRED_AXES))
        yield "wave", (waves.prod(axis=0), 1.5 * cost)
        pair = [axes[place] for place in crossed[:, :-1].argmax(axis=1)]
        for term, more in multiplied_stairs(pair, waves, left.residual, left.noise):
            yield "wave", (term, cost + more)
        _, start = max(planar, _in_space(*first_rows), key=lambda found: found[0])
        wave, weights = _fitted(start, True, lines, left)
        yield "wave", (wave, 1.3 * len(lines) + 4)
        # What a line leaves of a step looks like a wave, so this finds steps that do not follow the trend.
        step, cost = _step(lines, weights[:-1].astype(np.float32) @ lines, left)
        yield "wave", (step, cost + log(_STARTS) * 0.7)
    if "step" in kinds:
        yield "step", _step(lines, trend, left)
    first, second = np.triu_indices(len(lines))
    if len(lines) > _MAX_CURVED_AXES or len(trend) < _ROWS_PER_WEIGHT * (len(lines) + len(first)):
        first = second = np.arange(len(lines))  # With few rows, only boundaries whose axes are the columns.
    if "curved step" in kinds and len(trend) >= _LEAST_ROWS_PER_WEIGHT * (len(lines) + len(first)):
        step, cost = _step(np.vstack([lines, lines[first] * lines[second]]), trend, left)
        yield "curved step", (step, 1.5 * cost)  # Its weights can also pick out a few outlying rows.


def _in_space(lines: Array, residual: Array) -> tuple[float, Array]:
    """The strength and weights of the strongest wave in some random directions."""
    frequencies = _frequencies(len(lines))
    angles = frequencies @ lines
    sums = np.cos(angles) @ residual + 1j * (np.sin(angles) @ residual)
    best = np.abs(sums).argmax()
    return abs(sums[best]), np.append(frequencies[best], np.pi / 2 - np.angle(sums[best]))


def _in_planes(lines: Array, residual: Array) -> tuple[tuple[float, Array], Array]:
    """As `_in_space`, from the periodogram of every two columns, and the factors of the strongest product.

    A product of a wave in each of two columns is weak in any one direction, since it is the sum of two.
    Each factor is a row of frequencies and then a phase.
    """
    frequencies = np.kron(np.eye(len(lines), dtype=np.float32)[:_MAX_PAIRED_AXES], _PLANAR[:, None])
    angles = frequencies @ lines
    waves = np.cos(angles) + 1j * np.sin(angles)
    weighted, axes = waves * residual, np.arange(len(waves)) // len(_PLANAR)
    sums = np.array([weighted @ waves.T, weighted @ waves.conj().T]) * (axes[:, None] < axes)
    strengths = np.abs(sums)
    best = side, one, other = np.unravel_index(strengths.argmax(), sums.shape)
    direction = frequencies[one] + (1 - 2 * int(side)) * frequencies[other]
    first, second = divmod(int(strengths.sum(axis=0).argmax()), len(waves))
    both, apart = np.angle(sums[:, first, second])
    crossed = np.column_stack([frequencies[[first, second]], [(both + apart) / 2, (both - apart) / 2]])
    strongest = np.append(direction, np.pi / 2 - np.angle(sums[best]))
    return (strengths[best], strongest), crossed.astype(np.float32)


def _step(inputs: Array, trend: Array, left: Unexplained) -> Offer:
    inputs = inputs - inputs.mean(axis=1, keepdims=True)
    slope = np.linalg.lstsq(inputs @ inputs.T, inputs @ trend, rcond=1e-5)[0].astype(np.float32)
    slope *= 2 / (np.std(slope @ inputs) + _TINY)
    steps = np.tanh(slope @ inputs - _STEP_PLACES[:, None])
    gains = (steps @ left.residual) ** 2 / (np.abs(left.gram(steps).diagonal()) + _TINY * len(trend))
    step, _ = _fitted(np.append(slope, -_STEP_PLACES[gains.argmax()]), False, inputs, left)
    # A sharp step fits more noise the more ways there are to split the rows, which grow as rows ** weights.
    return step, (len(inputs) + 3) * log(len(trend)) / 8


def _fitted(weights: Array, is_wave: bool, inputs: Array, left: Unexplained) -> tuple[Array, Array]:
    """A ridge and its weights, after Gauss-Newton steps for as long as they gain more than noise would."""
    inputs = np.vstack([inputs, np.ones_like(left.residual)])
    best: Array = inputs[-1]
    most, stalls, change = 0.0, 0, np.zeros_like(weights)
    for _ in range(_MAX_STEPS):
        angle = (weights + change).astype(np.float32) @ inputs
        term = np.sin(angle) if is_wave else np.tanh(angle)
        vectors = np.vstack([term, inputs * (np.cos(angle) if is_wave else 1 - term * term)])
        gram, reach = left.gram(vectors), vectors @ left.residual
        slope = reach[0] / (abs(gram[0, 0]) + _TINY * len(term))
        gain = slope * reach[0]
        stalls = stalls + 1 if gain < most + left.noise else 0
        if gain > most:
            best, most, weights = term, gain, weights + change
            damping = _TINY * np.diag(1 + np.einsum("ij,ij->i", vectors, vectors))
            change = np.linalg.solve(gram + damping, reach)[1:] / slope
            change *= min(1.0, np.linalg.norm(weights) / (np.linalg.norm(change) + _TINY))
        else:
            change /= 3
        if stalls == _MAX_STALLS:
            break
    return best, weights


@lru_cache(maxsize=16)
def _frequencies(dimensions: int) -> Array:
    """Where the search for a wave starts. The seed is fixed, so the same data give the same answer."""
    rng = np.random.default_rng(0)
    directions = rng.normal(size=(_STARTS, dimensions))
    lengths = rng.uniform(1.2, 3.0, _STARTS) / np.linalg.norm(directions, axis=1)
    frequencies: Array = (directions * lengths[:, None]).astype(np.float32)
    return frequencies
