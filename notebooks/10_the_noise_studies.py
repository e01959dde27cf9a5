# %% [markdown]
# # 10. The noise studies
#
# Maslyaev, Hvatov and Kalyuzhnaya, in "Data-Driven Partial Differential Equations Discovery Approach for the
# Noised Multi-dimensional Data", report that their method finds the wave equation up to a noise level of
# 14.9%, and that it doesn't matter how the noise is spread. **What sets such a limit, and could we have
# predicted it without running a single search?**
#
# By the end of this lesson you will be able to
#
# - mark a discovered equation, and put an interval on a success rate;
# - predict what noise does to a regression;
# - work out the level at which a true equation loses to a false one;
# - say which of the paper's findings hold on our fields.
#
# You need the noise gain of [lesson 8](08_derivatives_of_noisy_data.ipynb) and the search of
# [lesson 9](09_evolving_an_equation.ipynb). The measurements come from the
# [noise study](studies/noise_limits.ipynb), whose saved tables and pictures we read here.

# %% tags=["parameters"]
seed = 0  # of the noise and the searches
figures = "../figures"  # where the studies left their results

# %%
from functools import cache
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython.display import Image
from scipy.stats import binomtest

import rbfpde_lib as rp
from rbfpde_lib import problems, show
from rbfpde_lib.discovery.derivatives import derivative, gaussian_matrix, polynomial_matrix

show.check_parameters()
show.style()
rng = np.random.default_rng(seed)

# %% [markdown]
# As in the paper, the **noise level** is the norm of the noise over that of the clean field. If noise falls
# on a fraction $f$ of the points, it must be $1/\sqrt{f}$ times as large there to reach the same level. Here
# is one frame of the membrane of lesson 8, under three kinds of noise. All have the level 100%. Which would
# you expect to do the most harm?

# %%
clean = problems.wave_2d().data
x = clean.x.values


def disturb(level, fraction=1.0, along=()):
    return problems.add_noise(
        clean, level / fraction**0.5, rng, scale="frame", fraction=fraction, along=along
    )


# %%
kinds = {"40% of points": disturb(1, 0.4), "5% of points": disturb(1, 0.05), "stripes": disturb(1, along="x")}
show.fields({title: data.u[50] for title, data in kinds.items()}, (x, x), limits=(-0.8, 0.8))
plt.show()

# %% [markdown]
# They look nothing alike. We shall find that the first two are the same to the method, and that the third is
# different.
#
# ## Marking a search
#
# A result is **right** if it has exactly the true terms, **padded** if it has those and others, and **wrong**
# if it lacks any. Padding can be pruned by someone who knows the physics, whereas a missing term leaves no
# trace. We mark three runs of the paper's method, at rising levels.


# %%
def mark(found, true):
    if found.lhs != true.lhs or not true.structure <= found.structure:
        return "wrong"
    return "right" if found.structure == true.structure else "padded"


# %%
true, results = rp.Equation.parse("u_tt = u_xx + u_yy"), {}
for level in (0.149, 1.0, 1.5):
    results[level] = rp.discover(disturb(level, 0.4), method="epde", seed=seed)
    print(f"{level:6.1%}  {mark(results[level].equations['u'], true)}  {results[level].equations['u']:.3g}")
used_width = results[1.5].diagnostics["smoothing"]
print(f"it chose to smooth over {used_width} cells")

# %% [markdown]
# Our version survives far past 14.9%, and then fails in a telling way. It doesn't return nonsense. It returns
# an oscillator, $u_{tt} = -\omega^2 u$, which is what the membrane would obey if it had only one mode.
#
# One run is an anecdote, since both the noise and the search are random. The study makes $n = 20$ at each
# level and reports the share $\hat{p}$ that is right. How far can that be from the true chance $p$? The share
# has the variance $p(1-p)/n$, so the values of $p$ that are plausible, at 95%, are those with
#
# $$
# (\hat{p} - p)^2 \le 1.96^2\,\frac{p(1-p)}{n}.
# $$
#
# This is a quadratic in $p$, and its roots are **Wilson's interval**.


