"""Importance sampling, with a proposal that the cross-entropy method finds."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from .. import _checks, _core, _streams
from .._checks import Floats, Interval
from .._tables import Table
from ..bounds.estimator import Estimate, Estimator, Transform, mean_of, sum_of
from ..goals import Constant, Goal, Operation, combine
from .quasi import summary
from .response import Response, sample_count

# This share of the samples is nominal, so no weight is above its reciprocal.
_NOMINAL_SHARE = 0.1
_ELITE, _COMPONENTS, _MOST_ROUNDS = 0.15, 8, 40
_LEAST_ROUND, _MOST_ROUND = 200, 4000


class Mixture(NamedTuple):
    """Of unit Gaussians in the named inputs' normals."""

    centres: Floats
    shares: Floats

    def shift(self, normals: Floats, random: np.random.Generator) -> Floats:
        """Moves nominal normals to this law, and returns their likelihood ratios."""
        named = normals[:, : self.centres.shape[1]]
        named += self.centres[random.choice(len(self.shares), len(normals), p=self.shares)]
        logs = _core.product(named, self.centres) - (self.centres**2).sum(axis=1) / 2
        top = logs.max(axis=1, keepdims=True)
        return np.asarray(np.exp(-top[:, 0]) / (np.exp(logs - top) * self.shares).sum(axis=1))


