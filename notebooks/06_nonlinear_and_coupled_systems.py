# %% [markdown]
# # 6. Nonlinear and coupled systems
#
# Lesson 5 learned one matrix. But in a flow the field carries itself, and no matrix can do that: double the
# field, and the flow changes four times as fast. **Can 64 noisy sensors teach us a nonlinear law for two
# fields, well enough to use it in a region of another shape?**
#
# By the end of this lesson you will be able to
#
# - build the nonlinear, coupled network of Saha and Mukhopadhyay ("A Deep Learning Approach for Predicting
#   Spatiotemporal Dynamics from Sparsely Observed Data");
# - tell a fault of the learning from a fault of the scheme, by trying the true equation;
# - train a model through its own forecasts, on nodes that are finer than the sensors;
# - move a trained model to other sensors, domains and boundary values, and say where that stops working.
#
# You need Burgers–Fisher from [lesson 4](04_truth_and_sensors.ipynb), and the learned $\psi$ and the training
# loop of [lesson 5](05_learning_a_linear_operator.ipynb).

# %% tags=["parameters"]
train = 16  # sequences to learn from
test = 4  # sequences to test on
updates = 1000  # steps of gradient descent for the paper's network
rollouts = 200  # and for the model on finer nodes
effort = 0.08  # the share of its full training that the library's network gets
seed = 0
figures = "../figures"  # where the full-size results are

# %%
from functools import cache

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import torch
from IPython.display import Image
from scipy.spatial.distance import cdist
from torch import nn

import rbfpde_lib as rp
from rbfpde_lib import problems, show
from rbfpde_lib.forecasting.scores import snr

show.check_parameters()
show.style()
rng = np.random.default_rng(seed)
_ = torch.manual_seed(seed)

# %% [markdown]
# The law that we shall pretend not to know is
#
# $$
# u_t = 0.1\, \nabla^2 u - u\, u_x - v\, u_y + u - u^2,
# $$
#
# and the same for $v$, with zero on the walls. The readings have 1% noise. Here is one field of a test
# sequence. Look at what happens between the outermost sensors and the walls.

# %%
fisher = problems.burgers_fisher(train + test, seed=seed)
runs, t, dt, points = fisher.sensors(64), fisher.t, 0.01, fisher.points
X = np.array([np.column_stack([run.x, run.y]) for run in runs])  # sequences, sites, 2
U = torch.tensor(np.array([np.dstack([run.u, run.v]) for run in runs])).float()  # sequences, frames, sites, 2
pictured = fisher.values(train, points)[..., 0]
show.fields({f"t = {t[n]:g}": pictured[n] for n in (0, 20, 100)}, points, sites=X[train])
plt.show()

# %% [markdown]
# The interior smooths out, while the flow presses the field into a thin layer along the walls. Few sensors
# stand in that layer.
#
# ## The paper's network
#
# However nonlinear a PDE is, it is built in two stages. First come *linear* operations in space, such as
# $u$, $u_x$ and $\nabla^2 u$. Then an ordinary function $F$ combines their values, at each point separately.
# Lesson 5 showed how to learn a linear operation. So let the network $L$ give 16 functions $\psi_m$ in place
# of one, and let a second network stand for $F$:
#
# $$
# D_m = \Psi_m\, \Phi^{-1}, \qquad
# \mathbf{u}^{n+1} = \mathbf{u}^n + \Delta t\, F\big(D_1 \mathbf{u}^n, \dots, D_{16} \mathbf{u}^n,
# D_1 \mathbf{v}^n, \dots, D_{16} \mathbf{v}^n\big).
# $$
#
# Here $\Psi_m$ is the matrix of $\psi_m$, which lesson 5 called $\Phi_{\mathcal{L}}$. A derivative is the
# same operation whichever field it acts on, so the two fields share $L$. They meet in $F$, which takes all
# 32 **features** at a site and gives both rates. That is all there is to coupling.


# %%
def perceptron(*sizes):
    layers = [layer for a, b in zip(sizes, sizes[1:], strict=False) for layer in (nn.Linear(a, b), nn.ReLU())]
    return nn.Sequential(*layers[:-1])


