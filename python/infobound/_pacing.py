"""Cuts a long run into batches, between which Python can show progress and hear Ctrl-C."""

from __future__ import annotations

import math
import sys
import time
from collections.abc import Iterator

BATCH_SECONDS = 0.1
QUIET_SECONDS = 2.0


def batches(
    total: int, step: int, most: int, progress: bool | None, unit: str = "samples"
) -> Iterator[tuple[int, int]]:
    """Yields (first, count), each count a multiple of `step` that is at most about `most`.

    Batches grow until one takes BATCH_SECONDS. Results must not depend on where they are cut. With
    `progress` of None, a bar appears on a terminal or in a notebook once the run has proved long.
    """
    bar = None
    patience = QUIET_SECONDS if progress is None and _watched() else math.inf
    done, size = 0, step
    started = last = time.perf_counter()
    try:
        while done < total:
            if bar is None and (progress or last - started > patience):
                from tqdm import tqdm

                bar = tqdm(total=total, initial=done, unit=f" {unit}", unit_scale=True)
            count = min(size, total - done)
            yield done, count
            done += count
            if bar is not None:
                bar.update(count)
            now = time.perf_counter()
            growth = min(BATCH_SECONDS / max(now - last, 1e-9), 16)
            size, last = step * max(1, int(min(size * growth, most)) // step), now
    finally:
        if bar is not None:
            bar.close()


def _watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
