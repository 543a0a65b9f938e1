"""Chooses an SDE's time step, and makes sure that paths end."""

import math
from dataclasses import replace

import numpy as np

from .. import _streams
from ..goals import Goal, leaves
from .barriers import comparisons
from .expressions import TIME, function_of, in_numpy
from .processes import SDE
from .simulation import ExplosionError, PathExperiment

_PROBE, _TRIAL, _FIRST_STEPS, _MOST_HALVINGS = 128, 4000, 64, 9
_MOST_UNFINISHED = 0.05
_ENDLESS = (
    "{:.0%} of the first paths had not ended after {:,.0f} steps. The target may be out of "
    "reach, or the process may explode; give a shorter horizon, or raise max_steps"
)


def ready(experiment: PathExperiment, step: float | None, threads: int) -> PathExperiment:
    """The experiment with its step. It uses random numbers of its own."""
    trial = replace(experiment, seed=_streams.child(experiment.seed, 0))
    is_sde = isinstance(trial.process, SDE)
    if is_sde:
        trial = replace(trial, step=step or _first_step(trial, threads))
        if trial.longest < math.inf and trial.longest / trial.step > trial.max_steps:
            raise ValueError(
                f"the horizon takes over {trial.max_steps:,.0f} steps; "
                "lengthen the step, or raise max_steps"
            )
    for halvings in range(_MOST_HALVINGS, -1, -1):
        last = not (is_sde and step is None and halvings) or (
            trial.longest < math.inf and trial.longest / trial.step > trial.max_steps / 4
        )
        try:
            share = trial.paths(0, _PROBE, threads, False).unfinished.mean()
            if share > _MOST_UNFINISHED:
                raise ValueError(_ENDLESS.format(share, trial.max_steps))
            if last or _is_fine(trial, threads):
                break
        except ExplosionError:
            if last:
                raise
        trial = replace(trial, step=trial.step / 2)
    return replace(experiment, step=trial.step)


def coarser(experiment: PathExperiment) -> PathExperiment:
    """The same Brownian paths, in steps twice as long."""
    return replace(experiment, step=2 * experiment.step, merged=True)


def _is_fine(trial: PathExperiment, threads: int) -> bool:
    """Whether doubling the step moves the goal's mean and spread by under 1% of that spread, as far
    as these paths can tell."""
    fine, coarse = (
        each.paths(0, _TRIAL, threads, False).values for each in (trial, coarser(trial))
    )
    centre, spread = fine.mean(), fine.std() or abs(fine.mean()) or 1.0
    with np.errstate(all="ignore"):
        changes = (
            np.array([fine - coarse, np.abs(fine - centre) - np.abs(coarse - centre)]) / spread
        )
        noise = np.minimum(2 * changes.std(axis=1) / math.sqrt(_TRIAL), 0.05)
        return bool((np.abs(changes.mean(axis=1)) <= 0.01 + noise).all())


def _first_step(trial: PathExperiment, threads: int) -> float:
    """One with which a usual path takes a few dozen."""
    longest = (
        trial.longest
        if trial.window is None
        else replace(trial, window=(trial.window[1] / 2, 1.0)).longest
    )
    most = min(longest / _FIRST_STEPS or 1.0, _shortest_pulse(trial) / 16)
    step = most if most < math.inf else 0.01
    for _ in range(12 if trial.goal.targets else 0):
        try:
            paths = replace(trial, step=step, max_steps=2000).paths(0, _PROBE, threads, False)
        except ExplosionError:
            most = step = step / 8
            continue
        moving = paths.times[paths.times > 0]
        wanted = min(float(np.median(moving)) / _FIRST_STEPS, most) if len(moving) else step
        if step / 2 < wanted < 2 * step:
            break
        step = wanted
    return step


def _shortest_pulse(trial: PathExperiment) -> float:
    """The least time between two changes of the comparisons on the time alone."""
    process, goal = trial.process, trial.goal
    assert isinstance(process, SDE)
    given = goal.running, getattr(trial.doubt, "size", 0.0), *goal.targets
    functions = process.drift, process.noise, *(function_of(each, "a function") for each in given)
    found = [c for f in functions if isinstance(f, list) for each in f for c in comparisons(each)]
    clocks: list[Goal] = [each.left - each.right for each in found if leaves(each) == [TIME]]
    if not clocks:
        return math.inf
    times = np.geomspace(1e-12, 1, 30_000) * min(trial.longest, 1e12)
    values = in_numpy(clocks, "a comparison", len(clocks), 1)(times[:, None], times)
    rows, columns = np.nonzero((values[1:] > 0) != (values[:-1] > 0))
    before, after = values[rows, columns], values[rows + 1, columns]
    changes = np.sort(times[rows] + np.diff(times)[rows] * before / (before - after))
    lengths = np.diff(changes, prepend=0)
    return float(lengths[lengths > 1e-9 * changes].min(initial=math.inf))
