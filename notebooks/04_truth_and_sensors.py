# %% [markdown]
# # 4. Truth and sensors
#
# The next lessons learn to forecast a field from a few dozen sensors, and each ends with a score. **What
# would count as a good one?** To answer, we need a truth that we can trust, a rule for placing sensors, a
# measure of error, and some idea of what is trivial and what is impossible. This lesson builds that test
# bench before there is a model to be fond of.
#
# By the end of this lesson you will be able to
#
# - solve the wave equation by finite elements, and measure how true that "truth" is;
# - place sensors without clumps and holes;
# - score a forecast at the sensors and on the whole domain, and say why the two differ;
# - name the baselines that a model must beat, and build a field that no sensor can see.
#
# You need interpolation from [lesson 2](02_shape_and_conditioning.ipynb), the eigenvectors of
# [lesson 3](03_kansa_collocation.ipynb), and integration by parts.

# %% tags=["parameters"]
wave_count = 100  # sequences of the wave: half to learn from, half to test on
count = 20  # the same for Burgers–Fisher, which costs more to solve and varies less
site_count = 64  # sensors
layouts = 15  # of each kind, in the comparison of placements
pictured = 13  # the sequence in the pictures
seed = 0

# %%
from functools import cache
from itertools import product

import matplotlib.pyplot as plt
import numpy as np
from scipy.spatial.distance import cdist, pdist

import rbfpde_lib as rp
from rbfpde_lib import problems, show

show.check_parameters()
show.style()
rng = np.random.default_rng(seed)

# %% [markdown]
# ## Two problems
#
# We take our problems from Saha and Mukhopadhyay, "A Deep Learning Approach for Predicting Spatiotemporal
# Dynamics from Sparsely Observed Data". Both live on the square $[-1, 1]^2$ with zero on the boundary. A
# **sequence**, or run, is one solution from a random start, kept every $\Delta t = 0.01$ until $t = 2$. The
# first problem is the **wave equation**, started at rest from a Gaussian bump of random place, height and
# width:
#
# $$
# u_{tt} = 0.1^2\, (u_{xx} + u_{yy}).
# $$
#
# The second is the nonlinear **Burgers–Fisher** system, started from a random sum of long waves. Two fields
# $u$ and $v$ form a velocity that carries them both, while they diffuse and grow:
#
# $$
# u_t + u\, u_x + v\, u_y = 0.1\, (u_{xx} + u_{yy}) + u\, (1 - u),
# $$
#
# and the same for $v$. The next cell solves them, which takes some seconds the first time and is then cached
# on disk. In the film, compare the size of each field's features with the gaps between the sensors.

# %%
wave, fisher = problems.wave(wave_count, seed=seed), problems.burgers_fisher(count, seed=seed)
square, t, points = wave.domain, wave.t, wave.points  # about 1,500 points, for the whole domain
sites = problems.random_sites(square, site_count, rng)
print(f"{fisher}; {fisher.redrawn} more were drawn and rejected")

axis = np.linspace(-1, 1, 65)
grids = {"Wave": wave.grid(pictured, 65).u, "Burgers–Fisher": fisher.grid(pictured, 65).u}
panels = {name: u / abs(u[100]).max() for name, u in grids.items()}
show.movie(panels, (axis, axis), t, frames=21, sites=sites, limits=(-1, 1), label="u / its peak at t = 1")

# %% [markdown]
# The wave opens into a thin ring, and travels only 0.2 in the whole sequence, less than one gap.
# Burgers–Fisher changes far more, but its features span several sensors, apart from a steep layer along the
# walls. The linear problem will turn out to be the harder one.
#
# Why were so many draws rejected? Where $u$ is negative, $u\, (1 - u)$ drives it further down, and can reach
# minus infinity in a finite time (exercise 1). The paper doesn't mention this. We redraw any run that passes
# 10 in size, so our results describe the runs that stay bounded. The paper draws the starting amplitudes
# from $\mathcal{N}(0, 0.2)$. We take 0.2 for the standard deviation, since as a variance it would make the
# starts larger still.
#
# ## Measuring error in decibels
#
# The paper scores an estimate $\hat u$ of one frame by its **signal-to-noise ratio**, where "noise" means
# error:
#
# $$
# \mathrm{SNR} = 10 \log_{10} \frac{\sum_x u(x)^2}{\sum_x \big(u(x) - \hat u(x)\big)^2} \quad \text{dB}.
# $$
#
# Higher is better. An RMS error of 10% scores 20 dB, one of 1% scores 40 dB, and halving the error gains 6
# dB. Answering zero everywhere scores exactly 0 dB, so a negative score is worse than silence. With two
# fields we sum over both. The arrays below run over frames, points and fields, as `wave.values` returns
# them.


