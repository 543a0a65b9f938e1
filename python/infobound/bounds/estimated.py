"""Bounds from an `Estimator`, whose sampling error is known only through standard errors."""

import math
from bisect import bisect_left
from functools import cached_property

import numpy as np

from .. import _core
from .._checks import Floats, Interval
from .estimator import Estimate, Estimator
from .events import Event, Quantile
from .source import Budget, Precision, Side, Source, clip, end_of, samples_needed

# A tilt is not used once the error of its mean weight is this share of that mean.
_MOST_RELATIVE_ERROR = 0.5
_MOST_THRESHOLDS = 4096


def estimated(law: Estimator, support: Interval) -> Source:
    support = max(support[0], law.support[0]), min(support[1], law.support[1])
    law = law._within(support)
    source = Estimated(law, support)
    if law._is_binary and support == (0, 1):
        return source.event(0.5, math.inf)
    return source


class Estimated(Source):
    """Relative entropy is the least Renyi divergence, so its bound serves for every order."""

    count: int

    def __init__(self, law: Estimator, support: Interval) -> None:
        self.law, self.support, self.count = law, support, law.count
        self.caveats = (law._caveat, *law.notes)
        self._extremes = float(law._values.min()), float(law._values.max())
        self.nominal = clip(law.mean, support)

    def side(self, sign: int, budget: Budget, risk: float) -> Side:
        end, anchor = end_of(self.support, sign), end_of(self._extremes, sign)
        if budget.size == math.inf:
            return Side(end, end, math.inf, anchor)
        scale = self.deviation() or abs(end - anchor) or 1.0
        scale = scale if math.isfinite(scale) else 1.0
        # The samples cannot rule out this much probability at the support's end.
        unseen = min(-math.log(risk) * self.law._weight_at_end(sign), 0.5)

        def estimate(c: float) -> float:
            found = self.law._tilted(sign * c, anchor)
            resolved = found.standard_error < _MOST_RELATIVE_ERROR * found.value
            return math.log(found.value) + budget.size if resolved else math.inf

        def limit(c: float) -> float:
            found = self.law._tilted(sign * c, anchor)
            if not found.standard_error < _MOST_RELATIVE_ERROR * found.value:
                return math.inf
            seen = math.log((1 - unseen) * (found.value + found.margin(risk)))
            return float(np.logaddexp(seen, math.log(unseen) + c * abs(end - anchor))) + budget.size

        guess = max(min(math.sqrt(2 * budget.size), 1.0), 1e-3) / scale
        value, tilt = self.nominal, 0.0
        if budget.size > 0 and self.deviation():
            shift, tilt = _core.least_ratio(estimate, guess, 1e-6 / scale, 1e4 / scale, 1e-3)
            value = sign * max(sign * anchor + shift, sign * self.nominal)
        farthest = end
        if math.isfinite(end):
            least = 1e-6 / max(scale, abs(end - anchor))
            shift = _core.least_ratio(limit, guess, least, 1e4 / scale, 1e-3)[0]
            farthest = sign * max(sign * anchor + shift, sign * value)
        return Side(clip(value, self.support), clip(farthest, self.support), tilt, anchor)

    def precision(self, sign: int, budget: Budget, side: Side, risk: float) -> Precision:
        if side.tilt == math.inf:
            return Precision(0.0, 0.0)
        if side.tilt == 0:
            return Precision(self.count, self.law.standard_error)
        found = self.law._tilted(sign * side.tilt, side.anchor)
        relative = found.standard_error / found.value if found.value > 0 else math.inf
        size = 1 / (relative**2 + 1 / self.count)
        needed = samples_needed(self.count, size, Budget(0.0))
        return Precision(size, relative / side.tilt, needed)

    def advice(self, sign: int, budget: Budget) -> str:
        return (
            "No limit is declared there, so samples cannot rule out rare extreme values, and the "
            "estimate may be far too narrow. Declare support=(low, high), clip the goal, or bound "
            "a quantile with .quantile(0.9)."
        )

    def deviation(self) -> float:
        return self._deviation

    @cached_property
    def _deviation(self) -> float:
        if not (unit := self._extremes[1] - self._extremes[0]):
            return 0.0
        found = self.law._expect(lambda x: ((x - self.nominal) / unit) ** 2, 0.0)
        return unit * math.sqrt(max(found.value, found.standard_error))

    def event(self, above: float, below: float) -> Event:
        """As if from the number of independent draws that would have the same error."""
        found = self.law.probability(above=above, below=below)
        share, error = found.value, found.margin(0.025) / Estimate(0, 1).margin(0.025)
        least = min(1 / self.count, *(self.law._weight_at_end(sign) for sign in (-1, 1)))
        rarer = max(min(share, 1 - share), error, least)
        worth = rarer * (1 - min(rarer, 0.5)) / max(error, least) ** 2
        return Event(self, (above, below), (share,) * 3, max(worth, 1.0))

    def quantile(self, level: float) -> Source:
        return _EstimatedQuantile(self, level)

    def cdf(self, thresholds: Floats, risk: float) -> tuple[Floats, Floats, Floats]:
        events = [self.event(-math.inf, math.nextafter(x, math.inf)) for x in thresholds.flat]
        lower, upper = (
            [each.side(sign, Budget(0.0), risk / len(events)).limit for each in events]
            for sign in (-1, 1)
        )
        shape = thresholds.shape
        nominal = np.reshape([each.nominal for each in events], shape)
        return np.reshape(lower, shape), nominal, np.reshape(upper, shape)

    def thresholds(self) -> Floats:
        return np.unique(np.quantile(self.law._values, np.linspace(0.002, 0.998, 60)))

    def log_weights(self, values: Floats, sign: int, budget: Budget, side: Side) -> Floats:
        return super().log_weights(values, sign, Budget(budget.size), side)


