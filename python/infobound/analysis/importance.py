"""Importance sampling, with a proposal that the cross-entropy method finds."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _checks, _streams
from .._checks import Floats, Interval
from .._tables import Table
from ..bounds.estimator import Estimate, Estimator, Transform, mean_of, sum_of
from ..goals import Constant, Goal, Operation
from .proposal import Mixture, blend, fitted
from .quasi import summary
from .response import Response, sample_count

# So that no weight is above 10, this share of the samples is nominal. Another share is stretched.
_NOMINAL_SHARE, _WIDE_SHARE = 0.1, 0.2
_ELITE, _MOST_ROUNDS, _FINAL_ROUNDS, _MOST_WAYS = 0.2, 40, 2, 32
_LEAST_ROUND, _MOST_ROUND, _LEAST_ELITE = 400, 4000, 50
_STOPPED_SHORT = (
    "The search stopped short of a target, so that tail may be poorly sampled. The goal may be "
    "flat there, or out of reach; for a field, try more modes."
)


class _Target(NamedTuple):
    """The least of some outputs, times `sign`, is to pass `level`, at a chance below `rarity`."""

    columns: list[int]
    sign: int = 1
    level: float = 0.0
    rarity: float = 1.0


class Weighted(Estimator):
    """The result of `importance`.

    Attributes:
        values, weights: the goal in each sample, and its likelihood ratio.
        evaluations: of the model, with those that found the proposal.
        notes: on any target that the search did not reach.
    """

    _caveat = "The samples are weighted, so sampling error is judged from their standard error."

    def __init__(
        self,
        values: Floats,
        weights: Floats,
        support: Interval,
        seed: int,
        evaluations: int,
        notes: list[str],
        ends: Interval,
    ) -> None:
        self.values, self.weights = _checks.frozen(values), _checks.frozen(weights)
        self.seed, self.evaluations, self.notes, self._ends = seed, evaluations, notes, ends
        super().__init__(values, support)

    def _expect(self, function: Transform, jump: float) -> Estimate:
        # The weights have mean 1, so they serve as a control variate.
        found, excess = function(self.values), self.weights - 1
        terms, spread = found * self.weights, excess.var()
        if spread:
            terms -= ((terms - terms.mean()) * excess).mean() / spread * excess
        unseen = jump and jump * self._unseen(function, np.abs(found - terms.mean()) > jump / 2)
        return sum_of([mean_of(terms), Estimate(0.0, unseen)])

    def _unseen(self, function: Transform, rare: NDArray[np.bool_]) -> float:
        """The weight of one more sample with a step's rarer value: where that was seen, or else at
        the end toward which it lies."""
        if rare.any():
            return float(self.weights[rare].mean()) / self.count
        ends = np.array([0.0, 1.0] if self._is_binary else [-math.inf, math.inf])
        beyond = function(ends) != function(self.values[:1])
        return float(max(np.compress(beyond, self._ends), default=max(self._ends)))

    def _weight_at_end(self, sign: int) -> float:
        return self._ends[sign > 0]

    def _table(self) -> Table:
        unit = float(np.ptp(self.values)) or 1.0
        squares = self._expect(lambda x: ((x - self.mean) / unit) ** 2, 0.0).value
        title = f"{self.count:,} weighted samples (seed {self.seed})"
        return summary(self, title, unit * max(squares, 0) ** 0.5, self.evaluations)


def importance(
    model: Any,
    inputs: Any,
    n: int,
    seed: int | None = None,
    *,
    goal: Goal | None = None,
    above: float | None = None,
    below: float | None = None,
    kl: float | None = None,
    modes: int = 32,
    threads: int | None = None,
    progress: bool | None = None,
) -> Weighted:
    """Samples a goal's tails far more often than chance would, and weights them to match.

    The first arguments are as for `shapley`. Aim it with an event as the `goal`, or with any of
    `above`, `below` and `kl`. The search takes further evaluations, n / 8 or at least 400 for each
    factor of five or so in rarity.

    Args:
        above, below: thresholds that the goal rarely passes.
        kl: a large budget, whose bound rests on both of the goal's tails.
        modes: of a field. The proposal shifts this many Karhunen-Loeve modes.
    """
    goals, targets = _targets(goal, above, below, kl)
    n, seed = sample_count(n, _LEAST_ROUND // 2, 2), _streams.seed_or_fresh(seed)
    response = Response(model, inputs, goals, threads, modes=_checks.whole(modes, "modes"))
    if not (named := response.inputs.named):
        raise ValueError("importance sampling needs a Gaussian field, or some named inputs")

    search = _Search(response, seed, min(max(n // 8, 30 * named, _LEAST_ROUND), _MOST_ROUND))
    parts, notes = [(_NOMINAL_SHARE / (1 - _WIDE_SHARE), search.nominal)], list[str]()
    share = (1 - parts[0][0]) / len(targets)
    for target in targets:
        ladder, reached = search.climb(target)
        final = ladder[-_FINAL_ROUNDS:]
        parts += [(0.7 * share / len(final), each) for each in final]
        parts += [(0.3 * share / len(ladder), each) for each in ladder]
        notes += [_STOPPED_SHORT] * (not reached and not notes)
    _, outputs, weights = search.draw(blend(parts, _WIDE_SHARE), seed, n, progress)
    # Beyond the farthest few samples, another would weigh no more than they do. A target that was
    # not reached may lie anywhere.
    ends = []
    for sign in (-1, 1):
        scores = [search.scores(x, outputs) for x in targets if x.sign == sign]
        farthest = (np.argsort(x, kind="stable")[-5:] for x in scores or [sign * outputs[:, 0]])
        ends.append(max(weights[each].max() for each in farthest) / n)
    low, high = np.maximum(ends, len(notes) / n).tolist()
    support = response.model.supports[0]
    return Weighted(outputs[:, 0], weights, support, seed, search.evaluations, notes, (low, high))


def _targets(
    goal: Goal | None, above: float | None, below: float | None, kl: float | None
) -> tuple[list[Goal] | None, list[_Target]]:
    """The goals to evaluate, the user's first, and what to climb among them."""
    if isinstance(goal, Goal) and goal.is_event:
        if above is not None or below is not None:
            raise TypeError("an event is its own target; leave above= and below= out")
        ways = _ways(goal, 1)
        margins = list(dict.fromkeys(each for way in ways for each in way))
        targets = [_Target([1 + margins.index(each) for each in way]) for way in ways]
        slacks = [(sign * (x.right - x.left)).clip(-1e300, 1e300) for x, sign in margins]
        return [goal, *slacks], targets
    goals = None if goal is None else [goal]
    levels = {
        sign: sign * _checks.number(value, name)
        for sign, name, value in ((1, "above", above), (-1, "below", below))
        if value is not None
    }
    if kl is not None:
        if (size := _checks.positive(kl, "kl")) > 100:
            raise ValueError(f"importance sampling reaches budgets up to kl = 100, not {size:g}")
        rarity = math.exp(-size) / 100
        return goals, [_Target([0], sign, levels.get(sign, -math.inf), rarity) for sign in (1, -1)]
    if not levels:
        raise TypeError("importance needs a target: an event as its goal, or above=, below= or kl=")
    return goals, [_Target([0], sign, level) for sign, level in levels.items()]


