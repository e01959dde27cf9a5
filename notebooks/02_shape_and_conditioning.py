# %% [markdown]
# # 2. Shape and conditioning
#
# In [lesson 1](01_rbf_interpolation.ipynb) we picked the shape parameter $\varepsilon$ out of the air and
# trusted every reading. With real sensors we can do neither, and there is no true field to check against.
# **How can the readings alone tell us which interpolant to believe, and how far?**
#
# By the end of this lesson you will be able to
#
# - explain why the most accurate kernels give the worst-conditioned matrices;
# - compute all $N$ leave-one-out errors for the price of one fit, and choose $\varepsilon$ with them;
# - tame noise and ill-conditioning with one number, the smoothing $\lambda$;
# - put error bars on an interpolant, and test whether they are honest.
#
# You need lesson 1 and the eigenvectors of a symmetric matrix. The last section uses means and variances.

# %% tags=["parameters"]
site_count = 120  # sensors
noise = 0.05  # standard deviation of the noise in the noisy readings
trials = 40  # fresh layouts on which the error bars are tested
seed = 0

# %%
import matplotlib.pyplot as plt
import numpy as np
from scipy.spatial.distance import cdist
from scipy.stats import qmc

import rbfpde_lib as rp
from rbfpde_lib import show

show.check_parameters()
show.style()
rng = np.random.default_rng(seed)

# %% [markdown]
# We keep lesson 1's field and its Gaussian kernel, with twice as many sensors. This time `gaussian` builds
# the whole matrix of $\phi(\varepsilon \lVert x - x_j \rVert)$, with one row for each point $x$ and one
# column for each site $x_j$.


# %%
def field(points):
    x, y = points.T
    hill = np.exp(-20 * ((x - 0.3) ** 2 + (y - 0.65) ** 2))
    hollow = np.exp(-30 * ((x - 0.7) ** 2 + (y - 0.3) ** 2))
    return hill - 0.8 * hollow + 0.2 * np.sin(4 * x + 3 * y)


def gaussian(points, centres, shape):
    return np.exp(-(shape**2) * cdist(points, centres, "sqeuclidean"))


def rms(errors):
    return np.sqrt(np.mean(errors**2))


# %% [markdown]
# Here are three interpolants of the same exact readings. In exact arithmetic all three pass through every
# one of them, so the fit at the sites can't tell them apart. Only $\varepsilon$ differs.

# %%
sites = qmc.Halton(2, seed=seed).random(site_count)
values = field(sites)
axis = np.linspace(0, 1, 51)
grid = np.stack(np.meshgrid(axis, axis, indexing="ij"), axis=-1).reshape(-1, 2)
truth = field(grid)


def interpolant(readings, shape):
    return gaussian(grid, sites, shape) @ np.linalg.solve(gaussian(sites, sites, shape), readings)


# %%
panels = {f"ε = {shape}": interpolant(values, shape) for shape in (0.3, 4, 30)}
show.fields(panels, (axis, axis), limits=(-1.1, 1.1))
plt.show()

# %% [markdown]
# The middle one is the field. The right one is a bed of nails: each kernel dies out before it reaches the
# next site. The left one is speckled and wrong, although its kernels are the smoothest of all, and NumPy
# returned it without a murmur. That failure needs explaining.
#
# ## Accuracy against conditioning
#
# The **condition number** $\kappa$ of $\Phi$ is the ratio of its largest eigenvalue to its smallest. It
# bounds how much a relative error in the matrix or the readings can be magnified in the coefficients. Double
# precision carries about 16 digits, so at $\kappa = 10^{16}$ the coefficients may have no correct digit
# left. We sweep $\varepsilon$ and plot both the error and $\kappa$. Read the plots from right to left, as
# the kernel flattens.

# %%
shapes = np.geomspace(0.3, 30, 41)
true_errors = np.array([rms(interpolant(values, shape) - truth) for shape in shapes])
conditions = np.array([np.linalg.cond(gaussian(sites, sites, shape)) for shape in shapes])
best = true_errors.argmin()
print(f"best ε = {shapes[best]:.1f}: error {true_errors[best]:.1e}, κ = {conditions[best]:.0e}")
tame = np.flatnonzero(conditions < 1e3)[0]
print(f"flattest ε with κ under 1000 is {shapes[tame]:.1f}: error {true_errors[tame]:.1e}")

