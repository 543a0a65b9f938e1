"""Indices that need only one plain sample: correlations, and Borgonovo's delta."""

from typing import Any

import numpy as np
lazy from scipy.ndimage import gaussian_filter
lazy from scipy.stats import rankdata

from .. import _checks, _core, _streams
from .._checks import Floats
from ..bounds.estimator import mean_of
from ..goals import Goal
from .indices import LEAST_SAMPLES, Indices, rare_inputs, standardised
from .inputs import Batch
from .response import Response, one_goal, sample_count

AVERAGE = "field average"
_BLOCKS, _FOLDS, _BINS = 32, 8, 128
# Of the smoothing kernel, in bins, for an input and for the goal.
_WIDTHS = ((12.0, 10.0), (6.0, 5.0), (3.0, 2.5), (1.0, 1.0), (0.3, 0.3))
_MOST_PARTIAL = 500


class Correlations(Indices):
    """The result of `correlations`.

    Attributes:
        pearson: of each input with the goal.
        spearman: of their ranks.
        partial_rank: of their ranks, once the other inputs' are regressed out.
    """

    _title = "Correlations with the goal"
    pearson: Floats
    pearson_error: Floats
    spearman: Floats
    spearman_error: Floats
    partial_rank: Floats
    partial_rank_error: Floats


class DeltaIndices(Indices):
    """The result of `delta`.

    Attributes:
        delta: how far learning each input moves the goal's law, on average, in total variation.
    """

    _title = "Borgonovo's delta"
    delta: Floats
    delta_error: Floats


