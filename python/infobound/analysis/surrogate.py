"""What every surrogate shares: its features, its training runs and its measured error."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy.stats import norm

from .. import _checks, _streams
from .._checks import Floats
from .._distributions import Frozen
from .._tables import Table, Tabular, figure
from ..bounds.estimator import Estimate, mean_of
from .expansion import ExpandedField, KarhunenLoeve
from .inputs import Batch
from .models import Model
from .response import Response
from .uncertain import UncertainField

# The cost of a surrogate beside a function, whose own is unknown.
_DEFAULT_COST = 1e-3

type Predictor = Callable[[Floats], Floats]


class Features:
    """What a surrogate reads: the named inputs, and then the coefficients of a field's modes."""

    def __init__(self, response: Response, modes: int) -> None:
        law, source = response.inputs, response.inputs.field
        self.expansion: KarhunenLoeve | None = None
        self.names = law.names
        if isinstance(source, ExpandedField):
            self.expansion, self.names = source.expansion, law.names[: law.own]
        elif response.space is not None:
            field = response.field
            typical = field.typical if isinstance(field, UncertainField) else field
            self.expansion = KarhunenLoeve(typical, response.space, modes)
        count = len(self.expansion.variances) if self.expansion else 0
        self.labels = (*self.names, *(f"mode {k + 1}" for k in range(count)))
        self.laws = [law.laws[name] for name in self.names] + [Frozen(norm())] * count
        self.size = len(self.laws)
        normals = np.linspace(-1, 1, 3)
        low, self.centres, high = np.transpose([each.from_normals(normals) for each in self.laws])
        self.scales = np.where(high > low, (high - low) / 2, 1.0)

    def of(self, batch: Batch) -> Floats:
        values = batch.values[:, : len(self.names)]
        if self.expansion is None or batch.logs is None:
            return values
        return np.hstack([values, self.expansion.coefficients(batch.logs)])

    def scaled(self, features: Floats) -> Floats:
        return np.asarray((features - self.centres) / self.scales)


def split_runs(n: int) -> tuple[int, int]:
    """How many of `n` evaluations train a surrogate, and how many measure its error."""
    held_out = max(n // 5, 8)
    return n - held_out, held_out


class Surrogate(Tabular):
    """A cheap stand-in for a model's goal. Give it to `multilevel` as a level, which corrects its
    error; no other method takes it.

    Attributes:
        error: its root mean square error, on samples that it was not fitted to.
        correlation: with the goal, on those.
        cost: of one prediction, as a share of the model's. Beside a function it is a guess.
    """

    def __init__(
        self,
        kind: str,
        response: Response,
        *,
        seed: int,
        held_out: int,
        nanoseconds: float,
        details: Mapping[str, str],
        features: Features | None = None,
        predictor: Predictor | None = None,
        base: Callable[[Batch], Floats] | None = None,
        base_cost: float = 0.0,
        progress: bool | None = False,
    ) -> None:
        """It adds up a `predictor` of the `features` and a `base` model. A prediction takes
        `nanoseconds`, and `base_cost` times as long as the model."""
        self.kind, self.seed, self._details = kind, seed, dict(details)
        self._space, self._predictor, self._base = response.space, predictor, base
        self._names = features.names if features else response.inputs.names[: response.inputs.own]
        if features:
            self._features = features
        own = response.model.nanoseconds
        self.cost = base_cost + (nanoseconds / own if own else _DEFAULT_COST)
        truth, guess = response.read(
            _streams.child(seed, 1), held_out, progress, response.model, self._on_batch
        )
        unit = float(np.abs(truth).max()) or 1.0
        truth, guess = truth[:, 0] / unit, guess[:, 0] / unit
        squares = mean_of((guess - truth) ** 2)
        root = math.sqrt(squares.value)
        self.error = Estimate(
            unit * root, unit * squares.standard_error / (2 * root or 1), squares.freedom
        )
        self._deviation = unit * float(truth.std())
        self.correlation = (
            float(np.corrcoef(truth, guess)[0, 1]) if truth.std() * guess.std() else 0.0
        )

    def predict(self, inputs: ArrayLike, values: ArrayLike | None = None) -> Floats:
        """For an (n, inputs) array; or for fields of conductivity (not its logarithm), and a row of
        `values` for each if there are named inputs too."""
        given = _checks.finite(inputs, "the inputs")
        logs, named = None, given
        if self._space is not None:
            if given.shape[1:] != self._space.shape or given.min(initial=1) <= 0:
                raise ValueError(f"give positive conductivities of shape (n, *{self._space.shape})")
            logs = np.log(given).reshape(len(given), -1)
            named = (
                np.empty((len(given), 0)) if values is None else _checks.finite(values, "values")
            )
        if named.shape != (len(given), len(self._names)) or not len(given):
            raise ValueError(
                f"give a row of {self._names} for each sample, not shape {named.shape}"
            )
        return self._on_batch(Batch(named, logs))[:, 0]

    def _on_features(self, features: Floats) -> Floats:
        assert self._predictor is not None
        parts = [self._predictor(features[k : k + 1024]) for k in range(0, len(features), 1024)]
        return _checks.finite(np.concatenate(parts), f"the {self.kind}'s prediction").reshape(-1, 1)

    def _on_batch(self, batch: Batch) -> Floats:
        found = [self._on_features(self._features.of(batch))] if self._predictor else []
        return np.asarray(sum(found, self._base(batch) if self._base else 0.0))

    def _reads_only(self, field: Any) -> bool:
        """Whether it depends on nothing but the modes of this very field, and the model's
        values."""
        expansion = self._features.expansion if self._predictor else None
        return self._base is None and expansion is not None and expansion.field == field

    def _model_for(self, response: Response) -> Model:
        if (
            self._space != response.space
            or response.inputs.names[: len(self._names)] != self._names
        ):
            raise ValueError(f"the {self.kind} was made for other inputs, or on another grid")
        return _AsModel(self)

    def _table(self) -> Table:
        rows = [
            ["", "value"],
            *map(list, self._details.items()),
            ["held-out error (root mean square)", repr(self.error)],
            ["the goal's deviation", figure(self._deviation)],
            ["correlation with the goal", figure(self.correlation, 5)],
            ["cost beside the model", figure(self.cost, 2)],
        ]
        return Table(f"Surrogate: {self.kind} (seed {self.seed})", rows)


class _AsModel(Model):
    def __init__(self, surrogate: Surrogate) -> None:
        self.surrogate = surrogate

    def __call__(self, batch: Batch) -> Floats:
        return self.surrogate._on_batch(batch)