# %%
def wilson(right, n=20):
    share, k = right / n, 1.96**2 / n
    return np.sort(np.roots([1 + k, -2 * share - k, share**2]))


wilson_gap = abs(wilson(12) - binomtest(12, 20).proportion_ci(method="wilson")).max()
print(f"12 of 20: {wilson(12).round(2)}; 20 of 20: {wilson(20).round(2)}; against SciPy's: {wilson_gap:.0e}")

# %% [markdown]
# So 12 of 20 means anything from about 40% to 80%, and even 20 of 20 promises only 84%. Twenty runs can
# locate a cliff, but they can't rank two methods that differ by a few successes.
#
# ## Where the wave is lost
#
# Here is the study. Each column is one kind of noise, and the bars in the top row are Wilson's intervals. For
# now follow the paper's method, `epde`, and compare the first two columns.

# %%
wave = pd.read_csv(Path(figures, "noise_wave.csv"))
Image(Path(figures, "noise_wave.png"))

# %% [markdown]
# The paper's method is always right up to 100%, and always wrong at 150%. The first two columns agree within
# their intervals, so the paper's claim holds: the level matters, and the spread doesn't. The paper also
# reports padded results from 14.9% to 15.67%, two lines that merge at this scale, and we see no such stage.
# Nor does the coefficient error give any warning, for it is still about 3% on the edge of the cliff.
#
# ## Predicting the cliff
#
# The refit of lesson 9 sees the data only through inner products. Put the target $u_{tt}$ and the candidate
# terms in the columns of one matrix, and let the **Gram matrix** $G$ hold the mean product of each pair of
# columns. Every coefficient and every error follows from $G$.
#
# Each column is a linear filter of the readings, so it is a clean part plus a noise part. The two are
# uncorrelated, and their cross products average to nothing over many points. For independent noise of
# variance $\sigma^2$, two filters with the weights $\mathbf{w}_i$ and $\mathbf{w}_j$ give noise parts whose
# mean product is $\sigma^2\,\mathbf{w}_i \cdot \mathbf{w}_j$. Therefore
#
# $$
# G \approx G_{\text{clean}} + \sigma^2 W, \qquad W_{ij} = \mathbf{w}_i \cdot \mathbf{w}_j.
# $$
#
# The diagonal of $W$ holds the squared noise gains of lesson 8. **Only the variance of the noise appears.**
# Large errors at few points and small errors at many give the same $G$, which is the paper's claim.
#
# To compute $W$ we write out the method's filters. Each is a product of one matrix for each axis: a
# polynomial window where the term has a derivative, after a Gaussian in space. As in the library, the
# polynomials have degree 3 in time and 4 in space. All three axes have the same 101 points, and we keep a
# few inner rows.

# %%
names, kept = ["u_tt", "u_xx", "u_yy", "u"], slice(15, -15, 3)


@cache
def along(axis, name, width):
    order, degree = name.count(axis), 3 if axis == "t" else 4
    window = polynomial_matrix(x, order, window=9, degree=degree).toarray() if order else np.eye(len(x))
    return (window if axis == "t" else window @ gaussian_matrix(x, width))[kept]


# %%
def column(data, name, width):
    filters = [along(axis, name, width) for axis in "txy"]
    return np.einsum("txy,at,bx,cy->abc", data.u.values, *filters, optimize=True)


library = derivative(clean, "u_xx", smoothing=used_width, degree=4).values[kept, kept, kept]
filter_gap = abs(column(clean, "u_xx", used_width) - library).max() / abs(library).max()
print(f"our u_xx against the library's: {filter_gap:.0e}")

