# %% [markdown]
# # Speed of interpolation and collocation
#
# How do `rp.interpolate` and `rp.solve` compare with SciPy's `RBFInterpolator` and with `treverhines-rbf`,
# and how do their time and memory grow?
#
# Each contender runs in a process of its own, on the same data, in double precision, and may use every core.
# A time is the median of `repeats` runs, without imports, and `speed` is the peer's wall time over ours. We
# spread work over threads, where the peers leave that to BLAS; to compare on one core, start the notebook
# with `OMP_NUM_THREADS=1`. Run it on an otherwise idle machine.

# %% tags=["parameters"]
parts = "interpolation collocation import growth"
peers = "scipy treverhines-rbf"  # the second comes with the `benchmark` extra
kernels = "thin_plate_spline cubic gaussian inverse_multiquadric chosen"
scale = 1.0  # multiplies every count of sites, places and nodes
repeats = 3
fresh = False  # True ignores results that are kept from an earlier run
figures = "../../figures"

# %%
import subprocess
import sys
import time
import warnings
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse.linalg import splu
from threadpoolctl import threadpool_info

import rbfpde_lib as rp
from rbfpde_lib import problems, show
from rbfpde_lib.rbf.domains import Nodes

show.check_parameters()
for given, allowed in [(parts, "interpolation collocation import growth"), (peers, "scipy treverhines-rbf")]:
    if not set(given.split()) <= set(allowed.split()):
        raise ValueError(f"Choose from {allowed!r}; got {given!r}.")
if "treverhines-rbf" in peers and not find_spec("rbf"):
    raise ImportError("treverhines-rbf is missing. Install the `benchmark` extra, or take it out of `peers`.")
warnings.filterwarnings("ignore", ".*gmres called without")  # by treverhines-rbf
Path(figures).mkdir(parents=True, exist_ok=True)
threads = min(library["num_threads"] for library in threadpool_info())
hardware = f"{problems.hardware()}; threads: {threads}"
print(f"{hardware}\nscale: {scale}; repeats: {repeats}")


# %%
def field(points):
    return np.sin(6 * points[:, 0] + 0.3) * np.cos(4 * points[:, 1])


def rms(errors):
    return float(np.sqrt(np.mean(errors**2)))


def run(part, function, cases):
    """The part's table, which is empty if the part wasn't asked for."""
    if part not in parts.split():
        return pd.DataFrame()
    table = problems.sweep(function, cases, name=f"benchmark_rbf_{part}_{threads}", fresh=fresh)
    if "peer_seconds" in table:
        table["speed"] = table["peer_seconds"] / table["seconds"]
    path = Path(figures, f"benchmark_rbf_{part}.csv")
    table.assign(hardware=hardware).to_csv(path, index=False, float_format="%.3g")
    return table


def as_peer(row):
    return {f"peer_{name}": value for name, value in row.items()}


pd.set_option("display.float_format", "{:.3g}".format, "display.max_columns", None)

# %% [markdown]
# ## Interpolation
#
# Fit a smooth field at random sites in the unit square, and evaluate it at 50,000 random places: 2,000 sites
# in one system, and 100,000 with 30 neighbours. Both sides get the same kernel, shape and degree, and no
# smoothing, so their errors should agree. The shape is 0.4 over the mean spacing.
#
# In the rows marked `chosen`, we search for the kernel, shape and smoothing, and the search counts in our
# time. SciPy has no search, and gets the settings that we chose for free.


# %%
def interpolation(sites, neighbors, kernel):
    def setup():
        import_module("scipy.interpolate"), rp.interpolate
        rng = np.random.default_rng(1)
        return rng.random((sites, 2)), rng.random((round(50_000 * scale), 2))

    def ours(x, places):
        given = {} if kernel == "chosen" else {"kernel": kernel, "shape": 0.4 * sites**0.5, "smoothing": 0}
        fit = rp.interpolate(x, field(x), neighbors=neighbors, **given)
        return fit(places), {"kernel": fit.kernel, "epsilon": fit.shape, "smoothing": fit.smoothing}

    def theirs(x, places):
        from scipy.interpolate import RBFInterpolator

        return RBFInterpolator(x, field(x), neighbors=neighbors, **settings)(places), None

    def judge(result, x, places):
        return {"error": rms(result[0] - field(places)), "settings": result[1]}

    row = problems.measure(ours, setup=setup, judge=judge, repeats=repeats)
    settings = row.pop("settings")
    if "scipy" in peers:
        row |= as_peer(problems.measure(theirs, setup=setup, judge=judge, repeats=repeats))
        del row["peer_settings"]
    return row | {"used": settings["kernel"]}


