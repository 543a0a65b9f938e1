"""Fisher information of a Gaussian field, and the screening index that follows from it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
lazy from scipy.linalg import lapack

from .. import _checks
from .._checks import Floats
from .._tables import Table, Tabular, figure
from .base import GaussianField, require_field
from .linalg import resolved_factor
from .parts import Domain, Part, is_mirrored, parts_of


class Tangents:
    """How one part's mean and covariance change with each parameter, in whitened coordinates."""

    def __init__(self, field: GaussianField, part: Part, names: Sequence[str]) -> None:
        factor = resolved_factor(part.covariance(field))
        if factor is None:
            raise ValueError(
                "the field's covariance is singular to working precision here, so its sensitivity "
                "is not finite; add a nugget, or use fewer points"
            )
        self.whiten: Floats = lapack.dtrtri(factor, lower=1)[0]
        self.means, self.covariances = [], []
        for name in names:
            fields, weights = _stencil(field, name)
            mean: Any = sum(
                w * (part.mean(f) - part.mean(field)) for f, w in zip(fields, weights, strict=True)
            )
            self.means.append(self.whiten @ mean)
            if name == "mean":
                self.covariances.append(np.zeros_like(factor))
            else:
                change: Any = sum(
                    w * part.covariance(f) for f, w in zip(fields, weights, strict=True)
                )
                self.covariances.append(self.whiten @ change @ self.whiten.T)


def _stencil(field: GaussianField, name: str) -> tuple[list[GaussianField], Floats]:
    """Fields and weights whose combination is the derivative, by finite differences."""
    value = field.parameters[name]
    if name == "mean":
        step = max(abs(value), 1.0)
        offsets, weights = [0.0, step], np.array([-1, 1]) / step
    elif value == 0 and not name.startswith("angle"):
        step = 1e-6 * max(
            v for key, v in field.parameters.items() if key.startswith(("variance", "nugget"))
        )
        offsets, weights = [0.0, step, 2 * step], np.array([-3, 4, -1]) / (2 * step)
    else:
        step = 0.02 if name.startswith("angle") else 5e-4 * value
        offsets = [-2 * step, -step, step, 2 * step]
        weights = np.array([1, -8, 8, -1]) / (12 * step)
    return [field.with_parameters({name: value + offset}) for offset in offsets], weights


def parameter_names(field: GaussianField, names: Sequence[str] | None) -> tuple[str, ...]:
    """By default, all but the smoothness."""
    known = require_field(field).parameters
    if names is None:
        return tuple(name for name in known if not name.startswith("smoothness"))
    if not (chosen := _checks.sequence(names)):
        raise ValueError("parameters is empty; name at least one")
    return tuple(_checks.choice(name, "parameter", known) for name in chosen)


@dataclass(frozen=True, eq=False, repr=False)
class Screening(Tabular):
    """Which of a field's parameters can matter, whatever the goal.

    A small relative change r in a parameter moves any goal's mean by at most r times its `index`
    times the goal's standard deviation.

    Attributes:
        parameters: their names, in the order of every array here.
        values: their nominal values.
        information: the Fisher information matrix.
    """

    parameters: tuple[str, ...]
    values: Floats
    information: Floats

    @property
    def index(self) -> dict[str, float]:
        """The screening index, |value| * sqrt(information), of each parameter."""
        indices = np.abs(self.values) * np.sqrt(self.information.diagonal())
        return dict(zip(self.parameters, indices.tolist(), strict=True))

    @property
    def directions(self) -> list[tuple[float, dict[str, float]]]:
        """Unit combinations of relative changes, each with its index, the least sensitive first."""
        squares, vectors = np.linalg.eigh(self.information * np.outer(self.values, self.values))
        vectors = vectors * np.sign(vectors[np.abs(vectors).argmax(axis=0), range(len(squares))])
        return [
            (math.sqrt(max(square, 0)), dict(zip(self.parameters, vector, strict=True)))
            for square, vector in zip(squares.tolist(), vectors.T.tolist(), strict=True)
        ]

    def _table(self) -> Table:
        least, direction = self.directions[0]
        rows = [
            [name, figure(value), figure(index), f"{direction[name]:+.3f}"]
            for (name, index), value in zip(self.index.items(), self.values, strict=True)
        ]
        return Table(
            "Screening: a 1% change moves any goal's mean by at most index% of its deviation",
            [["parameter", "value", "index", "least sensitive direction"], *rows],
            [f"The least sensitive direction has index {figure(least)}."],
        )


def screening(
    field: GaussianField, where: Domain, parameters: Sequence[str] | None = None
) -> Screening:
    """The Fisher information and screening index of a field on a grid, points or block means.

    >>> from infobound import Exponential, Field
    >>> round(screening(Field(Exponential(4.0, 1.0), mean=3.0), [0.0]).index["mean"], 6)
    1.5
    """
    names = parameter_names(field, parameters)
    information = np.zeros((len(names), len(names)))
    for part in parts_of(where, is_mirrored(field)):
        tangents = Tangents(field, part, names)
        for i, j in np.ndindex(information.shape):
            information[i, j] += tangents.means[i] @ tangents.means[j]
            information[i, j] += np.vdot(tangents.covariances[i], tangents.covariances[j]) / 2
    values = np.array([field.parameters[name] for name in names])
    return Screening(names, _checks.frozen(values), _checks.frozen(information))
