"""Empirical variograms."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .. import _checks, _core
from .._checks import Floats, Indices
from .._tables import Table, Tabular, figure
from ..fields.field import Field
from .measurements import Measurements

_MOST_BINS = 10_000


@dataclass(frozen=True, eq=False, repr=False)
class Variogram(Tabular):
    """For each bin that holds pairs of points: their mean distance, half their mean squared
    difference, and their number."""

    distance: Floats
    semivariance: Floats
    pairs: Indices
    _points: Floats
    # Each pair's bin, as pdist orders the pairs, and the bins that are shown.
    _bins: Indices
    _shown: Indices

    def of(self, field: Field) -> Floats:
        """The semivariances that this field would give on average, for the same pairs."""
        kept = np.isin(self._bins, self._shown)
        first, second = (each[kept] for each in np.triu_indices(len(self._points), 1))
        bins = self._bins[kept]
        lags, mean = self._points[first] - self._points[second], field.mean_at(self._points)
        expected = field.covariance.variance + field.nugget - field.covariance.at_lags(list(lags.T))
        sums = np.bincount(bins, expected + (mean[first] - mean[second]) ** 2 / 2)
        return sums[self._shown] / self.pairs

    def _table(self) -> Table:
        columns = zip(self.distance, self.semivariance, self.pairs, strict=True)
        rows = [[figure(d), figure(gamma), f"{count:,}"] for d, gamma, count in columns]
        return Table("Empirical variogram", [["distance", "semivariance", "pairs"], *rows])


def variogram(
    points: ArrayLike,
    values: ArrayLike,
    bins: int | ArrayLike = 12,
    *,
    direction: Sequence[float] | None = None,
    tolerance: float = 22.5,
) -> Variogram:
    """Matheron's estimate of the semivariance against distance.

    Args:
        bins: their edges, or their number. Those reach half the greatest distance, and are narrower
            near zero, where the variogram matters most.
        direction: a vector such as (0, 0, 1), to keep only pairs within `tolerance` degrees of it.

    >>> variogram([0, 1, 2, 3], [0, 1, 0, 1], bins=[0.5, 1.5, 2.5]).semivariance
    array([0.5, 0. ])
    """
    data = Measurements(points, values, least=2)
    pairs = _core.Pairs(data.points, (), 0, 0)
    if direction is not None:
        along = np.array(_checks.point(direction))
        if len(along) != data.dimension or not along.any():
            raise ValueError(
                f"direction must be a vector of {data.dimension} numbers, not all zero"
            )
        cosine = math.cos(math.radians(min(_checks.positive(tolerance, "tolerance"), 90)))
        unit = (along / np.linalg.norm(along)).tolist()
        pairs = _core.Pairs(data.points, unit, cosine - 1e-12, 1e-15 * data.extent)
    if not isinstance(bins, int) and np.ndim(bins):
        edges = _checks.finite(bins, "bins").copy()
        if edges.ndim != 1 or len(edges) < 2 or np.any(np.diff(edges) <= 0):
            raise ValueError("the edges in bins must rise, and there must be at least two")
        _checks.whole(len(edges) - 1, "the number of bins", 1, _MOST_BINS)
    else:
        count, (least, most) = _checks.whole(bins, "bins", 1, _MOST_BINS), pairs.range()
        edges = max(most / 2, min(least, data.extent)) * (np.arange(count + 1.0) / count) ** 1.5
    edges[-1] = math.nextafter(edges[-1], math.inf)
    members, sums = pairs.bin(data.values, edges)
    # Bin 0 is below the edges.
    if not len(used := sums[1:, 0].nonzero()[0] + 1):
        raise ValueError("no pair of points falls in a bin; widen the bins or the tolerance")
    found = sums.take(used, axis=0)
    counts = found[:, 0]
    means = _checks.frozen(found[:, 1] / counts), _checks.frozen(found[:, 2] / (counts + counts))
    return Variogram(*means, counts.astype(np.intp), data.points, members, used)
