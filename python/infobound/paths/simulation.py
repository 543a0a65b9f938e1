"""A process, its doubt, its goal and a seed: all that decides each path."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
lazy from scipy.special import ndtr

from .. import _checks, _core, _streams
from .._checks import Floats, Interval
from .._distributions import Frozen
from .._pacing import BATCH_SECONDS, batches
from ..sampling.program import SampleError
from . import kernels
from .doubts import FORMS, divergence
from .drifts import shift_of
from .expressions import constants, function_of, in_numpy, uses_time
from .goals import Plain
from .measures import Measure
from .processes import SDE, JumpProcess

# The kernel's outcomes, beside 0 for the horizon and k for the k-th stop.
_UNFINISHED, _STUCK, _NOT_FINITE, _NEGATIVE_RATE = -1, -2, -3, -4
_MOST_PASSED = 2**19
# A batch ends with many calls for its few longest paths, so it should be long. Calls hear Ctrl-C.
_PYTHON_SECONDS = 2.0


class ExplosionError(SampleError):
    """A path's state, or a function of it, stopped being finite."""


class Paths(NamedTuple):
    """The goal lies between `low` and `high`, which differ only for a path that did not finish.
    `values` is what it had gained by then. `penalties` has a row for each form."""

    values: Floats
    low: Floats
    high: Floats
    penalties: Floats
    times: Floats
    unfinished: Floats


