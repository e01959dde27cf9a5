# %% [markdown]
# # 1. RBF interpolation
#
# Sixty sensors stand wherever someone could put them, and each reports one number. **What is the field
# between them?** Everything later in this course, from solving a PDE to learning one, starts with an answer
# to that question, because a PDE speaks of a smooth field and its derivatives while data is a list of
# numbers.
#
# By the end of this lesson you will be able to
#
# - say why polynomials, the usual answer on a line, are unsafe in two dimensions;
# - build a radial basis function (RBF) interpolant in five lines, and differentiate it;
# - tell when its linear system is sure to have a solution;
# - measure how fast the error falls as sensors are added, in two dimensions and in ten.
#
# You need linear systems, eigenvalues and NumPy broadcasting.

# %% tags=["parameters"]
site_count = 60  # sensors in the running example
largest_count = 1600  # most sites in the convergence experiments
seed = 0

# %%
import matplotlib.pyplot as plt
import numpy as np
from scipy.stats import qmc

import rbfpde_lib as rp
from rbfpde_lib import show

show.check_parameters()
show.style()
rng = np.random.default_rng(seed)

# %% [markdown]
# To measure errors we need a field that we know. Ours is a hill and a hollow on a gentle wave, in the unit
# square. The sites come from a Halton sequence, which scatters points without the clumps and holes of purely
# random ones. On the left is the truth. On the right is all that a method may see.


# %%
def field(points):
    x, y = points.T
    hill = np.exp(-20 * ((x - 0.3) ** 2 + (y - 0.65) ** 2))
    hollow = np.exp(-30 * ((x - 0.7) ** 2 + (y - 0.3) ** 2))
    return hill - 0.8 * hollow + 0.2 * np.sin(4 * x + 3 * y)


def scatter(count, dimension=2):
    return qmc.Halton(dimension, seed=seed).random(count)


def rms(errors):
    return np.sqrt(np.mean(errors**2))


# %%
sites = scatter(site_count)
values = field(sites)
axis = np.linspace(0, 1, 61)
grid = np.stack(np.meshgrid(axis, axis, indexing="ij"), axis=-1).reshape(-1, 2)
truth = field(grid)

figure = show.fields({"The field": truth, "The readings": np.nan * truth}, (axis, axis), limits=(-1.1, 1.1))
figure.axes[1].scatter(*sites.T, c=values, cmap="RdBu_r", vmin=-1.1, vmax=1.1, edgecolors="0.3")
plt.show()

# %% [markdown]
# Only a handful of sensors stand on the hill or in the hollow. We want the left picture back from
# the right one.
#
# ## A fixed basis fails in two dimensions
#
# Write $x_1, \dots, x_N$ for the $N$ sites, each a point in $d$ dimensions, and $u_1, \dots, u_N$ for the
# readings. The classical plan is to pick $N$ functions $p_1, \dots, p_N$ in advance and look for a
# combination that passes through the data:
#
# $$
# \sum_{j=1}^N c_j\, p_j(x_i) = u_i, \qquad i = 1, \dots, N.
# $$
#
# This is a square linear system, whose matrix has one row for each site. On a line, with $1, x, x^2, \dots$,
# it has a solution whenever the sites are distinct. You might expect the same in the plane from
# $1, x, y, x^2, xy, y^2, \dots$, or at least from some cleverer set of functions.
#
# No such set of continuous functions exists, and the reason fits in a paragraph. Pick two sites and walk
# them slowly round each other until they have changed places. In the plane there is room to do this without
# any two sites ever meeting. The determinant changes continuously during the walk. At the end we have the
# matrix that we started with, but with two rows exchanged, so the determinant has changed sign. Somewhere on
# the way it was zero: the sites were distinct and the system was singular. This is the **Mairhuber–Curtis
# theorem**. On a line the argument fails only because two sites can't pass each other without colliding.
#
# Let us watch it happen with six sites and the six quadratic monomials. We read $\sin(2x + y)$, which never
# leaves $[-1, 1]$. Look at what the interpolant does as the determinant crosses zero.


# %%
def walk(angle):
    arm = 0.2 * np.array([-np.sin(angle), np.cos(angle)])
    return np.array([0.5 + arm, 0.5 - arm, [0.1, 0.1], [0.9, 0.2], [0.8, 0.9], [0.2, 0.8]])


def quadratics(points):
    x, y = points.T
    return np.column_stack([np.ones_like(x), x, y, x**2, x * y, y**2])


