# %% [markdown]
# # 9. Evolving an equation
#
# Here is a field and nothing else. **Of the millions of equations that we could write for it, how do we find
# the one that it obeys, without trying them all?**
#
# By the end of this lesson you will be able to
#
# - build an equation's candidate terms from the field and its derivatives;
# - select among them with the LASSO, a regression that sets most weights to zero;
# - write an evolutionary search in about 20 lines;
# - say what the price on the weights decides, and choose an equation without knowing the answer.
#
# Together these make the method of Maslyaev, Hvatov and Kalyuzhnaya, "Data-Driven Partial Differential
# Equations Discovery Approach for the Noised Multi-dimensional Data", which the library calls
# `method="epde"`.
#
# You need least squares and the derivatives of [lesson 8](08_derivatives_of_noisy_data.ipynb).

# %% tags=["parameters"]
seed = 0  # of the noise and the searches
level = 0.01  # the noise, as a share of the field's standard deviation
epochs = 40  # generations in each search
trials = 10  # repeats in the race between evolution and blind search

# %%
from functools import cache
from itertools import combinations_with_replacement, islice
from math import comb

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import rbfpde_lib as rp
from rbfpde_lib import problems, show
from rbfpde_lib.discovery.derivatives import derivative
from rbfpde_lib.discovery.lasso import lasso

show.check_parameters()
show.style()
rng = np.random.default_rng(seed)

# %% [markdown]
# The field solves a Burgers-type equation, our reconstruction of the one that the paper uses for a
# comparison. We keep the equation aside for marking. Look at the frames and guess what is in it: do the blobs
# move, steepen, or fade?

# %%
case = problems.burgers_2d(coupled=False)
data = problems.add_noise(case.data, level, rng)
show.fields(
    {f"t = {t}": data.u.sel(t=t, method="nearest") for t in (0, 1, 2)}, (data.x.values, data.y.values)
)
plt.show()

# %% [markdown]
# They do all three: the blobs move and steepen along the diagonal while the peaks fade. That suggests
# nonlinear transport and some diffusion, but a picture won't give the terms or their sizes.
#
# ## Tokens and terms
#
# A **token** is the field or one of its derivatives, and a **term** is a product of tokens, such as $u\,u_x$.
# We estimate each token as in lesson 8, trim the edges, and keep every third point, since neighbours say much
# the same after smoothing. Each token becomes an array with a row for each frame.

# %%
tokens, core = ["u", "u_x", "u_y", "u_xx", "u_xy", "u_yy"], (slice(15, -15, 3),) * 3
sampled = {name: derivative(data, name, smoothing=2, degree=4).values[core] for name in [*tokens, "u_t"]}


@cache
def column(term):
    return np.prod([sampled[token].reshape(len(sampled[token]), -1) for token in term], axis=0)


# %% [markdown]
# A term is a tuple of names, and its values are computed when first asked for. An equation says that one
# term, the **target** $\mathbf{y}$, is a weighted sum of a few others, the columns of a matrix $F$, which
# has a row for each point of each frame:
#
# $$
# \mathbf{y} \approx F\mathbf{a}.
# $$
#
# For now the target is $u_t$. Given the right terms, least squares finds the weights $\mathbf{a}$. The hard
# part is the choice of terms. Let us count the choices, with up to three factors in a term and six terms in a
# list.

# %%
every_term = [term for k in (1, 2, 3) for term in combinations_with_replacement(sorted(tokens), k)]
choices = comb(len(every_term), 6)
print(f"{len(every_term)} terms, and {choices:,} lists of six")

# %% [markdown]
# Six tokens already give hundreds of millions of lists. With a second field there would be 454 terms. The
# method therefore never computes all the terms. It splits the work: a regression picks the useful terms
# from one short list, and evolution looks for a good list.
#
# ## Least squares keeps everything
#
# Start with the inner problem. Here is a list that holds the four true terms and four impostors. We fit it by
# least squares and report the **error**, $\lVert \mathbf{y} - F\mathbf{a} \rVert / \lVert \mathbf{y} \rVert$.


# %%
def refit(terms, target=("u_t",)):
    F, y = np.column_stack([column(term).ravel() for term in terms]), column(target).ravel()
    a = np.linalg.lstsq(F.T @ F, F.T @ y)[0]
    return a, np.linalg.norm(y - F @ a) / np.linalg.norm(y)


