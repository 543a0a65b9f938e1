"""Budgets between Gaussian fields."""

from __future__ import annotations

import math

import numpy as np

from .. import _checks
from .._checks import Floats
from .field import Field, require_field
from .linalg import resolved_factor
from .parts import Domain, Part, parts_of


def relative_entropy(alternative: Field, nominal: Field, where: Domain) -> float:
    """R(alternative | nominal) on a grid, points or block means: the `kl` that covers it.

    Measure it on the grid that the solver uses, since fewer points understate it. It is infinite
    where either covariance is singular to working precision.

    >>> from infobound import Exponential
    >>> rough = Exponential(variance=1.0, length=2.0)
    >>> relative_entropy(Field(rough, mean=1.0), Field(rough), [0.0])
    0.5
    """
    return renyi_divergence(alternative, nominal, where, order=1)


def chi_squared(alternative: Field, nominal: Field, where: Domain) -> float:
    """The chi-squared divergence: the `chi_squared` budget that covers `alternative`."""
    divergence = renyi_divergence(alternative, nominal, where, order=2)
    return math.expm1(divergence) if divergence < 709 else math.inf


def renyi_divergence(alternative: Field, nominal: Field, where: Domain, order: float) -> float:
    """The Renyi divergence of an order >= 1: the `renyi` budget that covers `alternative`."""
    order = _checks.renyi_order(order)
    return Reference(nominal, where).divergence(alternative, order)


class Reference:
    """A nominal field, factored once for any number of alternatives."""

    def __init__(self, nominal: Field, where: Domain) -> None:
        self._nominal, self._parts = require_field(nominal), parts_of(where)
        self._factors: dict[Part, Floats | None] = {}

    def divergence(self, alternative: Field, order: float) -> float:
        if require_field(alternative) == self._nominal:
            return 0.0
        parts = self._parts
        if alternative.nugget == self._nominal.nugget == 0:
            parts = [part.distinct() for part in parts]
        total = 0.0
        for part in parts:
            if part not in self._factors:
                self._factors[part] = resolved_factor(part.covariance(self._nominal))
            base = self._factors[part]
            if base is None or (other := resolved_factor(part.covariance(alternative))) is None:
                return math.inf
            total += _between(other, base, part.mean(alternative) - part.mean(self._nominal), order)
        return total


def _between(other: Floats, base: Floats, difference: Floats, order: float) -> float:
    """Between two Gaussians, given their Cholesky factors and the difference of their means."""
    from scipy.linalg import solve_triangular

    # Whitened, the nominal is standard normal and the alternative is N(shift, factor factor').
    shift = solve_triangular(base, difference, lower=True, check_finite=False)
    factor = solve_triangular(base, other, lower=True, overwrite_b=True, check_finite=False)
    if order == 1:
        excess = factor.diagonal() - 1
        scaling = np.sum(excess**2 + 2 * (excess - np.log(factor.diagonal())))
        np.fill_diagonal(factor, 0)
        return max(0.5 * float(scaling + np.einsum("ij,ij", factor, factor) + shift @ shift), 0.0)

    variances, axes = np.linalg.eigh(factor @ factor.T)
    change = (1 - order) * (variances - 1)
    if change.min() <= -1 or variances.min() <= 0:
        return math.inf
    moved = order * np.sum((shift @ axes) ** 2 / (1 + change))
    return max(0.5 * float(moved - np.sum(np.log1p(change) / (order - 1) + np.log(variances))), 0.0)
