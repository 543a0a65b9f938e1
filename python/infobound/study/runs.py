"""Runs a study's models on common random numbers."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._checks import Floats, Interval
from .._pacing import batches
from ..dispatch.dispatcher import Dispatcher
from ..fields.base import RandomField
from ..fields.block_means import BlockMeans
from ..fields.derived import Subdivided
from ..flow.darcy import Darcy
from ..flow.refinement import Refinement
from ..goals import Constant, Goal, Operation, operands
from ..sampling.experiment import Experiment
from ..sampling.flow_experiment import FlowExperiment
from ..sampling.outside import experiment_for
from ..sampling.program import SampleError
from .alternatives import Group

type Values = dict[Any, Floats]
DRIVER = "driver"


class _Alternatives(NamedTuple):
    """Task j is one alternative's samples. Their values come one after another."""

    nominal: Experiment
    tasks: list[tuple[Group, int, range]]
    step: int = 1

    @property
    def names(self) -> list[str]:
        return self.nominal.names

    def values(self, first: int, n: int, threads: int, progress: bool | None) -> Values:
        rows = []
        for done, _ in batches(n, 1, 1, progress, "alternatives"):
            group, index, span = self.tasks[first + done]
            try:
                experiment = _varied(self.nominal, group.flow, group.fields[index])
                rows.append(experiment.values(span.start, len(span), threads, False))
            except ValueError as error:
                where = f"in the alternative {group.name!r}"
                if len(group.fields) > 1:
                    where += f", number {index + 1}"
                if isinstance(error, SampleError):
                    raise SampleError(error.index, f"{where}, {error.args[1]}") from error.__cause__
                raise ValueError(f"{where}: {error}") from None
        return {name: np.concatenate([row[name] for row in rows]) for name in self.names}


def _varied(base: Experiment, flow: Any, field: RandomField) -> Experiment:
    if flow is base.flow:
        return base.with_field(field)
    return experiment_for(flow, field, base.goals, base.seed, base.memory)


class Runner:
    def __init__(
        self,
        flow: Any,
        field: RandomField,
        goals: Mapping[str, Goal],
        memory: float,
        dispatcher: Dispatcher,
    ) -> None:
        self.threads, self.dispatcher = dispatcher.threads, dispatcher
        self.nominal = experiment_for(flow, field, goals, dispatcher.seed, memory)

    def supports(self, groups: Sequence[Group]) -> dict[str, Interval]:
        """Each goal's range over all their flow problems."""
        base = self.nominal
        ends = {name: base.program.support(name) for name in base.goals}
        for group in groups:
            if group.flow is base.flow:
                continue
            try:
                program = experiment_for(group.flow, base.field, base.goals, 0, base.memory).program
            except (TypeError, ValueError) as error:
                raise ValueError(f"in the alternative {group.name!r}: {error}") from None
            for name, (low, high) in ends.items():
                ends[name] = min(low, program.support(name)[0]), max(high, program.support(name)[1])
        return ends

    def run_nominal(self, first: int, n: int) -> Values:
        """The goals, and under the key (name, DRIVER) what each simple event compares."""
        return self.dispatcher.values(f"nominal {first} {n}", self._with_drivers, first, n)

    @cached_property
    def _with_drivers(self) -> Experiment:
        goals: dict[Any, Goal] = dict(self.nominal.goals)
        for name, goal in self.nominal.goals.items():
            if isinstance(goal, Operation) and goal.name.startswith("less"):
                varying = [each for each in operands(goal) if not isinstance(each, Constant)]
                if len(varying) == 1:
                    goals[name, DRIVER] = varying[0].clip(-1e300, 1e300)
        base = self.nominal
        return experiment_for(base.flow, base.field, goals, base.seed, base.memory)

    def run_hybrid(self, field: RandomField, doubted: BlockMeans, n: int, inner: int) -> Values:
        base = self.nominal
        nested = FlowExperiment(
            base.flow, field, base.goals, base.seed, doubted, inner, base.memory
        )
        return self.dispatcher.values("hybrid", nested, 0, n)

    def experiment(self, flow: Any, field: RandomField) -> Experiment:
        return _varied(self.nominal, flow, field)

    def run_groups(self, groups: Sequence[Group], ranges: Sequence[range]) -> list[Values]:
        """For each group, its values on its range of samples, with a row for each model."""
        pairs = list(zip(groups, ranges, strict=True))
        tasks = [
            (group, k, span) for group, span in pairs for k in range(len(group.fields)) if span
        ]
        job, key = _Alternatives(self.nominal, tasks), f"alternatives {list(ranges)}"
        found = self.dispatcher.values(key, job, 0, len(tasks), "alternatives")
        ends = np.cumsum([len(group.fields) * len(span) for group, span in pairs])[:-1]
        parts = {name: np.split(values, ends) for name, values in found.items()}
        return [
            {name: each[k].reshape(len(group.fields), len(span)) for name, each in parts.items()}
            for k, (group, span) in enumerate(pairs)
        ]

    def run_finer(self, n: int) -> tuple[Values, list[str]]:
        """The first nominal samples on a finer mesh, and notes on goals that it cannot serve."""
        base, goals, notes = self.nominal, {}, []
        if not isinstance(base.flow, Darcy):
            return {}, ["The error of the simulator's own mesh is unknown."]
        try:
            finer = Refinement(base.flow)
            for name, goal in base.goals.items():
                try:
                    goals[name] = finer.goal(goal)
                except ValueError as error:
                    notes.append(f"{name}: no finer mesh was tried, because {error}.")
            field = Subdivided(base.field, base.flow.grid, finer.parents)
            if not goals:
                return {}, notes
            experiment = experiment_for(finer.flow, field, goals, base.seed, base.memory)
            return self.dispatcher.values(f"finer {n}", experiment, 0, n), notes
        except (ValueError, MemoryError) as error:
            return {}, [f"The error of the mesh is unknown, because a finer one failed: {error}"]
