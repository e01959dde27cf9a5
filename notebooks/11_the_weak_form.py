# %% [markdown]
# # 11. The weak form
#
# Lessons 8 to 10 differentiated the data, and then fought the noise that this let loose. **Can we test a
# differential equation without ever differentiating the data, and can the noise itself tell us when we have
# found the right one?**
#
# By the end of this lesson you will be able to
#
# - move every derivative from the data onto a function that you know exactly;
# - remove the bias that noise gives to powers of the field;
# - choose among equations by comparing their residuals with what noise alone would leave;
# - recognise a field that obeys no equation.
#
# You need integration by parts, the noise gain of [lesson 8](08_derivatives_of_noisy_data.ipynb), and the
# terms, target and front of [lesson 9](09_evolving_an_equation.ipynb).

# %% tags=["parameters"]
seed = 0  # of the noise
level = 0.5  # the noise, as a share of the field's standard deviation
draws = 20  # repeats with new noise, where we measure a bias or a success rate

# %%
from itertools import combinations, islice
from math import comb

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from numpy.polynomial import Polynomial

import rbfpde_lib as rp
from rbfpde_lib import problems, show
from rbfpde_lib.problems.fields import grid_dataset
from rbfpde_lib.problems.spectral import integrate

show.check_parameters()
show.style()
rng = np.random.default_rng(seed)

# %% [markdown]
# Our field is carried along by itself, diffuses, and reacts, on a periodic line:
#
# $$
# u_t = -u\,u_x + 0.2\,u_{xx} + u - u^3.
# $$
#
# We solve this accurately, keep 401 frames of 512 points, and add 50% noise. Watch the slopes steepen and
# move, and ask yourself how you would estimate $u_{xx}$ from the dots.

# %%
true = rp.Equation.parse("u_t = -u*u_x + 0.2*u_xx + u - u**3")
t, x = np.linspace(0, 2, 401), np.linspace(0, 2 * np.pi, 512, endpoint=False)
start = 0.3 + np.sin(x) + 0.8 * np.sin(2 * x + 1) + 0.5 * np.cos(3 * x)
clean = np.array(list(islice(integrate([true], start[None, None], t[1]), len(t))))[:, 0, 0]
noise = level * clean.std()
noisy = clean + noise * rng.standard_normal(clean.shape)

# %%
figure, plot = plt.subplots(figsize=(6.5, 2.8))
(dots,) = plot.plot(x, noisy[0], ".", ms=2, label="readings")
(curve,) = plot.plot(x, clean[0], label="field")
plot.set(xlabel="$x$", ylabel="$u$", ylim=(-3, 3))
plot.legend(loc="upper right", ncols=2)


def draw_frame(n):
    dots.set_ydata(noisy[n])
    curve.set_ydata(clean[n])
    plot.set_title(f"t = {t[n]:.1f}")


show.animate(figure, draw_frame, range(0, len(t), 20))

# %% [markdown]
# No single reading says much. But there are 200,000 of them, and the eye finds the curve by averaging. We
# want a way to average the *equation*.
#
# ## Moving the derivatives
#
# First write every term as a derivative of a power. Since $u\,u_x = \tfrac{1}{2}(u^2)_x$, our equation has
# the form
#
# $$
# u_t = \sum_j a_j\, \partial_x^{m_j} (u^{p_j}).
# $$
#
# Multiply both sides by a smooth **test function** $\eta(t, x)$ that is zero outside a small box, and
# integrate. Integration by parts moves one derivative from $u^p$ to $\eta$, at the cost of a sign and a
# boundary term. If $\eta$ and its first few derivatives vanish at the edge of the box, there are no boundary
# terms, and we can move them all:
#
# $$
# -\iint \eta_t\, u \;dx\,dt = \sum_j a_j\, (-1)^{m_j} \iint (\partial_x^{m_j} \eta)\, u^{p_j} \;dx\,dt.
# $$
#
# This is the **weak form**, which lesson 4's finite elements used with tents for test functions. It is
# exact, it has the same coefficients $a_j$, and the data appears in it without a single derivative. Each
# test function gives one row of a regression $\mathbf{y} \approx F\mathbf{a}$, as each point did
# in lesson 9. In the literature the approach goes by the name *weak SINDy* (sparse identification of
# nonlinear dynamics), and the PySINDy package offers it too.
#
# For $\eta$ we take a bump in $t$ times a bump in $x$. Each is $(1 - z^2)^4$, where $z$ runs from $-1$ to $1$
# across the box. It is a polynomial, so we know its derivatives exactly. A sum over the grid stands in for
# the integral, and one matrix holds the weights of all the bumps along an axis, signs included.