true_terms = [("u", "u_x"), ("u", "u_y"), ("u_xx",), ("u_yy",)]
shortlist = [*true_terms, ("u",), ("u_x",), ("u_xy",), ("u", "u", "u")]
labels = ["*".join(term) for term in shortlist]

# %%
(all_weights, padded_error), (_, true_error) = refit(shortlist), refit(true_terms)
print(f"error with eight terms {padded_error:.1%}, with the true four {true_error:.1%}")
pd.DataFrame([all_weights], ["weight"], labels).round(3)

# %% [markdown]
# An equation that has the true terms and false ones too is **padded**. Every impostor gets a weight, and the
# padded equation fits *better* than the true one. It always will: a further column can only lower a
# least-squares error. Nor can we just drop the small weights. The true diffusion terms have weights near
# 0.05, much nearer the impostors' than the transport terms', and a change of units would reorder them all.
#
# ## Normalise, select, refit
#
# To make weights comparable we scale every term to the same size. The paper does so frame by frame, so that
# the faint late frames count as much as the strong early ones. Then it adds a price on the weights, which
# gives the **LASSO**:
#
# $$
# \min_{\mathbf{a}}\; \tfrac{1}{2}\lVert \mathbf{y} - F\mathbf{a} \rVert^2 + \lambda \sum_j \lvert a_j \rvert.
# $$
#
# The **sparsity constant** $\lambda$ is that price. (In lesson 2, $\lambda$ priced a quadratic penalty,
# which shrinks coefficients but removes none.) The absolute value has a corner at zero, and the corner is
# what selects. Hold all weights but $a_j$ fixed, and let $\rho$ be the inner product of column $j$, of norm
# 1, with what the other columns leave unexplained. The best $a_j$ is then
#
# $$
# a_j = \mathrm{sign}(\rho)\,\max(\lvert\rho\rvert - \lambda,\, 0).
# $$
#
# A term that can't explain more than $\lambda$ gets *exactly* zero. Repeating this update for each $j$ in
# turn solves the problem, and needs only the inner products $F^T F$ and $F^T\mathbf{y}$, however many points
# there are.


# %%
@cache
def unit(term):
    frames = column(term) / np.linalg.norm(column(term), axis=1, keepdims=True)
    return frames.ravel() / np.sqrt(len(frames))


def inner_products(terms):
    return np.array([[unit(row) @ unit(term) for term in [*terms, ("u_t",)]] for row in terms])


# %%
def descend(gram, sparsity):
    a = np.zeros(len(gram))
    for j in np.tile(np.arange(len(a)), 500):
        rho = gram[j, -1] - gram[j, :-1] @ a + a[j]
        a[j] = np.sign(rho) * max(abs(rho) - sparsity, 0)
    return a


gram = inner_products(shortlist)
lasso_gap = abs(descend(gram, 0.03) - lasso(gram.tolist(), 0.03)).max()
print(f"ours against the library's: {lasso_gap:.0e}")

# %% [markdown]
# The library's solver gives the same weights in a few exact steps, so we use it from here on. The figure
# follows each weight as the price falls from right to left. Look for a range of $\lambda$ in which all four
# solid lines have left zero and no dashed line has.

# %%
prices = np.geomspace(1e-3, 0.9, 80)
path = np.array([lasso(gram.tolist(), price) for price in prices])
for weights, label, term in zip(path.T, labels, shortlist, strict=True):
    plt.semilogx(prices, weights, "-" if term in true_terms else "--", label=label)
plt.gca().set(xlabel=r"sparsity constant $\lambda$", ylabel="normalised weight")
plt.legend(loc="upper left", bbox_to_anchor=(1, 1))
plt.show()
entries = {label: prices[weights != 0].max(initial=0) for label, weights in zip(labels, path.T, strict=True)}
print("first selected at λ =", ", ".join(f"{price:.2g} ({label})" for label, price in entries.items()))

