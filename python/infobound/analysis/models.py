"""What a method runs: a function, or a flow problem in the kernel."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from .. import _checks, _core, _memory, _streams
from .._checks import Floats, Interval
from ..fields.sampler import FieldSampler
from ..flow.darcy import Darcy
from ..flow.plans import FlowPlan
from ..flow.solvers import Size
from ..goals import Goal, Slot, evaluate, leaves
from ..mesh import Space
from ..sampling.experiment import check_goals
from ..sampling.outside import Output, Simulator
from ..sampling.program import Program
from .inputs import Batch, joined


class Model(ABC):
    """Gives a row of finite outputs for each sample in a batch.

    Attributes:
        supports: of each goal, if it has goals.
        nanoseconds: a rough, constant figure for the time of one sample, if that is known.
    """

    supports: list[Interval]
    nanoseconds: float | None = None

    @abstractmethod
    def __call__(self, batch: Batch) -> Floats: ...


class FunctionModel(Model):
    """With no goals, the function's own outputs: `width` of them, or any number if that is None."""

    def __init__(
        self,
        function: Any,
        names: Sequence[str],
        space: Space | None,
        goals: Sequence[Goal] | None,
        width: int | None = 1,
        label: str = "the model",
    ) -> None:
        self._simulator = (
            function if isinstance(function, Simulator) else Simulator(function, vectorised=True)
        )
        if self._simulator.on_failure != "stop":
            raise ValueError("an analysis cannot allow for failed runs; leave on_failure out")
        self._names, self._space, self._goals = names, space, goals
        self._width, self._label, self.supports = width, label, [_checks.EVERYWHERE]
        if goals is not None:
            check_goals(dict(enumerate(goals)))  # type: ignore[arg-type]
            program = Program({str(k): goal for k, goal in enumerate(goals)}, _as_output)
            self.supports = [program.support(str(k)) for k in range(len(goals))]

    def __call__(self, batch: Batch) -> Floats:
        returned = self._call(batch)
        if self._goals is None:
            table = self._table(returned, batch)
            if table.shape[1] != (self._width or table.shape[1]):
                raise ValueError(
                    f"{self._label} returned shape {table.shape}, but {self._width} value(s) are "
                    "needed for each sample"
                    + "; pick one with goal=Output(position)"
                    * (self._width == 1)
                )
            self._width = table.shape[1]
            return self._checked(table, batch, _checks.EVERYWHERE)
        known = {
            leaf: self._result(returned, leaf, batch)
            for goal in self._goals
            for leaf in leaves(goal)
        }
        found = [evaluate(goal, known.__getitem__) for goal in self._goals]
        return np.hstack(
            [
                self._checked(self._table(each, batch), batch, support)
                for each, support in zip(found, self.supports, strict=True)
            ]
        )

    def _call(self, batch: Batch) -> Any:
        given, function = np.array(batch.values), self._simulator.function
        if self._space is not None and batch.logs is not None:
            given = np.exp(batch.logs).reshape(-1, *self._space.shape)
        if self._simulator.vectorised:
            return function(given)
        rows = [function(row) for row in given]
        if isinstance(rows[0], Mapping):
            return {key: [row[key] for row in rows] for key in rows[0]}
        return _checks.floats(rows, f"what {self._label} returns")

    def _table(self, returned: Any, batch: Batch) -> Floats:
        count = len(batch.values)
        if returned is None or isinstance(returned, Mapping):
            remedy = "return an array" if returned is None else 'pick one with goal=Output("name")'
            raise TypeError(f"{self._label} returned {returned!r:.40}; {remedy}")
        if isinstance(returned, list | tuple) and len(returned) and np.ndim(returned[0]):
            raise TypeError(f"{self._label} returned a list of arrays; use np.column_stack")
        values = _checks.floats(returned, f"what {self._label} returns")
        if values.shape[:1] != (count,) or values.ndim > 2 or not values.size:
            raise ValueError(
                f"{self._label} returned shape {values.shape} for {count} samples; it must take a "
                "row of inputs for each sample, as in x[:, 0] * x[:, 1], and return a value or a "
                "row for each. For one sample at a time, wrap it in Simulator"
            )
        return values.reshape(count, -1)

    def _result(self, returned: Any, leaf: Any, batch: Batch) -> Floats:
        try:
            if isinstance(returned, Mapping):
                values = self._table(returned[leaf.key], batch)
            else:
                values = self._table(returned, batch)[:, [leaf.key]]
        except LookupError:
            raise ValueError(f"{self._label} returns no Output({leaf.key!r})") from None
        if values.shape[1] > 1:
            raise ValueError(f"Output({leaf.key!r}) has shape {values.shape}; give one value each")
        return self._checked(values, batch, leaf.support)[:, 0]

    def _checked(self, table: Floats, batch: Batch, support: Interval) -> Floats:
        good = np.isfinite(table)
        if support != _checks.EVERYWHERE:
            good &= (support[0] <= table) & (table <= support[1])
        if not good.all():
            row, value = int(np.argmin(good.all(axis=1))), float(table[~good][0])
            remedy = (
                f"outside its support {support}; widen that, or clip it"
                if math.isfinite(value)
                else "make it handle every input that the distributions allow, since dropping "
                "failures would bias the result"
            )
            shown = "NaN" if math.isnan(value) else repr(value)
            raise ValueError(
                f"{self._label} gave {shown} {_where(self._names, batch.values[row])}: {remedy}"
            )
        return table


def _as_output(goal: Goal) -> Goal:
    if not isinstance(goal, Output):
        raise TypeError(f"a function has no {goal!r}; build its goals from Output")
    return Slot(0).clip(*_checks.support(goal.support))


