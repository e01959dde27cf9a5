# %% [markdown]
# # An equation for the sea surface
#
# Maslyaev, Hvatov and Kalyuzhnaya, in "Data-Driven Partial Differential Equations Discovery Approach for the
# Noised Multi-dimensional Data", find an equation for the sea-surface height in a patch of the Barents Sea,
# and solve it from two frames and boundary values. **Does such an equation predict hours that it hasn't seen,
# and does it beat a forecast that uses no equation?**
#
# We don't have their field. In its place stand 67 hours of the southern North Sea from a MIKE model (DHI,
# BSD-3 licence). Both methods see the first 43 hours of a patch, with their default options. Each equation is
# then solved for the last 24, with the true heights on all four edges.

# %% tags=["parameters"]
patches = {  # west, east, south and north, in degrees; each must be all water
    "Open sea": [2.0, 5.0, 53.6, 55.0],
    "German Bight": [5.0, 7.5, 54.0, 55.0],
    "Southern Bight": [2.2, 4.0, 52.2, 53.6],
}
methods = ["epde", "weak"]
seeds = 20  # of the search; the data is the same in all
held_out = 24  # hours
size = 21  # grid points along each side of a patch
fresh = False  # True ignores results that are kept from an earlier run
figures = "../../figures"

# %%
from functools import cache
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import xarray as xr

import rbfpde_lib as rp
from rbfpde_lib import problems, show

show.check_parameters()
show.style()
Path(figures).mkdir(parents=True, exist_ok=True)
sea = rp.load_example("north_sea")["surface_elevation"]

# %% [markdown]
# ## The patches
#
# The model's elements are scattered, and the paper's method needs a grid, so we interpolate each frame. The
# error of that step, by leave-one-out, is a floor for everything below.


# %%
@cache
def gridded(west, east, south, north):
    """The patch as a Dataset, and the RMS error of its interpolation in metres."""
    near = sea[
        :,
        (abs(sea.lon - sea.lon.clip(west, east)) < 0.4) & (abs(sea.lat - sea.lat.clip(south, north)) < 0.25),
    ]
    axes = {"lon": np.linspace(west, east, size), "lat": np.linspace(south, north, size)}
    stretch = [np.cos(np.radians(south + north) / 2), 1]
    surface = rp.interpolate(np.column_stack([near.lon, near.lat]) * stretch, near.values.T)
    h = surface(np.stack(np.meshgrid(*axes.values(), indexing="ij"), axis=-1).reshape(-1, 2) * stretch)
    data = xr.Dataset({"h": (("t", *axes), h.T.reshape(-1, size, size))}, {"t": sea.t.values, **axes})
    return data, surface.residuals.std()


