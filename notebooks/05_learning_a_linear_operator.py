# %% [markdown]
# # 5. Learning a linear operator
#
# In lesson 3 we knew the equation, and collocation turned it into a matrix. Now we have only readings, from
# sensors that stand somewhere else in every experiment. **Can we learn the matrix for a layout of sensors
# that we have never seen?** We can, if we learn the right thing. The idea is that of Saha and Mukhopadhyay,
# "A Deep Learning Approach for Predicting Spatiotemporal Dynamics from Sparsely Observed Data".
#
# By the end of this lesson you will be able to
#
# - reduce an unknown linear PDE to one unknown function, and train a network to be that function;
# - set the learned operator beside the true one;
# - predict from eigenvalues when a learned model will blow up, and build one that can't;
# - choose the kernel's shape by leaving sites out.
#
# You need $D$ and its spectrum from [lesson 3](03_kansa_collocation.ipynb), the wave and its scores from
# [lesson 4](04_truth_and_sensors.ipynb), and the idea of gradient descent. We explain the torch that we use.

# %% tags=["parameters"]
train = 40  # sequences to learn from
test = 10  # sequences to test on
updates = 1000  # steps of gradient descent for the network that we build
effort = 0.1  # the share of its full training that the library's network gets
shape = 3.5  # of the Gaussian kernel: about one over the sensors' spacing
seed = 0
figures = "../figures"  # where the full-size results are

# %%
from functools import cache

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import torch
from IPython.display import Image
from scipy.optimize import nnls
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
# The data is lesson 4's wave, $u_{tt} = 0.1^2 \nabla^2 u$, and from here on we pretend not to know that. Here
# is all that the learner gets from two of the sequences. Notice that the layouts have no sensor in common.

# %%
wave = problems.wave(train + test, seed=seed)
runs, t, dt, points = wave.sensors(64), wave.t, 0.01, wave.points
X = np.array([np.column_stack([run.x, run.y]) for run in runs])  # sequences, sites, 2
U = np.array([run.u.values for run in runs], dtype=float)  # sequences, frames, sites
tested = range(train, train + test)

# %%
_, row = plt.subplots(1, 4, figsize=(10, 2.6), width_ratios=[1, 1.3, 1, 1.3])
for k, (where, what) in enumerate(row.reshape(2, 2)):
    where.scatter(*X[k].T, c=U[k, 0], cmap="Blues", edgecolors="0.4", linewidths=0.4)
    where.set(title=f"Sequence {k} at t = 0", xlabel="x", ylabel="y", aspect="equal")
    what.plot(t, U[k], color="C0", linewidth=1)
    what.set(title="Its 64 readings", xlabel="time t", ylabel="u")
plt.show()

# %% [markdown]
# A few sensors feel the bump collapse, and their neighbours feel the ring arrive. The law is in how each
# curve bends, given the others.
#
# ## The obvious way, and why it fails
#
# Assume only that $u_{tt} = \mathcal{L} u$ for some linear operator $\mathcal{L}$ in space. The readings give
# the left side, by a second difference, and we want a matrix $D$ that gives it from the frame:
#
# $$
# \mathbf{y}^n = \frac{\mathbf{u}^{n+1} - 2 \mathbf{u}^n + \mathbf{u}^{n-1}}{\Delta t^2}
# \approx D\, \mathbf{u}^n .
# $$
#
# Solved for $\mathbf{u}^{n+1}$, the same formula is a forecaster that needs two frames to start. It is known
# as **leapfrog**. The plainest plan is to treat the $64^2$ entries of $D$ as unknowns and find them by least
# squares, an approach known as dynamic mode decomposition.


# %%
def leapfrog(D, first, second, steps=199):
    frames = [first, second]
    for _ in range(steps):
        frames.append(2 * frames[-1] - frames[-2] + dt**2 * D @ frames[-1])
    return np.array(frames)


now, Y = U[:, 1:-1], np.diff(U, 2, axis=1) / dt**2
D_free = np.linalg.lstsq(now[0], Y[0], rcond=1e-3)[0].T
free_scores = [snr(U[k], leapfrog(D_free, *U[k, :2]), axis=1)[10:].mean() for k in range(train)]
print(
    f"{free_scores[0]:.0f} dB on the sequence that it learned from, "
    f"{np.median(free_scores[1:]):.0f} dB on others"
)

