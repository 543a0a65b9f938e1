"""A model, its goals and a seed: all that decides each sample."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

from .. import _core, _streams
from .._checks import Floats
from ..bounds.tally import Tally
from ..fields.block_means import BlockMeans, nested_sampler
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
    """With `doubted`, each sample is the mean of `inner` solves that share their block means."""

    def __init__(
        self,
        flow: Darcy,
        field: Field,
        goals: Mapping[str, Goal],
        seed: int,
        doubted: BlockMeans | None,
        inner: int,
    ) -> None:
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
        if doubted is not None and not (
            isinstance(doubted, BlockMeans) and doubted.grid == flow.grid
        ):
            raise ValueError("doubted must be BlockMeans on the flow problem's own grid")
        self.flow, self.field, self.goals, self.seed = flow, field, dict(goals), seed
        self.doubted, self.inner = doubted, inner

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "sampler"}

    @cached_property
    def sampler(self) -> FieldSampler:
        if self.doubted is not None:
            return nested_sampler(self.field, self.doubted, self.inner)
        return self.field.sampler(self.flow.grid)

    def tally(self, first: int, n: int, threads: int, progress: bool | None) -> dict[str, Tally]:
        averaged = self.doubted is not None
        program = Program(self.goals, self._resolve, store_all=averaged)
        tallies = {
            name: Tally(
                program.support(name),
                event=goal.is_event and not averaged,
                averaged=averaged,
                independent=True,
            )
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
        model = _core.field_model(
            self.sampler._kernel, self.sampler.mean.ravel(), self.flow._kernel()
        )
        tallied, stream = list(program.tallied.values()), _streams.stream(self.seed, self.inner)
        return _core.Loop(model, program.steps, tallied, program.stored, stream, threads)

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
        inner = self.inner
        step = math.ceil(_core.LANES * threads / inner)
        for done, count in batches(n, step, most // inner, progress):
            start = (first + done) * inner
            try:
                values = program.evaluate(loop.advance(start, count * inner), start)
            except _core.SampleFailure as failure:
                index = int(str(failure))
                replay = f" Its field is field.sample(grid, 1, seed={self.seed}, first={index})."
                raise SampleError(
                    index,
                    "its solution or a goal is not finite. Check that the field is of natural "
                    "logarithms, and that no goal divides by zero." + replay * (not self.doubted),
                ) from None
            if inner > 1:
                values = {
                    name: chunk.reshape(count, inner).mean(axis=1).clip(*program.support(name))
                    for name, chunk in values.items()
                }
            yield first + done, values

    def fields(self, first: int, n: int, threads: int) -> Floats:
        """The fields behind these samples, with one row each; averaged, if they are nested."""
        drawn = self.sampler.sample(
            n * self.inner, seed=self.seed, first=first * self.inner, threads=threads
        )
        return (
            drawn.reshape(n, -1)
            if self.inner == 1
            else drawn.reshape(n, self.inner, -1).mean(axis=1)
        )
