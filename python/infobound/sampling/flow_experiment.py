"""A flow problem on a random field, drawn, solved and tallied in the kernel."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .. import _core, _memory, _streams
from .._checks import Floats
from .._pacing import batches
from ..bounds.tally import Tally
from ..fields.base import GaussianField, RandomField, require_field
from ..fields.block_means import BlockMeans, nested_sampler
from ..fields.sampler import FieldSampler
from ..flow.darcy import Darcy
from ..flow.plans import FlowPlan, Kernel
from ..goals import Goal
from .experiment import Batches, Experiment
from .program import Program, SampleError

# The most numbers that one batch passes between Python and the kernel.
_MOST_PASSED = 2**16
_MOST_IN_KERNEL = 2**26


class Plan(NamedTuple):
    sampler: FieldSampler
    flow: FlowPlan
    program: Program
    kernel: Kernel


class FlowExperiment(Experiment):
    """With `doubted`, each sample is the mean of `inner` solves that share their block means."""

    def __init__(
        self,
        flow: Darcy,
        field: RandomField,
        goals: Mapping[str, Goal],
        seed: int,
        doubted: BlockMeans | None,
        inner: int,
        memory: float,
    ) -> None:
        if not isinstance(flow, Darcy) or not isinstance(field, RandomField):
            raise TypeError(
                "simulate takes a Darcy problem or a Simulator, and then a Field, "
                f"not a {type(flow).__name__} and a {type(field).__name__}"
            )
        super().__init__(flow, field, goals, seed, memory)
        if doubted is not None and not (
            isinstance(doubted, BlockMeans) and doubted.grid == flow.grid
        ):
            raise ValueError("doubted must be BlockMeans on the flow problem's own grid")
        self.doubted, self.inner = doubted, inner

    @cached_property
    def plan(self) -> Plan:
        flow = FlowPlan(self.flow, self.goals.values(), self.memory)
        program = Program(self.goals, flow.resolve)
        sampler = self._sampler()
        if self.doubted is not None:
            sampler = nested_sampler(require_field(self.field), sampler, self.doubted, self.inner)
        return Plan(
            sampler,
            flow,
            program,
            flow.kernel(sampler.mean, sampler._shared_bytes + sampler._thread_bytes),
        )

    @property
    def step(self) -> int:
        return _core.LANES

    @property
    def methods(self) -> tuple[str, str]:
        return self.sampler.method, self.plan.kernel.method

    @cached_property
    def sampler(self) -> FieldSampler:
        return self.plan.sampler

    @cached_property
    def program(self) -> Program:
        """For the goals' supports, which need no sampler or solver."""
        if "plan" in vars(self):
            return self.plan.program
        return Program(self.goals, FlowPlan(self.flow, self.goals.values(), self.memory).resolve)

    def with_field(self, field: RandomField) -> FlowExperiment:
        """The same experiment on another field. It shares this one's plan for the flow."""
        other = FlowExperiment(self.flow, field, self.goals, self.seed, None, 1, self.memory)
        vars(other)["plan"] = self.plan._replace(sampler=other._sampler())
        return other

    def tally(self, first: int, n: int, threads: int, progress: bool | None) -> dict[str, Tally]:
        program = self.plan.program
        averaged = self.doubted is not None
        tallies = self._new_tallies()
        in_kernel = {} if averaged else program.registers
        in_python = [name for name in self.goals if name not in in_kernel]
        tallied = list(in_kernel.values())
        loop, found = self._start(tallied, in_python, first, n, threads, progress)
        for _, values in found:
            for name, chunk in values.items():
                tallies[name].update(chunk)
        for name, kernel in zip(in_kernel, loop.tallies(), strict=True):
            tallies[name]._absorb(kernel)
        return tallies

    def random_values(self, first: int, count: int) -> Floats:
        """The flow problem's random heads and rates, with one row for each solve."""
        return self._draws(self.plan.flow.random.values(), first, count)

    def _batches(
        self, names: list[str], first: int, n: int, threads: int, progress: bool | None
    ) -> Batches:
        return self._start([], names, first, n, threads, progress)[1]

    def _start(
        self,
        tallied: list[int],
        names: list[str],
        first: int,
        n: int,
        threads: int,
        progress: bool | None,
    ) -> tuple[_core.Loop, Batches]:
        """A loop that tallies some registers, and its batches of the named goals' values."""
        sampler, flow, program, kernel = self.plan
        stored, wholes = program.needs(names)
        spans = [flow.span(goal) for goal in wholes]
        spare = (
            _memory.available(self.memory) * (0.8 if self.memory == math.inf else 1)
            - sampler._shared_bytes
            - kernel.shared_bytes
        )
        threads = max(1, int(min(threads, spare / (sampler._thread_bytes + kernel.thread_bytes))))
        model = _core.field_model(sampler._kernel, sampler.mean.ravel(), kernel.flow)
        loop = _core.Loop(
            model,
            program.steps,
            tallied,
            stored,
            spans,
            _streams.stream(self.seed, self.inner),
            threads,
            kernel.workspaces,
        )
        ends = np.cumsum([len(stored), *(size for _, size in spans)])
        width, inner = int(ends[-1]) + len(flow.random), self.inner
        most = _MOST_PASSED // width if width else _MOST_IN_KERNEL

        def run() -> Batches:
            step = math.ceil(_core.LANES * threads / inner)
            for done, count in batches(n, step, most // inner, progress):
                start = (first + done) * inner
                try:
                    rows = loop.advance(start, self.random_values(start, count * inner))
                except _core.SampleFailure as failure:
                    raise self._failure(int(str(failure))) from None
                registers, *blocks = np.split(rows, ends[:-1], axis=1)
                arrays: dict[Goal, Floats] = {
                    goal: flow.array(goal, block)
                    for goal, block in zip(wholes, blocks, strict=True)
                }
                values = program.evaluate(
                    names, dict(zip(stored, registers.T, strict=True)), arrays, start, len(rows)
                )
                if inner > 1:
                    values = {
                        name: chunk.reshape(count, inner).mean(axis=1).clip(*program.support(name))
                        for name, chunk in values.items()
                    }
                yield first + done, values

        return loop, run()

    def _failure(self, index: int) -> SampleError:
        cause = (
            "its solution or a goal is not finite. Check that the field is of natural logarithms, "
            "and that no goal divides by zero."
        )
        if "multigrid" in self.plan.kernel.method:
            cause += " Or its solve did not converge; raise the problem's max_iterations."
        if any(step[0] == "endless" for step in self.plan.program.steps):
            cause += " A travel time is infinite if the water goes elsewhere; clip or compare it."
        if self.doubted is None and isinstance(self.field, GaussianField):
            cause += f" Its field is field.sample(grid, 1, seed={self.seed}, first={index})."
        if names := list(self.plan.flow.random):
            values = dict(zip(names, self.random_values(index, 1)[0].tolist(), strict=True))
            cause += f" Its values are {values}."
        return SampleError(index, cause)
