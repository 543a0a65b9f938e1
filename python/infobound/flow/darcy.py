"""Flow problems, and single solves."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _checks, _core, _memory
from .._checks import Floats
from ..goals import Goal, Slot, Whole, evaluate
from ..grid import Grid
from . import solvers
from .goals import Drawdown, FlowGoal, Head, Heads, Outflow
from .probes import ColumnProbes, Probes
from .problem import AVERAGES, Problem
from .solution import Solution
lazy from .assembly import Assembly, random_values

# Up to this size a problem is assembled at once, so that its faults show where it is stated.
_MOST_EAGER = 100_000
_MOST_READERS = 1000


class Darcy(Problem):
    """Steady, confined flow, -div(k grad u) = source for the head u, by linear finite elements.

    A head or rate may be a number, a SciPy distribution (drawn anew for each sample), or a function
    of an (n, dimension) array of points. One that is spread over cells may also be an array.

    Args:
        grid: a `Grid` or `Mesh`, with one conductivity in each cell.
        head: fixed heads, by face.
        inflow: flux into the domain per unit area, by face. A face not named has no flow.
        source: water added per unit volume.
        coarsen: each element takes the mean conductivity of this many cells along each axis.
        leaky: a `Leaky` boundary, by face.
        recharge: water added per unit of horizontal area, at the top active cell.
        leakage: a `Leaky` layer over the same area.
        wells: each `Well`, by name.
        active: true for each cell that belongs to the aquifer.
        vertical_ratio: vertical over horizontal conductivity: a number, or one for each cell.
        averaging: the mean that `coarsen` takes: "arithmetic", "geometric" or "harmonic".
        solver: "direct" or "multigrid"; by default, the faster one that fits.
        max_iterations: multigrid's limit. A solve that reaches it is an error.

    >>> flow = Darcy(Grid((2,), size=(1.0,)), head={"xmin": 1.0, "xmax": 0.0})
    >>> flow.solve([1.0, 3.0]).outflow("xmax")
    1.5
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self._is_column and self.grid.cells <= _MOST_EAGER:
            self._assembled(math.inf)

    def __getstate__(self) -> dict[str, Any]:
        return {name: vars(self)[name] for name in self.__dataclass_fields__}

    @property
    def random(self) -> tuple[str, ...]:
        """The names of the values that are distributions, such as "wells.W1.rate"."""
        return tuple(random_values(self))

    def solve(
        self,
        conductivity: ArrayLike,
        values: Mapping[str, float] | None = None,
        *,
        memory: float | None = None,
    ) -> Solution:
        """Solves for one field of conductivity (not its logarithm), shaped like the grid.

        `values` gives a number for each name in `random`. `memory` is a limit in bytes.
        """
        cells = _checks.floats(conductivity, "conductivity")
        if cells.shape != self.grid.shape:
            raise ValueError(
                f"conductivity has shape {cells.shape}, but the grid has {self.grid.shape}"
            )
        self.check_positive(cells, "conductivity")
        limit, values = _memory.limit(memory), values or {}
        laws = {} if self._is_column else self._assembled(limit).random
        if set(values) != set(laws):
            raise ValueError(
                f"values must give a number for each of the random values {list(laws)}, "
                "and no others"
            )
        given = [_checks.number(values[name], name) for name in laws]
        for (name, law), value in zip(laws.items(), given, strict=True):
            low, high = law.support
            if not low <= value <= high:
                raise ValueError(
                    f"{name} is {value:g}, outside its distribution's support ({low:g}, {high:g}); "
                    "state a problem with that value"
                )
        if self._is_column:
            return self._solve_column(cells.copy(), limit)
        return self._solve_network(cells, given, limit)

    @cached_property
    def _is_column(self) -> bool:
        """Whether the one-dimensional kernel, which is faster and more accurate, serves."""
        values = [*self.head.values(), *self.inflow.values(), self.source]
        extras = self.leaky or self.leakage or self.solver or self.active is not None
        plain = (
            self.averaging == "arithmetic"
            and isinstance(self.recharge, float)
            and self.recharge == 0
        )
        return (
            self.grid.dimension == 1
            and plain
            and not extras
            and all(isinstance(v, float) for v in values)
        )

    def _column(self) -> _core.Flow:
        assert isinstance(self.grid, Grid)
        left, right = (
            (face in self.head, self.head.get(face, self.inflow.get(face, 0.0)))
            for face in self.grid.faces
        )
        return _core.column(
            self.grid.cells, self.coarsen, self.grid.size[0], left, right, self.source
        )

    def _assembled(self, memory: float) -> Assembly:
        if "_assembly" not in vars(self):
            _memory.require(solvers.Size(self).assembly_bytes, memory, "assembling this problem")
            vars(self)["_assembly"] = Assembly(self)
        assembly: Assembly = vars(self)["_assembly"]
        return assembly

    def _coarsen(self, assembly: Assembly, block: int = 1) -> _core.Coarsen:
        """For a field with one value in each `block` cells along each axis."""
        members, shape = assembly.elements.members, [n // block for n in self.grid.shape]
        if block > 1:
            places = np.unravel_index(members, self.grid.shape)
            members = np.sort(np.ravel_multi_index([each // block for each in places], shape))
            members = members[:, :: block ** len(shape)]
        return _core.Coarsen(math.prod(shape), members, AVERAGES.index(self.averaging))

    def _inputs(self, assembly: Assembly, cells: Floats, values: list[float]) -> Floats:
        members = assembly.elements.members
        means = (
            cells.ravel()[members[:, 0]]
            if self.coarsen == 1
            else self._coarsen(assembly).apply(cells.ravel())
        )
        return assembly.with_values(means, values)

    def _solve_column(self, cells: Floats, memory: float) -> Solution:
        _memory.require(2 * _memory.PACK_BYTES * cells.size, memory, "solving this problem")
        outputs = self._column().solve(cells)
        if not np.isfinite(outputs).all():
            raise ValueError("the solution overflows double precision; rescale the conductivity")

        def read(goal: Goal) -> Floats:
            if isinstance(goal, Slot):
                return outputs[None, goal.index]
            if isinstance(goal, Heads):
                return outputs[None, :-2].copy()
            if isinstance(goal, Head | Outflow):
                return evaluate(goal.resolve(ColumnProbes(self)), read)
            return self._solve_network(cells, [], memory)._read(goal)

        return Solution(self, read, "direct", 0)

    def _solve_network(self, cells: Floats, values: list[float], memory: float) -> Solution:
        assembly = self._assembled(memory)
        inputs, probes = self._inputs(assembly, cells, values), Probes(self, assembly)
        if self.wells:
            probes.drawdown(next(iter(self.wells)))
        choice = solvers.choose(probes, None, all_heads=True, single=True, memory=memory)
        heads, iterations = choice.solver.solve(inputs)
        if not np.isfinite(heads).all():
            raise ValueError(
                f"the solve did not converge in {iterations} iterations; raise max_iterations, or "
                'try solver="direct"'
                if iterations == self.max_iterations
                else "the problem is singular or overflows in double precision; rescale the "
                "conductivity, and mark cells that are all but impermeable with active="
            )

        def read(goal: Goal) -> Floats:
            if isinstance(goal, Whole):
                return whole_array(
                    assembly, goal, (heads if isinstance(goal, Heads) else inputs)[None]
                )
            plain, readout = self._reader(assembly, goal)
            outputs = readout.evaluate(inputs, heads)
            return evaluate(plain, lambda output: outputs[None, vars(output)["index"]])

        return Solution(self, read, choice.method, iterations)

    def _reader(self, assembly: Assembly, goal: Goal) -> tuple[Goal, _core.Readout]:
        """Those of heads and outflows are kept, since making one can cost more than a solve."""
        known: dict[Any, tuple[Goal, _core.Readout]] = vars(self).setdefault("_readers", {})
        key = (
            (type(goal), *vars(goal).values()) if type(goal) in (Head, Outflow, Drawdown) else None
        )
        if (found := known.get(key)) is None:
            probes = Probes(self, assembly)
            found = resolved(goal, probes), probes.readout()
            if key and len(known) < _MOST_READERS:
                known[key] = found
        return found


def resolved(goal: Goal, probes: Any) -> Goal:
    if not isinstance(goal, FlowGoal):
        raise TypeError(f"a flow problem cannot evaluate the goal {goal!r}")
    return goal.resolve(probes)


def whole_array(assembly: Assembly, goal: Whole, rows: Floats) -> Floats:
    """Lays out rows of the kernel's heads or inputs as the user's arrays."""
    elements = assembly.elements
    if isinstance(goal, Heads):
        found = rows[:, assembly.number[: elements.node_count]] + assembly.datum
        found[:, ~assembly.used[: elements.node_count]] = np.nan
        return found.reshape(-1, *elements.node_shape)
    found = np.full((len(rows), math.prod(elements.shape)), np.nan)
    found[:, elements.places] = rows[:, : elements.count]
    return found.reshape(-1, *elements.shape)