# %%
angles = np.linspace(0, np.pi, 400)
determinants = np.array([np.linalg.det(quadratics(walk(angle))) for angle in angles])
peaks = []
for six in map(walk, angles):
    coefficients = np.linalg.solve(quadratics(six), np.sin(six @ [2, 1]))
    peaks.append(np.abs(quadratics(grid) @ coefficients).max())
print(f"determinant: {determinants[0]:+.1e} at the start, {determinants[-1]:+.1e} at the end")
print(f"largest value of the interpolant on the way: {max(peaks):.0f}")

# %%
_, (left, middle, right) = plt.subplots(1, 3, figsize=(9, 2.8))
paths = np.array([walk(angle) for angle in angles])
left.plot(paths[:, :2, 0], paths[:, :2, 1], "--")
left.plot(*paths[0].T, "ko")
left.set(title="Two sites change places", xlabel="x", ylabel="y", aspect="equal")
middle.plot(np.degrees(angles), determinants, np.degrees(angles), 0 * angles, "k:")
middle.set(title="Determinant", xlabel="angle walked (degrees)")
right.semilogy(np.degrees(angles), peaks)
right.set(title="Largest |interpolant|", xlabel="angle walked (degrees)")
plt.show()

# %% [markdown]
# Where the determinant vanishes, the interpolant of data smaller than 1 shoots up, limited only by how
# finely we sampled the walk. The sites look perfectly ordinary there. You would seldom land on the singular
# layout exactly, but landing near it is bad enough, and nothing in a map of the sensors would warn you.
#
# ## Let the basis follow the sites
#
# The theorem assumes that the basis is chosen *before* the sites. So choose it afterwards: take one function
# $\phi(r)$ of distance alone, called the **kernel**, and centre a copy on every site:
#
# $$
# s(x) = \sum_{j=1}^N c_j\, \phi\big(\varepsilon \lVert x - x_j \rVert\big).
# $$
#
# Now exchanging two sites exchanges two rows *and* two columns. The determinant keeps its sign, and the
# argument has lost its grip. The **shape parameter** $\varepsilon$ is one over a length. It always multiplies
# the distance in this course, so a small $\varepsilon$ gives a wide, flat kernel. Asking that $s(x_i) = u_i$
# at every site gives
#
# $$
# \Phi\, \mathbf{c} = \mathbf{u}, \qquad \Phi_{ij} = \phi\big(\varepsilon \lVert x_i - x_j \rVert\big).
# $$
#
# Here is the whole method, with the Gaussian kernel $\phi(r) = e^{-r^2}$. It needs no mesh and no ordering
# of the sites, and the dimension appears nowhere.


# %%
def distances(points, centres):
    return np.linalg.norm(points[:, None] - centres, axis=-1)


def gaussian(r):
    return np.exp(-(r**2))


shape = 4.0
Phi = gaussian(shape * distances(sites, sites))
c = np.linalg.solve(Phi, values)
by_hand = gaussian(shape * distances(grid, sites)) @ c

# %% [markdown]
# The library's `rp.interpolate` solves the same system. We switch off two things that it would add by
# default, smoothing and a polynomial, and check that the two agree before we look at the result. Throughout
# the course, errors are root mean square (RMS) unless we say otherwise.

# %%
fit = rp.interpolate(sites, values, kernel="gaussian", shape=shape, smoothing=0, degree=-1)
library_gap = np.abs(fit(grid) - by_hand).max()
gaussian_error = rms(by_hand - truth)
print(f"by hand against the library: {library_gap:.0e}")
print(f"RMS error {gaussian_error:.4f}, in a field of RMS size {rms(truth):.2f}")

panels = {"The field": truth, "Interpolant": by_hand, "10 × error": 10 * (by_hand - truth)}
show.fields(panels, (axis, axis), sites=sites, limits=(-1.1, 1.1))
plt.show()

# %% [markdown]
# The hill and the hollow are back, and the error has to be magnified ten times to show. It is zero at the
# sites, by construction, and largest along the edges, where the interpolant has neighbours on one side only.
# Remember that pattern: edges will give us trouble again and again.
#
# How do bumps add up to a smooth curve? That is easier to see on a line. The thin curves below are the
# terms $c_j \phi(\varepsilon \lvert x - x_j \rvert)$, and the thick one is their sum. Move the slider and
# ask: **does each term stay near its own reading?**


