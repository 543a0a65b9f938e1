"""Exact confidence limits on a probability."""

import math
from bisect import bisect_left

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy.special import betaincc, betainccinv, betaincinv, ndtri

from .._checks import Floats


def probability_limit(share: ArrayLike, count: float, sign: int, risk: float) -> Floats:
    """The Clopper-Pearson limit, above (sign +1) or below the share seen in `count` draws."""
    hits: Floats = np.asarray(share, dtype=np.float64) * count
    misses: Floats = count - hits
    if sign > 0:
        return np.where(misses > 0, betainccinv(hits + 1, np.maximum(misses, 1e-9), risk), 1.0)
    return np.where(hits > 0, betaincinv(np.maximum(hits, 1e-9), misses + 1, risk), 0.0)


def least_hits(chance: float, count: int, risk: float) -> int:
    """The most hits that `count` draws fall short of with a probability of at most `risk`."""

    def too_many(k: int) -> bool:
        return k > count or (k > 0 and float(betaincc(k, count - k + 1, chance)) > risk)

    # Cornish and Fisher's expansion is usually exact, which spares the search.
    z, mean = float(ndtri(risk)), count * chance
    skew = (z * z - 1) * (1 - 2 * chance) / 6
    guess = int(mean + z * math.sqrt(mean * (1 - chance)) + skew + 0.5)
    if too_many(guess + 1) and not too_many(guess):
        return guess
    return bisect_left(range(1, count + 1), True, key=too_many)


def band_limit(shares: Floats, count: float, sign: int, risk: float) -> Floats:
    """A limit on a distribution function that holds at every threshold at once.

    Half the risk goes to the Dvoretzky-Kiefer-Wolfowitz band, which is the tighter in the middle,
    and half is shared between all the order statistics, which are far tighter in the tails.
    """
    in_tails = probability_limit(shares, count, sign, risk / 2 / max(count, 1))
    in_middle = shares + sign * math.sqrt(math.log(2 / risk) / (2 * count))
    return np.asarray(sign * np.minimum(sign * in_tails, sign * in_middle))
