"""The solution for one conductivity field."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from .. import _checks
from .._checks import Floats
from ..goals import Goal, evaluate
from .goals import Drawdown, Head, Heads, Outflow
from .problem import Problem


class Solution:
    """Heads, and any goal's value, for one conductivity field.

    Attributes:
        method: "direct" or "multigrid".
        iterations: those that multigrid took, or zero.
    """

    def __init__(
        self, flow: Problem, read: Callable[[Goal], Floats], method: str, iterations: int
    ) -> None:
        self.flow, self._read, self.method, self.iterations = flow, read, method, iterations

    def __repr__(self) -> str:
        flows = ", ".join(f"{face} {self.outflow(face):.6g}" for face in self.flow.grid.faces)
        low, high = np.nanmin(self.heads), np.nanmax(self.heads)
        return f"<Solution: heads {low:.6g} to {high:.6g}; outflow {flows}>"

    @cached_property
    def heads(self) -> Floats:
        """At the nodes, which are the corners of the elements; NaN at those of no active one."""
        return _checks.frozen(self._read(Heads())[0])

    def value(self, goal: Goal) -> float:
        """Any goal that `simulate` takes."""
        if not isinstance(goal, Goal):
            raise TypeError(f"value takes a goal such as Head(point), not {goal!r}")
        if math.isnan(found := float(evaluate(goal, self._read).item())):
            raise ValueError(
                f"{goal!r} is undefined here: it overflows or divides zero by zero; rescale the "
                "conductivity, or change the goal"
            )
        return found

    def head(self, point: float | Sequence[float] | str) -> float:
        return self.value(Head(point))

    def drawdown(self, point: Sequence[float] | str) -> float:
        return self.value(Drawdown(point))

    def outflow(self, face: str) -> float:
        """The rate at which water leaves through a face; negative where it enters."""
        return self.value(Outflow(face))
