"""infobound simulate and merge."""

import argparse
import math
from pathlib import Path
from typing import Any

from ..sampling.run import Run
from ..sampling.shards import merge
from .common import add_running_options, command, show, show_json
lazy from ..case import read_case

_EXAMPLES = """\
  infobound simulate case.toml --samples 1e8 --checkpoint run.json
  infobound simulate case.toml --samples 1e9 --shard 3/100 --checkpoint shard-3.json
  infobound bound run.json --kl 0.1"""


def add_to(commands: Any) -> None:
    parser = command(
        commands,
        "simulate",
        _simulate,
        "sample a case's nominal model alone, in constant memory",
        _EXAMPLES,
    )
    add = parser.add_argument
    add("case", type=Path, help="a case file, in TOML")
    add("--samples", type=float, required=True, metavar="N", help="in all, over every shard")
    add(
        "--shard",
        type=_shard,
        metavar="I/K",
        help="do only part I of K, counted from 0, into the checkpoint",
    )
    add("--precision", type=float, help="stop once each mean is known to within this")
    add("--time-limit", type=float, metavar="SECONDS", help="stop after this long")
    add_running_options(parser)
    joining = command(
        commands,
        "merge",
        _merge,
        "join the shards of a simulation",
        "  infobound merge shard-*.json --out run.json",
    )
    joining.add_argument("shards", type=Path, nargs="+", help="every one, in any order")
    joining.add_argument("--out", type=Path, metavar="FILE", help="a new file for the whole run")


def _shard(text: str) -> tuple[int, int]:
    index, _, count = text.partition("/")
    if not (index.isdigit() and count.isdigit()):
        raise argparse.ArgumentTypeError(f"write it as 3/100, not {text!r}")
    return int(index), int(count)


def _simulate(options: argparse.Namespace) -> None:
    names = "threads", "progress", "executor", "checkpoint", "shard", "precision", "time_limit"
    _print(
        read_case(options.case).simulate(
            options.samples, options.seed, **{name: getattr(options, name) for name in names}
        ),
        options,
    )


def _merge(options: argparse.Namespace) -> None:
    _print(merge(options.shards, options.out), options)


def _print(run: Run, options: argparse.Namespace) -> None:
    if not options.json:
        return show(run)
    goals = {
        name: {"mean": each.mean, "deviation": math.sqrt(each.variance), "support": each.support}
        for name, each in run.items()
    }
    show_json(
        "run",
        {"seed": run.seed, "samples": run.count, "stopped_by": run.stopped_by, "goals": goals},
    )
