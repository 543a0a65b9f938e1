"""Bounds on listed states, without sampling."""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import rel_entr

from .. import _checks
from .._checks import Floats, Interval
from ..bounds.source import clip
from .chains import Chain
from .evolution import Evolution
from .general import Convex, integrated_end
from .goals import Plain
from .listed import Form, Listed
from .measures import Measure
from .penalties import penalties
from .result import End, PathBound, holding, least_end, widest
from .tilted import Hitting, Horizon, LongRun, log_sum

# Beyond this many states each K is costly, so the search for c ends sooner. That can only widen a
# bound: on small random chains, by up to about 2e-6 of its width.
_LARGE, _SLACK = 2000, 2e-3
FORBIDDEN = (
    "The alternative makes a move that the baseline forbids, so its relative entropy is infinite. "
    "Give that move a small rate in the baseline."
)


class Solved(NamedTuple):
    nominal: float
    ends: list[End]
    support: Interval


def bound_chain(chain: Chain, doubt: object, goal: Plain, kl: float) -> PathBound:
    if chain._in_steps and goal.horizon < math.inf:
        _checks.whole(goal.horizon, "the horizon, in steps,")
    stopped = np.zeros(chain.states, bool)
    terminal = chain._by_state(goal.terminal, "the terminal reward")
    for target, prize in zip(goal.targets, goal.prizes, strict=True):
        fresh = chain._mask(target) & ~stopped
        stopped, terminal = stopped | fresh, terminal + prize * fresh
    running, forms = chain._by_state(goal.running, "the running reward"), penalties(chain, doubt)
    listed = Listed(
        chain.moves, chain._in_steps, chain.start, running, terminal[:, None], stopped, forms, goal
    )
    if isinstance(other := getattr(doubt, "process", None), Chain) and not goal.is_long_run:
        if other.start[chain.start == 0].any():
            raise ValueError(
                "the alternative can start where the baseline cannot; give both the same start"
            )
        kl += float(rel_entr(other.start, chain.start).sum().clip(0))
    nominal, ends, support = solve(listed, kl)
    notes, details = [], {"penalty": np.where(stopped, 0.0, forms[-1].rate)}
    forbidden = np.isinf(forms[0].rate) & ~stopped
    if listed.is_forbidden or (forbidden.any() and listed.has_lost_states):
        # It may then visit any state, and never stop.
        support = _support(
            goal,
            np.append(running, 0.0) if goal.targets else running,
            np.append(terminal, 0.0) if goal.horizon == math.inf else terminal,
            chain._in_steps,
        )
        ends, notes = widest(support), [FORBIDDEN]
    return PathBound(
        nominal, ends, support, kl=kl, subject=goal.subject, notes=notes, details=details
    )


def solve(listed: Listed, kl: float, guesses: Interval | None = None, slack: float = 0.0) -> Solved:
    """`kl` is finite. `guesses` are tilts from which to search."""
    goal = listed.goal
    support = _support(goal, listed.running, listed.terminal, listed.in_steps)
    if goal.discount is not None:
        return _discounted(listed, kl, support)
    kind = LongRun if goal.is_long_run else Horizon if goal.horizon < math.inf else Hitting
    problem, kl = kind(listed), 0.0 if goal.is_long_run else kl
    margin = 1e-6 * abs(problem.nominal)
    if not goal.declared[0] - margin <= problem.nominal <= goal.declared[1] + margin:
        raise ValueError(
            f"the baseline's mean, {problem.nominal:g}, "
            "lies outside the declared support; widen that"
        )
    nominal = clip(problem.nominal, support)
    if support[0] == support[1] or not (listed.doubted or kl):
        return Solved(nominal, [End(nominal, 0.0)] * 2, support)
    slack = max(slack, _SLACK * (len(listed.start) > _LARGE or problem.is_slow))
    ends = widest(support)
    convexes = [_plus(problem.convex(form), kl) for form in listed.forms]
    for side, sign in enumerate((-1, 1)):
        guess = guesses[side] if guesses else problem.guess
        domain = -problem.most_tilt, problem.most_tilt
        for convex in convexes:
            best = ends[side]
            with np.errstate(all="ignore"):
                if (
                    slack
                    and best.tilt > 0
                    and not convex(sign * best.tilt) / best.tilt < sign * best.limit
                ):
                    continue
            found = least_end(convex, sign, best.tilt if best.tilt > 0 else guess, domain, slack)
            ends[side] = min(best, found, key=lambda end, sign=sign: sign * end.limit)  # type: ignore[misc]
    return Solved(nominal, holding(nominal, ends), support)


def _plus(convex: Convex, constant: float) -> Convex:
    return cache(lambda c: convex(c) + constant)


def _support(goal: Plain, running: Floats, terminal: Floats, in_steps: bool) -> Interval:
    rates = float(running.min()), float(running.max())
    if goal.discount is not None:
        mass = Measure(goal.discount.rate, goal.discount.measure, in_steps=in_steps).mass
        return mass * rates[0], mass * rates[1]
    if goal.is_long_run:
        return rates
    return goal.support(rates, (float(terminal.min()), float(terminal.max())))


def _discounted(listed: Listed, kl: float, support: Interval) -> Solved:
    """The reward at each time has its own law, whatever c is."""
    discount = listed.goal.discount
    assert discount is not None
    measure = Measure(discount.rate, discount.measure, in_steps=listed.in_steps)
    nodes = measure.nodes(1 / 12 if len(listed.start) > _LARGE else 1 / 32, 1e-13)
    order = np.argsort(listed.running, kind="stable")
    values, firsts = np.unique(listed.running[order], return_index=True)
    rates = float(values[0]), float(values[-1])

    def laws(form: Form) -> list[Floats]:
        """At each time, the log of the mass on each value."""
        longest, flat = float(nodes.times[-1]), np.zeros(len(order))
        near, _ = listed.near(form, longest, flat, -600.0)
        count = len(near.diagonal)
        evolution = Evolution(*near, listed.in_steps, longest, len(nodes.times))
        evolution.check_cost()
        masses, total, found = listed.start[:count], 0.0, []
        for time, leg in zip(
            nodes.times.tolist(), np.diff(nodes.times, prepend=0).tolist(), strict=True
        ):
            masses, log = evolution.carry(masses, leg)
            total += log
            logs = listed.far_masses(form, time, flat)[listed.distance]
            logs[:count] = np.minimum(np.log(np.maximum(masses, 1e-300)) + total, logs[:count])
            found.append(np.logaddexp.reduceat(logs[order], firsts) + evolution.rounding(time))
        return found

    def convex(logs: Floats) -> Callable[[float], float]:
        return lambda c: float(log_sum(logs + c * values)) + kl

    means = np.array([np.exp(logs - log_sum(logs)) @ values for logs in laws(listed.baseline)])
    nominal = clip(float(nodes.weights @ means + nodes.beyond * means[-1]), support)
    if support[0] == support[1] or not (listed.doubted or kl):
        return Solved(nominal, [End(nominal, 0.0)] * 2, support)
    ends, most = widest(support), 1e9 / (rates[1] - rates[0])
    for form in listed.forms[:1] if len(listed.start) > _LARGE else listed.forms:
        parts = [(convex(logs), (-most, most)) for logs in laws(form)]
        for side, sign in enumerate((-1, 1)):
            found = integrated_end(nodes, parts, means, sign, rates, discount.pooled)
            ends[side] = found if sign * found.limit < sign * ends[side].limit else ends[side]
    return Solved(nominal, holding(nominal, ends), support)