# %% [markdown]
# The weights in three dimensions are products of those along each axis, so their inner products multiply too.
# We take the weights at the middle of the grid, and fold the field's mean square into $W$, so that the level
# can stand in for $\sigma$.


# %%
def gram(data, width):
    columns = np.array([column(data, name, width).ravel() for name in names])
    return columns @ columns.T / columns.shape[1]


@cache
def parts(width, axes="txy"):
    weights = {axis: np.array([along(axis, name, width)[12] for name in names]) for axis in "txy"}
    factors = [w @ w.T if axis in axes else np.outer(w.sum(1), w.sum(1)) for axis, w in weights.items()]
    return gram(clean, width), float((clean.u[kept] ** 2).mean()) * np.prod(factors, axis=0)


# %% [markdown]
# The argument `axes` names the axes along which the noise varies, and matters only for stripes, below. Now
# we can solve the normal equations for any list of terms at any level, with no noise drawn. We check the
# prediction against the two noisy fields of the first picture.


# %%
def refit(G, terms):
    """The coefficients and the error, from one Gram matrix or a stack of them."""
    a = np.linalg.solve(G[..., terms, :][..., terms], G[..., terms, :1])[..., 0]
    return a, np.sqrt(1 - np.vecdot(a, G[..., terms, 0]) / G[..., 0, 0])


def expected(level, width, axes="txy"):
    G_clean, W = parts(width, axes)
    return G_clean + np.multiply.outer(level**2, W)


# %%
WAVE, OSCILLATOR = [1, 2], [3]
grams = {"predicted": expected(1, used_width)} | {
    kind: gram(kinds[kind], used_width) for kind in list(kinds)[:2]
}
rows = [[*refit(G, WAVE)[0], refit(G, WAVE)[1], refit(G, OSCILLATOR)[1]] for G in grams.values()]
check = pd.DataFrame(rows, list(grams), ["u_xx", "u_yy", "error of the wave", "error of the oscillator"])
check.round(2)

# %% [markdown]
# The three rows agree to about 0.02. Notice where the noise has gone. The coefficients are still within 5%
# of 1, since most of the noise is in the target $u_{tt}$, where it averages out. But the *error* of the true
# equation has risen to about 0.4, and that of the false one isn't far above it.
#
# ### The true equation loses to a shorter one
#
# The wave equation has one term more than the oscillator, and lesson 9's rule lets a term in only if it cuts
# the error by 15%. Suppose that the oscillator misses a share $b$ of the clean $u_{tt}$, and that noise adds
# a share $q$ which no equation can explain. The two errors are then in the ratio
#
# $$
# \frac{\text{wave}}{\text{oscillator}} \approx \frac{q}{\sqrt{b^2 + q^2}},
# $$
#
# which creeps up to 1 as the noise grows. The true equation is still the better one, but no longer by
# enough. The oscillator isn't the only rival, so we price every list of our three terms as the library does,
# with the whole of $G$. A list costs its error, divided by 0.85 for each term. (The `hypot` makes gains
# below an error of 4% count for little.) The **cliff** is the first level at which the wave equation isn't
# the cheapest.

# %%
levels, RIVALS = np.geomspace(0.003, 5, 200), [[1], [2], [3], [1, 3], [2, 3], [1, 2, 3]]


def costs(width, axes="txy"):
    """Of the wave equation, and of its best rival, at each level."""
    errors = np.transpose([refit(expected(levels, width, axes), terms)[1] for terms in [WAVE, *RIVALS]])
    priced = np.hypot(errors, 0.04) / 0.85 ** np.array([len(terms) for terms in [WAVE, *RIVALS]])
    return priced[:, 0], priced[:, 1:].min(axis=1)


def cliff(width, axes="txy"):
    return levels[np.argmax(np.greater(*costs(width, axes)))]


# %%
predicted_cliff = cliff(used_width)
scattered = wave.query("method == 'epde' and pattern.str.endswith('points')")
print(f"predicted cliff: {predicted_cliff:.0%}")
scattered.pivot(index="pattern", columns="level", values="right")

