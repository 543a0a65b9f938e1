"""Readers for the files that users have, and a writer for ParaView."""

from .cells import read_cells
from .eclipse import Deck, read_eclipse
from .vtk import write_vtk
from .wells import Wells, read_wells

__all__ = ["Deck", "Wells", "read_cells", "read_eclipse", "read_wells", "write_vtk"]