# %%
def snr(truth, estimate):
    return 10 * np.log10((truth**2).sum(axis=(-2, -1)) / ((truth - estimate) ** 2).sum(axis=(-2, -1)))


example = wave.values(pictured, points)
tenth_off = snr(example, 0.9 * example).mean()
print(f"shape {example.shape}; an estimate that is 10% too small scores {tenth_off:.0f} dB")

# %% [markdown]
# ## How true is the truth?
#
# If RBFs made our data, an RBF forecaster might score well by sharing their errors. So the truth comes from
# another method, **finite elements**. Cut the square into triangles, and let $\eta_j$ be the tent that is 1
# at node $j$, 0 at the other nodes, and linear on each triangle. Write the field as
# $\sum_j u_j(t)\, \eta_j(x)$. A tent has no second derivative, so we can't collocate. Instead, multiply the
# equation by each interior $\eta_i$, which in this role is called a **test function**, and integrate by
# parts, which moves one derivative across. With dots for derivatives in time,
#
# $$
# M\, \ddot{\mathbf{u}} = -0.1^2\, K\, \mathbf{u}, \qquad
# M_{ij} = \int_\Omega \eta_i\, \eta_j, \qquad K_{ij} = \int_\Omega \nabla \eta_i \cdot \nabla \eta_j .
# $$
#
# Unlike lesson 3's $D$, both matrices are symmetric and positive definite, so no mode can grow. Solve
# $K \mathbf{v}_k = \mu_k M \mathbf{v}_k$, scaled so that $\mathbf{v}_k^T M \mathbf{v}_k = 1$. (These $\mu_k$
# belong to minus the Laplacian, so they are positive.) Each mode is then a plain oscillator, and from rest
# there is no need for time steps at all:
#
# $$
# \mathbf{u}(t)
# = \sum_k \big(\mathbf{v}_k^T M\, \mathbf{u}^0\big) \cos\big(0.1 \sqrt{\mu_k}\, t\big)\, \mathbf{v}_k .
# $$
#
# scikit-fem does the integrals. We use about 1,500 nodes, as the paper does.

# %%
import skfem
from scipy.linalg import eigh
from skfem.models import laplace, mass

basis = skfem.Basis(skfem.MeshTri.init_tensor(*[np.linspace(-1, 1, 39)] * 2), skfem.ElementTriP1())
free = basis.complement_dofs(basis.get_dofs())
K, M = (form.assemble(basis)[free][:, free].toarray() for form in (laplace, mass))
mu, V = eigh(K, M)
mesh_points = basis.doflocs.T[free]


def by_tents(start):
    return (np.cos(0.1 * np.sqrt(mu) * t[:, None]) * (start @ M @ V)) @ V.T


# %% [markdown]
# Who checks the checker? On a square the true modes are known. They are
# $\sin\big(k_m (x + 1)\big) \sin\big(k_n (y + 1)\big)$ with $k_m = m \pi / 2$, and they oscillate at the
# frequency $0.1 \sqrt{k_m^2 + k_n^2}$. A sine transform of the first frame gives their amplitudes, and so an
# independent solution. We keep 40 modes along each axis, which is enough for the narrowest bump.

# %%
from scipy.fft import dstn

k = np.pi / 2 * np.arange(1, 41)
frequencies = 0.1 * np.hypot(k[:, None], k).ravel()
inside = np.stack(np.meshgrid(axis[1:-1], axis[1:-1], indexing="ij"), axis=-1).reshape(-1, 2)


