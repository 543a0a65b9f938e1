"""Splits a field's values into independent parts, so that dense algebra runs on smaller matrices.

A stationary covariance on a grid is unchanged by mirroring any axis, so the field's even and odd
components along each axis are independent. That saves a factor of 4, 16 or 64 in time.
"""

import itertools
import math
from abc import ABC, abstractmethod

import numpy as np

from .._checks import Floats, Indices
from ..grid import Grid
from ..mesh import Mesh
from .base import GaussianField
from .block_means import BlockMeans
from .field import Field
from .matrix import Where, as_points, check_dense, first_copies, lag_table

type Domain = Where | BlockMeans

# Up to this many values, splitting costs more than it saves.
_MOST_WHOLE = 200


class Part(ABC):
    """Some linear combinations of a field's values on `where`."""

    where: Where
    size: int
    # If some are taken at the same point, the first that is taken at each one's.
    copies: Indices | None = None

    @abstractmethod
    def covariance(self, field: GaussianField) -> Floats: ...

    @abstractmethod
    def of(self, fields: Floats) -> Floats:
        """The combinations for each row of flattened fields."""

    def mean(self, field: GaussianField) -> Floats:
        return np.asarray(self.of(field.mean_at(self.where).reshape(1, -1))[0])


class _Whole(Part):
    def __init__(self, where: Where) -> None:
        if isinstance(where, Grid | Mesh):
            self.where, self.size = where, math.prod(where.shape)
        else:
            self.where = as_points(where)
            self.size = len(firsts := first_copies(self.where))
            self.copies = firsts if np.count_nonzero(firsts != np.arange(self.size)) else None

    def covariance(self, field: GaussianField) -> Floats:
        return field.covariance_matrix(self.where)

    def of(self, fields: Floats) -> Floats:
        return fields


class _Blocks(Part):
    def __init__(self, blocks: BlockMeans) -> None:
        self._blocks, self.where, self.size = blocks, blocks.grid, int(np.prod(blocks.blocks))

    def covariance(self, field: GaussianField) -> Floats:
        return self.of(self._blocks.covariance_with_cells(field))

    def of(self, fields: Floats) -> Floats:
        return self._blocks.of(fields)


class _Mirrored(Part):
    """The component that is even (+1) or odd (-1) along each axis, in orthonormal form."""

    def __init__(self, grid: Grid, signs: tuple[int, ...]) -> None:
        self._grid, self._signs, self.where = grid, signs, grid
        halves = [
            np.arange((n + (sign > 0)) // 2) for n, sign in zip(grid.shape, signs, strict=True)
        ]
        # A middle cell is its own mirror image, and would otherwise count twice.
        self._scales = [
            np.where(2 * half + 1 == n, math.sqrt(0.5), 1)
            for half, n in zip(halves, grid.shape, strict=True)
        ]
        self.size = math.prod(map(len, halves))

    def covariance(self, field: GaussianField) -> Floats:
        assert isinstance(field, Field)
        check_dense(self.size)
        table = lag_table(field.covariance, self._grid)
        table.flat[table.size // 2] += field.nugget
        # Each step trades the first axis of lags for a last pair of axes, row and column.
        for n, sign, scale in zip(self._grid.shape, self._signs, self._scales, strict=True):
            half = len(scale)
            windows = np.lib.stride_tricks.sliding_window_view(table, half, axis=0)
            direct = np.moveaxis(windows[n - half : n][::-1], 0, -2)
            mirrored = np.moveaxis(windows[:half], 0, -2)
            table = direct + mirrored if sign > 0 else direct - mirrored
            table[..., -1, :] *= scale[-1]
            table[..., :, -1] *= scale[-1]
        axes = range(table.ndim)
        return table.transpose(*axes[::2], *axes[1::2]).reshape(self.size, self.size)

    def of(self, fields: Floats) -> Floats:
        folded = fields.reshape(-1, *self._grid.shape)
        for sign, scale in zip(self._signs, self._scales, strict=True):
            folded = np.moveaxis(folded, 1, -1)
            half = len(scale)
            near, far = folded[..., :half], folded[..., ::-1][..., :half]
            folded = (near + sign * far) * (scale * math.sqrt(0.5))
        return folded.reshape(len(fields), self.size)


def is_mirrored(field: GaussianField) -> bool:
    return isinstance(field, Field) and field.covariance.mirrored


def parts_of(where: Domain, mirrored: bool) -> list[Part]:
    """`mirrored` says that `is_mirrored` holds for every field that the parts will serve."""
    if isinstance(where, BlockMeans):
        return [_Blocks(where)]
    whole = _Whole(where)
    mirrored = mirrored and whole.size > _MOST_WHOLE
    if mirrored and not isinstance(where, Grid | Mesh):
        where = _as_line(as_points(where)) or where
    if not (mirrored and isinstance(where, Grid)):
        return [whole]
    parts = [
        _Mirrored(where, signs) for signs in itertools.product((1, -1), repeat=where.dimension)
    ]
    return [part for part in parts if part.size]


def _as_line(points: Floats) -> Grid | None:
    """The grid whose centres these are, if they are evenly spaced in one dimension."""
    count, (first, last) = len(points), points[[0, -1], 0]
    if points.shape[1] > 1 or not first < last:
        return None
    step = (last - first) / (count - 1)
    even = np.abs(points[:, 0] - np.linspace(first, last, count)).max() <= 1e-12 * step
    return Grid((count,), (count * step,), (first - step / 2,)) if even else None
