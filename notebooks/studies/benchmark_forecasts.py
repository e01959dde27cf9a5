# %% [markdown]
# # Learned forecasts beside their peers
#
# Two questions, on the wave and Burgers-Fisher problems of Saha and Mukhopadhyay, "A Deep Learning Approach
# for Predicting Spatiotemporal Dynamics from Sparsely Observed Data":
#
# 1. How soon does the neural default reach the accuracy that the paper's network ends on?
# 2. How large is the error on the domain, beside the paper's network, dynamic mode decomposition (PyDMD) and
#    a message-passing network?
#
# Everything trains on one thread, and times are CPU seconds. Every choice of settings is made on validation
# sequences (seed 1), and every score is from test sequences (seed 2). The peers need the `benchmark` extra.
# Finished models and cases are cached, and the paper's networks are those of the study `sparse_forecasting`.

# %% tags=["parameters"]
parts = "training errors"
equations = "wave burgers_fisher"
ours = "equation neural true-equation"
peers = "paper dmd message-passing"
train = 300  # sequences; the equation method takes the first 20
validation = 10
test = 20
sites = 64
steps = 200
nodes = 1500  # in the truth's mesh
effort = 1.0  # of the networks; 1 is the full schedule, about half an hour an equation for the paper's
long_history = 50  # frames
fresh = False  # True trains and scores again
figures = "../../figures"

# %%
import time
import warnings
from functools import cache, partial
from importlib.util import find_spec
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from scipy.spatial import KDTree
from threadpoolctl import threadpool_limits
from torch import nn

import rbfpde_lib as rp
from rbfpde_lib import problems, show
from rbfpde_lib.data.layout import sensor_dataset, to_readings

show.check_parameters()
if "dmd" in peers.split() and not find_spec("pydmd"):
    raise ImportError('PyDMD is missing. Install the benchmark extra: pip install ".[benchmark]"')
threadpool_limits(1)
torch.set_num_threads(1)
warnings.filterwarnings("ignore", "The forecast diverges")  # such a forecast scores minus infinity
warnings.filterwarnings("ignore", "Input data condition number")  # PyDMD's ranks are validated below
folder = Path(figures)
folder.mkdir(parents=True, exist_ok=True)
print(problems.hardware())

ORDER = {"wave": 2, "burgers_fisher": 1}
SHORT_HISTORY = {"wave": 3, "burgers_fisher": 1}


@cache
def truth(equation, use):
    count, seed = {"train": (train, 0), "validation": (validation, 1), "test": (test, 2)}[use]
    return getattr(problems, equation)(count, steps=steps, seed=seed, nodes=nodes)


@cache
def fitted(equation, forecaster, share=1.0):
    """One of the library's models, trained with a new layout in each sequence, and its CPU seconds."""
    training = truth(equation, "train")
    network = {"method": "neural", "effort": float(share * effort)}
    options = {
        "neural": network,
        "paper": network | {"preset": "paper", "order": ORDER[equation]},
        "equation": {"method": "equation"},
        "true-equation": {"method": "equation", "equations": training.equations, "refine": False},
    }[forecaster]
    runs = (training[:20] if options["method"] == "equation" else training).sensors(sites)
    known = {"domain": training.domain, "boundary": training.boundary}
    model, seconds = problems.cached_fit(runs, fresh=fresh, **options, **known)
    return model, seconds["cpu_s"]


def scored(model, equation, use, history, where=sites):
    """Mean SNRs in dB, over the steps from 10 on that follow the history."""
    scores = problems.score(model, truth(equation, use), history=history, sites=where, seed=2)
    each = scores.snr_domain.sel(step=slice(10, None)).mean("step", skipna=False).values
    means = problems.summary(scores)
    with np.errstate(invalid="ignore"):
        error = each.std(ddof=1) / np.sqrt(len(each))
    return {"snr_sites": means["snr_sites"], "snr_domain": means["snr_domain"], "error": error}


def study(part, function, cases):
    if part not in parts.split():
        return pd.DataFrame()
    table = problems.sweep(function, cases, name=f"benchmark-forecasts-{part}", fresh=fresh)
    table.to_csv(folder / f"benchmark_forecasts_{part}.csv", index=False, float_format="%.4g")
    return table


# %% [markdown]
# ## Training time
#
# The paper's network runs its full schedule, and is told the order in time. The default is trained from
# scratch at a hundredth of its effort, then at three hundredths, and so on, until it matches the paper's
# network on the validation sequences, both at the sites and on the domain. Its time is that of the last fit,
# with its choice of order and its error band.


