"""Gaussian Markov random fields."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
lazy from scipy import sparse
lazy from scipy.sparse.linalg import splu

from .. import _checks, _core, _memory, _sparse
from .._checks import Floats
from .base import GaussianField, Mean, checked_mean, identity_of, mean_values
from .matrix import Where, check_dense, shape_of
from .methods import MOST_FACTOR_ENTRIES
from .sampler import FieldSampler

_BYTES_PER_ENTRY = 40


class MarkovField(GaussianField):
    """A field given by a sparse precision matrix, the inverse of its covariance.

    The matrix has a row for each cell, in the order of a flattened field. The mean is as for
    `Field`. Unlike a covariance, it samples quickly on a large mesh.
    """

    def __init__(self, precision: Any, mean: Mean = 0.0) -> None:
        matrix = _sparse.checked(precision, "the precision matrix")
        if matrix.shape[0] != matrix.shape[1] or not matrix.nnz:
            raise ValueError(
                f"the precision matrix must be square and not empty; its shape is {matrix.shape}"
            )
        if abs(matrix - matrix.T).max() > 1e-10 * abs(matrix).max():
            raise ValueError("the precision matrix is not symmetric; give both of its triangles")
        self.precision, self.mean = sparse.csr_array((matrix + matrix.T) / 2), checked_mean(mean)
        self.precision.sum_duplicates()

    def __repr__(self) -> str:
        return f"<MarkovField on {self.precision.shape[0]:,} cells>"

    def sampler(
        self, where: Where, method: str | None = None, *, memory: float | None = None
    ) -> FieldSampler:
        if method is not None:
            _checks.choice(method, "sampling method", ["sparse"])
        mean, room = self.mean_at(where), _memory.available(_memory.limit(memory))
        kernel = _core.markov_sampler(
            _sparse.parts(self.precision), min(MOST_FACTOR_ENTRIES, room / _BYTES_PER_ENTRY)
        )
        return FieldSampler(
            kernel, "sparse", mean, 12 * self.precision.nnz * math.log2(2 * mean.size)
        )

    def mean_at(self, where: Where) -> Floats:
        if (cells := math.prod(shape_of(where))) != self.precision.shape[0]:
            raise ValueError(
                f"the precision matrix has {self.precision.shape[0]} rows, "
                f"but there are {cells} cells"
            )
        return mean_values(self.mean, where)

    def covariance_matrix(self, where: Where) -> Floats:
        size = self.mean_at(where).size
        check_dense(size)
        return self.covariance_times(np.eye(size))

    def covariance_times(self, rows: Floats) -> Floats:
        try:
            factor = splu(
                self.precision.tocsc(), "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True}
            )
            if factor.U.diagonal().min() <= 0:
                raise RuntimeError
        except RuntimeError:
            raise ValueError(
                "the precision matrix is not positive definite; add to its diagonal"
            ) from None
        return np.ascontiguousarray(factor.solve(rows.T).T)

    @property
    def parameters(self) -> dict[str, float]:
        return {"mean": self.mean} if isinstance(self.mean, float) else {}

    def with_parameters(self, changes: Mapping[str, float]) -> MarkovField:
        for name in changes:
            _checks.choice(name, "parameter", self.parameters)
        return MarkovField(self.precision, changes.get("mean", self.mean))

    def _identity(self) -> tuple[Any, ...]:
        return tuple(map(identity_of, (self.mean, *_sparse.parts(self.precision))))
