# %% [markdown]
# # A forecast from your sensors
#
# This report fits a model to sensor readings, tests it on readings that it hasn't seen, and forecasts the
# field at the sensors and between them. It saves `forecast.nc`, `forecast.csv` and `model.safetensors`.

# %% tags=["parameters"]
data = ""  # a file of readings; empty for simulated sensors
out = "out"  # the folder for the forecast and the model

# How to read the file (see rp.read). Usual names need none of these.
time = None  # the column or variable that holds the time
coords = None  # those that hold the positions, such as "east,north"
values = None  # those that hold the readings
site = None  # the column that names each sensor
sites = None  # a second table, with each sensor's position
axes = None  # the order of a bare array's axes, such as "x,y,t"
missing = None  # numbers that stand for no reading
time_units = None  # what times written as numbers count, such as "hours since 2024-01-01"
dayfirst = None  # True if 01/02/2020 is in February
decimal = None  # "," for decimal commas
sheet = 0  # of an Excel file
encoding = "utf-8-sig"

# How to forecast (see rp.fit).
steps = None  # how many time steps ahead; None is 24, or 100 for the simulation
at = None  # points to save the forecast at, such as [[0.1, 0.5], [0.2, 0.5]]; None for the sensors
method = "auto"  # or "linear", "equation", "neural"
order = None  # how many frames make a state; None finds it
bounds = None  # the domain, if it is a box that you know, such as [[0, 1], [0, 2]]
boundary = None  # the field's value on that box's sides, or "periodic"
seed = 0
runs = 4  # how many simulated runs to learn from

# %%
import warnings
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import rbfpde_lib as rp
from rbfpde_lib import problems, show
from rbfpde_lib.data.files import staged
from rbfpde_lib.data.layout import Chart, as_sensors, field_names
from rbfpde_lib.data.write import write_csv, write_netcdf
from rbfpde_lib.forecasting.backtest import backtest, left_out
from rbfpde_lib.forecasting.model import checked_places
from rbfpde_lib.rbf.plane import on_plane

show.check_parameters()
show.style()
show.say_warnings()
if steps is None:
    steps = 24 if data else 100

# %% [markdown]
# ## The readings

# %%
if data:
    layout = {"time": time, "coords": coords, "values": values, "site": site, "sites": sites, "axes": axes}
    writing = {"missing": missing, "dayfirst": dayfirst, "decimal": decimal, "sheet": sheet}
    record = as_sensors(rp.read(data, **layout, **writing, time_units=time_units, encoding=encoding))
    if (count := record.sizes["t"]) < 14:
        raise ValueError(f"The file has {count} times, too few to fit a model and test it. Give at least 14.")
    known = {"domain": bounds and rp.Box(bounds), "boundary": boundary}
    training, history, sequel = record.isel(t=slice(int(0.7 * record.sizes["t"]))), record, None
    show.say(f"File: {Path(data).name}. The tests fit on its first 70% and forecast the rest.")
else:
    truth = problems.burgers_fisher(runs + 1, seed=seed)
    *training, record = truth.sensors(problems.random_sites(truth.domain, 64, np.random.default_rng(seed)))
    known = {"domain": truth.domain, "boundary": truth.boundary}
    history, sequel = record.isel(t=slice(20)), record.isel(t=slice(20, None))
    show.say(
        f"No file was given, so these are simulated sensors with 1% noise. The model learns from {runs} "
        "runs, and is tested on one more, shown here. It is not told the equations behind them:"
    )
    show.equations(map(rp.Equation.parse, truth.equations))

names, chart = field_names(record), Chart.of(record)
checked_places(history, chart, steps, at, on_plane(chart, known["domain"], None)[0])  # before the long wait
first, last = (f"{t:.6g}" if isinstance(t, float) else str(t) for t in record.indexes["t"][[0, -1]])
show.say(f"{record.sizes['site']:,} sensors and {record.sizes['t']:,} times, from {first} to {last}.")
for name in names:
    u = record[name]
    dead, stuck = (u.count("t") == 0).sum().item(), (u.max("t") == u.min("t")).sum().item()
    faults = f" Sensors with no reading: {dead}. Sensors that never change: {stuck}." if dead or stuck else ""
    show.say(
        f"{name} runs from {u.min():.4g} to {u.max():.4g}, with {u.isnull().mean():.1%} missing.{faults}"
    )
    show.network(record, name)
    plt.show()

# %% [markdown]
# ## The model
#
# Unless a method is named, each one forecasts a held-out part of the data, and the best is kept. The error is
# relative to the readings' standard deviation: 0 is perfect, and 1 is about what guessing their mean gives.

