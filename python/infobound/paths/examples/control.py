"""Quadratic costs of Gaussian vectors, and linear-quadratic control."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg

from ... import _checks
from ..._checks import Floats, Support
from .. import general
from ..general import Convex
from ..result import End, PathBound


def gaussian_quadratic(
    covariance: ArrayLike, quadratic: ArrayLike, linear: ArrayLike, relative_entropy: float
) -> PathBound:
    """The mean of X'CX / 2 + d'X, for a centred Gaussian X."""
    spread = _semidefinite(covariance, "covariance")
    cost = _semidefinite(quadratic, "quadratic", len(spread))
    slope = _checks.finite(linear, "linear").ravel()
    if len(slope) != len(spread):
        raise ValueError(f"linear needs {len(spread)} values, not {len(slope)}")
    cumulant, domain, mean = _quadratic(spread, cost, slope, 0.0)
    return general.goal_oriented(
        cumulant,
        domain,
        nominal=mean,
        kl=relative_entropy,
        support=(None if slope.any() else 0, None),
    )


def lq_control(
    state_matrix: ArrayLike,
    control_matrix: ArrayLike,
    state_cost: ArrayLike,
    control_cost: ArrayLike,
    noise_matrix: ArrayLike,
    initial_covariance: ArrayLike,
    discount_rate: float,
    drift_bound: float,
    *,
    pooled: bool = False,
) -> PathBound:
    """The discounted cost of the baseline's optimal feedback, `details["gain"]`, if the noise gains
    a drift of up to `drift_bound`. The discount has a mass of one."""
    weights = _semidefinite(state_cost, "state_cost")
    count, rate = len(weights), _checks.positive(discount_rate, "discount_rate")
    effort = _semidefinite(control_cost, "control_cost")
    start = _semidefinite(initial_covariance, "initial_covariance", count)
    dynamics, controls, noise = (
        _checks.finite(each, "a matrix") for each in (state_matrix, control_matrix, noise_matrix)
    )
    if (
        dynamics.shape != (count, count)
        or controls.shape != (count, len(effort))
        or noise.ndim != 2
        or len(noise) != count
    ):
        raise ValueError(
            f"the state, control and noise matrices need {count} rows, "
            f"and {count}, {len(effort)} and any columns"
        )
    try:
        riccati = linalg.solve_continuous_are(
            dynamics - rate / 2 * np.eye(count), controls, weights, effort
        )
    except np.linalg.LinAlgError, ValueError:
        raise ValueError(
            "no feedback keeps the discounted cost finite; let the control reach every unstable "
            "mode, at a positive cost"
        ) from None
    gain = -np.linalg.solve(effort, controls.T @ riccati)
    closed = dynamics + controls @ gain
    cost = weights + gain.T @ effort @ gain
    entropy = _checks.non_negative(drift_bound, "drift_bound") ** 2 / 2

    def at_time(time: float) -> tuple[Convex, Support, float]:
        return _quadratic(
            _covariance_at(closed, noise @ noise.T, start, time),
            rate * cost,
            np.zeros(count),
            entropy * time,
        )

    found = general.discounted(at_time, rate=rate, pooled=pooled, support=(0, None))
    # One c cannot serve a covariance that grows without limit.
    upper = math.inf if pooled and np.linalg.eigvals(closed).real.max() >= 0 else found.upper
    nominal = float(np.trace(riccati @ (noise @ noise.T + rate * start))) / 2
    return PathBound(
        nominal,
        [End(min(found.lower, nominal)), End(max(upper, nominal))],
        found.support,
        details={"gain": gain},
    )


def _quadratic(
    covariance: Floats, cost: Floats, slope: Floats, entropy: float
) -> tuple[Convex, Support, float]:
    variances, axes = np.linalg.eigh(covariance)
    root = axes * np.sqrt(variances.clip(0))
    weights, turn = np.linalg.eigh(root.T @ cost @ root)
    weights, squares = weights.clip(0), (slope @ root @ turn) ** 2
    pairs = list(zip(weights.tolist(), squares.tolist(), strict=True))
    most = 1 / weights[-1] if weights[-1] > 1e-300 else math.inf

    def cumulant(c: float) -> float:
        if c * pairs[-1][0] >= 1:
            return math.inf
        return (
            entropy
            + sum(
                (square and c * square * (c / (1 - c * w))) - math.log1p(-c * w)
                for w, square in pairs
            )
            / 2
        )

    return cumulant, (None, most), float(weights.sum()) / 2


def _covariance_at(dynamics: Floats, noise: Floats, start: Floats, time: float) -> Floats:
    """By Van Loan's exponential over a short step, which is then doubled."""
    count, doublings = len(start), max(math.frexp(time * np.abs(dynamics).sum())[1], 0)
    block = linalg.expm(
        np.block([[dynamics, noise], [0 * noise, -dynamics.T]]) * math.ldexp(time, -doublings)
    )
    moved = block[:count, :count]
    gained = block[:count, count:] @ moved.T
    for _ in range(doublings):
        gained, moved = gained + moved @ gained @ moved.T, moved @ moved
    return np.asarray(gained + moved @ start @ moved.T)


def _semidefinite(given: ArrayLike, name: str, size: int | None = None) -> Floats:
    matrix = np.atleast_2d(_checks.finite(given, name))
    if matrix.shape != (size or len(matrix),) * 2:
        raise ValueError(f"{name} must have shape {(size or len(matrix),) * 2}, not {matrix.shape}")
    rounding = 1e-12 * np.abs(matrix).max()
    if np.abs(matrix - matrix.T).max() > rounding or np.linalg.eigvalsh(matrix)[0] < -rounding:
        raise ValueError(f"{name} must be symmetric, with no negative eigenvalue")
    return matrix
