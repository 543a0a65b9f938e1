"""Estimates that lean on cheaper models, and stay unbiased however poor those are."""

import copy
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _checks, _streams
from .._checks import Floats, Interval
from .._tables import Table, figure
from ..bounds.estimator import Estimate, Estimator, Transform, mean_of, require_within, sum_of
from ..goals import Goal
from .allocation import LEAST_IN_GROUP, METHODS, Scheme, allocate, pilot_covariance
from .ladder import Ladder
from .quasi import deviation, summary
from .response import Response, one_goal, sample_count

# Bounds the samples of the cheapest group, whose values are all kept.
_LEAST_COST = 1e-4
# In a group whose models never disagreed on an event, they may yet do so this many times.
_UNSEEN_JUMPS = 2.0


class Multilevel(Estimator):
    """The result of `multilevel`.

    Attributes:
        method: the one that was asked for, or "plain" if no level paid for itself.
        levels: a label for the model and for each level.
        correlations: of each with the model, in the pilot run.
        samples: for each group of levels that was run together, how many times.
        cost: of it all, pilot included, in evaluations of the model.
    """

    _caveat = "The samples come from several levels, so sampling error is judged from their spread."

    def __init__(
        self,
        ladder: Ladder,
        scheme: Scheme,
        pilot: Floats,
        groups: list[Floats],
        support: Interval,
        seed: int,
        cost: float,
    ) -> None:
        self._scheme, self._pilot, self._groups = scheme, pilot, groups
        self.method = "plain" if scheme.groups == ((0,),) else scheme.method
        self.seed, self.cost, self.notes = seed, cost, tuple(ladder.notes)
        self.levels = tuple(each.label for each in ladder.rungs)
        self._means = np.array([each.mean or 0.0 for each in ladder.rungs])
        self.samples = dict(zip(scheme.groups, map(len, groups), strict=True))
        covariance = pilot_covariance(pilot, 0.0)
        self.correlations = _checks.frozen(
            covariance[0] / np.sqrt(covariance[0, 0] * covariance.diagonal())
        )
        # A level may stray beyond the goal's limits, which would only weaken it.
        unknown = [
            rows[:, ~scheme.known[list(group)]]
            for group, rows in zip(scheme.groups, groups, strict=True)
        ]
        super().__init__(np.concatenate(unknown, axis=None).clip(*support), support)
        self.count = sum(self.samples.values())

    def _expect(self, function: Transform, jump: float) -> Estimate:
        scheme = self._scheme

        def applied(rows: Floats, group: Sequence[int]) -> list[Floats]:
            return [
                column - self._means[k] if scheme.known[k] else function(column.clip(*self.support))
                for k, column in zip(group, rows.T, strict=True)
            ]

        pilot = np.column_stack(applied(self._pilot, range(len(self.levels))))
        weights = scheme.weights(pilot_covariance(pilot, jump))
        parts = []
        for group, rows, own in zip(scheme.groups, self._groups, weights, strict=True):
            terms = np.asarray(
                sum(own[k] * x for k, x in zip(group, applied(rows, group), strict=True))
            )
            found = mean_of(terms)
            if len(rows) < 20 * len(pilot) and self.method != "plain":
                # What the pilot saw of the group's spread is not forgotten.
                pooled = mean_of(np.append(terms, (pilot * own).sum(axis=1)))
                error = pooled.standard_error * (1 + len(pilot) / len(rows)) ** 0.5
                found = max(found, Estimate(found.value, error, pooled.freedom))
            unseen = _UNSEEN_JUMPS**0.5 * jump * np.abs(own[~scheme.known]).max() / len(rows)
            parts += [found, Estimate(0.0, unseen)]
        return sum_of(parts)

    def _weight_at_end(self, sign: int) -> float:
        """Cheaper levels say nothing of what only the model does."""
        return 1 / len(self._own_values())

    def _within(self, support: Interval) -> Estimator:
        require_within(self._own_values(), support)
        other = copy.copy(self)
        Estimator.__init__(other, self._values.clip(*support), support)
        other.count = self.count
        return other

    def _own_values(self) -> Floats:
        pairs = zip(self._scheme.groups, self._groups, strict=True)
        pilot = self._pilot[: len(self._pilot) * (self.method != "plain"), 0]
        return np.concatenate([pilot, *(rows[:, 0] for g, rows in pairs if g[0] == 0)])

    def _table(self) -> Table:
        title = (
            f"Estimate by {self.method}, at the cost of {self.cost:,.0f} evaluations (seed "
            f"{self.seed})"
        )
        table = summary(self, title, deviation(self._own_values()), self.cost)
        rows = [
            *table.rows,
            *(
                [f"correlation of {name}", figure(x, 5)]
                for name, x in zip(self.levels[1:], self.correlations[1:].tolist(), strict=True)
            ),
            *(
                ["samples of " + ", ".join(self.levels[k] for k in group), f"{count:,}"]
                for group, count in self.samples.items()
            ),
        ]
        plain = ["No level paid for itself, so this is plain sampling."] * (self.method == "plain")
        return Table(title, rows, [*self.notes, *plain], whole=True)


