"""Fills in the report's template."""

import platform
import shlex

import jinja2
import numpy as np

from .. import _core
from .._atomic import PathLike, write_text
from .._tables import Table
from .._version import __version__
from ..study.result import Study
from . import figures, words
from .maps import Maps


def write_report(study: Study, path: PathLike) -> None:
    """Writes one HTML page that needs no other file, and runs no script."""
    write_text(path, page(study, Maps(study)))


def page(study: Study, maps: Maps) -> str:
    context, fits = study.context, study.fits
    checked, first = fits[0].cross_validate(), next(iter(study.values()))
    goals = [
        {
            "answer": words.answer(study, name),
            "verdict": study.verdicts.get(name),
            "curves": figures.goal(study, name),
            "worst": figures.worst(study, maps, name) if name in maps.worst else None,
            "next": figures.next_wells(study, maps, name) if name in maps.next_wells else None,
            "next_table": words.next_wells(maps.next_wells.get(name), context.length_unit),
            "by_driver": finding._judge.evidence.driver is not None,
            "is_event": finding._judge.evidence.is_event,
            "is_lower": name in study.limits and study.limits[name].sign < 0,
        }
        for name, finding in study.items()
    ]
    case = next(iter(context.files), None)
    command = case and shlex.join(
        ["infobound", "run", "./" * case.startswith("-") + case, "--seed", str(study.seed)]
    )
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("infobound.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html").render(
        study=study,
        context=context,
        goals=goals,
        first=first,
        numbers=study._table(),
        measured=[
            words.amount(each, context.quantity_unit, 3)
            for each in np.exp(np.quantile(fits[0].values, [0, 0.5, 1])).tolist()
        ],
        count=fits[0].count,
        wells=figures.wells(study, maps),
        variograms=figures.variograms(fits, context.length_unit),
        fits=_numbered(fits._table()),
        nominal=fits[0]._table(),
        diagnostics=figures.diagnostics(checked),
        checks=[checked._table(), study.normality._table()],
        command=command,
        versions=f"infobound {__version__} ({_core.INSTRUCTION_SET}), "
        f"Python {platform.python_version()}, NumPy {np.__version__}",
    )


def _numbered(table: Table) -> Table:
    heading, *rows = table.rows
    return table._replace(
        rows=[heading, *([f"{k}. {row[0]}", *row[1:]] for k, row in enumerate(rows, 1))]
    )
