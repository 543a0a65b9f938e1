"""What the maximum principle says of a solution, whatever the conductivity."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from .._checks import EVERYWHERE, Interval


class Limits(NamedTuple):
    """From the range of the heads on each fixed or leaky boundary, and of all the rates of inflow.

    The principle holds only if the discretisation is `monotone`: no edge conducts negatively.
    """

    heads: Mapping[str, Interval]
    rates: Interval
    monotone: bool = True

    def head(self) -> Interval:
        """Only sinks take a head below all the fixed ones, and only sources above."""
        if not self.monotone:
            return EVERYWHERE
        lows, highs = zip(*self.heads.values(), strict=True)
        least = min(lows) if self.rates[0] >= 0 else -math.inf
        greatest = max(highs) if self.rates[1] <= 0 else math.inf
        return least, greatest

    def outflow(self, face: str) -> Interval:
        """Water can only leave where the head is least, and only enter where it is greatest."""
        if face not in self.heads:
            return EVERYWHERE
        (low, high), (least, greatest) = self.heads[face], self.head()
        return 0.0 if high <= least else -math.inf, 0.0 if low >= greatest else math.inf