def rate(F, D, u):
    """From D (features, sites, sites) and u (frames, sites, fields) to the rates, shaped like u."""
    return F(torch.einsum("hij,njm->nimh", D, u).flatten(2))


# %% [markdown]
# Two details remain. We add nodes along the walls, whose values are zero, so their columns of $D_m$ can be
# dropped. And because noisy readings would give wild coefficients, the paper replaces $\Phi^{-1}$ by the
# regularised $(\Phi^2 + 10^{-4} I)^{-1} \Phi$, a relative of lesson 2's smoothing. We keep the shape fixed.


# %%
def layout(sites, walls, shape):
    """Every pair's five inputs to L, and the matrix from readings to coefficients."""
    centres = np.vstack([sites, walls])
    Phi = np.exp(-(shape**2) * cdist(centres, centres, "sqeuclidean"))
    pairs = np.dstack([*np.broadcast_arrays(sites[:, None], centres), Phi[:64]])
    inverse = np.linalg.solve(Phi @ Phi + 1e-4 * np.eye(len(Phi)), Phi)[:, :64]
    return torch.tensor(pairs).float(), torch.tensor(inverse).float()


def matrices(L, pairs, inverse):
    return L(pairs).permute(2, 0, 1) @ inverse


# %% [markdown]
# Before training, we check these few lines against the library's `preset="paper"`. We let the library take a
# single step of training, borrow its two networks and its shape, and compare one step of a forecast. The
# library works in scaled units, so we convert on the way in and out.

# %%
known = {"method": "neural", "domain": fisher.domain, "boundary": 0.0, "seed": seed}
preset = rp.fit(runs[:6], preset="paper", order=1, effort=0.005, frames=4, **known)
theirs, scale = preset.network, torch.tensor(preset.network.units.scale)
walls, their_shape = fisher.domain.boundary(theirs.units.spacing)[0], 0.5**0.5 / theirs.log_sigma.exp().item()
D = matrices(theirs.L, *layout(X[train], walls, their_shape))
by_hand = (theirs.gain * rate(theirs.F, D, U[train, :1] / scale) * scale).detach().numpy()[0, :, 0]
by_library = preset.forecast(runs[train].isel(t=[0]), 1).u.values[0] - runs[train].u.values[0]
library_gap = np.abs(by_hand - by_library).max() / np.abs(by_library).max()
print(f"by hand against the library: {library_gap:.0e} of the change in one step")

# %% [markdown]
# Now we train our own, with the paper's layer sizes and its loss, the error of a single step. Each update
# takes 16 frames of one sequence. We shall need the loop again, so it gets a name. Clipping the gradient
# keeps one violent frame from undoing the rest.


# %%
def descend(parameters, loss, count, fastest):
    optimiser = torch.optim.Adam(parameters)
    for update in range(count):
        optimiser.param_groups[0]["lr"] = fastest * (1 - update / count)
        optimiser.zero_grad()
        loss().backward()
        nn.utils.clip_grad_norm_(parameters, 1)
        optimiser.step()


# %%
L, F, shape = perceptron(5, 64, 32, 16), perceptron(32, 128, 64, 32, 2), 3.0
layouts = [layout(x, walls, shape) for x in X]


def one_step_loss():
    k, n = rng.integers(train), rng.integers(200, size=16)
    return (rate(F, matrices(L, *layouts[k]), U[k, n]) - (U[k, n + 1] - U[k, n]) / dt).square().mean()


descend([*L.parameters(), *F.parameters()], one_step_loss, updates, 3e-3)

# %% [markdown]
# A forecast feeds each step's output to the next, starting from the first frame alone. We score it at the
# sites of the test sequences, against the noiseless truth.

# %%
tested = range(train, train + test)
truths = np.array([fisher.values(k, X[k]) for k in tested])


@torch.no_grad()
def on_sensors(F, D, k):
    frames = [U[k, :1]]
    for _ in range(200):
        frames.append(frames[-1] + dt * rate(F, D, frames[-1]))
    return torch.cat(frames).numpy()


