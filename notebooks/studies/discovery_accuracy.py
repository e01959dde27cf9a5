# %% [markdown]
# # How often is the default discovery right?
#
# `rp.discover(data)` runs here with its defaults on every case. A draw is a **success** when the one equation
# that it chooses for each variable has exactly the true terms. "100% noise" is Gaussian noise with the
# standard deviation of the clean field. The **error** of a draw is that of its worst coefficient.
#
# The Burgers, KdV and Kuramoto-Sivashinsky files are from Rudy et al., through PySINDy (MIT), and the
# Allen-Cahn file comes through EPDE (BSD-3). The other fields are made by `rbfpde_lib.problems`. Seeds from
# 1000 up, for the noise and for the random equations, were not used while the method was developed.
# The [benchmark](benchmark_discovery.ipynb) has the times, and the peers.

# %% tags=["parameters"]
parts = ["noise", "random", "lawless"]
cases = None  # names of the known equations to run; None for all
levels = None  # noise levels for all of them; None for each case's own
draws = 20
random_equations = 60
random_levels = [0.0, 0.1, 0.5, 1.0]
first_seed = 1000
fresh = False  # True ignores results that are kept from an earlier run
figures = "../../figures"

# %%
from functools import cache
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from IPython.display import display

import rbfpde_lib as rp
from rbfpde_lib import problems, show

show.check_parameters()
show.style()
folder = Path(figures)
folder.mkdir(parents=True, exist_ok=True)
seeds = range(first_seed, first_seed + draws)

# %%
FILES = {
    "burgers": "u_t = -u*u_x + 0.1*u_xx",
    "kdv": "u_t = -6*u*u_x - u_xxx",
    "kuramoto_sivashinsky": "u_t = -u*u_x - u_xx - u_xxxx",
    "allen_cahn": "u_t = 0.0001*u_xx + 5*u - 5*u**3",
}
LEVELS = {
    "burgers": [0, 1, 2, 3, 4, 6],
    "kdv": [0, 1, 2, 3, 4, 6, 8],
    "kuramoto_sivashinsky": [0, 1, 2, 3, 4, 6],
    "wave_2d": [0, 1, 2, 8, 16, 32],
    "allen_cahn": [0, 0.05, 0.1, 0.2],
    "burgers_fisher_2d": [0, 0.5, 1, 2],
    "poisson_2d": [0, 0.5, 1, 2],
}
cases = cases or list(LEVELS)


@cache
def known(name):
    if name in FILES:
        return problems.Case(rp.load_example(name), {"u": rp.Equation.parse(FILES[name])})
    return getattr(problems, name)()


def judge(case, level, seed):
    """One discovery. The true equations are used only after it has returned."""
    found = rp.discover(problems.add_noise(case.data, level, seed), forcing=case.forcing)
    errors, covered = [], []
    success = all(found.equations[name].structure == true.structure for name, true in case.equations.items())
    for name, true in case.equations.items() if success else ():
        equation = found.equations[name]
        for term, value in true.solved_for(equation.target).coefficients.items():
            errors.append(abs(equation.coefficients[term] / value - 1))
            low, high = equation.intervals.get(term, (np.nan, np.nan))
            covered.append(low <= value <= high)
    return {
        "success": success,
        "error": max(errors, default=np.nan),
        "covered": np.mean(covered) if covered else np.nan,
        "reliable": found.reliable,
        "found": "; ".join(f"{equation:.3g}" for equation in found.equations.values()),
    }


def measure(case, level, seed):
    return judge(known(case), level, seed)


def summarise(results, by, name):
    results = results.assign(
        misleading=results.reliable & ~results.success, doubted=results.success & ~results.reliable
    )
    table = results.groupby(by, sort=False).agg(
        draws=("success", "size"),
        successes=("success", "sum"),
        median_error=("error", "median"),
        coverage=("covered", "mean"),
        wrong_but_reliable=("misleading", "sum"),
        right_but_doubted=("doubted", "sum"),
    )
    table.to_csv(folder / f"discovery_{name}.csv", float_format="%.3g")
    display(table.map(lambda value: f"{value:.3g}"))
    return table


