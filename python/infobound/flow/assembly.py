"""Turns a flow problem into the kernel's network of nodes and edges."""

import itertools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
lazy from scipy.sparse.csgraph import connected_components

from .. import _checks, _core, _sparse
from .._checks import Floats, Indices, Interval
from .._distributions import Frozen, is_distribution
from ..grid import Grid
from .conditions import Leaky, Value, Well
from .elements import Edges, Elements, Inlet, Stencil, lumped
from .grid_elements import GridElements
from .limits import Limits
from .mesh_elements import MeshElements
from .problem import LEAKAGE, Problem

# A bore must be narrower than this share of the radius at which it meets the nodes.
_WIDEST_BORE = 0.9


class Amount(NamedTuple):
    """Factors times one of the inputs, and the least and greatest value that they can take."""

    column: int
    factors: Floats
    range: Interval


class Entries(NamedTuple):
    nodes: Indices
    column: int
    factors: Floats


class Bore(NamedTuple):
    """A well's own node. `log_ratio` is the log of its equivalent radius over its true one."""

    node: int
    rate: Amount
    inlets: list[Inlet]
    log_ratio: float

    @property
    def nodes(self) -> Indices:
        """Those that it draws on."""
        return np.concatenate([inlet.nodes.indices for inlet in self.inlets])


