# %% [markdown]
# # 12. Equations from sensors
#
# The first half of the course forecast from a few sensors, with networks in place of an equation. The second
# half found readable equations, but needed a dense grid. **Can we have the equation from the few sensors?**
# It looks like a circle: to test an equation we need the field between the sensors, and to fill in the field
# we need the equation. This lesson goes round that circle until it closes.
#
# By the end of this lesson you will be able to
#
# - predict the bias of a regression on interpolated derivatives;
# - estimate a whole field, with error bars, from the history of a few sensors;
# - refine an equation by fitting its solutions, with a Gauss–Newton step of your own;
# - carry the equation to a new geometry, and say where the next sensor should go.
#
# You need the Gaussian process of [lesson 2](02_shape_and_conditioning.ipynb), the invisible fields of
# [lesson 4](04_truth_and_sensors.ipynb), and the regression of [lesson 9](09_evolving_an_equation.ipynb).

# %% tags=["parameters"]
run_count = 6  # runs to learn from, on the string and on the square
trials = 400  # fresh runs of the string, on which we measure biases and test error bars
search = True  # False skips the search on the square, and takes the true equations there
steps = 100  # time steps in each two-dimensional sequence
nodes = None  # collocation nodes in two dimensions; None lets the library choose
test = 4  # sequences on the annulus
seed = 0

# %%
import matplotlib.pyplot as plt
import numpy as np

import rbfpde_lib as rp
from rbfpde_lib import problems, show
from rbfpde_lib.data.layout import sensor_dataset

show.check_parameters()
show.style()
rng = np.random.default_rng(seed)

# %% [markdown]
# ## A string with eight sensors
#
# We build everything on a problem small enough to solve with a formula. A string of length $\pi$ is pinned at
# both ends and let go from rest. Suppose that we have narrowed its law down to two candidate terms,
#
# $$
# u_{tt} = a_1\, u_{xx} + a_2\, u .
# $$
#
# The truth is $\mathbf{a} = (1, 0)$, so the second term is a false one. For any $\mathbf{a}$, each sine is an
# oscillator of its own:
#
# $$
# u(t, x) = \sum_{k=1}^{12} z_k \cos(\omega_k t) \sin(k x), \qquad \omega_k^2 = a_1 k^2 - a_2 .
# $$
#
# The twelve amplitudes $\mathbf{z}$ are the **state**: they and the equation fix the whole future. Each run
# draws them afresh, with variances $C_k = 1 / k^3$, so that short waves are faint. The field is linear in the
# state, and `response` returns the matrix $S$ from state to field, with a row for each time and point.

# %%
k = np.arange(1, 13)
C, true_a, noise = 1.0 / k**3, np.array([1.0, 0.0]), 0.02
h = np.pi / 9
sites, x, t = h * np.arange(1, 9), np.linspace(0, np.pi, 91), 0.025 * np.arange(81)


def response(points, times, a=true_a):
    omega = np.emath.sqrt(a[0] * k**2 - a[1])  # imaginary, if a wrong equation makes a mode grow
    return (np.cos(omega * times[:, None, None]).real * np.sin(k * points[:, None])).reshape(-1, len(k))


# %% [markdown]
# Eight sensors, a distance $h$ apart, read the string 81 times with a noise of $\sigma = 0.02$. We draw many
# runs, and keep each one's readings as one long vector $\mathbf{u}$. On the left is the first run. On the
# right, compare its true curvature with that of the parabola through each sensor and its two neighbours,
# which the matrix $D$ gives. We take the noise off for that, so only the spacing is to blame.

# %%
states = rng.normal(0, np.sqrt(C), (trials, len(k)))
clean = states @ response(sites, t).T
readings = rng.normal(clean, noise)
D = (np.eye(8, k=-1) - 2 * np.eye(8) + np.eye(8, k=1)) / h**2  # the pinned ends read zero

