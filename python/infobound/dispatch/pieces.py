"""Cuts a range of samples into tasks, and hands back their results in order."""

from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

from .. import _checks
from .._pacing import resized
from . import workers
from .executors import Pool, pool_of

# A task that travels lasts longer, to outweigh its messages.
TASK_SECONDS, _TRAVELLING_SECONDS = 0.3, 1.0
# A larger job is sent only to a worker that asks for it.
_MOST_ATTACHED = 2**16


class _Sizer:
    """Tasks grow until each takes `seconds`. None crosses one of the `marks`, the last of which
    ends the range."""

    def __init__(
        self, first: int, marks: Iterable[int], step: int, workers: int, seconds: float
    ) -> None:
        self._next, self._marks = first, deque(each for each in marks if each > first)
        self._step, self._size, self._workers = step, step, workers
        self._seconds = seconds

    def __bool__(self) -> bool:
        return bool(self._marks)

    def take(self) -> tuple[int, int]:
        # Toward the end they shrink, so that all the workers finish together.
        fair = (
            self._size
            if self._workers == 1
            else max((self._marks[-1] - self._next) // (2 * self._workers), self._size // 8)
        )
        count = min(
            self._step * max(min(self._size, fair) // self._step, 1), self._marks[0] - self._next
        )
        self._next += count
        if self._next == self._marks[0]:
            self._marks.popleft()
        return self._next - count, count

    def learn(self, count: int, seconds: float) -> None:
        self._size = resized(self._size, count, seconds, self._seconds)


@dataclass
class _Task:
    first: int
    count: int
    future: Future[Any]
    is_local: bool
    result: Any = None


def pieces(
    job: Any,
    method: str,
    first: int,
    marks: Iterable[int],
    executor: Executor | None,
    threads: int | None,
) -> Generator[tuple[int, Any]]:
    """Yields each task's count and the result of job.method(first, count, threads, False).

    `job.step` is the fewest samples that are worth a task on one thread.
    """
    if executor is not None:
        yield from _spread(job, method, first, marks, pool_of(executor), threads)
        return
    own = _checks.threads(threads)
    sizer = _Sizer(first, marks, job.step * (own if job.step > 1 else 1), 1, TASK_SECONDS)
    while sizer:
        start, count = sizer.take()
        result, seconds = workers.timed(job, method, start, count, own)
        sizer.learn(count, seconds)
        yield count, result


def _spread(
    job: Any, method: str, first: int, marks: Iterable[int], pool: Pool, threads: int | None
) -> Generator[tuple[int, Any]]:
    token, payload = workers.parcel(job)
    executor, remote, helps = pool
    sizer = _Sizer(first, marks, job.step, remote + helps, _TRAVELLING_SECONDS)
    tasks = deque[_Task]()

    def send(start: int, count: int, attach: bool) -> Future[Any]:
        return executor.submit(
            workers.work, token, payload if attach else None, method, start, count, threads
        )

    with ExitStack() as stack:
        local = stack.enter_context(ThreadPoolExecutor(1))
        stack.callback(lambda: [each.future.cancel() for each in tasks])
        while sizer or tasks:
            running = [each for each in tasks if each.result is None]
            at_home = sum(each.is_local for each in running)
            is_local = helps and at_home < 2 and at_home * remote < len(running) - at_home
            if (
                sizer
                and len(tasks) < 8 * (remote + 1)
                and (is_local or len(running) - at_home < 2 * remote)
            ):
                start, count = sizer.take()
                future = (
                    local.submit(workers.timed, job, method, start, count, _checks.threads(threads))
                    if is_local
                    else send(start, count, len(payload) <= _MOST_ATTACHED)
                )
                tasks.append(_Task(start, count, future, is_local))
                continue
            # A failure waits its turn, so that the first failed sample is the one reported.
            while tasks and (tasks[0].result is not None or _failed(tasks[0].future)):
                yield tasks[0].count, tasks[0].future.result()[0]
                tasks.popleft()
            waiting = [each for each in tasks if each.result is None and not _failed(each.future)]
            wait([each.future for each in waiting], 1.0, FIRST_COMPLETED)
            for task in waiting:
                if task.future.done() and not _failed(task.future):
                    task.result = task.future.result()
                    if task.result is None:
                        task.future = send(task.first, task.count, True)
                    else:
                        sizer.learn(task.count, task.result[1])


def _failed(future: Future[Any]) -> bool:
    return future.done() and (future.cancelled() or future.exception() is not None)
