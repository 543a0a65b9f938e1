"""Bounds from simulated paths.

A pilot sample chooses each side's tilt c. Fresh paths then give the mean of exp(cF + G), which is
raised to a confidence limit: a rigorous one if F and G are bounded, and otherwise one that must
pass checks on the weights' tail.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from .. import _streams
from .._checks import Floats
from ..bounds.bound import bound
from ..bounds.case import SIGNS
from ..bounds.source import ENOUGH_SAMPLES, end_of
from ..bounds.tails import pareto_shape, tail_length
from ..bounds.tally import Tally
from ..dispatch.dispatcher import Dispatcher
from ..dispatch.fingerprint import fingerprint
from . import steps
from .measures import Measure
from .processes import SDE
from .result import End, PathBound, least_end
from .simulation import PathExperiment, Paths

# A discount is split where the chance of a later time has fallen to each of these.
_WINDOWS = (1.0, 0.85, 0.7, 0.55, 0.4, 0.28, 0.18, 0.1, 0.05, 0.02, 0.005, 0.0005, 0.0)
_FALLBACKS = (1.0, 0.7, 0.4, 0.15)
_HEAVY = 0.5
_UNCHECKABLE = (
    "The goal or the penalty has no known limit, so this is a checked estimate, and no "
    "guarantee: no sample can prove that the weights have a mean."
)
_UNRELIABLE = (
    "The {} side is unreliable, so it is set to the limit of the goal's range: a few paths "
    "carry its weights at every tilt, and the true bound may be infinite. Give a horizon, "
    "declare a support, lessen the doubt, or draw more paths."
)


class Tilt(NamedTuple):
    sign: int
    form: int
    size: float

    def logs(self, paths: Paths) -> Floats:
        values = paths.high if self.sign > 0 else paths.low
        return np.asarray(self.sign * self.size * values + paths.penalties[self.form])


@dataclass(frozen=True, eq=False)
class Weighing:
    """Tallies the goal, the unfinished paths, and each tilt's weights over exp of its shift."""

    experiment: PathExperiment
    shifts: dict[Tilt, float]
    step = 512

    @property
    def names(self) -> list[Any]:
        return ["values", "unfinished", *self.shifts]

    def tally(self, first: int, n: int, threads: int, progress: bool | None) -> dict[Any, Tally]:
        tallies = {key: Tally(independent=True) for key in self.names}
        for paths in self.experiment.run(first, n, threads, progress):
            tallies["values"].update(paths.values)
            tallies["unfinished"].update(paths.unfinished)
            for tilt, shift in self.shifts.items():
                # A weight this large fails every check.
                tallies[tilt].update(np.exp(np.minimum(tilt.logs(paths) - shift, 300)))
        return tallies


class _Verdict(NamedTuple):
    """K at one tilt: as sampled, and at its confidence limit."""

    estimate: float
    limit: float
    passes: bool
    size: float
    error: float
    tail: float


