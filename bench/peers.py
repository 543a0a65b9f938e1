"""Rivals that a whole program must be able to import without infobound."""

import numpy as np


def newton(values, kl):
    """The largest mean within kl."""
    top = values.max()
    gaps = values - top
    tilt, work = (2 * kl / gaps.var()) ** 0.5, np.empty_like(gaps)
    while True:
        np.exp(np.multiply(gaps, tilt, out=work), out=work)
        mass = work.sum()
        first = np.multiply(work, gaps, out=work).sum() / mass
        variance = work @ gaps / mass - first**2
        change = (kl - tilt * first + np.log(mass / len(gaps))) / (tilt * variance)
        if abs(change) < 1e-9 * tilt:
            return top + first
        tilt += np.clip(change, -tilt / 2, tilt)
