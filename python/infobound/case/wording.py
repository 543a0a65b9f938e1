"""A case's goals and assumptions in words, with each amount as the user wrote it."""

from collections.abc import Sequence
from typing import Any

from . import schema


def meaning(goal: schema.Goal) -> str:
    parts = {
        "from" if goal.kind == "travel time" else "at": goal.point,
        "in the well": goal.well,
        "through": goal.face,
        "to": goal.to,
        "over": goal.region,
        "held within": goal.clip,
    }
    text = " ".join(
        [goal.formula or f"the {goal.kind}", *(f"{k} {_shown(v)}" for k, v in parts.items() if v)]
    )
    sides = [
        f"{key} {given}" for key in ("above", "below") if (given := getattr(goal, key)) is not None
    ]
    return text + " is " * bool(sides) + " and ".join(sides)


def conditions(case: schema.Case, faces: Sequence[str], columns: Sequence[str]) -> list[str]:
    aquifer = case.aquifer
    given = {name: each.model_dump(exclude_unset=True) for name, each in aquifer.boundaries.items()}
    parts = [f"{name} has {_shown(each)}" for name, each in given.items() if each]
    if closed := [name for name in faces if not given.get(name)]:
        parts.append(f"no flow crosses {', '.join(closed)}")
    scenarios = any(each.aquifer for each in case.alternatives.values())
    found = [
        f"The boundaries{', apart from your other scenarios' * scenarios}: "
        f"{'; '.join(parts) or 'closed'}."
    ]
    found += [f"The well {name} pumps {_shown(each.rate)}." for name, each in aquifer.wells.items()]
    names = ["thickness", "recharge", "source", "leakage", "vertical_ratio"]
    found += [
        f"The {name.replace('_', ' ')}{':' if isinstance(value, dict) else ' is'} {_shown(value)}."
        for name, value in aquifer.model_dump(include=set(names), exclude_unset=True).items()
    ]
    measured = case.measurements
    found.append(
        f"The measurements are the columns {', '.join(map(repr, columns))} of {measured.file}: "
        f"{measured.scale} {measured.quantity}, in {measured.unit}."
    )
    if measured.quantity == "permeability":
        found.append(
            f"The water has a viscosity of {aquifer.viscosity}, and a density of {aquifer.density}."
        )
    return found


def _shown(value: Any) -> str:
    if isinstance(value, list):
        return f"({', '.join(map(_shown, value))})"
    if not isinstance(value, dict):
        return str(value)
    if "file" in value:
        return f"the cells of {_shown(value['file'])}"
    return ", ".join(f"{key} {_shown(each)}" for key, each in value.items())
