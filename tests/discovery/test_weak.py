from functools import cache
from itertools import islice

import numpy as np
import pytest
import xarray as xr
from scipy.ndimage import gaussian_filter

import rbfpde_lib as rp
from rbfpde_lib import problems
from rbfpde_lib.problems import add_noise
from rbfpde_lib.problems.fields import grid_dataset
from rbfpde_lib.problems.spectral import Torus, integrate

BURGERS = "u_t = 0.1*u_xx - u*u_x"


@cache
def solved(*texts, shape=(128,), frames=64, end=2.0, mean=0.0, spread=0.5, wavenumber=4.0, seed=0):
    equations, torus, rng = list(map(rp.Equation.parse, texts)), Torus(shape), np.random.default_rng(seed)
    start = np.zeros((equations[0].lhs.count("t"), len(texts), *shape))
    start[0] = [mean + spread * torus.random_field(rng, wavenumber) for _ in texts]
    t = np.linspace(0, end, frames)
    states = np.array(list(islice(integrate(equations, start, t[1]), frames)))
    return grid_dataset(
        {"t": t, **torus.axes}, **{e.lhs[0]: states[:, 0, m] for m, e in enumerate(equations)}
    )


def check(found, *texts, within):
    assert found.reliable, found
    for true in map(rp.Equation.parse, texts):
        equation = found.equations[true.lhs[0]]
        assert equation.lhs == true.lhs
        assert equation.terms == pytest.approx(true.terms, rel=within)


@pytest.mark.parametrize(
    ("name", "text", "level", "within"),
    [
        ("burgers", BURGERS, 1.0, 0.1),
        ("kdv", "u_t = -6*u*u_x - u_xxx", 1.0, 0.05),
        ("kuramoto_sivashinsky", "u_t = -u*u_x - u_xx - u_xxxx", 1.0, 0.05),
        ("allen_cahn", "u_t = 0.0001*u_xx + 5*u - 5*u**3", 0.0, 0.01),
    ],
)
def test_public_files(public_data, name, text, level, within):
    check(rp.discover(add_noise(rp.load_example(name), level, 0)), text, within=within)


@pytest.mark.parametrize(("level", "within"), [(0.0, 1e-3), (0.1, 0.06)])
@pytest.mark.parametrize(
    ("texts", "options"),
    [
        ([BURGERS], {}),
        (["u_t = 0.05*u_xx + 0.25*u_x**2"], {}),
        (["u_t = 0.1*u*u_xx + 0.1*u_x**2"], {"mean": 1.0, "spread": 0.3}),
        (["u_t = -0.01*u_xxx - u**2*u_x"], {"wavenumber": 2.5}),
        (["u_tt = u_xx - 0.4*u_t - 2*u"], {"end": 4.0}),
        (["u_t = -0.05*v_xx - u**2*v - v**3", "v_t = 0.05*u_xx + u**3 + u*v**2"], {"wavenumber": 3.0}),
        (["u_t = 0.05*(u_xx + u_yy + u_zz) - u_x"], {"shape": (20, 20, 20), "frames": 20, "wavenumber": 2.5}),
    ],
)
def test_kinds_of_equation(texts, options, level, within):
    check(rp.discover(add_noise(solved(*texts, **options), level, 0)), *texts, within=within)


def test_coupled_fields_in_two_dimensions():
    case = problems.burgers_fisher_2d(48, frames=41)
    check(rp.discover(add_noise(case.data, 0.02, 0)), *map(str, case.equations.values()), within=0.03)


def test_steady_equation_with_forcing():
    found = rp.discover(add_noise(problems.poisson_2d(64).data, 0.1, 0), forcing="f")
    check(found, "u_xx = f - u_yy", within=0.05)


@pytest.mark.parametrize("seed", range(3))
def test_no_equation_is_multiplied_through_by_its_left_side(seed):
    found = rp.discover(add_noise(problems.poisson_2d(64).data, 1.5, seed), forcing="f")
    (left,) = found.equations["u"].target
    assert not found.reliable or sum(left in term for term in found.equations["u"].coefficients) == 0


