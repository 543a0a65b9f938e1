"""The leading Karhunen-Loeve modes of a Gaussian field."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy import fft
lazy from scipy.stats import norm

from .. import _checks, _core, _memory, _streams
from .._checks import Floats
from .._distributions import Frozen
from .._tables import Table, Tabular, figure
from ..fields.base import GaussianField, require_field
from ..fields.conditioned import ConditionedField
from ..fields.field import Field
from ..fields.markov import MarkovField
from ..fields.matrix import CovarianceMatrix, lag_table
from ..grid import Grid
from ..mesh import Mesh, Space
from .inputs import PlainField

MOST_MODES = 1000
_POWER_STEPS = 4


class KarhunenLoeve(Tabular):
    """A field as its leading modes, whose coefficients are independent standard normals, and a
    rest.

    As the inputs of a method, it is the whole field, with each mode as a named input and the rest
    as its noise. The modes come from subspace iteration, so the last few are approximate; their
    coefficients' law is exact all the same.

    Attributes:
        variances: of the modes, summed over the cells, the largest first.
        modes: with shape (count, *grid). Each is the change in the field for a coefficient of 1.
        explained: their share of the field's variance, unless it is a `MarkovField`.
    """

    def __init__(self, field: GaussianField, grid: Space, modes: int = 32) -> None:
        if not isinstance(grid, Grid | Mesh):
            raise TypeError(
                f"KarhunenLoeve takes a field, and then a Grid or Mesh, not {grid!r:.60}"
            )
        self.field, self.grid = require_field(field), grid
        count = min(_checks.whole(modes, "modes", 1, MOST_MODES), grid.cells)
        width = min(count + count // 2 + 8, grid.cells)
        _memory.require(64 * width * grid.cells, np.inf, "expanding this field")
        self.mean, times = field.mean_at(grid), _covariance_times(field, grid)
        pushed = _streams.white_noise(_streams.stream(0), 0, width, grid.cells)
        for _ in range(_POWER_STEPS + 1):
            basis = _orthonormal(pushed)
            pushed = times(basis)
        values, vectors = _descending(_core.product(basis, pushed))
        count = min(count, int(np.count_nonzero(values > 1e-10 * values[0])))
        if not count:
            raise ValueError("the field does not vary on this grid; give it a variance")
        self.variances = _checks.frozen(values[:count])
        turn = vectors[:count] / np.sqrt(self.variances)[:, None]
        self._reading, self._modes = (_core.product(turn, each.T) for each in (basis, pushed))
        self.modes = _checks.frozen(self._modes.reshape(count, *grid.shape))
        self._by_cell = np.ascontiguousarray(self._modes.T)

    @property
    def explained(self) -> float:
        if not isinstance(self.field, Field | ConditionedField):
            return np.nan
        return float(np.square(self._modes).sum() / self.field.variance_at(self.grid).sum())

    def coefficients(self, logs: ArrayLike) -> Floats:
        """A row for each of some fields of log-conductivity."""
        fields = _checks.finite(logs, "the fields")
        if fields.shape[1:] not in (self.grid.shape, (self.grid.cells,)):
            raise ValueError(
                f"the fields must have shape (n, *{self.grid.shape}), not {fields.shape}"
            )
        return _core.product(fields.reshape(len(fields), -1) - self.mean.ravel(), self._reading)

    def fields(self, coefficients: ArrayLike) -> Floats:
        """The truncated field for each row of coefficients."""
        rows = _checks.finite(coefficients, "the coefficients")
        if rows.shape[1:] != self.variances.shape:
            raise ValueError(
                f"the coefficients must have shape (n, {len(self.variances)}), not {rows.shape}"
            )
        return _core.product(rows, self._by_cell).reshape(-1, *self.grid.shape) + self.mean

    def _table(self) -> Table:
        rows = [[f"mode {k}", figure(each)] for k, each in enumerate(self.variances.tolist(), 1)]
        share = "" if np.isnan(self.explained) else f", with {self.explained:.1%} of the variance"
        return Table(f"{len(rows)} Karhunen-Loeve modes{share}", [["", "variance"], *rows])


class ExpandedField(PlainField):
    """Any draw of the field, with its modes' coefficients replaced, is another draw of it."""

    def __init__(self, expansion: KarhunenLoeve) -> None:
        super().__init__(expansion.field.sampler(expansion.grid))
        self.expansion, law = expansion, Frozen(norm())
        self.laws = {f"mode {k + 1}": law for k in range(len(expansion.variances))}

    def logs(self, values: Floats, noise: Floats) -> Floats:
        logs, expansion = self.sampler._kernel.transform(noise), self.expansion
        logs += _core.product(values - _core.product(logs, expansion._reading), expansion._by_cell)
        logs += self.mean.ravel()
        return logs


def _descending(symmetric: Floats) -> tuple[Floats, Floats]:
    """Eigenvalues, and a row for each eigenvector."""
    values, vectors = _core.eigen((symmetric + symmetric.T) / 2)
    return values[::-1].copy(), vectors[::-1].copy()


def _orthonormal(rows: Floats) -> Floats:
    """Rows that span the same space, less what rounding decides. A second pass mends the first."""
    for _ in range(2):
        values, vectors = _descending(_core.product(rows, rows))
        kept = max(int(np.count_nonzero(values > 1e-14 * values[0])), 1)
        rows = _core.product(vectors[:kept] / np.sqrt(values[:kept, None].clip(1e-300)), rows.T)
    return rows


def _covariance_times(field: GaussianField, space: Space) -> Callable[[Floats], Floats]:
    """Multiplies rows of flattened fields by the covariance matrix."""
    if isinstance(field, MarkovField):
        return field.covariance_times
    if isinstance(field, ConditionedField):
        prior = _covariance_times(Field(field.prior.covariance, nugget=field.nugget), space)
        gain, with_cells = field.gain(space.centres), field.with_cells(space.centres)
        return lambda rows: prior(rows) - _core.product(_core.product(rows, with_cells), gain)
    assert isinstance(field, Field)
    if isinstance(space, Mesh):
        matrix, size = CovarianceMatrix(field.covariance, space), space.cells
        return lambda rows: (
            field.nugget * rows
            + np.hstack(
                [
                    _core.product(rows, matrix.block(k, k + 256, 0, size))
                    for k in range(0, size, 256)
                ]
            )
        )

    table = lag_table(field.covariance, space)
    padded = [fft.next_fast_len(n, real=True) for n in table.shape]
    spectrum, middle = fft.rfftn(table, padded), tuple(slice(n - 1, 2 * n - 1) for n in space.shape)

    def one(row: Floats) -> Floats:
        whole = fft.irfftn(fft.rfftn(row.reshape(space.shape), padded) * spectrum, padded)
        return np.asarray(whole[middle].ravel() + field.nugget * row)

    return lambda rows: np.array([one(row) for row in rows])
