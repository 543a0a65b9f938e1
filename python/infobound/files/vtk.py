"""Fields for ParaView."""

from collections.abc import Mapping
from html import escape

import numpy as np
from numpy.typing import ArrayLike

from .. import _checks
from .._atomic import PathLike, replacing
from .._checks import Floats, Indices
from .._extras import needs
from ..grid import Grid
lazy from ..mesh import Space

# A box's corners, in VTK's order.
_CORNERS = [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0), (0, 0, 1), (1, 0, 1), (1, 1, 1), (0, 1, 1)]


def write_vtk(path: PathLike, space: Space, fields: Mapping[str, ArrayLike]) -> None:
    """Writes a .vtu file, with one value of each field in each cell, in double precision."""
    with needs("study"):
        import meshio

    data = {}
    for name, field in fields.items():
        values = _checks.floats(field, f"the field {name!r}")
        if values.shape != space.shape:
            raise ValueError(f"the field {name!r} has shape {values.shape}, not {space.shape}")
        # meshio writes names as they are.
        printable = "".join(c if c.isprintable() else " " for c in str(name))
        safe = escape(printable).encode("ascii", "xmlcharrefreplace").decode()
        data[safe] = [values.ravel()]
    if isinstance(space, Grid):
        kind, (points, cells) = ("line", "quad", "hexahedron")[space.dimension - 1], _boxes(space)
    else:
        kind, points, cells = (
            ("triangle", "tetra")[space.dimension - 2],
            space.points,
            space.elements,
        )
    mesh = meshio.Mesh(
        np.pad(points, ((0, 0), (0, 3 - space.dimension))), [(kind, cells)], cell_data=data
    )
    with replacing(path) as draft:
        meshio.vtu.write(draft, mesh)


def _boxes(grid: Grid) -> tuple[Floats, Indices]:
    nodes, dimension = [n + 1 for n in grid.shape], grid.dimension
    points = np.indices(nodes).reshape(dimension, -1).T * grid.spacing + grid.origin
    lowest = np.indices(grid.shape).reshape(dimension, -1, 1)
    corners = np.transpose(_CORNERS)[:dimension, None, : 2**dimension]
    return points, np.asarray(np.ravel_multi_index(tuple(lowest + corners), tuple(nodes)))
