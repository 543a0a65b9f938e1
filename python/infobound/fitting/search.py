"""The search for a likelihood's highest maximum, of which it often has several."""

import math

import numpy as np

from .. import _core
from .._checks import Floats
from ..fields.matrix import first_copies
from .model import CONVERGED, LOG_LIKELIHOOD, NUGGET_UNIT, STEPS, TERM_SLOTS, Model

_NUGGET_RATIOS = np.array([0.0, 0.002, 0.06, 0.4, 3.0])
_LENGTH_STEP = math.log(1.6)
_CLIMBS, _RESTARTS = 8, 3
# From these sizes, it pays to climb from one start at a time, and to leave out parts of the ladder.
_IN_TURN, _DEAR = 40, 150
_LIFTED, _FIRST_STEPS = 250, 8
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
    in_turn = len(model.data) >= _IN_TURN

    def climb(slots: Floats, known: Floats | None = None) -> Floats:
        return np.asarray(model.climb(slots, threads, alone=in_turn, known=known)[0])

    if in_turn and model.plain:
        # Most climbs end where the first does, and can stop as soon as that is clear.
        first = climb(starts[:1])
        others = _drawn_in(model, starts[1:], model.slots(first)[0])
        results = np.concatenate([first, climb(others, first[first[:, CONVERGED] > 0])])
    elif model.ridge_power and len(model.data) >= _LIFTED:
        results = model.climb(starts, threads, most_steps=_FIRST_STEPS)[0]
        if (going := (results[:, CONVERGED] == 0) & np.isfinite(results[:, LOG_LIKELIHOOD])).any():
            results[going] = climb(_lifted(model, model.slots(results[going]), threads))
    else:
        results = climb(starts)
    # A long climb misleads itself, so one that is still going near the top starts afresh.
    for _ in range(_RESTARTS):
        heights = results[:, LOG_LIKELIHOOD]
        if not (going := (results[:, CONVERGED] == 0) & (heights > heights.max() - 2)).any():
            break
        farther = climb(model.slots(results[going]))
        farther[:, STEPS] += results[going, STEPS]
        results[going] = farther
    return results


def _drawn_in(model: Model, starts: Floats, first: Floats) -> Floats:
    """Far beyond the data's extent, a rough field's ridge only falls, and is slow to climb. So
    starts move along it to that extent, or to the first maximum if that is longer. A restricted
    likelihood levels out instead, and may have a maximum there."""
    options = model.options
    if (
        len(model.data) < _DEAR
        or model.ridge_power != 1
        or options.restricted
        or options.anisotropy != "none"
    ):
        return starts
    length, _ = model.free
    longest = max(math.log(model.data.extent), first[length.slot])
    return _along_ridge(model, starts, np.minimum(longest - starts[:, length.slot], 0))


def _along_ridge(model: Model, slots: Floats, changes: Floats) -> Floats:
    """These slots after changes in the logarithm of length."""
    moved, changes = slots.copy(), changes[:, None]
    for each, limits in model.free.items():
        own = moved[..., each.span]
        if each.kind == "length":
            own[:] = (own + changes).clip(*limits)
        elif each.kind == "nugget":
            own[:] = _core.along_ridge(own, model.ridge_power * changes).clip(*limits)
    return moved


def _lifted(model: Model, creeping: Floats, threads: int) -> Floats:
    """For each climb that creeps along the ridge, the best of some points farther along it."""
    trials = _along_ridge(model, np.repeat(creeping[:, None], len(_RIDGE), axis=1), _RIDGE)
    heights = _heights(model, np.concatenate(trials), threads).reshape(len(trials), -1)
    return np.asarray(trials[np.arange(len(trials)), heights.argmax(axis=1)])


def plain_start(model: Model) -> Floats:
    """Slots at which the likelihood is neither singular nor flat."""
    data = model.data
    log_length = math.log(np.median(data.gaps) * data.extent) / 2 - 0.5
    return np.asarray(_starts(model, np.array([log_length]), np.array([0.25]))[0, 0])


def _starts(model: Model, log_lengths: Floats, ratios: Floats) -> Floats:
    """By length, and by the nugget's ratio to the variance. Each further term is five times
    longer."""
    slots = np.empty((len(log_lengths), len(ratios), len(model.base)))
    slots[:] = model.base
    shares = np.ones(len(ratios)) if model.scaled else 1 / (1 + ratios)
    for each, (low, high) in model.free.items():
        wanted = {
            "variance": np.log(shares),
            "length": log_lengths[:, None] + math.log(5) * (each.slot // TERM_SLOTS),
            "angle": 0 * shares,
            "nugget": np.log1p(ratios * shares / NUGGET_UNIT),
        }[each.kind]
        slots[..., each.span] = np.minimum(np.maximum(wanted, low), high)[..., None]
    return slots


def _heights(model: Model, starts: Floats, threads: int) -> Floats:
    firsts = first_copies(starts)
    distinct = firsts == np.arange(len(starts))
    heights = np.empty(len(starts))
    heights[distinct] = model.climb(starts[distinct], threads, most_steps=0)[0, :, LOG_LIKELIHOOD]
    return heights[firsts]


def _ladder_peaks(model: Model, threads: int) -> Floats:
    """The peaks on a ladder of isotropic lengths and nuggets, and then its next highest points.

    Where heights are dear, it starts with a fifth of them, so that every other point is beside one,
    and spreads from those that are not far below the highest.
    """
    limits = [x for each, pair in model.free.items() if each.kind == "length" for x in pair] or [
        0.0
    ]
    low, high, size = min(limits), max(limits), len(model.data)
    ladder = np.linspace(low, high, 2 + int((high - low) / _LENGTH_STEP))
    starts = _starts(model, ladder, _NUGGET_RATIOS)
    around = np.full((len(ladder) + 2, len(_NUGGET_RATIOS) + 2), -np.inf)
    heights, earlier, later = (
        around[1:-1, 1:-1],
        (around[:-2, 1:-1], around[1:-1, :-2]),
        (around[2:, 1:-1], around[1:-1, 2:]),
    )
    unseen, margin = np.ones(heights.shape, bool), 20 + 0.02 * size
    wanted = unseen.copy()
    if size >= _DEAR:
        wanted = (np.arange(len(ladder))[:, None] + 2 * np.arange(len(_NUGGET_RATIOS))) % 5 == 0
    while wanted.any():
        heights[wanted] = _heights(model, starts[wanted], threads)
        unseen &= ~wanted
        level = min(heights.max() - margin, np.sort(heights, axis=None)[-_CLIMBS])
        wanted = unseen & (np.maximum(np.maximum(*earlier), np.maximum(*later)) >= level)
    peaks = (
        (heights > np.maximum(*earlier) + 1e-6)
        & (heights >= np.maximum(*later))
        & (heights > heights.max() - margin)
    )
    order = np.lexsort([-heights.ravel(), ~peaks.ravel()])
    return np.asarray(starts.reshape(heights.size, -1)[order[:_CLIMBS]])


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
