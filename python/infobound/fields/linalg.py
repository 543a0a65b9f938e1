"""Dense linear algebra on covariance matrices."""

from __future__ import annotations

import numpy as np

from .._checks import Floats

# Beyond this, rounding decides the least eigenvalues, and whatever is computed from them.
WORST_CONDITION = 1e12


def resolved_factor(matrix: Floats) -> Floats | None:
    """The lower Cholesky factor, which overwrites `matrix`, unless that is as good as singular."""
    from scipy.linalg import lapack

    norm = max(np.abs(matrix[i : i + 256]).sum(axis=1).max() for i in range(0, len(matrix), 256))
    factor, failed = lapack.dpotrf(matrix.T, lower=1, overwrite_a=1)
    if failed or lapack.dpocon(factor, norm, uplo="L")[0] * WORST_CONDITION < 1:
        return None
    return np.asarray(factor)