# %% [markdown]
# The prediction is about 130%. The searches are all right at 100%, divided at 125% and all wrong at 150%. A
# few $4 \times 4$ matrices have told us what 200 evolutionary searches found. So the cliff isn't a failure
# to search hard enough, and a larger population wouldn't move it. It comes from having to choose without the
# answer. The paper reports the sparsity constant that comes closest to the truth, and scored that way
# (`at_some_constant` in `wave`), about four runs in ten are still right at 150%.
#
# The prediction costs so little that we can try any smoothing. The wave equation wins while the curve is
# below 1. Move the slider until the cliff meets the paper's 14.9%.


# %%
def contest(width=4.0):
    plt.semilogx(100 * levels, np.divide(*costs(width)))
    plt.axhline(1, color="black", lw=0.8)
    plt.axvline(14.9, color="0.4", ls=":", label="the paper's 14.9%")
    plt.gca().set(
        xlabel="noise level (%)", ylabel="wave's cost over best rival's", title=f"cliff at {cliff(width):.0%}"
    )
    plt.legend()


show.slider(contest, width=(0.5, 6.0, 0.25))
cliffs = {width: cliff(width) for width in (1, 2, 4)}
print("cliffs:", ", ".join(f"{value:.0%} at width {width}" for width, value in cliffs.items()))

# %% [markdown]
# The cliff moves from about 2% at a width of 1 cell to about 80% at a width of 4, and passes the paper's
# figure a little above 2 cells. We don't know the paper's width or its initial state, so our higher limit is
# no sign of a better method. **A noise limit means little without the smoothing and the grid that go with
# it.**
#
# ### Stripes
#
# Our formula assumed independent noise. Noise that varies only along $x$ is the same in a whole plane of $t$
# and $y$, so along those axes a filter doesn't average it. It just multiplies it by the sum of the weights:
# 1 for a Gaussian, and 0 for a derivative. That is the other branch in `parts`. The table gives the noise in
# each column as a share of its signal, at the level 100%, and the predicted cliff.

# %%
patterns = {"independent": "txy", "stripes along x": "x", "stripes along t": "t"}
shares = [
    np.sqrt(abs(np.diag(parts(used_width, axes)[1] / parts(used_width)[0]))) for axes in patterns.values()
]
stripes = pd.DataFrame(shares, list(patterns), [f"noise in {name}" for name in names])
stripes["cliff"] = [cliff(used_width, axes) for axes in patterns.values()]
stripes.map("{:.0%}".format)

# %% [markdown]
# Stripes along $x$ leave $u_{tt}$ alone and go into $u_{xx}$, averaged along one axis in place of three.
# Their cliff comes somewhat earlier, where the third column of the study has it. Stripes along $t$, as when
# an instrument's zero jumps between frames, pass straight through the smoothing, and the cliff falls
# twentyfold. They make up a third of the variance in the study's last column, and decide its fate. So the
# paper's claim has a condition: the spread doesn't matter *as long as the noise is independent from point to
# point*.
#
# ## A nonlinear equation
#
# For the wave, more smoothing was a free cure, because a linear equation survives it. Lesson 8 showed that
# Burgers' equation doesn't. The paper finds a one-field Burgers equation below about 5% noise. The study
# repeats that on our reconstruction, and adds the coupled system, which the paper's code couldn't treat. Look
# at the coefficient errors as well as at the cliff.

# %%
burgers = pd.read_csv(Path(figures, "noise_burgers.csv"))
Image(Path(figures, "noise_burgers.png"))