# %%
_, (left, right) = plt.subplots(1, 2, figsize=(8.5, 3))
left.plot(x, response(x, t[:1]) @ states[0], label="truth")
left.plot(sites, readings[0, :8], "o", label="sensors")
right.plot(x, response(x, t[:1]) @ (-(k**2) * states[0]))
right.plot(sites, D @ clean[0, :8], "o")
left.set(xlabel="x", ylabel="$u$", title="The string at t = 0")
right.set(xlabel="x", ylabel="$u_{xx}$", title="Its curvature")
left.legend()
plt.show()

# %% [markdown]
# The sensors follow the string well enough, but they find only half of its sharpest curvature. Two
# derivatives multiply mode $k$ by $k^2$, so $u_{xx}$ is made largely of the short waves that the sensors
# resolve worst.
#
# ## Why the regression is biased
#
# The obvious way to join the two halves of the course is to interpolate, differentiate and regress. Let us
# give that plan every advantage: no noise, the exact $u_{tt}$, and hundreds of runs. We can predict what it
# will find. The parabola's curvature of $\sin kx$ is not $-k^2 \sin kx$ but $-q_k \sin kx$, where
#
# $$
# q_k = \frac{2 - 2 \cos kh}{h^2} \le k^2 .
# $$
#
# Sensors are dense in time, so the target feels each mode's full $k^2$ while the column feels only $q_k$.
# Regress on $u_{xx}$ alone. Products of different modes average out, and the slope tends to
#
# $$
# \hat a_1 = \frac{\sum_k w_k\, q_k\, k^2}{\sum_k w_k\, q_k^2} > 1,
# $$
#
# where $w_k$ is the mean square that mode $k$ contributes to the readings.

# %%
target = ((-(k**2) * states) @ response(sites, t).T).ravel()
F = np.column_stack([(clean.reshape(-1, 8) @ D).ravel(), clean.ravel()])
slope = F[:, 0] @ target / (F[:, 0] @ F[:, 0])
first_guess = np.linalg.lstsq(F, target)[0]

q, w = (2 - 2 * np.cos(k * h)) / h**2, C * np.mean(response(sites, t) ** 2, axis=0)
predicted_slope = np.sum(w * q * k**2) / np.sum(w * q**2)
print(f"with one term: a1 = {slope:.2f}, predicted {predicted_slope:.2f}")
print("with both: u_tt = {:.2f} u_xx {:+.2f} u".format(*first_guess))

# %% [markdown]
# The coefficient is about 60% too large, as predicted. Offered the false term, the regression takes it
# eagerly, because the shortfall varies with $k$ and a second term helps to mimic that. This is a **bias**: it
# doesn't average out, so neither more runs nor held-out runs will reveal it. A better interpolant shrinks it
# but keeps the false term (exercise 1), since no interpolant of one frame knows what lies between the
# sensors. The regression is good for a first guess. For more, we must stop differentiating the data.
#
# ## The state, from a history
#
# Take the easier half of the circle first, and suppose that we know the equation. Then all the readings so
# far are linear in the state, $\mathbf{u} = S \mathbf{z} + \text{noise}$. With $C$ the diagonal matrix of the
# variances, Bayes' rule says that the probability of a state is proportional to $e^{-E/2}$, where
#
# $$
# E = \frac{\lVert \mathbf{u} - S \mathbf{z} \rVert^2}{\sigma^2} + \mathbf{z}^T C^{-1} \mathbf{z}.
# $$
#
# The first term asks the solution to pass near the readings, and the second asks it to be a likely string.
# $E$ is quadratic in $\mathbf{z}$, so the probability is Gaussian. Its mean is where the gradient of $E$
# vanishes, and its covariance is the inverse of half the Hessian:
#
# $$
# \hat{\mathbf{z}} = \Sigma\, S^T \mathbf{u} / \sigma^2, \qquad
# \Sigma = \big(S^T S / \sigma^2 + C^{-1}\big)^{-1}.
# $$
#
# This is the guess of lesson 4 in another form, with $\lambda = \sigma^2$, and now it has error bars. A value
# of the field at any time and place is $\mathbf{s}^T \mathbf{z}$ for some row $\mathbf{s}$ of a response, so
# its variance is $\mathbf{s}^T \Sigma\, \mathbf{s}$. Weather forecasters call the method **4D-Var**.


