"""Models with normal noise: exact where they are linear, and numerical or proved by bounds where not."""

from dsep.models.continuous.discretizing import discretize
from dsep.models.continuous.following import run
from dsep.models.continuous.gaussian import Gaussian, distribution
from dsep.models.continuous.independence import independent
from dsep.models.continuous.sampling import sample
from dsep.models.continuous.solving import solutions
from dsep.models.continuous.uniqueness import meets_linear_assumption, solvability
from dsep.models.continuous.updating import dynamics

__all__ = [
    "Gaussian",
    "discretize",
    "distribution",
    "dynamics",
    "independent",
    "meets_linear_assumption",
    "run",
    "sample",
    "solutions",
    "solvability",
]
