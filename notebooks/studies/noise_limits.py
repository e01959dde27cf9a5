# %% [markdown]
# # How much noise can discovery bear?
#
# These are the experiments on known equations of Maslyaev, Hvatov and Kalyuzhnaya, "Data-Driven Partial
# Differential Equations Discovery Approach for the Noised Multi-dimensional Data". Their method, `"epde"`,
# and the default, `"weak"`, meet the same noise, which rises until each fails.
#
# Our copy of the paper has no formulas or tables, so the fields and the noise level are the reconstructions
# listed in `docs/epde.md`. The **level** is the 2-norm of the noise over that of the clean field, and 1 is
# 100%. A seed draws the noise and drives the search. The clean field is the same for all seeds.
#
# The whole study takes about 15 minutes on one core. Finished runs are kept, so it can be stopped and
# resumed.

# %% tags=["parameters"]
seeds = 20
wave_levels = {  # by the pattern of the noise and the method; {} skips this part
    "40% of points": {"epde": [0.149, 0.5, 1.0, 1.25, 1.5], "weak": [0.149, 15.0, 30.0, 60.0]},
    "5% of points": {"epde": [0.149, 0.5, 1.0, 1.25, 1.5], "weak": [0.149, 15.0, 30.0]},
    "stripes along x": {"epde": [0.149, 0.5, 1.0, 1.5], "weak": [0.149, 2.0, 5.0]},
    "stripes along t, x, y": {"epde": [0.05, 0.1, 0.149], "weak": [0.149, 2.0, 5.0]},
}
burgers_levels = {  # by the problem and the method; {} skips this part
    "one field": {"epde": [0.01, 0.05, 0.1, 0.15], "weak": [0.05, 4.0, 16.0]},
    "system": {"epde": [0.01, 0.05, 0.1, 0.15], "weak": [0.05, 4.0, 16.0]},
}
settings = {  # options of "epde", varied one at a time; {} skips this part
    "smoothing": [0, 1, 2, 4, 8],
    "window": [None, 5, 15, 25],
    "sparsity": [0.01, 0.03, 0.1, 0.25, 0.5],
}
for_stripes = {"smoothing": 5.6, "degree": 3}  # one hard filter for "epde" on stripes of every kind
fresh = False  # True ignores results that are kept from an earlier run
figures = "../../figures"

# %%
import time
from functools import cache
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython.display import display
from scipy.stats import binomtest

import rbfpde_lib as rp
from rbfpde_lib import problems, show

show.check_parameters()
show.style()
Path(figures).mkdir(parents=True, exist_ok=True)
pd.set_option("display.max_rows", None)

# %% [markdown]
# ## One run, and its mark

# %%
PATTERNS = {
    "40% of points": {"fraction": 0.4},
    "5% of points": {"fraction": 0.05},
    "all points": {},
    "stripes along x": {"along": "x"},
    "stripes along t, x, y": {"along": ["t", "x", "y"]},
}


@cache
def truth(problem):
    return problems.wave_2d() if problem == "wave" else problems.burgers_2d(coupled=problem == "system")


def trial(problem, pattern, level, method, options, seed):
    clean, spread = truth(problem).data, PATTERNS[pattern]
    noisy = problems.add_noise(clean, level / spread.get("fraction", 1) ** 0.5, seed, scale="frame", **spread)
    start = time.process_time()
    found = rp.discover(noisy, method=method, seed=seed, **options)
    return {
        "seconds": time.process_time() - start,
        "equations": {name: str(equation) for name, equation in found.equations.items()},
        "reliable": found.reliable,
        "by_constant": found.diagnostics.get("sweep", {}),
    }


# %% [markdown]
# A result is **right** if it has exactly the true terms, **padded** if it has those and others, and **wrong**
# if it lacks any. A system gets the worse mark of its two equations. The coefficient error is the largest
# relative error among the true terms, in the runs that have them all.


# %%
def mark(text, true):
    found = rp.Equation.parse(text)
    if found.lhs != true.lhs or not true.structure <= found.structure:
        return 2, np.nan
    error = max(abs(found.terms[name] / value - 1) for name, value in true.terms.items())
    return int(found.structure != true.structure), error


