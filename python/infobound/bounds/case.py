"""One bound: one number under one budget."""

import math
from collections.abc import Callable
from typing import NamedTuple

from .._checks import Interval
from .budgets import Scale
from .source import Budget, Precision, Side, Source

SIGNS = {"lower": -1, "upper": 1}


class Case(NamedTuple):
    source: Source
    stated: float
    budget: Budget
    risk: float
    lower: Side
    upper: Side

    @classmethod
    def solve(cls, source: Source, stated: float, scale: Scale, risk: float) -> Case:
        budget = scale.budget(stated)
        return cls(
            source,
            stated,
            budget,
            risk,
            source.side(-1, budget, risk),
            source.side(1, budget, risk),
        )

    def side(self, sign: int) -> Side:
        return self.upper if sign > 0 else self.lower

    def precision(self, sign: int) -> Precision:
        return self.source.precision(sign, self.budget, self.side(sign), self.risk)

    def tail_index(self, sign: int) -> float:
        return self.source.tail_index(sign, self.budget, self.side(sign))


def least_budget(
    source: Source, limit: float, scale: Scale, risk: float, *, guaranteed: bool
) -> float:
    """The stated budget up to which the bound, or its estimate, stays on the nominal's side."""
    sign = 1 if limit >= source.nominal else -1

    def passes(stated: float) -> bool:
        side = source.side(sign, scale.budget(stated), risk)
        return sign * (side.limit if guaranteed else side.estimate) > sign * limit

    if not passes(math.inf):
        return math.inf
    if limit == source.nominal:
        return 0.0
    return crossing(passes, 1e300 if scale.name == "chi_squared" else 1e12)[0]


def crossing(passes: Callable[[float], bool], most: float) -> Interval:
    """Two budgets close together, of which only the second passes; zeros if all do."""
    safe, unsafe = 1e-30, most
    if passes(safe):
        return 0.0, 0.0
    while unsafe > safe * (1 + 1e-10):
        middle = math.sqrt(safe) * math.sqrt(unsafe)
        safe, unsafe = (safe, middle) if passes(middle) else (middle, unsafe)
    return safe, unsafe
