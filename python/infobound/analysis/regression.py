"""Surrogates that are fitted to runs of the model."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
lazy from scipy.stats import norm

from .. import _checks, _core, _streams
from .._checks import Floats
from .._distributions import Frozen
from .._extras import needs
from ..goals import Goal
from .chaos import MOST_DEGREE, Chaos
from .inputs import Batch
from .levels import Level
from .response import Response, one_goal, sample_count
from .surrogate import Features, Predictor, Surrogate, split_runs

LEAST_RUNS = 20
_MOST_PROCESS_RUNS, _MOST_KERNEL_ENTRIES = 4000, 2**26
_MOST_ACTIVE, _ACTIVE_SHARE, _STEP = 6, 0.99, 1e-5


class ActiveSubspace(Surrogate):
    """The result of `active_subspace`: a polynomial of the few directions that matter.

    Attributes:
        names: of the inputs, each of which is measured in about one standard deviation.
        eigenvalues, eigenvalues_error: the mean squared slope along each direction.
        directions: a row for each, the steepest first.
        dimension: how many of them the surrogate uses.
    """

    names: tuple[str, ...]
    eigenvalues: Floats
    eigenvalues_error: Floats
    directions: Floats
    dimension: int


class _Training:
    """A fifth of the `n` evaluations are held out. With a `low` model, the target is the gap."""

    def __init__(
        self,
        response: Response,
        n: int,
        seed: int | None,
        low: Any,
        modes: int,
        progress: bool | None,
    ) -> None:
        self.response, self.seed, self.progress = response, _streams.seed_or_fresh(seed), progress
        self.features = Features(response, _checks.whole(modes, "modes"))
        n = sample_count(n, LEAST_RUNS, self.features.size)
        self.count, self.held_out = split_runs(n)
        self.base: Callable[[Batch], Floats] | None
        self.base, self._cost = (None, 0.0) if low is None else cheaper(response, low)

    def target(self, batch: Batch) -> Floats:
        return (self.response.model(batch) - (self.base(batch) if self.base else 0))[:, 0]

    def data(self, count: int) -> list[Floats]:
        seed = _streams.child(self.seed, 0)
        return self.response.read(seed, count, self.progress, self.features.of, self.target)

    def surrogate[Kind: Surrogate](
        self,
        cls: type[Kind],
        kind: str,
        predictor: Predictor,
        nanoseconds: float,
        details: dict[str, str],
    ) -> Kind:
        return cls(
            kind + " of the gap" * bool(self.base),
            self.response,
            seed=self.seed,
            held_out=self.held_out,
            nanoseconds=nanoseconds,
            details=details,
            features=self.features,
            predictor=predictor,
            base=self.base,
            base_cost=self._cost,
        )


def cheaper(response: Response, given: Any) -> tuple[Callable[[Batch], Floats], float]:
    """A `Level` or its model, made ready to run, and its cost."""
    level = given if isinstance(given, Level) else Level(given)
    if isinstance(level.model, Surrogate):
        return level.model._model_for(response), level.cost or level.model.cost
    found = response.model_of(level.model, response.goals, label="the cheaper model")
    if cost := level.cost or (found.nanoseconds or 0) / (response.model.nanoseconds or np.inf):
        return found, cost
    raise TypeError("the cheaper model's cost is unknown; give it as Level(cheap, cost=0.01)")


def gaussian_process(
    model: Any,
    inputs: Any,
    n: int,
    seed: int | None = None,
    *,
    goal: Goal | None = None,
    low: Any = None,
    modes: int = 16,
    threads: int | None = None,
    progress: bool | None = None,
) -> Surrogate:
    """A Gaussian process, with a linear part and a length for each input, from `n` evaluations.

    The first arguments are as for `shapley`.

    Args:
        low: a cheaper model, as a `Level`. The surrogate is then that model, plus the learnt gap.
        modes: of a field. It is a function of this many Karhunen-Loeve coefficients.
    """
    with needs("analysis"):
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.gaussian_process import GaussianProcessRegressor, kernels

    _checks.whole(n, "the evaluations for a Gaussian process", LEAST_RUNS, _MOST_PROCESS_RUNS)
    training = _Training(
        Response(model, inputs, one_goal(goal), threads), n, seed, low, modes, progress
    )
    features = training.features
    _checks.whole(features.size, "the inputs of a Gaussian process", most=200)
    x, y = training.data(training.count)
    # From longer lengths and less noise, the search often ends by calling a wave noise.
    x, lengths = features.scaled(x), np.full(features.size, features.size**0.5 / 2)
    kernel = (
        kernels.ConstantKernel(1.0, (1e-4, 1e4)) * kernels.RBF(lengths, (0.05, 1e3))
        + kernels.ConstantKernel(0.1, (1e-6, 1e2)) * kernels.DotProduct(1.0, "fixed")
        + kernels.WhiteKernel(0.1, (1e-7, 2.0))
    )
    # Choosing the lengths takes memory for every pair and input, so it sees only some samples.
    few = min(int((_MOST_KERNEL_ENTRIES / 16 / (features.size + 3)) ** 0.5), 400)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        kernel = GaussianProcessRegressor(kernel, normalize_y=True).fit(x[:few], y[:few]).kernel_
    process = GaussianProcessRegressor(kernel, optimizer=None, normalize_y=True).fit(x, y)
    predict = partial(_predicted, process.predict, features, None)
    nanoseconds = len(x) * (12 + features.size / 2)
    return training.surrogate(Surrogate, "Gaussian process", predict, nanoseconds, {})


def polynomial_chaos(
    model: Any,
    inputs: Any,
    n: int,
    seed: int | None = None,
    *,
    goal: Goal | None = None,
    low: Any = None,
    degree: int = MOST_DEGREE,
    modes: int = 16,
    threads: int | None = None,
    progress: bool | None = None,
) -> Surrogate:
    """A sparse polynomial of at most this `degree`. The rest is as for `gaussian_process`."""
    degree = _checks.whole(degree, "degree", 1, MOST_DEGREE)
    training = _Training(
        Response(model, inputs, one_goal(goal), threads), n, seed, low, modes, progress
    )
    x, y = training.data(training.count)
    chaos = Chaos(training.features.laws, x, y, degree)
    details = {"degree": str(chaos.degree), "terms": str(len(chaos.terms))}
    nanoseconds = 10 * x.shape[1] + 3 * len(chaos.terms)
    return training.surrogate(Surrogate, "polynomial chaos", chaos, nanoseconds, details)


def active_subspace(
    model: Any,
    inputs: Any,
    n: int,
    seed: int | None = None,
    *,
    goal: Goal | None = None,
    low: Any = None,
    dimension: int | None = None,
    modes: int = 32,
    threads: int | None = None,
    progress: bool | None = None,
) -> ActiveSubspace:
    """The directions in which a smooth goal changes most (Constantine, 2015), and a polynomial of
    the first `dimension` of them; by default, of those with 99% of the squared slope, up to six.

    Half of the `n` evaluations go on finite differences. The rest is as for `gaussian_process`.
    """
    training = _Training(
        Response(model, inputs, one_goal(goal), threads), n, seed, low, modes, progress
    )
    features = training.features
    if any(law.discrete for law in features.laws):
        raise ValueError("a discrete input has no slope; use polynomial_chaos")
    if (points := n // 2 // (features.size + 1)) < 4:
        raise ValueError(f"slopes along {features.size} inputs need n >= {8 * (features.size + 1)}")
    seed = _streams.child(training.seed, 2)
    (slopes,) = training.response.read(
        seed, points, progress, lambda batch: _slopes(training, batch)
    )
    if not slopes.any():
        raise ValueError("the goal has no slope anywhere; for an event, use the number it compares")
    values, vectors = (each[::-1].copy() for each in _core.eigen(_core.product(slopes.T, slopes.T)))
    vectors *= np.sign(vectors[np.arange(len(vectors)), np.abs(vectors).argmax(axis=1)])[:, None]
    if dimension is None:
        enough = int(np.searchsorted(np.cumsum(values) / values.sum(), _ACTIVE_SHARE)) + 1
        dimension = min(enough, _MOST_ACTIVE)
    active = vectors[: _checks.whole(dimension, "dimension", 1, features.size)]

    x, y = training.data(training.count - points * (features.size + 1))
    chaos = Chaos([Frozen(norm())] * len(active), _core.product(features.scaled(x), active), y, 8)
    predict = partial(_predicted, chaos, features, active)
    share = values[: len(active)].sum() / values.sum()
    details = {"directions": str(len(active)), "their share of the squared slope": f"{share:.1%}"}
    nanoseconds = 8 * features.size + 3 * len(chaos.terms)
    result = training.surrogate(ActiveSubspace, "active subspace", predict, nanoseconds, details)
    squares = _core.product(vectors, slopes) ** 2
    result.names, result.dimension, result.directions = (
        features.labels,
        len(active),
        _checks.frozen(vectors),
    )
    result.eigenvalues = _checks.frozen(squares.mean(axis=1))
    result.eigenvalues_error = _checks.frozen(squares.std(axis=1, ddof=1) / points**0.5)
    return result


def _predicted(
    fit: Predictor, features: Features, directions: Floats | None, rows: Floats
) -> Floats:
    scaled = features.scaled(rows)
    return fit(scaled if directions is None else _core.product(scaled, directions))


def _slopes(training: _Training, batch: Batch) -> Floats:
    """By each scaled feature. Steps go toward the median, and so stay within the support."""
    features, here = training.features, training.target(batch)
    steps = np.where(features.scaled(features.of(batch)) > 0, -_STEP, _STEP)
    found = np.empty_like(steps)
    for k, step in enumerate(steps.T):
        if k < len(features.names):
            if batch.logs is not None and k >= training.response.inputs.own:
                raise ValueError("an active subspace needs a field whose parameters are fixed")
            moved = batch._replace(values=batch.values.copy())
            moved.values[:, k] += step * features.scales[k]
        else:
            assert features.expansion is not None
            mode = features.expansion._modes[k - len(features.names)]
            moved = batch._replace(logs=batch.logs + step[:, None] * mode)
        found[:, k] = (training.target(moved) - here) / step
    return found
