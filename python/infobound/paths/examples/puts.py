"""A perpetual put, exercised at a fixed level, if the interest rate is not constant."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from ... import _checks
from ..._checks import Floats
from .. import general
from ..result import End, PathBound
from ..tilted import log_sum
from .hitting import HittingLaw


@dataclass(frozen=True)
class _Put:
    rate: float
    volatility: float
    strike: float
    exercise_level: float
    spot: float

    def __post_init__(self) -> None:
        vars(self).update(
            {name: _checks.positive(value, name) for name, value in vars(self).items()}
        )
        if self.exercise_level >= min(self.strike, self.spot):
            raise ValueError("the exercise level must lie below both the strike and the spot")

    @property
    def payoff(self) -> float:
        return self.strike - self.exercise_level

    def value(self, rate: float) -> float:
        return float(
            self.payoff * (self.exercise_level / self.spot) ** (2 * rate / self.volatility**2)
        )

    def exercise(self, rate: float) -> HittingLaw:
        """The law of the time of exercise. Its drift is toward the level."""
        return HittingLaw(
            self.volatility / 2 - rate / self.volatility,
            math.log(self.spot / self.exercise_level) / self.volatility,
        )


def vasicek_put(
    rate: float,
    volatility: float,
    strike: float,
    exercise_level: float,
    spot: float,
    reversion: float,
    rate_volatility: float,
    *,
    clipped: bool = True,
) -> PathBound:
    """The put's value, given that the integrated rate is not negative, if the rate is a Vasicek
    process about `rate`. The value cannot pass the payoff, and `clipped` holds the bound to
    that."""
    put = _Put(rate, volatility, strike, exercise_level, spot)
    gamma = _checks.positive(reversion, "reversion")
    noise, law = _checks.positive(rate_volatility, "rate_volatility"), put.exercise(rate)
    decay, unit = law.drift**2 / 2, (volatility * gamma / noise) ** 2
    most = unit * (1 - max(0.0, 1 - 2 * decay / gamma) ** 2)
    times, logs = law.nodes()

    def cumulant(power: float) -> float:
        w = math.sqrt(max(1 - power / unit, 0.0))
        faded = np.expm1(-2 * gamma * w * times)
        bend = np.log1p(faded / 2 + (-faded / (2 * w) if w else gamma * times))
        return float(log_sum(logs + min(gamma * (1 - w) / 2 - decay, 0.0) * times - bend / 2))

    entropy = general.entropy_bound(cumulant, most) if law.drift > 0 else math.inf
    details: dict[str, object] = {"entropy_bound": entropy, "lambda_max": most}
    lower, upper = 0.0, math.inf
    if entropy < math.inf:
        kept = logs - decay * times > -150
        times, logs = times[kept], (logs - decay * times)[kept]
        means = rate * times
        deviations = noise * np.sqrt(_integrated_variance(gamma * times) * times**3)
        negative = float(log_sum(logs + special.log_ndtr(-means / deviations)))
        # No discount factor counts where the integrated rate is negative.
        integrals, weights = _positive_part(means, deviations)
        values = np.append(put.payoff * np.exp(-integrals), 0.0)
        weights = np.append(logs[:, None] + weights, negative)
        weights -= log_sum(weights)
        numerator = general.goal_oriented(
            lambda c: float(log_sum(weights + c * values)),
            None,
            nominal=float(np.exp(weights) @ values),
            kl=entropy,
            support=(0, put.payoff),
        )
        chance = general.event(math.log1p(-math.exp(negative)), negative, kl=entropy, logs=True)
        lower = numerator.lower / chance.upper
        upper = numerator.upper / chance.lower if chance.lower else math.inf
        details |= {
            "numerator": numerator,
            "probability": chance,
            "negative_rate_probability": math.exp(negative),
        }
    return PathBound(
        put.value(rate),
        [End(lower), End(upper)],
        (0.0, put.payoff if clipped else math.inf),
        subject="value",
        details=details,
    )


def bounded_rate_put(
    rate: float,
    volatility: float,
    strike: float,
    exercise_level: float,
    spot: float,
    rate_excess: float,
    drop_time: float,
    *,
    baseline_rate: float | None = None,
    intersect: bool = False,
) -> PathBound:
    """The put's value, if the rate may be up to `rate_excess` higher until `drop_time`.

    `details["comparison"]` is the interval that comparing paths gives; `intersect` takes that in.
    """
    put = _Put(rate, volatility, strike, exercise_level, spot)
    excess = _checks.non_negative(rate_excess, "rate_excess")
    drop = _checks.non_negative(drop_time, "drop_time")
    baseline = rate if baseline_rate is None else _checks.number(baseline_rate, "baseline_rate")
    law, gap = put.exercise(baseline), baseline - rate
    early, late = (each**2 / (2 * volatility**2) for each in (max(excess - gap, gap), gap))
    times, logs = law.nodes(drop)
    before, growth = np.minimum(times, drop), late - law.drift**2 / 2
    logs = logs + (early - late) * before + growth * times
    kept = logs > logs.max() - 700
    logs, before, times = logs[kept], before[kept], times[kept]
    highest, lowest = (put.payoff * np.exp(-rate * times - each * before) for each in (0.0, excess))

    def convex(c: float) -> float:
        if growth > 0 or (late > 0 and law.drift < 0):
            return math.inf
        reached = log_sum(logs + c * (highest if c > 0 else lowest))
        return float(np.logaddexp(reached, early * drop + law.log_never))

    found = general.goal_oriented(convex, None, nominal=put.value(rate), support=(0, put.payoff))
    return _compared(found, put, excess, intersect)


def bounded_rate_put_optimised(
    rate: float,
    volatility: float,
    strike: float,
    exercise_level: float,
    spot: float,
    rate_excess: float,
    drop_time: float,
    *,
    intersect: bool = False,
) -> PathBound:
    """`bounded_rate_put` with each side's best baseline rate, kept in `details["baselines"]`."""
    put = _Put(rate, volatility, strike, exercise_level, spot)
    excess = _checks.non_negative(rate_excess, "rate_excess")

    def with_baseline(baseline: float) -> PathBound:
        return bounded_rate_put(
            rate,
            volatility,
            strike,
            exercise_level,
            spot,
            excess,
            drop_time,
            baseline_rate=baseline,
        )

    found = general.best_baseline(
        with_baseline,
        rate - excess,
        rate + excess,
        nominal=put.value(rate),
        also=[rate, rate + excess / 2],
    )
    return _compared(found, put, excess, intersect)


