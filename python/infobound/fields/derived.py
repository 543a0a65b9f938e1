"""Fields that are made from others, or from stored realisations."""

from dataclasses import dataclass

import numpy as np

from .. import _core
from .._checks import Floats, Indices
from .base import Mean, RandomField, mean_values
from .matrix import Where, shape_of
from .sampler import FieldSampler

# The latent values at which a transformed field's table is given.
LATENT = np.linspace(-8, 8, 4097)


@dataclass(frozen=True, eq=False)
class Transformed(RandomField):
    """A mean, plus a function of a latent field. `table` is that function at LATENT."""

    latent: RandomField
    table: Floats
    mean: Mean

    def sampler(
        self, where: Where, method: str | None = None, *, memory: float | None = None
    ) -> FieldSampler:
        base = self.latent.sampler(where, method, memory=memory)
        kernel = _core.mapped_sampler(base._kernel, base.mean.ravel(), self.table, LATENT[-1])
        return FieldSampler(kernel, base.method, mean_values(self.mean, where), base._shared_bytes)


@dataclass(frozen=True, eq=False)
class Subdivided(RandomField):
    """A field on `coarse`, whose every cell is split. `parents` is each new cell's old one."""

    field: RandomField
    coarse: Where
    parents: Indices

    def sampler(
        self, where: Where, method: str | None = None, *, memory: float | None = None
    ) -> FieldSampler:
        base = self.field.sampler(self.coarse, method, memory=memory)
        kernel = _core.gathered_sampler(base._kernel, self.parents.ravel())
        mean = base.mean.ravel()[self.parents].reshape(shape_of(where))
        return FieldSampler(kernel, base.method, mean, base._shared_bytes)


@dataclass(frozen=True, eq=False)
class Stored(RandomField):
    """Sample i is realisation i."""

    realisations: Floats

    def sampler(
        self, where: Where, method: str | None = None, *, memory: float | None = None
    ) -> FieldSampler:
        kernel = _core.stored_sampler(self.realisations, self.realisations[0].size)
        return FieldSampler(kernel, "stored", np.zeros(shape_of(where)), self.realisations.nbytes)
