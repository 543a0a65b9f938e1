"""The goals that a flow problem offers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

from .. import _checks
from ..goals import Goal, Output
from .darcy import Darcy


class FlowGoal(Goal, ABC):
    @abstractmethod
    def resolve(self, flow: Darcy) -> Goal:
        """The goal as arithmetic on the problem's solution.

        It is clipped to the limits that it is known to obey, so that rounding cannot cross them.
        """


@dataclass(frozen=True, eq=False)
class Head(FlowGoal):
    """The head at a point, interpolated within its element."""

    point: float | Sequence[float]

    def __post_init__(self) -> None:
        vars(self)["point"] = _checks.point(self.point)

    def resolve(self, flow: Darcy) -> Goal:
        weights = flow._head_weights(_checks.point(self.point))
        terms = [Output(index) * weight for index, weight in weights.items()]
        return reduce(Goal.__add__, terms).clip(*flow._head_limits())


@dataclass(frozen=True, eq=False)
class Outflow(FlowGoal):
    """The rate at which water leaves through a face; negative where it enters."""

    face: str

    def resolve(self, flow: Darcy) -> Goal:
        return Output(flow._outflow_index(self.face)).clip(*flow._outflow_limits(self.face))
