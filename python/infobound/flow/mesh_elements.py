"""Linear elements on triangles and tetrahedra."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
lazy from scipy.sparse import csr_array
lazy from scipy.sparse.linalg import spsolve

from .._checks import Floats, Indices
from ..mesh import Mesh, facets_of, outer_facets_of
from .conditions import Well
from .elements import Edges, Elements, Inlet, Stencil, lumped, significant, too_near_boundary


class MeshElements(Elements):
    def __init__(self, mesh: Mesh, active: NDArray[np.bool_] | None) -> None:
        self._mesh, self.dimension = mesh, mesh.dimension
        self.shape, self.node_shape = mesh.shape, (len(mesh.points),)
        self.places = np.arange(mesh.cells) if active is None else np.flatnonzero(active)
        self.members, self.volumes = self.places[:, None], mesh.volumes[self.places]
        self._corners = mesh.elements[self.places]
        self._whole = active is None

    def points(self, nodes: Indices) -> Floats:
        return self._mesh.points[nodes]

    def lattice(self, nodes: Indices) -> Floats:
        return np.asarray(self.points(nodes) / self._spacing)

    def corners(self, elements: Indices) -> Indices:
        return self._corners[elements]

    def edges(self, vertical: Floats, inputs: int) -> Edges:
        first, second = np.triu_indices(self.dimension + 1, 1)
        products = self._gradients[:, first] * self._gradients[:, second]
        products[..., 2:] *= vertical[:, None, None]
        weights = -products.sum(axis=2) * self.volumes[:, None]
        # A right angle gives an edge no conductance.
        kept = np.abs(weights) > 1e-14 * np.abs(products).sum(axis=2) * self.volumes[:, None]
        kept &= np.abs(weights) > 1e-15 * np.abs(weights).max(axis=1, keepdims=True)
        ends = np.sort(
            [self._corners[:, first][kept], self._corners[:, second][kept]], axis=0
        ).astype(np.int64)
        keys, rows = np.unique(ends[0] * self.node_count + ends[1], return_inverse=True)
        matrix = csr_array((weights[kept], (rows, np.nonzero(kept)[0])), shape=(len(keys), inputs))
        return Edges(keys // self.node_count, keys % self.node_count, matrix)

    def face(self, name: str) -> Stencil:
        facets = self._mesh.boundaries[name]
        nearby = self._corners[np.isin(self._corners, facets).sum(axis=1) >= self.dimension]
        present = set(map(tuple, facets_of(nearby).tolist()))
        belongs = np.array([tuple(facet) in present for facet in facets.tolist()])
        if self._whole and not belongs.all():
            raise ValueError(
                f"boundary {name!r} lists {facets[~belongs][0].tolist()}, "
                "which is no element's facet"
            )
        facets = facets[belongs]
        sides = self.points(facets[:, 1:]) - self.points(facets[:, :1])
        normals = sides[:, 0] if self.dimension == 2 else np.cross(sides[:, 0], sides[:, 1]) / 2
        return lumped(facets, np.linalg.norm(normals, axis=1))

    def top(self) -> tuple[Indices, Indices, Floats]:
        if self.dimension == 3:
            raise ValueError(
                "a tetrahedral mesh has no top; name that boundary, and give it inflow= or leaky="
            )
        return super().top()

    def interpolation(self, point: Sequence[float]) -> Stencil:
        if len(point) != self.dimension:
            raise ValueError(f"the point {point} needs {self.dimension} coordinates on this mesh")
        offsets = np.asarray(point) - self.points(self._corners[:, 0])
        weights = np.einsum("eij,ej->ei", self._gradients, offsets)
        weights[:, 0] += 1
        element = np.argmax(weights.min(axis=1))
        if weights[element].min() < -1e-8:
            raise ValueError(
                f"the point {point} is outside the mesh's active cells; check its units"
            )
        return significant(self._corners[element], weights[element])

    def simplices(self) -> tuple[Indices, Indices]:
        return self._corners, np.arange(self.count)

    def in_simplex(self, point: Sequence[float]) -> Stencil:
        return self.interpolation(point)

    def inlets(self, well: Well, name: str) -> list[Inlet]:
        if self.dimension == 3:
            raise ValueError(
                "wells need a grid or a triangle mesh; "
                "in a tetrahedral mesh, make the bore a boundary"
            )
        nodes = self.interpolation(well.point)
        if np.isin(nodes.indices, self._outer_nodes).any():
            raise too_near_boundary(name)
        shares = np.zeros(self.count)
        for node, weight in zip(*nodes, strict=True):
            around = (self._corners == node).any(axis=1)
            shares += weight * around / around.sum()
        elements = np.flatnonzero(shares)
        return [
            Inlet(
                nodes,
                Stencil(elements, shares[elements]),
                self._apparent_distances(well, nodes).take,
            )
        ]

    def _apparent_distances(self, well: Well, loaded: Stencil) -> Floats:
        """From a uniform solve on the nearest nodes, with the true log r imposed beyond them."""
        tails, heads, weights = self.edges(np.ones(self.count), self.count)
        conductance = np.ravel(weights.sum(axis=1))
        stiffness = csr_array(
            (
                np.r_[conductance, conductance, -conductance, -conductance],
                (np.r_[tails, heads, tails, heads], np.r_[tails, heads, heads, tails]),
            ),
            shape=(self.node_count,) * 2,
        )
        distance = np.linalg.norm(self._mesh.points - well.point, axis=1)
        inner = np.setdiff1d(
            np.intersect1d(np.argsort(distance)[:1000], self._corners), self._outer_nodes
        )
        inner = np.union1d(inner, loaded.indices)
        known = np.log(np.maximum(distance, 1e-300))
        known[inner] = 0
        load = np.zeros(self.node_count)
        load[loaded.indices] = -2 * math.pi * loaded.weights
        known[inner] = spsolve(
            stiffness[inner][:, inner].tocsc(), (load - stiffness @ known)[inner]
        )
        return np.asarray(np.exp(known))

    @cached_property
    def _gradients(self) -> Floats:
        """Of each element's barycentric coordinates: (element, corner, axis)."""
        sides = self.points(self._corners[:, 1:]) - self.points(self._corners[:, :1])
        later = np.linalg.inv(sides).transpose(0, 2, 1)
        return np.concatenate([-later.sum(axis=1, keepdims=True), later], axis=1)

    @cached_property
    def _spacing(self) -> Floats:
        return np.asarray(
            np.median(np.ptp(self.points(self._corners[:: 1 + self.count // 999]), axis=1), axis=0)
        )

    @cached_property
    def _outer_nodes(self) -> Indices:
        return np.unique(outer_facets_of(self._corners))
