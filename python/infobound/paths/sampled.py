"""Bounds from simulated paths.

A pilot sample chooses each side's tilt c. Fresh paths then give the mean of exp(cF + G), which is
raised to a confidence limit: a rigorous one if F and G are bounded, and otherwise one that must
pass checks on the weights' tail.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .. import _streams
from ..bounds.case import SIGNS
from ..bounds.source import end_of
from ..dispatch.dispatcher import Dispatcher
from ..dispatch.fingerprint import fingerprint
from . import steps
from .measures import Measure
from .processes import SDE
from .result import End, PathBound, least_end
from .simulation import PathExperiment
from .weighing import Piece, Tilt, Weighing

# A discount is split where the chance of a later time has fallen to each of these.
_WINDOWS = (1.0, 0.85, 0.7, 0.55, 0.4, 0.28, 0.18, 0.1, 0.05, 0.02, 0.005, 0.0005, 0.0)
_FALLBACKS = (1.0, 0.7, 0.4, 0.15)
_UNCHECKABLE = (
    "The goal or the penalty has no known limit, so this is a checked estimate, and no "
    "guarantee: no sample can prove that the weights have a mean."
)
_UNRELIABLE = (
    "The {} side is unreliable, so it is set to the limit of the goal's range: a few paths "
    "carry its weights at every tilt, and the true bound may be infinite. Give a horizon, "
    "declare a support, lessen the doubt, or draw more paths."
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
        if step is None and isinstance(experiment.process, SDE):
            step = steps.ready(parts[3][0], None, threads).step
    pieces = [
        Piece(steps.ready(each, step, threads), weight, size, risk / len(parts), threads, progress)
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
            f"{unfinished:,} paths had not ended after {experiment.max_steps:,.0f} steps. Each "
            "counts at its worst on both sides; raise max_steps."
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


def _groups(pieces: list[Piece], sign: int) -> list[list[Piece]]:
    """The pieces of a group share a tilt. A discount's endless last window is left to the goal's
    limit, where it has one."""
    discount = pieces[0].experiment.goal.discount
    if discount is not None and math.isfinite(end_of(pieces[-1].support, sign)):
        pieces = pieces[:-1]
    return [pieces] if discount is not None and discount.pooled else [[each] for each in pieces]


def _ladder(group: Sequence[Piece], sign: int, kl: float) -> list[Tilt]:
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
    if not found:
        return []
    best = min(found)[1]
    shares = _FALLBACKS[:1] if bounded else _FALLBACKS
    ladder = [best._replace(size=best.size * share) for share in shares]
    for piece in group:
        for tilt in ladder:
            piece.request(tilt)
    return ladder


def _end(
    pieces: list[Piece],
    groups: list[list[Piece]],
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
    common = tilts[0] if len(tilts) == 1 else math.nan
    return End(limit, common, estimate, size, error, tail), reliable
