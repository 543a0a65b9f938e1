"""The time at which a Brownian motion with drift first reaches a level."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from ... import _checks
from ..._checks import Floats
from .. import general
from ..result import PathBound


@dataclass(frozen=True)
class HittingLaw:
    """For drift t + W and a positive level."""

    drift: float
    level: float

    @classmethod
    def of(cls, drift: float, level: float) -> HittingLaw:
        drift, level = _checks.number(drift, "drift"), _checks.number(level, "level")
        if level == 0:
            raise ValueError("the level is the starting point; give another")
        return cls(drift * math.copysign(1, level), abs(level))

    @property
    def log_never(self) -> float:
        return math.log(-math.expm1(2 * self.drift * self.level)) if self.drift < 0 else -math.inf

    def cumulant(self, c: float) -> float:
        """For a positive drift, and c up to half its square."""
        return 2 * c * self.level / (self.drift + math.sqrt(max(self.drift**2 - 2 * c, 0)))

    def log_by(self, time: float, rate: float = 0.0) -> float:
        """log E[exp(rate * tau); tau <= time]."""
        a, root, square = self.level, math.sqrt(time), self.drift**2 - 2 * rate
        if square < 0:
            both = special.erfcx(complex(a, math.sqrt(-square) * time) / math.sqrt(2 * time)).real
            return rate * time - (a - self.drift * time) ** 2 / (2 * time) + math.log(both)
        speeds = np.array([1, -1]) * math.sqrt(square)
        return float(
            special.logsumexp(
                a * (self.drift - speeds) + special.log_ndtr((speeds * time - a) / root)
            )
        )

    def log_after(self, time: float) -> float:
        below, mirrored = special.log_ndtr(
            (np.array([1, -1]) * self.level - self.drift * time) / math.sqrt(time)
        )
        return float(
            below
            + math.log(-math.expm1(min(2 * self.level * self.drift + mirrored - below, -1e-300)))
        )

    def nodes(self, cut: float | None = None) -> tuple[Floats, Floats]:
        """Times, and the logs of their weights without the density's factor exp(-drift^2 t / 2),
        which a growing integrand may cancel. The rule is Gauss's, on panels of log t."""
        a, pull = self.level, abs(self.drift * self.level)
        first, width = math.log(a * a / (2 * pull + 400)), min(0.5, 1 / math.sqrt(pull or 1))
        near = first + width * np.arange(math.ceil((math.log(2 * pull + 400) + 5) / width))
        edges = np.unique(
            [*near, *(near[-1] + np.arange(1, 90) * 0.75), *([math.log(cut)] if cut else [])]
        )
        places, weights = np.polynomial.legendre.leggauss(12)
        halves = np.diff(edges)[:, None] / 2
        times = np.exp(edges[:-1, None] + halves * (1 + places)).ravel()
        logs = np.log((halves * weights).ravel() * a / np.sqrt(2 * math.pi * times))
        return times, logs + a * self.drift - a * a / (2 * times)


def event_probability(probability: float, relative_entropy: float) -> PathBound:
    """Any event, under any model within this relative entropy."""
    if not 0 <= _checks.number(probability, "probability") <= 1:
        raise ValueError(f"a probability lies between 0 and 1, not {probability:g}")
    return general.event(probability, kl=relative_entropy)


def hitting_time_cdf(
    drift: float, level: float, drift_bound: float, horizon: float, *, plain: bool = False
) -> PathBound:
    """P(tau <= horizon), if the drift may change by `drift_bound`.

    The entropy counts only until tau, unless `plain` counts it up to the horizon.
    """
    law, horizon = HittingLaw.of(drift, level), _checks.positive(horizon, "horizon")
    rate = _checks.non_negative(drift_bound, "drift_bound") ** 2 / 2
    inside = law.log_by(horizon) + rate * horizon if plain else law.log_by(horizon, rate)
    nominal = min(math.exp(law.log_by(horizon)), 1.0)
    return general.event(
        inside, law.log_after(horizon) + rate * horizon, nominal=nominal, logs=True
    )


def expected_hitting_time(
    drift: float, level: float, drift_bound: float, entropy_offset: float = 0.0
) -> PathBound:
    """The mean of tau. `details["entropy_bound"]` limits the relative entropy up to it."""
    law = HittingLaw.of(drift, level)
    rate = _checks.non_negative(drift_bound, "drift_bound") ** 2 / 2
    if law.drift <= 0:
        raise ValueError(
            "the drift must point toward the level, or even the baseline's mean time is infinite"
        )
    most = law.drift**2 / 2
    found = general.stopping_time(
        law.cumulant, most, rate, nominal=law.level / law.drift, kl=entropy_offset
    )
    found.details["entropy_bound"] = rate and general.entropy_bound(
        lambda c: law.cumulant(c * rate), most / rate
    )
    return found
