"""The hybrid bound, which doubts some inputs and trusts the noise that remains."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .. import _checks
from .._checks import Floats, Interval
from .source import Budget, Precision, Side, Source


@dataclass(frozen=True, eq=False)
class Nested:
    """A simulator's outputs, of shape (outer, inner), for a hybrid bound.

    Each row holds one independent draw of the doubted inputs, run with fresh draws of the trusted
    noise. The budget is then measured on the doubted inputs alone. A few inner draws will do: too
    few only widen the bound.
    """

    values: ArrayLike

    def table(self, support: Interval) -> Floats:
        table = _checks.floats(self.values, "the nested values")
        if table.ndim != 2:
            raise ValueError(f"nested values need the shape (outer, inner), not {table.shape}")
        _checks.scan(table, "the nested values", support)
        return table.copy()


class Hybrid(Source):
    """The mean of a goal's averages over trusted noise. Their quantiles are not the goal's.

    Where the whole table is known, `sample` makes a source from its averages and their support.
    """

    subject = "mean (hybrid)"

    def __init__(
        self,
        averages: Source,
        table: Floats | None = None,
        sample: Callable[[Floats, Interval], Source] | None = None,
    ) -> None:
        self._averages, self._table, self._sample = averages, table, sample
        self.nominal, self.support = averages.nominal, averages.support
        self.count, self.caveats = averages.count, averages.caveats

    @classmethod
    def of(
        cls, table: Floats, support: Interval, sample: Callable[[Floats, Interval], Source]
    ) -> Hybrid:
        return cls(sample(np.clip(table.mean(axis=1), *support), support), table, sample)

    def side(self, sign: int, budget: Budget, risk: float) -> Side:
        return self._averages.side(sign, budget, risk)

    def precision(self, sign: int, budget: Budget, side: Side, risk: float) -> Precision:
        return self._averages.precision(sign, budget, side, risk)

    def tail_index(self, sign: int, budget: Budget, side: Side) -> float:
        return self._averages.tail_index(sign, budget, side)

    def deviation(self) -> float:
        return self._averages.deviation()

    def draws(self) -> tuple[Floats, Floats | None]:
        return self._averages.draws()

    def advice(self, sign: int, budget: Budget) -> str:
        return "No limit is declared there; declare support=(low, high), or clip the goal."

    def event(self, above: float, below: float) -> Source:
        if self._table is None or self._sample is None:
            raise ValueError("a hybrid run keeps only averages; simulate the event as its own goal")
        inside = (above < self._table) & (self._table < below)
        result = Hybrid.of(inside.astype(np.float64), (0.0, 1.0), self._sample)
        result.subject = "probability (hybrid)"
        return result