def _compared(found: PathBound, put: _Put, excess: float, intersect: bool) -> PathBound:
    low, high = comparison = put.value(put.rate + excess), put.value(put.rate)
    ends = (
        (max(found.lower, low), min(found.upper, high)) if intersect else (found.lower, found.upper)
    )
    return PathBound(
        found.nominal,
        list(map(End, ends)),
        found.support,
        subject="value",
        details={**found.details, "comparison": comparison},
    )


def _integrated_variance(x: Floats) -> Floats:
    """Of the integral of an Ornstein-Uhlenbeck process, over its noise squared and t^3, at x =
    reversion * t. The closed form cancels for small x."""
    n = np.arange(3, 22)
    series = np.polynomial.polynomial.polyval(
        -np.minimum(x, 0.5), (2.0**n - 4) / (2 * special.factorial(n))
    )
    return np.where(x < 0.5, series, (2 * x + 4 * np.exp(-x) - np.exp(-2 * x) - 3) / (2 * x**3))


def _positive_part(means: Floats, deviations: Floats) -> tuple[Floats, Floats]:
    """For each Gaussian, nodes above zero and the logs of their weights. They crowd near zero."""
    places, weights = np.polynomial.legendre.leggauss(16)
    edges = np.array([0, 0.02, 0.1, 0.3, 0.5, 0.7, 1])
    halves = np.diff(edges)[:, None] / 2
    shares, widths = (edges[:-1, None] + halves * (1 + places)).ravel(), (halves * weights).ravel()
    first = np.maximum(-means / deviations, -12.0)[:, None]
    scores = first + (8.5 - first) * shares
    logs = np.log((8.5 - first) * widths / math.sqrt(2 * math.pi)) - scores**2 / 2
    return means[:, None] + deviations[:, None] * scores, logs
