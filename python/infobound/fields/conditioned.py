"""Fields given measurements."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy.spatial import KDTree

from .. import _checks, _core, _memory
from .._checks import Floats, Indices
from ..grid import Grid
from . import methods
from .base import GaussianField, identity_of
from .embedding import TOLERANCE
from .matrix import CovarianceMatrix, Where, as_points, check_dense, points_of, shape_of
from .sampler import FieldSampler
lazy from .field import Field

# Kriging works on this many covariances at a time.
_PIECE = 2**16


class ConditionedField(GaussianField):
    """A field given measurements. Make one with `Field.condition`.

    `mean_at` and `variance_at` give the simple kriging mean and variance.
    """

    def __init__(
        self,
        prior: Field,
        points: ArrayLike,
        values: ArrayLike,
        error: ArrayLike,
        nugget_is_error: bool,
    ) -> None:
        self.prior, self.nugget_is_error = prior, bool(nugget_is_error)
        self.points = _checks.frozen(as_points(points).copy())
        self.values, self.error = (
            _checks.frozen(_checks.finite(each, name).copy())
            for each, name in ((values, "values"), (error, "error"))
        )
        count = len(self.points)
        if self.values.shape != (count,) or self.error.shape not in ((), (count,)):
            raise ValueError(
                f"there are {count} points, but values has shape {self.values.shape} and error has "
                f"{self.error.shape}; give one value for each point"
            )
        _checks.non_negative(self.error.min(), "the error variance")
        self.nugget = 0.0 if nugget_is_error else prior.nugget
        self._noise = np.full(count, self.error + (prior.nugget - self.nugget))
        self._between = CovarianceMatrix(prior.covariance, self.points).dense(
            self.nugget + self._noise
        )
        self._residual = self.values - prior.mean_at(self.points)
        self._least_pivot = methods.JOINT_TOLERANCE * prior.covariance.variance

        if not np.abs(self._residual).max() < 1e100:
            raise ValueError("the values lie absurdly far from the mean; give natural logarithms")

        # Measurements that the others decide get no weight, so they must agree with those.
        self._weights = self._whitener.gain(self._residual[:, None])[0]
        misfit = np.abs(_core.product(self._between, self._weights[None])[:, 0] - self._residual)
        if misfit.max() > 1e-4 * prior.covariance.variance**0.5:
            worst = int(np.argmax(misfit))
            raise ValueError(
                f"measurement {worst}, at {tuple(self.points[worst].tolist())}, "
                "conflicts with others at or near the same point, which a field with no nugget "
                "cannot honour; give a nugget or error=, or average them"
            )

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_whitener"}

    @cached_property
    def _whitener(self) -> _core.Whitener:
        return _core.Whitener(self._between, self._least_pivot)

    def __repr__(self) -> str:
        return f"<{self.prior!r} given {len(self.points)} measurements>"

    def sampler(
        self, where: Where, method: str | None = None, *, memory: float | None = None
    ) -> FieldSampler:
        limit = _memory.limit(memory)
        self._require_room(where, limit)
        found = methods.cheapest(
            self.prior.covariance, self.nugget, where, method, limit, self.points
        )
        return self._sampler(found, where)

    def kriged(
        self, prior: _core.Sampler, remainder: Floats | float, covariances: Floats
    ) -> _core.Sampler:
        """The prior's draws, less what their own values at the measurements explain. `covariances`
        has a row for each value that is kept, and the rest is as in `methods.Joint`."""
        observe = np.eye(len(self.points))
        if isinstance(remainder, float):
            deviations = np.sqrt(self._noise + remainder)
            spread = (observe * deviations)[:, deviations > 0]
        else:
            least_pivot = 100 * TOLERANCE * self._between.max()
            spread = _core.Whitener(remainder + np.diag(self._noise), least_pivot).spread
        return _core.kriged_sampler(prior, observe, spread, self._whitener, covariances, False)

    def sampler_from(
        self, prior: _core.Sampler, method: str, size: float, where: Where, memory: float | None
    ) -> FieldSampler:
        """`prior` draws the cells, and then the measurements without their nugget or error."""
        self._require_room(where, _memory.limit(memory))
        return self._sampler(methods.Joint(method, prior, size, self.nugget), where)

    def mean_at(self, where: Where) -> Floats:
        shifts = [
            np.einsum("i,ij->j", self._weights, self.with_cells(piece))
            for piece in self._pieces(where)
        ]
        return np.asarray(
            self.prior.mean_at(where) + np.concatenate(shifts).reshape(shape_of(where))
        )

    def variance_at(self, where: Where) -> Floats:
        explained = [
            self._whitener.explained(self.with_cells(piece)) for piece in self._pieces(where)
        ]
        sill = self.prior.covariance.variance + self.nugget
        return np.asarray(np.maximum(sill - np.concatenate(explained), 0)).reshape(shape_of(where))

    def covariance_matrix(self, where: Where) -> Floats:
        cells = self._points_of(where)
        check_dense(len(cells))
        matrix = CovarianceMatrix(self.prior.covariance, where).dense(self.nugget)
        gain, with_cells = self.gain(cells), self.with_cells(cells)
        for top in range(0, len(cells), 1024):
            matrix[top : top + 1024] -= gain[top : top + 1024] @ with_cells
        return matrix

    def measured_exactly(self, where: Where) -> Indices:
        """The cells or points that coincide with a measurement that has no error."""
        cells, exact = self._points_of(where), self.points[self._noise == 0]
        rounding = 1e-14 * np.abs(cells).max()
        return np.flatnonzero(KDTree(exact).query(cells)[0] <= rounding)

    def with_cells(self, cells: Floats) -> Floats:
        """The prior covariance of each measurement (rows) with each of these points."""
        return self.prior.covariance.between(self.points, cells, self.points[0])

    def gain(self, cells: Floats) -> Floats:
        """The kriging weights of each measurement (columns) at each of these points."""
        gain, top = np.empty((len(cells), len(self.points))), 0
        for piece in self._pieces(cells):
            gain[top : (top := top + len(piece))] = self._whitener.gain(self.with_cells(piece))
        return gain

    @property
    def parameters(self) -> dict[str, float]:
        return self.prior.parameters

    def with_parameters(self, changes: Mapping[str, float]) -> ConditionedField:
        prior = self.prior.with_parameters(changes)
        return ConditionedField(prior, self.points, self.values, self.error, self.nugget_is_error)

    def _identity(self) -> tuple[Any, ...]:
        return self.prior, self.nugget, *map(identity_of, (self.points, self.values, self.error))

    def _require_room(self, where: Where, limit: float) -> None:
        self._check_dimension(
            where.dimension if isinstance(where, Grid) else points_of(where).shape[1]
        )
        entries = math.prod(shape_of(where)) * len(self.points)
        _checks.whole(entries, "cells times measurements", most=methods.MOST_FACTOR_ENTRIES)
        _memory.require(40 * entries, limit, "conditioning this field")

    def _sampler(self, prior: methods.Joint, where: Where) -> FieldSampler:
        covariances = self.prior.covariance.between(points_of(where), self.points, self.points[0])
        shift = np.einsum("ij,j->i", covariances, self._weights).reshape(shape_of(where))
        kernel = self.kriged(prior.kernel, prior.remainder, covariances)
        mean, size = self.prior.mean_at(where) + shift, prior.bytes + 16 * covariances.size
        return FieldSampler(kernel, prior.method, mean, size)

    def _points_of(self, where: Where) -> Floats:
        cells = points_of(where)
        self._check_dimension(cells.shape[1])
        return cells

    def _check_dimension(self, dimension: int) -> None:
        if dimension != self.points.shape[1]:
            raise ValueError(
                f"the measurements have {self.points.shape[1]} coordinate(s), "
                f"but this space has {dimension}"
            )

    def _pieces(self, where: Where) -> list[Floats]:
        cells = self._points_of(where)
        step = max(_PIECE // len(self.points), 96)
        return [cells[top : top + step] for top in range(0, len(cells), step)]