# %%
_, (left, right) = plt.subplots(1, 2, figsize=(8, 3), sharex=True)
left.loglog(shapes, true_errors, ".-")
left.set(xlabel="shape ε", ylabel="RMS error")
right.loglog(shapes, conditions, ".-")
right.axhline(1e16, color="black", linestyle=":")
right.set(xlabel="shape ε", ylabel="condition number κ")
plt.show()

# %% [markdown]
# You can't have both a small error and a well-conditioned matrix. Insisting on $\kappa$ below 1,000 makes
# the error some fifty times larger than it need be. Past the best $\varepsilon$ the error rises again,
# smoothly at first, because the kernel has become wider than the hill and the interpolant overshoots at the
# edges. Then $\kappa$ crosses the dotted line, rounding takes over, and the curve turns ragged.
#
# Why should flat kernels be so ill-conditioned? Expand one in powers of $\varepsilon$:
#
# $$
# e^{-\varepsilon^2 \lVert x - x_j \rVert^2}
# = 1 - \varepsilon^2 \lVert x - x_j \rVert^2 + \tfrac12 \varepsilon^4 \lVert x - x_j \rVert^4 - \dots
# $$
#
# Every column of $\Phi$ is nearly the same constant. What tells the columns apart is hidden at order
# $\varepsilon^2$, finer detail at order $\varepsilon^4$, and so on. The functions *span* an excellent space,
# but they are a terrible *basis* for it. To see the consequence, write $\mu_k$ and $\mathbf{v}_k$ for the
# eigenvalues and orthonormal eigenvectors of $\Phi$. Then
#
# $$
# \mathbf{c} = \Phi^{-1} \mathbf{u} = \sum_k \frac{\mathbf{v}_k \cdot \mathbf{u}}{\mu_k}\, \mathbf{v}_k .
# $$
#
# Large eigenvalues belong to smooth patterns over the sites and small ones to wiggly patterns, so the
# coefficients can be enormous. The interpolant needn't be. A positive definite kernel defines an inner
# product, whose Cauchy–Schwarz inequality gives, at every point $x$,
#
# $$
# s(x)^2 \le \phi(0)\; \mathbf{c}^T \Phi\, \mathbf{c}
# = \phi(0) \sum_k \frac{(\mathbf{v}_k \cdot \mathbf{u})^2}{\mu_k} .
# $$
#
# Call $\mathbf{v}_k \cdot \mathbf{u}$ the data's **share** of the pattern $\mathbf{v}_k$. A pattern is
# harmless as long as its share is no larger than about $\sqrt{\mu_k}$. The slider shows the shares for the
# exact readings, and for the same readings with noise. **Which of them stay under the black line as you
# flatten the kernel?**

# %%
noisy = values + noise * rng.normal(size=site_count)


def spectrum(shape=4.0):
    mu, V = np.linalg.eigh(gaussian(sites, sites, shape))
    plt.semilogy(np.sqrt(np.abs(mu[::-1])), "k", label="√μ")
    plt.semilogy(np.abs(values @ V)[::-1], ".", label="share of the exact readings")
    plt.semilogy(np.abs(noisy @ V)[::-1], "x", label="share of the noisy readings")
    plt.gca().set(
        xlabel="pattern k, from smooth to wiggly", ylabel="size", title=f"ε = {shape:g}", ylim=(1e-10, 1e2)
    )
    plt.legend(loc="lower left")


show.slider(spectrum, shape=[0.3, 0.5, 1.0, 2.0, 3.0, 4.0, 6.0, 10.0, 30.0])

# %% [markdown]
# At $\varepsilon = 4$ the shares of the exact readings stay under the line, which is why a huge
# $\kappa$ did them no harm. For flatter kernels the line drops away beneath them, and the overshoot begins.
# Noise has the same share of every pattern, so the crosses level off near the size of the noise, far above
# the line. We shall pay for that shortly. At the flat end of the slider the line itself levels off, near
# $\sqrt{10^{-16}}$. Those eigenvalues are rounding errors, and dividing by them made the speckles.
#
# ## Leave one out
#
# We found the best $\varepsilon$ by comparing with the truth, which is cheating. An honest substitute is to
# hide one sensor, interpolate the others, and see how well we predict it. Call that interpolant $s_{-j}$.
# The **leave-one-out residual** is $e_j = u_j - s_{-j}(x_j)$, and the RMS of all $N$ of them estimates the
# error between the sites.
#
# That seems to need $N$ fits for each $\varepsilon$. One is enough. Think of $s_{-j}$ as a combination of
# all $N$ kernels in which the $j$th coefficient happens to be zero. It equals the readings at every site but
# $x_j$, where it equals $u_j - e_j$. So it is the *full* interpolant of the altered readings
# $\mathbf{u} - e_j \boldsymbol{\delta}_j$, where $\boldsymbol{\delta}_j$ is the $j$th column of the
# identity. Its coefficients are therefore $\mathbf{c} - e_j \Phi^{-1} \boldsymbol{\delta}_j$. Set the $j$th
# of them to zero:
#
# $$
# e_j = \frac{c_j}{(\Phi^{-1})_{jj}} .
# $$
#
# This is known as Rippa's formula. One inverse gives every residual. We check it against the slow way and
# against the library.


