# %% [markdown]
# # 3. Kansa collocation
#
# So far the interpolant has passed through readings. Now suppose that there are no readings inside the
# domain, only a law that the field obeys and its values on the edge. **Can a cloud of points, with no mesh to
# join them, solve a partial differential equation?** It can, and the matrices that do it are the ones that
# lessons 5 to 7 will learn from data.
#
# By the end of this lesson you will be able to
#
# - turn a steady PDE and its boundary condition into one linear system;
# - build the matrix $H$ that advances a field by one time step;
# - read from the eigenvalues of $H$ whether a run will blow up, and why;
# - trade the dense matrices for sparse ones, and judge both against finite elements.
#
# You need [lesson 1](01_rbf_interpolation.ipynb), the condition number from
# [lesson 2](02_shape_and_conditioning.ipynb), and to have met the heat equation.

# %% tags=["parameters"]
node_count = 150  # nodes in the disk, for everything built by hand
shape = 3.0  # of the Gaussian kernel
layouts = 100  # random layouts whose stability is tested
largest_count = 6400  # most unknowns in the comparison with finite elements
seed = 0

# %%
import matplotlib.pyplot as plt
import numpy as np
from scipy.spatial.distance import cdist

import rbfpde_lib as rp
from rbfpde_lib import show

show.check_parameters()
show.style()
rng = np.random.default_rng(seed)

# %% [markdown]
# Here is all the geometry that we shall need. A domain $\Omega$ is a list of **nodes**: interior ones, where
# we enforce the equation, and boundary ones, where we enforce the boundary condition. A hole or a corner
# only changes the list.

# %%
disk, annulus = rp.Disk(1.0), rp.Annulus(0.3, 1.0)
plate = rp.Polygon(
    [(-1, -1), (1, -1), (1, 0), (0, 1), (-1, 1)], holes=[[(-0.5, -0.5), (0.3, -0.5), (-0.5, 0.3)]]
)
_, row = plt.subplots(1, 3, figsize=(9, 2.9), sharey=True)
for plot, domain in zip(row, (disk, annulus, plate), strict=True):
    plot.plot(*domain.nodes(node_count).interior.T, ".", label="interior")
    plot.plot(*domain.nodes(node_count).boundary.T, "s", markersize=3.5, label="boundary")
    plot.set(title=type(domain).__name__, xlabel="x", aspect="equal")
row[0].set_ylabel("y")
plot.legend(loc="upper left", bbox_to_anchor=(0.8, 1))
plt.show()

# %% [markdown]
# ## A steady equation
#
# We start with Poisson's equation on the disk: $\mathcal{L} u = f$ inside, with
# $\mathcal{L} u = u_{xx} + u_{yy}$, and $u = g$ on the rim. This operator is the **Laplacian**, also written
# $\nabla^2 u$, and a given boundary value is a **Dirichlet** condition. Think of $u$ as the settled
# temperature of a plate that loses heat at the rate $f$. To test a solver, work backwards: invent a
# solution, and differentiate it to find the $f$ and $g$ that produce it. In this **manufactured solution**
# the Laplacian multiplies the ripple by $-(2^2 + 3^2)$ and removes the saddle $x^2 - y^2$ altogether.


# %%
def ripple(points):
    return np.sin(2 * points[:, 0] + 0.3) * np.cos(3 * points[:, 1])


def exact(points):
    return ripple(points) + points[:, 0] ** 2 - points[:, 1] ** 2


def rms(errors):
    return np.sqrt(np.mean(errors**2))


# %% [markdown]
# Kansa's idea is to look for the solution among the functions of lesson 1, with one kernel on each of the $N$
# nodes. A linear operator passes through the sum, and lands on the kernels, which we can differentiate:
#
# $$
# s(x) = \sum_j c_j\, \phi\big(\varepsilon \lVert x - x_j \rVert\big), \qquad
# \mathcal{L} s(x) = \sum_j c_j\, \mathcal{L} \phi\big(\varepsilon \lVert x - x_j \rVert\big).
# $$
#
# In the plane, the Laplacian of a function of the distance $r$ is its second derivative plus $1/r$ times its
# first. For the Gaussian that gives
#
# $$
# \mathcal{L}\, e^{-\varepsilon^2 r^2}
# = 4 \varepsilon^2 \big(\varepsilon^2 r^2 - 1\big)\, e^{-\varepsilon^2 r^2}.
# $$
#
# Write $\Phi_{\mathcal{L}}$ for the matrix of these values, laid out like $\Phi$. With $N$ coefficients we
# can't make $\mathcal{L} s = f$ everywhere, but we can at $N$ places. That is called **collocation**.


