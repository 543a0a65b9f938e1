"""Where to measure next."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _checks, _memory, _streams
from .._checks import Floats, Indices
from ..fields.conditioned import ConditionedField
from ..fields.field import Field
from ..fields.matrix import as_points
from ..fields.sampler import white_noise
from ..flow.darcy import Darcy
from ..flow.goals import Head
from ..goals import Function, Goal
from ..grid import Grid
from ..mesh import Space
from .calibration import Calibration
from .indices import standardised
from .inputs import Batch
from .likelihood import deviations
from .ranking import Ranking, sampled_information
from .response import Response, sample_count

MOST_CANDIDATES, DEFAULT_CANDIDATES = 100_000, 1500
# A pumping test is seldom better than this, in natural logarithms.
TEST_NOISE = 0.1
LEAST_SAMPLES = 256


def next_measurements(
    model: Any,
    inputs: Any,
    n: int = 4000,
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
        goal: a `Goal`; or for a function, another function of the inputs.
        noise: the standard deviation of a measurement's error, or one for each candidate. For
            log-conductivity it is 0.1 by default, and adds to any nugget.
        candidates: the points of possible wells; by default, up to 1,500 cells spread evenly.
        measure: what a well gives: "conductivity" or "head".
        count: how many to choose.
    """
    seed, count = _streams.seed_or_fresh(seed), _checks.whole(count, "count", 1, 100)
    _checks.choice(measure, "measure", ("conductivity", "head"))
    space = getattr(model, "grid", None) if not callable(model) else None
    if space is None and candidates is not None:
        raise TypeError("a function's candidates are its outputs; leave candidates= out")
    if noise is None and (space is None or measure == "head"):
        raise TypeError("give noise=, the standard deviation of a measurement's error")
    if space is not None and measure == "head" and not isinstance(model, Darcy):
        raise TypeError("heads can be ranked only for a Darcy problem")
    points, cells = (None, None) if space is None else wells_at(model, candidates)
    at_cells = cells if measure == "conductivity" else None

    nugget, smooth = 0.0, inputs
    if at_cells is not None and isinstance(inputs, Field | ConditionedField):
        # A well's nugget is its own, so it says nothing about its cell's.
        nugget, smooth = _without_nugget(inputs)
    heads = [Head(tuple(x)) for x in points.tolist()] if points is not None and at_cells is None else None
    stand_in: Any = [goal] if isinstance(goal, Goal) else [Function(np.zeros_like, Head(tuple(points[0])))] if isinstance(model, Darcy) and points is not None else None
    if isinstance(inputs, Calibration):
        response, n = inputs._response, len(inputs._normals)
    else:
        response = Response(model, smooth, heads or (stand_in if space else None), threads, width=None)
    law = response.inputs
    reader: Callable[[Batch], Floats] = (
        response.model_of(model, heads, None) if at_cells is None else lambda batch: batch.logs[:, at_cells]  # type: ignore[index]
    )
    target = None
    if goal is not None:
        if not (isinstance(goal, Goal) or callable(goal)):
            raise TypeError(f"goal must be a Goal or a function of the inputs, not {goal!r:.60}")
        target = response.model_of(*((model, [goal]) if isinstance(goal, Goal) else (goal, None)), label="the goal")
    n = sample_count(n, LEAST_SAMPLES)

    def pairs() -> Iterable[tuple[Floats, Floats | None]]:
        for first, size in law.pieces(n, progress):
            normals = inputs._normals[first : first + size] if isinstance(inputs, Calibration) else law.normals(seed, first, size)
            batch = law.batch(law.columns(normals))
            values = reader(batch)
            if nugget and batch.logs is not None:
                white = white_noise(_streams.stream(seed, purpose=2), first, *batch.logs.shape)
                batch = batch._replace(logs=batch.logs + math.sqrt(nugget) * white)
            yield values, None if target is None else target(batch)[:, 0]

    variances = None
    if at_cells is not None and isinstance(smooth, Field | ConditionedField):
        variances = smooth.variance_at(space.centres[at_cells])  # type: ignore[union-attr]
    return rank(pairs(), n, seed, TEST_NOISE if noise is None else noise, nugget, count, model, points, variances)


