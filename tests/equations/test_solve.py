import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.special import j0, jn_zeros

import rbfpde_lib as rp
from rbfpde_lib.data.layout import sensor_dataset
from rbfpde_lib.equations.system import System
from rbfpde_lib.rbf.collocation import Scheme
from rbfpde_lib.rbf.domains import Nodes

SQUARE = rp.Box([(-1, 1), (-1, 1)])
HOLED = rp.Polygon(
    [(-1, -1), (1, -1), (1, 0.2), (0, 1), (-1, 1)], holes=[[(-0.4, -0.4), (0.2, -0.4), (0, 0.3)]]
)
SHAPES = [SQUARE, rp.Disk(), rp.Annulus(0.4, 1), HOLED]


def smooth(t, p):
    return np.exp(-t) * np.sin(2 * p[:, 0] + 0.3) * np.cos(p[:, 1] - 0.2)


def gradient(t, p):
    x, y = 2 * p[:, 0] + 0.3, p[:, 1] - 0.2
    return np.exp(-t) * np.column_stack([2 * np.cos(x) * np.cos(y), -np.sin(x) * np.sin(y)])


def condition(kind, nodes):
    """The condition of this kind that `smooth` meets."""
    a, b = {"dirichlet": (1, 0), "neumann": (0, 1), "robin": (2, 0.5)}[kind]
    return rp.Robin(a, b, lambda t, p: a * smooth(t, p) + b * (gradient(t, p) * nodes.normals).sum(axis=1))


def points_of(solution):
    return np.column_stack([solution[axis] for axis in "xyz" if axis in solution.coords])


def rate(errors, counts, dimension=2):
    return -dimension * np.polyfit(np.log(counts), np.log(errors), 1)[0]


@pytest.mark.parametrize("domain", SHAPES, ids=lambda domain: type(domain).__name__)
@pytest.mark.parametrize("kind", ["dirichlet", "neumann", "robin"])
def test_steady_solutions_converge_at_third_order_or_better(domain, kind):
    errors, counts = [], [300, 1200, 4800]
    for count in counts:
        nodes = domain.nodes(count)
        forcing = {"f": lambda t, p: -6 * smooth(t, p)}
        u = rp.solve("u_xx + u_yy - u = f", nodes=nodes, boundary=condition(kind, nodes), forcing=forcing).u
        errors.append(np.sqrt(np.mean((u.values - smooth(0, nodes.points)) ** 2)))
    assert errors[-1] < 1e-4
    assert rate(errors, counts) > 2.8


@pytest.mark.parametrize("domain", SHAPES, ids=lambda domain: type(domain).__name__)
@pytest.mark.parametrize("kind", ["dirichlet", "neumann", "robin"])
def test_heat_converges_under_boundary_values_that_change(domain, kind):
    errors, counts = [], [250, 1000]
    for count in counts:
        nodes = domain.nodes(count)
        boundary = condition(kind, nodes)
        u = rp.solve(
            "u_t = 0.2*(u_xx + u_yy)", lambda p: smooth(0, p), [0.3], nodes=nodes, boundary=boundary
        ).u
        errors.append(np.sqrt(np.mean((u.values[0] - smooth(0.3, nodes.points)) ** 2)))
    assert errors[-1] < 1e-4
    assert rate(errors, counts) > 2.8


def test_kansa_converges_faster_than_any_stencil():
    errors, counts = [], [49, 100, 196]
    for count in counts:
        forcing = {"f": lambda t, p: -5 * smooth(t, p)}
        options = {"kernel": "multiquadric", "shape": 0.8, "nodes": count}
        u = rp.solve("u_xx + u_yy = f", domain=SQUARE, boundary=smooth, forcing=forcing, **options).u
        errors.append(np.abs(u.values - smooth(0, points_of(u))).max())
    assert errors[-1] < 1e-4
    assert rate(errors, counts) > 5


def test_conditions_on_parts_of_the_boundary():
    ends = rp.Dirichlet(lambda t, p: p[:, 0], where=lambda p: np.abs(p[:, 0]) > 0.999)
    u = rp.solve("u_xx + u_yy = 0", domain=SQUARE, boundary=[ends, rp.Neumann(0)], nodes=400).u
    np.testing.assert_allclose(u, u.x, atol=1e-9)


def test_a_nonlinear_steady_problem():
    u = rp.solve("u_xx = 2*u**3", domain=rp.Box([(1, 2)]), boundary=lambda t, p: 1 / p[:, 0], nodes=60).u
    np.testing.assert_allclose(u, 1 / u.x, atol=1e-7)


