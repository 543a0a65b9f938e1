"""Bounds from a known cumulant function."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .. import _checks, _core
from .._checks import Interval, Support
from .source import Budget, Side, Source, clip, end_of

# A logarithm near zero is uncertain by about this much. Adding it keeps rounding from narrowing
# the bound for a tiny budget.
ROUNDING = 1e-15


@dataclass(frozen=True)
class Cumulant:
    """A law given by its cumulant function c -> log E exp(cF), or by an upper bound on that.

    `domain` is the interval of c on which the formula holds, with None for an open side. It must
    be stated, since many formulas go on giving numbers beyond a pole.

    >>> from infobound import bound
    >>> exponential = Cumulant(lambda c: -math.log(1 - c), domain=(None, 1))
    >>> round(bound(exponential, kl=0.5).upper, 4)
    2.3577
    """

    function: Callable[[float], float]
    domain: Support


def tilted_side(
    sign: int,
    budget: float,
    centre: float,
    scale: float,
    centred: Callable[[float], float],
    most: float,
) -> Side:
    """The bound for `centred(c)` = log E exp(c * sign * (F - centre)), valid up to c = `most`."""
    guess = min(math.sqrt(2 * budget) / scale, most / 2) or 1.0
    shift, tilt = _core.least_ratio(lambda c: centred(c) + budget + ROUNDING, guess, 0, most, 0)
    return Side(centre + sign * shift, centre + sign * shift, tilt or math.nan, centre)


class CumulantSource(Source):
    """Relative entropy is the least Renyi divergence, so its bound serves for every order."""

    def __init__(self, law: Cumulant, support: Interval) -> None:
        if not callable(law.function):
            raise TypeError(f"a Cumulant needs a function of the tilt, not {law.function!r}")
        self._function = law.function
        self._domain = _checks.support(law.domain)
        self.support = support
        if not self._domain[0] <= 0 <= self._domain[1] or self._domain[0] == self._domain[1]:
            raise ValueError(
                f"a cumulant function's domain must extend from 0; it is {self._domain}"
            )
        if 1e-9 < abs(at_zero := self._at(0.0)) < math.inf:
            raise ValueError(
                f"a cumulant function is 0 at c = 0, not {at_zero:g}; is a log missing?"
            )
        self._steps = {
            sign: self._natural_step(sign) for sign in (-1, 1) if end_of(self._domain, sign)
        }
        # An upper bound on a cumulant function may have a kink at 0, and so a slope for each side.
        self._slopes = {sign: self._slope(step) for sign, step in self._steps.items()}
        self.nominal = sum(self._slopes.values()) / len(self._slopes)
        if not support[0] <= self.nominal <= support[1]:
            raise ValueError(
                f"the mean {self.nominal:g} lies outside the declared support {support}"
            )

    def side(self, sign: int, budget: Budget, risk: float) -> Side:
        end = end_of(self.support, sign)
        if budget.size == math.inf or (budget.size > 0 and sign not in self._steps):
            return Side(end, end, math.inf, end)
        start = self._slopes.get(sign, self.nominal)
        found = Side(start, start, 0.0, start)

        def centred(c: float) -> float:
            value = self._at(sign * c) - sign * c * start
            # No convex function falls below its tangent, so such a value is an underflow.
            return value if value > -1e-6 * (1 + abs(c * start)) else math.inf

        if budget.size > 0:
            scale, most = 0.1 / abs(self._steps[sign]), abs(end_of(self._domain, sign))
            found = tilted_side(sign, budget.size, start, scale, centred, most)
        value = clip(sign * max(sign * found.limit, sign * self.nominal), self.support)
        return found._replace(estimate=value, limit=value)

    def advice(self, sign: int, budget: Budget) -> str:
        return (
            "The cumulant function is infinite on that side: the tail is heavier than exponential."
        )

    def _at(self, c: float) -> float:
        try:
            with np.errstate(all="ignore"):
                value = float(self._function(c))
        except ArithmeticError, ValueError:
            return math.inf
        return value if math.isfinite(value) else math.inf

    def _natural_step(self, sign: int) -> float:
        """The longest tilt over which the function is close to a parabola."""
        room = abs(end_of(self._domain, sign))
        step = sign * min(1.0, room / 16)

        def smooth(c: float) -> bool:
            near, middle, far = (self._at(k * c) for k in (1, 2, 4))
            bend, wider = middle - 2 * near, far - 2 * middle
            return bend < 4e-3 and abs(wider - 4 * bend) < 0.4 * bend + 1e-13 * (1 + abs(near))

        for _ in range(200):
            if not smooth(step):
                step /= 2
            elif abs(step) < room / 32 and smooth(2 * step):
                step *= 2
            else:
                break
        if not smooth(step):
            self._function(step)
            raise ValueError("the cumulant function is not finite near 0; check it and its domain")
        return step

    def _slope(self, step: float) -> float:
        places = np.linspace(0.125, 1, 8)
        slopes = [self._at(c) / c for c in (places * step).tolist()]
        return float(np.polynomial.Polynomial.fit(places, slopes, 7)(0.0))
