"""Well files and columns of outputs, as people save them."""

import csv
import gzip
import io
import math
import re

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import infobound as ib
from infobound import _core
from infobound.files import numbers
from infobound.files.table import Table

ROWS = [
    (512345.678, 4178901.25, 12.5),
    (512400.0, 4178000.125, 0.003),
    (511999.9, 4179555.0, 1728.0),
    (512010.5, 4178123.75, 7.0),
]
HEADER = ("East m", "North m", "T m\N{SUPERSCRIPT TWO}/d")


def text(separator=",", header=HEADER, number=repr, rows=ROWS):
    lines = [separator.join(header)] * bool(header)
    return "\n".join([*lines, *(separator.join(map(number, row)) for row in rows)]) + "\n"


def comma(value):
    return repr(value).replace(".", ",")


def read(folder, content, *columns, name="wells.csv", **options):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return ib.files.read_wells(folder / name, *columns, **options)


def column(path, index=0):
    def refuse(cell, row, k):
        raise ValueError(table.complaint(cell, row, k))

    with Table(path) as table:
        chunks = list(table.chunks([index], refuse))
    return np.concatenate([each.values[:, 0] for each in chunks]), table


def assert_clean(wells):
    assert np.array_equal(wells.points, np.array(ROWS)[:, :2])
    assert np.array_equal(wells.log_values, np.log(np.array(ROWS)[:, 2]))


SAVED = {
    "clean": text(),
    "tabs": text("\t"),
    "semicolons": text(";"),
    "decimal commas": text(";", number=comma),
    "quoted decimal commas": text(number=lambda x: f'"{comma(x)}"'),
    "thousands": text(number=lambda x: f'"{x:,}"'),
    "grouped by spaces": text(
        ";", number=lambda x: f"{x:_}".replace("_", "\xa0").replace(".", ",")
    ),
    "blanks": text("   ", ("x", "y", "k")),
    "blanks and decimal commas": text(" ", ("x", "y", "k"), comma),
    "savetxt": "# " + text(" ", ("x", "y", "k"), "{:.18e}".format),
    "no header": text(header=()),
    "byte-order mark": text().encode("utf-8-sig"),
    "utf-16": text("\t").encode("utf-16"),
    "windows": text().replace("\n", "\r\n").encode("cp1252"),
    "old mac": text().replace("\n", "\r"),
    "title": "Pumping tests, 1998\n\n" + text(),
    "padded title": "Pumping tests;;\n2024;;\n;;\n" + text(";"),
    "declared separator": "sep=;\n" + text(";"),
    "empty rows": text().replace("\n", "\n\n,,\n"),
    "trailing separators": text().replace("\n", ",,\n"),
    "upper case": text().upper(),
    "row of units": "x,y,T\n" + text(header=("m", "m", "m2/d")),
    "names": text(header=("Well", *HEADER), number=str, rows=[("#7", *row) for row in ROWS]),
    "comments": text().replace("\n", "\n# checked\n"),
    "quoted": '"","x","y","k"\n'
    + "".join(f'"W, {k}",{x},"{y}",{v}\n' for k, (x, y, v) in enumerate(ROWS)),
    "note of two lines": text(
        header=(*HEADER, "Note"), number=str, rows=[(*row, '"dry,\n2 m"') for row in ROWS]
    ),
    "fortran": text(number=lambda x: f"{x:.17E}".replace("E", "D")),
    "gslib": "Site 4\n3\nX m   east\nY m   north\nT m2/d\n" + text(" ", ()),
}


@pytest.mark.parametrize("form", SAVED)
def test_every_way_of_saving_gives_the_same_wells(form, tmp_path):
    assert_clean(read(tmp_path, SAVED[form]))


def test_columns_by_name_start_or_number(tmp_path):
    for content in (SAVED["windows"], SAVED["upper case"], SAVED["gslib"].replace("X", "East")):
        assert_clean(read(tmp_path, content, ["east", 2], "T m2/d"))


