"""The exact ways to sample a Gaussian vector, and the choice between them.

Costs are rough cycles for one pack of samples. They are constants, never timings, so the choice
depends only on the problem.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from .. import _core
from ..grid import Grid
from .matrix import CovarianceMatrix

METHODS = ("circulant", "banded", "dense", "low-rank")

# Each entry of the sampled covariance is within about this share of the variance.
TOLERANCE = 1e-13
# A plain Cholesky factor with smaller pivots would magnify rounding.
LEAST_PIVOT = 1e-5
MOST_FACTOR_ENTRIES = 2**28
MOST_EMBEDDED = 2**27

NORMAL_COST = 14.0
ENTRY_COST = 0.6


class Candidate(NamedTuple):
    cost: float
    method: str
    build: Callable[[], _core.Sampler | None]


def cheapest(
    matrix: CovarianceMatrix, nugget: float, method: str | None
) -> tuple[str, _core.Sampler]:
    """Tries the methods in order of cost. A low-rank factor's cost is known only once it exists,
    so before each other method it is tried up to the rank at which it would stop being cheaper."""
    candidates = [*_cholesky(matrix, nugget, method), *_embeddings(matrix, nugget)]
    candidates = sorted((c for c in candidates if method in (None, c.method)), key=lambda c: c.cost)
    most_rank = min(matrix.size, MOST_FACTOR_ENTRIES // matrix.size)
    tried_rank = -1 if method in (None, "low-rank") else most_rank
    for candidate in [*candidates, None]:
        rank = most_rank
        if candidate:
            spare = candidate.cost - NORMAL_COST * matrix.size * (nugget > 0)
            rank = min(rank, int(spare / (ENTRY_COST * matrix.size + NORMAL_COST)))
        if rank > tried_rank:
            tried_rank = rank
            if sampler := _low_rank(matrix, nugget, rank):
                return "low-rank", sampler
        if candidate and (sampler := candidate.build()):
            return candidate.method, sampler
    if method:
        raise ValueError(
            f"the {method} method cannot sample this field exactly; leave `method` out to have "
            "one chosen"
        )
    raise ValueError(
        f"no exact way to sample this field on {matrix.size:,} values fits the size limits; "
        "use fewer cells or a shorter correlation length"
    )


def _low_rank(matrix: CovarianceMatrix, nugget: float, most_rank: int) -> _core.Sampler | None:
    variance = matrix.covariance.variance
    return _core.pivoted_sampler(
        matrix.block, np.full(matrix.size, variance), nugget, TOLERANCE * variance, most_rank
    )


def _cholesky(matrix: CovarianceMatrix, nugget: float, method: str | None) -> Iterator[Candidate]:
    def block(top: int, bottom: int, left: int, right: int) -> np.typing.NDArray[np.float64]:
        entries = matrix.block(top, bottom, left, right)
        entries[np.arange(bottom - top), np.arange(top - left, bottom - left)] += nugget
        return entries

    size, sill = matrix.size, matrix.covariance.variance + nugget
    band = size - 1 if method == "dense" else matrix.band(TOLERANCE / 10)
    entries = size * (band + 8) - band**2 // 2
    if entries <= MOST_FACTOR_ENTRIES and sill > 0:
        yield Candidate(
            NORMAL_COST * size + ENTRY_COST * entries,
            "banded" if band < size - 1 or method == "banded" else "dense",
            partial(_core.banded_sampler, block, size, band, LEAST_PIVOT * sill),
        )


def _embeddings(matrix: CovarianceMatrix, nugget: float) -> Iterator[Candidate]:
    """Periodic grids that hold the real one, from the smallest up to one with no wrap-around."""
    grid = matrix.where
    if not isinstance(grid, Grid):
        return
    reaches = np.divide(matrix.covariance.reach(grid.dimension, TOLERANCE / 10), grid.spacing)
    reaches = np.ceil(np.minimum(reaches, MOST_EMBEDDED))
    least = np.subtract(grid.shape, 1)
    least = least + np.minimum(least, reaches)
    enough = np.where(least > 0, np.maximum(least, 2 * reaches), 0)
    # The period grows first along the axes where it is shortest beside the reach.
    share = float(np.min(least / reaches, where=least > 0, initial=2.0))
    while (
        np.prod(np.maximum(wanted := np.clip(share * reaches, least, enough), 1)) <= MOST_EMBEDDED
    ):
        *leading, last = (math.ceil(each) for each in wanted)
        halved = [*map(_fast_extent, leading), _fast_extent((last + 1) // 2)]
        cost = 2 * math.prod(halved) * (NORMAL_COST + 2 + sum(map(_core.fft_cost, halved)) / 2)
        padded = (*halved[:-1], 2 * halved[-1])
        yield Candidate(cost, "circulant", partial(_circulant, matrix, grid, nugget, padded))
        if share >= 2:
            return
        share *= 1.3


def _fast_extent(least: int) -> int:
    """The extent, no less than `least`, on which drawing and transforming costs least."""
    least = max(least, 1)
    extents = [1]
    for prime in (2, 3, 5, 7, 11):
        extents = [
            e * prime**k for e in extents for k in range(1 + int(math.log(2 * least / e, prime)))
        ]
    nearby = sorted(e for e in extents if e >= least)[:12]
    return min(nearby, key=lambda e: e * (NORMAL_COST + 2 + _core.fft_cost(e) / 2))


def _circulant(
    matrix: CovarianceMatrix, grid: Grid, nugget: float, padded: tuple[int, ...]
) -> _core.Sampler | None:
    axes = [
        ((np.arange(n) + n // 2) % n - n // 2) * h
        for n, h in zip(padded, grid.spacing, strict=True)
    ]
    first_row = matrix.covariance.at_lags(np.meshgrid(*axes, indexing="ij", sparse=True))
    spectrum = np.fft.fftn(first_row).real + nugget
    # Raising negative eigenvalues to zero moves no entry by more than their mean.
    if -np.minimum(spectrum, 0).mean() > TOLERANCE * matrix.covariance.variance:
        return None
    return _core.circulant_sampler(grid.shape, np.maximum(spectrum, 0))
