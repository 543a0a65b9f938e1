"""Measurements, checked, and the scales that they set."""

import math
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from .. import _checks, _core
from .._checks import Floats, Indices
from ..fields.matrix import as_points, first_copies

LEAST_POINTS = 4
MOST_POINTS = 5000


def paired(points: ArrayLike, values: ArrayLike) -> tuple[Floats, Floats]:
    places, data = as_points(points), _checks.finite(values, "values")
    if data.shape != places.shape[:1]:
        raise ValueError(
            f"there are {len(places)} points but values has shape {data.shape}; "
            "give one value for each point"
        )
    return places, data


def distinct_rows(table: Floats) -> Indices:
    return np.flatnonzero(first_copies(table) == np.arange(len(table)))


class Measurements:
    """Values at points. A row that repeats another exactly is one measurement entered twice, and
    would make the likelihood infinite at a zero nugget, so it counts once.

    Attributes:
        rows: where each one stood in the input.
    """

    def __init__(self, points: ArrayLike, values: ArrayLike, least: int = LEAST_POINTS) -> None:
        places, data = paired(points, values)
        distinct = len(set(data.tolist()))
        if len(data) >= least and distinct == 1:
            raise ValueError(
                f"all the values are equal ({data[0]:g}), so no variance can be fitted; check that "
                "they come from the right column"
            )
        self.rows: Indices = np.arange(len(data))
        if distinct < len(data):
            self.rows = distinct_rows(np.column_stack([places, data]))
        self.points = _checks.frozen(places.take(self.rows, axis=0))
        self.values = _checks.frozen(data[self.rows])
        self.duplicates = len(data) - len(self)
        if len(self) < least:
            raise ValueError(
                f"there are too few measurements: this needs at least {least}, and has "
                f"{len(self)}; "
                "add more, or state a Field from other knowledge and simulate that"
            )
        if len(self) > MOST_POINTS:
            raise ValueError(
                f"a fit takes at most {MOST_POINTS:,} measurements, not {len(self):,}; keep those "
                "nearest the site, or a random subset"
            )
        self.spans = np.maximum.reduce(self.points) - np.minimum.reduce(self.points)
        self.extent = math.hypot(*self.spans.tolist())
        if self.extent == 0:
            raise ValueError("all the points coincide, so no length can be fitted")

    def __len__(self) -> int:
        return len(self.values)

    @property
    def dimension(self) -> int:
        return int(self.points.shape[1])

    @cached_property
    def nearest(self) -> Floats:
        """The offset from each distinct point to the nearest other."""
        distinct = self.points[distinct_rows(self.points)]
        return np.asarray(distinct[_core.Pairs(distinct, (), 0, 0).nearest()] - distinct)

    @cached_property
    def gaps(self) -> Floats:
        """The lengths of those offsets."""
        return np.asarray(np.maximum(np.linalg.norm(self.nearest, axis=1), 1e-6 * self.extent))

    @property
    def anisotropies(self) -> tuple[str, ...]:
        """The kinds that these points can show."""
        spreads = np.linalg.svd(self.points - self.points.mean(axis=0), compute_uv=False)
        varies = self.spans > 1e-6 * self.extent
        shown = {
            "vertical": self.dimension == 3 and varies[2] and varies[:2].any(),
            "axes": self.dimension > 1 and spreads[-1] > 1e-6 * spreads[0],
        }
        shown |= {"rotated": shown["axes"], "horizontal": shown["axes"] and self.dimension == 3}
        return ("none", *(name for name, possible in shown.items() if possible))

    @property
    def notes(self) -> list[str]:
        found = []
        if self.duplicates:
            found.append(
                f"{self.duplicates} row(s) repeat another's point and value exactly, "
                "and were counted once."
            )
        if shared := len(self) - len(self.gaps):
            found.append(
                f"{shared} value(s) share their point with another; "
                "the nugget explains the differences."
            )
        return found
