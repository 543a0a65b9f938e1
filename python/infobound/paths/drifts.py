"""From doubt about a drift to the rate of the penalty, half the square of Girsanov's shift."""

import itertools
from typing import Any, NamedTuple

import numpy as np

from .._checks import Floats
from ..dispatch.fingerprint import fingerprint
from .doubts import Alternative, DriftChange
from .expressions import Callback, Function, check_size, constants, function_of, in_numpy
from .processes import SDE, Diffusion

_MOST_CORNERS = 16
_OUTSIDE = (
    "the drift may change where there is no noise, so the relative entropy is infinite; give a "
    "limit for each coordinate with zero there, or use per_noise=True"
)


class Shift(NamedTuple):
    """The rate is `scale` / 2 times the sum of the squares of `width` values. If they are
    `relative`, each is first divided by its coordinate's noise; a lone one, by the least."""

    values: Function
    width: int
    scale: float = 1.0
    relative: bool = False


def shift_of(process: SDE, doubt: Any) -> Shift:
    if isinstance(doubt, Alternative):
        return _named(process, doubt.process)
    if not isinstance(doubt, DriftChange):
        raise TypeError(
            f"doubt about a diffusion is a DriftChange or an Alternative, not {doubt!r}"
        )
    size, noise = function_of(doubt.size, "the change of drift"), process._constant_noise
    count = len(size) if isinstance(size, list) else 1
    check_size(
        size,
        "the change of drift",
        1 if count == 1 else process.sources if doubt.per_noise else process.dimension,
        process.dimension,
    )
    sizes = constants(size)
    if sizes is not None and sizes.min() < 0:
        raise ValueError("the size of a change of drift cannot be negative")
    if doubt.per_noise or (sizes is not None and not sizes.any()):
        return Shift(size, count)
    if noise is None or (process.is_diagonal and count > 1 and sizes is None):
        if not process.is_diagonal:
            raise ValueError(
                "with a matrix of noise that varies, state the change of drift with per_noise=True"
            )
        return Shift(size, count, relative=True)
    if count == 1:
        least = np.abs(noise).min() if noise.ndim == 1 else _least_singular_value(noise)
        if least == 0:
            raise ValueError(_OUTSIDE)
        return Shift(size, 1, float(least**-2))
    if sizes is None:
        raise ValueError("with a matrix of noise, limits for each coordinate must be numbers")
    return Shift(function_of(1.0, "one"), 1, _worst_corner(noise, sizes))


def _least_singular_value(noise: Floats) -> float:
    values = np.linalg.svd(noise, compute_uv=False)
    return (
        float(values[-1]) if len(values) == len(noise) and values[-1] > 1e-12 * values[0] else 0.0
    )


def _inverse(noise: Floats, changed: Floats) -> Floats:
    """Takes a change in these coordinates to the least shift of the noise that makes it."""
    matrix = np.diag(noise) if noise.ndim == 1 else noise
    inverse = np.linalg.pinv(matrix, 1e-12)
    if np.abs(matrix @ inverse - np.eye(len(matrix)))[:, changed != 0].max(initial=0) > 1e-9:
        raise ValueError(_OUTSIDE)
    return np.asarray(inverse)


def _worst_corner(noise: Floats, sizes: Floats) -> float:
    if noise.ndim == 1:
        if not noise[sizes > 0].all():
            raise ValueError(_OUTSIDE)
        return float(((sizes[sizes > 0] / noise[sizes > 0]) ** 2).sum())
    columns = (_inverse(noise, sizes) * sizes)[:, sizes > 0]
    if columns.shape[1] > _MOST_CORNERS:
        return float(np.abs(columns.T @ columns).sum())
    corners = np.array(list(itertools.product((-1, 1), repeat=columns.shape[1])))
    return float(((corners @ columns.T) ** 2).sum(axis=1).max())


def _named(process: SDE, other: Any) -> Shift:
    count, flat = process.dimension, isinstance(process, Diffusion)
    if (
        not isinstance(other, SDE)
        or other.dimension != count
        or isinstance(other, Diffusion) != flat
    ):
        raise ValueError(f"the alternative must be of the same kind and size as {process!r}")
    if vars(other).get("domain") != vars(process).get("domain"):
        raise ValueError("the alternative must have the same domain")
    if fingerprint(process.start) != fingerprint(other.start):
        raise ValueError("the alternative must have the same start; doubt that with initial_kl")
    if not _same_noise(process, other):
        raise ValueError(
            "the alternative has another diffusion coefficient, so its relative entropy is "
            "infinite and nothing can be bounded; give both the same noise (one object, if it is "
            "a function), and change only the drift"
        )
    noise = process._constant_noise
    if isinstance(process.drift, list) and isinstance(other.drift, list) and process.is_diagonal:
        return Shift(
            [b - a for a, b in zip(process.drift, other.drift, strict=True)], count, relative=True
        )
    if noise is None and not process.is_diagonal:
        raise ValueError(
            "with a matrix of noise that varies, state a DriftChange with per_noise=True"
        )
    first, second = (
        in_numpy(each.drift, "the drift", count, count, flat=flat) for each in (process, other)
    )
    matrix = None if noise is None or process.is_diagonal else noise
    inverse = None if matrix is None else np.linalg.pinv(matrix, 1e-12)

    def change(states: Floats, times: Floats) -> Floats:
        states = states.reshape(len(states), -1)
        found = second(states, times) - first(states, times)
        if inverse is None or matrix is None:
            return found
        shift = np.einsum("ji,ni->nj", inverse, found)
        if np.abs(np.einsum("ij,nj->ni", matrix, shift) - found).max() > 1e-9 * np.abs(found).max():
            raise ValueError(_OUTSIDE)
        return np.asarray(shift)

    return Shift(
        Callback(change), count if matrix is None else process.sources, relative=matrix is None
    )


def _same_noise(process: SDE, other: SDE) -> bool:
    first, second = process._constant_noise, other._constant_noise
    if first is not None and second is not None:
        a, b = (np.diag(each**2) if each.ndim == 1 else each @ each.T for each in (first, second))
        return bool(np.allclose(a, b, 1e-12, 1e-14 * np.abs(a).max()))
    if process.sources != other.sources:
        return False
    return fingerprint(process.noise) == fingerprint(other.noise)
