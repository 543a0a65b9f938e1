"""One plan that samples many covariances on the same cells, with common random numbers."""

import math
from dataclasses import dataclass
from functools import reduce

import numpy as np
lazy from scipy.spatial import KDTree

from .. import _core, _memory, _streams
from .._checks import Floats, Indices
from .base import RandomField
from .conditioned import ConditionedField
from .covariance import Family
from .field import Field
from .matrix import Where, points_of
from .sampler import FieldSampler

# By dimension: the neighbours that a point is drawn from, and the candidates to choose them from.
NEIGHBOURS = {1: (16, 16), 2: (32, 96), 3: (48, 128)}
# Smoother fields depend on far points too, which a few neighbours cannot stand for.
MOST_SMOOTHNESS = 2.5
# A covariance stretched more than this beside the plan's would find the wrong neighbours, and its
# errors could grow from point to point. It gets a plan of its own.
MOST_DISTORTION = 4.0


class SequentialPlan:
    """An order of cells and wells, from coarse to fine, and each one's nearest earlier ones.

    Exact samplers differ from one covariance to the next, and a long, smooth one may have none of
    a practical size. This one costs the same for all. The mean given the wells is exact, and the
    covariance is approximate. Distances are taken in the lengths of `typical`.
    """

    def __init__(self, where: Where, wells: Floats, typical: Family, threads: int) -> None:
        cells = points_of(where)
        self._cells, self.wells, self._threads = cells, wells, threads
        self._typical = typical
        self._neighbours, width = NEIGHBOURS[cells.shape[1]]
        self._points = np.vstack([cells, wells]) - cells.mean(axis=0)
        self._bytes = len(self._points) * (4 * width + 12 * self._neighbours)
        _memory.require(4 * self._bytes, math.inf, "planning the alternatives")
        # A grid is full of equal distances, and a fit's last digits must not decide among them.
        shape = typical.in_lengths(np.eye(cells.shape[1]))
        shape = (shape / np.abs(shape).max()).astype(np.float32)
        scaled = np.einsum("ij,jk->ik", self._points, shape)
        self._order = _coarse_to_fine(scaled).astype(np.int32)
        earlier = _nearest_earlier(scaled[self._order], width)
        self._candidates = np.append(self._order, np.int32(-1))[earlier]

    def __getstate__(self) -> dict[str, object]:
        # A worker may have only one core.
        return {**vars(self), "_threads": 1}

    def sampler(self, field: ConditionedField, where: Where, memory: float | None) -> FieldSampler:
        """An exact one, for a field or a place that this plan does not suit."""
        covariance = field.prior.covariance
        terms = covariance.terms
        if not (
            all((term._smoothness or math.inf) <= MOST_SMOOTHNESS for term in terms)
            and np.array_equal(points_of(where), self._cells)
        ):
            return field.sampler(where, memory=memory)
        nuggets = [field.nugget] + [0.0] * (len(terms) - 1)
        prior = reduce(_core.summed_sampler, map(self._kernel, terms, nuggets, strict=True))
        # Should errors grow all the same, a few samples show it.
        trial = np.empty((8, len(self._points)))
        prior.sample(_streams.stream(0), 0, trial, 1)
        if not np.abs(trial).max() <= 7 * math.sqrt(covariance.variance + field.nugget):
            return field.sampler(where, memory=memory)
        return field.sampler_from(prior, "sequential", len(terms) * self._bytes, where, memory)

    def _kernel(self, term: Family, nugget: float) -> _core.Sampler:
        if self._distortion(term) > MOST_DISTORTION:
            plan = SequentialPlan(self._cells, self.wells, term, self._threads)
            return plan._kernel(term, nugget)
        scaled = term.in_lengths(self._points)
        return _core.sequential_sampler(
            np.pad(scaled, ((0, 0), (0, 3 - scaled.shape[1]))),
            self._order,
            self._candidates,
            self._neighbours,
            _core.Correlation(term._smoothness),
            term.variance,
            nugget,
            len(self._cells),
            self._threads,
        )

    def _distortion(self, term: Family) -> float:
        shapes = (each.in_lengths(np.eye(self.wells.shape[1])) for each in (self._typical, term))
        return float(np.linalg.cond(np.linalg.solve(*shapes)))


@dataclass(frozen=True, eq=False)
class Planned(RandomField):
    """A field given these values at a plan's wells. It is conditioned only when it is sampled."""

    prior: Field
    values: Floats
    nugget_is_error: bool
    plan: SequentialPlan

    def conditioned(self) -> ConditionedField:
        return self.prior.condition(
            self.plan.wells, self.values, nugget_is_error=self.nugget_is_error
        )

    def sampler(
        self, where: Where, method: str | None = None, *, memory: float | None = None
    ) -> FieldSampler:
        return self.plan.sampler(self.conditioned(), where, memory)


def _coarse_to_fine(points: Floats) -> Indices:
    """At each level, every box that holds no earlier point gives the one nearest its centre."""
    unit = (points - points.min(axis=0)) / (np.ptp(points, axis=0).max() * (1 + 1e-9) or 1)
    shuffle = np.random.default_rng(0).permutation(len(points))
    levels = np.full(len(points), 99)
    for level in range(21):
        scaled = unit * 2**level
        boxes = np.ravel_multi_index(
            tuple(scaled.astype(np.int64).T), (2**level,) * points.shape[1]
        )
        off_centre = np.where(
            levels < level, -1, np.round(((scaled % 1 - 0.5) ** 2).sum(axis=1), 3)
        )
        ranked = np.lexsort([shuffle, off_centre, boxes])
        firsts = ranked[np.diff(boxes[ranked], prepend=-1) > 0]
        levels[firsts] = np.minimum(levels[firsts], level)
        if len(firsts) == len(points):
            break
    return np.lexsort([shuffle, levels])


def _nearest_earlier(points: Floats, width: int) -> Indices:
    """For each point, up to `width` earlier ones, the nearest first, filled up with -1."""
    found = np.full((len(points), width), -1, dtype=np.int32)
    start = 1
    while start < len(points):
        stop = min(max(start + start // 4, start + 1, width), len(points))
        tree, count = KDTree(points[:stop]), min(stop, width + width // 3)
        for top in range(start, stop, 2**14):
            own = np.arange(top, min(top + 2**14, stop))
            near = np.asarray(tree.query(points[own], np.arange(1, count + 1))[1])
            near[near >= own[:, None]] = -1
            kept = np.argsort(near < 0, axis=1, kind="stable")[:, :width]
            found[own, : kept.shape[1]] = np.take_along_axis(near, kept, axis=1)
        start = stop
    return found
