"""A field's plan for one grid or set of points."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike

from .. import _checks, _core, _streams
from .._checks import Floats
from . import methods
from .matrix import CovarianceMatrix

MOST_VALUES = 2**33
# A step between checks for Ctrl-C, in values drawn by each thread.
_STEP = 2**24


class FieldSampler:
    """The map from standard normals to a field. Make one with `Field.sampler`, and reuse it.

    Attributes:
        shape: of one field.
        method: "circulant", "banded", "dense" or "low-rank".
        dimension: how many normals one field takes. A few may go unused.
    """

    def __init__(
        self, matrix: CovarianceMatrix, mean: float, nugget: float, method: str | None
    ) -> None:
        if method is not None:
            _checks.choice(method, "sampling method", methods.METHODS)
        self.shape = matrix.shape
        self.mean = mean
        self.method, self._kernel = methods.cheapest(matrix, nugget, method)
        self.dimension = self._kernel.dimension

    def __repr__(self) -> str:
        return f"<FieldSampler: {self.method}, {self.dimension} normals to shape {self.shape}>"

    def sample(
        self, n: int, *, seed: int | None = None, first: int = 0, threads: int | None = None
    ) -> Floats:
        """Samples `first` to `first + n - 1`, with shape (n, *shape)."""
        size = math.prod(self.shape)
        n = _checks.whole(n, "n", least=0)
        if n * size > MOST_VALUES:
            raise ValueError(
                f"{n:,} fields would take {8e-9 * n * size:,.0f} GB; draw them in batches with "
                "first=, or use simulate, which stores none"
            )
        first = _checks.whole(first, "first", 0, _checks.MOST_SAMPLES)
        key, threads = _streams.key(_streams.seed_or_fresh(seed)), _checks.threads(threads)
        fields = np.empty((n, size))
        step = threads * _core.LANES * max(1, _STEP // (self._kernel.workspace * _core.LANES))
        for start in range(0, n, step):
            self._kernel.sample(key, first + start, fields[start : start + step], threads)
        fields += self.mean
        return fields.reshape(n, *self.shape)

    def transform(self, normals: ArrayLike) -> Floats:
        """The fields that rows of `dimension` standard normals give."""
        array = _checks.finite(normals, "normals")
        if array.shape[-1:] != (self.dimension,):
            raise ValueError(
                f"the last axis of normals must have length {self.dimension}, the sampler's "
                f"dimension, but the shape is {array.shape}"
            )
        rows = array.reshape(math.prod(array.shape[:-1]), self.dimension)
        return self._kernel.transform(rows).reshape(*array.shape[:-1], *self.shape) + self.mean
