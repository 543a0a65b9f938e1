"""Exact confidence limits on a probability."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike

from .._checks import Floats


def probability_limit(share: ArrayLike, count: float, sign: int, risk: float) -> Floats:
    """The Clopper-Pearson limit, above (sign +1) or below the share seen in `count` draws."""
    from scipy.special import betainccinv, betaincinv

    hits = np.asarray(share) * count
    misses = count - hits
    if sign > 0:
        return np.where(misses > 0, betainccinv(hits + 1, np.maximum(misses, 1e-9), risk), 1.0)
    return np.where(hits > 0, betaincinv(np.maximum(hits, 1e-9), misses + 1, risk), 0.0)


def band_limit(shares: Floats, count: float, sign: int, risk: float) -> Floats:
    """A limit on a distribution function that holds at every threshold at once.

    Half the risk goes to the Dvoretzky-Kiefer-Wolfowitz band, which is the tighter in the middle,
    and half is shared between all the order statistics, which are far tighter in the tails.
    """
    in_tails = probability_limit(shares, count, sign, risk / 2 / max(count, 1))
    in_middle = shares + sign * math.sqrt(math.log(2 / risk) / (2 * count))
    return np.asarray(sign * np.minimum(sign * in_tails, sign * in_middle))
