"""The Gaussian models that a study weighs, and its bootstrap across them."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .. import _core, _streams
from .._pacing import batches
from ..dispatch.dispatcher import Dispatcher
from ..fields.covariance import Exponential, Matern
from ..fields.field import Field
from ..fields.matrix import points_of
from ..fields.trend import Trend
from ..fitting.comparison import Comparison
from ..fitting.fit import fit
from ..fitting.measurements import Measurements
from ..fitting.model import TooFewError
from ..fitting.result import Fit
from ..mesh import Space

SMOOTHNESSES = (0.5, 1.5, 2.5)
_MOST_TREND_ERROR = 5.0
# Of the wells' mean squared standardised residual, which is about 1 under a good model.
_MOST_MISFIT = 3.0
_SHAPES = {1: ("none",), 2: ("none", "axes", "rotated"), 3: ("none", "vertical", "horizontal")}


def default_fits(
    data: Measurements, trend: str, threads: int, progress: bool | None = None
) -> Comparison:
    """Wells cannot tell a much shorter length from a nugget, or a longer one from a greater
    variance, and refits that wander there give fields of absurd contrast."""
    limits = {"length": (float(np.median(data.gaps)) / 4, data.extent)}
    fits = []
    shapes = [shape for shape in _SHAPES[data.dimension] if shape in data.anisotropies]
    models = list(itertools.product(shapes, SMOOTHNESSES))
    for k, _ in batches(len(models), 1, 1, progress, "fits"):
        shape, smoothness = models[k]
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
            "the wells cannot decide this trend across the grid: "
            f"in places its error is {error:.2g} in log-conductivity; "
            "use a simpler trend, or a grid that lies closer around the wells"
        )


def bootstrap(fits: Comparison, n: int, seed: int, dispatcher: Dispatcher) -> list[Field]:
    """Each model gets refits by its weight. Any first few of the list are shared out likewise."""
    golden = (np.arange(n) * 0.6180339887498949) % 1
    chosen = np.searchsorted(np.cumsum(fits.weights)[:-1], golden, "right")
    refits = {
        k: iter(
            fits[k].bootstrap(
                count,
                _streams.child(seed, k),
                threads=dispatcher.stated_threads,
                progress=dispatcher.progress and None,
                executor=dispatcher.executor,
            )
        )
        for k, count in enumerate(np.bincount(chosen).tolist())
        if count
    }
    return [_able_to_honour(next(refits[k]), fits[k]) for k in chosen.tolist()]


def _able_to_honour(refit: Field, fit: Fit) -> Field:
    """A smooth refit may lose the nugget that two close wells need, and would then swing wildly
    to pass through both. It gets back as much as keeps their misfit in bounds."""
    residuals = fit.values - refit.mean_at(fit.points)
    for nugget in (fit.field.nugget * share for share in (1 / 64, 1 / 16, 1 / 4)):
        if refit.nugget < nugget:
            weights = _core.Whitener(refit.covariance_matrix(fit.points), 0.0).gain(
                residuals[:, None]
            )
            if (weights * residuals).sum() <= _MOST_MISFIT * fit.count:
                break
            refit = replace(refit, nugget=nugget)
    return refit