def correlations(
    model: Any,
    inputs: Any,
    n: int,
    seed: int | None = None,
    *,
    goal: Goal | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Correlations:
    """Correlation coefficients from `n` evaluations. The arguments are as for `shapley`. A field's
    noise is represented by the average of its logarithm over the cells."""
    seed = _streams.seed_or_fresh(seed)
    response = Response(model, inputs, one_goal(goal), threads)
    _checks.whole(len(response.inputs.groups), "the number of inputs", most=_MOST_PARTIAL)
    names, table = _sample(
        response, n, max(2 * len(response.inputs.groups), LEAST_SAMPLES), seed, progress
    )
    plain, ranked = _left_out(table), _left_out(_ranks(table))
    # A goal that is a rising function of one input would otherwise make the matrix singular.
    inverse = np.linalg.inv(ranked + 1e-9 * np.eye(len(table)))
    partial = -inverse[:, -1, :-1] / np.sqrt(
        inverse[:, -1:, -1] * np.einsum("kii->ki", inverse)[:, :-1]
    )
    found = {"pearson": plain[:, -1, :-1], "spearman": ranked[:, -1, :-1], "partial_rank": partial}
    jackknifed = {
        kind: (rows[0], rows[1:].std(axis=0) * np.sqrt(_BLOCKS - 1)) for kind, rows in found.items()
    }
    return Correlations(
        names, jackknifed, table.shape[1], seed, rare_inputs(response.inputs, table.shape[1])
    )


def delta(
    model: Any,
    inputs: Any,
    n: int,
    seed: int | None = None,
    *,
    goal: Goal | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> DeltaIndices:
    """Borgonovo's delta, from `n` evaluations. The arguments are as for `correlations`.

    Delta is the most by which any set of (input, goal) pairs is likelier than it would be if the
    two were independent. Each part of the sample judges the set that the rest proposes, so an input
    that does not matter gets zero within its error, and one that matters may get too little.
    """
    seed = _streams.seed_or_fresh(seed)
    response = Response(model, inputs, one_goal(goal), threads)
    names, table = _sample(response, n, 4 * LEAST_SAMPLES, seed, progress)
    *columns, values = _bins(_ranks(table))
    found = np.transpose([_delta(column, values) for column in columns])
    notes = rare_inputs(response.inputs, len(values))
    return DeltaIndices(names, {"delta": found}, len(values), seed, notes)


def _delta(column: Any, values: Any) -> tuple[float, float]:
    """Each part takes the smoothing that served the others best. The error allows for the set's own
    imperfection: its noise, by how much better it does on the samples that proposed it, and its
    blur, by how much worse twice the smoothing does."""
    folds = np.arange(len(values)) % _FOLDS
    terms, fitted = zip(*(_excesses(column, values, folds, each) for each in _WIDTHS), strict=True)
    sums = np.array([np.bincount(folds, each) for each in terms])
    # Of two that do about as well, the smoother is the safer.
    excess = np.multiply(fitted, len(values)) - sums.sum(axis=1)
    best = ((sums.sum(axis=1) - excess / 4)[:, None] - sums).argmax(axis=0)
    found = mean_of(np.array(terms)[best[folds], np.arange(len(values))])
    shortfall = np.take(fitted, best).mean() - found.value
    held_out = sums.sum(axis=1) / len(values)
    blur = max((held_out[best] - held_out[np.maximum(best - 1, 0)]).mean(), 0) / 3
    return found.value, float(np.hypot(found.standard_error, shortfall / 2 + blur))


def _sample(
    response: Response, n: int, least: int, seed: int, progress: bool | None
) -> tuple[tuple[str, ...], Floats]:
    """A row for each input, and a last one for the goal."""
    law = response.inputs
    names = law.names + (AVERAGE,) * bool(law.field)

    def inputs(batch: Batch) -> Floats:
        if batch.logs is None:
            return batch.values
        own = batch.values[:, law.names.index("mean")] if "mean" in law.names else 0.0
        return np.column_stack([batch.values, batch.logs.mean(axis=1) - own])

    n = sample_count(n, least, len(names) + 1)
    given, values = response.read(seed, n, progress, inputs, response.model)
    return names, np.array([*given.T, standardised(values[:, 0])])


def _ranks(table: Floats) -> Floats:
    return np.asarray((rankdata(table, axis=1) - 0.5) / table.shape[1])


def _left_out(table: Floats) -> Floats:
    """The correlation matrix of all the samples, and then without each block of them in turn."""
    rows = table - table.mean(axis=1, keepdims=True)
    rows = np.vstack(
        [rows / np.abs(rows).max(axis=1, keepdims=True).clip(1e-300), np.ones(rows.shape[1])]
    )
    sums = np.array([_core.product(each, each) for each in np.array_split(rows, _BLOCKS, axis=1)])
    sums = sums.sum(axis=0) - np.insert(sums, 0, 0, axis=0)
    scatter = sums[:, :-1, :-1] - sums[:, :-1, -1:] * sums[:, -1:, :-1] / sums[:, -1:, -1:]
    spreads = np.sqrt(np.einsum("kii->ki", scatter).clip(1e-12))
    matrices = scatter / spreads[:, :, None] / spreads[:, None, :]
    np.einsum("kii->ki", matrices)[:] = 1
    return np.asarray(matrices)


def _bins(ranks: Floats) -> Any:
    """Narrower in the tails, where the goal's law given an input changes fastest."""
    return (np.arccos(1 - 2 * ranks) / np.pi * _BINS).astype(np.intp)


def _excesses(
    column: Any, values: Any, folds: Any, widths: tuple[float, float]
) -> tuple[Floats, float]:
    """Terms whose mean is the sets' excess probability when held out; and that when not."""
    places = (folds * _BINS + column) * _BINS + values
    counts = np.bincount(places, minlength=_FOLDS * _BINS**2).reshape(_FOLDS, _BINS, _BINS)
    rest = counts.sum(axis=0) - counts
    across, down = (rest.sum(axis=k, keepdims=True) for k in (2, 1))
    surplus = rest - across * down / across.sum(axis=1, keepdims=True)
    chosen = gaussian_filter(surplus, (0, *widths)) > 0
    # Against independence within the held-out part, with no sample paired with itself.
    across, down = (counts.sum(axis=k, keepdims=True) for k in (2, 1))
    size = across.sum(axis=1, keepdims=True)
    by_row = (chosen * down).sum(axis=2, keepdims=True) / size
    by_column = (chosen * across).sum(axis=1, keepdims=True) / size
    overall = (by_row * across).sum(axis=1, keepdims=True) / size
    terms = ((chosen - by_row - by_column + overall) * size / (size - 1)).ravel()[places]
    return terms, float((chosen * surplus).sum() / rest.sum())
