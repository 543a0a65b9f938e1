"""A SciPy distribution as weighted points, reaching far enough out for any tilt."""

import math
from collections.abc import Callable
from enum import Enum
from functools import cached_property

import numpy as np
from numpy.polynomial import chebyshev

from .._checks import Floats
from .._distributions import Frozen

_NODES = -np.cos(np.pi * np.arange(25) / 24)
_TO_SERIES = np.linalg.inv(chebyshev.chebvander(_NODES, 24))
_WEIGHTS = np.array([0 if k % 2 else 2 / (1 - k * k) for k in range(25)]) @ _TO_SERIES

_OCTAVES = 200
_LEAST_LOG_DENSITY = -1e5
_MOST_PANELS = 50_000
# A sum is not trusted while its outermost term is within this many e-folds of its largest.
_NEGLIGIBLE = 30
_MOST_LATTICE = 2**23


class Rule:
    """Weighted points in rising order. For a continuous law they are panels of 25, between two
    atoms. `complete` says whether they reach the support's low end, and its high end."""

    def __init__(
        self,
        points: Floats,
        log_weights: Floats,
        complete: tuple[bool, ...],
        log_density: Callable[[Floats], Floats] | None,
        sign: int = 1,
    ) -> None:
        self.points, self.log_weights = points, log_weights
        self._complete, self._log_density, self._sign = complete, log_density, sign

    def facing(self, sign: int) -> Rule:
        """The rule for sign * F."""
        return Rule(
            sign * self.points[::sign],
            self.log_weights[::sign],
            self._complete[::sign],
            self._log_density,
            sign,
        )

    @cached_property
    def log_tails(self) -> Floats:
        """Of the weight from each point on."""
        return np.logaddexp.accumulate(self.log_weights[::-1])[::-1]

    def log_sum(self, terms: Floats) -> float:
        """Of terms that run to the last point; infinite if the tail beyond might add to it."""
        if not len(terms) or (top := float(terms.max())) == -math.inf:
            return -math.inf
        if not self._complete[1] and terms[terms > -np.inf][-1] >= top - _NEGLIGIBLE:
            return math.inf
        return top + math.log(np.exp(terms - top).sum())

    def beyond(self, cut: float) -> tuple[Floats, Floats]:
        """The points and log weights above `cut`. The panel that it cuts is remade."""
        points, density = self.points, self._log_density
        if density is None or not points[1] < cut < points[-2]:
            return points[points > cut], self.log_weights[points > cut]
        rest = 1 + 25 * int(np.searchsorted(points[1:-1:25], cut, "right"))
        edges = cut + max(points[rest - 1] - cut, 0) * np.append(0, 8.0 ** np.arange(-5, 1))
        fresh, _, weights = panel_rule(lambda x: density(self._sign * x), edges[:-1], edges[1:])
        return np.append(fresh, points[rest:]), np.append(weights, self.log_weights[rest:])

    def chance_beyond(self, cut: float) -> float:
        """It includes what the rule may have left out, by stopping short of the support's end."""
        chance = float(np.exp(self.beyond(cut)[1]).sum())
        if self._complete[1]:
            return chance
        missing = -math.expm1(self.log_tails[0])
        if missing > 1e-10:
            return chance + missing
        return chance + float(np.exp(self.log_weights[-26:]).sum())


class Tail(Enum):
    LIGHT = "falls at least exponentially"
    HEAVY = "falls more slowly than every exponential"
    UNCLEAR = "is light as far as the density can be followed"


def spread_of(law: Frozen) -> float:
    low, lower, upper, high = law.from_end(-1, np.array([1e-3, 0.25, 0.75, 1 - 1e-3]))
    return float(max(upper - lower, min((high - low) / 30, 1e12 * (upper - lower)))) or 1.0


