"""The posterior of a model's inputs, given measurements of its outputs."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy.special import chdtrc

from .. import _checks, _core, _memory, _streams
from .._checks import Floats
from .._tables import Table, figure
from ..fields.matrix import as_points
from ..flow.darcy import Darcy
from ..flow.goals import Head
from ..goals import Goal
from .chains import DRAWS, ConvergenceError, Diagnosis, Posterior, Sampler, Traces, arviz, converge
from .crank_nicolson import CrankNicolson
from .ensemble import MOST_DIMENSION, Ensemble
from .inputs import NOISE
from .likelihood import Likelihood
from .quasi import Replicated
from .response import Response

PREDICTED, LOG_LIKELIHOOD = "predicted", "log-likelihood"
_REMEDY = "state a larger noise, which should allow for the model's own error too"


class Calibration(Posterior):
    """The result of `calibrate`.

    Attributes:
        predicted: the model's value for each measurement, with a row for each draw.
        misfit: the root mean square of the errors, in their own deviations. It should be near 1.
    """

    def __init__(
        self,
        response: Response,
        likelihood: Likelihood,
        states: Floats,
        traces: Traces,
        diagnoses: Mapping[str, Diagnosis],
        evaluations: int,
        seed: int,
    ) -> None:
        self._response, self._likelihood = response, likelihood
        self._chains, size = len(states), response.inputs.dimension
        states = states.reshape(-1, states.shape[2])
        self._normals, self._own = states[:, :size], states[:, size:]
        self.predicted = _checks.frozen(traces[PREDICTED].reshape(len(states), -1))
        squares = (likelihood.scores(self.predicted, self._own)[0] ** 2).sum(axis=1)
        count = len(likelihood.measured)
        self.misfit = float(np.sqrt(squares.mean() / count))
        notes = []
        if chdtrc(count, squares).mean() < 0.005:
            notes.append(
                f"The model misses the measurements by {self.misfit:.3g} times their stated error, "
                "so this posterior is too narrow. Check their units; or state a larger noise, or a "
                "discrepancy."
            )
        if (farthest := np.abs(self._normals.mean(axis=0)).max()) > 5:
            notes.append(
                f"The measurements pull the inputs {farthest:.2g} deviations from the prior, so "
                "one of the two is likely wrong."
            )
        names = [*response.inputs.names, *likelihood.law.names]
        title = f"Posterior given {count} measurements"
        super().__init__(title, traces, names, diagnoses, evaluations, seed, notes)

    def predict(self, goal: Any, *, model: Any = None) -> Replicated:
        """A goal's law under the posterior, without any discrepancy. Pass it to `bound`.

        Args:
            goal: a `Goal`, or a vectorised function of the inputs.
            model: another one on the same inputs, such as the flow with a new well.
        """
        other = self._response.goal_of(goal, model)
        trace = self._response.through(other, self._normals).reshape(self._chains, DRAWS)
        # An event seen in a few draws has no usable diagnosis, and gets a wide error instead.
        if len(np.unique(trace)) > 2 and (found := Diagnosis.of(trace)).shortfall > 2.5:
            raise ConvergenceError(
                f"the chains disagree on this goal (R-hat {found.r_hat:.3f}); calibrate again with "
                "it in watch=",
                {"goal": trace},
            )
        return self._law(trace, other.supports[0])

    def fields(self, n: int | None = None) -> Floats:
        """Fields of log-conductivity, spread evenly over the draws: by default, all of them.
        `assess` takes them as an alternative."""
        law, total = self._response.inputs, len(self._normals)
        if law.field is None:
            raise ValueError("this model has no field; read the posterior's parameters")
        n = total if n is None else _checks.whole(n, "n", 1, total)
        chosen = np.arange(n) * total // n
        parts = [
            law.batch(law.columns(self._normals[chosen[k : k + m]])).logs
            for k, m in law.pieces(n, False)
        ]
        return np.concatenate(parts).reshape(n, *law.field.mean.shape)  # type: ignore[arg-type]

    def discrepancy(self, at: ArrayLike) -> Floats:
        """The model's own error at some places, with a row for each draw. Add it to the model's
        values there to predict reality."""
        likelihood, places = self._likelihood, as_points(at)
        if likelihood.points is None:
            raise ValueError("this calibration has no discrepancy; give calibrate one")
        values, found = likelihood.values(self._own), np.empty((len(self._own), len(places)))
        normals = _streams.white_noise(
            _streams.stream(self.seed, purpose=3), 0, len(values), len(places)
        )
        for row, own, predicted, z in zip(found, values, self.predicted, normals, strict=True):
            field, (mean, covariance) = likelihood.field(own), likelihood.moments(own)
            across = field.covariance.between(likelihood.points, places, places[0])
            gain = _core.Whitener(covariance, 0.0).gain(across)
            sizes, vectors = _core.eigen(field.covariance_matrix(places) - gain @ across)
            row[:] = field.mean_at(places) + gain @ (likelihood.measured - mean - predicted)
            row += (z * np.sqrt(sizes.clip(0))) @ vectors
        return found

    def _groups(self) -> dict[str, Traces]:
        others = {
            name: x for name, x in self._traces.items() if name not in (LOG_LIKELIHOOD, NOISE)
        }
        return {
            "posterior": others,
            "sample_stats": {"total_log_likelihood": self._traces[LOG_LIKELIHOOD]},
            "observed_data": {"observed": self._likelihood.measured},
        }

    def _table(self) -> Table:
        table = super()._table()
        rows = (
            table.rows
            if self.parameters
            else [["", "value"], ["fields", f"{len(self._normals):,}"]]
        )
        return table._replace(title=f"{table.title}; misfit {figure(self.misfit, 3)}", rows=rows)


def calibrate(
    model: Any,
    inputs: Any,
    observed: ArrayLike,
    seed: int | None = None,
    *,
    noise: Any,
    at: Any = None,
    discrepancy: Any = None,
    watch: Mapping[str, Any] | None = None,
    max_evaluations: int = 5_000_000,
    threads: int | None = None,
    progress: bool | None = None,
) -> Calibration:
    """Draws a model's inputs given measurements of its outputs, by Markov chain Monte Carlo.

    The chains run until they converge, or raise `ConvergenceError`.

    Args:
        model: a flow problem, or a vectorised function that gives a row of predictions.
        inputs: the prior: a field, or SciPy distributions by name.
        observed: the measurements, such as heads.
        noise: the standard deviation of their errors: a number, one for each, or a SciPy
            distribution if it is unknown.
        at: where each was measured. For a flow problem these are the heads' points, or any goals;
            a function needs them only for a discrepancy.
        discrepancy: the model's own error, as a covariance over those places. An `UncertainField`
            has its parameters learnt too.
        watch: by name, further goals or functions of the inputs on which the chains must agree.
    """
    arviz()
    seed, goals, points = _streams.seed_or_fresh(seed), None, at
    if isinstance(model, Darcy) or any(isinstance(each, Goal) for each in _checks.sequence(at)):
        goals, points = measured_goals(at)
    likelihood = Likelihood(observed, noise, discrepancy, points)
    count = len(likelihood.measured)
    if goals is not None and len(goals) != count:
        raise ValueError(f"at has {len(goals)} places, but there are {count} measurements")
    most = _checks.whole(max_evaluations, "max_evaluations")
    response = Response(model, inputs, goals, threads, width=count)
    law, size = response.inputs, response.inputs.dimension
    watched = {name: response.goal_of(each) for name, each in (watch or {}).items()}
    names = [*law.names, *likelihood.law.names]
    if len(every := [*names, *watched, PREDICTED, LOG_LIKELIHOOD, NOISE]) > len(set(every)):
        raise ValueError(
            f"rename {next(x for x in every if every.count(x) > 1)!r}, which is in use"
        )

    def log_likelihood(normals: Floats) -> Floats:
        return likelihood(response.at(normals[:, :size]), normals[:, size:])

    def traces(states: Floats) -> Traces:
        rows = states.reshape(-1, states.shape[2])
        predicted = response.at(rows[:, :size])
        found = {PREDICTED: predicted, LOG_LIKELIHOOD: likelihood(predicted, rows[:, size:])}
        values = np.hstack([law.columns(rows[:, : law.named]), likelihood.values(rows[:, size:])])
        found |= dict(zip(names, values.T, strict=True))
        found |= {name: response.through(x, rows[:, :size])[:, 0] for name, x in watched.items()}
        if law.noise:
            # What the data say nothing about moves the slowest.
            found[NOISE] = np.column_stack(
                [x.sum(axis=1) for x in np.array_split(rows[:, law.named : size], 4, axis=1)]
            )
        return {name: x.reshape(*states.shape[:2], *x.shape[1:]) for name, x in found.items()}

    sampler: Sampler
    if law.field is None and size + likelihood.dimension <= MOST_DIMENSION:
        sampler = Ensemble(log_likelihood, size + likelihood.dimension, seed, 1024)
    else:
        needed = 8 * size * (2 * CrankNicolson.chains * DRAWS + 5 * count)
        _memory.require(needed, np.inf, "keeping this posterior")
        if 2 * size > most:
            raise ValueError(f"the slopes alone take {size:,} evaluations; raise max_evaluations")
        sampler = CrankNicolson(response, likelihood, seed, progress)
    found = converge(sampler, traces, most, _REMEDY, progress)
    return Calibration(response, likelihood, *found, sampler.evaluations, seed)


def measured_goals(at: Any) -> tuple[list[Goal], Floats | None]:
    """And their points, if they are heads at points."""
    if at is None:
        raise TypeError("a flow problem needs at=: the points where the heads were measured")
    given = _checks.sequence(at)
    if not any(isinstance(each, Goal | str) for each in given):
        points = as_points(at)
        return [Head(tuple(each)) for each in points.tolist()], points
    goals = [each if isinstance(each, Goal) else Head(each) for each in given]
    places = [getattr(each, "point", "") for each in goals]
    return goals, None if any(isinstance(each, str) for each in places) else np.array(places)
