"""The Gaussian models that a study weighs, and its bootstrap across them."""

from __future__ import annotations

import numpy as np

from .. import _streams
from ..fields.covariance import Exponential, Matern
from ..fields.field import Field
from ..fitting.comparison import Comparison
from ..fitting.fit import fit
from ..fitting.measurements import Measurements

SMOOTHNESSES = (0.5, 1.5, 2.5)
_SHAPES = {1: ("none",), 2: ("none", "axes", "rotated"), 3: ("none", "vertical", "horizontal")}


def default_fits(data: Measurements, trend: str, threads: int) -> Comparison:
    """Wells cannot tell a much shorter length from a nugget, or a longer one from a greater
    variance, and refits that wander there give fields of absurd contrast."""
    limits = {"length": (float(np.median(data.gaps)) / 4, data.extent)}
    return Comparison(
        fit(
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
        for shape in _SHAPES[data.dimension]
        if shape in data.anisotropies
        for smoothness in SMOOTHNESSES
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
