"""Budgets between Gaussian fields."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import overload

import numpy as np

from .. import _checks, _core
from .._checks import Floats
from ..grid import Grid
from .base import GaussianField, require_field
from .conditioned import ConditionedField
from .embedding import Embedding, embeddings, whole_spectrum
from .field import Field
from .linalg import WORST_CONDITION, resolved_factor, whitened
from .matrix import MOST_DENSE, shape_of
from .parts import Domain, Part, is_mirrored, parts_of

# Beyond this many values, LAPACK repays the cost of calling it.
_MOST_SMALL = 200
_NO_BOUND = (
    "the grid is too large for an exact divergence, and these covariances share no periodic "
    "embedding to bound it with; simulate with doubted=BlockMeans(...), and measure it on those"
)


@overload
def relative_entropy(
    alternative: GaussianField, nominal: GaussianField, where: Domain
) -> float: ...
@overload
def relative_entropy(
    alternative: Sequence[GaussianField], nominal: GaussianField, where: Domain
) -> Floats: ...
def relative_entropy(
    alternative: GaussianField | Sequence[GaussianField], nominal: GaussianField, where: Domain
) -> float | Floats:
    """R(alternative | nominal) on cells, points or block means: the `kl` that covers it.

    Measure it on the grid that the solver uses, since fewer points understate it. It is infinite
    where either covariance is singular to working precision. On a grid too large for the exact
    value, it is a proved upper bound for unconditioned fields, and an error for others. For a
    sequence of alternatives it gives an array, and factors the nominal covariance only once.

    >>> from infobound import Exponential
    >>> rough = Exponential(variance=1.0, length=2.0)
    >>> relative_entropy(Field(rough, mean=1.0), Field(rough), [0.0])
    0.5
    """
    reference = Reference(nominal, where)
    if isinstance(alternative, Sequence):
        return np.array([reference.divergence(each, 1) for each in alternative])
    return reference.divergence(alternative, 1)


def chi_squared(alternative: GaussianField, nominal: GaussianField, where: Domain) -> float:
    """The chi-squared divergence: the `chi_squared` budget that covers `alternative`."""
    divergence = renyi_divergence(alternative, nominal, where, order=2)
    return math.expm1(divergence) if divergence < 709 else math.inf


def renyi_divergence(
    alternative: GaussianField, nominal: GaussianField, where: Domain, order: float
) -> float:
    """The Renyi divergence of an order >= 1: the `renyi` budget that covers `alternative`."""
    order = _checks.renyi_order(order)
    return Reference(nominal, where).divergence(alternative, order)


class Reference:
    """A nominal field, factored once for any number of alternatives."""

    def __init__(self, nominal: GaussianField, where: Domain) -> None:
        self._nominal, self._where = require_field(nominal), where
        self._parts: dict[bool, list[Part]] = {}
        self._laws: dict[Part, _Law] = {}

    def divergence(self, alternative: GaussianField, order: float) -> float:
        nominal = self._nominal
        if require_field(alternative) == nominal:
            return 0.0
        if (mirrored := is_mirrored(nominal) and is_mirrored(alternative)) not in self._parts:
            self._parts[mirrored] = parts_of(self._where, mirrored)
        parts = self._parts[mirrored]
        too_large = sum(part.size**2 for part in parts) > MOST_DENSE**2
        if (
            too_large
            and isinstance(self._where, Grid)
            and isinstance(nominal, Field)
            and isinstance(alternative, Field)
        ):
            return _embedded(alternative, nominal, self._where, order)
        total = 0.0
        for part in parts:
            if part not in self._laws:
                self._laws[part] = _Law(nominal, part)
            base, other = self._laws[part], _Law(alternative, part)
            difference = other.mean - base.mean
            if base.source is not None and other.source is not None:
                # What both laws fix, or both copy from another value, must agree in the mean too.
                gap = np.abs(difference - np.append(difference, 0)[base.source]).max()
                if gap > 1e-6 * base.scale or not np.array_equal(base.source, other.source):
                    return math.inf
                difference = difference[base.source == np.arange(part.size)]
            elif base.source is not other.source:
                return math.inf
            if (
                len(difference)
                and (total := total + _between(other, base, difference, order)) == math.inf
            ):
                break
        return math.inf if math.isnan(total) else total


class _Law:
    """A field's law on one part.

    Attributes:
        source: each value's own index, that of an earlier one that it copies, or -1 if it is fixed.
            None if all are of the first kind, which alone the `matrix` covers.
    """

    def __init__(self, field: GaussianField, part: Part) -> None:
        self.matrix, self.mean = part.covariance(field), part.mean(field)
        self.source = part.copies if getattr(field, "nugget", 1) == 0 else None
        if (
            isinstance(field, ConditionedField)
            and field.nugget == 0
            and part.size == math.prod(shape_of(part.where))
            and len(fixed := field.measured_exactly(part.where))
        ):
            self.source = np.arange(part.size) if self.source is None else self.source.copy()
            self.source[fixed] = -1
        if self.source is not None:
            self.scale = math.sqrt(max(self.matrix.diagonal().max(), 1e-12))
            free = self.source == np.arange(part.size)
            self.matrix = self.matrix[np.ix_(free, free)]

    @cached_property
    def factor(self) -> Floats | None:
        """It overwrites a matrix that is not small."""
        return resolved_factor(
            self.matrix if len(self.matrix) > _MOST_SMALL else self.matrix.copy()
        )


def _embedded(alternative: Field, nominal: Field, grid: Grid, order: float) -> float:
    """The divergence between periodic fields that hold these two. The grid's cells are only some of
    their values, so by the data-processing inequality it is an upper bound."""

    def smallest(field: Field) -> Embedding:
        for each in sorted(embeddings(field.covariance, grid), key=lambda e: math.prod(e.padded)):
            if each.spectrum(field.nugget) is not None:
                return each
        raise ValueError(_NO_BOUND)

    found = smallest(alternative), smallest(nominal)
    padded = tuple(map(max, found[0].padded, found[1].padded, strict=True))
    spectra = []
    for embedding, field in zip(found, (alternative, nominal), strict=True):
        if (half := embedding._replace(padded=padded).spectrum(field.nugget)) is None:
            raise ValueError(_NO_BOUND)
        if half.min() * WORST_CONDITION <= half.max():
            return math.inf
        spectra.append(whole_spectrum(half).ravel())
    difference = alternative.mean_at(grid) - nominal.mean_at(grid)
    extended = np.pad(
        difference, [(0, m - n) for m, n in zip(padded, grid.shape, strict=True)], "symmetric"
    )
    shifts = np.abs(np.fft.fftn(extended, norm="ortho")).ravel() ** 2 / spectra[1]
    return _independent(spectra[0] / spectra[1], shifts, order)


def _independent(variances: Floats, squared_shifts: Floats, order: float) -> float:
    """From a standard normal vector, of one with independent components."""
    change = (1 - order) * (variances - 1)
    if change.min() <= -1 or variances.min() <= 0:
        return math.inf
    scaling = variances - 1 if order == 1 else np.log1p(change) / (1 - order)
    return max(
        0.5 * float(np.sum(order * squared_shifts / (1 + change) + scaling - np.log(variances))),
        0.0,
    )


def _between(other: _Law, base: _Law, difference: Floats, order: float) -> float:
    """Between two Gaussians, given the difference of their means."""
    if order == 1 and len(difference) <= _MOST_SMALL:
        found = _core.relative_entropy(other.matrix, base.matrix, difference, WORST_CONDITION)
        if found is not None:
            return found
    if base.factor is None or other.factor is None:
        return math.inf
    # Whitened, the nominal is standard normal and the alternative is N(shift, factor factor').
    shift, factor = whitened(base.factor, other.factor, difference)
    if order == 1:
        excess = factor.diagonal() - 1
        scaling = excess @ excess + 2 * (excess - np.log(factor.diagonal())).sum()
        np.fill_diagonal(factor, 0)
        return max(0.5 * float(scaling + np.einsum("ij,ij", factor, factor) + shift @ shift), 0.0)

    variances, axes = np.linalg.eigh(factor @ factor.T)
    return _independent(variances, (shift @ axes) ** 2, order)
