"""Files that appear whole or not at all."""

import hashlib
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

type PathLike = str | os.PathLike[str]


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yields a new path to write. It takes the place of `path` only if the block succeeds."""
    final = Path(path)
    if not final.parent.is_dir():
        raise FileNotFoundError(f"cannot write {final}: there is no folder {final.parent}")
    draft = final.with_name(f"{_draft_prefix(final)}{secrets.token_hex(6)}.part{final.suffix}")
    try:
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(final)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: PathLike, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, "utf-8")


def discard_drafts(path: PathLike) -> None:
    """Removes what killed writers of `path` left behind. Call it only as its one writer."""
    final = Path(path)
    with suppress(OSError):
        for draft in final.parent.glob(f"{_draft_prefix(final)}*.part*"):
            draft.unlink()


def _draft_prefix(final: Path) -> str:
    """A digest stands for the name, which may already be as long as a name can be."""
    return f".{hashlib.sha256(os.fsencode(final.name)).hexdigest()[:16]}-"