def test_workbooks_and_arrays(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("Tests")
    for row in [["Survey", 2024], [], HEADER, ROWS[0], [], *ROWS[1:-1], list(map(comma, ROWS[-1]))]:
        sheet.append(row)
    book.save(tmp_path / "wells.xlsx")
    assert_clean(ib.files.read_wells(tmp_path / "wells.xlsx"))
    book.copy_worksheet(sheet)
    book.save(tmp_path / "wells.xlsx")
    assert_clean(ib.files.read_wells(tmp_path / "wells.xlsx", sheet="tests"))
    with pytest.raises(ValueError, match="several sheets"):
        ib.files.read_wells(tmp_path / "wells.xlsx")
    np.save(tmp_path / "wells.npy", np.asfortranarray(ROWS))
    assert_clean(ib.files.read_wells(tmp_path / "wells.npy"))


def test_a_pickle_is_never_opened(tmp_path):
    np.save(tmp_path / "wells.npy", np.array([{"a": 1}]), allow_pickle=True)
    with pytest.raises(ValueError, match="plain numbers"):
        ib.files.read_wells(tmp_path / "wells.npy")


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("-999", r"row 3 of 'T.*' is -999, which looks like a code.*missing = \[-999\]"),
        ("1e30", "looks like a code"),
        ("9999", r"genuine = \[9999\]"),
        ("0", "row 3 .* must be positive"),
        ("-2.5", "row 3 .* declare scale"),
        ("<0.1", "row 3 .* is censored.*declare censored"),
        ("NA", r"row 3 .*missing = \[\"NA\"\]"),
        ("", "row 3 .* is empty"),
        ("inf", "not a finite number"),
        ("1e999", "not a finite number"),
        ('"0,5"', "row 3 .* decimal mark"),
        ("0,5", "row 3 has 4 cells"),
        ('"5', "row 3 cannot be read"),
    ],
)
def test_a_doubtful_value_is_never_data(cell, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, text().replace("0.003", cell))


def test_declared_remedies(tmp_path):
    left = read(
        tmp_path, text().replace("0.003", "-999").replace("12.5", "n/a"), missing=[-999, "N/A"]
    )
    assert left.rows.tolist() == [4, 5]
    assert "2 of 4 rows" in left.notes[0]
    half = read(
        tmp_path, text().replace("0.003", "<0.006").replace("1728.0", "> 864"), censored="half"
    )
    assert np.exp(half.log_values) == pytest.approx([12.5, 0.003, 1728, 7])
    assert read(tmp_path, text().replace("0.003", "9999"), genuine=[9999]).log_values[
        1
    ] == math.log(9999)
    assert read(tmp_path, text(), scale="log10").log_values[3] == pytest.approx(math.log(1e7))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x;y;k\n1;2;1,234\n3;4;5,678\n", "could mean 1234 or 1.234"),
        ("x;y;k\n1;2;1.234\n3;4;5.678\n", "could mean 1.234 or 1234"),
        (text(number=comma), "commas both in numbers and between"),
        (text(header=("lon", "lat", "k")), "degrees"),
        (text(header=("x", "y", "log10 K")), "seems to hold logarithms"),
        (text(header=("a", "b", "c")), "name one to three columns"),
        ("x,y,a,b\n1,2,3,4\n", "name the column that holds the value"),
        ("id,x,y,k\n1,1,2,3\n2,4,5,6\nTotal,5,7,9\n", "row 4 is a summary"),
        ("id,x,y,k\nA,1,2,3\n#B,4,5,6\nC,5,7,9\n", "row 3 could be a comment"),
        ("x,y,Depth,T\n1,2,3,9 m2/d\n2,3,4,8 m2/d\n", "row 2 of 'T' is '9 m2/d'"),
        ("x,y,Depth\n1,2,3\n", "name the column that holds"),
        ("x,y,k\n1,oops,oops\n2,3,4\n5,6,7\n", "row 2 of 'y' is 'oops'"),
        ("x,y,k\n-,-,-\n2,3,4\n5,6,7\n", "row 2 of 'x' is '-'"),
        ("id,x,y,k\n1,1,2,3\n2,4,5,6\nStd Dev,5,7,9\n", "row 4 is a summary"),
        ('x;y;k;note\n1;2;3;"\n4;5;6;"dry"\n7;8;9;\n', "row 2 cannot be read"),
        ('x,y,k,a,b,c\n1,2,3,a,b,"c\n4,5,6,a,b,c\n', "row 2 cannot be read"),
        ('x, y, k, note\n1, 2, 3, "\n4, 5, 6, a\n7, 8, 9, "\n', "row 2 cannot be read"),
        ("x;y;k\n" + "1;2;3\n" * 60 + "1;2;2.500\n", "could mean 2.5 or 2500"),
        ("", "holds no numbers"),
        (gzip.compress(text().encode()), "not a text file"),
    ],
)
def test_an_unclear_file_names_its_cause(content, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, content)


