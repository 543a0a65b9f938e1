"""Dense linear algebra on covariance matrices."""

import numpy as np
lazy from scipy.linalg import blas, lapack

from .._checks import Floats

# Beyond this, rounding decides the least eigenvalues, and whatever is computed from them.
WORST_CONDITION = 1e12
_TILE = 256


def resolved_factor(matrix: Floats) -> Floats | None:
    """The lower Cholesky factor, which overwrites `matrix`, unless that is as good as singular."""
    norm = lapack.dlange("1", matrix.T)
    factor, failed = lapack.dpotrf(matrix.T, lower=1, overwrite_a=1)
    if failed or lapack.dpocon(factor, norm, uplo="L")[0] * WORST_CONDITION < 1:
        return None
    return np.asarray(factor)


def whitened(base: Floats, other: Floats, vector: Floats) -> tuple[Floats, Floats]:
    """The inverse of one lower factor times a vector, and times another factor, which that
    overwrites. Tiles skip the zeros, which are two thirds of the work of a plain solve."""
    for top in range(0, len(base), _TILE):
        rows = slice(top, top + _TILE)
        strip = np.asfortranarray(base[rows, :top])
        for left in range(0, top, _TILE):
            columns = slice(left, left + _TILE)
            other[rows, columns] -= blas.dgemm(1.0, strip[:, left:], other[left:top, columns])
        done = other[rows, : top + _TILE]
        done[:] = blas.dtrsm(1.0, base[rows, rows], done, lower=1)
    return blas.dtrsv(base, vector, lower=1), other
