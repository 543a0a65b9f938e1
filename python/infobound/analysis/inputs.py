"""A model's uncertain inputs, as a map from independent standard normals."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy.special import ndtri
lazy from scipy.stats import norm, qmc

from .. import _checks, _core, _streams
from .._checks import Floats
from .._distributions import Frozen, is_distribution
from .._pacing import pieces
from ..fields.sampler import FieldSampler

MOST_INPUTS = 10_000
NOISE = "field noise"


class Batch(NamedTuple):
    """A row for each sample: the named inputs, and any field's flattened logarithms."""

    values: Floats
    logs: Floats | None = None


class FieldSource(Protocol):
    """Draws a field from some named inputs of its own, and `noise` further normals."""

    laws: dict[str, Frozen]
    noise: int
    mean: Floats

    def logs(self, values: Floats, noise: Floats) -> Floats: ...


class PlainField:
    def __init__(self, sampler: FieldSampler) -> None:
        self.sampler, self.noise, self.mean = sampler, sampler.dimension, sampler.mean
        self.laws: dict[str, Frozen] = {}

    def logs(self, values: Floats, noise: Floats) -> Floats:
        logs = self.sampler._kernel.transform(noise)
        logs += self.mean.ravel()
        return logs


@dataclass(frozen=True, eq=False)
class Correlated:
    """Dependent inputs: SciPy distributions by name, joined by a Gaussian copula.

    `correlation` is that of their normal scores, and so of the inputs themselves if they are
    Gaussian.
    """

    marginals: Mapping[str, Any]
    correlation: ArrayLike

    def __post_init__(self) -> None:
        count, matrix = (
            len(laws_of(self.marginals)),
            _checks.finite(self.correlation, "correlation"),
        )
        if not (
            matrix.shape == (count, count)
            and np.allclose(matrix, matrix.T, 0, 1e-9)
            and np.allclose(matrix.diagonal(), 1, 0, 1e-9)
        ):
            raise ValueError(
                f"correlation must be a symmetric {count} x {count} matrix with ones on its "
                "diagonal; divide a covariance by the deviations first"
            )
        if np.linalg.eigvalsh(matrix)[0] < 1e-10:
            raise ValueError(
                "the correlation matrix is not positive definite; check its entries, and leave "
                "out any input that the others decide"
            )
        vars(self).update(marginals=dict(self.marginals), correlation=_checks.frozen(matrix.copy()))


def laws_of(given: Any, name: str = "inputs") -> dict[str, Frozen]:
    if not isinstance(given, Mapping) or not given:
        raise TypeError(
            f'{name} must map names to SciPy distributions, as in {{"x": scipy.stats.norm(0, 1)}}, '
            f"not {given!r:.60}"
        )
    _checks.whole(len(given), "the number of inputs", most=MOST_INPUTS)
    for key, law in given.items():
        if not is_distribution(law):
            raise TypeError(
                f"the input {key!r} is {law!r:.60}, not a SciPy distribution; put a value that is "
                "known inside the model"
            )
    return {str(key): Frozen(law) for key, law in given.items()}


class Inputs:
    """A sample's normals are one for each name, and then a field's noise. Its `columns` are the
    same, with each name's normal turned into its value.

    Attributes:
        own: how many of the names are the model's, before the field's.
        factor: of the normals' correlation, if the inputs are dependent.
    """

    def __init__(
        self,
        laws: Mapping[str, Frozen],
        field: FieldSource | None = None,
        correlation: Floats | None = None,
    ) -> None:
        self.own, self.field, self.correlation = len(laws), field, correlation
        self.laws = {**laws, **(field.laws if field else {})}
        self.names, self.noise = tuple(self.laws), field.noise if field else 0
        self.named, self.dimension = len(self.names), len(self.names) + self.noise
        self.factor = None if correlation is None else np.linalg.cholesky(correlation).astype(float)

    @classmethod
    def of(cls, given: Any) -> Inputs:
        """For a function's inputs."""
        if type(given).__name__ == "multivariate_normal_frozen":
            deviations = np.sqrt(np.diag(given.cov))
            pairs = enumerate(zip(given.mean, deviations, strict=True), 1)
            given = Correlated(
                {f"x{k}": norm(*each) for k, each in pairs},
                given.cov / np.outer(deviations, deviations),
            )
        if isinstance(given, Correlated):
            return cls(laws_of(given.marginals), None, np.asarray(given.correlation))
        return cls(laws_of(given))

    @property
    def groups(self) -> tuple[str, ...]:
        """What an index is given for: each name, and a field's noise as a whole."""
        return self.names + (NOISE,) * bool(self.field)

    def span(self, group: int) -> slice:
        return slice(group, group + 1 if group < self.named else None)

    def normals(self, seed: int, first: int, count: int) -> Floats:
        """The same ones as `simulate` takes."""
        named = self.named_normals(seed, first, count)
        noise = _streams.white_noise(_streams.stream(seed), first, count, self.noise)
        return joined(named, noise)

    def named_normals(self, seed: int, first: int, count: int) -> Floats:
        return _streams.white_noise(_streams.stream(seed, purpose=1), first, count, self.named)

    def correlated(self, normals: Floats) -> Floats:
        return normals if self.factor is None else _core.product(normals, self.factor)

    def columns(self, normals: Floats, *, correlate: bool = True) -> Floats:
        if not self.named:
            return normals
        columns = np.array(self.correlated(normals) if correlate else normals)
        for k, law in enumerate(self.laws.values()):
            columns[:, k] = law.from_normals(columns[:, k])
        return columns

    def batch(self, columns: Floats) -> Batch:
        values = columns[:, : self.named]
        if self.field is None:
            return Batch(values)
        return Batch(values, self.field.logs(values[:, self.own :], columns[:, self.named :]))

    def pieces(self, n: int, progress: bool | None, copies: int = 1) -> Iterator[tuple[int, int]]:
        """Each (first, count), for `copies` of every sample. They depend on nothing else."""
        size = max(self.dimension, self.field.mean.size if self.field else 0)
        return pieces(n, size * copies, progress, 16 // min(copies, 16))


def joined(left: Floats, right: Floats) -> Floats:
    """Side by side, with no copy if one is empty."""
    if left.shape[1] and right.shape[1]:
        return np.hstack([left, right])
    return left if left.shape[1] else right


class SobolDesign:
    """Scrambled Sobol points for the names of `copies` samples, with random noise."""

    def __init__(self, inputs: Inputs, seed: int, copies: int = 1) -> None:
        self._inputs, self._seed, self._copies, self._done = inputs, seed, copies, 0
        self._engine = qmc.Sobol(max(inputs.named * copies, 1), rng=np.random.default_rng(seed))

    def normals(self, count: int) -> list[Floats]:
        """The next rows of each copy."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The balance properties")
            # Midpoints of the 2**30 cells keep every normal finite.
            named = ndtri(self._engine.random(count) + 2.0**-31)
        width, first, self._done = self._inputs.named, self._done, self._done + count
        return [
            joined(
                named[:, k * width : (k + 1) * width],
                _streams.white_noise(
                    _streams.stream(self._seed, purpose=2 + k), first, count, self._inputs.noise
                ),
            )
            for k in range(self._copies)
        ]