def test_a_code_of_zero_spares_the_coordinates(tmp_path):
    found = read(tmp_path, "x,y,Depth,Well transmissivity\n0,1,5,2\n1,1,5,0\n", missing=[0])
    assert (found.rows.tolist(), found.log_values.tolist()) == ([2], [math.log(2)])
    with pytest.raises(ValueError, match="correct one of them"):
        read(tmp_path, text(header=("x", "y", "log10 T")), scale="ln")


def test_a_misspelt_column_gets_a_suggestion(tmp_path):
    with pytest.raises(ValueError, match="did you mean 'North m'"):
        read(tmp_path, text(), ["East m", "Nort m"])


def test_one_column(tmp_path):
    path = tmp_path / "out.csv"
    for content in ("peak head\n0,5\n2\n\n1,25\n", "0.5\n2\n1.25", "Run 7\nq\n0.5\n2\n1.25\n"):
        path.write_text(content)
        assert column(path)[0].tolist() == [0.5, 2, 1.25]
    path.write_text("q,\n0.5,\n2,\n")
    assert column(path)[1].names == ["q"]
    pd.Series([0.5, 2, 1.25]).to_csv(path)
    assert column(path, 1)[0].tolist() == [0.5, 2, 1.25]
    for content, message in {
        "0,5\n1,25\n": "one number or two",
        "q\nNaN\n1\n": "row 2",
        'q\n1\n""\n2\n': "row 3 of 'q' is empty",
    }.items():
        path.write_text(content)
        with pytest.raises(ValueError, match=message):
            column(path)


@pytest.mark.parametrize(("separator", "mark"), [(",", "."), (";", ","), (" ", "."), ("\t", ".")])
def test_a_long_file_is_read_exactly_and_a_late_fault_has_its_row(separator, mark, tmp_path):
    values, path = np.random.default_rng(0).lognormal(0, 9, 110_000), tmp_path / "out.csv"
    lines = [f"run{k}{separator}{x!r}".replace(".", mark) for k, x in enumerate(values.tolist())]
    path.write_text("\n".join([f"name{separator}q", *lines]))
    assert np.array_equal(column(path, 1)[0], values)
    lines[60_000] = f"run{separator}nan"
    path.write_text("\n".join([f"name{separator}q", *lines]))
    with pytest.raises(ValueError, match="row 60002 of 'q'"):
        column(path, 1)


@pytest.mark.parametrize(
    "word", ["Total", '"Sum"', " mean ", "grand total", "Avg.", "Count:", "variance", "Std Dev"]
)
@pytest.mark.parametrize("separator", ",\t")
def test_totals_are_found_in_the_middle_of_a_long_file(word, separator, tmp_path):
    rows = "W1,1,2,30\n" * 15_000
    with pytest.raises(ValueError, match="row 15002 is a summary"):
        read(tmp_path, f"id,x,y,k\n{rows}{word},5,7,9\n{rows}".replace(",", separator))


def test_a_matrix_whose_lines_are_longer_than_a_block(tmp_path):
    values = np.random.default_rng(0).random((3, 9000))
    np.savetxt(tmp_path / "a.csv", values, delimiter=",", header=",".join(["name" * 5] * 9000))
    assert np.array_equal(column(tmp_path / "a.csv", 8999)[0], values[:, -1])


@pytest.mark.parametrize(
    ("content", "names", "numeric", "last"),
    [
        ("Site\n\nname;k\n" + "W 1;2,5\n" * 60, ["name", "k"], [False, True], 2.5),
        ("name,k\n" + "W,2.5\n" * 60 + "7,2.5\n", ["name", "k"], [True, True], 2.5),
        ("x;k\n" + "1;2\n" * 900 + "1;2,5\n", ["x", "k"], [True, True], 2.5),
        ("x,k,\n" + "1.5,2,\n" * 60 + "1.5,2,3\n", ["x", "k", ""], [True] * 3, 2),
        ("0 1\n" + "1 2\n" * 15 + "1 2.5\n", ["0", "1"], [True, True], 2.5),
        ("0 1\n" + "1 2\n" * 15, ["", ""], [True, True], 2),
        ("Site\n\nsouth\n" + "117,49 0,5\n" * 60, ["", ""], [True, True], 0.5),
        ('"East\nm","K\nm/d"\n1,2\n', ["East m", "K m/d"], [True, True], 2),
    ],
    ids=[
        "names",
        "late number",
        "late comma",
        "late column",
        "counting",
        "not counting",
        "blanks",
        "wrapped header",
    ],
)
def test_every_row_of_the_head_bears_on_the_layout(content, names, numeric, last, tmp_path):
    (tmp_path / "a.csv").write_text(content)
    values, table = column(tmp_path / "a.csv", 1)
    assert (table.names, table.numeric, values[-1]) == (names, numeric, last)