# %%
def bumps(axis, order, share):
    """A row of weights for each of 16 bumps, each as wide as this share of the axis."""
    radius = share * np.ptp(axis) / 2
    z = (axis - np.linspace(axis[0] + radius, axis[-1] - radius, 16)[:, None]) / radius
    shape = (Polynomial([1, 0, -1]) ** 4).deriv(order)
    return (-1) ** order * shape(z) * (abs(z) < 1) * (axis[1] - axis[0]) / radius ** (order + 1)


# %% [markdown]
# The left panel shows one row of each order. Notice that the rows for derivatives look like difference
# formulas, $(-1, 1)$ and $(1, -2, 1)$, spread over a hundred points. On the right we apply the second-order
# rows to $\sin 3x$, and compare with the plain bumps applied to its exact second derivative.

# %%
by_parts, direct = bumps(x, 2, 0.2) @ np.sin(3 * x), bumps(x, 0, 0.2) @ (-9 * np.sin(3 * x))
parts_gap = abs(by_parts - direct).max() / abs(direct).max()
figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3))
for order, line in enumerate(["-", "--", ":"]):
    left.plot(x, bumps(x, order, 0.2)[7] / abs(bumps(x, order, 0.2)).max(), line, label=f"$m = {order}$")
left.set(xlabel="$x$", ylabel="weight, scaled to 1")
right.plot(direct, label="derivative on the field")
right.plot(by_parts, "o", label="derivative on the bump")
right.set(xlabel="bump", ylabel="integral", ylim=(-7, 10), title=f"they differ by {parts_gap:.0e}")
left.legend()
right.legend(ncols=2, loc="upper center", fontsize=8)
plt.show()

# %% [markdown]
# The two agree to about five digits, and what is left is the error of summing in place of integrating.
#
# Because $\eta$ is a product, all $16 \times 16$ integrals of a term are two matrix products, one for each
# axis. We name a term by its power $p$ and its orders in $t$ and $x$. The candidates are the constant and the
# first three powers under up to three derivatives, thirteen in all.

# %%
target = (1, 1, 0)  # u_t: the first power, once in t, never in x
candidates = [(0, 0, 0)] + [(p, 0, m) for p in (1, 2, 3) for m in range(4)]
truth = {(1, 0, 0): 1.0, (1, 0, 2): 0.2, (2, 0, 1): -0.5, (3, 0, 0): -1.0}


def name(term):
    power = ["1", "u", "u²", "u³"][term[0]]
    return f"({power})_{'x' * term[2]}".replace("(u)", "u") if term[2] else power


def column(powers, term, share=0.2):
    p, in_t, in_x = term
    return (bumps(t, in_t, share) @ powers[p] @ bumps(x, in_x, share).T).ravel()


# %% [markdown]
# `powers` is the list $1, u, u^2, u^3$. Before we trust the method with noise, it must give back the true
# coefficients from the clean field.


# %%
def fit(powers, terms, share=0.2):
    F = np.column_stack([column(powers, term, share) for term in terms])
    return np.linalg.lstsq(F, column(powers, target, share))[0]


def plain_powers(u):
    return [np.ones_like(u), u, u * u, u * u * u]


