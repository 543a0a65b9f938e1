"""What goals read from a solution."""

import math
from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from .. import _checks, _core, _sparse
from .._checks import Floats, Indices
from ..goals import Constant, Goal, Slot
from ..grid import Grid
from .elements import Stencil, lumped
from .limits import Limits
from .problem import LEAKAGE, Problem
lazy from .assembly import Assembly, Bore

type Place = Sequence[float] | str

# In equivalent radii, which are a fifth of a cell or more.
_NEAR_WELL = 10


class ColumnProbes:
    """For a plain one-dimensional problem, whose solution is its heads and then two outflows."""

    def __init__(self, problem: Problem) -> None:
        assert isinstance(problem.grid, Grid)
        self._grid, self._nodes = problem.grid, problem.grid.cells // problem.coarsen + 1
        rates = [problem.source, *problem.inflow.values()]
        self._limits = Limits(
            {face: (h, h) for face, h in problem.head.items()}, (min(rates), max(rates))
        )

    def head(self, place: Place) -> Goal:
        position = float(self._grid.locate(_checks.point(place))[0]) * (self._nodes - 1)
        node = min(int(position), self._nodes - 2)
        weights = {node: node + 1 - position, node + 1: position - node}
        terms = [Slot(index) * weight for index, weight in weights.items() if weight]
        return reduce(Goal.__add__, terms).clip(*self._limits.head())

    def outflow(self, face: str) -> Goal:
        index = self._grid.faces.index(_checks.choice(face, "face", self._grid.faces))
        return Slot(self._nodes + index).clip(*self._limits.outflow(face))