class _EstimatedQuantile(Quantile):
    """A quantile lies no farther out than any threshold that is passed rarely enough."""

    def __init__(self, parent: Estimated, level: float) -> None:
        super().__init__(parent, level)
        self._source, values = parent, np.sort(parent.law._values)
        # Evenly spaced in the odds, so that the tails keep every value.
        odds = np.linspace(-1, 1, _MOST_THRESHOLDS) * math.log(2 * len(values))
        self._places = np.unique(values[(len(values) / (1 + np.exp(-odds))).astype(int)])
        self.nominal = min(self._beyond(1, 1 - level, None), float(values[-1]))

    def side(self, sign: int, budget: Budget, risk: float) -> Side:
        tail = self.tail(sign, budget)
        estimate = self._beyond(sign, tail, None) if budget.size > 0 else self.nominal
        return Side(estimate, sign * max(sign * self._beyond(sign, tail, risk), sign * estimate))

    def precision(self, sign: int, budget: Budget, side: Side, risk: float) -> Precision:
        if not math.isfinite(side.estimate):
            return Precision(0.0, math.inf)
        tail, event = self.tail(sign, budget), self._passing(sign, side.estimate)
        outer = self._beyond(sign, tail, 0.16)
        return Precision(event._worth * tail, abs(outer - side.estimate))

    def advice(self, sign: int, budget: Budget) -> str:
        return "Too few samples lie that far out; draw more, or bound a more central quantile."

    def _passing(self, sign: int, threshold: float) -> Event:
        interval = (threshold, math.inf) if sign > 0 else (-math.inf, threshold)
        return self._source.event(*interval)

    def _beyond(self, sign: int, tail: float, risk: float | None) -> float:
        places = self._places[::sign]

        def is_rare(k: int) -> bool:
            event = self._passing(sign, float(places[k]))
            if risk is None:
                return event.nominal <= tail and tail >= self._source.law._weight_at_end(sign)
            return event.side(1, Budget(0.0), risk).limit <= tail

        k = bisect_left(range(len(places)), True, key=is_rare)
        return float(places[k]) if k < len(places) else end_of(self.support, sign)
