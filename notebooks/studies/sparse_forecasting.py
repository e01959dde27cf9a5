# %% [markdown]
# # Forecasting from sparse sensors: the first paper's experiments
#
# This study sets up the experiments of Saha and Mukhopadhyay, "A Deep Learning Approach for Predicting
# Spatiotemporal Dynamics from Sparsely Observed Data", and tests the findings that its text states. We have
# none of its figures, so we claim no agreement with its numbers.
#
# | Forecaster | What it is | Learns from |
# |---|---|---|
# | `persistence` | The last readings, and their interpolant | nothing |
# | `neural` | `rp.fit(method="neural")` | 300 sequences |
# | `equation` | `rp.fit(method="equation")`, which does not serve ten dimensions | the first 20 of them |
# | `paper` | The paper's network and schedule, `preset="paper"`, told the order in time | 300 sequences |
#
# Models learn on the square, from 64 random sites that are placed anew for each sequence. A test forecast
# gets the first frame, or the wave's first two, with the domain and its boundary values.
#
# | Experiment | Tested on |
# |---|---|
# | `i` | The square, with new layouts. The heat equation has this one alone, in its own box. |
# | `ii` | The square, with a few more or fewer sites |
# | `iii`, `iv` | The disk and the annulus, with boundary values of $0.2 \sin\theta$ |
# | `kmeans` | The square, with k-means sites |
# | `far` | The square, with half and twice the sites |
# | `retrained`, `retrained-kmeans` | As `far` and `kmeans`, by a model that learned from such sites |
#
# A run computes the cases that its parameters select, and adds them to `sparse_forecasting.csv` in the folder
# `figures`. The tables and curves below show every case of this size in that file, and the last section lists
# those that it lacks. Finished cases, models and training checkpoints are cached, so a run that was stopped
# goes on where it was.

# %% tags=["parameters"]
forecasters = "persistence neural equation paper"  # "paper" trains for half an hour an equation
experiments = "i ii iii iv kmeans far retrained retrained-kmeans"
retrain_paper = False  # True adds six more trainings of the paper's network
equations = "wave burgers_fisher heat"
train = 300  # sequences that a network learns from
equation_train = 20  # sequences that the equation method learns from
test = 50
sites = 64
steps = 200
nodes = 1500  # in the truth's mesh
effort = 1.0  # of the networks; 1 is the full schedule
test_seed = 2  # the methods were developed on seed 1
fresh = False  # True trains and scores again, as is needed after a change to the library
figures = "../../figures"

# %%
import warnings
from functools import cache, partial
from itertools import product
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.tri import Triangulation
from PIL import Image

from rbfpde_lib import problems, show

show.check_parameters()
show.style()
folder = Path(figures)
folder.mkdir(parents=True, exist_ok=True)

