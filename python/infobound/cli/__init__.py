"""The infobound command."""

import argparse
import atexit
import gc
import importlib
import io
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext

from .._version import __version__
from .common import FAILED, INTERRUPTED, MISTAKE, ranks, tell
lazy from ..sampling.program import SampleError

_MODULES = {
    "run": ("demo", "run", "show"),
    "fit": ("fit",),
    "bound": ("bound",),
    "cluster": ("simulate", "merge"),
}
_EPILOGUE = """\
Start with "infobound demo". Each command has its own --help.

exit codes: 0 done; 1 the computation failed; 2 a mistake in the input; 3 with --check, a limit is
not met or is undecided; 130 interrupted"""


def parser(command: str | None = None) -> argparse.ArgumentParser:
    """Given the name of a command, it loads no module that only the others need."""
    top = argparse.ArgumentParser(
        "infobound",
        description="How wrong can a prediction be, if its probabilistic model is wrong?",
        epilog=_EPILOGUE,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    top.add_argument("--version", action="version", version=f"infobound {__version__}")
    commands = top.add_subparsers(
        title="commands", prog="infobound", metavar="COMMAND", required=True
    )
    for module in [name for name, held in _MODULES.items() if command in held] or _MODULES:
        importlib.import_module(f".{module}", __name__).add_to(commands)
    return top


@contextmanager
def _sparing_the_collector() -> Iterator[None]:
    """Modules last as long as the process, so it is no use to search them for garbage, either as
    they load or at its end. That would take a fifth of a short command's time."""
    atexit.register(gc.freeze)
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        if was_enabled:
            gc.enable()


def main(arguments: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    owns_process = arguments is None
    arguments = sys.argv[1:] if arguments is None else arguments
    with _sparing_the_collector() if owns_process else nullcontext():
        options = parser(*arguments[:1]).parse_args(arguments)
    try:
        with ranks(wanted="checkpoint" in options) as (leads, options.executor):
            code = int(options.command(options) or 0) if leads else 0
        sys.stdout.flush()
        return code
    except KeyboardInterrupt:
        tell("infobound: interrupted")
        return INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return FAILED
    except (ValueError, TypeError, OSError, MemoryError, ModuleNotFoundError) as error:
        cause = str(error)
        if isinstance(error, OSError) and error.filename:
            cause = f"{error.filename}: {error.strerror}"
        tell(f"infobound: {cause}")
        mistakes = FileNotFoundError | FileExistsError | IsADirectoryError | ValueError | TypeError
        return (
            MISTAKE
            if isinstance(error, mistakes) and not isinstance(error, SampleError)
            else FAILED
        )
