"""One goal's values under every model of a study, and how far the alternatives reach."""

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
lazy from scipy.special import ndtri

from .. import _core
from .._checks import Floats, Indices, Interval
from ..bounds.inputs import Options, source_of
from ..bounds.source import Budget, Side, Source, end_of

_STRATA = 20
_LEAST_IN_STRATUM = 10


class Statistic(NamedTuple):
    """The goal's mean; or its quantile at `level`; or the chance that it is strictly `inside`."""

    level: float | None = None
    inside: Interval | None = None

    def source(self, root: Source) -> Source:
        if self.level is not None:
            return root.quantile(self.level)
        return root if self.inside is None else root.event(*self.inside)

    def of(self, values: Floats) -> Floats:
        """Along the last axis."""
        if self.level is not None:
            return np.asarray(np.quantile(values, self.level, axis=-1, method="inverted_cdf"))
        return np.asarray(self.terms(values).mean(axis=-1))

    def terms(self, values: Floats) -> Floats:
        if self.inside is None:
            return values
        return ((self.inside[0] < values) & (values < self.inside[1])).astype(np.float64)


class Tails(NamedTuple):
    """The share of a group that a budget may leave out, if it serves both ends, or only one."""

    both: float
    one: float


class Outcomes(NamedTuple):
    """A group of alternatives, with a row of the goal's values for each."""

    name: str
    tails: Tails
    values: Floats

    @property
    def left_out(self) -> int:
        return left_out(self.tails.both, len(self.values))

    def for_one_end(self) -> Outcomes:
        return self._replace(tails=Tails(self.tails.one, self.tails.one))


def left_out(tail: float, count: int) -> int:
    """How many may be left out, if a further one is to fall beyond the rest with chance `tail`."""
    return max(math.floor(tail * (count + 1) + 1e-9) - 1, 0)


class Reach(NamedTuple):
    """How far the covered alternatives go on one side, without and with their sampling error."""

    estimate: float
    limit: float


@dataclass(frozen=True, eq=False)
class Evidence:
    """Sample i of every model used the same random numbers, where their samplers allow it.

    `finer` holds the first nominal samples again on a finer mesh, if that could be run. `driver`
    is, for each nominal sample, the number that an event compares with its threshold.
    """

    nominal: Floats
    support: Interval
    is_event: bool
    groups: tuple[Outcomes, ...]
    finer: Floats | None
    driver: Floats | None
    risk: float

    def source(self, values: Floats, *, averaged: bool = False) -> Source:
        given = values.astype(bool) if self.is_event and not averaged else values
        return source_of(given, self.support, Options(None, None, None, True, 1))

    def reach(self, statistic: Statistic, sign: int, *, one_end: bool = False) -> Reach:
        """`one_end` asks for a budget that serves one end alone, as a quantile's always does."""
        one_end |= statistic.level is not None
        found = [
            self._reach(g.for_one_end() if one_end else g, statistic, sign) for g in self.groups
        ]
        return Reach(*(sign * max(sign * x for x in each) for each in zip(*found, strict=True)))

    def holder(self, statistic: Statistic) -> Callable[[Side, Side], bool]:
        """For a mean or a probability: whether a bound's two sides hold enough of every group. A
        side that no budget can limit is judged by its estimate."""
        ranges = [
            (group.left_out, self._means(group, statistic, -1), self._means(group, statistic, 1))
            for group in self.groups
        ]

        def holds(lower: Side, upper: Side) -> bool:
            for spare, lows, highs in ranges:
                below = (
                    lows[1:] < lower.limit
                    if math.isfinite(lower.limit)
                    else lows[:1] < lower.estimate
                )
                above = (
                    highs[1:] > upper.limit
                    if math.isfinite(upper.limit)
                    else highs[:1] > upper.estimate
                )
                if self._confident((below | above).sum(axis=1, dtype=np.float64)) > spare:
                    return False
            return True

        return holds

    def _reach(self, group: Outcomes, statistic: Statistic, sign: int) -> Reach:
        if statistic.level is None or len(group.values) == 1:
            farthest = self._farthest(group, sign * self._means(group, statistic, sign))
            return Reach(*(sign * x for x in farthest))

        # A quantile lies no farther out than any threshold that is passed rarely enough.
        values, allowed = sign * group.values, 1 - statistic.level if sign > 0 else statistic.level
        thresholds = np.append(np.unique(values), sign * end_of(self.support, sign))

        def first_rare(which: int) -> float:
            def is_rare(k: int) -> bool:
                passed = (values > thresholds[k]).astype(np.float64)
                return self._farthest(group, self._reweighted(passed, 1.0))[which] <= allowed

            place = bisect_left(range(len(thresholds) - 1), True, key=is_rare)
            return sign * float(thresholds[place])

        return Reach(first_rare(0), first_rare(1))

    def _means(self, group: Outcomes, statistic: Statistic, sign: int) -> Floats:
        """A column for each alternative: its estimate, and then values that err to one side."""
        if len(group.values) == 1:
            source = statistic.source(self.source(group.values[0]))
            return np.array([[source.nominal], [source.side(sign, Budget(0.0), self.risk).limit]])
        end = end_of(self.support, sign) if statistic.inside is None else float(sign > 0)
        return self._reweighted(statistic.terms(group.values), end)

    def _reweighted(self, terms: Floats, end: float) -> Floats:
        """The samples are reweighted at random, for all the alternatives alike, since they share
        their errors. One more sample is put at `end`, which for an event gives the Clopper-Pearson
        limit, so that one never seen is not taken to be impossible."""
        weights, extra = self._weights(terms.shape[1])
        means = _core.product(weights, terms).clip(terms.min(), terms.max())
        means[1:] += extra[:, None] * (end - means[1:])
        return means

    def _farthest(self, group: Outcomes, means: Floats) -> Interval:
        """The greatest covered one of these means, and an upper confidence limit on it."""
        farthest = np.sort(means, axis=1)[:, -1 - group.left_out]
        return float(farthest[0]), max(self._confident(farthest[1:]), float(farthest[0]))

    def _confident(self, draws: Floats) -> float:
        return float(np.sort(draws)[-max(int(self.risk * (len(draws) + 1) + 1e-9), 1)])

    @cached_property
    def _weights(self) -> Callable[[int], tuple[Floats, Floats]]:
        known: dict[int, tuple[Floats, Floats]] = {}
        key = self.nominal if self.driver is None else self.driver
        return lambda n: known.get(n) or known.setdefault(n, _weights(key, n, self.risk))

    def __getstate__(self) -> dict[str, object]:
        return {name: vars(self)[name] for name in self.__dataclass_fields__}