# %%
def bumps(shape=6.0):
    x = np.array([0.03, 0.15, 0.34, 0.45, 0.62, 0.8, 0.97])[:, None]
    line = np.linspace(0, 1, 300)[:, None]
    readings = 1.5 + np.sin(6 * x[:, 0])
    c = np.linalg.solve(gaussian(shape * distances(x, x)), readings)
    terms = c * gaussian(shape * distances(line, x))
    plt.plot(line, terms, color="0.6", linewidth=0.8)
    plt.plot(line, terms.sum(axis=1), linewidth=2.5, label="interpolant")
    plt.plot(line, 1.5 + np.sin(6 * line), "k:", label="field")
    plt.plot(x, readings, "o", label="readings")
    plt.gca().set(xlabel="x", ylabel="u", title=f"ε = {shape:g}, largest coefficient {np.abs(c).max():.1f}")
    plt.legend()


show.slider(bumps, shape=[1.0, 1.5, 2.0, 3.0, 4.0, 6.0, 9.0, 14.0, 20.0, 40.0])

# %% [markdown]
# Only narrow kernels do. At $\varepsilon = 40$, $\Phi$ is nearly the identity, each coefficient equals its
# reading, and the sum sags to zero between the sites. Wide kernels follow the field far better, but they do
# it with huge terms of opposite signs that nearly cancel. Lesson 2 is about that bargain.
#
# ## Why the system can be solved
#
# Escaping one theorem doesn't prove that $\Phi$ is invertible. For the Gaussian we can prove more: $\Phi$ is
# **positive definite**. A Gaussian is a mixture of plane waves with a positive weight $\rho$, its Fourier
# transform, which is another Gaussian:
# $\phi(\varepsilon \lVert x \rVert) = \int \rho(k)\, e^{\mathrm{i} k \cdot x}\, dk$. Put that into the
# quadratic form, and the double sum factors into a square:
#
# $$
# \mathbf{c}^T \Phi\, \mathbf{c}
# = \int \rho(k) \sum_{j,l} c_j c_l\, e^{\mathrm{i} k \cdot (x_j - x_l)}\, dk
# = \int \rho(k)\, \Big\lvert \sum_j c_j\, e^{\mathrm{i} k \cdot x_j} \Big\rvert^2 dk .
# $$
#
# For distinct sites the functions $e^{\mathrm{i} k \cdot x_j}$ of $k$ are linearly independent, so the
# integral is positive unless $\mathbf{c} = 0$. Every eigenvalue of $\Phi$ is positive, for any distinct sites
# in any dimension. The proof works for each kernel with a positive Fourier transform, such as the first
# four of these.
#
# | Name in the library | $\phi(r)$ | Continuous derivatives | Polynomial needed |
# |---|---|---|---|
# | `gaussian` | $e^{-r^2}$ | all | none |
# | `inverse_multiquadric` | $1 / \sqrt{1 + r^2}$ | all | none |
# | `matern52` | $(1 + r + r^2/3)\, e^{-r}$ | 4 | none |
# | `wendland_c2` | $(1 - r)^4 (4r + 1)$, and 0 past $r = 1$ | 2 | none |
# | `multiquadric` | $-\sqrt{1 + r^2}$ | all | constant |
# | `linear` | $-r$ | 0 | constant |
# | `thin_plate_spline` | $r^2 \log r$ | 1 | linear |
# | `cubic` | $r^3$ | 2 | linear |
# | `quintic` | $-r^5$ | 4 | quadratic |
#
# The last four are the **polyharmonic** kernels. They have no shape to tune, since scaling $r^3$ only scales
# the coefficients. But they aren't bumps at all: they grow with distance. Their $\Phi$ has a zero diagonal,
# so its eigenvalues add up to zero and can't all be positive. It can even be singular. Put three sites at
# the corners of a triangle with sides of length 1, and the thin-plate $\Phi$ is all zeros, as $\log 1 = 0$.
#
# The cure is to add a polynomial **tail** $\sum_k b_k\, p_k(x)$ of low degree. With $P_{jk} = p_k(x_j)$, the
# extra unknowns $\mathbf{b}$ are balanced by as many extra equations, $P^T \mathbf{c} = 0$:
#
# $$
# \begin{pmatrix} \Phi & P \cr P^T & 0 \end{pmatrix}
# \begin{pmatrix} \mathbf{c} \cr \mathbf{b} \end{pmatrix}
# = \begin{pmatrix} \mathbf{u} \cr 0 \end{pmatrix}.
# $$
#
# With the tail that the table names, the last five kernels are **conditionally positive definite**:
# $\mathbf{c}^T \Phi\, \mathbf{c} > 0$ for every nonzero $\mathbf{c}$ with $P^T \mathbf{c} = 0$. The minus
# signs in the table are there to make this so. The constraint shuts out the few troublesome directions, and
# the tail does their work. We can check that for the cubic kernel, by counting negative eigenvalues before
# and after restricting $\Phi$ to the allowed vectors.