# %%
ahead = {"persistence": U[train:, :1].expand(-1, 201, -1, -1).numpy()}
ahead["the paper's, briefly trained"] = [on_sensors(F, matrices(L, *layouts[k]), k) for k in tested]
curves = {name: snr(truths, np.array(each), axis=(2, 3)) for name, each in ahead.items()}
for name, curve in curves.items():
    print(f"{name}: {curve[:, 10].mean():.1f} dB at step 10, {curve[:, 10:].mean():z.1f} dB from there on")

# %% [markdown]
# It beats persistence, but a score near 0 dB is no better than answering zero. Be careful with that verdict:
# the paper's schedule is 200 passes over some 300 whole sequences, and we have made only 1,000 short visits
# to 16. Would more training be the answer?
#
# ## Try the true equation
#
# There is a quick way to see whether the scheme itself is in trouble. We know what the two networks *ought*
# to become: $L$ the kernel's value, gradient and Laplacian, and $F$ the right side of the equation. Put
# those in their place.


# %%
def true_L(pairs):
    offset, phi = pairs[..., :2] - pairs[..., 2:4], pairs[..., 4:]
    laplacian = 4 * shape**2 * (shape**2 * offset.square().sum(-1, keepdim=True) - 1)
    return torch.cat([phi, -2 * shape**2 * offset * phi, laplacian * phi], -1)


def true_F(features):
    w, w_x, w_y, laplacian = features.unflatten(-1, (2, 4)).unbind(-1)  # each holds both fields
    return 0.1 * laplacian - w[..., :1] * w_x - w[..., 1:] * w_y + w - w**2


# %%
exact = np.array([on_sensors(true_F, matrices(true_L, *layouts[k]), k) for k in tested])
blown_up = int((~np.isfinite(exact[:, -1])).any(axis=(1, 2)).sum())
print(f"{blown_up} of {test} forecasts blow up")

# %% [markdown]
# The true equation does worse than the learned one! To find the cause, we compare its rates with the truth's,
# at the sensors that are well clear of the walls. We do so on the first frame, which is smooth and needs no
# wall nodes, and again once the layer has formed.

# %%
clear, rate_errors = np.abs(X[train:]).max(axis=2) < 0.75, {}
for n, edge in [(0, walls[:0]), (20, walls)]:
    estimates = [
        rate(true_F, matrices(true_L, *layout(X[k], edge, shape)), U[k, n : n + 1])[0] for k in tested
    ]
    true_rates = (truths[:, n + 1] - truths[:, n])[clear] / dt
    rate_errors[n] = np.linalg.norm(np.array(estimates)[clear] - true_rates) / np.linalg.norm(true_rates)
    print(f"t = {t[n]:g}: the rates are wrong by {rate_errors[n]:.0%}")

# %% [markdown]
# On a smooth field the scheme works. But the layer at a wall is about as thick as the diffusivity over the
# speed, 0.1 or less, and the sensors are 0.25 apart. An interpolant that is forced through so steep a drop
# ripples far into the interior, its derivatives are wrong, and the nonlinear terms feed on the error. So the
# paper's network has two jobs: to learn the physics, and to learn to cancel the errors of a scheme that is
# too coarse. That is a much harder task than it looked, and we shall see that the full schedule reaches
# only about 5 dB.
#
# ## Finer nodes, and whole forecasts
#
# Why should the state live on the sensors at all? They are needed only twice, to start a forecast and to
# score it. In between we may compute on any nodes that we like. We take a lattice 0.1 apart, start it from
# the interpolant of the first frame, and read it back at the sensors by interpolation too.

# %%
axis = np.linspace(-0.9, 0.9, 19)  # the walls lie one spacing further out
lattice = np.stack(np.meshgrid(axis, axis, indexing="ij"), axis=-1).reshape(-1, 2)
first = np.array([rp.interpolate(x, u[0].numpy())(lattice).T for x, u in zip(X, U, strict=True)])
starts = torch.tensor(first).float().view(-1, 2, 19, 19)


