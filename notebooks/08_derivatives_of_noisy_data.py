# %% [markdown]
# # 8. Derivatives of noisy data
#
# The second half of the course asks for the equation itself. An equation relates derivatives, and an
# instrument measures none of them. **Why does noise too small to see ruin a second derivative, and what does
# it cost to get the derivative back?**
#
# From here on, "the paper" is Maslyaev, Hvatov and Kalyuzhnaya's "Data-Driven Partial Differential Equations
# Discovery Approach for the Noised Multi-dimensional Data", and until lesson 12 the readings lie on a dense
# grid.
#
# By the end of this lesson you will be able to
#
# - predict the noise in any difference formula;
# - build the paper's two filters, Gaussian smoothing and polynomial windows;
# - say what each filter does to an equation.
#
# You need Taylor's theorem, least squares, and the fact that the variances of independent errors add. Nothing
# from lessons 3 to 7 is used. "1% noise" is Gaussian noise whose standard deviation $\sigma$ is 1% of the
# clean field's.

# %% tags=["parameters"]
seed = 0  # of the noise
table_level = 0.149  # the noise level for the closing table: the highest at which the paper reports success

# %%
from math import comb, factorial

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from rbfpde_lib import problems, show
from rbfpde_lib.discovery.derivatives import derivative, difference_matrix, gaussian_matrix, polynomial_matrix

show.check_parameters()
show.style()
rng = np.random.default_rng(seed)

# %% [markdown]
# Our test signal is a sum of two waves, so that we know every derivative exactly: each differentiation
# multiplies a wave by its wavenumber and moves it on by a quarter of a period. We sample it at 401 points and
# add 1% noise. Errors will be relative: the RMS error over the RMS of the truth, away from the two ends.


# %%
def signal(x, order=0):
    return sum(a * k**order * np.sin(k * x + order * np.pi / 2) for a, k in [(1.0, 2), (0.5, 5)])