interpolated = run(
    "interpolation",
    interpolation,
    [
        {"sites": round(sites * scale), "neighbors": neighbors, "kernel": kernel}
        for sites, neighbors in [(2000, None), (100_000, 30)]
        for kernel in kernels.split()
    ],
)
interpolated

# %% [markdown]
# ## Collocation
#
# Solve Poisson's equation on the unit disk with 20,000 nodes, from the stencils' weights to the solution.
# `lattice` nodes are those that `rp.solve` places itself. Their stencils repeat, and we solve each geometry
# once. `scattered` nodes are the same ones moved at random by up to a quarter spacing, so none repeats.
#
# We run at our defaults, whose error is the mark. Then each side takes the smallest stencil and degree, with
# any of three kernels, that comes within 10% of the mark or beats it. The peer also takes the quickest of
# three linear solvers: its `Solver`, its `GMRESSolver`, and SuperLU set for a nearly symmetric pattern.
# None of this search is timed. The peer is the same in both rows, and `defaults` shows us untuned.

# %%
KERNELS = {5: "quintic", 7: "septic", 3: "cubic"}
STENCILS = [(2, 13), (3, 15), (3, 21), (4, 21), (4, 25), (4, 29), (5, 37), (6, 49)]  # degree, neighbours


def laplacian(t, points):
    return -52 * field(points)


def our_solution(nodes, power=None, degree=None, neighbors=None):
    scheme = {"kernel": KERNELS[power], "degree": degree, "neighbors": neighbors} if power else {}
    problem = {"boundary": lambda t, points: field(points), "forcing": {"f": laplacian}}
    return rp.solve("u_xx + u_yy = f", nodes=nodes, **problem, **scheme).u.values[: len(nodes.interior)]


def their_solution(nodes, power, degree, neighbors, solver="superlu"):
    from rbf.linalg import GMRESSolver, Solver
    from rbf.pde.fd import weight_matrix

    inner, options = len(nodes.interior), {"phi": f"phs{power}", "order": degree}
    weights = weight_matrix(nodes.interior, nodes.points, neighbors, [[2, 0], [0, 2]], **options).tocsc()
    matrix, right = (
        weights[:, :inner],
        laplacian(0, nodes.interior) - weights[:, inner:] @ field(nodes.boundary),
    )
    if solver == "superlu":
        return splu(matrix, "MMD_AT_PLUS_A", 0.01, options={"SymmetricMode": True}).solve(right)
    if solver == "GMRESSolver":
        return GMRESSolver(matrix).solve(right, rtol=1e-10, maxiter=10)
    return Solver(matrix).solve(right)


def error_of(solution, nodes):
    return {"error": rms(solution - field(nodes.interior))}


