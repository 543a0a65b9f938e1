"""Budgets between Gaussian fields."""

from __future__ import annotations

import math

import numpy as np

from .. import _checks
from .._checks import Floats
from ..grid import Grid
from .field import Field
from .matrix import Where, as_points

# Beyond this, rounding decides the least eigenvalues, and the divergence with them.
WORST_CONDITION = 1e12


def relative_entropy(alternative: Field, nominal: Field, where: Where) -> float:
    """R(alternative | nominal) on a grid's cells or on points: the `kl` that covers `alternative`.

    Measure it on the grid that the solver uses, since fewer points understate it. It is infinite
    where either covariance is singular to working precision.

    >>> from infobound import Exponential
    >>> rough = Exponential(variance=1.0, length=2.0)
    >>> relative_entropy(Field(rough, mean=1.0), Field(rough), [0.0])
    0.5
    """
    return renyi_divergence(alternative, nominal, where, order=1)


def chi_squared(alternative: Field, nominal: Field, where: Where) -> float:
    """The chi-squared divergence: the `chi_squared` budget that covers `alternative`."""
    divergence = renyi_divergence(alternative, nominal, where, order=2)
    return math.expm1(divergence) if divergence < 709 else math.inf


def renyi_divergence(alternative: Field, nominal: Field, where: Where, order: float) -> float:
    """The Renyi divergence of an order >= 1: the `renyi` budget that covers `alternative`."""
    from scipy.linalg import solve_triangular

    order = _checks.renyi_order(order)
    for field in (alternative, nominal):
        if not isinstance(field, Field):
            raise TypeError(f"a divergence is between two Fields, not a {type(field).__name__}")
    if not isinstance(where, Grid):
        where = as_points(where)
        if alternative.nugget == nominal.nugget == 0:
            where = np.unique(where, axis=0)
    if alternative == nominal:
        return 0.0
    base, other = (resolved_factor(f.covariance_matrix(where)) for f in (nominal, alternative))
    if base is None or other is None:
        return math.inf

    # Whitened, the nominal is standard normal and the alternative is N(shift, factor factor').
    difference = np.full(len(base), alternative.mean - nominal.mean)
    shift = solve_triangular(base, difference, lower=True, check_finite=False)
    factor = solve_triangular(base, other, lower=True, overwrite_b=True, check_finite=False)
    if order == 1:
        excess = factor.diagonal() - 1
        scaling = np.sum(excess**2 + 2 * (excess - np.log(factor.diagonal())))
        np.fill_diagonal(factor, 0)
        return max(0.5 * float(scaling + np.linalg.norm(factor) ** 2 + shift @ shift), 0.0)

    variances, axes = np.linalg.eigh(factor @ factor.T)
    change = (1 - order) * (variances - 1)
    if change.min() <= -1 or variances.min() <= 0:
        return math.inf
    moved = order * np.sum((shift @ axes) ** 2 / (1 + change))
    return max(0.5 * float(moved - np.sum(np.log1p(change) / (order - 1) + np.log(variances))), 0.0)


def resolved_factor(matrix: Floats) -> Floats | None:
    """The lower Cholesky factor, which overwrites `matrix`, unless that is as good as singular."""
    from scipy.linalg import lapack

    norm = float(np.linalg.norm(matrix, 1))
    factor, failed = lapack.dpotrf(matrix.T, lower=1, overwrite_a=1)
    if failed or lapack.dpocon(factor, norm, uplo="L")[0] * WORST_CONDITION < 1:
        return None
    return np.asarray(factor)