# %%
def estimate(S, u):
    """The likeliest state for each row of readings, and the covariance of its error."""
    Sigma = np.linalg.inv(S.T @ S / noise**2 + np.diag(1 / C))
    return u[..., : len(S)] @ S @ Sigma / noise**2, Sigma


def forecast(u, frames, times, a=true_a):
    z, Sigma = estimate(response(sites, t[:frames], a), u)
    ahead = response(x, times, a)
    return z @ ahead.T, np.sqrt(np.sum(ahead @ Sigma * ahead, axis=1))


# %% [markdown]
# We forecast the first run at $t = 3$, well after the last reading. The band reaches 1.645 standard
# deviations either side, and should hold 90% of the truth. Move the slider and ask: **which modes does a
# longer history reveal, and does it reveal them all?** The bars show how much of each amplitude's standard
# deviation is left.

# %%
later = np.array([3.0])
future = states @ response(x, later).T


def reveal(frames=5):
    mean, std = forecast(readings[0], frames, later)
    Sigma = estimate(response(sites, t[:frames]), readings[0])[1]
    _, (left, right) = plt.subplots(1, 2, figsize=(8.5, 3))
    left.fill_between(x, mean - 1.645 * std, mean + 1.645 * std, alpha=0.3, label="90% band")
    left.plot(x, future[0], "k", label="truth")
    left.set(xlabel="x", ylabel="u at t = 3", title=f"Forecast from {frames} frames")
    left.legend()
    right.bar(k, np.sqrt(Sigma.diagonal() / C))
    right.set(xlabel="mode k", ylabel="share of the doubt left", xticks=k, ylim=(0, 1.05))


show.slider(reveal, frames=[1, 2, 3, 5, 10, 20, 40, 81])

# %% [markdown]
# One run proves nothing about a band, so we measure the error and the coverage over all of them.


# %%
def marks(frames, a=true_a):
    mean, std = forecast(readings, frames, later, a)
    errors = (mean - future)[:, 1:-1]  # the pinned ends are no test
    return np.sqrt(np.mean(errors**2)), np.mean(np.abs(errors) < 1.645 * std[1:-1])


by_history = {frames: marks(frames) for frames in (1, 5, 20, 81)}
for frames, (error, covered) in by_history.items():
    print(f"{frames:2} frames: error {error:.3f}, {covered:.0%} inside the band")

# %% [markdown]
# The band keeps its promise at every length, and the history more than halves the error. In one frame, modes
# 8 and 10 give the same readings but for a sign, as do 7 and 11, and 6 and 12. Over time they swing at
# different frequencies, and the equation tells them apart. Then the gain stops, because of mode 9:
# $\sin 9x$ is zero at every sensor, for ever. The estimate can't find it, but $\Sigma$ knows that it is
# missing, and the band stays as wide as it should.
#
# ## The equation, from trajectories
#
# Now let the equation be unknown too. For any trial $\mathbf{a}$ we can find each run's best state, and ask
# how small $E$ has become. No derivative of the data appears: we solve the equation, and compare its solution
# with the readings where they were taken. Putting $\hat{\mathbf{z}}$ into $E$ leaves
#
# $$
# E(\mathbf{a}) = \mathbf{u}^T R^{-1} \mathbf{u}, \qquad
# R^{-1} \mathbf{u} = (\mathbf{u} - S \hat{\mathbf{z}}) / \sigma^2,
# $$
#
# where $R = S C S^T + \sigma^2 I$ is the covariance of the readings (exercise 2). So $R^{-1}$ keeps the part
# of a vector that no likely state can explain. Under the true equation, $E$ averages 1 for each reading. We
# plot it against $a_1$, for a short stretch of the runs and for their whole length. Look at the width of the
# valley.


# %%
def unexplained(S, u):
    return (u - estimate(S, u)[0] @ S.T) / noise**2


def misfit(a, frames):
    u = readings[:run_count, : 8 * frames]
    return np.mean(u * unexplained(response(sites, t[:frames], a), u))


# %%
tried = np.linspace(0.3, 2.5, 111)
valleys = {frames: [misfit([a1, 0], frames) for a1 in tried] for frames in (15, 81)}
for frames, valley in valleys.items():
    plt.semilogy(tried, valley, label=f"{frames} frames")
