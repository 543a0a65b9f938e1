"""The general results, for a baseline whose generating functions are known.

Each takes means under the baseline P. F is the goal, and G a penalty whose mean under any model in
the family is at least that model's relative entropy.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
lazy from scipy.optimize import minimize_scalar

from .. import _checks
from .._checks import Floats, Interval, Support
from ..bounds.source import end_of
from .measures import Measure, Nodes
from .result import End, PathBound, least_end, widest

type Convex = Callable[[float], float]


def goal_oriented(
    function: Convex, domain: Support, *, nominal: float, kl: float = 0.0, support: Support = None
) -> PathBound:
    """The bound from K(c) = log E exp(cF + G) + kl, or from any convex function above that.

    `domain` is the interval of c on which the formula holds, with None for an open side; it need
    not hold 0. `nominal` is the baseline's mean of F.

    >>> round(goal_oriented(lambda c: c * c / 2, None, nominal=0.0, kl=0.5).upper, 6)
    1.0
    """
    domain, support = _checks.support(domain), _checks.support(support)
    nominal, kl = _checks.number(nominal, "nominal", infinite=True), _entropy(kl)
    if domain[0] <= 0 <= domain[1] and (at_zero := function(0.0) + kl) < -1e-9:
        raise ValueError(
            f"K(0) is {at_zero:g}, below 0, so no model meets the penalty; "
            "check that it bounds the relative entropy"
        )
    guess = 1 / abs(nominal) if 0 < abs(nominal) < math.inf else 1.0
    ends = [least_end(lambda c: function(c) + kl, sign, guess, domain) for sign in (-1, 1)]
    return PathBound(nominal, ends if kl < math.inf else widest(support), support, kl=kl)


def event(
    inside: float,
    outside: float | None = None,
    *,
    kl: float = 0.0,
    nominal: float | None = None,
    logs: bool = False,
) -> PathBound:
    """The bound on a probability, from E[exp(G); event] and E[exp(G); no event].

    With no penalty but `kl`, give the event's probability alone. `logs` says that the two are
    given as their logarithms, which keeps a tiny one exact.

    >>> round(event(0.5, kl=0.1).upper, 4)
    0.7198
    """
    if logs:
        if outside is None:
            raise TypeError("with logs=True, give both inside and outside")
        a, b = (_checks.number(each, "a logarithm", infinite=True) for each in (inside, outside))
    else:
        inside = _checks.non_negative(inside, "inside")
        outside = _checks.non_negative(
            1 - inside if outside is None else outside, "the mass outside the event"
        )
        a, b = (math.log(each) if each else -math.inf for each in (inside, outside))
    total, kl = float(np.logaddexp(a, b)), _entropy(kl)
    if nominal is None:
        if not abs(total) < 1e-9:
            raise TypeError("with a penalty, give the baseline's probability as nominal=")
        nominal = math.exp(a)
    support = (0.0, 1.0) if kl == math.inf else (float(b == -math.inf), float(a > -math.inf))
    found = goal_oriented(
        lambda c: float(np.logaddexp(a + c, b)), None, nominal=nominal, kl=kl, support=support
    )
    found._source().subject = "probability"
    return found


def entropy_bound(cumulant: Convex, most: float = math.inf) -> float:
    """A limit on the family's relative entropy, from a log E exp(cG) finite up to `most`."""
    most = _checks.number(most, "most", infinite=True)
    return (
        max(least_end(lambda c: cumulant(min(1 + c, most)), 1, 1.0, (0.0, most - 1)).limit, 0.0)
        if most > 1
        else math.inf
    )


def stopping_time(
    cumulant: Convex, most: float, rate: float, *, nominal: float, kl: float = 0.0
) -> PathBound:
    """The bound on a mean stopping time, if the relative entropy up to it is at most `kl` plus
    `rate` times that mean. `cumulant` is the time's, which is finite up to `most`."""
    rate = _checks.non_negative(rate, "the entropy rate")
    most = _checks.non_negative(most, "most", infinite=True)
    return goal_oriented(
        lambda c: cumulant(min(c + rate, most)),
        (None, most - rate),
        nominal=nominal,
        kl=kl,
        support=(0, None),
    )


