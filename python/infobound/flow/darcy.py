"""Flow problems and their solutions."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .. import _checks, _core
from .._checks import Floats, Interval
from ..grid import Grid


@dataclass(frozen=True, init=False)
class Darcy:
    """The problem -div(k grad u) = source for the head u, with linear finite elements.

    Args:
        grid: where conductivity is given, one value for each cell.
        head: fixed heads by face, "xmin" or "xmax". At least one is needed.
        inflow: flux into the domain per unit area, by face. A face not named has no flow.
        source: water added per unit volume.
        coarsen: each element takes the arithmetic mean conductivity of this many cells.

    >>> flow = Darcy(Grid((2,), size=(1.0,)), head={"xmin": 1.0, "xmax": 0.0})
    >>> flow.solve([1.0, 3.0]).outflow("xmax")
    1.5
    """

    grid: Grid
    head: Mapping[str, float]
    inflow: Mapping[str, float]
    source: float
    coarsen: int

    def __init__(
        self,
        grid: Grid,
        head: Mapping[str, float] | None = None,
        inflow: Mapping[str, float] | None = None,
        source: float = 0.0,
        coarsen: int = 1,
    ) -> None:
        if not isinstance(grid, Grid):
            raise TypeError(f"Darcy needs a Grid, not {grid!r}")
        if grid.dimension != 1:
            raise NotImplementedError("flow is solved only on one-dimensional grids")
        heads, inflows = _by_face(grid, head, "head"), _by_face(grid, inflow, "inflow")
        if not heads:
            raise ValueError(
                "the problem has no fixed head, so its solution is not unique; add one, as in "
                'head={"xmin": 0.0}'
            )
        if both := heads.keys() & inflows.keys():
            raise ValueError(f"the face {min(both)!r} has both a head and an inflow; keep one")
        coarsen = _checks.whole(coarsen, "coarsen")
        if any(n % coarsen for n in grid.shape):
            raise ValueError(f"coarsen={coarsen} must divide the grid's cell counts {grid.shape}")
        vars(self).update(
            grid=grid,
            head=heads,
            inflow=inflows,
            source=_checks.number(source, "source"),
            coarsen=coarsen,
        )

    def solve(self, conductivity: ArrayLike) -> Solution:
        """Solves for one field of conductivity (not its logarithm), shaped like the grid."""
        values = _checks.finite(conductivity, "conductivity")
        if values.shape != self.grid.shape:
            raise ValueError(
                f"conductivity has shape {values.shape}, but the grid has {self.grid.shape}"
            )
        if values.min() <= 0:
            raise ValueError(
                f"conductivity has {_checks.locate(values <= 0, 'zero or negative')}; if these "
                "are logarithms, pass np.exp of them"
            )
        outputs = self._kernel().solve(values.reshape(1, -1))[0]
        if not np.isfinite(outputs).all():
            raise ValueError("the solution overflows double precision; rescale the conductivity")
        return Solution(self, _checks.frozen(outputs))

    @property
    def _nodes(self) -> int:
        return self.grid.cells // self.coarsen + 1

    def _kernel(self) -> _core.Flow:
        left, right = (
            (face in self.head, self.head.get(face, self.inflow.get(face, 0.0)))
            for face in self.grid.faces
        )
        return _core.column(
            self.grid.cells, self.coarsen, self.grid.size[0], left, right, self.source
        )

    def _head_weights(self, point: Sequence[float]) -> dict[int, float]:
        """The head at a point, as weights on the entries of a solution."""
        position = float(self.grid.locate(point)[0]) * (self._nodes - 1)
        node = min(int(position), self._nodes - 2)
        weights = {node: node + 1 - position, node + 1: position - node}
        return {index: weight for index, weight in weights.items() if weight}

    def _outflow_index(self, face: str) -> int:
        return self._nodes + self.grid.faces.index(_checks.choice(face, "face", self.grid.faces))

    def _head_limits(self) -> Interval:
        """By the maximum principle: only sinks take a head below all the fixed ones."""
        rates = [self.source, *self.inflow.values()]
        return (
            min(self.head.values()) if min(rates) >= 0 else -math.inf,
            max(self.head.values()) if max(rates) <= 0 else math.inf,
        )

    def _outflow_limits(self, face: str) -> Interval:
        if face not in self.head:
            return (-self.inflow.get(face, 0.0),) * 2
        gain = self.source * self.grid.size[0]
        if len(self.head) == 1:
            return (gain + sum(self.inflow.values()),) * 2
        # The face takes a share of the source, and whatever the difference in head drives.
        return (
            min(gain, 0.0) if self.head[face] == min(self.head.values()) else -math.inf,
            max(gain, 0.0) if self.head[face] == max(self.head.values()) else math.inf,
        )


@dataclass(frozen=True, eq=False, repr=False)
class Solution:
    """The heads and outflows for one conductivity field."""

    flow: Darcy
    _outputs: Floats

    def __repr__(self) -> str:
        flows = ", ".join(f"{face} {self.outflow(face):.6g}" for face in self.flow.grid.faces)
        return (
            f"<Solution: heads {self.heads.min():.6g} to {self.heads.max():.6g}; outflow {flows}>"
        )

    @property
    def heads(self) -> Floats:
        """At the nodes, which are the corners of the elements."""
        return self._outputs[: self.flow._nodes]

    def head(self, point: float | Sequence[float]) -> float:
        weights = self.flow._head_weights(_checks.point(point))
        return float(sum(weight * self._outputs[index] for index, weight in weights.items()))

    def outflow(self, face: str) -> float:
        """The rate at which water leaves through a face; negative where it enters."""
        return float(self._outputs[self.flow._outflow_index(face)])


def _by_face(grid: Grid, values: Mapping[str, float] | None, name: str) -> dict[str, float]:
    if not isinstance(values, Mapping | None):
        raise TypeError(f'{name} must map faces to values, as in {{"xmin": 1.0}}, not {values!r}')
    return {
        _checks.choice(face, "face", grid.faces): _checks.number(value, f"the {name} on {face}")
        for face, value in (values or {}).items()
    }