def read(w, k):
    """The lattice's fields at the sensors of the sequences k: (sequences, sites, fields)."""
    places = torch.tensor(X[k][:, None, :, ::-1].copy()).float()  # torch wants y first
    return nn.functional.grid_sample(nn.functional.pad(w, [1] * 4), places, align_corners=True)[:, :, 0].mT


# %% [markdown]
# On a square lattice, lesson 3's stencils are ordinary finite differences, so the features need no learning.
# For $F$ we take the simplest thing that is nonlinear: a weighted sum of the eight features and of their
# products with $u$ and with $v$. That is 24 terms for each field, with weights that start at zero. A
# Laplacian is far larger than the other features, so we count its weights in tenths, which suits Adam's
# equal steps.

# %%
units = torch.tensor([1, 1, 1, 0.1]).repeat(6)


def terms(w):
    p = nn.functional.pad(w, [1] * 4)  # zeros on the walls
    east, west, north, south = p[..., 2:, 1:-1], p[..., :-2, 1:-1], p[..., 1:-1, 2:], p[..., 1:-1, :-2]
    laplacian = (east + west + north + south - 4 * w) / 0.1**2
    features = torch.stack([w, (east - west) / 0.2, (north - south) / 0.2, laplacian], 2).flatten(1, 2)
    return torch.cat([features, w[:, :1] * features, w[:, 1:] * features], 1)


# %% [markdown]
# The loss must change as well. No reading tells us the rate at a lattice node, so there is no one-step error
# to take. We run the forecast, compare it with the readings as it goes, and let torch differentiate through
# all its steps. Such a **rollout** has two more merits. The field moves far more in 30 steps than in one, so
# the noise matters less. And an error that grows from step to step is seen, and punished.


# %%
def rollout(weights, k, steps):
    w, frames = starts[k], []
    for _ in range(steps):
        w = (w + dt * torch.einsum("mh,khij->kmij", weights * units, terms(w))).clamp(-10, 10)
        frames.append(w)
    return frames


def rollout_loss(weights):
    k = rng.integers(train, size=4)
    misses = [read(w, k) - U[k, n] for n, w in enumerate(rollout(weights, k, 30), 1) if n % 10 == 0]
    return torch.stack(misses).square().mean((2, 3)).log().mean()  # a logarithm, like the SNR


# %% [markdown]
# Real equations have few terms, and among our 24 only five are true. We don't tell the model so, but we do
# look. Here are the coefficients for $u_t$ of its eight largest weights, after training. Compare them with
# the law at the top.

# %%
weights = torch.zeros(2, 24, requires_grad=True)
descend([weights], lambda: rollout_loss(weights), rollouts, 0.05)
names = [f + w + d for f in ("", "u·", "v·") for w in "uv" for d in ("", "_x", "_y", "_lap")]
found = pd.Series((weights * units)[0].detach().numpy(), names)
largest = found.iloc[weights[0].abs().argsort(descending=True)[:8].tolist()]
print(", ".join(f"{value:+.2f} {name}" for name, value in largest.items()))

# %% [markdown]
# The first five are the equation's own, each within about 15% of its true coefficient, and the rest are
# small. (`u_lap` is the Laplacian.) We asked only for good forecasts, and got the law. The second half of
# the course pursues that on purpose.
#
# The library's default is this model, grown up. Its nodes fill any domain, with RBF-FD for the derivatives.
# It learns how to start from the readings, adds a small network to the sum of terms for what they can't
# express, and leaves sensors out as in lesson 5. [The manual](../docs/neural.md) has the details. We give it
# a short training on the same sequences, and put all four on one plot.


# %%
@torch.no_grad()
def on_lattice(weights):
    k = np.array(tested)
    frames = torch.stack([read(w, k) for w in [starts[k], *rollout(weights, k, 200)]], 1)
    return snr(truths, frames.numpy(), axis=(2, 3))


model = rp.fit(runs[:train], effort=effort, **known)
forecasts = [model.forecast(runs[k].isel(t=[0]), 200) for k in tested]
by_default = snr(truths[:, 1:], np.array([np.dstack([each.u, each.v]) for each in forecasts]), axis=(2, 3))
curves |= {"ours, on a lattice": on_lattice(weights), "the library's default": by_default}

