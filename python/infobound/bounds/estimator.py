"""Samples that are not plain independent draws, known by the means that they estimate."""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy.special import stdtrit

from .. import _checks
from .._checks import Floats, Interval
from .._tables import Tabular, figure

type Transform = Callable[[Floats], Floats]


class Estimate(NamedTuple):
    """A number and its standard error, which is itself known to these degrees of `freedom`."""

    value: float
    standard_error: float
    freedom: float = math.inf

    def __repr__(self) -> str:
        return f"{figure(self.value, 6)} +- {figure(self.standard_error, 2)}"

    def __float__(self) -> float:
        return self.value

    def interval(self, confidence: float = 0.95) -> Interval:
        """An approximate confidence interval."""
        margin = self.margin((1 - _checks.fraction(confidence, "confidence")) / 2)
        return self.value - margin, self.value + margin

    def margin(self, risk: float) -> float:
        """How far off it may be on one side, but for this chance."""
        return -float(stdtrit(min(self.freedom, 1e9), risk)) * self.standard_error


def mean_of(terms: Floats) -> Estimate:
    """Of independent terms. Where a few make up the variance, it has few degrees of freedom."""
    count, mean = len(terms), float(terms.mean())
    squares = terms - mean
    if not (scale := float(np.abs(squares).max())):
        return Estimate(mean, 0.0)
    squares = np.square(squares / scale)
    variance = float(squares.mean())
    excess = float(np.square(squares).mean()) / variance**2 - 1
    freedom = min(count - 1, 2 * count / max(excess, 1e-9))
    return Estimate(mean, scale * math.sqrt(variance / (count - 1)), freedom)


def sum_of(estimates: Iterable[Estimate]) -> Estimate:
    """Of independent estimates, with Welch and Satterthwaite's degrees of freedom."""
    values, errors, freedoms = np.transpose(list(estimates))
    error = float(np.hypot.reduce(errors))
    doubt = float(((errors / error) ** 4 / freedoms).sum()) if error else 0.0
    return Estimate(float(values.sum()), error, 1 / doubt if doubt else math.inf)


def open_interval(above: float | None, below: float | None) -> Interval:
    if above is None and below is None:
        raise TypeError("give above=, below= or both")
    low = -math.inf if above is None else _checks.number(above, "above", infinite=True)
    high = math.inf if below is None else _checks.number(below, "below", infinite=True)
    if low >= high:
        raise ValueError(f"no value is above {low:g} and below {high:g}; swap them")
    return low, high


def largest_gap(values: Floats) -> float:
    """Between neighbours in size. It shows a jump, or a tail that few samples reach."""
    return float(np.diff(np.sort(values)).max(initial=0))


def _step_of(values: Floats) -> float:
    """The jump between them, if there are just two different values."""
    low, high = values.min(), values.max()
    return float(high - low) * bool(((values == low) | (values == high)).all())


def require_within(values: Floats, support: Interval) -> None:
    if values.min() < support[0] or values.max() > support[1]:
        raise ValueError(
            f"the values run from {values.min():g} to {values.max():g}, outside the declared "
            f"support {support}; widen the support, or clip the goal to it"
        )


class Estimator(Tabular):
    """Estimates the mean of any function of one goal. Pass it to `bound`, like any samples.

    Attributes:
        mean, standard_error: of the goal itself.
        count: the samples behind it, of every kind.
        support: the limits that the goal is known to obey.
        notes: whatever weakens it. A bound repeats them.
    """

    _caveat: str
    notes: Sequence[str] = ()

    def __init__(self, values: Floats, support: Interval) -> None:
        """`values` holds every value of the goal that a function will be asked for."""
        self._values, self.support, self.count = values, support, len(values)
        self._is_binary = bool(((values == 0) | (values == 1)).all())
        self._mean = self._expect(lambda x: x, max(_step_of(values), self._is_binary))
        self.mean, self.standard_error = self._mean[:2]

    def expect(self, function: Callable[[Floats], ArrayLike]) -> Estimate:
        """The mean of a vectorised function of the goal."""

        def checked(values: Floats) -> Floats:
            return _checks.at_points(function, values.copy(), "the mean")

        return self._expect(checked, _step_of(checked(self._values)))

    def probability(self, *, above: float | None = None, below: float | None = None) -> Estimate:
        """That above < goal < below. Give either or both."""
        low, high = open_interval(above, below)
        found = self._expect(lambda x: ((low < x) & (x < high)).astype(np.float64), jump=1.0)
        return found._replace(value=min(max(found.value, 0.0), 1.0))

    def cgf(self, c: float) -> Estimate:
        """The cumulant function, log E exp(c * goal)."""
        c = _checks.number(c, "the tilt")
        anchor = float(self._values.max() if c > 0 else self._values.min())
        found = self._tilted(c, anchor)
        if found.value <= 2 * found.standard_error:
            raise ValueError(f"these samples do not resolve the tilt {c:g}; draw more, or lower it")
        return Estimate(
            c * anchor + math.log(found.value), found.standard_error / found.value, found.freedom
        )

    def _within(self, support: Interval) -> Estimator:
        """The same samples, for a goal with these narrower limits."""
        require_within(self._values, support)
        return self

    def _tilted(self, c: float, anchor: float) -> Estimate:
        return self._expect(lambda x: np.exp(np.minimum(c * (x - anchor), 300)), jump=0.0)

    @abstractmethod
    def _expect(self, function: Transform, jump: float) -> Estimate:
        """A function with a `jump` may look constant by chance, and its error allows for that."""

    def _weight_at_end(self, sign: int) -> float:
        """The probability that one more sample, beyond all the others, would stand for."""
        return 1 / self.count
