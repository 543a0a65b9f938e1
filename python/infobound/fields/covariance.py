"""Stationary covariances."""

from __future__ import annotations

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .. import _checks, _core
from .._checks import Floats

Lags = Sequence[Floats]


class CutOff(NamedTuple):
    """A constant plus a function that is zero beyond `reach`. In a box, it is a covariance."""

    constant: float
    compact: Callable[[Lags], Floats]
    reach: Floats


class Covariance(ABC):
    """A stationary covariance. Add two with `+`. `variance` excludes the field's nugget."""

    variance: float

    def __call__(self, distance: ArrayLike) -> Floats:
        """The covariance at each distance.

        >>> float(Exponential(variance=2.0, length=3.0)(0.0))
        2.0
        """
        if any(not isinstance(term.length, float) for term in self.terms):
            raise ValueError("an anisotropic covariance depends on direction; use at_lags")
        return self.at_lags([_checks.finite(distance, "distance")])

    def __add__(self, other: Covariance) -> Covariance:
        if not isinstance(other, Covariance):
            raise TypeError(
                f"only a covariance can be added to one, not {other!r}; "
                "a nugget belongs to the Field"
            )
        return Sum((*self.terms, *other.terms))

    @property
    @abstractmethod
    def terms(self) -> tuple[Family, ...]: ...

    @property
    def mirrored(self) -> bool:
        """Whether reversing one axis leaves it unchanged."""
        return not any(term.angles for term in self.terms)

    def at_lags(self, lags: Lags) -> Floats:
        """The covariance for offsets given as one array for each axis, which broadcast together."""
        first, *others = (
            term.variance * term.correlation(term.scaled(lags)) for term in self.terms
        )
        return np.asarray(sum(others, first))

    def between(self, first: Floats, second: Floats, origin: Floats) -> Floats:
        """The covariance of each of the first points (rows) with each of the second. An `origin`
        near them keeps large coordinates accurate."""
        total = None
        for term in self.terms:
            rows, columns = (term.in_lengths(each - origin) for each in (first, second))
            part = _core.Correlation(term._smoothness).between(rows, columns, term.variance)
            total = part if total is None else np.add(total, part, out=total)
        assert total is not None
        return total

    def reach(self, dimension: int, tolerance: float) -> Floats:
        """The offset along each axis beyond which the correlation is below `tolerance`."""
        reaches = [term.range(tolerance) * term.extent(dimension) for term in self.terms]
        return np.asarray(np.max(reaches, axis=0))

    def cut_off(self, box: Floats, factor: float, tolerance: float) -> CutOff:
        """Keeps the covariance for offsets within `box`, and brings it smoothly to a constant by
        `factor` times as far (after Stein, 2002, and Gneiting and others, 2006)."""
        parts = [term.cut(box, factor, tolerance) for term in self.terms]
        return CutOff(
            sum(part.constant for part in parts),
            lambda lags: np.sum([part.compact(lags) for part in parts], axis=0),
            np.max([part.reach for part in parts], axis=0),
        )

    @abstractmethod
    def parameters(self) -> dict[str, float]: ...

    @abstractmethod
    def with_parameters(self, changes: Mapping[str, float]) -> Covariance: ...


