"""Many fits of one model, made at once in the kernel."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import overload

import numpy as np
from numpy.typing import NDArray

from .. import _checks, _core
from .._checks import Floats, Indices
from .._pacing import batches
from .._tables import Table, Tabular, figure
from ..fields.field import Field
from .model import CONVERGED, LOG_LIKELIHOOD, Model
from .search import plain_start

MOST_REFITS = 10**7
# A refit stops within about this much of its greatest log-likelihood.
_TOLERANCE = 1e-5
_MOST_VALUES = 2**21


class Refits(Tabular, Sequence[Field]):
    """A sequence of refitted fields.

    Attributes:
        parameters: by name, an array with each field's value.
        log_likelihood: each field's, for its own data.
        converged: whether each search reached a maximum. Those that did not are kept.
    """

    def __init__(self, model: Model, results: Floats, kind: str) -> None:
        self._model, self._results, self._kind = model, _checks.frozen(results), kind
        self.parameters = {
            name: _checks.frozen(each) for name, each in model.named(results).items()
        }
        self.log_likelihood = results[:, LOG_LIKELIHOOD]
        self.converged: NDArray[np.bool_] = results[:, CONVERGED] > 0

    def __len__(self) -> int:
        return len(self._results)

    @overload
    def __getitem__(self, index: int) -> Field: ...
    @overload
    def __getitem__(self, index: slice) -> Refits: ...
    def __getitem__(self, index: int | slice) -> Field | Refits:
        if isinstance(index, slice):
            return Refits(self._model, self._results[index], self._kind)
        return self._model.field(
            {name: float(each[index]) for name, each in self.parameters.items()}
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def _table(self) -> Table:
        rows = [
            [name, *map(figure, np.quantile(values, [0.025, 0.5, 0.975]).tolist())]
            for name, values in self.parameters.items()
            if len(values)
        ]
        stuck = np.count_nonzero(~self.converged)
        return Table(
            f"{len(self):,} {self._kind} ({self._model.label})",
            [["", "2.5%", "median", "97.5%"], *rows],
            [f"{stuck:,} did not converge, and keep their best parameters."] * bool(stuck),
        )


type Draw = Callable[[int, int, int], tuple[Indices, Floats]]


@dataclass(frozen=True, eq=False)
class RefitJob:
    """`draw(first, count, threads)` gives data sets: their rows of `points`, and their values.
    `starts` gives the slots to climb from for those values."""

    model: Model
    starts: Callable[[Floats], Floats]
    points: Floats
    draw: Draw
    names = ("results",)
    step = 64

    def values(self, first: int, n: int, threads: int, progress: bool | None) -> dict[str, Floats]:
        model, points, found = self.model, self.points, []
        sites = model.sites(points)

        def best(rows: Indices, values: Floats, starts: Floats) -> Floats:
            results = model.climb(starts, threads, sets=(sites, rows, values), tolerance=_TOLERANCE)
            return np.asarray(
                results[np.arange(len(rows)), results[..., LOG_LIKELIHOOD].argmax(axis=1)]
            )

        # Lanes stand idle at the end of a batch, so batches are long.
        step = 64 * _core.LANES * threads
        for done, count in batches(n, step, _MOST_VALUES // len(points), progress, "refits"):
            rows, values = self.draw(first + done, count, threads)
            results = best(rows, values, self.starts(values))
            if (singular := np.isinf(results[:, LOG_LIKELIHOOD])).any():
                results[singular] = best(rows[singular], values[singular], plain_start(model)[None])
            if (singular := np.isinf(results[:, LOG_LIKELIHOOD])).any():
                raise ValueError(
                    f"refit {first + done + int(np.argmax(singular))} has no likelihood: "
                    "its values are equal, or its points do not decide the trend; "
                    "use larger subsets, or a simpler model"
                )
            found.append(results)
        return {"results": np.concatenate(found)}
