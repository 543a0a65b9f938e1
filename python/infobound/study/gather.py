"""Decides how many samples a study needs, and gathers each goal's evidence."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from .. import _checks, _memory
from .alternatives import Group
from .evidence import Evidence, Outcomes, Statistic
from .runs import DRIVER, Runner, Values
from .verdict import Limit

# A lone alternative's error is not averaged with any other's, so it gets this many times more.
_ALONE = 8
# A rare event is sampled until the nominal model, and the farthest alternative, see it this often.
_NOMINAL_HITS, _ALTERNATIVE_HITS = 100, 20
# Samples grow at most this many times, and beyond twice only within this many cell solves.
_MOST_GROWTH, _MOST_WORK = 8, 4e9


class Effort(NamedTuple):
    n: int
    refits: int
    n_each: int
    risk: float

    @classmethod
    def checked(cls, n: int, refits: int, each: int, confidence: float, goals: int) -> Effort:
        each = _checks.whole(each, "the number of samples of each alternative", 50, 10**5)
        n = _checks.whole(n, "the number of samples", 100, 10**8)
        refits = _checks.whole(refits, "refits", 20, 10**4)
        if not 0.5 <= _checks.fraction(confidence, "confidence") <= 0.999:
            raise ValueError(f"a study's confidence must be from 0.5 to 0.999, not {confidence:g}")
        risk = (1 - confidence) / 2
        stored = goals * (n + refits * each + 10 / risk * each) + 50 / risk * each
        _memory.require(16 * stored, math.inf, "keeping this study's samples")
        return cls(max(n, each), refits, each, risk)


def gather(
    runner: Runner, groups: Sequence[Group], effort: Effort, limits: Mapping[str, Limit]
) -> tuple[dict[str, Evidence], list[str]]:
    """Each goal's evidence, and notes on the finer mesh."""
    goals, supports = runner.nominal.goals, runner.supports(groups)
    counts = [g.size or effort.n_each * (_ALONE if len(g.fields) == 1 else 1) for g in groups]
    nominal = runner.run_nominal(0, effort.n)
    # The user's own come last, and run first, so that a mistake in one shows early.
    others = runner.run_groups(groups[::-1], [range(n) for n in counts[::-1]])[::-1]

    def evidence(name: str, finer: Values) -> Evidence:
        outcomes = (
            Outcomes(g.name, g.tails, _checks.frozen(v[name]))
            for g, v in zip(groups, others, strict=True)
        )
        return Evidence(
            _checks.frozen(nominal[name]),
            supports[name],
            goals[name].is_event,
            tuple(outcomes),
            finer.get(name),
            nominal.get((name, DRIVER)),
            effort.risk,
        )

    rarities = [_rarity(evidence(name, {}), limits.get(name)) for name in goals]
    solves = effort.n + sum(n * len(g.fields) for n, g in zip(counts, groups, strict=True))
    most = min(max(int(_MOST_WORK / solves / runner.nominal.flow.grid.cells), 2), _MOST_GROWTH)
    rarest_nominal, rarest_farthest = map(min, zip(*rarities, strict=True))
    more = _growth(rarest_farthest * effort.n_each / _ALTERNATIVE_HITS, most)
    if more > 1:
        further = [range(n, n if g.size else more * n) for n, g in zip(counts, groups, strict=True)]
        others = list(map(_joined, others, runner.run_groups(groups, further), strict=True))
    total = effort.n * _growth(rarest_nominal * effort.n / _NOMINAL_HITS, 2 * most)
    if (total := max(total, more * effort.n_each)) > effort.n:
        nominal = _joined(nominal, runner.run_nominal(effort.n, total - effort.n))
    finer, notes = runner.run_finer(more * effort.n_each)
    return {name: evidence(name, finer) for name in goals}, notes


def _rarity(evidence: Evidence, limit: Limit | None) -> tuple[float, float]:
    """The chance of the rarest outcome that matters: nominal, and in the farthest alternative."""
    if evidence.support[0] == evidence.support[1]:
        return 1.0, 1.0
    if not evidence.is_event:
        level = 0.5 if limit is None or limit.level is None else limit.level
        return (min(level, 1 - level),) * 2
    share = float(evidence.nominal.mean())
    sign = 1 if share < 0.5 else -1
    farthest = evidence.reach(Statistic(), sign).estimate
    return min(share, 1 - share), farthest if sign > 0 else 1 - farthest


def _growth(share_of_wanted: float, most: int) -> int:
    return most if share_of_wanted * most <= 1 else math.ceil(1 / share_of_wanted)


def _joined(first: Values, second: Values) -> Values:
    return {name: np.concatenate([first[name], second[name]], axis=-1) for name in first}
