"""Meshes of triangles or tetrahedra."""

from __future__ import annotations

import io
import itertools
import math
import os
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from . import _checks
from ._checks import Floats, Indices
from ._extras import needs
from .grid import MOST_LENGTH, Grid

Boundary: TypeAlias = ArrayLike | Callable[[Floats], ArrayLike]

_SHAPES = {"line": 1, "triangle": 2, "tetra": 3}
_LOOPING = {".off": "off", ".tec": "tecplot", ".dat": "tecplot", ".mdpa": "mdpa"}
_TETGEN = (".node", ".ele")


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
        """Reads any format that meshio does. Named groups of facets become boundaries."""
        with needs("mesh"):
            import meshio
        if not os.path.isfile(path):
            raise FileNotFoundError(f"there is no mesh file {os.fspath(path)!r}")
        try:
            found = _read_with(meshio, Path(path))
        except (Exception, SystemExit) as error:
            cause = str(error) if isinstance(error, Exception) else ""
            if isinstance(error, MemoryError):
                cause = "it states a count or a node number too large for the memory"
            cause = cause or "it is empty, or is not in the format that its extension names"
            raise ValueError(
                f"cannot read {os.fspath(path)!r} as a mesh: {cause}; export it again, as a Gmsh "
                ".msh file"
            ) from None

        kinds = {block.type for block in found.cells} - {"vertex"}
        dimension = max((_SHAPES.get(kind, 0) for kind in kinds), default=0)
        if kinds - _SHAPES.keys() or dimension < 2:
            raise ValueError(
                f"the mesh has cells of type {sorted(kinds)}; only linear triangles and tetrahedra "
                "are supported"
            )
        if dimension == 2 and np.ptp(found.points[:, 2:], axis=0).any():
            raise ValueError("the mesh's triangles do not lie in a plane of constant z; flatten it")

        groups = {name: rows for name, rows in found.cell_sets.items() if ":" not in name}
        if not groups and (
            tags := found.cell_data.get("gmsh:physical") or found.cell_data.get("medit:ref")
        ):
            numbers = {int(tag) for each in tags for tag in np.unique(each)} - {0}
            names = {
                int(tag): name
                for name, (tag, level) in found.field_data.items()
                if level == dimension - 1
            }
            groups = {
                names.get(tag, str(tag)): [each == tag for each in tags] for tag in sorted(numbers)
            }
        boundaries: dict[str, Boundary] = {}
        for name, chosen in groups.items():
            pairs = zip(found.cells, chosen, strict=True)
            facets = [
                b.data[rows]
                for b, rows in pairs
                if rows is not None and _SHAPES.get(b.type) == dimension - 1
            ]
            if sum(map(len, facets)):
                boundaries[name] = np.concatenate(facets)
        elements = np.concatenate([b.data for b in found.cells if _SHAPES.get(b.type) == dimension])
        # Gmsh 2 repeats an element for each physical group that holds it.
        kept = np.sort(_distinct(np.sort(elements))[0])
        return cls(found.points[:, :dimension], elements[kept], boundaries)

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


Space: TypeAlias = Grid | Mesh


class _Ending(io.FileIO):
    """Raises an error if it is read again and again at its end."""

    _misses = 0

    def readinto(self, buffer: Any) -> int | None:
        count = super().readinto(buffer)
        self._misses = 0 if count else self._misses + 1
        if self._misses > 100:
            raise EOFError("it is cut short")
        return count


def _read_with(meshio: Any, path: Path) -> Any:
    """Some of meshio's readers wait for ever for the next line of a file that is cut short."""
    suffix = path.suffix.lower()
    if kind := _LOOPING.get(suffix):
        with io.TextIOWrapper(io.BufferedReader(_Ending(path))) as text:
            return meshio.read(text.buffer if kind == "mdpa" else text, kind)
    for part in map(path.with_suffix, _TETGEN if suffix in _TETGEN else ()):
        with part.open("rb") as lines:
            if all(line.strip()[:1] in b"#" for line in lines):
                raise EOFError(f"{part.name} is empty")
    # Left to itself, meshio would first try a .msh file as ANSYS, and print the failure.
    return (meshio.gmsh if suffix == ".msh" else meshio).read(path)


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
