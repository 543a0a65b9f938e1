"""Bounds on a mean, from draws of the nominal model."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from .. import _core
from .._checks import Floats, Interval
from .binomial import band_limit
from .events import Event, SampledQuantile, event_limit
from .ranks import ArrayRanks, ClusterRanks, Ranks
from .source import Budget, Precision, Side, Source, clip, end_of, samples_needed
from .tails import pareto_shape, tail_length
from .tally import Tally

# A binned tally's guarantee moves out by this share of its distance from the nominal value. That
# is more than an array's own condensing adds, so a tally is never the narrower of the two.
_BINNING_MARGIN = 1e-7


class Sample(Source):
    """The mean of equally likely draws.

    Attributes:
        worth: how many independent draws they are worth.
        is_event: every possible value is 0 or 1.
    """

    count: int
    ranks: Ranks
    is_event = False
    margin = 0.0

    def __init__(self, count: int, support: Interval, correlation_time: float) -> None:
        self.count, self.support, self.worth = count, support, count / correlation_time
        self.nominal = self.law.mean
        if correlation_time > 1:
            self.caveats += (
                "The values are serially correlated, "
                f"so they count as about {self.worth:,.0f} independent ones. "
                "If they are independent draws that were reordered, pass independent=True.",
            )

    @cached_property
    def law(self) -> _core.Law:
        raise NotImplementedError

    @cached_property
    def _guarantees(self) -> dict[tuple[int, float, float], _core.Guarantee]:
        """Kept between budgets, which share most of their work."""
        return {}

    def __getstate__(self) -> dict[str, Any]:
        compiled = ("law", "squared_law", "_guarantees")
        return {name: value for name, value in vars(self).items() if name not in compiled}

    def side(self, sign: int, budget: Budget, risk: float) -> Side:
        estimate, tilt = self.law.worst_mean(sign, *budget)
        limit = end = end_of(self.support, sign)
        if math.isfinite(end) and self.support[0] < self.support[1]:
            limit = self._limit(sign, budget, risk, tilt)
            limit = clip(limit + self.margin * (limit - self.nominal), self.support)
        return Side(end if tilt == math.inf else estimate, limit, tilt, self.law.end(sign))

    def _limit(self, sign: int, budget: Budget, risk: float, tilt: float) -> float:
        low, high = self.support
        if math.isfinite(high - low):
            # Draws that all lie at the support's ends get an event's tighter limit. Unless they
            # were bound to, the data choose between two rules, which must then share the risk.
            risk = risk if self.is_event else risk / 2
            if (share := self._share_at_top) is not None:
                return low + (high - low) * event_limit(share, self.worth, sign, budget, risk)
        return self._guarantee(sign, budget.order, risk)(budget.size, tilt)

    @cached_property
    def _share_at_top(self) -> float | None:
        """None unless every draw lies at one end of the support or the other."""
        law, (low, high) = self.law, self.support
        at_low = law.share_at_end(-1) if law.end(-1) == low else 0.0
        at_high = law.share_at_end(1) if law.end(1) == high else 0.0
        return at_high if (1 - at_low - at_high) * self.count < 0.5 else None

    def _guarantee(self, sign: int, order: float, risk: float) -> _core.Guarantee:
        key = sign, order, risk
        if key not in self._guarantees:
            low, high = self.support
            self._guarantees[key] = _core.Guarantee(
                self.law,
                *self._sampling(),
                sign,
                end_of(self.support, sign),
                high - low,
                order,
                risk,
            )
        return self._guarantees[key]

    def _sampling(self) -> tuple[_core.Law | None, float, Interval | None]:
        return None, self.worth, None

    def precision(self, sign: int, budget: Budget, side: Side, risk: float) -> Precision:
        if side.tilt == math.inf:
            size = self.worth * self.law.share_at_end(sign)
            if side.anchor == end_of(self.support, sign):
                return Precision(size, 0.0)
            return Precision(size, math.inf, samples_needed(self.count, min(size, 1), budget))
        if side.tilt == 0:
            size, error = self.worth, self.deviation() / math.sqrt(self.worth)
        else:
            size, relative_error = self._weights_precision(sign, side.tilt, budget.order)
            error = relative_error / side.tilt
            if budget.order > 1:
                error *= (1 - 1 / budget.order) * (1 - side.tilt * abs(side.anchor - side.estimate))
        return Precision(size, error, samples_needed(self.count, size, budget))

    def _weights_precision(self, sign: int, tilt: float, order: float) -> tuple[float, float]:
        """The tilted weights' effective number, and the relative error of their mean."""
        relative_variance = self.law.weights(sign, tilt, order)[1]
        return self.worth / (1 + relative_variance), math.sqrt(relative_variance / self.worth)

    def tail_index(self, sign: int, budget: Budget, side: Side) -> float:
        shares = (np.arange(tail_length(self.count), -1, -1) + 0.5) / self.count
        values = self.ranks.value_at(1 - shares if sign > 0 else shares)[1]
        return pareto_shape(np.exp(self.log_weights(values, sign, budget, side)))

    def advice(self, sign: int, budget: Budget) -> str:
        return (
            "No limit is declared there, so samples cannot rule out rare extreme values, "
            "and the estimate may be far too narrow (for a log-normal goal the true bound is "
            "infinite). Declare support=(low, high), clip the goal, bound a quantile with "
            ".quantile(0.9), or assume a tail with Moments(sub_gaussian=...)."
        )

    def deviation(self) -> float:
        return self.law.deviation

    def quantile(self, level: float) -> Source:
        return SampledQuantile(self, level, self.ranks, self.worth)

    def event(self, above: float, below: float) -> Source:
        least, likeliest, most = self.ranks.share_up_to([above, math.nextafter(below, -math.inf)])
        shares = least[1] - most[0], likeliest[1] - likeliest[0], most[1] - least[0]
        return Event(self, (above, below), tuple(map(float, shares)), self.worth)

    def cdf(self, thresholds: Floats, risk: float) -> tuple[Floats, Floats, Floats]:
        least, likeliest, most = self.ranks.share_up_to(thresholds)
        return (
            band_limit(least, self.worth, -1, risk),
            likeliest,
            band_limit(most, self.worth, 1, risk),
        )

    def thresholds(self) -> Floats:
        low, high = self.ranks.value_at([0.0005, 0.9995])[1]
        return np.unique(
            np.append(
                np.linspace(low, high, 100), self.ranks.value_at(np.linspace(0.005, 0.995, 100))[1]
            )
        )