# %%
means = {name: curve[:, -191:].mean() for name, curve in curves.items()}  # steps 10 to 200
for name, curve in curves.items():
    plt.plot(t[10:], curve[:, -191:].mean(axis=0), label=f"{name}: {means[name]:z.1f} dB")
plt.axhline(0, color="black", linestyle=":")
plt.gca().set(xlabel="time t", ylabel="SNR at the sites (dB)")
plt.legend(loc="upper left", bbox_to_anchor=(1, 1))
plt.show()

# %% [markdown]
# Our 48 coefficients beat the much larger network on the sensors by more than 10 dB. They were trained on 30
# steps, and their small errors add up over 200. The default gains about as much again, and its score falls
# more slowly.
#
# ## Other sensors, other places
#
# What the default has learned is local: a rule from derivatives to rates. Nothing in it mentions 64 sensors
# or a square. So we can change the number of sensors at forecast time, and retrain nothing. Here are the
# scores of one sequence at $t = 0.5$. **How few sensors are enough?**


# %%
@cache
def forecast_from(sensors):
    run = fisher[train:].sensors(sensors)[0]
    return run, model.forecast(run.isel(t=[0]), 50, at=points).u.values[-1]


by_count = {sensors: snr(pictured[50], forecast_from(sensors)[1]) for sensors in (6, 8, 12, 16, 32, 64, 128)}
print(", ".join(f"{sensors} sensors: {score:.0f} dB" for sensors, score in by_count.items()))

# %% [markdown]
# The slider shows the forecasts behind those scores. Find the fewest sensors with which you can't tell the
# two maps apart.


# %%
def with_sensors(sensors=16):
    run, field = forecast_from(sensors)
    panels = {
        "Truth at t = 0.5": pictured[50],
        f"{sensors} sensors: {snr(pictured[50], field):.0f} dB": field,
    }
    show.fields(panels, points, sites=np.column_stack([run.x, run.y]))


show.slider(with_sensors, sensors=list(by_count))

# %% [markdown]
# Beyond about 32 sensors little is gained. The starts are sums of long waves, and diffusion soon erases the
# detail that more sensors would add, so what is left is the model's own error. The wave behaves quite
# differently, because it forgets nothing.
#
# Now the harder test, the paper's settings (iii) and (iv): a disk and an annulus, whose rims are held at
# $0.2 \sin\theta$. The model has met neither a curved wall nor a boundary value other than zero. We only
# tell `forecast` the new domain and boundary, and score three sequences on each. In the film, watch the rim
# of the hole.

# %%
elsewhere, moved, late_peaks, rims = {}, {}, {}, {"boundary": problems.sine_boundary}
for name, domain in {"disk": problems.DISK, "annulus": problems.ANNULUS}.items():
    each = elsewhere[name] = problems.burgers_fisher(3, domain=domain, **rims, seed=seed + 1)
    moved[name] = problems.score(model, each).snr_domain.sel(step=slice(10, None)).values.mean(1)
    late_peaks[name] = np.array([abs(each.values(k, each.points)[-1]).max() for k in range(3)])
    print(f"{name}: {moved[name].round(1)} dB on the domain; last true peaks {late_peaks[name].round(1)}")

# %%
ring = elsewhere["annulus"]
start, where = ring.sensors(64)[0].isel(t=[0]), {"at": ring.points, "domain": ring.domain}
ring_truth = ring.values(0, ring.points)[1:, :, 0]
ring_forecast = model.forecast(start, 200, **rims, **where).u.values
films = {"Truth": ring_truth, "Forecast": ring_forecast, "5 × error": 5 * (ring_forecast - ring_truth)}
show.movie(films, ring.points, t[1:], frames=20, domain=ring.domain, limits=(-1.5, 1.5))

