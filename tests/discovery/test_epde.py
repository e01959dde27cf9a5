import numpy as np
import pytest

import rbfpde_lib as rp
from rbfpde_lib import problems
from rbfpde_lib.discovery.pointwise import _stripes

WAVE = problems.wave_2d().data
SMALL = problems.wave_2d(61).data


def epde(data, **options):
    return rp.discover(data, method="epde", **options)


def assert_found(found, text, rel):
    true = rp.Equation.parse(text)
    equation = found.equations[true.target[0].name]
    assert equation.lhs == true.lhs
    assert equation.terms == pytest.approx(true.terms, rel=rel, abs=0)
    assert found.reliable


@pytest.mark.parametrize("fraction", [0.4, 0.05])
def test_the_wave_at_the_papers_noise_level(fraction):
    noisy = problems.add_noise(WAVE, 0.149 / fraction**0.5, 0, scale="frame", fraction=fraction)
    assert problems.noise_level(noisy, WAVE) == pytest.approx(0.149, rel=0.02)
    found = epde(noisy)
    assert_found(found, "u_tt = u_xx + u_yy", 0.03)
    assert found.survival["u"]["u_xx"] == 1
    assert [len(equation.terms) for equation in found.front["u"]][:4] == [0, 1, 2, 3]
    assert not epde(noisy, smoothing=0, window=None, epochs=10).reliable


def test_a_low_constant_pads_and_a_high_one_starves():
    sizes = [len(epde(SMALL, sparsity=constant).equations["u"].terms) for constant in (0.001, 0.5, 0.97)]
    assert sizes[0] > sizes[1] == 2 > sizes[2]


def test_a_clean_coarse_record_is_not_padded():
    assert_found(epde(problems.wave_2d(41).data), "u_tt = u_xx + u_yy", 0.02)


def test_a_coupled_system():
    case = problems.burgers_2d()
    found = epde(case.data)
    for equation in case.equations.values():
        assert_found(found, str(equation), 0.05)


def test_a_steady_equation_with_forcing():
    assert_found(epde(problems.poisson_2d().data, forcing="f"), "u_xx = f - u_yy", 0.01)


def test_uneven_axes_land_and_several_runs():
    kept = np.sort(np.random.default_rng(0).choice(101, 70, replace=False))
    land = WAVE.where(np.hypot(WAVE.x - 0.3, WAVE.y - 0.3) > 0.1).isel(x=kept)
    assert_found(epde([land, problems.wave_2d(81, seed=1).data]), "u_tt = u_xx + u_yy", 0.05)


def test_units_offsets_and_axis_order_do_not_matter():
    plain = epde(SMALL).equations["u"].terms
    hours = np.datetime64("2020-01-01") + np.arange(61) * np.timedelta64(1, "h")
    other = (1e-12 * (SMALL + 280)).assign_coords(t=hours, x=-1e3 * SMALL.x).transpose("y", "t", "x")
    equation = epde(other.rename(u="sea_level")).equations["sea_level"]
    expected = {"sea_level_xx": plain["u_xx"] * 1e6 / 216e3**2, "sea_level_yy": plain["u_yy"] / 216e3**2}
    assert equation.terms == pytest.approx(expected, rel=1e-3, abs=0)
    assert str(equation).endswith("[t in s]")


def test_required_and_forbidden_terms():
    terms = epde(SMALL, require="u**2", forbid="u_yy", epochs=10).equations["u"].terms
    assert "u**2" in terms and "u_yy" not in terms


@pytest.mark.parametrize(
    "data, reason",
    [
        (problems.white_noise().data, "misses"),
        (problems.smooth_random().data, "misses"),
        (0 * SMALL + 3, "zero everywhere"),
    ],
)
def test_no_equation_is_not_reliable(data, reason):
    found = epde(data, epochs=10)
    assert not found.reliable and reason in found.reason


def test_kdv(public_data):
    data = rp.read(public_data / "kdv.mat")
    assert_found(epde(data), "u_t = -6*u*u_x - u_xxx", 0.01)


@pytest.mark.parametrize(
    "data, options, message",
    [
        (SMALL, {"smothing": 1}, "Unknown option 'smothing'.*smoothing"),
        (SMALL, {"sparsity": -1}, "sparsity"),
        (SMALL.isel(t=slice(5)), {}, "longer record"),
        (SMALL.where(np.random.default_rng(0).random((61, 61, 61)) > 0.5), {}, "default method"),
        (SMALL.stack(site=["x", "y"]).reset_index("site"), {}, "needs a grid"),
    ],
)
def test_mistakes_are_named(data, options, message):
    with pytest.raises(ValueError, match=message):
        epde(data, **options)


@pytest.mark.parametrize("along", ["x", ["t", "x", "y"]])
def test_stripes_are_smoothed(along):
    found = epde(problems.add_noise(WAVE, 0.05, 0, along=along))
    assert found.equations["u"].terms == pytest.approx({"u_xx": 1, "u_yy": 1}, rel=0.05)


@pytest.mark.parametrize("shape", [(20, 20), (48, 20), (101, 256), (21, 21, 21)])
def test_independent_noise_has_no_stripes(shape):
    rng = np.random.default_rng(0)
    assert not any(_stripes(rng.standard_normal(shape), k) for k in range(len(shape)) for _ in range(20))


def test_the_size_of_stripes():
    rng = np.random.default_rng(0)
    values = 0.1 * rng.standard_normal((60, 2000)) + rng.standard_normal(2000)
    values[5:9, 100:200] = np.nan
    assert _stripes(values, 1) == pytest.approx(1, rel=0.1) and _stripes(values, 0) == 0


def test_a_search_without_space_derivatives():
    decay = SMALL.isel(t=0, drop=True) * np.exp(-2 * SMALL.t / SMALL.t[-1].item())
    found = epde(decay, space_order=0, order=1)
    assert found.equations["u"].terms == pytest.approx({"u": -2 / SMALL.t[-1].item()}, rel=1e-3)
