"""Laws to draw normals from in place of the nominal one, and their fit to chosen samples."""

import math
from typing import NamedTuple

import numpy as np
lazy from scipy.special import logsumexp

from .. import _core
from .._checks import Floats

# The wide law stretches about so many coordinates of each sample, by this factor.
_STRETCHED, _STRETCH = 3, 3.0
_SIZES = (1, 2, 4, 8, 16, 32)


class Mixture(NamedTuple):
    """Of unit Gaussians in the named inputs' normals. A further share, `wide`, is stretched in
    every direction, and so finds regions that no centre is near."""

    centres: Floats
    shares: Floats
    wide: float = 0.0

    def shift(self, normals: Floats, random: np.random.Generator) -> Floats:
        """Moves nominal normals to this law, and returns their likelihood ratios."""
        count, size = self.centres.shape
        named, chance = normals[:, :size], min(_STRETCHED / size, 0.99)
        shares = np.append((1 - self.wide) * self.shares, self.wide)
        kinds = random.choice(count + 1, len(normals), p=shares)
        named[(kinds == count)[:, None] & (random.random(named.shape) < chance)] *= _STRETCH
        named += np.vstack([self.centres, np.zeros(size)])[kinds]
        stretched = math.log(chance / _STRETCH) + named**2 * (1 - _STRETCH**-2) / 2
        wide = np.logaddexp(math.log1p(-chance), stretched).sum(axis=1)
        logs = np.column_stack([_log_ratios(named, self.centres), wide])
        return np.asarray(np.exp(-logsumexp(logs, axis=1, b=shares)))


def blend(parts: list[tuple[float, Mixture]], wide: float = 0.0) -> Mixture:
    shares = np.concatenate([weight * each.shares for weight, each in parts])
    return Mixture(np.vstack([each.centres for _, each in parts]), shares / shares.sum(), wide)


def fitted(points: Floats, weights: Floats, random: np.random.Generator) -> Mixture:
    """Half is the mixture with the best penalised likelihood, which suits one broad region. Half is
    the richest that the points allow, which keeps many separate regions apart."""
    # Clipping the weights keeps a few samples from deciding the next proposal.
    weights = np.minimum(weights, np.sort(weights)[-math.isqrt(len(weights))])
    weights = weights / weights.sum()
    worth, found = 1 / (weights**2).sum(), []
    for size in _SIZES:
        if size == 1 or 3 * size <= len(points):
            mixture, height = _expectation_maximisation(points, weights, size, random)
            found.append((worth * height - mixture.centres.size, mixture))
    return blend([(0.5, max(found, key=lambda each: each[0])[1]), (0.5, found[-1][1])])


def _log_ratios(points: Floats, centres: Floats) -> Floats:
    return np.asarray(_core.product(points, centres) - (centres**2).sum(axis=1) / 2)


def _expectation_maximisation(
    points: Floats, weights: Floats, size: int, random: np.random.Generator
) -> tuple[Mixture, float]:
    """And its mean log-likelihood. Each centre starts at a point far from the earlier ones."""
    seeds, distances = [], np.ones(len(points))
    for _ in range(size):
        chances = np.sqrt(weights) * distances**2 + 1e-300
        seeds.append(points[random.choice(len(points), p=chances / chances.sum())])
        own = ((points - seeds[-1]) ** 2).sum(axis=1)
        distances = np.minimum(distances, own) if len(seeds) > 1 else own
    centres, shares = np.array(seeds), np.full(size, 1 / size)
    for _ in range(10):
        logs = _log_ratios(points, centres) + np.log(shares)
        top = logs.max(axis=1, keepdims=True)
        belonging = np.exp(logs - top)
        totals = belonging.sum(axis=1, keepdims=True)
        belonging *= weights[:, None] / totals
        shares = belonging.sum(axis=0) + 1e-12
        centres = _core.product(belonging.T, points.T) / shares[:, None]
    noises = (belonging**2).sum(axis=0) / shares**2
    # No region gets so few samples that it could be lost.
    floored = shares + 0.5 / size
    mixture = Mixture(
        np.array(list(map(_shrunk, centres, noises.tolist(), strict=True))), floored / floored.sum()
    )
    return mixture, float((weights * (top + np.log(totals))[:, 0]).sum())


def _shrunk(centre: Floats, noise: float) -> Floats:
    """A shift that is only noise adds to the weights' variance. Of shrinking every coordinate
    alike, and dropping the small ones, this takes what Stein's estimate of the risk prefers."""
    squares = centre**2 / max(noise, 1e-300) + 1e-300
    kept = max(1 - max(len(centre) - 2, 0) / squares.sum(), 0)
    choices = [(np.full(len(centre), kept), kept * len(centre) + 2 * (1 - kept) * (kept > 0))]
    for cut in (1.0, 2.0, 4.0, 8.0):
        ratios = cut / np.maximum(squares, cut)
        choices.append((1 - ratios, ((1 + ratios) * (ratios < 1)).sum()))
    factors = min(choices, key=lambda x: ((1 - x[0]) ** 2 * squares).sum() + 2 * x[1])[0]
    return np.asarray(centre * factors)
