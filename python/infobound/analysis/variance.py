"""Shares of a goal's variance: Sobol indices and Shapley effects."""

from typing import Any

import numpy as np

from .. import _checks, _streams
from .._checks import Floats
from ..goals import Goal
from .indices import LEAST_SAMPLES, Indices, check_varies, rare_inputs, shares, standardised
from .inputs import Inputs, SobolDesign
from .response import Response, one_goal, sample_count

_MOST_DEPENDENT = 200
_FEW_DECIDE = (
    "A few samples make up much of the variance, so these errors may be too small. Draw more, or "
    "study the goal's logarithm."
)


class SobolIndices(Indices):
    """The result of `sobol`.

    Attributes:
        first_order: the share of the variance that learning each input alone would remove.
        total: the share that would be left if all the others were learnt.
    """

    _title = "Sobol indices"
    first_order: Floats
    first_order_error: Floats
    total: Floats
    total_error: Floats


class ShapleyEffects(Indices):
    """The result of `shapley`.

    Attributes:
        effects: each input's share of the variance, interactions included. They sum to 1.
    """

    _title = "Shapley effects"
    effects: Floats
    effects_error: Floats


def sobol(
    model: Any,
    inputs: Any,
    n: int,
    seed: int | None = None,
    *,
    goal: Goal | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> SobolIndices:
    """First-order and total Sobol indices, by the estimators of Saltelli (2010) and Jansen (1999).

    Args:
        model: a vectorised function of an (n, inputs) array, or a flow problem.
        inputs: independent SciPy distributions by name; or for a flow problem, its field.
        n: the base rows of a scrambled Sobol design, best a power of two. The model is evaluated
            n * (inputs + 2) times.
        goal: for a flow problem, or to pick one of a function's outputs.

    >>> from scipy import stats
    >>> inputs = {"a": stats.uniform(0, 1), "b": stats.uniform(0, 1)}
    >>> sobol(lambda x: x[:, 0] + 2 * x[:, 1], inputs, 4096, seed=1).first_order.round(2)
    array([0.2, 0.8])
    """
    response, seed = Response(model, inputs, one_goal(goal), threads), _streams.seed_or_fresh(seed)
    law, groups = response.inputs, len(response.inputs.groups)
    if law.correlation is not None and not np.allclose(law.correlation, np.eye(groups), 0, 1e-12):
        raise ValueError("Sobol indices need independent inputs; for dependent ones, use shapley")
    n = sample_count(n, 2, groups + 2)
    design, values = SobolDesign(law, seed, 2), np.empty((groups + 2, n))
    for first, count in law.pieces(n, progress, groups + 2):
        base, other = map(law.columns, design.normals(count))
        rows = np.empty((groups + 2, count, law.dimension))
        rows[:], rows[1] = base, other
        for k in range(groups):
            rows[2 + k, :, law.span(k)] = other[:, law.span(k)]
        found = response.on(rows.reshape(-1, law.dimension))
        values[:, first : first + count] = found.reshape(-1, count)

    check_varies(values[:2])
    values = standardised(values)
    values -= values[:2].mean()
    changes, variance = values[2:] - values[0], (values[0] ** 2 + values[1] ** 2) / 2
    indices = {
        "first_order": shares(values[1] * changes, variance),
        "total": shares(changes**2 / 2, variance),
    }
    return SobolIndices(
        law.groups, indices, values.size, seed, _notes(variance) + rare_inputs(law, n)
    )


def shapley(
    model: Any,
    inputs: Any,
    n: int,
    seed: int | None = None,
    *,
    goal: Goal | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> ShapleyEffects:
    """Shapley effects of the variance. The arguments are as for `sobol`, but the inputs may also be
    `Correlated`, or a `scipy.stats.multivariate_normal`.

    Each of `n` pairs of samples is joined by a path that takes on one input after another, in a
    random order (after Goda, 2021). That costs n * (inputs + 1) evaluations.
    """
    response, seed = Response(model, inputs, one_goal(goal), threads), _streams.seed_or_fresh(seed)
    law, groups = response.inputs, len(response.inputs.groups)
    if law.correlation is not None:
        _checks.whole(groups, "the number of dependent inputs", most=_MOST_DEPENDENT)
    n = sample_count(n, LEAST_SAMPLES, groups + 1)
    orders = np.random.default_rng(_streams.child(seed, 0)).random((n, groups)).argsort(axis=1)
    design, values = SobolDesign(law, seed, 2), np.empty((groups + 1, n))
    for first, count in law.pieces(n, progress, groups + 1):
        start, end = design.normals(count)
        path = _independent_path if law.correlation is None else _dependent_path
        rows = path(law, start, end, orders[first : first + count])
        values[:, first : first + count] = response.on(rows).reshape(-1, count)

    check_varies(values[[0, -1]])
    values = standardised(values)
    # With the first j inputs in common, this estimates the variance that they leave.
    left = (values - values[-1]) ** 2 / 2
    gains = np.empty((groups, n))
    np.put_along_axis(gains, orders.T, left[:-1] - left[1:], axis=0)
    effects = {"effects": shares(gains, left[0])}
    return ShapleyEffects(
        law.groups, effects, values.size, seed, _notes(left[0]) + rare_inputs(law, n)
    )


def _independent_path(law: Inputs, start: Floats, end: Floats, orders: Any) -> Floats:
    turns = orders.argsort(axis=1)[:, np.minimum(np.arange(law.dimension), law.named)]
    taken = turns < np.arange(orders.shape[1] + 1)[:, None, None]
    return np.where(taken, law.columns(end), law.columns(start)).reshape(-1, law.dimension)


def _dependent_path(law: Inputs, start: Floats, end: Floats, orders: Any) -> Floats:
    """After j steps, the other inputs have their law given the first j of `end`."""
    assert law.correlation is not None
    start, end = law.correlated(start), law.correlated(end)
    factors = np.linalg.cholesky(law.correlation[orders[:, :, None], orders[:, None, :]])
    gaps = np.take_along_axis(end - start, orders, axis=1)
    moves = np.cumsum(factors * np.linalg.solve(factors, gaps[..., None]).swapaxes(1, 2), axis=2)
    moves = np.take_along_axis(moves, orders.argsort(axis=1)[..., None], axis=1)
    rows = np.concatenate([start[None], start + np.moveaxis(moves, 2, 0)])
    return law.columns(rows.reshape(-1, law.dimension), correlate=False)


def _notes(variance: Floats) -> list[str]:
    return [_FEW_DECIDE] * bool(variance.sum() ** 2 < 30 * (variance**2).sum())
