"""The goals that a flow problem offers."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _checks
from ..goals import Goal, Whole
from ..grid import Grid
from .probes import ColumnProbes, Probes


class FlowGoal(Goal, ABC):
    @abstractmethod
    def resolve(self, probes: Probes) -> Goal:
        """The goal as arithmetic on a solution's outputs."""


@dataclass(frozen=True, eq=False)
class _AtPlace(FlowGoal):
    point: Any

    def __post_init__(self) -> None:
        if not isinstance(self.point, str):
            vars(self)["point"] = _checks.point(self.point)


class Head(_AtPlace):
    """The head at a point. Within a well's radius, or given its name, it is the well's own."""

    def resolve(self, probes: Probes | ColumnProbes) -> Goal:
        return probes.head(self.point)


class Drawdown(_AtPlace):
    """The head without pumping, less the head with it: at a point, or in a named well."""

    def resolve(self, probes: Probes) -> Goal:
        return probes.drawdown(self.point)


@dataclass(frozen=True, eq=False)
class Outflow(FlowGoal):
    """The rate at which water leaves through a face, or by "leakage"; negative where it enters."""

    face: str

    def resolve(self, probes: Probes | ColumnProbes) -> Goal:
        return probes.outflow(self.face)


@dataclass(frozen=True, eq=False)
class EffectiveConductivity(FlowGoal):
    """The uniform conductivity that would carry the same flow through the whole grid.

    The problem must be driven only by different constant heads on two opposite faces.
    """

    def resolve(self, probes: Probes) -> Goal:
        problem, limits = probes.problem, probes.assembly.limits
        ranges = list(limits.heads.values())
        faces = sorted(limits.heads, key=lambda f: limits.heads[f])
        opposite = (
            len(faces) == 2
            and faces[0][0] == faces[1][0]
            and limits.heads.keys() == problem.head.keys()
        )
        if not (
            isinstance(problem.grid, Grid)
            and opposite
            and limits.rates == (0, 0)
            and ranges[0] != ranges[1]
            and all(low == high for low, high in ranges)
        ):
            raise ValueError(
                "effective conductivity needs a Grid with different constant heads on two opposite "
                "faces, and no other inflow, leakage or pumping"
            )
        length = problem.grid.size["xyz".index(faces[0][0])]
        drop, volume = abs(ranges[0][0] - ranges[1][0]), math.prod(problem.grid.size)
        return probes.outflow(faces[0]) * (length * length / volume / drop)


@dataclass(frozen=True, eq=False)
class _InRegion(FlowGoal):
    region: ArrayLike | None = None

    def __post_init__(self) -> None:
        if self.region is not None:
            region = np.array(self.region)
            vars(self)["region"] = (
                region if region.dtype == bool else _checks.finite(region, "region")
            )


class MeanHead(_InRegion):
    """The mean head over a region: by default, everywhere.

    A region is a boolean mask of cells, or the (low, high) corners of a box, which takes in the
    elements whose centres it holds.
    """

    def resolve(self, probes: Probes) -> Goal:
        return probes.mean_head(self.region)


class MaxHead(_InRegion):
    """The largest head in a region, which is given as for `MeanHead`."""

    def resolve(self, probes: Probes) -> Goal:
        return probes.max_head(self.region)


@dataclass(frozen=True, eq=False)
class TravelTime(FlowGoal):
    """The time that water takes from a point to the face or well named `to`.

    It is infinite if the water goes elsewhere, so compare it with a time, or clip it, unless it
    must arrive. `porosity` is a number or one for each cell; where conductivity is a
    transmissivity, multiply it by the thickness.
    """

    point: Sequence[float]
    to: str
    porosity: ArrayLike

    def __post_init__(self) -> None:
        porosity = _checks.floats(self.porosity, "porosity").copy()
        vars(self).update(
            point=_checks.point(self.point), porosity=porosity if porosity.ndim else float(porosity)
        )

    def resolve(self, probes: Probes) -> Goal:
        return probes.travel_time(self.point, self.to, np.asarray(self.porosity))


@dataclass(frozen=True, eq=False)
class Heads(Whole):
    """For a `Function`: the head at every node, as (samples, *nodes); NaN where inactive."""


@dataclass(frozen=True, eq=False)
class Conductivities(Whole):
    """For a `Function`: each element's conductivity, as (samples, *elements); NaN if inactive."""
