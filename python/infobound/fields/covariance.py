"""Stationary covariances."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .. import _checks, _core
from .._checks import Floats


@dataclass(frozen=True)
class Covariance:
    """A variance, which excludes the nugget, times a correlation of d = distance / length.

    `length` may have one value for each axis.
    """

    variance: float
    length: float | Sequence[float]

    def __post_init__(self) -> None:
        if type(self) is Covariance:
            raise TypeError("choose a family: Exponential, SquaredExponential or Matern")
        lengths = tuple(_checks.positive(each, "length") for each in _checks.sequence(self.length))
        if not lengths:
            raise ValueError("length is empty; give one value, or one for each axis")
        vars(self).update(
            variance=_checks.non_negative(self.variance, "variance"),
            length=lengths[0] if len(lengths) == 1 else lengths,
        )

    @property
    def _smoothness(self) -> float:
        raise NotImplementedError

    def __call__(self, distance: ArrayLike) -> Floats:
        """The covariance at each distance.

        >>> float(Exponential(variance=2.0, length=3.0)(0.0))
        2.0
        """
        if not isinstance(self.length, float):
            raise ValueError("an anisotropic covariance depends on direction; use at_lags")
        return self.at_lags([_checks.finite(distance, "distance")])

    def at_lags(self, lags: Sequence[Floats]) -> Floats:
        """The covariance for offsets given as one array for each axis, which broadcast together."""
        lengths = self.lengths(len(lags))
        with np.errstate(over="ignore"):
            squares = sum((lag / length) ** 2 for lag, length in zip(lags, lengths, strict=True))
        return self.variance * _core.Matern(self._smoothness)(np.sqrt(squares))

    def lengths(self, dimension: int) -> tuple[float, ...]:
        if isinstance(self.length, float):
            return (self.length,) * dimension
        if len(self.length) != dimension:
            raise ValueError(
                f"the covariance has {len(self.length)} lengths, but the space has {dimension} "
                "dimension(s); give one length, or one for each axis"
            )
        return tuple(self.length)

    def parameters(self) -> dict[str, float]:
        """By name. Lengths for each axis are length_x, length_y and length_z."""
        found: dict[str, float] = {}
        for name, value in vars(self).items():
            axes = isinstance(value, tuple)
            found |= (
                {f"{name}_{a}": v for a, v in zip("xyz", value, strict=False)}
                if axes
                else {name: value}
            )
        return found

    def with_parameters(self, changes: Mapping[str, float]) -> Covariance:
        values = self.parameters() | dict(changes)
        lengths = [values.pop(name) for name in list(values) if name.startswith("length")]
        return type(self)(length=lengths, **values)

    def reach(self, dimension: int, tolerance: float) -> tuple[float, ...]:
        """The offset along each axis beyond which the correlation is below `tolerance`."""
        distances = 2 ** np.arange(-4, 40, 1 / 64)
        correlation = _core.Matern(self._smoothness)
        octave = 64 * int(np.argmax(correlation(distances[::64]) < tolerance))
        nearby = distances[max(octave - 64, 0) : octave + 1]
        scaled = float(nearby[np.argmax(correlation(nearby) < tolerance)])
        return tuple(scaled * length for length in self.lengths(dimension))


@dataclass(frozen=True)
class Exponential(Covariance):
    """The correlation exp(-d): a rough field."""

    @property
    def _smoothness(self) -> float:
        return 0.5


@dataclass(frozen=True)
class SquaredExponential(Covariance):
    """The correlation exp(-d**2 / 2): an infinitely smooth field."""

    @property
    def _smoothness(self) -> float:
        return math.inf


@dataclass(frozen=True)
class Matern(Covariance):
    """The Matern correlation of sqrt(2 * smoothness) * d.

    Smoothness 0.5 is `Exponential`, and infinite smoothness is `SquaredExponential`.
    """

    smoothness: float = 1.5

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self)["smoothness"] = _checks.positive(self.smoothness, "smoothness", infinite=True)

    @property
    def _smoothness(self) -> float:
        return self.smoothness
