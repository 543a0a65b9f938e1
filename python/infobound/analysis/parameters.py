"""The posterior of a field's parameters, given wells."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, overload

import numpy as np
lazy from scipy.special import ndtr

from .. import _checks, _core, _streams
from .._checks import Floats
from ..fields.field import Field
from ..fitting.model import LOG_LIKELIHOOD, NUGGET_UNIT, SCALE, Model
from ..fitting.result import Fit
from .chains import DRAWS, Diagnosis, Posterior, Traces, arviz, converge
from .ensemble import Ensemble

_VARIANCE_RANGE = 100.0


class FieldPosterior(Posterior, Sequence[Field]):
    """The result of `posterior`: a sequence of fields, which `assess` takes as its alternatives."""

    def __init__(self, model: Model, n: int, *arguments: Any) -> None:
        super().__init__(*arguments)
        total = len(next(iter(self.parameters.values())))
        # Any first few of the fields are spread over the chains and over time.
        self._model, self._rows = model, np.arange(n) * (int(0.618 * total) | 1) % total

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[Field]:
        return map(self.__getitem__, range(len(self)))

    @overload
    def __getitem__(self, index: int) -> Field: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Field]: ...
    def __getitem__(self, index: int | slice) -> Field | Sequence[Field]:
        if isinstance(index, slice):
            return [self[k] for k in range(len(self))[index]]
        row = self._rows[index]
        return self._model.field({name: float(x[row]) for name, x in self.parameters.items()})


def posterior(
    fit: Fit,
    n: int = 200,
    seed: int | None = None,
    *,
    max_evaluations: int = 2_000_000,
    threads: int | None = None,
    progress: bool | None = None,
) -> FieldPosterior:
    """`n` fields from the posterior of a fit's parameters. What the fit held fixed stays so.

    The priors are vague: flat for the trend and for angles, even in the logarithm for variances and
    lengths, and even for the nugget's share. Lengths stay within the fit's `limits`, or else
    between a quarter of the usual gap between wells and their extent.
    """
    if not isinstance(fit, Fit):
        raise TypeError(f"posterior takes the result of fit, not a {type(fit).__name__}")
    arviz()
    n, seed = _checks.whole(n, "n", 1, 32 * DRAWS), _streams.seed_or_fresh(seed)
    most, threads = _checks.whole(max_evaluations, "max_evaluations"), _checks.threads(threads)
    data, options = fit._model.data, fit._model.options
    limits = {"length": (float(np.median(data.gaps)) / 4, data.extent), **options.limits}
    # The restricted likelihood is the one with the trend, and any free scale, integrated out.
    model = Model(data, options._replace(restricted=True, limits=limits))
    if not model.free:
        raise ValueError("every length and the nugget are fixed, so there is nothing to sample")
    best = fit._model.slots(fit._maxima[0])

    def results(normals: Floats) -> Floats:
        return np.asarray(model.climb(_slots(model, best, normals), threads, most_steps=0)[0])

    def traces(states: Floats) -> Traces:
        return {each.name: states[..., k] for k, each in enumerate(model.free)}

    sampler = Ensemble(lambda z: results(z)[:, LOG_LIKELIHOOD], len(model.free), seed, 256)
    remedy = "fit a simpler model; two terms of one family can swap places"
    states, _, diagnoses = converge(sampler, traces, most, remedy, progress)
    found = _completed(model, results(states.reshape(-1, len(model.free))), _streams.child(seed, 0))
    chains = {name: each.reshape(states.shape[:2]) for name, each in found.items()}
    notes = [
        f"The wells set {each.name} no upper limit, so its prior's limit of "
        f"{math.exp(high):.3g} shapes the result."
        for each, (_, high) in model.free.items()
        if each.kind == "length" and np.mean(np.log(found[each.name]) > high - 0.2) > 0.03
    ]
    diagnoses |= {"variance": Diagnosis.of(chains[model.parameters[0].name])}
    title = f"Posterior given {len(data)} values: {model.label}"
    return FieldPosterior(
        model, n, title, chains, list(chains), diagnoses, sampler.evaluations, seed, notes
    )


def _slots(model: Model, best: Floats, normals: Floats) -> Floats:
    slots = np.tile(model.base, (len(normals), 1))
    for (each, (low, high)), z in zip(model.free.items(), normals.T, strict=True):
        share = ndtr(z)
        if each.kind == "nugget":
            ratio = share / ndtr(-z) if model.scaled else 2 * share
            value = np.log1p(ratio / NUGGET_UNIT).clip(low, high)
        elif each.kind == "angle":
            # A quarter turn swaps two lengths, so this range holds every shape once.
            value = best[each.slot] + (share - 0.5) * math.pi / 2
        elif each.kind == "variance":
            value = (2 * share - 1) * math.log(_VARIANCE_RANGE)
        else:
            value = low + share * (high - low)
        slots[:, each.span] = value[:, None]
    return slots


def _completed(model: Model, results: Floats, seed: int) -> dict[str, Floats]:
    """Draws the scale and the trend, whose laws given the rest are known."""
    random, points = np.random.default_rng(seed), model.data.points
    design = model.design(points)
    if model.scaled:
        freedom = len(points) - design.shape[1]
        results[:, SCALE] *= freedom / random.chisquare(freedom, len(results))
    found = model.named(results)
    for k, normals in enumerate(random.standard_normal((len(results), design.shape[1]))):
        values = {name: float(each[k]) for name, each in found.items()}
        if len(normals):
            gain = _core.Whitener(model.field(values).covariance_matrix(points), 0.0).gain(design)
            factor = np.linalg.cholesky(_core.product(gain, design.T))
            for name, value in model.shifted(values, np.linalg.solve(factor.T, normals)).items():
                found[name][k] = value
    return found
