# %% [markdown]
# # 7. Ten dimensions
#
# Nothing in the last two lessons depended on the plane. Kernels need only distances, so the same code runs
# in ten dimensions, where no grid or mesh could be built. Saha and Mukhopadhyay ("A Deep Learning Approach
# for Predicting Spatiotemporal Dynamics from Sparsely Observed Data") end their paper with such a test. Our
# network runs there too, and beats persistence. **Has it learned diffusion, or only how fast a reading tends
# to fade?**
#
# By the end of this lesson you will be able to
#
# - derive and check the heat equation's exact solution in any dimension;
# - say what 64 sensors see of a bump in ten dimensions;
# - show that collocation there is little more than a decay rate;
# - build the baselines that expose this, and name what it takes to do better.
#
# You need the differentiation matrix of [lesson 3](03_kansa_collocation.ipynb), the two scores of [lesson
# 4](04_truth_and_sensors.ipynb), and the learned models of [lesson 5](05_learning_a_linear_operator.ipynb).

# %% tags=["parameters"]
train = 60  # sequences to learn from
test = 20  # sequences to test on
effort = 0.15  # the share of its full training that the library's network gets
seed = 0
figures = "../figures"  # where the full-size results are

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython.display import Image
from scipy.spatial.distance import cdist

import rbfpde_lib as rp
from rbfpde_lib import problems, show
from rbfpde_lib.data.layout import sensor_dataset, to_readings

show.check_parameters()
show.style()
rng = np.random.default_rng(seed)

# %% [markdown]
# A bump of heat spreads through all of space, and we watch it in the box $[-0.2, 0.2]^{10}$ from 64 sensors.
# We can't draw ten dimensions, but we can draw the readings. Here are those of three sequences. Count the
# sensors that have anything to say.

# %%
training, testing = problems.heat(train, seed=seed), problems.heat(test, seed=seed + 1)
runs, t, box = training.sensors(64), training.t, training.domain
_, row = plt.subplots(1, 3, figsize=(9, 2.8))
for k, plot in enumerate(row):
    plot.plot(t, runs[k].u, color="C0", linewidth=1)
    plot.set(title=f"Sequence {k}: all 64 sensors", xlabel="time t")
row[0].set_ylabel("u")
plt.show()

# %% [markdown]
# Most of the 64 curves lie along zero. The bumps are between 1 and 2 high, and even the loudest sensor reads
# about a hundredth of that, or far less. Many readings even rise. To see why, we need the solution.
#
# ## An exact solution
#
# The heat equation is $u_t = \nu \nabla^2 u$. The paper doesn't give the diffusivity, and we take
# $\nu = 0.001$. Guess that a Gaussian stays a Gaussian, with a height $A$ and a sharpness $a$ that change in
# time: $u = A\, e^{-a r^2}$, where $r$ is the distance from the centre. Each of the $d$ axes adds one second
# derivative, and so
#
# $$
# \frac{\nabla^2 u}{u} = 4 a^2 r^2 - 2 d\, a, \qquad \frac{u_t}{u} = \frac{\dot A}{A} - \dot a\, r^2 .
# $$
#
# Match the terms in $r^2$ to get $\dot a = -4 \nu a^2$, and the others to get $\dot A / A = -2 d\, \nu a$.
# Both are solved by one growing factor, $q = 1 + 4 \nu a_0 t$:
#
# $$
# u(t, x) = A_0\, q^{-d/2}\, e^{-a_0 r^2 / q}.
# $$
#
# The bump widens by $\sqrt q$ along every axis, and its height falls so as to keep the total heat.


# %%
def bump(times, points, height, sharpness, centre, diffusivity=0.001):
    q = 1 + 4 * diffusivity * sharpness * np.reshape(times, (-1, 1))
    squared = ((points - centre) ** 2).sum(axis=1)
    return height * q ** (-len(centre) / 2) * np.exp(-sharpness * squared / q)


# %% [markdown]
# Never trust a derivation that you can test. We put a bump of middling sharpness in the box, and compare the
# two sides of the equation by finite differences, at 64 sites. That takes 21 points for each site, where a
# grid with only five points an axis would take ten million.