def time_average(
    growth: Convex,
    domain: Support,
    rate: float,
    *,
    nominal: float,
    horizon: float = math.inf,
    initial_kl: float = 0.0,
    support: Support = None,
) -> PathBound:
    """The bound on the mean of f over [0, horizon], or in the long run.

    `growth` is log E exp(c * integral of f + G) / horizon, or its limit. `rate` is any entropy per
    unit time that G leaves out, and `initial_kl` that of the initial law.
    """
    horizon = _checks.positive(horizon, "horizon", infinite=True)
    kl = _entropy(rate) + (0.0 if horizon == math.inf else _entropy(initial_kl) / horizon)
    return goal_oriented(growth, domain, nominal=nominal, kl=kl, support=support)


def discounted(
    at_time: Callable[[float], tuple[Convex, Support, float]],
    *,
    rate: float | None = None,
    measure: Any = None,
    pooled: bool = False,
    support: Support = None,
) -> PathBound:
    """The bound on the integral of f(s) against exp(-rate s) ds, or against a SciPy `measure`.

    `at_time(s)` gives K(c) = log E exp(c f(s) + G(s)), its domain, and the baseline's mean of f(s).
    Each time gets its own c, unless they are `pooled`, which is looser. `support` is f's.
    """
    weighing, support = Measure(rate, measure), _checks.support(support)
    nodes = weighing.nodes(1 / 16, 1e-200)
    given = [at_time(time) for time in nodes.times.tolist()]
    means = _checks.finite([each[2] for each in given], "the baseline's means")
    parts = [(each[0], _checks.support(each[1])) for each in given]
    ends = [integrated_end(nodes, parts, means, sign, support, pooled) for sign in (-1, 1)]
    limits = weighing.mass * support[0], weighing.mass * support[1]
    return PathBound(float(nodes.weights @ means), ends, limits)


def integrated_end(
    nodes: Nodes,
    parts: Sequence[tuple[Convex, Interval]],
    means: Floats,
    sign: int,
    support: Interval,
    pooled: bool,
) -> End:
    """If the support is open, the times after the last node must add nothing that shows."""
    end = end_of(support, sign)

    def total(values: Floats, scale: float) -> float:
        last = scale * end if math.isfinite(end) else float(values[-1])
        found = nodes.integral(values, sign, last)
        return (
            found
            if math.isfinite(end)
            or abs(nodes.beyond * last) <= 1e-10 * nodes.weights @ np.abs(values)
            else sign * math.inf
        )

    guess = 1 / (float(nodes.weights @ np.abs(means) / nodes.weights.sum()) or 1)
    if pooled:
        domain = max(each[1][0] for each in parts), min(each[1][1] for each in parts)
        return least_end(
            lambda c: sign * total(sign * np.array([part(c) for part, _ in parts]), abs(c)),
            sign,
            guess,
            domain,
        )
    limits = []
    for convex, domain in parts:
        found = least_end(convex, sign, guess, domain)
        limits.append(sign * min(sign * found.limit, sign * end))
        guess = found.tilt if 1e-100 < found.tilt < 1e100 else guess
    return End(total(np.array(limits), 1.0))


def best_baseline(
    bound_for: Callable[[float], PathBound],
    low: float,
    high: float,
    *,
    nominal: float,
    also: Sequence[float] = (),
) -> PathBound:
    """The tightest of the bounds that a range of baselines give for one family, side by side.

    The search also tries the parameters in `also`. `details["baselines"]` holds the best two.
    """
    low, high = _checks.number(low, "low"), _checks.number(high, "high")
    known = {x: bound_for(x) for x in {*np.linspace(low, high, 9).tolist(), *also}}

    def reach(x: float, sign: int) -> float:
        found = known[x] if x in known else known.setdefault(float(x), bound_for(float(x)))
        return float(min(found.upper if sign > 0 else -found.lower, 1e300))

    best = []
    for sign in (-1, 1):
        places = sorted(known)
        at = int(np.argmin([reach(x, sign) for x in places]))
        around = places[max(at - 1, 0)], places[min(at + 1, len(places) - 1)]
        if around[0] < around[1]:
            with np.errstate(all="ignore"):
                minimize_scalar(
                    reach, bounds=around, args=(sign,), options={"xatol": 1e-5 * abs(high - low)}
                )
        best.append(min(known, key=lambda x, sign=sign: reach(x, sign)))  # type: ignore[misc]
    lower, upper = (known[x] for x in best)
    ends = End(lower.lower, -lower.tilt[0]), End(upper.upper, upper.tilt[1])
    return PathBound(
        nominal,
        ends,
        (lower.support[0], upper.support[1]),
        subject=lower.subject,
        details={"baselines": tuple(best)},
    )


def _entropy(value: float) -> float:
    return _checks.non_negative(value, "a relative entropy", infinite=True)
