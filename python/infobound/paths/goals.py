"""What to bound about a path.

On a chain, a reward is a number or one for each state, and a target is a state, a list of states
or a mask. On other processes, a reward is a function of the state, and a target is an event.
"""

import math
from dataclasses import dataclass, field
from typing import Any

from .. import _checks
from .._checks import Interval, Support


@dataclass(frozen=True, eq=False)
class Cost:
    """The integral of `running` until the path ends, plus `terminal` at its last state.

    It ends at the `horizon`, or on reaching the target `until`, whichever comes first. In discrete
    time, the integral is a sum over the states before the last. `support` declares limits that the
    whole cost can never pass, where they do not follow from its parts.
    """

    running: Any = 0.0
    terminal: Any = 0.0
    horizon: float | None = field(default=None, kw_only=True)
    until: Any = field(default=None, kw_only=True)
    support: Support = field(default=None, kw_only=True)


@dataclass(frozen=True, eq=False)
class HittingTime:
    """The time taken to reach the target, or the `horizon` if that is sooner."""

    target: Any
    horizon: float | None = None


@dataclass(frozen=True, eq=False)
class Hits:
    """The probability of reaching the target, by the `horizon`, and before the set `avoid`."""

    target: Any
    horizon: float | None = None
    avoid: Any = field(default=None, kw_only=True)


@dataclass(frozen=True, eq=False)
class TimeAverage:
    """The average of `running` up to the `horizon`; by default, in the long run."""

    running: Any
    horizon: float | None = None


@dataclass(frozen=True, eq=False)
class Discounted:
    """The integral of `running` times exp(-rate * time), or against a SciPy `measure` of the time.

    It stops at the target `until`. Each time is bounded on its own, unless they are `pooled`.
    """

    running: Any
    rate: float | None = None
    measure: Any = field(default=None, kw_only=True)
    until: Any = field(default=None, kw_only=True)
    pooled: bool = field(default=False, kw_only=True)


PathGoal = Cost | HittingTime | Hits | TimeAverage | Discounted


@dataclass(frozen=True, eq=False)
class Plain:
    """Any goal, as `scale` times the integral of `running`, plus `terminal`, plus the prize of the
    target that stopped the path. With no horizon and no target, it is the long-run average."""

    subject: str
    running: Any = 0.0
    terminal: Any = 0.0
    horizon: float = math.inf
    targets: tuple[Any, ...] = ()
    prizes: tuple[float, ...] = ()
    scale: float = 1.0
    declared: Interval = _checks.EVERYWHERE
    discount: Discounted | None = None

    @property
    def is_long_run(self) -> bool:
        return self.horizon == math.inf and not self.targets and self.discount is None

    def support(self, running: Interval, terminal: Interval) -> Interval:
        """From the ranges of the running reward, and of all that is gained at the end."""
        ends = []
        for sign, rate, last in zip((-1, 1), running, terminal, strict=True):
            longest = self.horizon if sign * rate > 0 or not self.targets else 0.0
            ends.append((rate and longest and self.scale * rate * longest) + last)
        return max(ends[0], self.declared[0]), min(ends[1], self.declared[1])


def plain(goal: PathGoal) -> Plain:
    if not isinstance(goal, PathGoal):
        raise TypeError(
            f"the goal must be a Cost, HittingTime, Hits, TimeAverage or Discounted, not {goal!r}"
        )
    if isinstance(goal, Discounted):
        return Plain("discounted total", goal.running, discount=goal, **_stops(goal.until))
    horizon = (
        math.inf
        if goal.horizon is None
        else _checks.positive(goal.horizon, "the horizon", infinite=True)
    )
    if isinstance(goal, TimeAverage):
        if horizon == math.inf:
            return Plain("long-run average", goal.running)
        return Plain("time average", goal.running, horizon=horizon, scale=1 / horizon)
    if isinstance(goal, Cost):
        if horizon == math.inf and goal.until is None:
            raise ValueError(
                "a Cost needs a horizon= or a target until=; for the long run, use TimeAverage"
            )
        return Plain(
            "mean cost",
            goal.running,
            goal.terminal,
            horizon,
            declared=_checks.support(goal.support),
            **_stops(goal.until),
        )
    if goal.target is None:
        raise TypeError("the goal needs a target")
    if isinstance(goal, HittingTime):
        return Plain("mean hitting time", 1.0, horizon=horizon, **_stops(goal.target))
    targets = (goal.target,) if goal.avoid is None else (goal.target, goal.avoid)
    return Plain("probability", horizon=horizon, targets=targets, prizes=(1.0, 0.0)[: len(targets)])


def _stops(until: Any) -> dict[str, Any]:
    return {} if until is None else {"targets": (until,), "prizes": (0.0,)}
