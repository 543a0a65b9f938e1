"""The models that a study runs beside the nominal one."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import _checks, _streams
from .._tables import Tabular
from ..fields.base import RandomField
from ..fields.covariance import Family
from ..fields.derived import Stored
from ..fields.field import Field
from ..fields.sequential import Planned, SequentialPlan
from ..fitting.measurements import Measurements
from ..mesh import Space
from ..sampling.outside import Solver
from .connected import connected
from .evidence import Tails
from .site import wells_for

REFITS = "bootstrap refits"
REGIONAL = "fields with variation beyond the wells"
CONNECTED = ("fields with connected low zones", "fields with connected high zones")
# The connected fields differ among themselves by chance as well as by doubt, so covering their
# extremes would count chance twice.
REFIT_TAILS, CONNECTED_TAILS = Tails(0.1, 0.05), Tails(0.35, 0.35)
REGIONAL_TAILS = Tails(0.04, 0.04)
_PER_SCENARIO = 39


class Group(NamedTuple):
    """Models of one kind. `size` is the number of samples, if they have only so many."""

    name: str
    flow: Solver
    fields: Sequence[RandomField]
    tails: Tails
    size: int | None = None


class Conditioner:
    """Conditions fields on the wells, with one sampling plan for each grid."""

    def __init__(
        self, data: Measurements, nominal: Field, nugget_is_error: bool, threads: int
    ) -> None:
        self.data, self._nugget_is_error, self._threads = data, nugget_is_error, threads
        self._typical: Family = max(nominal.covariance.terms, key=lambda term: term.variance)
        self._plans: dict[Space, SequentialPlan] = {}

    def plan(self, space: Space) -> SequentialPlan:
        if space not in self._plans:
            self._plans[space] = SequentialPlan(
                space, self.data.points, self._typical, self._threads
            )
        return self._plans[space]

    def __call__(self, field: Field, space: Space) -> Planned:
        return Planned(field, self.data.values, self._nugget_is_error, self.plan(space))


class Own(NamedTuple):
    """One of the user's alternatives, checked. With no fields, it is a scenario for the flow."""

    name: str
    flow: Solver
    fields: tuple[RandomField, ...]
    size: int | None = None


def read_own(given: Any, flow: Solver, data: Measurements) -> list[Own]:
    if given is None:
        return []
    if isinstance(given, Tabular) and isinstance(given, Sequence):
        # Refits, or a posterior: one ensemble, rather than so many alternatives.
        given = {"posterior fields" if hasattr(given, "r_hat") else "your refits": given}
    if isinstance(given, RandomField | Solver | np.ndarray) or _is_pair(given):
        given = [given]
    if not isinstance(given, Mapping | Sequence) or isinstance(given, str):
        raise TypeError(
            'alternatives must map names to fields, realisations or flow problems, as in {"far '
            'boundary": other_flow}; for the number of bootstrap alternatives, use refits='
        )
    named = (
        given
        if isinstance(given, Mapping)
        else {f"alternative {k + 1}": x for k, x in enumerate(given)}
    )
    found = []
    for name, each in named.items():
        try:
            found.append(_own(str(name), each, flow, data))
        except (TypeError, ValueError) as error:
            error.args = (f"alternative {name!r}: {error}",)
            raise
    return found


def _is_pair(given: Any) -> bool:
    """Of a problem and its field."""
    if not isinstance(given, tuple) or len(given) != 2:
        return False
    return isinstance(given[0], Solver) and not isinstance(given[1], Solver)


def _own(name: str, given: Any, flow: Solver, data: Measurements) -> Own:
    if isinstance(given, Solver):
        wells_for(given.grid, data.points, data.values)
        return Own(name, given, ())
    if _is_pair(given):
        flow, given = _own(name, given[0], flow, data).flow, given[1]
    if isinstance(given, RandomField):
        return Own(name, flow, (given,))
    if isinstance(given, Sequence) and len(given) and isinstance(given[0], RandomField):
        if not all(isinstance(each, RandomField) for each in given):
            raise TypeError("a list of fields can hold nothing else")
        return Own(name, flow, tuple(given))
    if not isinstance(given, np.ndarray | list):
        raise TypeError(
            f"it is a {type(given).__name__}; give a Field, a list of them, an array of "
            "realisations, a Darcy problem, or a pair (Darcy, field)"
        )
    logs = _checks.floats(given, "the realisations")
    if logs.shape[1:] != flow.grid.shape or not len(logs):
        raise ValueError(
            f"the realisations have shape {logs.shape}, but need (count, "
            f"{', '.join(map(str, flow.grid.shape))})"
        )
    logs = _checks.finite(
        logs if flow.active is None else np.where(flow.active, logs, 0.0), "the realisations"
    )
    if np.abs(logs).max() > 100:
        raise ValueError(f"the realisations reach {np.abs(logs).max():g}; give natural logarithms")
    return Own(name, flow, (Stored(logs.copy()),), len(logs))


def groups(
    flow: Solver,
    nominal: Field,
    refits: Sequence[Field],
    regional: Sequence[Field],
    own: Sequence[Own],
    given: Conditioner,
    non_gaussian: bool,
    seed: int,
) -> list[Group]:
    space = flow.grid
    found = [Group(REFITS, flow, [given(each, space) for each in refits], REFIT_TAILS)]
    if regional:
        found.append(
            Group(REGIONAL, flow, [given(each, space) for each in regional], REGIONAL_TAILS)
        )
    for high in (True, False) if non_gaussian else ():
        fields = [
            connected(
                each, given.data.values, given.plan(space), high, _streams.child(seed, high, k)
            )
            for k, each in enumerate(refits[: max(len(refits) // 5, 10)])
        ]
        found.append(Group(CONNECTED[high], flow, fields, CONNECTED_TAILS))
    for name, problem, chosen, size in own:
        models = [
            given(each, problem.grid) if isinstance(each, Field) else each
            for each in chosen or [nominal]
        ]
        found.append(Group(name, problem, models, REFIT_TAILS, size))
        if not chosen:
            # Another boundary does not settle the doubt about the field.
            models = [given(each, problem.grid) for each in refits[:_PER_SCENARIO]]
            found.append(Group(f"{name}, with {REFITS}", problem, models, REFIT_TAILS))
    if len({group.name for group in found}) < len(found):
        raise ValueError(
            "an alternative has the name of one that the study makes itself; rename it"
        )
    return found
