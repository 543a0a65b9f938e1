"""Derivatives of a goal's mean, from nominal samples alone."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from .. import _checks
from .._checks import Floats
from .._tables import Table, Tabular, figure
from .base import GaussianField
from .fisher import Tangents, parameter_names
from .matrix import Where, shape_of
from .parts import is_mirrored, parts_of


@dataclass(frozen=True, repr=False)
class Derivatives(Tabular):
    """The derivative of a goal's mean by each parameter, and its standard error."""

    value: dict[str, float]
    standard_error: dict[str, float]

    def _table(self) -> Table:
        rows = [
            [name, figure(value), figure(self.standard_error[name], 2)]
            for name, value in self.value.items()
        ]
        return Table(
            "Derivatives of the goal's mean", [["parameter", "derivative", "standard error"], *rows]
        )


def derivatives(
    field: GaussianField,
    where: Where,
    samples: ArrayLike,
    values: ArrayLike,
    parameters: Sequence[str] | None = None,
) -> Derivatives:
    """Score-function derivatives for any simulator, from samples of a field and the goal's values.

    Each is the covariance of the goal with the derivative of the field's log density. For a run of
    `simulate`, use `run.derivatives`.
    """
    fields, goal = _checks.finite(samples, "samples"), _checks.finite(values, "values")
    inputs = math.prod(shape_of(where))
    if goal.ndim != 1 or fields.shape[:1] != goal.shape or fields.size != inputs * goal.size:
        raise ValueError(
            f"samples has shape {fields.shape} and values has {goal.shape}; give one field of "
            f"{inputs} values, and one value of the goal, for each sample"
        )
    rows = fields.reshape(-1, inputs)
    pieces = ((goal[i : i + 1024], rows[i : i + 1024]) for i in range(0, len(goal), 1024))
    return derivatives_of(field, where, pieces, parameters)


def derivatives_of(
    field: GaussianField,
    where: Where,
    pieces: Iterable[tuple[Floats, Floats]],
    parameters: Sequence[str] | None,
) -> Derivatives:
    """From pieces of (goal values, flattened fields), in constant memory."""
    names = parameter_names(field, parameters)
    parts = [
        (part, part.mean(field), Tangents(field, part, names))
        for part in parts_of(where, is_mirrored(field))
    ]
    # Sums of goal^a * score^b, with the goal counted from near its mean.
    sums, origin = np.zeros((3, 3, len(names))), None
    for values, fields in pieces:
        scores = np.zeros((len(values), len(names)))
        for part, centre, tangents in parts:
            white = (part.of(fields) - centre) @ tangents.whiten.T
            for k, (mean, change) in enumerate(
                zip(tangents.means, tangents.covariances, strict=True)
            ):
                scores[:, k] += white @ mean
                if names[k] != "mean":
                    quadratic = np.einsum("ij,ij->i", white @ change, white)
                    scores[:, k] += (quadratic - change.trace()) / 2
        origin = values.mean() if origin is None else origin
        powers = np.arange(3)
        sums += np.einsum(
            "ia,ibk->abk", (values - origin)[:, None] ** powers, scores[:, None] ** powers[:, None]
        )

    count = sums[0, 0, 0]
    if count < 2:
        raise ValueError("derivatives need at least two samples")
    means = sums / count
    centre = means[1, 0]
    covariance = means[1, 1] - centre * means[0, 1]
    square = means[2, 2] - 2 * centre * means[1, 2] + centre**2 * means[0, 2]
    errors = np.sqrt(np.maximum(square - covariance**2, 0) / (count - 1))
    return Derivatives(
        dict(zip(names, (covariance * count / (count - 1)).tolist(), strict=True)),
        dict(zip(names, errors.tolist(), strict=True)),
    )
