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
    _members: tuple[Indices, Indices, Indices]

    def of(self, field: Field) -> Floats:
        """The semivariances that this field would give on average, for the same pairs."""
        first, second, bins = self._members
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
    data = Measurements(points, values, least=2)
    first, second = (each.astype(np.int32) for each in np.triu_indices(len(data), 1))
    lags = data.points[first] - data.points[second]
    distance = np.linalg.norm(lags, axis=1)
    kept = np.full(len(lags), True)
    if direction is not None:
        along = np.array(_checks.point(direction))
        if len(along) != data.dimension or not along.any():
            raise ValueError(
                f"direction must be a vector of {data.dimension} numbers, not all zero"
            )
        cosine = math.cos(math.radians(min(_checks.positive(tolerance, "tolerance"), 90)))
        kept = np.abs(lags @ along) / np.linalg.norm(along) >= (cosine - 1e-12) * distance
    if np.ndim(bins):
        edges = _checks.finite(bins, "bins")
        if edges.ndim != 1 or len(edges) < 2 or np.any(np.diff(edges) <= 0):
            raise ValueError("the edges in bins must rise, and there must be at least two")
    else:
        reach = max(distance[kept].max(initial=0) / 2, distance[kept].min(initial=data.extent))
        edges = reach * np.linspace(0, 1, _checks.whole(bins, "bins", 1, 10_000) + 1) ** 1.5
    kept &= (edges[0] <= distance) & (distance <= edges[-1])
    if not kept.any():
        raise ValueError("no pair of points falls in a bin; widen the bins or the tolerance")
    first, second, distance = first[kept], second[kept], distance[kept]
    _, members, pairs = np.unique(
        np.digitize(distance, edges[1:-1]), return_inverse=True, return_counts=True
    )
    halves = (data.values[first] - data.values[second]) ** 2 / 2
    means = (_checks.frozen(np.bincount(members, each) / pairs) for each in (distance, halves))
    return Variogram(next(means), next(means), pairs, data.points, (first, second, members))