def test_three_dimensions():
    def exact(t, p):
        return np.exp(-0.3 * t) * np.sin(p + 1).prod(axis=1)

    cube = rp.Box([(0, 1)] * 3)
    u = rp.solve(
        "u_t = 0.1*(u_xx + u_yy + u_zz)", lambda p: exact(0, p), [1], domain=cube, boundary=exact, nodes=700
    ).u
    np.testing.assert_allclose(u[0], exact(1, points_of(u)), atol=2e-4)


def test_a_drum_keeps_its_note_for_ten_periods():
    k = jn_zeros(0, 1)[0]

    def mode(p):
        return j0(k * np.linalg.norm(p, axis=1))

    t = np.linspace(0, 20 * np.pi / k, 7)
    u = rp.solve("u_tt = u_xx + u_yy", mode, t, domain=rp.Disk(), boundary=0, nodes=600).u
    np.testing.assert_allclose(u, np.outer(np.cos(k * t), mode(points_of(u))), atol=5e-3)


@pytest.mark.parametrize("domain", SHAPES, ids=lambda domain: type(domain).__name__)
@pytest.mark.parametrize("boundary", [0.0, rp.Neumann(0)], ids=["dirichlet", "neumann"])
def test_waves_stay_bounded_over_many_crossings(domain, boundary, request):
    if domain is HOLED and boundary:
        reason = "Stencils reach round the hole's sharp corners, where a reflected wave is singular."
        request.applymarker(pytest.mark.xfail(reason=reason, strict=True))

    def bump(p):
        return np.exp(-20 * ((p - [-0.55, 0.45]) ** 2).sum(axis=1))

    t = np.linspace(0, 60, 13)
    u = rp.solve("u_tt = u_xx + u_yy", bump, t, domain=domain, boundary=boundary, nodes=500, tolerance=1e-3).u
    # From rest, each mode swings within its first amplitude, so the norm can't pass its first value.
    norms = np.linalg.norm(u, axis=1)
    assert norms.max() < 1.1 * norms[0]


@pytest.mark.parametrize("domain", SHAPES[:3], ids=lambda domain: type(domain).__name__)
def test_pure_advection_is_stable(domain):
    def exact(t, p):
        return np.sin(2 * (p[:, 0] - t) + p[:, 1] - 0.5 * t)

    u = rp.solve(
        "u_t = -u_x - 0.5*u_y", lambda p: exact(0, p), [10], domain=domain, boundary=exact, nodes=900
    ).u
    np.testing.assert_allclose(u[0], exact(10, points_of(u)), atol=0.01)


def soliton(t, x):
    return 2 / np.cosh((x - 4 * t + 10) % 20 - 10) ** 2


@pytest.mark.parametrize("endpoint", [False, True])
def test_a_soliton_crosses_the_periodic_seam(endpoint):
    x, t = np.linspace(-10, 10, 200 + endpoint, endpoint=endpoint), np.array([2.0, 2.5, 3.0])
    start = xr.Dataset({"u": ("x", soliton(2, x))}, {"x": x, "t": 2.0})
    u = rp.solve("u_t = -6*u*u_x - u_xxx", start, t, boundary="periodic").u
    np.testing.assert_allclose(u, soliton(t[:, None], x), atol=2e-3)


def test_boundary_values_from_data_fix_a_third_order_equation():
    x, t = np.linspace(-3, 4, 90), np.linspace(0, 1, 60)
    data = xr.Dataset({"u": (("t", "x"), soliton(t[:, None], x))}, {"t": t, "x": x})
    solved = rp.solve("u_t = -6*u*u_x - u_xxx", data, t, boundary=data)
    np.testing.assert_allclose(solved.u, data.u, atol=5e-3)


def test_a_grid_with_land_dates_and_any_axis_order_comes_back_as_it_went_in():
    x, y, seconds = np.linspace(0, 3e4, 31), np.linspace(2e3, 0, 21), 600.0 * np.arange(9)
    u = np.sin(x / 5e3 - 1e-3 * seconds[:, None, None]) * np.ones((21, 1))
    u[:, 8:13, 12:17] = np.nan
    t = pd.Timestamp("2020-01-01") + pd.to_timedelta(seconds, "s")
    data = xr.Dataset({"u": (("t", "y", "x"), u)}, {"t": t, "x": x, "y": y})
    solved = rp.solve("u_t = -5*u_x + 0.1*u_yy", data, data.t, boundary=data)
    xr.testing.assert_allclose(solved.transpose(*data.u.dims), data, atol=0.01)