def rank(
    pairs: Iterable[tuple[Floats, Floats | None]],
    n: int,
    seed: int,
    noise: ArrayLike,
    nugget: float,
    count: int,
    model: Any,
    points: Floats | None,
    variances: Floats | None,
) -> Ranking:
    """`pairs` gives batches of the candidates' values and the goal's. Gaussian values whose
    `variances` are known have an exact information gain."""
    measured, goals, done = np.empty((0, n)), [], 0
    for values, goal in pairs:
        if not done:
            size = _checks.whole(values.shape[1], "the number of candidates", most=MOST_CANDIDATES)
            _memory.require(24 * size * n, math.inf, "ranking these", "candidates or samples")
            measured, spreads = np.empty((size, n)), np.hypot(deviations(noise, size), nugget**0.5)
        measured[:, done : done + len(values)] = values.T
        goals.append(goal)
        done += len(values)
    if variances is None:
        # One set of errors serves every candidate, so that chance favours none.
        errors = white_noise(_streams.stream(seed, purpose=3), 0, 1, n)[0]
        information = sampled_information(measured + spreads[:, None] * errors, errors, spreads)
    else:
        information = np.log1p(variances / spreads**2) / 2, np.zeros(len(spreads))
    measured += spreads[:, None] * white_noise(_streams.stream(seed, purpose=4), 0, len(measured), n)
    return Ranking(
        np.arange(len(measured)) if points is None else points,
        information,
        measured,
        spreads,
        None if goals[0] is None else standardised(np.concatenate(goals)),  # type: ignore[arg-type]
        count,
        None if points is None else model.grid,
        getattr(model, "active", None),
    )


def wells_at(model: Any, candidates: ArrayLike | None) -> tuple[Floats, Indices]:
    """The candidates' points, and the active cell that stands for each."""
    from scipy.spatial import KDTree

    space: Space = model.grid
    centres, active = space.centres, np.ones(space.cells, bool) if model.active is None else model.active.ravel()
    if candidates is None:
        cells = np.flatnonzero(active)
        if len(cells) > DEFAULT_CANDIDATES:
            cells = cells[_spread_out(centres[cells] / (space.spacing if isinstance(space, Grid) else 1))]
        return centres[cells], cells
    points = as_points(np.atleast_2d(candidates) if space.dimension > 1 else candidates)
    _checks.whole(len(points), "the number of candidates", most=MOST_CANDIDATES)
    if points.shape[1] != space.dimension:
        raise ValueError(f"candidates must have shape (n, {space.dimension}), not {points.shape}")
    distances, cells = KDTree(centres).query(points)
    if isinstance(space, Grid):
        for point in points.tolist():
            space.locate(point)
        inside = active[cells]
    else:
        reach = np.linalg.norm(space.points[space.elements[cells]] - centres[cells, None], axis=2).max(axis=1)
        inside = active[cells] & (distances <= 2 * reach)
    if not inside.all():
        stray = tuple(points[np.argmin(inside)].tolist())
        raise ValueError(f"the candidate {stray} is outside the active aquifer; leave it out")
    return points.copy(), np.asarray(cells)


def _spread_out(places: Floats) -> Indices:
    """The one nearest the middle of each box, in the finest lattice that leaves few enough."""
    places = places - places.min(axis=0)
    side = float(places.max()) / DEFAULT_CANDIDATES
    while True:
        boxes, within = np.divmod(places / side + 1e-9, 1)
        keys = np.ravel_multi_index(tuple(boxes.astype(np.intp).T), boxes.max(axis=0).astype(np.intp) + 1)
        if (found := len(np.unique(keys))) <= DEFAULT_CANDIDATES:
            order = np.lexsort([((within - 0.5) ** 2).sum(axis=1), keys])
            return np.sort(order[np.diff(keys[order], prepend=-1) > 0])
        side *= max((found / DEFAULT_CANDIDATES) ** (1 / 3), 1.05)


def _without_nugget(field: Field | ConditionedField) -> tuple[float, Field | ConditionedField]:
    """The part of the nugget that the cells have, and the rest of the field."""
    if isinstance(field, Field):
        return field.nugget, replace(field, nugget=0.0)
    return field.nugget, ConditionedField(field.prior, field.points, field.values, field.error, True)
