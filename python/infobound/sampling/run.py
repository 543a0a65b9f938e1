"""The result of a simulation."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from .. import _checks
from .._checks import Floats
from .._tables import Table, Tabular, figure
from ..bounds.result import Bound
from ..bounds.tally import Tally
from ..fields.base import require_field
from ..fields.score import Derivatives, derivatives_of
from .experiment import Experiment

_PIECE = 2**20


class Run(Tabular, Mapping[str, Tally]):
    """A `Tally` for each goal. It can draw its samples again, so it need not store them.

    Attributes:
        stopped_by: "precision" or "time limit", if one of those ended it.
    """

    def __init__(
        self,
        source: Experiment | int,
        indices: range,
        tallies: dict[str, Tally],
        stopped_by: str | None = None,
    ) -> None:
        self._source, self._indices, self._tallies = source, indices, tallies
        self.stopped_by = stopped_by

    @property
    def _experiment(self) -> Experiment:
        if isinstance(self._source, int):
            raise ValueError(
                "a run from a file holds only its tallies; call simulate with that checkpoint to "
                "draw its samples again"
            )
        return self._source

    @property
    def seed(self) -> int:
        return self._source if isinstance(self._source, int) else self._source.seed

    @property
    def count(self) -> int:
        return len(self._indices)

    @property
    def methods(self) -> tuple[str, str]:
        """How the field was sampled, and how the flow was solved."""
        return self._experiment.methods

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

    def worst_field(
        self, name: str, bound: Bound, side: str = "upper", *, threads: int | None = None
    ) -> Floats:
        """The mean log-conductivity under the worst-case model that attains one side's estimate.

        `bound` is `bound(run[name], ...)` for one budget, or a `probability` of that. The mean
        rests on the bound's `effective_sample_size`.
        """
        root = bound._source().root() if isinstance(bound, Bound) else None
        spread = math.sqrt(self[name].variance)
        if (
            root is None
            or root.count != self[name].count
            or not math.isclose(root.nominal, self[name].mean, abs_tol=1e-9 * spread)
        ):
            raise ValueError(f"worst_field needs a Bound made from run[{name!r}]")
        total, weighted = 0.0, np.zeros(())
        for values, fields in self._pairs(name, threads):
            weights = np.exp(bound._log_weights(side, values))
            total += weights.sum()
            weighted = weighted + np.einsum("i,ij->j", weights, fields)
        if not total:
            raise ValueError("the worst case lies beyond every sample; lower the budget")
        return (weighted / total).reshape(self._experiment.flow.grid.shape)

    def derivatives(
        self, name: str, parameters: Sequence[str] | None = None, *, threads: int | None = None
    ) -> Derivatives:
        """The derivatives of a goal's mean by the field's parameters, from these same samples."""
        experiment = self._experiment
        if experiment.doubted is not None:
            raise ValueError("derivatives need a plain run, made without doubted=")
        return derivatives_of(
            require_field(experiment.field),
            experiment.flow.grid,
            self._pairs(name, threads),
            parameters,
        )

    def _pairs(self, name: str, threads: int | None) -> Iterator[tuple[Floats, Floats]]:
        """A goal's values and their fields, in pieces whose size depends only on the problem."""
        experiment, threads = self._experiment, _checks.threads(threads)
        if self[name].failed or experiment.flow.grid is None:
            raise ValueError("this needs a run on fields, in which no sample failed")
        size = max(_PIECE // (experiment.flow.grid.cells * experiment.inner), 8)
        waiting, start = np.empty(0), self._indices.start
        for first, chunk in self._replay(name, threads):
            waiting, last = np.append(waiting, chunk), first + len(chunk) == self._indices.stop
            while len(waiting) >= (1 if last else size):
                values, waiting = waiting[:size], waiting[size:]
                yield values, experiment.fields(start, len(values), threads)
                start += size

    def _replay(self, name: str, threads: int | None) -> Iterator[tuple[int, Floats]]:
        _checks.choice(name, "goal", self._tallies)
        return self._experiment.replay(
            name, self._indices.start, self.count, _checks.threads(threads)
        )

    def _table(self) -> Table:
        rows = [["goal", "mean", "standard error", "support"]]
        for name, tally in self.items():
            mean = tally.mean if tally.count else math.nan
            error = math.sqrt(tally.variance / tally.count) if tally.count else math.nan
            limits = " to ".join(map(figure, tally.support))
            rows.append([str(name), figure(mean, 6), figure(error, 2), limits])
        failed = max(each.failed for each in self.values())
        notes = [f"The {self.stopped_by} stopped it."] if self.stopped_by else []
        if failed:
            notes.append(f"{failed:,} runs failed. These means leave them out; a bound does not.")
        return Table(f"{self.count:,} samples of the nominal model, seed {self.seed}", rows, notes)
