"""Runs a study's models on common random numbers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from .._checks import Floats, Interval
from .._pacing import batches
from ..fields.base import RandomField
from ..fields.block_means import BlockMeans
from ..fields.derived import Subdivided
from ..flow.darcy import Darcy
from ..flow.refinement import Refinement
from ..goals import Constant, Goal, Operation, operands
from ..sampling.experiment import Experiment
from ..sampling.program import SampleError
from .alternatives import Group

Values = dict[Any, Floats]
DRIVER = "driver"


class Runner:
    def __init__(
        self,
        flow: Darcy,
        field: RandomField,
        goals: Mapping[str, Goal],
        seed: int,
        threads: int,
        memory: float,
        progress: bool | None,
    ) -> None:
        self.threads, self._progress = threads, progress
        self.nominal = Experiment(flow, field, goals, seed, None, 1, memory)
        self._supports: dict[str, Interval] = {}

    def support(self, name: str) -> Interval:
        """The goal's range in every flow problem that has been run."""
        return self._supports.get(name) or self.nominal.plan.program.support(name)

    def run_nominal(self, first: int, n: int) -> Values:
        """The goals, and under the key (name, DRIVER) what each simple event compares."""
        return self._with_drivers.values(first, n, self.threads, self._progress)

    @cached_property
    def _with_drivers(self) -> Experiment:
        goals: dict[Any, Goal] = dict(self.nominal.goals)
        for name, goal in self.nominal.goals.items():
            if isinstance(goal, Operation) and goal.name.startswith("less"):
                varying = [each for each in operands(goal) if not isinstance(each, Constant)]
                if len(varying) == 1:
                    goals[name, DRIVER] = varying[0].clip(-1e300, 1e300)
        base = self.nominal
        return Experiment(base.flow, base.field, goals, base.seed, None, 1, base.memory)

    def run_hybrid(self, field: RandomField, doubted: BlockMeans, n: int, inner: int) -> Values:
        base = self.nominal
        nested = Experiment(base.flow, field, base.goals, base.seed, doubted, inner, base.memory)
        return nested.values(0, n, self.threads, self._progress)

    def experiment(self, flow: Darcy, field: RandomField) -> Experiment:
        base = self.nominal
        if flow is base.flow:
            return base.with_field(field)
        return Experiment(flow, field, base.goals, base.seed, None, 1, base.memory)

    def run_groups(self, groups: Sequence[Group], ranges: Sequence[range]) -> list[Values]:
        """For each group, its values on its range of samples, with a row for each model."""
        jobs = [(k, field) for k, group in enumerate(groups) for field in group.fields if ranges[k]]
        rows: list[list[Values]] = [[] for _ in groups]
        for done, _ in batches(len(jobs), 1, 1, self._progress, "alternatives"):
            k, field = jobs[done]
            try:
                experiment = self.experiment(groups[k].flow, field)
                for name in experiment.goals:
                    ends = *self.support(name), *experiment.plan.program.support(name)
                    self._supports[name] = min(ends), max(ends)
                rows[k].append(
                    experiment.values(ranges[k].start, len(ranges[k]), self.threads, False)
                )
            except ValueError as error:
                where = (
                    f"in the alternative {groups[k].name!r}"
                    + f", number {len(rows[k]) + 1}" * (len(groups[k].fields) > 1)
                )
                if isinstance(error, SampleError):
                    raise SampleError(error.index, f"{where}, {error.args[1]}") from None
                raise ValueError(f"{where}: {error}") from None
        return [
            {
                name: np.reshape([row[name] for row in own], (len(group.fields), len(span)))
                for name in self.nominal.goals
            }
            for own, group, span in zip(rows, groups, ranges, strict=True)
        ]

    def run_finer(self, n: int) -> tuple[Values, list[str]]:
        """The first nominal samples on a finer mesh, and notes on any goals that it cannot
        serve."""
        base, goals, notes = self.nominal, {}, []
        try:
            finer = Refinement(base.flow)
            for name, goal in base.goals.items():
                try:
                    goals[name] = finer.goal(goal)
                except ValueError as error:
                    notes.append(f"{name}: no finer mesh was tried, because {error}.")
            field = Subdivided(base.field, base.flow.grid, finer.parents)
            experiment = (
                Experiment(finer.flow, field, goals, base.seed, None, 1, base.memory)
                if goals
                else None
            )
            return experiment.values(
                0, n, self.threads, self._progress
            ) if experiment else {}, notes
        except (ValueError, MemoryError) as error:
            return {}, [f"The error of the mesh is unknown, because a finer one failed: {error}"]