def multilevel(
    model: Any,
    inputs: Any,
    n: int,
    seed: int | None = None,
    *,
    goal: Goal | None = None,
    levels: Sequence[Any] | None = None,
    method: str = "mlblue",
    pilot: int | None = None,
    focus: Callable[[Floats], ArrayLike] | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Multilevel:
    """Estimates a goal's mean, probabilities and cumulant function with the help of cheaper models.

    A pilot run decides which levels to use and how often. If none pays, it samples plainly. The
    first arguments are as for `shapley`.

    Args:
        n: the budget, in evaluations of the model, pilot included.
        levels: each a `Level`, or just its model. A flow problem's default is coarser grids, whose
            cells take block means of log-conductivity.
        method: "mlblue", the best linear unbiased estimator, which is never worse than the others;
            "mlmc", multilevel Monte Carlo; "mfmc", multifidelity Monte Carlo; or "acv", control
            variates, which are exact for a level whose mean is given and otherwise approximate.
        pilot: its samples. By default it takes a twentieth of the budget.
        focus: a function of the goal, such as `lambda x: x > 6`, whose mean matters most. It
            decides only how the budget is shared.
    """
    _checks.choice(method, "method", METHODS)
    n, seed = sample_count(n, LEAST_IN_GROUP), _streams.seed_or_fresh(seed)
    response = Response(model, inputs, one_goal(goal), threads)
    ladder, support = Ladder(response, levels), response.model.supports[0]
    everything = tuple(range(len(ladder.rungs)))
    known = np.array([each.mean is not None for each in ladder.rungs])
    if known.any() and method in ("mlmc", "mfmc"):
        raise ValueError(f'{method} makes no use of a known mean; use method="acv" or "mlblue"')

    def cost(group: tuple[int, ...]) -> float:
        return max(ladder.cost(group), _LEAST_COST)

    size = (
        int(np.clip(n / 20 / cost(everything), 32, 2000))
        if pilot is None
        else _checks.whole(pilot, "pilot", 16)
    )
    if (spare := n - size * cost(everything)) < 0:
        raise ValueError(
            f"a pilot of {size} costs {size * cost(everything):.0f} evaluations, and the budget is "
            f"{n}; raise n, or use fewer levels"
        )
    trial = ladder.draw(everything, seed, size, progress)
    for rung, column in zip(ladder.rungs, trial.T, strict=True):
        _check_mean(rung.label, rung.mean, column)
    aimed = trial.copy()
    for k in np.flatnonzero(~known) if focus else ():
        aimed[:, k] = _checks.at_points(focus, trial[:, k].copy(), "focus")  # type: ignore[arg-type]
    jump = float(np.isin(aimed[:, 0], (0, 1)).all())
    scheme = allocate(method, pilot_covariance(aimed, jump), cost, known, spare, size)

    if scheme is None:
        more = int(spare)
        values = np.concatenate(
            [trial[:, :1], *([response.draw(seed, size, more, progress)] if more else [])]
        )
        scheme, groups = Scheme("mlmc", ((0,),), np.array([float(len(values))]), known), [values]
        spent = float(more)
    else:
        counts = [int(each) for each in scheme.counts]
        sample_count(sum(counts), 1, 2)
        groups = [
            ladder.draw(group, _streams.child(seed, k), count, progress)
            for k, (group, count) in enumerate(zip(scheme.groups, counts, strict=True))
        ]
        spent = float(np.dot(counts, list(map(cost, scheme.groups))))
    return Multilevel(ladder, scheme, trial, groups, support, seed, spent + n - spare)


def _check_mean(label: str, mean: float | None, values: Floats) -> None:
    found = mean_of(values)
    if mean is not None and found.standard_error and abs(found.value - mean) > found.margin(1e-9):
        raise ValueError(
            f"the mean of {label} is given as {mean:g}, but its pilot run gives {found}; correct "
            "it, or leave it out to have it estimated"
        )
