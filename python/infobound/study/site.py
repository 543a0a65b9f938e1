"""Checks that wells and a flow problem belong together."""

import numpy as np
from numpy.typing import ArrayLike

from .._checks import Floats
from ..fitting.measurements import Measurements
from ..grid import Grid
from ..mesh import Space

LEAST_WELLS = 10
# Natural logarithms of conductivity span less than this, from unfractured clay to gravel.
_WIDEST_LOGS = 40.0


def wells_for(
    space: Space, points: ArrayLike, log_values: ArrayLike
) -> tuple[Measurements, list[str]]:
    """The measurements, and notes on how they lie."""
    data = Measurements(points, log_values, LEAST_WELLS)
    if data.dimension != space.dimension:
        raise ValueError(
            f"the wells have {data.dimension} coordinate(s), but the grid has {space.dimension}; "
            "give points the shape (wells, dimension)"
        )
    if np.ptp(data.values) > _WIDEST_LOGS or np.abs(data.values).max() > 2 * _WIDEST_LOGS:
        raise ValueError(
            f"the values run from {data.values.min():g} to {data.values.max():g}, "
            "which is too far for natural logarithms of conductivity; "
            "pass np.log of them, and leave out codes for missing values"
        )
    box = corners(space)
    size = float(np.linalg.norm(box[1] - box[0]))
    outside = np.linalg.norm(data.points - data.points.clip(*box), axis=1)
    where = f"the wells run {_span(data.points)}, and the grid {_span(box)}"
    if outside.min() > size:
        raise ValueError(
            f"all the wells lie far from the grid: {where}; check that they share their units, "
            "origin and order of axes"
        )
    if data.extent < size / 200:
        raise ValueError(
            f"the wells cover a speck of the grid, so they cannot describe it: {where}; check that "
            "they share their units"
        )
    return data, [f"No well lies within the grid: {where}."] * bool(outside.min() > 0)


def corners(space: Space) -> Floats:
    """The lowest and highest corner of the box around it."""
    if isinstance(space, Grid):
        return np.array([space.origin, np.add(space.origin, space.size)])
    return np.array([space.points.min(axis=0), space.points.max(axis=0)])


def _span(points: Floats) -> str:
    low, high = (
        ", ".join(f"{x:.7g}" for x in end) for end in (points.min(axis=0), points.max(axis=0))
    )
    return f"from ({low}) to ({high})"
