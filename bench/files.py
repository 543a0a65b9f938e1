"""Reading files, against pandas, NumPy and meshio, none of which has to find a file's layout."""

import timing  # isort: skip

import os
import tempfile
from pathlib import Path

import meshio
import numpy as np
import pandas as pd
import skfem

import infobound as ib
from infobound.files.table import Table


def read_column():
    with Table(Path("outputs.csv")) as table:
        for _ in table.chunks([0], None):
            pass


def tables():
    timing.heading("tables")
    for rows, form in (
        (200, "%.6f"),
        (10**4, "%.6f"),
        (10**5, "%.6f"),
        (10**7, "%.6f"),
        (10**7, "%.17g"),
    ):
        values = np.random.default_rng(0).beta(2, 5, min(rows, 10**6))
        Path("outputs.csv").write_text(
            "value\n" + "".join(form % x + "\n" for x in values) * max(rows // 10**6, 1)
        )
        timing.race(
            f"one column, {rows:,} rows of {form}",
            read_column,
            pandas=lambda: pd.read_csv("outputs.csv"),
            NumPy=lambda: np.loadtxt("outputs.csv", skiprows=1),
        )
    for rows in (80, 20_000):
        wells = pd.DataFrame(
            np.random.default_rng(0).uniform(200, 900, (rows, 3)).round(3), columns=["x", "y", "k"]
        )
        wells.insert(0, "name", [f"W{k}" for k in range(rows)])
        wells.to_csv("wells.csv", index=False)
        wells.to_excel("wells.xlsx", index=False)
        timing.race(
            f"{rows:,} wells, as text",
            lambda: ib.files.read_wells("wells.csv"),
            pandas=lambda: pd.read_csv("wells.csv"),
        )
        timing.race(
            f"{rows:,} wells, as a workbook",
            lambda: ib.files.read_wells("wells.xlsx"),
            pandas=lambda: pd.read_excel("wells.xlsx"),
        )


def cells():
    timing.heading("values for cells")
    for shape in ((20, 10, 3), (100, 100, 50)):
        values = np.random.default_rng(0).lognormal(3, 1, shape)
        with open("cells.grdecl", "w") as file:
            np.savetxt(file, values.reshape(-1, 5), "%.5f", header="PERMX", footer="/", comments="")
        np.savetxt("cells.gslib", values.ravel(), "%.5f", header="title\n1\nk", comments="")
        timing.race(
            f"Eclipse, {values.size:,}",
            lambda shape=shape: ib.files.read_cells("cells.grdecl", shape),
            NumPy=lambda: np.loadtxt("cells.grdecl", skiprows=1, comments="/"),
        )
        timing.race(
            f"GSLIB, {values.size:,}",
            lambda shape=shape: ib.files.read_cells("cells.gslib", shape),
            NumPy=lambda: np.loadtxt("cells.gslib", skiprows=3),
            pandas=lambda: pd.read_csv("cells.gslib", skiprows=2),
        )


def meshes():
    timing.heading("meshes")
    for refinements in (3, 7):
        disc = skfem.MeshTri.init_circle(refinements)
        points, triangles = disc.p.T.copy(), disc.t.T.copy()
        tags = {
            name: [np.ones(len(triangles), int)] for name in ("gmsh:physical", "gmsh:geometrical")
        }
        meshio.write(
            "disc.msh",
            meshio.Mesh(points, [("triangle", triangles)], cell_data=tags),
            "gmsh22",
            binary=False,
        )
        timing.race(
            f"Gmsh, {len(triangles):,} triangles",
            lambda: ib.Mesh.read("disc.msh"),
            scikit_fem=lambda: skfem.Mesh.load_gmsh("disc.msh"),
        )
        timing.race(
            f"finding a boundary, {len(triangles):,} triangles",
            lambda p=points, t=triangles: ib.Mesh(p, t, {"west": lambda x: x[:, 0] < -0.8}),
            scikit_fem=lambda p=points, t=triangles: skfem.MeshTri(
                p.T.copy(), t.T.copy()
            ).with_boundaries({"west": lambda x: x[0] < -0.8}),
        )


if __name__ == "__main__":
    import skfem

    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        timing.run(tables, cells, meshes)
