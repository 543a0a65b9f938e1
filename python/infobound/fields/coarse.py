"""A field's means over equal blocks of cells, drawn without drawing the cells."""

import math

import numpy as np

from .. import _core
from .._checks import Floats
from ..grid import Grid
from . import methods
from .base import GaussianField
from .block_means import BlockMeans
from .conditioned import ConditionedField
from .embedding import TOLERANCE
from .field import Field
from .sampler import FieldSampler

_MOST_DENSE_BLOCKS, _MOST_DENSE_ENTRIES = 1024, 2**24


def block_means(fields: Floats, grid: Grid, block: int) -> Floats:
    """For rows of flattened fields."""
    split = fields.reshape(-1, *(size for n in grid.shape for size in (n // block, block)))
    return np.asarray(split.mean(axis=tuple(range(2, split.ndim, 2)))).reshape(len(split), -1)


def block_sampler(
    field: GaussianField, grid: Grid, block: int, cells: FieldSampler
) -> FieldSampler | None:
    """The exact law of the means over `block` cells along each axis, unless no way of drawing
    those is cheaper than the sampler of the `cells`."""
    shape = tuple(n // block for n in grid.shape)
    count, mean = math.prod(shape), block_means(cells.mean, grid, block).reshape(shape)
    dense = count <= _MOST_DENSE_BLOCKS and count * grid.cells <= _MOST_DENSE_ENTRIES
    given = field if isinstance(field, ConditionedField) else None
    prior = given.prior if given else field
    if isinstance(prior, Field) and cells.method == "circulant":
        nugget, points = (given.nugget, given.points) if given else (prior.nugget, None)
        for each in methods.circulants(prior.covariance, nugget, grid, points, block):
            if each.bytes > cells._shared_bytes / 2:
                break
            if found := each.build():
                kernel = found.kernel
                if given:
                    covariances = block_means(given.with_cells(grid.centres), grid, block).T
                    kernel = given.kriged(kernel, found.remainder, covariances)
                return FieldSampler(kernel, "circulant", mean, found.bytes)
    if not dense or count**2 > 16 * cells.dimension * block:
        return None
    blocks = BlockMeans(grid, shape)
    between = blocks.of(blocks.covariance_with_cells(field))
    factor = _core.pivoted_sampler(
        lambda top, bottom, left, right: between[top:bottom, left:right],
        between.diagonal(),
        0.0,
        1000 * TOLERANCE * between.max(),
        count,
    )
    return FieldSampler(factor, "dense", mean, 16 * count**2) if factor else None