def test_two_frames_give_the_starting_velocity():
    x, t = np.linspace(0, 2 * np.pi, 64, endpoint=False), 0.05 * np.arange(40)
    data = xr.Dataset({"u": (("t", "x"), np.sin(x - t[:, None]))}, {"t": t, "x": x})
    solved = rp.solve("u_xx = u_tt", data.isel(t=[0, 1]), t, boundary="periodic")
    np.testing.assert_allclose(solved.u, data.u, atol=1e-3)


def test_coupled_fields_with_a_function_token():
    start = {"u": 1.0, "v": 0.0}
    solved = rp.solve(
        ["u_t = v", "v_t = -sin(u)"], start, [0, 3], domain=rp.Box([(0, 1)]), boundary="periodic", nodes=20
    )
    energy = solved.v**2 / 2 - np.cos(solved.u)
    assert solved.u[-1].max() < -0.9
    np.testing.assert_allclose(energy, -np.cos(1), atol=1e-5)


@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_the_answer_does_not_depend_on_units(unit):
    line = rp.Box([(0, np.pi * unit)])
    equation = f"u_t = {unit**2}*u_xx"
    u = rp.solve(equation, lambda p: unit * np.sin(p[:, 0] / unit), [1], domain=line, boundary=0, nodes=60).u
    np.testing.assert_allclose(u[0] / unit, np.exp(-1) * np.sin(u.x / unit), atol=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_the_answer_ignores_the_origin_the_order_of_nodes_and_each_unit(seed):
    rng = np.random.default_rng(seed)
    length, duration, size = 10 ** rng.uniform(-12, 12, 3)
    nodes, origin = HOLED.nodes(150), rng.uniform(-100, 100, 2)
    order = rng.permutation(len(nodes.interior))

    def solved(length, duration, size, origin, order):
        moved = Nodes(
            length * (nodes.interior[order] + origin), length * (nodes.boundary + origin), nodes.normals
        )
        equation = f"u_t = {0.1 * length**2 / duration}*(u_xx + u_yy) - {length / duration / size}*u*u_x"
        problem = {"nodes": moved, "boundary": rp.Robin(1, 0.1 * length, size), "at": length * (origin + 0.4)}
        return (
            rp.solve(
                equation, lambda p: size * smooth(0, p / length - origin), [duration], **problem
            ).u.item()
            / size
        )

    plain = solved(1, 1, 1, np.zeros(2), slice(None))
    assert solved(length, duration, size, origin, order) == pytest.approx(plain, rel=1e-5)


def test_slope_conditions_on_a_vast_surface_are_refused(monkeypatch):
    monkeypatch.setattr("rbfpde_lib.rbf.collocation.MAX_GHOST_BYTES", 1e6)
    with pytest.raises(ValueError, match="GB.*fewer nodes"):
        rp.solve("u_xx + u_yy + u_zz = u", domain=rp.Box([(0, 1)] * 3), boundary=rp.Neumann(1), nodes=216)


def test_the_spectrum_of_h_tells_when_the_explicit_step_is_stable():
    options = {"kernel": "gaussian", "shape": 4.0}
    nodes, heat = SQUARE.nodes(100), "u_t = u_xx + u_yy"
    system = System.on(heat, nodes, 0.0, scheme=Scheme(**options))

    def start(p):
        return np.cos(np.pi * p / 2).prod(axis=1)

    for dt, stable in [(0.002, True), (0.02, False)]:
        step = system.step_matrix(dt)
        u = rp.solve(
            heat, start, dt * np.arange(60), nodes=nodes, boundary=0, stepper="explicit", **options
        ).u
        assert (np.abs(np.linalg.eigvals(step)).max() < 1) == stable == (np.abs(u[-1]).max() < 1)
        np.testing.assert_allclose(u[2], step @ u[1].values, atol=1e-10)


LINE = {"domain": rp.Box([(0, 1)]), "nodes": 50}


@pytest.mark.parametrize(
    ("equation", "options", "message"),
    [
        ("u_t = -0.1*u_xx", {"boundary": 0}, "ill-posed"),
        ("u_tt = -u_xx", {"boundary": 0}, "ill-posed"),
        ("u_t = u**2", {"boundary": "periodic"}, "blows up near t = 1"),
        ("u_t = u_yy", {"boundary": 0}, "axes"),
        ("u_t = f", {"boundary": 0}, "forcing="),
        ("u_t = u_xx", {"boundary": "wall"}, "Give a number"),
        ("u_t = u_xx", {"boundary": 0, "at": [[2.0]]}, "outside the domain"),
        ("u_xx = 1", {"boundary": rp.Neumann(0), "t": None}, "up to a constant"),
        ("u_xx = 1", {"boundary": 0}, "no time derivative"),
        ("u_t = u_xx", {"neighbours": 9}, "no option 'neighbours'.*neighbors"),
        ("u_t = u_xx", {"kernel": "gaussian", "shape": 1e-6}, "flat across.*try about"),
        ("u_t = u_xx", {"kernel": "gaussian", "shape": 1}, "errors grow.*try about"),
        ("u_t = u_xx", {"kernel": "gaussian", "shape": 80}, "far off.*try about"),
        ("u_t = u_xx", {"kernel": "gaussian", "shape": 1e6, "neighbors": 9}, "dies out.*try about"),
        ("u_t = u_xx", {"shape": 2.0}, "pass kernel too"),
        ("u_t = u_xx", {"neighbors": 7.5}, "whole number"),
        ("u_t = u_xx", {"degree": 1}, "at least 2"),
        ("u_t = u_xx", {"boundary": {"u": lambda p: 0}}, r"function of \(t, points\)"),
        ("u_t = u_xx", {"boundary": lambda t, p: 1j}, "real number"),
        ("u_t = log(u) - 9", {"boundary": "periodic"}, "blows up"),
        ("u_tt = -u", {"boundary": "periodic", "t": [1e9]}, "units of t"),
        ("u_x = 1", {"boundary": 0, "t": None}, "isn't elliptic"),
        ("u_xx = u_yy", {"boundary": 0, "t": None, "domain": SQUARE}, "isn't elliptic"),
        ("x_t = x_xx", {}, "Rename the field"),
        (None, {}, "is text"),
        ("u_t = u_xx", {"tolerance": 0}, "tolerance must be"),
        ("u_t = u_xx", {"t": []}, "one or more times"),
        ("u_t = u_xx", {"t": [-1, 1]}, "no earlier than the start"),
        ("u_t = u_xx", {"domain": [(0, 1)]}, "rp.Box"),
        ("u_t = u_xx", {"nodes": np.ones((9, 1))}, "nodes is a count"),
        ("u_t = u_x1x1", {"domain": rp.Box([(0, 1)] * 10), "nodes": None}, "5 an axis"),
        ("u_t = u_xx", {"nodes": LINE["domain"].nodes(20, periodic=True), "boundary": 0}, "periodic=True"),
        (
            "u_t = u_xx",
            {"nodes": LINE["domain"].nodes(20), "domain": None, "at": [1.2]},
            "outside the domain",
        ),
        ("u_t = u_xx", {"at": [[0.5, 0.5]]}, r"\(n, 1\) array"),
        ("u_t = u_xx", {"initial": lambda x, y: x}, r"function of \(points\)"),
        ("u_t = u_xx", {"initial": lambda p: np.exp(1j * p)}, "two real ones"),
        ("u_t = u_xx", {"initial": np.ones(7)}, "one value for each"),
        ("u_tt = u_xx", {"initial": {"u": 0, "ut": 1}}, "start from.*u_t"),
        ("u_t = u_xx", {"boundary": lambda p: 0}, r"function of \(t, points\)"),
        ("u_t = f", {"forcing": lambda t, p: 1}, "names each field"),
        ("u_t = f", {"forcing": {"f": lambda t, p: np.nan * p}}, "must be finite"),
    ],
)
def test_mistakes_are_named(equation, options, message):
    with pytest.raises(ValueError, match=message):
        rp.solve(equation, **{"initial": 1.0, "t": [0, 2], **LINE, **options})


def grid(function, **axes):
    return xr.Dataset({"u": (tuple(axes), function(*np.meshgrid(*axes.values(), indexing="ij")))}, axes)


X, T = np.linspace(0, np.pi, 21), np.linspace(0, 1, 6)
COOLING = grid(lambda t, x: np.exp(-t) * np.sin(x), t=T, x=X)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (COOLING.where(COOLING.x != X[5], -9999), {}, "-9999"),
        (COOLING.isel(t=[0, 0, 1]), {}, "t repeats"),
        (COOLING.isel(x=[0, *range(21)]), {}, "x repeats"),
        (COOLING.rename(t="time"), {}, "rename it to t"),
        (COOLING.swap_dims(x="station"), {}, "called site"),
        (COOLING, {"at": [[4.0]]}, "outside the domain"),
        (COOLING, {"domain": rp.Box([(0, 5)])}, "doesn't cover the domain"),
    ],
)
def test_mistakes_in_data_are_named(data, options, message):
    with pytest.raises(ValueError, match=message):
        rp.solve("u_t = u_xx", data, T, **options)


