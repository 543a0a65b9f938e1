"""The Gaussian models that a study weighs, and its bootstrap across them."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence

import numpy as np

from .. import _streams
from ..fields.covariance import Exponential, Matern
from ..fields.field import Field
from ..fields.matrix import points_of
from ..fields.trend import Trend
from ..fitting.comparison import Comparison
from ..fitting.fit import fit
from ..fitting.measurements import Measurements
from ..fitting.model import TooFewError
from ..mesh import Space

SMOOTHNESSES = (0.5, 1.5, 2.5)
_MOST_TREND_ERROR = 5.0
_SHAPES = {1: ("none",), 2: ("none", "axes", "rotated"), 3: ("none", "vertical", "horizontal")}


def default_fits(data: Measurements, trend: str, threads: int) -> Comparison:
    """Wells cannot tell a much shorter length from a nugget, or a longer one from a greater
    variance, and refits that wander there give fields of absurd contrast."""
    limits = {"length": (float(np.median(data.gaps)) / 4, data.extent)}
    fits = []
    for shape, smoothness in itertools.product(_SHAPES[data.dimension], SMOOTHNESSES):
        if shape not in data.anisotropies:
            continue
        try:
            found = fit(
                data.points,
                data.values,
                Exponential if smoothness == 0.5 else Matern,
                smoothness=None if smoothness == 0.5 else smoothness,
                anisotropy=shape,
                trend=trend,
                restricted=True,
                limits=limits,
                threads=threads,
            )
        except TooFewError:
            continue
        fits.append(found)
    if not any(math.isfinite(each.aic) for each in fits):
        raise ValueError(f"{len(data)} wells are too few for a {trend} trend; use a simpler one")
    return Comparison(fits)


def check_trend(refits: Sequence[Field], space: Space) -> None:
    """Refuses a trend that runs wild between the wells and the edges of the grid."""
    cells = points_of(space)[:: max(space.cells // 2000, 1)]
    means = np.array([each.mean_at(cells) for each in refits if isinstance(each.mean, Trend)])
    if (
        len(means)
        and (error := (means - means.mean(axis=1, keepdims=True)).std(axis=0).max())
        > _MOST_TREND_ERROR
    ):
        raise ValueError(
            "the wells cannot decide this trend across the grid: in places its error is "
            f"{error:.2g} in log-conductivity; use a simpler trend, or a grid that lies closer "
            "around the wells"
        )


def bootstrap(fits: Comparison, n: int, seed: int, threads: int) -> list[Field]:
    """Each model gets refits by its weight. Any first few of the list are shared out likewise."""
    golden = (np.arange(n) * 0.6180339887498949) % 1
    chosen = np.searchsorted(np.cumsum(fits.weights)[:-1], golden, "right")
    refits = {
        k: iter(fits[k].bootstrap(count, _streams.child(seed, k), threads=threads, progress=False))
        for k, count in enumerate(np.bincount(chosen).tolist())
        if count
    }
    return [next(refits[k]) for k in chosen.tolist()]
