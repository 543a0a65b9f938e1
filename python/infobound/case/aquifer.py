"""From a case's [aquifer] table to a flow problem."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
lazy from scipy import stats

from .. import _checks
from .._checks import Floats
from ..files.cells import read_cells
from ..files.eclipse import read_eclipse
from ..files.text import existing
from ..flow.conditions import Leaky, Well
from ..flow.darcy import Darcy
from ..grid import Grid
from ..mesh import Mesh, Space
from . import schema, units
from .schema import at, checked, only, sized
from .units import LENGTH, PURE, QUANTITIES, RATE, SPEED, Kind, System

GRAVITY = 9.80665


class Folder:
    """Finds files beside the case file, and remembers each."""

    def __init__(self, case: Path) -> None:
        self._folder, self.files = case.parent, [case]

    def find(self, name: str) -> Path:
        self.files.append(existing(self._folder / Path(name.replace("\\", "/")).expanduser()))
        return self.files[-1]


@dataclass(frozen=True)
class _Plane:
    value: float
    at: tuple[float, ...]
    gradient: tuple[float, ...]

    def __call__(self, points: Floats) -> Floats:
        return np.asarray(self.value + ((points - self.at) * self.gradient).sum(axis=1))


class Aquifer:
    """In one or two dimensions the field is a transmissivity, and in three a conductivity."""

    def __init__(self, stated: schema.Aquifer, system: System, folder: Folder) -> None:
        self.stated, self.system, self.folder = stated, system, folder
        self._active: Any = None
        with at("grid"):
            self.space = self._space(stated.grid)
        self.is_flat = self.space.dimension < 3
        self.kind = QUANTITIES["transmissivity" if self.is_flat else "conductivity"]
        self.thickness = None
        if stated.thickness is not None:
            with at("thickness"):
                self.thickness = _checks.positive(system.number(stated.thickness, LENGTH), "it")

    def flow(self) -> Darcy:
        stated = self.stated
        # Per unit of a boundary's length if the aquifer is flat, and otherwise of its area.
        flux, per_length = self.kind, self.kind.times(LENGTH, -1)
        thickness = self.thickness if self.is_flat else None
        faces: dict[str, dict[str, Any]] = {"head": {}, "inflow": {}, "leaky": {}}
        for name, each in stated.boundaries.items():
            with at(f"boundaries.{name}"):
                _checks.choice(name, "face", self.space.faces)
                if each.model_fields_set == {"inflow"}:
                    faces["inflow"][name] = self.value(each, "inflow", flux, thickness)
                elif each.model_fields_set == {"head"}:
                    faces["head"][name] = self.value(each, "head", LENGTH)
                elif each.model_fields_set == {"head", "conductance"}:
                    conductance = self.value(each, "conductance", per_length, thickness)
                    faces["leaky"][name] = Leaky(conductance, self.value(each, "head", LENGTH))
                elif each.model_fields_set:
                    raise ValueError(
                        "give head; or inflow; or, for a leaky boundary, head and conductance"
                    )
        if not (faces["head"] or faces["leaky"] or stated.leakage):
            raise ValueError(
                "no head is fixed anywhere, so the heads are not decided; under "
                f"[aquifer.boundaries] add one, as {(self.space.faces or ('west',))[0]} = "
                f'{{ head = "10 m" }}'
            )
        leakage, active = None, self._active
        if stated.leakage:
            with at("leakage"):
                leakage = Leaky(
                    self.value(stated.leakage, "conductance", Kind(0, -1)),
                    self.value(stated.leakage, "head", LENGTH),
                )
        if stated.active:
            with at("active"):
                active = (np.nan_to_num(self.cells(stated.active)) != 0) & (
                    True if active is None else active
                )
        return Darcy(
            self.space,
            faces["head"],
            faces["inflow"],
            self.value(stated, "source", per_length, thickness),
            stated.coarsen,
            leaky=faces["leaky"],
            recharge=self.value(stated, "recharge", SPEED),
            leakage=leakage,
            wells={name: self._well(name, each) for name, each in stated.wells.items()},
            active=active,
            vertical_ratio=self.value(stated, "vertical_ratio", PURE),
            averaging=stated.averaging,
            solver=stated.solver,
            max_iterations=stated.max_iterations,
        )

    def log_factor(self, quantity: str, unit: str, thickness: Floats | None = None) -> Any:
        """What to add to the log of a value in this unit, to get the log of the field."""
        factor, kind = self.system.of(units.unit(unit))
        if kind != QUANTITIES[quantity]:
            example = (
                "mD" if quantity == "permeability" else self.system.label(QUANTITIES[quantity])
            )
            raise ValueError(f"{unit!r} is not a unit of {quantity}, as {example} is")
        if quantity == "permeability":
            with at("aquifer.density"):
                weight = GRAVITY * _checks.positive(
                    units.converted(self.stated.density, "kg/m^3"), "it"
                )
            with at("aquifer.viscosity"):
                viscosity = _checks.positive(units.converted(self.stated.viscosity, "Pa s"), "it")
            factor, kind = (
                factor * self.system.number(f"{weight / viscosity} /m/s", Kind(-1, -1)),
                SPEED,
            )
        if kind == self.kind:
            if thickness is not None:
                raise ValueError(f"a {quantity} needs no thickness here; leave that column out")
            return math.log(factor)
        if thickness is None and self.thickness is None:
            raise ValueError(
                f"a grid of {self.space.dimension} dimension(s) needs {self.quantity}, so a "
                f"{quantity} needs a thickness; state aquifer.thickness"
            )
        logs = np.log(self.thickness or 1.0) if thickness is None else np.log(thickness)
        return math.log(factor) + (logs if self.is_flat else -logs)

    @property
    def quantity(self) -> str:
        return "transmissivity" if self.is_flat else "conductivity"

    def value(
        self, section: schema.Section, key: str, kind: Kind, thickness: float | None = None
    ) -> Any:
        """An amount, a file of them, a plane, or a distribution."""
        given = getattr(section, key)

        def number(amount: Any, kind: Kind = kind) -> float:
            return self.system.number(amount, kind, thickness)

        with at(key):
            if not isinstance(given, dict):
                return number(given)
            if given.keys() & schema.Cells.model_fields:
                cells = checked(schema.Cells, given)
                if cells.unit is None and kind != PURE:
                    raise ValueError(
                        f'state the file\'s unit, as unit = "{self.system.label(kind)}"'
                    )
                return self.cells(cells) * number(f"1 {cells.unit or ''}")
            if given.keys() & schema.Plane.model_fields:
                plane, count = checked(schema.Plane, given), self.space.dimension
                slopes = sized(plane.gradient, count, "a slope along each axis")
                return _Plane(
                    number(plane.value),
                    tuple(self.system.point(sized(plane.at, count, "a point"))),
                    tuple(number(each, kind.times(LENGTH, -1)) for each in slopes),
                )
            return _distribution(checked(schema.Distribution, given), number)

    def cells(self, stated: schema.Cells, *, several: bool = False) -> Floats:
        if len(stated.file) != 1 and not (several and stated.file):
            raise ValueError("give one file")
        options = stated.model_dump(include=set(schema.Cells.model_fields) - {"file", "unit"})
        found = [
            read_cells(
                self.folder.find(name),
                self.space.shape,
                several=several,
                files=self.folder.files,
                **options,
            )
            for name in stated.file
        ]
        return np.concatenate(found)

    def _well(self, name: str, stated: schema.Well) -> Well:
        with at(f"wells.{name}"):
            return Well(
                self.system.point(stated.point),
                self.value(stated, "rate", RATE),
                self.value(stated, "radius", LENGTH),
                stated.screen and tuple(self.system.coordinate(z, 2) for z in stated.screen),  # type: ignore[arg-type]
            )

    def _space(self, stated: schema.Grid) -> Space:
        system, kind = self.system, only(stated, "cells", "mesh", "eclipse")
        if kind != "cells" and len(stated.model_fields_set) > 1:
            raise ValueError(f"{kind} gives the size and origin; leave them out")
        if stated.mesh:
            mesh = Mesh.read(self.folder.find(stated.mesh))
            return Mesh(
                mesh.points * system.point([1] * mesh.dimension), mesh.elements, mesh.boundaries
            )
        if stated.eclipse:
            deck = read_eclipse(self.folder.find(stated.eclipse))
            self.folder.files += deck.files
            self._active = deck["ACTNUM"] != 0 if "ACTNUM" in deck else None
            grid, scale = deck.grid, system.number(f"1 {deck.length_unit}", LENGTH)
            return Grid(
                grid.shape, [scale * x for x in grid.size], [scale * x for x in grid.origin]
            )
        if not (stated.cells and stated.size):
            raise ValueError("give the number of cells along each axis, and the whole size")
        return Grid(
            stated.cells, system.point(stated.size), stated.origin and system.point(stated.origin)
        )


def _distribution(stated: schema.Distribution, number: Any) -> Any:
    kind = only(stated, *schema.Distribution.model_fields)
    if stated.normal is not None:
        mean, deviation = map(number, sized(stated.normal, 2, "[mean, standard deviation]"))
        return stats.norm(mean, _checks.positive(deviation, "the standard deviation"))
    if stated.lognormal is not None:
        median, spread = sized(
            stated.lognormal, 2, "[median, standard deviation of its natural log]"
        )
        return stats.lognorm(
            _checks.positive(spread, "the spread"),
            scale=_checks.positive(number(median), "the median"),
        )
    form = "[low, high]" if kind == "uniform" else "[low, likeliest, high]"
    low, *mode, high = map(number, sized(getattr(stated, kind), 1 + form.count(","), form))
    if not (low < high and all(low <= each <= high for each in mode)):
        raise ValueError(f"the values must rise, as {form}")
    return (
        stats.triang((mode[0] - low) / (high - low), low, high - low)
        if mode
        else stats.uniform(low, high - low)
    )


def merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """A scenario replaces each key that it gives; or one boundary; or one key of a well or grid."""
    found = {**base, **changes}
    for key in ("boundaries", "wells", "grid"):
        old, new = base.get(key, {}), changes.get(key, {})
        if not isinstance(new, dict) or (
            key == "grid" and ({"mesh", "eclipse"} & {*old, *new}) and new
        ):
            continue
        found[key] = {**old, **new}
        for name in new if key == "wells" else ():
            if isinstance(new[name], dict):
                found[key][name] = {**old.get(name, {}), **new[name]}
    return found
