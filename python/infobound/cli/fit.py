"""infobound fit."""

import argparse
from dataclasses import asdict
from typing import Any

from .. import _checks
from ..fields.covariance import FAMILIES
from ..fitting.comparison import Comparison
from ..fitting.fit import fit
from ..fitting.measurements import Measurements
from ..fitting.model import ANISOTROPIES, TRENDS
from ..study import candidates, summary
from .common import (
    add_progress,
    add_table_options,
    command,
    show,
    show_json,
    table_options,
    tell,
    with_flags,
)
lazy from ..files.wells import read_wells

_EXAMPLES = """\
  infobound fit wells.csv
  infobound fit zone.dat --coordinates X Y --value Perm --missing=-999.9999
  infobound fit wells.xlsx --value "log K" --scale log10 --family matern --anisotropy rotated"""


def add_to(commands: Any) -> None:
    parser = command(
        commands,
        "fit",
        _fit,
        "fit Gaussian fields to the logarithms of the values in a well file",
        _EXAMPLES,
    )
    parser.add_argument("wells", help="a CSV, TSV, xlsx, GSLIB or .npy file; - is standard input")
    add = parser.add_argument
    add(
        "--coordinates",
        nargs="+",
        metavar="COLUMN",
        help="by name or number (default: those named like x, y and z)",
    )
    add("--value", metavar="COLUMN", help="default: the only other column of numbers")
    add("--scale", choices=["raw", "ln", "log10"], help="of the values (default: raw)")
    add(
        "--missing",
        action="append",
        default=[],
        metavar="CODE",
        help="leave out rows that hold this",
    )
    add("--censored", choices=["limit", "half"], help='take "<0.1" at its limit, or at half of it')
    add(
        "--family",
        nargs="+",
        choices=[name.replace(" ", "-") for name in FAMILIES],
        help="one covariance, or several to add (default: compare those that a study would)",
    )
    add(
        "--smoothness",
        type=lambda text: text if text == "fit" else float(text),
        metavar="NU",
        help='of a matern family: a number, or "fit"',
    )
    add("--anisotropy", choices=ANISOTROPIES, help="with --family (default: none)")
    add("--trend", choices=TRENDS, default="constant", help="default: constant")
    add("--threads", type=int, help="default: OMP_NUM_THREADS, or every core")
    add_progress(parser)
    add_table_options(parser)


def _fit(options: argparse.Namespace) -> None:
    if not options.family and (options.smoothness or options.anisotropy):
        raise ValueError("--smoothness and --anisotropy need --family")
    given = {name: getattr(options, name) for name in ("scale", "missing", "genuine", "censored")}
    try:
        wells = read_wells(
            options.wells, options.coordinates, options.value, **given, **table_options(options)
        )
    except ValueError as error:
        advice = " (use --coordinates and --value)" * (": name " in str(error))
        raise ValueError(with_flags(str(error)) + advice) from None
    for note in wells.notes:
        tell(note)
    if options.family:
        one = fit(
            wells.points,
            wells.log_values,
            [FAMILIES[name.replace("-", " ")] for name in options.family],
            smoothness=options.smoothness,
            anisotropy=options.anisotropy or False,
            trend=options.trend,
            restricted=True,
            threads=options.threads,
        )
        fits = Comparison([one])
    else:
        data = Measurements(wells.points, wells.log_values)
        fits = candidates.default_fits(
            data, options.trend, _checks.threads(options.threads), options.progress
        )
    best = fits[0]
    checked, normality = best.cross_validate(), best.normality()
    *coordinates, value = wells.columns
    if not options.json:
        show(
            f"The natural logarithm of {value!r}, over {', '.join(map(repr, coordinates))}; "
            "lengths are in the file's units"
        )
        for each in (best, *[fits] * (len(fits) > 1), checked, normality):
            show(f"\n{each}")
        return
    results = {
        "coordinates": coordinates,
        "value": value,
        "measurements": best.count,
        "fits": summary.fits(fits),
        "cross_validation": {"error": checked.error, "coverage": checked.coverage},
        "normality": asdict(normality),
        "notes": best.notes,
    }
    show_json("fit", results)