# %%
example = (1.5, 40.0, box.sample(1, rng)[0])  # height, sharpness and centre
sites = problems.random_sites(box, 64, rng)
readings = bump(0, sites, *example)[0]
moves = 1e-4 * np.vstack([np.eye(10), -np.eye(10)])
laplacian = sum(bump(0, sites + move, *example)[0] - readings for move in moves) / 1e-4**2
rate = np.diff(bump([-1e-4, 1e-4], sites, *example), axis=0)[0] / 2e-4
equation_gap = np.linalg.norm(rate - 0.001 * laplacian) / np.linalg.norm(rate)
print(f"the two sides differ by {equation_gap:.0e} of their size")

# %% [markdown]
# ## What the sensors see
#
# A squared distance is a sum over the axes. Between two random points of the box each axis adds $0.4^2 / 6$
# on average, so in ten dimensions they lie about 0.5 apart, and a sum of ten terms seldom strays far from its
# mean. A bump of sharpness 40 has fallen to $e^{-10}$ by then. Move the slider, keeping the box's side and
# the 64 sensors, and ask: **in which dimension does the nearest sensor leave the bump?**


# %%
def nearest_and_typical(dimension):
    local = np.random.default_rng(seed)
    distances = cdist(*(local.uniform(-0.2, 0.2, (count, dimension)) for count in (2000, 64)))
    return distances.min(axis=1), distances.ravel()


def distances_in(dimension=10):
    r = np.linspace(0, 1.1, 111)
    for name, values in zip(
        ["the nearest sensor", "any sensor"], nearest_and_typical(dimension), strict=True
    ):
        counts = np.histogram(values, r)[0]
        plt.stairs(counts / counts.max(), r, fill=True, alpha=0.6, label=f"distance to {name}")
    plt.plot(r, np.exp(-40 * r**2), "k", label="the bump's profile")
    plt.gca().set(xlabel="distance from the centre", ylabel="share of the peak", title=f"d = {dimension}")
    plt.legend()


show.slider(distances_in, dimension=(1, 20))

# %% [markdown]
# In the plane a sensor stands almost on the summit. As the dimension grows both heaps slide to the right,
# and the bump stays put. We also measure how lopsided the readings are, since an SNR is a ratio of sums of
# squares and listens only to the loudest.

# %%
seen = {d: np.median(np.exp(-40 * nearest_and_typical(d)[0] ** 2)) for d in (2, 5, 10, 20)}
print(
    "the nearest sensor reads", ", ".join(f"{share:.3g} of the peak in d = {d}" for d, share in seen.items())
)
loudest_share = np.median([(run.u[0] ** 2).max() / (run.u[0] ** 2).sum() for run in runs])
print(f"in a typical sequence one sensor holds {loudest_share:.0%} of the sum of squares")

# %% [markdown]
# So $\mathrm{SNR}_X$ is mostly the score of one sensor, far down the bump's flank. That is all right if its
# neighbours can tell it the Laplacian.
#
# ## Collocation with the true equation
#
# Before learning an operator, try the true one, as in lesson 6, to see whether the scheme is sound. Our
# kernel is a Gaussian with $a = \varepsilon^2$, so the formula above is also its Laplacian. As in lesson 3,
# $D = \Phi_{\mathcal{L}} \Phi^{-1}$. We check it against the library's derivatives of an interpolant.


# %%
def differentiation(sites, shape):
    squared = shape**2 * cdist(sites, sites, "sqeuclidean")
    Phi = np.exp(-squared)
    return shape**2 * (4 * squared - 2 * sites.shape[1]) * Phi @ np.linalg.inv(Phi)


fit = rp.interpolate(sites, readings, kernel="gaussian", shape=4.0, smoothing=0, degree=-1)
by_library = sum(fit(sites, derivative=(axis, axis)) for axis in range(10))
library_gap = np.abs(differentiation(sites, 4.0) @ readings - by_library).max()
print(f"by hand against the library: {library_gap:.0e}")