# %%
def gaussian(points, centres):
    return np.exp(-(shape**2) * cdist(points, centres, "sqeuclidean"))


def gaussian_laplacian(points, centres):
    squared = shape**2 * cdist(points, centres, "sqeuclidean")
    return 4 * shape**2 * (squared - 1) * np.exp(-squared)


# %% [markdown]
# The obvious first try is to enforce the equation at every node:
# $\Phi_{\mathcal{L}}\, \mathbf{c} = \mathbf{f}$. Compare how well it satisfies the equation with how close
# it comes to the solution.

# %%
nodes = disk.nodes(node_count)
x, inner = nodes.points, len(nodes.interior)  # the interior nodes come first
Phi, Phi_L, f = gaussian(x, x), gaussian_laplacian(x, x), -13 * ripple(x)
c_loose = np.linalg.solve(Phi_L, f)
loose_residual, loose_error = rms(Phi_L @ c_loose - f), rms(Phi @ c_loose - exact(x))
print(f"residual of the equation {loose_residual:.0e}, error of the solution {loose_error:.2f}")

# %% [markdown]
# The equation holds to rounding, and the answer is wrong. It has to be: adding any function with zero
# Laplacian, such as our saddle, leaves $f$ unchanged, so nothing in that system could know of the saddle.
# Only the boundary values do. The cure is to give the boundary nodes' rows a different job, that of plain
# interpolation. Marking the interior and the boundary rows by subscripts,
#
# $$
# \begin{pmatrix} (\Phi_{\mathcal{L}})_{\text{int}} \cr \Phi_{\text{bdy}} \end{pmatrix} \mathbf{c}
# = \begin{pmatrix} \mathbf{f}_{\text{int}} \cr \mathbf{g} \end{pmatrix}.
# $$
#
# This is **Kansa's method**. The library's `rp.solve` reads the equation as text, and builds the same thing
# when we name a kernel and switch off the polynomial tail.

# %%
A = np.vstack([Phi_L[:inner], Phi[inner:]])
c = np.linalg.solve(A, np.r_[f[:inner], exact(nodes.boundary)])

kansa = {"kernel": "gaussian", "shape": shape, "degree": -1}
poisson = {"boundary": lambda t, p: exact(p), "forcing": {"f": lambda t, p: -13 * ripple(p)}}
solved = rp.solve("u_xx + u_yy = f", nodes=nodes, **poisson, **kansa)
steady_gap, steady_error = np.abs(solved.u.values - Phi @ c).max(), rms(Phi @ c - exact(x))
print(f"by hand against the library: {steady_gap:.0e}; error of the solution {steady_error:.4f}")

# %% [markdown]
# Here are both attempts beside the solution. Look for what the first one missed.

# %%
fine = disk.nodes(2000).points
basis = gaussian(fine, x)
panels = {"Exact": exact(fine), "No boundary rows": basis @ c_loose, "Kansa": basis @ c}
show.fields(panels, fine, limits=(-2, 2))
plt.show()

# %% [markdown]
# The middle picture has the ripple and lacks the saddle. With its boundary rows, the method is right to about
# one percent, and its answer is a formula, which we have just evaluated between the nodes. One thing
# was lost on the way: the mixed matrix isn't symmetric, so lesson 1's proof of solvability no longer applies.
#
# ## Stepping in time
#
# Now let the temperature change, by the heat equation $u_t = \mathcal{L} u$ with the rim held at zero. It is
# handier to work with the values $\mathbf{u}$ at the nodes than with coefficients. To get the Laplacian of
# those values, interpolate them, $\mathbf{c} = \Phi^{-1} \mathbf{u}$, and differentiate the interpolant:
#
# $$
# D = \Phi_{\mathcal{L}}\, \Phi^{-1}, \qquad D\, \mathbf{u} \approx \mathcal{L} u \text{ at the nodes}.
# $$
#
# This **differentiation matrix** turns the PDE into ordinary differential equations, one for each interior
# node. Write $\mathbf{u}^n$ for the values after $n$ time steps of length $\Delta t$, and call it a
# **frame**. Euler's method takes the **explicit** step
# $\mathbf{u}^{n+1} = \mathbf{u}^n + \Delta t\, D\, \mathbf{u}^n$, and the boundary nodes are simply told
# their values. Both go into one formula,
#
# $$
# \mathbf{u}^{n+1} = H\, \mathbf{u}^n + \mathbf{g}^{n+1},
# $$
#
# where $H$ has the rows of $I + \Delta t\, D$ at interior nodes and rows of zeros at boundary nodes, and
# $\mathbf{g}$ holds the boundary values, padded with zeros. This is the scheme of Saha and Mukhopadhyay ("A
# Deep Learning Approach for Predicting Spatiotemporal Dynamics from Sparsely Observed Data"), who don't know
# $\mathcal{L}$ and put a neural network in the place of `gaussian_laplacian`.