# %% [markdown]
# There is none! Three impostors are out above $\lambda = 0.03$ (a 0 means that the term never enters), but
# $u$ is the *first* term to enter. A field that diffuses also fades, so $-u$ imitates $u_{xx} + u_{yy}$, and
# at the price of one weight instead of two. It gives way only when $\lambda$ is low enough to let other
# impostors in. The LASSO is a good filter, and with terms that resemble each other it isn't a judge.
#
# The price also shrinks the weights that it keeps, and they belong to rescaled columns. So the LASSO is
# trusted only to *select*. The coefficients come from a **refit**: plain least squares on the selected
# terms, in their own units. Move the slider to see what the constant makes of the equation, and notice how
# small the refit makes the coefficient of $u$ once both diffusion terms are in.


# %%
def select(terms, sparsity):
    weights = lasso(inner_products(terms).tolist(), sparsity)
    return [term for term, weight in zip(terms, weights, strict=True) if weight]


def equation(terms):
    products = [f"{a}*{'*'.join(term)}" for a, term in zip(refit(terms)[0], terms, strict=True)]
    return rp.Equation.parse("u_t = " + " + ".join(products))


# %%
def fit_at(sparsity=0.05):
    kept = select(shortlist, sparsity)
    fitted = sum(a * column(term) for a, term in zip(refit(kept)[0], kept, strict=True))
    plt.plot(column(("u_t",)).ravel()[::5], fitted.ravel()[::5], ".", ms=2)
    plt.axline((0, 0), slope=1, color="black", lw=0.8)
    plt.gca().set(xlabel="$u_t$ from the data", ylabel="the right side")
    plt.title(f"{equation(kept):.2g}\nerror {refit(kept)[1]:.0%}", fontsize=9, wrap=True)


show.slider(fit_at, sparsity=[0.001, 0.003, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.45])

# %% [markdown]
# A low constant pads the equation and hardly tightens the cloud. A high one starves it, and the cloud
# spreads.
#
# ## An evolutionary search, by hand
#
# Our shortlist held the answer because we wrote it. Now we must find one. An **individual** is a list of up
# to six terms. To score it we select, refit, and take the error; the paper's **fitness** is the inverse of
# such an error. Terms that the LASSO leaves out cost nothing, and stay in the list as spare material.


# %%
@cache
def loss(individual, sparsity=0.05):
    kept = select(individual, sparsity)
    return refit(kept)[1] if kept else 1.0


def random_term(rng):
    return tuple(sorted(tokens[k] for k in rng.integers(len(tokens), size=rng.integers(1, 4))))


def random_individual(rng):
    return tuple(sorted({random_term(rng) for _ in range(6)}))


# %% [markdown]
# Three operators make the next generation. **Tournament selection** draws three individuals and lets the
# best be a parent, which favours the good without silencing the rest. **Crossover** deals a child its terms
# from two parents, so that partial discoveries can meet. **Mutation** swaps one term for a random one, and
# is the only source of anything new.


# %%
def tournament(population, rng):
    return min((population[k] for k in rng.integers(len(population), size=3)), key=loss)


def child(population, rng):
    pool = sorted({*tournament(population, rng), *tournament(population, rng)})
    inherited = [pool[k] for k in rng.permutation(len(pool))[:5]]
    return tuple(sorted({*inherited, random_term(rng)}))


# %% [markdown]
# Here every child inherits five terms and mutates the sixth. The last ingredient is **elitism**: the best two
# individuals pass on unchanged, so the best error can never rise.


# %%
def evolve(rng, size=20, elite=2):
    population = [random_individual(rng) for _ in range(size)]
    while True:
        population.sort(key=loss)
        yield population
        population = population[:elite] + [child(population, rng) for _ in range(size - elite)]


history = list(islice(evolve(rng), epochs))
evolved = equation(select(history[-1][0], 0.05))
evolved

# %% [markdown]
# Compare that with the equation that we set aside.

# %%
case.equations["u"]

# %% [markdown]
# All four true terms are there, with coefficients within 10%. So is some padding, since nothing in our loss
# rewards a short equation. We return to that below. The extra $u_x u_{xy}$ is no accident: it is a relative
# of the false term that smoothing made in lesson 8, as exercise 3 below shows.
#
# ## Watching a population
#
# The upper panel gives the error of every individual in every generation. The lower one gives the share of
# the population that carries each of the ten commonest terms. Look for what happens below whenever the best
# error takes a step down.

# %%
carried = pd.DataFrame(
    [pd.Series(["*".join(t) for one in p for t in one]).value_counts() / len(p) for p in history]
)
carried = carried.fillna(0)[carried.sum().nlargest(10).index]