@dataclass(frozen=True, eq=False)
class PathExperiment:
    """With a `window`, the goal is discounted: each path ends at a random time whose chance of
    being passed lies in that range, and gains the reward of that moment."""

    process: SDE | JumpProcess
    doubt: Any
    goal: Plain
    seed: int
    max_steps: float
    step: float = math.nan
    merged: bool = False
    window: Interval | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {name: vars(self)[name] for name in self.__dataclass_fields__}

    @cached_property
    def _undiscounted(self) -> Plain:
        goal = self.goal
        return goal if self.window is None else replace(goal, running=0.0, terminal=goal.running)

    @cached_property
    def _law(self) -> Frozen:
        assert self.goal.discount is not None
        return Measure(self.goal.discount.rate, self.goal.discount.measure).law

    @property
    def longest(self) -> float:
        return (
            self.goal.horizon
            if self.window is None
            else float(self._law.from_end(1, np.array(self.window[0])))
        )

    @cached_property
    def _kernel(self) -> tuple[_core.Model, list[float], bool]:
        process, goal = self.process, self._undiscounted
        if isinstance(process, SDE):
            return kernels.sde_model(
                process,
                shift_of(process, self.doubt),
                goal,
                self.step,
                self.max_steps,
                self.merged,
            )
        if uses_time(function_of(goal.running, "the running reward")) or any(
            uses_time(function_of(each, "the target")) for each in goal.targets
        ):
            raise ValueError("for a JumpProcess, only the terminal reward can depend on time")
        return kernels.jump_model(
            process, kernels.jump_ratios(process, self.doubt), goal, self.max_steps
        )

    @cached_property
    def _ranges(self) -> tuple[Interval, Interval]:
        """Of the running reward, and of all that is gained at the end."""
        goal = self._undiscounted
        running, (low, high) = (
            kernels.range_of(function_of(each, "a reward"), self.process.limits, self.longest)
            for each in (goal.running, goal.terminal)
        )
        if self.window is not None and goal.targets:
            low, high = min(low, 0.0), max(high, 0.0)
        return running, (low, high + max(goal.prizes, default=0.0))

    @property
    def support(self) -> Interval:
        return self._undiscounted.support(*self._ranges)

    @property
    def penalty_limit(self) -> float:
        """The most that the first form of the penalty can be."""
        process, longest = self.process, self.longest
        if isinstance(process, SDE):
            shift = shift_of(process, self.doubt)
            function, factors = shift.values, [shift.scale / 2] * shift.width
        else:
            function = process.rates
            factors = np.maximum(
                *map(divergence, kernels.jump_ratios(process, self.doubt))
            ).tolist()
        ranges = [
            kernels.range_of(function, process.limits, longest, k) for k in range(len(factors))
        ]
        sizes = [
            high if isinstance(process, JumpProcess) else max(low * low, high * high)
            for low, high in ranges
        ]
        rate = sum(factor * size for factor, size in zip(factors, sizes, strict=True) if factor)
        is_relative = isinstance(process, SDE) and shift.relative
        unbounded = is_relative or getattr(self.doubt, "form", "") == "chord"
        return rate and (math.inf if unbounded else rate * longest * (1 + 1e-9))

    def paths(self, first: int, n: int, threads: int, progress: bool | None) -> Paths:
        found = list(self.run(first, n, threads, progress))
        return Paths(*(np.concatenate(each, axis=-1) for each in zip(*found, strict=True)))

    def run(self, first: int, n: int, threads: int, progress: bool | None) -> Iterator[Paths]:
        model, prizes, has_python = self._kernel
        count, threads = self.process.dimension, 1 if has_python else threads
        loop = _core.Loop(
            model,
            [],
            [],
            [],
            [(0, count + 5)],
            _streams.stream(self.seed),
            threads,
            _core.Workspaces(),
        )
        step = _core.LANES * (500 if has_python else 64 * threads)
        seconds = _PYTHON_SECONDS if has_python else BATCH_SECONDS
        for done, size in batches(n, step, _MOST_PASSED // (count + 5), progress, "paths", seconds):
            start = first + done
            with np.errstate(all="ignore"):
                rows = loop.advance(start, self._given(start, size))
            yield self._finished(rows, start, prizes)

    def _given(self, first: int, n: int) -> Floats:
        """Each path's start and horizon."""
        start = self.process.start
        given = np.empty((n, len(start) + 1))
        given[:] = [*self.process._typical_start, self.goal.horizon]
        random = [k for k, each in enumerate(start) if isinstance(each, Frozen)]
        if random or self.window:
            *normals, last = _streams.white_noise(
                _streams.stream(self.seed, purpose=1), first, n, len(random) + 1
            ).T
            for k, normal in zip(random, normals, strict=True):
                given[:, k] = start[k].from_normals(normal)  # type: ignore[union-attr]
            if self.window:
                given[:, -1] = self._law.from_end(
                    1, self.window[0] + np.diff(self.window) * ndtr(last)
                )
        return given

    def _finished(self, rows: Floats, first: int, prizes: list[float]) -> Paths:
        goal, states = self._undiscounted, rows[:, :-5]
        times, totals, by_state, by_chord, outcomes = rows[:, -5:].T
        if outcomes.min() < _UNFINISHED:
            self._check(outcomes, times, states, first)
        terminal = function_of(goal.terminal, "the terminal reward")
        fixed = constants(terminal)
        last = (
            fixed[0]
            if fixed is not None and len(fixed) == 1
            else in_numpy(terminal, "the reward", 1, states.shape[1])(states, times)[:, 0]
        )
        if prizes:
            last = (
                last * (outcomes <= 0)
                if self.window
                else last + np.append(0, prizes)[outcomes.clip(0).astype(int)]
            )
        values = goal.scale * totals + last
        if not np.isfinite(values).all():
            raise SampleError(
                first + int(np.argmin(np.isfinite(values))),
                "its terminal reward is not finite; make that handle every state",
            )
        (low, high), unfinished = self.support, outcomes == _UNFINISHED
        slack = 1e-9 * max((abs(end) for end in (low, high) if math.isfinite(end)), default=0)
        if (stray := ((values < low - slack) | (values > high + slack)) & ~unfinished).any():
            raise SampleError(
                first + int(np.argmax(stray)),
                f"its goal is {values[stray][0]:g}, "
                f"outside the declared support {(low, high)}; widen that",
            )
        ends = [values := values.clip(low, high)] * 2
        if unfinished.any():
            rest = replace(
                goal, declared=_checks.EVERYWHERE, targets=(None,), horizon=self.longest
            ).support(*self._ranges)
            ends = [
                np.where(unfinished, (goal.scale * totals + each).clip(low, high), values)
                for each in rest
            ]
        form = "state" if isinstance(self.process, SDE) else self.doubt.form
        forms = [
            each
            for name, each in zip(FORMS[1:], (by_state, by_chord), strict=True)
            if form in (name, "both")
        ]
        return Paths(values, ends[0], ends[1], np.array(forms), times, 1.0 * unfinished)

    def _check(self, outcomes: Floats, times: Floats, states: Floats, first: int) -> None:
        endless = self._ranges[0] != (0, 0)
        failed = (outcomes < _STUCK) | ((outcomes == _STUCK) & endless)
        if not failed.any():
            return
        at = int(np.argmax(failed))
        place = f"the state {np.array2string(states[at], threshold=8)}, by time {times[at]:g}"
        if outcomes[at] == _NOT_FINITE:
            remedy = "check the model and its functions there"
            if isinstance(self.process, SDE):
                remedy += f", or try a shorter step than {self.step:.3g}"
            raise ExplosionError(
                first + at, f"it exploded, or a function gave NaN or no value, at {place}; {remedy}"
            )
        if outcomes[at] == _NEGATIVE_RATE:
            raise SampleError(
                first + at, f"a rate is negative at {place}; hold it at zero with paths.maximum"
            )
        raise SampleError(
            first + at,
            f"no jump is possible from {place}, so the target cannot be reached; add such states "
            "to it, or give a horizon",
        )
