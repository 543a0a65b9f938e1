"""Randomised quasi-Monte Carlo."""

from typing import Any

import numpy as np

from .. import _checks, _streams
from .._checks import Floats, Interval
from .._pacing import bar
from .._tables import Table
from ..bounds.estimator import Estimate, Estimator, Transform, largest_gap, mean_of, sum_of
from ..goals import Goal
from .inputs import SobolDesign
from .response import Response, one_goal, sample_count


class Replicated(Estimator):
    """Rows of values that depend on each other within a row, but not across rows."""

    def __init__(self, rows: Floats, support: Interval, seed: int, title: str, caveat: str) -> None:
        self.values, self.seed = _checks.frozen(rows), seed
        self._title, self._caveat = title, caveat
        super().__init__(rows.ravel(), support)

    def _expect(self, function: Transform, jump: float) -> Estimate:
        found = function(self._values)
        # Every row may fall on the same side of a jump, which their spread would not show.
        unseen = 1.5 * max(jump, largest_gap(found)) / self.count
        return sum_of(
            [mean_of(found.reshape(self.values.shape).mean(axis=1)), Estimate(0.0, unseen)]
        )

    def _table(self) -> Table:
        return summary(
            self, f"{self._title} (seed {self.seed})", deviation(self._values), self.count
        )


def deviation(values: Floats) -> float:
    """Whatever their scale."""
    return mean_of(values).standard_error * float(np.sqrt(len(values)))


def summary(result: Estimator, title: str, spread: float, cost: float) -> Table:
    rows = [["", "value"], ["mean", repr(result._mean)]]
    if result.standard_error and spread:
        gain = (spread / result.standard_error) ** 2 / cost
        rows.append(["times as efficient as plain sampling", f"{gain:.3g}"])
    return Table(title, rows, result.notes)


def quasi_random(
    model: Any,
    inputs: Any,
    n: int,
    seed: int | None = None,
    *,
    goal: Goal | None = None,
    replicates: int = 16,
    modes: int = 32,
    threads: int | None = None,
    progress: bool | None = None,
) -> Replicated:
    """Samples a goal at scrambled Sobol points. The first arguments are as for `sobol`.

    Args:
        n: evaluations in all, best a power of two. It is rounded up to a multiple of `replicates`.
        replicates: independent scramblings, whose spread gives the error.
        modes: of a field. The points steer this many Karhunen-Loeve modes, and the rest is random.
    """
    replicates = _checks.whole(replicates, "replicates", 4, 1024)
    each, seed = -(-sample_count(n, replicates) // replicates), _streams.seed_or_fresh(seed)
    response = Response(model, inputs, one_goal(goal), threads, modes=_checks.whole(modes, "modes"))
    rows = np.empty((replicates, each))
    with bar(progress, "samples", rows.size) as advance:
        for k, row in enumerate(rows):
            design = SobolDesign(response.inputs, _streams.child(seed, k))
            for first, count in response.inputs.pieces(each, False):
                row[first : first + count] = response.at(design.normals(count)[0])[:, 0]
                advance(count)
    return Replicated(
        rows,
        response.model.supports[0],
        seed,
        f"{replicates} scramblings of {each:,} Sobol points",
        "The samples are Sobol points, so sampling error is judged from their scramblings.",
    )