# %% [markdown]
# It replays its own sequence and is useless on the rest. Entry $(3, 7)$ describes how sensor 7 pulls on
# sensor 3, and in the next sequence those two stand somewhere else. We have learned a layout, and not a law.
#
# ## Learn what the operator does to a kernel
#
# Collocation separates the two. Recall from lesson 3 that
#
# $$
# D = \Phi_{\mathcal{L}}\, \Phi^{-1}, \qquad
# (\Phi_{\mathcal{L}})_{ij} = \mathcal{L} \phi\big(\varepsilon \lVert x - x_j \rVert\big)
# \text{ at } x = x_i .
# $$
#
# The matrix $\Phi$ holds the layout, and we can compute it. All that is unknown is one function of two
# points, $\psi(x_i, x_j)$: what the operator does to the kernel at $x_j$, seen from $x_i$. It is the same
# function in every experiment, so all 4,096 pairs of every layout are evidence for it. Once we have it, we
# can fill in $\Phi_{\mathcal{L}}$ for any sensors at all.
#
# To have something to compare with, here is the true $\psi$, and the $D$ that any $\psi$ gives.


# %%
def phi(x, centres, shape=shape):
    return np.exp(-(shape**2) * cdist(x, centres, "sqeuclidean"))


def true_psi(x, centres):
    return 0.1**2 * 4 * shape**2 * (shape**2 * cdist(x, centres, "sqeuclidean") - 1) * phi(x, centres)


def operator(psi, sites, shape=shape):
    return psi(sites, sites) @ np.linalg.inv(phi(sites, sites, shape))


# %% [markdown]
# The paper lets a small neural network stand for $\psi$. Its five inputs are the two positions and the
# kernel's value. Each `Linear` layer multiplies by a matrix and adds a vector, each `ReLU` replaces negative
# numbers by zero, and together they can approximate any continuous function. The entries of those matrices
# and vectors are the **weights** that we must find. One call evaluates all pairs at once.

# %%
L = nn.Sequential(nn.Linear(5, 64), nn.ReLU(), nn.Linear(64, 32), nn.ReLU(), nn.Linear(32, 1))


def network(x, centres):
    pairs = np.dstack([*np.broadcast_arrays(x[:, None], centres), phi(x, centres)])
    return L(torch.tensor(pairs, dtype=torch.float32))[..., 0].double()


# %% [markdown]
# Training minimises the miss $\lVert \Phi_{\mathcal{L}}\, \mathbf{c}^n - \mathbf{y}^n \rVert^2$, where
# $\mathbf{c}^n = \Phi^{-1} \mathbf{u}^n$ can be worked out beforehand. Each update draws one sequence and
# takes every tenth frame. Torch records the arithmetic, `backward` differentiates the loss with respect to
# every weight, and Adam, a variant of gradient descent, moves them a little downhill. We divide by the size
# of $\mathbf{y}$ so that faint sequences count as much as loud ones, and shorten the steps towards the end.

# %%
C = torch.tensor(np.array([np.linalg.solve(phi(x, x), u[::10].T) for x, u in zip(X, now, strict=True)]))
targets, losses = torch.tensor(Y[:, ::10]).mT, []
optimiser = torch.optim.Adam(L.parameters())
for update, k in enumerate(rng.integers(train, size=updates)):
    optimiser.param_groups[0]["lr"] = 4e-3 * (1 - update / updates)
    loss = (network(X[k], X[k]) @ C[k] - targets[k]).square().sum() / targets[k].square().sum()
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
    losses.append(loss.item())

# %% [markdown]
# ## The learned operator beside the true one
#
# The network was never shown a derivative, or told that direction doesn't matter. We put a kernel in the
# middle of the square and draw what each $\psi$ makes of it. A Laplacian should give a dip with a faint rim.


# %%
def learned_psi(x, centres):
    return network(x, centres).detach().numpy()