def error(estimate, truth):
    inner = slice(len(truth) * 15 // 100, -len(truth) * 15 // 100)
    return np.linalg.norm((estimate - truth)[inner]) / np.linalg.norm(truth[inner])


# %%
x = np.linspace(0, 2 * np.pi, 401)
h, noise = x[1] - x[0], 0.01 * signal(x).std()
values = signal(x) + noise * rng.standard_normal(len(x))

# %% [markdown]
# The three panels show the readings and their first two central differences, each with the truth. Try to see
# the noise in the left panel, and then try to see the truth in the right one.

# %%
raw_errors = []
figure, plots = plt.subplots(1, 3, figsize=(9.5, 2.8))
for order, (plot, name) in enumerate(zip(plots, ["$u$", "$u_x$", "$u_{xx}$"], strict=True)):
    estimate = difference_matrix(x, order) @ values
    raw_errors.append(error(estimate, signal(x, order)))
    plot.plot(x, estimate, lw=0.8, label="from readings")
    plot.plot(x, signal(x, order), "--", lw=1.2, label="truth")
    plot.set(xlabel="$x$", ylabel=name, title=f"error {raw_errors[-1]:.0%}")
figure.legend(*plot.get_legend_handles_labels(), loc="outside upper center", ncols=2)
plt.show()

# %% [markdown]
# An error of 1% in $u$ has become over 15% in $u_x$ and about 900% in $u_{xx}$. No search for an equation
# can work from the right panel.
#
# ## Why differences amplify noise
#
# Every method in this lesson estimates a derivative as a weighted sum of nearby readings, $\sum_j w_j u_j$.
# If each reading carries independent noise of standard deviation $\sigma$, the variances add, and the sum
# carries noise of standard deviation
#
# $$
# \sigma \lVert \mathbf{w} \rVert = \sigma \sqrt{\textstyle\sum_j w_j^2}.
# $$
#
# We call $\lVert \mathbf{w} \rVert$ the **noise gain**. The second difference has weights $(1, -2, 1)/h^2$
# and gain $\sqrt{6}/h^2$. The signal nearly cancels between neighbours, which is why we must divide by $h^2$.
# The noise doesn't cancel, and is divided by $h^2$ all the same.
#
# Differencing $m$ times gives binomial weights, whose squares sum to $\binom{2m}{m}$, so the gain is
# $\sqrt{\binom{2m}{m}}/h^m$. Here is that prediction beside the differences of a long run of pure noise.

# %%
static = noise * rng.standard_normal(100_000)
gains = pd.DataFrame(index=pd.Index([1, 2, 3, 4], name="order m"))
gains["predicted noise"] = [noise * comb(2 * m, m) ** 0.5 / h**m for m in gains.index]
gains["measured noise"] = [np.diff(static, m).std() / h**m for m in gains.index]
gains["size of the truth"] = [signal(x, m).std() for m in gains.index]
gains.round(1)

# %% [markdown]
# The prediction holds to about 1%. Each further order multiplies the noise by nearly $2/h$, about 120 here,
# and the truth by at most 5, its highest wavenumber. By the fourth order the noise is thousands of times the
# truth. (The opening picture's $u_x$ has half the noise of the first row, because a central difference spans
# $2h$.)
#
# ### A finer grid makes it worse
#
# Without noise, Taylor's theorem says that the second difference is off by about $h^2 u_{xxxx}/12$, and a
# finer grid always helps. With noise, the mean squared error has two parts that pull in opposite directions:
#
# $$
# E^2 = \left(\frac{h^2}{12} u_{xxxx}\right)^2 + \frac{6\sigma^2}{h^4}.
# $$
#
# The first is the square of the **bias**, the error that would remain without noise. The second is the
# noise's **variance**. In the next figure, read from right to left as the grid is refined, and look for the
# point where more data starts to hurt.

# %%
grids = [np.linspace(0, 2 * np.pi, n) for n in np.geomspace(21, 1601, 24).astype(int)]
steps = np.array([grid[1] for grid in grids])
readings = [signal(grid) + noise * rng.standard_normal(len(grid)) for grid in grids]
by_step = [error(difference_matrix(g, 2) @ u, signal(g, 2)) for g, u in zip(grids, readings, strict=True)]
best_step, best_difference = steps[np.argmin(by_step)], min(by_step)
print(f"least error {best_difference:.1%}, at h = {best_step:.2f}; our own grid has h = {h:.3f}")

# %%
plt.loglog(steps, by_step, "o", label="measured")
plt.loglog(steps, steps**2 / 12 * signal(x, 4).std() / signal(x, 2).std(), "--", label="bias")
plt.loglog(steps, 6**0.5 * noise / steps**2 / signal(x, 2).std(), ":", label="noise")
plt.gca().set(xlabel="spacing $h$", ylabel="relative error in $u_{xx}$", ylim=(1e-2, 3e2))
plt.legend()
plt.show()

# %% [markdown]
# The error can't go below about 9%, and it gets there on a grid some ten times coarser than ours. Throwing
# away nine readings in ten would improve our second derivative a hundredfold! That can't be the best use of
# them. We should reach as far as the coarse grid does, and *average* the readings in between.
#
# ### More dimensions
#
# The paper warns that these errors grow with the dimension. The noise gain shows in what sense. A pure
# derivative such as $u_{xx}$ uses one line of the grid and is as noisy in three dimensions as in one. But an
# equation in $d$ dimensions has more derivatives to get right. The Laplacian sums $d$ second differences that
# share their centre, so its gain is $\sqrt{4d^2 + 2d}/h^2$. In a mixed derivative the gains of the axes
# multiply. And the filters below fail near an edge, so we must trim every axis: dropping 15% at each end
# keeps $0.7^d$ of the data.

# %%
dimensions = pd.DataFrame(index=pd.Index([1, 2, 3], name="dimension d"))
cubes = {d: rng.standard_normal((round(2e5 ** (1 / d)),) * d) for d in dimensions.index}
laplacians = [sum(np.roll(u, 1, k) - 2 * u + np.roll(u, -1, k) for k in range(d)) for d, u in cubes.items()]
dimensions["predicted gain, h = 1"] = [(4 * d**2 + 2 * d) ** 0.5 for d in cubes]
dimensions["measured gain"] = [laplacian.std() for laplacian in laplacians]
dimensions["data kept"] = [0.7**d for d in cubes]
dimensions.round(2)

# %% [markdown]
# In three dimensions the Laplacian is over two and a half times as noisy as in one, and a third of the data
# is left. One thing improves: a neighbourhood of a given width holds many more readings to average.
#
# ## Gaussian smoothing, and its bias
#
# The paper's first filter replaces each reading by a weighted mean of its neighbours,
#
# $$
# \bar{u}_i = \frac{\sum_j g_{ij} u_j}{\sum_j g_{ij}}, \qquad
# g_{ij} = \exp\left(-\frac{(x_i - x_j)^2}{2\ell^2}\right).
# $$
#
# The width $\ell$ is a length, and the code takes it in grid cells, as $\ell / h$. (The discovery calls name
# it `smoothing`. It isn't the $\lambda$ of `rp.interpolate`, though both trade noise for bias.) We write the
# filter out, and compare with the library, which stores the same weights as a sparse matrix and cuts them
# off at $3\ell$.


# %%
def smooth(u, width):
    g = np.exp(-((x[:, None] - x) ** 2) / (2 * (width * h) ** 2))
    return g @ u / g.sum(axis=1)


smoothing_gap = error(smooth(values, 4), gaussian_matrix(x, 4) @ values)
print(f"ours against the library's: {smoothing_gap:.1e}")

# %% [markdown]
# The small gap is the cut-off. Now for what the filter does. It multiplies a wave of wavenumber $k$ by
# $\exp(-k^2\ell^2/2)$. Noise is spread evenly over all wavenumbers, and differencing amplifies the highest,
# so the filter removes just the part that did the damage. It also shrinks the signal, by a share of about
# $k^2\ell^2/2$. That is a bias, and no amount of data averages it away.
#
# Move the slider and find the width with the least error. Watch the left panel: with too little smoothing the
# curve is rough, and with too much it is smooth, convincing and too small.

# %%
widths = np.geomspace(1, 24, 30)
second = difference_matrix(x, 2)
by_width = [error(second @ smooth(values, width), signal(x, 2)) for width in widths]
best_width, best_smoothed = widths[np.argmin(by_width)], min(by_width)
print(f"least error {best_smoothed:.1%}, at a width of {best_width:.1f} cells")
oversmoothed = error(second @ smooth(values, 12), signal(x, 2))
print(f"error {oversmoothed:.0%} at a width of 12")


# %%
def smoothed_derivative(width=12.0):
    estimate = second @ smooth(values, width)
    _, (left, right) = plt.subplots(1, 2, figsize=(9, 3))
    left.plot(x, estimate, x, signal(x, 2), "--")
    left.set(xlabel="$x$", ylabel="$u_{xx}$", ylim=(-25, 25), title="estimate (solid) and truth (dashed)")
    right.semilogy(widths, by_width, "0.6", width, error(estimate, signal(x, 2)), "o")
    right.set(xlabel="width in cells", ylabel="relative error")


show.slider(smoothed_derivative, width=(1.0, 24.0, 0.5))

# %% [markdown]
# A width of about 4 cells brings the error from 900% to about 7%, better than any coarse grid did. At the
# slider's starting width of 12 the curve looks flawless and is a third too small. **Smoothness is no evidence
# of accuracy.**
#
# ### What the bias does to an equation
#
# We want the derivatives only as a means to the equation, so the real question is whether the smoothed field
# still obeys it. Smoothing commutes with differentiation and with sums. If $u_{tt} = u_{xx}$, then exactly
# $\bar{u}_{tt} = \bar{u}_{xx}$: both sides shrink together, and a linear equation with constant coefficients
# survives any width.
#
# Products are different, because the mean of a product isn't the product of the means. For any smooth $f$,
# Taylor's theorem gives $\bar{f} \approx f + \tfrac{1}{2}\ell^2 f_{xx}$. Apply that to $u$, to $u_x$ and to
# their product. All cancels but the cross term in the product's second derivative:
#
# $$
# \overline{u u_x} - \bar{u}\,\bar{u}_x \approx \ell^2\, \bar{u}_x \bar{u}_{xx}.
# $$
#
# If that is right, the two curves below coincide. There is no noise in this experiment.

# %%
mean, mean_x, mean_xx = (smooth(signal(x, order), 4) for order in range(3))
leftover = smooth(signal(x) * signal(x, 1), 4) - mean * mean_x
false_term = (4 * h) ** 2 * mean_x * mean_xx
false_term_gap = error(false_term, leftover)
plt.plot(x[30:-30], leftover[30:-30], label=r"$\overline{u u_x} - \bar{u}\,\bar{u}_x$")
plt.plot(x[30:-30], false_term[30:-30], "--", label=r"$\ell^2\,\bar{u}_x \bar{u}_{xx}$")
plt.gca().set(xlabel="$x$", ylabel="size of the term", title=f"they differ by {false_term_gap:.0%}")
plt.legend(loc="upper left", bbox_to_anchor=(1, 1))
plt.show()

# %% [markdown]
# They agree to about 3%. The product $u\,u_x$ describes a field that carries itself along, as in **Burgers'
# equation**, $u_t + u\,u_x = \nu\,u_{xx}$. So a smoothed solution of that equation obeys it only with *a
# further term in* $u_x u_{xx}$. A good search will find that term, and it will be right about the smoothed
# data and wrong about the physics. Remember its shape: it returns in the next lesson.
#
# ## Polynomial windows
#
# The paper's second filter differentiates and averages in one step. Take the nine readings around $x_i$, fit
# a polynomial $p(z) = \sum_n b_n z^n$ in $z = x - x_i$ by least squares, and report $p^{(m)}(0) = m!\,b_m$.
# With the matrix $P_{jn} = z_j^n$, the coefficients are $\mathbf{b} = P^+\mathbf{u}$, where
# $P^+ = (P^T P)^{-1} P^T$ is the pseudoinverse. So this too is a weighted sum of readings, and its weights
# are $m!$ times row $m$ of $P^+$.


# %%
def window_weights(z, order, degree):
    return factorial(order) * np.linalg.pinv(np.vander(z, degree + 1, increasing=True))[order]


print("3 points, degree 2:", window_weights(np.arange(-1, 2), 2, 2).round(3))
print("9 points, degree 3:", window_weights(np.arange(-4, 5), 2, 3).round(3))
gain_ratio = 6**0.5 / np.linalg.norm(window_weights(np.arange(-4, 5), 2, 3))
print(f"the wider window has {gain_ratio:.1f} times less noise")

# %% [markdown]
# A finite difference is the special case in which the polynomial passes through every point. Nine points and
# a cubic have over 20 times less noise gain. On an even grid these weights are known as a Savitzky–Golay
# filter.
#
# Nothing in the derivation needed an even grid. We check our weights against the library's at one point of a
# badly uneven grid, and then use the whole matrix on clean readings there.

# %%
uneven = np.sort(rng.uniform(0, 2 * np.pi, 401))
matrix = polynomial_matrix(uneven, 2, window=9, degree=3)
ours = window_weights(uneven[196:205] - uneven[200], 2, 3)
window_gap = abs(matrix.toarray()[200, 196:205] - ours).max() / abs(ours).max()
uneven_error = error(matrix @ signal(uneven), signal(uneven, 2))
print(f"ours against the library's: {window_gap:.0e}; error on the uneven grid: {uneven_error:.1%}")

# %% [markdown]
# The weights agree to rounding, and the derivative is good to about 1%. Window and degree set the same trade
# as the Gaussian's width: a longer window has less variance and more bias, and a higher degree the reverse.
# Back on the even, noisy grid, look at where each curve has its minimum, and how low that is.

# %%
windows, by_degree = np.arange(9, 122, 4), {}
for degree in (3, 5, 7):
    matrices = [polynomial_matrix(x, 2, window=window, degree=degree) for window in windows]
    by_degree[degree] = [error(each @ values, signal(x, 2)) for each in matrices]
    plt.semilogy(windows, by_degree[degree], label=f"degree {degree}: least {min(by_degree[degree]):.1%}")
plt.gca().set(xlabel="points in the window", ylabel="relative error in $u_{xx}$")
plt.legend()
plt.show()

# %% [markdown]
# A higher degree allows a longer window and reaches a lower error, under 2% for degree 7. But we found these
# minima by comparing with the truth, which real data doesn't come with. At the paper's nine points even the
# cubic is some 40% wrong, which is why it uses both filters.
#
# ## The paper's table, remade
#
# The paper tabulates derivative errors for a vibrating square membrane, $u_{tt} = u_{xx} + u_{yy}$. We don't
# have its initial state, so ours is a reconstruction on $101^3$ points, and the figures can't be compared
# digit for digit. As there, noise falls on 40% of the points, and the **noise level** is the norm of the
# noise over that of the clean field. To reach a given level, the noise at those points must be
# $1/\sqrt{0.4}$ times as large. Each frame, the field at one time, is smoothed in space with a width of 5
# cells, and nothing is smoothed in time.

# %%
clean = problems.wave_2d().data
noisy = problems.add_noise(clean, table_level / 0.4**0.5, rng, scale="frame", fraction=0.4)
print(f"noise level {problems.noise_level(noisy, clean):.1%}")
frame = {"clean": clean.u[50], "noisy": noisy.u[50], "smoothed": derivative(noisy, "u", smoothing=5)[50]}
show.fields(frame, (clean.x.values, clean.y.values))
plt.show()

# %% [markdown]
# The smoothed frame has the right pattern and paler peaks. For the truth we differentiate the clean field,
# with polynomials of degree 8 through nine points. Besides each derivative's error, the last row gives what
# discovery cares about: how far the estimates are from obeying the equation,
# $\lVert u_{tt} - u_{xx} - u_{yy} \rVert / \lVert u_{tt} \rVert$.

# %%
names, core = ["u", "u_t", "u_x", "u_tt", "u_xx", "u_yy"], (slice(15, -15),) * 3
exact = {name: derivative(clean, name, degree=8).values[core] for name in names}


def errors(data, **options):
    d = {name: derivative(data, name, **options).values[core] for name in names}
    column = {name: np.linalg.norm(d[name] - exact[name]) / np.linalg.norm(exact[name]) for name in names}
    return column | {
        "equation": np.linalg.norm(d["u_tt"] - d["u_xx"] - d["u_yy"]) / np.linalg.norm(d["u_tt"])
    }


# %%
methods = {
    "differences": {"window": None},
    "windows": {"window": 9},
    "smoothing, differences": {"smoothing": 5, "window": None},
    "smoothing, windows": {"smoothing": 5, "window": 9},
}
table = pd.DataFrame({title: errors(noisy, **options) for title, options in methods.items()})
table.map("{:.0%}".format)

# %% [markdown]
# Read along the row for $u_{tt}$. Differences are wrong by a factor of about 20, and either filter alone
# still leaves an error near or above 100%. Together they bring it to about a quarter. As the paper says, the
# higher derivatives stay the worst.
#
# Now read down the last column. Each second derivative is over 20% wrong, yet the equation is satisfied to
# about 7%. Most of the error is the smoothing's bias, which the terms of a linear equation share. That is why
# the wave equation can be found from such poor derivatives.
#
# ## Recap
#
# - An estimate $\sum_j w_j u_j$ carries noise $\sigma\lVert\mathbf{w}\rVert$. For $m$ differences this grows
#   as $h^{-m}$, so a finer grid and a higher order both make it worse.
# - Gaussian smoothing and polynomial windows trade that variance for bias.
# - The Gaussian's bias leaves a linear equation intact, and adds false terms to a nonlinear one.
#
# ## Limits
#
# We assumed independent noise. Noise that neighbours share is neither amplified as much nor averaged away. We
# chose widths by comparing with the truth, and ignored the edges, where both filters are lopsided. Lesson 11
# avoids most of this by not differentiating the data at all.
#
# ## Exercises
#
# **1. The best spacing (pencil).** Minimise $E^2 = (h^2 M/12)^2 + 6\sigma^2/h^4$ over $h$, where $M$ is the
# RMS of $u_{xxxx}$. How much less noise do you need to halve the least error? Check your $h$ against the
# measured one.

# %% [markdown] tags=["solution"]
# **Solution.** The two parts are $A h^4$ and $B h^{-4}$, and their sum is least when they are equal:
# $h^8 = 864\sigma^2/M^2$. Then $E^2 = \sigma M/\sqrt{6}$, so $E$ falls only as $\sqrt{\sigma}$, and halving
# it takes four times less noise.

# %% tags=["solution"]
predicted_step = (864 * noise**2 / signal(x, 4).var()) ** (1 / 8)
print(f"predicted {predicted_step:.2f}, measured {best_step:.2f}")

# %% [markdown]
# **2. Smoothing is diffusion (pencil).** Show that smoothing with width $\ell$ is the same as solving
# $u_t = u_{xx}$ on the whole line for a time, and find that time. What single width equals two passes of
# width $\ell$?

# %% [markdown] tags=["solution"]
# **Solution.** The heat equation multiplies the wave $k$ by $\exp(-k^2 t)$, and the filter by
# $\exp(-k^2\ell^2/2)$, so $t = \ell^2/2$. Times add, so two passes have the width $\sqrt{2}\,\ell$.

# %% [markdown]
# **3. Measure the noise (code).** High differences are nearly all noise. Turn that to use: estimate $\sigma$
# from `values` alone, with sixth differences, and compare with `noise`.

# %% [markdown] tags=["solution"]
# **Solution.** Divide by the gain. In the next lesson, the library sets its smoothing from such an estimate.

# %% tags=["solution"]
estimated_noise = np.diff(values, 6).std() / comb(12, 6) ** 0.5
print(f"estimated {estimated_noise:.4f}, true {noise:.4f}")

# %% [markdown]
# **4. Directional noise (code).** The paper also considers noise that varies along one axis alone. Make it
# with `problems.add_noise(clean, table_level, rng, along="t")`, as if the instrument's zero jumped between
# frames. Predict which derivatives suffer under "smoothing, windows", and then check.

# %% [markdown] tags=["solution"]
# **Solution.** The noise is constant within a frame. Space derivatives don't see it, and keep only the
# smoothing's bias. But smoothing in space can't remove it, so only the windows stand between it and
# $u_{tt}$. At the same level as before, the equation is now lost.

# %% tags=["solution"]
striped = errors(problems.add_noise(clean, table_level, rng, along="t"), smoothing=5, window=9)
print(", ".join(f"{name} {value:.0%}" for name, value in striped.items()))

# %% [markdown]
# Next: [9. Evolving an equation](09_evolving_an_equation.ipynb), where we build one from these derivatives.
