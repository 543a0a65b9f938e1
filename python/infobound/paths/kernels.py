"""Lays out a process, its doubt and its goal for the kernel."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from .. import _checks, _core, _sparse
from .._checks import EVERYWHERE, Floats, Interval
from ..goals import Goal, Slot
from ..sampling.program import Program
from .barriers import gaps, slope
from .doubts import Ratios, check_ratios, chord, divergence
from .drifts import Shift
from .expressions import Callback, Function, Linear, check_size, constants, function_of
from .goals import Plain
from .processes import SDE, JumpProcess


def range_of(
    function: Function, limits: Sequence[Interval] = (), horizon: float = math.inf, index: int = 0
) -> Interval:
    """Of one of its values, given any limits on the coordinates."""
    if not isinstance(function, list):
        return _checks.support(function.support) if isinstance(function, Callback) else EVERYWHERE

    def resolve(goal: Any) -> Goal:
        ends = (0, horizon) if goal.index < 0 else limits[goal.index] if limits else EVERYWHERE
        return Slot(0).clip(*ends)

    return Program({"": function[index]}, resolve).support("")


class _Rows:
    """Gives each function its rows of the kernel's tile. All the expressions share one program,
    which comes last, so their rows are known only once all have been added."""

    def __init__(self, dimension: int) -> None:
        self._dimension, self._next = dimension, dimension + 1
        self._functions: list[_core.PathFunction] = []
        self._expressions: dict[str, Goal] = {}
        self._registers: dict[str, int] = {}
        self.has_python = False

    def add(self, function: Function, name: str, count: int = 1) -> list[int | str]:
        check_size(function, name, count, self._dimension)
        if isinstance(function, list):
            return [self._expression(each) for each in function]
        inputs = self._dimension + 1
        if isinstance(function, Linear):
            kernel = _core.linear_function(
                _sparse.parts(function.matrix), function.offset.tolist(), inputs
            )
        elif function._address:
            kernel = _core.compiled_function(function._address, inputs, count)
        else:
            call, self.has_python = function._vectorised(name, count, flat=False), True

            def on_rows(rows: Floats) -> Floats:
                # NumPy would sum a lone state in another order, and so change its last bits.
                if rows.shape[1] == 1:
                    return on_rows(rows.repeat(2, axis=1))[:1]
                return call(rows[: self._dimension].T, rows[-1])

            kernel = _core.python_function(on_rows, self._dimension + function._takes_time, count)
        self._functions.append(kernel)
        self._next += count
        return list(range(self._next - count, self._next))

    def plan(self, running: int | str, stops: Sequence[int | str], max_steps: float) -> Any:
        inputs = self._dimension + 1
        program = Program(self._expressions, lambda goal: Slot(vars(goal)["index"] % inputs))
        self._registers = program.registers
        functions = [*self._functions, _core.program_function(program.steps, inputs)]
        return (
            self._dimension,
            functions,
            self[running],
            [self[each] for each in stops],
            max_steps,
            self.has_python,
        )

    def __getitem__(self, key: int | str) -> int:
        return key if isinstance(key, int) else self._next + self._registers[key]

    def _expression(self, goal: Goal) -> str:
        self._expressions[key := str(len(self._expressions))] = goal
        return key


def sde_model(
    process: SDE, shift: Shift, goal: Plain, step: float, max_steps: float, merged: bool
) -> tuple[_core.Model, list[float], bool]:
    """The model, the prize at each of its stops, and whether it calls Python."""
    count, rows = process.dimension, _Rows(process.dimension)
    drift = rows.add(process.drift, "the drift", count)
    fixed = process._constant_noise
    places = (
        [(i, i) for i in range(count)]
        if process.is_diagonal
        else [divmod(k, process.sources) for k in range(process.noise_size)]
    )
    factors = (
        rows.add(process.noise, "the noise", process.noise_size)
        if fixed is None or shift.relative
        else []
    )
    scales = np.ones(len(places)) if fixed is None else fixed.ravel()

    start = process._typical_start if all(isinstance(x, float) for x in process.start) else None
    barriers = [
        (gap, prize)
        for target, prize in zip(goal.targets, goal.prizes, strict=True)
        for gap in gaps(target, start)
    ]
    stops = rows.add([gap for gap, _ in barriers], "the target", len(barriers))
    gradients: list[int | str] = []
    for each in (slope(gap, i) for gap, _ in barriers for i in range(count)):
        gradients += (
            [-1]
            if not isinstance(each, Goal) and each == 0
            else rows.add(function_of(each, "a slope"), "a slope")
        )
    values = rows.add(shift.values, "the change of drift", shift.width)
    is_ball = shift.relative and shift.width < count
    ratios = zip(
        values * (count if is_ball else 1),
        factors if shift.relative else [-1] * shift.width,
        strict=True,
    )
    scale, sizes = shift.scale / 2, None if shift.relative else constants(shift.values)
    pairs, scale = (list(ratios), scale) if sizes is None else ([], scale * float(sizes @ sizes))
    (running,) = rows.add(function_of(goal.running, "the running reward"), "the running reward")

    plan = rows.plan(running, stops, max_steps)
    entries = [
        (i, j, float(scales[k]), -1 if fixed is not None else rows[factors[k]])
        for k, (i, j) in enumerate(places)
        if scales[k]
    ]
    model = _core.sde_model(
        plan,
        [rows[each] for each in drift],
        sorted(entries, key=lambda entry: entry[1]),
        process.sources,
        [rows[each] for each in gradients],
        [(rows[above], rows[below]) for above, below in pairs],
        scale,
        is_ball,
        step,
        merged,
    )
    return model, [prize for _, prize in barriers], rows.has_python


def jump_ratios(process: JumpProcess, doubt: Any) -> tuple[Floats, Floats]:
    if not isinstance(doubt, Ratios):
        raise TypeError(f"doubt about a JumpProcess is Ratios on its rates, not {doubt!r}")
    low, high = (_checks.finite(each, "the ratios") for each in (doubt.low, doubt.high))
    if {low.shape, high.shape} - {(), (count := len(process.changes),)}:
        raise ValueError(f"a ratio is a number, or one for each of {count} jumps")
    check_ratios(low, high)
    return np.broadcast_to(low, count), np.broadcast_to(high, count)


def jump_model(
    process: JumpProcess, ratios: tuple[Floats, Floats], goal: Plain, max_steps: float
) -> tuple[_core.Model, list[float], bool]:
    rows = _Rows(process.dimension)
    rates = rows.add(process.rates, "the rates", len(process.changes))
    stops = [rows.add(function_of(each, "the target"), "the target")[0] for each in goal.targets]
    (running,) = rows.add(function_of(goal.running, "the running reward"), "the running reward")
    plan = rows.plan(running, stops, max_steps)
    terms = np.column_stack([np.maximum(*map(divergence, ratios)), *chord(*ratios)]).tolist()
    jumps = [(rows[rate], a, b, c) for rate, (a, b, c) in zip(rates, terms, strict=True)]
    model = _core.jump_model(
        plan, jumps, _sparse.parts(sparse.csr_array(process.changes)), _is_decimal(process)
    )
    return model, list(goal.prizes), rows.has_python


def _is_decimal(process: JumpProcess) -> bool:
    """Whether its states are whole millionths, though not whole numbers."""
    numbers = np.append(process.changes, process._typical_start)
    fixed = all(isinstance(each, float) or each.discrete for each in process.start)
    return bool(fixed and (numbers % 1).any() and np.array_equal(numbers.round(6), numbers))
