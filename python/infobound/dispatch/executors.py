"""All that differs between kinds of executor, which have no common way to describe themselves."""

import os
from concurrent.futures import Executor
from typing import Any, NamedTuple


class Pool(NamedTuple):
    """`caller_helps` if the calling process has a core of its own, and so should work too."""

    executor: Executor
    workers: int
    caller_helps: bool


def checked_executor(executor: Any) -> Executor | None:
    if hasattr(executor, "get_executor"):
        executor = executor.get_executor(pure=False)
    if not isinstance(executor, Executor | None):
        raise TypeError(
            f"executor must be a concurrent.futures.Executor or a Dask client, not {executor!r}"
        )
    return executor


def pool_of(executor: Executor) -> Pool:
    """As it is now, since a cluster can grow and shrink."""
    is_mpi = type(executor).__module__.startswith("mpi4py")
    return Pool(executor, _worker_count(executor), caller_helps=is_mpi)


def _worker_count(executor: Any) -> int:
    if hasattr(executor, "_client"):  # Dask
        return max(sum(executor._client.nthreads().values()), 1)
    return int(
        getattr(executor, "num_workers", 0)  # mpi4py
        or getattr(executor, "_max_workers", 0)  # the standard library
        or os.cpu_count()
        or 1
    )
