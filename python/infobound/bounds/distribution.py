"""Bounds for a SciPy distribution."""

import math
from typing import Any

import numpy as np

from .. import _core
from .._checks import Floats, Interval
from .._distributions import Frozen
from .cumulant import ROUNDING, tilted_side
from .events import Event, ExactQuantile
from .quadrature import Tail, rule_for, spread_of, tail_of
from .source import Budget, Side, Source, clip, end_of

# SciPy often finds a tail as 1 - cdf, so smaller probabilities come from the density instead.
_LEAST_TRUSTED = 1e-5
_LEAST_PROBABILITY = 1e-300


class Distribution(Source):
    def __init__(self, law: Any, support: Interval) -> None:
        self._law = Frozen(law)
        self.support = self._law.support
        if self.support[0] < support[0] or self.support[1] > support[1]:
            raise ValueError(
                f"the distribution reaches {self.support}, outside the declared support "
                f"{support}; leave support out, or truncate the distribution"
            )
        self._scale = spread_of(self._law)
        rule = rule_for(self._law, self._scale)
        self._rules = {sign: rule.facing(sign) for sign in (-1, 1)}
        self._tails = {sign: tail_of(self._law, self._scale, sign) for sign in (-1, 1)}
        if Tail.UNCLEAR in self._tails.values():
            self.caveats = (
                "The density underflows before its tail is clear, so the bound assumes that it "
                "goes on falling at least exponentially.",
            )
        self.nominal = float(law.mean())
        if not math.isfinite(self.nominal):
            below, above = (not self._has_moment(sign, 1) for sign in (-1, 1))
            self.nominal = math.nan if below == above else math.inf if above else -math.inf

    def side(self, sign: int, budget: Budget, risk: float) -> Side:
        end, rule = end_of(self.support, sign), self._rules[sign]
        if budget.size == 0 and not math.isnan(self.nominal):
            return Side(self.nominal, self.nominal, 0.0)
        if budget.size >= (-rule.log_weights[-1] if rule.points[-1] == sign * end else math.inf):
            return Side(end, end, math.inf, end)
        if budget.order == 1:
            finite = self._tails[sign] is not Tail.HEAVY and budget.size > 0
        else:
            finite = self._has_moment(sign, budget.order / (budget.order - 1)) and budget.size > 0
        if not finite:
            return Side(end, end)
        found = (
            self._entropy_side(sign, budget.size)
            if budget.order == 1
            else self._renyi_side(sign, budget)
        )
        value = clip(found.limit, self.support)
        if sign * value < sign * self.nominal:
            value = self.nominal
        return found._replace(estimate=value, limit=value)

    def _has_moment(self, sign: int, power: float) -> bool:
        rule = self._rules[sign]
        with np.errstate(divide="ignore"):
            heights = np.log(np.maximum(rule.points - sign * self._law.median, 0))
        return rule.log_sum(rule.log_weights + power * heights) < math.inf

    def _entropy_side(self, sign: int, budget: float) -> Side:
        rule, end = self._rules[sign], end_of(self.support, sign)
        # Measuring from the end keeps a bound that comes close to it accurate.
        centre = end if math.isfinite(end) and budget > 2 else self._law.median
        offsets = rule.points - sign * centre

        def centred(c: float) -> float:
            with np.errstate(over="ignore", invalid="ignore"):
                return rule.log_sum(rule.log_weights + c * offsets)

        return tilted_side(sign, budget, centre, self._scale, centred, 1e100 / self._scale)

    def _renyi_side(self, sign: int, budget: Budget) -> Side:
        rule, power = self._rules[sign], budget.order / (budget.order - 1)
        # The worst case needs a set of probability exp(-budget), so it gives weight below here.
        anchor = float(
            rule.points[min(int(np.sum(rule.log_tails > -budget.size - 1)), len(rule.points) - 1)]
        )

        def convex(c: float) -> float:
            kept, weights = rule.beyond(anchor - 1 / c)
            with np.errstate(all="ignore"):
                terms = weights + power * np.log1p(np.maximum(c * (kept - anchor), -1))
                return float(np.expm1((rule.log_sum(terms) + budget.size) / power)) + ROUNDING

        reach = self._scale + abs(anchor - sign * self._law.median)
        guess = min(math.sqrt(budget.size), 1) / reach
        shift, tilt = _core.least_ratio(convex, guess, 0, math.inf, 0)
        value = sign * (anchor + shift)
        return Side(value, value, tilt or math.nan, sign * anchor)

    def advice(self, sign: int, budget: Budget) -> str:
        if budget.order > 1:
            return "That tail is too heavy for this order; raise it, or bound a quantile."
        if self._tails[sign] is not Tail.HEAVY:
            return "The density is lost too soon; give its Cumulant, or bound a quantile."
        return (
            "That tail is heavier than exponential, so any budget can move the mean without "
            "limit. Bound a quantile with .quantile(0.9), or use a chi_squared budget."
        )

    def deviation(self) -> float:
        law = self._law.law
        return math.sqrt(law.var() if hasattr(law, "var") else law.variance())

    def _beyond(self, sign: int, x: float) -> float:
        """P(F > x) for sign +1, and P(F < x) for sign -1. Within the support it is never zero."""
        far_end, near_end = end_of(self.support, sign), end_of(self.support, -sign)
        if sign * x >= sign * far_end or sign * x < sign * near_end:
            return float(sign * x < sign * end_of(self.support, sign))
        if (
            not self._law.discrete
            and (chance := float(self._law.beyond(sign, np.array(x)))) > _LEAST_TRUSTED
        ):
            return chance
        return clip(self._rules[sign].chance_beyond(sign * x), (_LEAST_PROBABILITY, 1.0))

    def quantile(self, level: float) -> Source:
        return ExactQuantile(self, level, self._from_end)

    def _from_end(self, sign: int, tail: float) -> float:
        if tail > _LEAST_TRUSTED:
            return float(self._law.from_end(sign, np.array(tail)))
        points = self._rules[sign].points
        inner, outer = sign * self._law.median, float(points[-1])
        if self._beyond(sign, sign * outer) > tail:
            return end_of(self.support, sign)
        while inner < (middle := (inner + outer) / 2) < outer:
            inner, outer = (
                (middle, outer) if self._beyond(sign, sign * middle) > tail else (inner, middle)
            )
        nearest = points[np.abs(points - outer).argmin()] if self._law.discrete else outer
        return sign * float(nearest)

    def event(self, above: float, below: float) -> Source:
        step = math.nextafter if self._law.discrete else lambda x, _: x
        under = self._beyond(-1, step(above, math.inf))
        over = self._beyond(1, step(below, -math.inf))
        # Whichever tail is the smaller has the more accurate probabilities.
        share = (
            self._beyond(1, above) - over
            if above > self._law.median
            else self._beyond(-1, below) - under
        )
        share = max(share, _LEAST_PROBABILITY * (not self._law.discrete))
        return Event(
            self, (above, below), (share,) * 3, math.inf, complement=min(under + over, 1.0)
        )

    def cdf(self, thresholds: Floats, risk: float) -> tuple[Floats, Floats, Floats]:
        places = np.nextafter(thresholds, np.inf) if self._law.discrete else thresholds
        shares = np.reshape(
            [self._beyond(-1, x) for x in places.ravel().tolist()], thresholds.shape
        )
        # A share that has rounded to one must not pass for a certainty.
        return np.minimum(shares, 1 - 1e-15), shares, shares

    def thresholds(self) -> Floats:
        low, high = self._law.from_end(-1, np.array([0.0005, 0.9995]))
        return np.linspace(low, high, 200)