@dataclass(frozen=True, repr=False)
class Family(Covariance):
    """A variance times a correlation of d = distance / length.

    `length` may have one value for each axis. `angles`, in degrees, turn those axes: in two
    dimensions one angle, anticlockwise from x; in three, turns about z, the new y and the new x.
    """

    variance: float
    length: Any
    angles: Any = field(default=(), kw_only=True)

    def __post_init__(self) -> None:
        lengths = tuple(_checks.positive(each, "length") for each in _checks.sequence(self.length))
        angles = tuple(_checks.number(each, "an angle") for each in _checks.sequence(self.angles))
        if not 1 <= len(lengths) <= 3:
            raise ValueError(f"give one length, or one for each axis, not {len(lengths)}")
        if len(angles) > math.comb(len(lengths), 2):
            raise ValueError(
                "angles need a length for each axis: "
                "one angle for two lengths, and up to three for three"
            )
        vars(self).update(
            variance=_checks.non_negative(self.variance, "variance"),
            length=lengths[0] if len(lengths) == 1 else lengths,
            angles=angles,
        )

    def __repr__(self) -> str:
        given = (f"{name}={value!r}" for name, value in vars(self).items() if value != ())
        return f"{type(self).__name__}({', '.join(given)})"

    @property
    @abstractmethod
    def _smoothness(self) -> float | None:
        """As a Matern correlation, if it is one."""

    def correlation(self, d: Floats) -> Floats:
        return _core.Correlation(self._smoothness)(d)

    @property
    def terms(self) -> tuple[Family, ...]:
        return (self,)

    def scaled(self, lags: Lags) -> Floats:
        """The distance d."""
        lengths, turn = self._axes(len(lags))
        if self.angles:
            lags = [
                sum((w * lag for w, lag in zip(axis, lags, strict=True)), np.zeros(()))
                for axis in turn.T
            ]
        with np.errstate(over="ignore"):
            return np.asarray(
                np.sqrt(sum((lag / length) ** 2 for lag, length in zip(lags, lengths, strict=True)))
            )

    def in_lengths(self, points: Floats) -> Floats:
        """The points along the covariance's own axes, where it is isotropic with a length of 1."""
        lengths, turn = self._axes(points.shape[1])
        return np.asarray(np.einsum("ij,jk->ik", points, turn / lengths))

    def extent(self, dimension: int) -> Floats:
        """The half-widths of the box around d = 1."""
        lengths, turn = self._axes(dimension)
        return np.asarray(np.hypot.reduce(turn * lengths, axis=1, initial=0.0))

    def range(self, tolerance: float) -> float:
        """The d beyond which the correlation is below `tolerance`."""
        distances = 2 ** np.arange(-4, 40, 1 / 64)
        octave = 64 * int(np.argmax(self.correlation(distances[::64]) < tolerance))
        nearby = distances[max(octave - 64, 0) : octave + 1]
        return float(nearby[np.argmax(self.correlation(nearby) < tolerance)])

    def cut(self, box: Floats, factor: float, tolerance: float) -> CutOff:
        corners = np.transpose(list(itertools.product(*([-side, side] for side in box))))
        start = float(self.scaled(list(corners)).max())
        if not 0 < factor * start < self.range(tolerance):
            return CutOff(0.0, self.at_lags, self.reach(len(box), tolerance))
        before, there, after = self.correlation(start * np.array([1 - 1e-4, 1, 1 + 1e-4]))
        # A cubic that matches the slope at the start, and is flat at the end.
        height = (before - after) / 2e-4 * (factor - 1) / 3

        def compact(lags: Lags) -> Floats:
            d = self.scaled(lags)
            tail = height * np.maximum((factor - d / start) / (factor - 1), 0) ** 3
            inside = d <= start
            tail[inside] = self.correlation(d[inside]) - there + height
            return np.asarray(self.variance * tail)

        return CutOff(
            self.variance * (there - height), compact, factor * start * self.extent(len(box))
        )

    def parameters(self) -> dict[str, float]:
        """By name. Lengths for each axis are length_x, length_y and length_z."""
        found: dict[str, float] = {}
        for name, value in vars(self).items():
            if isinstance(value, tuple):
                axes = zip("zyx" if name == "angles" else "xyz", value, strict=False)
                found |= {f"{name.removesuffix('s')}_{axis}": each for axis, each in axes}
            else:
                found[name] = value
        return found

    def with_parameters(self, changes: Mapping[str, float]) -> Family:
        values = self.parameters() | dict(changes)
        lengths, angles = (
            [values.pop(name) for name in list(values) if name.startswith(kind)]
            for kind in ("length", "angle")
        )
        return type(self)(length=lengths, angles=angles, **values)

    def _axes(self, dimension: int) -> tuple[Floats, Floats]:
        """The lengths, and a matrix whose columns are their directions."""
        if not isinstance(self.length, float) and len(self.length) != dimension:
            raise ValueError(
                f"the covariance has {len(self.length)} lengths, but the space has {dimension} "
                "dimension(s); give one length, or one for each axis"
            )
        turn = np.eye(dimension)
        for (i, j), angle in zip(((0, 1), (2, 0), (1, 2)), self.angles, strict=False):
            cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
            turn[:, i], turn[:, j] = (
                cos * turn[:, i] + sin * turn[:, j],
                cos * turn[:, j] - sin * turn[:, i],
            )
        return np.broadcast_to(self.length, dimension), turn


class Exponential(Family):
    """The correlation exp(-d): a rough field."""

    _smoothness = 0.5


class SquaredExponential(Family):
    """The correlation exp(-d**2 / 2): an infinitely smooth field."""

    _smoothness = math.inf

    def correlation(self, d: Floats) -> Floats:
        # Its spectrum falls to rounding, whose square root shows in samples. The kernel's exp
        # rounds differently on each instruction set, so they would not agree.
        return np.exp(-np.square(np.minimum(d, 1e100)) / 2)


class Spherical(Family):
    """The correlation 1 - 1.5 d + 0.5 d**3, which is zero beyond d = 1: `length` is its range."""

    _smoothness = None


@dataclass(frozen=True, repr=False)
class Matern(Family):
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


@dataclass(frozen=True, repr=False)
class Sum(Covariance):
    """Independent fields added together. Its parameters are numbered, as in length_1."""

    parts: tuple[Family, ...]

    def __post_init__(self) -> None:
        vars(self)["variance"] = sum(part.variance for part in self.parts)

    def __repr__(self) -> str:
        return " + ".join(map(repr, self.parts))

    @property
    def terms(self) -> tuple[Family, ...]:
        return self.parts

    def parameters(self) -> dict[str, float]:
        return {
            f"{name}_{k}": value
            for k, part in enumerate(self.parts, 1)
            for name, value in part.parameters().items()
        }

    def with_parameters(self, changes: Mapping[str, float]) -> Sum:
        def own(k: int) -> dict[str, float]:
            return {
                name.removesuffix(f"_{k}"): changes[name]
                for name in changes
                if name.endswith(f"_{k}")
            }

        return Sum(tuple(part.with_parameters(own(k)) for k, part in enumerate(self.parts, 1)))


FAMILIES: dict[str, type[Family]] = {
    "exponential": Exponential,
    "matern": Matern,
    "spherical": Spherical,
    "squared exponential": SquaredExponential,
}