def _ways(event: Goal, sign: int) -> list[list[tuple[Operation, int]]]:
    """Each way in which the event can happen (+1) or fail to (-1), as the comparisons that must
    all hold (+1) or fail (-1). One climb would follow only the nearest way."""
    assert isinstance(event, Operation)
    if event.name.startswith("less"):
        return [[(event, sign)]]
    if isinstance(event.left, Constant):
        return _ways(event.right, -sign)
    left, right = _ways(event.left, sign), _ways(event.right, sign)
    either = (event.name == "maximum") == (sign > 0)
    found = left + right if either else [a + b for a in left for b in right]
    _checks.whole(len(found), "the number of ways in which the event can happen", most=_MOST_WAYS)
    return found


class _Search:
    def __init__(self, response: Response, seed: int, size: int) -> None:
        self._response, self._seed, self._size, self.evaluations = response, seed, size, 0
        self.nominal = Mixture(np.zeros((1, response.inputs.named)), np.ones(1))
        self._first = self._round(self.nominal)
        # Comparisons in different units are put on one scale.
        low, high = np.quantile(self._first[1], [0.1, 0.9], axis=0, method="nearest")
        self._scales = np.where((low < high) & (high - low < 1e299), high - low, 1.0)

    def draw(
        self, proposal: Mixture, seed: int, n: int, progress: bool | None
    ) -> tuple[Floats, Floats, Floats]:
        """The first few samples' named normals; and every sample's outputs and weight."""
        law, random, parts = self._response.inputs, np.random.default_rng(seed), []
        for first, count in law.pieces(n, progress, 1 + len(proposal.shares) // law.dimension):
            normals = law.normals(seed, first, count)
            weights = proposal.shift(normals, random)
            kept = normals[: max(self._size - first, 0), : law.named].copy()
            parts.append((kept, self._response.at(normals), weights))
        self.evaluations += n
        named, outputs, weights = map(np.concatenate, zip(*parts, strict=True))
        return named, outputs, weights

    def scores(self, target: _Target, outputs: Floats) -> Floats:
        scales = self._scales[target.columns] if len(target.columns) > 1 else 1.0
        with np.errstate(over="ignore"):
            return np.asarray((target.sign * outputs[:, target.columns] / scales).min(axis=1))

    def climb(self, target: _Target) -> tuple[list[Mixture], bool]:
        """Proposals for ever rarer parts of one tail, and whether the last reached the target."""
        ladder: list[Mixture] = []
        latest, random = self._first, np.random.default_rng([self._seed, 1])
        pool, best, stalls, arrivals = [each[:0] for each in latest], (-math.inf, 0), 0, 0
        while True:
            # Earlier rounds' best samples stay, so that a region once seen is not forgotten.
            pool = list(map(np.concatenate, zip(pool, latest, strict=True)))
            scores, pooled = self.scores(target, latest[1]), self.scores(target, pool[1])
            if not arrivals:
                threshold = float(np.quantile(scores, 1 - _ELITE, method="lower"))
                rare = (latest[2] * (scores >= threshold)).mean() <= target.rarity
                arrivals = int(rare and (pooled > target.level).sum() >= _LEAST_ELITE)
                threshold = target.level if arrivals and target.rarity == 1 else threshold
            else:
                arrivals += 1
            # A goal that moves in steps stays on one until enough samples have reached the next.
            elite = pooled > threshold
            progress = threshold, int(elite.sum())
            if progress[1] < _LEAST_ELITE:
                elite = pooled >= threshold
            # The pool is kept to one round's size: those past the threshold, and then the latest.
            kept = np.flatnonzero(elite)[np.argsort(pooled[elite] > threshold, kind="stable")]
            pool = [each[kept[-self._size :]] for each in pool]
            ladder.append(fitted(pool[0], pool[2], random))
            stalls, best = (stalls + 1) * (progress <= best and not arrivals), max(progress, best)
            if arrivals > _FINAL_ROUNDS or stalls == 4 or len(ladder) == _MOST_ROUNDS:
                return ladder, bool(arrivals)
            latest = self._round(ladder[-1]._replace(wide=_WIDE_SHARE))

    def _round(self, proposal: Mixture) -> tuple[Floats, Floats, Floats]:
        return self.draw(proposal, _streams.child(self._seed, self.evaluations), self._size, False)
