import numpy as np
import pytest
import torch

from rbfpde_lib.rbf.kernels import KERNELS, get_kernel
from rbfpde_lib.rbf.polynomials import monomials

DERIVATIVES = [
    (0,),
    (1, 1),
    (0, 2),
    (0, 0, 0),
    (0, 1, 0),
    (0, 1, 2),
    (1, 1, 1, 1),
    (0, 0, 2, 2),
    (0, 1, 1, 2),
]
FORMULAS = {
    "gaussian": lambda s: np.exp(-(s**2)),
    "multiquadric": lambda s: -np.sqrt(1 + s**2),
    "matern32": lambda s: (1 + s) * np.exp(-s),
    "matern": lambda s: (1 + s + s**2 / 3) * np.exp(-s),
    "thin_plate_spline": lambda s: s**2 * np.log(s),
    "quintic": lambda s: -(s**5),
    "septic": lambda s: s**7,
    "wendland_c2": lambda s: np.maximum(1 - s, 0) ** 4 * (4 * s + 1),
    "wendland": lambda s: np.maximum(1 - s, 0) ** 6 * (35 * s**2 + 18 * s + 3) / 3,
    "wendland_c6": lambda s: np.maximum(1 - s, 0) ** 8 * (32 * s**3 + 25 * s**2 + 8 * s + 1),
}


@pytest.mark.parametrize("name", FORMULAS)
def test_shape_multiplies_r(name):
    r = np.linspace(0.01, 1, 20)
    np.testing.assert_allclose(get_kernel(name)(r[:, None], 1.7), FORMULAS[name](1.7 * r), atol=1e-13)


@pytest.mark.parametrize("kernel", KERNELS.values(), ids=KERNELS)
def test_derivatives_match_automatic_differentiation_and_their_limits_at_zero(kernel):
    offsets = np.random.default_rng(0).uniform(-0.6, 0.6, (30, 3))
    for derivative in (d for d in DERIVATIVES if len(d) <= kernel.max_order):
        x = torch.tensor(offsets, requires_grad=True)
        expected = kernel(x, 1.3)
        for axis in derivative:
            expected = torch.autograd.grad(expected.sum(), x, create_graph=True)[0][:, axis]
        np.testing.assert_allclose(kernel(offsets, 1.3, derivative), expected.detach(), rtol=1e-8, atol=1e-8)
        limit = kernel(1e-12 * offsets[0], 1.3, derivative)
        assert kernel(np.zeros(3), 1.3, derivative) == pytest.approx(limit, abs=1e-6)


@pytest.mark.parametrize("kernel", KERNELS.values(), ids=KERNELS)
def test_shape_trains_in_single_precision_with_coinciding_points(kernel):
    points = np.random.default_rng(1).uniform(0, 1, (2, 6, 2))
    x = torch.tensor(points, dtype=torch.float32)
    for derivative in [(), (0,), (0, 0), (0, 0, 1, 1)][: int(min(kernel.max_order, 3)) + 1]:
        if len(derivative) > kernel.max_order:
            continue
        shape = torch.tensor(1.2, requires_grad=True)
        (kernel.matrix(x, x, shape, derivative) ** 2).sum().backward()
        low, high = ((kernel.matrix(points, points, 1.2 + h, derivative) ** 2).sum() for h in (-1e-6, 1e-6))
        assert shape.grad.item() == pytest.approx((high - low) / 2e-6, rel=2e-3)


@pytest.mark.parametrize("kernel", KERNELS.values(), ids=KERNELS)
def test_matrix_is_positive_definite_off_its_tail_in_six_dimensions(kernel):
    x = np.random.default_rng(2).uniform(0, 1, (230, 6))
    matrix, tail = kernel.matrix(x, x, 0.8), monomials(x, kernel.min_degree)
    np.testing.assert_allclose(matrix, kernel(x[:, None] - x, 0.8), atol=1e-12)
    basis = np.linalg.qr(tail, "complete")[0][:, tail.shape[1] :]
    assert np.linalg.eigvalsh(basis.T @ matrix @ basis).min() > 0


def test_errors_name_the_remedy():
    with pytest.raises(ValueError, match="Choose from gaussian"):
        get_kernel("gauss")
    with pytest.raises(ValueError, match="order 3.*quintic"):
        get_kernel("cubic")(np.ones(2), 1, (0, 0, 0))
    with pytest.raises(ValueError, match="axes from 0 to 1"):
        get_kernel("cubic")(np.ones(2), 1, (2,))
