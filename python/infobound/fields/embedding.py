"""Periodic grids on which a stationary covariance is diagonal in Fourier space."""

import itertools
import math
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from .. import _core
from .._checks import Floats
from ..grid import Grid
from .covariance import Covariance, Cut, CutOff
from .matrix import on_lattice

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
    def shape(self) -> list[int]:
        return [n // self.block for n in self.grid.shape]

    @property
    def cost(self) -> float:
        """Rough cycles for one pack of samples."""
        halved = (*self.drawn[:-1], self.drawn[-1] // 2)
        return math.prod(self.drawn) * (NORMAL_COST + 2 + sum(map(_core.fft_cost, halved)) / 2)

    def periodic(self) -> _core.PeriodicCovariance:
        """It always has three axes, of which the grid's are the last."""
        spare, terms = 3 - len(self.padded), []
        cuts = self.cut.cuts if self.cut else itertools.repeat(Cut())
        for term, cut in zip(self.covariance.terms, cuts, strict=False):
            steps = np.zeros((3, 3))
            steps[spare:, spare:] = term.in_lengths(np.diag(self.grid.spacing))
            terms.append((_core.Correlation(term._smoothness), term.variance, steps.tolist(), *cut))
        cut_axes = len(self.padded) if self.cut else 0
        return _core.PeriodicCovariance(terms, (1,) * spare + self.padded, cut_axes)

    def observed(self, spectrum: Floats, points: Floats) -> tuple[_core.Sampler, float, Floats]:
        """A sampler of the blocks, and then of the means at `points` given the periodic field; the
        most that a covariance between the two is out; and the covariance of those means."""
        spare, places = 3 - len(self.padded), np.zeros((len(points), 3))
        places[:, spare:] = (points - self.grid.origin) / self.grid.spacing - 0.5
        block = (1,) * spare + (self.block,) * len(self.padded)
        return _core.observed_sampler(self.shape, spectrum, self.periodic(), block, places)

    def row(self) -> Floats:
        """The periodic covariance of every block with the first."""
        if self.cut:
            row = self.periodic().first_row().reshape(self.padded)
        else:
            # Unlike the kernel's, these round alike on every instruction set where that matters.
            lags = ((np.arange(n) + n // 2) % n - n // 2 for n in self.padded)
            row = on_lattice(self.covariance, lags, self.grid.spacing)
        if self.block == 1:
            return row
        # Two blocks hold `block - s` pairs of cells at each lag s beside their own.
        farther = np.arange(self.block) / self.block
        for axis, count in enumerate(self.drawn):
            split = np.moveaxis(row, axis, -1).reshape(*np.delete(row.shape, axis), count, -1)
            sums = (split * (1 - farther)).sum(-1) + np.roll((split * farther).sum(-1), 1, -1)
            row = np.moveaxis(sums / self.block, -1, axis)
        return row

    def spectrum(self, nugget: float) -> Floats | None:
        """The eigenvalues for the last axis's first half, unless some are truly negative."""
        spectrum = np.fft.rfftn(self.row()).real + nugget / self.block**self.grid.dimension
        # Raising negative eigenvalues to zero moves no entry by more than their mean.
        if -np.minimum(spectrum, 0).sum() > TOLERANCE * self.covariance.variance * spectrum.size:
            return None
        return np.asarray(np.maximum(spectrum, 0))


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