def modes(points):
    along_x, along_y = np.sin(k * (points.T[..., None] + 1))
    return (along_x[:, :, None] * along_y[:, None]).reshape(len(points), -1)


def by_sines(amplitudes, points):
    return (np.cos(frequencies * t[:, None]) * amplitudes) @ modes(points).T


# %% [markdown]
# Now score our tents and the library's truth against the sines, from the same first frames, at the last
# frame. A fifth of the sequences is enough for that.

# %%
starts = np.array([wave.values(i, inside)[0].reshape(63, 63) for i in range(wave_count)])
amplitudes = dstn(starts, type=1, axes=(1, 2))[:, :40, :40].reshape(wave_count, -1) / 64**2
tent_scores, library_scores = [], []
for i in range(wave_count // 5):
    sines, library = by_sines(amplitudes[i], mesh_points)[-1, :, None], wave.values(i, mesh_points)
    tent_scores.append(snr(sines, by_tents(library[0, :, 0])[-1, :, None]))
    library_scores.append(snr(sines, library[-1]))
for name, scores in {"tents": tent_scores, "library": library_scores}.items():
    print(f"{name}: median {np.median(scores):.0f} dB, worst {min(scores):.0f} dB")

# %% [markdown]
# Our tents are a poor truth. The narrowest bumps are only a few triangles wide, and short waves travel at
# the wrong speed on a mesh. The exact solution itself would score under 20 dB against them. The library
# spends the same number of nodes on larger triangles with polynomials of degree 4, which lesson 3 found far
# more accurate, and gains over 10 dB. Even that is a ceiling to remember, and it is lowest for bumps next
# to a wall, which the library tapers steeply to zero so that they meet the boundary value. To trust wave
# scores much above 20 dB, make the truth finer with `nodes=4000`.
#
# ## Placing the sensors
#
# Two lengths describe a layout. The **separation** is the distance between the closest pair of sites: when
# it is small, two sensors say the same thing and $\Phi$ is nearly singular. The **fill distance** is the
# radius of the largest hole, the farthest that any point lies from a site: it limits the accuracy. Uniformly
# random sites are bad at both. The simplest repair is to throw darts, and keep only those that land clear of
# all the earlier ones.


# %%
def darts(count, distance):
    kept = square.sample(1, rng)
    while len(kept) < count:
        dart = square.sample(1, rng)
        if cdist(dart, kept).min() >= distance:
            kept = np.vstack([kept, dart])
    return kept


# %% [markdown]
# That is what `problems.random_sites` does, at a distance of 0.72 times a lattice's spacing, which is 0.18
# for 64 sites. The paper's other rule is **k-means**: scatter many points, give each to its nearest site,
# move each site to the mean of its points, and repeat. The maps show each point's distance from a sensor, so
# holes are bright.

# %%
placements = {
    "uniform": lambda: square.sample(site_count, rng),
    "darts, by hand": lambda: darts(site_count, 0.72 * 2 / np.sqrt(site_count)),
    "darts": lambda: problems.random_sites(square, site_count, rng),
    "k-means": lambda: problems.kmeans_sites(square, site_count, rng),
}
drawn = {name: [place() for _ in range(layouts)] for name, place in placements.items()}
shown = {name: drawn[name][0] for name in ("uniform", "darts", "k-means")}
figure = show.fields(
    {name: cdist(points, x).min(axis=1) for name, x in shown.items()}, points, label="distance"
)
for plot, layout in zip(figure.axes, shown.values(), strict=False):
    plot.plot(*layout.T, "w.")
plt.show()

# %% [markdown]
# One picture may be luck, so we take medians over fresh layouts. The last figure on each line says how well
# readings with a noise of 0.01 let us interpolate the first frame of Burgers–Fisher.


# %%
first_frames = [fisher.values(i, points)[0] for i in range(count)]


def quality(layout, i):
    rebuilt = rp.interpolate(layout, rng.normal(fisher.values(i, layout)[0], 0.01))(points)
    return pdist(layout).min(), cdist(points, layout).min(axis=1).max(), snr(first_frames[i], rebuilt)


qualities = {}
for name in drawn:
    qualities[name] = np.median([quality(layout, i % count) for i, layout in enumerate(drawn[name])], axis=0)
    print("{:15} separation {:.2f}, fill distance {:.2f}, SNR {:.0f} dB".format(name, *qualities[name]))

# %% [markdown]
# Our darts and the library's give much the same figures. They keep the closest pair many times farther apart
# than chance does, and shrink the largest hole by about a quarter. That roughly halves the error, with no
# extra sensor. K-means closes the holes a little more, but scores about the same. The paper also finds
# little between the two, and we follow it in using darts, which it calls random sites.
#
# ## Two scores, and the baselines
#
# The sums in the SNR can run over the sites, giving $\mathrm{SNR}_X$, or over points that cover the domain,
# giving $\mathrm{SNR}_\Omega$. The first is all that you can measure with real sensors. The second is what
# you usually want. A forecast is given the readings of the first frame or two, and nothing later. It is
# compared with the noiseless truth, although Burgers–Fisher's sensors have 1% noise, as in the paper.
#
# A score means little until it is set beside a forecast that took no skill. The usual one is
# **persistence**: nothing will change. To `problems.score`, a model is any object with an `order`, the
# number of frames that it needs, and a `forecast` method, which must also state an error bar. Ours repeats
# the last readings, interpolates between them, and claims no doubt at all.

# %%
from rbfpde_lib.data.layout import sensor_dataset, to_readings


class Persistence:
    order = 1

    def forecast(self, history, steps, *, at, **_):
        past = to_readings(history)
        last = rp.interpolate(past.points, past.values[-1])(at)
        place, sensor = np.nonzero(cdist(at, past.points) == 0)
        last[place] = past.values[-1, sensor]  # at a sensor, its own reading
        fields = {name: np.tile(last[:, m], (steps, 1)) for m, name in enumerate(past.names)}
        fields |= {f"{name}_std": 0 * values for name, values in fields.items()}
        return sensor_dataset(past.t[-1] + 0.01 * np.arange(1, steps + 1), at, fields)


# %% [markdown]
# We score it on the second half of the sequences, each with a fresh layout of sensors, as in the paper. A
# one-number summary is the mean over sequences and over steps 10 to 200. It skips the first steps, where
# anything that copies its input looks brilliant. A mean is worth little without the spread behind it, so we
# also print its **standard error**: the standard deviation over the sequences, divided by the square root of
# their number.

# %%
wave_half, half = wave_count // 2, count // 2
tests = {"Wave": wave[wave_half:], "Burgers–Fisher": fisher[half:]}
scores = {name: problems.score(Persistence(), test, sites=site_count) for name, test in tests.items()}
persistence = {}
for name, place in product(tests, ["sites", "domain"]):
    each = persistence[name, place] = scores[name][f"snr_{place}"].sel(step=slice(10, None)).values.mean(1)
    error = each.std(ddof=1) / np.sqrt(len(each))
    print(f"{name}, {place}: {each.mean():.1f} ± {error:.1f} dB, from {each.min():.0f} to {each.max():.0f}")

# %% [markdown]
# The wave's sequences differ by 20 dB, since a narrow bump collapses sooner than a wide one, and may fall on
# a sensor or between them. So it takes fifty to fix the mean to about half a decibel, and a handful could
# tell almost any story. We check the library's figure for one sequence against our own `snr`.

# %%
test_runs = {name: [to_readings(run) for run in test.sensors(site_count)] for name, test in tests.items()}
readings = test_runs["Wave"][0].values
score_gap = np.abs(snr(readings[1:], readings[0]) - scores["Wave"].snr_sites[0].values)[9:].max()
print(f"by hand against the library: {score_gap:.0e} dB")

# %% [markdown]
# Beside persistence we draw a cheat, which is handed the true readings at every frame and only has to
# interpolate them. At the sites it is perfect, with an infinite $\mathrm{SNR}_X$. Look at what perfection at
# the sites is worth on the domain.


# %%
def cheat(test, i, layout):
    readings = test.values(i, layout)[::10]
    rebuilt = rp.interpolate(layout, readings.swapaxes(0, 1), smoothing=0)(points).swapaxes(0, 1)
    return snr(test.values(i, points)[::10], rebuilt)


cheats = {}
for name, test in tests.items():
    cheats[name] = np.mean([cheat(test, i, run.points) for i, run in enumerate(test_runs[name])], axis=0)
    print(f"{name}, true readings interpolated: {cheats[name][1:].mean():.1f} dB on the domain")

# %%
_, row = plt.subplots(1, 2, figsize=(8.5, 3.2), sharey=True)
for plot, name in zip(row, tests, strict=True):
    plot.plot(t[1:], scores[name].snr_sites.mean("sequence"), label="persistence, at the sites")
    plot.plot(t[1:], scores[name].snr_domain.mean("sequence"), "--", label="persistence, on the domain")
    plot.plot(t[::10], cheats[name], "o-", label="true readings, on the domain")
    plot.axhline(0, color="black", linestyle=":", label="answering zero")
    plot.set(title=name, xlabel="time t", ylim=(-12, 40))
row[0].set_ylabel("SNR (dB)")
row[0].legend()
plt.show()

# %% [markdown]
# For the wave, persistence starts out superb at the sites, and fails once the bump has collapsed. On the
# domain it never gets past about 4 dB, even while its readings are all but exact. The cheat shows that
# little more was on offer: a forecast that was *perfect* at every sensor would still score only about 6 dB
# on the domain, an error of half the field, if it filled the gaps by interpolation. So never quote
# $\mathrm{SNR}_X$ alone.
#
# Burgers–Fisher moves so fast that persistence is soon worse than answering zero. Its first frame
# interpolates well, but then the steep layer forms between the last sensors and the wall, and the cheat
# drops by more than 10 dB (exercise 3).
#
# If the sensors stay in place from one sequence to the next, two more baselines can be learned from past
# runs: each sensor's **mean**, and a **vector autoregression** (VAR), which predicts the next readings as a
# linear function of the last few. They know nothing of space, so they have a score only at the sites. We go
# back to the layout of the opening film, and fit them to the first half of the Burgers–Fisher sequences.

# %%
from rbfpde_lib.forecasting.baselines import baselines

runs = [to_readings(run).values.reshape(len(t), -1) for run in fisher.sensors(sites)]
learned = {}
for name, forecast in baselines(runs[:half], steps=200).items():
    ahead = np.array([forecast(run[:1], np.array([0]), 200)[0] for run in runs[half:]])
    truth = np.array([fisher.values(i, sites)[1:] for i in range(half, count)])
    learned[name] = snr(truth, ahead.reshape(truth.shape))[:, 9:].mean()
    print(f"{name}: {learned[name]:.1f} dB at the sites")

# %% [markdown]
# Both beat persistence. But the mean is still worse than answering zero, and
# the autoregression is only about 1 dB better. Ten runs show only a few of the ways in which 128 readings
# can move, and an autoregression can't carry what it learns at one sensor over to another. A PDE is the same
# law everywhere, and the models of the next lessons are built to exploit that.
#
# ## What sparse sensors can't see
#
# Why did even true readings say so little about the wave? We rebuild the opening film's first frame from
# ever more sensors. **How many does this bump need before the map shows it?**


# %%
@cache
def first_frame_from(sensors):
    layout = problems.random_sites(square, sensors, np.random.default_rng(seed))
    fit = rp.interpolate(layout, wave.values(pictured, layout)[0], kernel="matern52", smoothing=0)
    return layout, fit(points)


by_count = {sensors: snr(example[0], first_frame_from(sensors)[1]) for sensors in (16, 32, 64, 128, 256, 400)}
print(", ".join(f"{sensors} sensors: {score:.0f} dB" for sensors, score in by_count.items()))

# %% [markdown]
# The slider shows the maps behind those scores. Count the sensors that stand on the bump.


# %%
def rebuild(sensors=64):
    layout, rebuilt = first_frame_from(sensors)
    panels = {"First frame": example[0], f"{sensors} sensors: {snr(example[0], rebuilt):.0f} dB": rebuilt}
    show.fields({name: u[:, 0] for name, u in panels.items()}, points, sites=layout, limits=(-2, 2))


show.slider(rebuild, sensors=list(by_count))

# %% [markdown]
# A typical bump is about as wide as the gap between 64 sensors, so only one or two of them see it. That says
# little of its width or centre, and here the map comes out too wide. It takes a few hundred sensors to get
# it right.
#
# The fault lies in the data and not in the interpolant. Our field is fixed by its **state** $\mathbf{z}$,
# the 1,600 sine amplitudes, and one frame gives 64 readings $\mathbf{u} = S \mathbf{z}$, where $S$ holds the
# modes' values at the sites. So at least 1,536 independent fields read zero on every sensor. All that we can
# do is to bet on what fields are usually like. Let the diagonal matrix $C$ hold each amplitude's mean square
# over the first half of the sequences. Then lesson 2's Gaussian process, with the kernel matrix $S C S^T$,
# gives the best linear guess:
#
# $$
# \hat{\mathbf{z}} = C S^T \big(S\, C S^T + \lambda I\big)^{-1} \mathbf{u}.
# $$
#
# With $\lambda = 0$ the guess has the same readings as the bump, so their difference is an **invisible
# field**. We make it, and let it evolve. Watch the colour under the sensors.

# %%
S, C = modes(sites), np.mean(amplitudes[:wave_half] ** 2, axis=0)


def guess(rows, readings, smoothing):
    return readings @ np.linalg.solve(rows * C @ rows.T + smoothing * np.eye(len(rows)), rows * C)


invisible = amplitudes[pictured] - guess(S, S @ amplitudes[pictured], 0)
hidden_share = np.sum(invisible**2) / np.sum(amplitudes[pictured] ** 2)
heard = np.abs(by_sines(invisible, sites)).max(axis=1)

# %%
print(f"the invisible part holds {hidden_share:.0%} of the bump's sum of squares")
print(f"its largest reading is {heard[0]:.0e} at t = 0, and {heard[100]:.2f} at t = 1")
show.movie(
    {"The invisible field": by_sines(invisible, points)},
    points,
    t,
    frames=21,
    sites=sites,
    limits=(-0.6, 0.6),
)

# %% [markdown]
# At first every sensor stands on a line of zeros. Add this field to any other, and the first readings stay
# the same while the future changes. A forecaster given one frame can't tell the two apart, so it must be
# wrong about at least one.
#
# The film also shows the way out: what hides between the sensors later runs into them. **A history makes up
# for missing sensors, if you know the equation.** Each further frame adds 64 rows to $S$, with every mode's
# column multiplied by its cosine at that time. We use every tenth frame, with a little smoothing for the
# truth's own error, and ask how well a growing history recovers the first frames of the test sequences.

# %%
records = np.array([wave.values(i, sites)[..., 0] for i in range(wave_half, wave_count)])
recovered = []
for length in (0, 20, 50, 100, 200):
    frames = np.arange(0, length + 1, 10)
    rows = np.vstack([S * np.cos(frequencies * time) for time in t[frames]])
    estimates = guess(rows, records[:, frames].reshape(len(records), -1), 1e-5)
    # The modes are orthogonal, so sums over amplitudes are sums over the domain.
    recovered.append(snr(amplitudes[wave_half:, :, None], estimates[..., None]).mean())
    print(f"history to t = {t[length]:.1f}: {recovered[-1]:4.1f} dB on the domain")

# %% [markdown]
# The same sensors, with their whole history, recover the first frame nearly 10 dB better: the error is cut
# to about a third. Knowing the state and the equation, we could forecast everywhere. The catch is that we
# used the true equation. Finding it is the subject of the course's second half, and [lesson
# 12](12_equations_from_sensors.ipynb) finds it from sensors such as these.
#
# ## Recap
#
# - A numerical truth has an error of its own. Measure it, and believe no score above it.
# - Darts or k-means avoid the twins and holes of uniformly random sites.
# - $\mathrm{SNR}_X$ scores the sensors and $\mathrm{SNR}_\Omega$ the field. The first can be perfect while
#   the second is poor.
# - A model has shown skill only when it beats zero, persistence and, at fixed sites, an autoregression.
# - One frame hides everything finer than the gaps between sensors. A history and an equation can reveal it.
#
# ## Limits
#
# These sensors are kinder than real ones: they never drift or fail, and their noise is independent. The
# fields obey their equations exactly. We checked only the wave's truth, since Burgers–Fisher has no series
# solution; there the check is to solve again with more `nodes` (exercise 4). And a mean of decibels is a
# geometric mean of error ratios, so one very good sequence can hide a poor one.
#
# ## Exercises
#
# **1. Blow-up (pencil).** Drop the space derivatives from Burgers–Fisher, leaving $u_t = u\, (1 - u)$. Solve
# it from $u(0) = -a$, with $a > 0$. How small must $a$ be for the solution to last until $t = 2$?

# %% [markdown] tags=["solution"]
# **Solution.** The reciprocal $w = 1/u$ obeys $w_t = 1 - w$, so $w = 1 - (1 + 1/a)\, e^{-t}$. It reaches
# zero, and $u$ minus infinity, at $t = \ln(1 + 1/a)$. To last we need $a < 1 / (e^2 - 1)$. Our starts are far
# larger than that, so the runs that survive are saved by diffusion and the flow.

# %% tags=["solution"]
safe_depth, typical_start = 1 / np.expm1(2), np.std([fisher.values(i, sites)[0] for i in range(count)])
print(f"a must be under {safe_depth:.2f}; the starts have a standard deviation of {typical_start:.1f}")

# %% [markdown]
# **2. When persistence fails (pencil).** A single mode oscillates as $\cos \omega t$. Find the SNR of
# persistence, and the time at which answering zero becomes the better forecast.

# %% [markdown] tags=["solution"]
# **Solution.** The shape cancels, leaving $20 \log_{10} \lvert \cos \omega t / (1 - \cos \omega t) \rvert$.
# That is 0 dB at $\cos \omega t = 1/2$, after a sixth of a period. For small $t$ the error grows as $t^2$,
# because the wave starts at rest, and so the score falls by 12 dB whenever the time doubles. Real sequences
# do the same:

# %% tags=["solution"]
early = scores["Wave"].snr_sites.mean("sequence")
doubling_loss = float(early.sel(step=5) - early.sel(step=10))
print(f"from step 5 to step 10 persistence loses {doubling_loss:.1f} dB")

# %% [markdown]
# **3. Free sensors (code).** We know that the field is zero on the boundary, but our interpolant didn't. Add
# 32 boundary points that read zero, and rebuild Burgers–Fisher at $t = 0.5$. How much is gained? Why not do
# so at $t = 0$?

# %% tags=["solution"]
walled = np.vstack([sites, square.boundary(0.25)[0]])
wall_scores = {}
for name, layout in {"sensors alone": sites, "with the boundary": walled}.items():
    fits = [rp.interpolate(layout, fisher.values(i, layout)[50]) for i in range(half)]
    wall_scores[name] = np.mean(
        [snr(fisher.values(i, points)[50], fit(points)) for i, fit in enumerate(fits)]
    )
    print(f"{name}: {wall_scores[name]:.1f} dB")

# %% [markdown] tags=["solution"]
# **Solution.** Several decibels, at no cost, since most of the error lay in the layer along the walls. That
# is why the library's models, in the next lessons, take a `domain` and a `boundary`. At $t = 0$ the zeros
# would be false: the random start ignores the boundary values, which hold only from the next frame on.

# %% [markdown]
# **4. Check the other truth (code).** Solve the first two Burgers–Fisher sequences again with `nodes=2200`.
# The same seed gives the same starts. Score the usual truth against the finer one.

# %% tags=["solution"]
finer = problems.burgers_fisher(2, nodes=2200, seed=seed)
mesh_scores = [snr(finer.values(i, points), fisher.values(i, points))[10:].mean() for i in range(2)]
print(", ".join(f"{score:.0f} dB" for score in mesh_scores))

# %% [markdown] tags=["solution"]
# **Solution.** The two agree to better than 50 dB. Agreement between two meshes is weaker evidence than
# an independent solution, as both could share a bug, but it shows that the mesh isn't what limits a forecast
# of 40 dB.

# %% [markdown]
# Next: [5. Learning a linear operator](05_learning_a_linear_operator.ipynb), the first model to face this
# bench.
