"""Integration against a discount measure."""

import math
from typing import Any, NamedTuple

import numpy as np
lazy from scipy import stats

from .. import _checks
from .._checks import Floats
from .._distributions import Frozen, is_distribution

MOST_TERMS = 200_000


class Nodes(NamedTuple):
    """Times in rising order. `coarse` are the weights of a rule with half as many nodes, which
    shows the error. `beyond` is the mass left out after the last."""

    times: Floats
    weights: Floats
    coarse: Floats
    beyond: float

    def integral(self, values: Floats, sign: int, last: float) -> float:
        """It errs to the side of `sign`. `last` is a limit on the values after the last time."""
        if np.isinf(values).any():
            return sign * math.inf
        error = abs(float((self.weights - self.coarse) @ values))
        return float(self.weights @ values) + sign * error + (self.beyond and self.beyond * last)


class Measure:
    """`mass` times a law of the time."""

    def __init__(self, rate: float | None, law: Any, *, in_steps: bool = False) -> None:
        if (rate is None) == (law is None):
            raise TypeError("give one of rate= and measure=")
        self.mass, self._in_steps = 1.0, in_steps
        if rate is not None:
            rate = _checks.positive(rate, "the discount rate")
            self.mass = -1 / math.expm1(-rate) if in_steps else 1 / rate
            law = stats.planck(rate) if in_steps else stats.expon(scale=1 / rate)
        if not is_distribution(law):
            raise TypeError(f"the measure must be a SciPy distribution of the time, not {law!r}")
        self.law = Frozen(law)
        if self.law.support[0] < 0:
            raise ValueError(
                "the discount measure gives weight to negative times; truncate it at 0"
            )
        if in_steps and not self.law.discrete:
            raise ValueError("a chain that moves in steps needs a discrete measure, or a rate")

    def nodes(self, step: float, tail: float) -> Nodes:
        """At most `tail` of the law is left out. A continuous one gets the tanh-sinh rule on its
        probabilities, which copes with a root at 0 and with growth at infinity."""
        law = self.law
        if law.discrete:
            first, last = law.support[0], float(law.from_end(1, np.array(max(tail, 1e-15))))
            if not last - first < MOST_TERMS:
                raise ValueError(
                    f"the discount spans over {MOST_TERMS:,} steps; "
                    "raise its rate, or ask for the long run"
                )
            atoms = getattr(getattr(law.law, "dist", law.law), "xk", None)
            times = np.arange(first, last + 1) if atoms is None else atoms - atoms[0] + first
            weights = self.mass * np.exp(law.log_density(times))
            beyond = self.mass * float(law.beyond(1, times[-1:])[0])
            if abs(weights.sum() + beyond - self.mass) > 1e-9 * self.mass or (
                self._in_steps and (times % 1).any()
            ):
                raise ValueError(
                    "this discrete measure's times must be whole numbers; shift or rescale it"
                )
            return Nodes(times[weights > 0], weights[weights > 0], weights[weights > 0], beyond)
        low, high = (
            math.ceil(math.asinh(-math.log(each) / math.pi) / step) for each in (1e-17, tail)
        )
        places = np.arange(-low, high + 1)
        odds = math.pi * np.sinh(step * places)
        before, after = 1 / (1 + np.exp(-odds)), np.exp(-np.logaddexp(0, odds))
        times = np.where(odds < 0, law.from_end(-1, before), law.from_end(1, after))
        weights = self.mass * step * math.pi * np.cosh(step * places) * before * after
        kept = np.isfinite(times) & (weights > 0)
        coarse = 2 * weights * (places % 2 == 0)
        return Nodes(times[kept], weights[kept], coarse[kept], self.mass * float(after[kept][-1]))