# %%
def left_out(Phi, readings):
    inverse = np.linalg.inv(Phi)
    return inverse @ readings / np.diag(inverse)


Phi = gaussian(sites, sites, 6.0)
slow = []
for j, others in enumerate(~np.eye(site_count, dtype=bool)):
    slow.append(values[j] - Phi[j, others] @ np.linalg.solve(Phi[others][:, others], values[others]))

# %%
library = rp.interpolate(sites, values, kernel="gaussian", shape=6.0, smoothing=0, degree=-1)
refit_gap = np.abs(left_out(Phi, values) - slow).max()
library_gap = np.abs(left_out(Phi, values) - library.residuals).max()
print(f"formula against {site_count} refits: {refit_gap:.0e}; against the library: {library_gap:.0e}")

# %% [markdown]
# Now repeat the sweep without looking at the truth. The two curves needn't coincide. What matters is whether
# their lowest points are at the same $\varepsilon$.

# %%
estimates = np.array([rms(left_out(gaussian(sites, sites, shape), values)) for shape in shapes])
chosen = estimates.argmin()
print(f"leave-one-out picks ε = {shapes[chosen]:.1f}, where the true error is {true_errors[chosen]:.1e}")
plt.loglog(shapes, true_errors, ".-", label="true error")
plt.loglog(shapes, estimates, "x--", label="leave-one-out estimate")
plt.gca().set(xlabel="shape ε", ylabel="RMS error")
plt.legend()
plt.show()

# %% [markdown]
# The estimate follows the true error down into the valley, and picks a shape whose error is within a factor
# of two of the best. On the far left it is as ragged as the error, since the formula uses the same ruined
# inverse. A careful search, such as the library's, refuses to look there.
#
# ## Noise, and smoothing
#
# Now give that carefully chosen kernel the noisy readings. The noise is about a twentieth of the hill's
# height, so you might hope for an error of about that size.

# %%
exact_fit = interpolant(noisy, shapes[chosen])
exact_fit_error = rms(exact_fit - truth)
print(f"noise {noise}, RMS error {exact_fit_error:.2f}: {exact_fit_error / noise:.0f} times the noise")

# %% [markdown]
# The interpolant is far worse than the readings that it was made from. The spectrum warned us: the noise's
# share of each wiggly pattern was divided by a tiny $\mu_k$. The resulting terms cancel at the sites, as
# they must, and nowhere else.
#
# We should stop insisting on passing through readings that we know to be wrong. Instead, balance the misfit
# against the size of the interpolant:
#
# $$
# \min_{\mathbf{c}} \; \lVert \Phi\, \mathbf{c} - \mathbf{u} \rVert^2
# + \lambda\, \mathbf{c}^T \Phi\, \mathbf{c} .
# $$
#
# The penalty is the sum that bounded $s(x)^2$ above. It charges $1 / \mu_k$ for a unit of pattern $k$, which
# is little for smooth patterns and a fortune for wiggly ones. Setting the gradient to zero gives
# $\Phi\, (\Phi\, \mathbf{c} - \mathbf{u} + \lambda\, \mathbf{c}) = 0$, or
#
# $$
# (\Phi + \lambda I)\, \mathbf{c} = \mathbf{u} .
# $$
#
# The **smoothing** $\lambda$ just adds to the diagonal. Every eigenvalue rises from $\mu_k$ to
# $\mu_k + \lambda$, so nothing is divided by less than $\lambda$, and the fitted values at the sites become
#
# $$
# \Phi\, \mathbf{c} = \sum_k \frac{\mu_k}{\mu_k + \lambda}\, (\mathbf{v}_k \cdot \mathbf{u})\, \mathbf{v}_k .
# $$
#
# This is a filter. Patterns with $\mu_k$ well above $\lambda$ pass untouched, and those well below it are
# dropped. Adding to the diagonal doesn't disturb our leave-one-out argument, so the same formula holds with
# $\Phi + \lambda I$ in place of $\Phi$, and can choose $\varepsilon$ and $\lambda$ together. Compare the map
# that we can compute, on the left, with the one that needs the truth.


