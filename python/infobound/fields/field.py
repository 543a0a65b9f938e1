"""Gaussian fields."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from .. import _checks
from .._checks import Floats
from . import methods
from .covariance import Covariance
from .matrix import CovarianceMatrix, Where
from .sampler import FieldSampler


@dataclass(frozen=True)
class Field:
    """The Gaussian law of the natural logarithm of conductivity, taken at cell centres.

    The nugget is a variance, drawn independently for every cell or point.

    >>> from infobound import Exponential, Grid
    >>> Field(Exponential(variance=3.0, length=5.0), mean=2.0).sample(Grid((40,)), 4, seed=1).shape
    (4, 40)
    """

    covariance: Covariance
    mean: float = 0.0
    nugget: float = 0.0

    def __post_init__(self) -> None:
        if not isinstance(self.covariance, Covariance):
            raise TypeError(
                "a Field needs a covariance such as Exponential(variance=1.0, length=10.0), "
                f"not {self.covariance!r}"
            )
        vars(self).update(
            mean=_checks.number(self.mean, "mean"),
            nugget=_checks.non_negative(self.nugget, "the nugget variance"),
        )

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

    def sampler(self, where: Where, method: str | None = None) -> FieldSampler:
        """The plan for sampling on a grid or on points; by default, the cheapest exact one."""
        if method is not None:
            _checks.choice(method, "sampling method", methods.METHODS)
        matrix = CovarianceMatrix(self.covariance, where)
        method, kernel = methods.cheapest(matrix, self.nugget, method)
        return FieldSampler(kernel, method, _checks.frozen(np.full(matrix.shape, self.mean)))

    @property
    def parameters(self) -> dict[str, float]:
        """The mean, the covariance's parameters and the nugget, by name."""
        return {"mean": self.mean, **self.covariance.parameters(), "nugget": self.nugget}

    def with_parameters(self, changes: Mapping[str, float]) -> Field:
        """A copy with some parameters changed, as in `field.with_parameters({"length": 20.0})`."""
        rest = {
            _checks.choice(name, "parameter", self.parameters): changes[name] for name in changes
        }
        mean, nugget = rest.pop("mean", self.mean), rest.pop("nugget", self.nugget)
        return Field(self.covariance.with_parameters(rest), mean, nugget)

    def covariance_matrix(self, where: Where) -> Floats:
        """Between all cells or points, nugget included."""
        return CovarianceMatrix(self.covariance, where).dense(self.nugget)


def require_field(value: object) -> Field:
    if not isinstance(value, Field):
        raise TypeError(
            f"a Field is needed here, not a {type(value).__name__}; for a fit, pass fit.field"
        )
    return value
