"""What the commands share."""

import argparse
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from .._extras import needs
from .._version import __version__
lazy from .. import _json

FAILED, MISTAKE, NOT_MET, INTERRUPTED = 1, 2, 3, 130
_WORLD_SIZES = ("PMI_SIZE", "OMPI_COMM_WORLD_SIZE")
# The library's advice names its own arguments. These are the same ones as flags.
_AS_FLAGS = {
    r"\b(missing|genuine) = \[(.*?)\]": r"--\1=\2",
    r"\b(decimal|censored|scale|sheet) = ": r"--\1 ",
    r"support=\(low, high\)": "--support LOW HIGH",
    r"bound a quantile with .*Moments\(.*?\)": "or rely on quantiles (--quantile)",
    r"independent=True": "--independent",
}


def command(
    commands: Any, name: str, action: Callable[[Any], int | None], summary: str, examples: str
) -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = commands.add_parser(
        name,
        help=summary,
        description=summary[0].upper() + summary[1:] + ".",
        epilog="examples:\n" + examples,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    # Otherwise -1e-3 and -inf would be taken for flags.
    parser._negative_number_matcher = re.compile(r"-(\.?\d|inf$|[xyz]$)")
    parser.set_defaults(command=action)
    parser.add_argument("--json", action="store_true", help="print JSON in place of a table")
    return parser


def add_progress(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--progress",
        action=argparse.BooleanOptionalAction,
        help="show progress (default: on a terminal, for long work)",
    )


def add_running_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, help="in place of the case file's")
    parser.add_argument("--threads", type=int, help="default: OMP_NUM_THREADS, or every core")
    parser.add_argument(
        "--checkpoint", metavar="FILE", help="keep progress here; the same command resumes from it"
    )
    add_progress(parser)


def add_table_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading the file")
    group.add_argument("--sheet", help="of a workbook, by name or number")
    group.add_argument(
        "--decimal",
        choices=[".", ","],
        metavar="MARK",
        help="the decimal mark, . or , (default: found from the file)",
    )
    group.add_argument(
        "--separator",
        metavar="CHARACTER",
        type=lambda text: text.replace("\\t", "\t"),
        help="between cells (default: found from the file)",
    )
    group.add_argument(
        "--genuine",
        type=float,
        action="append",
        default=[],
        metavar="NUMBER",
        help="a real value that looks like a code for a missing one, as -999 does",
    )


@contextmanager
def ranks(*, wanted: bool) -> Iterator[tuple[bool, Any]]:
    """Whether this process leads, and its executor. Under MPI, the other ranks serve the first."""
    if not wanted or (
        max(int(os.environ.get(name, 1)) for name in _WORLD_SIZES) == 1
        and "PMIX_RANK" not in os.environ
    ):
        yield True, None
        return
    with needs("mpi"):
        from mpi4py import MPI
        from mpi4py.futures import MPICommExecutor

    with MPICommExecutor(MPI.COMM_WORLD) as executor:
        yield executor is not None, executor if MPI.COMM_WORLD.size > 1 else None


def table_options(options: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(options, name) for name in ("sheet", "decimal", "separator")}


def with_flags(text: str) -> str:
    for pattern, flag in _AS_FLAGS.items():
        text = re.sub(pattern, flag, text)
    return text


def show(text: object) -> None:
    print(_printable(text))


def tell(text: object) -> None:
    print(_printable(text), file=sys.stderr, flush=True)


def show_json(kind: str, results: dict[str, Any]) -> None:
    heading = {"format": f"infobound {kind}", "format_version": 1, "infobound": __version__}
    print(_json.dumps({**heading, **results}), end="")


def _printable(text: object) -> str:
    """A name from a file must not steer the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "?", str(text))