class Assembly:
    """Nodes are numbered as the elements' own, then the wells', then those that leaks go to.

    `number` gives the kernel's numbering. Heads there are counted from `datum`. With `keep`, the
    network's matrices stay here too, as `conductance` and `cases`.
    """

    def __init__(self, problem: Problem, keep: bool = False) -> None:
        grid, active = problem.grid, None if problem.active is None else np.asarray(problem.active)
        self.elements: Elements = (
            GridElements(grid, problem.coarsen, active)
            if isinstance(grid, Grid)
            else MeshElements(grid, active)
        )
        self._shape = grid.shape
        self.latest_solver: dict[Any, tuple[_core.NetworkSolver, _core.Workspaces]] = {}
        self.random = random_values(problem)
        self.one = self.elements.count
        self.inputs = self.one + 1 + len(self.random)
        ratio = np.asarray(problem.vertical_ratio)
        self.vertical = self.per_element(ratio) if ratio.ndim else np.broadcast_to(ratio, self.one)
        if (
            ratio.ndim
            and problem.coarsen > 1
            and np.ptp(ratio.ravel()[self.elements.members], axis=1).any()
        ):
            raise ValueError(
                "vertical_ratio varies within an element, where no one ratio can stand for it; use "
                "coarsen=1, or upscale the conductivities first"
            )
        self._edges = [self.elements.edges(self.vertical, self.inputs)]
        weights = self._edges[0].weights
        self.acute = isinstance(grid, Grid) or bool(weights.data.min() >= 0)
        self._node_count = self.elements.node_count
        self._anchors: list[Indices] = []
        self._fixed: list[Entries] = []
        self._loads: list[Entries] = []
        self._head_ranges: dict[str, Interval] = {}
        self._rates = [0.0]
        self.sinks: Indices = np.empty(0, dtype=np.int32)

        self.face_nodes: dict[str, Indices] = {}
        self.inflows: dict[str, Entries] = {}
        self.leaks: dict[str, Indices] = {}
        self.bores = {name: self._add_well(name, well) for name, well in problem.wells.items()}
        self._add_boundaries(problem)
        self._add_areal_terms(problem)
        self.limits = Limits(
            self._head_ranges,
            (min(self._rates), max(self._rates)),
            self.acute and not (self.bores and grid.dimension == 3),
        )
        self._build(problem, keep)

    def per_element(self, values: Floats) -> Floats:
        return np.asarray(values.ravel()[self.elements.members].mean(axis=1))

    def _amount(
        self,
        value: Value,
        name: str,
        points: Callable[[], Floats],
        count: int,
        elements: Indices | None = None,
    ) -> Amount:
        """A value at `count` points, which are the centres of `elements` if those are given."""
        if name in self.random:
            return Amount(
                self.one + 1 + list(self.random).index(name),
                np.ones(count),
                self.random[name].support,
            )
        if callable(value):
            value = _checks.at_points(value, points(), name)
        elif np.ndim(value):
            if elements is None:
                raise ValueError(
                    f"{name} cannot be an array; to vary it, give a function of the points"
                )
            if value.shape not in (self._shape, self._shape[:2]):
                raise ValueError(f"{name} has shape {value.shape}, but the grid has {self._shape}")
            value = self.per_element(np.broadcast_to(value.T, self._shape[::-1]).T)[elements]
            if not np.isfinite(value).all():
                raise ValueError(
                    f"{name} is missing or infinite in {np.sum(~np.isfinite(value))} active "
                    "elements; give each a value"
                )
        factors = np.broadcast_to(value, count)
        return Amount(self.one, factors, (float(factors.min()), float(factors.max())))

    def _add_boundaries(self, problem: Problem) -> None:
        for face in [*problem.head, *problem.inflow, *problem.leaky]:
            nodes, areas = self.elements.face(face)
            if not len(nodes):
                raise ValueError(f"the face {face!r} touches no active cell; check active=")
            self.face_nodes[face] = nodes

            def at_nodes(value: Value, name: str, nodes: Indices = nodes) -> Amount:
                return self._amount(value, name, lambda: self.elements.points(nodes), len(nodes))

            if face in problem.head:
                self._fix(face, nodes, at_nodes(problem.head[face], f"head.{face}"))
                self._anchors.append(nodes)
            elif face in problem.inflow:
                rate = at_nodes(problem.inflow[face], f"inflow.{face}")
                self.inflows[face] = self._load(Stencil(nodes, areas * rate.factors), rate)
            else:
                leaky = problem.leaky[face]
                conductance = at_nodes(leaky.conductance, f"leaky.{face}.conductance")
                self._leak(
                    face,
                    Stencil(nodes, areas * conductance.factors),
                    conductance,
                    at_nodes(leaky.head, f"leaky.{face}.head"),
                )

        # Where fixed faces meet, a node takes the mean of their heads, which widens both ranges.
        own = dict(self._head_ranges)
        for first, second in itertools.permutations(problem.head, 2):
            if np.isin(self.face_nodes[first], self.face_nodes[second]).any():
                ends = *self._head_ranges[first], *own[second]
                self._head_ranges[first] = min(ends), max(ends)

    def _add_areal_terms(self, problem: Problem) -> None:
        def at_centres(value: Value, name: str, elements: Indices) -> Amount:
            return self._amount(
                value, name, lambda: self.elements.centres(elements), len(elements), elements
            )

        def present(value: Value) -> bool:
            return not (isinstance(value, float) and value == 0)

        if present(problem.source):
            everything = np.arange(self.one)
            rate = at_centres(problem.source, "source", everything)
            self._load(
                lumped(self.elements.corners(everything), self.elements.volumes * rate.factors),
                rate,
            )
        if present(problem.recharge):
            elements, corners, areas = self.elements.top()
            rate = at_centres(problem.recharge, "recharge", elements)
            self._load(lumped(corners, areas * rate.factors), rate)
        if problem.leakage is not None:
            elements, corners, areas = self.elements.top()
            conductance = at_centres(problem.leakage.conductance, "leakage.conductance", elements)
            head = at_centres(problem.leakage.head, "leakage.head", elements)
            # Each node leaks toward the mean of its elements' heads, weighted by their conductance.
            shares = lumped(corners, areas * np.abs(conductance.factors))
            moments = np.zeros(self.elements.node_count)
            np.put(moments, *lumped(corners, areas * np.abs(conductance.factors) * head.factors))
            self._leak(
                LEAKAGE,
                shares,
                conductance,
                head._replace(factors=moments[shares.indices] / shares.weights),
            )
            self.face_nodes[LEAKAGE] = shares.indices

    def _fix(self, name: str, nodes: Indices, head: Amount) -> None:
        self._fixed.append(Entries(nodes, head.column, head.factors))
        self._head_ranges[name] = head.range

    def _load(self, shares: Stencil, rate: Amount) -> Entries:
        self._rates += rate.range
        if rate.range[0] < 0:
            self.sinks = np.append(
                self.sinks, shares.indices[(shares.weights < 0) | (rate.column != self.one)]
            )
        self._loads.append(Entries(shares.indices, rate.column, shares.weights))
        return self._loads[-1]

    def _leak(self, name: str, shares: Stencil, conductance: Amount, head: Amount) -> None:
        if conductance.range[0] < 0:
            raise ValueError(
                f"the conductance of {name!r} can be as low as {conductance.range[0]:g}; "
                "it must not be negative"
            )
        rows = np.arange(len(shares.indices))
        self.leaks[name] = rows + sum(len(each.tails) for each in self._edges)
        outside, self._node_count = self._node_count + rows, self._node_count + len(rows)
        weights = _sparse.matrix(
            [(rows, conductance.column, shares.weights)], (len(rows), self.inputs)
        )
        self._edges.append(Edges(shares.indices, outside, weights))
        self._anchors.append(shares.indices[shares.weights > 0])
        self.sinks = np.append(self.sinks, self._anchors[-1])
        self._fix(name, outside, head)

    def _add_well(self, name: str, well: Well) -> Bore:
        node, self._node_count = self._node_count, self._node_count + 1
        inlets = self.elements.inlets(well, name)
        if well.radius > (widest := _WIDEST_BORE * inlets[0].reach):
            raise ValueError(
                f"well {name!r} has radius {well.radius:g}, but the cells around it allow at most "
                f"{widest:.3g}; use cells at least six times as wide as the radius, or make the "
                "bore a boundary of a mesh"
            )
        log_ratio = math.log(inlets[0].reach / well.radius)
        # A link between the bore and a weighted mean of nodes is the same as these plain edges.
        ends: list[tuple[int, int]] = []
        rows = []
        for nodes, (elements, shares), _ in inlets:
            pairs = list(zip(*nodes, strict=True))
            links = [(a, node, w) for a, w in pairs]
            links += [(a, b, -v * w) for (a, v), (b, w) in itertools.combinations(pairs, 2)]
            for tail, head, weight in links:
                rows.append((len(ends), elements, 2 * math.pi / log_ratio * weight * shares))
                ends.append((tail, head))
        tails, heads = np.transpose(ends)
        self._edges.append(Edges(tails, heads, _sparse.matrix(rows, (len(ends), self.inputs))))

        self.sinks = np.append(self.sinks, tails)
        rate = self._amount(well.rate, f"wells.{name}.rate", lambda: np.empty(0), 1)
        self._load(
            Stencil(np.array([node]), -rate.factors),
            rate._replace(range=(-rate.range[1], -rate.range[0])),
        )
        return Bore(node, rate, inlets, log_ratio)

    def _build(self, problem: Problem, keep: bool) -> None:
        size, real = self._node_count, self.elements.node_count
        self.tails = np.concatenate([edges.tails for edges in self._edges], dtype=np.int32)
        self.heads = np.concatenate([edges.heads for edges in self._edges], dtype=np.int32)
        self.used = np.zeros(size, dtype=bool)
        self.used[self.tails] = self.used[self.heads] = True
        claims = np.bincount(np.concatenate([each.nodes for each in self._fixed]), minlength=size)
        free = self.used & (claims == 0)
        order = np.concatenate([np.flatnonzero(free), np.flatnonzero(~free)])
        self.number = np.empty(size, dtype=np.int32)
        self.number[order] = np.arange(size)
        self.free = int(free.sum())
        if problem.active is not None or not problem.head or not isinstance(problem.grid, Grid):
            self._check_anchored()

        typical = self.with_values(np.zeros(self.one), [law.median for law in self.random.values()])
        self.datum = min(
            float(np.min(each.factors * typical[each.column], initial=math.inf))
            for each in self._fixed
        )
        fixed = [
            Entries(n, c, (f - self.datum * (c == self.one)) / claims[n]) for n, c, f in self._fixed
        ]
        fixed += [
            Entries(n, self.one, -self.datum / claims[n])
            for n, c, _ in self._fixed
            if c != self.one
        ]
        self.loads = _sparse.matrix(self._loads, (size, self.inputs))
        cases = [(self._rows(fixed)[self.free :], self._rows(self._loads)[: self.free])]
        if self.bores:
            cases.append(
                (
                    self._rows([])[self.free :],
                    self._rows(self._loads[: len(self.bores)])[: self.free],
                )
            )

        # A bore is ordered as if it were at one of the nodes that it meets.
        places = order[: self.free]
        places[places >= real] = [edges.tails[0] for edges in self._edges[1 : 1 + len(self.bores)]]
        weights = self._edges[0].weights
        if len(self._edges) > 1:
            weights = sparse.csr_array(
                sparse.vstack([edges.weights for edges in self._edges], format="csr")
            )
        self.network = _core.Network(
            size,
            self.one,
            self.inputs,
            self.number[self.tails],
            self.number[self.heads],
            _sparse.parts(weights),
            [(_sparse.parts(heads), _sparse.parts(loads)) for heads, loads in cases],
            self.elements.lattice(places),
            isinstance(problem.grid, Grid),
        )
        if keep:
            self.conductance, self.cases = weights, cases
        del self._edges, self._fixed, self._loads

    def with_values(self, conductivity: Floats, values: Any) -> Floats:
        """The network's inputs."""
        return np.concatenate([conductivity, [1.0], values])

    def _rows(self, entries: list[Entries]) -> sparse.csr_array:
        renumbered = [(self.number[nodes], column, factors) for nodes, column, factors in entries]
        return _sparse.matrix(renumbered, (self._node_count, self.inputs))

    def _check_anchored(self) -> None:
        real = self.elements.node_count
        inner = self.heads < real + len(self.bores)
        graph = sparse.coo_array(
            (np.ones(inner.sum(), dtype=np.int8), (self.tails[inner], self.heads[inner])),
            shape=(self._node_count,) * 2,
        )
        labels = connected_components(graph, directed=False)[1][:real]
        adrift = np.flatnonzero(
            self.used[:real] & ~np.isin(labels, labels[np.concatenate(self._anchors)])
        )
        if len(adrift):
            raise ValueError(
                f"a region of {len(adrift)} nodes, starting at "
                f"{tuple(self.elements.points(adrift[:1])[0].tolist())}, is cut off from every "
                "fixed head, so its heads are undetermined; make it inactive, or connect it"
            )


def random_values(problem: Problem) -> dict[str, Frozen]:
    """The values that are distributions, by name, in an order that depends only on the names."""
    found = {"source": problem.source, "recharge": problem.recharge}
    found |= {
        f"{kind}.{face}": value
        for kind in ("head", "inflow")
        for face, value in vars(problem)[kind].items()
    }
    found |= {f"wells.{name}.rate": well.rate for name, well in problem.wells.items()}
    leaks: dict[str, Leaky | None] = {
        f"leaky.{face}": leaky for face, leaky in problem.leaky.items()
    }
    for name, leaky in {**leaks, LEAKAGE: problem.leakage}.items():
        found |= {f"{name}.{part}": value for part, value in vars(leaky).items()} if leaky else {}
    return {name: Frozen(found[name]) for name in sorted(found) if is_distribution(found[name])}
