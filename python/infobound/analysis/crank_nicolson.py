"""Preconditioned Crank-Nicolson chains, which mix no more slowly as a grid is refined."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .. import _streams
from .._checks import Floats
from ..fields.sampler import white_noise
from .approximation import Approximation
from .chains import DRAWS
from .likelihood import Likelihood

_ACCEPTANCE = 0.3


class _State(NamedTuple):
    """A row for each chain. The part of `rest` that lies `along` the informed directions is
    unused."""

    rest: Floats
    along: Floats
    centres: Floats
    spreads: Floats
    informed: Floats


class CrankNicolson:
    """The method of Cotter and others (2013), on states that are standard normal under an
    `Approximation` of the posterior. The chains step together, in one SIMD lane each."""

    chains = 16

    def __init__(
        self,
        outputs: Callable[[Floats], Floats],
        likelihood: Likelihood,
        size: int,
        seed: int,
        progress: bool | None,
    ) -> None:
        self._dimension, self._drawn = size + likelihood.dimension, 0
        self._stream, self._random = _streams.stream(seed), np.random.default_rng(seed)
        self._map = Approximation(outputs, likelihood, size, self._noise, progress)
        states = self._noise(self.chains)
        along = self._map.along(states)
        self._state = _State(states, along, *self._map.gaussians(states, along), along.copy())
        self._height, self._log_steps = self._heights(self._state), np.full(2, math.log(0.3))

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
            normals[:, draw] = self._map.placed(*self._state)[0]
        return normals

    def _sweep(self, advance: Callable[[int], None]) -> Floats:
        """Moves the rest, and then the informed coordinates. Returns the share of each that
        moved."""
        before, state = self.evaluations, self._state
        rest = self._proposed(state.rest, self._noise(self.chains), 0)
        along = self._map.along(rest)
        shares = [self._try(_State(rest, along, *self._map.gaussians(rest, along), state.informed))]
        for _ in range(1 + self._map.corrections + self._map.local * self._map.rank // 4):
            fresh = self._random.standard_normal(state.informed.shape)
            shares.append(
                self._try(state._replace(informed=self._proposed(state.informed, fresh, 1)))
            )
        advance(self.evaluations - before)
        return np.array([shares[0], np.mean(shares[1:])])

    def _proposed(self, old: Floats, fresh: Floats, kind: int) -> Floats:
        # Lengths vary, so that no chain sticks for long.
        lengths = self._log_steps[kind] + self._random.uniform(-2, 0.7, (self.chains, 1))
        steps = np.exp(np.minimum(lengths, 0))
        fresh *= steps
        fresh += np.sqrt(1 - steps**2) * old
        return fresh

    def _try(self, proposal: _State) -> float:
        heights = self._heights(proposal)
        taken = -self._random.standard_exponential(self.chains) < heights - self._height
        for old, new in zip((*self._state, self._height), (*proposal, heights), strict=True):
            if old is not new:
                old[taken] = new[taken]
        return float(taken.mean())

    def _noise(self, count: int) -> Floats:
        self._drawn += count
        return white_noise(self._stream, self._drawn - count, count, self._dimension)

    def _heights(self, state: _State) -> Floats:
        normals, log_ratio = self._map.placed(*state)
        return np.asarray(self._map.log_likelihood(normals) + log_ratio)
