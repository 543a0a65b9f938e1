"""A flow problem made ready for the sampling loop, for one set of goals."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from .. import _core, _memory
from .._checks import Floats
from .._distributions import Frozen
from ..goals import Goal, Whole, leaves
from . import solvers
from .darcy import Darcy, resolved, whole_array
from .goals import Head, Heads, Outflow
from .probes import ColumnProbes, Probes


class Kernel(NamedTuple):
    flow: _core.Flow
    workspaces: _core.Workspaces
    method: str
    shared_bytes: float
    thread_bytes: float


class FlowPlan:
    """Resolve every goal first, and then ask for the kernel."""

    def __init__(self, flow: Darcy, goals: Iterable[Goal], memory: float) -> None:
        self._flow, self._memory = flow, memory
        found = [leaf for goal in goals for leaf in leaves(goal)]
        self._all_heads = any(isinstance(leaf, Heads) for leaf in found)
        self._probes: Probes | ColumnProbes
        self.random: dict[str, Frozen] = {}
        if flow._is_column and all(isinstance(leaf, Head | Outflow) for leaf in found):
            self._probes = ColumnProbes(flow)
        else:
            self._probes = Probes(flow, flow._assembled(memory))
            self.random = self._probes.assembly.random

    def resolve(self, goal: Goal) -> Goal:
        return resolved(goal, self._probes)

    def kernel(self, mean: Floats, other_bytes: float, block: int = 1) -> Kernel:
        """`mean` is the field's. It decides multigrid's coarse nodes. With a `block` that divides
        the problem's `coarsen`, the kernel takes one conductivity for each block of cells."""
        flow, probes = self._flow, self._probes
        if isinstance(probes, ColumnProbes):
            column = flow._column()
            needed = column.workspace * _memory.PACK_BYTES
            _memory.require(other_bytes + needed, self._memory, "this simulation")
            return Kernel(column, _core.Workspaces(), "direct", 0, needed)

        def typical() -> Floats:
            medians = [law.median for law in self.random.values()]
            return flow._inputs(probes.assembly, np.exp(mean.clip(-300, 300)), medians)

        choice = solvers.choose(
            probes,
            typical,
            all_heads=self._all_heads,
            single=False,
            memory=self._memory,
            other_bytes=other_bytes,
        )
        kernel = _core.network_flow(
            flow._coarsen(probes.assembly, block), choice.solver, choice.lean
        )
        return Kernel(
            kernel,
            choice.workspaces,
            choice.method + ", one sample at a time" * choice.lean,
            choice.shared_bytes,
            choice.thread_bytes,
        )

    def span(self, goal: Whole) -> tuple[int, int]:
        """Where the goal's numbers start in the kernel's solution, and how many there are."""
        assert isinstance(self._probes, Probes)
        assembly = self._probes.assembly
        if isinstance(goal, Heads):
            return len(self._probes) + assembly.inputs, len(assembly.number)
        return len(self._probes), assembly.elements.count

    def array(self, goal: Whole, rows: Floats) -> Floats:
        assert isinstance(self._probes, Probes)
        return whole_array(self._probes.assembly, goal, rows)
