"""Functions of a process's state: expressions, which run in the kernel, and users' callbacks."""

import ctypes
import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _checks, _sparse, goals
from .._checks import Floats, Support
from ..goals import Constant, Goal, Operand, combine

MOST_DIMENSIONS = 10_000


@dataclass(frozen=True, repr=False)
class Coordinate(Goal):
    """One coordinate of the state, or for an index of -1, the time."""

    index: int

    def __repr__(self) -> str:
        return "TIME" if self.index < 0 else f"x[{self.index}]"


TIME = Coordinate(-1)


def state(dimension: int | None = None) -> Any:
    """The state as an expression; or, given its dimension, a tuple of its coordinates.

    >>> x, v = state(2)
    >>> -x - 0.5 * v
    ((0 - x[0]) - (0.5 * x[1]))
    """
    if dimension is None:
        return Coordinate(0)
    return tuple(
        map(Coordinate, range(_checks.whole(dimension, "the dimension", 1, MOST_DIMENSIONS)))
    )


def minimum(first: Operand, second: Operand) -> Goal:
    return combine("minimum", first, second)


def maximum(first: Operand, second: Operand) -> Goal:
    return combine("maximum", first, second)


class Linear:
    """matrix @ x + offset, for a dense or sparse matrix."""

    def __init__(self, matrix: Any, offset: ArrayLike = 0.0) -> None:
        self.matrix = _sparse.checked(matrix, "the matrix")
        shift = _checks.finite(offset, "the offset")
        if shift.shape not in ((), self.matrix.shape[:1]):
            raise ValueError(f"the offset needs one value for each of {self.matrix.shape[0]} rows")
        self.offset = np.broadcast_to(shift, self.matrix.shape[0]).copy()

    def __repr__(self) -> str:
        return f"<Linear {self.matrix.shape[0]} x {self.matrix.shape[1]}>"


@dataclass(frozen=True, eq=False)
class Callback:
    """A function of your own, with limits that its values never pass. A bare one has no limits.

    A Python function takes an (n, dimension) array of states, and if it has a second argument,
    their times. For a `Diffusion`, the states have shape (n,). A compiled one, from `numba.cfunc`
    or ctypes, is `void f(const double* state, double time, double* out)`, and runs without the GIL.
    """

    function: Any
    support: Support = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        vars(self)["support"] = _checks.support(self.support)
        if not callable(self.function):
            raise TypeError(f"a Callback needs a function, not {self.function!r}")
        if (pointer := self._pointer) is not None:
            kinds = pointer.argtypes or (None, ctypes.c_double, None)
            if len(kinds) != 3 or kinds[1] is not ctypes.c_double or ctypes.c_double in kinds[::2]:
                raise TypeError(
                    "a compiled function must be "
                    "void f(const double* state, double time, double* out)"
                )

    @property
    def _pointer(self) -> Any:
        found = getattr(self.function, "ctypes", self.function)
        return found if isinstance(found, ctypes._CFuncPtr) else None  # type: ignore[attr-defined]

    @property
    def _address(self) -> int | None:
        return None if self._pointer is None else ctypes.cast(self._pointer, ctypes.c_void_p).value

    @property
    def _takes_time(self) -> bool:
        try:
            parameters = inspect.signature(self.function).parameters.values()
        except TypeError, ValueError:
            return False
        return (
            sum(p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD for p in parameters) > 1
        )

    def _vectorised(
        self, name: str, count: int, *, flat: bool
    ) -> Callable[[Floats, Floats], Floats]:
        """From states and times to an (n, count) array. The caller silences NumPy's warnings."""
        if self._address:
            raise TypeError(
                f"{name} is compiled, but here it must be an expression or a NumPy function"
            )
        takes_time, (low, high) = self._takes_time, _checks.support(self.support)
        is_limited = (low, high) != _checks.EVERYWHERE

        def call(states: Floats, times: Floats) -> Floats:
            given = self.function(states[:, 0].copy() if flat else states, *[times] * takes_time)
            # Any layout will do, and this runs at every step.
            is_plain = type(given) is np.ndarray and given.dtype == float and given.flags.aligned
            values = given if is_plain else _checks.floats(given, f"the result of {name}")
            size = len(states)
            misshapen = values.ndim and (len(values) != size or values.size != size * count)
            if misshapen or (isinstance(given, list | tuple) and count > 1):
                raise ValueError(
                    f"{name} must return an array with a row of {count} value(s) for each of "
                    f"{size} states, not shape {values.shape}; join columns with np.column_stack"
                )
            if is_limited and (stray := (values < low) | (values > high)).any():
                raise ValueError(
                    f"{name} gave {values[stray][0]:g}, outside its declared support {(low, high)}"
                )
            return values.reshape(size, count) if values.ndim else np.full((size, count), values)

        return call


# One number for each state: an expression. Or several at once.
Function = list[Goal] | Linear | Callback


def function_of(given: Any, name: str) -> Function:
    if isinstance(given, Linear | Callback):
        return given
    if callable(given):
        return Callback(given)
    items = (
        np.array(given, dtype=object).ravel().tolist()
        if isinstance(given, list | tuple | np.ndarray)
        else [given]
    )
    for each in items:
        if not isinstance(each, Goal) and (callable(each) or isinstance(each, list | tuple)):
            raise TypeError(
                f"{name} is a list of numbers and expressions, "
                "or one function that returns them all"
            )
    found = [
        each if isinstance(each, Goal) else Constant(_checks.number(each, name)) for each in items
    ]
    for leaf in (leaf for each in found for leaf in goals.leaves(each)):
        if not isinstance(leaf, Coordinate):
            raise TypeError(f"{name} holds {leaf!r}; build it from paths.state() and paths.TIME")
    return found


def constants(function: Function) -> Floats | None:
    if isinstance(function, list) and all(isinstance(each, Constant) for each in function):
        return np.array([vars(each)["value"] for each in function])
    return None


def uses_time(function: Function) -> bool:
    if isinstance(function, list):
        return any(TIME in goals.leaves(each) for each in function)
    return isinstance(function, Callback) and function._takes_time and not function._address


def in_numpy(
    function: Function, name: str, count: int, dimension: int, *, flat: bool = False
) -> Callable[[Floats, Floats], Floats]:
    check_size(function, name, count, dimension)
    if isinstance(function, Callback):
        vectorised = function._vectorised(name, count, flat=flat)

        def quietly(states: Floats, times: Floats) -> Floats:
            with np.errstate(all="ignore"):
                return vectorised(states, times)

        return quietly
    if isinstance(function, Linear):
        return lambda states, _: np.asarray((function.matrix @ states.T).T + function.offset)

    def call(states: Floats, times: Floats) -> Floats:
        def leaf(goal: Any) -> Floats:
            return times if goal.index < 0 else states[:, goal.index]

        return np.column_stack(
            [np.broadcast_to(goals.evaluate(each, leaf), len(states)) for each in function]
        )

    return call


def check_size(function: Function, name: str, count: int, dimension: int) -> None:
    if isinstance(function, Linear) and function.matrix.shape != (count, dimension):
        raise ValueError(
            f"{name} needs a matrix of shape {(count, dimension)}, not {function.matrix.shape}"
        )
    if isinstance(function, list):
        if len(function) != count:
            raise ValueError(f"{name} needs {count} value(s), not {len(function)}")
        for leaf in (leaf for each in function for leaf in goals.leaves(each)):
            if vars(leaf)["index"] >= dimension:
                raise ValueError(
                    f"{name} uses {leaf!r}, but the state has {dimension} coordinate(s)"
                )