def test_steady_equation_has_the_lowest_order_that_holds():
    x = np.linspace(0, 10, 300)
    check(
        rp.discover(grid_dataset({"x": x}, u=np.exp(-0.2 * x) * np.sin(3 * x))),
        "u_xx = -9.04*u - 0.4*u_x",
        within=1e-4,
    )


def test_first_order_is_preferred_to_its_own_derivative():
    t, x = np.linspace(0, 2, 60), np.linspace(0, 10, 100)
    pulse = grid_dataset({"t": t, "x": x}, u=np.exp(-((x - 3 - 2 * t[:, None]) ** 2)))
    check(rp.discover(pulse), "u_t = -2*u_x", within=1e-5)
    check(rp.discover(pulse, order=2, factors=1), "u_tt = 4*u_xx", within=1e-5)


def test_tokens():
    t, x = np.linspace(0, 12, 80), np.linspace(-5, 5, 100)
    breather = 4 * np.arctan(np.sqrt(3) * np.sin(t[:, None] / 2) / np.cosh(np.sqrt(0.75) * x))
    data = add_noise(grid_dataset({"t": t, "x": x}, u=breather), 0.05, 0)
    check(rp.discover(data, tokens="sin(u)"), "u_tt = u_xx - sin(u)", within=0.02)
    stretched = grid_dataset({"t": t, "x": x + 7}, u=np.sin((x + 7) * np.exp(-0.1 * t[:, None])))
    check(rp.discover(stretched, tokens="x"), "u_t = -0.1*x*u_x", within=1e-4)


def test_require_and_forbid():
    data = add_noise(solved(BURGERS), 0.05, 0)
    terms = rp.discover(data, require="u**3").equations["u"].terms
    assert terms == pytest.approx({"u_xx": 0.1, "u*u_x": -1, "u**3": 0}, abs=0.02)
    assert rp.discover(data, require="u_t").equations["u"].terms.keys() >= {"u_xx", "u*u_x"}
    found = rp.discover(data, forbid="u*u_x", order=1)
    assert not any("u*u_x" in equation.terms for equation in found.front["u"])


@pytest.mark.parametrize(("t", "x", "u"), [(1e3, 1e-4, 1e-12), (1e-6, 1e6, 1e12), (-1, 1, 1), (1, -1, -1)])
def test_units_direction_origin_and_axis_order(t, x, u):
    data = add_noise(solved(BURGERS), 0.3, 0)
    terms = rp.discover(data).equations["u"].terms
    other = (u * data).assign_coords(t=t * (data.t + 50), x=x * (data.x - 20)).transpose("x", "t")
    expected = {"u_xx": terms["u_xx"] * x**2 / t, "u*u_x": terms["u*u_x"] * x / t / u}
    assert rp.discover(other).equations["u"].terms == pytest.approx(expected, rel=1e-4, abs=0)


def test_one_seed_gives_one_answer():
    data = add_noise(solved(BURGERS), 0.5, 0)
    assert rp.discover(data, seed=3).to_json() == rp.discover(data, seed=3).to_json()


def test_single_precision_and_integers():
    data = solved(BURGERS)
    check(rp.discover(data.astype("float32")), BURGERS, within=1e-3)
    check(rp.discover((100 * data).round().astype("int16")), "u_t = 0.1*u_xx - 0.01*u*u_x", within=0.01)


