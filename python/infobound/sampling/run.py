"""The result of a simulation."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping

import numpy as np

from .. import _checks
from .._checks import Floats
from .._tables import Table, Tabular, figure
from ..bounds.tally import Tally
from .experiment import Experiment


class Run(Tabular, Mapping[str, Tally]):
    """A `Tally` for each goal. It can draw its samples again, so it need not store them."""

    def __init__(self, experiment: Experiment, indices: range, tallies: dict[str, Tally]) -> None:
        self._experiment, self._indices, self._tallies = experiment, indices, tallies

    @property
    def seed(self) -> int:
        return self._experiment.seed

    @property
    def count(self) -> int:
        return len(self._indices)

    def __getitem__(self, name: str) -> Tally:
        if name not in self._tallies:
            raise KeyError(f"the run has no goal {name!r}; it has {list(self._tallies)}")
        return self._tallies[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._tallies)

    def __len__(self) -> int:
        return len(self._tallies)

    def samples(self, name: str, *, threads: int | None = None) -> Floats:
        """One goal's value in every sample, from running them again."""
        values = np.empty(self.count)
        for start, chunk in self._replay(name, threads):
            values[start - self._indices.start :][: len(chunk)] = chunk
        return values

    def _replay(self, name: str, threads: int | None) -> Iterator[tuple[int, Floats]]:
        _checks.choice(name, "goal", self._tallies)
        return self._experiment.replay(
            name, self._indices.start, self.count, _checks.threads(threads)
        )

    def _table(self) -> Table:
        rows = [["goal", "mean", "standard error", "support"]]
        for name, tally in self.items():
            error = math.sqrt(tally.variance / tally.count)
            limits = " to ".join(map(figure, tally.support))
            rows.append([str(name), figure(tally.mean, 6), figure(error, 2), limits])
        return Table(f"{self.count:,} samples of the nominal model, seed {self.seed}", rows)
