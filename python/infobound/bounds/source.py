"""What a bound is computed from."""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple, NoReturn

import numpy as np

from .._checks import Floats, Interval

# An estimate is trusted only while it rests on this many effective samples.
ENOUGH_SAMPLES = 100


class Budget(NamedTuple):
    """A limit on the Renyi divergence. Order 1 is relative entropy."""

    size: float
    order: float = 1.0


class Side(NamedTuple):
    """One side of a bound. The worst case tilts the goal's distance from `anchor` by `tilt`."""

    estimate: float
    limit: float
    tilt: float = math.nan
    anchor: float = 0.0


class Precision(NamedTuple):
    """How well the samples decide an estimate. `needed` is zero if they are enough."""

    effective_size: float
    standard_error: float
    needed: float = 0.0


class Source(ABC):
    """One number, such as a goal's mean, and what is known of the nominal law behind it.

    Throughout, `sign` is +1 for the upper side and -1 for the lower, and `risk` is the chance that
    one side may fail.

    Attributes:
        count: the number of draws, or None for a law that is known exactly.
        caveats: the reasons, if any, why the bound is only approximate.
        remarks: notes that leave its guarantee standing.
        lacks_limits: a limit other than the support's is missing, so there is no guarantee.
    """

    subject = "mean"
    lacks_limits = False
    nominal: float
    support: Interval
    count: int | None = None
    caveats: tuple[str, ...] = ()
    remarks: tuple[str, ...] = ()

    @abstractmethod
    def side(self, sign: int, budget: Budget, risk: float) -> Side: ...

    def precision(self, sign: int, budget: Budget, side: Side, risk: float) -> Precision:
        return Precision(math.inf, 0.0)

    def advice(self, sign: int, budget: Budget) -> str:
        """What to do about an infinite side."""
        return "Give the goal a limit on that side."

    def root(self) -> Source:
        """The source for the goal's own mean, from which this one was derived."""
        return self

    def deviation(self) -> float:
        self._refuse("a linearisation")

    def tail_index(self, sign: int, budget: Budget, side: Side) -> float:
        return math.nan

    def quantile(self, level: float) -> Source:
        self._refuse("a quantile")

    def event(self, above: float, below: float) -> Source:
        """The probability that the goal lies strictly between two numbers."""
        self._refuse("a probability")

    def cdf(self, thresholds: Floats, risk: float) -> tuple[Floats, Floats, Floats]:
        """The nominal distribution function, between limits that hold at all thresholds at once."""
        self._refuse("a distribution function")

    def thresholds(self) -> Floats:
        """Places at which to draw the distribution function."""
        self._refuse("a distribution function")

    def draws(self) -> tuple[Floats, Floats | None]:
        """The stored values and their nominal weights."""
        raise ValueError("this bound keeps no samples; pass the goal's values to weights()")

    def log_weights(self, values: Floats, sign: int, budget: Budget, side: Side) -> Floats:
        """The log of the worst case's density ratio at these values, up to a constant."""
        distance = sign * (side.anchor - values)
        if math.isnan(side.tilt):
            self._refuse("a worst-case model")
        if side.tilt == math.inf:
            return np.where(distance <= 0, 0.0, -np.inf)
        if budget.order == 1:
            return -side.tilt * distance
        with np.errstate(divide="ignore"):
            return np.asarray(np.log1p(np.maximum(-side.tilt * distance, -1)) / (budget.order - 1))

    def _refuse(self, what: str) -> NoReturn:
        raise ValueError(
            f"this bound on the {self.subject} does not determine {what}; ask it of a bound on the "
            "mean, made from the goal's own samples, Tally or SciPy distribution"
        )


def end_of(support: Interval, sign: int) -> float:
    return support[sign > 0]


def clip(value: float, support: Interval) -> float:
    return min(max(value, support[0]), support[1])


def samples_needed(count: int, effective_size: float, budget: Budget) -> float:
    """A least figure: a tilt within the budget keeps at most exp(-budget) of the samples."""
    if effective_size >= ENOUGH_SAMPLES:
        return 0.0
    scaled = count / max(effective_size, 1.0)
    return ENOUGH_SAMPLES * max(scaled, math.exp(budget.size) if budget.size < 700 else math.inf)