origin = np.zeros((1, 2))
pictures = {"True ψ": true_psi(points, origin)[:, 0], "Learned ψ": learned_psi(points, origin)[:, 0]}
likeness = np.corrcoef(*pictures.values())[0, 1]
print(f"correlation {likeness:.2f}; final loss {np.mean(losses[-200:]):.2f}")
show.fields(pictures, points, label="ψ(x, 0)", limits=(-0.5, 0.5))
plt.show()

# %% [markdown]
# It has found the Laplacian's round dip, with about the right width and depth, though it smears the rim. Yet
# the loss stalls near a half, where predicting no force at all would score 1. Is the network to blame? We
# give the same forecasting test to both operators, on the sequences that were held back. Between the sensors
# a forecast is the interpolant of that at the sensors.

# %%
truths = {k: wave.values(k, points)[10::10, :, 0] for k in tested}


def scores(matrix, shape=shape):
    each = []
    for k in tested:
        ahead = leapfrog(matrix(X[k]), *U[k, :2])
        everywhere = phi(points, X[k], shape) @ np.linalg.solve(phi(X[k], X[k], shape), ahead[10::10].T)
        each.append([snr(U[k], ahead, axis=1)[10:].mean(), snr(truths[k], everywhere.T, axis=1).mean()])
    return np.mean(each, axis=0)


# %%
results = {"no force, D = 0": scores(lambda x: np.zeros((64, 64)))}
results["true ψ"] = scores(lambda x: operator(true_psi, x))
results["learned ψ"] = scores(lambda x: operator(learned_psi, x))
for name, (at_sites, on_domain) in results.items():
    print(f"{name:16} {at_sites:5.1f} dB at the sites, {on_domain:4.1f} dB on the domain")

# %% [markdown]
# The learned operator forecasts as well as the true one, on layouts that it has never met. What holds both
# back is $\Phi^{-1}$: as lesson 4 showed, 64 sensors can't resolve the bump, so the interpolant that we
# differentiate is the wrong field. More training can't mend that.
#
# ## Stability
#
# A model that scores well for 200 steps may still be sick. Lesson 3's second exercise put
# $\mathbf{u}^n = z^n \mathbf{v}$ into leapfrog, for an eigenvector of $D$ with the eigenvalue $\mu$, and
# found
#
# $$
# z + 1 / z = 2 + \Delta t^2 \mu .
# $$
#
# These $z$ are the eigenvalues of the step matrix $H$, which here advances a pair of frames. They stay on the
# unit circle only if $\mu$ is *real and negative*. Otherwise the mode grows as $e^{g t}$, with
# $g = \operatorname{Re} \sqrt{\mu}$ for a short step. Nothing in our loss asked for real eigenvalues.


# %%
def growth(D):
    return np.sqrt(np.linalg.eigvals(D) + 0j).real.max()


growths = np.array([growth(operator(learned_psi, X[k])) for k in tested])
worst = tested[growths.argmax()]
print(
    f"{np.sum(growths > 1e-6)} of {test} layouts have a growing mode; the fastest has g = {growths.max():.3f}"
)

# %% [markdown]
# That is too slow to notice by $t = 2$, so no test score would have warned us. Before we watch it, let us
# build a model that is free of it.
#
# The cure is to allow only functions $\psi$ that are safe. Suppose that $\Phi_{\mathcal{L}}$ is symmetric and
# negative definite. Since $\Phi$ is positive definite it has a square root, and
#
# $$
# \Phi^{-1/2}\, D\, \Phi^{1/2} = \Phi^{-1/2}\, \Phi_{\mathcal{L}}\, \Phi^{-1/2}.
# $$
#
# The left side has the eigenvalues of $D$. The right side is symmetric and negative definite. So every $\mu$
# is real and negative, *for every layout*. Lesson 1 tells us where to find such functions: a kernel with a
# positive Fourier transform gives a positive definite matrix. A Gaussian $e^{-s}$, with $s = b^2 r^2$, is
# one. So is minus its Laplacian, a multiple of $(1 - s)\, e^{-s}$, whose transform gains a factor of the
# squared frequency. We therefore try a mixture of both kinds, at several widths $b$:
#
# $$
# \psi(r) = -\sum_b \big(p_b + q_b\, (1 - b^2 r^2)\big)\, e^{-b^2 r^2}, \qquad p_b, q_b \ge 0 .
# $$


