"""Gaussian errors of measurement, and of the model itself."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy.linalg import lapack

from .. import _checks, _core
from .._checks import Floats
from .._distributions import Frozen, is_distribution
from ..fields.covariance import Covariance
from ..fields.field import Field
from ..fields.matrix import as_points
from .inputs import Inputs, laws_of
from .uncertain import UncertainField

MOST_MEASUREMENTS = 5000


class Likelihood:
    """Measurements are the model's outputs, plus a discrepancy, plus independent noise.

    Attributes:
        law: of its own unknowns, which are the noise's deviation and the discrepancy's parameters.
        covariance: of the errors, for typical values of those.
    """

    def __init__(self, observed: ArrayLike, noise: Any, discrepancy: Any, points: Any) -> None:
        self.measured = _checks.frozen(np.atleast_1d(_checks.finite(observed, "observed")).copy())
        count = len(self.measured)
        if self.measured.ndim != 1 or not 0 < count <= MOST_MEASUREMENTS:
            raise ValueError(
                f"observed must be a list of 1 to {MOST_MEASUREMENTS:,} measurements, not of shape "
                f"{self.measured.shape}"
            )
        laws, self._noise = {}, np.ones(count)
        if is_distribution(noise):
            laws["noise"] = Frozen(noise)
            if laws["noise"].support[0] < 0:
                raise ValueError(
                    "the noise's distribution can be negative; use one such as lognorm"
                )
        else:
            self._noise = deviations(noise, count)
        if isinstance(discrepancy, Covariance):
            discrepancy = Field(discrepancy)
        if isinstance(discrepancy, UncertainField):
            laws |= {f"discrepancy {k}": x for k, x in laws_of(discrepancy.parameters).items()}
            discrepancy = discrepancy.field
        if not isinstance(discrepancy, Field | None):
            raise TypeError(
                "discrepancy must be a covariance, a Field or an UncertainField, not "
                f"{type(discrepancy).__name__}"
            )
        if discrepancy and (points is None or len(as_points(points)) != count):
            raise ValueError(
                f"a discrepancy needs at=, with a place for each of {count} measurements"
            )
        self.discrepancy, self.points = discrepancy, as_points(points) if discrepancy else None
        self.law = Inputs(laws)
        self.dimension = self.law.dimension
        typical = self.values(np.zeros((1, self.dimension)))[0]
        mean, self.covariance = self.moments(typical)
        self.observed = self.measured - mean
        if discrepancy and not self.dimension:
            self._whitening = np.linalg.inv(np.linalg.cholesky(self.covariance))

    def values(self, normals: Floats) -> Floats:
        return self.law.columns(normals)

    def field(self, values: Floats) -> Field:
        """The discrepancy, for one row of its unknowns."""
        assert self.discrepancy is not None
        pairs = zip(self.law.names, values.tolist(), strict=True)
        return self.discrepancy.with_parameters(
            {name.removeprefix("discrepancy "): x for name, x in pairs if name != "noise"}
        )

    def noise(self, values: Floats) -> Floats:
        """Each measurement's deviation, for one row or for many."""
        scale = values[..., :1] if "noise" in self.law.names else np.ones((*values.shape[:-1], 1))
        return np.maximum(self._noise * scale, 1e-150)

    def moments(self, values: Floats) -> tuple[Floats, Floats]:
        """The errors' mean and covariance, for one row."""
        covariance = np.diag(self.noise(values) ** 2)
        if self.points is None:
            return np.zeros(len(covariance)), covariance
        field = self.field(values)
        covariance += field.covariance.between(self.points, self.points, self.points[0])
        covariance.flat[:: len(covariance) + 1] += field.nugget + 1e-10 * field.covariance.variance
        return field.mean_at(self.points), covariance

    def __call__(self, outputs: Floats, normals: Floats) -> Floats:
        scores, log_scales = self.scores(outputs, normals)
        with np.errstate(over="ignore"):
            squares = np.einsum("ij,ij->i", scores, scores)
        return np.asarray(-(squares + scores.shape[1] * math.log(2 * math.pi)) / 2 - log_scales)

    def scores(self, outputs: Floats, normals: Floats) -> tuple[Floats, Floats]:
        """The errors, made independent standard normals; and the log of the volume that undoes
        it."""
        values = self.values(normals)
        if self.points is None:
            noise = self.noise(values)
            with np.errstate(over="ignore"):
                return (self.measured - outputs) / noise, np.log(noise).sum(axis=1)
        if not self.dimension:
            log_scale = -np.log(self._whitening.diagonal()).sum()
            return _core.product(self.observed - outputs, self._whitening), np.full(
                len(outputs), log_scale
            )

        scores, log_scales = np.full(outputs.shape, np.inf), np.zeros(len(outputs))
        for k, row in enumerate(values):
            mean, covariance = self.moments(row)
            factor, failed = lapack.dpotrf(covariance, lower=1, overwrite_a=1)
            if not failed:
                scores[k] = lapack.dtrtrs(factor, self.measured - mean - outputs[k], lower=1)[0]
                log_scales[k] = np.log(factor.diagonal()).sum()
        return scores, log_scales


def deviations(noise: ArrayLike, count: int) -> Floats:
    found = _checks.finite(noise, "noise")
    if found.shape not in ((), (count,)) or found.min() <= 0:
        raise ValueError(
            "noise is the standard deviation of a measurement's error, so it must be positive: one "
            f"number, or one for each of {count} measurements"
        )
    return np.broadcast_to(found, count)
