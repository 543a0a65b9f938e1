"""How heavy a sample's tail is."""

import math

import numpy as np

from .._checks import Floats


def tail_length(count: int) -> int:
    return int(min(count / 5, 3 * math.sqrt(count)))


def pareto_shape(largest: Floats) -> float:
    """The generalised Pareto shape of rising values above the first (Zhang and Stephens, 2009).

    Values have a variance if it is below 1/2, and a mean if it is below 1.
    """
    excess = largest[1:] - largest[0]
    excess = excess[excess > 0]
    if len(excess) < 5 or excess[0] == excess[-1]:
        return -math.inf
    excess = np.maximum(excess / excess[-1], 1e-300)
    nodes = 30 + math.isqrt(len(excess))
    quartile = excess[int(len(excess) / 4 - 0.5)]
    rates = 1 + (1 - np.sqrt(nodes / (np.arange(nodes) + 0.5))) / (3 * quartile)
    rates = rates[rates != 0]
    shapes = np.log1p(-np.outer(rates, excess)).mean(axis=1)
    log_likelihood = len(excess) * (np.log(-rates / shapes) - shapes)
    rate = np.average(rates, weights=np.exp(log_likelihood - log_likelihood.max()))
    return float(np.log1p(-rate * excess).mean())
