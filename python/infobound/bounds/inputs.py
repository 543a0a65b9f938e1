"""Turns whatever `bound` is given into a source."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .. import _checks
from .._checks import Floats, Interval
from .._distributions import is_distribution
from .cumulant import Cumulant, CumulantSource
from .estimated import estimated
from .estimator import Estimator
from .failures import WithFailures
from .hybrid import Hybrid, Nested
from .moments import Moments, MomentSource
from .samples import ArraySample, TallySample
from .serial import correlation_time
from .source import Source
from .tally import Tally
from .weighted import PenaltySample, WeightedSample
lazy from .distribution import Distribution

# Up to this many values are copied, so that the caller may go on to change them.
_MOST_COPIED = 2**16


class Options(NamedTuple):
    weights: ArrayLike | None
    penalty: ArrayLike | None
    penalty_limit: float | None
    independent: bool
    threads: int


def source_of(law: Any, support: Interval, options: Options) -> Source:
    if isinstance(law, Nested):
        if getattr(law.values, "dtype", None) == np.bool_:
            support = max(support[0], 0.0), min(support[1], 1.0)
        return Hybrid.of(law.table(support), support, partial(_sample, options=options))
    if not (is_distribution(law) or isinstance(law, Tally | Cumulant | Moments | Estimator)):
        return _sample(law, support, options)
    if options.weights is not None or options.penalty is not None:
        raise TypeError(
            f"weights= and penalty= go with an array of samples, not a {type(law).__name__}"
        )
    if isinstance(law, Tally) and law.failed:
        return WithFailures.of(law, lambda each: TallySample(each, support, options.independent))
    if isinstance(law, Tally):
        sample = TallySample(law, support, options.independent)
        return Hybrid(sample) if law.averaged else sample
    if isinstance(law, Estimator):
        return estimated(law, support)
    if isinstance(law, Cumulant):
        return CumulantSource(law, support)
    if isinstance(law, Moments):
        return MomentSource(law, support)
    return Distribution(law, support)


def _sample(given: Any, support: Interval, options: Options) -> Source:
    if isinstance(given, list | tuple) and (array := _flags(given)) is not None:
        given = array
    kind = getattr(getattr(given, "dtype", None), "kind", "f")
    values = _checks.floats(given, "the sample")
    if values.ndim != 1:
        if values.size and values.size not in (1, *values.shape):
            raise ValueError(
                f"the sample has shape {values.shape}; pass axis=0 for one goal in each column, "
                "Nested(values) for a hybrid bound, or values.ravel() if they are all one goal"
            )
        values = values.ravel()
    if kind == "b":
        support = max(support[0], 0.0), min(support[1], 1.0)
    summary = _checks.scan(values, "the sample", support)
    if len(values) <= _MOST_COPIED:
        values = values.copy()
    time = 1.0 if options.independent else correlation_time(values, summary)

    if options.penalty is not None:
        penalty = _paired(options.penalty, "penalty", values)
        limit = math.inf if options.penalty_limit is None else options.penalty_limit
        _checks.scan(
            penalty, "penalty", (-math.inf, _checks.number(limit, "penalty_limit", infinite=True))
        )
        return PenaltySample(values, penalty, limit, support, time, options.threads)
    if options.weights is not None:
        weights = _paired(options.weights, "weights", values)
        if weights.min() < 0:
            raise ValueError(
                f"weights has {_checks.locate(weights < 0, 'negative')}; were they logarithms?"
            )
        if weights.max() == 0:
            raise ValueError(
                "all the weights are zero; if they underflowed, rescale their logarithms"
            )
        return WeightedSample(values, weights, support, time, options.threads)
    is_event = kind in "biu" and support == (0, 1)
    return ArraySample(values, summary, support, time, options.threads, is_event=is_event)


def _flags(given: list[Any] | tuple[Any, ...]) -> np.typing.NDArray[Any] | None:
    """A list of booleans or integers keeps its type, which can mark it as an event."""
    return (
        np.asarray(given) if given and isinstance(given[0], int | np.bool_ | np.integer) else None
    )


def _paired(given: ArrayLike, name: str, values: Floats) -> Floats:
    array = _checks.finite(given, name)
    if array.shape != values.shape:
        raise ValueError(
            f"{name} has shape {array.shape}, but there are {len(values)} samples; give one each"
        )
    return array
