"""infobound demo, run and show."""

import argparse
import itertools
from pathlib import Path
from typing import Any

from ..study.result import Study
from ..study.storage import load_study, results
from .common import NOT_MET, add_running_options, command, show, show_json, tell
lazy from ..case import read_case
lazy from ..case.demo import write_demo
lazy from ..report.outputs import check_outputs, write_outputs


def add_to(commands: Any) -> None:
    demo = command(
        commands,
        "demo",
        _demo,
        "write an invented site's well file and case file, and assess it",
        "  infobound demo\n  infobound demo my-site",
    )
    demo.add_argument("folder", nargs="?", type=Path, help="a new folder (default: infobound-demo)")
    run = command(
        commands,
        "run",
        _run,
        "assess a case file, and write its report",
        "  infobound run case.toml\n  infobound run case.toml --out results --check\n\nThe case "
        'file that "infobound demo" writes is a commented template.',
    )
    run.add_argument("case", type=Path, help="a case file, in TOML")
    run.add_argument(
        "--out",
        type=Path,
        metavar="FOLDER",
        help="for the report and results (default: CASE-results, beside the case file)",
    )
    for each in (demo, run):
        add_running_options(each)
    saved = command(
        commands,
        "show",
        _show,
        "print a saved study again",
        "  infobound show case-results/results.json",
    )
    saved.add_argument("results", type=Path, help="the results.json of a run")
    for each in (run, saved):
        each.add_argument(
            "--check", action="store_true", help="exit with code 3 unless every limit is met"
        )


def _demo(options: argparse.Namespace) -> int:
    names = (Path("infobound-demo" + f"-{k}" * (k > 1)) for k in itertools.count(1))
    case = write_demo(options.folder or next(each for each in names if not each.exists()))
    tell(f"Wrote an invented site: {case} and {case.with_name('wells.csv')}")
    return _run(argparse.Namespace(**vars(options), case=case, out=None, check=False))


def _run(options: argparse.Namespace) -> int:
    case = read_case(options.case)
    if options.check and not case.limits:
        raise ValueError("--check needs a goal with a limit; add one to the case file")
    folder = options.out or options.case.with_name(f"{options.case.stem}-results")
    check_outputs(folder, case.files)
    if options.progress is not False:
        tell(f"Assessing {len(case.wells.rows):,} measurements on {case.flow.grid.cells:,} cells")
    study = case.assess(
        options.seed,
        threads=options.threads,
        progress=options.progress,
        executor=options.executor,
        checkpoint=options.checkpoint,
    )
    try:
        report, *others = write_outputs(study, folder, case.files)
    finally:
        code = _print(study, options)
    tell(f"\nThe report is {report}, beside {' and '.join(each.name for each in others)}")
    return code


def _show(options: argparse.Namespace) -> int:
    study = load_study(options.results)
    if options.check and not study.limits:
        raise ValueError("--check needs a goal with a limit, and this study has none")
    return _print(study, options)


def _print(study: Study, options: argparse.Namespace) -> int:
    if options.json:
        show_json("study", results(study))
    else:
        show(study)
    return NOT_MET if options.check and not all(study.verdicts.values()) else 0
