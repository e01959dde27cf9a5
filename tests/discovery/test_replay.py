import numpy as np
import pytest

from rbfpde_lib import Equation, problems
from rbfpde_lib.discovery.replay import replay

CASE = problems.random_pde(0, dimension=1, order=1, fields=1)


@pytest.mark.parametrize("part, words", [(slice(None), "periodic"), (slice(20, 120), "from the data")])
def test_the_true_equation_repeats_the_data_under_the_right_boundary(part, words):
    check = replay(CASE.equations, CASE.data.isel(x=part))
    assert check.errors["u"] < 2e-3 and words in check.message and check.complete


def test_a_noisy_second_order_start_leaves_little_but_the_noise():
    wave = problems.wave_2d(31)
    check = replay(wave.equations, problems.add_noise(wave.data, 0.2, 0), boundary="data")
    assert 0.18 < check.errors["u"] < 0.25


def test_a_steady_equation_reads_its_forcing():
    case = problems.poisson_2d(48)
    assert replay(case.equations, case.data).errors["u"] < 2e-3


def test_a_blow_up_is_said_and_the_time_before_it_is_kept():
    ones = (0 * CASE.data + 1).assign_coords(t=np.linspace(0, 1.5, 128))
    check = replay({"u": Equation.parse("u_t = u**2")}, ones, boundary="periodic")
    assert "blows up" in check.message and not check.complete
    assert check.solution.u[-1].values == pytest.approx(1 / (1 - float(check.solution.t[-1])), rel=1e-2)


def test_an_ill_posed_equation_has_no_solution():
    check = replay({"u": Equation.parse("u_t = -1e6*u_xx")}, CASE.data)
    assert check.solution is None and "ill-posed" in check.message


def test_a_large_grid_is_solved_where_it_varies(monkeypatch):
    monkeypatch.setattr("rbfpde_lib.discovery.replay.SIDES", {1: 100})
    t, x = np.linspace(0, 1, 60), np.linspace(0, 30, 300)
    pulse = problems.fields.grid_dataset({"t": t, "x": x}, u=np.exp(-((x - 24 - t[:, None]) ** 2)))
    check = replay({"u": Equation.parse("u_t = -u_x")}, pulse, frames=20)
    assert check.solution.sizes == {"t": 20, "x": 100} and check.solution.x[0] > 20
    assert check.errors["u"] < 2e-3 and "window" in check.message
