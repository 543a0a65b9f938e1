"""Several models fitted to the same measurements."""

from collections.abc import Iterable, Sequence
from typing import overload

import numpy as np

from .. import _checks
from .._tables import Table, Tabular
from .result import Fit


class Comparison(Tabular, Sequence[Fit]):
    """Fits to the same measurements, the best first by Akaike's criterion.

    Attributes:
        weights: each fit's Akaike weight: its share of the evidence.
    """

    def __init__(self, fits: Iterable[Fit]) -> None:
        given = list(fits)
        if not given or not all(isinstance(each, Fit) for each in given):
            raise TypeError("a Comparison needs some results of fit")
        first = given[0]
        for each in given:
            if not (
                np.array_equal(each.values, first.values)
                and np.array_equal(each.points, first.points)
            ):
                raise ValueError("only fits to the same measurements can be compared")
        kinds = {
            (o.trend, o.fixed.get("mean")) if (o := f._model.options).restricted else None
            for f in given
        }
        if len(kinds) > 1:
            raise ValueError(
                "restricted likelihoods compare only with each other, and for one trend; "
                "fit without restricted="
            )
        self._fits = sorted(given, key=lambda each: each.aic)
        scores = np.array([each.aic for each in self._fits])
        if np.isinf(scores[0]):
            raise ValueError("there are too few measurements to compare these models")
        weights = np.exp((scores[0] - scores) / 2)
        self.weights = _checks.frozen(weights / weights.sum())

    def __len__(self) -> int:
        return len(self._fits)

    @overload
    def __getitem__(self, index: int) -> Fit: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Fit]: ...
    def __getitem__(self, index: int | slice) -> Fit | Sequence[Fit]:
        return self._fits[index]

    def _table(self) -> Table:
        rows = [
            [
                each.label,
                f"{each.log_likelihood:.2f}",
                f"{each.aic - self[0].aic:.1f}",
                f"{weight:.2f}",
            ]
            for each, weight in zip(self, self.weights, strict=True)
        ]
        heading = ["model", "log-likelihood", "AIC above best", "weight"]
        return Table(f"Fits to {self[0].count} values", [heading, *rows])