class ArraySample(Sample):
    ranks: ArrayRanks

    def __init__(
        self,
        values: Floats,
        summary: _core.Scan,
        support: Interval,
        correlation_time: float,
        threads: int,
        *,
        is_event: bool = False,
        weights: Floats | None = None,
    ) -> None:
        self.ranks = ArrayRanks(values, weights, summary.fingerprint)
        self.is_event, self._threads = is_event, threads
        self._extremes = summary.low, summary.high
        vars(self)["law"] = _core.Law(values, weights, *self._extremes, threads)
        super().__init__(len(values), support, correlation_time)
        if is_event:
            self.subject = "probability"

    @cached_property
    def law(self) -> _core.Law:
        return _core.Law(*self.draws(), *self._extremes, self._threads)

    def draws(self) -> tuple[Floats, Floats | None]:
        return self.ranks.draws()


class TallySample(Sample):
    def __init__(self, tally: Tally, support: Interval, independent: bool) -> None:
        self._snapshot = clusters, _, time = tally._snapshot()
        low, high = clusters[0, 1], clusters[-1, 2]
        support = max(support[0], tally.support[0]), min(support[1], tally.support[1])
        if low < support[0] or high > support[1]:
            raise ValueError(
                f"the tally's values run from {low:g} to {high:g}, outside the declared support "
                f"{support}; widen the support, or clip the goal to it"
            )
        self.ranks = ClusterRanks(clusters)
        self.margin = _BINNING_MARGIN * bool(np.any(clusters[:, 1] < clusters[:, 2]))
        super().__init__(int(clusters[:, 0].sum()), support, 1 if independent else time)
        if tally.event:
            self.is_event, self.subject = True, "probability"

    @cached_property
    def law(self) -> _core.Law:
        return self._snapshot.law()