def tail_of(law: Frozen, scale: float, sign: int) -> Tail:
    """From the rate at which the log density falls, over distances that double."""
    if math.isfinite(law.support[sign > 0]):
        return Tail.LIGHT
    steps = (
        np.ceil(scale) * 2.0 ** np.arange(40)
        if law.discrete
        else scale * 2.0 ** np.arange(-1, _OCTAVES)
    )
    heights = law.log_density(law.median + sign * steps)
    known = np.flatnonzero(np.isfinite(heights))
    lost = not len(known) or known[-1] < len(steps) - 1
    # The last value before an underflow has few digits.
    known = known[: len(known) - bool(lost and len(known) and -750 < heights[known[-1]] < -700)]
    rates = -np.diff(heights[known]) / np.diff(steps[known])
    if len(rates) < 3:
        return Tail.LIGHT if len(known) and heights[known[-1]] < -750 else Tail.UNCLEAR
    if (
        rates[len(rates) // 2 :].min() < (0.7 if lost else 1e-4) * rates.max()
        and rates[-1] < rates.max()
    ):
        return Tail.HEAVY
    change = rates[-1] / rates[-2] - 1
    if change < -1e-9:
        # The rate is still falling. Aitken's extrapolation says where it is heading.
        first, second = np.diff(rates[-3:])
        if second <= first or second**2 / (second - first) > 0.5 * rates[-1]:
            return Tail.HEAVY
    return Tail.UNCLEAR if lost and heights[known[-1]] > -750 and abs(change) > 1e-3 else Tail.LIGHT


def rule_for(law: Frozen, scale: float) -> Rule:
    if law.discrete:
        rule = _lattice(law)
    else:
        edges = _first_edges(law, scale)
        rule = _panels(law, edges)
        if abs(rule.log_tails[0]) > 1e-12:
            # Some probability was missed, perhaps a distant mode. Quantiles lead to it.
            tails = np.append(10 ** np.arange(-14, -1, 0.5), np.linspace(0.05, 0.5, 10))
            found = np.concatenate([law.from_end(sign, tails) for sign in (-1, 1)])
            rule = _panels(law, np.union1d(edges, found[(found > edges[0]) & (found < edges[-1])]))
    if not abs(rule.log_tails[0]) < (1e-3 if law.discrete else 1e-7):
        raise ValueError(
            f"this distribution's density integrates to {math.exp(rule.log_tails[0]):.8g}, so it "
            "cannot be bounded exactly; bound samples of it, or its Cumulant, instead"
        )
    if not law.discrete:
        rule.log_weights -= rule.log_tails[0]
    return rule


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
    kept = heights > -np.inf
    if not kept.any():
        raise ValueError(
            "this distribution has no mass on its own lattice; give it a whole number as loc"
        )
    return Rule(points[kept], heights[kept], (points[0] <= low, points[-1] >= high), None)


def panel_rule(
    log_density: Callable[[Floats], Floats], lefts: Floats, rights: Floats
) -> tuple[Floats, Floats, Floats]:
    """Clenshaw-Curtis points, log densities and log weights, with one row for each panel."""
    halves = (rights - lefts)[:, None] / 2
    points = np.clip(lefts[:, None] + halves * (1 + _NODES), lefts[:, None], rights[:, None])
    heights = log_density(points)
    with np.errstate(divide="ignore"):
        return points, heights, heights + np.log(halves * _WEIGHTS)


def _panels(law: Frozen, edges: Floats) -> Rule:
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
    if not len(points):
        raise ValueError("this distribution's density is not finite; bound samples of it instead")
    order = np.argsort(points[:, 0])
    # What lies between the outermost panel and a finite end is put at that end.
    with np.errstate(divide="ignore"):
        (low, at_low), (high, at_high) = (
            (end, np.log(max(float(law.beyond(sign, np.array(edge))), 0.0)))
            if math.isfinite(end)
            else (edge, -np.inf)
            for sign, end, edge in zip(
                (-1, 1), law.support, (points.min(), points.max()), strict=True
            )
        )
    return Rule(
        np.r_[low, points[order].ravel(), high],
        np.r_[at_low, log_weights[order].ravel(), at_high],
        tuple(map(math.isfinite, law.support)),
        law.log_density,
    )


def _first_edges(law: Frozen, scale: float) -> Floats:
    """Panels that double outward from the median, and halve toward a finite end."""
    low, high = law.support
    octaves = 2.0 ** np.arange(_OCTAVES)
    edges = [law.median + sign * scale * octaves / 4 for sign in (-1, 1)]
    for end in filter(math.isfinite, law.support):
        gaps = (law.median - end) / octaves
        edges.append(end + gaps[np.abs(gaps) > 1e-11 * abs(end)])
    inside = np.unique(np.concatenate([[law.median], *edges]))
    return inside[(inside > low) & (inside < high)]
