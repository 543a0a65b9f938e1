"""What every field offers, and every Gaussian one."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _checks
from .._checks import Floats
from .matrix import Where, points_of, shape_of
from .sampler import FieldSampler

type Mean = ArrayLike | Callable[[Floats], ArrayLike]


class RandomField(ABC):
    """The law of the natural logarithm of conductivity, taken at cell centres.

    `where` is a `Grid`, a `Mesh`, or an (n, dimension) array of points.
    """

    def sample(
        self,
        where: Where,
        n: int,
        seed: int | None = None,
        *,
        first: int = 0,
        threads: int | None = None,
    ) -> Floats:
        """Samples `first` to `first + n - 1`: the same ones that `simulate` uses for this seed."""
        return self.sampler(where).sample(n, seed=seed, first=first, threads=threads)

    @abstractmethod
    def sampler(
        self, where: Where, method: str | None = None, *, memory: float | None = None
    ) -> FieldSampler:
        """The plan for sampling; by default, the cheapest exact one that fits in `memory` bytes."""


class GaussianField(RandomField):
    """A field whose log-conductivity is Gaussian."""

    @abstractmethod
    def mean_at(self, where: Where) -> Floats: ...

    @abstractmethod
    def covariance_matrix(self, where: Where) -> Floats:
        """Between all cells or points, nugget included."""

    @property
    @abstractmethod
    def parameters(self) -> dict[str, float]:
        """The numbers that `with_parameters` can change, by name."""

    @abstractmethod
    def with_parameters(self, changes: Mapping[str, float]) -> GaussianField:
        """A copy with some parameters changed, as in `field.with_parameters({"length": 20.0})`."""

    @abstractmethod
    def _identity(self) -> tuple[Any, ...]:
        """Hashable, and equal only for the same law."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())


def require_field(value: object) -> GaussianField:
    if not isinstance(value, GaussianField):
        raise TypeError(
            f"a Field is needed here, not a {type(value).__name__}; for a fit, pass fit.field"
        )
    return value


def checked_mean(mean: Mean) -> Any:
    if callable(mean):
        return mean
    return (
        _checks.frozen(_checks.finite(mean, "mean").copy())
        if np.ndim(mean)
        else _checks.number(mean, "mean")
    )


def mean_values(mean: Mean, where: Where) -> Floats:
    shape = shape_of(where)
    if callable(mean):
        return _checks.at_points(mean, points_of(where), "the mean").reshape(shape).copy()
    if np.shape(mean) not in ((), shape):
        raise ValueError(
            f"the mean has shape {np.shape(mean)}, but is needed with shape {shape}; to have it "
            "anywhere, as conditioning does, give a function of the points"
        )
    return np.full(shape, mean, dtype=np.float64)


def identity_of(value: Any) -> Any:
    return (value.shape, value.tobytes()) if isinstance(value, np.ndarray) else value
