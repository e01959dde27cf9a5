"""Ground truth, sensor placement and noise, for lessons, studies and tests."""

from rbfpde_lib.problems.contenders import Persistence, cached_fit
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
from rbfpde_lib.problems.scoring import score, summary
from rbfpde_lib.problems.sequences import Sequences
from rbfpde_lib.problems.sites import kmeans_sites, random_sites
from rbfpde_lib.problems.sweep import sweep
from rbfpde_lib.problems.timing import hardware, measure
from rbfpde_lib.problems.truth import ANNULUS, DISK, SQUARE, burgers_fisher, heat, sine_boundary, wave

__all__ = [
    "ANNULUS",
    "DISK",
    "SQUARE",
    "Case",
    "Persistence",
    "Sequences",
    "add_noise",
    "burgers_2d",
    "burgers_fisher",
    "burgers_fisher_2d",
    "cached_fit",
    "hardware",
    "heat",
    "kmeans_sites",
    "measure",
    "noise_level",
    "poisson_2d",
    "random_pde",
    "random_sites",
    "score",
    "sine_boundary",
    "smooth_random",
    "summary",
    "sweep",
    "wave",
    "wave_2d",
    "white_noise",
]
