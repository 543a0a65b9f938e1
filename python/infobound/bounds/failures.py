"""Bounds from a tally in which some runs failed."""

import copy
import math
from collections.abc import Callable

import numpy as np

from .._checks import Floats
from .source import Budget, Precision, Side, Source
from .tally import Tally

_CHUNK = 2**20


class WithFailures(Source):
    """Each side is the farther of two: with every failed run at the goal's low limit, or at its
    high one. The nominal value lies midway between theirs."""

    def __init__(self, low: Source, high: Source) -> None:
        self._pair = low, high
        self.nominal, self.subject = (low.nominal + high.nominal) / 2, low.subject
        self.support, self.count, self.caveats = low.support, low.count, low.caveats

    @classmethod
    def of(cls, tally: Tally, sample: Callable[[Tally], Source]) -> WithFailures:
        def filled(end: float) -> Source:
            whole = copy.copy(tally)
            for done in range(0, tally.failed, _CHUNK):
                whole.update(np.full(min(_CHUNK, tally.failed - done), end))
            return sample(whole)

        found = cls(*map(filled, tally.support))
        found.remarks = (
            f"{tally.failed:,} runs failed. Each counts at the goal's worst limit on each side.",
        )
        return found

    def _farther(self, sign: int, budget: Budget, risk: float) -> Source:
        return max(
            self._pair,
            key=lambda each: (sign * each.side(sign, budget, risk).limit, sign * each.nominal),
        )

    def side(self, sign: int, budget: Budget, risk: float) -> Side:
        return self._farther(sign, budget, risk).side(sign, budget, risk)

    def precision(self, sign: int, budget: Budget, side: Side, risk: float) -> Precision:
        return self._farther(sign, budget, risk).precision(sign, budget, side, risk)

    def quantile(self, level: float) -> Source:
        return self._derived(lambda each: each.quantile(level))

    def event(self, above: float, below: float) -> Source:
        if math.isfinite(above) and math.isfinite(below):
            raise ValueError(
                "with failed runs, give above= or below= alone; or make the event a goal of its own"
            )
        return self._derived(lambda each: each.event(above, below))

    def cdf(self, thresholds: Floats, risk: float) -> tuple[Floats, Floats, Floats]:
        (_, upper, most), (least, lower, _) = (each.cdf(thresholds, risk) for each in self._pair)
        return least, (lower + upper) / 2, most

    def thresholds(self) -> Floats:
        return np.union1d(*(each.thresholds() for each in self._pair))

    def _derived(self, derive: Callable[[Source], Source]) -> Source:
        found = WithFailures(*map(derive, self._pair))
        found.remarks = self.remarks
        return found
