# %% [markdown]
# # The neural method on the three problems
#
# How well does `rp.fit(method="neural")` forecast with its defaults? The problems are those of Saha and
# Mukhopadhyay, "A Deep Learning Approach for Predicting Spatiotemporal Dynamics from Sparsely Observed Data".
#
# Every sequence has its own layout of sensors. The model is told the domain and the boundary values, but not
# the equation or its order in time. A test forecast gets as many frames as that order, and runs to the end of
# the sequence. Scores are means over the sequences and over steps 10 to 200, against the noiseless truth.
# The method was developed on the sequences of seed 1, and is tested here on seed 2.

# %% tags=["parameters"]
equations = ["wave", "burgers_fisher", "heat"]
parts = ["forecasts", "refinement"]  # add "generation" to time the truth, which takes minutes
train = 300
test = 50
sites = 64
steps = 200
nodes = 1500  # in the truth's mesh
effort = 1.0
refined = 10  # sequences that are solved again on twice the nodes
test_seed = 2
fresh = False  # True trains again, and so times the training again
figures = "../../figures"

# %%
import os
import tempfile
import time
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from rbfpde_lib import problems, show

show.check_parameters()
show.style()
folder = Path(figures)
folder.mkdir(parents=True, exist_ok=True)
meshed = [equation for equation in equations if equation != "heat"]


def truth(equation, count, seed, nodes=nodes):
    mesh = {} if equation == "heat" else {"nodes": nodes}
    return getattr(problems, equation)(count, steps=steps, seed=seed, **mesh)


def keep(rows, name):
    table = pd.DataFrame(rows).round(3)
    if len(table):
        table.to_csv(folder / f"{name}.csv", index=False)
    return table


# %% [markdown]
# ## Forecasts
#
# Persistence holds the last readings, and their RBF interpolant between the sensors. `snr_` columns are in
# dB, `coverage_` is the share of true values inside the 90% band, and `error_` is the standard error of the
# SNR over the test sequences. The training times are those of the run that made the cached model.

# %%
rows, curves, models = [], {}, {}
for equation in equations if "forecasts" in parts else []:
    training, testing = truth(equation, train, 0), truth(equation, test, test_seed)
    known = {"domain": training.domain, "boundary": training.boundary}
    model, seconds = problems.cached_fit(
        training.sensors(sites), method="neural", effort=effort, fresh=fresh, **known
    )
    models[equation] = model, testing
    for name, forecaster, cost in [("neural", model, seconds), ("persistence", problems.Persistence(), {})]:
        scores = problems.score(forecaster, testing, history=model.order, sites=sites, seed=test_seed)
        spread = scores.sel(step=slice(10, None)).mean("step").std(ddof=1) / np.sqrt(test)
        errors = {f"error_{place}": float(spread[f"snr_{place}"]) for place in ("sites", "domain")}
        rows.append(
            {
                "equation": equation,
                "forecaster": name,
                "frames": model.order,
                **problems.summary(scores),
                **errors,
                **cost,
            }
        )
        curves[equation, name] = scores.mean("sequence")
forecasts = keep(rows, "neural_forecasts")
forecasts

# %% [markdown]
# The same scores by step. The wave's bumps are narrower than the gaps between the sensors, so its forecast is
# far better at the sites than between them, until what the sensors missed arrives there too.

# %%
if models:
    figure, axes = plt.subplots(2, len(models), figsize=(3.6 * len(models), 5), sharex=True, squeeze=False)
    for (snr, coverage), equation in zip(axes.T, models, strict=True):
        for name, colour in zip(["neural", "persistence"], ["C0", "C1"], strict=True):
            for place, line in [("sites", "-"), ("domain", "--")]:
                curve = curves[equation, name].sel(step=slice(10, None))
                snr.plot(curve.step, curve[f"snr_{place}"], line, color=colour, label=f"{name}, {place}")
                coverage.plot(curve.step, curve[f"coverage_{place}"], line, color=colour)
        coverage.axhspan(0.85, 0.95, color="0.9", zorder=0)
        snr.set(title=equation.replace("_", "-").title(), ylabel="SNR (dB)")
        coverage.set(xlabel="step", ylabel="share inside the 90% band", ylim=(0.6, 1))
    axes[0, 0].legend()
    figure.savefig(folder / "neural_forecasts.png", dpi=90)
    plt.show()

# %% [markdown]
# The first test sequence of each problem in the plane, halfway through.

# %%
for equation in [equation for equation in models if equation in meshed]:
    model, testing = models[equation]
    run, points, step = testing[:1].sensors(sites, seed=test_seed)[0], testing.points, steps // 2
    ahead = model.forecast(run.isel(t=slice(model.order)), step + 1 - model.order, at=points)
    panels = {f"true u, step {step}": testing.values(0, points)[step, :, 0], "forecast": ahead.u.values[-1]}
    show.fields(panels, points, sites=np.column_stack([run.x, run.y]), domain=testing.domain)
    plt.show()

# %% [markdown]
# ## The truth's own error
#
# The same initial states are solved on twice the nodes, and the usual mesh is scored against that as a
# forecast would be. A Burgers-Fisher run on the edge of diverging may be redrawn on one mesh only, so
# sequences are paired by their first frames.

# %%
rows = []
for equation in meshed if "refinement" in parts else []:
    usual, finer = truth(equation, refined, 0), truth(equation, refined, 0, 2 * nodes)
    coarse, fine = (
        np.array([each.values(k, usual.points) for k in range(refined)]) for each in (usual, finer)
    )
    misses = np.linalg.norm((coarse[:, None, 0] - fine[:, 0]).reshape(refined, refined, -1), axis=2)
    paired = misses.min(axis=1) < 0.5 * np.linalg.norm(coarse[:, 0].reshape(refined, -1), axis=1)
    coarse, fine = coarse[paired, 10:], fine[misses.argmin(axis=1)[paired], 10:]
    snr = 10 * np.log10((fine**2).sum(axis=(2, 3)) / ((fine - coarse) ** 2).sum(axis=(2, 3))).mean(axis=1)
    rows.append(
        {
            "equation": equation,
            "sequences": len(snr),
            "worst_dB": snr.min(),
            "median_dB": np.median(snr),
            "best_dB": snr.max(),
        }
    )
refinement = keep(rows, "truth_refinement")
refinement

# %% [markdown]
# ## Generating the sequences
#
# With `"generation"` in `parts`: the time for the training and test sequences together, into an empty cache.

# %%
rows = []
for equation in meshed if "generation" in parts else []:
    with tempfile.TemporaryDirectory() as empty:
        before, os.environ["RBFPDE_CACHE"] = os.environ.get("RBFPDE_CACHE", ""), empty
        wall, cpu = time.perf_counter(), time.process_time()
        try:
            redrawn = truth(equation, train + test, 0).redrawn
        finally:
            os.environ["RBFPDE_CACHE"] = before
    seconds = {"wall_s": time.perf_counter() - wall, "cpu_s": time.process_time() - cpu}
    rows.append({"equation": equation, "sequences": train + test, "redrawn": redrawn, **seconds})
generation = keep(rows, "truth_generation")
generation if rows else None
