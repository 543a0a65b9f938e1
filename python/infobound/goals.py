"""Goals: the numbers that a simulation reports, and arithmetic on them."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from . import _checks
from ._checks import Floats, Interval, Support

type Operand = Goal | float

_SPELLING = {
    "add": "({} + {})",
    "subtract": "({} - {})",
    "multiply": "({} * {})",
    "divide": "({} / {})",
    "minimum": "min({}, {})",
    "maximum": "max({}, {})",
    "less": "({} < {})",
    "less_equal": "({} <= {})",
}
MOST_DEPTH = 200


class Goal:
    """A number computed from each sample.

    Arithmetic and comparisons between goals and numbers give new goals, which run in the kernel. A
    comparison is an event, worth 1 or 0; join events with `&`, `|` and `~`.

    >>> from infobound import Head
    >>> (Head((1.0,)) / 2).clip(0, 3)
    min(max((Head(point=(1.0,)) / 2), 0), 3)
    """

    is_event = False
    depth = 0
    # Makes NumPy's scalars defer to the operators below.
    __array_ufunc__ = None

    def clip(self, low: float | None = None, high: float | None = None) -> Goal:
        """The goal held within limits, which lets its mean have a finite bound."""
        low, high = _checks.support((low, high))
        raised = self if low == -math.inf else combine("maximum", self, low)
        return raised if high == math.inf else combine("minimum", raised, high)

    def between(self, low: float, high: float) -> Goal:
        """The event low < goal < high."""
        low, high = _checks.support((low, high))
        return (self > low) & (self < high)

    def __add__(self, other: Operand) -> Goal:
        return combine("add", self, other)

    def __radd__(self, other: float) -> Goal:
        return combine("add", other, self)

    def __sub__(self, other: Operand) -> Goal:
        return combine("subtract", self, other)

    def __rsub__(self, other: float) -> Goal:
        return combine("subtract", other, self)

    def __mul__(self, other: Operand) -> Goal:
        return combine("multiply", self, other)

    def __rmul__(self, other: float) -> Goal:
        return combine("multiply", other, self)

    def __truediv__(self, other: Operand) -> Goal:
        return combine("divide", self, other)

    def __rtruediv__(self, other: float) -> Goal:
        return combine("divide", other, self)

    def __pow__(self, power: int) -> Goal:
        count = _checks.whole(power, "a goal's power", 1, 64)
        if count == 1:
            return self
        half = self ** (count // 2)
        square = (half * half).clip(0)
        return square * self if count % 2 else square

    def __neg__(self) -> Goal:
        return 0.0 - self

    def __abs__(self) -> Goal:
        return combine("maximum", self, -self).clip(0)

    def __lt__(self, other: Operand) -> Goal:
        return combine("less", self, other, event=True)

    def __le__(self, other: Operand) -> Goal:
        return combine("less_equal", self, other, event=True)

    def __gt__(self, other: Operand) -> Goal:
        return combine("less", other, self, event=True)

    def __ge__(self, other: Operand) -> Goal:
        return combine("less_equal", other, self, event=True)

    def __and__(self, other: Goal) -> Goal:
        return combine("minimum", _event(self), _event(other), event=True)

    def __or__(self, other: Goal) -> Goal:
        return combine("maximum", _event(self), _event(other), event=True)

    def __invert__(self) -> Goal:
        return combine("subtract", 1.0, _event(self), event=True)

    def __bool__(self) -> NoReturn:
        raise TypeError(
            "a goal has no truth value; write goal.between(low, high) for low < goal < high, "
            "goal.clip(low, high) for min and max, and &, | and ~ for and, or and not"
        )


@dataclass(frozen=True, eq=False, repr=False)
class Constant(Goal):
    value: float

    def __repr__(self) -> str:
        return f"{self.value:g}"


@dataclass(frozen=True, eq=False)
class Slot(Goal):
    """One entry of a model's solution, which must be finite unless it is `endless`."""

    index: int
    endless: bool = False


class Whole(Goal):
    """An array for each sample, which only a `Function` can take."""


