"""The files that one run leaves."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from .._atomic import PathLike, replacing
from ..files.vtk import write_vtk
from ..study.result import Study
from ..study.storage import FORMAT, save_study
from .maps import Maps
from .page import page

# Each file, and a mark near its start.
_MARKS = {"report.html": 'content="infobound"', "results.json": FORMAT, "fields.vtu": "meshio"}
NAMES = tuple(_MARKS)


def check_outputs(folder: Path, inputs: Sequence[Path]) -> None:
    """Only an earlier run's results may be replaced."""
    if (
        nearest := next(each for each in (folder, *folder.absolute().parents) if each.exists())
    ).is_file():
        raise FileExistsError(f"{nearest} is a file; name a folder for the results")
    present = [folder / name for name in NAMES if (folder / name).exists()]
    for file in present:
        if any(file.samefile(each) for each in inputs):
            raise FileExistsError(
                f"{file} is one of the inputs; name another folder for the results"
            )
        if not (_is_ours(file) and _is_ours(folder / "results.json")):
            raise FileExistsError(
                f"{file} exists, and is not from an earlier run; "
                "name another folder for the results"
            )


def write_outputs(study: Study, folder: PathLike, inputs: Sequence[Path] = ()) -> list[Path]:
    """Writes report.html, results.json and fields.vtu. If one fails, none is written."""
    paths, maps = [Path(folder, name) for name in NAMES], Maps(study)
    check_outputs(Path(folder), inputs)
    text = page(study, maps)
    Path(folder).mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        report, results, fields = (stack.enter_context(replacing(each)) for each in paths)
        report.write_text(text, "utf-8")
        save_study(study, results)
        write_vtk(fields, maps.space, maps.named())
    return paths


def _is_ours(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return _MARKS[path.name].encode() in file.read(300)
