"""The message for an optional dependency that is not installed."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needs(extra: str) -> Iterator[None]:
    """Put it around the imports that this extra supplies."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"this needs {error.name}, from the {extra} extra; in the folder that you installed "
            f'infobound from, run: pip install ".[{extra}]"',
            name=error.name,
        ) from None
