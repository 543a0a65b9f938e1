"""The nodes, elements and named facets in a mesh file."""

import os
from pathlib import Path

import numpy as np

from .._checks import Floats, Indices
from .._extras import needs
from . import gmsh, other_formats
from .contents import DIMENSIONS


def read(path: str | os.PathLike[str]) -> tuple[Floats, Indices, dict[str, Indices]]:
    """The points, the elements, which may repeat, and the facets of each group that has any."""
    if not os.path.isfile(path):
        raise FileNotFoundError(f"there is no mesh file {os.fspath(path)!r}")
    file = Path(path)
    reader = gmsh.read
    if file.suffix.lower() != ".msh":
        with needs("mesh"):
            import meshio  # noqa: F401
        reader = other_formats.read
    try:
        points, blocks = reader(file)
    except (Exception, SystemExit) as error:
        cause = str(error) if isinstance(error, Exception) else ""
        if isinstance(error, MemoryError):
            cause = "it states a count or a node number too large for the memory"
        cause = cause or "it is empty, or is not in the format that its extension names"
        raise ValueError(
            f"cannot read {os.fspath(path)!r} as a mesh: {cause}; export it again, as a Gmsh "
            ".msh file"
        ) from None

    kinds = {block.kind for block in blocks} - {"vertex"}
    dimension = max((DIMENSIONS.get(kind, 0) for kind in kinds), default=0)
    if kinds - DIMENSIONS.keys() or dimension < 2:
        raise ValueError(
            f"the mesh has cells of type {sorted(kinds)}; only linear triangles and tetrahedra "
            "are supported"
        )
    if dimension == 2 and np.ptp(points[:, 2:], axis=0).any():
        raise ValueError("the mesh's triangles do not lie in a plane of constant z; flatten it")
    facets: dict[str, list[Indices]] = {}
    for block in blocks:
        if DIMENSIONS[block.kind] == dimension - 1:
            for name, chosen in block.groups.items():
                if len(rows := block.nodes[chosen]):
                    facets.setdefault(name, []).append(rows)
    return (
        points[:, :dimension],
        np.concatenate([block.nodes for block in blocks if DIMENSIONS[block.kind] == dimension]),
        {name: np.concatenate(parts) for name, parts in facets.items()},
    )
