"""The choice of solver, and the memory that each needs."""

import hashlib
import math
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from .. import _core, _memory
from .._checks import Floats
from ..grid import Grid
from .probes import Probes
from .problem import Problem

# Cycles for each unknown at which multigrid overtakes the direct solver. It is twice as many
# where each solve must find its own coarse nodes.
_MULTIGRID_COST = 4500


class Choice(NamedTuple):
    """`lean` solves lanes one after another. Bytes are shared, or needed by each thread."""

    method: str
    solver: _core.NetworkSolver
    workspaces: _core.Workspaces
    lean: bool
    shared_bytes: float
    thread_bytes: float


class Size:
    """A problem's rough dimensions, known before anything is built."""

    def __init__(self, problem: Problem) -> None:
        grid, self.dimension = problem.grid, problem.grid.dimension
        if isinstance(grid, Grid):
            counts = sorted(n // problem.coarsen + 1 for n in grid.shape)
            self.nodes = math.prod(counts)
            self.elements = grid.cells // problem.coarsen**self.dimension
            self.section, self.width = self.nodes / counts[-1], [1, *counts][-2]
            entries = self.elements * self.dimension * 2 ** (self.dimension - 1)
            self.assembly_bytes = 36 * entries + 150 * self.nodes + 8 * grid.cells
        else:
            self.nodes, self.elements = len(grid.points), grid.cells
            self.width = round(self.nodes ** (1 / self.dimension))
            self.section = self.nodes / self.width
            self.assembly_bytes = (400 if self.dimension == 2 else 900) * self.elements

    def setup_bytes(self, method: str) -> float:
        by_dimension = {"direct": (250, 400, 900), "multigrid": (250, 450, 750)}[method]
        per_node = by_dimension[self.dimension - 1]
        return float(self.assembly_bytes + per_node * self.nodes)

    def methods(self, chosen: str | None, *, shared_setup: bool = True) -> list[str]:
        """The fastest first. A direct solver is not offered where it is far the slower."""
        if chosen:
            return [chosen]
        direct_cost = 3 * self.section**2 / self.width
        return (
            ["direct", "multigrid"]
            if direct_cost < _MULTIGRID_COST * (1 if shared_setup else 2)
            else ["multigrid"]
        )


def choose(
    probes: Probes,
    typical: Callable[[], Floats] | None,
    *,
    all_heads: bool,
    single: bool,
    memory: float,
    other_bytes: float = 0.0,
) -> Choice:
    """The fastest way that fits in `memory`, beside `other_bytes`, on one thread.

    Without `typical` inputs, multigrid fits itself to each solve, within its set-up's memory.
    `single` solves come one at a time, and so cannot fill the lanes.
    """
    problem = probes.problem
    size = Size(problem)
    methods = size.methods(problem.solver, shared_setup=typical is not None)
    _memory.require(
        other_bytes + min(map(size.setup_bytes, methods)), memory, "setting up this problem"
    )

    @cache
    def solver(method: str) -> tuple[_core.NetworkSolver, _core.Workspaces]:
        inputs = typical() if typical and method == "multigrid" else np.empty(0)
        # The assembly keeps its latest solver, whose ordering or coarse nodes serve the next call.
        key = method, probes.signature(), all_heads, memory, hashlib.sha256(inputs.data).digest()
        latest = probes.assembly.latest_solver
        if (found := latest.get(key)) is None:
            latest.clear()
            made = _core.NetworkSolver(
                probes.readout(), method == "direct", all_heads, inputs, problem.max_iterations
            )
            found = latest[key] = made, _core.Workspaces()
        return found

    def choices() -> Iterator[Choice]:
        outputs = size.elements + 2 * size.nodes
        for lean in (True,) if single else (False, True):
            for method in methods:
                if other_bytes + (setup := size.setup_bytes(method)) <= memory:
                    entry_bytes = 8 if lean else _memory.PACK_BYTES
                    work = (solver(method)[0].workspace + outputs) * entry_bytes
                    packed = outputs * _memory.PACK_BYTES * (lean and not single)
                    yield Choice(method, *solver(method), lean, setup, work + packed)

    def total(choice: Choice) -> float:
        return other_bytes + choice.shared_bytes + choice.thread_bytes

    wanted = _memory.PREFERRED if memory == math.inf else memory
    fitting = (each for each in choices() if total(each) <= wanted)
    best = next(fitting, None) or min(choices(), key=total)
    _memory.require(total(best), memory, "solving this problem")
    return best
