"""What a study finds for one goal: a bound whose budget comes from the data."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _checks
from .._checks import Floats
from .._tables import Table
from ..bounds.band import Band
from ..bounds.budgets import ENTROPY, read_budgets
from ..bounds.case import Case
from ..bounds.estimator import open_interval
from ..bounds.events import Event
from ..bounds.result import Bound, quantile_levels
from ..bounds.source import Budget
from . import wording
from .evidence import Statistic
from .judge import Judge, Number
from .verdict import Limit, Verdict

LEADING_LEVELS = (0.05, 0.5, 0.95)


class Finding(Bound):
    """A `Bound` from `assess`: on an event's probability, or on any other goal's mean.

    `quantile`, `probability` and `cdf` give each further number a budget of its own.
    """

    __slots__ = ("_judge", "_numbers")

    def __init__(
        self, judge: Judge, statistics: list[Statistic], shape: tuple[int, ...] = ()
    ) -> None:
        self._judge, self._numbers = judge, [judge.number(each) for each in statistics]
        super().__init__(
            [each.case for each in self._numbers], shape, ENTROPY, 1 - 2 * judge.evidence.risk
        )

    @property
    def budget_kind(self) -> str:
        """One of "goal", "field", "hybrid" and "fixed"."""
        return self._judge.rule.kind

    @property
    def budgets(self) -> tuple[Any, Any]:
        """For each end. They differ only for a quantile, whose `budget` is the lesser."""
        return self._pair(lambda case, _: case.stated)

    @property
    def covers(self) -> str:
        """What the budget covers, in words."""
        return wording.covers(self._judge.rule.kind, self._judge.evidence.groups)

    @property
    def alternatives(self) -> dict[str, Floats]:
        """By group, each alternative's own value of this number, as sampled."""
        statistic = self._one().statistic
        return {group.name: statistic.of(group.values) for group in self._judge.evidence.groups}

    @property
    def spread(self) -> tuple[Any, Any]:
        """The range of the alternatives that a goal budget covers. It is not a bound."""
        lower = self._by_number(lambda x: x.reaches[0].estimate)
        upper = self._by_number(lambda x: x.reaches[1].estimate)
        return lower, upper

    @property
    def mesh_shift(self) -> Any:
        """How far the nominal value moves on a finer mesh; None if that could not be run."""
        nominal, finer = self._judge.evidence.nominal, self._judge.evidence.finer
        if finer is None:
            return None
        return self._by_number(
            lambda x: float(x.statistic.of(finer) - x.statistic.of(nominal[: len(finer)]))
        )

    @property
    def informative(self) -> Any:
        """False where the interval says nothing: it all but fills the goal's range."""
        return self._by_number(lambda x: wording.is_informative(x.case))

    @property
    def notes(self) -> list[str]:
        return list(dict.fromkeys([*self._cases[0].source.caveats, *self._remarks()]))

    def quantile(self, level: ArrayLike) -> Finding:
        levels = quantile_levels(level)
        self._source().quantile(0.5)
        return Finding(
            self._judge, [Statistic(level=each) for each in levels.ravel().tolist()], levels.shape
        )

    def probability(self, *, above: float | None = None, below: float | None = None) -> Finding:
        inside = open_interval(above, below)
        self._source().event(*inside)
        return Finding(self._judge, [Statistic(inside=inside)])

    def cdf(self, thresholds: ArrayLike | None = None) -> Band:
        """A band on the distribution function. With goal budgets, it joins the quantiles'
        intervals, and holds at each threshold on its own."""
        evidence, root = self._judge.evidence, self._source()
        if self._judge.rule.size is not None:
            return super().cdf(thresholds)
        root.quantile(0.5)
        if thresholds is None:
            pooled = np.concatenate(
                [evidence.nominal, *(g.values.ravel() for g in evidence.groups)]
            )
            thresholds = np.unique(
                np.quantile(pooled, (1 - np.cos(np.linspace(0.05, 3.09, 60))) / 2)
            )
        places = _checks.finite(thresholds, "thresholds").copy()

        def at(threshold: float) -> tuple[float, float, float]:
            statistic = Statistic(inside=(-math.inf, math.nextafter(threshold, math.inf)))
            event = statistic.source(root)
            low, high = (
                sign
                * max(
                    sign * evidence.reach(statistic, sign, one_end=True).limit,
                    sign * event.side(sign, Budget(0.0), evidence.risk).limit,
                )
                for sign in (-1, 1)
            )
            return event.nominal, max(low, event.support[0]) + 0.0, min(high, event.support[1])

        columns = np.reshape([at(x) for x in places.flat], (*places.shape, 3))
        nominal, lower, upper = (_checks.frozen(columns[..., k]) for k in range(3))
        return Band(
            places, nominal, lower, upper, ("goal budgets",), "with a budget for each threshold"
        )

    def within(self, kl: ArrayLike) -> Bound:
        """The same number under a budget that you state, or an array of them."""
        scale, stated, shape = read_budgets(kl, None, None, None)
        cases = [
            Case.solve(self._source(), each, scale, self._judge.evidence.risk) for each in stated
        ]
        return Bound(cases, shape, scale, self.confidence)

    def verdict(self, limit: Limit | float) -> Verdict:
        """Whether the goal meets a limit. A plain number is the most that is allowed."""
        is_event = isinstance(self._source(), Event) or self._judge.evidence.is_event
        own_level = self._one().statistic.level
        if (
            own_level is not None
            and isinstance(limit, Limit)
            and limit.probability != 0.95
            and limit.level != own_level
        ):
            raise ValueError(
                f"this is a finding on P{100 * own_level:g}, but the limit has "
                f"probability={limit.probability!r}; ask the goal itself for its verdict"
            )
        limit = checked_limit(limit, is_event, self.budget_kind)
        found = self.quantile(limit.level) if self._leads_with_quantiles and limit.level else self
        number, shift = found._one(), found.mesh_shift or 0.0
        outcome = limit.outcome(found.lower, found.upper)
        moved = np.clip([found.lower + shift, found.upper + shift], *number.case.source.support)
        mesh_decides = outcome not in ("undecided", limit.outcome(*moved))
        return Verdict(
            limit,
            "undecided" if mesh_decides else outcome,
            wording.label(number.statistic, number.case),
            limit.outcome(found.nominal, found.nominal) == "met",
            number.ends[limit.value >= found.nominal].stated,
            max(found.least_budget(limit.value).guaranteed, 0.0),
            mesh_decides,
        )

    def __getitem__(self, index: Any) -> Finding:
        chosen = self._chosen(index)
        return Finding(self._judge, [self._numbers[i].statistic for i in chosen.flat], chosen.shape)

    def __reduce__(self) -> tuple[Any, ...]:
        return Finding, (self._judge, [each.statistic for each in self._numbers], self._shape)

    @property
    def _leads_with_quantiles(self) -> bool:
        whole = [each.statistic for each in self._numbers] == [Statistic()]
        return whole and not self._judge.evidence.is_event and self.budget_kind != "hybrid"

    def _leading(self) -> list[Finding]:
        """The numbers to report, one by one."""
        if self._leads_with_quantiles:
            bounded = math.isfinite(self.lower) and math.isfinite(self.upper)
            return [*map(self.quantile, LEADING_LEVELS), *[self] * bounded]
        return [Finding(self._judge, [each.statistic]) for each in self._numbers]

    def _remarks(self) -> list[str]:
        evidence = self._judge.evidence
        found = [
            note
            for each in self._leading()
            for note in wording.remarks(each._one(), each.mesh_shift, evidence)
        ]
        if self._leads_with_quantiles and not (
            math.isfinite(self.lower) and math.isfinite(self.upper)
        ):
            found.append(wording.UNBOUNDED_MEAN)
        return list(dict.fromkeys(found))

    def _rows(self) -> list[list[str]]:
        return [wording.row(each._one(), each.mesh_shift) for each in self._leading()]

    def _one(self) -> Number:
        self._source()
        return self._numbers[0]

    def _by_number(self, figure: Callable[[Number], Any]) -> Any:
        found = [figure(each) for each in self._numbers]
        return np.reshape(found, self._shape) if self._shape else found[0]

    def _pair(self, figure: Callable[[Case, int], float]) -> tuple[Any, Any]:
        lower = self._by_number(lambda x: figure(x.ends[0], -1))
        upper = self._by_number(lambda x: figure(x.ends[1], 1))
        return lower, upper

    def _table(self) -> Table:
        title = f"Within a {self.budget_kind} budget, from {self.count:,} nominal samples"
        return Table(title, [["", *wording.HEADING], *self._rows()], [self.covers, *self.notes])


def checked_limit(limit: Any, is_event: bool, kind: str) -> Limit:
    found = limit if isinstance(limit, Limit) else Limit(at_most=_checks.number(limit, "a limit"))
    if is_event and not 0 <= found.value <= 1:
        raise ValueError(f"an event's limit is a probability, such as 0.05, not {found.value:g}")
    if kind == "hybrid" and not is_event and found.level is not None:
        raise ValueError(
            "a hybrid budget bounds no quantile; make the goal an event, or give its Limit "
            'probability="mean"'
        )
    return found
