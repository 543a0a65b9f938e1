"""Empirical variograms."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .. import _checks
from .._checks import Floats, Indices
from .._tables import Table, Tabular, figure
from ..fields.field import Field
from .measurements import Measurements


@dataclass(frozen=True, eq=False, repr=False)
class Variogram(Tabular):
    """For each bin that holds pairs of points: their mean distance, half their mean squared
    difference, and their number."""

    distance: Floats
    semivariance: Floats
    pairs: Indices
    _points: Floats
    # For each pair, as pdist orders them: its bin, or one past the last if it has none.
    _bins: Indices

    def of(self, field: Field) -> Floats:
        """The semivariances that this field would give on average, for the same pairs."""
        kept = self._bins < len(self.pairs)
        first, second = (each[kept] for each in np.triu_indices(len(self._points), 1))
        bins = self._bins[kept]
        lags, mean = self._points[first] - self._points[second], field.mean_at(self._points)
        expected = field.covariance.variance + field.nugget - field.covariance.at_lags(list(lags.T))
        return np.bincount(bins, expected + (mean[first] - mean[second]) ** 2 / 2) / self.pairs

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
    from scipy.spatial.distance import pdist

    data = Measurements(points, values, least=2)
    distance = candidates = pdist(data.points)
    if direction is not None:
        along = np.array(_checks.point(direction))
        if len(along) != data.dimension or not along.any():
            raise ValueError(
                f"direction must be a vector of {data.dimension} numbers, not all zero"
            )
        cosine = math.cos(math.radians(min(_checks.positive(tolerance, "tolerance"), 90)))
        offsets = (data.points - data.points[0]) @ (along / np.linalg.norm(along))
        aligned = (
            pdist(offsets[:, None], "cityblock")
            >= (cosine - 1e-12) * distance - 1e-15 * data.extent
        )
        distance, candidates = np.where(aligned, distance, np.inf), distance[aligned]
    if np.ndim(bins):
        edges = _checks.finite(bins, "bins")
        if edges.ndim != 1 or len(edges) < 2 or np.any(np.diff(edges) <= 0):
            raise ValueError("the edges in bins must rise, and there must be at least two")
    else:
        reach = max(candidates.max(initial=0) / 2, candidates.min(initial=data.extent))
        edges = reach * np.linspace(0, 1, _checks.whole(bins, "bins", 1, 10_000) + 1) ** 1.5
    # Bin 0 is below the edges, and the last is beyond them.
    edges = np.append(edges[:-1], np.nextafter(edges[-1], np.inf))
    members: Indices
    if len(edges) < 64:
        # Comparisons are vectorised, and a search is not.
        members = np.zeros(len(distance), np.uint8)
        for edge in edges:
            members += distance >= edge
    else:
        members = np.digitize(distance, edges).astype(np.uint16)
    squares, index = pdist(data.values[:, None], "sqeuclidean"), members.astype(np.intp)
    pairs, lengths, sums = (
        np.bincount(index, each, len(edges) + 1) for each in (None, distance, squares)
    )
    if not len(used := np.flatnonzero(pairs[1:-1]) + 1):
        raise ValueError("no pair of points falls in a bin; widen the bins or the tolerance")
    places = np.full(len(pairs), len(used), members.dtype)
    places[used] = np.arange(len(used))
    means = (_checks.frozen(each[used] / pairs[used]) for each in (lengths, sums / 2))
    return Variogram(next(means), next(means), pairs[used], data.points, places.take(index))
