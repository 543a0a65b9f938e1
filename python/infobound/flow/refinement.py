"""The same flow problem and goals on a finer mesh."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._checks import Indices
from ..goals import Function, Goal, Operation, Whole
from ..grid import Grid
from ..mesh import Mesh
from .conditions import Leaky
from .darcy import Darcy
from .goals import MaxHead, MeanHead, TravelTime

# A simplex's children, by its number of corners. "01" is the middle of corners 0 and 1.
_CHILDREN = {
    2: "00 01, 01 11",
    3: "00 01 02, 01 11 12, 02 12 22, 01 12 02",
    4: "00 01 02 03, 01 11 12 13, 02 12 22 23, 03 13 23 33, "
    "01 02 03 13, 01 02 12 13, 02 03 13 23, 02 12 13 23",
}


class Refinement:
    """Halves the elements. If they hold several cells, it only lowers `coarsen`.

    Attributes:
        flow: the finer problem.
        parents: for each of its cells, the flat index of the original cell that holds it.
    """

    def __init__(self, flow: Darcy) -> None:
        grid = self._coarse = flow.grid
        self.parents: Indices = np.arange(grid.cells).reshape(grid.shape)
        if flow.coarsen > 1:
            coarsen = max(k for k in range(1, flow.coarsen) if flow.coarsen % k == 0)
            self.flow = replace(flow, coarsen=coarsen)
            return
        if isinstance(grid, Grid):
            grid = Grid([2 * n for n in grid.shape], grid.size, grid.origin)
            self.parents = self.parents[np.ix_(*(np.arange(n) // 2 for n in grid.shape))]
        else:
            grid = _split(grid)
            self.parents = self.parents.repeat(2**grid.dimension)
        spread = ("source", "recharge", "leakage", "active", "vertical_ratio")
        self.flow = replace(
            flow, grid=grid, **{name: self._by_cell(vars(flow)[name]) for name in spread}
        )

    def goal(self, goal: Goal, known: dict[Goal, Goal] | None = None) -> Goal:
        known = {} if known is None else known
        if goal not in known:
            found = goal
            if isinstance(goal, Whole):
                raise ValueError("it takes a whole array, whose shape would change")
            if isinstance(goal, Operation):
                found = replace(
                    goal, left=self.goal(goal.left, known), right=self.goal(goal.right, known)
                )
            elif isinstance(goal, Function):
                arguments = (self.goal(each, known) for each in goal.arguments)
                found = Function(goal.function, *arguments, support=goal.support)
            elif isinstance(goal, TravelTime):
                found = replace(goal, porosity=self._by_cell(goal.porosity))
            elif isinstance(goal, MeanHead | MaxHead) and np.asarray(goal.region).dtype == bool:
                found = replace(goal, region=self._by_cell(goal.region))
            known[goal] = found
        return known[goal]

    def _by_cell(self, value: Any) -> Any:
        if isinstance(value, Leaky):
            return Leaky(self._by_cell(value.conductance), self._by_cell(value.head))
        if not isinstance(value, np.ndarray) or not value.ndim:
            return value
        return np.broadcast_to(value.T, self._coarse.shape[::-1]).T.ravel()[self.parents]


def _split(mesh: Mesh) -> Mesh:
    """Each cell's children follow one another."""
    nodes = len(mesh.points)

    def children(simplices: Indices) -> Indices:
        """A new node is named by the two old ones that it lies between."""
        rows = _CHILDREN[simplices.shape[1]].split(", ")
        pairs = np.array([[list(map(int, pair)) for pair in row.split()] for row in rows])
        ends = np.sort(simplices.astype(np.int64)[:, pairs])
        return np.asarray(ends[..., 0] * nodes + ends[..., 1]).reshape(-1, simplices.shape[1])

    elements = children(mesh.elements)
    names = np.unique(elements)
    boundaries = {
        name: np.searchsorted(names, children(facets)) for name, facets in mesh.boundaries.items()
    }
    points = (mesh.points[names // nodes] + mesh.points[names % nodes]) / 2
    return Mesh(points, np.searchsorted(names, elements), boundaries)
