import numpy as np
import pytest
from scipy.special import jn_zeros

import rbfpde_lib as rp
from rbfpde_lib import problems
from rbfpde_lib.problems.elements import Elements
from rbfpde_lib.problems.exponential import BurgersFisher


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("RBFPDE_CACHE", str(tmp_path))


def decibels(truth, other):
    return 10 * np.log10((truth**2).sum() / ((truth - other) ** 2).sum())


@pytest.mark.parametrize(
    ("domain", "lowest"), [(problems.SQUARE, np.pi**2 / 2), (problems.DISK, jn_zeros(0, 1)[0] ** 2)]
)
def test_the_lowest_mode_is_the_exact_one(domain, lowest):
    assert Elements(domain, 400).modes()[0][0] == pytest.approx(lowest, rel=1e-3)


def test_probes_follow_a_curved_boundary():
    mesh, rng = Elements(problems.ANNULUS, 1500, layer=True), np.random.default_rng(0)
    points = np.vstack([problems.ANNULUS.sample(200, rng), problems.ANNULUS.boundary(0.1)[0]])
    assert mesh.probes(points) @ np.sin(mesh.points @ [2, 1]) == pytest.approx(
        np.sin(points @ [2, 1]), abs=1e-4
    )


@pytest.mark.parametrize(
    ("problem", "steps", "least"), [(problems.wave, 200, 25), (problems.burgers_fisher, 15, 40)]
)
def test_refinement_shrinks_the_error(problem, steps, least):
    options = {"domain": problems.DISK, "boundary": problems.sine_boundary, "steps": steps}
    points = problems.DISK.sample(300, np.random.default_rng(0))
    coarse, middle, fine = (problem(1, nodes=n, **options).values(0, points)[10:] for n in (350, 700, 1500))
    assert decibels(fine, middle) > max(least, decibels(fine, coarse) + 6)


def test_burgers_fisher_follows_a_manufactured_solution():
    def exact(t, points):
        x, y = np.pi / 2 * points.T
        w = np.cos(x) * np.cos(y)
        slopes = -np.pi / 2 * np.array([np.sin(x) * np.cos(y), np.cos(x) * np.sin(y)])
        return (1 + t) * np.outer(w, [1, -2]), (1 + t) * slopes[..., None] * [1, -2]

    def source(t, points):
        w, (w_x, w_y) = exact(t, points)
        return w / (1 + t) + w[:, :1] * w_x + w[:, 1:] * w_y + 0.1 * np.pi**2 / 2 * w - w * (1 - w)

    mesh = Elements(problems.SQUARE, 400)
    solver = BurgersFisher(mesh, np.zeros((len(mesh.points), 2)), 0.1, 1.0, source, 0.01)
    (run,) = solver.run(*(exact(0, x)[0][..., None] for x in (mesh.points, mesh.quadrature)), 70, 10)
    assert decibels(exact(0.7, mesh.points)[0], run[:, -1]) > 60


def test_the_wave_obeys_its_equation_with_a_speed_map():
    def speed(points):
        return 0.2 + 0.05 * points[:, 0]

    centres, h = np.random.default_rng(0).uniform(-0.4, 0.4, (50, 2)), 0.02
    cross = centres + h * np.array([[0, 0], [1, 0], [-1, 0], [0, 1], [0, -1]])[:, None]
    sequences = problems.wave(3, domain=problems.DISK, speed=speed)
    u = sequences.values(2, cross.reshape(-1, 2)).reshape(201, 5, -1)  # the widest of the three bumps
    right = speed(centres) ** 2 * (u[1:-1, 1:].sum(axis=1) - 4 * u[1:-1, 0]) / h**2
    left = np.diff(u[:, 0], 2, axis=0) / 0.01**2
    assert (left * right).sum() / (right**2).sum() == pytest.approx(1, abs=0.03)
    assert decibels(left, right) > 15


def test_diverging_runs_are_redrawn_and_the_cache_keeps_parameters_apart(monkeypatch):
    options = {"nodes": 300, "steps": 40}
    first, point = problems.burgers_fisher(12, **options), [[0.1, 0.2]]
    assert first.redrawn > 0
    assert max(np.abs(first.grid(k, 20).to_dataarray()).max() for k in range(12)) < 12
    assert problems.burgers_fisher(1, **options).values(0, point) == pytest.approx(
        first.values(0, point), abs=1e-4
    )
    lifted = problems.burgers_fisher(12, boundary=0.5, **options)
    assert lifted.values(0, [[1.0, 0.3]])[1:] == pytest.approx(0.5)
    monkeypatch.delattr(BurgersFisher, "run")
    again = problems.burgers_fisher(12, **options)
    assert again.redrawn == first.redrawn
    assert (again.values(3, point) == first.values(3, point)).all()


def test_heat_solves_the_heat_equation():
    point, h = np.full(10, 0.01), 1e-3
    u = problems.heat(1).values(0, np.vstack([point, point + h * np.eye(10), point - h * np.eye(10)]))[..., 0]
    laplacian = (u[:, 1:].sum(axis=1) - 20 * u[:, 0]) / h**2
    assert (u[2:, 0] - u[:-2, 0]) / 0.02 == pytest.approx(0.001 * laplacian[1:-1], abs=1e-3 * u[:, 0].max())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"boundary": rp.Neumann()}, "Dirichlet"),
        ({"boundary": lambda t, points: t}, "constant in time"),
        ({"nodes": 10**5}, "nodes must be|at most"),
        ({"domain": rp.Box([(0, 1)])}, "in the plane"),
        ({"speed": 0}, "positive"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        problems.wave(1, **options)