# %%
def training_case(equation):
    def row(forecaster, share):
        model, seconds = fitted(equation, forecaster, share)
        scores = scored(model, equation, "test", ORDER[equation])
        return {"forecaster": forecaster, "effort": share * effort, "cpu_s": seconds} | scores

    def validated(forecaster, share):
        scores = scored(fitted(equation, forecaster, share)[0], equation, "validation", ORDER[equation])
        return np.array([scores["snr_sites"], scores["snr_domain"]])

    goal = validated("paper", 1.0)
    enough = next((s for s in (0.01, 0.03, 0.1, 0.3) if (validated("neural", s) >= goal).all()), 1.0)
    rows = [row("paper", 1.0), *(row("neural", share) for share in sorted({enough, 1.0}))]
    return [each | {"times_faster": rows[0]["cpu_s"] / each["cpu_s"]} for each in rows]


training = study("training", training_case, [{"equation": equation} for equation in equations.split()])
training.round(2)

# %% [markdown]
# ## Forecast error
#
# Dynamic mode decomposition needs the same sensors in training and in use, so every forecaster is tested on
# one fixed layout. The two outside peers train on that layout too; the library's models never see it.
#
# Those peers forecast at the sensors. An RBF interpolant carries their forecast to the domain, with or
# without the boundary values, whichever is closer to the validation truth.

# %%
layout = problems.random_sites(problems.SQUARE, sites, np.random.default_rng(0))
rim = problems.SQUARE.boundary(2 / sites**0.5)[0]


@cache
def readings(equation, use):
    """``(sequences, frames, sites, variables)`` on the fixed layout."""
    return np.array([to_readings(run).values for run in truth(equation, use).sensors(layout, seed=2)])


def decibels(true, forecast):
    """The mean SNR of ``(..., sites, variables)`` frames."""
    with np.errstate(all="ignore"):
        ratios = (true**2).sum(axis=(-2, -1)) / ((true - forecast) ** 2).sum(axis=(-2, -1))
        return np.nan_to_num(10 * np.log10(ratios), nan=-np.inf, neginf=-np.inf).mean()


@cache
def to_domain(equation):
    """The best matrix from values at the sensors to the points that are scored."""
    sequences, frames = truth(equation, "validation"), readings(equation, "validation")[:, 10::10]
    true = np.array([sequences.values(k, sequences.points)[10::10] for k in range(len(sequences))])
    options = []
    for edge, kernel in product([rim[:0], rim], ["gaussian", "matern52", "thin_plate_spline"]):
        columns = frames.transpose(2, 0, 1, 3).reshape(sites, -1)
        known = np.vstack([columns, np.zeros((len(edge), columns.shape[1]))])
        surface = rp.interpolate(np.vstack([layout, edge]), known, kernel=kernel)
        options.append(surface.weights(sequences.points)[:, :sites])
    return max(options, key=lambda weights: decibels(true, weights @ frames))


class AtSensors:
    """A function from ``(frames, sites, variables)`` to the next frames, as `problems.score` wants it."""

    def __init__(self, equation, advance):
        self.equation, self.advance = equation, advance

    def forecast(self, history, count, *, at, **known):
        past = to_readings(history)
        ahead = self.advance(past.values, count)
        fields = np.concatenate([ahead, to_domain(self.equation) @ ahead], axis=1).transpose(2, 0, 1)
        t = past.t[-1] + 0.01 * np.arange(1, count + 1)
        return sensor_dataset(t, at, dict(zip(past.names, fields, strict=True)))


def best_of(options, equation, history):
    """The name and function of the option that forecasts the validation readings best."""

    def quality(advance):
        runs, first = readings(equation, "validation"), max(10 - history, 0)
        try:
            ahead = np.array([advance(run[:history], len(run) - history) for run in runs])
        except np.linalg.LinAlgError:
            return -np.inf
        return decibels(runs[:, history + first :], ahead[:, first:])

    return max(options.items(), key=lambda option: quality(option[1]))


# %% [markdown]
# ### Dynamic mode decomposition
#
# Hankel DMD stacks delayed frames into one state. It learns from all the training sequences, with up to six
# delays, several lags between them and several ranks. BOP-DMD fits exponentials to one trajectory, so it
# learns from the history itself, and needs the long one. Its rank, delays, bagging and constraint on the
# eigenvalues are searched too. Hankel DMD on the history alone is a further option.


# %%
def stacked(frames, delays, lag):
    """Columns of delayed frames, the newest on top."""
    flat, reach = frames.reshape(len(frames), -1), (delays - 1) * lag
    return np.vstack([flat[reach - k * lag : len(flat) - k * lag].T for k in range(delays)])