# %% [markdown]
# If the kernels don't reach from one site to the next, $\Phi$ is the identity and only the diagonal of
# $\Phi_{\mathcal{L}}$ is left. Then
#
# $$
# D \approx -2 d\, \varepsilon^2 I .
# $$
#
# Each sensor believes that it stands on the summit of a bump of its own, and decays at a rate that the
# *kernel* sets, whatever the field is doing. A flatter kernel reaches farther, but the neighbours that it
# reaches read almost zero. We try a range of shapes, and compare $D \mathbf{u}$ with the true Laplacian.
# Beside it we put $D$ with everything but its diagonal thrown away. Look at how much the neighbours add.


# %%
def laplacian_error(shape, dimension, diagonal):
    errors = []
    for run in map(to_readings, trials[dimension]):
        D, u = differentiation(run.points, shape), run.values[..., 0]
        estimate, true = (np.diag(D) * u[1] if diagonal else D @ u[1]), (u[2] - u[0]) / 0.02 / 0.001
        errors.append(np.linalg.norm(estimate - true) / np.linalg.norm(true))
    return np.median(errors)


trials = {d: problems.heat(20, dimension=d, steps=2, seed=seed).sensors(64) for d in (3, 10)}
shapes, least_error = np.geomspace(1, 12, 19), {}

# %%
_, row = plt.subplots(1, 2, figsize=(8.5, 3), sharey=True)
for plot, dimension in zip(row, trials, strict=True):
    for name, diagonal in {"all of D": False, "its diagonal": True}.items():
        errors = [laplacian_error(shape, dimension, diagonal) for shape in shapes]
        least_error[dimension, name] = min(errors)
        plot.semilogy(shapes, errors, "--" if diagonal else "-", label=f"{name}: {min(errors):.0%} at best")
    plot.set(title=f"d = {dimension}", xlabel="shape ε", ylim=(0.05, 10))
    plot.legend()
row[0].set_ylabel("relative error of the Laplacian")
plt.show()

# %% [markdown]
# In three dimensions the neighbours are everything: with them the Laplacian is right to about 15%, and
# without them it is useless. In ten the two curves lie on each other. The neighbours add nothing, and no
# shape does clearly better than answering zero, which would be an error of 100%. A sensor on the bump's
# flank may be warming while $D$ says that it cools.
#
# ## Baselines that know only decay
#
# This suggests the rivals that a learned model must beat. Neither looks at a neighbour, or knows where the
# sensors stand. The first multiplies every reading by **one curve**, the same for all sensors and sequences.
#
# The second heeds the reading's size. From the exact solution, $u_t / u = \nu a\, (4 \ln(A / u) - 2 d)$: a
# faint reading lies far out, where the spreading bump slows the decay and may even reverse it. So we let the
# logarithm of the factor depend on that of the first reading,
#
# $$
# \ln \frac{u(t)}{u(0)} \approx \alpha(t) + \beta(t) \ln u(0),
# $$
#
# and call it **decay by size**. One curve is the case $\beta = 0$. Both are fitted by least squares, with
# each sensor weighted by its share of its frame, as the SNR weights it.


# %%
def fit_decay(runs, columns):
    u = np.array([run.u.values.T for run in runs])  # sequences, sites, frames
    weight = (u[..., :1] / np.linalg.norm(u[..., :1], axis=1, keepdims=True)).reshape(-1, 1)
    logs = np.log(u).reshape(-1, len(t))
    curves = np.linalg.lstsq(weight * logs[:, :1] ** np.arange(columns), weight * (logs - logs[:, :1]))[0]

    def rule(sites, first, at):
        start = problems.Persistence().forecast(frame(sites, first), 1, at=at).u.values[0]
        return start * np.exp(np.log(np.abs(start[:, None]) + 1e-300) ** np.arange(columns) @ curves).T

    return rule


# %% [markdown]
# A `rule` maps the sites and their first readings to every frame at the points `at`. Between the sensors the
# decay rules start from the same interpolant as persistence. A few lines dress a rule as a model, so that
# `problems.score` treats all contenders alike.


# %%
def frame(sites, values):
    return sensor_dataset([0.0], sites, {"u": values[None]})


