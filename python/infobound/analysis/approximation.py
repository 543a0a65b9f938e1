"""A map from standard normals to nearly the posterior, for a model of very many inputs.

Measurements inform only a few directions of the inputs. Along those the posterior is close to a
Gaussian, and in all others it is close to the prior. The map decides only how fast chains mix.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .. import _core
from .._checks import Floats
from .._pacing import pieces
from .chains import ConvergenceError
from .ensemble import MOST_DIMENSION
from .inputs import joined
from .likelihood import Likelihood
from .response import Response

_MOST_NEWTON_STEPS, _STEP, _MOST_CORRECTIONS, _MOST_LOCAL = 5, 1e-4, 8, 300
_MOST_CLIMBING_STEPS = 20


class Frame(NamedTuple):
    """A row for each state: its uninformed part, that part lifted, and the Gaussian of the informed
    coordinates given it, as a centre and a triangular factor of the covariance."""

    rest: Floats
    lifted: Floats
    centres: Floats
    spreads: Floats


class Approximation:
    """Precise measurements hold a curved model to a thin, bent sheet. The informed coordinates'
    centre, and if need be their spread, is then found afresh for each value of the rest.

    The normals are the inputs', and then the likelihood's own.

    Attributes:
        evaluations: of the model, so far.
        rank: the number of informed coordinates.
        corrections: the Newton steps that a centre takes.
        local: whether a spread is found afresh, for one more solve along each informed direction.
    """

    def __init__(
        self,
        response: Response,
        likelihood: Likelihood,
        noise: Callable[[int], Floats],
        progress: bool | None,
    ) -> None:
        self._response, self._likelihood, self._size = (
            response,
            likelihood,
            response.inputs.dimension,
        )
        self._dimension = self._size + likelihood.dimension
        self.evaluations, self.corrections, self.local = 0, 0, False
        self._find_mode(progress)
        self.rank = len(self._slopes)
        if not self.rank:
            return
        self._require_one_mode(_core.product(noise(31), self._basis) * 1.5)
        sizes = [n for _, n in pieces(128 + 4 * self.rank, self._dimension, False)]
        for _ in range(3):
            targets = np.concatenate([self._targets(noise(n)) for n in sizes])
            self._centre = self._widen(targets - targets.mean(axis=0), targets.mean(axis=0))
        gaps = [
            self._corrected(self.frame(noise(n)).lifted, _MOST_CORRECTIONS + 1)[1] for n in sizes
        ]
        self._choose_corrections(np.concatenate(gaps, axis=1))

    def frame(self, states: Floats) -> Frame:
        rest = states - _core.product(_core.product(states, self._basis), self._by_normal)
        lifted = self._lift(rest)
        centres = np.array(self._corrected(lifted, self.corrections)[0])
        if not self.local:
            return Frame(rest, lifted, centres, np.repeat(self._spread[None], len(rest), axis=0))
        steps, spreads = self._newton(lifted, centres)
        return Frame(rest, lifted, centres + steps, spreads)

    def normals(self, frame: Frame, informed: Floats) -> Floats:
        """For informed coordinates that are standard normal under the approximation."""
        return frame.rest + _core.product(self._placed(frame, informed), self._by_normal)

    def log_ratio(self, frame: Frame, informed: Floats) -> Floats:
        """Of the posterior's density to the approximation's."""
        placed = self._placed(frame, informed)
        logs = np.log(np.einsum("nii->ni", frame.spreads)) + (informed**2 - placed**2) / 2
        return np.asarray(
            self._log_likelihood(self._moved(frame.lifted, placed)) + logs.sum(axis=1)
        )

    def _newton(self, lifted: Floats, centres: Floats) -> tuple[Floats, Floats]:
        """The Gauss-Newton step from some informed coordinates, and the spread there."""
        rows = self._moved(lifted, centres)
        here = self._misfits(rows)
        nudged = [
            self._misfits(np.concatenate(rows + _STEP * self._lifted_basis[k : k + n, None]))
            for k, n in pieces(self.rank, 16 * rows.size, False, 1)
        ]
        slopes = np.moveaxis(here - np.concatenate(nudged).reshape(-1, *here.shape), 0, 2) / _STEP
        precision = np.einsum("nki,nkj->nij", slopes, slopes)
        precision += np.eye(self.rank) * (1 + 1e-13 * precision)
        spreads = np.linalg.inv(np.linalg.cholesky(precision)).swapaxes(1, 2)
        pull = np.einsum("nji,nj->ni", spreads, np.einsum("nij,ni->nj", slopes, here) - centres)
        return np.einsum("nij,nj->ni", spreads, pull), spreads

    def _require_one_mode(self, starts: Floats) -> None:
        """Chains that start at one mode would agree, and never see another. So the informed
        coordinates climb from the prior too, with the rest held at zero."""
        centres, radii = np.vstack([self._centre, starts]), np.ones(len(starts) + 1)
        lifted = self._lift(np.zeros((len(centres), self._dimension)))

        def heights(at: Floats) -> Floats:
            return np.asarray(
                -(self._misfits(self._moved(lifted, at)) ** 2 + at**2).sum(axis=1) / 2
            )

        for _ in range(_MOST_CLIMBING_STEPS):
            steps, spreads = self._newton(lifted, centres)
            settled = (np.linalg.solve(spreads, steps[..., None]) ** 2).sum(axis=(1, 2)) < 0.01
            if settled.all():
                break
            lengths = np.minimum(np.linalg.norm(steps, axis=1), radii)
            trials = (
                centres + steps * (lengths / np.linalg.norm(steps, axis=1).clip(1e-300))[:, None]
            )
            better = heights(trials) > heights(centres)
            centres[better], radii = trials[better], np.where(better, 2, 0.25) * lengths.clip(1e-9)
        tops = heights(centres)
        masses = tops + np.log(np.einsum("nii->ni", spreads)).sum(axis=1)
        apart = heights((centres + centres[0]) / 2) < np.minimum(tops, tops[0]) - 4
        if np.any(settled & apart & (masses > masses[0] - 7)):
            raise ConvergenceError(
                "the posterior has several separate modes, and these chains would see only one. "
                "Narrow the prior to one of them at a time, or add measurements that tell them "
                f"apart; a function of at most {MOST_DIMENSION} inputs may have several"
            )

    def _placed(self, frame: Frame, informed: Floats) -> Floats:
        return np.asarray(frame.centres + np.einsum("nij,nj->ni", frame.spreads, informed))

    def _lift(self, normals: Floats) -> Floats:
        return joined(self._response.lift(normals[:, : self._size]), normals[:, self._size :])

    def _moved(self, lifted: Floats, coordinates: Floats) -> Floats:
        found = _core.product(coordinates, self._by_lifted)
        found += lifted
        return found

    def _run(self, lifted: Floats) -> Floats:
        self.evaluations += len(lifted)
        return self._response.at_lifted(lifted[:, : lifted.shape[1] - self._likelihood.dimension])

    def _log_likelihood(self, lifted: Floats) -> Floats:
        own = lifted[:, lifted.shape[1] - self._likelihood.dimension :]
        return self._likelihood(self._run(lifted), own)

    def _misfits(self, lifted: Floats) -> Floats:
        """In deviations of the noise. Each falls by its slope for a unit of its own coordinate."""
        return _core.product(self._likelihood.observed - self._run(lifted), self._reading)

    def _targets(self, states: Floats) -> Floats:
        """What the informed coordinates would have to explain, were the model linear in them."""
        frame = self.frame(states)
        placed = self._placed(frame, _core.product(states, self._basis))
        return np.asarray(self._misfits(self._moved(frame.lifted, placed)) + self._slopes * placed)

    def _corrected(self, lifted: Floats, count: int) -> tuple[Floats, list[Floats]]:
        """Newton steps toward the likeliest informed coordinates, with Anderson's acceleration; and
        what was left to explain before each."""
        slopes, centres = self._slopes, np.tile(self._centre, (len(lifted), 1))
        aims, gaps = [], []
        for _ in range(count):
            gaps.append(self._misfits(self._moved(lifted, centres)) - centres / slopes)
            aims.append(centres + gaps[-1] * slopes / (1 + slopes**2))
            steps = np.stack(gaps, axis=1) * (slopes / (1 + slopes**2))
            gram = np.einsum("nik,njk->nij", steps, steps)
            gram += np.eye(len(gaps)) * (1e-6 * gram + 1e-100)
            shares = np.linalg.solve(gram, np.ones((*gram.shape[:2], 1)))[..., 0]
            centres = np.einsum("ni,ink->nk", shares / shares.sum(axis=1, keepdims=True), aims)
            centres = centres.clip(self._centre - 5, self._centre + 5)
        return centres, gaps

    def _choose_corrections(self, gaps: Floats) -> None:
        """Steps must shrink with the gap, so a chain's time grows as its square. The mean square
        counts the worst states most, so a correction that fails for some is not used."""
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
        place, lengths = np.zeros((1, self._dimension)), np.append(0.7 ** np.arange(15), 0)[:, None]
        whitening = _power(self._likelihood.covariance, -0.5)
        for _ in range(_MOST_NEWTON_STEPS):
            here = self._run(self._lift(place))
            slopes = np.zeros((self._dimension, here.size))
            for first, count in pieces(self._size, self._dimension, progress):
                moved = np.repeat(place, count, axis=0)
                moved[np.arange(count), first + np.arange(count)] += _STEP
                slopes[first : first + count] = (self._run(self._lift(moved)) - here) / _STEP
            self._decompose(_core.product(whitening, slopes), whitening)
            along = _core.product(place, self._basis)
            target = (self._misfits(self._lift(place)) + self._slopes * along)[0]
            self._centre = target * self._slopes / (1 + self._slopes**2)
            towards = _core.product(self._centre[None], self._by_normal) - place
            trials = place + lengths * towards / max(1, math.sqrt((towards**2).sum()) / 20)
            heights = self._log_likelihood(self._lift(trials)) - (trials**2).sum(axis=1) / 2
            best = trials[heights.argmax(), None]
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
        self._lifted_basis = self._lift(self._basis)
        self._by_normal, self._by_lifted = self._basis.T.copy(), self._lifted_basis.T.copy()
        self._spread = np.diag(1 / np.sqrt(1 + self._slopes**2))


def _power(matrix: Floats, exponent: float) -> Floats:
    """Of a positive definite matrix."""
    if np.count_nonzero(matrix) == len(matrix):
        return np.diag(matrix.diagonal() ** exponent)
    values, vectors = _core.eigen((matrix + matrix.T) / 2)
    return _core.product(vectors.T * np.maximum(values, 1e-15 * values[-1]) ** exponent, vectors.T)