grids = {name: gridded(*box)[0] for name, box in patches.items()}
figure, (chart, record) = plt.subplots(1, 2, figsize=(9.5, 3.5), width_ratios=(1, 1.4))
dots = chart.scatter(sea.lon, sea.lat, c=sea.std("t"), s=9)
figure.colorbar(dots, label="standard deviation of the height (m)")
for (name, box), colour in zip(patches.items(), show.COLOURS * len(patches), strict=False):
    chart.fill(np.array(box)[[0, 1, 1, 0]], np.array(box)[[2, 2, 3, 3]], fill=False, ec="white", lw=3.5)
    chart.fill(np.array(box)[[0, 1, 1, 0]], np.array(box)[[2, 2, 3, 3]], fill=False, ec=colour, lw=2)
    record.plot(grids[name].h[:, size // 2, size // 2], color=colour, label=name)
    print(f"{name}: interpolated to {100 * gridded(*box)[1]:.1f} cm")
record.axvspan(len(sea) - held_out - 0.5, len(sea) - 1, color="0.9", label="held out")
chart.set(xlabel="longitude", ylabel="latitude")
record.set(xlabel="hour", ylabel="height at the centre (m)")
record.legend()
plt.show()

# %% [markdown]
# The held-out day is a hard one: a storm raises the sea above anything in the fitted hours.
#
# ## Baselines
#
# Three baselines know only the past: the last frame, the mean, and a tide of the period 12.42 hours fitted at
# each point. But a solved equation is also told the true boundary values throughout. The fair rival is the
# fourth, **edges alone**, which interpolates those values inwards, frame by frame, and knows no dynamics.
# Errors are RMS, over the interior points and the held-out hours.


# %%
def baselines(h):
    past, hours = h[:-held_out].reshape(-1, size**2), np.arange(len(h))
    waves = np.column_stack([hours**0, np.cos(2 * np.pi * hours / 12.42), np.sin(2 * np.pi * hours / 12.42)])
    points = np.argwhere(np.ones((size, size))) / (size - 1)
    edge = np.isin(points, [0, 1]).any(axis=1)
    inwards = rp.interpolate(points[edge], past[:, edge].T).weights(points)
    forecasts = {
        "persistence": np.tile(past[-1], (held_out, 1)),
        "mean": np.tile(past.mean(axis=0), (held_out, 1)),
        "fitted tide": waves[-held_out:] @ np.linalg.lstsq(waves[:-held_out], past)[0],
        "edges alone": h[-held_out:].reshape(held_out, -1)[:, edge] @ inwards.T,
    }
    return {name: forecast.reshape(-1, size, size) for name, forecast in forecasts.items()}


def hourly_errors(forecast, box):
    return np.sqrt(((forecast - gridded(*box)[0].h.values[-held_out:])[:, 1:-1, 1:-1] ** 2).mean(axis=(1, 2)))


simple = {name: baselines(grid.h.values) for name, grid in grids.items()}

# %% [markdown]
# ## Discover, then solve
#
# An equation of second order in time starts from the last two fitted frames, and one of first order from the
# last. `rp.solve` refuses an equation that is ill-posed or blows up, and we count that as a failure.


# %%
@cache
def solved(equation, box):
    """The held-out frames, or None if the equation has no solution to give."""
    data = gridded(*box)[0]
    start = data.isel(t=slice(-held_out - rp.Equation.parse(equation).lhs.count("t"), -held_out))
    try:
        return rp.solve(equation, start, data.t.values[-held_out:], boundary=data, tolerance=1e-4).h.values
    except ValueError:
        return None


def trial(box, method, seed):
    found = rp.discover(gridded(*box)[0].isel(t=slice(-held_out)), method=method, seed=seed)
    equation = f"{found.equations['h']:.3g}"
    forecast = solved(equation, tuple(box))
    rmse = np.nan if forecast is None else np.sqrt(np.mean(hourly_errors(forecast, box) ** 2))
    return {"equation": equation, "reliable": found.reliable, "rmse": rmse}


names = {tuple(box): name for name, box in patches.items()}
cases = [{"box": box, "method": m, "seed": seed} for m in methods for box in names for seed in range(seeds)]
runs = problems.sweep(trial, cases, name="sea_surface", fresh=fresh)
runs["patch"] = runs["box"].map(names)

# %% [markdown]
# `equation` is the commonest result, in seconds and metres, and `same` the number of seeds that gave it.
# `rmse` is the median over the runs that could be solved, in metres, and `low` and `high` are their extremes.

# %%
rows = []
for name, box in patches.items():
    for method, group in runs[runs["patch"] == name].groupby("method"):
        votes, rmse = group["equation"].value_counts(), group["rmse"].dropna()
        row = {
            "patch": name,
            "forecaster": method,
            "rmse": rmse.median(),
            "low": rmse.min(),
            "high": rmse.max(),
        }
        row |= {"runs": len(group), "solved": len(rmse), "reliable": group["reliable"].sum()}
        rows.append(row | {"same": votes.iloc[0], "equation": votes.index[0]})
    for baseline, forecast in simple[name].items():
        rmse = np.sqrt(np.mean(hourly_errors(forecast, box) ** 2))
        rows.append({"patch": name, "forecaster": baseline, "rmse": rmse})
table = pd.DataFrame(rows).set_index(["patch", "forecaster"])
table.to_csv(Path(figures, "sea_surface.csv"), float_format="%.3g")
pd.set_option("display.max_colwidth", None)
table.map(lambda value: f"{value:.3g}" if isinstance(value, float) else value, na_action="ignore").fillna("")

# %% [markdown]
# The picture follows the commonest equations hour by hour. Above is the height at the centre of each patch,
# and below the error over its interior, on a logarithmic scale.

# %%
figure, plots = plt.subplots(
    2, len(patches), figsize=(1 + 3 * len(patches), 5.4), sharex=True, sharey="row", squeeze=False
)
lines = {"epde": ("-", 1), "weak": ("--", 0), "fitted tide": (":", 3), "edges alone": ("-.", 2)}
leads, legend = np.arange(1, held_out + 1), {}
for (top, bottom), (name, box) in zip(plots.T, patches.items(), strict=True):
    forecasts = simple[name] | {m: solved(table.loc[(name, m), "equation"], tuple(box)) for m in methods}
    (legend["the sea"],) = top.plot(leads, grids[name].h[-held_out:, size // 2, size // 2], "ko", ms=3)
    for label, (line, colour) in lines.items():
        if (forecast := forecasts.get(label)) is not None:
            (legend[label],) = top.plot(
                leads, forecast[:, size // 2, size // 2], line, color=show.COLOURS[colour]
            )
            bottom.semilogy(leads, hourly_errors(forecast, box), line, color=show.COLOURS[colour])
    failed = [method for method in methods if forecasts[method] is None]
    top.set_title(name + f"\nno solution: {', '.join(failed)}" * bool(failed), parse_math=False)
    bottom.set(xlabel="hours ahead")
plots[0, 0].set(ylabel="height at the centre (m)")
plots[1, 0].set(ylabel="RMS error (m)")
figure.legend(legend.values(), legend, loc="outside upper center", ncols=5)
figure.savefig(Path(figures, "sea_surface.png"))
plt.show()

# %% [markdown]
# ## The result is weak
#
# **No equation comes within ten times the error of the edges alone.** A patch is small beside the tide's
# wavelength, so its boundary values nearly fix its interior. A solution that follows the sea, given those
# values, is therefore little evidence for its equation.
#
# Of the six commonest equations, four can't be solved at all. None of those is called reliable: two fit
# the record well, but are flagged as ill-posed.
#
# The other two make physical sense. In the open sea `"epde"` finds an oscillator with a 12.6-hour period,
# which forecasts no better than a fitted tide. In the German Bight the default finds a wave that runs east
# at 16 m/s and grows as it goes. That is the speed $\sqrt{gH}$ of a long wave in 26 m of water, and the
# equation halves the error of every baseline that knows only the past.
#
# The height alone obeys no closed equation: the currents, the depth and the wind all enter. These three
# patches are the only ones that we tried, and one storm is one sample, so we draw no conclusion about the
# paper's own field.