@given(
    st.lists(st.lists(st.text('1.,; \t\n"x\xa0\u3000\xe9', max_size=4), max_size=3), max_size=4),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
)
def test_rows_are_read_as_the_csv_module_wrote_them(rows, separator, quoting):
    file, expected = io.StringIO(), []
    writer = csv.writer(file, delimiter=separator, quoting=quoting, lineterminator="\n")
    for row in rows:
        cells = [cell.strip() for cell in row]
        expected.append((file.getvalue().count("\n") + 1, cells * (any(cells) or row == [""])))
        writer.writerow(row)
    found = _core.Rows(file.getvalue(), separator, 1)
    assert list(map(found.row, range(len(found)))) == expected
    assert not found.unclosed


def test_every_blank_that_python_knows_is_trimmed():
    for letter in set(map(chr, range(1, 0x3100))) - set('\n",'):
        cell = f"{letter}{letter}1{letter}"
        assert _core.Rows(cell, ",", 1).row(0)[1] == [cell.strip()]


@given(
    st.lists(st.text('0123456789.e-+ ,\tx"', max_size=9), min_size=1, max_size=3),
    st.sampled_from(", \t"),
)
def test_the_quick_reader_agrees_with_the_careful_one_or_declines(lines, separator):
    content = "\n".join(lines) + "\n"
    if separator == " ":
        lines = [line.replace("\t", " ").strip() for line in lines]
    for width in (1, 2):
        quick = _core.plain_columns(content, separator, width, [width - 1])
        if quick is not None:
            rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
            for value, row in zip(quick, rows, strict=True):
                if not np.isnan(value):
                    assert (len(row), value) == (width, numbers.parse(row[-1].strip(), "."))


@given(st.text("0123456789.e-+ ,\t\n*", max_size=12))
def test_plain_numbers_agree_with_python_or_are_declined(content):
    if (quick := _core.plain_numbers(content)) is not None:
        assert quick.tolist() == list(map(float, content.split()))


PIECES = [*"0159.,eD-+ '\xa0\u2019\N{MINUS SIGN}", "000", "123", ",456", ".456", " 456"]


@given(st.lists(st.sampled_from(PIECES), max_size=6).map("".join), st.permutations(".,"))
def test_numbers_follow_their_grammar(cell, marks):
    mark, other = marks
    spelt = cell.replace("\N{MINUS SIGN}", "-").replace("D", "e")
    groupers = f"[{other} '\xa0\u2019]"
    whole = rf"\d+|[1-9]\d?\d?(?P<by>{groupers})\d{{3}}((?P=by)\d{{3}})*"
    fits = re.fullmatch(rf"[-+]?(({whole})([{mark}]\d*)?|[{mark}]\d+)(e[-+]?\d+)?", spelt)
    value = float(re.sub(groupers, "", spelt).replace(mark, ".")) if fits else math.inf
    assert numbers.parse(cell, mark) == (value if math.isfinite(value) else None)
    assert not fits or (_core.is_datum(cell) and _core.detection_limit(f"<= {cell}") == cell)


def test_what_stands_for_a_number():
    data = "NaN -Inf #N/A n.d. Failed #DIV/0! #NAME? ? *** TRUE \u22655 1e999"
    others = " - . e5 name nano #7 #! < <x 1e 1.2.3 x*"
    assert all(map(_core.is_datum, data.split()))
    assert not any(map(_core.is_datum, others.split(" ")))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("name", ["H\xf6he\u20ac", "\u20ac", "\xb5S\xa0\xb0C", "\u2019\xb0C"])