# %%
D = Phi_L @ np.linalg.inv(Phi)


def step_matrix(dt):
    H = np.eye(len(x)) + dt * D
    H[inner:] = 0
    return H


def run(H, u, steps):
    frames = [u]
    for _ in range(steps):
        frames.append(H @ frames[-1])
    return np.array(frames)


# %% [markdown]
# We start from a warm spot, and check the matrix and a run of it against the library. The library's $H$ has
# zeros in the boundary nodes' columns as well, since it takes their values from $\mathbf{g}$, so we compare
# the other columns.

# %%
from rbfpde_lib.equations.system import System
from rbfpde_lib.rbf.collocation import Scheme


def spot(points):
    return np.exp(-6 * ((points - [0.3, 0.1]) ** 2).sum(axis=1)) * (1 - (points**2).sum(axis=1))


heat, t = "u_t = u_xx + u_yy", 0.002 * np.arange(51)
library_H = System.on(heat, nodes, 0.0, scheme=Scheme(**kansa)).step_matrix(0.002)
stepped = rp.solve(heat, spot, t, nodes=nodes, boundary=0, stepper="explicit", **kansa).u.values
matrix_gap = np.abs(library_H - step_matrix(0.002))[:, :inner].max()
run_gap = np.abs(stepped - run(step_matrix(0.002), spot(x), 50)).max()
print(f"by hand against the library: {matrix_gap:.0e} in H, {run_gap:.0e} after a run")

# %% [markdown]
# It works, so let us be impatient and double the step. Heat only spreads and fades, and neither picture
# should ever get darker. Watch the right one.

# %%
careful, hasty = run(step_matrix(0.002), spot(x), 138)[::2], run(step_matrix(0.004), spot(x), 69)
hasty_peak = np.abs(hasty[-1]).max()
print(f"largest final value: {np.abs(careful[-1]).max():.2f} with Δt = 0.002, {hasty_peak:.2f} with 0.004")
to_fine = basis @ np.linalg.inv(Phi)
panels = {"Δt = 0.002": careful @ to_fine.T, "Δt = 0.004": hasty @ to_fine.T}
show.movie(panels, fine, 0.004 * np.arange(70), frames=24, limits=(-0.5, 0.5))

# %% [markdown]
# For a while the two runs agree. Then a pattern as fine as the nodes rises out of nothing, changes sign at
# every step, and swamps the solution.
#
# ## The spectrum of H
#
# After $n$ steps the field is $H^n \mathbf{u}^0$, so eigenvalues decide its fate. Let $\mu_k$ and
# $\mathbf{v}_k$ be the eigenvalues and eigenvectors of the interior rows and columns of $D$. Each step
# multiplies the share of $\mathbf{v}_k$ in the field by an eigenvalue of $H$:
#
# $$
# \mathbf{u}^0 = \sum_k a_k \mathbf{v}_k \quad \Longrightarrow \quad
# \mathbf{u}^n = \sum_k a_k\, (1 + \Delta t\, \mu_k)^n\, \mathbf{v}_k .
# $$
#
# The run decays from every start exactly when all the factors $1 + \Delta t\, \mu_k$ lie inside the unit
# circle of the complex plane. Square the modulus, and that condition reads
#
# $$
# \Delta t < \frac{-2 \operatorname{Re} \mu_k}{\lvert \mu_k \rvert^2} \quad \text{for every } k,
# $$
#
# which is $\Delta t < 2 / \lvert \mu_k \rvert$ for a real, negative eigenvalue. We can check $D$ on the way:
# the slowest mode of a true disk decays at the rate $5.783$, the square of the first zero of the Bessel
# function $J_0$.

