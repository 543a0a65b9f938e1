"""Bounds from draws with unequal weights, and the penalty form, which reduces to them."""

import math
from functools import cached_property

import numpy as np

from .. import _core
from .._checks import Floats, Interval
from .samples import ArraySample
from .source import Budget, Precision, Side, Source, end_of
from .tails import pareto_shape, tail_length

# Weights are raised to this share of the largest, so that they and their squares stay positive.
_LEAST_WEIGHT = 1e-150


class WeightedSample(ArraySample):
    """Draws with positive weights, as from importance sampling."""

    caveats: tuple[str, ...] = (
        "The samples are weighted, so sampling error is judged from their effective number.",
    )
    _share_at_top = None

    def __init__(
        self,
        values: Floats,
        weights: Floats,
        support: Interval,
        correlation_time: float,
        threads: int,
    ) -> None:
        self._weights = np.maximum(weights / weights.max(), _LEAST_WEIGHT)
        self._time = correlation_time
        super().__init__(
            values, _core.Scan(values), support, correlation_time, threads, weights=self._weights
        )
        self._moments = float(self._weights.mean()), float(np.mean(self._weights**2))
        self.worth *= self._moments[0] ** 2 / self._moments[1]

    @cached_property
    def squared_law(self) -> _core.Law:
        return _core.Law(self.draws()[0], self._weights**2, *self._extremes, self._threads)

    def _sampling(self) -> tuple[_core.Law | None, float, Interval | None]:
        return self.squared_law, self.worth, None

    def _weights_precision(self, sign: int, tilt: float, order: float) -> tuple[float, float]:
        log_mean, relative_variance = self.squared_law.weights(sign, tilt, order)
        ratio = max(math.exp(log_mean - self.law.weights(sign, tilt, order)[0]), 1e-150)
        spread = ratio * ratio * relative_variance
        relative_error = math.sqrt((spread + (ratio - 1) ** 2) / self.worth)
        return self.worth / (ratio * ratio + spread), relative_error

    def tail_index(self, sign: int, budget: Budget, side: Side) -> float:
        weights = self._weights * np.exp(self.log_weights(self.draws()[0], sign, budget, side))
        return pareto_shape(np.sort(weights)[-1 - tail_length(self.count) :])

    def event(self, above: float, below: float) -> Source:
        values = self.draws()[0]
        result = self._with_values(((above < values) & (values < below)).astype(np.float64))
        result.subject, result.caveats = "probability", self.caveats
        return result

    def _with_values(self, values: Floats) -> WeightedSample:
        return WeightedSample(values, self._weights, (0.0, 1.0), self._time, self._threads)


class PenaltySample(WeightedSample):
    """The form K(c) = log E exp(cF + G), for models whose relative entropy is at most their mean G.

    That is the plain form for the law reweighted by exp(G), with the budget log E exp(G).
    """

    caveats = ()

    def __init__(
        self,
        values: Floats,
        penalty: Floats,
        penalty_limit: float,
        support: Interval,
        correlation_time: float,
        threads: int,
    ) -> None:
        self._penalty, self._penalty_limit = penalty.copy(), penalty_limit
        self._top, self.lacks_limits = float(penalty.max()), penalty_limit == math.inf
        super().__init__(values, np.exp(penalty - self._top), support, correlation_time, threads)
        self.nominal = float(values.mean())
        self._spent = self._top + math.log(self._moments[0])
        self._draws_worth = self.count / correlation_time

    def side(self, sign: int, budget: Budget, risk: float) -> Side:
        noise = math.sqrt(max(1 / self.worth - 1 / self._draws_worth, 0))
        if self._spent + budget.size < -6 * noise - 1e-12:
            raise ValueError(
                f"the mean of exp(penalty + kl) is {math.exp(self._spent + budget.size):.4g}, "
                "below 1, so no model meets the penalty; check that it bounds the relative entropy"
            )
        estimate, tilt = self.law.worst_mean(sign, max(self._spent + budget.size, 0.0), 1)
        limit = end = end_of(self.support, sign)
        if math.isfinite(end + self._penalty_limit) and self.support[0] < self.support[1]:
            limit = self._guarantee(sign, 1, risk)(budget.size + self._penalty_limit, tilt)
        return Side(end if tilt == math.inf else estimate, limit, tilt, self.law.end(sign))

    def _sampling(self) -> tuple[_core.Law | None, float, Interval | None]:
        gap, (mean, mean_square) = self._top - self._penalty_limit, self._moments
        logs = math.log(mean) + gap, math.log(mean_square) + 2 * gap
        return self.squared_law, self._draws_worth, logs

    def precision(self, sign: int, budget: Budget, side: Side, risk: float) -> Precision:
        return super().precision(sign, Budget(max(self._spent + budget.size, 0.0)), side, risk)

    def _weights_precision(self, sign: int, tilt: float, order: float) -> tuple[float, float]:
        size = super()._weights_precision(sign, tilt, order)[0]
        return size, math.sqrt(max(1 / size - 1 / self._draws_worth, 0))

    def advice(self, sign: int, budget: Budget) -> str:
        return (
            "A guarantee needs limits on both the goal and the penalty; declare support= and "
            "penalty_limit=. Until then, trust the estimate only if its tail index is below 0.5."
        )

    def deviation(self) -> float:
        self._refuse("a linearisation")

    def quantile(self, level: float) -> Source:
        raise ValueError("the penalty form bounds means; use probability(above=...) for thresholds")

    def cdf(self, thresholds: Floats, risk: float) -> tuple[Floats, Floats, Floats]:
        raise ValueError("the penalty form bounds means; use probability(below=...) for thresholds")

    def _with_values(self, values: Floats) -> WeightedSample:
        return PenaltySample(
            values, self._penalty, self._penalty_limit, (0.0, 1.0), self._time, self._threads
        )