plt.axvline(slope, color="black", linestyle=":", label="the regression")
plt.gca().set(xlabel="coefficient $a_1$", ylabel="E for each reading")
plt.legend()
plt.show()

# %% [markdown]
# Both valleys bottom out at the true value, with $E$ near 1, and both reject the regression's answer. The
# long stretch pins the coefficient far more tightly, because a wrong speed has had time to put the solution
# out of phase with the readings.
#
# A scan won't do for a dozen coefficients. Instead, linearise. Let column $j$ of $J$ be the change in the
# predicted readings $S(\mathbf{a})\, \hat{\mathbf{z}}$ for a unit change in $a_j$. Then
#
# $$
# \mathbf{u} \approx J\, \delta\mathbf{a} + \big(S \mathbf{z} + \text{noise}\big).
# $$
#
# This is a regression again, with a column for each candidate term. But the column now says what that term
# would *do to the readings*, and the bracket is an error whose covariance we know to be $R$. Least squares,
# weighted by $R^{-1}$ and summed over the runs, gives the **Gauss–Newton step**:
#
# $$
# \delta\mathbf{a} = \Big(\sum J^T R^{-1} J\Big)^{-1} \sum J^T R^{-1} \mathbf{u}.
# $$
#
# The inverted matrix is also the covariance of the coefficients. We get $J$ by nudging each one in turn.


# %%
def gauss_newton(a):
    S, u = response(sites, t, a), readings[:run_count]
    z = estimate(S, u)[0]
    J = np.array([z @ (response(sites, t, a + nudge) - S).T / 1e-6 for nudge in 1e-6 * np.eye(2)])
    weighted = unexplained(S, J).reshape(2, -1)
    covariance = np.linalg.inv(weighted @ J.reshape(2, -1).T)
    return a + covariance @ weighted @ u.ravel(), covariance


# %%
path = [first_guess]
for _ in range(4):
    refined, covariance = gauss_newton(path[-1])
    path.append(refined)
for number, a in enumerate(path):
    print(f"step {number}: a = ({a[0]:.3f}, {a[1]:+.3f}), E = {misfit(a, 81):.2f} a reading")
a_std = np.sqrt(covariance.diagonal())
print("standard deviations: {:.4f}, {:.4f}".format(*a_std))

# %% [markdown]
# The very first step removes most of the bias. The next brings $a_1$ within 1% of the truth and the false
# term to nearly nothing, while $E$ falls to about 1. A term that is
# within a few standard deviations of zero can be dropped. This took a handful of noisy runs, where the
# regression failed with hundreds of clean ones.
#
# What does the bias cost a forecast? We repeat the test of the band with each of the two equations.

# %%
by_equation = {"regression": marks(81, first_guess), "refined": marks(81, refined)}
for name, (error, covered) in by_equation.items():
    print(f"{name}: error {error:.3f}, {covered:.0%} inside the band")

# %% [markdown]
# The refined equation forecasts as well as the true one. The regression's is many times worse, and its band
# gives no warning. **A band covers only the doubts that went into it**, and $\Sigma$ took the equation on
# trust. Doubt about the coefficients can be added, and grows with the lead time (exercise 3). A bias that we
# don't know about can't.
#
# ## The library
#
# `rp.fit(method="equation")` follows the same plan, without the things that made our string easy.
#
# - **No formula for the solution.** It solves each candidate by the RBF-FD of
#   [lesson 3](03_kansa_collocation.ipynb), on far more nodes than there are sensors.
# - **No given $C$ or $\sigma$, and no start from rest.** It learns the noise, and a mixture of length scales,
#   from the readings.
# - **Many candidate terms.** $J$ has a column for each, all from one backward (adjoint) sweep, and at every
#   step the search of lesson 9 chooses among them, so terms can enter as well as leave.
# - **Nonlinear equations.** It linearises about the current trajectory, which holds only for a while, so it
#   cuts the runs into short stretches.
# - **No room for $\Sigma$.** It runs an ensemble of states and coefficients instead, and scales their spread
#   so that the band covers forecasts of the training runs.
#
# We hand it the same noisy runs, and tell it only where the string ends and that the ends are pinned.