# %%
from scipy.linalg import null_space

Phi_cubic = distances(sites, sites) ** 3
P = quadratics(sites)[:, :3]  # 1, x, y
allowed = null_space(P.T)
negative_before = (np.linalg.eigvalsh(Phi_cubic) < 0).sum()
negative_after = (np.linalg.eigvalsh(allowed.T @ Phi_cubic @ allowed) < 0).sum()
print(f"negative eigenvalues: {negative_before} without the constraint, {negative_after} with it")

# %% [markdown]
# The constraint removes them all, and exercise 2 shows that this makes the system solvable. Have we let
# the fixed basis back in? Only a little: we need $P$ to have independent columns, which for a linear tail
# means that the sites aren't all on one line. That is far less than asking a square $P$ to be invertible.
# Here is the larger system, by hand and against the library.

# %%
system = np.block([[Phi_cubic, P], [P.T, np.zeros((3, 3))]])
c_cubic, b = np.split(np.linalg.solve(system, np.r_[values, 0, 0, 0]), [site_count])
cubic_by_hand = distances(grid, sites) ** 3 @ c_cubic + quadratics(grid)[:, :3] @ b

cubic_gap = np.abs(rp.interpolate(sites, values, kernel="cubic", smoothing=0)(grid) - cubic_by_hand).max()
cubic_error = rms(cubic_by_hand - truth)
print(f"by hand against the library: {cubic_gap:.0e}; RMS error {cubic_error:.4f}")

# %% [markdown]
# ## Derivatives come free
#
# The interpolant is a formula, so we can differentiate it exactly. The coefficients stay as they are, and
# only the kernel changes. For the Gaussian, along coordinate $m$,
#
# $$
# \frac{\partial s}{\partial x^{(m)}} = \sum_j c_j \cdot \big(-2 \varepsilon^2\big)
# \big(x^{(m)} - x_j^{(m)}\big)\, e^{-\varepsilon^2 \lVert x - x_j \rVert^2}.
# $$
#
# This is the door to PDEs: it turns scattered readings into slopes and curvatures. The library names a
# derivative by its axes, so `(0,)` is $\partial / \partial x$ and `(0, 0)` is $\partial^2 / \partial x^2$.
# In formulas we write these as subscripts, $u_x$ and $u_{xx}$. We compare with finite differences of the
# true field. Watch the relative error as the order rises.

# %%
slope_by_hand = (-2 * shape**2 * (grid[:, :1] - sites[:, 0]) * gaussian(shape * distances(grid, sites))) @ c
slope_gap = np.abs(slope_by_hand - fit(grid, derivative=(0,))).max()
print(f"slope by hand against the library: {slope_gap:.0e}")

ahead, behind = field(grid + [1e-4, 0]), field(grid - [1e-4, 0])
exact = {(): truth, (0,): (ahead - behind) / 2e-4, (0, 0): (ahead - 2 * truth + behind) / 1e-8}
derivative_errors = [rms(fit(grid, axes) - exact[axes]) / rms(exact[axes]) for axes in exact]
print("relative error in u, u_x, u_xx:", ", ".join(f"{error:.1%}" for error in derivative_errors))

# %% [markdown]
# Each derivative multiplies the relative error by roughly two to four. The error wiggles on the scale
# of the gaps between sensors, which is shorter than the scale of the field, and differentiation favours
# short scales. A map that looks perfect can still have poor second derivatives, and most PDEs need those.
#
# ## How fast does the error fall?
#
# In a square, $N$ sites lie about $h = N^{-1/2}$ apart. If the error behaves like a power of $h$, it is a
# straight line on logarithmic axes, and we call that power, the line's slope, the **order**. We measure it
# on the four largest sets of sites, in the middle of the square, away from the edges. Look for which curves
# are straight, and which one bends.

# %%
counts = np.geomspace(50, largest_count, 6).round().astype(int)
spacings = counts**-0.5
inner = rng.uniform(0.2, 0.8, (1000, 2))
errors = {}
for kernel, its_shape in {
    "linear": 1,
    "thin_plate_spline": 1,
    "cubic": 1,
    "quintic": 1,
    "gaussian": 6,
}.items():
    options = {"kernel": kernel, "shape": its_shape, "smoothing": 0}
    fits = [rp.interpolate(x, field(x), **options) for x in map(scatter, counts)]
    errors[kernel] = np.array([rms(each(inner) - field(inner)) for each in fits])