class Rule:
    order = 1

    def __init__(self, rule):
        self.rule = rule

    def forecast(self, history, steps, *, at, **_):
        past = to_readings(history)
        frames = self.rule(past.points, past.values[0, :, 0], at)
        return sensor_dataset(t[1 : steps + 1], at, {"u": frames[1 : steps + 1]})


# %% [markdown]
# Now the contest. The library's network gets the same sequences. Past three dimensions it can't lay its own
# nodes, so it works on the sensors, with the Laplacian, two learned stencils and a network $F$, as in
# lesson 6. Look first at the left panel, and at which baseline the network is nearest to.

# %%
network = rp.fit(runs, method="neural", effort=effort, domain=box, seed=seed)
models = {"persistence": problems.Persistence(), "one curve": Rule(fit_decay(runs, 1))}
models |= {"decay by size": Rule(fit_decay(runs, 2)), "network": network}
scores = {name: problems.score(model, testing, seed=seed + 1) for name, model in models.items()}
summaries = {name: problems.summary(each) for name, each in scores.items()}
for name, each in summaries.items():
    print(f"{name:14} {each['snr_sites']:5.1f} dB at the sites, {each['snr_domain']:4.1f} dB on the domain")

# %%
_, row = plt.subplots(1, 2, figsize=(8.5, 3.1), sharey=True)
for plot, place in zip(row, ["sites", "domain"], strict=True):
    for name, each in scores.items():
        plot.plot(each.t[9:], each[f"snr_{place}"].mean("sequence")[9:], label=name)
    plot.set(title="At the sites" if place == "sites" else "On the domain", xlabel="time t")
row[0].set_ylabel("SNR (dB)")
row[1].legend()
plt.show()

# %% [markdown]
# One curve is no better than persistence, because some loud sensors cool while others warm. The network
# gains about 4 dB on both, which looks like success. But decay by size gains as much, and it doesn't know
# that space exists. On the domain, nothing gets far from 0 dB.
#
# Was the network simply undertrained? The [study](studies/sparse_forecasting.ipynb) trained it in full, on
# 300 sequences, and tested it on 50 others. We read its result from the file, and give our baselines the
# same training and test data, which takes them seconds.

# %%
study = pd.read_csv(f"{figures}/sparse_forecasting.csv")
study = study.query("equation == 'heat' and test == 50 and effort == 1")
full_size = study.pivot(index="forecaster", columns="place", values="snr")[["sites", "domain"]]
all_runs, all_tests = problems.heat(300, seed=0).sensors(64), problems.heat(50, seed=2)
for name, columns in {"one curve": 1, "decay by size": 2}.items():
    each = problems.summary(problems.score(Rule(fit_decay(all_runs, columns)), all_tests, seed=2))
    full_size.loc[name] = each["snr_sites"], each["snr_domain"]
print(f"the study's standard errors are up to {study.error.max():.1f} dB")
full_size.sort_values("sites").round(1)

# %% [markdown]
# The `neural` row is the fully trained default, and `paper` is the paper's network at its full schedule. The
# paper's is a little ahead, but both are within about a standard error of decay by size. So this test gives
# no evidence that either has learned diffusion. A comparison
# with persistence alone would have let us think that they had. Here is just that comparison, as the study
# draws it against time.

# %%
Image(f"{figures}/sparse_forecasting_heat.png")

# %% [markdown]
# The solid lines look like a clear win for the networks, and one that grows with time. The dashed lines, near
# 0 dB from start to finish, are the warning: no forecaster knows the field between the sensors.
#
# ## The cure is structure
#
# Is the information simply missing? No. The faint sensors are exact to sixteen digits, and we wasted them by
# adding their readings to loud ones. Take logarithms instead. For a Gaussian bump
#
# $$
# \ln u = \big(\ln A - a \lVert x_0 \rVert^2\big) + 2 a\, x_0 \cdot x - a \lVert x \rVert^2,
# $$
#
# where $x_0$ is the centre. That is linear in $d + 2 = 12$ unknown coefficients, and we have 64 readings. One
# least-squares solve gives the whole field, including a summit that no sensor came near.


