"""Files with a value for each cell."""

from xml.etree import ElementTree

import meshio
import numpy as np
import pytest

import infobound as ib
from helpers import box_mesh

read_cells, read_eclipse = ib.files.read_cells, ib.files.read_eclipse
FIELD = np.arange(1.0, 25).reshape(4, 3, 2)
START = """RUNSPEC
TITLE
 END / of 'days
DIMENS
 2 2 2 /
TABDIMS
 2* 5 /
GRID
PERMX
 1 2 3 4 4*10 / top first
"""


def deck(folder, rest, start=START):
    (folder / "CASE.DATA").write_text(start + rest)
    return read_eclipse(folder / "CASE.DATA")


def in_file_order(array):
    return array[..., ::-1].ravel("F").tolist()


def test_a_matrix_must_say_how_it_lies(tmp_path):
    path, plan = tmp_path / "k.csv", FIELD[..., 0]
    np.savetxt(path, plan.T[::-1], "%g", ";")
    assert np.array_equal(read_cells(path, (4, 3), axes=["-y", "x"]), plan)
    with pytest.raises(ValueError, match="looks like a map"):
        read_cells(path, (4, 3))
    with pytest.raises(ValueError, match=r"shape \(3, 4\), but the grid has \(4, 3\)"):
        read_cells(path, (4, 3), axes=["x", "y"])


def test_arrays_layers_and_realisations(tmp_path):
    np.save(tmp_path / "k.npy", FIELD)
    np.savez(tmp_path / "k.npz", kx=FIELD.T, kz=FIELD)
    assert np.array_equal(read_cells(tmp_path / "k.npy", (4, 3), layer=2), FIELD[..., 1])
    assert np.array_equal(read_cells(tmp_path / "k.npy", (3, 2), several=True), FIELD)
    assert np.array_equal(read_cells(tmp_path / "k.npz", FIELD.shape, "kx", axes="zyx"), FIELD)
    with pytest.raises(ValueError, match="'kx', 'kz'"):
        read_cells(tmp_path / "k.npz", FIELD.shape)


def test_gslib_runs_fastest_along_x(tmp_path):
    path = tmp_path / "sgsim.out"
    path.write_text("SGSIM\n1 4 3 1\nvalue\n" + "\n".join(map(str, FIELD.ravel("F"))))
    assert np.array_equal(read_cells(path, FIELD.shape), FIELD)
    assert np.array_equal(read_cells(path, (4, 3), several=True), np.moveaxis(FIELD, 2, 0))
    assert np.array_equal(read_cells(path, (4, 3), layer=2), FIELD[..., 1])
    path.write_text(path.read_text().replace("\n24.0", "\n-999"))
    with pytest.raises(ValueError, match="looks like a code"):
        read_cells(path, FIELD.shape)
    assert np.isnan(read_cells(path, FIELD.shape, missing=[-999])[-1, -1, -1])