# %%
orders = {kernel: np.polyfit(np.log(spacings[2:]), np.log(errors[kernel][2:]), 1)[0] for kernel in errors}
for kernel, marker in zip(errors, "osv^D", strict=True):
    order = "" if kernel == "gaussian" else f", order {orders[kernel]:.1f}"
    plt.loglog(spacings, errors[kernel], marker=marker, label=kernel + order)
plt.xticks(spacings, [f"{h:.3f}\nN = {n}" for h, n in zip(spacings, counts, strict=True)])
plt.minorticks_off()
plt.gca().set(xlabel="spacing h", ylabel="RMS error")
plt.legend()
plt.show()

# %% [markdown]
# The polyharmonic kernels give straight lines, and the smoother the kernel, the steeper the line. On an
# endless regular grid, the kernel $r^\beta$ has order $\beta + d$ (count the thin-plate spline as
# $\beta = 2$). That would be 3, 4, 5 and 7 here, and our scattered sites come close. With order 5, halving
# the spacing costs four times the sensors and divides the error by 32.
#
# Read from right to left, the Gaussian curve grows ever steeper: it beats every fixed order, which is called
# **spectral convergence**, until rounding errors stop it near $10^{-8}$. Two conditions apply. The field
# must be as smooth as the kernel (exercise 3 takes that away), and we must be able to solve the system,
# which gets harder as the sites close up.
#
# ## Ten dimensions
#
# A grid with just five points along each axis has almost ten million points in ten dimensions. Our method
# sees only distances, so it runs unchanged with a few hundred. Does that mean that it escapes the curse of
# dimensionality? We try one plane wave in the unit cube, turned so that it varies equally along every axis
# and scaled so that it varies about as much in each cube. The error is relative to the field's spread, so
# guessing the mean scores 1.


# %%
def wave(points):
    return np.sin(4 * (points - 0.5).sum(axis=1) / np.sqrt(points.shape[1]) + 1)


relative = {}
for d, marker in zip((2, 5, 10), "osv", strict=True):
    places = rng.random((1000, d))
    fits = [rp.interpolate(x, wave(x), kernel="cubic", smoothing=0) for x in (scatter(n, d) for n in counts)]
    relative[d] = np.array([rms(each(places) - wave(places)) for each in fits]) / wave(places).std()
    plt.loglog(counts, relative[d], marker=marker, label=f"d = {d}")
gains = {d: relative[d][0] / relative[d][-1] for d in relative}
print(
    f"from {counts[0]} to {counts[-1]} sites the error falls", *(f"{gains[d]:.0f}× (d = {d})" for d in gains)
)
plt.gca().set(xlabel="number of sites N", ylabel="relative RMS error")
plt.legend()
plt.show()

# %% [markdown]
# The code works in every dimension, and in ten it does far better than guessing. But the curse is still
# there: the same extra sites that divide the error by hundreds in the plane divide it by less than ten. The
# spacing is $h = N^{-1/d}$, so halving it takes 4 times the sites in the plane and 1,024 times in ten
# dimensions. RBFs free us from building a mesh. They don't free us from needing data.
#
# ## Recap
#
# - In two or more dimensions, every basis fixed in advance is singular for some distinct sites.
# - Centring a kernel on each site gives $\Phi\, \mathbf{c} = \mathbf{u}$. A positive definite kernel makes it
#   solvable; a polyharmonic one needs a polynomial tail.
# - Derivatives of the interpolant are exact formulas, though each one is less accurate than the last.
# - Smoother kernels converge faster on smooth fields, and all converge more slowly in high dimensions.
#
# ## Limits
#
# $\Phi$ is dense, so memory grows as $N^2$ and the solve as $N^3$. Past some thousands of sites, pass
# `neighbors=50` to use only the nearest ones for each point. Outside the cloud of sites the interpolant
# shows the kernel's habits and not the field's. And we have taken exact readings for granted, and picked
# $\varepsilon$ out of the air. The next lesson mends both.
#
# ## Exercises
#
# **1. Two sites (pencil).** Two sites a distance $h$ apart read $u_1 = 1$ and $u_2 = -1$. Find the
# eigenvalues of the Gaussian $\Phi$, and the coefficients. What happens as $\varepsilon h \to 0$?

