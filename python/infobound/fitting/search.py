"""The search for a likelihood's highest maximum, of which it often has several."""

from __future__ import annotations

import math

import numpy as np

from .._checks import Floats
from .model import CONVERGED, LOG_LIKELIHOOD, NUGGET_UNIT, TERM_SLOTS, Model

_NUGGET_RATIOS = (0.0, 0.002, 0.06, 0.4, 3.0)
_LENGTH_STEP = math.log(1.6)
_CLIMBS = 8
_DEAR, _FIRST_STEPS = 250, 8
# Changes in the logarithm of length.
_RIDGE = np.array([0, 1, -0.7, -1.4, -2.1, -2.8, -3.5, -4.2])


def maxima(model: Model, threads: int) -> Floats:
    """The distinct local maxima that were found, as rows of results, the highest first."""
    starts = _ladder_peaks(model, threads)
    lengths = sum(each.kind == "length" for each in model.parameters)
    if lengths > 1:
        starts = np.vstack([starts[:2], _scattered(model, starts[0], threads)])
    results = _climbed(model, starts, threads)
    results = results[np.argsort(-results[:, LOG_LIKELIHOOD], kind="stable")]
    heights = results[:, LOG_LIKELIHOOD]
    if not np.isfinite(heights[0]):
        raise ValueError(
            "the covariance is singular for every parameter tried; leave the nugget free"
        )
    results, heights = results[np.isfinite(heights)], heights[np.isfinite(heights)]
    return np.asarray(results[np.diff(heights, prepend=np.inf) < -1e-3])


def _climbed(model: Model, starts: Floats, threads: int) -> Floats:
    """At long lengths, the likelihood has a curved ridge along which a climb only creeps. Where
    steps are dear, such a climb is lifted to the best of some points farther along it."""
    terms, free = model.options.terms, {each.kind for each in model.free}
    if (
        len(model.data) < _DEAR
        or len(terms) > 1
        or not (model.scaled and free >= {"length", "nugget"})
    ):
        return np.asarray(model.climb(starts, threads)[0])
    results = model.climb(starts, threads, most_steps=_FIRST_STEPS)[0]
    if (going := (results[:, CONVERGED] == 0) & np.isfinite(results[:, LOG_LIKELIHOOD])).any():
        # On the ridge, the variogram near zero stays as it is.
        power = 2 * min(terms[0]._smoothness or 0.5, 1.0)
        trials = np.repeat(model.slots(results[going])[:, None], len(_RIDGE), axis=1)
        for each, limits in model.free.items():
            slots = trials[..., each.span]
            if each.kind == "length":
                slots[:] = (slots + _RIDGE[:, None]).clip(*limits)
            elif each.kind == "nugget":
                slots[:] = np.log1p(np.expm1(slots) * np.exp(-power * _RIDGE[:, None])).clip(
                    *limits
                )
        heights = _heights(model, np.concatenate(trials), threads).reshape(len(trials), -1)
        results[going] = model.climb(
            trials[np.arange(len(trials)), heights.argmax(axis=1)], threads
        )[0]
    return np.asarray(results)


def plain_start(model: Model) -> Floats:
    """Slots at which the likelihood is neither singular nor flat."""
    data = model.data
    return _start(model, math.log(np.median(data.gaps) * data.extent) / 2 - 0.5, 0.25)


def _start(model: Model, log_length: float, ratio: float) -> Floats:
    """Each further term is five times longer. `ratio` is the nugget's to the variance."""
    slots = model.base.copy()
    share = 1 if model.scaled else 1 / (1 + ratio)
    for each, limits in model.free.items():
        wanted = {
            "variance": math.log(share),
            "length": log_length + math.log(5) * (each.slot // TERM_SLOTS),
            "angle": 0.0,
            "nugget": math.log1p(ratio * share / NUGGET_UNIT),
        }[each.kind]
        slots[each.span] = min(max(wanted, limits[0]), limits[1])
    return slots


def _heights(model: Model, starts: Floats, threads: int) -> Floats:
    distinct, places = np.unique(starts, axis=0, return_inverse=True)
    return np.asarray(
        model.climb(distinct, threads, most_steps=0)[0, places.ravel(), LOG_LIKELIHOOD]
    )


def _ladder_peaks(model: Model, threads: int) -> Floats:
    """The peaks on a ladder of isotropic lengths and nuggets, and then its next highest points."""
    limits = [each for parameter, each in model.free.items() if parameter.kind == "length"]
    low, high = (np.min(limits), np.max(limits)) if limits else (0, 0)
    ladder = np.linspace(low, high, 2 + int((high - low) / _LENGTH_STEP))
    starts = np.array([_start(model, x, ratio) for x in ladder for ratio in _NUGGET_RATIOS])
    heights = _heights(model, starts, threads).reshape(len(ladder), -1)
    around = np.pad(heights, 1, constant_values=-np.inf)
    peaks = (
        (heights > np.maximum(around[:-2, 1:-1], around[1:-1, :-2]) + 1e-6)
        & (heights >= np.maximum(around[2:, 1:-1], around[1:-1, 2:]))
        & (heights > heights.max() - 20 - 0.02 * len(model.data))
    )
    return np.asarray(starts[np.lexsort([-heights.ravel(), ~peaks.ravel()])[:_CLIMBS]])


def _scattered(model: Model, isotropic: Floats, threads: int) -> Floats:
    """The highest of many shapes, scattered about the best isotropic start and a plain one."""
    small = len(model.data) <= 400
    count = (64 if small else 16) * len(model.free)
    uniform = np.random.default_rng(0).uniform(-1, 1, (len(model.free), count))
    starts = np.array([isotropic, plain_start(model)] * (count // 2))
    for (each, limits), draws in zip(model.free.items(), uniform, strict=True):
        reach = {"variance": 1.5, "length": 2.0, "angle": math.pi / 2, "nugget": 0.7}[each.kind]
        starts[:, each.span] = np.clip(starts[:, each.slot] + reach * draws, *limits)[:, None]
    order = np.argsort(-_heights(model, starts, threads), kind="stable")
    return np.asarray(starts[order[: _CLIMBS * (1 + small) - 2]])
