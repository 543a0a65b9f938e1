"""Relative entropy across a range of a field's parameters."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .. import _checks
from .._checks import Floats
from .._tables import Table, Tabular, figure
from .base import GaussianField
from .divergence import Reference
from .parts import Domain

MOST_FIELDS = 10**6


@dataclass(frozen=True, eq=False, repr=False)
class Landscape(Tabular):
    """`kl` has one axis for each parameter in `axes`, which holds that parameter's values."""

    nominal: GaussianField
    axes: dict[str, Floats]
    kl: Floats

    def _table(self) -> Table:
        rows = [
            [
                *(figure(axis[i]) for axis, i in zip(self.axes.values(), index, strict=True)),
                figure(kl),
            ]
            for index, kl in np.ndenumerate(self.kl)
        ]
        return Table("Relative entropy from the nominal field", [[*self.axes, "kl"], *rows])


def landscape(field: GaussianField, where: Domain, axes: Mapping[str, ArrayLike]) -> Landscape:
    """The relative entropy from `field` of every combination of these parameter values.

    >>> from infobound import Exponential, Field
    >>> landscape(Field(Exponential(1.0, 2.0)), [0.0], {"mean": [0.0, 1.0, 2.0]}).kl
    array([0. , 0.5, 2. ])
    """
    if not isinstance(axes, Mapping) or not axes:
        raise TypeError('axes must map parameters to values, as in {"length": [1.0, 2.0, 3.0]}')
    values = {name: _checks.frozen(_checks.finite(axes[name], name).flatten()) for name in axes}
    shape = [len(each) for each in values.values()]
    _checks.whole(float(np.prod(shape, dtype=float)), "the fields in a landscape", 1, MOST_FIELDS)
    reference, kl = Reference(field, where), np.empty(shape)
    for index in np.ndindex(kl.shape):
        changes = {name: axis[i] for (name, axis), i in zip(values.items(), index, strict=True)}
        kl[index] = reference.divergence(field.with_parameters(changes), 1)
    return Landscape(field, values, _checks.frozen(kl))
