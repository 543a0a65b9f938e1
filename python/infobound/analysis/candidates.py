"""The places where a well might go."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
lazy from scipy.spatial import KDTree

from .. import _checks
from .._checks import Floats, Indices
from ..fields.matrix import as_points
from ..grid import Grid
from ..mesh import Space

MOST_CANDIDATES, _MOST_BY_DEFAULT = 100_000, 1500


class Wells(NamedTuple):
    """Each point's conductivity is taken from the nearest of the `cells`."""

    space: Space
    active: NDArray[np.bool_]
    points: Floats
    cells: Indices

    @classmethod
    def of(cls, model: Any, candidates: ArrayLike | None) -> Wells:
        space, centres = model.grid, model.grid.centres
        active = np.ones(space.cells, bool) if model.active is None else model.active.ravel()
        if candidates is None:
            cells: Any = np.flatnonzero(active)
            if len(cells) > _MOST_BY_DEFAULT:
                cells = cells[_spread_out(centres[cells] / _unit(space))]
            return cls(space, active, centres[cells], cells)
        points = as_points(np.atleast_2d(candidates) if space.dimension > 1 else candidates)
        _checks.whole(len(points), "the number of candidates", most=MOST_CANDIDATES)
        if points.shape[1] != space.dimension:
            raise ValueError(f"candidates need shape (n, {space.dimension}), not {points.shape}")
        distances, cells = KDTree(centres).query(points)
        inside = active[cells]
        if isinstance(space, Grid):
            for point in points.tolist():
                space.locate(point)
        else:
            corners = space.points[space.elements[cells]] - centres[cells, None]
            inside &= distances <= 2 * np.linalg.norm(corners, axis=2).max(axis=1)
        if not inside.all():
            stray = tuple(points[np.argmin(inside)].tolist())
            raise ValueError(f"the candidate {stray} is outside the active aquifer; leave it out")
        return cls(space, active, points.copy(), cells)

    def spread(self, values: Floats) -> Floats:
        """Each cell takes its nearest candidate's value; NaN if it is inactive."""
        unit = _unit(self.space)
        nearest = KDTree(self.points / unit).query(self.space.centres / unit)[1]
        return np.where(self.active, values[nearest], np.nan).reshape(self.space.shape)


def _unit(space: Space) -> Any:
    return space.spacing if isinstance(space, Grid) else 1.0


def _spread_out(places: Floats) -> Indices:
    """The one nearest the middle of each box, in the finest lattice that leaves few enough."""
    places = places - places.min(axis=0)
    side = float(places.max()) / _MOST_BY_DEFAULT
    while True:
        boxes, within = np.divmod(places / side + 1e-9, 1)
        whole = boxes.astype(np.intp)
        keys = np.ravel_multi_index(tuple(whole.T), whole.max(axis=0) + 1)
        if (found := len(np.unique(keys))) <= _MOST_BY_DEFAULT:
            order = np.lexsort([((within - 0.5) ** 2).sum(axis=1), keys])
            return np.asarray(np.sort(order[np.diff(keys[order], prepend=-1) > 0]))
        side *= max((found / _MOST_BY_DEFAULT) ** (1 / 3), 1.05)
