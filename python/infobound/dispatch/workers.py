"""What runs on an executor's workers. Each keeps its jobs, and so their plans, between tasks."""

import hashlib
import importlib
import importlib.util
import os
import pickle
import threading
import time
from typing import Any, NamedTuple

from .. import _checks
from .fingerprint import fingerprint

_MOST_KEPT = 3
_jobs: dict[str, Any] = {}
_lock = threading.Lock()


class Parcel(NamedTuple):
    token: str
    payload: bytes


def parcel(job: Any) -> Parcel:
    """With cloudpickle, if that is installed, so that lambdas can travel."""
    pickler = (
        importlib.import_module("cloudpickle")
        if importlib.util.find_spec("cloudpickle")
        else pickle
    )
    try:
        payload = pickler.dumps((job, fingerprint(job)))
    except (pickle.PicklingError, AttributeError, TypeError, ValueError) as error:
        raise TypeError(
            f"the model cannot be sent to an executor's workers ({error}); "
            "define its functions at the top of a module, or install cloudpickle. "
            "A compiled callback can use threads= only."
        ) from None
    return Parcel(hashlib.sha256(payload).hexdigest(), payload)


def work(
    token: str, payload: bytes | None, method: str, first: int, count: int, threads: int | None
) -> tuple[Any, float] | None:
    """The result and its seconds; or None, to ask for the job itself."""
    with _lock:
        if token not in _jobs and payload is None:
            return None
        job = _jobs[token] = _jobs.pop(token) if token in _jobs else _unpacked(payload or b"")
        while len(_jobs) > _MOST_KEPT:
            del _jobs[next(iter(_jobs))]
    # An executor usually has a worker for each core.
    if threads is None:
        threads = (
            _checks.threads(None) if "OMP_NUM_THREADS" in os.environ or _checks.local_ranks() else 1
        )
    return timed(job, method, first, count, threads)


def _unpacked(payload: bytes) -> Any:
    """An imported function travels only by name, so the worker's copy may differ."""
    job, expected = pickle.loads(payload)
    if fingerprint(job) != expected:
        raise ValueError(
            "a worker's copy of the model differs from the caller's: some variable or function "
            "that it uses was changed in only one of them. Start new workers, or pass settings "
            "with functools.partial. If a variable is only scratch, put 'cache' in its name."
        )
    return job


def timed(job: Any, method: str, first: int, count: int, threads: int) -> tuple[Any, float]:
    started = time.perf_counter()
    return getattr(job, method)(first, count, threads, False), time.perf_counter() - started