# %%
runs = [sensor_dataset(t, sites[:, None], {"u": u.reshape(-1, 8)}) for u in readings[: run_count + 10]]
line = rp.Box([(0, np.pi)])
string = rp.fit(runs[:run_count], method="equation", domain=line, boundary=0.0, seed=seed)
string_terms = string.equations["u"].terms
string.discovery

# %% [markdown]
# It finds the order in time and the one true term, with a coefficient within a few per cent. We did better,
# but we knew much more. Its interval measures scatter and not bias, so it can just miss the truth. Now
# compare its forecasts with ours, on ten runs that neither has seen.

# %%
fresh = slice(run_count, run_count + 10)
theirs = np.array([string.forecast(run, 40, at=x).u[-1] for run in runs[fresh]])
ours = forecast(readings[fresh], 81, later, refined)[0]
library_error, hand_error = (np.sqrt(np.mean((each - future[fresh]) ** 2)) for each in (theirs, ours))
print(f"error at t = 3: library {library_error:.3f}, by hand {hand_error:.3f}")
field_size = np.sqrt(np.mean(future[fresh] ** 2))
print(f"size of the field: {field_size:.3f}")

# %% [markdown]
# Both errors are small beside the field. Ours is near the least that any method can reach on average, as it
# uses the very variances that the runs were drawn from. The library pays for having to learn them.
#
# ## A new geometry
#
# Now for a harder case: lesson 4's Burgers–Fisher system on the square. There are two coupled fields, six
# terms in each equation, 1% noise, and 64 sensors that stand somewhere else in every run. The fit takes
# about a minute.

# %%
square = problems.burgers_fisher(run_count, steps=steps, seed=seed)
given = {} if search else {"equations": square.equations, "refine": False}
known = {"domain": square.domain, "boundary": square.boundary}
model = rp.fit(square.sensors(64), method="equation", nodes=nodes, seed=seed, **known, **given)
show.equations(model.equations.values())

# %% [markdown]
# These are the true terms, and the true coefficients are 0.1 for the diffusion and $\pm 1$ for the rest.
# Nothing in them mentions a square. An equation is a local law, so we can solve it anywhere. We move to an
# annulus, where the boundary values are $0.2 \sin\theta$ in place of zero, give the model **one frame** of 64
# readings, and train nothing.

# %%
ring = problems.burgers_fisher(
    test, domain=problems.ANNULUS, boundary=problems.sine_boundary, steps=steps, seed=seed + 1
)
elsewhere = {"domain": ring.domain, "boundary": ring.boundary}
history, points = ring.sensors(64)[0].isel(t=[0]), ring.points
ring_sites = np.column_stack([history.x, history.y])
ahead = model.forecast(history, steps, at=points, **elsewhere)
panels = {"Truth": ring.values(0, points)[1:, :, 0], "Forecast": ahead.u.values}
show.movie(panels, points, ahead.t, frames=14, sites=ring_sites, domain=ring.domain)

# %% [markdown]
# A hollow is carried round the hole, and the two films are hard to tell apart. For a number, we score
# several sequences with lesson 4's bench.

# %%
on_ring = problems.summary(problems.score(model, ring))
unchanged = problems.summary(problems.score(problems.Persistence(), ring))
print("equation: {snr_domain:.0f} dB on the domain, {coverage_domain:.0%} inside the band".format(**on_ring))
print(f"persistence: {unchanged['snr_domain']:.0f} dB")