def hankel_dmd(equation, delays, lag, rank):
    from pydmd import DMD

    runs, thinning = readings(equation, "train"), max(train * steps // 6000, 1)
    states = [stacked(run, delays, lag) for run in runs]
    before = np.hstack([each[:, :-1][:, k % thinning :: thinning] for k, each in enumerate(states)])
    after = np.hstack([each[:, 1:][:, k % thinning :: thinning] for k, each in enumerate(states)])
    dmd = DMD(svd_rank=rank, exact=True).fit(before, after)
    inverse = np.linalg.pinv(dmd.modes)

    def advance(past, count):
        amplitudes = inverse @ stacked(past, delays, lag)[:, -1]
        with np.errstate(all="ignore"):
            ahead = amplitudes * dmd.eigs ** np.arange(1, count + 1)[:, None] @ dmd.modes[: past[0].size].T
        return ahead.real.reshape(count, *past.shape[1:])

    return advance


def own_history(past, count, *, rank, delays, constraint=None, trials=0):
    """BOP-DMD under a constraint, or else Hankel DMD, of the history alone."""
    from pydmd import BOPDMD, DMD

    states, later = stacked(past, delays, 2), np.arange(1, count + 1)
    with warnings.catch_warnings(action="ignore"):
        if constraint is None:
            dmd = DMD(svd_rank=rank, exact=True).fit(states)
            ahead = dmd.modes * (np.linalg.pinv(dmd.modes) @ states[:, -1]) @ dmd.eigs[:, None] ** later
        else:
            np.random.seed(0)  # noqa: NPY002 (PyDMD bags with the global generator)
            dmd = BOPDMD(svd_rank=rank, num_trials=trials, eig_constraints={constraint})
            ahead = dmd.fit(states, np.arange(1 - states.shape[1], 1) / 100).forecast(later / 100)
            ahead = ahead[0] if trials else ahead  # bagging gives a variance too
    return ahead[: past[0].size].real.T.reshape(count, *past.shape[1:])


def dmd_options(equation, history, kind):
    if kind == "BOP-DMD":
        settings = [*product([2, 4, 6, 10], [1, 5], ["stable", "imag"], [0]), (4, 1, "stable", 10)]
        return {
            f"rank {r}, {d} delays, {c}, {b} bags": partial(
                own_history, rank=r, delays=d, constraint=c, trials=b
            )
            for r, d, c, b in settings
        }
    options = {
        f"{d} delays {lag} apart, rank {r}": hankel_dmd(equation, d, lag, r)
        for (d, lag), r in product([(1, 1), (2, 1), (3, 1), (2, 8), (4, 8), (6, 8)], [16, 48, 128, -1])
        if (d - 1) * lag < history
    }
    for r, d in product([2, 4, 8], [1, 5]) if history > 20 else ():
        options[f"history alone, rank {r}, {d} delays"] = partial(own_history, rank=r, delays=d)
    return options


# %% [markdown]
# ### A message-passing network
#
# Each sensor and boundary node sends learned messages to its eight nearest neighbours, twice, and the result
# is the change of its state over several frames. The wave's state holds the velocity too. The network trains
# on forecasts of several strides, with the error in dB as its loss, for as long as the slower of the neural
# default and the equation method took. Two strides and widths are tried, and each gets that whole time.


# %%
def perceptron(inputs, width, outputs):
    return nn.Sequential(nn.Linear(inputs, width), nn.SiLU(), nn.Linear(width, outputs))


class MessagePassing(nn.Module):
    def __init__(self, channels, width):
        super().__init__()
        points = np.vstack([layout, rim])
        near = KDTree(points).query(points, k=9)[1][:, 1:]
        self.near = torch.tensor(near)
        self.offsets = torch.tensor((points[near] - points[:, None]) * sites**0.5 / 2).float()
        self.labels = nn.Parameter(0.1 * torch.randn(len(points), 1, width))  # each node may differ
        self.encode, self.decode = nn.Linear(channels, width), perceptron(width, width, channels)
        self.edges = nn.ModuleList(perceptron(2, width, width) for _ in range(2))
        self.sends = nn.ModuleList(nn.Linear(width, width) for _ in range(2))
        self.updates = nn.ModuleList(perceptron(3 * width, width, width) for _ in range(2))
        nn.init.zeros_(self.decode[-1].weight), nn.init.zeros_(self.decode[-1].bias)

    def forward(self, state, strides):
        """From a ``(sites, batch, channels)`` state, that state and the next ``strides``."""
        count, states = len(self.near), [state]
        index = self.near[..., None].expand(-1, -1, self.labels.shape[-1])
        empty = torch.zeros(count, count, index.shape[-1])
        # A message is the sender's features times a filter of the offset, so one product sums them all.
        filters = [empty.scatter(1, index, edge(self.offsets)).permute(2, 0, 1) for edge in self.edges]
        filters = [each.contiguous() for each in filters]
        for _ in range(strides):
            hidden = self.encode(nn.functional.pad(states[-1], (0, 0, 0, 0, 0, len(rim)))) + self.labels
            for weights, send, update in zip(filters, self.sends, self.updates, strict=True):
                received = (weights @ send(hidden).permute(2, 0, 1).contiguous()).permute(1, 2, 0)
                hidden = hidden + update(torch.cat([hidden, received, hidden * received], -1))
            states.append(states[-1] + 0.3 * self.decode(hidden[:sites]))
        return torch.stack(states)


@cache
def message_passing(equation, stride, width, seconds):
    torch.manual_seed(0)
    runs, rng, order = readings(equation, "train"), np.random.default_rng(0), ORDER[equation]
    m, scales = runs.shape[-1], [np.diff(runs, k, axis=1).std() for k in range(order)]

    def states(frames):
        parts = [np.diff(frames, k, axis=-3)[..., order - 1 - k :, :, :] / scales[k] for k in range(order)]
        return torch.tensor(np.concatenate(parts, axis=-1)).float()

    known, network = states(runs), MessagePassing(m * order, width)
    optimiser, start = torch.optim.Adam(network.parameters(), fused=True), time.process_time()
    while (done := (time.process_time() - start) / seconds) < 1:
        optimiser.param_groups[0]["lr"] = 1e-2 * min(done / 0.03, np.cos(np.pi * done / 2) ** 2)
        strides = min(2 + int(7 * done), (known.shape[1] - 1) // stride)
        first = rng.integers(known.shape[1] - stride * strides, size=16) * (rng.random(16) > 1 / 3)
        true = known[rng.integers(len(known), size=16), first + stride * np.arange(strides + 1)[:, None]]
        true = true.transpose(1, 2)
        miss = (network(true[0], strides) - true)[1:].square().sum((1, 3))
        optimiser.zero_grad()
        (miss / (true[1:].square().sum((1, 3)) + 1e-9) + 1e-4).log().mean().backward()
        if nn.utils.clip_grad_norm_(network.parameters(), 1.0).isfinite():
            optimiser.step()

    @torch.no_grad()
    def advance(past, count):
        ahead = network(states(past[-order:])[-1][:, None], count // stride + 1)[:, :, 0, :m].numpy()
        whole, part = np.divmod(np.arange(1, count + 1)[:, None, None], stride)
        before, after = ahead[whole[:, 0, 0]], ahead[whole[:, 0, 0] + 1]
        return scales[0] * (before + (after - before) * part / stride)

    return advance


# %% [markdown]
# ### Scores
#
# The short history is one frame of Burgers-Fisher or three of the wave. `snr_` is in dB, and `error` is the
# standard error of that on the domain. "True equation" is our state estimate and solver with the true
# coefficients.


# %%
def error_case(equation, history, forecaster):
    setting, seconds = "", np.nan
    if forecaster == "message-passing":
        seconds = round(max(fitted(equation, name)[1] for name in ours.split()))
        options = {
            f"stride {s}, width {w}": message_passing(equation, s, w, seconds) for s, w in [(5, 16), (10, 32)]
        }
    elif forecaster.endswith("DMD"):
        options = dmd_options(equation, history, forecaster)
    else:
        options, (model, seconds) = None, fitted(equation, forecaster)
    if options:
        setting, advance = best_of(options, equation, history)
        model = AtSensors(equation, advance)
    return scored(model, equation, "test", history, layout) | {"cpu_s": seconds, "setting": setting}


NAMES = {"paper": ["paper"], "dmd": ["Hankel DMD", "BOP-DMD"], "message-passing": ["message-passing"]}
rivals = [name for peer in peers.split() for name in NAMES[peer]]
cases = [
    {"equation": equation, "history": history, "forecaster": forecaster}
    for equation in equations.split()
    for history in (SHORT_HISTORY[equation], long_history)
    for forecaster in [*ours.split(), *rivals]
    if forecaster != "BOP-DMD" or history == long_history
]
errors = study("errors", error_case, cases)
errors.round(1)

# %% [markdown]
# The target is half the best peer's RMS error on the domain, or a score within 1 dB of the true equation's.
# A mean in dB is a geometric mean of errors, so each ratio here is one of geometric means.

# %%
verdicts = pd.DataFrame()
if len(errors):
    snr = errors.pivot(index=["equation", "history"], columns="forecaster", values="snr_domain")
    verdicts["best peer"] = snr[rivals].idxmax(axis=1)
    for name in sorted(set(ours.split()) - {"true-equation"}):
        verdicts[f"{name}: error over the peer's"] = 10 ** ((snr[rivals].max(axis=1) - snr[name]) / 20)
        verdicts[f"{name}: dB below the true equation"] = snr.get("true-equation", np.nan) - snr[name]
verdicts.round(2)
