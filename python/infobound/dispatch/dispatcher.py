"""The one place where a job meets threads, an executor and a checkpoint.

A job can be pickled. It has `names`, a `step`, and a method `tally` or `values` that takes
(first, count, threads, progress), and gives a tally or an array for each name. What it gives for a
sample does not depend on how the range is cut.
"""

from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from typing import Any

import numpy as np

from .. import _checks, _streams
from .._atomic import PathLike, discard_drafts
from .._checks import Floats
from .._pacing import bar
from ..bounds.tally import Tally
from .checkpoint import Checkpoint, Entry
from .executors import checked_executor
from .pieces import pieces


class _Pile:
    """Rows with room to grow, so that joining many pieces takes linear time."""

    def __init__(self) -> None:
        self._room: Floats = np.empty(0)

    def extended(self, earlier: Floats, later: Floats) -> Floats:
        """`earlier` is the last call's result, if there was one. It is left as it was."""
        start, stop = len(earlier), len(earlier) + len(later)
        if not 0 < stop <= len(self._room):
            self._room = np.empty((2 * stop, *later.shape[1:]), np.result_type(earlier, later))
            self._room[:start] = earlier
        self._room[start:stop] = later
        return self._room[:stop]


class Dispatcher:
    """Runs jobs here or on an executor, and keeps their progress in any checkpoint.

    Attributes:
        seed: the caller's, the checkpoint's or a fresh one.
        threads: for the caller's own work.
    """

    def __init__(
        self,
        seed: int | None,
        threads: int | None,
        progress: bool | None,
        executor: Any = None,
        checkpoint: PathLike | None = None,
        about: Callable[[], dict[str, Any]] = dict,
    ) -> None:
        self.threads, self.progress = _checks.threads(threads), progress
        self.stated_threads, self.executor = threads and self.threads, checked_executor(executor)
        self.checkpoint = None if checkpoint is None else Checkpoint(checkpoint, seed, about())
        if checkpoint is not None:
            discard_drafts(checkpoint)
        self.seed: int = self.checkpoint.seed if self.checkpoint else _streams.seed_or_fresh(seed)

    def local(self) -> Dispatcher:
        """For work after the run, when the executor may be gone."""
        return Dispatcher(self.seed, self.threads, self.progress)

    def tally(
        self, key: str, job: Any, first: int, n: int, unit: str = "samples"
    ) -> dict[Any, Tally]:
        if not (self.executor or self.checkpoint):
            return dict(job.tally(first, n, self.threads, self.progress))
        return deque(self.tallies(key, job, first, [n], unit), 1)[0][1]

    def tallies(
        self, key: str, job: Any, first: int, counts: Sequence[int], unit: str = "samples"
    ) -> Generator[tuple[int, dict[Any, Tally]]]:
        """The count and tallies so far, after each piece. A piece ends at each of `counts`."""

        def joined(earlier: list[Tally], later: list[Tally]) -> list[Tally]:
            # The earlier ones stay as they were, for an interrupted run to save.
            for each, other in zip(later, earlier, strict=True):
                each.merge(other)
            return later

        for _, count, results in self._run(key, job, "tally", first, counts, unit, joined):
            yield count, dict(zip(job.names, results, strict=True))

    def values(
        self, key: str, job: Any, first: int, n: int, unit: str = "samples"
    ) -> dict[Any, Floats]:
        if not (self.executor or self.checkpoint):
            return dict(job.values(first, n, self.threads, self.progress))
        piles = [_Pile() for _ in job.names]

        def joined(earlier: list[Floats], later: list[Floats]) -> list[Floats]:
            return list(map(_Pile.extended, piles, earlier, later, strict=True))

        results = deque(self._run(key, job, "values", first, [n], unit, joined), 1)[0].results
        # A copy sheds the pile's spare room.
        return {name: np.array(each) for name, each in zip(job.names, results, strict=True)}

    def _run(
        self,
        key: str,
        job: Any,
        method: str,
        first: int,
        counts: Sequence[int],
        unit: str,
        joined: Callable[[Any, Any], Any],
    ) -> Generator[Entry]:
        entry = (self.checkpoint and self.checkpoint.get(key)) or Entry(first, 0, [])
        if entry.length > counts[-1]:
            raise ValueError(
                f"the checkpoint already holds {entry.length:,} {unit}, more than the "
                f"{counts[-1]:,} asked for; ask for at least as many, or name another file"
            )
        if entry.length:
            yield entry
        marks = [first + each for each in counts]
        found = pieces(job, method, first + entry.length, marks, self.executor, self.stated_threads)
        try:
            with closing(found), bar(self.progress, unit, counts[-1] - entry.length) as advance:
                for count, named in found:
                    results = [named[name] for name in job.names]
                    if entry.length:
                        results = joined(entry.results, results)
                    entry = Entry(first, entry.length + count, results)
                    if self.checkpoint:
                        self.checkpoint.put(key, entry)
                    advance(count)
                    yield entry
        finally:
            if self.checkpoint:
                self.checkpoint.save()