# %%
def smoothed(points, shape, smoothing):
    c = np.linalg.solve(gaussian(sites, sites, shape) + smoothing * np.eye(site_count), noisy)
    return gaussian(points, sites, shape) @ c


def both_errors(shape, smoothing):
    residuals = left_out(gaussian(sites, sites, shape) + smoothing * np.eye(site_count), noisy)
    return rms(residuals), rms(smoothed(grid, shape, smoothing) - truth)


# %%
shape_axis, smoothing_axis = np.geomspace(1, 16, 17), np.geomspace(1e-7, 10, 17)
maps = np.array([[both_errors(shape, smoothing) for smoothing in smoothing_axis] for shape in shape_axis])
row, column = np.unravel_index(maps[..., 0].argmin(), maps.shape[:2])
best_shape, best_smoothing = shape_axis[row], smoothing_axis[column]
smoothed_estimate, smoothed_error = maps[row, column]
print(f"chosen: ε = {best_shape:.1f}, λ = {best_smoothing:.2g}, leave-one-out RMS {smoothed_estimate:.3f}")
print(f"true error {smoothed_error:.3f}; the least on the whole map is {maps[..., 1].min():.3f}")

# %%
panels = {"Leave-one-out": np.log10(maps[..., 0]), "True error": np.log10(maps[..., 1])}
logs, names = (np.log10(shape_axis), np.log10(smoothing_axis)), ("log₁₀ ε", "log₁₀ λ")
figure = show.fields(panels, logs, axes=names, label="log₁₀ RMS", limits=(-1.6, -0.5))
for plot in figure.axes[:2]:
    plot.plot(np.log10(best_shape), np.log10(best_smoothing), "w*", markersize=11)
    plot.set_aspect("auto")
plt.show()

# %% [markdown]
# Both maps have the same slanting valley: a flatter kernel has smaller eigenvalues, and needs a smaller
# $\lambda$ to keep the same patterns. The star, chosen from the readings alone, sits on the valley's floor.
# The error there is *below* the noise, because each fitted value now averages several sensors. The
# leave-one-out figure can't get that low, as it compares with a noisy reading: its square is about the
# error's square plus the noise's.
#
# Here is the cure beside the disease. Move the slider and ask: **what does too much smoothing look like, and
# too little?**


# %%
def compare(smoothing=0.01):
    fit = smoothed(grid, best_shape, smoothing)
    panels = {"The field": truth, "λ = 0": exact_fit, f"λ = {smoothing:g}, error {rms(fit - truth):.3f}": fit}
    show.fields(panels, (axis, axis), limits=(-1.1, 1.1))


show.slider(compare, smoothing=[1e-8, 1e-6, 1e-4, 1e-3, 0.01, 0.1, 1.0, 10.0])

# %% [markdown]
# Too little smoothing leaves false hills, mostly at the edges. Too much wears down the real one. In between,
# the picture changes slowly: the slider starts at a tenth of the chosen $\lambda$, and its error is only a
# fifth larger. So a coarse search is enough.
#
# ## The Gaussian-process view
#
# There is a second road to the same formula, and it leads further. Suppose that the field is random, with
# zero mean, and that its values at two places have the covariance
# $a^2 \phi(\varepsilon \lVert x - x' \rVert)$. Here $a$ is the field's typical size, and $1 / \varepsilon$
# is the distance over which it stays alike. If all its values are jointly normal, such a field is a
# **Gaussian process**. Each reading adds independent noise of variance $\sigma^2 = \lambda a^2$.
#
# We estimate $u(x)$ by a weighted sum $\mathbf{w} \cdot \mathbf{u}$ of the readings. Write $\mathbf{k}$ for
# the vector of kernel values between $x$ and the sites. Expanding the square, the expected squared error is
#
# $$
# \mathbb{E}\, \big(u(x) - \mathbf{w} \cdot \mathbf{u}\big)^2
# = a^2 \big(\phi(0) - 2\, \mathbf{w} \cdot \mathbf{k} + \mathbf{w}^T (\Phi + \lambda I)\, \mathbf{w}\big).
# $$
#
# It is least at $\mathbf{w} = (\Phi + \lambda I)^{-1} \mathbf{k}$. The estimate is then
# $\mathbf{k} \cdot \mathbf{c}$, exactly our smoothed interpolant, and $\lambda$ has gained a meaning: it is
# the ratio of the noise's variance to the field's. What is new is the value of the minimum, an error bar at
# every point:
#
# $$
# \operatorname{std}(x)^2 = a^2 \big(\phi(0) - \mathbf{k}^T (\Phi + \lambda I)^{-1} \mathbf{k}\big).
# $$
#
# The bracket depends on where the sensors are, and not on what they read. The readings set the scale $a$.
# With $G = (\Phi + \lambda I)^{-1}$, the readings have the covariance $a^2 G^{-1}$, so
# $\mathbf{c} = G \mathbf{u}$ has the covariance $a^2 G$, and the residual $e_j = c_j / G_{jj}$ has the
# variance $a^2 / G_{jj}$. So we estimate $a^2$ by the mean of $e_j^2\, G_{jj}$.