exact, labels = np.array(list(truth.values())), [name(term) for term in truth]
clean_error = abs(fit(plain_powers(clean), truth) / exact - 1).max()
print(f"worst coefficient on clean data: off by {clean_error:.0e}")

# %% [markdown]
# It does, and there is no smoothing bias to excuse. Lesson 8 smoothed $u$ and *then* multiplied, which
# created a false term. Here we multiply first and average afterwards, so the average of the equation is
# still the equation.
#
# ### Why the noise shrinks
#
# Each entry of a column is a weighted sum of readings, so lesson 8's rule applies: it carries the noise
# $\sigma\lVert\mathbf{w}\rVert$. In a box of fixed size with $n$ points, each weight is proportional to
# $1/n$, so $\lVert\mathbf{w}\rVert$ falls as $1/\sqrt{n}$, *whatever the order of the derivative*. We test
# that by thinning the grid along $x$, and compare with second differences. Both errors are relative to the
# clean value.

# %%
errors = pd.DataFrame(index=pd.Index([128, 256, 512], name="points along x"))
for count in errors.index:
    kept = slice(None, None, len(x) // count)
    both = np.array([noisy - clean, clean])[..., kept]
    weak = bumps(t, 0, 0.2) @ both @ bumps(x[kept], 2, 0.2).T
    for title, (error, value) in {"differences": np.diff(both, 2), "weak form": weak}.items():
        errors.loc[count, title] = np.linalg.norm(error) / np.linalg.norm(value)
errors.map("{:,.0%}".format)

# %% [markdown]
# Four times the points make the differences sixteen times worse, and the weak form about twice as good. On
# the full grid the differences are wrong by a factor of over 2,000, and the integrals by under 10%. More data
# helps again.
#
# ## The bias of noisy powers
#
# Averaging removes noise only if the noise has mean zero. There is no second field in this lesson, so we
# write $v$ for a noisy reading: $v = u + e$, where the noise $e$ is Gaussian with variance $\sigma^2$. Write
# $\mathbb{E}$ for the mean over the noise, expand the powers, and use $\mathbb{E}[e] = \mathbb{E}[e^3] = 0$:
#
# $$
# \mathbb{E}[v^2] = u^2 + \sigma^2, \qquad \mathbb{E}[v^3] = u^3 + 3\sigma^2 u.
# $$
#
# The first is harmless here, since a derivative removes the constant. The second is not. Our column for
# $u^3$ holds some $u$ as well, and to cancel it the regression must raise the coefficient of $u$ from 1 to
# $1 + 3\sigma^2$. More data only makes us surer of the wrong number.
#
# The same two formulas give the cure. Use $v^2 - \sigma^2$ in place of $v^2$, and $v^3 - 3\sigma^2 v$ in
# place of $v^3$. These are **Hermite polynomials**, and their means are exactly $u^2$ and $u^3$. They need
# $\sigma$, which we measure as in lesson 8: a sixth difference is nearly all noise, with a known gain.


# %%
def measure_noise(v):
    return np.diff(v, 6).std() / comb(12, 6) ** 0.5


def hermite_powers(v):
    variance = measure_noise(v) ** 2
    return [np.ones_like(v), v, v * v - variance, v * (v * v - 3 * variance)]


measured_noise = measure_noise(noisy)
print(f"noise {noise:.3f}, measured {measured_noise:.3f}; plain powers should give {1 + 3 * noise**2:.2f} u")

# %% [markdown]
# A bias shows only when we repeat. In the next figure each dot is a fit to a new draw of the noise. Look for
# a cloud that misses the line by more than its own width.

# %%
repeats = [clean + noise * rng.standard_normal(clean.shape) for _ in range(draws)]
plain = np.array([fit(plain_powers(v), truth) for v in repeats])
unbiased = np.array([fit(hermite_powers(v), truth) for v in repeats])
for shift, marker, title, fits in [(-0.1, "x", "plain powers", plain), (0.1, "o", "Hermite", unbiased)]:
    plt.plot(np.tile(np.arange(4), draws) + shift, (fits / exact).ravel(), marker, ms=3, label=title)
plt.axhline(1, color="black", lw=0.8)
plt.gca().set(xticks=range(4), xticklabels=labels, xlabel="term", ylabel="coefficient over the true one")
plt.legend()
plt.show()
pd.DataFrame([exact, plain.mean(0), unbiased.mean(0)], ["true", "plain", "Hermite"], labels).round(2)

# %% [markdown]
# With plain powers the coefficient of $u$ is about a third too large in every draw, close to the prediction.
# Hermite polynomials bring it back. All four means are still low by 2 or 3%, which is a second and smaller
# bias, and it depends on the box.
#
# ### How large a box?
#
# A small box averages few readings. Its columns are noisy, and noisy columns pull least-squares coefficients
# towards zero, as in exercise 2 of [lesson 10](10_the_noise_studies.ipynb). A large box adds no bias, but it
# has another fault: it blurs away the detail that tells one term from another, and the boxes overlap until
# all rows say the same. Move the slider, and find the range of sizes in which all four coefficients are
# good.

# %%
powers = hermite_powers(noisy)
shares = np.geomspace(0.03, 0.9, 25)
by_share = np.array([fit(powers, truth, share) / exact for share in shares])


def box_size(share=0.06):
    F = np.column_stack([column(powers, term, share) for term in truth])
    _, (left, right) = plt.subplots(1, 2, figsize=(9, 3.2))
    left.plot(column(powers, target, share), F @ fit(powers, truth, share), ".", ms=3)
    left.axline((0, 0), slope=1, color="black", lw=0.8)
    left.set(xlabel="left side of each row", ylabel="fitted right side")
    for ratios, label, line in zip(by_share.T, labels, ["-", "--", "-.", ":"], strict=True):
        right.semilogx(shares, ratios, line, label=label)
    right.axvline(share, color="black", lw=0.8)
    right.set(xlabel="box width, as a share of each axis", ylabel="coefficient over the true one")
    right.set_xticks([0.03, 0.1, 0.2, 0.5, 0.9], ["0.03", "0.1", "0.2", "0.5", "0.9"])
    right.legend(ncols=2, loc="lower right")


show.slider(box_size, share=(0.03, 0.9, 0.03))

# %% [markdown]
# At the slider's start the rows are mostly noise, and diffusion, the term with the most derivatives, has all
# but vanished. From about 0.15 to 0.45 every coefficient is within 10%. That is a wide target, and we keep
# our 0.2. We needed the true coefficients to draw this picture, though. The library sizes its test functions
# from the data alone.
#
# ## Choosing a model
#
# So far we have fitted the true terms. Now we forget them. With only thirteen candidates we need no
# evolution: we try every list of up to six, and keep the best of each size. That is the front. As always, its
# residual falls with every term. Lesson 9 stopped by a rule of thumb, but now we can do better, because we
# can *predict* the residual that the true equation would leave.
#
# Move everything to the left side, so that row $k$ has the residual $r_k = \sum_j b_j F_{kj}$. The target is
# now one more column of $F$, and $\mathbf{b} = (1, -a_1, -a_2, \dots)$. For the true equation and clean data,
# $r_k = 0$. A small error $e$ in one reading changes $u^p$ by $p\,u^{p-1} e$. So each term responds to the
# noise with its own weights, $\mathbf{w}_{kj}$: the bump's, times $p\,u^{p-1}$. The variances add as usual,
# and
#
# $$
# \mathrm{Var}\, r_k = \sigma^2 \sum_{i,j} b_i b_j\; \mathbf{w}_{ki} \cdot \mathbf{w}_{kj},
# \qquad
# \chi^2 = \sum_k \frac{r_k^2}{\mathrm{Var}\, r_k}.
# $$
#
# If only noise is left, **$\chi^2$ is about 1 a row**. If a term is missing, it is more. We always report it
# divided by the number of rows. The inner products of the weights are two matrix products again, with the
# readings standing in for the unknown $u$.


# %%
def overlap(powers, one, other):
    (p, i, m), (q, j, n) = one, other
    slopes = p * powers[p - 1] * q * powers[q - 1]
    return ((bumps(t, i, 0.2) * bumps(t, j, 0.2)) @ slopes @ (bumps(x, m, 0.2) * bumps(x, n, 0.2)).T).ravel()


def chi_square(powers, equation):
    b = {target: 1.0} | {term: -a for term, a in equation.items()}
    residual = sum(b[term] * column(powers, term) for term in b)
    variance = sum(b[one] * b[other] * overlap(powers, one, other) for one in b for other in b)
    return np.mean(residual**2 / variance) / measure_noise(powers[1]) ** 2


true_chi_square = chi_square(powers, truth)
print(f"the true equation: chi-square {true_chi_square:.2f} a row")

# %% [markdown]
# That is near 1, with nothing fitted. It isn't exactly 1, because it is a mean over one draw of the noise,
# and overlapping boxes share much of theirs. To allow for that we accept anything under 1.5, and choose **the
# shortest equation that leaves only noise**. The search solves the normal equations from one matrix of inner
# products, so its 4,000 fits never touch the grid.


# %%
def front(powers):
    F, y = np.column_stack([column(powers, term) for term in candidates]), column(powers, target)
    gram, products, best = F.T @ F, F.T @ y, [{}]
    for size in range(1, 7):
        lists = np.array(list(combinations(range(len(candidates)), size)))
        a = np.linalg.solve(gram[lists[:, :, None], lists[:, None]], products[lists, None])[..., 0]
        k = np.argmax((a * products[lists]).sum(axis=1))  # explains the most of y
        best.append({candidates[j]: value for j, value in zip(lists[k], a[k], strict=True)})
    return best


# %%
def written(equation):
    return "u_t = " + (" ".join(f"{a:+.2f} {name(term)}" for term, a in equation.items()) or "0")


def choose(powers):
    return next((equation for equation in front(powers) if chi_square(powers, equation) < 1.5), None)


chosen = choose(powers)
scored = [(chi_square(powers, equation), equation) for equation in front(powers)]
for score, equation in scored:
    print(f"{score:7.2f}  {written(equation)}{'   <- chosen' * (equation == chosen)}")

# %% [markdown]
# Three terms leave over three times what noise can account for. The true four bring $\chi^2$ down to 1, and
# a fifth and sixth gain nothing. Notice that the best three include a false term, $(u^3)_{xx}$. The terms $u$
# and $-u^3$ nearly cancel, and help only as a pair, so a search that only ever adds a term would be misled.
#
# Was that a lucky draw? We repeat the whole choice on the draws that we made earlier.

# %%
repeat_scores, right_choices = [], 0
for its_powers in map(hermite_powers, repeats):
    repeat_scores.append(chi_square(its_powers, truth))
    right_choices += set(choose(its_powers) or ()) == set(truth)
print(f"right in {right_choices} of {draws} draws")
print(f"the true equation's chi-square: {np.mean(repeat_scores):.2f} ± {np.std(repeat_scores):.2f} a row")

# %% [markdown]
# It is right every time. The true equation's $\chi^2$ scatters by about 0.1 around 1, so our cut at 1.5 is
# safely above it.
#
# ## When there is no equation
#
# A search always returns something. The test above can also say that the something is worthless, and it has
# two ways to say so. We give it two fields that obey no equation: a smooth random one with 50% noise, and
# pure noise. Predict their curves before you look. Where should each lie, relative to the line at 1?

# %%
smooth = problems.smooth_random(clean.shape, wavenumber=4, seed=seed).data.u.values
fields = {"our field": noisy, "smooth random": smooth + level * rng.standard_normal(clean.shape)}
fields["pure noise"] = rng.standard_normal(clean.shape)
curves = {}
for (title, v), marker in zip(fields.items(), "os^", strict=True):
    its_powers = hermite_powers(v)
    curves[title] = [chi_square(its_powers, equation) for equation in front(its_powers)]
    plt.semilogy(curves[title], marker=marker, label=title)
plt.axhline(1, color="black", lw=0.8)
plt.gca().set(xlabel="number of terms", ylabel=r"$\chi^2$ a row")
plt.legend()
plt.show()

# %% [markdown]
# The smooth field never comes near the line. It changes in time, far beyond its noise, and none of our terms
# says how. Pure noise is on the line from the start, with no terms at all: its left side holds nothing to
# explain. A discovery is a curve that **starts high and comes down to 1**.
#
# ## The library
#
# `rp.discover` uses the weak form by default. It too judges by $\chi^2$, and goes further than we did in
# four ways.
#
# | Here | In the library |
# |---|---|
# | One box size, chosen by us | Test functions up to the finest scale at which the spectrum shows signal |
# | Derivatives of powers only | Any product, such as $u\,u_{xx}$, formed from a filtered field |
# | Hermite polynomials | Terms linearised around the solution nearest to the data, which holds little noise |
# | Each row's variance, and a cut at 1.5 | The rows' full covariance, and a price in $\chi^2$ for each term |
#
# The [manual](../docs/discovery.md) has the details. Here is its answer for our field. It writes
# $-\tfrac{1}{2}(u^2)_x$ as $-u\,u_x$.

# %%
results = {title: rp.discover(grid_dataset({"t": t, "x": x}, u=v), seed=seed) for title, v in fields.items()}
found = results["our field"]
found

# %%
library = np.array([found.equations["u"].terms.get(term, 0) for term in ("u", "u_xx", "u*u_x", "u**3")])
library_error = abs(library * [1, 1, 0.5, 1] / exact - 1).max()
our_error = abs(fit(powers, truth) / exact - 1).max()
print(f"worst coefficient: ours {our_error:.1%}, the library's {library_error:.1%}")
for title in ("smooth random", "pure noise"):
    print(f"{title}: reliable = {results[title].reliable}. {results[title].reason}")

# %% [markdown]
# The library finds the same four terms, to within 3%, with no box size or cut from us. It rejects both
# lawless fields, each for the reason that we saw in its curve.
#
# How much noise can it bear? We try one draw at each of five levels. Look at which terms go first, and at
# whether the verdict warns us. The [accuracy study](studies/discovery_accuracy.ipynb) does this
# properly, with twenty draws on seven equations.

# %%
ladder = {}
for times in (1, 2, 4, 8, 16):
    ladder[times] = rp.discover(problems.add_noise(grid_dataset({"t": t, "x": x}, u=clean), times, rng))
for times, result in ladder.items():
    print(f"{times:5.0%}  reliable = {result.reliable!s:5}  {result.equations['u']:.2g}")

# %% [markdown]
# The equation survives noise four times as large as the field. At eight times the reaction and the diffusion
# are lost, and only the strongest term, the transport, is still right. At sixteen times nothing is. Both
# failures are marked unreliable here. Don't count on that: in that study some wrong equations pass.
#
# ## Recap
#
# - Integration by parts moves the derivatives onto a test function. The coefficients stay exactly the same,
#   and a finer grid now means less noise.
# - Noise biases powers of the field. Hermite polynomials remove that bias, given the noise level.
# - The noise level also predicts the true equation's residual. Choose the shortest equation whose $\chi^2$ is
#   about 1 a row.
# - If no equation gets there, or the empty one does, report that there is none.
#
# ## Limits
#
# Not every term is a derivative of a power (exercise 1). Our Hermite polynomials and our $\chi^2$ assume
# independent Gaussian noise of one size, and on real data the model's own faults often exceed the noise, so
# that $\chi^2$ never reaches 1. The library therefore asks for less: a `reliable` equation must explain 97%
# of the left side's signal, and have no close rival that the noise leaves open. Passing shows that an
# equation is enough for the data, and not that it is the law: a term fainter than the noise is dropped, and
# a field that is too simple obeys many equations (exercise 4). Above all, integrals need a grid, or readings
# nearly as dense.
#
# ## Exercises
#
# **1. Which terms can be moved? (pencil).** Write $u^2 u_x$ and $u_x^2 + u\,u_{xx}$ as derivatives of powers.
# Then show that $u_x^2$ alone is no sum of such terms. Hint: integrate over a period.

# %% [markdown] tags=["solution"]
# **Solution.** They are $\tfrac{1}{3}(u^3)_x$ and $\tfrac{1}{2}(u^2)_{xx}$. Over a period every derivative
# integrates to zero, which leaves only integrals of plain powers. These are the same for $\sin x$ and
# $\sin 2x$, whereas the integral of $u_x^2$ is four times as large for the second.

# %% [markdown]
# **2. The fourth power (pencil, then code).** Find the polynomial in $v = u + e$ whose mean is $u^4$, using
# $\mathbb{E}[e^4] = 3\sigma^4$. Check it with a million draws at $u = 1$ and $\sigma = 0.5$.

# %% [markdown] tags=["solution"]
# **Solution.** $\mathbb{E}[v^4] = u^4 + 6\sigma^2 u^2 + 3\sigma^4$. Subtract $6\sigma^2(v^2 - \sigma^2)$ and
# $3\sigma^4$, which gives $v^4 - 6\sigma^2 v^2 + 3\sigma^4$.

# %% tags=["solution"]
sample = 1 + 0.5 * rng.standard_normal(1_000_000)
fourth_plain, fourth_hermite = np.mean(sample**4), np.mean(sample**4 - 1.5 * sample**2 + 3 / 16)
print(f"plain {fourth_plain:.2f}, Hermite {fourth_hermite:.2f}")

# %% [markdown]
# **3. Does the test catch the bias? (code).** Run `front` on `plain_powers(noisy)`, and score its equation of
# four terms. Does $\chi^2$ warn you that a coefficient is wrong?

# %% [markdown] tags=["solution"]
# **Solution.** No. The bias is a multiple of $u$, which is one of the terms, so the fit absorbs it and leaves
# only noise. A good fit can't vouch for the columns that it was made from.

# %% tags=["solution"]
biased = front(plain_powers(noisy))[4]
biased_score = chi_square(plain_powers(noisy), biased)
print(f"{biased_score:.2f}  {written(biased)}")

# %% [markdown]
# **4. Too simple a field (code).** The field $e^{-0.8t}\sin 2x$ solves $u_t = 0.2\,u_{xx}$. Add 10% noise and
# run `rp.discover`. Explain the answer. Then pass a list of two runs, the second with $e^{-1.8t}\sin 3x$.

# %% [markdown] tags=["solution"]
# **Solution.** For one wave $u_{xx} = -4u$, so $u_t = -0.8\,u$ is just as true of the data, and is simpler.
# It passes as reliable. The second wave decays at another rate, and only diffusion explains both.

# %% tags=["solution"]
waves = [np.outer(np.exp(-0.2 * k**2 * t), np.sin(k * x)) for k in (2, 3)]
runs = [problems.add_noise(grid_dataset({"t": t, "x": x}, u=wave), 0.1, rng) for wave in waves]
one_run, two_runs = rp.discover(runs[0]), rp.discover(runs)
print(f"one run: {one_run.equations['u']:.3g}, reliable = {one_run.reliable}")
print(f"two runs: {two_runs.equations['u']:.3g}")

# %% [markdown]
# Next: [12. Equations from sensors](12_equations_from_sensors.ipynb), where we give up the grid.
