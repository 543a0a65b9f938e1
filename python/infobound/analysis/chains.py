"""Markov chains that are run until they agree, and the posterior that they then give."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from .. import _checks
from .._checks import Floats
from .._extras import needs
from .._pacing import bar
from .._tables import Table, Tabular, figure
from .quasi import Replicated

# Kept from each chain.
DRAWS = 128
MOST_R_HAT, LEAST_EFFECTIVE = 1.02, 400

# By name, arrays whose first axes are chains and draws.
type Traces = dict[str, Floats]


class ConvergenceError(RuntimeError):
    """The chains did not agree. `to_arviz()` gives them for diagnosis; they are no posterior."""

    def __init__(self, message: str, traces: Traces | None = None) -> None:
        super().__init__(message)
        self._traces = traces or {}

    def to_arviz(self) -> Any:
        """With the draws as the group warmup_posterior."""
        return to_arviz({"warmup_posterior": self._traces})


class Sampler(Protocol):
    """Its states are independent standard normals under the prior."""

    @property
    def evaluations(self) -> int: ...

    def run(self, thinning: int, advance: Callable[[int], None]) -> Floats:
        """Warms up, and gives every so many states, with shape (chains, DRAWS, dimension)."""
        ...


def arviz() -> Any:
    with needs("analysis"):
        import arviz
    return arviz


def to_arviz(groups: Mapping[str, Traces]) -> Any:
    return arviz().from_dict(dict(groups), save_warmup=True)


class Diagnosis(NamedTuple):
    """Rank-normalised split R-hat, and the lesser of the bulk's and the tails' effective size."""

    r_hat: float
    effective_size: float

    @classmethod
    def of(cls, trace: Floats) -> Diagnosis:
        """The worst over any further axes. A number that cannot vary says nothing."""
        library, found = arviz(), [cls(1.0, float(trace.shape[0] * trace.shape[1]))]
        for each in np.moveaxis(trace.reshape(*trace.shape[:2], -1), 2, 0):
            if np.ptp(each) > 1e-12 * np.abs(each).max():
                with np.errstate(all="ignore"):
                    r_hat, size = float(library.rhat(each)), float(library.ess(each))
                stuck = math.isnan(r_hat) and np.ptp(each.mean(axis=1)) > np.ptp(each, axis=1).max()
                found.append(cls(math.inf if stuck else np.nan_to_num(r_hat, nan=1.0), size))
        return cls(max(x.r_hat for x in found), min(x.effective_size for x in found))

    @property
    def shortfall(self) -> float:
        """About how many times longer the chains must be. They are long enough up to 1."""
        spread = (self.r_hat**2 - 1) / (MOST_R_HAT**2 - 1)
        return max(spread, LEAST_EFFECTIVE / self.effective_size)


def converge(
    sampler: Sampler,
    watch: Callable[[Floats], Traces],
    max_evaluations: int,
    remedy: str,
    progress: bool | None,
) -> tuple[Floats, Traces, dict[str, Diagnosis]]:
    """Ever longer runs, until every trace that `watch` makes of the states has converged. Earlier
    runs count only as warm-up."""
    thinning = 2
    with bar(progress, "evaluations") as advance:
        while True:
            before = sampler.evaluations
            states = sampler.run(thinning, advance)
            traces = watch(states)
            found = {name: Diagnosis.of(trace) for name, trace in traces.items()}
            worst = max(found, key=lambda name: found[name].shortfall)
            if found[worst].shortfall <= 1:
                return states, traces, found
            room = (max_evaluations - sampler.evaluations) / (sampler.evaluations - before)
            if room < 1:
                raise ConvergenceError(
                    f"the chains have not converged after {sampler.evaluations:,} evaluations: for "
                    f"{worst}, R-hat is {found[worst].r_hat:.3f} and the effective size is "
                    f"{found[worst].effective_size:.0f}, where at most {MOST_R_HAT} and at least "
                    f"{LEAST_EFFECTIVE} are needed. Raise max_evaluations, or {remedy}",
                    traces,
                )
            thinning = int(thinning * min(max(1.2 * found[worst].shortfall, 1.5), 6, room))


class Posterior(Tabular):
    """Draws from chains that have converged.

    Attributes:
        parameters: by name, an array of draws, one chain after another.
        r_hat, effective_size: the worst of all that was watched.
        evaluations: of the likelihood.
    """

    def __init__(
        self,
        title: str,
        traces: Traces,
        names: Sequence[str],
        diagnoses: Mapping[str, Diagnosis],
        evaluations: int,
        seed: int,
        notes: Sequence[str] = (),
    ) -> None:
        self._title, self._traces = title, traces
        self.parameters = {name: _checks.frozen(traces[name].ravel()) for name in names}
        self.r_hat = max(each.r_hat for each in diagnoses.values())
        self.effective_size = min(each.effective_size for each in diagnoses.values())
        self.evaluations, self.seed, self.notes = evaluations, seed, tuple(notes)

    def marginal(self, name: str) -> Replicated:
        """One parameter's law, whose mean and probabilities come with their errors."""
        _checks.choice(name, "parameter", self.parameters)
        return self._law(self._traces[name], _checks.EVERYWHERE)

    def to_arviz(self) -> Any:
        """An InferenceData, or for ArviZ 1 a DataTree."""
        return to_arviz(self._groups())

    def _groups(self) -> dict[str, Traces]:
        return {"posterior": {name: self._traces[name] for name in self.parameters}}

    def _law(self, trace: Floats, support: _checks.Interval) -> Replicated:
        # Walkers of one ensemble drift together, so stretches of time are the independent units.
        rows = trace.T.reshape(16, -1)
        caveat = (
            "The samples come from Markov chains, so sampling error is judged from their stretches."
        )
        law = Replicated(rows, support, self.seed, f"{trace.size:,} posterior draws", caveat)
        law.notes = self.notes
        return law

    def _table(self) -> Table:
        rows = [
            [
                name,
                repr(self.marginal(name)._mean),
                *map(figure, np.quantile(draws, [0.025, 0.5, 0.975]).tolist()),
            ]
            for name, draws in self.parameters.items()
        ]
        title = (
            f"{self._title} (seed {self.seed})\nR-hat {self.r_hat:.3f}, and "
            f"{self.effective_size:,.0f} "
            f"effective draws, from {self.evaluations:,} evaluations"
        )
        return Table(title, [["", "mean", "2.5%", "median", "97.5%"], *rows], self.notes)
