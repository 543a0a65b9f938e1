"""Block means of a field: the summaries that a hybrid bound doubts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .. import _checks, _core
from .._checks import Floats
from ..grid import Grid
from .base import GaussianField
from .conditioned import ConditionedField
from .embedding import TOLERANCE
from .field import Field
from .markov import MarkovField
from .matrix import lag_table
from .methods import MOST_FACTOR_ENTRIES
from .sampler import FieldSampler


@dataclass(frozen=True)
class BlockMeans:
    """The means of log-conductivity over near-equal blocks of a grid, `blocks` along each axis.

    Pass it to `simulate` as `doubted`, and to `relative_entropy` for the budget. The bound then
    covers every law of the block means within the budget, and trusts the detail within blocks.
    """

    grid: Grid
    blocks: int | Sequence[int]

    def __post_init__(self) -> None:
        if not isinstance(self.grid, Grid):
            raise TypeError(f"BlockMeans needs a Grid, not {self.grid!r}")
        given = _checks.sequence(self.blocks)
        if len(given) not in (1, self.grid.dimension):
            raise ValueError(f"blocks needs one count, or one for each axis of {self.grid.shape}")
        pairs = zip(given * self.grid.dimension, self.grid.shape, strict=False)
        counts = tuple(_checks.whole(count, "the blocks on an axis", 1, n) for count, n in pairs)
        _checks.whole(
            math.prod(counts) * self.grid.cells, "blocks times cells", 1, MOST_FACTOR_ENTRIES
        )
        vars(self)["blocks"] = counts

    def _edges(self) -> list[np.typing.NDArray[np.intp]]:
        pairs = zip(_checks.sequence(self.blocks), self.grid.shape, strict=True)
        return [np.arange(count + 1) * n // count for count, n in pairs]

    def averaging(self) -> Floats:
        """The matrix that takes a flattened field to its block means."""
        matrix: Floats = np.ones((1, 1))
        for edges in self._edges():
            cells = np.arange(edges[-1])
            inside = (edges[:-1, None] <= cells) & (cells < edges[1:, None])
            matrix = np.kron(matrix, inside / np.diff(edges)[:, None]).astype(np.float64)
        return matrix

    def of(self, fields: Floats) -> Floats:
        """The block means of each row of flattened fields."""
        means = fields.reshape(-1, *self.grid.shape)
        for axis, edges in enumerate(self._edges(), 1):
            means = np.moveaxis(
                np.moveaxis(np.add.reduceat(means, edges[:-1], axis), axis, -1) / np.diff(edges),
                -1,
                axis,
            )
        return means.reshape(len(means), -1)

    def covariance_with_cells(self, field: GaussianField) -> Floats:
        """One row for each block, and one column for each cell."""
        if isinstance(field, MarkovField):
            return field.covariance_times(self.averaging())
        if isinstance(field, ConditionedField):
            prior, cells = Field(field.prior.covariance, nugget=field.nugget), self.grid.centres
            explained = _core.product(self.of(field.with_cells(cells)).T, field.gain(cells))
            return self.covariance_with_cells(prior) - explained
        assert isinstance(field, Field)
        table = lag_table(field.covariance, self.grid)
        table.flat[table.size // 2] += field.nugget
        # Each step trades the first axis of lags for a last pair of axes, block and cell.
        for edges in self._edges():
            sums = np.cumsum(np.insert(np.moveaxis(table, 0, -1), 0, 0, axis=-1), axis=-1)
            at_edges = sums[..., edges[:, None] - np.arange(edges[-1]) + edges[-1] - 1]
            table = np.diff(at_edges, axis=-2) / np.diff(edges)[:, None]
        axes = range(table.ndim)
        return table.transpose(*axes[::2], *axes[1::2]).reshape(-1, self.grid.cells)


def nested_sampler(
    field: GaussianField, base: FieldSampler, doubted: BlockMeans, inner: int
) -> FieldSampler:
    """Samples the same field, but each run of `inner` samples shares its block means."""
    with_cells = doubted.covariance_with_cells(field)
    between = doubted.of(with_cells)
    whitener = _core.Whitener(between, 1000 * TOLERANCE * between.max())
    kernel = _core.kriged_sampler(
        base._kernel, doubted.averaging(), whitener.spread, whitener, with_cells.T, True
    )
    return FieldSampler(
        kernel, base.method, base.mean, base._shared_bytes + 16 * with_cells.size, inner
    )