# %%
def parts(x, centres):
    s = cdist(x, centres, "sqeuclidean")[..., None] * np.geomspace(1.5, 9, 6) ** 2
    return -np.dstack([np.exp(-s), (1 - s) * np.exp(-s)])  # points, centres, 12


def mixture(weights):
    return lambda x, centres: parts(x, centres) @ weights


# %% [markdown]
# The prediction $\Phi_{\mathcal{L}}\, \mathbf{c}$ is linear in the twelve weights, so no gradient descent is
# needed. Each part gives one column, and non-negative least squares finds the best safe mixture. In the
# code, the index `k` runs over the sequences, `n` over frames, `i` and `j` over sites, and `p` over the
# parts.

# %%
sizes = np.linalg.norm(Y[:train, ::10], axis=(1, 2), keepdims=True)
inputs, wanted = now[:train, ::10] / sizes, Y[:train, ::10] / sizes
pieces = np.array([parts(x, x) for x in X[:train]])


@cache
def fit_safely(shape):
    c = inputs @ np.linalg.inv([phi(x, x, shape) for x in X[:train]])
    columns = np.einsum("kijp,knj->knip", pieces, c, optimize=True)
    return nnls(columns.reshape(-1, 12), wanted.ravel())[0]


# %%
safe_psi = mixture(fit_safely(shape))
results["safe ψ"] = scores(lambda x: operator(safe_psi, x))
safe_growth = max(growth(operator(safe_psi, X[k])) for k in tested)
print(
    "safe ψ: {:.1f} dB at the sites, {:.1f} dB on the domain;".format(*results["safe ψ"]),
    f"g = {safe_growth:.0e}",
)

# %% [markdown]
# Twelve numbers do as well as the network's 2,500. Now for the long run, on the worst layout. On the left,
# look for eigenvalues off the real axis. On the right, compare the slope with the dotted line $e^{g t}$.

# %%
_, (left, right) = plt.subplots(1, 2, figsize=(8.5, 3.1))
long_t, late_peaks = dt * np.arange(100_001), {}
for name, psi, marker in [("network", learned_psi, "o"), ("safe", safe_psi, ".")]:
    D = operator(psi, X[worst])
    mu, peak = np.linalg.eigvals(D), np.abs(leapfrog(D, *U[worst, :2], 99_999)).max(axis=1)
    late_peaks[name] = peak[-1000:].max() / peak[0]
    left.plot(mu.real, mu.imag, marker, label=name)
    right.semilogy(long_t[::100], peak[::100], linewidth=1)
right.semilogy(long_t, 0.1 * peak[0] * np.exp(growths.max() * long_t), "k:")
left.set(title="Eigenvalues μ of D", xlabel="real part", ylabel="imaginary part")
right.set(title="A run 500 times as long", xlabel="time t", ylabel="largest |u|")
left.legend()
plt.show()

# %% [markdown]
# The network's matrix is slightly unsymmetric, which pushes a pair of close eigenvalues off the axis. Their
# mode starts small, and once it has overtaken the others the wave grows at just the predicted rate. The safe
# one rings for ever, as a wave should. The price is generality: a symmetric $\psi$ can't carry anything in
# one direction (exercise 2).
#
# ## Leave one site out
#
# So far $\varepsilon$ was a guess. Why not learn it too, from the same loss? Because that loss looks only at
# the sites. There, $\psi$ can make up for much of what a badly chosen kernel does, while the interpolant
# between the sites goes unexamined. The paper's remedy is lesson 2's: in every update it hides one site from
# $\Phi$, but still asks for the prediction there, and trains $\varepsilon$ along with the weights.
#
# With our quick model we can try every site and every shape. Hiding site $l$ needs no new solve. The
# coefficients become $\mathbf{c} - (c_l / B_{ll})\, B_{:,l}$, where $B = \Phi^{-1}$ (lesson 2's $G$, without
# smoothing) and $B_{:,l}$ is its $l$-th column. That makes the $l$-th coefficient zero and changes the
# interpolant at no other site. Multiplying by $\Phi_{\mathcal{L}}$ and taking row $l$, the prediction at the
# hidden site is
#
# $$
# (D \mathbf{u})_l - D_{ll}\, c_l / B_{ll} .
# $$