def _weights(nominal: Floats, count: int, risk: float) -> tuple[Floats, Floats]:
    """Rows of weights on the first `count` samples: the likeliest, and then Bayesian bootstrap
    draws of them; and for each draw, the weight of one more sample.

    The samples are stratified by their nominal value, whose law the longer nominal run knows well.
    That removes most of the error that common random numbers share out.
    """
    draws = math.ceil(10 / risk) - 1
    strata = _strata(nominal, count)
    totals, strata = np.bincount(strata), strata[:count]
    # A saved study must give the same limits in every release, and NumPy keeps these bits fixed.
    bits = np.random.PCG64(0).random_raw((draws, count + 1 + len(totals)))
    uniforms = ((bits >> np.uint64(12)) + 0.5) * 2.0**-52
    exponentials, normals = -np.log(uniforms[:, : count + 1]), ndtri(uniforms[:, count + 1 :])
    weights = np.vstack([np.ones(count), exponentials[:, :count]])
    # Wilson and Hilferty's form of a gamma variate.
    gammas = totals * (1 - 1 / (9 * totals) + normals / np.sqrt(9 * totals)) ** 3
    shares = np.vstack([totals, np.maximum(gammas, 0)])
    for k, share in enumerate((shares / shares.sum(axis=1, keepdims=True)).T):
        weights[:, strata == k] *= (share / weights[:, strata == k].sum(axis=1))[:, None]
    return weights, exponentials[:, count] / exponentials.sum(axis=1)


def _strata(nominal: Floats, count: int) -> Indices:
    """Each nominal sample's stratum. Every one holds enough of the first `count`."""
    if count > len(nominal):
        return np.zeros(count, dtype=np.intp)
    shared, edges, below = np.sort(nominal[:count]), [], 0
    for edge in np.quantile(nominal, np.arange(_STRATA) / _STRATA, method="lower"):
        through = int(np.searchsorted(shared, edge, "right"))
        if min(through - below, count - through) >= _LEAST_IN_STRATUM:
            edges.append(edge)
            below = through
    return np.searchsorted(edges, nominal)