# %%
mu = np.linalg.eigvals(D[:inner, :inner])
slowest, dt_limit = mu.real.max(), np.min(-2 * mu.real / np.abs(mu) ** 2)
print(f"eigenvalues of D from {slowest:.2f} to {mu.real.min():.0f}; stable for Δt < {dt_limit:.4f}")

# %% [markdown]
# The slowest rate is right to 1%. The limit falls between our two steps, and is set by the fastest mode,
# a wiggle that the true solution forgets at once, and the warm spot holds only a trace of it. That is why
# the trouble was slow to show. Move the slider and ask: **where do the eigenvalues leave the circle, and
# what does the run do just then?**


# %%
def spectrum(dt=0.004):
    factors = np.linalg.eigvals(step_matrix(dt)[:inner, :inner])
    _, (left, right) = plt.subplots(1, 2, figsize=(8, 3))
    left.add_patch(plt.Circle((0, 0), 1, color="0.9"))
    left.plot(factors.real, factors.imag, ".")
    left.set(xlim=(-2, 1.2), ylim=(-1.2, 1.2), aspect="equal", xlabel="real part", ylabel="imaginary part")
    left.set_title(f"Eigenvalues of H: largest modulus {np.abs(factors).max():.2f}")
    right.semilogy(np.abs(run(step_matrix(dt), spot(x), 100)).max(axis=1))
    right.set(ylim=(1e-2, 1e3), xlabel="step n", ylabel="largest |u|", title=f"The run with Δt = {dt:g}")


show.slider(spectrum, dt=[0.001, 0.002, 0.003, 0.0035, 0.0037, 0.0038, 0.004, 0.0045, 0.005])

# %% [markdown]
# They leave through $-1$, which is the change of sign that we saw, and the run then ends in a straight line
# whose slope is set by the largest modulus. The limit is a harsh one. A Laplacian's largest eigenvalue grows
# as $1/h^2$ with the spacing $h$, so halving the spacing takes four times the steps.
#
# One cure is to evaluate the Laplacian at the *new* time:
# $\mathbf{u}^{n+1} = \mathbf{u}^n + \Delta t\, D\, \mathbf{u}^{n+1}$. This **implicit** step costs a linear
# solve. Its factors are $1 / (1 - \Delta t\, \mu_k)$, inside the circle for every $\Delta t$ as long as
# $\operatorname{Re} \mu_k < 0$. We try a step five times the one that failed. By default `rp.solve` chooses
# its own steps, explicit or implicit, to meet a tolerance, so it can be our reference.

# %%
implicit = np.linalg.inv(np.eye(inner) - 0.02 * D[:inner, :inner])
cured = run(implicit, spot(nodes.interior), 12)[-1]
reference = rp.solve(heat, spot, [0.24], nodes=nodes, boundary=0, **kansa).u.values[0, :inner]
implicit_error = rms(cured - reference) / rms(reference)
print(f"twelve implicit steps to t = 0.24: largest value {cured.max():.3f}, error {implicit_error:.0%}")

# %% [markdown]
# Stable is not the same as accurate, but now accuracy alone decides the step.
#
# There is a worse instability, which no small step cures. The true Laplacian has only negative eigenvalues,
# but $D$ isn't symmetric and makes no such promise. If one $\mu_k$ has a positive real part, the ordinary
# differential equations themselves grow. Our lattice was safe. Sensors don't stand on a lattice, so we throw
# the interior nodes at random, and count the layouts with a growing mode: first in the whole disk, then
# keeping half a spacing clear of the rim.


# %%
def growth_rate(interior):
    points = np.vstack([interior, nodes.boundary])
    D = gaussian_laplacian(points, points) @ np.linalg.inv(gaussian(points, points))
    return np.linalg.eigvals(D[:inner, :inner]).real.max()


growing = {}
for name, region in {"anywhere": disk, "clear of the rim": rp.Disk(1 - nodes.spacing / 2)}.items():
    growing[name] = np.mean([growth_rate(region.sample(inner, rng)) > 0 for _ in range(layouts)])
    print(f"random nodes {name}: {growing[name]:.0%} of the layouts have a growing mode")

