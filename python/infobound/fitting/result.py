"""A fitted field, and the refits that show how well the data decide it."""

import math
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _checks, _streams
from .._checks import Floats, Indices
from .._tables import Table, Tabular, figure
from ..dispatch.dispatcher import Dispatcher
from ..fields.field import Field
from ..fields.sampler import FieldSampler
from . import diagnostics
from .measurements import MOST_POINTS, distinct_rows, paired
from .model import CONVERGED, LOG_LIKELIHOOD, STEPS, Model
from .refits import MOST_REFITS, Draw, RefitJob, Refits
from .search import plain_start
from .warm_start import WarmStart, suits

# Refits also start from up to two other maxima that lie within this much of the highest.
_RIVAL = 8.0


class Fit(Tabular):
    """The result of `fit`.

    Attributes:
        field: the fitted `Field`, not yet conditioned on the measurements.
        log_likelihood: with the 2 pi term; the restricted one, if that was maximised.
        parameters: by name, the trend's coefficients included.
        points, values: the measurements, with exact duplicates counted once.
        converged: whether the search reached a maximum.
        at_limit: the parameters that ended at a limit of the search.
    """

    def __init__(self, model: Model, maxima: Floats, *, free_smoothness: bool = False) -> None:
        self._model, self._maxima, self._free_smoothness = model, maxima, free_smoothness
        best, self.points, self.values = maxima[0], model.data.points, model.data.values
        self.parameters = {name: float(each) for name, each in model.named(best).items()}
        self.field = model.field(self.parameters)
        self.log_likelihood, self.converged = float(best[LOG_LIKELIHOOD]), bool(best[CONVERGED])
        slots = model.slots(best)
        self.at_limit = tuple(p.name for p, limits in model.free.items() if slots[p.slot] in limits)

    @property
    def count(self) -> int:
        return len(self.values)

    @property
    def label(self) -> str:
        """The model, in words."""
        return self._model.label

    @property
    def aic(self) -> float:
        """Akaike's criterion, corrected for small samples. Lower is better."""
        k = self._model.parameter_count + self._free_smoothness
        spare = self.count - k - 1
        return -2 * self.log_likelihood + 2 * k * self.count / spare if spare > 0 else math.inf

    @property
    def notes(self) -> list[str]:
        """What is odd about the data, and what they do not decide."""
        model = self._model
        found = [*model.data.notes, *diagnostics.repeated_values(self.values)]
        if model.lacks_terms:
            found.append("The points cannot show every term of the trend, so some were left out.")
        if not self.converged:
            found.append(
                f"The search stopped after {self._maxima[0, STEPS]:.0f} steps without converging; "
                "try a simpler or rougher model."
            )
        if self._uncorrelated:
            return [
                *found,
                "The data show no spatial correlation, so they do not decide the length.",
            ]
        for each, limits in model.free.items():
            if each.name in self.at_limit and each.kind != "nugget":
                upper = model.slots(self._maxima[0])[each.slot] == limits[1]
                found.append(
                    f"{each.name} is at the search's {'upper' if upper else 'lower'} limit, so the "
                    "data do not decide it"
                    + ("; they may have a trend." if upper and each.kind == "length" else ".")
                )
        if "nugget" in self.at_limit:
            found.append("The nugget is at its lower limit, as good as zero.")
        if len(self._maxima) > 1 and (gap := -np.diff(self._maxima[:2, LOG_LIKELIHOOD])[0]) < 2:
            found.append(f"The likelihood has another maximum, only {gap:.2g} lower.")
        return found

    def bootstrap(
        self,
        n: int,
        seed: int | None = None,
        *,
        threads: int | None = None,
        progress: bool | None = None,
        executor: Any = None,
    ) -> Refits:
        """The parametric bootstrap: refits to `n` data sets drawn from `field` at the same points.

        Refit i depends only on the fit, the seed and i.
        """
        draw = _Bootstrap(self.field, self.points, _streams.seed_or_fresh(seed))
        return self._refit(
            "bootstrap refits", self.points, draw, n, Dispatcher(0, threads, progress, executor)
        )

    def subsets(
        self,
        n: int,
        size: int,
        seed: int | None = None,
        *,
        threads: int | None = None,
        progress: bool | None = None,
        executor: Any = None,
    ) -> Refits:
        """Refits to `n` random subsets, each of `size` measurements.

        They spread far less than the fit's real error, so do not set a budget by them.
        """
        size = _checks.whole(size, "size", max(self._model.parameter_count, 3), self.count)
        draw = partial(_chosen, self.values, 0, size, _streams.seed_or_fresh(seed))
        return self._refit(
            f"refits to subsets of {size}",
            self.points,
            draw,
            n,
            Dispatcher(0, threads, progress, executor),
        )

    def enlargements(
        self,
        n: int,
        size: int,
        points: ArrayLike,
        values: ArrayLike,
        seed: int | None = None,
        *,
        threads: int | None = None,
        progress: bool | None = None,
        executor: Any = None,
    ) -> Refits:
        """Refits to `n` random enlargements to `size` measurements: the fit's own, and some of the
        further `points` and `values`. Any of those that the fit already has are passed over."""
        places, data = paired(points, values)
        if places.shape[1] != self.points.shape[1]:
            raise ValueError(
                f"the further points have {places.shape[1]} coordinate(s), and the fit's have "
                f"{self.points.shape[1]}"
            )
        table = np.column_stack([np.vstack([self.points, places]), np.append(self.values, data)])
        table = table[distinct_rows(table)]
        size = _checks.whole(size, "size", self.count, min(len(table), MOST_POINTS))
        draw = partial(_chosen, table[:, -1], self.count, size, _streams.seed_or_fresh(seed))
        return self._refit(
            f"refits to enlargements to {size}",
            table[:, :-1],
            draw,
            n,
            Dispatcher(0, threads, progress, executor),
        )

    def cross_validate(self, clusters: ArrayLike | None = None) -> diagnostics.CrossValidation:
        """Predicts each cluster of measurements from all the others, with the covariance held.

        `clusters` gives a label for each of `points`. By default, there are about ten compact ones.
        """
        return diagnostics.cross_validate(self.field, self._model, clusters)

    def normality(self, seed: int | None = 0) -> diagnostics.Normality:
        """Tests whether the values could come from a Gaussian field with this covariance."""
        return diagnostics.normality(self.field, self._model, _streams.seed_or_fresh(seed))

    @property
    def _uncorrelated(self) -> bool:
        covariance = self.field.covariance
        most = covariance.at_lags(list(self._model.data.nearest.T)).max()
        return bool(most < 0.01 * (covariance.variance + self.field.nugget))

    def _refit(
        self, kind: str, points: Floats, draw: Draw, n: int, dispatcher: Dispatcher
    ) -> Refits:
        n = _checks.whole(n, "the number of refits", 1, MOST_REFITS)
        job = RefitJob(self._model, partial(self._starts_for, points is self.points), points, draw)
        return Refits(self._model, dispatcher.values(kind, job, 0, n, "refits")["results"], kind)

    def _starts_for(self, own_points: bool, values: Floats) -> Floats:
        if not own_points or values.shape[1] < self.count or not self._warm_start:
            return self._starts
        return np.stack(np.broadcast_arrays(self._warm_start(values), *self._starts[1:]), axis=1)

    @cached_property
    def _starts(self) -> Floats:
        heights = self._maxima[:, LOG_LIKELIHOOD]
        starts = self._model.slots(self._maxima[heights > heights[0] - _RIVAL][:3])
        # Few values often favour a maximum that the fit lacks, and a flat start would never move.
        if self.count < 100 or self._uncorrelated or set(self.at_limit) - {"nugget"}:
            return np.vstack([starts, plain_start(self._model)])
        return starts

    @cached_property
    def _warm_start(self) -> WarmStart | None:
        return WarmStart(self._model, self._starts[0]) if suits(self._model) else None

    def _table(self) -> Table:
        fixed = self._model.options.fixed
        rows = [
            [name + " (fixed)" * (name in fixed), figure(value)]
            for name, value in self.parameters.items()
        ]
        kind = "restricted " * self._model.options.restricted + "log-likelihood"
        return Table(
            f"Fit to {self.count} values: {self.label}",
            [["", "value"], *rows, [kind, f"{self.log_likelihood:.3f}"]],
            self.notes,
        )


@dataclass(frozen=True, eq=False)
class _Bootstrap:
    field: Field
    points: Floats
    seed: int

    @cached_property
    def _sampler(self) -> FieldSampler:
        return self.field.sampler(self.points)

    def __call__(self, first: int, count: int, threads: int) -> tuple[Indices, Floats]:
        values = self._sampler.sample(count, seed=self.seed, first=first, threads=threads)
        return np.broadcast_to(np.arange(len(self.points)), values.shape), values


def _chosen(
    values: Floats, kept: int, size: int, seed: int, first: int, count: int, threads: int
) -> tuple[Indices, Floats]:
    """Sets of `size` rows: the first `kept`, and a random choice of the others."""
    keys = _streams.white_noise(_streams.stream(seed), first, count, len(values))
    keys[:, :kept] = -np.inf
    rows = np.sort(np.argpartition(keys, size - 1)[:, :size])
    return rows, values[rows]
