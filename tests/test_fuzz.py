"""A damaged file is read to finite numbers, or is refused by a ValueError, and quickly."""

import json
import re
import time
import zipfile
from contextlib import suppress
from pathlib import Path

import meshio
import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import infobound as ib
from cases import write_case
from infobound import _core, files
from infobound.case import read_case, units
from infobound.dispatch import checkpoint

REFERENCE = Path(__file__).parent / "reference"
STUDY = json.loads((REFERENCE / "study-format-1.json").read_text())
CHECKPOINT = json.loads((REFERENCE / "checkpoint-format-1.json").read_text())
TABLE = "Site\nx;y;K\nm;m;m/d\n1,5;2;3\n4;5,5;<6\n7;8;9\n"
DECK = """DIMENS\n2 2 2 /\nDXV\n2*10 /\nDZ\n4*1 /\nTOPS\n4*100 /\nPERMX\n1 2 3 4 4*5 /
BOX\n1 2 1 1 1 2 /\nPORO\n4*0.2 /\nENDBOX\nCOPY\nPERMX PERMY /\n/\nMULTIPLY\n'PERMY' 100 /\n/\n"""
MESH = """$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$Nodes\n4\n1 0 0 0\n2 1 0 0\n3 1 1 0\n4 0 1 0
$EndNodes\n$Elements\n3\n1 1 2 1 1 1 4\n2 2 2 2 1 1 2 3\n3 2 2 2 1 1 3 4\n$EndElements\n"""
MESH_4 = """$MeshFormat\n4.1 0 8\n$EndMeshFormat\n$Entities\n0 1 0 0\n1 0 0 0 0 1 0 1 7 0
$EndEntities\n$Nodes\n1 3 1 3\n2 1 0 3\n1\n2\n3\n0 0 0\n1 0 0\n0 1 0\n$EndNodes
$Elements\n2 2 1 2\n1 1 1 1\n1 1 3\n2 1 2 1\n2 1 2 3\n$EndElements\n"""
WORDS = ["", "0", "-1", "1e308", "1e-320", "9" * 400, "nan", "0*5", "<1", "(m)", *"\"'/#,;\n\0é"]
VALUES = [None, True, 0, -1, 0.5, 1e308, 10**400, "", "x", "Infinity", [], {}, [0], [[]]]


@st.composite
def edits(draw, text):
    """The text with a few of its words or marks replaced."""
    parts = re.findall(r"[\w.]+|\W", text)
    for _ in range(draw(st.integers(1, 3))):
        parts[draw(st.integers(0, len(parts) - 1))] = draw(st.sampled_from(WORDS + parts))
    return "".join(parts)


def places(node):
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield (key,)
            yield from ((key, *rest) for rest in places(node[key]))


def replaced(node, place, value):
    if not place:
        return value
    node = node.copy()
    node[place[0]] = replaced(node[place[0]], place[1:], value)
    return node


def put(path, text):
    path.write_text(text, "utf-8")
    return path


def sealed(path, place, value):
    content = replaced(CHECKPOINT["content"], place, value)
    digest = checkpoint._digest(content)
    return put(path, json.dumps(CHECKPOINT | {"content": content, "sha256": digest}))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz")


@given(edits(TABLE))
def test_tables(folder, text):
    with suppress(ValueError):
        wells = files.read_wells(put(folder / "a.csv", text), censored="half")
        assert np.isfinite(wells.points).all()
        assert np.isfinite(wells.log_values).all()


@given(edits("1.5,2,3e1\n4,5,6\n"))
def test_the_quick_parser_agrees_with_python(text):
    if (found := _core.plain_columns(text, ",", 3, [2, 0])) is not None:
        rows = [line.split(",") for line in text.removesuffix("\n").split("\n")]
        for values, row in zip(found.reshape(-1, 2).tolist(), rows, strict=True):
            assert np.isnan(values).all() or values == [float(row[k]) for k in (2, 0)]