# %%
figure, (top, bottom) = plt.subplots(2, figsize=(7.5, 5.2), sharex=True)
top.plot([[loss(one) for one in population] for population in history], ".", color="0.7", ms=3)
top.step(range(epochs), [loss(population[0]) for population in history], where="mid")
top.set(ylabel="error (line: the best)", ylim=(0, 1.05))
picture = bottom.imshow(carried.T, aspect="auto", vmin=0, vmax=1)
bottom.set(xlabel="generation", yticks=range(10), yticklabels=carried.columns)
figure.colorbar(picture, ax=bottom, label="share that carries it")
plt.show()

# %% [markdown]
# Each step down is a useful term arriving, and within a few generations half the population or more carries
# it. The grey cloud stays wide, because most children lose a useful term; it is the elite that keeps the
# gain. The equation is assembled a term at a time. That works because a partly right equation already fits
# better than a wrong one, so there is a slope to climb.
#
# Is this better than luck? We race evolution against blind search, which scores as many random individuals. A
# run succeeds if its best individual holds all four true terms.

# %%
wins = {"evolution": 0, "blind search": 0}
for _ in range(trials):
    bred = next(islice(evolve(rng), epochs - 1, None))[0]
    drawn = min((random_individual(rng) for _ in range(20 * epochs)), key=loss)
    wins["evolution"] += set(true_terms) <= set(bred)
    wins["blind search"] += set(true_terms) <= set(drawn)
print(f"successes in {trials} runs of {20 * epochs} individuals: {wins}")

# %% [markdown]
# Evolution succeeds nearly every time, having seen 800 of the 377 million lists. Blind search fails more
# often than not, although our random terms favour short products and so give it a fair chance. It needs all
# four terms to arrive at once.
#
# ## Letting the target evolve too
#
# We presumed that the equation gives $u_t$. A wave equation gives $u_{tt}$, and a steady one has no time
# derivative at all. So the paper picks the target at random from each individual's own terms. This freedom
# has a trap. Multiply the true equation through by any token, and see how well the result fits.

# %%
multiplied = {token: refit([(*term, token) for term in true_terms], ("u_t", token))[1] for token in tokens}
print(f"the true equation: {true_error:.1%}")
print("times", ", ".join(f"{token}: {value:.1%}" for token, value in multiplied.items()))

# %% [markdown]
# Each copy fits about as well, and the one multiplied by $u$ fits *better*, because it gives less weight to
# the places where the field is faint and noise rules. A search for the least error would return it. The
# library lets any term be the LASSO's target, but for the refit and the score the left side must be a
# derivative on its own, such as $u_t$ or $u_{tt}$, and it takes the highest. That rules these copies out.
#
# ## The sparsity constant, and the library
#
# One number is still ours to choose. The paper runs the search for several constants and reports the result
# closest to the true equation, which a user can't do. `rp.discover` runs the same sweep. Here is the fittest
# equation at each constant.

# %%
found = rp.discover(data, method="epde", seed=seed)
sweep = {row["sparsity"]: rp.Equation.parse(row["equation"]) for row in found.diagnostics["sweep"]["u"]}
for sparsity, fittest in sweep.items():
    print(f"λ = {sparsity:<5} {fittest:.2g}")

# %% [markdown]
# Evolution seeks the least error, so it pads wherever the constant lets it, and at the highest constants it
# can't afford the true terms. Here no constant gives exactly the true equation. To choose without the
# answer, the library keeps the best equation of each size from the whole sweep, a list called the **front**,
# and measures each on frames left out of its refit. A term must pay for its place by cutting that error by
# 15%. Look for the corner of the front, in the left panel.
#
# The library also repeats its choice on 100 **resamples**, records made by drawing blocks of frames at
# random. The right panel shows how often each term survives. The spread of a coefficient over the resamples
# gives it an interval, which the table sets beside the truth.

# %%
show.evidence(found, "u")
plt.show()
print(found.verdict)

# %%
chosen, truth = found.equations["u"], case.equations["u"]
rows = [[a, *chosen.intervals[term], truth.coefficients.get(term)] for term, a in chosen.coefficients.items()]
intervals = pd.DataFrame(rows, list(chosen.terms), ["coefficient", "from", "to", "true"])
intervals.round(4)

