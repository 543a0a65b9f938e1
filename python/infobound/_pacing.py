"""Cuts a long run into batches, between which Python can show progress and hear Ctrl-C."""

import math
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

lazy from tqdm import tqdm

BATCH_SECONDS = 0.1
QUIET_SECONDS = 2.0
# The most numbers in one piece.
_MOST_PASSED = 2**21


def batches(
    total: int,
    step: int,
    most: int,
    progress: bool | None,
    unit: str = "samples",
    seconds: float = BATCH_SECONDS,
) -> Iterator[tuple[int, int]]:
    """Yields (first, count), each count a multiple of `step` that is at most about `most`.

    Batches grow until one takes `seconds`. Results must not depend on where they are cut.
    """
    done, size, last = 0, step, time.perf_counter()
    with bar(progress, unit, total) as advance:
        while done < total:
            count = min(size, total - done)
            yield done, count
            done += count
            advance(count)
            now = time.perf_counter()
            size = min(resized(size, count, now - last, seconds), most)
            size, last = step * max(1, size // step), now


def resized(size: int, count: int, seconds: float, wanted: float) -> int:
    """The next size of a batch that should last `wanted` seconds, once `count` took `seconds`."""
    return max(int(min(count * wanted / max(seconds, 1e-9), 16 * max(count, size))), 1)


def pieces(n: int, size: int, progress: bool | None, step: int = 16) -> Iterator[tuple[int, int]]:
    """Yields (first, count) for samples of `size` numbers each. Unlike `batches`, the cuts never
    depend on timing, so results may depend on them."""
    step *= max(_MOST_PASSED // (max(size, 16) * step), 1)
    with bar(progress, "samples", n) as advance:
        for first in range(0, n, step):
            yield first, min(step, n - first)
            advance(min(step, n - first))


@contextmanager
def bar(
    progress: bool | None, unit: str, total: int | None = None
) -> Iterator[Callable[[int], None]]:
    """Yields a function that counts work as done. With `progress` of None, a bar appears on a
    terminal or in a notebook once the work has proved long."""
    patience = -1.0 if progress else QUIET_SECONDS if progress is None and _watched() else math.inf
    started, done = time.perf_counter(), 0
    shown: Any = None

    def advance(count: int) -> None:
        nonlocal done, shown
        done += count
        if shown is not None:
            shown.update(count)
        elif time.perf_counter() - started > patience:
            shown = tqdm(
                total=total, initial=done, unit=f" {unit}", unit_scale=(total or math.inf) > 999
            )

    try:
        advance(0)
        yield advance
    finally:
        if shown is not None:
            shown.close()


def _watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