def thinned(data, rng):
    return data.isel(
        {dim: np.sort(rng.choice(n, 2 * n // 3, replace=False)) for dim, n in data.sizes.items()}
    )


def draw(data, rng):
    return xr.DataArray(rng.random(data.u.shape), dims=data.u.dims)


FLAWS = {
    "gaps": lambda data, rng: data.where(draw(data, rng) > 0.4),
    "lost frames": lambda data, rng: data.where(draw(data, rng).isel(x=0) > 0.15),
    "land": lambda data, rng: data.where(abs(data.x - 3.5) > 0.3),
    "spikes": lambda data, rng: data + 20 * (draw(data, rng) < 0.02) * (draw(data, rng) - 0.5),
    "dead pixel": lambda data, rng: data.where(data.x != data.x[40], 0),
    "land as a number": lambda data, rng: data.where(abs(data.x - 3.5) > 0.3, -1),
    "blank frame": lambda data, rng: data.where(data.t != data.t[20], 0),
    "one level": lambda data, rng: data.expand_dims(z=[3.0]),
    "irregular": thinned,
    "stretched": lambda data, rng: data.isel(x=np.unique((127 * np.linspace(0, 1, 80) ** 1.4).astype(int))),
    "break in time": lambda data, rng: data.drop_isel(t=range(25, 40)),
    "stripes": lambda data, rng: add_noise(data, 0.15, rng, along="x"),
    "proportional noise": lambda data, rng: data * (1 + 0.2 * rng.standard_normal(data.u.shape)),
    "correlated noise": lambda data, rng: data + gaussian_filter(rng.normal(0, 0.05, data.u.shape), 1),
}


@pytest.mark.parametrize("level", [0.0, 0.1])
@pytest.mark.parametrize("flaw", FLAWS)
def test_flawed_data(flaw, level):
    rng = np.random.default_rng(0)
    check(rp.discover(FLAWS[flaw](add_noise(solved(BURGERS), level, rng), rng)), BURGERS, within=0.05)


@pytest.mark.parametrize("along", ["x", ["t", "x", "y"]])
def test_stripes_whose_strength_drifts(along):
    data = add_noise(problems.wave_2d(48).data, 1.0, 1, scale="frame", along=along)
    check(rp.discover(data), "u_tt = u_xx + u_yy", within=0.01)


def test_faint_diffusion_is_found_or_doubted(public_data):
    found = rp.discover(add_noise(rp.load_example("allen_cahn"), 0.2, 0))
    assert "u_xx" in found.equations["u"].terms or (not found.reliable and "a faint u_xx" in found.reason)


def test_a_close_rival_is_named():
    found = rp.discover(add_noise(problems.random_pde(4).data, 2.0, 4))
    assert not found.reliable and "leaves it open" in found.reason and " or " in found.reason


@pytest.mark.parametrize("seed", range(3))
def test_a_change_of_frame_in_two_dimensions(seed):
    """Units, origins, directions, the order of the axes and of their points, and which axis is called x."""
    rng = np.random.default_rng(seed)
    data = add_noise(
        solved("u_t = 0.1*u_xx + 0.2*u_yy - u*u_y", shape=(24, 28), frames=24, wavenumber=2.5), 0.05, seed
    )
    terms = rp.discover(data).equations["u"].terms
    t, x, y, u = 10 ** rng.uniform(-12, 12, 4) * [1, *rng.choice([-1, 1], 3)]
    axes = {
        dim: unit * (data[dim] + rng.uniform(-99, 99)) for dim, unit in zip("txy", (t, x, y), strict=True)
    }
    other = (u * data).assign_coords(axes).isel({dim: rng.permutation(n) for dim, n in data.sizes.items()})
    found = rp.discover(other.rename(x="y", y="x").transpose(*rng.permutation(["t", "x", "y"]).tolist()))
    expected = {"u_yy": terms["u_xx"] * x**2, "u_xx": terms["u_yy"] * y**2, "u*u_x": terms["u*u_y"] * y / u}
    assert found.equations["u"].terms == pytest.approx(
        {k: v / t for k, v in expected.items()}, rel=2e-3, abs=0
    )


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda data: data.rename(t="time"), "'time' is neither.*rename it"),
        (lambda data: data.expand_dims(member=2), "as a list"),
        (lambda data: data.isel(t=[0, *range(64)]), "t repeats"),
        (lambda data: data.where(data.t > 0, np.inf), "infinities"),
        (lambda data: data.where(data.t > 0, -9999), "-9999"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(ValueError, match=message):
        rp.discover(mistake(solved(BURGERS)))


def test_island_in_two_dimensions():
    data = add_noise(problems.wave_2d(48).data, 0.1, 0)
    check(
        rp.discover(data.where(np.hypot(data.x - 0.6, data.y - 0.5) > 0.12)),
        "u_tt = u_xx + u_yy",
        within=0.03,
    )


def test_runs_settle_what_one_cannot():
    t, x = np.linspace(0, 1, 40), np.linspace(0, 6, 60)
    runs = [
        grid_dataset({"t": t, "x": x}, u=np.exp(-0.2 * k**2 * t[:, None]) * np.sin(k * x)) for k in (1, 3)
    ]
    check(rp.discover(runs[1]), "u_t = -1.8*u", within=1e-5)
    check(rp.discover(runs), "u_t = 0.2*u_xx", within=1e-5)


def test_long_record_is_cut_into_parts():
    t, x = np.linspace(0, 200, 4000), np.linspace(0, 6, 64)
    u = sum(np.cos(k * t[:, None] + k**2) * np.sin(k * x + k) / k for k in range(1, 8))
    check(rp.discover(add_noise(grid_dataset({"t": t, "x": x}, u=u), 0.2, 0)), "u_tt = u_xx", within=0.01)


def test_a_solvers_truncation_error_is_left_out():
    x = np.linspace(0, 2 * np.pi, 128, endpoint=False)
    frames, u, h, dt = [], np.sin(x) + 0.5 * np.cos(2 * x + 1) + 0.3 * np.sin(3 * x), x[1], 1e-3
    for _ in range(2000):
        frames.append(u)
        left, right = np.roll(u, 1), np.roll(u, -1)
        u = u + dt * (0.1 * (left - 2 * u + right) / h**2 - u * (right - left) / (2 * h))
    found = rp.discover(grid_dataset({"t": 20 * dt * np.arange(100), "x": x}, u=np.array(frames[::20])))
    check(found, BURGERS, within=0.03)
    assert "u*u_xxx" in found.reason


@pytest.mark.parametrize(
    ("case", "level", "why"),
    [
        (problems.white_noise(), 0.0, "can't be told from noise"),
        (problems.white_noise((24, 32, 32)), 0.0, "can't be told from noise"),
        (problems.smooth_random(), 0.0, "held-out data"),
        (problems.smooth_random(wavenumber=4), 0.3, "held-out data"),
        (problems.smooth_random((24, 32, 32), wavenumber=3), 0.0, "held-out data"),
    ],
)
def test_fields_without_a_law_are_unreliable(case, level, why):
    found = rp.discover(add_noise(case.data, level, 0))
    assert not found.reliable
    assert why in repr(found)


@pytest.mark.parametrize("value", [0.0, 3.0])
def test_constant_field_is_unreliable(value):
    assert not rp.discover(0 * solved(BURGERS) + value).reliable


def test_intervals_are_calibrated():
    scores = []
    for seed in range(20):
        equation = rp.discover(add_noise(solved(BURGERS), 0.5, seed)).equations["u"]
        for term, true in rp.Equation.parse(BURGERS).coefficients.items():
            scores.append(4 * (equation.coefficients[term] - true) / np.ptp(equation.intervals[term]))
    assert np.mean(np.abs(scores) < 2) >= 0.85
    assert np.std(scores) > 0.6


def test_evidence():
    clean = solved(BURGERS)
    found = rp.discover(add_noise(clean, 0.2, 0))
    front = found.front["u"]
    assert [len(equation.terms) for equation in front] == list(range(1, 11))
    assert front[1] == found.equations["u"]
    assert front[0].error > 3 * front[1].error
    assert front[-1].error > 0.99 * front[1].error  # held out, further terms gain nothing
    assert {name for name, share in found.survival["u"].items() if share > 0.5} == {"u_xx", "u*u_x"}
    assert found.diagnostics["noise"]["u"] == pytest.approx(0.2 * float(clean.u.std()), rel=0.03)
    fit = found.diagnostics["fit"]["u"]
    assert fit["chi-square"] == pytest.approx(fit["rows"], rel=0.2)


@pytest.mark.parametrize("seed", range(500, 506))
def test_random_equations(seed):
    case = problems.random_pde(seed)
    check(rp.discover(add_noise(case.data, 0.03, 0)), *map(str, case.equations.values()), within=0.05)


def test_short_record_is_refused():
    with pytest.raises(ValueError, match=r"10 points along every axis.*6 in t.*longer record"):
        rp.discover(solved(BURGERS).isel(t=slice(6)))
