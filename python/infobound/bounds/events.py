"""Bounds on probabilities and quantiles, which need no assumption about tails."""

import math
from collections.abc import Callable

import numpy as np

from .. import _core
from .._checks import Floats, Interval
from .binomial import least_hits, probability_limit
from .ranks import Ranks
from .source import ENOUGH_SAMPLES, Budget, Precision, Side, Source, clip, end_of, samples_needed


def event_limit(share: float, count: float, sign: int, budget: Budget, risk: float) -> float:
    """The guaranteed limit for an event that held in this share of `count` draws."""
    return _core.event_bound(float(probability_limit(share, count, sign, risk)), *budget, sign)


class Event(Source):
    """The probability that the goal of `parent` lies strictly within `interval`.

    `shares` are its least, likeliest and greatest share of `draws_worth` independent draws, which
    is infinite for an exact law. That gives the `complement` too, which may be too small to show.
    """

    subject = "probability"

    def __init__(
        self,
        parent: Source,
        interval: Interval,
        shares: tuple[float, ...],
        draws_worth: float,
        complement: float | None = None,
    ) -> None:
        self._parent, self._interval, self._worth = parent, interval, draws_worth
        self._shares = [clip(share, (0.0, 1.0)) for share in shares]
        self.nominal, self.count, self.caveats = self._shares[1], parent.count, parent.caveats
        self._complement = 1 - self.nominal if complement is None else complement
        (low, high), (above, below) = parent.support, interval
        certain = (above < low or above == -math.inf) and (high < below or below == math.inf)
        self.support = float(certain), float(above < high and low < below)

    def side(self, sign: int, budget: Budget, risk: float) -> Side:
        p, end = self.nominal, end_of(self.support, sign)
        rare = p <= self._complement
        estimate = limit = (
            _core.event_bound(p, *budget, sign)
            if rare
            else 1 - _core.event_bound(self._complement, *budget, -sign)
        )
        if self.count is not None:
            limit = event_limit(self._shares[1 + sign], self._worth, sign, budget, risk)
            if budget.size > 0 and p in (0, 1):
                estimate = end
        if budget.size == 0 or p in (0, 1):
            tilt = 0.0
        elif estimate in (0, 1):
            tilt = math.inf
        else:
            tilt = abs(math.log(estimate) - math.log(p) + math.log1p(-p) - math.log1p(-estimate))
        return Side(clip(estimate, self.support), clip(limit, self.support), tilt, end)

    def precision(self, sign: int, budget: Budget, side: Side, risk: float) -> Precision:
        p, q, n = self.nominal, side.estimate, self._worth
        if self.count is None or self.support[0] == self.support[1]:
            return Precision(math.inf, 0.0)
        error = math.sqrt(p * (1 - p) / n)
        if side.tilt == math.inf or q == p == float(sign > 0):
            return Precision(n * (p if sign > 0 else 1 - p), 0.0)
        if p in (0, 1):
            return Precision(0.0, math.inf, samples_needed(self.count, 0, budget))
        size = n / (q * q / p + (1 - q) ** 2 / (1 - p))
        nudge = 1e-4 * min(p, 1 - p)
        slope = (_core.event_bound(p + nudge, *budget, sign) - q) / nudge
        return Precision(size, abs(slope) * error, samples_needed(self.count, size, budget))

    def root(self) -> Source:
        return self._parent.root()

    def deviation(self) -> float:
        return math.sqrt(self.nominal * (1 - self.nominal))

    def draws(self) -> tuple[Floats, Floats | None]:
        return self._parent.draws()

    def log_weights(self, values: Floats, sign: int, budget: Budget, side: Side) -> Floats:
        inside = (self._interval[0] < values) & (values < self._interval[1])
        return super().log_weights(inside.astype(np.float64), sign, Budget(budget.size), side)


class Quantile(Source):
    """A quantile. The worst case's quantile is a more extreme quantile of the nominal law."""

    def __init__(self, parent: Source, level: float) -> None:
        self._parent, self.level, self.subject = parent, level, f"{level:g} quantile"
        self.support, self.count, self.caveats = parent.support, parent.count, parent.caveats

    def root(self) -> Source:
        return self._parent.root()

    def tail(self, sign: int, budget: Budget) -> float:
        """The nominal probability beyond the bound."""
        return _core.event_origin(1 - self.level if sign > 0 else self.level, *budget, -1)

    def log_weights(self, values: Floats, sign: int, budget: Budget, side: Side) -> Floats:
        raise ValueError(
            "a quantile's worst case is that of the event beyond it; use "
            "probability(above=...) or probability(below=...) at the quantile's estimate"
        )


class ExactQuantile(Quantile):
    def __init__(
        self, parent: Source, level: float, from_end: Callable[[int, float], float]
    ) -> None:
        super().__init__(parent, level)
        self._from_end, self.nominal = from_end, from_end(-1, level)

    def side(self, sign: int, budget: Budget, risk: float) -> Side:
        tail = self.tail(sign, budget)
        value = self._from_end(sign, tail) if tail > 0 else end_of(self.support, sign)
        return Side(*(value if budget.size > 0 else self.nominal,) * 2)

    def advice(self, sign: int, budget: Budget) -> str:
        return "The budget is too large to limit this quantile."


class SampledQuantile(Quantile):
    def __init__(self, parent: Source, level: float, ranks: Ranks, draws_worth: float) -> None:
        super().__init__(parent, level)
        self._ranks, self._worth = ranks, max(int(draws_worth), 1)
        self.nominal = float(ranks.value_at(level)[1])

    def side(self, sign: int, budget: Budget, risk: float) -> Side:
        n, tail, end = self._worth, self.tail(sign, budget), end_of(self.support, sign)
        # Counting from the end, the k-th draw passes the bound unless fewer than k lie beyond it.
        k = least_hits(tail, n, risk)
        limit = float(self._from_end(sign, (k - 0.5) / n)[1 + sign]) if k else end
        if budget.size == 0:
            return Side(self.nominal, limit)
        return Side(float(self._from_end(sign, tail)[1]) if tail * n >= 1 else end, limit)

    def precision(self, sign: int, budget: Budget, side: Side, risk: float) -> Precision:
        tail, n = self.tail(sign, budget), self._worth
        spread = math.sqrt(tail * (1 - tail) / n)
        inner, outer = (float(self._from_end(sign, tail + s)[1]) for s in (spread, -spread))
        # A quantile is resolved by the draws beyond it, and far fewer will do than for a mean.
        enough = max(ENOUGH_SAMPLES / 10, -math.log(risk))
        assert self.count is not None
        needed = enough * self.count / (n * tail) if tail > 0 else math.inf
        error = abs(outer - inner) / 2 if tail > spread else math.inf
        return Precision(n * tail, error, needed if n * tail < enough else 0.0)

    def advice(self, sign: int, budget: Budget) -> str:
        return "Too few samples lie that far out; draw more, or bound a more central quantile."

    def _from_end(self, sign: int, share: float) -> tuple[Floats, Floats, Floats]:
        return self._ranks.value_at(1 - share if sign > 0 else share)
