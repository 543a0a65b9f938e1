"""Text files, in whatever encoding they were saved."""

import io
import math
import os
import stat
import sys
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from typing import TextIO
lazy from pathlib import Path

from .. import _core, _memory
from .._extras import needs
lazy from .._atomic import PathLike

# Small blocks stay in the cache, and reuse one another's memory.
_BUFFER, _BLOCK = 2**20, 2**17
FEW_LINES, _MOST_IN_CELL = 12, 200
MOST_LINE = 2**24
STANDARD_INPUT = "-"
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


def size_of(path: PathLike) -> int:
    """In bytes. It refuses a path that is not a file's."""
    try:
        found = os.stat(path)
    except FileNotFoundError, NotADirectoryError:
        raise FileNotFoundError(f"{path} does not exist; check the path") from None
    if stat.S_ISDIR(found.st_mode):
        raise FileNotFoundError(f"{path} is a folder, not a file; check the path")
    return found.st_size


def existing(path: PathLike) -> Path:
    size_of(path)
    return Path(path)


@contextmanager
def opened(path: PathLike) -> Iterator[TextIO]:
    with needs("study"):
        from charset_normalizer import from_bytes

    piped = path == STANDARD_INPUT
    if not piped:
        size_of(path)
    with open(sys.stdin.fileno() if piped else path, "rb", _BUFFER, closefd=not piped) as raw:
        assert isinstance(raw, io.BufferedReader)
        sample = raw.peek()
        # It must not end inside a character, in any of the encodings.
        while len(sample) > _BUFFER - 400 and not sample[-1:].isascii():
            sample = sample[:-4]
        # These settings take the first encoding that fits the bytes. The usual ones also judge
        # whether the text looks like prose, which is slow, and which misleads on a table.
        guess = from_bytes(
            sample,
            steps=1,
            chunk_size=1,
            threshold=math.inf,
            cp_isolation=_ENCODINGS,
            preemptive_behaviour=False,
        ).best()
        if guess is None or "\0" in str(guess):
            raise ValueError(f"{path} is not a text file; save it as CSV in UTF-8, or as .xlsx")
        encoding = "utf_8_sig" if guess.encoding in ("utf_8", "ascii") else guess.encoding
        with io.TextIOWrapper(raw, encoding, errors="replace") as text:
            yield text


def read_text(path: PathLike, most_bytes: int) -> str:
    if (size := size_of(path)) > most_bytes:
        raise ValueError(
            f"{path} has {size:,} bytes, but such a file can have at most {most_bytes:,}"
        )
    _memory.require(4 * size, math.inf, f"reading {path}")
    with opened(path) as text:
        return text.read()


def blocks(path: PathLike) -> Generator[str]:
    """The text, some whole lines at a time. Long lines get a larger first block."""
    with opened(path) as text:
        block = text.read(_BLOCK)
        if len(_core.first_lines(block, FEW_LINES)) == _BLOCK:
            block += text.read(_BUFFER)
        while block:
            lines, quotes = [block], block.count('"') if '"' in block else 0
            # A quoted cell may span lines. A quotation mark that stays open is a stray one.
            while len(lines) == 1 or (quotes % 2 and lines[-1] and len(lines) < _MOST_IN_CELL):
                lines.append(text.readline(MOST_LINE))
                if len(lines[-1]) == MOST_LINE:
                    raise ValueError(
                        f"{path} has a line of over {MOST_LINE:,} characters; put each row on its "
                        "own line"
                    )
                quotes += lines[-1].count('"')
            yield "".join(lines)
            block = text.read(_BLOCK)
