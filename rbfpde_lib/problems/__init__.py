"""Ground truth, sensor placement and noise, for lessons, studies and tests."""

from rbfpde_lib.problems.fields import (
    Case,
    burgers_2d,
    burgers_fisher_2d,
    poisson_2d,
    smooth_random,
    wave_2d,
    white_noise,
)
from rbfpde_lib.problems.noise import add_noise, noise_level
from rbfpde_lib.problems.random_pde import random_pde

__all__ = [
    "Case",
    "add_noise",
    "burgers_2d",
    "burgers_fisher_2d",
    "noise_level",
    "poisson_2d",
    "random_pde",
    "smooth_random",
    "wave_2d",
    "white_noise",
]
