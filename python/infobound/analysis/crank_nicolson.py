"""Preconditioned Crank-Nicolson chains, which mix no more slowly as a grid is refined."""

import math
from collections.abc import Callable

import numpy as np

from .. import _streams
from .._checks import Floats
from .approximation import Approximation, Frame
from .chains import DRAWS
from .likelihood import Likelihood
from .response import Response

_ACCEPTANCE = 0.3


class CrankNicolson:
    """The method of Cotter and others (2013), on states that are standard normal under an
    `Approximation` of the posterior. The chains step together, in one SIMD lane each."""

    chains = 16

    def __init__(
        self, response: Response, likelihood: Likelihood, seed: int, progress: bool | None
    ) -> None:
        self._dimension, self._drawn = response.inputs.dimension + likelihood.dimension, 0
        self._stream, self._random = _streams.stream(seed), np.random.default_rng(seed)
        self._map = Approximation(response, likelihood, self._noise, progress)
        self._frame = self._map.frame(self._noise(self.chains))
        self._informed = self._random.standard_normal((self.chains, self._map.rank))
        self._height = self._map.log_ratio(self._frame, self._informed)
        self._log_steps = np.full(2, math.log(0.3))

    @property
    def evaluations(self) -> int:
        return self._map.evaluations

    def run(self, thinning: int, advance: Callable[[int], None]) -> Floats:
        for k in range(DRAWS * thinning // 5):
            surplus = self._sweep(advance) - _ACCEPTANCE
            self._log_steps = np.minimum(self._log_steps + 2 * surplus / (k + 4) ** 0.7, 0.3)
        normals = np.empty((self.chains, DRAWS, self._dimension))
        for draw in range(DRAWS):
            for _ in range(thinning):
                self._sweep(advance)
            normals[:, draw] = self._map.normals(self._frame, self._informed)
        return normals

    def _sweep(self, advance: Callable[[int], None]) -> Floats:
        """Moves the rest, and then the informed coordinates, for about as much work. Returns the
        share of each kind of move that was taken."""
        before, plan = self.evaluations, self._map
        frame = plan.frame(self._proposed(self._frame.rest, self._noise(self.chains), 0))
        shares = [self._try(frame, self._informed)]
        for _ in range(1 + plan.corrections + plan.local * plan.rank // 4):
            fresh = self._random.standard_normal(self._informed.shape)
            shares.append(self._try(self._frame, self._proposed(self._informed, fresh, 1)))
        advance(self.evaluations - before)
        return np.array([shares[0], np.mean(shares[1:])])

    def _proposed(self, old: Floats, fresh: Floats, kind: int) -> Floats:
        # Lengths vary, so that no chain sticks for long.
        lengths = self._log_steps[kind] + self._random.uniform(-2, 0.7, (self.chains, 1))
        steps = np.exp(np.minimum(lengths, 0))
        fresh *= steps
        fresh += np.sqrt(1 - steps**2) * old
        return fresh

    def _try(self, frame: Frame, informed: Floats) -> float:
        heights = self._map.log_ratio(frame, informed)
        taken = self._height - self._random.standard_exponential(self.chains) < heights
        olds, news = (*self._frame, self._informed, self._height), (*frame, informed, heights)
        for old, new in zip(olds, news, strict=True):
            if old is not new:
                old[taken] = new[taken]
        return float(taken.mean())

    def _noise(self, count: int) -> Floats:
        self._drawn += count
        return _streams.white_noise(self._stream, self._drawn - count, count, self._dimension)
