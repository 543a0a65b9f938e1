"""From a case's [goals] tables to goals, their units and their limits."""

from typing import Any, NamedTuple

from .. import _checks
from ..flow import goals as flow
from ..goals import Goal
from ..study.verdict import Limit
from . import formula, schema, units, wording
from .aquifer import Aquifer
from .formula import Term
from .schema import at, checked, only, sized
from .units import LENGTH, PURE, RATE, TIME

_PLACING = {"point", "well", "face", "region", "to", "porosity"}
_KEYS = {
    "head": {"point", "well"},
    "drawdown": {"point", "well"},
    "outflow": {"face"},
    "mean head": {"region"},
    "max head": {"region"},
    "travel time": {"point", "to", "porosity"},
}


class Stated(NamedTuple):
    """The goal's values are in `unit`."""

    goal: Goal
    unit: str
    meaning: str
    limit: Limit | None


def read_goals(tables: dict[str, schema.Goal], aquifer: Aquifer) -> dict[str, Stated]:
    """A formula may use any goal above it."""
    terms: dict[str, Term] = {}
    found = {}
    for name, table in tables.items():
        if not name.isprintable() or not name.strip():
            raise ValueError(f"the name {name!r} is empty, or holds a control character; rename it")
        with at(name):
            terms[name] = _term(table, terms, aquifer)
            if table.report:
                found[name] = _reported(table, terms[name], aquifer)
            elif table.limit:
                raise ValueError("a goal with a limit must be reported")
    if not found:
        raise ValueError("state at least one goal to report, as [goals.NAME]")
    return found


def _term(table: schema.Goal, known: dict[str, Term], aquifer: Aquifer) -> Term:
    system = aquifer.system
    only(table, "kind", "formula")
    if stray := table.model_fields_set & _PLACING - _KEYS.get(table.kind or "", set()):
        raise ValueError(f"a {table.kind or 'formula'} takes no {min(stray)}; leave it out")
    if table.formula is None:
        goal, kind = _simple(table, aquifer)
    else:
        with at("formula"):
            goal, kind = formula.evaluate(
                table.formula,
                lambda name: known[_checks.choice(name, "goal (it must come earlier)", known)],
                system,
            )
    if table.clip is not None:
        with at("clip"):
            limits = sized(table.clip, 2, '[low, high], with "none" for an open side')
            low, high = (None if each == "none" else system.number(each, kind) for each in limits)
            low, high = _checks.support((low, high))
            stated = table.limit if table.above is None and table.below is None else None
            for level in (
                table.above,
                table.below,
                stated and stated.at_most,
                stated and stated.at_least,
            ):
                if level is not None and not low < system.number(level, kind) < high:
                    raise ValueError(
                        f"it would decide the comparison with {level} by itself; clip the goal "
                        "well beyond that"
                    )
            goal = goal.clip(low, high)
    ends = {}
    for key in ("above", "below"):
        if (given := getattr(table, key)) is not None:
            with at(key):
                ends[key] = system.number(given, kind)
    if len(ends) == 2:
        return Term(goal.between(ends["above"], ends["below"]), PURE)
    if ends:
        return Term(goal > ends["above"] if "above" in ends else goal < ends["below"], PURE)
    return Term(goal, kind)


def _simple(table: schema.Goal, aquifer: Aquifer) -> Term:
    system, dimension = aquifer.system, aquifer.space.dimension
    point = table.point and system.point(sized(table.point, dimension, "one for each axis"))
    if table.kind in ("head", "drawdown"):
        place = point if only(table, "point", "well") == "point" else table.well
        return Term((flow.Head if table.kind == "head" else flow.Drawdown)(place), LENGTH)
    if table.kind == "outflow":
        if table.face is None:
            raise ValueError(f"give its face: one of {', '.join(aquifer.space.faces)}, or leakage")
        return Term(flow.Outflow(table.face), RATE if dimension > 1 else aquifer.kind)
    if table.kind == "effective conductivity":
        return Term(flow.EffectiveConductivity(), aquifer.kind)
    if table.kind == "travel time":
        if not (point and table.to and table.porosity is not None):
            raise ValueError("a travel time needs point, to and porosity")
        if aquifer.is_flat and aquifer.thickness is None:
            raise ValueError("a travel time needs aquifer.thickness")
        porosity = aquifer.value(table, "porosity", PURE)
        if (_checks.floats(porosity, "porosity") > 1).any():
            raise ValueError('a porosity is at most 1; write 0.25, or "25 %"')
        pores = porosity * (aquifer.thickness if aquifer.is_flat else 1)
        return Term(flow.TravelTime(point, table.to, pores), TIME)
    region: Any = table.region
    with at("region"):
        if isinstance(region, dict):
            region = aquifer.cells(checked(schema.Cells, region)) > 0
        elif region is not None:
            corners = sized(region, 2, "[lowest corner, highest corner]")
            region = [system.point(list(_checks.sequence(each))) for each in corners]
    return Term((flow.MeanHead if table.kind == "mean head" else flow.MaxHead)(region), LENGTH)


def _reported(table: schema.Goal, term: Term, aquifer: Aquifer) -> Stated:
    (goal, kind), system = term, aquifer.system
    size, unit = 1.0, system.label(kind)
    if table.unit is not None:
        with at("unit"):
            if goal.is_event:
                raise ValueError("an event's probability has no unit; leave it out")
            size, unit = (
                system.number(f"1 {table.unit}", kind),
                f"{units.unit(table.unit).units:~P}",
            )
    limit = None
    if table.limit:
        with at("limit"):
            side, chance = only(table.limit, "at_most", "at_least"), table.limit.probability
            if goal.is_event and chance is not None:
                raise ValueError("an event's limit is itself a probability; leave probability out")
            value = float(f"{system.number(getattr(table.limit, side), kind) / size:.15g}")
            limit = Limit(**{side: value}, probability=0.95 if chance is None else chance)
    return Stated(goal if size == 1 else goal / size, unit, wording.meaning(table), limit)
