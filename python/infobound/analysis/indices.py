"""Tables of how much each input matters."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .. import _checks
from .._checks import Floats
from .._tables import Table, Tabular
from ..bounds.estimator import Estimate
from .inputs import Inputs

LEAST_SAMPLES = 64


class ConstantGoalError(ValueError):
    """The goal is the same in every sample."""


class Indices(Tabular):
    """Each kind of index is an array in the order of `names`, and its standard errors are under the
    same name with `_error` added. `result["x1"]` gives one input's, each as an `Estimate`.

    Attributes:
        evaluations: of the model.
    """

    _title: str

    def __init__(
        self,
        names: Sequence[str],
        found: Mapping[str, Any],
        evaluations: int,
        seed: int,
        notes: Sequence[str] = (),
    ) -> None:
        """`found` holds, for each kind, a row of values and a row of errors."""
        self.names, self.evaluations, self.seed = tuple(names), evaluations, seed
        self._kinds, self.notes = tuple(found), tuple(notes)
        for kind, rows in found.items():
            values, errors = (_checks.frozen(np.array(row, dtype=np.float64)) for row in rows)
            vars(self).update({kind: values, f"{kind}_error": errors})

    def __getitem__(self, name: str) -> dict[str, Estimate]:
        k = self.names.index(_checks.choice(name, "input", self.names))
        return {
            kind: Estimate(float(vars(self)[kind][k]), float(vars(self)[f"{kind}_error"][k]))
            for kind in self._kinds
        }

    def _table(self) -> Table:
        rows = [
            [name, *(f"{x.value:.3f} +- {x.standard_error:.3f}" for x in self[name].values())]
            for name in self.names
        ]
        heading = ["input", *(kind.replace("_", " ") for kind in self._kinds)]
        title = f"{self._title}, from {self.evaluations:,} evaluations (seed {self.seed})"
        return Table(title, [heading, *rows], self.notes)


def check_varies(values: Floats) -> None:
    low, high = float(values.min()), float(values.max())
    if high - low <= 1e-14 * abs(high):
        raise ConstantGoalError(
            f"the goal is {low:g} in every sample, so no input can be said to matter; for a rare "
            "event, draw more samples or study the number that it compares"
        )


def standardised(values: Floats) -> Floats:
    """About their mean, and within 1, so that no square overflows."""
    check_varies(values)
    scaled: Floats = (values - values.min()) / np.ptp(values)
    scaled -= scaled.mean()
    return scaled


def shares(terms: Floats, whole: Floats) -> tuple[Floats, Floats]:
    """The mean of each row of terms over that of `whole`, and its error by the delta method."""
    total = whole.mean()
    ratios = terms.mean(axis=1) / total
    residuals = terms - ratios[:, None] * whole
    return ratios, np.sqrt(np.einsum("ij,ij->i", residuals, residuals)) / (len(whole) * total)


def rare_inputs(law: Inputs, n: int) -> list[str]:
    """A note for any input that `n` samples hardly vary."""
    return [
        f"{name} seldom leaves its usual value, so these samples cannot judge it; draw more."
        for name, each in law.laws.items()
        if each.discrete and 0 < -n * np.expm1(each.log_density(np.array(each.median))) < 10
    ]
