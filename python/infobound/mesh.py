"""Meshes of triangles or tetrahedra."""

import itertools
import math
import os
from collections.abc import Callable, Mapping
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from . import _checks
from ._checks import Floats, Indices
from .grid import MOST_LENGTH, Grid
lazy from . import mesh_files

type Boundary = ArrayLike | Callable[[Floats], ArrayLike]


class Mesh:
    """Triangles in two dimensions, or tetrahedra in three. Each is one cell of a field.

    Args:
        points: the nodes, of shape (nodes, dimension).
        elements: each cell's nodes, counted from 0, of shape (cells, dimension + 1).
        boundaries: by name, either facets as rows of nodes, or a function that is given the centres
            of the outer facets, of shape (facets, dimension), and says which belong.

    >>> corners = [[0, 0], [1, 0], [1, 1], [0, 1]]
    >>> Mesh(corners, [[0, 1, 2], [0, 2, 3]], {"west": lambda x: x[:, 0] == 0})
    <Mesh: 2 triangles on 4 nodes; boundaries 'west'>
    """

    def __init__(
        self,
        points: ArrayLike,
        elements: ArrayLike,
        boundaries: Mapping[str, Boundary] | None = None,
    ) -> None:
        self.points = _checks.frozen(_checks.finite(points, "the mesh's points").copy())
        if self.points.ndim != 2 or self.points.shape[1] not in (2, 3):
            raise ValueError(f"a mesh's points need 2 or 3 columns, not shape {self.points.shape}")
        if (far := np.abs(self.points).max(initial=0)) > MOST_LENGTH:
            raise ValueError(
                f"a mesh's coordinates can be at most {MOST_LENGTH:g}, not {far:g}; check the "
                "points and their unit"
            )
        self.elements = self._node_rows(elements, self.dimension + 1, "the mesh's elements")
        sides = self.points[self.elements[:, 1:]] - self.points[self.elements[:, :1]]
        with np.errstate(all="ignore"):
            signed = np.linalg.det(sides)
        flat = ~(np.abs(signed) > 1e-12 * np.linalg.norm(sides, axis=2).prod(axis=1))
        if flat.any():
            first = int(np.argmax(flat))
            raise ValueError(
                f"element {first}, on nodes {self.elements[first].tolist()}, is degenerate: it has "
                f"no {'area' if self.dimension == 2 else 'volume'} ({flat.sum()} in all); remesh "
                "there"
            )
        if repeats := self.cells - len(_distinct(np.sort(self.elements))[0]):
            raise ValueError(
                f"{repeats} elements repeat others, and would conduct twice; remove them"
            )
        self.volumes = _checks.frozen(np.abs(signed) / math.factorial(self.dimension))
        self.boundaries = {
            name: self._boundary(name, each) for name, each in (boundaries or {}).items()
        }

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Mesh:
        """Reads Gmsh's .msh, or any format that meshio does. Groups of facets become boundaries."""
        points, elements, boundaries = mesh_files.read(path)
        # Gmsh 2 repeats an element for each physical group that holds it.
        kept = np.sort(_distinct(np.sort(elements))[0])
        return cls(points, elements[kept], boundaries)

    @property
    def dimension(self) -> int:
        return int(self.points.shape[1])

    @property
    def cells(self) -> int:
        return len(self.elements)

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.cells,)

    @property
    def faces(self) -> tuple[str, ...]:
        return tuple(self.boundaries)

    @cached_property
    def centres(self) -> Floats:
        return _checks.frozen(self.points[self.elements].mean(axis=1))

    @cached_property
    def outer_facets(self) -> Indices:
        return outer_facets_of(self.elements)

    def __repr__(self) -> str:
        kind = "triangles" if self.dimension == 2 else "tetrahedra"
        names = ", ".join(map(repr, self.faces)) or "none"
        return f"<Mesh: {self.cells:,} {kind} on {len(self.points):,} nodes; boundaries {names}>"

    def _boundary(self, name: str, given: Boundary) -> Indices:
        if callable(given):
            chosen = np.asarray(given(self.points[self.outer_facets].mean(axis=1)), dtype=bool)
            if chosen.shape != self.outer_facets.shape[:1] or not chosen.any():
                raise ValueError(
                    f"the function for boundary {name!r} must return true or false for each facet, "
                    "and true for some; compare coordinates with np.isclose"
                )
            given = self.outer_facets[chosen]
        return np.unique(
            np.sort(self._node_rows(given, self.dimension, f"boundary {name!r}")), axis=0
        )

    def _node_rows(self, given: ArrayLike, width: int, name: str) -> Indices:
        rows = np.array(given)
        if rows.dtype.kind not in "iu" or rows.ndim != 2 or rows.shape[1] != width or not len(rows):
            raise ValueError(
                f"{name} must be rows of {width} whole numbers, not shape {rows.shape}"
            )
        if rows.min() < 0 or rows.max() >= len(self.points):
            raise ValueError(
                f"{name} must use nodes 0 to {len(self.points) - 1}, not {rows.min()} to "
                f"{rows.max()}"
            )
        rows = rows.astype(np.int32)
        rows.flags.writeable = False
        return rows


type Space = Grid | Mesh


def facets_of(elements: Indices) -> Indices:
    """Every facet of every element, with its nodes in rising order."""
    width = elements.shape[1] - 1
    return np.sort(elements)[:, list(itertools.combinations(range(width + 1), width))].reshape(
        -1, width
    )


def outer_facets_of(elements: Indices) -> Indices:
    """The facets that belong to only one of these elements."""
    firsts, counts = _distinct(facets := facets_of(elements))
    return np.asarray(facets[firsts[counts == 1]])


def _distinct(rows: Indices) -> tuple[Indices, Indices]:
    """Where each distinct row first stands, in rising order of the rows, and how often it occurs.
    It is several times faster than np.unique along an axis."""
    order = np.lexsort(rows.T[::-1])
    changes = np.zeros(len(rows) - 1, dtype=bool)
    for column in rows.T:
        changes |= np.diff(column[order]) != 0
    starts = np.append(0, np.flatnonzero(changes) + 1)
    return order[starts], np.diff(starts, append=len(rows))