# %% [markdown]
# Several layouts in a hundred blow up whatever the step, and the trouble comes from interior nodes close to
# the rim. Keeping clear of it cures them here, but that is an observation and no theorem. On new nodes, look
# at the spectrum before you trust a long run.
#
# ## Local stencils: RBF-FD
#
# Kansa's matrices are dense, so memory grows as $N^2$ and work as $N^3$, and $\Phi$ gets ever worse
# conditioned. Yet a derivative is a local thing. So let each node interpolate only its nearest neighbours,
# and differentiate that small interpolant. Transposing $D = \Phi_{\mathcal{L}} \Phi^{-1}$ gives
# $\Phi D^T = \Phi_{\mathcal{L}}^T$, so a node's row $\mathbf{w}$ of $D$ solves a system with the
# interpolation matrix, $\Phi \mathbf{w} = \mathcal{L} \phi$. With a polynomial tail, as in lesson 1, that
# becomes
#
# $$
# \begin{pmatrix} \Phi & P \cr P^T & 0 \end{pmatrix}
# \begin{pmatrix} \mathbf{w} \cr \boldsymbol{\gamma} \end{pmatrix}
# = \begin{pmatrix} \mathcal{L} \phi \cr \mathcal{L} p \end{pmatrix},
# $$
#
# where the right side holds the Laplacian of each kernel and each monomial at the node, and
# $\boldsymbol{\gamma}$ is thrown away. The lower rows say that the weights differentiate polynomials exactly,
# which is how finite differences are made. Hence the name **RBF-FD**, and the name **stencil** for the
# neighbours. We use the cubic kernel, which has no shape to tune and has the Laplacian $9r$, with a quadratic
# tail on 12 scattered nodes.

# %%
from rbfpde_lib.rbf.stencils import derivative_weights

near = np.vstack([[0, 0], rp.Disk(0.1).sample(11, rng)])  # the node itself is at the origin
P = np.column_stack([np.ones(12), near, near.prod(axis=1), near**2])  # 1, x, y, xy, x², y²
system = np.block([[cdist(near, near) ** 3, P], [P.T, np.zeros((6, 6))]])
w = np.linalg.solve(system, np.r_[9 * np.linalg.norm(near, axis=1), 0, 0, 0, 0, 2, 2])[:12]

d_xx, d_yy = derivative_weights(near[:1], near, [(0, 0), (1, 1)], kernel="cubic", degree=2, neighbors=12)
stencil_gap = np.abs((d_xx + d_yy).toarray() - w).max() / np.abs(w).max()
stencil_value, true_value = w @ exact(near), -13 * ripple(near)[0]
print(
    f"by hand against the library: {stencil_gap:.0e}; Laplacian {stencil_value:.2f}, truly {true_value:.2f}"
)

# %% [markdown]
# Twelve values give the Laplacian to within a tenth, and a tail of higher degree on more nodes does far
# better. Doing this at every node gives a sparse $D$, and all else stays as it was. This is what `rp.solve`
# does when no kernel is named, with the kernel $r^5$ and a tail of degree four. Here it solves the wave
# equation on the annulus, with more nodes than we would care to give Kansa's method. The outer rim is held
# at zero. The inner one has zero slope, a **Neumann** condition. Watch the sign of the wave that each rim
# sends back.


# %%
def pulse(points):
    return np.exp(-60 * ((points - [0.65, 0]) ** 2).sum(axis=1))


rims = [rp.Neumann(0, where=lambda p: np.linalg.norm(p, axis=1) < 0.5), rp.Dirichlet(0)]
waves = rp.solve(
    "u_tt = u_xx + u_yy", pulse, np.linspace(0, 1.1, 23), domain=annulus, boundary=rims, nodes=3000
)
ring = np.column_stack([waves.x, waves.y])
show.movie({"A pulse in a ring": waves.u}, ring, waves.t, domain=annulus, limits=(-0.25, 0.25))

# %% [markdown]
# The crest comes back from the inner rim as a crest, and from the outer one as a trough.
#
# ## Against finite elements
#
# The established way to solve a PDE on an odd shape is to cut it into triangles and use a polynomial on
# each. Lesson 4 derives that method. Here we borrow it from scikit-fem, with polynomials of degree 1, 2 and
# 4, and give it our Poisson problem. Each method is scored at the same random points, against its number of
# unknowns.

# %%
import skfem
from skfem.models import laplace

probes = rp.Disk(0.9).sample(500, rng)


