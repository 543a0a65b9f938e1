"""Checks on arguments. Each returns the value in its plain form, or names the cause and remedy."""

import math
import operator
import os
import re
from collections.abc import Callable, Collection
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core

type Floats = NDArray[np.float64]
type Indices = NDArray[np.integer]
type Interval = tuple[float, float]
type Support = tuple[float | None, float | None] | None

EVERYWHERE: Interval = (-math.inf, math.inf)
MOST_THREADS = 4096
MOST_SAMPLES = 2**53


def number(value: Any, name: str, *, infinite: bool = False) -> float:
    try:
        if isinstance(value, str | bytes | complex) or getattr(value, "shape", None):
            raise TypeError
        result = float(value)
    except TypeError, ValueError:
        raise TypeError(f"{name} must be a real number, not {value!r}") from None
    if math.isnan(result) or (math.isinf(result) and not infinite):
        raise ValueError(f"{name} must be a finite number, not {result}")
    return result


def positive(value: Any, name: str, *, infinite: bool = False) -> float:
    result = number(value, name, infinite=infinite)
    if result <= 0:
        raise ValueError(f"{name} must be positive, not {result:g}")
    return result


def non_negative(value: Any, name: str, *, infinite: bool = False) -> float:
    result = number(value, name, infinite=infinite)
    if result < 0:
        raise ValueError(f"{name} cannot be negative, but is {result:g}")
    return result


def fraction(value: Any, name: str) -> float:
    result = number(value, name)
    if not 0 < result < 1:
        raise ValueError(f"{name} must lie strictly between 0 and 1, such as 0.95, not {result:g}")
    return result


def whole(value: Any, name: str, least: int = 1, most: float = math.inf) -> int:
    """A whole number. A float such as 1e6 counts as one."""
    try:
        result = (
            int(value) if isinstance(value, float) and value % 1 == 0 else operator.index(value)
        )
    except TypeError:
        raise TypeError(f"{name} must be a whole number, not {value!r}") from None
    if result < least:
        raise ValueError(f"{name} must be at least {least}, not {result}")
    if result > most:
        raise ValueError(f"{name} can be at most {most:,}, not {result:,}")
    return result


def threads(value: int | None) -> int:
    """By default, MPI ranks on one node share out its CPUs."""
    if value is not None:
        return whole(value, "threads", 1, MOST_THREADS)
    sharing = 1 if "OMP_NUM_THREADS" in os.environ else local_ranks() or 1
    return max(_core.default_threads() // sharing, 1)


def local_ranks() -> int:
    """As the launcher tells it; 0 if there is none."""
    names = "MPI_LOCALNRANKS", "OMPI_COMM_WORLD_LOCAL_SIZE", "SLURM_STEP_TASKS_PER_NODE"
    found = (re.match(r"\d+", os.environ.get(name, "")) for name in names)
    return next((int(each[0]) for each in found if each), 0)


def choice(value: Any, name: str, options: Collection[str]) -> str:
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"unknown {name} {value!r}; choose from {', '.join(map(repr, options))}")
    return value


def sequence(value: Any) -> tuple[Any, ...]:
    """The items of a sequence, or a lone number as one item."""
    return tuple(value) if np.iterable(value) and not isinstance(value, str) else (value,)


def support(value: Support) -> Interval:
    """None, for the whole support or for one side, means that no limit is known."""
    if value is None:
        return EVERYWHERE
    try:
        low, high = value
    except TypeError, ValueError:
        raise TypeError(
            f"support must be a pair (low, high), with None for an open side, not {value!r}"
        ) from None
    low = -math.inf if low is None else number(low, "the support's low end", infinite=True)
    high = math.inf if high is None else number(high, "the support's high end", infinite=True)
    if low > high or low == math.inf or high == -math.inf:
        raise ValueError(f"the support ({low:g}, {high:g}) is empty; give it as (low, high)")
    return low, high


def floats(values: ArrayLike, name: str) -> Floats:
    """A contiguous array of doubles. It may hold NaN, and may share memory with `values`."""
    if hasattr(values, "_mask") and np.ma.is_masked(values):
        mask = np.ma.getmaskarray(np.ma.asarray(values))
        raise ValueError(
            f"{name} has {locate(mask, 'masked')}; fill them in, or pass "
            ".compressed() if leaving them out cannot bias the result"
        )
    try:
        array = np.asarray(values)
        if array.dtype.kind == "O" and hasattr(values, "isna"):
            array = np.where(values.isna(), np.nan, array)
        if array.dtype.kind not in "biufO":
            raise TypeError(f"its type is {array.dtype}")
        return np.asarray(array, dtype=np.float64, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise TypeError(f"{name} must be an array of real numbers: {error}") from None


def locate(bad: NDArray[np.bool_], adjective: str) -> str:
    """Such as '3 NaN values, the first at position 17'."""
    count = int(np.count_nonzero(bad))
    first = tuple(int(i) for i in np.unravel_index(int(np.argmax(bad)), bad.shape))
    place = first[0] if len(first) == 1 else first
    return f"{count} {adjective} value{'s, the first' if count > 1 else ','} at position {place}"


def finite(values: ArrayLike, name: str) -> Floats:
    array = floats(values, name)
    if not np.isfinite(array).all():
        missing = np.isnan(array)
        found = locate(missing, "NaN") if missing.any() else locate(np.isinf(array), "infinite")
        raise ValueError(
            f"{name} has {found}; repair or rerun them, since dropping failures biases the result"
        )
    return array


def at_points(function: Callable[[Floats], ArrayLike], points: Floats, name: str) -> Floats:
    """A user's function of points, as one finite value for each."""
    values = finite(function(points), f"the result of the function for {name}")
    if values.shape not in ((), points.shape[:1]):
        raise ValueError(
            f"the function for {name} must give one value for each of {len(points)} points, "
            f"not shape {values.shape}"
        )
    return np.broadcast_to(values, len(points))


def scan(values: Floats, name: str, limits: Interval = EVERYWHERE) -> _core.Scan:
    """Checks in one quick pass that values are present, finite and within `limits`."""
    if not values.size:
        raise ValueError(f"{name} is empty; at least one value is needed")
    summary = _core.Scan(values)
    if not summary.finite:
        finite(values, name)
    if summary.low < limits[0] or summary.high > limits[1]:
        outside = (values < limits[0]) | (values > limits[1])
        raise ValueError(
            f"{name} has {locate(outside, 'stray')} ({float(values[outside][0])!r}), outside the "
            f"declared support {limits}; widen the support, or clip the goal to it"
        )
    return summary


def frozen(array: Floats) -> Floats:
    array.flags.writeable = False
    return array


def renyi_order(value: Any) -> float:
    result = number(value, "order")
    if result < 1:
        raise ValueError(f"a Renyi order must be at least 1, not {result:g}")
    return result


def point(value: Any) -> tuple[float, ...]:
    return tuple(number(each, "a point's coordinate") for each in sequence(value))