@pytest.mark.parametrize(
    ("rest", "expected"),
    [
        ("PROPS\nSWOF\n", [1, 2, 3, 4, 10, 10, 10, 10]),
        (
            "multiply -- halve\n 'permx' 0.5 1 1 1 2 1 1 /\n PERMX 4 /\n/\n",
            [2, 2, 6, 4, 10, 10, 10, 10],
        ),
        (
            "BOX\n 2 2 1 2 2 2 /\nPERMX\n 7 1* /\nADD\n PERMX 1D0 /\n/\nENDBOX\n",
            [1, 2, 3, 4, 10, 8, 10, 11],
        ),
        ("EQUALS\n PERMY 5 /\n PERMY 6 4* 2 2 /\n/\nCOPY\n PERMY PERMX /\n/\n", [5] * 4 + [6] * 4),
        ("MINVALUE\n PERMX 2 /\n/\nMAXVALUE\n PERMX 3 /\n/\n", [2, 2, 3, 3, 3, 3, 3, 3]),
        ("SKIP\nPERMX\n 8*0 /\nENDSKIP\nINCLUDE\n 'sub dir/more.inc' /\n", [9] * 8),
    ],
)
def test_eclipse_keywords_are_applied(rest, expected, tmp_path):
    (tmp_path / "sub dir").mkdir()
    (tmp_path / "sub dir/more.inc").write_text("PERMX\r\n8*9/")
    assert in_file_order(deck(tmp_path, rest)["permx"]) == expected


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ("MULTX\n 8*0.1 /\n", "line 11: the keyword MULTX may change"),
        ("OPERATE\n PERMX 6* MULTA PORO 1 2 /\n/\n", "OPERATE may change"),
        ("EDIT\nMULTIPLY\n TRANX 2 /\n/\n", "acts on TRANX"),
        ("COPY\n PERMY PERMZ /\n/\n", "before it has values"),
        ("PORO\n 7*0.2 /\n", "has 7 values, but needs 8"),
        ("PORO\n 9999999999*0.2 /\n", "room for only 8"),
        ("PORO\n 8*0,2 /\n", "decimal point"),
        ("PORO\n 8*0.2\n", "cut short"),
        ("ADD\n PERMX 1 1 3 /\n/\n", "does not lie within"),
        ("INCLUDE\n CASE.DATA /\n", "includes itself"),
        ("INCLUDE\n gone.inc /\n", "does not exist"),
    ],
)
def test_eclipse_keywords_are_never_skipped(rest, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        deck(tmp_path, rest)


def test_a_decks_grid_and_its_thinned_and_inactive_cells(tmp_path):
    found = deck(
        tmp_path,
        "DXV\n 2*5 /\nDY\n 4*3 /\nDZ\n 8*2 /\nTOPS\n 4*100 /\nNTG\n 8*0.5 /\nACTNUM\n 0 7*1 /\n",
    )
    assert found.grid == ib.Grid((2, 2, 2), (10, 6, 4), (0, 0, -104))
    assert in_file_order(found["TOPS"]) == [100] * 4 + [102] * 4
    top = read_cells(tmp_path / "CASE.DATA", (2, 2), layer=1)
    assert np.array_equal(top, [[np.nan, 1.5], [1, 2]], equal_nan=True)


def plain_numbers(path, keyword, count):
    lines = [line for line in path.read_text().splitlines() if not line.lstrip().startswith("--")]
    words = " ".join(lines).split()
    return [float(word.rstrip("/")) for word in words[words.index(keyword) + 1 :][:count]]


def test_the_public_decks(data):
    model = read_eclipse(data / "eclipse/SPE10_MODEL1.DATA")
    included = data / "eclipse/PERM_SPE10MODEL1.INC"
    assert in_file_order(model["PERMZ"]) == plain_numbers(included, "PERMZ", 2000)
    assert (model.grid.size, model.length_unit) == ((2500, 25, 50), "ft")
    assert np.array_equal(read_cells(included, (100, 1, 20)), model["PERMX"])
    assert np.array_equal(read_cells(included, (100, 1), layer=2), model["PERMX"][..., -2])
    spe9 = read_eclipse(data / "eclipse/spe9/SPE9.DATA")
    assert in_file_order(spe9["PERMY"]) == plain_numbers(
        data / "eclipse/spe9/PERMVALUES.DATA", "PERMX", 9000
    )
    assert np.array_equal(spe9["PERMZ"], 0.01 * spe9["PERMX"])
    tops = read_eclipse(data / "eclipse/spe9/TOPSVALUES.DATA", spe9.shape)["TOPS"]
    assert np.array_equal(spe9["TOPS"][..., -2], tops[..., -1] + 20)
    with pytest.raises(ValueError, match="not equal, level boxes"):
        _ = spe9.grid


@pytest.mark.slow
def test_spe10_in_every_layout(data, tmp_path):
    with np.load(data / "spe10/model2.npz") as model:
        kx, kz = model["kx"].astype(float), model["kz"].astype(float)
    top = read_cells(data / "spe10/kx_layer01.txt", (60, 220), axes=["y", "x"])
    assert top == pytest.approx(
        read_cells(data / "spe10/model2.npz", (60, 220), "kx", layer=1), rel=1e-6
    )
    numbers = np.concatenate([each.ravel("F") for each in (kx, kx, kz)])
    np.savetxt(tmp_path / "spe_perm.dat", numbers.reshape(-1, 6), "%.9g", "\t")
    assert np.allclose(
        read_cells(tmp_path / "spe_perm.dat", kz.shape, "kz")[..., ::-1], kz, 1e-8, 0
    )
    assert np.allclose(read_cells(tmp_path / "spe_perm.dat", (60, 220), layer=1), top, 1e-6, 0)


@pytest.mark.parametrize(
    "space",
    [
        ib.Grid(5),
        ib.Grid((4, 3), (1.0, 2.0), (712345.678, 3.2e6)),
        ib.Grid((2, 3, 4)),
        box_mesh(2, 2)[1],
    ],
)
def test_vtk_cells_lie_where_their_values_do(space, tmp_path):
    name, path = '<script>"=1+1 & \N{GREEK SMALL LETTER MU}', tmp_path / "fields.vtu"
    weights = [1.0, 10.0, 100.0][: space.dimension]
    ib.files.write_vtk(path, space, {name: (space.centres @ weights).reshape(space.shape)})
    assert not list(ElementTree.parse(path).iter("script"))
    found = meshio.read(path)
    centres = found.points[found.cells[0].data].mean(axis=1)[:, : space.dimension]
    assert found.cell_data[name][0] == pytest.approx(centres @ weights, rel=1e-14)
    assert list(tmp_path.iterdir()) == [path]