def smallest(solve, nodes, mark):
    """The first settings that reach the mark, or else the most accurate."""
    errors = {}
    for degree, neighbors in STENCILS:
        for power in (power for power in KERNELS if power // 2 <= degree):
            try:
                error = error_of(solve(nodes, power, degree, neighbors), nodes)["error"]
            except (ValueError, RuntimeError):  # singular stencils
                continue
            errors[power, degree, neighbors] = np.nan_to_num(error, nan=np.inf)
            if error <= 1.1 * mark:
                return power, degree, neighbors
    return min(errors, key=errors.get)


def quickest_solver(nodes, settings, mark):
    seconds = {"superlu": np.inf}
    for solver in ["superlu", "Solver", "GMRESSolver"]:
        start = time.perf_counter()
        if error_of(their_solution(nodes, *settings, solver), nodes)["error"] <= 1.1 * mark:
            seconds[solver] = time.perf_counter() - start
    return min(seconds, key=seconds.get)


def collocation(layout, count):
    nodes = rp.Disk().nodes(count)
    if layout == "scattered":
        moves = nodes.spacing * np.random.default_rng(1).uniform(-0.25, 0.25, nodes.interior.shape)
        nodes = Nodes(nodes.interior + moves, nodes.boundary, nodes.normals)

    def timed(solve, *settings):
        def setup():
            solve(nodes, *settings)  # loads the libraries; nothing else carries over
            return (nodes,)

        row = problems.measure(lambda n: solve(n, *settings), setup=setup, judge=error_of, repeats=repeats)
        return row | {"settings": " ".join(map(str, settings)) or "defaults"}

    rows = [timed(our_solution)]
    mark = rows[0]["error"]
    rows.append(timed(our_solution, *smallest(our_solution, nodes, mark)))
    if "treverhines-rbf" not in peers:
        return rows
    settings = smallest(their_solution, nodes, mark)
    peer = as_peer(timed(their_solution, *settings, quickest_solver(nodes, settings, mark)))
    return [row | peer for row in rows]


layouts = [{"layout": layout, "count": round(20_000 * scale)} for layout in ("lattice", "scattered")]
collocated = run("collocation", collocation, layouts)
collocated

# %% [markdown]
# `settings` gives the kernel's power of r, the degree and the neighbours.
#
# ## Import
#
# The wall time of a whole Python process that runs one statement. Each public name loads its libraries when
# it is first used, so the last row is the most that a program can pay.


# %%
def starting(statement):
    start = partial(subprocess.check_call, [sys.executable, "-c", statement])
    return {"seconds": problems.measure(start, repeats=repeats)["seconds"]}


statements = ["pass", "import rbfpde_lib", "from rbfpde_lib import interpolate", "from rbfpde_lib import *"]
imported = run("import", starting, [{"statement": statement} for statement in statements])
imported

# %% [markdown]
# ## Growth
#
# Each call runs once at a usual size and once at ten times that, with default options. The fields are noisy
# or the domains irregular, unlike those above. `growth` is the ratio of the two times.

# %%
TURN = np.linspace(0, 2 * np.pi, 2000, endpoint=False)
STAR = (1 + 0.3 * np.cos(5 * TURN))[:, None] * np.column_stack([np.cos(TURN), np.sin(TURN)])


def bump(points):
    return np.exp(-20 * (points**2).sum(axis=1))


def smoothing(n, dimension=3, columns=1, **options):
    rng = np.random.default_rng(2)
    sites = rng.random((n, dimension))
    values = np.sin(sites @ rng.normal(0, 2, (dimension, columns))) + 0.05 * rng.normal(size=(n, columns))
    return rp.interpolate(sites, values, **options)(rng.random((n, dimension)))


def steady(equation, domain, boundary, n):
    return rp.solve(equation, domain=domain, boundary=boundary, nodes=max(n, 200))


def evolving(equation, domain, n):
    return rp.solve(equation, bump, np.linspace(0, 0.5, 11), domain=domain, boundary=0, nodes=max(n, 200))


CALLS = {  # the usual size, what it counts, and the call
    "interpolate, one system": (500, "sites", smoothing),
    "interpolate, 30 neighbours": (20_000, "sites", partial(smoothing, neighbors=30)),
    "interpolate, 100 sites": (1000, "frames", lambda n: smoothing(100, 2, n)),
    "solve, steady, Robin": (5000, "nodes", partial(steady, "u_xx + u_yy = 1", rp.Disk(), rp.Robin(1, 1))),
    "solve, steady, nonlinear": (5000, "nodes", partial(steady, "u_xx + u_yy = u**3", rp.Polygon(STAR), 1)),
    "solve, steady, ball": (
        6000,
        "nodes",
        partial(steady, "u_xx + u_yy + u_zz = 1", rp.Disk(centre=(0, 0, 0)), 0),
    ),
    "solve, Burgers, line": (500, "nodes", partial(evolving, "u_t = 0.1*u_xx - u*u_x", rp.Box([(-1, 1)]))),
    "solve, wave, ring": (2500, "nodes", partial(evolving, "u_tt = u_xx + u_yy", rp.Annulus(0.2, 1))),
    "solve, heat, disk": (2500, "nodes", partial(evolving, "u_t = 0.1*(u_xx + u_yy)", rp.Disk())),
    "nodes, 2,000-sided polygon": (2500, "nodes", lambda n: rp.Polygon(STAR).nodes(n)),
    "nodes, ball": (6000, "nodes", lambda n: rp.Disk(centre=(0, 0, 0)).nodes(n)),
    "Equation.parse": (
        49,
        "terms",
        lambda n: rp.Equation.parse("u_t = 1" + "".join(f"+ 2*a{k}*u_x" for k in range(n))),
    ),
}


def growth(call):
    usual, unit, function = CALLS[call]

    def setup(size):
        for module in ["pyamg", "scipy.integrate", "rbfpde_lib.equations.solve"]:
            import_module(module)
        steady("u_xx = 1", rp.Box([(0, 1)]), 0, 200)  # xarray loads more on its first use
        return (size,)

    size = round(usual * scale)
    small, large = (
        problems.measure(function, setup=partial(setup, n), judge=lambda *_: {}, repeats=1)
        for n in (size, 10 * size)
    )
    row = {"size": f"{size:,} {unit}", "seconds": small["seconds"], "added_mb": small["added_mb"]}
    row |= {"tenfold_seconds": large["seconds"], "tenfold_added_mb": large["added_mb"]}
    return row | {"growth": large["seconds"] / small["seconds"]}


grown = run("growth", growth, [{"call": call} for call in CALLS])
grown

# %% [markdown]
# Ten times the size should take about ten times as long, with three exceptions that come from the methods.
# One interpolation system is a dense factorisation. A wave on finer nodes needs shorter steps. Diffusion
# takes explicit steps, whose number in the plane grows as the nodes do, until implicit steps are cheaper;
# their sparse factorisations grow as the power 1.5 of the nodes.
