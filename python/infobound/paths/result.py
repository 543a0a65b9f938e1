"""The result of a path-space bound, and the search that every exact one shares."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._checks import EVERYWHERE, Interval
from .._tables import Table, figure
from ..bounds import wording
from ..bounds.budgets import ENTROPY
from ..bounds.case import SIGNS, Case
from ..bounds.cumulant import ROUNDING
from ..bounds.result import Bound
from ..bounds.source import Budget, Precision, Side, Source, clip, end_of


class End(NamedTuple):
    """One side of a bound. Only a sampled one has the figures after `tilt`."""

    limit: float
    tilt: float = math.nan
    estimate: float | None = None
    effective_size: float = math.inf
    standard_error: float = 0.0
    tail_index: float = math.nan


class _Ends(Source):
    def __init__(self, nominal: float, ends: Sequence[End], support: Interval, kl: float) -> None:
        self.nominal, self.support, self._ends, self._kl = nominal, support, ends, kl

    def side(self, sign: int, budget: Budget, risk: float) -> Side:
        if budget.size != self._kl:
            raise ValueError(
                "a path bound holds for its own doubt; bound the process again with another"
            )
        end = self._ends[sign > 0]
        estimate = end.limit if end.estimate is None else end.estimate
        return Side(
            clip(estimate, self.support) + 0.0, clip(end.limit, self.support) + 0.0, end.tilt
        )

    def precision(self, sign: int, budget: Budget, side: Side, risk: float) -> Precision:
        return Precision(self._ends[sign > 0].effective_size, self._ends[sign > 0].standard_error)

    def tail_index(self, sign: int, budget: Budget, side: Side) -> float:
        return self._ends[sign > 0].tail_index


class PathBound(Bound):
    """A `Bound` over a family of processes. Its `budget` is only the constant part of their
    relative entropy, such as that of the initial law.

    Attributes:
        details: further figures, by name, which depend on the method.
        reliable: for each side, False if sampling could not decide it. That side is then the
            limit of the goal's range.
    """

    __slots__ = ("_remarks", "details", "reliable")

    def __init__(
        self,
        nominal: float,
        ends: Sequence[End],
        support: Interval = EVERYWHERE,
        *,
        kl: float = 0.0,
        subject: str = "mean",
        notes: Sequence[str] = (),
        caveats: Sequence[str] = (),
        count: int | None = None,
        confidence: float = 0.95,
        reliable: tuple[bool, bool] = (True, True),
        details: Mapping[str, Any] | None = None,
    ) -> None:
        source = _Ends(float(nominal), tuple(ends), support, kl)
        source.subject, source.count, source.caveats = subject, count, tuple(caveats)
        super().__init__(
            [Case.solve(source, kl, ENTROPY, (1 - confidence) / 2)], (), ENTROPY, confidence
        )
        self._remarks, self.reliable, self.details = tuple(notes), reliable, dict(details or {})

    @property
    def notes(self) -> list[str]:
        found = [*self._source().caveats, *self._remarks]
        if not self._remarks:
            infinite = [name for name in SIGNS if math.isinf(getattr(self, name))]
            found += [
                f"The {name} side is infinite: this much doubt leaves it no bound."
                for name in infinite
            ]
            if (
                not infinite
                and self.support[0] < self.support[1]
                and (self.lower, self.upper) == self.support
            ):
                found.append("The bound fills the goal's whole range, so it says nothing.")
        return found

    def _table(self) -> Table:
        (case,) = self._cases
        lower, nominal, upper, estimate = wording.row(case)
        rows = [["", "lower", "nominal", "upper"], ["bound", lower, nominal, upper]]
        if self.count is not None:
            pairs = {
                "estimate (no sampling error)": estimate.split(" to "),
                "effective samples": [f"{each:,.0f}" for each in self.effective_sample_size],
                "tail index": [figure(max(each, -1.0), 2) for each in self.tail_index],
            }
            rows += [[name, low, "", high] for name, (low, high) in pairs.items()]
        basis = wording.basis(case.source, self.confidence)
        return Table(
            f"The {self.subject} under any process within the doubt\n({basis})", rows, self.notes
        )


def least_end(
    convex: Callable[[float], float],
    sign: int,
    guess: float = 1.0,
    domain: Interval = EVERYWHERE,
    slack: float = 0.0,
) -> End:
    """sign * inf K(sign * c) / c over c > 0. A K that is NaN, or underflows, counts as infinite."""
    least, most = sorted(sign * each for each in domain)
    if most <= 0:
        return End(sign * math.inf)

    @cache
    def guarded(c: float) -> float:
        with np.errstate(all="ignore"):
            try:
                value = float(convex(sign * c))
            except OverflowError:
                return math.inf
        return value + ROUNDING if math.isfinite(value) else math.inf

    guess = min(guess, most / 2) if 0 < guess < math.inf else min(1.0, most / 2)
    if least <= 0 and guarded(guess) == guarded(0.0) == math.inf:
        # K may still be finite away from 0, on either side of the guess.
        least = 1e-4 * guess
    # Far out, K(c) / c is level to rounding, and shows no way down.
    while (
        guess > 2 * least
        and abs(guarded(guess) - 2 * guarded(guess / 2)) < 1e-9 * abs(guarded(guess))
        and guess > 1e-200
    ):
        guess /= 8
    value, tilt = _core.least_ratio(guarded, guess, max(least, 0.0), most, slack)
    return End(sign * value, tilt or math.nan)


def widest(support: Interval) -> list[End]:
    return [End(end_of(support, sign)) for sign in (-1, 1)]


def holding(nominal: float, ends: Sequence[End]) -> list[End]:
    """The baseline is in its own family, whatever rounding says."""
    return [
        end._replace(limit=sign * max(sign * end.limit, sign * nominal))
        for sign, end in zip((-1, 1), ends, strict=True)
    ]