class _Piece:
    """A goal, or one window of a discounted one, which counts `weight` times."""

    def __init__(
        self,
        experiment: PathExperiment,
        weight: float,
        count: int,
        risk: float,
        threads: int,
        progress: bool | None,
    ) -> None:
        from scipy.special import ndtri

        self.experiment, self.weight, self.count, self._risk = experiment, weight, count, risk
        self.support, self._most_penalty = experiment.support, experiment.penalty_limit
        self._deviations = -float(ndtri(risk))
        trial = replace(experiment, seed=_streams.child(experiment.seed, 1))
        size = min(max(count // 5, 1000), 100_000)
        self.pilot, self._coarse = trial.paths(0, size, threads, progress), None
        if isinstance(experiment.process, SDE):
            self._coarse = steps.coarser(trial).paths(0, size, threads, progress)
        self.shifts: dict[Tilt, float] = {}
        self.tallies: dict[Any, Tally] = {}

    def is_bounded(self, sign: int) -> bool:
        return math.isfinite(end_of(self.support, sign) + self._most_penalty)

    def _extreme(self, tilt: Tilt) -> float:
        """The log weight of a path at the goal's limit, which the sample may have missed."""
        if math.isinf(end := end_of(self.support, tilt.sign)):
            return -math.inf
        usual = float(self.pilot.penalties[tilt.form].mean())
        penalty = self._most_penalty if self.is_bounded(tilt.sign) else usual
        return tilt.sign * tilt.size * end + penalty

    def _limit(self, mean: float, deviation: float, extreme: float) -> float:
        return (
            mean
            + self._deviations * deviation / math.sqrt(self.count)
            - math.log(self._risk) / self.count * max(extreme - mean, 0)
        )

    def forecast(self, tilt: Tilt) -> float:
        """The limit on K that the fresh paths should give; infinite if the pilot cannot tell."""
        logs = tilt.logs(self.pilot)
        top = max(float(logs.max()), extreme := self._extreme(tilt))
        weights = np.exp(logs - top)
        mean, deviation = float(weights.mean()), float(weights.std())
        if not self.is_bounded(tilt.sign):
            values = tilt.sign * self.pilot.values
            echoes = (
                extreme == -math.inf and weights[values == values.max()].sum() > weights.sum() / 2
            )
            if (
                echoes
                or not mean * mean * len(weights)
                > (mean * mean + deviation**2) * ENOUGH_SAMPLES / 2
            ):
                return math.inf
        return top + math.log(self._limit(mean, deviation, math.exp(extreme - top)))

    def seems_light(self, tilt: Tilt) -> bool:
        logs = np.sort(tilt.logs(self.pilot))[-1 - tail_length(len(self.pilot.values)) :]
        return self.is_bounded(tilt.sign) or pareto_shape(np.exp(logs - logs[-1])) < 0.9 * _HEAVY

    def request(self, tilt: Tilt) -> None:
        self.shifts[tilt] = max(self._extreme(tilt), float(tilt.logs(self.pilot).max()))

    def verdict(self, tilt: Tilt) -> _Verdict:
        tally, shift, count = self.tallies[tilt], self.shifts[tilt], self.count
        mean, deviation = max(tally.mean, 1e-300), math.sqrt(tally.variance)
        size, length = count / (1 + (deviation / mean) ** 2), tail_length(count)
        sample = bound(
            tally,
            kl=0.0,
            support=(0, 1) if self.is_bounded(tilt.sign) else None,
            confidence=1 - 2 * self._risk,
        )
        tail = pareto_shape(
            sample._source().ranks.value_at(1 - (np.arange(length, -1, -1) + 0.5) / count)[1]
        )
        if self.is_bounded(tilt.sign):
            limit, passes = sample.upper, True
        else:
            limit = self._limit(mean, deviation, math.exp(self._extreme(tilt) - shift))
            passes = (
                size >= ENOUGH_SAMPLES
                and tail + 1.3 * (1 + max(tail, 0)) / math.sqrt(length) < _HEAVY
            )
        return _Verdict(
            shift + math.log(mean),
            shift + math.log(limit) + self.step_error(tilt),
            passes,
            size,
            deviation / mean / math.sqrt(count),
            tail,
        )

    def step_error(self, tilt: Tilt) -> float:
        """Euler's error in K is about the change from a step twice as long."""
        if self._coarse is None:
            return 0.0
        logs = np.array([tilt.logs(self.pilot), tilt.logs(self._coarse)])
        top = max(float(logs.max()), self._extreme(tilt))
        fine, coarse = np.exp(logs - top)
        change = abs(float(np.mean(fine - coarse))) + float(np.std(fine - coarse)) / math.sqrt(
            len(fine)
        )
        return math.log1p(
            change / self._limit(float(fine.mean()), 0.0, math.exp(self._extreme(tilt) - top))
        )


def bound_sampled(
    experiment: PathExperiment,
    kl: float,
    count: int,
    step: float | None,
    confidence: float,
    dispatcher: Dispatcher,
) -> PathBound:
    threads, progress = dispatcher.threads, dispatcher.progress
    goal, risk = experiment.goal, (1 - confidence) / 2
    parts = [(experiment, 1.0, count)]
    if goal.discount is not None:
        mass, shares = Measure(goal.discount.rate, goal.discount.measure).mass, -np.diff(_WINDOWS)
        parts = [
            (
                replace(
                    experiment,
                    window=(_WINDOWS[k + 1], _WINDOWS[k]),
                    seed=_streams.child(experiment.seed, 2, k),
                ),
                mass * share,
                max(int(count * share), 1000),
            )
            for k, share in enumerate(shares.tolist())
        ]
        step = step or (
            steps.ready(parts[3][0], None, threads).step
            if isinstance(experiment.process, SDE)
            else None
        )
    pieces = [
        _Piece(steps.ready(each, step, threads), weight, size, risk / len(parts), threads, progress)
        for each, weight, size in parts
    ]

    groups = {sign: _groups(pieces, sign) for sign in SIGNS.values()}
    ladders = {sign: [_ladder(group, sign, kl) for group in groups[sign]] for sign in groups}
    for k, piece in enumerate(pieces):
        # Another processor may round the pilot differently, and so choose other tilts.
        key = f"{k} {fingerprint(list(piece.shifts.items()), piece.experiment.step)}"
        piece.tallies = dispatcher.tally(
            key, Weighing(piece.experiment, piece.shifts), 0, piece.count, "paths"
        )
    ends, reliable = zip(
        *(_end(pieces, groups[sign], ladders[sign], sign, kl) for sign in groups), strict=True
    )

    low, high = (sum(each.weight * each.support[side] for each in pieces) for side in (0, 1))
    guaranteed = all(
        piece.is_bounded(sign) for sign in groups for group in groups[sign] for piece in group
    )
    notes = [
        _UNRELIABLE.format(name) for name, good in zip(SIGNS, reliable, strict=True) if not good
    ]
    if unfinished := round(sum(each.tallies["unfinished"].mean * each.count for each in pieces)):
        notes.append(
            f"{unfinished:,} paths had not ended after {experiment.most_steps:,.0f} steps. Each "
            "counts at its worst on both sides; raise most_steps."
        )
    details: dict[str, float] = {"seed": experiment.seed}
    if isinstance(experiment.process, SDE):
        details["step"] = step = pieces[0].experiment.step
        notes.append(f"Each side is widened by the estimated error of the time step, {step:.3g}.")
    return PathBound(
        sum(each.weight * each.tallies["values"].mean for each in pieces),
        ends,
        (low, high),
        kl=kl,
        subject=goal.subject,
        notes=notes,
        caveats=[] if guaranteed else [_UNCHECKABLE],
        count=sum(each.count for each in pieces),
        confidence=confidence,
        reliable=reliable,
        details=details,
    )


def _groups(pieces: list[_Piece], sign: int) -> list[list[_Piece]]:
    """The pieces of a group share a tilt. A discount's endless last window is left to the goal's
    limit, where it has one."""
    discount = pieces[0].experiment.goal.discount
    if discount is not None and math.isfinite(end_of(pieces[-1].support, sign)):
        pieces = pieces[:-1]
    return [pieces] if discount is not None and discount.pooled else [[each] for each in pieces]


def _ladder(group: Sequence[_Piece], sign: int, kl: float) -> list[Tilt]:
    """The tilts to try on fresh paths, the best first."""
    pilot, bounded = group[0].pilot, all(each.is_bounded(sign) for each in group)
    if not all(
        np.isfinite(each.pilot.high if sign > 0 else each.pilot.low).all() for each in group
    ):
        return []
    spread = float(pilot.values.std()) or abs(float(pilot.values.mean())) or 1.0
    found = []
    for form in range(1 if any(each.is_bounded(sign) for each in group) else len(pilot.penalties)):

        def total(c: float, form: int = form) -> float:
            return sum(
                each.weight * (each.forecast(Tilt(sign, form, abs(c))) + kl) for each in group
            )

        size = least_end(total, sign, 0.3 / spread, (-1e4 / spread, 1e4 / spread), 0.01).tilt
        for _ in range(20 if size > 0 else 0):
            if all(each.seems_light(Tilt(sign, form, size)) for each in group):
                found.append((total(size) / size, Tilt(sign, form, size)))
                break
            size *= 0.8
    ladder = (
        [
            min(found)[1]._replace(size=min(found)[1].size * share)
            for share in _FALLBACKS[: 1 if bounded else None]
        ]
        if found
        else []
    )
    for piece in group:
        for tilt in ladder:
            piece.request(tilt)
    return ladder


def _end(
    pieces: list[_Piece],
    groups: list[list[_Piece]],
    ladders: list[list[Tilt]],
    sign: int,
    kl: float,
) -> tuple[End, bool]:
    ends = {piece: (piece.weight * sign * end_of(piece.support, sign),) * 2 for piece in pieces}
    reliable, used, tilts = True, [], []
    for group, ladder in zip(groups, ladders, strict=True):
        for tilt in ladder:
            verdicts = [piece.verdict(tilt) for piece in group]
            if all(each.passes for each in verdicts):
                for piece, each in zip(group, verdicts, strict=True):
                    low, high = (piece.weight * (value + kl) / tilt.size for value in each[:2])
                    ends[piece] = min(low, ends[piece][0]), min(high, ends[piece][0])
                    used.append(each._replace(error=piece.weight * each.error / tilt.size))
                tilts.append(tilt.size)
                break
        else:
            reliable = reliable and group[0].support[0] == group[0].support[1]
    estimate, limit = (sign * sum(each) for each in zip(*ends.values(), strict=True))
    size = min((each.size for each in used), default=0.0)
    tail = max((each.tail for each in used), default=math.nan)
    error = math.hypot(*(each.error for each in used)) if used else math.inf
    return End(
        limit, tilts[0] if len(tilts) == 1 else math.nan, estimate, size, error, tail
    ), reliable
