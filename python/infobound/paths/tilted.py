"""K(c) on listed states: over a horizon, up to a target, and in the long run.

Each problem has the baseline's `nominal` value, a `guess` and a `most_tilt` for the search, and
`convex`, which gives K for one form of penalty. Every K errs upward.
"""

import math
from typing import Any

import numpy as np
from scipy import sparse

from .._checks import Floats
from . import resolvent
from .chains import sources, with_data
from .evolution import Evolution
from .general import Convex
from .listed import Form, Listed


def log_sum(logs: Floats, axis: int | None = None) -> Floats:
    top = logs.max(axis=axis, keepdims=True)
    return np.asarray(np.log(np.exp(logs - top).sum(axis=axis)) + top.squeeze(axis))


def _gains(terminal: Floats, c: float) -> Floats:
    return log_sum(c * terminal, 1) - math.log(terminal.shape[1])


def _penalty_rate(listed: Listed) -> Floats:
    """Roughly, to start a search."""
    form = listed.forms[-1] if listed.forms else listed.baseline
    rates: Floats = form.diagonal if listed.in_steps else form.diagonal + form.moves.sum(axis=1)
    return np.abs(rates)


class Horizon:
    def __init__(self, listed: Listed) -> None:
        self._listed, self._time = listed, listed.goal.horizon
        self._running = listed.goal.scale * listed.running
        self.nominal, laws, cost = self._baseline()
        self.is_slow, self._most_cost = cost > 0.02, 30 * cost + 0.1
        values = self._time * self._running[: len(laws)] + listed.terminal[: len(laws)].mean(axis=1)
        spread = math.sqrt(laws @ (values - laws @ values) ** 2) or float(np.ptp(values)) or 1.0
        self.guess = (
            math.sqrt(2e-6 + 2 * self._time * float(laws @ _penalty_rate(listed)[: len(laws)]))
            / spread
        )
        self.most_tilt = 1e9 * self.guess

    def _baseline(self) -> tuple[float, Floats, float]:
        """The running reward feeds one more state, which counts it."""
        listed, count = self._listed, len(self._running)
        (moves, diagonal), _ = listed.near(listed.baseline, self._time, np.zeros(count), -700.0)
        count = len(diagonal)
        running, last = self._running[:count], listed.terminal[:count].mean(axis=1)
        parts = np.column_stack([np.maximum(running, 0), np.maximum(-running, 0)])
        unit = self._time * float(parts.max()) or 1.0
        counters = sparse.diags_array([1.0 * listed.in_steps] * 2)
        blocks: Any = [[moves, sparse.csr_array(parts / unit)], [None, counters]]
        feeding = sparse.csr_array(sparse.block_array(blocks))
        evolution = Evolution(feeding, np.append(diagonal, [0.0, 0.0]), listed.in_steps, self._time)
        evolution.check_cost()
        masses = evolution.carry(np.append(listed.start[:count], [0.0, 0.0]), self._time)[0]
        masses = np.where(masses > 1e-140, masses, 0.0) / masses[:count].sum()
        return (
            float(masses[:count] @ last + unit * (masses[-2] - masses[-1])),
            masses[:count],
            evolution.cost,
        )

    def convex(self, form: Form) -> Convex:
        listed, time, steady = self._listed, self._time, not self._running.any()
        known: dict[int, tuple[Floats, float]] = {}

        def at(c: float) -> float:
            gains = _gains(listed.terminal, c)
            tilted = Form(form.moves, form.diagonal + c * self._running)
            near, beyond = listed.near(tilted, time, gains, min(c * self.nominal, gains.max()) - 50)
            count = max([len(near.diagonal), *known] if steady else [len(near.diagonal)])
            if not (steady and count in known):
                evolution = Evolution(*near, listed.in_steps, time)
                if not (evolution.cost < self._most_cost and evolution.rate * time < 1e14):
                    return math.inf
                masses, log = evolution.carry(listed.start[:count], time)
                known.clear()
                known[count] = np.log(masses), log + evolution.rounding(time)
            logs, log = known[count]
            return float(np.logaddexp(log_sum(logs + gains[:count]) + log, beyond))

        return at


class Hitting:
    def __init__(self, listed: Listed) -> None:
        self._listed, moves = listed, listed.baseline.moves
        self._direct, self.is_slow = resolvent.can_factor(moves), False
        totals = np.where(listed.stopped, 1.0, moves.sum(axis=1))
        solve = resolvent.solver(
            np.ones(len(totals)),
            with_data(moves, moves.data / totals[sources(moves)]),
            self._direct,
        )
        steps = solve((~listed.stopped).astype(np.float64)) if solve else None
        if solve is None or steps is None or not listed.start @ steps < 1e13:
            raise ValueError(
                "the target takes too many moves to reach for double precision; give a horizon"
            )
        last = listed.terminal.mean(axis=1)
        values = solve(np.where(listed.stopped, last, listed.running / totals))
        self.nominal = float(listed.start @ values)
        spent = float(listed.start @ solve(_penalty_rate(listed) / totals))
        changes = np.bincount(
            sources(moves),
            moves.data * (values[moves.indices] - values[sources(moves)]) ** 2,
            len(totals),
        )
        variance = float(listed.start @ solve(changes / totals))
        self.guess = (
            math.sqrt((2e-6 + 2 * spent) / (variance or float(np.ptp(values)) ** 2 or 1.0)) / 2
        )
        self.most_tilt = 1e6 * self.guess

    def convex(self, form: Form) -> Convex:
        listed = self._listed
        absorption, starts = resolvent.Absorption(form.moves, self._direct), listed.start > 0

        def at(c: float) -> float:
            logs = form.diagonal + c * listed.running
            if not listed.in_steps:
                if (logs[~listed.stopped] >= 0).any():
                    return math.inf
                logs = -np.log(np.where(listed.stopped, 1.0, -logs))
            found = absorption(logs, _gains(listed.terminal, c))
            return (
                math.inf
                if found is None
                else float(log_sum(found[starts] + np.log(listed.start[starts])))
            )

        return at


class LongRun:
    def __init__(self, listed: Listed) -> None:
        self._listed, moves = listed, listed.baseline.moves
        self._direct, self.is_slow = resolvent.can_factor(moves), False
        law = resolvent.stationary(moves, self._direct)
        self.nominal = float(law @ listed.running)
        spread = (
            math.sqrt(law @ (listed.running - self.nominal) ** 2)
            or float(np.ptp(listed.running))
            or 1.0
        )
        rate = float(law @ moves.sum(axis=1))
        self._spent = float(law @ _penalty_rate(listed)) + 1e-12 * rate
        self.guess = math.sqrt(self._spent * rate) / spread / 2
        self.most_tilt = (
            600 / (float(np.ptp(listed.running)) or 1.0) if listed.in_steps else 1e9 * self.guess
        )

    def convex(self, form: Form) -> Convex:
        listed = self._listed
        growth = resolvent.Growth(len(listed.start), self._direct)

        def at(c: float) -> float:
            logs, tolerance = form.diagonal + c * listed.running, 1e-5 * self._spent
            if not listed.in_steps:
                return growth(form.moves, logs, tolerance)
            centre = c * self.nominal
            matrix = with_data(
                form.moves,
                form.moves.data * np.exp((logs - centre).clip(-650))[sources(form.moves)],
            )
            staying = matrix.diagonal()
            moving = sparse.csr_array(matrix - sparse.diags_array(staying))
            return centre + math.log(growth(moving, staying, tolerance))

        return at