@given(edits(DECK))
def test_decks(folder, text):
    with suppress(ValueError):
        deck = files.read_eclipse(put(folder / "a.data", text))
        assert all(each.shape == deck.shape and not np.isinf(each).any() for each in deck.values())


@given(edits(MESH) | edits(MESH_4))
def test_meshes(folder, text):
    with suppress(ValueError):
        volumes = ib.Mesh.read(put(folder / "a.msh", text)).volumes
        assert np.all((volumes > 0) & (volumes < np.inf))


@given(edits("2.5e3 km^2/day"))
def test_amounts(text):
    with suppress(ValueError):
        assert np.isfinite(units.converted(text, "m2/s"))


@settings(max_examples=30)
@given(st.data())
def test_case_files(folder, data):
    path = write_case(folder)
    with suppress(ValueError):
        assert read_case(put(path, data.draw(edits(path.read_text())))).goals


@settings(max_examples=30)
@given(st.sampled_from(list(places({"state": STUDY["state"]}))), st.sampled_from(VALUES))
def test_saved_studies(folder, place, value):
    with suppress(ValueError):
        study = ib.load_study(put(folder / "a.json", json.dumps(replaced(STUDY, place, value))))
        assert all(name in str(study) and each.lower <= each.upper for name, each in study.items())


@given(st.sampled_from(list(places(CHECKPOINT["content"]))), st.sampled_from(VALUES))
def test_checkpoints(folder, place, value):
    with suppress(ValueError):
        for tally in ib.load_run(sealed(folder / "a.json", place, value)).values():
            found = ib.bound(tally, kl=0.1)
            assert found.lower <= found.upper


@pytest.mark.parametrize(
    ("place", "value"),
    [
        (("state", "goals"), {}),
        (("state", "limits"), {"other": {"at_most": 1}}),
        (("state", "notes"), [[]]),
        (("state", "goals", "mound", "groups", 0, "name"), 1.0),
        (("state", "goals", "mound", "groups", 0, "tails", 0), 2),
        (("state", "goals", "mound", "groups"), []),
        (("state", "goals", "mound", "nominal"), None),
        (("state", "goals", "mound", "support"), [1, 0]),
        (("state", "goals", "mound", "support", 0), 10**400),
        (("state", "goals", "mound", "budget", "kind"), "fixed"),
        (("context", "units"), "m"),
    ],
    ids=lambda each: str(each)[-24:],
)
def test_damage_to_a_study_is_found_on_opening(place, value, tmp_path):
    with pytest.raises(ValueError, match="is damaged"):
        ib.load_study(put(tmp_path / "a.json", json.dumps(replaced(STUDY, place, value))))


@pytest.mark.parametrize(
    ("place", "value"),
    [
        (("about",), None),
        (("about", "seed"), []),
        (("about", "set of goals"), 0.5),
        (("about", "set of goals", 0), []),
        (("about",), {"seed": 1}),
        (("entries", "run", "results"), []),
        (("entries", "run", "results", 0, "looks"), 0),
        (("entries", "run", "results", 0, "failed"), 1e308),
    ],
)
def test_damage_to_a_checkpoint_is_found_on_opening(place, value, tmp_path):
    with pytest.raises(ValueError, match="is damaged"):
        ib.load_run(sealed(tmp_path / "a.json", place, value))


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (files.read_wells, "(m),(m)\n" * 995 + "1,2\n" * 5, "coordinates"),
        (files.read_wells, "k\n#\n1\n2\n", "coordinates"),
        (files.read_wells, "x,y" + ",k" * 6000 + "\n1,1" + ",1" * 6000, "holds the value"),
        (lambda path: files.read_wells(path, scale="log10"), "x,k\n1,1e308\n", "too large"),
        (files.read_eclipse, DECK + "MULTIPLY\nPERMY 1e308 /\n/", "makes PERMY infinite"),
        (files.read_eclipse, DECK + "EQUALS\nPERMY '0*5' /\n/", "not a repeat"),
        (files.read_eclipse, f"INCLUDE\n{'a' * 400} /", "does not exist"),
    ],
    ids=["units", "hash", "wide", "logarithm", "overflow", "no repeats", "long name"],
)
def test_odd_files_are_refused_quickly(read, text, message, tmp_path):
    started = time.process_time()
    with pytest.raises(ValueError, match=message):
        read(put(tmp_path / "a.txt", text))
    assert time.process_time() - started < 3


