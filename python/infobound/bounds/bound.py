"""The one entry point for bounds."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _checks
from .._checks import Support
from .budgets import read_budgets
from .case import Case
from .inputs import Options, source_of
from .result import Bound, Bounds
from .tally import Tally


def bound(
    law: Any,
    kl: ArrayLike | None = None,
    *,
    support: Support | Mapping[Any, Support] = None,
    confidence: float = 0.95,
    chi_squared: ArrayLike | None = None,
    renyi: ArrayLike | None = None,
    order: float | None = None,
    weights: ArrayLike | None = None,
    penalty: ArrayLike | None = None,
    penalty_limit: float | None = None,
    independent: bool = False,
    axis: int | None = None,
    threads: int | None = None,
) -> Any:
    """Bounds a goal's mean over every model within a budget of the nominal one.

    Args:
        law: the goal under the nominal model: samples (an array, list or pandas Series), a
            `Tally`, a SciPy distribution, a `Cumulant`, `Moments`, `Nested` samples, or a result
            of `analysis`. A mapping or a DataFrame holds several goals.
        kl: the budget of relative entropy, or an array of budgets.
        support: limits (low, high) that the goal can never pass, with None for an open side; for
            several goals, it may be a mapping. From samples, a side with no limit is infinite.
        confidence: the chance that `lower` and `upper` both hold.
        chi_squared: a budget of chi-squared divergence, in place of `kl`.
        renyi: a budget of Renyi divergence of this `order`, in place of `kl`.
        weights: the samples' nominal weights, as from importance sampling.
        penalty: a value G for each sample, to cover every model whose relative entropy is at most
            its own mean of G, plus `kl` if that is given.
        penalty_limit: the most that G can be, which a guarantee needs.
        independent: skip the check for serial correlation.
        axis: for a two-dimensional array of several goals, the axis along which the samples run.
        threads: for large arrays; the result does not depend on it.

    Returns:
        A `Bound`, or for several goals a mapping of them, `Bounds`.

    >>> values = np.random.default_rng(0).beta(2, 5, 100_000)
    >>> result = bound(values, kl=0.1, support=(0, 1))
    >>> f"{result.lower:.2f} < {result.nominal:.2f} < {result.upper:.2f}"
    '0.22 < 0.29 < 0.36'
    """
    if penalty is not None:
        if weights is not None or chi_squared is not None or renyi is not None:
            raise TypeError("penalty= goes with kl= alone, not with weights or other budgets")
        kl = 0.0 if kl is None else kl
    elif penalty_limit is not None:
        raise TypeError("penalty_limit= needs penalty=")
    scale, stated, shape = read_budgets(kl, chi_squared, renyi, order)
    confidence = _checks.fraction(confidence, "confidence")
    options = Options(weights, penalty, penalty_limit, independent, _checks.threads(threads))

    def one(goal: Any, limits: Any) -> Bound:
        source = source_of(goal, _checks.support(limits), options)
        risk = (1 - confidence) / 2 / (goal.looks if isinstance(goal, Tally) else 1)
        cases = [Case.solve(source, each, scale, risk) for each in stated]
        return Bound(cases, shape, scale, confidence)

    goals = _several(law, axis)
    if goals is None:
        return one(law, support)
    if isinstance(support, Mapping) and (
        unknown := [name for name in support if name not in goals]
    ):
        raise ValueError(
            f"support names {unknown[0]!r}, which is not among the goals {list(goals)}"
        )
    bounds: dict[Hashable, Bound] = {}
    for name, goal in goals.items():
        try:
            bounds[name] = one(goal, support.get(name) if isinstance(support, Mapping) else support)
        except (TypeError, ValueError) as error:
            error.args = (f"goal {name!r}: {error}",)
            raise
    return Bounds(bounds)


def _several(law: Any, axis: int | None) -> dict[Hashable, Any] | None:
    if axis is not None:
        table = np.asanyarray(law)
        if table.ndim == 1 and axis in (0, -1):
            return None
        if table.ndim != 2:
            raise ValueError(f"axis= needs a two-dimensional array, not the shape {table.shape}")
        goals: dict[Hashable, Any] = dict(enumerate(np.moveaxis(table, axis, 1)))
    elif isinstance(law, Mapping) or hasattr(law, "columns"):
        goals = dict(law.items())
        if len(goals) < len(law.keys()):
            raise ValueError("two columns have the same name; rename one")
    else:
        return None
    if not goals:
        raise ValueError("there are no goals to bound")
    return goals