def finite_elements(element, refinements):
    basis = skfem.Basis(skfem.MeshTri.init_circle(refinements), element)
    load = skfem.LinearForm(lambda v, at: 13 * np.sin(2 * at.x[0] + 0.3) * np.cos(3 * at.x[1]) * v)
    fixed = {"x": exact(basis.doflocs.T), "D": basis.get_dofs()}  # only the boundary's values are read
    u = skfem.solve(*skfem.condense(laplace.assemble(basis), load.assemble(basis), **fixed))
    return basis.N, rms(basis.probes(probes.T) @ u - exact(probes))


# %%
def collocation(count, **scheme):
    nodes = disk.nodes(count)
    u = rp.solve("u_xx + u_yy = f", nodes=nodes, at=probes, **poisson, **scheme).u.values
    return len(nodes.points), rms(u - exact(probes))


counts, finest = np.geomspace(100, largest_count, 4), round(np.log2(largest_count / 2) / 2)
curves = {"Kansa": [collocation(count, kernel="gaussian", shape=2.0) for count in (40, 80, 160, 320)]}
curves["RBF-FD"] = [collocation(count) for count in counts]
for degree, element in {1: skfem.ElementTriP1(), 2: skfem.ElementTriP2(), 4: skfem.ElementTriP4()}.items():
    curves[f"elements of degree {degree}"] = [
        finite_elements(element, finest - degree // 2 - k) for k in (3, 2, 1, 0)
    ]

# %%
orders = {}
for (name, curve), marker in zip(curves.items(), "Dosv^", strict=True):
    unknowns, errors = np.transpose(curve)
    orders[name] = -2 * np.polyfit(np.log(unknowns), np.log(errors), 1)[0]
    plt.loglog(unknowns, errors, marker=marker, label=f"{name}: order {orders[name]:.1f}")
    print(f"{name}: error {errors[-1]:.0e} with {unknowns[-1]:.0f} unknowns")
plt.gca().set(xlabel="unknowns", ylabel="RMS error")
plt.legend(loc="upper left", bbox_to_anchor=(1, 1))
plt.show()

# %% [markdown]
# Kansa's curve bends downwards, as the Gaussian's did in lesson 1, so the order in its label is only an
# average. With some 300 unknowns it is about as accurate as quadratic elements with 8,000. It can't go on
# like that, because at a fixed shape more nodes soon ruin the conditioning. RBF-FD can go on, at fourth
# order, and beats the linear and quadratic elements.
#
# It loses to the elements of degree 4, which have the same polynomials and gain one more order. So accuracy
# alone is no reason to give up a mesh. Our reason is that sensors don't come with one: collocation works on
# the points that we are given, in any dimension.
#
# ## Recap
#
# - Collocation enforces the equation at interior nodes, and the boundary condition at boundary nodes.
# - $D = \Phi_{\mathcal{L}} \Phi^{-1}$ takes values to derivatives, and $H$ takes one frame to the next.
# - A run is stable if the eigenvalues of $H$ lie inside the unit circle. A shorter or implicit step cures
#   those that leave through $-1$. Those of a growing mode need better nodes.
# - RBF-FD builds $D$ from small stencils. It gives up spectral accuracy and gains a sparse matrix.
#
# ## Limits
#
# All our solutions were smooth. At a shock, or at a corner that juts into the domain, the high orders are
# lost. Collocation doesn't conserve mass or energy exactly, so long runs without diffusion need a little
# damping, which `rp.solve` adds. And eigenvalues tell only the long run: an unsymmetric $H$ can amplify a
# field for a while before it decays. [The manual](../docs/solving.md) lists the solver's options and limits.
#
# ## Exercises
#
# **1. The price of resolution (pencil and code).** On a line, the usual stencil for $u_{xx}$ has the weights
# $(1, -2, 1) / h^2$. Apply it to the zigzag $u_j = (-1)^j$, and find the longest stable Euler step. What is
# it for $u_{xx} + u_{yy}$ on a square lattice? Compare with Kansa's method at two spacings, keeping
# $\varepsilon h$ fixed.

# %% [markdown] tags=["solution"]
# **Solution.** The zigzag is an eigenvector with $\mu = -4 / h^2$, so $\Delta t < h^2 / 2$. In the plane a
# chessboard gets that from each axis, so $\Delta t < h^2 / 4$. Kansa's limit also goes as $h^2$, and is about
# half as long. It differentiates the chessboard almost exactly, and the exact eigenvalue is $-2 \pi^2 / h^2$.

# %% tags=["solution"]
lattice_limits = []
for h in (0.1, 0.05):
    scheme = Scheme(kernel="gaussian", shape=0.6 / h, degree=-1)
    H = System.on(heat, rp.Box([(0, 1), (0, 1)]).nodes_at(h), 0.0, scheme=scheme).step_matrix(1.0)
    lattice_limits.append(2 / np.abs(np.linalg.eigvals(H) - 1).max() / h**2)
    print(f"h = {h}: stable for Δt < {lattice_limits[-1]:.2f} h²")

# %% [markdown]
# **2. Waves (pencil and code).** For $u_{tt} = \mathcal{L} u$, the central difference in time gives
# $\mathbf{u}^{n+1} = 2 \mathbf{u}^n - \mathbf{u}^{n-1} + \Delta t^2 D\, \mathbf{u}^n$. Try
# $\mathbf{u}^n = z^n \mathbf{v}_k$. For which $\mu_k$ and $\Delta t$ does no solution grow? Does our $D$
# qualify?

# %% [markdown] tags=["solution"]
# **Solution.** The factor obeys $z + 1/z = 2 + \Delta t^2 \mu_k$. Its two values multiply to 1, so one is
# outside the circle unless both are on it. Then $z + 1/z$ is real and between $-2$ and 2. So we need a
# *real*, negative $\mu_k$, and $\Delta t < 2 / \sqrt{\lvert \mu_k \rvert}$, a limit that shrinks only as $h$.
# But a small imaginary part, harmless for heat, makes a wave grow at any step. Our $D$ has one, and a learned
# operator may too.

# %% tags=["solution"]
z = np.array([np.roots([1, -2 - 0.02**2 * each, 1]) for each in mu])
wave_growth = np.abs(z).max() - 1
print(f"largest imaginary part {mu.imag.max():.2f}; with Δt = 0.02 a mode grows {wave_growth:.2%} a step")

# %% [markdown]
# **3. Another kind of row (code).** Solve the Poisson problem by hand again, but on the right half of the
# rim give the outward slope $\partial u / \partial n$ and not the value. Lesson 1 has the Gaussian's
# gradient, and `nodes.normals` holds the outward directions.

# %% tags=["solution"]
rim, normals = nodes.boundary, nodes.normals
slope_rows = -2 * shape**2 * np.einsum("ijk,ik->ij", rim[:, None] - x, normals) * Phi[inner:]
slopes = (exact(rim + 1e-6 * normals) - exact(rim - 1e-6 * normals)) / 2e-6
right_half = rim[:, 0] > 0
A_mixed = np.vstack([Phi_L[:inner], np.where(right_half[:, None], slope_rows, Phi[inner:])])
c_mixed = np.linalg.solve(A_mixed, np.r_[f[:inner], np.where(right_half, slopes, exact(rim))])
mixed_error = rms(Phi @ c_mixed - exact(x))
print(f"error {mixed_error:.3f}, against {steady_error:.4f} with values all round")

# %% [markdown] tags=["solution"]
# **Solution.** Only the rows change. The error is much larger, because a slope is least accurate at the edge
# of the nodes, just where we now rely on it. The library does better by adding a *ghost* node outside each
# such boundary node, so that the equation can hold there as well as the condition.

# %% [markdown]
# **4. The ring at rest (pencil and code).** Lessons 6 and 12 hold both rims of the annulus at
# $0.2 \sin\theta$, in polar coordinates $(r, \theta)$. Find the steady temperature in the form
# $(a r + b / r) \sin\theta$, and test `rp.solve`.

# %% [markdown] tags=["solution"]
# **Solution.** Both terms have zero Laplacian. The rims at $r = 1$ and $r = 0.3$ ask for $a + b = 0.2$ and
# $0.3\, a + b / 0.3 = 0.2$, so $a = 0.2 / 1.3$ and $b = 0.3\, a$.

# %% tags=["solution"]
rest = rp.solve("u_xx + u_yy = 0", domain=annulus, boundary=lambda t, p: 0.2 * p[:, 1] / np.hypot(*p.T))
r = np.hypot(rest.x, rest.y)
ring_error = rms((rest.u - 0.2 / 1.3 * (r + 0.3 / r) * rest.y / r).values)
print(f"error {ring_error:.0e} on {rest.sizes['site']} nodes")

# %% [markdown]
# Next: [4. Truth and sensors](04_truth_and_sensors.ipynb), where we make the data to learn from.
