"""Prints the numbers in cpp/lanes/normal_pieces.hpp. Other numbers would change every sample.

Each octave of v gets the polynomial f that falls least, among those whose values are nowhere
denser than the size of a normal variate: -f'(v) 2 phi(f(v)) >= 1.
"""

import numpy as np
from numpy.polynomial import Polynomial
from scipy import optimize, stats

OCTAVES, DEGREE = 16, 5
TAIL = 4.32
MARGIN = 1e-7  # covers what lies between the points that are checked
GRID = np.linspace(0, 1, 4001)


def excess(f, v):
    return -f.deriv()(v) * 2 * stats.norm.pdf(f(v)) - 1


def piece(low, high, start, end=None):
    """Runs from `start`, and to `end` if that is given. Each round holds the density fixed."""
    v = low + (high - low) * GRID
    powers = np.arange(1, DEGREE + 1)
    values, slopes = GRID[:, None] ** powers, powers * GRID[:, None] ** (powers - 1)
    x = stats.norm.isf(stats.norm.sf(start) + (v - low) / 2).clip(0)
    for _ in range(20):
        weights = 2 * stats.norm.pdf(x) / (high - low)
        terms = optimize.linprog(
            -values[-1],
            slopes * weights[:, None],
            np.full(len(v), -1 - MARGIN),
            bounds=(None, None),
        ).x
        x = start + values @ terms
    if end is not None:
        terms[0] += end - x[-1]
    return Polynomial([start, *terms], domain=[low, high], window=[0, 1])


def main():
    pieces, start = [], TAIL
    for low in 2.0 ** np.arange(-OCTAVES, -1):
        pieces.append(piece(low, 2 * low, start))
        start = pieces[-1](2 * low)
    top = optimize.brentq(lambda high: piece(0.5, high, start)(high), 0.99, 1, xtol=1e-10)
    top = np.floor(top * 2**24) / 2**24
    pieces.append(piece(0.5, top, start, 0.0))
    print(f"kLeftOut = {1 - top}")
    for f in pieces:
        most = 1.001 * excess(f, np.linspace(*f.domain, 100_001)).max()
        print(f"{{{{{', '.join(map(str, f.convert().coef))}}}, {most:.4e}}},")


if __name__ == "__main__":
    main()
