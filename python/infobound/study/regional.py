"""Fields that also vary across the whole grid, for wells that leave much of it unseen.

Such wells hardly show that variation, so neither a fit nor its refits have any. These fields add as
much of it as the wells cannot rule out: they are draws from its posterior.
"""

import itertools

import numpy as np
lazy from scipy.spatial import KDTree

from .. import _core, _streams
from .._checks import Floats
from ..fields.covariance import Matern
from ..fields.field import Field
from ..fields.matrix import points_of
from ..fitting.result import Fit
from ..mesh import Space
from .site import corners

COUNT = 59
# The prior is even over these lengths, as shares of the grid, and variances of log-conductivity.
_LENGTHS, _VARIANCES = (0.15, 0.3, 0.6), np.geomspace(0.05, 2.0, 7)
_FAR, _MOST_UNSEEN = 0.2, 0.1


def leave_much_unseen(space: Space, wells: Floats) -> bool:
    """Whether over a tenth of the cells lie farther from every well than a fifth of the grid."""
    sides, cells = _sides(space), points_of(space)
    distances = np.asarray(KDTree(wells / sides).query(cells / sides)[0])
    far = _FAR * np.sqrt(space.dimension / 2)
    return bool(np.mean(distances > far) > _MOST_UNSEEN)


def regional(fit: Fit, space: Space, seed: int) -> list[Field]:
    field, model = fit.field, fit._model
    design, residuals = model.design(fit.points), fit.values - field.mean_at(fit.points)
    stretch = max((field.covariance.variance + field.nugget) / _VARIANCES[-1], 1)
    options, heights = [], []
    for length, variance in itertools.product(_LENGTHS, _VARIANCES):
        term = Matern(float(stretch * variance), (length * _sides(space)).tolist(), 1.5)
        wider = Field(field.covariance + term, 0.0, field.nugget)
        matrix = wider.covariance_matrix(fit.points) + 1e-9 * variance * np.eye(fit.count)
        solved = _core.Whitener(matrix, 0.0).gain(np.column_stack([design, residuals]))
        gram = np.einsum("pi,iq->pq", solved, np.column_stack([design, residuals]))
        shift = np.linalg.solve(gram[:-1, :-1], gram[:-1, -1])
        logs = np.linalg.slogdet(matrix)[1] + np.linalg.slogdet(gram[:-1, :-1])[1]
        heights.append(-(logs + gram[-1, -1] - shift @ gram[:-1, -1]) / 2)
        options.append((wider, shift, np.linalg.cholesky(np.linalg.inv(gram[:-1, :-1]))))

    weights = np.cumsum(np.exp(np.subtract(heights, max(heights))))
    chosen = np.searchsorted(weights / weights[-1], (np.arange(COUNT) + 0.5) / COUNT)
    normals = _streams.white_noise(_streams.stream(seed), 0, COUNT, design.shape[1] + 1)[:, 1:]
    found = []
    for k, z in zip(chosen.tolist(), normals, strict=True):
        wider, shift, spread = options[k]
        mean = model.field(model.shifted(fit.parameters, shift + spread @ z)).mean
        found.append(Field(wider.covariance, mean, field.nugget))
    return found


def _sides(space: Space) -> Floats:
    """The grid's longest horizontal side, along each horizontal axis; and its depth."""
    sides = np.ptp(corners(space), axis=0)
    sides[:2] = sides[:2].max()
    return np.asarray(sides)
