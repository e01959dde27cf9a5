# %% [markdown]
# # Equations and forecasts from scattered sensors
#
# What does `rp.fit(method="equation")` recover with its defaults, and how well does it then forecast? The
# problems are those of Saha and Mukhopadhyay, "A Deep Learning Approach for Predicting Spatiotemporal
# Dynamics from Sparsely Observed Data", with a finite-element truth that shares no code with the solver.
#
# Every sequence has its own layout of sensors. The fit is told the domain and the boundary values, but not
# the terms or the order in time. Scores are means over the test sequences and over steps 10 to 200, against
# the noiseless truth. The method was developed on seeds 0 and 1; it is fitted here on seed 3 (4 for the
# speed map) and tested on 2.

# %% tags=["parameters"]
parts = ["forecasts", "bands", "shapes", "scarce", "maps", "placement", "unseen", "timing"]
equations = ["burgers_fisher", "wave"]
train = 20
test = 50
sites = 64
steps = 200
# Sensors and runs, at 10% noise.
scarce = [[64, 20], [64, 3], [64, 1], [32, 20], [32, 5], [20, 20], [20, 3], [12, 5]]
placed = 12  # sequences on which sensors are added
unseen = 6  # random equations
train_seed = 3
test_seed = 2
fresh = False  # True computes every case again
figures = "../../figures"

# %%
import time
import warnings
from functools import cache
from itertools import count, islice
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import xarray as xr

import rbfpde_lib as rp
from rbfpde_lib import problems, show
from rbfpde_lib.forecasting.scores import snr

show.check_parameters()
show.style()
warnings.filterwarnings("ignore", "Not reliable|The forecast diverges")  # the tables say so
folder = Path(figures)
folder.mkdir(parents=True, exist_ok=True)


def truth(equation, number, seed, **setting):
    return getattr(problems, equation)(number, steps=steps, seed=seed, **setting)


@cache
def fitted(equation, **options):
    training = truth(equation, train, train_seed)
    known = {"method": "equation", "domain": training.domain, "boundary": training.boundary}
    return problems.cached_fit(training.sensors(sites), fresh=fresh, **known, **options)[0]


def judged(found, true):
    """Whether the terms are exactly the true ones, and if so the worst coefficient's error in percent."""
    true = [rp.Equation.parse(each) if isinstance(each, str) else each for each in true]
    pairs = list(zip(found.values(), true, strict=True))
    exact = all(ours.structure == theirs.structure for ours, theirs in pairs)
    errors = [abs(a.terms.get(term, 0) / value - 1) for a, b in pairs for term, value in b.terms.items()]
    text = "; ".join(f"{ours:.4g}" for ours in found.values())
    return {"exact": exact, "worst_percent": 100 * max(errors) if exact else None, "found": text}


def study(part, function, cases):
    if part not in parts or not cases:
        return pd.DataFrame()
    table = problems.sweep(function, cases, name=f"sensors-{part}", fresh=fresh)
    table.to_csv(folder / f"sensors_{part}.csv", index=False, float_format="%.4g")
    return table


pd.set_option("display.max_colwidth", 200, "display.precision", 3)

# %% [markdown]
# ## The square
#
# Burgers-Fisher has 1% noise and is forecast from one frame; the wave has none and is forecast from three.
# "True equation" is the same state estimate and solver with the true coefficients, so the gap to it is what
# discovery costs. `snr_` is in dB, and `coverage_` is the share of true values in the 90% band.


# %%
def forecast_case(equation, forecaster):
    testing, frames = truth(equation, test, test_seed), 3 if equation == "wave" else 1
    if forecaster == "persistence":
        model, found = problems.Persistence(), {}
    elif forecaster == "true equation":
        model, found = fitted(equation, equations=testing.equations, refine=False), {}
    else:
        model = fitted(equation)
        found = {"reliable": model.discovery.reliable, **judged(model.equations, testing.equations)}
    return (
        problems.summary(problems.score(model, testing, history=frames, sites=sites, seed=test_seed)) | found
    )


