"""Starts for bootstrap refits that are so near their maxima that one step confirms them.

The refits share their points, so one eigendecomposition serves every nugget and data set at one
length. The likelihood is found on a grid of lengths and nuggets, and interpolated.
"""

import numpy as np
from numpy.polynomial import chebyshev

from .. import _core
from .._checks import Floats
from .model import NUGGET_UNIT, Model

# Below these sizes it saves little, and above them it takes too long to set up.
_SIZES = range(60, 2001)
_LENGTHS, _NUGGETS, _LOG_REACH = 9, 20, 1.2
# Data sets go in whole blocks, so that rounding does not depend on how many there are.
_BLOCK = 64


def suits(model: Model) -> bool:
    kinds = [(each.kind, each.width) for each in model.free]
    return model.scaled and kinds == [("length", 3), ("nugget", 1)] and len(model.data) in _SIZES


class WarmStart:
    """For a model that it `suits`, about the slots `centre`."""

    def __init__(self, model: Model, centre: Floats) -> None:
        self._model, self._centre = model, centre
        (low, high), self._nugget_limits = model.free.values()
        self._lengths = max(low, centre[1] - _LOG_REACH), min(high, centre[1] + _LOG_REACH)
        sites, term = model.sites(model.data.points), model.options.terms[0]
        spectra = []
        for log_length in _between(self._lengths, chebyshev.chebpts1(_LENGTHS)):
            places = sites[:, :3] / np.exp(log_length)
            spectra.append(_core.eigen(term.between(places, places, np.zeros(3))))

        # The likelihood is smooth in the log of the nugget ratio plus the least eigenvalue.
        self._floor = max(min(values[0] for values, _ in spectra), 1e-7)
        most = 0.2 + 4 * NUGGET_UNIT * np.expm1(centre[-1])
        self._nuggets = np.log(self._floor), np.log(self._floor + most)
        ratios = np.exp(_between(self._nuggets, chebyshev.chebpts1(_NUGGETS))) - self._floor
        self._nodes = []
        for values, vectors in spectra:
            weights = 1 / (np.maximum(values, 0) + ratios[:, None])
            design = _core.product(vectors, sites[:, 3:].T)
            factor = np.linalg.cholesky(np.einsum("mi,ip,iq->mpq", weights, design, design))
            trend = np.einsum("mpq,mi,iq->mpi", np.linalg.inv(factor), weights, design)
            log_determinant = -np.log(weights).sum(axis=1)
            if model.options.restricted:
                log_determinant += 2 * np.log(np.einsum("mpp->mp", factor)).sum(axis=1)
            self._nodes.append((vectors, weights, trend.reshape(-1, len(sites)), log_determinant))
        self._freedom = len(sites) - model.options.restricted * (sites.shape[1] - 3)

    def __call__(self, values: Floats) -> Floats:
        """A row of slots for each row of values."""
        padded = np.resize(
            self._model.standardised(values), (-(-len(values) // _BLOCK), _BLOCK, values.shape[1])
        )
        x, y = np.hstack([_summit(self._heights(block)) for block in padded])[:, : len(values)]
        starts = np.tile(self._centre, (len(values), 1))
        starts[:, 1:4] = _between(self._lengths, x)[:, None]
        ratios = (np.exp(_between(self._nuggets, y)) - self._floor) * (y > -1)
        starts[:, -1] = np.log1p(ratios / NUGGET_UNIT).clip(*self._nugget_limits)
        return starts

    def _heights(self, values: Floats) -> Floats:
        """Twice the profile log-likelihood, by data set, length and nugget."""
        found = []
        for vectors, weights, trend, log_determinant in self._nodes:
            turned = _core.product(values, vectors)
            fitted = _core.product(turned, trend).reshape(len(values), _NUGGETS, -1)
            squares = _core.product(turned**2, weights) - (fitted**2).sum(axis=2)
            found.append(-self._freedom * np.log(np.maximum(squares, 1e-300)) - log_determinant)
        return np.stack(found, axis=1)


def _between(ends: tuple[float, float], at: Floats) -> Floats:
    return (ends[0] * (1 - at) + ends[1] * (1 + at)) / 2


def _summit(heights: Floats) -> Floats:
    """Where each polynomial through these heights is greatest in [-1, 1]^2, by ever finer grids."""
    counts = _LENGTHS, _NUGGETS
    across, along = (
        np.linalg.inv(chebyshev.chebvander(chebyshev.chebpts1(n), n - 1)) for n in counts
    )
    series = across @ heights @ along.T
    best = np.zeros((2, len(heights)))
    sets = np.arange(len(heights))
    for reach, points in ((1.0, 33), *((0.2 / 3**k, 13) for k in range(6))):
        x, y = (best[..., None] + np.linspace(-reach, reach, points)).clip(-1, 1)
        left, right = chebyshev.chebvander(x, _LENGTHS - 1), chebyshev.chebvander(y, _NUGGETS - 1)
        top = (
            (left.copy() @ series @ right.transpose(0, 2, 1).copy())
            .reshape(len(sets), -1)
            .argmax(axis=1)
        )
        best = np.array([x[sets, top // points], y[sets, top % points]])
    return best