# %% [markdown]
# The flow goes round a hole that the model has never seen. The errors begin at the rims, in the thin layers,
# and are then carried round with the flow. All three scores on the disk are far lower. The shape may not be
# to blame, for the peaks show that these runs are harder: they are still violent at the end, with a steep
# layer on the rim, whereas those on the annulus have calmed down.
#
# A few sequences make a rough test. The [study](studies/sparse_forecasting.ipynb) scores 50 in each setting,
# for the wave too. Here are its results on the domain, in dB. The column `neural` is the default, fully
# trained on 300 sequences. The column `paper` is the paper's network after its whole
# schedule, on the same sequences. The method `equation`, which finds the equation's terms and then solves it,
# learns from 20. Each model learned on the square from 64 random sensors, unless its row says that it was
# retrained on such sensors as it meets. A dash marks a case that has not been run, and minus infinity one
# in which a forecast diverged.

# %%
study = pd.read_csv(f"{figures}/sparse_forecasting.csv").query("test == 50 and effort == 1")
study = study.query("equation != 'heat' and place == 'domain'").rename(columns={"count": "sensors"})
settings = dict.fromkeys(["i", "ii", "far"], "square") | {"iii": "disk", "iv": "annulus", "kmeans": "k-means"}
study["setting"] = study.experiment.replace(settings | {"retrained-kmeans": "k-means, retrained"})
full_size = study.pivot(index=["setting", "sensors"], columns=["equation", "forecaster"], values="snr")
full_size = full_size.rename_axis(columns=[None, None]).sort_index(ascending=[False, True])
full_size.round(1).astype(object).fillna("-")

# %% [markdown]
# More training was not the answer: on Burgers–Fisher the paper's network stays over 20 dB below the
# default. The default's score hardly depends on the number of sensors, and it loses about 3 dB on
# each new shape, which leaves it far above persistence. Finding the equation is worth another 10 dB or so,
# and loses nothing on the new shapes. On the wave every sensor counts, and the new shapes score higher only
# because they are smaller, so that their 64 sensors stand closer. Retraining the default helps with 128
# sensors and hurts with 32: its nodes follow the sensors' spacing, so it then computes on a coarser lattice.
#
# A mean can hide a few failures, so we look at the default's 50 sequences one by one. Is each a little worse
# on a new shape, or are some much worse?

# %%
usual = study.query("equation == 'burgers_fisher' and forecaster == 'neural' and sensors == 64")
singly = usual.set_index("setting").loc[["square", "disk", "annulus"]].filter(like="sequence_").T
spread = pd.DataFrame({"median": singly.median(), "worst": singly.min(), "under 15 dB": (singly < 15).sum()})
spread.round(1)

# %% [markdown]
# Some are much worse. The median sequence loses nothing, and the whole drop comes from a minority that fail
# badly, as our three on the disk did. So a law moves to a new shape, but less surely than its mean score
# suggests.
#
# A mean also hides *when* the errors are made. Here are the study's scores against time, in the paper's four
# settings: (i) the square, (ii) other numbers of sensors, (iii) the disk and (iv) the annulus. Compare each
# solid line, at the sites, with its dashed twin, on the domain.

# %%
Image(f"{figures}/sparse_forecasting_settings.png")

# %% [markdown]
# For Burgers–Fisher the twins coincide, since the sensors resolve the field. For the wave they start far
# apart, and meet only when the error between the sensors has spread to the sensors themselves. Last, the
# maps of one test sequence. Look for a forecast that you could tell from the truth by eye.

# %%
Image(f"{figures}/sparse_forecasting_burgers_fisher_maps.png")

