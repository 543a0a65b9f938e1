"""Splits goals into steps for the kernel and what is left for Python."""

import math
from collections.abc import Callable, Mapping

import numpy as np

from .. import _checks
from .._checks import Floats, Interval
from ..goals import Constant, Function, Goal, Operation, Slot, Whole, evaluate, operands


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
        registers: the register of each named goal that the kernel computes itself.
    """

    def __init__(self, goals: Mapping[str, Goal], resolve: Callable[[Goal], Goal]) -> None:
        self._goals, self._resolve = goals, resolve
        self.steps: list[tuple[str, int, int, float]] = []
        self._registers: dict[Goal, int | None] = {}
        self._supports: dict[Goal, Interval] = {}
        compiled = {name: self._compile(goal) for name, goal in goals.items()}
        self.registers = {name: each for name, each in compiled.items() if each is not None}

    def support(self, name: str) -> Interval:
        return self._supports[self._goals[name]]

    def needs(self, names: list[str]) -> tuple[list[int], list[Whole]]:
        """The registers and whole arrays from which `evaluate` gets these goals."""
        seen: dict[Goal, int | None] = {}
        pending = [self._goals[name] for name in names]
        while pending:
            if (goal := pending.pop()) not in seen:
                seen[goal] = self._registers[goal]
                pending += operands(goal) if seen[goal] is None else ()
        registers = sorted({each for each in seen.values() if each is not None})
        return registers, [goal for goal in seen if isinstance(goal, Whole)]

    def evaluate(
        self,
        names: list[str],
        stored: Mapping[int, Floats],
        arrays: Mapping[Goal, Floats],
        first: int,
        count: int,
    ) -> dict[str, Floats]:
        """The named goals, for `count` samples from `first` on."""
        known = {
            goal: stored[at]
            for goal, at in self._registers.items()
            if at is not None and at in stored
        }
        found = {}
        for name in names:

            def check(goal: Goal, values: Floats, name: str = name) -> None:
                _check(values, count, self._supports[goal], name, first)

            found[name] = evaluate(self._goals[name], arrays.__getitem__, known, check)
            check(self._goals[name], found[name])
        return found

    def _compile(self, goal: Goal) -> int | None:
        """The goal's register, or None if it needs Python."""
        if goal in self._registers:
            return self._registers[goal]
        sources = [self._compile(each) for each in operands(goal)]
        register, support = None, _checks.EVERYWHERE
        if isinstance(goal, Constant):
            register, support = self._step("constant", value=goal.value), (goal.value, goal.value)
        elif isinstance(goal, Slot):
            register = self._step("endless" if goal.endless else "input", goal.index)
        elif isinstance(goal, Function):
            support = goal.support
        elif isinstance(goal, Operation):
            if sources[0] is not None and sources[1] is not None:
                register = self._step(goal.name, sources[0], sources[1])
            support = _range_of(goal, self._supports[goal.left], self._supports[goal.right])
        elif not isinstance(goal, Whole):
            plain = self._resolve(goal)
            register, support = self._compile(plain), self._supports[plain]
        self._registers[goal], self._supports[goal] = register, support
        return register

    def _step(self, name: str, left: int = 0, right: int = 0, value: float = 0.0) -> int:
        self.steps.append((name, left, right, value))
        return len(self.steps) - 1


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
            else "which is not finite; make the goal handle every sample, or clip it"
        )
        raise SampleError(first + place, f"goal {name!r} gave {value!r}, {remedy}")
