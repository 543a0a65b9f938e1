"""Bounds from moments and a support alone."""

import math
from dataclasses import dataclass

import numpy as np

from .. import _checks, _core
from .._checks import Interval
from .source import Budget, Side, Source, clip, end_of

_NEEDS = {
    "bennett": "a variance and a support",
    "bennett-ab": "a support with both limits",
    "hoeffding": "a support with both limits",
    "sub-gaussian": "sub_gaussian",
    "chi-squared": "a variance, and a chi_squared budget or a Renyi order of at least 2",
    "linearised": "a variance",
}


@dataclass(frozen=True)
class Moments:
    """A law known only by its mean, and optionally its variance. Give `bound` its support.

    Args:
        sub_gaussian: a scale s for which log E exp(c (F - mean)) <= (c s)**2 / 2.
        inequality: "bennett", "bennett-ab", "hoeffding", "sub-gaussian" or "chi-squared"; by
            default, the tightest that applies. "linearised" gives the small-budget approximation
            mean +/- sqrt(2 kl variance), which is not a bound.

    >>> from infobound import bound
    >>> round(bound(Moments(mean=0.8, variance=0.06), kl=0.05, support=(0, 3)).upper, 4)
    0.908
    """

    mean: float
    variance: float | None = None
    sub_gaussian: float | None = None
    inequality: str | None = None

    def __post_init__(self) -> None:
        vars(self)["mean"] = _checks.number(self.mean, "mean")
        for name in ("variance", "sub_gaussian"):
            if vars(self)[name] is not None:
                vars(self)[name] = _checks.non_negative(vars(self)[name], name)
        if self.inequality is not None:
            _checks.choice(self.inequality, "inequality", _NEEDS)


def linear_shift(deviation: float, budget: Budget) -> float:
    """How far a small budget moves a mean."""
    return deviation * math.sqrt(2 * budget.size / budget.order) if deviation else 0.0


class MomentSource(Source):
    def __init__(self, law: Moments, support: Interval) -> None:
        self._law, self.nominal, self.support = law, law.mean, support
        low, high = support
        if not low <= law.mean <= high:
            raise ValueError(f"the mean {law.mean:g} lies outside the declared support {support}")
        most = 0.0 if law.mean in support else (law.mean - low) * (high - law.mean)
        if law.variance is not None and law.variance > most * (1 + 1e-12):
            raise ValueError(
                f"no law on {support} with mean {law.mean:g} has variance {law.variance:g}; "
                f"the most is {most:g}"
            )
        if law.inequality == "linearised":
            self.caveats = ("This is the small-budget linearisation, which is not a bound.",)

    def side(self, sign: int, budget: Budget, risk: float) -> Side:
        shifts, chosen = self._shifts(sign, budget), self._law.inequality
        if chosen is None:
            shifts.pop("linearised", None)
        elif chosen not in shifts and chosen not in self._shifts(-sign, budget):
            raise ValueError(f"the {chosen} inequality needs {_NEEDS[chosen]}")
        shift = shifts.get(chosen, math.inf) if chosen else min(shifts.values(), default=math.inf)
        if budget.size in (0, math.inf):
            shift = budget.size
        value = clip(self.nominal + sign * shift, self.support)
        return Side(value, value)

    def _shifts(self, sign: int, budget: Budget) -> dict[str, float]:
        """How far each inequality that applies lets the mean move."""
        law, entropy = self._law, Budget(budget.size)
        ahead, behind = (abs(end_of(self.support, s) - law.mean) for s in (sign, -sign))
        shifts = {}
        if law.sub_gaussian is not None:
            shifts["sub-gaussian"] = linear_shift(law.sub_gaussian, entropy)
        if math.isfinite(ahead + behind):
            shifts["hoeffding"] = linear_shift((ahead + behind) / 2, entropy)
            shifts["bennett-ab"] = _two_point_shift(behind, ahead, budget)
        if law.variance is not None:
            shifts["linearised"] = linear_shift(self.deviation(), budget)
            if math.isfinite(ahead):
                shifts["bennett"] = _two_point_shift(
                    max(law.variance / (ahead or 1), 1e-300 * (law.variance > 0)), ahead, entropy
                )
            if budget.order >= 2:
                with np.errstate(over="ignore"):
                    shifts["chi-squared"] = math.sqrt(
                        law.variance and law.variance * np.expm1(budget.size)
                    )
        return shifts

    def deviation(self) -> float:
        if self._law.variance is None:
            raise ValueError("a linearisation needs the variance; give it to Moments")
        return math.sqrt(self._law.variance)

    def advice(self, sign: int, budget: Budget) -> str:
        return (
            "These moments do not limit that side; declare support=(low, high), give "
            "sub_gaussian=, or give a variance and use a chi_squared budget."
        )


def _two_point_shift(behind: float, ahead: float, budget: Budget) -> float:
    """For the law on two points at these distances from its mean."""
    if not (behind and ahead):
        return 0.0
    # The rarer point's chance is the one that keeps its digits.
    span, sign = behind + ahead, 1 if behind < ahead else -1
    chance = max(min(behind, ahead) / span, 1e-300)
    return sign * (_core.event_bound(chance, *budget, sign) - chance) * span
