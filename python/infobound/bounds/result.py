"""The result of `bound`, and the further questions that it answers."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .. import _checks
from .._checks import Floats, Indices, Interval
from .._tables import Table, Tabular
from . import wording
from .band import Band, band
from .budgets import Scale
from .case import SIGNS, Case, least_budget
from .estimator import open_interval
from .moments import linear_shift
from .source import Source


class LeastBudget(NamedTuple):
    """No model within `guaranteed` passes the limit. `estimate` leaves sampling error out."""

    guaranteed: float
    estimate: float


def quantile_levels(level: ArrayLike) -> Floats:
    levels = _checks.floats(level, "the quantile's level")
    if not levels.size:
        raise ValueError("the quantile's level is empty; give at least one number")
    for each in levels.flat:
        _checks.fraction(each, "a quantile's level")
    return levels


class Bound(Tabular):
    """Limits on one number, such as a goal's mean, over every model within a budget.

    Each figure is a float, or an array with the budget's shape; index the bound to pick one
    budget. Pairs are (lower side, upper side).
    """

    __slots__ = ("_cases", "_confidence", "_scale", "_shape")

    def __init__(
        self, cases: list[Case], shape: tuple[int, ...], scale: Scale, confidence: float
    ) -> None:
        self._cases, self._shape, self._scale, self._confidence = cases, shape, scale, confidence

    @property
    def nominal(self) -> Any:
        """The value under the nominal model. It is an array only for several quantiles."""
        if len({case.source for case in self._cases}) == 1:
            return self._cases[0].source.nominal
        return self._each(lambda case: case.source.nominal)

    @property
    def lower(self) -> Any:
        """The least value within the budget, sampling error included."""
        return self._each(lambda case: case.lower.limit)

    @property
    def upper(self) -> Any:
        """The greatest value within the budget, sampling error included."""
        return self._each(lambda case: case.upper.limit)

    @property
    def estimate(self) -> tuple[Any, Any]:
        """The bounds with the sample in place of the model. They err on the narrow side."""
        return self._pair(lambda case, sign: case.side(sign).estimate)

    @property
    def budget(self) -> Any:
        """As it was stated, in the measure that `divergence` names."""
        return self._each(lambda case: case.stated)

    @property
    def subject(self) -> str:
        """What is bounded, such as "mean" or "0.9 quantile"."""
        return wording.subject(self._cases)

    @property
    def divergence(self) -> str:
        return self._scale.label

    @property
    def confidence(self) -> float:
        """The chance that `lower` and `upper` both hold, for all the budgets of a mean at once."""
        return self._confidence

    @property
    def support(self) -> Interval:
        return self._cases[0].source.support

    @property
    def count(self) -> int | None:
        """The number of samples, or None for a law that is known exactly."""
        return self._cases[0].source.count

    @property
    def approximate(self) -> bool:
        """Whether the confidence is only approximate; `notes` says why."""
        return bool(self._cases[0].source.caveats)

    @property
    def notes(self) -> list[str]:
        """Whatever weakens the result, and what to do about it."""
        return wording.notes(self._cases, self._scale)

    @property
    def tilt(self) -> tuple[Any, Any]:
        """The c for which the worst case weights the nominal law by exp(c * goal)."""
        return self._pair(lambda case, sign: sign * case.side(sign).tilt)

    @property
    def effective_sample_size(self) -> tuple[Any, Any]:
        """How many samples each estimate rests on. For a mean, trust it from about 100."""
        return self._pair(lambda case, sign: case.precision(sign).effective_size)

    @property
    def standard_error(self) -> tuple[Any, Any]:
        """Of each estimate."""
        return self._pair(lambda case, sign: case.precision(sign).standard_error)

    @property
    def samples_needed(self) -> tuple[Any, Any]:
        """A least count of samples that would resolve each estimate; zero if it is resolved."""
        return self._pair(lambda case, sign: case.precision(sign).needed)

    @property
    def tail_index(self) -> tuple[Any, Any]:
        """The Pareto shape of each side's weights. Above 0.5, the estimate is unreliable."""
        return self._pair(Case.tail_index)

    @property
    def linearised(self) -> tuple[Any, Any]:
        """The small-budget approximation, nominal -/+ sqrt(2 kl variance). It is not a bound."""
        return self._pair(
            lambda case, sign: (
                case.source.nominal + sign * linear_shift(case.source.deviation(), case.budget)
            )
        )

    def quantile(self, level: ArrayLike) -> Bound:
        """A bound on a quantile, such as 0.9 for the value that the goal stays below 90% of the
        time. It needs no support. The axes of several levels follow the budget's."""
        levels, source = quantile_levels(level), self._source()
        return self._derive([source.quantile(q) for q in levels.ravel().tolist()], levels.shape)

    def probability(self, *, above: float | None = None, below: float | None = None) -> Bound:
        """A bound on the probability that above < goal < below. Give either or both."""
        interval = open_interval(above, below)
        return self._derive([self._source().event(*interval)], ())

    def cdf(self, thresholds: ArrayLike | None = None) -> Band:
        """A band on the distribution function; by default, across the nominal law's range."""
        source = self._source()
        places = (
            source.thresholds() if thresholds is None else _checks.finite(thresholds, "thresholds")
        )
        basis = wording.basis(source, self._confidence)
        return band(self._cases, self._shape, places, self._scale, basis)

    def least_budget(self, limit: float) -> LeastBudget:
        """The reverse question: the least budget with which some model passes `limit`."""
        limit, source = _checks.number(limit, "limit"), self._source()
        return LeastBudget(
            *(
                least_budget(source, limit, self._scale, self._cases[0].risk, guaranteed=guaranteed)
                for guaranteed in (True, False)
            )
        )

    def weights(self, side: str = "upper", values: ArrayLike | None = None) -> Floats:
        """The worst-case model that attains one side's estimate, as weights that sum to one.

        They are on the bounded samples, or on `values`, other nominal draws of the goal.
        """
        draws, prior = (
            self._source().draws() if values is None else (_checks.finite(values, "values"), None)
        )
        logs = self._log_weights(side, draws)
        if not np.isfinite(logs).any():
            raise ValueError("the worst case gives no weight to any of these values; draw more")
        weights = np.exp(logs - logs.max()) * (1 if prior is None else prior)
        return np.asarray(weights / weights.sum())

    def __getitem__(self, index: Any) -> Bound:
        chosen = self._chosen(index)
        return Bound(
            [self._cases[i] for i in chosen.flat], chosen.shape, self._scale, self._confidence
        )

    def _chosen(self, index: Any) -> Indices:
        if not self._shape:
            raise TypeError("this bound has one budget; read its lower, upper or estimate")
        chosen = np.asarray(np.arange(len(self._cases)).reshape(self._shape)[index])
        if not chosen.size:
            raise IndexError("that index selects no budget")
        return chosen

    def _log_weights(self, side: str, values: Floats) -> Floats:
        sign = SIGNS[_checks.choice(side, "side", SIGNS)]
        if len(self._cases) > 1:
            raise ValueError("each budget has its own worst case; pick one first, as in bound[0]")
        (case,) = self._cases
        return case.source.log_weights(values, sign, case.budget, case.side(sign))

    def _source(self) -> Source:
        if len({case.source for case in self._cases}) > 1:
            raise ValueError("this bound holds several quantiles; pick one first, as in bound[0]")
        return self._cases[0].source

    def _derive(self, sources: list[Source], shape: tuple[int, ...]) -> Bound:
        cases = [
            Case.solve(source, case.stated, self._scale, case.risk)
            for case in self._cases
            for source in sources
        ]
        return Bound(cases, self._shape + shape, self._scale, self._confidence)

    def _each(self, figure: Callable[[Case], float]) -> Any:
        if not self._shape:
            return float(figure(self._cases[0]))
        return np.reshape([figure(case) for case in self._cases], self._shape)

    def _pair(self, figure: Callable[[Case, int], float]) -> tuple[Any, Any]:
        return self._each(lambda case: figure(case, -1)), self._each(lambda case: figure(case, 1))

    def _table(self) -> Table:
        return wording.table(self._cases, self._scale, self._confidence)


class Bounds(Tabular, Mapping[Hashable, Bound]):
    """A `Bound` for each of several goals. Each holds at the confidence on its own."""

    def __init__(self, bounds: dict[Hashable, Bound]) -> None:
        self._bounds = bounds

    def __getitem__(self, name: Hashable) -> Bound:
        return self._bounds[name]

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._bounds)

    def __len__(self) -> int:
        return len(self._bounds)

    def _table(self) -> Table:
        rows = [["goal", "budget", *wording.ROW_HEADING]]
        named: dict[str, list[str]] = {}
        for name, bound in self.items():
            rows += [[str(name), f"{case.stated:.4g}", *wording.row(case)] for case in bound._cases]
            for note in bound.notes:
                named.setdefault(note, []).append(str(name))
        first = next(iter(self.values()))
        bases = {wording.basis(each._source(), each.confidence) for each in self.values()}
        title = f"The mean of each goal under any model within a {first.divergence} budget"
        notes = [f"{', '.join(names)}: {note}" for note, names in named.items()]
        return Table(f"{title}\n({'; '.join(sorted(bases))})", rows, notes)