# %% [markdown] tags=["solution"]
# **Solution.** $\Phi$ has ones on its diagonal and $q = e^{-\varepsilon^2 h^2}$ off it. Its eigenvectors are
# $(1, 1)$ and $(1, -1)$, with eigenvalues $1 + q$ and $1 - q$. The data is the second eigenvector, so
# $\mathbf{c} = (1, -1) / (1 - q)$. For small $\varepsilon h$ we have $1 - q \approx \varepsilon^2 h^2$, and
# the coefficients grow as $1 / (\varepsilon h)^2$ with opposite signs, just as the slider showed. With
# $\varepsilon h = 0.1$ we expect about 100:

# %% tags=["solution"]
pair = np.array([[0.0], [0.1]])
pair_coefficients = np.linalg.solve(gaussian(distances(pair, pair)), [1, -1])
print(pair_coefficients.round(1))

# %% [markdown]
# **2. The tail (pencil).** Show that the system with a tail has exactly one solution if the kernel is
# conditionally positive definite and $P$ has independent columns. Deduce that readings taken from a plane
# are reproduced exactly, everywhere, by the cubic kernel with a linear tail.

# %% [markdown] tags=["solution"]
# **Solution.** The system is square, so it is enough to show that zero data gives only the zero solution.
# Multiply $\Phi\, \mathbf{c} + P\, \mathbf{b} = 0$ by $\mathbf{c}^T$. The second term is
# $(P^T \mathbf{c})^T \mathbf{b} = 0$, which leaves $\mathbf{c}^T \Phi\, \mathbf{c} = 0$ and so
# $\mathbf{c} = 0$. Then $P\, \mathbf{b} = 0$ gives $\mathbf{b} = 0$. For readings from a plane,
# $\mathbf{c} = 0$ with the plane's own coefficients is one solution, so it is the only one. That holds even
# far outside the square:

# %% tags=["solution"]
plane = rp.interpolate(sites, 1 + sites @ [2, -3], kernel="cubic", smoothing=0)
far_value = plane([[10, 5]])[0]
print(f"{far_value:.6f}, and 1 + 2·10 - 3·5 = 6")

# %% [markdown]
# **3. A crease (code).** Repeat the convergence experiment for $u = \lvert x + y/2 - 0.7 \rvert$, which has a
# crease. Does the quintic kernel still have a higher order than the linear one?


# %% tags=["solution"]
def crease(points):
    return np.abs(points @ [1, 0.5] - 0.7)


crease_orders = {}
for kernel in ("linear", "quintic"):
    fits = [rp.interpolate(x, crease(x), kernel=kernel, smoothing=0) for x in map(scatter, counts)]
    misses = [rms(each(inner) - crease(inner)) for each in fits]
    crease_orders[kernel] = np.polyfit(np.log(spacings), np.log(misses), 1)[0]
    print(f"{kernel}: order {crease_orders[kernel]:.1f}")

# %% [markdown] tags=["solution"]
# **Solution.** No: both have fallen to 1.5 or a little more. Any interpolant rounds off the crease, making
# an error of size $h$ in a strip of width $h$, and so an RMS error of $\sqrt{h^2 \cdot h} = h^{3/2}$. The
# rougher of the field and the kernel sets the order.

# %% [markdown]
# **4. One sensor's influence (code).** The interpolant is linear in the readings, so
# $s(x) = \sum_j w_j(x)\, u_j$, where $w_j$ interpolates a 1 at site $j$ and 0 at the others. Draw $w_j$ of
# the most central site for the cubic kernel. That kernel grows with distance. Does a sensor's influence?

# %% tags=["solution"]
central = distances(np.array([[0.5, 0.5]]), sites).argmin()
influence = rp.interpolate(sites, np.eye(site_count)[central], kernel="cubic", smoothing=0)(grid)
far_influence = np.abs(influence[distances(grid, sites)[:, central] > 0.4]).max()
print(f"largest influence farther than 0.4 from the sensor: {far_influence:.3f}")
show.fields({"Influence of one sensor": influence}, (axis, axis), sites=sites, label="w", limits=(-1, 1))
plt.show()

# %% [markdown] tags=["solution"]
# **Solution.** It doesn't. The growing kernels cancel, and the influence dies away within a few spacings,
# changing sign as it goes. This is why dropping all but the nearest sites, as `neighbors` does, costs so
# little, and it is the idea behind the sparse method of lesson 3.

# %% [markdown]
# Next: [2. Shape and conditioning](02_shape_and_conditioning.ipynb).
