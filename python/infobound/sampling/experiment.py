"""A model, its goals and a seed: all that decides each sample."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

from .. import _core, _streams
from .._checks import Floats
from ..bounds.tally import Tally
from ..fields.field import Field
from ..fields.sampler import FieldSampler
from ..flow.darcy import Darcy
from ..flow.goals import FlowGoal
from ..goals import Goal
from .pacing import batches
from .program import Program, SampleError

# The most numbers that one batch hands to Python.
_MOST_STORED = 2**16
_MOST_IN_KERNEL = 2**26


class Experiment:
    def __init__(self, flow: Darcy, field: Field, goals: Mapping[str, Goal], seed: int) -> None:
        if not isinstance(flow, Darcy) or not isinstance(field, Field):
            raise TypeError(
                f"simulate takes a Darcy problem and then a Field, not a {type(flow).__name__} "
                f"and a {type(field).__name__}"
            )
        if not isinstance(goals, Mapping) or not goals:
            raise TypeError('goals must map names to goals, as in {"leak": Outflow("xmax") > 6.0}')
        for name, goal in goals.items():
            if not isinstance(goal, Goal):
                raise TypeError(
                    f"goal {name!r} is {goal!r}; build it from Head or Outflow, or wrap a Python "
                    "function in Function"
                )
        self.flow, self.field, self.goals, self.seed = flow, field, dict(goals), seed

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "sampler"}

    @cached_property
    def sampler(self) -> FieldSampler:
        return self.field.sampler(self.flow.grid)

    def tally(self, first: int, n: int, threads: int, progress: bool | None) -> dict[str, Tally]:
        program = Program(self.goals, self._resolve)
        tallies = {
            name: Tally(program.support(name), event=goal.is_event, independent=True)
            for name, goal in self.goals.items()
        }
        loop = self._loop(program, threads)
        for _, values in self._advance(loop, program, first, n, threads, progress):
            for name, chunk in values.items():
                tallies[name].update(chunk)
        for name, kernel in zip(program.tallied, loop.tallies(), strict=True):
            tallies[name]._absorb(kernel)
        return tallies

    def replay(self, name: str, first: int, n: int, threads: int) -> Iterator[tuple[int, Floats]]:
        """One goal's values, in batches, each with the index of its first sample."""
        program = Program({name: self.goals[name]}, self._resolve, store_all=True)
        loop = self._loop(program, threads)
        for start, values in self._advance(loop, program, first, n, threads, None):
            yield start, values[name]

    def _resolve(self, goal: Goal) -> Goal:
        if not isinstance(goal, FlowGoal):
            raise TypeError(f"a flow problem cannot evaluate the goal {goal!r}")
        return goal.resolve(self.flow)

    def _loop(self, program: Program, threads: int) -> _core.Loop:
        model = _core.field_model(self.sampler._kernel, self.field.mean, self.flow._kernel())
        tallied, key = list(program.tallied.values()), _streams.key(self.seed)
        return _core.Loop(model, program.steps, tallied, program.stored, key, threads)

    def _advance(
        self,
        loop: _core.Loop,
        program: Program,
        first: int,
        n: int,
        threads: int,
        progress: bool | None,
    ) -> Iterator[tuple[int, dict[str, Floats]]]:
        most = _MOST_STORED // len(program.stored) if program.stored else _MOST_IN_KERNEL
        for done, count in batches(n, _core.LANES * threads, most, progress):
            try:
                stored = loop.advance(first + done, count)
            except _core.SampleFailure as failure:
                index = int(str(failure))
                raise SampleError(
                    index,
                    "its solution or a goal is not finite. Check that the field is of natural "
                    "logarithms, and that no goal divides by zero. Its field is "
                    f"field.sample(grid, 1, seed={self.seed}, first={index})",
                ) from None
            yield first + done, program.evaluate(stored, first + done)