def _blend(*parts: tuple[float, Mixture]) -> Mixture:
    shares = np.concatenate([weight * each.shares for weight, each in parts])
    return Mixture(np.vstack([each.centres for _, each in parts]), shares / shares.sum())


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
        unseen = 0.0
        if jump:
            # The rarer outcome may have been missed once, where it was seen or at the far end.
            rare = found == (terms.mean() < 0.5)
            unseen = (
                float(self.weights[rare].mean()) / self.count if rare.any() else max(self._ends)
            )
            if not rare.any():
                beyond = function(np.array([-math.inf, math.inf])) != found[0]
                if self._is_binary:
                    beyond = np.array([found[0] == 1, found[0] == 0])
                unseen = max(np.compress(beyond, self._ends), default=unseen)
        return sum_of([mean_of(terms), Estimate(0.0, jump * unseen)])

    def _weight_at_end(self, sign: int) -> float:
        return self._ends[sign > 0]

    def _table(self) -> Table:
        variance = self._expect(lambda x: (x - self.mean) ** 2, 0.0).value
        title = f"{self.count:,} weighted samples (seed {self.seed})"
        return summary(self, title, variance, self.evaluations)._replace(notes=self.notes)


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
    `above`, `below` and `kl`. The search takes further evaluations, about n / 8 for each factor of
    ten in rarity.

    Args:
        above, below: thresholds that the goal rarely passes.
        kl: a large budget, whose bound rests on both of the goal's tails.
        modes: of a field. The proposal shifts this many Karhunen-Loeve modes.
    """
    is_event = isinstance(goal, Goal) and goal.is_event
    targets = _targets(is_event, above, below, kl)
    n, seed = sample_count(n, _LEAST_ROUND, 2), _streams.seed_or_fresh(seed)
    goals = (
        None if goal is None else [goal, _margin(goal).clip(-1e300, 1e300)] if is_event else [goal]
    )
    response = Response(model, inputs, goals, threads, modes=_checks.whole(modes, "modes"))
    if not response.inputs.named:
        raise ValueError("importance sampling needs a Gaussian field, or some named inputs")

    search = _Search(
        response, seed, min(max(n // 8, 15 * response.inputs.named, _LEAST_ROUND), _MOST_ROUND)
    )
    parts, notes = [(_NOMINAL_SHARE, search.nominal)], []
    for sign, (level, rarity) in targets.items():
        ladder, reached = search.climb(sign, level, rarity)
        share = (1 - _NOMINAL_SHARE) / len(targets)
        parts += [(share / 2, ladder[-1]), *((share / 2 / len(ladder), each) for each in ladder)]
        if not reached:
            notes.append(
                f"The search stopped short of the {'upper' if sign > 0 else 'lower'} target, so "
                "that tail may be poorly sampled. The goal may be flat there, or out of reach; for "
                "a field, try more modes."
            )
    proposal, random = _blend(*parts), np.random.default_rng(_streams.child(seed, 0))
    outputs, weights = search.draw(proposal, seed, n, random, progress)[1:]
    # Beyond the farthest few samples, another would weigh no more than they do.
    order = np.argsort(outputs[:, -1], kind="stable")
    low, high = (float(weights[each].max()) / n for each in (order[:5], order[-5:]))
    support = response.model.supports[0]
    return Weighted(outputs[:, 0], weights, support, seed, search.evaluations, notes, (low, high))


def _targets(
    is_event: bool, above: float | None, below: float | None, kl: float | None
) -> dict[int, Interval]:
    """By sign: a level of sign * goal to reach, and a probability to fall below."""
    if is_event:
        if above is not None or below is not None:
            raise TypeError("an event is its own target; leave above= and below= out")
        return {1: (0.0, 1.0)}
    levels = {
        sign: sign * _checks.number(value, name)
        for sign, name, value in ((1, "above", above), (-1, "below", below))
        if value is not None
    }
    if kl is not None:
        if (size := _checks.positive(kl, "kl")) > 100:
            raise ValueError(f"importance sampling reaches budgets up to kl = 100, not {size:g}")
        return {sign: (levels.get(sign, -math.inf), math.exp(-size) / 100) for sign in (1, -1)}
    if not levels:
        raise TypeError("importance needs a target: an event as its goal, or above=, below= or kl=")
    return {sign: (level, 1.0) for sign, level in levels.items()}


def _margin(event: Goal) -> Goal:
    """A number that is positive where the event happens, and grows as it comes nearer."""
    assert isinstance(event, Operation)
    if event.name.startswith("less"):
        return event.right - event.left
    if isinstance(event.left, Constant):
        return -_margin(event.right)
    return combine(event.name, _margin(event.left), _margin(event.right))


class _Search:
    def __init__(self, response: Response, seed: int, size: int) -> None:
        self._response, self._seed, self._size, self.evaluations = response, seed, size, 0
        self.nominal = Mixture(np.zeros((1, response.inputs.named)), np.ones(1))

    def draw(
        self,
        proposal: Mixture,
        seed: int,
        n: int,
        random: np.random.Generator,
        progress: bool | None,
    ) -> tuple[Floats, Floats, Floats]:
        """The first few samples' named normals; and every sample's outputs and weight."""
        law, parts = self._response.inputs, []
        for first, count in law.pieces(n, progress):
            normals = law.normals(seed, first, count)
            weights = proposal.shift(normals, random)
            kept = normals[: max(self._size - first, 0), : law.named].copy()
            parts.append((kept, self._response.at(normals), weights))
        self.evaluations += n
        named, outputs, weights = map(np.concatenate, zip(*parts, strict=True))
        return named, outputs, weights

    def climb(self, sign: int, level: float, rarity: float) -> tuple[list[Mixture], bool]:
        """Proposals for ever rarer parts of one tail, and whether the last reached the target."""
        ladder, highest, stalls = [self.nominal], -math.inf, 0
        for step in range(_MOST_ROUNDS):
            seed = _streams.child(self._seed, 2 + sign, step)
            random = np.random.default_rng(seed)
            normals, outputs, weights = self.draw(ladder[-1], seed, self._size, random, False)
            scores = sign * outputs[:, -1]
            threshold = float(np.quantile(scores, 1 - _ELITE, method="higher"))
            reached = threshold >= level and (weights * (scores >= threshold)).mean() <= rarity
            if reached and rarity == 1:
                threshold = level
            elite = scores > threshold if (scores > threshold).sum() >= 5 else scores >= threshold
            ladder.append(_fitted(normals[elite], weights[elite], random))
            stalls, highest = (stalls + 1) * (threshold <= highest), max(highest, threshold)
            if reached or stalls == 3:
                break
        return ladder[1:], bool(reached)


def _fitted(points: Floats, weights: Floats, random: np.random.Generator) -> Mixture:
    """The mixture with the best penalised likelihood. Separate regions keep separate centres."""
    # Clipping the weights keeps a few samples from deciding the next proposal.
    weights = np.minimum(
        weights, np.sort(weights)[-min(len(weights), int(len(weights) ** 0.5) + 1)]
    )
    weights = weights / weights.sum()
    worth = 1 / (weights**2).sum()
    centres = (weights[:, None] * points).sum(axis=0, keepdims=True)
    best, least = Mixture(centres, np.ones(1)), math.inf
    for _ in range(_COMPONENTS):
        shares = np.full(len(centres), 1 / len(centres))
        for _ in range(15):
            logs = _core.product(points, centres) - (centres**2).sum(axis=1) / 2 + np.log(shares)
            top = logs.max(axis=1, keepdims=True)
            belonging = np.exp(logs - top)
            totals = belonging.sum(axis=1, keepdims=True)
            belonging *= weights[:, None] / totals
            shares = belonging.sum(axis=0) + 1e-12
            centres = _core.product(belonging.T, points.T) / shares[:, None]
        noise = (belonging**2).sum(axis=0)[:, None] / shares[:, None] ** 2
        shrunk = np.array(list(map(_shrunk, centres, noise[:, 0].tolist())))
        fits = (top + np.log(totals))[:, 0]
        score = -2 * worth * (weights * fits).sum() + 2 * (centres.size + len(centres))
        if score < least:
            # No region gets so few samples that it could be lost.
            floored = shares + 0.25 / len(shares)
            best, least = Mixture(shrunk, floored / floored.sum()), score
        distances = (points**2).sum(axis=1) - 2 * (logs - np.log(shares)).max(axis=1)
        chances = weights * np.maximum(distances, 1e-9) ** 2
        centres = np.vstack(
            [centres, points[random.choice(len(points), p=chances / chances.sum())]]
        )
    return best


def _shrunk(centre: Floats, noise: float) -> Floats:
    """A shift that is only noise adds to the weights' variance. Of shrinking every coordinate
    alike, and dropping the small ones, this takes what Stein's estimate of the risk prefers."""
    squares = centre**2 / max(noise, 1e-300) + 1e-300
    kept = max(1 - max(len(centre) - 2, 0) / squares.sum(), 0)
    choices = [(np.full(len(centre), kept), kept * len(centre) + 2 * (1 - kept) * (kept > 0))]
    for cut in (1.0, 2.0, 4.0, 8.0):
        ratios = cut / np.maximum(squares, cut)
        choices.append((1 - ratios, ((1 + ratios) * (ratios < 1)).sum()))
    factors = min(choices, key=lambda x: ((1 - x[0]) ** 2 * squares).sum() + 2 * x[1])[0]
    return np.asarray(centre * factors)
