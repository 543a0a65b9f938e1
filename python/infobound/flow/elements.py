"""Linear finite elements, as nodes joined by edges."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
lazy from scipy.sparse import csr_array

from .._checks import Floats, Indices
from .conditions import Well

# A named tuple reads its annotations at once, and would load SciPy if it were named there.
type _Sparse = csr_array


class Edges(NamedTuple):
    """`weights` has a row for each edge, which takes the inputs to its conductance."""

    tails: Indices
    heads: Indices
    weights: _Sparse


class Stencil(NamedTuple):
    """Weights on some nodes or elements."""

    indices: Indices
    weights: Floats


class Inlet(NamedTuple):
    """Where a well meets one level of nodes.

    `transmissivity` weights the conductivities of the elements around. In a uniform aquifer, a
    node's head is the true one at the distance that `distances` gives, or NaN on other levels.
    """

    nodes: Stencil
    transmissivity: Stencil
    distances: Callable[[Indices], Floats]

    @property
    def reach(self) -> float:
        """Peaceman's equivalent radius, where the true head is the one that `nodes` interpolate."""
        return math.exp(self.nodes.weights @ np.log(self.distances(self.nodes.indices)))


class Elements(ABC):
    """The active elements of a grid or mesh. Nodes keep their numbers, used or not.

    Attributes:
        members: the cells of each element, as rows.
        places: each element's flat index in an array of `shape`.
    """

    dimension: int
    shape: tuple[int, ...]
    node_shape: tuple[int, ...]
    members: Indices
    places: Indices
    volumes: Floats

    @property
    def count(self) -> int:
        return len(self.members)

    @property
    def node_count(self) -> int:
        return math.prod(self.node_shape)

    @abstractmethod
    def points(self, nodes: Indices) -> Floats: ...

    @abstractmethod
    def lattice(self, nodes: Indices) -> Floats:
        """Coordinates in which elements are about as wide along every axis."""

    @abstractmethod
    def corners(self, elements: Indices) -> Indices: ...

    @abstractmethod
    def edges(self, vertical: Floats, inputs: int) -> Edges:
        """`vertical` is each element's ratio of conductivity along z to that across it."""

    @abstractmethod
    def face(self, name: str) -> Stencil:
        """A boundary's nodes, each with its share of the area."""

    @abstractmethod
    def interpolation(self, point: Sequence[float]) -> Stencil: ...

    @abstractmethod
    def simplices(self) -> tuple[Indices, Indices]:
        """The elements cut into simplices: their nodes, and the element of each."""

    @abstractmethod
    def in_simplex(self, point: Sequence[float]) -> Stencil: ...

    @abstractmethod
    def inlets(self, well: Well, name: str) -> list[Inlet]: ...

    def top(self) -> tuple[Indices, Indices, Floats]:
        """The elements that take recharge and leakage, with the nodes and areas of their tops."""
        everything = np.arange(self.count)
        return everything, self.corners(everything), self.volumes

    def centres(self, elements: Indices) -> Floats:
        corners = self.corners(elements)
        total = sum(self.points(column) for column in corners.T)
        return np.asarray(total / corners.shape[1])


def lumped(corners: Indices, amounts: Floats) -> Stencil:
    """Shares each row's amount equally between its nodes."""
    width = corners.shape[1]
    totals = np.bincount(corners.ravel(), np.repeat(amounts / width, width))
    nodes = np.flatnonzero(totals)
    return Stencil(nodes, totals[nodes].astype(np.float64))


def significant(nodes: Indices, weights: Floats) -> Stencil:
    """Interpolation weights, without those that are zero but for rounding."""
    kept = weights > 1e-12
    return Stencil(nodes[kept], weights[kept] / weights[kept].sum())


def too_near_boundary(name: str) -> ValueError:
    return ValueError(
        f"well {name!r} is within one element of a boundary or an inactive cell, where its "
        "drawdown cannot be resolved; use smaller cells there, or extend the domain"
    )
