# %% [markdown]
# # 0. A tour
#
# A few dozen noisy sensors stand in a field that flows, spreads and grows. Nobody has told us its law. **Can
# the readings alone give us the equation, and a forecast for the places where there is no sensor?**
#
# Five minutes with the pictures will show you that they can. Nothing is derived here: the thirteen lessons
# that follow build each part by hand, and the map at the end says where. You need only to have seen a
# partial differential equation (PDE) before.

# %% tags=["parameters"]
run_count = 8  # experiments to learn from
site_count = 64  # sensors in each
steps = 100  # time steps of 0.01 in each
nodes = None  # points on which the model solves its equations; None lets it choose
test = 5  # new experiments to forecast
figures = "../figures"  # where tour.png is saved
seed = 0

# %%
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import rbfpde_lib as rp
from rbfpde_lib import problems, show

show.check_parameters()
show.style()

# %% [markdown]
# ## The sensors
#
# We simulate a few experiments in a square, each from its own random start and with its own scatter of
# sensors. Every sensor reads two fields, $u$ and $v$, with 1% noise. An experiment is an ordinary xarray
# Dataset, and `rp.read` makes the same from [your own files](../docs/your-data.md). Here is the first, as the
# model will see it: dots, and nothing between them.

# %%
truth = problems.burgers_fisher(run_count, steps=steps, seed=seed)
runs = truth.sensors(site_count)
first = runs[0]
panels = {f"t = {first.t[n]:.2f}": first.u[n] for n in (0, steps // 4, steps)}
show.fields(panels, np.column_stack([first.x, first.y]))
plt.show()

# %% [markdown]
# ## Their equation
#
# One call searches sums of products of the fields and their derivatives. It solves the promising candidates,
# and keeps the simplest whose solutions match the readings. We tell it the shape of the region and that the
# fields are zero on its edge, but nothing of the physics. It takes about a minute. Its verdict says
# whether the equation forecasts the readings clearly better than a guess such as a straight trend.

# %%
model = rp.fit(runs, method="equation", domain=truth.domain, boundary=0.0, nodes=nodes, seed=seed)
show.equations(model.equations.values())
print(model.discovery.verdict)

# %% [markdown]
# Now we open the envelope. The simulation solved the Burgers–Fisher system,
#
# $$
# u_t = 0.1\, (u_{xx} + u_{yy}) - u\, u_x - v\, u_y + u - u^2,
# $$
#
# with its twin for $v$. The fields diffuse, are carried along by the velocity $(u, v)$, and grow. We mark the
# answer term by term.

# %%
true_terms = {equation.lhs: equation.terms for equation in map(rp.Equation.parse, truth.equations)}
found = {equation.lhs: equation.terms for equation in model.equations.values()}
same_terms = all(set(found.get(lhs, ())) == set(terms) for lhs, terms in true_terms.items())
worst = max(abs(found[lhs].get(term, 0) / a - 1) for lhs in found for term, a in true_terms[lhs].items())
print(f"exactly the true terms: {same_terms}; the worst coefficient is off by {worst:.1%}")

# %% [markdown]
# All twelve terms are there, and no others.
#
# ## A forecast
#
# With the equation we can forecast a new experiment, with new
# sensors. The model gets **only the first frame** of readings, and we ask for the future on a fine grid.
# Watch for any difference between the two films.

# %%
new = problems.burgers_fisher(test, steps=steps, seed=seed + 1)
history = new.sensors(site_count)[0].isel(t=[0])
sites, axis = np.column_stack([history.x, history.y]), np.linspace(-1, 1, 101)
grid = np.stack(np.meshgrid(axis, axis, indexing="ij"), axis=-1).reshape(-1, 2)
ahead = model.forecast(history, steps, at=grid)

t, u, u_std, true_u = ahead.t.values, ahead.u.values, ahead.u_std.values, new.at(0, grid).u.values[1:]
show.movie({"Truth": true_u, "Forecast": u}, (axis, axis), t, frames=20, sites=sites, limits=(-3, 3))

# %% [markdown]
# The forecast follows a hollow as it deepens, steepens and runs into the wall, though its front is narrower
# than the gaps between the sensors. The equation supplies the detail that the readings lack.
#
# It also says how far to trust it: `u_std` is its standard deviation, and 1.645 of those either side make a
# band that should hold the truth nine times in ten. The band is too thin to see beside the field, so the
# right panel subtracts the forecast. Move the sliders and ask: **when is the forecast least sure, and does
# the truth stay in its band?**


# %%
def section(step=20, y=0.0):
    line = np.arange(len(axis)) * len(axis) + np.abs(axis - y).argmin()
    mean, reach, true = u[step - 1, line], 1.645 * u_std[step - 1, line], true_u[step - 1, line]
    _, row = plt.subplots(1, 2, figsize=(8.5, 3))
    for plot, base, name in zip(row, (0, mean), ("u", "u − forecast"), strict=True):
        plot.fill_between(axis, mean - base - reach, mean - base + reach, alpha=0.3, label="90% band")
        plot.plot(axis, mean - base, label="forecast")
        plot.plot(axis, true - base, "k--", label="truth")
        plot.set(xlabel="x", ylabel=name)
    row[0].set_title(f"Along y = {y:.1f}, at t = {t[step - 1]:.2f}")
    row[0].legend()


show.slider(section, step=(1, steps), y=(-0.9, 0.9, 0.1))

# %% [markdown]
# The band is widest where the field is steep, since there a small slip in position is a large error, and the
# truth stays inside it along most of each line.
#
# One experiment may be luck, so we score several, over the whole square. The course measures error in
# decibels: 20 dB is an error of 10% of the field, and 40 dB one of 1%. For comparison we score
# **persistence**, the guess that nothing will change.

# %%
scores = problems.summary(problems.score(model, new, sites=site_count))
unchanged = problems.summary(problems.score(problems.Persistence(), new, sites=site_count))
print("equation: {snr_domain:.0f} dB, with {coverage_domain:.0%} of the truth in its band".format(**scores))
print(f"persistence: {unchanged['snr_domain']:.0f} dB")

# %% [markdown]
# The typical error is a few per cent or less, where persistence is no use at all. Here is the whole story in
# one picture.

# %%
n = min(20, steps) - 1
panels = {
    f"A new run, and its {site_count} sensors": true_u[n],
    "Forecast from their readings at t = 0": u[n],
}
reach = np.abs(true_u[n]).max()
figure = show.fields(panels, (axis, axis), label=f"u at t = {t[n]:.1f}", limits=(-reach, reach))
figure.axes[0].plot(*sites.T, "o", color="black", markeredgecolor="white", ms=5)
lines = [f"${equation.latex(3)}$" for equation in model.equations.values()]
figure.suptitle(
    "\n".join([f"The equations recovered from {run_count} runs of noisy readings", *lines]), linespacing=1.5
)
figure.set_size_inches(8, 4.5)
Path(figures).mkdir(parents=True, exist_ok=True)
figure.savefig(Path(figures) / "tour.png", dpi=110)
plt.show()

# %% [markdown]
# This was a kind problem. The fields obey a short equation exactly, both were measured, and we knew the
# boundary. Much of the course is about what happens when such things fail, and how you can tell.
#
# ## Exercises
#
# **1. Decibels (pencil).** A forecast scores $20 \log_{10}$ of the field's size over the error's. What does
# the forecast "zero everywhere" score? What does a negative score tell you?

# %% [markdown] tags=["solution"]
# **Solution.** Its error is the field itself, so it scores 0 dB. A forecast below that is worse than none.

# %% [markdown]
# **2. Fewer sensors (code).** Keep the model, and forecast the new experiments from a quarter of the sensors.
# Does it lose accuracy? Does its band still hold the truth?

# %% tags=["solution"]
sparse = problems.summary(problems.score(model, new, sites=site_count // 4))
print("{snr_domain:.0f} dB, with {coverage_domain:.0%} of the truth in its band".format(**sparse))

# %% [markdown] tags=["solution"]
# **Solution.** The equation is the same, but the first frame is known far less well, and the score falls. The
# band widens with it, so it still holds most of the truth.

# %% [markdown]
# ## A map of the course
#
# The course grows from two papers. Saha and Mukhopadhyay, "A Deep Learning Approach for Predicting
# Spatiotemporal Dynamics from Sparsely Observed Data", forecast from scattered sensors with radial basis
# functions (RBFs) and a network. Maslyaev, Hvatov and Kalyuzhnaya, "Data-Driven Partial Differential
# Equations Discovery Approach for the Noised Multi-dimensional Data", evolve a readable equation from a noisy
# grid. Lessons 1 to 7 lead to the first and 8 to 11 to the second, and you can start at either 1 or 8. Lesson
# 12 joins them into the method that you have just seen.
#
# 0. [A tour](00_tour.ipynb).
#    You are here.
# 1. [RBF interpolation](01_rbf_interpolation.ipynb).
#    What is the field between the sensors?
# 2. [Shape and conditioning](02_shape_and_conditioning.ipynb).
#    Which interpolant should we believe, and how far?
# 3. [Kansa collocation](03_kansa_collocation.ipynb).
#    Can a cloud of points solve a PDE?
# 4. [Truth and sensors](04_truth_and_sensors.ipynb).
#    What counts as a good forecast, and what can no sensor see?
# 5. [Learning a linear operator](05_learning_a_linear_operator.ipynb).
#    Can we learn a law that serves any layout of sensors?
# 6. [Nonlinear and coupled systems](06_nonlinear_and_coupled_systems.ipynb).
#    Can a network learn a flow, and carry it to another shape?
# 7. [Ten dimensions](07_ten_dimensions.ipynb).
#    Has the model learned diffusion, or only that things fade?
# 8. [Derivatives of noisy data](08_derivatives_of_noisy_data.ipynb).
#    Why does faint noise ruin a derivative?
# 9. [Evolving an equation](09_evolving_an_equation.ipynb).
#    How do we find one equation among millions?
# 10. [The noise studies](10_the_noise_studies.ipynb).
#     How much noise can that search bear, and why?
# 11. [The weak form](11_the_weak_form.ipynb).
#     Can we test an equation without differentiating the data?
# 12. [Equations from sensors](12_equations_from_sensors.ipynb).
#     Can we have the equation without the grid?
# 13. [Real data](13_real_data.ipynb).
#     How do we check a result when nobody knows the answer?
#
# You will need linear algebra, NumPy, and a little calculus and probability. Lecturers will find times and
# shorter routes in [Teaching the course](../docs/teaching.md).
#
# ## Notation
#
# These symbols recur through the course. Any other is defined where it is used, and lasts for that lesson.
#
# | Symbol | Meaning | From lesson |
# |---|---|---|
# | $u$, $v$; $u_t$, $u_{xx}$ | fields; their partial derivatives | 0 |
# | $N$, $x_j$, $d$, $h$ | the number of sites, the sites, their dimension and their spacing | 1 |
# | $u_j$, $\mathbf{u}$ | one reading, and the vector of readings | 1 |
# | $\phi$, $r$, $\varepsilon$ | kernel, distance and shape, as in $\phi(\varepsilon r)$ | 1 |
# | $s(x)$, $\Phi$, $\mathbf{c}$ | the interpolant, its kernel matrix and its coefficients | 1 |
# | $P$, $\mathbf{b}$ | the polynomial tail's matrix and coefficients | 1 |
# | $\sigma$ | the standard deviation of the noise | 2 |
# | $\lambda$ | the weight of a penalty: smoothing, or from lesson 9 sparsity | 2 |
# | $\mu_k$, $\kappa$, $e_j$ | eigenvalues, condition number, leave-one-out residual | 2 |
# | $\Omega$, $\mathcal{L}$, $D$ | the domain, a differential operator and its matrix | 3 |
# | $\Delta t$, $\mathbf{u}^n$, $H$ | time step, values at step $n$, and the one-step matrix | 3 |
# | $\mathrm{SNR}_X$, $\mathrm{SNR}_\Omega$ | scores in decibels, at the sites and on the domain | 4 |
# | $\mathbf{z}$, $C$, $S$ | a state, its prior covariance, and the matrix that gives its readings | 4 |
# | $\eta$ | a test function | 4 |
# | $\psi$ | what an operator makes of the kernel, $\mathcal{L} \phi$ | 5 |
# | $\ell$ | the width of a smoothing filter | 8 |
# | $\mathbf{y}$, $F$, $\mathbf{a}$ | an equation's target, its terms' columns and their coefficients | 9 |
# | $\Sigma$ | the covariance of an estimated state | 12 |
#
# **Sites** are where data is read, **nodes** are where an equation is enforced, and **points** are anywhere
# else. A **frame** is all the readings at one time, and a **run** or **sequence** is the frames of one
# experiment. Vectors of values are bold, matrices are capitals, a hat marks an estimate, and errors are root
# mean square (RMS) unless we say otherwise.
#
# Next: [1. RBF interpolation](01_rbf_interpolation.ipynb).
