"""A sampler for a few parameters: emcee's ensemble, started by tempering from the prior."""

import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
lazy from scipy.optimize import brentq

from .._checks import Floats
from .._extras import needs
from .chains import DRAWS, ConvergenceError

MOST_DIMENSION = 30
_MOST_TEMPERATURES = 200


class _Leap:
    """An independent proposal, from a mixture of Gaussians that is fitted to a population."""

    def __init__(self, particles: Floats, seed: int) -> None:
        with needs("analysis"):
            from sklearn.exceptions import ConvergenceWarning
            from sklearn.mixture import GaussianMixture

        centre, scale = particles.mean(axis=0), particles.std(axis=0) + 1e-14
        scaled, options = (
            (particles - centre) / scale,
            {"reg_covar": 1e-10, "init_params": "k-means++"},
        )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            fits = [
                GaussianMixture(k, random_state=seed % 2**32, **options).fit(scaled)
                for k in (1, 2, 3, 5, 8)
            ]
        best = min(fits, key=lambda each: each.bic(scaled))
        self._centres = centre + scale * best.means_
        self._factors = 1.15 * scale[:, None] * np.linalg.cholesky(best.covariances_)
        self._inverses = np.linalg.inv(self._factors)
        self._shares = (best.weights_ + 0.1 / len(best.weights_)) / 1.1

    def __call__(self, places: Floats, random: np.random.RandomState) -> tuple[Floats, Floats]:
        kinds = random.choice(len(self._shares), len(places), p=self._shares)
        steps = np.einsum("nij,nj->ni", self._factors[kinds], random.standard_normal(places.shape))
        proposed = self._centres[kinds] + steps
        return proposed, self._log_density(places) - self._log_density(proposed)

    def _log_density(self, places: Floats) -> Floats:
        scores = np.einsum("kij,nkj->nki", self._inverses, places[:, None] - self._centres)
        heights = np.log(self._shares) - np.log(np.einsum("kii->ki", self._factors)).sum(axis=1)
        return np.asarray(np.logaddexp.reduce(heights - (scores**2).sum(axis=2) / 2, axis=1))


class Ensemble:
    """Chains that start at one mode can agree and still be wrong. So a large population is first
    led from the prior to the posterior, and the chains can always leap to where it lies."""

    def __init__(
        self, log_likelihood: Callable[[Floats], Floats], dimension: int, seed: int, population: int
    ) -> None:
        with needs("analysis"):
            import emcee

        self._emcee, self._log_likelihood, self._dimension = emcee, log_likelihood, dimension
        self._random, self.evaluations = np.random.default_rng(seed), 0
        self.chains = max(32, 4 * dimension)
        self._leap: _Leap | None = None
        particles = self._temper(max(population, 4 * self.chains))
        self._leap = _Leap(particles, seed)
        self._state = particles[self._random.choice(len(particles), self.chains, replace=False)]

    def run(self, thinning: int, advance: Callable[[int], None]) -> Floats:
        warm = DRAWS // 8
        states = self._walk(self._state, 1.0, DRAWS + warm, thinning, advance)[warm:]
        self._state = states[-1]
        return states.swapaxes(0, 1)

    def _counted(self, normals: Floats) -> Floats:
        self.evaluations += len(normals)
        return self._log_likelihood(normals)

    def _temper(self, population: int) -> Floats:
        particles, power = self._random.standard_normal((population, self._dimension)), 0.0
        for _ in range(_MOST_TEMPERATURES):
            logs = self._counted(particles)
            if not (alive := np.isfinite(logs)).any():
                raise ValueError("the likelihood is zero for every draw of the prior; check units")
            particles, logs = particles[alive], logs[alive] - logs.max()

            def spare(log_step: float, logs: Floats = logs) -> float:
                weights = np.exp(math.exp(log_step) * logs)
                return float(weights.sum() ** 2 / (weights**2).sum() - 0.6 * len(logs))

            most = math.log(1 - power)
            last = spare(most) >= 0
            step = math.exp(most if last else brentq(spare, -740, most, xtol=1e-3))
            power, totals = (
                1.0 if last else min(power + step, 1 - 1e-9),
                np.cumsum(np.exp(step * logs)),
            )
            marks = (np.arange(population) + self._random.random()) / population * totals[-1]
            particles = particles[np.searchsorted(totals[:-1], marks)]
            particles = self._walk(particles, power, 1, 6 + 2 * self._dimension, lambda _: None)[-1]
            if last:
                return np.asarray(particles)
        raise ConvergenceError(
            "the measurements are too precise, or too far from the prior, to be reached from it; "
            "check their units, and state a larger noise"
        )

    def _walk(
        self, start: Floats, power: float, draws: int, thinning: int, advance: Callable[[int], None]
    ) -> Floats:
        def log_density(normals: Floats) -> Floats:
            # Beyond this, a prior's own values may overflow, and no posterior is credible.
            inside = np.abs(normals).max(axis=1) < 30
            found = np.full(len(normals), -np.inf)
            if inside.any():
                found[inside] = power * self._counted(normals[inside])
            advance(len(normals))
            return np.asarray(found - (normals**2).sum(axis=1) / 2)

        moves = self._emcee.moves
        # A whole difference between two walkers can jump between modes, and a short one can follow
        # a narrow curve.
        mixture: Any = [
            (moves.DEMove(), 0.5),
            (moves.DEMove(gamma0=1.0), 0.15),
            (moves.DEMove(gamma0=0.15), 0.15),
            (moves.StretchMove(), 0.2),
        ]
        if self._leap:
            mixture.append((moves.MHMove(self._leap), 0.6))
        sampler = self._emcee.EnsembleSampler(
            *start.shape, log_density, moves=mixture, vectorize=True
        )
        sampler.random_state = np.random.RandomState(self._random.integers(2**32)).get_state()
        sampler.run_mcmc(start, draws, thin_by=thinning, skip_initial_state_check=True)
        return np.asarray(sampler.get_chain())