# %% [markdown]
# The score is well over 20 dB, an error of well under a tenth, on a shape that the model has never seen.
# Take the coverage as rough. The errors within one sequence rise and fall together, so a few sequences are
# only a few trials.
#
# ## The next sensor
#
# Look again at the string's $\Sigma$: it depends on where and when we read, but not on what we read. So we
# can work out what a sensor is worth before we buy it. One more reading adds a row $\mathbf{s}$ to $S$, and
# the Sherman–Morrison formula gives the new covariance:
#
# $$
# \Sigma' = \Sigma -
# \frac{\Sigma \mathbf{s}\, \mathbf{s}^T \Sigma}{\mathbf{s}^T \Sigma\, \mathbf{s} + \sigma^2}.
# $$
#
# The sines are orthogonal, so the field's mean variance is proportional to the trace of $\Sigma$, and the
# trace falls by $\lVert \Sigma \mathbf{s} \rVert^2 / (\mathbf{s}^T \Sigma\, \mathbf{s} + \sigma^2)$. Suppose
# that the string's sixth and seventh sensors have failed, and that we have one frame and one spare. We plot
# the spare's worth at every place, and then test the best place against random ones on all the runs.

# %%
working = np.delete(sites, [5, 6])
Sigma, rows = estimate(response(working, t[:1]), np.zeros(6))[1], response(x, t[:1])
worth = np.sum((rows @ Sigma) ** 2, axis=1) / (np.sum(rows @ Sigma * rows, axis=1) + noise**2) / Sigma.trace()
best_place = x[worth.argmax()]

plt.plot(x, worth, label="a spare sensor here")
plt.plot(working, 0 * working, "o", label="working sensors")
plt.gca().set(xlabel="x", ylabel="share of the variance removed")
plt.legend()
plt.show()


# %%
def error_with(place):
    S = response(np.append(working, place), t[:1])
    z = estimate(S, rng.normal(states @ S.T, noise))[0]
    return np.sqrt(np.mean(((z - states) @ rows.T) ** 2))


best_error = error_with(best_place)
random_error = np.mean([error_with(p) for p in rng.uniform(0, np.pi, 50)])
print(f"error with the spare at x = {best_place:.2f}: {best_error:.3f}; placed at random: {random_error:.3f}")

# %% [markdown]
# The spare belongs in the gap, and is worth next to nothing on top of a working sensor or at a pinned end.
# That much we could have guessed. In a flow it is harder to guess, because an error matters only if it
# survives: some are swept into a wall and vanish, while others grow. `next_sensors` applies the same update
# to the ensemble, one sensor after another, and counts the variance removed from the whole forecast. The
# stars are its choices on the annulus, over the forecast's standard deviation early and late.

# %%
places = model.next_sensors(history, steps, 4, **elsewhere)
doubt = np.hypot(ahead.u_std, ahead.v_std)
panels = {f"t = {frame.t:.2f}": frame / frame.max() for frame in (doubt[4], doubt[-1])}
figure = show.fields(panels, points, sites=ring_sites, domain=ring.domain, label="std / its largest value")
for plot in figure.axes[:2]:
    plot.plot(*places.T, "*", color="white", markeredgecolor="black", markersize=14)
plt.show()

# %% [markdown]
# The early doubt is spread all over the annulus. By the end, diffusion has wiped out its fine detail, and the
# flow has gathered the rest on the left. Yet the stars are neither there nor in the widest gaps. They stand
# upstream, where the film's deep hollow starts: the place to measure is where the lasting doubt comes from.
# That holds for this forecast alone, since in a nonlinear flow the covariance does depend on the state.
#
# ## Recap
#
# - Derivatives interpolated from sparse sensors miss the short waves. A regression on them has biased
#   coefficients and false terms, however much data it gets.
# - Given the equation, a history yields the state and its covariance by linear least squares.
# - Fitting solutions to the readings removes the bias. Each Gauss–Newton step is a regression whose columns
#   are the terms' effects on the readings.
# - An equation carries over to other sensors, shapes and boundary values.
# - The covariance gives the band, and prices a sensor before it is placed.
#
# ## Limits
#
# The true equation was among our candidates, and every field in it was measured. Real records rarely oblige.
# Gauss–Newton is local, so a first guess from too few sensors can lead it to a wrong equation: read the
# verdict in `model.discovery`. Every step solves a PDE for each stretch, which is far slower than the weak
# form, and confines the library's method to three dimensions or fewer. For a nonlinear equation the band
# rests on a linearisation, and it was scaled on the training geometry. And we supplied the boundary values;
# without them, nothing says what will come in from outside.
#
# ## Exercises
#
# **1. A better interpolant (code).** Replace the parabolas by `rp.interpolate`, through the sensors and the
# two pinned ends, with several kernels. Does the bias go away?

