"""Gaussian fields with a stationary covariance."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _checks, _memory
from .._checks import Floats
from . import methods
from .base import GaussianField, checked_mean, identity_of, mean_values
from .covariance import Covariance
from .matrix import CovarianceMatrix, Where, shape_of
from .sampler import FieldSampler
lazy from .conditioned import ConditionedField


@dataclass(frozen=True, eq=False)
class Field(GaussianField):
    """The Gaussian law of the natural logarithm of conductivity, taken at cell centres.

    The mean is a number, a function of an (n, dimension) array of points, or one value for each
    cell. The nugget is a variance, drawn independently for every cell or point.

    >>> from infobound import Exponential, Grid
    >>> Field(Exponential(variance=3.0, length=5.0), mean=2.0).sample(Grid((40,)), 4, seed=1).shape
    (4, 40)
    """

    covariance: Covariance
    mean: Any = 0.0
    nugget: float = 0.0

    def __post_init__(self) -> None:
        if not isinstance(self.covariance, Covariance):
            raise TypeError(
                "a Field needs a covariance such as Exponential(variance=1.0, length=10.0), "
                f"not {self.covariance!r}"
            )
        vars(self).update(
            mean=checked_mean(self.mean),
            nugget=_checks.non_negative(self.nugget, "the nugget variance"),
        )

    def condition(
        self,
        points: ArrayLike,
        values: ArrayLike,
        *,
        error: ArrayLike = 0.0,
        nugget_is_error: bool = False,
    ) -> ConditionedField:
        """The field given measurements of it, at their true positions, inside a grid or not.

        Args:
            values: natural logarithms, one for each point.
            error: the variance of their errors, beyond the nugget: a number, or one for each.
            nugget_is_error: the nugget is measurement error, so the field itself lacks it.
        """
        return ConditionedField(self, points, values, error, nugget_is_error)

    def sampler(
        self, where: Where, method: str | None = None, *, memory: float | None = None
    ) -> FieldSampler:
        found = methods.cheapest(self.covariance, self.nugget, where, method, _memory.limit(memory))
        return FieldSampler(found.kernel, found.method, self.mean_at(where), found.bytes)

    def mean_at(self, where: Where) -> Floats:
        return mean_values(self.mean, where)

    def variance_at(self, where: Where) -> Floats:
        return np.full(shape_of(where), self.covariance.variance + self.nugget)

    def covariance_matrix(self, where: Where) -> Floats:
        return CovarianceMatrix(self.covariance, where).dense(self.nugget)

    @property
    def parameters(self) -> dict[str, float]:
        mean = {"mean": self.mean} if isinstance(self.mean, float) else {}
        return {**mean, **self.covariance.parameters(), "nugget": self.nugget}

    def with_parameters(self, changes: Mapping[str, float]) -> Field:
        rest = {
            _checks.choice(name, "parameter", self.parameters): changes[name] for name in changes
        }
        mean, nugget = rest.pop("mean", self.mean), rest.pop("nugget", self.nugget)
        return Field(self.covariance.with_parameters(rest), mean, nugget)

    def _identity(self) -> tuple[Any, ...]:
        return self.covariance, identity_of(self.mean), self.nugget