def test_a_point_in_a_hole_is_refused_when_only_the_nodes_are_known():
    options = {"nodes": rp.Annulus(0.5, 1).nodes(300), "boundary": lambda t, p: p[:, 0]}
    assert rp.solve("u_xx + u_yy = 0", at=[0.7, 0.1], **options).u.item() == pytest.approx(0.7)
    with pytest.raises(ValueError, match="outside the domain"):
        rp.solve("u_xx + u_yy = 0", at=[0.1, 0.1], **options)


@pytest.mark.parametrize("role", ["initial", "boundary"])
def test_a_steady_problem_takes_its_edge_from_a_grid(role):
    data = grid(lambda x, y: x**2 + y**2, x=X, y=X[:15])
    hollow = data.copy(deep=True)
    hollow.u[1:-1, 1:-1] = 0
    for f in (4, 4 + 0 * data.u):
        xr.testing.assert_allclose(rp.solve("u_xx + u_yy = f", forcing={"f": f}, **{role: hollow}), data)


def test_axes_keep_their_names_in_a_vertical_section():
    data = grid(lambda t, x, z: np.exp(-t) * np.sin(z) + x, t=T, x=X[:9], z=X)
    xr.testing.assert_allclose(rp.solve("u_t = u_zz", data, T, boundary=data), data, atol=1e-3)
    with pytest.raises(ValueError, match="axes"):
        rp.solve("u_t = u_yy", data, T)