# %%
def misses(shape):
    """The relative squared miss at sites that were given, and at sites that were hidden."""
    B = np.linalg.inv([phi(x, x, shape) for x in X[:train]])
    D = pieces @ fit_safely(shape) @ B
    given = inputs @ D.mT
    hidden = given - inputs @ B * (np.einsum("kll->kl", D) / np.einsum("kll->kl", B))[:, None]
    return [np.sum((each - wanted) ** 2) / train for each in (given, hidden)]


# %% [markdown]
# Move the slider and ask: **does a forecast that is good at the sites have to be good between them?** Each
# position refits $\psi$ for that shape, and shows a test sequence at $t = 1$.


# %%
def forecast_with(shape=14.0):
    k = tested[0]
    ahead = leapfrog(operator(mixture(fit_safely(shape)), X[k], shape), *U[k, :2])[100]
    field = phi(points, X[k], shape) @ np.linalg.solve(phi(X[k], X[k], shape), ahead)
    title = f"ε = {shape:g}: {snr(U[k, 100], ahead):.0f} dB at the sites"
    reach = np.abs(truths[k][9]).max()
    show.fields({"Truth": truths[k][9], title: field}, points, sites=X[k], limits=(-reach, reach))


show.slider(forecast_with, shape=[2.0, 2.5, 3.0, 3.5, 4.0, 5.0, 7.0, 10.0, 14.0])

# %% [markdown]
# It doesn't. The score at the sites hardly moves, while a narrow kernel leaves a spike on each sensor and
# nothing in between. Only two sensors stand on this ring, which is too few for any interpolant to draw it.
# Below, the left panel uses only the training readings, and the right one the test truth, which a user would
# not have. Compare the minima on the left with the peaks on the right, and look at the height of the upper
# curve on the left.

# %%
shapes = np.array([2, 2.5, 3, 3.5, 4, 5, 6, 7, 10, 14])
given_miss, hidden_miss = np.transpose([misses(each) for each in shapes])
by_shape = np.array([scores(lambda x, e=e: operator(mixture(fit_safely(e)), x, e), e) for e in shapes])
chosen = {"given sites": given_miss.argmin(), "hidden sites": hidden_miss.argmin()}
chosen["test truth"] = by_shape[:, 1].argmax()
for name, k in chosen.items():
    print(f"best by the {name}: ε = {shapes[k]:g}, which scores {by_shape[k, 1]:.1f} dB on the domain")

# %%
_, (left, right) = plt.subplots(1, 2, figsize=(8.5, 3.1), sharex=True)
left.plot(
    shapes, np.column_stack([given_miss, hidden_miss]), "o-", label=["at given sites", "at hidden sites"]
)
right.plot(shapes, by_shape, "o-", label=["at the sites", "on the domain"])
left.set(title="Training loss", xlabel="shape ε", ylabel="relative squared miss", ylim=(0, 2))
right.set(title="Test forecasts", xlabel="shape ε", ylabel="SNR (dB)")
left.legend()
right.legend()
plt.show()

# %% [markdown]
# The hidden sites choose a shape within half a decibel of the best. So, as it happens, do the given ones,
# but their curve is so flat that it hardly objects to $\varepsilon = 2$, whose forecast on the domain is
# worse than answering zero. The hidden sites reject that firmly.
#
# They also tell us something that the given sites can't. Their miss never gets much below 1, the score for
# predicting nothing. In other words the neighbours know almost nothing of a place without a sensor. From the
# training readings alone, we are warned that the maps will be poor.
#
# ## The library's models
#
# `preset="paper-linear"` is the network that we built, with leave-one-out training, a trained shape, and
# nodes along the boundary. We train it for only a moment, since the aim is to check our understanding: its
# `linearise` gives $D$ for any sites, and our `leapfrog` with that matrix should reproduce its forecast.