# %%
G = np.linalg.inv(gaussian(sites, sites, best_shape) + best_smoothing * np.eye(site_count))
a = np.sqrt(np.mean((G @ noisy / np.diag(G)) ** 2 * np.diag(G)))
K = gaussian(grid, sites, best_shape)  # one row k for each point
std = a * np.sqrt(1 - np.sum(K @ G * K, axis=1))

same = rp.interpolate(sites, noisy, kernel="gaussian", shape=best_shape, smoothing=best_smoothing, degree=-1)
std_gap, noise_found = np.abs(same.std(grid) - std).max(), a * np.sqrt(best_smoothing)
print(f"by hand against the library: {std_gap:.0e}; implied noise {noise_found:.3f}, true noise {noise}")

# %% [markdown]
# We have recovered the size of the noise, to about an eighth, without being told it. From here on we let the
# library do the work. Called with no options, `rp.interpolate` tries three kernels, chooses the shape and
# smoothing by leave-one-out, and adds a constant so that the field's mean needn't be zero.
#
# To see the error bars react, we break every sensor within 0.2 of the hollow's centre. Look for where the
# error bar grows, and whether the actual error stays under twice its size.

# %%
working = np.linalg.norm(sites - [0.7, 0.3], axis=1) > 0.2
holed = rp.interpolate(sites[working], noisy[working])
hole_error, hole_std = abs(holed([0.7, 0.3]) - field(np.array([0.7, 0.3])))[0], holed.std([0.7, 0.3])[0]
print(holed)
print(f"in the hole: error {hole_error:.2f}, std {hole_std:.2f}; median std {np.median(holed.std(grid)):.3f}")
panels = {"2 × std": 2 * holed.std(grid), "|error|": np.abs(holed(grid) - truth)}
show.fields(panels, (axis, axis), sites=sites[working], label="size")
plt.show()

# %% [markdown]
# The error bar knows where the hole is, and swells there. Yet the error in the hole is far larger still,
# over five standard deviations. The remaining sensors saw a gentle field, and nothing told them that the gap
# hid its sharpest feature. An error bar says what to expect *if the unseen part is like the seen part*.
#
# One picture can't tell us whether the bars are right in ordinary cases. For normal errors, two standard
# deviations should cover the truth 95% of the time. We count, over fresh random layouts and fresh noise.

# %%
covered = []
for _ in range(trials):
    layout, places = rng.random((site_count, 2)), rng.random((200, 2))
    fit = rp.interpolate(layout, field(layout) + noise * rng.normal(size=site_count))
    covered.append(np.mean(np.abs(fit(places) - field(places)) < 2 * fit.std(places)))
coverage = np.mean(covered)
print(f"within two standard deviations: {coverage:.0%} on average, {min(covered):.0%} in the worst trial")

# %% [markdown]
# That is close to the promise, although our field is no random draw from a Gaussian process.
#
# ## Recap
#
# - Flatter kernels are more accurate, up to a point, and always worse conditioned. A large $\kappa$
#   does little harm to smooth, exact data and great harm to noisy data.
# - All the leave-one-out residuals come from one inverse: $e_j = c_j / G_{jj}$.
# - Smoothing solves $(\Phi + \lambda I)\, \mathbf{c} = \mathbf{u}$, and filters out the patterns
#   with eigenvalues below $\lambda$.
# - The same fit is the mean of a Gaussian process, whose variance gives error bars.
#
# ## Limits
#
# Leave-one-out is itself an estimate, and with a dozen sensors it can choose badly. It also takes the
# sensors' errors to be independent: neighbours that share a fault vouch for each other (exercise 4). One
# $\varepsilon$ serves the whole domain, so a field with both sharp and gentle regions gets a compromise. And
# the error bars leave out our doubt about the kernel, $\varepsilon$ and $\lambda$.
#
# ## Exercises
#
# **1. Units (pencil).** You chose $\varepsilon = 4$ and $\lambda = 0.01$ with positions in kilometres and
# readings in metres. A colleague has positions in metres and readings in millimetres. What should they use?