# %%
def recognise(sites, values):
    columns = np.column_stack([np.ones(len(sites)), sites, (sites**2).sum(axis=1)])
    b = np.linalg.lstsq(columns, np.log(values))[0]
    sharpness, centre = -b[-1], b[1:-1] / (-2 * b[-1])
    return np.exp(b[0] + sharpness * centre @ centre), sharpness, centre


# %% [markdown]
# The diffusivity can be learned as well. Since $1 / a = 1 / a_0 + 4 \nu t$, the first and last frames of one
# training sequence are enough. Scoring this forecaster also checks our `bump` against the library's truth.

# %%
one = to_readings(runs[0])
first_sharpness, last_sharpness = (recognise(one.points, one.values[n, :, 0])[1] for n in (0, -1))
learned_diffusivity = (1 / last_sharpness - 1 / first_sharpness) / (4 * t[-1])
structured = Rule(lambda sites, first, at: bump(t, at, *recognise(sites, first), learned_diffusivity))
structured_snr = problems.summary(problems.score(structured, testing, seed=seed + 1))["snr_domain"]
print(f"diffusivity {learned_diffusivity:.6f}; {structured_snr:.0f} dB on the domain")

# %% [markdown]
# That is exact, up to rounding. To see what the network missed, we cut the box with a plane that passes
# through a test bump's centre and its loudest sensor, and film the field there. The dot is that sensor. The
# colours show the logarithm, so that each step of 1 is a factor of ten.

# %%
run = testing.sensors(64, seed=seed + 1)[0].isel(t=[0])
layout, first = to_readings(run).points, run.u.values[0]
centre, loudest = recognise(layout, first)[2], layout[first.argmax()]
along = (loudest - centre) / np.linalg.norm(loudest - centre)
across = (centre @ along) * along - centre  # towards the middle of the box
axes = np.linspace(-0.1, 0.5, 41), np.linspace(-0.15, 0.45, 41)
plane = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, 2)
cut = centre + plane @ np.array([along, across / np.linalg.norm(across)])
inside = box.contains(cut)

# %%
films = {"Truth": testing.values(0, cut[inside])[1:, :, 0]}
for name, model in {"Network": network, "With the structure": structured}.items():
    films[name] = model.forecast(run, 200, at=cut[inside]).u.values
panels = {name: np.full((200, len(cut)), np.nan) for name in films}
for name, film in films.items():
    panels[name][:, inside] = np.log10(film.clip(1e-9))
peaks = {name: film[0].max() for name, film in films.items()}
print("highest value at first:", ", ".join(f"{name.lower()} {peak:.2g}" for name, peak in peaks.items()))
marks = {"sites": [[np.linalg.norm(loudest - centre), 0]], "axes": ("towards the sensor", "across")}
show.movie(panels, axes, t[1:], frames=20, limits=(-4, 0.3), label="log10 u", **marks)

# %% [markdown]
# The true bump spreads and sinks, and white marks where the plane leaves the box. The network draws a low
# mound round the sensor, hundreds of times too faint, and knows nothing of the summit beside it.
#
# The comparison isn't fair, and that is its point. We told `recognise` that the field is one Gaussian, which
# cut the unknowns from a function of ten variables to twelve numbers. Every method that works in high
# dimensions makes some such bet: on few active directions, on sums of simple parts, on a family of shapes.
# When the bet is wrong it fails, as exercises 3 and 4 show.
#
# ## Recap
#
# - A Gaussian stays Gaussian under the heat equation, which gives an exact truth in any dimension.
# - In ten dimensions the sensors are far from the bump and from each other, and one dominates the SNR.
# - Kernels that don't overlap make $D$ a multiple of the identity: a decay rate, with no diffusion in it.
# - Beating persistence proves little. Build the baseline that has only the trivial part of the physics.
# - Being free of a mesh lets a method *run* in high dimensions. To be *right* it needs structure or far
#   more data.
#
# ## Limits
#
# This is one family of sharp bumps, with a diffusivity and a number of sensors that we had to choose. A field
# that varies slowly across the box is much kinder, as lesson 1 found. The paper's choices may
# differ, so the scores here say nothing of its figures.
#
# ## Exercises
#
# **1. Who warms up? (pencil).** At what distance from the centre does the temperature rise at first? What
# share of the bump's height does a sensor read there, in two dimensions and in ten?