FORECASTERS = ["persistence", "neural", "equation", "paper"]
EQUATIONS = {"wave": "Wave", "burgers_fisher": "Burgers-Fisher", "heat": "Heat in ten dimensions"}
EXPERIMENTS = {  # the numbers of sites in each
    "i": [sites],
    "ii": [3 * sites // 4, 5 * sites // 4],
    "iii": [sites],
    "iv": [sites],
    "kmeans": [sites],
    "far": [sites // 2, 2 * sites],
    "retrained": [sites // 2, 2 * sites],
    "retrained-kmeans": [sites],
}
for chosen, known in [(forecasters, FORECASTERS), (experiments, EXPERIMENTS), (equations, EQUATIONS)]:
    if unknown := set(chosen.split()) - set(known):
        raise ValueError(f"There is no {', '.join(sorted(unknown))}. Choose from {', '.join(known)}.")

# %% [markdown]
# ## The cases
#
# Scores are against the noiseless truth, at the sites and on about 1,500 points of the domain. A case gives
# a row for each of the two. `snr` is the mean in dB over the sequences and over steps 10 to the last, `error`
# its standard error, and `coverage` the share of true values inside the 90% band. A forecast that diverges
# scores minus infinity and is not left out.


# %%
@cache
def truth(equation, count, seed, experiment="i"):
    options = {} if equation == "heat" else {"nodes": nodes}
    if domain := {"iii": problems.DISK, "iv": problems.ANNULUS}.get(experiment):
        options |= {"domain": domain, "boundary": problems.sine_boundary}
    return getattr(problems, equation)(count, steps=steps, seed=seed, **options)


def order(equation):
    return 2 if equation == "wave" else 1


@cache
def fitted(equation, forecaster, count, placement, fresh=False):
    if forecaster == "persistence":
        return problems.Persistence()
    training = truth(equation, train, 0)
    options = {"method": "neural", "effort": float(effort)}
    if forecaster == "equation":
        training, options = training[:equation_train], {"method": "equation"}
    if forecaster == "paper":
        options |= {"preset": "paper", "order": order(equation)}
    options |= {"domain": training.domain, "boundary": training.boundary}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Not reliable")  # the verdicts are printed below
        return problems.cached_fit(training.sensors(count, placement=placement), fresh=fresh, **options)[0]


def layouts(experiment, count):
    """The number and placement of the sites that a model learns from, and the placement that it meets."""
    placement = "kmeans" if "kmeans" in experiment else "random"
    return (count, placement) if "retrained" in experiment else (sites, "random"), placement


def measure(equation, forecaster, experiment, count, **size):
    learned_on, placement = layouts(experiment, count)
    model, testing = fitted(equation, forecaster, *learned_on), truth(equation, test, test_seed, experiment)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The forecast diverges")  # those are counted below
        scores = problems.score(
            model, testing, history=order(equation), sites=count, placement=placement, seed=test_seed
        ).sel(step=slice(10, None))
    rows = []
    for place in ("sites", "domain"):
        snr = scores[f"snr_{place}"]
        each, curve = snr.values.mean(axis=1), snr.mean("sequence", skipna=False)
        diverged = int(np.isneginf(each).sum())
        error = np.nan if diverged else each.std(ddof=1) / np.sqrt(len(each))
        row = {"place": place, "snr": each.mean(), "error": error, "diverged": diverged}
        row["coverage"] = scores[f"coverage_{place}"].values.mean()
        row |= {f"step_{step}": float(curve.sel(step=step)) for step in range(10, steps + 1, 10)}
        rows.append(row | {f"sequence_{k}": value for k, value in enumerate(each)})
    return rows


# %%
def cases(forecasters, experiments, equations):
    learns_from = {"persistence": 0, "equation": min(equation_train, train)}
    return [
        {"equation": equation, "forecaster": forecaster, "experiment": experiment, "count": count}
        | {"train": learns_from.get(forecaster, train), "test": test, "steps": steps, "nodes": nodes}
        | {"usual_count": sites, "effort": float(effort), "test_seed": test_seed}
        for forecaster, equation, experiment in product(forecasters, equations, experiments)
        for count in EXPERIMENTS[experiment]
        if equation != "heat" or (experiment == "i" and forecaster != "equation")
        if forecaster != "persistence" or "retrained" not in experiment
    ]


every = pd.DataFrame(cases(FORECASTERS, EXPERIMENTS, EQUATIONS))
selected = [
    case
    for case in cases(forecasters.split(), experiments.split(), equations.split())
    if retrain_paper or case["forecaster"] != "paper" or "retrained" not in case["experiment"]
]
needed = {(c["equation"], c["forecaster"], *layouts(c["experiment"], c["count"])[0]) for c in selected}
for model in sorted(needed) if fresh else []:
    fitted(*model, fresh=True)

file = folder / "sparse_forecasting.csv"
new = problems.sweep(measure, selected, name="sparse_forecasting", fresh=fresh)
kept = pd.concat([pd.read_csv(file), new] if file.exists() else [new])
kept = kept.drop_duplicates([*every.columns, "place"], keep="last").sort_values([*every.columns, "place"])
kept.round(
    {name: 3 if name in ("snr", "error", "coverage") else 1 for name in kept if name != "effort"}
).to_csv(file, index=False)
results = every.merge(pd.read_csv(file))


# %% [markdown]
# ## Results
#
# Each entry is the SNR in dB at the sites / on the domain. A dash marks a case that has not been run, or that
# doesn't exist. The file also holds each sequence's mean, and the mean at every tenth step.

# %%
index = ["equation", "experiment", "count"]
pairs = results.pivot(index=[*index, "forecaster"], columns="place", values="snr")
entries = pairs.apply(lambda row: f"{row['sites']:.1f} / {row['domain']:.1f}", axis=1).unstack()
rows = pd.MultiIndex.from_frame(every[index].drop_duplicates())
table = entries.reindex(index=rows, columns=FORECASTERS).astype(object).fillna("-")
print(f"{test} test sequences; standard errors up to {results.error.max():.1f} dB")
print(f"forecasts that diverged: {results.diverged[results.place == 'sites'].sum()}")
table

# %% [markdown]
# The same scores against time, first in the four settings and then with other sites. Solid lines are at the
# sites and dashed ones on the domain. A line ends where one of its forecasts diverged.


# %%
def keep_picture(figure, name):
    path = folder / f"sparse_forecasting_{name}.png"
    figure.savefig(path, dpi=80)
    Image.open(path).convert("RGB").quantize(128, Image.Quantize.MAXCOVERAGE).save(path, optimize=True)
    plt.show()


def curves(name, columns, shown):
    """One panel for each equation and each (experiment, count) that has been run."""
    part = results[results.equation.isin(shown)]
    columns = [
        column for column in columns if column in set(zip(part.experiment, part["count"], strict=True))
    ]
    shown, at = [each for each in shown if each in set(part.equation)], np.arange(10, steps + 1, 10)
    if not columns:
        return
    size = (1.6 + 2.1 * max(len(columns), 2), 0.6 + 2.2 * len(shown))
    figure, axes = plt.subplots(
        len(shown), len(columns), figsize=size, sharex=True, sharey="row", squeeze=False
    )
    lines = {}
    for (row, equation), (column, (experiment, count)) in product(enumerate(shown), enumerate(columns)):
        plot = axes[row, column]
        plot.axhline(0, color="0.8", linewidth=0.8)
        for _, case in part[(part[index] == [equation, experiment, count]).all(axis=1)].iterrows():
            style = "-" if case.place == "sites" else "--"
            colour = show.COLOURS[FORECASTERS.index(case.forecaster)]
            snr = case[[f"step_{step}" for step in at]].to_numpy(float)
            (lines[f"{case.forecaster}, {case.place}"],) = plot.plot(at / 100, snr, style, color=colour)
        axes[0, column].set_title(f"{experiment}: {count} sites")
        axes[-1, column].set_xlabel("time t")
        axes[row, 0].set_ylabel(f"{EQUATIONS[equation]}\nSNR (dB)")
    figure.legend(lines.values(), lines, loc="outside right center")
    keep_picture(figure, name)


def listed(*names):
    return [(name, count) for name in names for count in EXPERIMENTS[name]]


plane = ["wave", "burgers_fisher"]
curves("settings", listed("i", "ii", "iii", "iv"), plane)
curves("sites", listed("kmeans", "retrained-kmeans", "far", "retrained"), plane)
curves("heat", listed("i"), ["heat"])

# %% [markdown]
# ## True and predicted maps
#
# The first test sequence of each selected geometry, a quarter of the way through and at the end. Each column
# has one colour scale, which its true field sets. The dots are the sensors.


# %%
def maps(equation, settings, names):
    times = [steps // 4, steps]
    size = (1.5 * len(times) * len(settings) + 0.5, 1.5 * (1 + len(names)) + 0.8)
    figure, axes = plt.subplots(1 + len(names), len(times) * len(settings), figsize=size)
    for block, setting in zip(np.hsplit(axes, len(settings)), settings, strict=True):
        testing, start = truth(equation, test, test_seed, setting), order(equation)
        run, points = testing.sensors(sites, seed=test_seed)[0], testing.points
        known = {"at": points, "domain": testing.domain, "boundary": testing.boundary}
        frames = {"truth": testing.values(0, points)[start:, :, 0]}
        for name in names:
            model = fitted(equation, name, sites, "random")
            frames[name] = model.forecast(run.isel(t=slice(start)), steps + 1 - start, **known).u.values
        mesh = Triangulation(*points.T)
        mesh.set_mask(~testing.domain.contains(points[mesh.triangles].mean(axis=1)))
        for column, step in zip(block.T, times, strict=True):
            reach = np.abs(frames["truth"][step - start]).max()
            colours = {"cmap": "RdBu_r", "vmin": -reach, "vmax": reach, "shading": "gouraud"}
            for plot, u in zip(column, frames.values(), strict=True):
                surface = plot.tripcolor(mesh, u[step - start], **colours)
                plot.set(aspect="equal", xticks=[], yticks=[], frame_on=False)
            column[0].plot(run.x, run.y, "k.", markersize=2)
            column[0].set_title(f"{setting}: t = {step / 100:g}")
            bar = figure.colorbar(surface, ax=column, location="bottom", shrink=0.75, aspect=12, label="u")
            bar.set_ticks([-reach, 0, reach], labels=[f"{-reach:.2g}", "0", f"{reach:.2g}"])
    for plot, name in zip(axes[:, 0], frames, strict=True):
        plot.set_ylabel(name)
    keep_picture(figure, f"{equation}_maps")


geometries = [name for name in ("i", "iii", "iv") if name in experiments.split()]
learners = [name for name in forecasters.split() if name != "persistence"]
for equation in plane:
    if equation in equations.split() and geometries and learners:
        maps(equation, geometries, learners)

# %% [markdown]
# The equation method's forecasts rest on these equations. Its own verdict on each is beside them.

# %%
for equation, forecaster, count, placement in sorted(needed):
    if forecaster == "equation":
        model = fitted(equation, forecaster, count, placement)
        heading = f"{EQUATIONS[equation]}, {count} {placement} sites. {model.discovery.verdict}"
        print(heading, *(f"{each:.4g}" for each in model.equations.values()), sep="\n  ")

# %% [markdown]
# ## The paper's findings
#
# Each finding becomes a difference in dB, taken sequence by sequence. Two scores are *alike* if they differ
# by under 3 dB, which is an error 1.4 times as large. One is *higher* if the difference passes twice its
# standard error. The paper states these findings of its own network, so only rows of the forecaster `paper`
# would check the paper. The others ask whether a finding carries over to another method. "More sites"
# compares twice the usual number with half of it. The disk and the annulus are smaller than the square, so
# their 64 sites stand closer together, which works against a drop in accuracy.


# %%
def scores(equation, forecaster, experiment, count=sites, place="domain"):
    """Each test sequence's score. A KeyError means that the case has not been run."""
    row = results.set_index([*index, "forecaster", "place"]).loc[
        equation, experiment, count, forecaster, place
    ]
    return row[[f"sequence_{k}" for k in range(test)]].to_numpy(float)


def gain_from_sites(equation, forecaster, experiment, place):
    few, many = (scores(equation, forecaster, experiment, n, place) for n in EXPERIMENTS[experiment])
    return many - few


def claims(equation, forecaster, place):
    """Each finding's text, its test, and a function that gives the differences."""

    def of(experiment, count=sites, who=forecaster):
        return scores(equation, who, experiment, count, place)

    if equation == "heat":
        yield "ten dimensions: beats persistence", "higher", lambda: of("i") - of("i", who="persistence")
        return
    yield "k-means is like random, same model", "alike", lambda: of("kmeans") - of("i")
    yield "k-means is like random, retrained", "alike", lambda: of("retrained-kmeans") - of("i")
    for k, how in {"far": "same model", "retrained": "retrained"}.items():
        gain = partial(gain_from_sites, forecaster=forecaster, experiment=k, place=place)
        yield f"more sites are better, {how}", "higher", partial(gain, equation)
        if equation == "burgers_fisher":
            yield f"the wave gains more from sites, {how}", "higher", lambda g=gain: g("wave") - g(equation)
    for n in EXPERIMENTS["ii"]:
        yield f"quality is kept with {n} sites", "no worse", lambda n=n: of("ii", n) - of("i")
    for n in EXPERIMENTS["far"]:
        yield f"{n} sites need retraining", "higher", lambda n=n: of("retrained", n) - of("far", n)
    for k, name in {"iii": "disk", "iv": "annulus"}.items():
        yield f"{name}: beats persistence", "higher", lambda k=k: of(k) - of(k, who="persistence")
        yield f"{name}: accuracy drops", "higher", lambda k=k: of("i") - of(k)


# %%
tested = []
for equation, forecaster, place in product(EQUATIONS, FORECASTERS[1:], ["sites", "domain"]):
    for finding, rule, differences in claims(equation, forecaster, place):
        try:
            with np.errstate(invalid="ignore"):
                mean, error = differences().mean(), differences().std(ddof=1) / np.sqrt(test)
        except KeyError:
            continue
        holds = {"alike": abs(mean) < 3, "no worse": mean > -3, "higher": mean > 2 * error}[rule]
        verdict = "diverged" if not np.isfinite(mean) else "yes" if holds else "no"
        tested.append([equation, finding, forecaster, place, round(mean, 1), round(error, 1), verdict])
findings = pd.DataFrame(
    tested, columns=["equation", "finding", "forecaster", "place", "dB", "error", "holds"]
)
findings.to_csv(folder / "sparse_forecasting_findings.csv", index=False)
said = [
    f"{row.holds}: {row.dB:+.1f} ± {row.error:.1f}" if np.isfinite(row.dB) else row.holds
    for row in findings.itertuples()
]
findings.assign(said=said).pivot(
    index=["equation", "finding"], columns=["forecaster", "place"], values="said"
).fillna("-")

# %% [markdown]
# The paper also finds that the wave's score at the sites starts above that on the domain, and that the two
# draw together with time. Here is the gap in dB, in setting (i).

# %%
wave = results[(results.equation == "wave") & (results.experiment == "i")].set_index(["place", "forecaster"])
moments = [f"step_{step}" for step in sorted({10, max(steps // 20, 1) * 10, steps // 10 * 10})]
gaps = wave.loc["sites", moments] - wave.loc["domain", moments] if len(wave) else None
gaps

# %% [markdown]
# Its last suggestion, that training on several geometries would transfer better, is one that it doesn't test.
# Nor do we: `rp.fit` takes one domain.
#
# ## Not run
#
# These cases are missing from the file at this size, and nothing above speaks for them.

# %%
missing = every.merge(results[every.columns].drop_duplicates(), how="left", indicator=True)
missing = missing[missing["_merge"] == "left_only"]
for (forecaster, equation), part in missing.groupby(["forecaster", "equation"], sort=False):
    print(f"{forecaster}, {equation}: {', '.join(part.experiment.unique())}")
