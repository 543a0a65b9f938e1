"""A model, its goals and a seed: all that decides each sample."""

import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np

from .. import _streams
from .._checks import Floats
from .._distributions import Frozen
from ..bounds.tally import Tally
from ..fields.base import RandomField
from ..fields.block_means import BlockMeans
from ..fields.sampler import FieldSampler
from ..goals import Goal, Whole
from .program import Program

# Each batch is the index of its first sample, and its values by goal.
type Batches = Iterator[tuple[int, dict[str, Floats]]]


def check_goals(goals: Mapping[str, Goal]) -> None:
    if not isinstance(goals, Mapping) or not goals:
        raise TypeError('goals must map names to goals, as in {"leak": Outflow("xmax") > 6.0}')
    for name, goal in goals.items():
        if not isinstance(goal, Goal) or isinstance(goal, Whole):
            raise TypeError(
                f"goal {name!r} is {goal!r}; build it from goals such as Head or Outflow, or "
                "wrap a Python function in Function"
            )


class Experiment(ABC):
    """A job for the dispatcher. Its plans are made on first use, and are never pickled."""

    def __init__(
        self, flow: Any, field: Any, goals: Mapping[str, Goal], seed: int, memory: float
    ) -> None:
        check_goals(goals)
        self.flow, self.field, self.goals, self.seed = flow, field, dict(goals), seed
        self.memory = memory
        self.doubted: BlockMeans | None = None
        self.inner = 1

    def __getstate__(self) -> dict[str, Any]:
        plans = "plan", "sampler", "program"
        return {name: value for name, value in vars(self).items() if name not in plans}

    @property
    def names(self) -> list[str]:
        return list(self.goals)

    @property
    @abstractmethod
    def step(self) -> int:
        """The fewest samples that are worth a task on one thread."""

    @property
    @abstractmethod
    def methods(self) -> tuple[str, str]:
        """How the field is sampled, and how the model is solved."""

    @property
    @abstractmethod
    def sampler(self) -> FieldSampler: ...

    @property
    @abstractmethod
    def program(self) -> Program: ...

    @abstractmethod
    def with_field(self, field: RandomField) -> Experiment:
        """The same experiment on another field."""

    @abstractmethod
    def tally(self, first: int, n: int, threads: int, progress: bool | None) -> dict[str, Tally]:
        """Every goal's tally over `n` samples from `first` on."""

    @abstractmethod
    def _batches(
        self, names: list[str], first: int, n: int, threads: int, progress: bool | None
    ) -> Batches: ...

    def replay(self, name: str, first: int, n: int, threads: int) -> Iterator[tuple[int, Floats]]:
        """One goal's values, in batches, each with the index of its first sample."""
        for start, values in self._batches([name], first, n, threads, None):
            yield start, values[name]

    def values(self, first: int, n: int, threads: int, progress: bool | None) -> dict[str, Floats]:
        """Every goal's value in each sample."""
        chunks = [each for _, each in self._batches(self.names, first, n, threads, progress)]
        return {name: np.concatenate([each[name] for each in chunks]) for name in self.goals}

    def fields(self, first: int, n: int, threads: int) -> Floats:
        """The fields behind these samples, with one row each; averaged, if they are nested."""
        drawn = self.sampler.sample(
            n * self.inner, seed=self.seed, first=first * self.inner, threads=threads
        )
        if self.inner == 1:
            return drawn.reshape(n, -1)
        return np.asarray(drawn.reshape(n, self.inner, -1).mean(axis=1))

    def _sampler(self) -> FieldSampler:
        field: RandomField = self.field
        return field.sampler(
            self.flow.grid, memory=self.memory if math.isfinite(self.memory) else None
        )

    def _new_tallies(self) -> dict[str, Tally]:
        averaged = self.doubted is not None
        return {
            name: Tally(
                self.program.support(name),
                event=goal.is_event and not averaged,
                averaged=averaged,
                independent=True,
            )
            for name, goal in self.goals.items()
        }

    def _draws(self, laws: Collection[Frozen], first: int, count: int) -> Floats:
        """A column for each law, independent of the field."""
        if not laws:
            return np.empty((count, 0))
        normals = _streams.white_noise(
            _streams.stream(self.seed, purpose=1), first, count, len(laws)
        )
        return np.column_stack(
            [law.from_normals(z) for law, z in zip(laws, normals.T, strict=True)]
        )
