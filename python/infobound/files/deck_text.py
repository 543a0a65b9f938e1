"""The syntax of an Eclipse deck: keywords, records, comments, repeats and included files."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .. import _core
from .._checks import Floats
from . import numbers, text

MOST_DEPTH, MOST_FILES, MOST_BYTES = 20, 1000, 2**32
_COMMENT = re.compile(r"""('[^'\n]*'|"[^"\n]*")|--[^\n]*""")
_WORD = re.compile(r"\s*(\S+)")
_KEYWORD = re.compile(r"[A-Za-z][\w+-]*")
_RECORD = re.compile(r"""((?:[^/'"]++|'[^'\n]*+'|"[^"\n]*+")*+)/[^\n]*""")
_ITEM = re.compile(r"""'([^']*)'|"([^"]*)"|(\S+)""")
_INCLUDED = re.compile(r"""\s*(?:'([^'\n]*)'|"([^"\n]*)"|(\S*[^\s/]))\s*/[^\n]*""")
# After a comment or an empty line, a lone word is the next keyword.
_TITLE = re.compile(r"[^\n]*\n(?: *\S[^\n]*|\s*\S+[ \t]+\S[^\n]*)?")
_LINE = re.compile(r"[^\n]*\n?")


@dataclass
class _File:
    path: Path
    text: str
    at: int = 0
    keyword_at: int = 0


class Keywords:
    """Reads on through a deck and the files that it includes."""

    def __init__(self, path: Path) -> None:
        self.files: list[Path] = []
        self._open: list[_File] = []
        self._include(path)

    @property
    def place(self) -> str:
        """Of the latest keyword."""
        file = self._open[-1]
        line = file.text.count("\n", 0, file.keyword_at) + 1
        return f"{file.path}, line {line}"

    def next(self, *, skipping_data: bool) -> str | None:
        while True:
            file = self._open[-1]
            if not (match := self._take(_WORD)):
                if len(self._open) == 1:
                    return None
                self._open.pop()
                continue
            word, file.keyword_at = match[1].upper(), match.start(1)
            if word == "INCLUDE":
                self._follow()
            elif word == "TITLE":
                self._take(_TITLE)
            elif word == "SKIP":
                self._take(re.compile(r"(?is).*?(\bENDSKIP\b|\Z)"))
            elif word == "ENDINC":
                file.at = len(file.text)
            elif _KEYWORD.fullmatch(word):
                return word
            elif skipping_data or word.startswith("/"):
                self._take(_LINE)
            else:
                raise ValueError(
                    f"a keyword should come here, not {match[1][:30]!r}; is there a stray / above?"
                )

    def record(self) -> str:
        """The text up to the next slash. The rest of that line is a comment."""
        file = self._open[-1]
        # The pattern is slow, so it starts at the first character that could matter.
        start, slash = file.at, max(file.text.find("/", file.at), file.at)
        quotes = (file.text.find(each, start, slash) for each in "'\"")
        file.at = min((at for at in quotes if at >= 0), default=slash)
        if not (match := self._take(_RECORD)):
            raise ValueError("this keyword's data do not end with a /; the file may be cut short")
        return file.text[start : match.end(1)]

    def items(self, count: int) -> list[str | None]:
        """A record of up to `count` items, with None for each one that takes its default."""
        found: list[str | None] = []
        for single, double, bare in _ITEM.findall(self.record()):
            repeat = re.fullmatch(r"(\d{1,9})\*(.*)", bare)
            times = min(int(repeat[1]), count + 1) if repeat else 1
            found += [(repeat[2] if repeat else single or double or bare).strip() or None] * times
            if len(found) > count:
                raise ValueError(f"a record here has at most {count} items; is a / missing?")
        return found + [None] * (count - len(found))

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        file = self._open[-1]
        if match := pattern.match(file.text, file.at):
            file.at = match.end()
        return match

    def _follow(self) -> None:
        if not (match := self._take(_INCLUDED)):
            raise ValueError("INCLUDE needs a file's name and then a /")
        name = (match[1] or match[2] or match[3] or "").strip().replace("\\", "/")
        path = self.files[0].parent / name
        if not os.path.isfile(path):
            raise ValueError(
                f"the included file {path} does not exist; check its name and letter case"
            )
        if len(self._open) >= MOST_DEPTH or any(path.samefile(each.path) for each in self._open):
            raise ValueError(f"{name} includes itself, or files nest over {MOST_DEPTH} deep")
        if len(self.files) >= MOST_FILES:
            raise ValueError(f"a deck can include at most {MOST_FILES:,} files")
        self._include(path)

    def _include(self, path: Path) -> None:
        whole = text.read_text(path, MOST_BYTES)
        # The pattern is slow, and long data mostly follow the last comment.
        end = (
            whole.find("\n", last)
            if (last := whole.rfind("--", 0, whole.rfind("-") + 1)) >= 0
            else 0
        )
        end = len(whole) if end < 0 else end
        self._open.append(_File(path, _COMMENT.sub(r"\1", whole[:end]) + whole[end:]))
        self.files.append(path)


def expanded(record: str, most: int) -> Floats:
    """The numbers, with each n*value repeated, and NaN for each default (n*)."""
    if (plain := _core.plain_numbers(record)) is not None and len(plain) <= most:
        return plain
    words, times = record.split(), None
    if "*" in record:
        parts = [word.rpartition("*") for word in words]
        for count, star, value in parts:
            if star and not re.fullmatch(r"(?!0+$)\d{1,10}", count):
                raise ValueError(f"{count + star + value!r} is not a repeat such as 100*0.2")
        times, words = [int(count or 1) for count, _, _ in parts], [each[2] for each in parts]
    if (total := sum(times) if times else len(words)) > most:
        raise ValueError(f"there are {total:,} values, but room for only {most:,}; is a / missing?")
    values = numbers.all_of(words)
    return np.repeat(values, times) if times else values