# %% [markdown] tags=["solution"]
# **Solution.** $\Phi$ stays the same if $\varepsilon$ times distance does, so $\varepsilon = 0.004$ per
# metre. $\lambda$ is a ratio of two variances in the same units, and doesn't change. A shape parameter
# quoted without its units says nothing. The library's own choices follow the same rule:

# %% tags=["solution"]
original, converted = rp.interpolate(sites, noisy), rp.interpolate(1000 * sites, 1000 * noisy)
unit_ratios = converted.shape / original.shape, converted.smoothing / original.smoothing
print("ratio of shapes {:.3g}, of smoothings {:.3g}".format(*unit_ratios))

# %% [markdown]
# **2. How many numbers did we fit? (pencil and code)** The sum of the filter factors,
# $\sum_k \mu_k / (\mu_k + \lambda)$, counts the patterns that survive. Find its limits for small and large
# $\lambda$, and its value for our choice. Averaging $N$ readings into $m$ numbers should leave noise of
# about $\sigma \sqrt{m / N}$. Does that explain our error?

# %% tags=["solution"]
mu = np.linalg.eigvalsh(gaussian(sites, sites, best_shape))
kept = np.sum(mu / (mu + best_smoothing))
predicted_error = noise * np.sqrt(kept / site_count)
print(
    f"{kept:.0f} of {site_count} patterns; predicted error {predicted_error:.3f}, actual {smoothed_error:.3f}"
)

# %% [markdown] tags=["solution"]
# **Solution.** The sum tends to $N$ as $\lambda \to 0$, which is interpolation, and to 0 as
# $\lambda \to \infty$. We kept roughly a third of the patterns, and the noise in those accounts for nearly
# all of the error. A better solver won't lower it. More sensors will.

# %% [markdown]
# **3. Find the broken sensor (code).** Add 0.5 to one of the noisy readings. Find it again from the
# leave-one-out residuals, `fit.residuals`. Why would the ordinary residuals $u_j - s(x_j)$ be a worse guide?

# %% tags=["solution"]
broken = site_count // 3
residuals = rp.interpolate(sites, noisy + 0.5 * (np.arange(site_count) == broken)).residuals
suspect, runner_up = np.argsort(-np.abs(residuals))[:2]
print(f"sensor {broken} is broken; the largest residual is {residuals[suspect]:.2f}, at sensor {suspect}")
print(f"the next largest is {residuals[runner_up]:.2f}")

# %% [markdown] tags=["solution"]
# **Solution.** The broken sensor has by far the largest residual. An ordinary residual is smaller, because
# the fit bends towards the bad reading, and with $\lambda = 0$ it is exactly zero. Leaving the sensor out
# denies it a vote on its own case.

# %% [markdown]
# **4. Fool the method (code).** Give every sensor a twin 0.002 away that repeats its noisy reading, as if
# one logger had been entered twice with slightly different positions. Predict what leave-one-out will make
# of the noise, then try it.

# %% tags=["solution"]
twinned = rp.interpolate(np.vstack([sites, sites + [0.002, 0]]), np.tile(noisy, 2))
twin_errors = rms(original(grid) - truth), rms(twinned(grid) - truth)
print(f"implied noise: {original.noise:.3f} without twins, {twinned.noise:.4f} with them")
print("true error: {:.3f} without twins, {:.3f} with them".format(*twin_errors))

# %% [markdown] tags=["solution"]
# **Solution.** Each hidden sensor is predicted almost perfectly by its twin, so the readings seem free of
# noise. The smoothing vanishes and the true error grows. A test is only fair if what you hide is independent
# of what you keep, so hide the twins together. Later, when we test forecasts, the same rule will make us
# hide whole experiments, or long stretches of time, and never single instants.

# %% [markdown]
# Next: [3. Kansa collocation](03_kansa_collocation.ipynb), where the interpolant solves a PDE.
