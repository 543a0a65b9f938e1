"""The barriers that an event on the state describes: how far off they are, and their slopes."""

from typing import Any, cast

import numpy as np

from .. import goals
from .._checks import Floats
from ..goals import Goal, Operand, Operation
from .expressions import Coordinate, function_of, in_numpy, maximum, minimum, uses_time


def comparisons(goal: Goal) -> list[Operation]:
    seen, pending = {}, [goal]
    while pending:
        if (each := pending.pop()) not in seen:
            seen[each] = isinstance(each, Operation) and each.name.startswith("less")
            pending += goals.operands(each)
    return [each for each, is_one in seen.items() if is_one and isinstance(each, Operation)]


def gaps(target: Any, start: Floats | None = None) -> list[Goal]:
    """Expressions that are all positive just while the event has not happened. From a known
    `start`, a slab is met at its near face, which no step can then pass unseen."""
    if not (isinstance(target, Operation) and target.is_event):
        raise TypeError(
            f"the target must be an event, such as paths.state() > 2, not {target!r}; join "
            "several with | and &"
        )
    if target.name.startswith("less"):
        (gap,) = cast(list[Goal], function_of(target.left - target.right, "the target"))
        return [gap]
    if target.name == "maximum":
        return gaps(target.left, start) + gaps(target.right, start)
    if target.name == "subtract":
        return [-_least(gaps(target.right))]
    faces = [_least(gaps(each)) for each in (target.left, target.right)]
    if start is not None and not uses_time(faces) and all(map(_is_affine, faces)):
        points = np.vstack([start, start + np.eye(len(start))])
        at, *moved = in_numpy(faces, "the target", 2, len(start))(points, points[:, 0])
        normals = np.array(moved) - at
        sizes = np.linalg.norm(normals, axis=0)
        if sizes.all() and np.allclose(normals @ (1 / sizes), 0) and at @ (1 / sizes) < 0:
            return [faces[int(np.argmax(at))]]
    return [maximum(*faces)]


def _is_affine(goal: Goal) -> bool:
    if not isinstance(goal, Operation):
        return True
    fixed = [not goals.leaves(each) for each in (goal.left, goal.right)]
    allowed = {"add": True, "subtract": True, "multiply": any(fixed), "divide": fixed[1]}
    return allowed.get(goal.name, False) and _is_affine(goal.left) and _is_affine(goal.right)


def slope(goal: Goal, index: int) -> Operand:
    """The derivative along one coordinate."""
    if not isinstance(goal, Operation):
        return float(goal == Coordinate(index))
    if goal.is_event:
        raise ValueError("a barrier must be continuous, so its two sides can hold no comparison")
    a, b = goal.left, goal.right
    da, db = (slope(each, index) for each in (goal.left, goal.right))
    if not isinstance(da, Goal) and not isinstance(db, Goal) and da == db == 0:
        return 0.0
    if goal.name in ("add", "subtract"):
        return da + db if goal.name == "add" else da - db
    if goal.name == "multiply":
        return b * da + a * db
    if goal.name == "divide":
        return (da - goal * db) / b
    return (a < b if goal.name == "minimum" else a > b) * (da - db) + db


def _least(parts: list[Goal]) -> Goal:
    return parts[0] if len(parts) == 1 else minimum(parts[0], _least(parts[1:]))
