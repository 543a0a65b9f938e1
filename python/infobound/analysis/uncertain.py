"""Fields whose parameters are uncertain too."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from .. import _checks, _core
from .._checks import Floats
from ..fields.conditioned import ConditionedField
from ..fields.covariance import Family
from ..fields.field import Field
from ..fields.matrix import CovarianceMatrix
from ..fields.sequential import MOST_SMOOTHNESS, SequentialPlan
from ..mesh import Space
from .inputs import laws_of

_MOST_SMALL, _MOST_DENSE = 200, 4096


@dataclass(frozen=True, eq=False)
class UncertainField:
    """A field, with a SciPy distribution for some of its `parameters`.

    As the inputs of a method, each parameter is a named input, and the field's noise is one group.

    >>> from scipy import stats
    >>> import infobound as ib
    >>> field = ib.Field(ib.Exponential(variance=1.0, length=5.0))
    >>> UncertainField(field, {"length": stats.uniform(2, 6)}).typical.covariance
    Exponential(variance=1.0, length=5.0)
    """

    field: Field | ConditionedField
    parameters: Mapping[str, Any]

    def __post_init__(self) -> None:
        if not isinstance(self.field, Field | ConditionedField):
            raise TypeError(f"UncertainField takes a Field first, not {self.field!r:.60}")
        for name, law in laws_of(self.parameters, "parameters").items():
            _checks.choice(name, "parameter", self.field.parameters)
            if law.support[0] < 0 and not name.startswith(("mean", "angle")):
                raise ValueError(
                    f"the distribution of {name} can be negative; use one such as lognorm, or a "
                    "uniform with a positive low end"
                )
        vars(self)["parameters"] = dict(self.parameters)

    @property
    def typical(self) -> Any:
        """The field with each parameter at its median."""
        laws = laws_of(self.parameters)
        return self.field.with_parameters({name: law.median for name, law in laws.items()})


class VaryingField:
    """Each term of the covariance, and then the nugget, has its own normals, so that the field
    changes smoothly with its parameters while its noise is held."""

    def __init__(self, uncertain: UncertainField, space: Space, threads: int) -> None:
        self.laws, typical = laws_of(uncertain.parameters), uncertain.typical
        self._given = typical if isinstance(typical, ConditionedField) else None
        self._prior: Field = self._given.prior if self._given else typical
        self.mean, self._space, self._cells = typical.mean_at(space), space, space.centres
        self._wells = self._given.points if self._given else self._cells[:0]
        self._points = np.vstack([self._cells, self._wells])
        terms = [replace(term, variance=1.0) for term in self._prior.covariance.terms]
        reshaped = any(not name.startswith(("mean", "variance", "nugget")) for name in self.laws)
        self._factors = [self._factor(term, reshaped, threads) for term in terms]
        self._ends = np.cumsum([0, *(width for _, width in self._factors), len(self._points)])
        self.noise = int(self._ends[-1])

    def logs(self, values: Floats, noise: Floats) -> Floats:
        distinct, which = np.unique(values, axis=0, return_inverse=True)
        which = which.ravel()
        priors = [
            self._prior.with_parameters(dict(zip(self.laws, row, strict=True)))
            for row in distinct.tolist()
        ]
        total = np.zeros((len(values), len(self._points)))
        for k, (transform, _) in enumerate(self._factors):
            terms = [prior.covariance.terms[k] for prior in priors]
            shapes: dict[Family, int] = {}
            kinds = np.array(
                [shapes.setdefault(replace(t, variance=1.0), len(shapes)) for t in terms]
            )
            deviations = np.sqrt([term.variance for term in terms])[which, None]
            for shape, kind in shapes.items():
                alike = kinds[which] == kind
                own = noise[alike, self._ends[k] : self._ends[k + 1]]
                total[alike] += deviations[alike] * transform(shape, own)
        white, cells = noise[:, self._ends[-2] :], len(self._cells)
        logs = total[:, :cells]
        for k, prior in enumerate(priors):
            rows = np.flatnonzero(which == k)
            nugget = 0.0 if self._given and self._given.nugget_is_error else prior.nugget
            logs[rows] += prior.mean_at(self._space).ravel() + nugget**0.5 * white[rows, :cells]
            if given := self._given:
                errors = np.sqrt(prior.nugget + given.error) * white[rows, cells:]
                misfits = given.values - prior.mean_at(given.points) - total[rows, cells:] - errors
                between = (
                    prior.covariance_matrix(given.points) + np.eye(len(given.points)) * given.error
                )
                weights = _core.Whitener(between, given._least_pivot).gain(misfits.T)
                across = prior.covariance.between(self._cells, given.points, given.points[0])
                logs[rows] += _core.product(weights, across)
        return np.ascontiguousarray(logs)

    def _factor(
        self, typical: Family, reshaped: bool, threads: int
    ) -> tuple[Callable[[Family, Floats], Floats], int]:
        """A map from a correlation and normals to its field, and the number of those normals."""
        size = len(self._points)
        if not reshaped and not self._given:
            exact = Field(typical).sampler(self._space)
            return lambda _, normals: exact._kernel.transform(normals), exact.dimension
        smoothest = max(
            [typical._smoothness or np.inf]
            + [law.support[1] for name, law in self.laws.items() if name.startswith("smoothness")]
        )
        if size > _MOST_SMALL and smoothest <= MOST_SMOOTHNESS:
            plan = SequentialPlan(self._space, self._wells, typical, threads)
            kernel_of = lru_cache(1)(lambda term: plan._kernel(term, 0.0))
        elif size <= _MOST_DENSE:

            @lru_cache(1)
            def kernel_of(term: Family) -> _core.Sampler | None:
                matrix = CovarianceMatrix(term, self._points).dense(1e-10)
                return _core.banded_sampler(
                    lambda top, bottom, left, right: matrix[top:bottom, left:right],
                    size,
                    size - 1,
                    0.0,
                )
        else:
            raise ValueError(
                f"a spherical covariance, or one smoother than Matern {MOST_SMOOTHNESS}, can vary "
                f"on at most {_MOST_DENSE:,} cells; use a rougher one, or fewer cells"
            )

        def transform(term: Family, normals: Floats) -> Floats:
            kernel = kernel_of(term)
            assert kernel is not None
            return np.asarray(
                kernel.transform(np.pad(normals, ((0, 0), (0, kernel.dimension - size))))
            )

        return transform, size
