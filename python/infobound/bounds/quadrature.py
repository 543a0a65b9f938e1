"""A SciPy distribution as weighted points, reaching far enough out for any tilt."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from .._checks import Floats, Interval

_NODES = -np.cos(np.pi * np.arange(25) / 24)
_TO_SERIES = np.linalg.inv(chebyshev.chebvander(_NODES, 24))
_WEIGHTS = np.array([0 if k % 2 else 2 / (1 - k * k) for k in range(25)]) @ _TO_SERIES

_OCTAVES = 200
_LEAST_LOG_DENSITY = -1e5
_MOST_PANELS = 6000
_MOST_LATTICE = 2**23


class Frozen:
    """One interface to SciPy's frozen distributions and to its newer random variables."""

    def __init__(self, law: Any) -> None:
        self.law, self._classic = law, hasattr(law, "ppf")
        if np.ndim(self.from_end(-1, np.array(0.5))):
            raise ValueError("this distribution has array parameters; bound one law at a time")
        self.median = float(self.from_end(-1, np.array(0.5)))
        if math.isnan(self.median):
            raise ValueError("this distribution's parameters are not valid; check them")
        low, high = law.support()
        self.support: Interval = float(low), float(high)
        self.discrete = hasattr(law, "pmf") and (self._classic or law.pmf(self.median) > 0)
        quartiles = self.from_end(-1, np.array([0.25, 0.75]))
        self.scale = float(quartiles[1] - quartiles[0]) or 1.0

    def from_end(self, sign: int, tails: Floats) -> Floats:
        """The values with these probabilities beyond them."""
        names = ("ppf", "isf") if self._classic else ("icdf", "iccdf")
        return self._call(names[sign > 0], tails)

    def beyond(self, sign: int, x: Floats) -> Floats:
        """P(F > x) for sign +1, and P(F <= x) for sign -1."""
        return self._call(("cdf", "sf" if self._classic else "ccdf")[sign > 0], x)

    def log_density(self, x: Floats) -> Floats:
        values = self._call("logpmf" if self.discrete else "logpdf", x)
        return np.where(np.isfinite(values), values, -np.inf)

    def _call(self, name: str, x: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return np.asarray(getattr(self.law, name)(x), dtype=np.float64)


class Rule(NamedTuple):
    """Points in rising order. For a continuous law they come in panels of 25, between two atoms."""

    points: Floats
    log_weights: Floats


def heavy_tailed(law: Frozen, sign: int) -> bool:
    """Whether that tail falls more slowly than every exponential."""
    if math.isfinite(law.support[sign > 0]):
        return False
    far = law.median + sign * law.scale * 2.0 ** np.arange(_OCTAVES)
    heights = _until_lost(law.log_density(far[: 50 if law.discrete else None]))
    rates = -np.diff(heights) / np.abs(np.diff(far[: len(heights)]))
    if len(rates) < 3 or rates[-1] >= rates[-2] * (1 - 1e-9):
        return False
    # The rate of decay is still falling. Aitken's extrapolation says where it is heading.
    first, second = np.diff(rates[-3:])
    limit = rates[-1] - second**2 / (second - first) if second > first else 0.0
    return bool(limit < 0.5 * rates[-1])


def _until_lost(heights: Floats) -> Floats:
    """Up to where the density underflows for good."""
    known = np.flatnonzero(np.isfinite(heights))
    last = known[-1] if len(known) else -1
    return heights[: last + 1 - (last < len(heights) - 1 and heights[last] < -700)]


def rule_for(law: Frozen) -> Rule:
    points, log_weights = _lattice(law) if law.discrete else _panels(law)
    total = float(np.exp(log_weights).sum())
    if not abs(total - 1) < (1e-3 if law.discrete else 1e-7):
        raise ValueError(
            f"this distribution's density integrates to {total:.8g}, so it cannot be bounded "
            "exactly; bound samples of it, or its Cumulant, instead"
        )
    return Rule(points, log_weights - (0 if law.discrete else math.log(total)))


def _lattice(law: Frozen) -> Rule:
    (low, high), family = law.support, getattr(law.law, "dist", law.law)
    if hasattr(family, "xk"):
        with np.errstate(divide="ignore"):
            points, heights = family.xk + (low - family.xk[0]), np.log(family.pk)
    else:
        reach = 64
        while reach < _MOST_LATTICE // 2:
            negligible = -2000 if reach < 2**16 else -40
            if law.log_density(law.median + np.array([-reach, reach])).max() < negligible:
                break
            reach *= 2
        points = np.arange(max(low, law.median - reach), min(high, law.median + reach) + 1)
        heights = law.log_density(points)
    return Rule(points[heights > -np.inf], heights[heights > -np.inf])


def panel_rule(
    log_density: Callable[[Floats], Floats], lefts: Floats, rights: Floats
) -> tuple[Floats, Floats, Floats]:
    """Clenshaw-Curtis points, log densities and log weights, with one row for each panel."""
    halves = (rights - lefts)[:, None] / 2
    points = np.clip(lefts[:, None] + halves * (1 + _NODES), lefts[:, None], rights[:, None])
    heights = log_density(points)
    with np.errstate(divide="ignore"):
        return points, heights, heights + np.log(halves * _WEIGHTS)


def _panels(law: Frozen) -> Rule:
    edges = _first_edges(law)
    lefts, rights = edges[:-1], edges[1:]
    kept: list[tuple[Floats, Floats]] = []
    while len(lefts):
        points, heights, log_weights = panel_rule(law.log_density, lefts, rights)
        top, whole = heights.max(axis=1), np.asarray(np.isfinite(heights).all(axis=1))
        series = np.where(whole[:, None], heights, 0) @ _TO_SERIES.T
        # A tilt changes only the slope of the log density, so its bend and its kinks decide
        # whether a panel serves for every tilt.
        roughness = np.where(whole, np.abs(series[:, -3:]).max(axis=1), 1)
        mass = np.exp(log_weights).sum(axis=1)
        split = (np.abs(series[:, 2]) > 0.7) | (roughness * mass > 1e-13)
        split |= (
            (roughness > 1e-6 * (1 + np.abs(series[:, 0]))) & (top > -600) & whole & (mass < 1e-7)
        )
        wanted = top > np.where(np.abs(series[:, 2]) > 0.7, _LEAST_LOG_DENSITY, -np.inf)
        split &= wanted & (rights - lefts > 1e-13 * np.maximum(np.abs(lefts), np.abs(rights)))
        if sum(len(each) for each, _ in kept) + len(lefts) > _MOST_PANELS:
            split[:] = False
        kept.append((points[wanted & ~split], log_weights[wanted & ~split]))
        middles = (lefts + rights)[split] / 2
        lefts, rights = np.append(lefts[split], middles), np.append(middles, rights[split])

    points, log_weights = (np.concatenate(each) for each in zip(*kept, strict=True))
    order = np.argsort(points[:, 0])
    # What lies between the outermost panel and a finite end is put at that end.
    with np.errstate(divide="ignore"):
        (low, at_low), (high, at_high) = (
            (end, np.log(max(float(law.beyond(sign, edge)), 0.0)))
            if math.isfinite(end)
            else (edge, -np.inf)
            for sign, end, edge in zip(
                (-1, 1), law.support, (points.min(), points.max()), strict=True
            )
        )
    return Rule(
        np.r_[low, points[order].ravel(), high], np.r_[at_low, log_weights[order].ravel(), at_high]
    )


def _first_edges(law: Frozen) -> Floats:
    """Panels that double outward from the median, and halve toward a finite end."""
    low, high = law.support
    octaves = 2.0 ** np.arange(_OCTAVES)
    edges = [law.median + sign * law.scale * octaves / 4 for sign in (-1, 1)]
    for end in filter(math.isfinite, law.support):
        gaps = (law.median - end) / octaves
        edges.append(end + gaps[np.abs(gaps) > 1e-11 * abs(end)])
    inside = np.unique(np.concatenate([[law.median], *edges]))
    return inside[(inside > low) & (inside < high)]
