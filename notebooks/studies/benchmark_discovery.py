# %% [markdown]
# # Discovery on a grid, beside its peers
#
# `rp.discover` runs here beside PySINDy's weak form and the `epde` package, on the same data, cores and
# precision, and then on ever larger fields. Each contender is timed in a fresh process, and all of our
# automatic choices count in our time. A result is **right** if it has exactly the true terms, and its
# **error** is that of its worst coefficient. "100% noise" has the standard deviation of the clean field.
#
# The Burgers, KdV and Kuramoto-Sivashinsky files are from Rudy et al., through PySINDy (MIT). The peers come
# with `pip install -e ".[benchmark]"`. Each part writes its own `benchmark_discovery_<part>.csv`, so parts
# can be run one at a time. Time them on a quiet machine.

# %% tags=["parameters"]
parts = ["weak", "epde", "scale"]  # the timings; "noise" and "cluster" need no quiet machine
peers = ["pysindy", "epde"]
cases = ["burgers", "kdv", "kuramoto_sivashinsky", "wave_2d"]
level = 0.5  # of the noise in "weak" and "scale"
repeats = 3
epde_cases = {"burgers": [0, 1], "kdv": [0]}  # clean files, each with the seeds of its searches
population = 7
epochs = 50
shapes = [[101, 101, 101], [216, 216, 216], [500, 256, 256]]  # of the wave in "scale": frames, x, y
cluster_shape = [1000, 400, 400]
worker_memory = "600MB"
draws = 10  # of the noise for PySINDy in "noise"
first_seed = 1000
accuracy = "../../figures/discovery_noise.csv"  # the accuracy study's table
fresh = False  # True ignores the noise draws that are kept from an earlier run
figures = "../../figures"

# %%
import io
import resource
import warnings
from contextlib import redirect_stdout
from functools import cache, lru_cache, partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from IPython.display import display

import rbfpde_lib as rp
from rbfpde_lib import problems, show

show.check_parameters()
if unknown := set(parts) - {"weak", "epde", "scale", "noise", "cluster"} | set(peers) - {"pysindy", "epde"}:
    raise ValueError(f"There is no part or peer {sorted(unknown)}.")
if absent := [peer for peer in peers if not find_spec(peer)]:
    raise ValueError(
        f'{absent} is not installed. Run pip install -e ".[benchmark]", or leave it out of peers.'
    )
print(problems.hardware())

# %%
TRUTH = {
    "burgers": "u_t = -u*u_x + 0.1*u_xx",
    "kdv": "u_t = -6*u*u_x - u_xxx",
    "kuramoto_sivashinsky": "u_t = -u*u_x - u_xx - u_xxxx",
    "wave_2d": "u_tt = u_xx + u_yy",
}


def clean(case):
    return problems.wave_2d().data if case == "wave_2d" else rp.load_example(case)


def mark(equations, case):
    """Whether any of some equations is right, whichever term is its left side, and the least error."""
    true, errors = rp.Equation.parse(TRUTH[case]), []
    for equation in equations:
        if equation.structure == true.structure:
            terms = equation.solved_for(true.target).terms
            errors.append(max(abs(terms[name] / value - 1) for name, value in true.terms.items()))
    return {"right": bool(errors), "error": min(errors, default=np.nan)}


def keep(rows, part, by=None):
    """Saves a table. With `by`, each row also gets its time and memory over those of ours on that case."""
    table = pd.DataFrame(rows)
    for ratio, column in {"time_ratio": "seconds", "memory_ratio": "added_mb"}.items() if by else ():
        table[ratio] = table[column] / table.groupby(by)[column].transform("first")
    Path(figures).mkdir(parents=True, exist_ok=True)
    table.to_csv(Path(figures, f"benchmark_discovery_{part}.csv"), index=False, float_format="%.4g")
    display(table.round(4))
    return table


# %% [markdown]
# ## The default against one weak-form fit of PySINDy
#
# PySINDy gets the best settings that we know, chosen for each file with the answer in view: the order in
# time, the windows, and a library of $u$, $u^2$ and their derivatives, which is ten or twelve terms. Its time
# covers building that library, which places the windows, and one fit. Ours is given nothing, and searches 56
# terms in one dimension and 204 on the wave. `added_mb` is the peak memory above that of the loaded data.