# %%
known = {"method": "neural", "domain": wave.domain, "boundary": 0.0, "seed": seed}
brief = rp.fit(runs[:8], preset="paper-linear", order=2, effort=0.05, frames=8, **known)
D_library = brief.linearise(X[train]).operator[:64, :64]  # the boundary nodes come last, and hold zero
by_library = brief.forecast(runs[train].isel(t=[0, 1]), 50).u.values
library_gap = np.abs(leapfrog(D_library, *U[train, :2], 50)[2:] - by_library).max()
print(f"by hand against the library: {library_gap:.0e}")

# %% [markdown]
# The library's default goes after the real obstacle, the poor interpolant. It keeps its state on nodes 2.5
# times closer together than the sensors, where derivatives are accurate, and *learns* how to guess that
# state from the readings. For the wave, the training sequences show it what bumps are usually like. Lesson 6
# builds a small version of it. We give it a tenth of its training, and don't tell it the order in time.

# %%
model = rp.fit(runs[:train], effort=effort, **known)
found_order, default = model.order, problems.summary(problems.score(model, wave[train:]))
print(
    f"order {found_order}: {default['snr_sites']:.1f} dB at the sites, "
    f"{default['snr_domain']:.1f} dB on the domain"
)

k = tested[0]
ours = leapfrog(operator(safe_psi, X[k]), *U[k, :2])[2:] @ np.linalg.solve(phi(X[k], X[k]), phi(X[k], points))
theirs = model.forecast(runs[k].isel(t=[0, 1]), 199, at=points).u.values
films = {"Truth": wave.values(k, points)[2:, :, 0], "Ours, on the sensors": ours, "The default": theirs}
show.movie(films, points, t[2:], frames=20, sites=X[k], limits=(-0.5, 0.5))

# %% [markdown]
# The default finds the order, and gains 2 to 3 dB on both scores. The film shows what it can't do. This bump
# is narrow and falls between the sensors, so both forecasts start too wide and too low, and neither ring is
# as sharp as the true one.
#
# Here is the same comparison at full size, from the [study](studies/sparse_forecasting.ipynb): 300 training
# sequences for the network, and 50 test sequences that are not the ones above. The row `neural` is the
# library's default, and `paper` is the paper's own network at its full schedule, which lesson 6 builds. The
# row `equation` is the subject of the course's second half, and learns from 20 sequences. The scores are in
# dB, and `error` is the larger of their two standard errors.

# %%
study = pd.read_csv(f"{figures}/sparse_forecasting.csv").query("test == 50 and effort == 1")
study = study.query("equation == 'wave' and experiment == 'i'")
full_size = study.pivot(index="forecaster", columns="place", values="snr")[["sites", "domain"]]
full_size.assign(error=study.groupby("forecaster").error.max()).sort_values("domain").round(1)

# %% [markdown]
# With all its training the default is about 12 dB above persistence at the sites, and 7 dB on the domain.
# The paper's network, whose state stays on the sensors as ours did, is about 4 dB behind it on both. Finding
# the equation and solving it does better still between the sensors.
#
# The study's maps show the first test sequence. The left two columns are the square of this lesson, which
# the paper calls setting (i). The others, (iii) and (iv), are a disk and an annulus with their rims held at
# $0.2 \sin\theta$, which no model met in training. Compare each row with the truth at the top, whose dots
# are the sensors.

# %%
Image(f"{figures}/sparse_forecasting_wave_maps.png")

# %% [markdown]
# The default and the equation method both draw the ring and the trough inside it, although they were given
# only the first two frames, in which a few sensors touch the bump. They also follow the wave that the rims
# send in. The paper's network draws a coarser ring, with ripples where the truth has none. Lesson 6 explains
# how a model moves to a new shape.
#
# ## Recap
#
# - A matrix belongs to one layout. The function $\psi = \mathcal{L} \phi$ belongs to the equation, and gives
#   $D = \Phi_{\mathcal{L}} \Phi^{-1}$ on any layout.
# - Trained on second differences alone, a network finds the Laplacian, and forecasts as well as the true one.
# - A small one-step error doesn't imply stability. Check the spectrum, or restrict $\psi$ so that it is safe.
# - A loss at the given sites says little of the field between them. Hidden sites test that.
#
# ## Limits
#
# We assumed that the equation is linear and of second order in time, and our own models ignored the walls,
# which this slow wave seldom reaches. The readings were exact: a second difference multiplies noise by
# $\sqrt 6 / \Delta t^2$, which is about 25,000 (exercise 4). And ten test sequences fix a mean score only to
# within a decibel or two, though differences between models on the same sequences are surer.
#
# ## Exercises
#
# **1. Read off the speed (pencil and code).** Show that the true $\psi$ at $r = 0$ is $-4 \varepsilon^2$
# times the square of the wave's speed. What speeds do our two learned functions imply?