# %% [markdown]
# ## Known equations
#
# `coverage` is the share of the 95% intervals that hold the true coefficient, among the successes.
# `wrong_but_reliable` counts the failures that were not flagged: `reliable` says that the equation explains
# the data and has no close rival, and under enough noise one that lacks a faint term passes both tests.
# `right_but_doubted` counts the successes that were flagged.

# %%
if "noise" in parts:
    plan = [
        {"case": case, "level": float(level), "seed": seed}
        for case in cases
        for level in levels or LEVELS[case]
        for seed in (seeds if level else seeds[:1])
    ]
    results = problems.sweep(measure, plan, name="discovery-noise", fresh=fresh)
    noise_table = summarise(results, ["case", "level"], "noise")

# %% [markdown]
# The left panel shows where each case gives way, and the right one how its error grows until then. The dotted
# lines are the targets: 90% success and 5% error.

# %%
if "noise" in parts:
    figure, (left, right) = plt.subplots(1, 2, figsize=(10, 3.8), sharex=True, layout="constrained")
    noisy = noise_table.reset_index().query("level > 0")
    for (case, rows), marker in zip(noisy.groupby("case", sort=False), "osD^vPX", strict=False):
        left.semilogx(100 * rows.level, 100 * rows.successes / rows.draws, marker=marker, label=case)
        right.loglog(100 * rows.level, 100 * rows.median_error, marker=marker)
    left.axhline(90, color="grey", linestyle=":")
    right.axhline(5, color="grey", linestyle=":")
    left.set(xlabel="noise (%)", ylabel="draws with exactly the true terms (%)")
    right.set(xlabel="noise (%)", ylabel="median error of the worst coefficient (%)")
    figure.legend(loc="outside right center")
    figure.savefig(folder / "discovery_noise.png", dpi=90)

# %% [markdown]
# What comes out instead? One failure of each case, at the lowest level that has any:

# %%
if "noise" in parts:
    for row in results[~results.success].drop_duplicates("case").itertuples():
        print(f"{row.case} at {row.level:.0%}: {row.found}")

# %% [markdown]
# ## Equations that nobody chose
#
# `problems.random_pde` draws a linear part and one to three random products, in one or two dimensions, of
# first or second order in time, for one field or two. A coupled pair succeeds only if both its equations do.

# %%
drawn = cache(problems.random_pde)


def measure_random(level, seed):
    return judge(drawn(seed), level, seed)


if "random" in parts:
    plan = [
        {"level": level, "seed": first_seed + k} for level in random_levels for k in range(random_equations)
    ]
    results = problems.sweep(measure_random, plan, name="discovery-random", fresh=fresh)
    random_table = summarise(results, "level", "random")

# %% [markdown]
# ## Fields that obey no equation
#
# Here `reliable` should be False. A smooth field with only a wave or two along each axis is the hard case: so
# few modes can obey an equation by accident.


# %%
def measure_lawless(waves, level, seed):
    case = problems.smooth_random(wavenumber=waves, seed=seed) if waves else problems.white_noise(seed=seed)
    return {"reliable": rp.discover(problems.add_noise(case.data, level, seed + draws)).reliable}


if "lawless" in parts:
    kinds = [(0, 0.0), (8, 0.0), (4, 0.1), (2, 0.1)]
    plan = [{"waves": waves, "level": level, "seed": seed} for waves, level in kinds for seed in seeds]
    results = problems.sweep(measure_lawless, plan, name="discovery-lawless", fresh=fresh)
    results["field"] = [f"smooth, {waves} waves" if waves else "white noise" for waves in results.waves]
    lawless_table = results.groupby(["field", "level"], sort=False).reliable.agg(draws="size", reliable="sum")
    lawless_table.to_csv(folder / "discovery_lawless.csv")
    display(lawless_table)
