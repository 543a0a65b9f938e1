"""Rectangular grids."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from . import _checks
from ._checks import Floats

MOST_CELLS = 10**8
# Areas, volumes and their squares must neither overflow nor vanish.
LEAST_LENGTH, MOST_LENGTH = 1e-40, 1e40


@dataclass(frozen=True, init=False)
class Grid:
    """Equal cells in one to three dimensions. Array axes are x, y, z.

    `shape` counts cells, `size` is the whole extent (unit cells by default), and `origin` is the
    lowest corner.

    >>> Grid((4,), size=(2.0,)).centres.ravel()
    array([0.25, 0.75, 1.25, 1.75])
    """

    shape: tuple[int, ...]
    size: tuple[float, ...]
    origin: tuple[float, ...]

    def __init__(
        self,
        shape: int | Sequence[int],
        size: float | Sequence[float] | None = None,
        origin: float | Sequence[float] | None = None,
    ) -> None:
        counts = tuple(_checks.whole(n, "a grid's cell count") for n in _checks.sequence(shape))
        if not 1 <= len(counts) <= 3:
            raise ValueError(f"a grid has 1 to 3 axes, but the shape {counts} has {len(counts)}")
        _checks.whole(math.prod(counts), "the number of cells in a grid", most=MOST_CELLS)
        extents = _checks.sequence(counts if size is None else size)
        corner = _checks.sequence((0,) * len(counts) if origin is None else origin)
        for name, given in (("size", extents), ("origin", corner)):
            if len(given) != len(counts):
                raise ValueError(f"{name} needs one value for each axis of {counts}, not {given}")
        vars(self).update(
            shape=counts,
            size=tuple(_checks.positive(each, "a grid's size") for each in extents),
            origin=tuple(_checks.number(each, "a grid's origin") for each in corner),
        )
        if min(self.spacing) < LEAST_LENGTH or max(map(abs, self.size + self.origin)) > MOST_LENGTH:
            raise ValueError(
                f"a grid's lengths must lie between {LEAST_LENGTH:g} and {MOST_LENGTH:g}, but it "
                f"has cells of {self.spacing} from {self.origin}; use another unit of length"
            )

    @property
    def dimension(self) -> int:
        return len(self.shape)

    @property
    def cells(self) -> int:
        return math.prod(self.shape)

    @property
    def spacing(self) -> tuple[float, ...]:
        return tuple(size / n for size, n in zip(self.size, self.shape, strict=True))

    @property
    def faces(self) -> tuple[str, ...]:
        return tuple(axis + end for axis in "xyz"[: self.dimension] for end in ("min", "max"))

    @property
    def centres(self) -> Floats:
        """One row for each cell, in the order of a flattened field."""
        indices = np.indices(self.shape).reshape(self.dimension, -1).T
        return np.asarray((indices + 0.5) * self.spacing + self.origin)

    def locate(self, point: Sequence[float]) -> Floats:
        """A point's coordinates as fractions of the grid's size."""
        if len(point) != self.dimension:
            raise ValueError(f"the point {point} needs {self.dimension} coordinate(s) on this grid")
        fractions = (np.asarray(point) - self.origin) / self.size
        rounding = 1e-15 * (4 + np.abs(self.origin) / self.size)
        if np.any((fractions < -rounding) | (fractions > 1 + rounding)):
            far = tuple(map(sum, zip(self.origin, self.size, strict=True)))
            raise ValueError(
                f"the point {point} is outside the grid, which runs from {self.origin} to {far}; "
                "check its units and the grid's origin"
            )
        return np.asarray(np.clip(fractions, 0, 1))