# %% [markdown] tags=["solution"]
# **Solution.** Near its centre the kernel is $1 - \varepsilon^2 (x^2 + y^2)$, whose Laplacian is
# $-4 \varepsilon^2$. The estimates come within a fifth of the true 0.1. Both lean high, as you would expect
# when the interpolants are blunter than the bumps.

# %% tags=["solution"]
speeds = [np.sqrt(-psi(origin, origin).item()) / (2 * shape) for psi in (learned_psi, safe_psi)]
print("network {:.3f}, safe mixture {:.3f}".format(*speeds))

# %% [markdown]
# **2. What the safe model can't learn (pencil).** Find $\psi$ for transport, $u_t = -u_x$. Why can no safe
# mixture match it? What do its eigenvalues look like, and which condition on $\psi$ would be the safe one for
# an equation of first order in time?

# %% [markdown] tags=["solution"]
# **Solution.** It is $2 \varepsilon^2 (x_i - x_j)\, \phi$, which changes sign when the points are swapped,
# whereas a mixture depends only on distance. So $\Phi_{\mathcal{L}}$ is antisymmetric, and the same argument
# makes every $\mu$ imaginary: the field moves and keeps its size. At first order we need only
# $\operatorname{Re} \mu \le 0$. Any antisymmetric part plus a negative definite one is therefore safe, given
# a time stepper that suits it.

# %% tags=["solution"]
transport = operator(lambda x, c: 2 * shape**2 * (x[:, :1] - c[:, 0]) * phi(x, c), X[0])
transport_mu = np.linalg.eigvals(transport)
print(
    f"largest real part {transport_mu.real.max():.0e}, largest imaginary part {transport_mu.imag.max():.1f}"
)

# %% [markdown]
# **3. Add the walls (code).** As the paper does when it forecasts, append boundary nodes that hold zero, and
# keep the sensors' rows and columns of $D$. Does the safe model's score improve? Is it still safe?


# %% tags=["solution"]
def walled(sites):
    return operator(safe_psi, np.vstack([sites, wave.domain.boundary(0.25)[0]]))[:64, :64]


walled_snr, walled_growth = scores(walled)[0], max(growth(walled(X[k])) for k in tested)
print(f"{walled_snr:.1f} dB at the sites, against {results['safe ψ'][0]:.1f}; g up to {walled_growth:.2f}")

# %% [markdown] tags=["solution"]
# **Solution.** It hardly changes, since the wave seldom meets a wall. The guarantee is gone, because a block
# of $D$ is no longer a product of two symmetric matrices. This is the unsymmetric collocation of lesson 3,
# with its growing modes.

# %% [markdown]
# **4. A little noise (code).** Add noise of $10^{-4}$ to one sequence. How wrong is the second difference?
# Try it across 1, 5, 20 and 50 frames, dividing by the square of the longer time.

# %% tags=["solution"]
noisy, lag_errors = rng.normal(U[0], 1e-4), {}
for lag in (1, 5, 20, 50):
    estimate = (noisy[100 + lag] - 2 * noisy[100] + noisy[100 - lag]) / (lag * dt) ** 2
    lag_errors[lag] = np.linalg.norm(estimate - Y[0, 99]) / np.linalg.norm(Y[0, 99])
    print(f"across {lag} frames: relative error {lag_errors[lag]:.2f}")

# %% [markdown] tags=["solution"]
# **Solution.** Noise that no plot would show swamps the one-frame difference. A longer lag divides it by the
# lag squared, until the field's own change within the lag takes over. The library's default picks its lags
# from the noise, and [lesson 8](08_derivatives_of_noisy_data.ipynb) studies this trade in depth.

# %% [markdown]
# Next: [6. Nonlinear and coupled systems](06_nonlinear_and_coupled_systems.ipynb).
