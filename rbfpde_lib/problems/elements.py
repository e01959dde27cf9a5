"""Finite elements of high degree on a plane domain, and the Laplacian's modes in them."""

from collections.abc import Callable

import numpy as np
import scipy.linalg
import skfem
from scipy import sparse
from scipy.spatial import Delaunay, KDTree
from skfem.helpers import dot, grad

from rbfpde_lib.data.layout import Array
from rbfpde_lib.rbf.domains import Domain

DEGREE = 4
LAYER = 0.35  # the thickness of the cells on the boundary, in cell widths
NODE_LIMITS = (200, 8000)  # the modes are dense: time grows as the cube of the nodes


class Elements:
    """Quartic triangles, just over ``nodes`` nodes, bent to the boundary and thin there if ``layer``."""

    def __init__(self, domain: Domain, nodes: int, *, layer: bool = False) -> None:
        if domain.dimension != 2:
            raise ValueError(f"The finite-element problems need a domain in the plane, not {domain}.")
        if not NODE_LIMITS[0] <= nodes <= NODE_LIMITS[1]:
            raise ValueError(f"nodes must be between {NODE_LIMITS[0]} and {NODE_LIMITS[1]}; got {nodes}.")
        widths = DEGREE * np.sqrt(domain.volume / nodes) * 0.98 ** np.arange(-35, 100)
        meshes = (_triangulate(domain, width, layer) for width in widths)
        self.straight = next(
            m for m in meshes if DEGREE * (DEGREE * m.nelements + len(m.boundary_facets())) >= 2 * nodes
        )
        self.basis = skfem.Basis(_curve(self.straight, domain), skfem.ElementTriP4(), intorder=2 * DEGREE)
        self.points: Array = self.basis.doflocs.T
        self.edge = self.basis.get_dofs().all()
        self.inner = self.basis.complement_dofs(self.edge)
        self.stiffness = skfem.BilinearForm(lambda u, v, _: dot(grad(u), grad(v))).assemble(self.basis)
        self.quadrature: Array = np.asarray(self.basis.global_coordinates()).reshape(2, -1).T
        # Each cell's shape functions and gradients at its quadrature points: (3, cells, points, shapes).
        self.shapes = np.stack([np.stack([f, *f.grad]) for (f,) in self.basis.basis], axis=-1)
        self.cells = self.basis.element_dofs.T

    def load(self, values: Array) -> Array:
        """The integrals of each shape function times ``(quadrature points, k)`` values: ``(nodes, k)``."""
        values = values.reshape(*self.basis.dx.shape, -1) * self.basis.dx[..., None]
        return self.assembly @ (self.shapes[0].mT @ values).reshape(self.cells.size, -1)

    @property
    def assembly(self) -> sparse.csr_array:
        """Adds up the cells' contributions to each node."""
        size = self.cells.size
        return sparse.csr_array((np.ones(size, np.float32), (self.cells.ravel(), np.arange(size))))

    def modes(self, density: Callable[[Array], Array] | None = None) -> tuple[Array, Array]:
        """``-lap(u) = rate * density * u``, zero on the boundary: rates, and orthonormal modes as columns."""
        weight = 1.0 if density is None else density(self.quadrature).reshape(self.basis.dx.shape)
        mass = skfem.BilinearForm(lambda u, v, _: weight * u * v).assemble(self.basis)
        pencil = (matrix[self.inner][:, self.inner].toarray() for matrix in (self.stiffness, mass))
        rates, inner = scipy.linalg.eigh(*pencil)
        modes = np.zeros((len(self.points), len(rates)))
        modes[self.inner] = inner
        return rates, modes

    def harmonic(self, edge_values: Array) -> Array:
        """The solution of ``lap(u) = 0`` with the given values at the boundary nodes."""
        u = np.zeros(len(self.points))
        u[self.edge] = edge_values
        return skfem.solve(*skfem.condense(self.stiffness, np.zeros_like(u), x=u, D=self.edge))

    def probes(self, points: Array) -> sparse.csr_array:
        """The matrix from values at the nodes to values at ``(n, 2)`` points."""
        # scikit-fem can't find points in curved cells: take the straight cell that each is deepest in.
        corners = self.straight.p.T[self.straight.t.T]
        near = KDTree(corners.mean(axis=1)).query(points, k=min(16, len(corners)))[1]
        inverse = np.linalg.inv((corners[:, 1:] - corners[:, :1]).mT)
        local = np.einsum("nkij,nkj->nki", inverse[near], points[:, None] - corners[near, 0])
        best = np.arange(len(points)), np.minimum(local.min(-1), 1 - local.sum(-1)).argmax(axis=1)
        cell, local, mapping = near[best], local[best].T[..., None], self.basis.mapping
        for _ in range(5):  # Newton's method on the curved cell's map
            miss = points.T[..., None] - mapping.F(local, cell)
            local = local + np.einsum("ijnk,jnk->ink", mapping.invDF(local, cell), miss)
        count = self.cells.shape[1]
        weights = np.hstack([self.basis.elem.lbasis(local, i)[0] for i in range(count)])
        rows = np.repeat(np.arange(len(points)), count)
        shape = len(points), len(self.points)
        return sparse.csr_array((weights.ravel(), (rows, self.cells[cell].ravel())), shape)


def _triangulate(domain: Domain, width: float, layer: bool) -> skfem.MeshTri:
    nodes = domain.nodes_at(width)
    vertices, edge, normals, reach = nodes.points, nodes.boundary, nodes.normals, LAYER * width
    if layer:
        # Stepping in from a corner along its bisector goes further, to reach the same depth.
        ring = (
            edge - normals * reach**2 / np.maximum(domain.depth(edge - reach * normals), reach / 2)[:, None]
        )
        core = nodes.interior[domain.depth(nodes.interior) > 2 * reach]
        vertices = np.vstack([edge, ring[domain.depth(ring) > reach / 2], core])
    triangles = Delaunay(vertices).simplices
    corners = vertices[triangles]
    area = np.abs(np.linalg.det(corners[:, 1:] - corners[:, :1]))
    triangles = triangles[(domain.depth(corners.mean(axis=1)) > 0) & (area > 1e-8 * width**2)]
    return skfem.MeshTri(np.ascontiguousarray(vertices.T), np.ascontiguousarray(triangles.T))


def _curve(straight: skfem.MeshTri, domain: Domain) -> skfem.MeshTri2:
    """Moves the middle of each boundary side onto the boundary."""
    mesh = skfem.MeshTri2.from_mesh(straight)
    sides = mesh.boundary_facets()
    middles = mesh.dofs.facet_dofs[0, sides]
    along = np.diff(mesh.p.T[mesh.facets[:, sides]], axis=0)[0]
    across = along[:, ::-1] * [1, -1] / np.linalg.norm(along, axis=1, keepdims=True)
    points = mesh.doflocs.T.copy()
    shift = across * domain.depth(points[middles])[:, None]
    ahead, behind = points[middles] + shift, points[middles] - shift
    points[middles] = np.where((abs(domain.depth(ahead)) < abs(domain.depth(behind)))[:, None], ahead, behind)
    return skfem.MeshTri2(np.ascontiguousarray(points.T), mesh.t)