def _where(names: Sequence[str], values: Floats) -> str:
    pairs = [f"{name} = {value:.9g}" for name, value in zip(names[:12], values, strict=False)]
    return "for " + (", ".join(pairs) or "one of the fields")


class FlowModel(Model):
    """`mean` is a typical field, and decides only multigrid's coarse nodes."""

    def __init__(self, flow: Darcy, goals: Sequence[Goal], mean: Floats, threads: int) -> None:
        named = {str(k): goal for k, goal in enumerate(goals)}
        check_goals(named)
        self.flow, self.names, self.mean, self.threads = flow, list(named), mean, threads
        self._goals, self.plan = goals, FlowPlan(flow, goals, math.inf)
        self.program = Program(named, self.plan.resolve)
        self.supports = [self.program.support(name) for name in named]
        size = Size(flow)
        per_element = (
            (1.0 * flow.coarsen if flow._is_column else 8.0),
            1.4 * size.elements**0.3,
            11 * size.elements**0.3,
        )[size.dimension - 1]
        self.nanoseconds = 10 + size.elements * per_element

    def __reduce__(self) -> tuple[Any, ...]:
        return FlowModel, (self.flow, self._goals, self.mean, self.threads)

    def __call__(self, batch: Batch) -> Floats:
        assert batch.logs is not None
        return self._on_fields.given(joined(batch.values[:, : len(self.plan.random)], batch.logs))

    def on_fields(self, offset: Floats) -> Stack:
        """Its normals are the field's logarithms, less `offset`."""
        sampler = FieldSampler(_streams.identity_sampler(offset.size), "given", offset, 0)
        return Stack([self], sampler, offset.size)

    @cached_property
    def _on_fields(self) -> Stack:
        return self.on_fields(np.zeros(self.mean.size))


class Stack:
    """Flow problems that are solved together on each draw of a sampler, whose values are the means
    of `block` cells along each axis. It gives every problem's goals, side by side."""

    def __init__(
        self, models: Sequence[FlowModel], sampler: FieldSampler, normals: int, block: int = 1
    ) -> None:
        self._models, self._normals = models, normals
        kernels = [each.plan.kernel(each.mean, sampler._thread_bytes, block) for each in models]
        flow = _core.stacked_flow([each.flow for each in kernels])
        self._model = _core.field_model(sampler._kernel, sampler.mean.ravel(), flow)
        self._workspaces = kernels[0].workspaces if len(models) == 1 else _core.Workspaces()
        spare = 0.8 * _memory.available(math.inf) - sum(each.shared_bytes for each in kernels)
        each_thread = kernels[0].thread_bytes + sampler._thread_bytes + _memory.PACK_BYTES * normals
        self._threads = max(1, int(min(models[0].threads, spare / each_thread)))

        self._steps: list[tuple[str, int, int, float]] = []
        self._stored: list[int] = []
        self._spans: list[tuple[int, int]] = []
        self._needs = [each.program.needs(each.names) for each in models]
        start = 0
        for model, kernel, (registers, wholes) in zip(models, kernels, self._needs, strict=True):
            base = len(self._steps)
            self._steps += [
                (
                    name,
                    left + (start if name in ("input", "endless") else base),
                    right + base,
                    value,
                )
                for name, left, right, value in model.program.steps
            ]
            self._stored += [base + each for each in registers]
            self._spans += [(start + at, size) for at, size in map(model.plan.span, wholes)]
            start += kernel.flow.outputs

    def drawn(self, seed: int, first: int, values: Floats) -> Floats:
        """For the sampler's own draws, and a row of the problems' random values for each."""
        return self._run(self._loop(self._model, _streams.stream(seed)), first, values)

    def given(self, columns: Floats) -> Floats:
        """For rows of the problems' random values, and then normals."""
        return self._run(self._given_loop, 0, columns)

    @cached_property
    def _given_loop(self) -> _core.Loop:
        return self._loop(_core.given_noise_model(self._model, self._normals), _streams.stream(0))

    def _loop(self, model: _core.Model, stream: _core.Stream) -> _core.Loop:
        return _core.Loop(
            model,
            self._steps,
            [],
            self._stored,
            self._spans,
            stream,
            self._threads,
            self._workspaces,
        )

    def _run(self, loop: _core.Loop, first: int, given: Floats) -> Floats:
        try:
            rows = loop.advance(first, given)
        except _core.SampleFailure as failure:
            raise self._failure(given[int(str(failure)) - first]) from None
        found, at, array_at = [], 0, len(self._stored)
        for model, (registers, wholes) in zip(self._models, self._needs, strict=True):
            own, at = rows[:, at : at + len(registers)], at + len(registers)
            program, arrays = model.program, {}
            for goal in wholes:
                size = model.plan.span(goal)[1]
                arrays[goal] = model.plan.array(goal, rows[:, array_at : array_at + size])
                array_at += size
            if len(program.registers) == len(model.names):
                found.append(own[:, np.searchsorted(registers, list(program.registers.values()))])
            else:
                stored = dict(zip(registers, own.T, strict=True))
                values = program.evaluate(
                    model.names, stored, dict(arrays.items()), first, len(rows)
                )
                found.append(np.column_stack(list(values.values())))
        table = np.hstack(found)
        if not (good := np.isfinite(table).all(axis=1)).all():
            raise self._failure(given[np.argmin(good)])
        return table

    def _failure(self, given: Floats) -> ValueError:
        return ValueError(
            "the flow's solution or a goal is not finite "
            f"{_where(list(self._models[0].plan.random), given)}. "
            "Check that the field is of natural logarithms, that no goal divides by zero, and "
            "that any travel time is clipped or compared."
        )
