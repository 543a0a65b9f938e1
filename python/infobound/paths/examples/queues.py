"""The M/M/infinity queue, if its waits are not exponential."""

import itertools
import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy import integrate, linalg, special, stats

from ... import _checks
from ..._checks import Floats
from .. import general
from ..result import PathBound

_MOST_LENGTHS = 5000


def queue_hypoexponential(
    arrival_rate: float,
    service_rate: float,
    ratio_low: float,
    ratio_high: float,
    *,
    sharp: bool = False,
) -> PathBound:
    """The long-run mean length, if each wait gains an exponential stage whose mean is from
    `ratio_low` to `ratio_high` times its own.

    `details["r"]` is the entropy per arrival: the paper's estimate, or with `sharp` the exact
    worst.
    """
    low = _checks.non_negative(ratio_low, "ratio_low")
    high = _checks.non_negative(ratio_high, "ratio_high")
    if not low <= high < 1:
        raise ValueError(
            f"the ratios need 0 <= ratio_low <= ratio_high < 1, not {low:g} and {high:g}"
        )
    r: float
    if sharp:
        r = (
            2
            * (high - math.log1p(-high) + special.digamma(1) - special.digamma(1 / (1 - high)))
            / (1 + high)
        )
    elif low == 0:
        r = -2 * math.log1p(-high) / (1 - high)
    else:
        fast, slow = 1 / low - 1, 1 / high - 1

        def integrand(u: float, below: bool) -> float:
            above = -math.expm1(-fast * u) / (1 - high)
            return math.exp(-u) * float(
                special.xlogy(-math.expm1(-slow * u) / (1 - low) if below else above, above)
            )

        turn = -math.log(high) / fast
        edges = 0.0, turn, turn + 40 / fast, math.inf
        r = (
            2
            / (1 + low)
            * sum(
                integrate.quad(
                    integrand,
                    a,
                    b,
                    (b == turn,),
                    epsabs=1e-14,
                    epsrel=1e-11,
                    limit=200,
                    full_output=1,
                )[0]
                for a, b in itertools.pairwise(edges)
            )
        )
    found = _queue(arrival_rate, service_rate, lambda arrivals: arrivals * max(r, 0.0))
    found.details["r"] = float(r)
    return found


def queue_phase_type(
    arrival_rate: float,
    service_rate: float,
    initial_phase: ArrayLike,
    scaled_generator: ArrayLike,
    fixed_generator: ArrayLike,
) -> PathBound:
    """The long-run mean length, if the wait at length x is of phase type, with the generator
    (arrival_rate + service_rate * x) * scaled_generator + fixed_generator."""
    phases = _checks.finite(initial_phase, "initial_phase").ravel()
    scaled, fixed = (
        np.atleast_2d(_checks.finite(each, "a generator"))
        for each in (scaled_generator, fixed_generator)
    )
    if (
        not scaled.shape == fixed.shape == (len(phases),) * 2
        or phases.min() < 0
        or abs(phases.sum() - 1) > 1e-9
    ):
        raise ValueError(
            "initial_phase must be probabilities that sum to 1, "
            "with a row and a column of each generator for each"
        )

    def entropy_rate(arrivals: float) -> float:
        law = stats.poisson(arrivals / service_rate)
        lengths = np.array([law.mean()])
        if fixed.any():
            # They span about 17 deviations, and SciPy's quantiles fail for a huge mean.
            _checks.whole(
                int(min(16 * law.std(), 1e18)), "the number of likely lengths", 0, _MOST_LENGTHS
            )
            lengths = np.arange(law.ppf(1e-16), law.isf(1e-16) + 2)
        rates, chances = arrivals + service_rate * lengths, law.pmf(lengths) if fixed.any() else 1.0
        entropies, means = np.transpose([_wait(phases, scaled + fixed / rate) for rate in rates])
        return float(np.sum(chances * rates * entropies) / np.sum(chances * means))

    return _queue(arrival_rate, service_rate, entropy_rate)


def _queue(arrivals: float, service: float, entropy_rate: Callable[[float], float]) -> PathBound:
    arrivals = _checks.positive(arrivals, "arrival_rate")
    service = _checks.positive(service, "service_rate")
    rate = entropy_rate(arrivals)
    found = general.time_average(
        lambda c: arrivals * c / (service - c) if c < service else math.inf,
        (None, service),
        rate,
        nominal=arrivals / service,
        support=(0, None),
    )
    found.details["entropy_rate"] = rate
    return found


def _wait(phases: Floats, generator: Floats) -> tuple[float, float]:
    """A phase-type law's relative entropy from Exp(1), and its mean."""
    exits, slowest = -generator.sum(axis=1), -np.linalg.eigvals(generator).real.max()
    fastest = float(np.abs(generator).max())
    if (
        (generator - np.diag(np.diag(generator))).min() < 0
        or exits.min() < -1e-12 * fastest
        or not slowest > 1e-12 * fastest
    ):
        raise ValueError(
            "a wait's generator needs rates that are not negative, rows that sum to at most "
            "zero, and a way out of every phase"
        )
    step = min(0.15, 0.5 / math.sqrt(len(phases)))
    times = np.exp(
        np.arange(-36 - math.log(fastest), math.log((50 + 3 * len(phases)) / slowest), step)
    )
    density = (phases @ linalg.expm(times[:, None, None] * generator) @ exits.clip(0)).clip(0)
    mean = float(phases @ np.linalg.solve(-generator, np.ones(len(phases))))
    return max(step * float(times @ special.xlogy(density, density)) + mean, 0.0), mean
