"""Stopping at a precision or a time limit, without spoiling the confidence.

A run may stop only at counts that are fixed beforehand. Its tallies record how many there were,
and `bound` shares its risk among them.
"""

import copy
import math
import time
from collections.abc import Iterable, Mapping
from typing import Any

lazy from scipy.special import ndtri

from .. import _checks
from ..bounds.bound import bound
from ..bounds.tally import Tally

_FIRST, _LEAST_FOR_PRECISION, _RATIO, _RISK = 16, 1000, 1.5, 0.025


class Stopping:
    def __init__(
        self, precision: Any, time_limit: float | None, names: Iterable[str], n: int
    ) -> None:
        given = (
            precision
            if isinstance(precision, Mapping)
            else {}
            if precision is None
            else dict.fromkeys(names, precision)
        )
        self._wanted = {
            _checks.choice(name, "goal in precision", list(names)): _checks.positive(
                each, "precision"
            )
            for name, each in given.items()
        }
        self._deadline = (
            math.inf
            if time_limit is None
            else time.monotonic() + _checks.positive(time_limit, "time_limit")
        )
        self.counts = [n]
        while (given or time_limit) and self.counts[0] / _RATIO >= (
            _FIRST if time_limit else _LEAST_FOR_PRECISION
        ):
            self.counts.insert(0, int(self.counts[0] / _RATIO))

    def run(
        self, progress: Iterable[tuple[int, dict[str, Tally]]]
    ) -> tuple[int, dict[str, Tally], str | None]:
        """The count and tallies at which it stopped, and why."""
        kept, reason = None, None
        for count, tallies in progress:
            if count in self.counts:
                kept = count, {name: self.marked(each) for name, each in tallies.items()}
                if (
                    self._wanted
                    and count >= _LEAST_FOR_PRECISION
                    and all(
                        _half_width(kept[1][name]) <= each for name, each in self._wanted.items()
                    )
                ):
                    return *kept, "precision"
            if kept and time.monotonic() > self._deadline:
                reason = "time limit" if kept[0] < self.counts[-1] else None
                break
        assert kept
        return *kept, reason

    def marked(self, tally: Tally) -> Tally:
        found = copy.copy(tally)
        found._looks = max(len(self.counts), tally.looks)
        return found


def _half_width(tally: Tally) -> float:
    """Of the interval on the nominal mean: the guaranteed one, if the goal has limits."""
    if math.isfinite(tally.support[1] - tally.support[0]):
        found = bound(tally, kl=0.0)
        return float(found.upper - found.lower) / 2
    return -float(ndtri(_RISK / tally.looks)) * math.sqrt(tally.variance / tally.count) or math.inf
