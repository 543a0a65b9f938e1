"""Limits on memory, checked before it is allocated."""

import math
import os
import sys
from contextlib import suppress
from functools import cache
lazy import resource
lazy from pathlib import Path

from . import _checks

# Without memory=, a plan prefers methods that need no more than this on one thread. It is a
# constant, so that the plan, and so each sample, is the same on every machine.
PREFERRED = 8e9
# Plans count eight lanes whatever the instruction set, for the same reason.
PACK_BYTES = 64
_TRIFLE = 1e7


def limit(memory: float | None) -> float:
    return math.inf if memory is None else _checks.positive(memory, "memory (in bytes)")


def available(stated: float) -> float:
    """The least of the stated limit, any ulimit, the machine's memory and its container's."""
    return min(stated, _ulimit(), _installed())


@cache
def _installed() -> float:
    limits = [math.inf]
    with suppress(AttributeError, ValueError, OSError):
        limits.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    with suppress(ValueError, OSError):
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return min(limits)


def _ulimit() -> float:
    if sys.platform != "linux":
        return math.inf
    caps = (resource.getrlimit(each)[0] for each in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
    return min((cap for cap in caps if cap != resource.RLIM_INFINITY), default=math.inf)


def require(needed: float, stated: float, job: str, things: str = "cells") -> None:
    # Asking the system would cost a tiny job a good part of its time.
    if needed > min(stated, _TRIFLE) and needed > (most := available(stated)):
        source = {_ulimit(): "ulimit", stated: "memory="}.get(most, "this machine")
        remedy = "find a larger one" if source == "this machine" else "raise it"
        raise MemoryError(
            f"{job} needs about {needed / 1e9:.3g} GB, but {source} allows {most / 1e9:.3g} GB; "
            f"{remedy}, or use fewer {things}"
        )
