"""Maximum-likelihood fits of a field to measurements."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _checks, _core
from .._checks import Floats
from .._tables import Table, Tabular, figure
from .covariance import Family, Matern
from .field import Field
from .matrix import CovarianceMatrix, as_points

LEAST_POINTS = 4
MOST_POINTS = 5000

# Searched as logarithms: the ratio of nugget to variance, and the ratio between lengths tried.
_NUGGET_LADDER = np.arange(-24.0, 12.1, 1.5)
_LENGTH_STEP = math.log(1.5)


@dataclass(frozen=True, repr=False)
class Fit(Tabular):
    """A fitted field, its log-likelihood (with the 2 pi term), and any parameters at a limit."""

    field: Field
    log_likelihood: float
    count: int
    notes: tuple[str, ...]

    def _table(self) -> Table:
        rows = [[name, figure(value)] for name, value in self.field.parameters.items()]
        return Table(
            f"{type(self.field.covariance).__name__} field fitted to {self.count} values",
            [["", "value"], *rows, ["log-likelihood", f"{self.log_likelihood:.3f}"]],
            self.notes,
        )


def fit(
    points: ArrayLike,
    values: ArrayLike,
    family: type[Family],
    *,
    smoothness: float | None = None,
) -> Fit:
    """Fits an isotropic field with a constant mean and a free nugget to log-conductivities.

    `points` has shape (n, dimension). `family` is a covariance class such as `Exponential`. For
    `Matern`, the `smoothness` is held fixed, by default at 1.5. The likelihood can have several
    maxima, so lengths from a tenth of the least spacing to 100 times the extent are all searched.
    """
    if not (isinstance(family, type) and issubclass(family, Family)):
        raise TypeError(f"family must be a covariance class such as Exponential, not {family!r}")
    if smoothness is not None and family is not Matern:
        raise ValueError(f"{family.__name__} has no smoothness; use Matern, or leave it out")
    fixed: dict[str, Any] = {} if smoothness is None else {"smoothness": smoothness}
    places, data = _measurements(points, values)
    centre, scale = float(data.mean()), float(data.std())

    @cache
    def best_at(log_length: float) -> tuple[float, float, float, float]:
        correlation = CovarianceMatrix(family(1.0, math.exp(log_length), **fixed), places).dense()
        profile = _core.NuggetProfile(correlation, (data - centre) / scale)
        log_ratio = _maximise(lambda x: profile(1 / (1 + math.exp(-x)))[0], _NUGGET_LADDER)
        return max((*profile(share), share) for share in (0.0, 1 / (1 + math.exp(-log_ratio))))

    ladder = _length_ladder(places)
    log_length = _maximise(lambda x: best_at(x)[0], ladder)
    log_likelihood, mean, sill, share = best_at(log_length)
    sill *= scale**2
    covariance = family((1 - share) * sill, math.exp(log_length), **fixed)

    notes = []
    if share > 0.999 or log_length < ladder[2]:
        notes.append("The data show no spatial correlation, so they do not decide the length.")
    elif log_length > ladder[-2]:
        notes.append("The length is at the search's upper limit; the data may have a trend.")
    return Fit(
        Field(covariance, mean=centre + scale * mean, nugget=share * sill),
        log_likelihood - len(data) * math.log(scale),
        len(data),
        tuple(notes),
    )


def _measurements(points: ArrayLike, values: ArrayLike) -> tuple[Floats, Floats]:
    places, data = as_points(points), _checks.finite(values, "values")
    if data.shape != places.shape[:1]:
        raise ValueError(
            f"there are {len(places)} points but values has shape {data.shape}; give one value "
            "for each point"
        )
    _checks.whole(len(data), "the number of measurements in a fit", LEAST_POINTS, MOST_POINTS)
    if data.min() == data.max():
        raise ValueError("all the values are equal, so no variance can be fitted")
    distinct = len(np.unique(places, axis=0))
    if distinct == 1:
        raise ValueError("all the points coincide, so no length can be fitted")
    if distinct < len(data) and len(np.unique(np.column_stack([places, data]), axis=0)) == distinct:
        raise ValueError(
            f"{len(data) - distinct} rows repeat another's point and value exactly, which makes "
            "the likelihood infinite at a zero nugget; remove the duplicate rows"
        )
    return places, data


def _length_ladder(places: Floats) -> Floats:
    from scipy.spatial.distance import pdist

    distances = pdist(places)
    extent = distances.max()
    least = max(distances[distances > 0].min(), 1e-6 * extent)
    return np.arange(math.log(least / 10), math.log(100 * extent) + _LENGTH_STEP, _LENGTH_STEP)


def _maximise(function: Callable[[float], float], ladder: Floats) -> float:
    """Refines the three best local maxima on a ladder, and returns the place of the highest."""
    from scipy.optimize import minimize_scalar

    heights = np.array([function(float(x)) for x in ladder])
    padded = np.pad(heights, 1, constant_values=-np.inf)
    peaks = np.flatnonzero((heights >= padded[:-2]) & (heights > padded[2:]))
    places = [float(ladder[np.argmax(heights)])]
    for peak in sorted(peaks.tolist(), key=lambda i: -heights[i])[:3]:
        if heights[peak] > heights.max() - 0.1 * np.ptp(heights[np.isfinite(heights)]) - 2:
            limits = ladder[max(peak - 1, 0)], ladder[min(peak + 1, len(ladder) - 1)]
            found = minimize_scalar(
                lambda x: -max(function(float(x)), -1e100),
                bounds=limits,
                method="bounded",
                options={"xatol": 1e-5},
            )
            places.append(float(found.x))
    return max(places, key=function)