def test_a_name_keeps_its_letters(name, encoding, tmp_path):
    (tmp_path / "a.csv").write_text(f"{name},k\n" + "1.5,2\n" * 3, encoding)
    assert column(tmp_path / "a.csv")[1].names == [name, "k"]


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_any_double_is_read_back(value):
    assert numbers.parse(repr(value), ".") == numbers.parse(comma(value), ",") == value
    assert numbers.parse(f"{value:,}", ".") == value


@given(st.text('01.,; \t\n"#x<-', max_size=40))
def test_any_text_is_read_or_refused(tmp_path_factory, content):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_text(content)
    try:
        values = column(path)[0]
    except ValueError as error:
        message, values = str(error), np.zeros(1)
    else:
        message = str(path)
    assert np.isfinite(values).all()
    assert message.startswith(str(path))


def test_the_public_wells(data):
    dammam = ib.files.read_wells(data / "wells/dammam.csv")
    plain = np.loadtxt(data / "wells/dammam.csv", delimiter=",", skiprows=1)
    assert np.array_equal(
        np.column_stack([dammam.points, dammam.log_values]),
        np.column_stack([plain[:, :2], np.log(plain[:, 2])]),
    )
    borden = ib.files.read_wells(data / "wells/borden.csv")
    plain = np.loadtxt(data / "wells/borden.csv", delimiter=",", skiprows=1)
    assert np.array_equal(borden.points, plain[:, 1:4])
    assert np.array_equal(borden.log_values, np.log(plain[:, 4]))
    with pytest.raises(ValueError, match=r"row 12 of 'Perm md' is -999\.9999"):
        ib.files.read_wells(data / "wells/zone_a.dat")
    zone = ib.files.read_wells(data / "wells/zone_a.dat", missing=[-999.9999])
    logs = ib.files.read_wells(
        data / "wells/zone_a.dat", value="LogPerm", scale="log10", missing=[-999.9999]
    )
    assert zone.points.shape == (42, 2)
    assert zone.log_values == pytest.approx(logs.log_values, abs=1e-3)


@pytest.mark.parametrize("seed", range(4))
def test_cells_that_span_lines_are_never_cut_in_a_long_file(seed, tmp_path):
    rng = np.random.default_rng(seed)
    values = rng.uniform(1, 9, 12_000).round(4).tolist()
    notes = rng.choice(["ok", "restarted twice\nand then\nconverged"], len(values))
    with open(tmp_path / "runs.csv", "w", newline="") as file:
        csv.writer(file).writerows([("q", "note"), *zip(values, notes, strict=True)])
    with Table(tmp_path / "runs.csv") as table:
        found = [chunk.values[:, 0] for chunk in table.chunks([0], None)]
    assert np.concatenate(found).tolist() == values


ODD_ROWS = ["", ",,", "# note", "#7,1,2", "a,NA,2", "b,1", "c,1,2,3", "d,1 000,2", "Total,1,2"]


@given(
    st.lists(st.sampled_from(["w,1.5,2", "w,3,-4e1"] * 4 + ODD_ROWS), max_size=8),
    st.sampled_from([[1, 2], [2], [0, 1]]),
)
def test_odd_rows_among_plain_ones_are_read_as_they_are_alone(tmp_path_factory, rows, columns):
    path = tmp_path_factory.getbasetemp() / "odd.csv"
    path.write_text("name,x,y\n" + "v,0.5,1\n" * 20 + "\n".join(rows))

    def outcome(kind):
        try:
            with kind(path) as table:
                chunks = list(table.chunks(columns, lambda cell, row, k: -row - len(cell) / 100))
        except ValueError as error:
            return str(error)
        return [np.concatenate(each).tolist() for each in zip(*chunks, strict=True)], table.notes

    class Careful(Table):
        def _plain(self, lines, columns):
            return None

    assert outcome(Table) == outcome(Careful)


@pytest.mark.parametrize("encoding", ["utf_8", "utf_16"])
@pytest.mark.parametrize("offset", range(4))
def test_a_long_file_keeps_its_encoding_wherever_its_characters_fall(tmp_path, encoding, offset):
    name = "m\xb2" + "x" * offset
    rows = f"{name},well\n" + "\N{MINUS SIGN}2,\U0001f4a7\U0001f4a7\U0001f4a7\n" * 60_000
    (tmp_path / "long.csv").write_text(rows, encoding)
    values, table = column(tmp_path / "long.csv")
    assert (table.names[0], set(values), len(values)) == (name, {-2}, 60_000)