# %%
trial = rp.fit(training, method=method, order=order, seed=seed, **known)
settings = {"method": trial.method, "order": order, "seed": seed, **known}
# A linear model belongs to its stations and gains from every frame. An equation belongs to neither.
refit = trial.method != "equation"
model = rp.fit(record, **settings) if data and refit else trial
show.say(f'The method is "{model.method}".')
if trial.comparison:
    show.table(pd.DataFrame(trial.comparison).set_index("method"))

# %% [markdown]
# ## How far to trust it
#
# The model forecasts readings that it was not fitted on, from many starting times. It should beat
# persistence, which repeats the last reading, and the mean. A tuned vector autoregression (VAR) is a strong
# standard method, but it forecasts only at the sensors. On the right, an honest band stays near the grey
# stripe.

# %%
leads = max(min(steps, record.sizes["t"] // 7 if data else record.sizes["t"] // 2), 1)
origins = {"linear": 60 if record.sizes["site"] < 10_000 else 12, "neural": 12, "equation": 2}[model.method]
scores = backtest(trial, training, record, leads, origins=origins)
rmse = np.sqrt((scores["rmse"] ** 2).mean("lead", skipna=True)).to_pandas()
for name in names:
    own, naive, var = rmse[name][["model", "persistence", "tuned VAR"]]
    covered = scores["coverage"].sel(variable=name).mean().item()
    show.say(
        f"{name}: over 1 to {leads} steps ahead the RMS error is {own:.3g}, against {naive:.3g} for "
        f"persistence and {var:.3g} for the tuned VAR. The 90% band held {covered:.0%} of the readings."
    )
    if not own < naive:
        show.say(
            f"The model does not beat persistence for {name}. The last reading is as good a forecast.",
            alarm=True,
        )
    elif not own < 0.97 * rmse[name]["mean"]:
        show.say(f"The model hardly beats each sensor's mean for {name}, if at all.", alarm=True)
    if not own < 1000 * naive + 1e-9 * abs(record[name]).max():
        show.say(f"Some test forecasts of {name} diverged.", alarm=True)
    elif covered < 0.8:
        show.say(f"The band of {name} is too narrow: expect larger errors than it shows.", alarm=True)
    show.errors_by_lead(scores, record, name)
    plt.show()
if leads < steps:
    show.say(f"The record is too short to test more than {leads} of the {steps} steps.")

# %% [markdown]
# ### Between the sensors
#
# Some sensors are removed, and the model forecasts what they read. Unless it is an equation, which holds
# nothing about any one sensor, it is first fitted again without them.
# Expect errors of this size at places that have no sensor.

# %%
alive = np.flatnonzero(record[names[0]].count("t") > 0)
hidden = np.sort(np.random.default_rng(seed).permutation(alive)[: min(len(alive) // 6, 10)]).tolist()
if hidden:
    fewer = training.drop_isel(site=hidden) if data else [run.drop_isel(site=hidden) for run in training]
    unseen = left_out(
        rp.fit(fewer, **settings) if refit else trial, fewer, record, hidden, leads, origins=origins // 2
    )
    for name in names:
        errors = unseen["rmse"].sel(variable=name).to_pandas().T
        own, nearest = np.sqrt((errors**2).mean())
        errors.columns = ["RMS error of the model", "of the nearest sensor's last reading"]
        errors["% in the 90% band"] = 100 * unseen["coverage"].sel(variable=name).values
        covered = errors["% in the 90% band"].mean()
        show.say(
            f"{name}: at the left-out sensors the RMS error is {own:.3g}, against {nearest:.3g} "
            f"for the nearest sensor's last reading. The 90% band held {covered:.0f}% of the readings."
        )
        if covered < 80:
            show.say(f"Between the sensors, the band of {name} is too narrow in places.", alarm=True)
        show.table(errors.set_axis(pd.Index(record["site"].values[hidden], name="sensor")))
else:
    show.say(
        "There are too few sensors to leave any out, so the forecast between them is untested.", alarm=True
    )

# %% [markdown]
# ## The forecast

# %%
ahead = model.forecast(history, steps)
if model.method == "equation":
    show.say("The forecast solves these equations, which were found from the readings:")
    show.equations(model.equations.values())
with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # any divergence was reported above
    field = show.between(model, history, steps)
    saved = ahead if at is None else model.forecast(history, steps, at=at)
for name in names:
    show.series(history, ahead, name, truth=sequel and sequel.isel(t=slice(steps)))
    if field is not None:
        show.maps(field, history, name)
    plt.show()

# %%
with staged(out) as folder:  # all three replace the earlier ones, or none does
    write_netcdf(saved, folder / "forecast.nc")
    write_csv(saved, folder / "forecast.csv")
    model.save(folder / "model.safetensors")

# %% [markdown]
# The saved forecast holds each variable and its standard deviation, whose name ends in `_std`. To forecast
# from new readings without fitting again, call `rp.load("model.safetensors").forecast(rp.read("new.csv"),
# steps=24)`.
