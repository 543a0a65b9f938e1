"""Periodic grids on which a stationary covariance is diagonal in Fourier space."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from .. import _core
from .._checks import Floats
from ..grid import Grid
from .covariance import Covariance, CutOff, Lags

# Each entry of a sampled covariance is within about this share of the variance.
TOLERANCE = 1e-13
MOST_EMBEDDED = 2**27
NORMAL_COST = 14.0

_CUT_OFF_FACTORS = (1.1, 1.5, 2.0, 3.0, 4.0)


class Embedding(NamedTuple):
    """The periodic grid starts at the real one's first cell, and has `padded` cells. What is drawn
    on it is the field's mean over each `block` cells along each axis."""

    covariance: Covariance
    grid: Grid
    padded: tuple[int, ...]
    cut: CutOff | None
    block: int = 1

    @property
    def drawn(self) -> tuple[int, ...]:
        return tuple(n // self.block for n in self.padded)

    @property
    def cost(self) -> float:
        """Rough cycles for one pack of samples."""
        halved = (*self.drawn[:-1], self.drawn[-1] // 2)
        return math.prod(self.drawn) * (NORMAL_COST + 2 + sum(map(_core.fft_cost, halved)) / 2)

    def rows(self, offsets: Floats | None = None) -> Floats:
        """The periodic covariance of every block with each point at these `offsets` from the first
        cell, or else with the first block alone."""
        dimension = len(self.padded)
        starts = np.zeros((1, dimension)) if offsets is None else offsets
        images = []
        for axis, (n, step) in enumerate(zip(self.padded, self.grid.spacing, strict=True)):
            ahead = np.arange(n) - starts[:, axis, None] / step
            ahead -= n * np.floor(ahead / n)
            images.append(
                [step * (ahead - n * (2 * ahead >= n))]
                if self.cut is None
                else [step * ahead, step * (ahead - n)]
            )
        if self.cut is not None:
            parts = map(self.cut.compact, map(_crossed, itertools.product(*images)))
            row = np.asarray(sum(parts, self.cut.constant))
        elif offsets is None:
            row = self.covariance.at_lags(_crossed([only for (only,) in images]))
        else:
            row = _on_lattices(self.covariance, [only for (only,) in images])
        if self.block == 1:
            return row
        # Two blocks hold `block - s` pairs of cells at each lag s beside their own.
        farther = np.arange(self.block) / self.block * (offsets is None)
        for axis, count in enumerate(self.drawn, 1):
            split = np.moveaxis(row, axis, -1).reshape(*np.delete(row.shape, axis), count, -1)
            sums = (split * (1 - farther)).sum(-1) + np.roll((split * farther).sum(-1), 1, -1)
            row = np.moveaxis(sums / self.block, -1, axis)
        return row

    def spectrum(self, nugget: float) -> Floats | None:
        """The eigenvalues for the last axis's first half, unless some are truly negative."""
        spectrum = np.fft.rfftn(self.rows()[0]).real + nugget / self.block**self.grid.dimension
        # Raising negative eigenvalues to zero moves no entry by more than their mean.
        if -np.minimum(spectrum, 0).sum() > TOLERANCE * self.covariance.variance * spectrum.size:
            return None
        return np.asarray(np.maximum(spectrum, 0))


def _crossed(lags: Lags) -> Lags:
    """From a row of lags on each axis for each point, arrays that broadcast to their lattices."""
    return [
        each.reshape(len(each), *(-1 if k == axis else 1 for k in range(len(lags))))
        for axis, each in enumerate(lags)
    ]


def _on_lattices(covariance: Covariance, lags: Lags) -> Floats:
    """`at_lags` of the crossed lags in one pass, as the covariance between a face and an edge."""
    *leading, last = lags
    shape = len(last), *(each.shape[1] for each in lags)
    face, edge = np.zeros((*shape[:-1], len(lags))), np.zeros((*last.shape, len(lags)))
    for axis, each in enumerate(_crossed(leading)):
        face[..., axis] = each
    edge[..., -1] = -last
    return covariance.between(face.reshape(len(last), -1, len(lags)), edge, 0.0).reshape(shape)


def whole_spectrum(half: Floats) -> Floats:
    """Adds the negative frequencies of the last axis."""
    mirrored = half[..., -2:0:-1]
    for axis, n in enumerate(half.shape[:-1]):
        mirrored = mirrored.take(-np.arange(n), axis)
    return np.concatenate([half, mirrored], axis=-1)


def embeddings(
    covariance: Covariance, grid: Grid, points: Floats | None = None, block: int = 1
) -> Iterator[Embedding]:
    """Those that keep every covariance between the cells and any `points`, cheapest first.

    The plain ones grow until nothing wraps around. The cut-off ones are far smaller than that for
    a long correlation length, but suit only rough fields.
    """
    spacing = np.array(grid.spacing)
    spans = np.subtract(grid.shape, 1.0)
    if points is not None:
        places = (points - grid.origin) / spacing - 0.5
        spans = np.maximum(spans, places.max(axis=0)) - np.minimum(0, places.min(axis=0))
    reaches = np.ceil(
        np.minimum(covariance.reach(grid.dimension, TOLERANCE / 10) / spacing, MOST_EMBEDDED)
    )
    # Half a period is one lag in both directions, which only a mirrored covariance can share.
    least = spans + np.minimum(spans + (not covariance.mirrored) * (spans > 0), reaches)
    enough = np.where(spans > 0, np.maximum(least, 2 * reaches), 0)

    whole = np.multiply(grid.shape, block > 1)
    # The period grows first along the axes where it is shortest beside the reach.
    share = float((least / reaches).min(where=least > 0, initial=2.0))
    limits = np.array([reaches, np.maximum(least, whole), np.maximum(enough, whole)]).T.tolist()

    def plain(share: float) -> Iterator[Embedding]:
        while padded := _padded([min(max(share * r, low), high) for r, low, high in limits], block):
            yield Embedding(covariance, grid, padded, None, block)
            if share >= 2:
                break
            share *= 1.3

    # The first has about the least padding that any can, and usually serves.
    yield from itertools.islice(growing := plain(share), 1)
    others = list(growing)
    if spans.min() > 0 and (reaches > spans).any():
        for cut in covariance.cut_offs(spans * spacing, _CUT_OFF_FACTORS, TOLERANCE / 10):
            if padded := _padded((spans + cut.reach / spacing).tolist(), block):
                others.append(Embedding(covariance, grid, padded, cut, block))
    yield from sorted(others, key=lambda each: each.cost)


def _padded(wanted: list[float], block: int) -> tuple[int, ...] | None:
    if math.prod(max(each, 1) for each in wanted) > MOST_EMBEDDED:
        return None
    *leading, last = (max(math.ceil(each / block), 1) for each in wanted)
    extents = *map(_fast_extent, leading), 2 * _fast_extent((last + 1) // 2)
    return tuple(block * each for each in extents)


@lru_cache(maxsize=256)
def _fast_extent(least: int) -> int:
    """The extent, no less than `least`, on which drawing and transforming costs least."""
    extents = [1]
    for prime in (2, 3, 5, 7, 11):
        extents = [
            e * prime**k for e in extents for k in range(1 + int(math.log(2 * least / e, prime)))
        ]
    nearby = sorted(e for e in extents if e >= least)[:12]
    return min(nearby, key=lambda e: e * (NORMAL_COST + 2 + _core.fft_cost(e) / 2))