def marks(run):
    true = truth(run.problem).equations
    grade, error = np.max([mark(run.equations[name], true[name]) for name in true], axis=0)
    row = {outcome: grade == k for k, outcome in enumerate(["right", "padded", "wrong"])}
    row |= {"error": error, "reliable": run.reliable, "misled": run.reliable and grade > 0}
    if run.by_constant:
        hits = [any(mark(c["equation"], true[name])[0] == 0 for c in run.by_constant[name]) for name in true]
        row["at_some_constant"] = all(hits)
    return row | {"seconds": run.seconds}


# %% [markdown]
# The tables give shares of the runs:
#
# | Column | Meaning |
# |---|---|
# | `right_low`, `right_high` | Wilson's 95% interval for the share that is right |
# | `error`, `error_low`, `error_high` | the median coefficient error, and its 10th and 90th percentiles |
# | `reliable`, `misled` | called reliable by the method; called reliable although not right |
# | `at_some_constant` | right for at least one sparsity constant, which is how the paper scores |
# | `seconds` | mean CPU time of a run |


# %%
def measure(problem, pattern, level, method, **options):
    point = {"problem": problem, "pattern": pattern, "level": float(level), "method": method}
    cases = [point | {"options": options, "seed": seed} for seed in range(seeds)]
    runs = problems.sweep(trial, cases, name="noise_limits", fresh=fresh)
    marked = pd.DataFrame(map(marks, runs.itertuples()))
    low, high = binomtest(int(marked["right"].sum()), seeds).proportion_ci(method="wilson")
    row = point | {"runs": seeds} | dict(marked.mean()) | {"right_low": low, "right_high": high}
    return row | dict(
        zip(["error_low", "error", "error_high"], marked["error"].quantile([0.1, 0.5, 0.9]), strict=True)
    )


def keep(rows, name, index):
    table = pd.DataFrame(rows)
    table.to_csv(Path(figures, f"noise_{name}.csv"), index=False, float_format="%.4g")
    shown = ["right", "padded", "wrong", "error", "reliable", "misled", "at_some_constant"]
    display(table.set_index(index).filter(shown).map("{:.1%}".format, na_action="ignore").fillna(""))
    return table


# %%
STYLES = {
    "epde": {"color": show.COLOURS[1], "marker": "o"},
    "weak": {"color": show.COLOURS[0], "marker": "s"},
}
ROWS = {"right": "right (%)", "padded": "padded", "wrong": "wrong", "error": "coefficient\nerror (%)"}


def frame(titles):
    """A column of plots for each title, with a row for each outcome and one for the error."""
    size = (max(2.2 * len(titles) + 1, 7), 5.4)
    figure, plots = plt.subplots(
        4, len(titles), figsize=size, sharex="col", sharey="row", height_ratios=(2, 1, 1, 2), squeeze=False
    )
    for plot, label in zip(plots[:, 0], ROWS.values(), strict=True):
        plot.set(ylabel=label, **({"yscale": "log"} if "error" in label else {"ylim": (-10, 110)}))
    plots[-1, 0].yaxis.set_major_formatter("{x:g}")
    for plot, title in zip(plots[0], titles, strict=True):
        plot.set_title(title)
    return figure, plots.T


def draw(column, x, rows, method):
    for plot, name in zip(column, ROWS, strict=True):
        plot.plot(x, 100 * rows[name], label=method, **STYLES[method])
        if f"{name}_low" in rows:
            plot.vlines(
                x, 100 * rows[f"{name}_low"], 100 * rows[f"{name}_high"], STYLES[method]["color"], lw=1
            )


def finish(figure, name):
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    figure.savefig(Path(figures, f"noise_{name}.png"))
    plt.show()


def against_level(table, by, name, reported):
    figure, columns = frame(table[by].unique())
    for column, (_, panel) in zip(columns, table.groupby(by, sort=False), strict=True):
        for method, rows in panel.groupby("method"):
            draw(column, 100 * rows["level"], rows, method)
        for plot in column:
            for level, line in zip(reported, ("--", ":"), strict=False):
                plot.axvline(level, color="0.4", ls=line, lw=0.8, label=f"the paper's {level}%")
        column[-1].set(
            xscale="log",
            xlabel="noise level (%)",
            xlim=(60 * table["level"].min(), 170 * table["level"].max()),
        )
        column[-1].xaxis.set_minor_formatter("")
        column[-1].xaxis.set_major_formatter("{x:g}")
    finish(figure, name)