# %% [markdown]
# For one field the paper's method holds to 10% and is lost at 15%, ten times sooner than on the wave. Right
# terms don't mean right numbers, either. At 5% the worst coefficient is over 20% out, and for the system
# over 50%. The bars there are too short to see, so this is the smoothing's bias, and not chance.
#
# The system holds a surprise: it is found *less* often at 1% than at 10%. With little noise, the false terms
# that smoothing creates are worth their price, and pad the equation. More noise drowns them, by the same
# dilution that later drowns the true terms.
#
# ## The three settings
#
# The method has three dials: the smoothing, the window and the sparsity constant. The study turns one at a
# time, with the noise at the paper's limits. The table gives the share of right runs for both problems, and
# the median coefficient error where the true terms were found. Look for a setting that suits both.

# %%
settings = pd.read_csv(
    Path(figures, "noise_settings.csv"), dtype={"value": str}, keep_default_na=False, na_values=[""]
)
dials = settings.pivot_table(["right", "error"], ["option", "value"], "problem", sort=False)
dials = dials.swaplevel(axis=1)[["wave", "one field"]].rename(columns={"one field": "Burgers"})
dials.map("{:.0%}".format, na_action="ignore").fillna("")

# %% [markdown]
# **Smoothing.** The wave is lost at a width of 2 and found at 4, as the slider predicted for this level.
# Burgers' equation is squeezed from both sides: lost below 2 cells, and ever more biased above.
#
# **Window.** Long windows are safe here. A short one can be worse than none, because a cubic through five
# points has a higher noise gain for $u_t$ than a central difference has.
#
# **Sparsity constant.** Only the highest suits the wave, and none suits Burgers' equation, which goes
# straight from padded to wrong. The paper warns of this, and it is why the library chooses among the results
# of several constants.
#
# ## The default, and a real sea
#
# Go back to the two pictures and follow the other curve, `weak`, which is the library's default. Here is the
# highest level at which each method was right in at least 18 of its 20 runs.

# %%
both = pd.concat(
    [wave.assign(case="wave, " + wave.pattern), burgers.assign(case="Burgers, " + burgers.problem)]
)
borne = both.query("right >= 0.9").pivot_table("level", "case", "method", aggfunc="max", sort=False)
misled = (
    both.assign(count=both.misled * both.runs).groupby("method")[["count", "runs"]].sum().round().astype(int)
)
print("called reliable but not right:", ", ".join(f"{m} {c} of {n}" for m, (c, n) in misled.iterrows()))
borne.map("{:,.1%}".format, na_action="ignore").fillna("at no level tried")

# %% [markdown]
# With independent noise the default bears over ten times as much, and it has no dials. The paper's method
# judges an equation point by point, where noise never averages out of the error. The default integrates over
# many points *first*. Against noise on 5% of the points it never failed, since it finds the outliers and
# removes them.
#
# Stripes don't average out, so the default estimates them and takes them off. Neither method is a perfect
# judge of itself: each has called a wrong equation reliable.
#
# The paper's last experiment has no known answer. It finds an equation for the sea-surface height, and
# solves it from two frames and boundary values. The [sea-surface study](studies/sea_surface.ipynb) does that
# on three patches of the North Sea (a model field from DHI, BSD-3 licence), which stands in for the paper's
# Barents Sea. These are the RMS errors in metres over 24 held-out hours, where most of a method's equations
# could be solved. "Edges alone" just interpolates the boundary values inwards.

# %%
sea = pd.read_csv(Path(figures, "sea_surface.csv"), index_col=["patch", "forecaster"])
sea = sea["rmse"].mask(sea["solved"] < sea["runs"] / 2).unstack(sort=False)
sea.map("{:.2f}".format, na_action="ignore").fillna("no solution")

