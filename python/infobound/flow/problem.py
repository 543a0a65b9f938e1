"""The statement of a flow problem."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _checks
from ..grid import Grid
from ..mesh import Mesh, Space
from .conditions import Leaky, Value, Well, checked

AVERAGES = ("arithmetic", "geometric", "harmonic")
SOLVERS = ("direct", "multigrid")
LEAKAGE = "leakage"


@dataclass(frozen=True, eq=False, repr=False)
class Problem:
    """See `Darcy`, which adds the means of solving it."""

    grid: Space
    head: Mapping[str, Value] = field(default_factory=dict)
    inflow: Mapping[str, Value] = field(default_factory=dict)
    source: Value = 0.0
    coarsen: int = 1
    leaky: Mapping[str, Leaky] = field(default_factory=dict, kw_only=True)
    recharge: Value = field(default=0.0, kw_only=True)
    leakage: Leaky | None = field(default=None, kw_only=True)
    wells: Mapping[str, Well] = field(default_factory=dict, kw_only=True)
    active: ArrayLike | None = field(default=None, kw_only=True)
    vertical_ratio: ArrayLike = field(default=1.0, kw_only=True)
    averaging: str = field(default="arithmetic", kw_only=True)
    solver: str | None = field(default=None, kw_only=True)
    max_iterations: int = field(default=1000, kw_only=True)

    def __post_init__(self) -> None:
        grid = self.grid
        if not isinstance(grid, Grid | Mesh):
            raise TypeError(f"Darcy needs a Grid or a Mesh, not {grid!r}")
        vars(self).update(
            head=self._by_face("head", checked),
            inflow=self._by_face("inflow", checked),
            leaky=self._by_face("leaky", _require(Leaky)),
            wells=_mapping(self.wells, "wells", '{"W1": Well(...)}', _require(Well)),
            source=checked(self.source, "source"),
            recharge=checked(self.recharge, "recharge"),
            coarsen=_checks.whole(self.coarsen, "coarsen"),
            max_iterations=_checks.whole(self.max_iterations, "max_iterations", 1, 10**6),
        )
        _checks.choice(self.averaging, "averaging", AVERAGES)
        if self.solver is not None:
            _checks.choice(self.solver, "solver", SOLVERS)
        if self.leakage is not None:
            _require(Leaky)(self.leakage, "leakage")
        if not (self.head or self.leaky or self.leakage):
            raise ValueError(
                "the problem has no fixed head or leakage, so its solution is not unique; add "
                f"one, as in head={{{(grid.faces or ('west',))[0]!r}: 0.0}}"
            )
        for first, second in (("head", "inflow"), ("head", "leaky"), ("inflow", "leaky")):
            if both := vars(self)[first].keys() & vars(self)[second].keys():
                raise ValueError(
                    f"the face {min(both)!r} is in both {first} and {second}; keep one"
                )
        if clash := self.wells.keys() & {*grid.faces, LEAKAGE}:
            raise ValueError(f"the well {min(clash)!r} has the name of a boundary; rename it")
        if self.wells and grid.dimension == 1:
            raise ValueError("wells need two or three dimensions; in one, use a negative source")
        if grid.dimension == 2 and any(well.screen for well in self.wells.values()):
            raise ValueError("a well's screen needs three dimensions; leave it out")
        if self.coarsen > 1 and isinstance(grid, Mesh):
            raise ValueError("coarsen needs a Grid; for a Mesh, make a coarser one")
        if any(n % self.coarsen for n in grid.shape):
            raise ValueError(
                f"coarsen={self.coarsen} must divide the grid's cell counts {grid.shape}"
            )
        self._check_cell_arrays()

    def __repr__(self) -> str:
        def shown(value: Any) -> str:
            return f"<array {value.shape}>" if isinstance(value, np.ndarray) else repr(value)

        given = [
            f"{name}={shown(value)}"
            for name in list(self.__dataclass_fields__)[1:]
            if shown(value := vars(self)[name]) != repr(getattr(Problem, name, {}))
        ]
        return f"{type(self).__name__}({', '.join([repr(self.grid), *given])})"

    def _by_face(self, name: str, check: Callable[[Any, str], Any]) -> dict[str, Any]:
        found = _mapping(vars(self)[name], name, '{"xmin": ...}', check)
        for face in found:
            _checks.choice(face, "face", self.grid.faces)
        return found

    def _check_cell_arrays(self) -> None:
        shape = self.grid.shape
        if self.active is not None:
            active = np.array(self.active)
            if active.shape != shape or not np.isin(active, (0, 1)).all() or not active.any():
                raise ValueError(
                    f"active must be true or false for each of {shape} cells, and true for some"
                )
            vars(self)["active"] = active = active.astype(bool)
            active.flags.writeable = False
        ratio = _checks.floats(self.vertical_ratio, "vertical_ratio")
        if ratio.shape not in ((), shape):
            raise ValueError(
                f"vertical_ratio must be a number or have shape {shape}, not {ratio.shape}"
            )
        self.check_positive(
            np.broadcast_to(ratio, shape) if ratio.ndim else ratio.reshape(1), "vertical_ratio"
        )
        if self.grid.dimension < 3 and np.any(ratio != 1):
            raise ValueError(
                "vertical_ratio needs three dimensions; in a section, stretch the y axis"
            )
        vars(self)["vertical_ratio"] = _checks.frozen(ratio.copy()) if ratio.ndim else float(ratio)

    def check_positive(self, values: _checks.Floats, name: str) -> None:
        """Inactive cells may hold anything."""
        if self.active is not None and values.shape == self.grid.shape:
            values = np.where(self.active, values, 1.0)
        if _checks.finite(values, name).min() <= 0:
            raise ValueError(
                f"{name} has {_checks.locate(values <= 0, 'zero or negative')}; if these are "
                "logarithms, pass np.exp of them, and mark impermeable cells with active="
            )


def _mapping(
    given: Any, name: str, example: str, check: Callable[[Any, str], Any]
) -> dict[str, Any]:
    if not isinstance(given, Mapping | None):
        raise TypeError(f"{name} must be a mapping, as in {example}, not {given!r}")
    return {key: check(value, f"the {name} on {key}") for key, value in (given or {}).items()}


def _require(kind: type) -> Callable[[Any, str], Any]:
    def check(value: Any, name: str) -> Any:
        if not isinstance(value, kind):
            raise TypeError(f"{name} must be a {kind.__name__}, not {value!r}")
        return value

    return check
