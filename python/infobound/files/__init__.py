"""Readers for the files that users have, and a writer for ParaView."""

lazy from .cells import read_cells
lazy from .eclipse import Deck, read_eclipse
lazy from .vtk import write_vtk
lazy from .wells import Wells, read_wells

__all__ = ["Deck", "Wells", "read_cells", "read_eclipse", "read_wells", "write_vtk"]