# %% [markdown]
# ## The wave
#
# The equation is $u_{tt} = u_{xx} + u_{yy}$, on $101^3$ points. The paper finds it up to the level 14.9%,
# padded up to 15.67% and wrong beyond, whether the noise falls on 40% of the points or on 5%. Stripes are its
# directional noise, which varies along one axis alone, or is a sum of such noises.

# %%
if wave_levels:
    rows = [
        measure(
            "wave",
            pattern,
            level,
            method,
            **(for_stripes if method == "epde" and "along" in PATTERNS[pattern] else {}),
        )
        for pattern, by_method in wave_levels.items()
        for method, levels in by_method.items()
        for level in levels
    ]
    wave = keep(rows, "wave", ["pattern", "method", "level"])
    against_level(wave, "pattern", "wave", [14.9, 15.67])

# %% [markdown]
# For `"epde"` the level matters and the spread doesn't: the first two columns agree within their intervals
# at every level. Its limit is near 125%, not 14.9%, and it goes from right to wrong with no padded stage.
# The limit depends on the smoothing, as the last part shows, so it is no measure of our method against the
# authors'. The claim doesn't extend to stripes, which defeat it at 10% to 15% once they vary in time.
#
# For the default the spread does matter. It removes outliers first, so noise on 5% of the points never
# defeated it. On 40% it lasts to about 3,000%. It estimates stripes and takes them off, and is right
# in at least 18 runs of 20 at 500%, the most tried. That step was designed on such stripes, with other seeds.
#
# ## Burgers' equation
#
# The system is $u_t = 0.05\,(u_{xx} + u_{yy}) - u\,u_x - v\,u_y$ with the like equation for $v$. The paper's
# method handled one field only, which we take to mean $v = u$. It reports the right structure below about 5%.

# %%
if burgers_levels:
    rows = [
        measure(problem, "all points", level, method)
        for problem, by_method in burgers_levels.items()
        for method, levels in by_method.items()
        for level in levels
    ]
    burgers = keep(rows, "burgers", ["problem", "method", "level"])
    against_level(burgers, "problem", "burgers", [5])

# %% [markdown]
# For one field `"epde"` finds the structure up to 10% and loses it at 15%, but its smoothing leaves a
# coefficient 23% wrong at the paper's 5%. On the system it is never right in all runs, and it does worst at
# the lowest level, where the smoothing's false terms stand above the noise. The default finds both at 400%
# with coefficients within about 10%, and loses both at 1,600%.
#
# ## Smoothing, window and sparsity constant
#
# Each problem is held at the paper's limit, 14.9% or 5%. One option of `"epde"` varies, and the others keep
# their defaults, so the smoothing is automatic unless it is the one varied. The default window of 9 is in
# the tables above, and `None` means finite differences. The default method has none of these options, and is
# the dashed line.

# %%
LIMITS = {"wave": ("40% of points", 0.149), "one field": ("all points", 0.05)}
if settings:
    rows = []
    for problem, noise in LIMITS.items():
        rows.append({"option": "", "value": ""} | measure(problem, *noise, "weak"))
        for option, values in settings.items():
            for value in values:
                rows.append(
                    {"option": option, "value": str(value)}
                    | measure(problem, *noise, "epde", **{option: value})
                )
    varied = keep(rows, "settings", ["problem", "method", "option", "value"])

# %%
for problem in LIMITS if settings else ():
    own = varied[varied["problem"] == problem]
    figure, columns = frame([f"{problem}, level {100 * LIMITS[problem][1]:g}%"] * len(settings))
    for column, option in zip(columns, settings, strict=True):
        draw(column, own["value"][own["option"] == option], own[own["option"] == option], "epde")
        for plot, name in zip(column, ROWS, strict=True):
            plot.axhline(100 * own[name].iloc[0], color=show.COLOURS[0], ls="--", label="weak")
        column[-1].set(xlabel=option + {"smoothing": " (cells)", "window": " (points)"}.get(option, ""))
    finish(figure, f"settings_{problem.replace(' ', '_')}")

# %% [markdown]
# The paper's warning holds: the settings decide the result. Too little smoothing loses both equations, and
# at 2 cells the wave's wrong equation is even called reliable. More smoothing than is needed only adds to
# the coefficient error. A window of 15 or 25 points is safe on both problems, and shorter ones can fail. Low
# sparsity constants pad the equation and high ones starve it. Only 0.5 suits the wave, and none suits
# Burgers' equation, so choosing among the equations of the whole sweep does better than any one constant.
