"""Chooses a budget from a goal's evidence, and bounds each number within it."""

from functools import cached_property
from typing import NamedTuple

from .._checks import Floats
from ..bounds.budgets import ENTROPY
from ..bounds.case import Case, crossing
from ..bounds.hybrid import Hybrid
from ..bounds.source import Side, Source
from . import wording
from .evidence import Evidence, Reach, Statistic


class Rule(NamedTuple):
    """The kind of budget: "goal", or else "field", "hybrid" or "fixed", which have one `size`.

    A hybrid bound is on `averages`, the goal's means over the trusted detail.
    """

    kind: str = "goal"
    size: float | None = None
    averages: Floats | None = None


class Number(NamedTuple):
    """One reported number, with a case and the alternatives' reach for each end."""

    statistic: Statistic
    ends: tuple[Case, Case]
    reaches: tuple[Reach, Reach]

    @property
    def case(self) -> Case:
        within = min(self.ends, key=lambda case: case.stated)
        return within._replace(lower=self.ends[0].lower, upper=self.ends[1].upper)


class Judge:
    """Chooses the budget for any number about one goal, and bounds it."""

    def __init__(self, evidence: Evidence, rule: Rule) -> None:
        self.evidence, self.rule = evidence, rule
        self._numbers: dict[Statistic, Number] = {}

    @cached_property
    def root(self) -> Source:
        evidence = self.evidence
        if self.rule.averages is None:
            root = evidence.source(evidence.nominal)
        else:
            root = Hybrid(evidence.source(self.rule.averages, averaged=True))
        if self.rule.kind != "fixed":
            root.caveats += (wording.NOT_GUARANTEED,)
        return root

    def number(self, statistic: Statistic) -> Number:
        if statistic not in self._numbers:
            source = statistic.source(self.root)
            lower, upper = (self.evidence.reach(statistic, sign) for sign in (-1, 1))
            ends = self._ends(statistic, source, lower, upper)
            self._numbers[statistic] = Number(statistic, ends, (lower, upper))
        return self._numbers[statistic]

    def _ends(
        self, statistic: Statistic, source: Source, lower: Reach, upper: Reach
    ) -> tuple[Case, Case]:
        def within(budget: float) -> Case:
            return Case.solve(source, budget, ENTROPY, self.evidence.risk)

        if self.rule.size is not None:
            return (within(self.rule.size),) * 2
        if statistic.level is None:
            holds = self.evidence.holder(statistic)
            return (within(crossing(lambda budget: holds(*within(budget)[-2:]), 1e12)[1]),) * 2

        # A budget that moves a tail quantile well inward would move it outward past every sample,
        # so each end has its own. The one that reaches an alternative gives that alternative's own
        # quantile, even beyond the nominal samples, where the budget is known only from below.
        def end(sign: int, reach: Reach) -> tuple[Case, Side]:
            def reaches(budget: float) -> bool:
                return sign * within(budget).side(sign).limit >= sign * reach.limit

            case = within(crossing(reaches, 1e12)[0])
            inner = source.nominal, case.side(sign).limit
            outermost = (sign * max(sign * a, sign * b) for a, b in zip(inner, reach, strict=True))
            return case, Side(*outermost)

        (low, low_side), (high, high_side) = end(-1, lower), end(1, upper)
        return low._replace(lower=low_side), high._replace(upper=high_side)
