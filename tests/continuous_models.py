"""Continuous models for tests."""

from fractions import Fraction

import numpy as np

import dsep


def model(equations, noises="E, F, G ~ normal(0, 1)"):
    """Equations joined by semicolons."""
    return dsep.parse("\n".join([noises, *map(str.strip, equations.split(";"))]), "scm")


def random_linear(rng, size, density=0.35, weights=None):
    """A model with loops and self-arrows, its matrix B, and its noises' standard deviations."""
    weights = weights or [Fraction(top, 97) for top in range(-150, 151) if top]
    matrix = [
        [rng.choice(weights) if rng.random() < density else 0 for _ in range(size)] for _ in range(size)
    ]
    spreads = [rng.randint(1, 3) for _ in range(size)]
    equations = {
        f"X{row}": " + ".join(
            [f"{row}", *(f"({b}) * X{at}" for at, b in enumerate(matrix[row]) if b), f"E{row}"]
        )
        for row in range(size)
    }
    noises = {f"E{row}": f"normal(1, {spread})" for row, spread in enumerate(spreads)}
    return dsep.Model(equations, noises), np.array(matrix, float), np.array(spreads, float)