# %% [markdown]
# This is a weak result for both methods. Four of the six searches give equations that can't be solved. The
# best halves the error of persistence, but interpolating the same boundary values, with no equation at all,
# is over ten times better still. Noise isn't the obstacle here: the height alone obeys no closed equation.
# Lesson 13 returns to what real data can tell.
#
# ## Recap
#
# - Mark structures as right, padded or wrong, over many seeds, and give the share an interval.
# - Noise adds $\sigma^2 W$ to the inner products. For independent noise only its level matters.
# - The true equation is lost when noise dilutes its lead over a shorter one, and that level can be predicted.
# - A noise limit belongs to a field, a grid and a smoothing as much as to a method.
# - Smoothing rescues a linear equation and biases a nonlinear one.
#
# ## Limits
#
# Each problem has one clean field, so the intervals cover the noise and the search, but not the choice of
# field. Our fields are reconstructions, and our rule for choosing isn't the paper's, so we test its findings
# and not its digits. The prediction needs the clean field and a known rival, and holds only for terms that
# are linear in $u$. All our noise was Gaussian, and finely gridded data is the easy case.
#
# ## Exercises
#
# **1. How many seeds? (pencil).** If all $n$ runs are right, show that Wilson's interval starts at
# $n/(n + 1.96^2)$. How many runs does it take to claim a success rate of 99%?

# %% [markdown] tags=["solution"]
# **Solution.** With $\hat{p} = 1$, divide the quadratic by $1 - p$ to get $n(1-p) = 1.96^2 p$. For $p = 0.99$
# that takes 381 runs without a failure.

# %% tags=["solution"]
needed = next(n for n in range(1, 1000) if wilson(n, n)[0] >= 0.99)
print(needed, "runs")

# %% [markdown]
# **2. Noise shrinks a coefficient (pencil).** Let $y = a z$ exactly, and regress $y$ on a copy of $z$ with
# independent noise $q$ times its size. What coefficient do you get from endless data? What if the noise is in
# $y$ instead? Check with the stripes at the level 100%.

# %% [markdown] tags=["solution"]
# **Solution.** The noise adds to the mean of $z^2$ and not to that of $yz$, so the result is $a/(1 + q^2)$.
# Noise in $y$ adds to neither, and does no harm to the coefficient. Stripes put their noise in $u_{xx}$, so
# we expect its coefficient to collapse. The match is rough, because $u_{yy}$ resembles $u_{xx}$ and takes
# over part of its work.

# %% tags=["solution"]
shrunk = refit(gram(kinds["stripes"], used_width), WAVE)[0]
print(
    f"one-term formula {1 / (1 + shares[1][1] ** 2):.2f}; measured u_xx {shrunk[0]:.2f}, u_yy {shrunk[1]:.2f}"
)

# %% [markdown]
# **3. When the spread does matter (code).** Keep the level at 100%, and put all the noise on one point in
# 100,000. Compare the error of the wave equation over eight draws with that for 40% of the points. Which step
# of the derivation fails?

# %% [markdown] tags=["solution"]
# **Solution.** The step from a mean over the points to its expected value. Only about ten points are hit, so
# it matters how hard and where, and the error swings from draw to draw.

# %% tags=["solution"]
draws = {f: [refit(gram(disturb(1, f), used_width), WAVE)[1] for _ in range(8)] for f in (0.4, 1e-5)}
for fraction, values in draws.items():
    print(f"fraction {fraction}: errors from {min(values):.2f} to {max(values):.2f}")

# %% [markdown]
# **4. Test the theory (code).** The study never used a width of 3 cells. Predict that cliff, and run
# `rp.discover` with `smoothing=3` at two thirds of it and at one and a half times it.

# %% [markdown] tags=["solution"]
# **Solution.** The search is right below the predicted cliff, and wrong above it.

# %% tags=["solution"]
verdicts = []
for level in cliff(3) * np.array([2 / 3, 3 / 2]):
    found = rp.discover(disturb(level, 0.4), method="epde", smoothing=3, seed=seed).equations["u"]
    verdicts.append(mark(found, true))
    print(f"{level:.0%}  {verdicts[-1]}  {found:.3g}")

# %% [markdown]
# Next: [11. The weak form](11_the_weak_form.ipynb), where we never differentiate the data.