class Probes:
    """Collects the probes that some goals need. Each method gives a goal made from their outputs.

    Goals are clipped to the limits that they are known to obey, so rounding cannot cross those.
    """

    def __init__(self, problem: Problem, assembly: Assembly) -> None:
        self.problem, self.assembly = problem, assembly
        self._probes: list[_core.Probe] = []
        # By probe, for those that are linear in the heads: its case, heads and fluxes.
        self.linear: dict[int, tuple[int, Stencil | None, Stencil | None]] = {}
        self._known: dict[Any, Goal] = {}
        self._trackers: dict[bytes, _core.Tracker] = {}

    def __len__(self) -> int:
        return len(self._probes)

    def signature(self) -> tuple[Any, ...]:
        """Equal only for the same probes."""
        return tuple(self._known)

    def readout(self) -> _core.Readout:
        return _core.Readout(self.assembly.network, self._probes)

    def head(self, place: Place) -> Goal:
        return (self._head(place, 0) + self.assembly.datum).clip(*self.assembly.limits.head())

    def drawdown(self, place: Place) -> Goal:
        if not self.assembly.bores:
            raise ValueError(
                "drawdown is the fall in head that wells cause, and the problem has no wells"
            )
        lows, highs = zip(*(bore.rate.range for bore in self.assembly.bores.values()), strict=True)
        limits = self.assembly.limits._replace(
            heads={"": (0.0, 0.0)}, rates=(min(lows), max(highs))
        )
        return (-self._head(place, 1)).clip(*limits.head())

    def mean_head(self, region: Any) -> Goal:
        nodes, volumes = self._region(region)
        mean = self._add(heads=Stencil(nodes, volumes / volumes.sum()))
        return (mean + self.assembly.datum).clip(*self.assembly.limits.head())

    def max_head(self, region: Any) -> Goal:
        nodes = self._region(region).indices
        bores = [
            bore.node for bore in self.assembly.bores.values() if np.isin(bore.nodes, nodes).any()
        ]
        peak = self._add(
            heads=Stencil(np.append(nodes, np.array(bores, dtype=int)), np.ones(1)), peak=True
        )
        return (peak + self.assembly.datum).clip(*self.assembly.limits.head())

    def outflow(self, face: str) -> Goal:
        assembly = self.assembly
        _checks.choice(face, "face", [*self.problem.grid.faces, *assembly.leaks.keys() & {LEAKAGE}])
        if face in assembly.inflows:
            _, column, factors = assembly.inflows[face]
            total = -float(factors.sum())
            return Constant(total) if column == assembly.one else self._input(column) * total
        if face in assembly.leaks:
            found = self._add(fluxes=Stencil(assembly.leaks[face], np.ones(1)))
        elif face in self.problem.head:
            found = self._reaction(face)
        else:
            return Constant(0.0)
        return found.clip(*assembly.limits.outflow(face))

    def travel_time(self, point: Sequence[float], to: str, porosity: Floats) -> Goal:
        assembly = self.assembly
        _checks.choice(to, "outlet", [*assembly.face_nodes, *assembly.bores])
        if porosity.shape not in ((), self.problem.grid.shape):
            raise ValueError(f"porosity must be a number or have shape {self.problem.grid.shape}")
        self.problem.check_positive(np.atleast_1d(porosity), "porosity")
        pores = assembly.per_element(np.broadcast_to(porosity, self.problem.grid.shape))

        if pores.tobytes() not in self._trackers:
            self._trackers[pores.tobytes()] = self._tracker(pores)
        is_well = to in assembly.bores
        target = self._marked([assembly.bores[to].nodes if is_well else assembly.face_nodes[to]])
        track = self._trackers[pores.tobytes()], target, is_well
        return self._add(heads=assembly.elements.in_simplex(point), track=track).clip(0)

    def _tracker(self, pores: Floats) -> _core.Tracker:
        assembly, elements = self.assembly, self.assembly.elements
        real = np.arange(elements.node_count)
        points = np.zeros((len(assembly.number), elements.dimension))
        points[assembly.number[real]] = elements.points(real)
        corners, owners = elements.simplices()

        physical = assembly.limits._replace(monotone=True)
        closed = {name for name in assembly.face_nodes if physical.outflow(name)[1] <= 0}
        closed |= {
            name
            for name, each in assembly.inflows.items()
            if each.column == assembly.one and each.factors.min() >= 0
        }
        outlets = [
            nodes for name, nodes in assembly.face_nodes.items() if name not in {LEAKAGE, *closed}
        ]
        # Only obtuse elements make false pits, so without them a particle may stop anywhere.
        exits = np.maximum(
            self._marked([real if assembly.acute else assembly.sinks]), 2 * self._marked(outlets)
        )
        return _core.Tracker(
            points, assembly.number[corners], owners, pores, assembly.vertical, exits
        )

    def _marked(self, groups: list[Indices]) -> np.typing.NDArray[np.int8]:
        flags = np.zeros(len(self.assembly.number), dtype=np.int8)
        for nodes in groups:
            flags[self.assembly.number[nodes]] = 1
        return flags

    def _head(self, place: Place, case: int) -> Goal:
        if (bore := self._bore_at(place)) is not None:
            return self._add(case, heads=Stencil(np.array([bore.node]), np.ones(1)))
        point = _checks.point(place)
        around = self.assembly.elements.interpolation(point)
        pieces = [around]
        # Near a well, elements smooth out the logarithm of the distance. This puts it back.
        for name, bore in self.assembly.bores.items():
            distance = math.dist(point[:2], self.problem.wells[name].point)
            for inlet in {int(each.nodes.indices[0]): each for each in bore.inlets}.values():
                if self.problem.wells[name].radius < distance < _NEAR_WELL * inlet.reach:
                    excess = np.nansum(
                        around.weights * np.log(inlet.distances(around.indices) / distance)
                    )
                    share = excess / bore.log_ratio
                    pieces.append(
                        Stencil(
                            np.append(inlet.nodes.indices, [bore.node]),
                            share * np.append(-inlet.nodes.weights, 1),
                        )
                    )
        return self._add(case, heads=Stencil(*map(np.concatenate, zip(*pieces, strict=True))))

    def _bore_at(self, place: Place) -> Bore | None:
        if isinstance(place, str):
            return self.assembly.bores[_checks.choice(place, "well", self.assembly.bores)]
        for name, well in self.problem.wells.items():
            low, high = well.screen or (-math.inf, math.inf)
            inside = (
                len(place) == self.problem.grid.dimension
                and math.dist(place[:2], well.point) <= well.radius
            )
            if inside and all(low <= z <= high for z in place[2:]):
                return self.assembly.bores[name]
        return None

    def _region(self, region: Any) -> Stencil:
        elements, shape = self.assembly.elements, self.problem.grid.shape
        everything = np.arange(elements.count)
        if region is None:
            shares = np.ones(elements.count)
        elif region.dtype == bool:
            if region.shape != shape:
                raise ValueError(
                    f"the region's mask has shape {region.shape}, but the grid has {shape}"
                )
            shares = self.assembly.per_element(region)
        elif region.size == 2 * elements.dimension:
            (low, high), centres = region.reshape(2, -1), elements.centres(everything)
            shares = ((low <= centres) & (centres <= high)).all(axis=1)
        else:
            raise ValueError(
                f"a region is a boolean mask, or two corners of {elements.dimension} coordinates"
            )
        if not len(inside := np.flatnonzero(shares)):
            raise ValueError(
                "the region holds the centre of no active element; enlarge it, or check its corners"
            )
        return lumped(elements.corners(inside), (shares * elements.volumes)[inside])

    def _reaction(self, face: str) -> Goal:
        """All that reaches the face's nodes. Where fixed faces meet, an edge's flux goes to the
        ones that the edge ends on rather than lies in, which is exact for uniform flow."""
        assembly, faces = self.assembly, list(self.problem.head)
        member = np.zeros((len(faces), len(assembly.number)), dtype=bool)
        for row, name in zip(member, faces, strict=True):
            row[assembly.face_nodes[name]] = True
        own = member[faces.index(face)]
        edges = np.flatnonzero(own[assembly.tails] | own[assembly.heads])
        shares = np.zeros(len(edges))
        ends = member[:, assembly.tails[edges]], member[:, assembly.heads[edges]]
        for sign, (here, there) in ((-1, ends), (1, ends[::-1])):
            crossed = here & ~there
            takers = np.where(crossed.any(axis=0), crossed, here)
            shares += sign * takers[faces.index(face)] / np.maximum(takers.sum(axis=0), 1)
        nodes = assembly.face_nodes[face]
        loads = assembly.loads[nodes].tocoo()
        inputs = Stencil(loads.col, loads.data / member[:, nodes].sum(axis=0)[loads.row])
        return self._add(fluxes=Stencil(edges[shares != 0], shares[shares != 0]), inputs=inputs)

    def _input(self, column: int) -> Goal:
        return self._add(inputs=Stencil(np.array([column]), np.ones(1)))

    def _add(
        self,
        case: int = 0,
        *,
        heads: Stencil | None = None,
        fluxes: Stencil | None = None,
        inputs: Stencil | None = None,
        peak: bool = False,
        track: Any = None,
    ) -> Goal:
        if heads is not None:
            heads = Stencil(self.assembly.number[heads.indices], heads.weights)
        rows = [_sparse.row(*(each or ())) for each in (heads, fluxes, inputs)]
        key = (
            case,
            peak,
            track and (track[0], track[1].tobytes()),
            *(part.tobytes() for each in rows for part in each),
        )
        if key not in self._known:
            if not (peak or track):
                self.linear[len(self._probes)] = case, heads, fluxes
            self._known[key] = Slot(len(self._probes), endless=track is not None)
            self._probes.append(_core.Probe(case, rows[0], rows[1], rows[2], peak, track))
        return self._known[key]
