import numpy as np
import pytest

from rbfpde_lib import Equation, problems
from rbfpde_lib.data.layout import to_grid
from rbfpde_lib.discovery.columns import Estimate
from rbfpde_lib.discovery.patches import make_patches
from rbfpde_lib.discovery.trial import Trial
from rbfpde_lib.problems.fields import grid_dataset

T, X = np.linspace(0, 1, 60), np.linspace(0, 6, 120)
# Burgers' equation by the Cole-Hopf transform.
WAVES = [np.exp(-c * (X - x0) / 0.4 + c**2 * T[:, None] / 0.8) for c, x0 in [(0, 0), (1, 4), (2, 3)]]
CLEAN = grid_dataset({"t": T, "x": X}, u=(WAVES[1] + 2 * WAVES[2]) / sum(WAVES))


def trial(text, level, seed):
    (patch,), _ = make_patches([to_grid(problems.add_noise(CLEAN, level, seed))], [2, 4])
    equation, unit = Equation.parse(text), patch.units.of
    scaled = {term: c * unit(term) / unit(equation.target) for term, c in equation.coefficients.items()}
    return Trial(equation.target, scaled, [Estimate(patch)]).improved()


@pytest.mark.parametrize("level", [0.01, 0.5])
def test_true_equation_leaves_white_noise_of_unit_variance(level):
    rows = np.concatenate([trial("u_t = 0.2*u_xx - u*u_x", level, seed).residual for seed in range(8)])
    assert rows.var() == pytest.approx(1, abs=0.12)
    assert abs(np.corrcoef(rows[1:], rows[:-1])[0, 1]) < 0.1


def test_missing_term_stands_out():
    wrong = trial("u_t = -u*u_x", 0.01, 0)
    assert wrong.chi_square > 20 * len(wrong.residual)
