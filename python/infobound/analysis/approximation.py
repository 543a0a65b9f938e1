"""A map from standard normals to nearly the posterior, for a model of very many inputs.

Measurements inform only a few directions of the inputs. Along those the posterior is close to a
Gaussian, and in all others it is close to the prior. The map decides only how fast chains mix.
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from .. import _core
from .._checks import Floats
from .inputs import pieces
from .likelihood import Likelihood

_MOST_NEWTON_STEPS, _STEP, _MOST_CORRECTIONS, _MOST_LOCAL = 5, 1e-4, 8, 300


class Approximation:
    """The informed coordinates of a state are scaled to the posterior's spread, and moved to its
    centre. Precise measurements hold a curved model to a thin, bent sheet. The centre, and if need
    be the spread, is then found afresh for each value of the other coordinates, by a few solves.

    Attributes:
        evaluations: of the model, so far.
        rank: the number of informed coordinates.
        corrections: the Newton steps that a centre takes.
        local: whether a spread is found afresh, for one more solve along each informed direction.
    """

    def __init__(
        self,
        outputs: Callable[[Floats], Floats],
        likelihood: Likelihood,
        size: int,
        noise: Callable[[int], Floats],
        progress: bool | None,
    ) -> None:
        """`outputs` takes `size` normals. The likelihood's own follow those."""
        self._outputs, self._likelihood, self._size = outputs, likelihood, size
        self._dimension, self.evaluations, self.corrections = size + likelihood.dimension, 0, 0
        self.local = False
        self._find_mode(progress)
        self.rank = len(self._slopes)
        count = 128 + 4 * self.rank
        for _ in range(3 if self.rank else 0):
            found = []
            for _, size in pieces(count, self._dimension, False):
                normals = self(noise(size))
                found.append(self._misfits(normals) + self._slopes * self.along(normals))
            targets = np.concatenate(found)
            self._centre = self._widen(targets - targets.mean(axis=0), targets.mean(axis=0))
        if self.rank:
            self._choose_corrections(
                np.concatenate(
                    [self._gaps(noise(n)) for _, n in pieces(count, self._dimension, False)], axis=1
                )
            )

    def __call__(self, states: Floats) -> Floats:
        """The inputs' normals."""
        along = self.along(states)
        return self.placed(states, along, *self.gaussians(states, along), along)[0]

    def gaussians(self, states: Floats, along: Floats) -> tuple[Floats, Floats]:
        """For each state, the centre of its informed coordinates and a triangular factor of their
        covariance. Neither depends on the state's own, which are `along`."""
        centres, count = np.array(self._corrected(states, along, self.corrections)[0]), len(states)
        if not self.local:
            return centres, np.repeat(self._spread[None], count, axis=0)
        normals = self._moved(states, centres - along)
        here = self._misfits(normals)
        nudged = [
            self._misfits((normals + _STEP * self._basis[k : k + n, None]).reshape(n * count, -1))
            for k, n in pieces(self.rank, 16 * normals.size, False, 1)
        ]
        slopes = (
            np.moveaxis(here - np.concatenate(nudged).reshape(self.rank, count, -1), 0, 2) / _STEP
        )
        precision = slopes.swapaxes(1, 2) @ slopes + np.eye(self.rank)
        spreads = np.linalg.inv(np.linalg.cholesky(precision)).swapaxes(1, 2)
        pull = np.einsum("nij,ni->nj", slopes, here) - centres
        return centres + np.einsum(
            "nij,nj->ni", spreads, np.einsum("nji,nj->ni", spreads, pull)
        ), spreads

    def placed(
        self, states: Floats, along: Floats, centres: Floats, spreads: Floats, informed: Floats
    ) -> tuple[Floats, Floats]:
        """The inputs' normals, with `informed` in place of the states' own coordinates; and the log
        of their prior density over the states'."""
        moved = centres + np.einsum("nij,nj->ni", spreads, informed)
        logs = np.log(np.einsum("nii->ni", spreads)) + (informed**2 - moved**2) / 2
        return self._moved(states, moved - along), logs.sum(axis=1)

    def log_likelihood(self, normals: Floats) -> Floats:
        return self._likelihood(self._run(normals), normals[:, self._size :])

    def _run(self, normals: Floats) -> Floats:
        self.evaluations += len(normals)
        return self._outputs(normals[:, : self._size])

    def along(self, normals: Floats) -> Floats:
        return _core.product(normals, self._basis)

    def _moved(self, normals: Floats, change: Floats) -> Floats:
        found = _core.product(change, self._by_normal)
        found += normals
        return found

    def _misfits(self, normals: Floats) -> Floats:
        """In deviations of the noise. Each falls by its slope for a unit of its own coordinate."""
        return _core.product(self._likelihood.observed - self._run(normals), self._reading)

    def _corrected(self, states: Floats, along: Floats, count: int) -> tuple[Floats, list[Floats]]:
        """Newton steps toward the likeliest informed coordinates, with Anderson's acceleration; and
        what was left to explain before each."""
        slopes, centres = self._slopes, np.broadcast_to(self._centre, along.shape)
        aims, gaps = [], []
        for _ in range(count):
            gaps.append(self._misfits(self._moved(states, centres - along)) - centres / slopes)
            aims.append(centres + gaps[-1] * slopes / (1 + slopes**2))
            steps = np.stack(gaps, axis=1) * (slopes / (1 + slopes**2))
            gram = np.einsum("nik,njk->nij", steps, steps)
            gram += np.eye(len(gaps)) * (1e-6 * gram + 1e-300)
            shares = np.linalg.solve(gram, np.ones((*gram.shape[:2], 1)))[..., 0]
            centres = np.einsum("ni,ink->nk", shares / shares.sum(axis=1, keepdims=True), aims)
            centres = centres.clip(self._centre - 5, self._centre + 5)
        return centres, gaps

    def _gaps(self, states: Floats) -> Floats:
        return np.array(self._corrected(states, self.along(states), _MOST_CORRECTIONS + 1)[1])

    def _choose_corrections(self, gaps: Floats) -> None:
        """Steps must shrink with the gap, so a chain's time grows as its square. The mean square
        counts the worst states most, which keeps a correction that fails for some from being
        used."""
        times = (np.arange(len(gaps)) + 1) * (1 + (gaps**2).sum(axis=2).mean(axis=1) / 2)
        self.corrections = int(times.argmin())
        self.local = self.corrections > 1 and self.rank <= _MOST_LOCAL
        if self.local:
            self.corrections += 1
        elif self.corrections:
            self._widen(gaps[self.corrections], np.zeros(self.rank))

    def _widen(self, gaps: Floats, target: Floats) -> Floats:
        """Counts these gaps as further noise. Returns the centre for a target misfit."""
        extra = np.eye(self.rank) + _core.product(gaps.T, gaps.T) / len(gaps)
        pull = self._slopes[:, None] * _power(extra, -1)
        covariance = _power(np.eye(self.rank) + pull * self._slopes, -1)
        self._spread = np.linalg.cholesky(covariance)
        return np.asarray((covariance * (pull * target).sum(axis=1)).sum(axis=1))

    def _find_mode(self, progress: bool | None) -> None:
        """By Gauss-Newton steps, with slopes from finite differences."""
        place, lengths = np.zeros(self._dimension), np.append(0.7 ** np.arange(15), 0)[:, None]
        whitening = _power(self._likelihood.covariance, -0.5)
        for _ in range(_MOST_NEWTON_STEPS):
            here = self._run(place[None])[0]
            slopes = np.zeros((self._dimension, len(here)))
            for first, count in pieces(self._size, self._dimension, progress):
                moved = np.tile(place, (count, 1))
                moved[np.arange(count), first + np.arange(count)] += _STEP
                slopes[first : first + count] = (self._run(moved) - here) / _STEP
            self._decompose(_core.product(whitening, slopes), whitening)
            target = self._misfits(place[None])[0] + self._slopes * self.along(place[None])[0]
            self._centre = target * self._slopes / (1 + self._slopes**2)
            towards = self._moved(-place[None], self._centre[None])
            trials = place + lengths * towards / max(1, math.sqrt((towards**2).sum()) / 20)
            best = trials[(self.log_likelihood(trials) - (trials**2).sum(axis=1) / 2).argmax()]
            if ((best - place) ** 2).sum() < 0.25:
                break
            place = best

    def _decompose(self, slopes: Floats, whitening: Floats) -> None:
        squares, vectors = _core.eigen(_core.product(slopes, slopes))
        kept = squares > max(1e-2, 1e-10 * squares[-1])
        self._slopes, vectors = np.sqrt(squares[kept]), vectors[kept]
        self._reading = _core.product(vectors, whitening)
        self._basis = _core.product(vectors / self._slopes[:, None], slopes.T)
        # The map's density is exact only for an orthonormal basis, so rounding is taken out.
        if kept.any():
            mend = _power(_core.product(self._basis, self._basis), -0.5)
            self._basis = _core.product(mend, self._basis.T)
        self._by_normal = np.ascontiguousarray(self._basis.T)
        self._spread = np.diag(1 / np.sqrt(1 + self._slopes**2))


def _power(matrix: Floats, exponent: float) -> Floats:
    """Of a positive definite matrix."""
    if np.count_nonzero(matrix) == len(matrix):
        return np.diag(matrix.diagonal() ** exponent)
    values, vectors = _core.eigen((matrix + matrix.T) / 2)
    return _core.product(vectors.T * np.maximum(values, 1e-15 * values[-1]) ** exponent, vectors.T)