@dataclass(frozen=True, eq=False, repr=False)
class Operation(Goal):
    """The NumPy function of this name, applied to two goals."""

    name: str
    left: Goal
    right: Goal
    is_event: bool
    depth: int

    def __repr__(self) -> str:
        return _SPELLING[self.name].format(self.left, self.right)


@dataclass(frozen=True, eq=False, init=False)
class Function(Goal):
    """A vectorised Python function of other goals.

    It gets one array for each goal, and returns one value for each sample. Declare `support` if
    the result has known limits; every value is checked against it.

    >>> import numpy as np
    >>> from infobound import Outflow
    >>> goal = Function(np.tanh, Outflow("xmax"), support=(-1, 1))
    """

    function: Callable[..., ArrayLike]
    arguments: tuple[Goal, ...]
    support: Interval

    def __init__(
        self, function: Callable[..., ArrayLike], *arguments: Goal, support: Support = None
    ) -> None:
        if (
            not callable(function)
            or not arguments
            or not all(isinstance(a, Goal) for a in arguments)
        ):
            raise TypeError(
                "Function takes a callable and then the goals to pass to it, as in "
                'Function(np.log, Outflow("xmax"))'
            )
        vars(self).update(
            function=function,
            arguments=arguments,
            support=_checks.support(support),
            depth=_depth_above(*arguments),
        )


def combine(name: str, left: Operand, right: Operand, *, event: bool = False) -> Goal:
    first, second = (
        each if isinstance(each, Goal) else Constant(_checks.number(each, "a constant in a goal"))
        for each in (left, right)
    )
    if isinstance(first, Whole) or isinstance(second, Whole):
        raise TypeError(
            "a whole array has no arithmetic; pass it to a Function that gives one number"
        )
    if name == "divide" and isinstance(second, Constant) and second.value == 0:
        raise ZeroDivisionError("a goal cannot be divided by zero")
    return Operation(name, first, second, event, _depth_above(first, second))


def operands(goal: Goal) -> tuple[Goal, ...]:
    if isinstance(goal, Operation):
        return goal.left, goal.right
    return goal.arguments if isinstance(goal, Function) else ()


def leaves(goal: Goal) -> list[Goal]:
    """The goals that the model itself must supply."""
    seen, pending = {goal: None}, [goal]
    while pending:
        fresh = dict.fromkeys(each for each in operands(pending.pop()) if each not in seen)
        seen |= fresh
        pending += fresh
    return [each for each in seen if not operands(each) and not isinstance(each, Constant)]


def evaluate(
    goal: Goal,
    leaf: Callable[[Goal], Floats],
    known: dict[Goal, Floats] | None = None,
    check: Callable[[Goal, Floats], None] | None = None,
) -> Floats:
    """A goal's values in NumPy, given those of its leaves and any that are `known` already."""
    known = {} if known is None else known
    if goal not in known:
        arguments = [evaluate(each, leaf, known, check) for each in operands(goal)]
        if isinstance(goal, Function):
            result = goal.function(*(each.copy() for each in arguments))
        elif isinstance(goal, Operation):
            with np.errstate(all="ignore"):
                result = getattr(np, goal.name)(*arguments)
        else:
            result = [goal.value] if isinstance(goal, Constant) else leaf(goal)
        known[goal] = _checks.floats(result, "a goal's result").copy()
        if check and arguments:
            check(goal, known[goal])
    return known[goal]


def _depth_above(*goals: Goal) -> int:
    depth = 1 + max(goal.depth for goal in goals)
    if depth > MOST_DEPTH:
        raise ValueError(
            f"a goal can nest at most {MOST_DEPTH} operations; combine many goals with Function"
        )
    return depth


def _event(goal: Any) -> Goal:
    if not (isinstance(goal, Goal) and goal.is_event):
        raise TypeError(
            f"&, | and ~ need events, and {goal!r} is not one; put each comparison in brackets, "
            "as in (head > 1) & (flow < 2)"
        )
    return goal
