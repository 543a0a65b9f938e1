"""Splits goals into steps for the kernel and what is left for Python."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping

import numpy as np

from .. import _checks
from .._checks import Floats, Interval
from ..goals import Constant, Function, Goal, Operation, Output


class SampleError(ValueError):
    """A sample gave no usable value. `index` and the seed are enough to replay it."""

    def __init__(self, index: int, cause: str) -> None:
        super().__init__(index, cause)
        self.index = index

    def __str__(self) -> str:
        return f"sample {self.args[0]} failed: {self.args[1]}"


class Program:
    """Goals compiled for one model. `resolve` rewrites the model's own goals as plain ones.

    Attributes:
        steps: for the kernel, where step i fills register i.
        tallied: the register of each goal that the kernel tallies itself.
        stored: the registers that `evaluate` needs, in order.
    """

    def __init__(
        self, goals: Mapping[str, Goal], resolve: Callable[[Goal], Goal], *, store_all: bool = False
    ) -> None:
        self.goals = goals
        self.steps: list[tuple[str, int, int, float]] = []
        self.stored: list[int] = []
        self._resolve = resolve
        self._registers: dict[Goal, int | None] = {}
        self._supports: dict[Goal, Interval] = {}
        self.tallied: dict[str, int] = {}
        for name, goal in goals.items():
            register = self._compile(goal)
            if register is None or store_all:
                self._store(goal)
            else:
                self.tallied[name] = register

    def support(self, name: str) -> Interval:
        return self._supports[self.goals[name]]

    def evaluate(self, stored: Floats, first: int) -> dict[str, Floats]:
        """The goals that the kernel does not tally, for the samples from `first` on."""
        known: dict[Goal, Floats] = {}

        def values_of(goal: Goal, name: str) -> Floats:
            if (register := self._registers[goal]) is not None:
                return np.asarray(stored[self.stored.index(register)])
            if goal not in known:
                if isinstance(goal, Function):
                    result = goal.function(*(values_of(a, name).copy() for a in goal.arguments))
                else:
                    assert isinstance(goal, Operation)
                    operands = values_of(goal.left, name), values_of(goal.right, name)
                    with np.errstate(all="ignore"):
                        result = getattr(np, goal.name)(*operands)
                values = _checks.floats(result, f"the result of goal {name!r}").copy()
                _check(values, stored.shape[1], self._supports[goal], name, first)
                known[goal] = values
            return known[goal]

        return {
            name: values_of(goal, name)
            for name, goal in self.goals.items()
            if name not in self.tallied
        }

    def _compile(self, goal: Goal) -> int | None:
        """The goal's register, or None if it needs Python."""
        if goal in self._registers:
            return self._registers[goal]
        register = None
        if isinstance(goal, Constant):
            register, support = self._step("constant", value=goal.value), (goal.value, goal.value)
        elif isinstance(goal, Output):
            register, support = self._step("input", goal.index), _checks.EVERYWHERE
        elif isinstance(goal, Function):
            for argument in goal.arguments:
                self._store(argument)
            support = goal.support
        elif isinstance(goal, Operation):
            left, right = self._compile(goal.left), self._compile(goal.right)
            if left is None or right is None:
                self._store(goal.left)
                self._store(goal.right)
            else:
                register = self._step(goal.name, left, right)
            support = _range_of(goal, self._supports[goal.left], self._supports[goal.right])
        else:
            plain = self._resolve(goal)
            register, support = self._compile(plain), self._supports[plain]
        self._registers[goal], self._supports[goal] = register, support
        return register

    def _step(self, name: str, left: int = 0, right: int = 0, value: float = 0.0) -> int:
        self.steps.append((name, left, right, value))
        return len(self.steps) - 1

    def _store(self, goal: Goal) -> None:
        register = self._compile(goal)
        if register is not None and register not in self.stored:
            self.stored.append(register)


def _range_of(goal: Operation, left: Interval, right: Interval) -> Interval:
    """Every operation is monotone in each operand, rounding included, so corners decide it."""
    if goal.is_event:
        return 0.0, 1.0
    if goal.name == "divide" and right[0] <= 0 <= right[1]:
        if right[0] < 0 < right[1] or right[0] == right[1]:
            return _checks.EVERYWHERE
        right = (0.0, right[1]) if right[1] > 0 else (right[0], -0.0)
    with np.errstate(all="ignore"):
        corners = getattr(np, goal.name).outer(left, right)
    # An undefined corner, such as 0 * inf, lies between its neighbours' limits or at zero.
    corners = np.nan_to_num(corners, nan=0.0, posinf=math.inf, neginf=-math.inf)
    return float(corners.min()) + 0.0, float(corners.max()) + 0.0


def _check(values: Floats, count: int, support: Interval, name: str, first: int) -> None:
    if values.shape != (count,):
        raise ValueError(
            f"the function in goal {name!r} returned shape {values.shape} for {count} samples; "
            "it must return one value for each"
        )
    good = np.isfinite(values) & (values >= support[0]) & (values <= support[1])
    if not good.all():
        place = int(np.argmin(good))
        value = float(values[place])
        remedy = (
            f"outside the declared support {support}; widen the support, or clip the function"
            if math.isfinite(value)
            else "which is not finite; make the function handle every input"
        )
        raise SampleError(first + place, f"goal {name!r} gave {value!r}, {remedy}")
