"""Order statistics, from stored values or from a tally's clusters."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._checks import Floats

# The least, likeliest and greatest answer. They differ only inside a tally's bin.
type Range = tuple[Floats, Floats, Floats]


class Ranks(ABC):
    @abstractmethod
    def value_at(self, levels: ArrayLike) -> Range:
        """The least value with at least this share of the sample at or below it."""

    @abstractmethod
    def share_up_to(self, thresholds: ArrayLike) -> Range:
        """The share of the sample at or below each threshold."""


def _weight_at(levels: ArrayLike, total: float) -> Any:
    """Allows for rounding, so that 0.7 of 10 values is the seventh."""
    if isinstance(levels, float):
        return min(max(levels * (1 - 1e-15), 1e-300), 1) * total
    lowered: Floats = np.asarray(levels, dtype=np.float64) * (1 - 1e-15)
    return np.asarray(lowered.clip(1e-300, 1) * total)


class ArrayRanks(Ranks):
    """Sorts on first use. Until then it shares the caller's array, and watches it for changes."""

    def __init__(self, values: Floats, weights: Floats | None, fingerprint: int) -> None:
        self._values, self._weights, self._fingerprint = values, weights, fingerprint

    def draws(self) -> tuple[Floats, Floats | None]:
        if _core.Scan(self._values).fingerprint != self._fingerprint:
            raise ValueError(
                "the array has changed since it was bounded; call bound again, or give it a copy"
            )
        return self._values, self._weights

    @cached_property
    def _sorted(self) -> tuple[Floats, Floats | None]:
        values, weights = self.draws()
        if weights is None:
            return np.sort(values), None
        order = np.argsort(values)
        return values[order], np.concatenate([[0], np.cumsum(weights[order])])

    def value_at(self, levels: ArrayLike) -> Range:
        values, totals = self._sorted
        if totals is None:
            ranks = np.intp(np.ceil(_weight_at(levels, len(values))))
        else:
            ranks = np.maximum(np.searchsorted(totals, _weight_at(levels, totals[-1])), 1)
        found = np.asarray(values[ranks - 1])
        return found, found, found

    def share_up_to(self, thresholds: ArrayLike) -> Range:
        values, totals = self._sorted
        counts = np.searchsorted(values, np.asarray(thresholds), "right")
        found = np.asarray(counts / len(values) if totals is None else totals[counts] / totals[-1])
        return found, found, found


class ClusterRanks(Ranks):
    """Each cluster holds a value at both its limits; the rest are taken as evenly spread."""

    def __init__(self, clusters: Floats) -> None:
        self._counts, self._lows, self._highs = clusters.T[:3]
        self._through = np.cumsum(self._counts)

    def value_at(self, levels: ArrayLike) -> Range:
        ranks = np.ceil(_weight_at(levels, self._through[-1]))
        at = np.searchsorted(self._through, ranks)
        low, high, count = self._lows[at], self._highs[at], self._counts[at]
        later = self._through[at] - ranks
        likeliest = np.clip(high - (high - low) * later / np.maximum(count - 1, 1), low, high)
        return np.where(later == 0, high, low), likeliest, np.where(later == count - 1, low, high)

    def share_up_to(self, thresholds: ArrayLike) -> Range:
        x = np.asarray(thresholds)
        at = np.minimum(np.searchsorted(self._highs, x, "right"), len(self._highs) - 1)
        low, high, count = self._lows[at], self._highs[at], self._counts[at]
        inside = (x >= low) & (x < high)
        sure = self._through[at] - count * (x < high) + inside
        unsure = inside * (count - 2)
        place = (np.clip(x, low, high) - low) / np.where(inside, high - low, 1)
        total = self._through[-1]
        return sure / total, (sure + unsure * place) / total, (sure + unsure) / total