@pytest.mark.parametrize(
    ("amount", "message"),
    [
        ("1" * 50_000 + ",", "not an amount"),
        ("1" + " " * 100_000 + "m\nm", "not an amount"),
        (10**400, "not finite"),
        ("1e308 km", "too large"),
        ("1 Ym^9 Ym^9 / m^9 / m^8", "too large"),
    ],
    ids=["digits", "blanks", "integer", "product", "power"],
)
def test_odd_amounts_are_refused_quickly(amount, message):
    started = time.process_time()
    with pytest.raises(ValueError, match=message):
        units.converted(amount, "m")
    assert time.process_time() - started < 3


def test_a_study_opens_with_its_whole_numbers_written_with_points(tmp_path):
    text = json.dumps(json.loads(json.dumps(STUDY), parse_int=float))
    found = ib.load_study(put(tmp_path / "a.json", text))
    assert found["mound"].count == STUDY["goals"]["mound"]["nominal_samples"]


def test_many_layers_are_filled_quickly(tmp_path):
    started = time.process_time()
    text = "DIMENS\n1 1 1000000 /\nDZ\n2 1* 3 /\nTOPS\n10 3* 50 /"
    deck = files.read_eclipse(put(tmp_path / "a.data", text))
    assert time.process_time() - started < 3
    assert deck["TOPS"][0, 0, :-7:-1].tolist() == [10, 12, 14, 17, 50, 53]
    assert deck["TOPS"][0, 0, 0] == 50 + 3 * (10**6 - 5)


def test_a_row_past_the_end_of_a_sheet_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(files.binary, "MOST_SHEET_ROWS", 5000)
    book = openpyxl.Workbook()
    for row in (["x", "k"], [1, 2], [3, 4]):
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    with (
        zipfile.ZipFile(tmp_path / "a.xlsx") as old,
        zipfile.ZipFile(tmp_path / "b.xlsx", "w") as new,
    ):
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b'<row r="3"', b'<row r="4000000000"'))
    with pytest.raises(ValueError, match="row past 5,000"):
        files.read_wells(tmp_path / "b.xlsx")


@pytest.mark.parametrize(
    ("suffix", "kept"), [("off", 20), ("tec", -20), ("mdpa", 130), ("node", 0)]
)
def test_a_mesh_that_is_cut_short_is_refused(suffix, kept, tmp_path):
    path, corners = tmp_path / f"a.{suffix}", np.vstack([np.zeros(3), np.eye(3)])
    kind, nodes = ("tetra", [0, 1, 2, 3]) if suffix == "node" else ("triangle", [0, 1, 2])
    meshio.write(path, meshio.Mesh(corners[: len(nodes)], [(kind, np.array([nodes] * 3))]))
    assert ib.Mesh.read(path).cells == 1
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(ValueError, match=r"cut short|a\.node is empty"):
        ib.Mesh.read(path)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ib.Grid((3, 3), (1e-200, 1e-200)), "another unit"),
        (lambda: ib.Grid((3, 3), (1e200, 1e200)), "another unit"),
        (lambda: ib.Mesh([[0, 0], [1e200, 0], [0, 1e200]], [[0, 1, 2]]), "at most 1e"),
        (lambda: ib.Mesh([[0, 0], [1e-320, 0], [0, 1e-320]], [[0, 1, 2]]), "degenerate"),
    ],
)
def test_lengths_whose_products_overflow_are_refused(make, message):
    with pytest.raises(ValueError, match=message):
        make()
