"""A case's measurements, its own fits, and its own alternative fields."""

import math
from typing import Any

import numpy as np
lazy from scipy.io import mmread

from .. import _checks
from .._checks import Floats
from ..fields import covariance
from ..fields.base import RandomField
from ..fields.covariance import FAMILIES
from ..fields.field import Field
from ..fields.markov import MarkovField
from ..files.wells import Wells, natural_logs, read_wells
from ..fitting.fit import fit
from ..fitting.result import Fit
from . import schema, units
from .aquifer import Aquifer
from .schema import at, only, sized
from .units import LENGTH, PURE, QUANTITIES


def measurements(stated: schema.Measurements, aquifer: Aquifer) -> Wells:
    """In the case's units, and as the quantity that the grid needs."""
    system, dimension = aquifer.system, aquifer.space.dimension
    if stated.coordinates is not None:
        with at("coordinates"):
            sized(stated.coordinates, dimension, "a column for each axis of the grid")
    options = stated.model_dump(exclude={"file", "quantity", "unit", "coordinates"})
    wells = read_wells(aquifer.folder.find(stated.file), stated.coordinates or dimension, **options)
    declared = [*map(system.axis_unit, range(dimension)), stated.unit]
    declared += [] if wells.thickness is None else [system.axis_unit(2)]
    for k, (column, unit) in enumerate(zip(wells.columns, declared, strict=True)):
        named = units.named_in(column, QUANTITIES.values() if k == dimension else [LENGTH])
        if named is not None and not _agree(system.of(named), system.of(units.unit(unit))):
            raise ValueError(
                f"the column {column!r} seems to be in {named.units:~P}, but the case says "
                f"{unit!r}; correct the header, or the unit"
                + " (units.elevation)"
                * (k > dimension)
            )
    thickness = None if wells.thickness is None else wells.thickness * system.coordinate(1, 2)
    return Wells(
        wells.points * system.point([1] * dimension),
        wells.log_values + aquifer.log_factor(stated.quantity, stated.unit, thickness),
        thickness,
        wells.rows,
        wells.columns,
        wells.notes,
    )


def _agree(first: tuple[float, units.Kind], second: tuple[float, units.Kind]) -> bool:
    return first[1] == second[1] and math.isclose(first[0], second[0], rel_tol=1e-4)


def own_fit(
    stated: schema.Fit, trend: str, wells: Wells, aquifer: Aquifer, threads: int | None
) -> Fit:
    def number(name: str, given: Any) -> float:
        with at(name):
            if name == "mean":
                return _log_of(given, aquifer)
            return aquifer.system.number(given, LENGTH if name.startswith("length") else PURE)

    return fit(
        wells.points,
        wells.log_values,
        [FAMILIES[each] for each in stated.family],
        smoothness=stated.smoothness,
        anisotropy=stated.anisotropy,
        trend=trend,
        restricted=stated.restricted,
        fixed={name: number(name, each) for name, each in stated.fixed.items()},
        limits={
            name: (number(name, sized(ends, 2, "[low, high]")[0]), number(name, ends[1]))
            for name, ends in stated.limits.items()
        },
        threads=threads,
    )


def own_field(stated: schema.Field, aquifer: Aquifer) -> RandomField:
    with at("geometric_mean"):
        mean = _log_of(stated.geometric_mean, aquifer)
    only(stated, "covariance", "precision")
    if stated.precision is not None:
        if stated.nugget:
            raise ValueError("a field given by its precision takes no nugget")
        return MarkovField(mmread(aquifer.folder.find(stated.precision), spmatrix=False), mean)
    terms = []
    for term in stated.covariance or ():
        with at("covariance"):
            if term.smoothness is not None and term.family != "matern":
                raise ValueError("only the matern family has a smoothness")
            lengths = [aquifer.system.number(each, LENGTH) for each in term.length]
            more = [] if term.smoothness is None else [term.smoothness]
            terms.append(FAMILIES[term.family](term.variance, lengths, *more, angles=term.angles))
    if not terms:
        raise ValueError("give at least one covariance")
    return Field(terms[0] if len(terms) == 1 else covariance.Sum(tuple(terms)), mean, stated.nugget)


def realisations(stated: schema.Realisations, aquifer: Aquifer, active: Any) -> Floats:
    values = aquifer.cells(stated, several=True)
    values = values if active is None else np.where(active, values, 1.0)
    if (absent := np.isnan(values)).any():
        raise ValueError(
            f"they have {_checks.locate(absent, 'missing')}; mark those cells with aquifer.active"
        )
    if stated.scale == "raw" and (bad := values <= 0).any():
        raise ValueError(
            f"they have {_checks.locate(bad, 'zero or negative')}; check their scale, or mark "
            "those cells with aquifer.active"
        )
    return np.asarray(
        natural_logs(values, stated.scale) + aquifer.log_factor(stated.quantity, stated.unit)
    )


def _log_of(given: Any, aquifer: Aquifer) -> float:
    """Its unit says which quantity it is."""
    amount = units.quantity(given)
    for quantity, kind in QUANTITIES.items():
        if kind == units.kind_of(amount):
            shift = aquifer.log_factor(quantity, f"{amount.units:D}".replace(" ** ", "^"))
            return float(math.log(_checks.positive(amount.magnitude, "it")) + shift)
    raise ValueError(
        'give a transmissivity, conductivity or permeability with its unit, as "50 m^2/day", not '
        f"{given!r}"
    )