# %% [markdown]
# The paper's network loses the pattern. The default and the equation method look much alike, though about 10
# dB lie between their scores. Above about 20 dB a map can no longer rank forecasts, and we need the score.
# [The summary](../docs/first-paper.md) tests each of the paper's findings against this study.
#
# ## Recap
#
# - A nonlinear PDE is linear operations in space, followed by a function at each point. Coupled fields share
#   the first stage and meet in the second.
# - Before blaming the training, run the true equation through the same scheme.
# - Sensors need only start a forecast and score it. The state can live on finer nodes.
# - A loss on whole rollouts sees past the noise, and sees errors grow.
# - A local law moves to new sensors, domains and boundary values without retraining, though some runs fail.
#
# ## Limits
#
# Our copy of the paper's network had a tiny part of its training. The study's had all of it, but is still
# our reading of the paper on our data, so it says nothing of the authors' own figures. Our sum of terms
# happened to contain the true equation, as does the default's, which flatters both. Every model here takes
# the law to be the same everywhere and at all times, and has seen only fields of one law (exercise 4). The
# runs that blow up were removed from the data, so none of them could forecast a blow-up.
#
# ## Exercises
#
# **1. No matrix will do (pencil and code).** Show that a linear model's forecast from $2 \mathbf{u}$ is twice
# its forecast from $\mathbf{u}$, and find the terms of Burgers–Fisher that break this. Then train the lattice
# model again with its products switched off.

# %% [markdown] tags=["solution"]
# **Solution.** A linear forecast is $H^n \mathbf{u}$, so it doubles. The terms $u\, u_x$, $v\, u_y$ and
# $u^2$ grow fourfold. Without them the model can only spread, drift and grow at fixed rates, and little of
# its skill is left.

# %% tags=["solution"]
plain, no_products = torch.zeros(2, 24, requires_grad=True), torch.arange(24) < 8
descend([plain], lambda: rollout_loss(plain * no_products), rollouts // 2, 0.05)
linear_snr = on_lattice(plain * no_products)[:, 10:].mean()
print(f"{linear_snr:.1f} dB without products, against {means['ours, on a lattice']:.1f} dB")

# %% [markdown]
# **2. The noise in one step (pencil).** Readings have noise of standard deviation $\sigma$. How noisy is the
# one-step target $(u^{n+1} - u^n) / \Delta t$? Compare it with the true rates at $t = 1$.

# %% [markdown] tags=["solution"]
# **Solution.** Two independent errors add in square, giving $\sqrt 2\, \sigma / \Delta t$. So noise of 1% in
# the readings is larger than the rate itself, once the flow has calmed down. Over 30 steps the same noise is
# divided by a time 30 times as long.

# %% tags=["solution"]
target_noise = np.sqrt(2) * np.std(U[train:].numpy() - truths) / dt
late_rate = np.std(truths[:, 101] - truths[:, 100]) / dt
print(f"noise of the target {target_noise:.2f}; size of the true rate {late_rate:.2f}")

# %% [markdown]
# **3. The wrong boundary (code).** Forecast on the annulus again, but tell the model that the rims are at
# zero. Does the damage stay near the rims?

# %% tags=["solution"]
misled = model.forecast(start, 200, boundary=0.0, **where).u.values
deep = ring.domain.depth(ring.points) > 0.25
deep_scores = [snr(ring_truth[-1, deep], each[-1, deep]) for each in (ring_forecast, misled)]
print("far from the rims at t = 2: {:.0f} dB with the true values, {:.0f} dB with zero".format(*deep_scores))

# %% [markdown] tags=["solution"]
# **Solution.** No. By $t = 2$ diffusion has carried it a distance of about
# $\sqrt{4 \cdot 0.1 \cdot 2} = 0.9$, which is more than the ring's width. The longer the forecast, the more
# it depends on the boundary values.

# %% [markdown]
# **4. Another law (code).** Generate two sequences with `viscosity=0.2`, and score the trained model on
# them. Every forecast comes with a **band**, 1.645 standard deviations either side, that should hold 90% of
# the true values. Does it warn you?

# %% tags=["solution"]
thicker = problems.summary(problems.score(model, problems.burgers_fisher(2, viscosity=0.2, seed=seed + 1)))
print(f"{thicker['snr_domain']:.1f} dB; {thicker['coverage_domain']:.0%} of the true values are in the band")

# %% [markdown] tags=["solution"]
# **Solution.** The score collapses, and most true values fall outside the band. One frame can't reveal a
# viscosity, and the band was learned from errors under the old law. Geometry transfers, and physics doesn't.

# %% [markdown]
# Next: [7. Ten dimensions](07_ten_dimensions.ipynb).