# %%
def sindy_library(data, case, seed):
    import pysindy

    axes = [data[dim].values for dim in ("x", "y", "t") if dim in data.dims]
    np.random.seed(seed)  # noqa: NPY002  PySINDy places its windows with the global generator
    return pysindy.WeakPDELibrary(
        function_library=pysindy.PolynomialLibrary(degree=1, include_bias=False),
        spatiotemporal_grid=np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1),
        include_interaction=False,
        derivative_order=2 if case == "wave_2d" else 4,
        K=500 if case == "wave_2d" else 1000,
        H_xt=np.array([np.ptp(axis) for axis in axes]) / (20 if case == "kuramoto_sivashinsky" else 10),
        p=8 if case == "kdv" else 4,
    )


def sindy_fits(library, records, case, thresholds):
    """For each record, the equation at each threshold. Several records share one pass over the windows."""
    import pysindy

    u = np.stack([data.u.transpose(..., "t").values for data in records], axis=-1)
    columns = np.asarray(library.fit_transform(np.concatenate([u, u**2], axis=-1)))
    columns = columns.reshape(len(columns), -1, len(records))
    sides = library.convert_u_dot_integral(np.gradient(u, records[0].t, axis=-2) if case == "wave_2d" else u)
    ways = ["", *("_" + "x" * way[0] + "y" * sum(way[1:]) for way in library.multiindices)]
    # The only derivative of the square in any true equation is (u^2)_x = 2 u u_x. The others are just named.
    terms = [t for way in ways for t in (f"u{way}", "2*u*u_x" if way == "_x" else f"square{way}")]

    def fit(k, threshold):
        cut = threshold * np.linalg.norm(sides[:, k])
        optimiser = pysindy.STLSQ(threshold=cut, alpha=1e-5, normalize_columns=True)
        with warnings.catch_warnings(action="ignore"):  # that no term is left
            (values,) = optimiser.fit(columns[..., k], sides[:, [k]]).coef_
        right = " + ".join(f"({value})*{term}" for value, term in zip(values, terms, strict=True) if value)
        return rp.Equation.parse(f"{TRUTH[case].split()[0]} = {right or 0}")

    return [[fit(k, threshold) for threshold in thresholds] for k in range(len(records))]


def ready(make, *modules):
    """What no contender is timed on: imports and data."""
    for module in modules:
        import_module(module)
    return (make(),)


def noisy(case):
    return problems.add_noise(clean(case), level, first_seed)


def by_sindy(data, case):
    return sindy_fits(sindy_library(data, case, first_seed), [data], case, [0.158])[0]


def by_us(data, case, **options):
    return [rp.discover(data, **options).equations["u"]]


OURS = ["rbfpde_lib.discovery.weak", "rbfpde_lib.discovery.epde", "rbfpde_lib.discovery.posedness"]
if "weak" in parts:
    contenders = {"rbfpde": (by_us, OURS)} | (
        {"pysindy": (by_sindy, ["pysindy"])} if "pysindy" in peers else {}
    )
    rows = [
        {"case": case, "contender": name}
        | problems.measure(
            partial(work, case=case),
            setup=partial(ready, partial(noisy, case), *modules),
            judge=lambda equations, data, case=case: mark(equations, case),
            repeats=repeats,
        )
        for case in cases
        for name, (work, modules) in contenders.items()
    ]
    weak_table = keep(rows, "weak", by="case")

# %% [markdown]
# ## The most noise that each can bear
#
# A method's **limit** is the highest level at which, as at all lower ones tried, nine draws in ten are right.
# Ours comes from the [accuracy study](discovery_accuracy.ipynb), whose twenty draws include these. PySINDy
# is fitted at many thresholds. It then gets the single one that is best over all the files, by the product of
# its limits, and for comparison the best for each file.

# %%
LEVELS = [0.1, 0.25, 0.5, 0.75, 1.0, 1.5, 2.0, 3.0, 4.0]
THRESHOLDS = [0.05, 0.08, 0.1, 0.126, 0.158, 0.2, 0.25, 0.32, 0.4, 0.5]
loaded = cache(clean)