rivals = {"burgers_fisher": ["persistence"], "wave": ["true equation", "persistence"]}
cases = [{"equation": e, "forecaster": name} for e in equations for name in ["discovered", *rivals[e]]]
forecasts = study("forecasts", forecast_case, cases)
forecasts

# %% [markdown]
# ## The linear method's band
#
# The same test for `method="linear"`, with a new layout in each sequence and with one network for all, which
# is what it is meant for. The study `neural_forecasts` has the neural method's.


# %%
def band_case(equation, layout):
    training, testing = truth(equation, train, train_seed), truth(equation, test, test_seed)
    fixed = problems.random_sites(training.domain, sites, np.random.default_rng(train_seed))
    where = fixed if layout == "fixed" else sites
    model = rp.fit(training.sensors(where), method="linear", domain=training.domain)
    frames = 3 if equation == "wave" else 1
    return problems.summary(problems.score(model, testing, history=frames, sites=where, seed=test_seed))


bands = study("bands", band_case, [{"equation": e, "layout": k} for e in equations for k in ("new", "fixed")])
bands

# %% [markdown]
# ## Other shapes
#
# The Burgers-Fisher model from the square, unchanged, on the disk and the annulus with the paper's other
# boundary values.


# %%
def shape_case(shape):
    setting = {"domain": getattr(problems, shape.upper()), "boundary": problems.sine_boundary}
    testing = truth("burgers_fisher", test, test_seed, **setting)
    return problems.summary(problems.score(fitted("burgers_fisher"), testing, sites=sites, seed=test_seed))


shapes = study("shapes", shape_case, [{"shape": "disk"}, {"shape": "annulus"}])
shapes

# %% [markdown]
# ## More noise, fewer sensors, fewer runs
#
# Burgers-Fisher at 10% noise, one fit a row.


# %%
def scarce_case(sensors, runs):
    training = truth("burgers_fisher", train, train_seed)[:runs]
    found = rp.discover(training.sensors(sensors, noise=0.1), domain=training.domain, boundary=0.0)
    return {"reliable": found.reliable, **judged(found.equations, training.equations)}


scarcity = study("scarce", scarce_case, [{"sensors": sensors, "runs": runs} for sensors, runs in scarce])
scarcity

# %% [markdown]
# ## A speed that varies, and a known source
#
# The wave's speed varies by 30% either way. The fit is told that `u_xx` and `u_yy` share a map, and nothing
# of its form. Then a source of known shape and unknown strength, 2 in truth, drives one Burgers-Fisher
# field.


# %%
def speed(points):
    return 0.1 * (1 + 0.3 * np.sin(2 * points[:, 0]) * np.cos(1.5 * points[:, 1]))


def source(t, points):
    return np.cos(4 * t) * np.exp(-4 * ((points - [0.3, -0.2]) ** 2).sum(axis=1))


def map_case(unknown):
    known = {"domain": problems.SQUARE, "boundary": 0.0}
    if unknown == "source":
        driven = truth(
            "burgers_fisher", min(train, 5), train_seed, source=lambda t, p: np.outer(source(t, p), [2, 0])
        )
        model = rp.fit(driven.sensors(sites), method="equation", forcing={"f": source}, **known)
        error, flat = abs(model.equations["u"].terms.get("f", 0) / 2 - 1), None
    else:
        varied = truth("wave", train, train_seed + 1, speed=speed)
        model = rp.fit(varied.sensors(sites), method="equation", varying=["u_xx", "u_yy"], **known)
        points = varied.points
        maps = {"true": speed(points), "recovered": np.sqrt(model.coefficient("u_xx", points))}
        error = np.sqrt(np.mean((maps["recovered"] / maps["true"] - 1) ** 2))
        flat = 100 * np.sqrt(np.mean((maps["true"].mean() / maps["true"] - 1) ** 2))
        show.fields(maps, points, label="wave speed", limits=(0.07, 0.13)).savefig(
            folder / "sensors_speed.png"
        )
    found = "; ".join(f"{equation:.4g}" for equation in model.equations.values())
    return {"error_percent": 100 * error, "constant_speed_percent": flat, "found": found}


