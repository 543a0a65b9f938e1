"""Non-Gaussian fields whose highest, or lowest, values form connected zones.

In a Gaussian field the extremes are isolated, and only middling values connect. Folding a smooth
latent field about zero makes its connected contour one extreme instead (Zinn and Harvey, 2003).
"""

import math

import numpy as np
lazy from scipy.special import ndtr, ndtri

from .. import _core, _streams
from .._checks import Floats
from ..fields.covariance import Matern
from ..fields.derived import LATENT, Transformed
from ..fields.field import Field
from ..fields.sequential import Planned, SequentialPlan

_SWEEPS = 100
# Folding raises the latent correlation to about this power.
_FOLD_POWER = 3
_FARTHEST_SCORE = 4.5


def connected(
    gaussian: Field, values: Floats, plan: SequentialPlan, high: bool, seed: int
) -> Transformed:
    """It has the wells' own histogram, honours them, and takes its lengths from `gaussian`."""
    wells, sign = plan.wells, -1 if high else 1
    trend = gaussian.mean_at(wells)
    residuals = values - trend
    # The refit's mean and sill say how far the wells' histogram may be from the whole field's.
    sill = gaussian.covariance.variance + gaussian.nugget
    spread = np.clip(residuals.std() / math.sqrt(sill), 0.7, 1.4)
    shift = np.clip(residuals.mean() / math.sqrt(sill), -0.7, 0.7)
    ranks = np.argsort(np.argsort(residuals, kind="stable"))
    scores = shift + spread * ndtri((ranks + 0.5) / len(ranks))

    # A well gives the latent field's size there, but not its sign.
    latent = _latent(gaussian)
    precision = _core.Whitener(latent.covariance_matrix(wells), 0.0).gain(np.eye(len(wells)))
    uniforms = ndtr(_streams.white_noise(_streams.stream(seed), 0, len(wells), _SWEEPS))
    signed = _core.draw_signs(precision, -ndtri(ndtr(-sign * scores) / 2), uniforms)[:, 0]

    folded = -sign * ndtri(2 * ndtr(-np.abs(LATENT)))
    table = _histogram(
        np.sort(scores), np.sort(residuals), folded.clip(-_FARTHEST_SCORE, _FARTHEST_SCORE)
    )
    return Transformed(Planned(latent, signed, False, plan), table, gaussian.mean)


def _latent(gaussian: Field) -> Field:
    """A field of unit variance whose fold has about the same nugget and lengths."""
    covariance = gaussian.covariance
    term, smooth = max(covariance.terms, key=lambda each: each.variance), Matern(1.0, 1.0, 1.5)
    share = covariance.variance / (covariance.variance + gaussian.nugget)
    # The fold is steep at its tip, where any more nugget would blunt the most extreme well.
    variance = min(max(share ** (1 / _FOLD_POWER), 1e-3), 1 - 1e-4)
    stretch = term.range(0.4) / smooth.range(0.4 ** (1 / _FOLD_POWER))
    lengths = np.multiply(term.length, stretch).tolist()
    return Field(Matern(variance, lengths, 1.5, angles=term.angles), 0.0, 1 - variance)


def _histogram(scores: Floats, values: Floats, at: Floats) -> Floats:
    """The values at these normal scores. Each tail goes on at the slope of the outer quarter, but
    no more steeply than a Gaussian one, since a lone outlier would carry it far off."""
    k, steepest = len(values) // 4, values.std() / scores.std()
    low = min((values[k] - values[0]) / (scores[k] - scores[0]), steepest)
    high = min((values[-1] - values[-1 - k]) / (scores[-1] - scores[-1 - k]), steepest)
    beyond = low * np.minimum(at - scores[0], 0) + high * np.maximum(at - scores[-1], 0)
    return np.asarray(np.interp(at, scores, values) + beyond)
