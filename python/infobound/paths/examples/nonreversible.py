"""A Gaussian diffusion in the plane, with a rotating drift added."""

import math

import numpy as np
from scipy import special

from ... import _checks
from .. import general
from ..result import PathBound

METHODS = ("log_sobolev", "plain", "eigenvalue")
_MOST_NODES = 1200


def nonreversible_invariant_mean(
    curvature: float, amplitude: float, *, method: str = "log_sobolev"
) -> PathBound:
    """The long-run mean of |X|^2, if amplitude * (-sin x2, cos x1) is added to the drift of
    dX = -curvature X dt + sqrt(2) dW.

    "log_sobolev" keeps the penalty's dependence on the state, and "plain" takes its greatest value.
    "eigenvalue" uses the exact rate of growth in place of the log-Sobolev inequality.
    """
    m, size = _checks.positive(curvature, "curvature"), abs(_checks.number(amplitude, "amplitude"))
    sobolev, most = 2 / m, m * m / 4
    k = sobolev * size * size / 8
    orders = np.arange(1, 30 + int(10 * math.sqrt(k)))
    bessels = special.ive(orders, k)

    def plain(c: float) -> float:
        return -math.log1p(-c / most) / sobolev if c < most else math.inf

    def log_sobolev(c: float) -> float:
        if c >= most:
            return math.inf
        terms = 2 * bessels * np.exp(-(orders**2) / (m / 2 - sobolev * c))
        means = special.ive(0, k) + np.array([terms.sum(), terms @ (-1.0) ** orders])
        # The second cancels, so it is raised by its rounding.
        return plain(c) + (4 * k + float(np.log(means + 4e-16 * means[0]).sum())) / sobolev

    def eigenvalue(c: float) -> float:
        return (
            m + sum(_top(most - c, size, wave) for wave in (np.sin, np.cos))
            if c < most
            else math.inf
        )

    by_method = dict(zip(METHODS, (log_sobolev, plain, eigenvalue), strict=True))
    growth = by_method[_checks.choice(method, "method", METHODS)]
    return general.time_average(
        growth,
        (None, most),
        size * size / 2 * (method == "plain"),
        nominal=2 / m,
        support=(0, None),
    )


def _top(stiffness: float, size: float, wave: np.ufunc) -> float:
    """Of d2/dx2 - stiffness x^2 + (size wave(x))^2 / 4, by sinc functions. Where they would be too
    many, it is an upper limit."""
    width = stiffness**-0.25
    spacing = min(0.35 * width, 0.6 / (1 + math.sqrt(size)))
    half = math.ceil((7.5 * width + min(size / 2 * width * width, 2 + 4 * width)) / spacing)
    if 2 * half > _MOST_NODES:
        return size * size / 4 - math.sqrt(stiffness)
    places = np.arange(-half, half + 1)
    apart = np.subtract.outer(places, places)
    second = np.where(apart == 0, -(math.pi**2) / 3, -2 * (-1.0) ** apart / np.maximum(apart**2, 1))
    x = spacing * places
    return float(
        np.linalg.eigvalsh(
            second / spacing**2 + np.diag((size * wave(x)) ** 2 / 4 - stiffness * x * x)
        )[-1]
    )
