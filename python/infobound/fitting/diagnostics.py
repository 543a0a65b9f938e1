"""Checks on whether a fitted field describes its measurements."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy.cluster.hierarchy import fcluster, ward
lazy from scipy.special import bdtrc, ndtri

from .. import _checks
from .._checks import Floats, Indices
from .._tables import Table, Tabular, figure
from ..fields.field import Field
from .model import Model

_CLUSTERS = 10
_NULL_DRAWS = 999


@dataclass(frozen=True, eq=False, repr=False)
class CrossValidation(Tabular):
    """Each value, its cluster, and the mean and deviation predicted without that cluster."""

    values: Floats
    clusters: Indices
    predicted: Floats
    deviation: Floats

    @property
    def scores(self) -> Floats:
        """The errors in predicted deviations: standard normal, if the model is right."""
        return (self.values - self.predicted) / self.deviation

    @property
    def error(self) -> float:
        """The root mean square error."""
        return float(np.sqrt(np.mean((self.values - self.predicted) ** 2)))

    @property
    def coverage(self) -> float:
        """The share of the values inside their 95% prediction intervals."""
        return float(np.mean(np.abs(self.scores) < 1.959964))

    def _table(self) -> Table:
        rows = [
            ["", "found", "expected"],
            [
                "root mean square error",
                figure(self.error),
                figure(math.sqrt(np.mean(self.deviation**2))),
            ],
            ["mean score", f"{self.scores.mean():.2f}", "0"],
            ["mean squared score", f"{np.mean(self.scores**2):.2f}", "1"],
            ["inside 95% intervals", f"{self.coverage:.0%}", "95%"],
        ]
        return Table(
            f"Cross-validation, leaving out each of {self.clusters.max() + 1} clusters", rows
        )


@dataclass(frozen=True, repr=False)
class Normality(Tabular):
    """The chance that a Gaussian field would look as far from normal as the data do.

    `marginal` tests the values' histogram, and `innovations` their errors once neighbours are
    allowed for. `p_value` joins the two.
    """

    p_value: float
    marginal: float
    innovations: float

    def _table(self) -> Table:
        tests = {"histogram": self.marginal, "innovations": self.innovations, "both": self.p_value}
        return Table(
            "Test of a Gaussian field", [["", "p"], *([k, f"{p:.3g}"] for k, p in tests.items())]
        )


def cross_validate(field: Field, model: Model, clusters: ArrayLike | None) -> CrossValidation:
    """The trend is estimated again without each cluster, by the formula of Dubrule (1983)."""
    points, values = model.data.points, model.data.values
    labels = _compact_clusters(points) if clusters is None else np.asarray(clusters)
    if labels.shape == (len(values) + model.data.duplicates,):
        labels = labels[model.data.rows]
    if labels.shape != values.shape or len(np.unique(labels)) < 2:
        raise ValueError(
            f"clusters needs a label for each of {len(values)} points, and two different ones"
        )
    labels, design = np.unique(labels, return_inverse=True)[1], model.design(points)
    precision = _precision(field, model)
    pulls = precision @ (values - field.mean_at(points))
    predicted, deviation = np.empty((2, len(values)))
    for label in range(labels.max() + 1):
        inside = labels == label
        if design.size and np.linalg.matrix_rank(design[~inside]) < design.shape[1]:
            raise ValueError(
                "without one cluster the others do not decide the trend; use smaller ones"
            )
        covariance = np.linalg.inv(precision[np.ix_(inside, inside)])
        predicted[inside] = values[inside] - covariance @ pulls[inside]
        deviation[inside] = np.sqrt(covariance.diagonal())
    return CrossValidation(values, labels, _checks.frozen(predicted), _checks.frozen(deviation))


def normality(field: Field, model: Model, seed: int) -> Normality:
    """The statistic is Shapiro and Francia's. Tables of it assume independent values, so it is
    compared with draws from the field itself."""
    points, design = model.data.points, model.design(model.data.points)
    sets = np.vstack([model.data.values, field.sample(points, _NULL_DRAWS, seed)])
    sets -= field.mean_at(points)
    basis, precision = np.linalg.qr(design)[0], _precision(field, model)
    expected = ndtri((np.arange(len(points)) + 0.625) / (len(points) + 0.25))

    def p_values(rows: Floats) -> Floats:
        ordered = np.sort(rows - rows.mean(axis=1, keepdims=True))
        straightness = ordered @ expected / np.linalg.norm(ordered, axis=1)
        return np.asarray((1 + np.argsort(np.argsort(straightness))) / len(rows))

    marginal = p_values(sets - sets @ basis @ basis.T)
    innovations = p_values(sets @ precision / np.sqrt(np.maximum(precision.diagonal(), 1e-300)))
    least = np.minimum(marginal, innovations)
    return Normality(float(np.mean(least <= least[0])), float(marginal[0]), float(innovations[0]))


def repeated_values(values: Floats) -> list[str]:
    """A note on a value that recurs far more than its neighbours, so not from rounding."""
    distinct, counts = np.unique(values, return_counts=True)
    notes, reach = [], max(3, len(distinct) // 8)
    for k in np.argsort(-counts, kind="stable")[:3]:
        nearby = counts[max(k - reach, 0) : k + reach + 1] - 1
        # The chance that so many of the repeats around it would fall on one value.
        if (
            counts[k] >= 4
            and bdtrc(counts[k] - 2, nearby.sum(), 1 / len(nearby)) * len(distinct) < 0.003
        ):
            notes.append(
                f"{counts[k]} measurements have exactly the value {distinct[k]:.6g}, the log of "
                f"{np.exp(min(distinct[k], 700)):.6g}. If it is a default, a detection limit or "
                "one test copied to several wells, they are not independent data."
            )
    return notes


def _precision(field: Field, model: Model) -> Floats:
    """The inverse covariance of the measurements, with the trend projected out."""
    points = model.data.points
    inverse, design = np.linalg.inv(field.covariance_matrix(points)), model.design(points)
    weighted = inverse @ design
    return np.asarray(inverse - weighted @ np.linalg.solve(design.T @ weighted, weighted.T))


def _compact_clusters(points: Floats) -> Indices:
    """In three dimensions they are horizontal, which keeps each borehole whole."""
    flat = points[:, :2] if len(np.unique(points[:, :2], axis=0)) > 2 else points
    return np.asarray(fcluster(ward(flat - flat.mean(axis=0)), _CLUSTERS, "maxclust"))
