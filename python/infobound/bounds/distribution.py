"""Bounds for a SciPy distribution."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .. import _core
from .._checks import Floats, Interval
from .cumulant import tilted_side
from .events import Event, ExactQuantile
from .quadrature import Frozen, heavy_tailed, panel_rule, rule_for
from .source import Budget, Side, Source, clip, end_of

# A sum is not trusted while its outermost term is within this many e-folds of its largest.
_NEGLIGIBLE = 30


class Distribution(Source):
    def __init__(self, law: Any, support: Interval) -> None:
        if getattr(law, "numargs", 0):
            raise TypeError("freeze the distribution with its parameters first, as in gamma(2.0)")
        self._law = Frozen(law)
        self.support = self._law.support
        if self.support[0] < support[0] or self.support[1] > support[1]:
            raise ValueError(
                f"the distribution reaches {self.support}, outside the declared support "
                f"{support}; leave support out, or truncate the distribution"
            )
        self.nominal = float(law.mean())
        self._rule = rule_for(self._law)

    def side(self, sign: int, budget: Budget, risk: float) -> Side:
        end = end_of(self.support, sign)
        if budget.size == 0 and not math.isnan(self.nominal):
            return Side(self.nominal, self.nominal, 0.0)
        if budget.size == math.inf or budget.size >= self._cost_of_end(sign):
            return Side(end, end, math.inf, end)
        found = (
            self._entropy_side(sign, budget.size)
            if budget.order == 1
            else self._renyi_side(sign, budget)
        )
        value = clip(found.limit, self.support)
        if sign * value < sign * self.nominal:
            value = self.nominal
        return found._replace(estimate=value, limit=value)

    def _cost_of_end(self, sign: int) -> float:
        """The budget that puts all weight on the support's end."""
        points, log_weights = self._outward(sign)
        return -log_weights[-1] if points[-1] == sign * end_of(self.support, sign) else math.inf

    def _outward(self, sign: int) -> tuple[Floats, Floats]:
        """The rule for sign * F."""
        return sign * self._rule.points[::sign], self._rule.log_weights[::sign]

    def _log_sum(self, sign: int, terms: Floats) -> float:
        """Of terms in outward order; infinite if the tail beyond the last might add to it."""
        top = float(terms.max())
        reaches_end = self._rule.points[-1 if sign > 0 else 0] == end_of(self.support, sign)
        if top == -math.inf:
            return top
        if not reaches_end and terms[terms > -np.inf][-1] > top - _NEGLIGIBLE:
            return math.inf
        return top + math.log(np.exp(terms - top).sum())

    def _entropy_side(self, sign: int, budget: float) -> Side:
        if heavy_tailed(self._law, sign):
            return Side(sign * math.inf, sign * math.inf)
        points, log_weights = self._outward(sign)
        end = end_of(self.support, sign)
        # Measuring from the end keeps a bound that comes close to it accurate.
        centre = end if math.isfinite(end) and budget > 2 else self._law.median
        offsets = points - sign * centre

        def centred(c: float) -> float:
            with np.errstate(over="ignore", invalid="ignore"):
                return self._log_sum(sign, log_weights + c * offsets)

        return tilted_side(sign, budget, centre, self._law.scale, centred, 1e100 / self._law.scale)

    def _renyi_side(self, sign: int, budget: Budget) -> Side:
        points, log_weights = self._outward(sign)
        # The worst case needs a set of probability exp(-budget), so it gives weight below here.
        tails = np.logaddexp.accumulate(log_weights[::-1])[::-1]
        anchor = float(points[min(int(np.sum(tails > -budget.size - 1)), len(points) - 1)])
        power = budget.order / (budget.order - 1)
        with np.errstate(divide="ignore"):
            if (
                self._log_sum(sign, log_weights + power * np.log(np.maximum(points - anchor, 0)))
                == math.inf
            ):
                return Side(sign * math.inf, sign * math.inf)

        def convex(c: float) -> float:
            kept, weights = self._above(sign, anchor - 1 / c)
            with np.errstate(all="ignore"):
                terms = weights + power * np.log1p(np.maximum(c * (kept - anchor), -1))
                return float(np.expm1((self._log_sum(sign, terms) + budget.size) / power)) + 1e-15

        guess = min(math.sqrt(budget.size), 1) / (
            self._law.scale + abs(anchor - sign * self._law.median)
        )
        shift, tilt = _core.least_ratio(convex, guess, 0, math.inf)
        value = sign * (anchor + shift)
        return Side(value, value, tilt or math.nan, sign * anchor)

    def _above(self, sign: int, cut: float) -> tuple[Floats, Floats]:
        """The outward rule from `cut` on. The panel that it cuts is remade, graded toward it."""
        points, log_weights = self._outward(sign)
        if self._law.discrete or not points[1] < cut < points[-2]:
            return points, log_weights
        rest = 1 + 25 * int(np.searchsorted(points[1:-1:25], cut, "right"))
        edges = cut + (points[rest - 1] - cut) * np.append(0, 8.0 ** np.arange(-5, 1))
        fresh, _, weights = panel_rule(
            lambda x: self._law.log_density(sign * x), edges[:-1], edges[1:]
        )
        return np.append(fresh, points[rest:]), np.append(weights, log_weights[rest:])

    def advice(self, sign: int, budget: Budget) -> str:
        if budget.order > 1:
            return "That tail is too heavy for this order; raise it, or bound a quantile."
        return (
            "That tail is heavier than exponential, so any budget can move the mean without "
            "limit. Bound a quantile with .quantile(0.9), or use a chi_squared budget."
        )

    def deviation(self) -> float:
        return math.sqrt(
            self._law.law.var() if hasattr(self._law.law, "var") else self._law.law.variance()
        )

    def quantile(self, level: float) -> Source:
        return ExactQuantile(self, level, self._from_end)

    def _from_end(self, sign: int, tail: float) -> float:
        value = float(self._law.from_end(sign, np.array(tail)))
        return end_of(self.support, sign) if math.isnan(value) else value

    def event(self, above: float, below: float) -> Source:
        # Whichever tail is the smaller has the more accurate probabilities.
        sign = 1 if above > self._law.median else -1
        first, second = self._law.beyond(
            sign,
            np.array([above, math.nextafter(below, -math.inf) if self._law.discrete else below]),
        )
        share = max(float(sign * (first - second)), 0.0)
        return Event(self, (above, below), (share,) * 3, math.inf)

    def cdf(self, thresholds: Floats, risk: float) -> tuple[Floats, Floats, Floats]:
        shares = self._law.beyond(-1, thresholds)
        return shares, shares, shares

    def thresholds(self) -> Floats:
        low, high = self._law.from_end(-1, np.array([0.0005, 0.9995]))
        return np.linspace(low, high, 200)
