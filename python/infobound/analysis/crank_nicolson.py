"""Preconditioned Crank-Nicolson chains, whose speed does not fall as a grid is refined."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from .. import _core, _streams
from .._checks import Floats
from ..fields.sampler import white_noise
from .chains import DRAWS
from .inputs import pieces
from .likelihood import Likelihood

_ACCEPTANCE, _MOST_NEWTON_STEPS, _STEP = 0.3, 5, 1e-4


class CrankNicolson:
    """The proposal keeps a Gaussian approximation of the posterior invariant (Cotter and others,
    2013; Pinski and others, 2015). That comes from the model's slopes at the mode, and counts the
    model's curvature as further noise. It decides only how fast the chains mix.

    The chains take one SIMD lane each. A state w is standard normal under the approximation, and
    stands for the normals w + basis' (centre + (shrink - 1) basis w).
    """

    chains = 16

    def __init__(
        self,
        outputs: Callable[[Floats], Floats],
        likelihood: Likelihood,
        size: int,
        seed: int,
        progress: bool | None,
    ) -> None:
        """`outputs` takes `size` normals. The likelihood's own follow those."""
        self._outputs, self._likelihood, self._size = outputs, likelihood, size
        self._dimension, self._progress = size + likelihood.dimension, progress
        self._stream, self._random = _streams.stream(seed), np.random.default_rng(seed)
        self.evaluations = self._drawn = 0
        slopes, offset = self._at_mode()
        extra = np.zeros((len(slopes),) * 2)
        for _ in range(3):
            self._approximate(slopes, offset, extra)
            gaps = []
            for _, count in pieces(128 + 4 * len(slopes), self._dimension, False):
                normals = self._normals(self._noise(count))[0]
                gaps.append(self._run(normals) - _core.product(normals, slopes))
            offset, misses = (gap := np.concatenate(gaps)).mean(axis=0), gap - gap.mean(axis=0)
            extra = _core.product(misses.T, misses.T) / len(gap)
        self._approximate(slopes, offset, extra)
        self._state, self._log_step = self._noise(self.chains), math.log(0.3)
        self._height = self._heights(self._state)

    def run(self, thinning: int, advance: Callable[[int], None]) -> Floats:
        warm = DRAWS * thinning // 5
        for k in range(warm):
            accepted = self._step()
            self._log_step = min(self._log_step + (accepted - _ACCEPTANCE) * 2 / (k + 4) ** 0.7, 0.7)
            if k == warm // 2:
                self._rescue()
            advance(self.chains)
        states = np.empty((self.chains, DRAWS, self._dimension))
        for draw in range(DRAWS):
            for _ in range(thinning):
                self._step()
            states[:, draw] = self._normals(self._state)[0]
            advance(self.chains * thinning)
        return states

    def _step(self) -> float:
        lengths, thresholds = self._random.random((2, self.chains))
        steps = np.minimum(np.exp(self._log_step + 1.4 * lengths - 0.7), 1)[:, None]
        proposal = self._noise(self.chains)
        proposal *= steps
        proposal += np.sqrt(1 - steps**2) * self._state
        heights = self._heights(proposal)
        taken = np.log1p(-thresholds) < heights - self._height
        self._state[taken], self._height[taken] = proposal[taken], heights[taken]
        return float(taken.mean())

    def _rescue(self) -> None:
        """During warm-up, a chain that is stranded far below the others restarts from one."""
        lag = np.median(self._height) - self._height
        stranded = lag > 10 * (len(self._centre) ** 0.5 + 1)
        donors = self._random.choice(np.flatnonzero(lag <= 0), int(stranded.sum()))
        self._state[stranded], self._height[stranded] = self._state[donors], self._height[donors]

    def _noise(self, count: int) -> Floats:
        self._drawn += count
        return white_noise(self._stream, self._drawn - count, count, self._dimension)

    def _run(self, normals: Floats) -> Floats:
        self.evaluations += len(normals)
        return self._outputs(normals[:, : self._size])

    def _log_likelihood(self, normals: Floats) -> Floats:
        return self._likelihood(self._run(normals), normals[:, self._size :])

    def _normals(self, states: Floats) -> tuple[Floats, Floats]:
        """And the log of the prior's density over the approximation's."""
        along = _core.product(states, self._basis)
        moved = self._centre + self._shrink * along
        normals = _core.product(moved - along, self._by_normal)
        normals += states
        return normals, (along**2 - moved**2).sum(axis=1) / 2

    def _heights(self, states: Floats) -> Floats:
        normals, log_ratio = self._normals(states)
        return np.asarray(self._log_likelihood(normals) + log_ratio)

    def _approximate(self, slopes: Floats, offset: Floats, extra: Floats) -> None:
        """The posterior if the outputs were offset + slopes z, with `extra` noise."""
        values, vectors = _core.eigen(self._likelihood.covariance + extra)
        whitening = vectors / np.sqrt(np.maximum(values, 1e-14 * values[-1]))[:, None]
        scaled = _core.product(whitening, slopes.T)
        misfit = _core.product(whitening, (self._likelihood.observed - offset)[None])
        squares, vectors = _core.eigen(_core.product(scaled, scaled))
        kept = squares > max(1e-3, 1e-10 * squares[-1])
        squares, vectors = squares[kept], vectors[kept]
        self._basis = _core.product(vectors / np.sqrt(squares)[:, None], scaled.T)
        # The step is exact only for an orthonormal basis, so what rounding left is taken out.
        if len(squares):
            values, turn = _core.eigen(_core.product(self._basis, self._basis))
            mend = _core.product(turn.T / np.sqrt(values), turn.T)
            self._basis = _core.product(mend, self._basis.T)
        self._by_normal = np.ascontiguousarray(self._basis.T)
        self._shrink = 1 / np.sqrt(1 + squares)
        self._centre = _core.product(vectors, misfit.T)[:, 0] * np.sqrt(squares) / (1 + squares)

    def _at_mode(self) -> tuple[Floats, Floats]:
        """The slopes and offset there, by Gauss-Newton steps."""
        place, lengths = np.zeros(self._dimension), np.append(0.7 ** np.arange(15), 0)[:, None]
        for _ in range(_MOST_NEWTON_STEPS):
            here = self._run(place[None])[0]
            slopes = np.zeros((len(here), self._dimension))
            for first, count in pieces(self._size, self._dimension, self._progress):
                moved = np.tile(place, (count, 1))
                moved[np.arange(count), first + np.arange(count)] += _STEP
                slopes[:, first : first + count] = (self._run(moved) - here).T / _STEP
            offset = here - _core.product(slopes, place[None])[:, 0]
            self._approximate(slopes, offset, np.zeros(()))
            towards = _core.product(self._centre[None], self._by_normal) - place
            trials = place + lengths * towards / max(1, math.sqrt((towards**2).sum()) / 20)
            heights = self._log_likelihood(trials) - (trials**2).sum(axis=1) / 2
            best = trials[heights.argmax()]
            if ((best - place) ** 2).sum() < 0.25:
                break
            place = best
        return slopes, offset