# %% [markdown] tags=["solution"]
# **Solution.** The Laplacian is positive where $a r^2$ exceeds $d / 2$, so the reading there is below
# $e^{-d/2}$ of the height. That is 37% in the plane, and under 1% in ten dimensions. Since the nearest
# sensor typically reads a few percent, the loudest sensors fall on either side of that line. In our example
# even the loudest is just below it.

# %% tags=["solution"]
warming = rate > 0
threshold = example[0] * np.exp(-5)
print(
    f"{warming.sum()} of 64 warm up; they read {readings[warming].max():.4f} at most, under {threshold:.4f}"
)

# %% [markdown]
# **2. Buy more sensors (pencil and code).** A ball of radius $r$ in ten dimensions has the volume
# $\pi^5 r^{10} / 120$. How many sensors does the box need, for one to be expected where a bump of sharpness
# 40 still has half its height? Take a bump in the middle of the box, and check by sampling.

# %% [markdown] tags=["solution"]
# **Solution.** Half the height is reached at $r^2 = \ln 2 / 40$, and that ball fits in the box. Dividing the
# box's volume by the ball's gives over 25,000 sensors, to place just one of them. In the plane it takes 3.

# %% tags=["solution"]
sensors_needed = 0.4**10 / (np.pi**5 * (np.log(2) / 40) ** 5 / 120)
hits = sum(((box.sample(200_000, rng) ** 2).sum(axis=1) < np.log(2) / 40).sum() for _ in range(10))
print(
    f"one in {sensors_needed:,.0f}: we expect {2e6 / sensors_needed:.0f} hits in two million, and get {hits}"
)

# %% [markdown]
# **3. Real sensors (code).** Add noise of $10^{-6}$ to the example's readings, less than a millionth of the
# bump's height, and call `recognise` on their absolute values. Then mend it. How much noise can the mended
# version stand?

# %% tags=["solution"]
recovered = {}
for noise in (1e-6, 1e-5, 1e-4, 1e-3):
    noisy = np.abs(rng.normal(readings, noise))
    clear = noisy > 5 * noise
    mended = recognise(sites[clear], noisy[clear])[1] if clear.sum() >= 12 else np.nan
    recovered[noise] = recognise(sites, noisy)[1], mended
    print(f"noise {noise:.0e}: sharpness {recovered[noise][0]:.1f} from all, {mended:.1f} from {clear.sum()}")

# %% [markdown] tags=["solution"]
# **Solution.** The true sharpness is 40. A reading below the noise has a meaningless logarithm, which least
# squares takes as seriously as any other. Keeping the readings that stand clear of the noise mends that, for
# as long as twelve are left. Weighting each by its size would be better still.

# %% [markdown]
# **4. A wrong bet (code).** The heat equation is linear, so a sum of two bumps solves it too. Give
# `recognise` such a field. Could you have told from the readings alone that it failed?

# %% tags=["solution"]
other = (1.0, 40.0, -example[2])
both = readings + bump(0, sites, *other)[0]
misfits = {}
for name, values in {"one bump": readings, "two bumps": both}.items():
    found = recognise(sites, values)
    misfits[name] = np.std(np.log(bump(0, sites, *found)[0] / values))
    print(f"{name}: height {found[0]:.2g}, sharpness {found[1]:.0f}, misfit in ln u {misfits[name]:.1g}")

# %% [markdown] tags=["solution"]
# **Solution.** It reports one bump that is like neither of the two. But 64 readings against 12 unknowns leave
# 52 checks, and the misfit gives it away. A strong assumption is safest when the data can refute it.

# %% [markdown]
# That ends the first half, in which models forecast without saying why. The second half asks for the equation
# itself. Next: [8. Derivatives of noisy data](08_derivatives_of_noisy_data.ipynb).
