"""A model joined to its inputs: outputs as a function of independent standard normals."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from .. import _checks, _memory
from .._checks import Floats
from ..fields.base import GaussianField, RandomField
from ..flow.assembly import random_values
from ..flow.darcy import Darcy
from ..goals import Goal
from ..mesh import Space
from ..sampling.outside import Simulator
from .expansion import ExpandedField, KarhunenLoeve
from .inputs import Batch, FieldSource, Inputs, PlainField, joined
from .models import FlowModel, FunctionModel, Model, Stack
from .uncertain import UncertainField, VaryingField

MOST_SAMPLES = 2**30


def sample_count(n: Any, least: int, numbers_each: int = 1) -> int:
    """Checks that `n` samples, each with so many numbers to keep, fit in memory."""
    count = _checks.whole(n, "the number of samples", least, MOST_SAMPLES)
    _memory.require(40 * count * numbers_each, np.inf, f"keeping {count:,} samples", "samples")
    return count


def one_goal(goal: Goal | None) -> list[Goal] | None:
    return None if goal is None else [goal]


class Response:
    """With `modes`, a Gaussian field's leading modes become named inputs.

    Attributes:
        space: the grid or mesh, if the inputs have a field.
        field: that field as it was given, or as the expansion that was given holds it.
    """

    def __init__(
        self,
        model: Any,
        inputs: Any,
        goals: Sequence[Goal] | None,
        threads: int | None,
        *,
        width: int | None = 1,
        modes: int = 0,
    ) -> None:
        if not (isinstance(model, Darcy | Simulator) or callable(model)):
            remedy = "; a surrogate belongs in the levels of multilevel" * hasattr(model, "predict")
            raise TypeError(
                "the model must be a vectorised function, a Darcy problem or a Simulator, not "
                f"{type(model).__name__}{remedy}"
            )
        self.given, self.goals, self.threads = model, goals, _checks.threads(threads)
        self.space: Space | None = model.grid if isinstance(model, Darcy | Simulator) else None
        self.field = inputs.field if isinstance(inputs, KarhunenLoeve) else inputs
        if self.space is None:
            if isinstance(inputs, RandomField | UncertainField | KarhunenLoeve):
                raise TypeError(
                    "a function of a field needs its grid; pass "
                    "Simulator(function, grid, vectorised=True)"
                )
            self.inputs = Inputs.of(inputs)
        else:
            own = random_values(model) if isinstance(model, Darcy) else {}
            self.inputs = Inputs(own, self._source(inputs, self.space, modes))
        self._width, self._arguments = width, (model, inputs, goals, threads, width, modes)

    def __reduce__(self) -> tuple[Any, ...]:
        *arguments, width, modes = self._arguments
        return partial(Response, width=width, modes=modes), tuple(arguments)

    @cached_property
    def model(self) -> Model:
        return self.model_of(self.given, self.goals, self._width)

    def goal_of(self, goal: Any, model: Any = None) -> Model:
        """A `Goal` of this model or another, or a function of the inputs."""
        if isinstance(goal, Goal):
            return self.model_of(self.given if model is None else model, [goal])
        if not callable(goal):
            raise TypeError(f"a goal is a Goal, or a function of the inputs, not {goal!r:.60}")
        return self.model_of(goal, None, label="the goal")

    def through(self, model: Model, normals: Floats) -> Floats:
        """Another model's outputs, for rows of normals."""
        law = self.inputs
        parts = law.pieces(len(normals), False)
        return np.concatenate([model(law.batch(law.columns(normals[k : k + n]))) for k, n in parts])

    def model_of(
        self,
        given: Any,
        goals: Sequence[Goal] | None,
        width: int | None = 1,
        label: str = "the model",
    ) -> Model:
        """Another model, or other goals, on the same inputs."""
        inputs = self.inputs
        if not isinstance(given, Darcy):
            # Beside a flow problem, a function gives the goal's value itself.
            of_flow = isinstance(self.given, Darcy) and goals is self.goals
            goals = None if of_flow else goals
            return FunctionModel(given, inputs.names, self.space, goals, width, label)
        if inputs.field is None or given.grid != self.space:
            raise ValueError(f"{label} must be on the same grid; make it cheaper with coarsen=")
        if given.random != inputs.names[: inputs.own]:
            raise ValueError(
                f"{label} must have the same random values, {inputs.names[: inputs.own]}"
            )
        if goals is None:
            raise TypeError('a flow problem needs a goal, as in goal=Outflow("xmax")')
        return FlowModel(given, goals, inputs.field.mean, self.threads)

    def at(self, normals: Floats) -> Floats:
        """A row of outputs for each row of normals."""
        parts = self.inputs.pieces(len(normals), False)
        return np.concatenate([self.on(self.inputs.columns(normals[k : k + n])) for k, n in parts])

    def on(self, columns: Floats) -> Floats:
        return self._stack.given(columns) if self._stack else self.model(self.inputs.batch(columns))

    def lift(self, normals: Floats) -> Floats:
        """A linear map that does the part of the work that is linear, for `at_lifted` to finish."""
        source, named = self.inputs.field, self.inputs.named
        if not (self._stack and isinstance(source, PlainField)):
            return normals
        return joined(normals[:, :named], source.sampler._kernel.transform(normals[:, named:]))

    def at_lifted(self, rows: Floats) -> Floats:
        if self._stack is None:
            return self.at(rows)
        return self._lifted_stack.given(self.inputs.columns(rows))

    @cached_property
    def _lifted_stack(self) -> Stack:
        assert isinstance(self.model, FlowModel)
        return self.model.on_fields(self.model.mean)

    def draw(self, seed: int, first: int, n: int, progress: bool | None = False) -> Floats:
        """The outputs for the same samples as `simulate` draws."""
        inputs, found = self.inputs, []
        for done, count in inputs.pieces(n, progress):
            if self._stack:
                values = inputs.columns(inputs.named_normals(seed, first + done, count))
                found.append(self._stack.drawn(seed, first + done, values))
            else:
                found.append(self.at(inputs.normals(seed, first + done, count)))
        return np.concatenate(found)

    def read(
        self, seed: int, n: int, progress: bool | None, *readers: Callable[[Batch], Floats]
    ) -> list[Floats]:
        """What each reader gives for the same `n` samples."""
        law, found = self.inputs, []
        for first, count in law.pieces(n, progress):
            batch = law.batch(law.columns(law.normals(seed, first, count)))
            # A view would keep the whole batch alive.
            found.append([np.array(each(batch)) for each in readers])
        return [np.concatenate(each) for each in zip(*found, strict=True)]

    @cached_property
    def _stack(self) -> Stack | None:
        """For a field that never has to leave the kernel."""
        source = self.inputs.field
        if isinstance(self.model, FlowModel) and type(source) is PlainField:
            return Stack([self.model], source.sampler, source.noise)
        return None

    def _source(self, field: Any, space: Space, modes: int) -> FieldSource:
        if modes and isinstance(field, GaussianField):
            field = KarhunenLoeve(field, space, modes)
        if isinstance(field, KarhunenLoeve):
            if field.grid != space:
                raise ValueError("the Karhunen-Loeve expansion is on another grid than the model")
            return ExpandedField(field)
        if isinstance(field, UncertainField):
            return VaryingField(field, space, self.threads)
        if not isinstance(field, RandomField):
            raise TypeError(
                "a model on a grid takes a Field, an UncertainField or a KarhunenLoeve as its "
                f"inputs, not a {type(field).__name__}; for a fit, pass fit.field"
            )
        return PlainField(field.sampler(space))
