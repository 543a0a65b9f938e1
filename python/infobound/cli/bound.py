"""infobound bound."""

import argparse
import math
from typing import Any

from .. import _checks, _tables
from .._pacing import bar
from ..bounds import wording
from ..bounds.bound import bound
from ..bounds.result import Bound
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
lazy from ..files.outputs import read_outputs
lazy from ..files.table import Table
lazy from ..sampling.shards import load_run

_EXAMPLES = """\
  infobound bound outputs.csv --kl 0.1
  infobound bound outputs.csv --kl 0.01 0.1 --column dose --support 0 50 --above 20
  simulator | infobound bound - --kl 0.1 --quantile 0.99

Each row is one independent run of the nominal model. A file of any length takes constant memory."""
_USUAL_LEVELS = [0.05, 0.5, 0.95]


def add_to(commands: Any) -> None:
    parser = command(
        commands,
        "bound",
        _bound,
        "bound any simulator's outputs over every model within a budget",
        _EXAMPLES,
    )
    add = parser.add_argument
    add(
        "outputs",
        help="a CSV, TSV, xlsx, GSLIB, .npy or checkpoint (.json) file; - is standard input",
    )
    budget = parser.add_mutually_exclusive_group(required=True).add_argument
    budget(
        "--kl",
        type=float,
        nargs="+",
        metavar="BUDGET",
        help="of relative entropy; a shift of one standard deviation in a Gaussian input is 0.5",
    )
    budget("--chi-squared", type=float, nargs="+", metavar="BUDGET", help="in place of --kl")
    budget(
        "--renyi", type=float, nargs="+", metavar="BUDGET", help="in place of --kl, with --order"
    )
    add("--order", type=float, help="of the Renyi divergence")
    add(
        "--column",
        nargs="+",
        action="extend",
        help="by name or number (default: every column of numbers)",
    )
    add(
        "--support",
        type=float,
        nargs=2,
        metavar=("LOW", "HIGH"),
        help="limits that the output can never pass, or -inf and inf; a mean needs them",
    )
    add(
        "--quantile",
        type=float,
        nargs="+",
        metavar="LEVEL",
        help="bound these too (default: 0.05, 0.5 and 0.95, if the mean has no bound)",
    )
    add("--above", type=float, metavar="VALUE", help="bound the probability of being above this")
    add("--below", type=float, metavar="VALUE", help="or below this, or between the two")
    add("--weights", metavar="COLUMN", help="of the samples, as from importance sampling")
    add("--confidence", type=float, default=0.95, help="for the sampling error (default: 0.95)")
    add(
        "--independent",
        action="store_true",
        help="the rows are independent, though they may be sorted",
    )
    add_progress(parser)
    add_table_options(parser)


def _bound(options: argparse.Namespace) -> None:
    support = _checks.support(options.support)
    # A mistake in the options shows before a long file is read. Values at the support's end
    # would count as an event, whose limits need SciPy, which is slow to load.
    middle = support[0] / 2 + support[1] / 2
    trial = middle if math.isfinite(middle) else min(max(0.0, support[0]), support[1])
    _numbers([trial] * 2, None, options)
    try:
        goals, weights, passed = _read(options, support)
    except ValueError as error:
        raise ValueError(with_flags(str(error))) from None
    found = {name: _numbers(law, weights, options) for name, law in goals.items()}
    first = next(iter(found.values()))[0]
    if options.json:
        columns = {
            name: [row for each in bounds for row in _records(each)]
            for name, bounds in found.items()
        }
        show_json(
            "bound",
            {
                "divergence": first.divergence,
                "confidence": first.confidence,
                "samples": first.count,
                "columns": columns,
                "notes": passed,
            },
        )
        return
    rows = [["", first.divergence, *wording.ROW_HEADING]]
    notes: dict[str, dict[str, None]] = {}
    for name, bounds in found.items():
        for each in bounds:
            rows += [
                [f"{name}: {_subject(each, options)}", f"{case.stated:.4g}", *wording.row(case)]
                for case in each._cases
            ]
            for note in each.notes:
                notes.setdefault(with_flags(note), {})[f"{name}: {each.subject}"] = None
    bases = {wording.basis(each[0]._source(), first.confidence) for each in found.values()}
    title = f"Bounds over every model within the budget\n({'; '.join(sorted(bases))})"
    show(
        _tables.Table(
            title,
            rows,
            [*passed, *(f"{', '.join(names)}. {note}" for note, names in notes.items())],
            whole=True,
        ).text()
    )


def _read(
    options: argparse.Namespace, support: _checks.Interval
) -> tuple[dict[str, Any], Any, list[str]]:
    if options.outputs.lower().endswith(".json"):
        if options.weights:
            raise ValueError("a saved run has no weights")
        run = load_run(options.outputs)
        return (
            {_checks.choice(name, "goal", run): run[name] for name in options.column or run},
            None,
            [],
        )

    with (
        Table(options.outputs, **table_options(options)) as table,
        bar(options.progress, "rows") as advance,
    ):
        weighted = [] if options.weights is None else [table.column(options.weights)]
        columns = (
            list(dict.fromkeys(map(table.column, options.column)))
            if options.column
            else _numeric(table, weighted)
        )
        supports = [support] * len(columns) + [(0.0, math.inf)] * len(weighted)
        laws = read_outputs(
            table,
            columns + weighted,
            supports,
            options.genuine,
            whole=bool(weighted),
            independent=options.independent,
            advance=advance,
        )
    labels = [table.label(k) for k in columns]
    names = [
        name + f" (column {k + 1})" * (labels.count(name) > 1)
        for name, k in zip(labels, columns, strict=True)
    ]
    return dict(zip(names, laws, strict=False)), laws[-1] if weighted else None, table.notes


def _numeric(table: Table, taken: list[int]) -> list[int]:
    """A first column without a name, beside named ones, only counts the rows."""
    index = [0] * (not table.names[0] and any(table.names))
    found = [k for k, numeric in enumerate(table.numeric) if numeric and k not in taken + index]
    if words := [k for k, numeric in enumerate(table.numeric) if not numeric and table.names[k]]:
        tell(f"These columns hold no numbers, and were passed over: {table.listed(words)}")
    if not found:
        raise ValueError(f"{table.path} has no column of outputs; name one with --column")
    return found


def _numbers(law: Any, weights: Any, options: argparse.Namespace) -> list[Bound]:
    shared = {
        name: getattr(options, name)
        for name in ("support", "confidence", "chi_squared", "renyi", "order", "independent")
    }
    mean: Bound = bound(law, options.kl, weights=weights, **shared)
    asked = options.above is not None or options.below is not None
    usual = _USUAL_LEVELS * (not asked and math.isinf(mean.support[1] - mean.support[0]))
    found = [mean, *map(mean.quantile, options.quantile or usual)]
    return found + ([mean.probability(above=options.above, below=options.below)] if asked else [])


def _subject(found: Bound, options: argparse.Namespace) -> str:
    if found.subject != "probability" or found._source().root() is found._source():
        return found.subject
    sides = (
        f"{side} {value:g}"
        for side in ("above", "below")
        if (value := getattr(options, side)) is not None
    )
    return f"P({' and '.join(sides)})"


def _records(found: Bound) -> list[dict[str, Any]]:
    names = "subject", "budget", "lower", "nominal", "upper", "estimate", "approximate"
    each = [found[k] for k in range(len(found.budget))]
    return [
        {**{name: getattr(one, name) for name in names}, "notes": list(map(with_flags, one.notes))}
        for one in each
    ]
