"""Stationary covariances."""

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .. import _checks, _core
from .._checks import Floats

type Lags = Sequence[Floats]


class Cut(NamedTuple):
    """Beyond d = start, a correlation falls by `height`, as a cubic, to `constant` at d = end. By
    default it is left as it is."""

    start: float = 0.0
    end: float = 0.0
    height: float = 0.0
    constant: float = 0.0


class CutOff(NamedTuple):
    """A cut for each term, which leave the covariance constant beyond `reach`."""

    cuts: tuple[Cut, ...]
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
            rows, columns = term.in_lengths(first - origin), term.in_lengths(second - origin)
            part = _core.Correlation(term._smoothness).between(rows, columns, term.variance)
            total = part if total is None else np.add(total, part, out=total)
        assert total is not None
        return total

    def reach(self, dimension: int, tolerance: float) -> Floats:
        """The offset along each axis beyond which the correlation is below `tolerance`."""
        reaches = [term.range(tolerance) * term.extent(dimension) for term in self.terms]
        return np.asarray(reduce(np.maximum, reaches))

    def cut_offs(self, box: Floats, factors: Sequence[float], tolerance: float) -> list[CutOff]:
        """Each keeps the covariance for offsets within `box`, and brings it smoothly to a constant
        by its factor times as far (after Stein, 2002, and Gneiting and others, 2006)."""
        found = []
        for cuts in zip(*(term.cuts(box, factors, tolerance) for term in self.terms), strict=True):
            pairs = zip(cuts, self.terms, strict=True)
            reaches = (
                (cut.end or term.range(tolerance)) * term.extent(len(box)) for cut, term in pairs
            )
            found.append(CutOff(cuts, reduce(np.maximum, reaches)))
        return found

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
        lengths = self._lengths(len(lags))
        if self.angles:
            lags = [
                sum((w * lag for w, lag in zip(axis, lags, strict=True)), np.zeros(()))
                for axis in self._turn().T
            ]
        with np.errstate(over="ignore"):
            squares = ((lag / length) ** 2 for lag, length in zip(lags, lengths, strict=True))
            return np.asarray(np.sqrt(reduce(np.add, squares)))

    def in_lengths(self, points: Floats) -> Floats:
        """The points along the covariance's own axes, where it is isotropic with a length of 1."""
        lengths = self._lengths(points.shape[1])
        if self.angles:
            return np.asarray(np.einsum("ij,jk->ik", points, self._turn() / lengths))
        return points * (
            1 / self.length if isinstance(self.length, float) else 1 / np.array(lengths)
        )

    def extent(self, dimension: int) -> Floats:
        """The half-widths of the box around d = 1."""
        lengths = np.array(self._lengths(dimension))
        return (
            np.asarray(np.hypot.reduce(self._turn() * lengths, axis=1)) if self.angles else lengths
        )

    def range(self, tolerance: float) -> float:
        """The d beyond which the correlation is below `tolerance`."""
        return _range(self._smoothness, tolerance)

    def cuts(self, box: Floats, factors: Sequence[float], tolerance: float) -> list[Cut]:
        corners = np.transpose(list(itertools.product(*([-side, side] for side in box))))
        start = float(self.scaled(list(corners)).max())
        before, there, after = self.correlation(start * np.array([1 - 1e-4, 1, 1 + 1e-4])).tolist()

        def cut(factor: float) -> Cut:
            if not 0 < factor * start < self.range(tolerance):
                return Cut()
            # A cubic that matches the slope at the start, and is flat at the end.
            height = (before - after) / 2e-4 * (factor - 1) / 3
            return Cut(start, factor * start, height, there - height)

        return [cut(factor) for factor in factors]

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

    def _lengths(self, dimension: int) -> tuple[float, ...]:
        if isinstance(self.length, float):
            return (self.length,) * dimension
        if len(self.length) != dimension:
            raise ValueError(
                f"the covariance has {len(self.length)} lengths, but the space has {dimension} "
                "dimension(s); give one length, or one for each axis"
            )
        return tuple(self.length)

    def _turn(self) -> Floats:
        """A matrix whose columns are the directions of the lengths."""
        turn = np.eye(len(self.length))
        for (i, j), angle in zip(((0, 1), (2, 0), (1, 2)), self.angles, strict=False):
            cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
            turn[:, i], turn[:, j] = (
                cos * turn[:, i] + sin * turn[:, j],
                cos * turn[:, j] - sin * turn[:, i],
            )
        return turn


@lru_cache(maxsize=64)
def _range(smoothness: float | None, tolerance: float) -> float:
    """One plan asks for this many times."""
    correlation, octaves = _core.Correlation(smoothness), np.arange(-4.0, 40)
    octave = octaves[np.argmax(correlation(2**octaves) < tolerance)]
    nearby = 2 ** np.maximum(octave + np.arange(-64, 1) / 64, octaves[0])
    return float(nearby[np.argmax(correlation(nearby) < tolerance)])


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