# %% [markdown]
# The error drops up to four terms and then levels off, and those four are the true ones. The verdict
# **reliable** says that the error is modest and that the terms survive resampling. Notice that the intervals
# miss the true coefficients all the same. They measure the scatter between frames, and the smoothing's bias
# is the same in all of them.
#
# Finally, the paper's own test: the membrane of lesson 8, with the noise level 14.9%. Nobody tells the search
# that this equation is of second order in time.

# %%
membrane = problems.add_noise(problems.wave_2d().data, 0.149 / 0.4**0.5, rng, scale="frame", fraction=0.4)
wave = rp.discover(membrane, method="epde", seed=seed).equations["u"]
wave

# %% [markdown]
# The structure is right, and both coefficients are within 2% of 1.
#
# ## Recap
#
# - Terms are products of tokens, made on demand, so most of them are never computed.
# - The LASSO selects among a few normalised terms, and a least-squares refit gives their coefficients.
# - Tournaments, crossover, mutation and elitism assemble a good list, a term at a time.
# - The error alone always prefers a longer equation. The choice needs a price on size.
#
# ## Limits
#
# The search is random and may miss a term, above all one that helps only together with another. It can't find
# what its tokens can't spell. And it finds the equation of the *filtered* data, false terms included, as
# exercise 3 shows. Lesson 10 measures how much noise the method can bear.
#
# ## Exercises
#
# **1. When is nothing selected? (pencil).** For columns and a target of norm 1, find the least $\lambda$ at
# which the LASSO sets every weight to zero. Why is $\lambda \ge 1$ always too high? Check it on `gram`.

# %% [markdown] tags=["solution"]
# **Solution.** At $\mathbf{a} = 0$ each $\rho$ is the inner product of a column with $\mathbf{y}$, and no
# weight moves if $\lambda$ is at least the largest of their magnitudes. They are cosines, so none exceeds 1.

# %% tags=["solution"]
highest = abs(gram[:, -1]).max()
kept_counts = [len(select(shortlist, factor * highest)) for factor in (0.999, 1.001)]
print(f"λ = {highest:.3f}: terms kept just below and just above it: {kept_counts}")

# %% [markdown]
# **2. Without elitism (code).** Run `evolve` with `elite=0`. In how many generations does the best error
# rise?

# %% [markdown] tags=["solution"]
# **Solution.** In over a third of them here. Every child is mutated, so a good list may have no child that
# keeps all its useful terms.

# %% tags=["solution"]
best_errors = [loss(population[0]) for population in islice(evolve(rng, elite=0), epochs)]
setbacks = int((np.diff(best_errors) > 1e-9).sum())
print(f"{setbacks} setbacks in {epochs} generations")

# %% [markdown]
# **3. Evolving an artefact (code).** Lesson 8 showed that smoothing adds $\ell^2 u_x u_{xx}$ to $u\,u_x$. Run
# `rp.discover` on the *clean* field `case.data` with `method="epde"`, `smoothing=4` and `size=8`, and look
# along `.front["u"]`. Which false terms come first?

# %% [markdown] tags=["solution"]
# **Solution.** Products of a first and a second derivative, such as $u_x u_{xy}$ and $u_y u_{yy}$: the
# two-dimensional relatives of $u_x u_{xx}$. Each cuts the error by about a quarter, so they pay for their
# places, in data that has no noise at all.

# %% tags=["solution"]
blurred = rp.discover(case.data, method="epde", smoothing=4, size=8, seed=seed).front["u"]
for candidate in blurred[4:7]:
    print(f"{candidate.error:.1%}  {candidate:.2g}")

# %% [markdown]
# **4. A steady equation (code).** `problems.poisson_2d().data` has no time. It holds a field `u` and a known
# source `f`. Find the equation that links them, with `forcing="f"`.

# %% [markdown] tags=["solution"]
# **Solution.** With no time derivative to put on the left, the highest space derivative goes there.

# %% tags=["solution"]
steady = rp.discover(problems.poisson_2d().data, method="epde", forcing="f").equations["u"]
steady

# %% [markdown]
# Next: [10. The noise studies](10_the_noise_studies.ipynb), where we raise the noise until the method breaks.
