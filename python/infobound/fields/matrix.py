"""A covariance's matrix on a grid or on points, made only as far as it is asked for."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from .. import _checks, _memory
from .._checks import Floats, Indices
from ..grid import Grid
from ..mesh import Mesh
from .covariance import Covariance

type Where = Grid | Mesh | ArrayLike

MOST_DENSE = 16_384


def as_points(points: ArrayLike) -> Floats:
    """An (n, dimension) array. A flat array is a line of points."""
    array = _checks.finite(points, "points")
    if array.ndim == 1:
        array = array[:, None]
    if array.ndim != 2 or not len(array) or not 1 <= array.shape[1] <= 3:
        raise ValueError(
            f"points must have shape (n, dimension), with 1 to 3 columns, not {array.shape}"
        )
    return array


def first_copies(table: Floats) -> Indices:
    """For each row, the first one that equals it."""
    if len(set(table[:, -1].tolist())) == len(table):
        return np.arange(len(table))
    order = np.lexsort(table.T)
    ordered, is_new = table[order], np.ones(len(table), bool)
    is_new[1:] = (ordered[1:] != ordered[:-1]).any(axis=1)
    firsts = np.empty_like(order)
    firsts[order] = order[is_new][is_new.cumsum() - 1]
    return firsts


def points_of(where: Where) -> Floats:
    return where.centres if isinstance(where, Grid | Mesh) else as_points(where)


def shape_of(where: Where) -> tuple[int, ...]:
    return where.shape if isinstance(where, Grid | Mesh) else as_points(where).shape[:1]


def check_dense(size: int) -> None:
    if size > MOST_DENSE:
        raise ValueError(
            f"this needs a full covariance matrix of {size:,} rows, "
            f"and the limit is {MOST_DENSE:,}. "
            "A budget measured on fewer cells than the solver uses is not a bound, "
            "so either coarsen the solver's grid too, or simulate with doubted=BlockMeans(...)"
        )
    _memory.require(8 * size**2, math.inf, "a full covariance matrix", "cells or points")


def on_lattice(covariance: Covariance, lags: Iterable[Indices], spacing: Sequence[float]) -> Floats:
    """The covariance at every combination of these lags, counted in cells, along each axis."""
    axes = zip(lags, spacing, range(len(spacing) - 1, -1, -1), strict=True)
    return covariance.at_lags(
        [np.multiply(each, h).reshape(-1, *(1,) * later) for each, h, later in axes]
    )


def lag_table(covariance: Covariance, grid: Grid) -> Floats:
    """The covariance at every lag between cells, from 1 - n to n - 1 along each axis."""
    return on_lattice(covariance, (np.arange(1 - n, n) for n in grid.shape), grid.spacing)


class CovarianceMatrix:
    """The covariance between cell centres or points, without the nugget."""

    def __init__(self, covariance: Covariance, where: Where) -> None:
        self.covariance = covariance
        self.where = where if isinstance(where, Grid) else points_of(where)
        self.shape = self.where.shape if isinstance(self.where, Grid) else self.where.shape[:1]
        self.size = math.prod(self.shape)

    def block(self, top: int, bottom: int, left: int, right: int) -> Floats:
        if not isinstance(self.where, Grid):
            return self.covariance.between(
                self.where[top:bottom], self.where[left:right], self.where[0]
            )
        table, places = self._by_lag
        return table.take(table.size // 2 + places[top:bottom, None] - places[left:right])

    def points(self, indices: Indices) -> Floats:
        if not isinstance(self.where, Grid):
            return self.where[indices]
        return np.asarray(np.transpose(np.unravel_index(indices, self.shape)) * self.where.spacing)

    def dense(self, nugget: float | Floats = 0.0) -> Floats:
        check_dense(self.size)
        if isinstance(self.where, Grid):
            # A step along a row is a step back in the table.
            table, matrix = lag_table(self.covariance, self.where), np.empty((self.size, self.size))
            strides = *table.strides, *(-each for each in table.strides)
            view = np.ndarray(
                self.shape * 2, float, table, table.size // 2 * table.itemsize, strides
            )
            matrix.reshape(view.shape)[:] = view
        elif len(self.covariance.terms) == 1:
            matrix = self.block(0, self.size, 0, self.size)
        else:
            # These make temporary arrays as large as a block.
            matrix = np.empty((self.size, self.size))
            for top in range(0, self.size, 128):
                matrix[top : top + 128] = self.block(top, top + 128, 0, self.size)
        matrix.ravel()[:: self.size + 1] += nugget
        return matrix

    def band(self, tolerance: float) -> int:
        """How far off the diagonal a correlation above `tolerance` can lie."""
        if isinstance(self.where, Grid):
            reach = self.covariance.reach(self.where.dimension, tolerance) / self.where.spacing
            steps = np.minimum(reach, np.subtract(self.shape, 1)).astype(int)
            return int(np.ravel_multi_index(tuple(steps), self.shape))
        first = self.where[:, 0]
        if (first[1:] < first[:-1]).any():
            return self.size - 1
        reach = self.covariance.reach(self.where.shape[1], tolerance)[0]
        return (
            int(np.max(np.searchsorted(first, first + reach, "right") - np.arange(self.size))) - 1
        )

    @cached_property
    def _by_lag(self) -> tuple[Floats, np.typing.NDArray[np.intp]]:
        """The covariance at every lag, flattened, and each cell's place in that table."""
        assert isinstance(self.where, Grid)
        table = lag_table(self.covariance, self.where)
        places = np.ravel_multi_index(tuple(np.indices(self.shape)), table.shape)
        return table.ravel(), np.ravel(places)


class WithPoints:
    """The matrix of some cells and then some further points."""

    def __init__(self, cells: CovarianceMatrix, points: Floats) -> None:
        self._cells, self._points = cells, points
        self.covariance, self.size = cells.covariance, cells.size + len(points)

    def block(self, top: int, bottom: int, left: int, right: int) -> Floats:
        return self._joined.block(top, bottom, left, right)

    def band(self, tolerance: float) -> int:
        return self.size - 1

    @cached_property
    def _joined(self) -> CovarianceMatrix:
        return CovarianceMatrix(
            self.covariance, np.vstack([points_of(self._cells.where), self._points])
        )