def test_an_uneven_shuffled_grid():
    x = np.random.default_rng(0).permutation(np.pi * (1 - np.cos(X)) / 2)
    data = grid(lambda t, x: np.exp(-t) * np.sin(x), t=T, x=x)
    xr.testing.assert_allclose(rp.solve("u_t = u_xx", data, T), data, atol=1e-4)


def test_single_precision_times_match_their_doubles():
    data = COOLING.astype("float32").assign_coords(t=np.float32(T + 100.3))
    np.testing.assert_allclose(rp.solve("u_t = u_xx", data, T + 100.3, boundary=data).u, COOLING.u, atol=1e-4)


def test_a_data_array_is_a_start_and_keeps_its_units():
    u = rp.solve("u_t = u_xx", COOLING.u.assign_attrs(units="K"), T).u
    assert u.attrs == {"units": "K"}
    np.testing.assert_allclose(u, COOLING.u, atol=1e-4)


def test_dates_may_be_text_in_any_zone():
    data = COOLING.assign_coords(t=pd.Timestamp("2020-01-01") + pd.to_timedelta(T, "s"))
    solved = rp.solve("u_t = u_xx", data, ["2020-01-01T01:00:01+01:00"])
    xr.testing.assert_allclose(solved, data.isel(t=[-1]), atol=1e-4)


def test_sensors_in_degrees_across_the_date_line():
    lon, lat = np.random.default_rng(0).uniform(-1, 1, (2, 60))
    u = np.sin(lon - 0.3 * T[:, None]) + lat
    data = sensor_dataset(T, np.column_stack([lon % 360 - 180, lat]), {"u": u}, ("lon", "lat"))
    solved = rp.solve(f"u_t = -{0.3 * 111_195}*u_x", data, T, boundary=data, nodes=200, tolerance=1e-4)
    xr.testing.assert_allclose(solved, data, atol=2e-3)


@pytest.mark.parametrize(
    ("name", "equation"),
    [
        ("burgers", "u_t = -u*u_x + 0.1*u_xx"),
        ("kdv", "u_t = -6*u*u_x - u_xxx"),
        ("kuramoto_sivashinsky", "u_t = -u*u_x - u_xx - u_xxxx"),
        ("allen_cahn", "u_t = 0.0001*u_xx + 5*u - 5*u**3"),
    ],
)
def test_the_public_files_are_reproduced_from_their_first_frame(name, equation, public_data):
    data = rp.load_example(name).isel(t=slice(100))
    solved = rp.solve(equation, data.isel(t=0), data.t, boundary="periodic")
    assert (solved.u - data.u).std() < 1e-4 * data.u.std()
