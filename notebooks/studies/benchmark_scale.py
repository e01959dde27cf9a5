# %% [markdown]
# # From a file to a forecast, at scale
#
# How do time and memory grow with the number of sensors, the number of frames and the size of a grid? Each
# record below goes through `rp.read`, `rp.fit`, `forecast`, `save` and `rp.load`, and then through the whole
# forecast template. Every case runs in a process of its own, and finished cases are kept.
#
# The records are random weather: waves that drift, fade and are stirred up at random, read with 2% noise.
# Sensors miss 1% of their readings and come as a long CSV table. Grids come as NetCDF.

# %% tags=["parameters"]
# The frames, then the sensors or the sides of a grid.
records = {
    "sensors": [400, 30],
    "10x sensors": [400, 300],
    "10x frames": [4000, 30],
    "grid": [100, 32, 32],
    "10x grid": [100, 100, 102],
    "5,000 sensors": [400, 5000],
    "100,000 frames": [100_000, 30],
    "256 x 256 x 500": [500, 256, 256],
}
parts = ["calls", "template", "auto"]
auto_records = ["sensors", "5,000 sensors", "100,000 frames", "256 x 256 x 500"]  # a large one takes minutes
seed = 0
fresh = False  # True ignores results that are kept from an earlier run
figures = "../../figures"

# %%
import threading
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import joblib
import numpy as np
import pandas as pd
import psutil
import xarray as xr
from scipy.signal import lfilter

import rbfpde_lib as rp
from rbfpde_lib import problems, show
from rbfpde_lib.data.files import atomic, cache_folder
from rbfpde_lib.show.report import report

show.check_parameters()
print(problems.hardware())
STEPS = 24


# %%
def weather(shape, seed):
    """A Dataset of the given shape, and the noiseless frames that follow it."""
    rng, (frames, *sides) = np.random.default_rng(seed), shape
    axes = [np.linspace(0, 1, side) for side in sides]
    points = np.reshape(np.meshgrid(*axes, indexing="ij"), (2, -1)) if sides[1:] else rng.random((2, *sides))
    waves = 4 * rng.standard_normal((40, 2))
    factors = np.exp(-0.01 - 1e-3 * (waves**2).sum(axis=1) - 1j * waves @ [0.04, 0.02])
    kicks = rng.standard_normal((40, 2 * (frames + STEPS + 100))).view(complex)
    sizes = np.transpose([lfilter([1], [1, -f], kick)[100:] for f, kick in zip(factors, kicks, strict=True)])
    u = (sizes.astype("complex64") @ np.exp(1j * waves @ points).astype("complex64")).real
    u, future = np.split(u / u.std(), [frames])
    u += 0.02 * rng.standard_normal(u.shape, "float32")
    t = pd.date_range("2024-01-01", periods=frames, freq="10min")
    if sides[1:]:
        return xr.Dataset(
            {"u": (("t", "x", "y"), u.reshape(shape))}, {"t": t, "x": axes[0], "y": axes[1]}
        ), future
    u[rng.random(u.shape) < 0.01] = np.nan
    places = {
        "site": np.arange(sides[0]),
        "x": ("site", points[0].round(5)),
        "y": ("site", points[1].round(5)),
    }
    return xr.Dataset({"u": (("t", "site"), u)}, {"t": t, **places}), future


def written(shape, seed):
    """The record's file, which is kept in the cache, and the frames that follow it."""
    data, future = weather(shape, seed)
    name = "-".join(map(str, [*shape, seed, joblib.hash(future)]))
    file = cache_folder("scale", name + (".csv" if "site" in data.dims else ".nc"))
    if not file.exists():
        with atomic(file) as draft:
            data.to_dataframe().to_csv(draft) if "site" in data.dims else data.to_netcdf(draft)
    return file, future


# %% [markdown]
# ## The calls
#
# The method is the linear one, the only one that works on every sensor.
# Times are in seconds, and `peak_mb` is the whole process's. `error` is the forecast's RMS error over 24
# steps, against the noiseless field, and `persistence` is that of the last frame. One forecast is one sample,
# so they show only that the result makes sense.


# %%
def calls(file, future, method, out):
    seconds = {}

    def timed(name, call, *arguments, **options):
        start = time.perf_counter()
        result = call(*arguments, **options)
        seconds[name] = time.perf_counter() - start
        return result

    data = timed("read", rp.read, file)
    model = timed("fit", rp.fit, data, method=method)
    ahead = timed("forecast", model.forecast, data, STEPS)
    timed("save", model.save, saved := out / "model.safetensors")
    timed("load", rp.load, saved)
    return seconds | {
        "chosen": model.method,
        "model_mb": saved.stat().st_size / 1e6,
        "error": np.sqrt(np.mean((ahead["u"].values - future) ** 2)),
        "persistence": np.sqrt(np.nanmean((data["u"][-1].values.ravel() - future) ** 2)),
    }


def template(file, future, method, out):
    """The notebook runs in a child process, whose memory is sampled."""
    peaks, done = [0], threading.Event()

    def watch():
        while not done.wait(0.05):
            with suppress(psutil.Error):
                family = [psutil.Process(), *psutil.Process().children()]
                peaks.append(sum(process.memory_info().rss for process in family))

    threading.Thread(target=watch, daemon=True).start()
    report("forecast", str(file), out, {"method": method})
    done.set()
    return {"peak_mb": max(peaks) / 1e6}


def imported():
    """Loads the calls before the clock starts."""
    rp.read, rp.fit, rp.load
    return ()


def case(part, record, shape, method, seed):
    file, future = written(shape, seed)
    work = template if part == "template" else calls
    with TemporaryDirectory() as out:
        row = problems.measure(
            lambda: work(file, future, method, Path(out)), setup=imported, judge=dict, repeats=1
        )
    return {name: value for name, value in row.items() if name not in ("cpu_seconds", "added_mb")}


def study(part, method, names):
    if part not in parts:
        return None
    cases = [{"part": part, "record": r, "shape": records[r], "method": method, "seed": seed} for r in names]
    table = problems.sweep(case, cases, name="benchmark_scale", fresh=fresh).set_index("record")
    table.insert(0, "readings", table.pop("shape").map(np.prod))
    table = table.drop(columns=["part", "seed"])
    Path(figures).mkdir(parents=True, exist_ok=True)
    table.to_csv(Path(figures, f"benchmark_scale_{part}.csv"), float_format="%.3g")
    return table.round(2)


call_times = study("calls", "linear", records)
call_times

# %% [markdown]
# ## The template
#
# A report fits three models: to the first 70% of the record, to the whole, and with some sensors left out. It
# back-tests two of them, draws its pictures and writes its files. The time includes starting its kernel.

# %%
template_times = study("template", "linear", records)
template_times

# %% [markdown]
# ## The default method
#
# With `method="auto"`, `rp.fit` also looks for an equation and gives a network a short training. Both work on
# a few hundred of the sensors, so their cost follows the field's difficulty more than the record's size. The
# template makes this choice once, so it takes about this much longer by default.

# %%
auto_times = study("auto", "auto", auto_records)
auto_times

# %% [markdown]
# Ten times the data should cost at most ten times the time and memory. It costs less wherever a fixed part
# dominates: the linear method keeps 64 components and samples a long record. `docs/your-data.md` gives the
# sizes past which a record is refused.