@lru_cache(maxsize=1)
def shared_library(case, seed):
    return sindy_library(loaded(case), case, seed)


def sindy_draw(case, seed):
    records = [problems.add_noise(loaded(case), noise, seed) for noise in LEVELS]
    fits = sindy_fits(shared_library(case, seed // 5), records, case, THRESHOLDS)
    return [
        {"level": noise, "threshold": threshold, "right": mark([equation], case)["right"]}
        for noise, row in zip(LEVELS, fits, strict=True)
        for threshold, equation in zip(THRESHOLDS, row, strict=True)
    ]


def limit(shares):
    """Of shares that are right, indexed by ascending level."""
    borne = shares.index.get_level_values("level")[(shares >= 0.9).cummin()]
    return max(borne, default=0.0)


if "noise" in parts and "pysindy" in peers:
    plan = [{"case": case, "seed": first_seed + k} for case in cases for k in range(draws)]
    shares = problems.sweep(sindy_draw, plan, name="benchmark-noise", fresh=fresh)
    shares = shares.groupby(["case", "threshold", "level"]).right.mean()
    limits = shares.groupby(["case", "threshold"]).agg(limit).unstack()
    single = limits.prod().idxmax()
    ours = pd.read_csv(accuracy, index_col=["case", "level"]).eval("successes / draws")
    table = pd.DataFrame({"rbfpde": ours.groupby("case").agg(limit), "pysindy": limits[single]}).loc[cases]
    table = table.assign(ratio=table.rbfpde / table.pysindy, threshold=single, pysindy_draws=draws)
    table = table.assign(pysindy_tuned=limits.max(axis=1), tuned_threshold=limits.idxmax(axis=1))
    noise_table = keep(table.reset_index(), "noise")

# %% [markdown]
# ## `method="epde"` against the `epde` package
#
# Both get the same population, epochs, number of terms and factors, and derivatives up to the third in space
# and the first in time, from polynomials on nine points. Ours searches once for each of its five sparsity
# constants, and must choose one equation. The package returns a front and makes no choice, so it counts as
# right if any equation there is, whichever term is on the left, and with its constant ignored.


# %%
def by_epde(data, case, seed):
    import epde

    np.random.seed(seed)  # noqa: NPY002
    u = data.u.transpose("t", "x")
    with redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
        search = epde.EpdeSearch(
            boundary=[size // 10 for size in u.shape], coordinate_tensors=np.meshgrid(u.t, u.x, indexing="ij")
        )
        search.set_preprocessor(default_preprocessor_type="poly", preprocessor_kwargs={"mp_poolsize": 1})
        search.set_moeadd_params(population_size=population, training_epochs=epochs)
        search.fit(
            u.values,
            max_deriv_order=(1, 3),
            equation_terms_max_number=5,
            equation_factors_max_number={"factors_num": [1, 2], "probas": [0.65, 0.35]},
            eq_sparsity_interval=(1e-6, 1e-1),
        )
    return [translate(system.vals["u"]) for system in search.equations(only_print=False)[0]]


def translate(equation):
    names = {"u": "u", "du/dx0": "u_t", "du/dx1": "u_x", "d^2u/dx1^2": "u_xx", "d^3u/dx1^3": "u_xxx"}
    terms = ["*".join(names[factor.label] for factor in term.structure) for term in equation.structure]
    left = terms.pop(equation.target_idx)
    right = [f"({value})*{term}" for value, term in zip(equation.weights_final, terms, strict=False) if value]
    return rp.Equation.parse(f"{left} = {' + '.join(right) or 0}")


if "epde" in parts:
    same = {"population": population, "epochs": epochs, "size": 4, "order": 1, "space_order": 3}
    contenders = {"rbfpde": (partial(by_us, method="epde", **same), OURS, repeats)}
    contenders |= {"epde": (by_epde, ["epde"], 1)} if "epde" in peers else {}
    rows = [
        {"case": case, "seed": seed, "contender": name}
        | problems.measure(
            partial(work, case=case, seed=seed),
            setup=partial(ready, partial(clean, case), *modules),
            judge=lambda equations, data, case=case: mark(equations, case),
            repeats=runs,
        )
        for case, seeds in epde_cases.items()
        for seed in seeds
        for name, (work, modules, runs) in contenders.items()
    ]
    epde_table = keep(rows, "epde", by=["case", "seed"])

# %% [markdown]
# ## Larger fields
#
# Both methods, and the whole discover template from a NetCDF file to its report, on finer grids of the same
# wave. `method="epde"` gets 5% noise. The template's memory is that of its kernel.


# %%
def wave(shape, noise):
    return problems.add_noise(problems.wave_2d(shape[1], frames=shape[0]).data, noise, first_seed)


def by_template(path):
    from rbfpde_lib.show.report import report

    report("discover", str(path), path.parent, {})
    return rp.Discovery.from_json(path.with_name("equations.json").read_text()).equations.values()


def template_marks(equations, path):
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    own = {
        "cpu_seconds": usage.ru_utime + usage.ru_stime,
        "added_mb": np.nan,
        "peak_mb": usage.ru_maxrss / 1e3,
    }
    return own | mark(equations, "wave_2d")


if "scale" in parts:
    rows = []
    for shape in shapes:
        size = {"shape": " x ".join(map(str, shape)), "field_mb": 8e-6 * np.prod(shape)}
        for method, noise in {"weak": level, "epde": 0.05}.items():
            row = problems.measure(
                partial(by_us, case="wave_2d", method=method),
                setup=partial(ready, partial(wave, shape, noise), *OURS),
                judge=lambda equations, data: mark(equations, "wave_2d"),
                repeats=1,
            )
            rows.append(size | {"call": method} | row)
        with TemporaryDirectory() as folder:
            wave(shape, level).to_netcdf(path := Path(folder, "wave.nc"))
            setup = partial(ready, partial(Path, path), "rbfpde_lib.show.report")
            row = problems.measure(by_template, setup=setup, judge=template_marks, repeats=1)
            rows.append(size | {"call": "template"} | row)
    scale_table = keep(rows, "scale")

# %% [markdown]
# ## A file larger than the cluster's memory
#
# A noisy wave is written to a NetCDF file. Two worker processes, which Dask stops if they pass their memory
# limit, then read it for `rp.discover`, although it is larger than both limits together. `peak_mb` is that of
# the calling process, which holds the tiles.


# %%
def frames(t, x, seed):
    """Standing waves, short enough for any tile to hold several, with noise of 0.1."""
    waves = [(9, 17), (21, 8), (14, 25), (30, 19), (6, 33)]
    u = np.random.default_rng(seed).normal(0, 0.1, (len(t), len(x), len(x)))
    for a, b in waves:
        u += np.multiply.outer(np.cos(np.hypot(a, b) * t + a), np.outer(np.sin(a * x), np.sin(b * x)))
    return u


def on_cluster(path, address):
    from distributed import Client

    with Client(address):
        return by_us(rp.read(path, chunks={"t": 20}), "wave_2d")


if "cluster" in parts:
    import dask.array
    from distributed import LocalCluster

    t, x = np.linspace(0, 2, cluster_shape[0]), np.linspace(0, 2, cluster_shape[1])
    blocks = [
        dask.array.from_delayed(dask.delayed(frames)(part, x, k), (len(part), len(x), len(x)), float)
        for k, part in enumerate(np.array_split(t, len(t) // 20))
    ]
    field = problems.fields.grid_dataset({"t": t, "x": x, "y": x}, u=dask.array.concatenate(blocks))
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "memory_limit": worker_memory}
    with TemporaryDirectory() as folder:
        with dask.config.set(scheduler="synchronous"):  # only one process can write a NetCDF file
            field.to_netcdf(path := Path(folder, "wave.nc"))
        size = {"file_mb": path.stat().st_size / 1e6, "workers": 2, "worker_memory": worker_memory}
        with LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster:
            row = problems.measure(
                on_cluster,
                setup=partial(tuple, (path, cluster.scheduler_address)),
                judge=lambda equations, *_: mark(equations, "wave_2d"),
                repeats=1,
            )
    cluster_table = keep([size | {key: row[key] for key in ("peak_mb", "right", "error")}], "cluster")
