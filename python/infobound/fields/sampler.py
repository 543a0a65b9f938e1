"""A field's plan for one grid or set of points."""

import math

import numpy as np
from numpy.typing import ArrayLike

from .. import _checks, _core, _memory, _streams
from .._checks import Floats

# A step between checks for Ctrl-C, in values drawn by each thread.
_STEP = 2**24


class FieldSampler:
    """The map from standard normals to a field. Make one with `Field.sampler`, and reuse it.

    Attributes:
        shape: of one field.
        mean: the field for normals that are all zero.
        method: "circulant", "banded", "dense", "low-rank" or "sparse".
        dimension: how many normals one field takes. A few may go unused.
    """

    def __init__(
        self, kernel: _core.Sampler, method: str, mean: Floats, shared_bytes: float, inner: int = 1
    ) -> None:
        self._kernel, self._inner = kernel, inner
        self._shared_bytes, self._thread_bytes = shared_bytes, kernel.workspace * _memory.PACK_BYTES
        self.method, self.mean = method, _checks.frozen(mean)
        self.shape, self.dimension = mean.shape, kernel.dimension

    def __repr__(self) -> str:
        return f"<FieldSampler: {self.method}, {self.dimension} normals to shape {self.shape}>"

    def sample(
        self, n: int, seed: int | None = None, *, first: int = 0, threads: int | None = None
    ) -> Floats:
        """Samples `first` to `first + n - 1`, with shape (n, *shape)."""
        size = math.prod(self.shape)
        n = _checks.whole(n, "n", least=0)
        if (needed := 8 * n * size + self._thread_bytes) > _memory.available(math.inf):
            raise MemoryError(
                f"{n:,} fields would take {needed / 1e9:,.0f} GB; draw them in batches with "
                "first=, or use simulate, which stores none"
            )
        first = _checks.whole(first, "first", 0, _checks.MOST_SAMPLES)
        stream = _streams.stream(_streams.seed_or_fresh(seed), self._inner)
        threads = _checks.threads(threads)
        fields = np.empty((n, size))
        step = threads * _core.LANES * max(1, _STEP // (self._kernel.workspace * _core.LANES))
        for start in range(0, n, step):
            self._kernel.sample(stream, first + start, fields[start : start + step], threads)
        fields += self.mean.ravel()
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
