"""The weights exp(cF + G) of simulated paths, and the limit that they put on K(c)."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
lazy from scipy.special import ndtri

from .. import _streams
from .._checks import Floats
from ..bounds.bound import bound
from ..bounds.source import ENOUGH_SAMPLES, end_of
from ..bounds.tails import pareto_shape, tail_length
from ..bounds.tally import Tally
from . import steps
from .processes import SDE
from .simulation import PathExperiment, Paths

# Weights with a Pareto shape this large have no variance.
_HEAVY = 0.5


class Tilt(NamedTuple):
    sign: int
    form: int
    size: float

    def logs(self, paths: Paths) -> Floats:
        values = paths.high if self.sign > 0 else paths.low
        return np.asarray(self.sign * self.size * values + paths.penalties[self.form])


@dataclass(frozen=True, eq=False)
class Weighing:
    """Tallies the goal, the unfinished paths, and each tilt's weights over exp of its shift."""

    experiment: PathExperiment
    shifts: dict[Tilt, float]
    step = 512

    @property
    def names(self) -> list[Any]:
        return ["values", "unfinished", *self.shifts]

    def tally(self, first: int, n: int, threads: int, progress: bool | None) -> dict[Any, Tally]:
        tallies = {key: Tally(independent=True) for key in self.names}
        for paths in self.experiment.run(first, n, threads, progress):
            tallies["values"].update(paths.values)
            tallies["unfinished"].update(paths.unfinished)
            for tilt, shift in self.shifts.items():
                # A weight this large fails every check.
                tallies[tilt].update(np.exp(np.minimum(tilt.logs(paths) - shift, 300)))
        return tallies


class _Verdict(NamedTuple):
    """K at one tilt: as sampled, and at its confidence limit."""

    estimate: float
    limit: float
    passes: bool
    size: float
    error: float
    tail: float


class Piece:
    """A goal, or one window of a discounted one, which counts `weight` times."""

    def __init__(
        self,
        experiment: PathExperiment,
        weight: float,
        count: int,
        risk: float,
        threads: int,
        progress: bool | None,
    ) -> None:
        self.experiment, self.weight, self.count, self._risk = experiment, weight, count, risk
        self.support, self._most_penalty = experiment.support, experiment.penalty_limit
        self._deviations = -float(ndtri(risk))
        trial = replace(experiment, seed=_streams.child(experiment.seed, 1))
        size = min(max(count // 5, 1000), 100_000)
        self.pilot, self._coarse = trial.paths(0, size, threads, progress), None
        if isinstance(experiment.process, SDE):
            self._coarse = steps.coarser(trial).paths(0, size, threads, progress)
        self.shifts: dict[Tilt, float] = {}
        self.tallies: dict[Any, Tally] = {}

    def is_bounded(self, sign: int) -> bool:
        return math.isfinite(end_of(self.support, sign) + self._most_penalty)

    def _extreme(self, tilt: Tilt) -> float:
        """The log weight of a path at the goal's limit, which the sample may have missed."""
        if math.isinf(end := end_of(self.support, tilt.sign)):
            return -math.inf
        usual = float(self.pilot.penalties[tilt.form].mean())
        penalty = self._most_penalty if self.is_bounded(tilt.sign) else usual
        return tilt.sign * tilt.size * end + penalty

    def _limit(self, mean: float, deviation: float, extreme: float) -> float:
        return (
            mean
            + self._deviations * deviation / math.sqrt(self.count)
            - math.log(self._risk) / self.count * max(extreme - mean, 0)
        )

    def forecast(self, tilt: Tilt) -> float:
        """The limit on K that the fresh paths should give; infinite if the pilot cannot tell."""
        logs = tilt.logs(self.pilot)
        top = max(float(logs.max()), extreme := self._extreme(tilt))
        weights = np.exp(logs - top)
        mean, deviation = float(weights.mean()), float(weights.std())
        if not self.is_bounded(tilt.sign):
            values = tilt.sign * self.pilot.values
            echoes = (
                extreme == -math.inf and weights[values == values.max()].sum() > weights.sum() / 2
            )
            if (
                echoes
                or not mean * mean * len(weights)
                > (mean * mean + deviation**2) * ENOUGH_SAMPLES / 2
            ):
                return math.inf
        return top + math.log(self._limit(mean, deviation, math.exp(extreme - top)))

    def seems_light(self, tilt: Tilt) -> bool:
        logs = np.sort(tilt.logs(self.pilot))[-1 - tail_length(len(self.pilot.values)) :]
        return self.is_bounded(tilt.sign) or pareto_shape(np.exp(logs - logs[-1])) < 0.9 * _HEAVY

    def request(self, tilt: Tilt) -> None:
        self.shifts[tilt] = max(self._extreme(tilt), float(tilt.logs(self.pilot).max()))

    def verdict(self, tilt: Tilt) -> _Verdict:
        tally, shift, count = self.tallies[tilt], self.shifts[tilt], self.count
        mean, deviation = max(tally.mean, 1e-300), math.sqrt(tally.variance)
        size, length = count / (1 + (deviation / mean) ** 2), tail_length(count)
        sample = bound(
            tally,
            kl=0.0,
            support=(0, 1) if self.is_bounded(tilt.sign) else None,
            confidence=1 - 2 * self._risk,
        )
        tail = pareto_shape(
            sample._source().ranks.value_at(1 - (np.arange(length, -1, -1) + 0.5) / count)[1]
        )
        if self.is_bounded(tilt.sign):
            limit, passes = sample.upper, True
        else:
            limit = self._limit(mean, deviation, math.exp(self._extreme(tilt) - shift))
            passes = (
                size >= ENOUGH_SAMPLES
                and tail + 1.3 * (1 + max(tail, 0)) / math.sqrt(length) < _HEAVY
            )
        return _Verdict(
            shift + math.log(mean),
            shift + math.log(limit) + self.step_error(tilt),
            passes,
            size,
            deviation / mean / math.sqrt(count),
            tail,
        )

    def step_error(self, tilt: Tilt) -> float:
        """Euler's error in K is about the change from a step twice as long."""
        if self._coarse is None:
            return 0.0
        logs = np.array([tilt.logs(self.pilot), tilt.logs(self._coarse)])
        top = max(float(logs.max()), self._extreme(tilt))
        fine, coarse = np.exp(logs - top)
        changes = fine - coarse
        change = abs(float(changes.mean())) + float(changes.std()) / math.sqrt(len(changes))
        extreme = math.exp(self._extreme(tilt) - top)
        return math.log1p(change / self._limit(float(fine.mean()), 0.0, extreme))