# %% tags=["solution"]
seen, ends = np.pad(clean[:100].reshape(-1, 8), ((0, 0), (1, 1))), np.r_[0, sites, np.pi]
by_kernel = {}
for kernel in ("gaussian", "matern52", "cubic"):
    interpolant = rp.interpolate(ends[:, None], seen.T, kernel=kernel, smoothing=0)
    columns = np.column_stack([interpolant(sites[:, None], derivative=(0, 0)).T.ravel(), clean[:100].ravel()])
    by_kernel[kernel] = np.linalg.lstsq(columns, target[: len(columns)])[0]
    print("{:9} u_tt = {:.2f} u_xx {:+.2f} u".format(kernel, *by_kernel[kernel]))

# %% [markdown] tags=["solution"]
# **Solution.** It shrinks a good deal, which makes for a better first guess. But $a_1$ now depends on the
# kernel, and every kernel keeps a false term. Where $a_1$ lands near 1, errors of opposite signs happen to
# cancel. At the sensors mode 12 looks like mode 6, so an interpolant must give both the same curvature,
# though their true ones differ fourfold.

# %% [markdown]
# **2. The two forms (pencil).** With $R = S C S^T + \sigma^2 I$, show that
# $\hat{\mathbf{z}} = C S^T R^{-1} \mathbf{u}$, as in lesson 4, and that
# $\mathbf{u} - S \hat{\mathbf{z}} = \sigma^2 R^{-1} \mathbf{u}$. When is each form the cheaper?

# %% [markdown] tags=["solution"]
# **Solution.** Multiply out to see that $\Sigma^{-1} C S^T = S^T R / \sigma^2$. Then multiply by $\Sigma$ on
# the left and by $R^{-1} \mathbf{u}$ on the right. For the second claim,
# $S \hat{\mathbf{z}} = (R - \sigma^2 I) R^{-1} \mathbf{u}$. One form solves a system the size of the state,
# and the other one the size of the readings. Our state is the smaller. The library's has thousands of
# entries, so it works with $R$.

# %% tags=["solution"]
S = response(sites, t[:10])
other_form = C * (S.T @ np.linalg.solve(S * C @ S.T + noise**2 * np.eye(80), readings[0, :80]))
form_gap = np.abs(other_form - estimate(S, readings[0])[0]).max()
print(f"the two forms differ by {form_gap:.0e}")

# %% [markdown]
# **3. How far ahead? (pencil).** Suppose that the state is known exactly, but $a_1$ is off by a small
# $\delta$. How does the error of mode $k$ grow? When has mode 12 slipped by a radian, if $\delta$ is our
# standard deviation of $a_1$?

# %% [markdown] tags=["solution"]
# **Solution.** Since $\omega_k = k \sqrt{a_1}$, the phase slips by $k t \delta / 2$, and the error grows in
# proportion to $t$. The slip reaches a radian at $t = 2 / (k \delta)$. That is far beyond $t = 3$, which is
# why we could leave the coefficients out of our band.

# %% tags=["solution"]
horizon = 2 / (12 * a_std[0])
print(f"mode 12 is lost at t = {horizon:.0f}")

# %% [markdown]
# **4. Untidy is better (code).** Shift each sensor at random by up to $h/3$. What happens to the error of the
# forecast from all 81 frames, and why?

# %% tags=["solution"]
S = response(sites + rng.uniform(-h / 3, h / 3, 8), t)
untidy = estimate(S, rng.normal(states @ S.T, noise))[0]
untidy_error = np.sqrt(np.mean((untidy @ response(x, later).T - future) ** 2))
print(f"evenly spaced: {by_history[81][0]:.4f}, shifted: {untidy_error:.4f}")

# %% [markdown] tags=["solution"]
# **Solution.** It falls by more than half. Mode 9 was nearly all of the error, and the sensors no longer
# stand on its zeros. A regular layout is good for one frame, but it can be blind to the same field for ever.

# %% [markdown]
# Next: [13. Real data](13_real_data.ipynb), where nobody has kept the answer aside.