recovered = study("maps", map_case, [{"unknown": "speed"}, {"unknown": "source"}])
plt.close("all")
recovered

# %% [markdown]
# ![The true and the recovered wave speed](../../figures/sensors_speed.png)
#
# ## The next sensors
#
# Burgers-Fisher is read once by 20 sensors. Six more go where `next_sensors` puts them, or at random (three
# draws), and read the same frame. The score is the domain's SNR over steps 10 to 100.


# %%
def placement_case(sequence):
    model, testing = fitted("burgers_fisher"), truth("burgers_fisher", test, test_seed)
    rng, ahead = np.random.default_rng([test_seed, sequence]), min(steps, 100)

    def read(points):
        frame = testing.at(sequence, points).isel(t=[0])
        return frame + xr.DataArray(rng.normal(0, 0.01, len(points)), dims="site")

    def score(*added):
        history = xr.concat([first, *map(read, added)], "site")
        forecast = model.forecast(history, ahead, at=testing.points)
        return float(snr(testing.at(sequence, testing.points), forecast)[9:].mean())

    first = read(problems.random_sites(testing.domain, 20, rng))
    chosen = score(model.next_sensors(first, ahead, 6))
    return {
        "none": score(),
        "random": np.mean([score(testing.domain.sample(6, rng)) for _ in range(3)]),
        "chosen": chosen,
    }


placement = study("placement", placement_case, [{"sequence": k} for k in range(placed)])
if len(placement):
    lead = placement.chosen - placement.random
    print(placement[["none", "random", "chosen"]].mean().round(1).to_string())
    print(f"Chosen leads by {lead.mean():.1f} ± {lead.sem():.1f} dB, in {(lead > 0).sum()} of {len(lead)}.")

# %% [markdown]
# ## Equations that the method was not developed on
#
# The first one-dimensional equations that `problems.random_pde` gives from seed 1000 on. One run is read by
# 40 sensors with 1% noise, and `rp.discover` is told neither the domain nor that it is periodic.


# %%
def unseen_case(seed):
    case, rng = problems.random_pde(seed), np.random.default_rng(seed)
    chosen = ((np.arange(40) + rng.uniform(0.15, 0.85, 40)) * case.data.sizes["x"] / 40).astype(int)
    readings = case.data.isel(x=xr.DataArray(np.unique(chosen), dims="site"))
    found = rp.discover(problems.add_noise(readings, 0.01, rng))
    true = "; ".join(f"{equation:.4g}" for equation in case.equations.values())
    return {"reliable": found.reliable, **judged(found.equations, case.equations.values()), "true": true}


seeds = (seed for seed in count(1000) if "y" not in problems.random_pde(seed).data.dims)
strangers = study(
    "unseen", unseen_case, [{"seed": seed} for seed in islice(seeds, unseen * ("unseen" in parts))]
)
strangers

# %% [markdown]
# ## Time
#
# Wall-clock seconds for one fit, and the median over five forecasts of 200 steps at the sensors. Run this
# part on an idle machine, with `fresh=True`.


# %%
def timing_case(equation):
    training, frames = truth(equation, train, train_seed), 3 if equation == "wave" else 1
    runs, histories = training.sensors(sites), truth(equation, test, test_seed)[:5].sensors(sites)
    clock = [time.perf_counter()]
    model = rp.fit(runs, method="equation", domain=training.domain, boundary=training.boundary)
    clock.append(time.perf_counter())
    for history in histories:
        model.forecast(history.isel(t=slice(frames)), steps)
        clock.append(time.perf_counter())
    return {"fit_s": clock[1] - clock[0], "forecast_s": np.median(np.diff(clock[1:]))}


timing = study("timing", timing_case, [{"equation": equation} for equation in equations])
timing
