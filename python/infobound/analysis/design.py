"""Where to measure next."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _checks, _memory, _streams
from .._checks import Floats
from ..fields.conditioned import ConditionedField
from ..fields.field import Field
from ..flow.darcy import Darcy
from ..flow.goals import Head
from ..sampling.outside import Simulator
from .calibration import Calibration
from .candidates import MOST_CANDIDATES, Wells
from .expansion import KarhunenLoeve
from .indices import standardised
from .likelihood import deviations
from .ranking import Ranking, sampled_information
from .response import Response, sample_count
from .uncertain import UncertainField

# A pumping test is seldom better than this, in natural logarithms.
TEST_NOISE = 0.1
_LEAST_SAMPLES = 256


def next_measurements(
    model: Any,
    inputs: Any,
    n: int = 6000,
    seed: int | None = None,
    *,
    goal: Any = None,
    noise: ArrayLike | None = None,
    candidates: ArrayLike | None = None,
    measure: str = "conductivity",
    count: int = 5,
    threads: int | None = None,
    progress: bool | None = None,
) -> Ranking:
    """Ranks possible measurements by their expected information gain, and by how much of a goal's
    variance they are expected to remove.

    Args:
        model: a flow problem; or a vectorised function that gives a row with every candidate's
            value.
        inputs: as for `shapley`, or a `Calibration`, whose own draws then serve as the samples.
        n: samples.
        goal: a `Goal`, or a vectorised function of the inputs.
        noise: the standard deviation of a measurement's error, or one for each candidate. For
            log-conductivity it is 0.1 by default, and adds to any nugget.
        candidates: the points of possible wells; by default, up to 1,500 cells spread evenly.
        measure: what a well gives: "conductivity" or "head".
        count: how many to choose.
    """
    seed, count = _streams.seed_or_fresh(seed), _checks.whole(count, "count", 1, 100)
    on_grid = isinstance(model, Darcy | Simulator) and model.grid is not None
    of_heads = _checks.choice(measure, "measure", ("conductivity", "head")) == "head"
    if of_heads and not isinstance(model, Darcy):
        raise TypeError('measure="head" needs a Darcy problem')
    if not on_grid and candidates is not None:
        raise TypeError("a function's candidates are its outputs; leave candidates= out")
    if noise is None and (of_heads or not on_grid):
        raise TypeError("give noise=, the standard deviation of a measurement's error")
    noise = TEST_NOISE if noise is None else noise
    wells = Wells.of(model, candidates) if on_grid else None

    nugget, information, overstated = 0.0, None, np.zeros(())
    if wells and not of_heads:
        # A well's nugget is its own, so it is noise, and says nothing about its cell's.
        inputs = inputs.field if isinstance(inputs, KarhunenLoeve) else inputs
        in_cells, own = _nuggets(inputs)
        noise = np.hypot(deviations(noise, len(wells.cells)), math.sqrt(own))
        if isinstance(inputs, Field | ConditionedField):
            nugget, inputs = in_cells, _without_nugget(inputs)
            information = np.log1p(inputs.variance_at(wells.points) / noise**2) / 2
        else:
            # These cells hold a nugget that cannot be taken out, so it stands in for the well's.
            noise, whole = np.sqrt(noise**2 - in_cells), noise
            overstated = np.log(whole / noise)
    drawn = inputs if isinstance(inputs, Calibration) else None
    response = drawn._response if drawn else Response(model, inputs, None, threads, width=None)
    n = len(drawn._normals) if drawn else sample_count(n, _LEAST_SAMPLES)
    target = None if goal is None else response.goal_of(goal, model)
    reader = None
    if of_heads or not wells:
        heads = [Head(tuple(each)) for each in wells.points.tolist()] if wells else None
        reader = response.model_of(model, heads, None)

    def pairs() -> Iterator[tuple[Floats, Floats | None]]:
        law = response.inputs
        for first, size in law.pieces(n, progress):
            normals = drawn._normals[first:][:size] if drawn else law.normals(seed, first, size)
            batch = law.batch(law.columns(normals))
            logs: Any = batch.logs
            values = reader(batch) if reader else logs[:, wells and wells.cells]
            if nugget:
                logs += nugget**0.5 * _streams.white_noise(
                    _streams.stream(seed, purpose=2), first, *logs.shape
                )
            yield values, target(batch)[:, 0] if target else None

    return rank(pairs(), n, seed, noise, count, wells, information, overstated)


def rank(
    pairs: Iterable[tuple[Floats, Floats | None]],
    n: int,
    seed: int,
    noise: ArrayLike,
    count: int,
    wells: Wells | None,
    information: Floats | None,
    overstated: ArrayLike = 0.0,
) -> Ranking:
    """`pairs` gives batches of the candidates' values and the goal's. Their `information` is
    estimated from those, less what is `overstated`, unless it is known."""
    measured, spreads, goals, done = np.empty((0, n)), np.empty(0), [], 0
    for values, goal in pairs:
        if not done:
            size = _checks.whole(values.shape[1], "the number of candidates", most=MOST_CANDIDATES)
            _memory.require(24 * size * n, math.inf, "ranking these", "candidates or samples")
            measured, spreads = np.empty((size, n)), deviations(noise, size)
        measured[:, done : done + len(values)] = values.T
        goals += [] if goal is None else [goal]
        done += len(values)
    target = standardised(np.concatenate(goals)) if goals else None
    # One set of errors serves every candidate, so that chance favours none.
    errors = _streams.white_noise(_streams.stream(seed, purpose=3), 0, count, n)
    if information is None:
        found, doubts = sampled_information(measured, errors[0], spreads)
        gains = found - np.asarray(overstated), doubts
    else:
        gains = information, np.zeros(len(spreads))
    return Ranking(wells, gains, measured, spreads, errors, target)


def _nuggets(inputs: Any) -> tuple[float, float]:
    """Typical ones: that of the cells, and that of a measurement."""
    field = inputs._response.field if isinstance(inputs, Calibration) else inputs
    field = field.typical if isinstance(field, UncertainField) else field
    return getattr(field, "nugget", 0.0), getattr(getattr(field, "prior", field), "nugget", 0.0)


def _without_nugget(field: Field | ConditionedField) -> Field | ConditionedField:
    if isinstance(field, Field):
        return replace(field, nugget=0.0)
    return ConditionedField(field.prior, field.points, field.values, field.error, True)
