"""A constant-memory summary of a goal's values."""

import math
import threading
from typing import Any, NamedTuple, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _checks, _core
from .._checks import Floats, Interval, Support
from .serial import correlation_time

FORMAT = 1
_STEP = 2**24


class Snapshot(NamedTuple):
    """A tally at one moment. Each row of `clusters` is a count, two limits and three moments."""

    clusters: Floats
    ties: list[int]
    correlation_time: float

    def law(self) -> _core.Law:
        return _core.Law(self.clusters, self.ties)


class Tally:
    """Summarises any number of values in under a megabyte, for any later tilt or budget.

    The summary depends only on which values went in: not on their order, their chunks, or how
    tallies were merged.

    Args:
        support: limits that no value can pass, with None for an open side.
        event: every value is 0 or 1, which allows a tighter guarantee.
        averaged: each value is a mean over inner samples, as for a hybrid bound.
        independent: skip the check of each chunk for serial correlation.

    >>> tally = Tally(support=(0, 3))
    >>> tally.update([1.0, 2.0, 3.0])
    >>> tally.count, tally.mean
    (3, 2.0)
    """

    def __init__(
        self,
        support: Support = None,
        *,
        event: bool = False,
        averaged: bool = False,
        independent: bool = False,
    ) -> None:
        self._support = _checks.support((0, 1) if event and support is None else support)
        if event and self._support != (0, 1):
            raise ValueError(f"an event's support is (0, 1), not {self._support}")
        self._flags = {
            "event": bool(event),
            "averaged": bool(averaged),
            "independent": bool(independent),
        }
        self._kernel = _core.Tally()
        # The sum over chunks of length * (correlation time - 1), in whole numbers to merge exactly.
        self._redundancy = 0
        self._looks, self._failed = 1, 0
        self._lock = threading.Lock()

    @property
    def looks(self) -> int:
        """At how many counts its run could have stopped. A bound shares its risk among them."""
        return self._looks

    @property
    def failed(self) -> int:
        """Runs that gave no value. `count` and `mean` leave them out, but a bound does not."""
        return self._failed

    @property
    def support(self) -> Interval:
        return self._support

    @property
    def event(self) -> bool:
        return self._flags["event"]

    @property
    def averaged(self) -> bool:
        return self._flags["averaged"]

    def update(self, values: ArrayLike) -> None:
        """Adds an array of any shape. If it raises, nothing was added."""
        chunk = _checks.floats(values, "the chunk")
        if not chunk.size:
            return
        summary = _checks.scan(chunk, "the chunk", self._support)
        if self.event and np.any(stray := (chunk > 0) & (chunk < 1)):
            raise ValueError(
                f"an event is 0 or 1, but the chunk has {_checks.locate(stray, 'other')}"
            )
        chunk = chunk.ravel()
        time = 1.0 if self._flags["independent"] else correlation_time(chunk, summary)
        redundancy = math.ceil(len(chunk) * (time - 1))
        if len(chunk) > _STEP:
            whole = _core.Tally()
            for start in range(0, len(chunk), _STEP):
                whole.add(chunk[start : start + _STEP])
            return self._absorb(whole, redundancy)
        with self._lock:
            self._redundancy += redundancy
            self._kernel.add(chunk)

    def merge(self, other: Tally) -> None:
        """Adds another tally of the same goal, exactly. Its draws must be different ones."""
        if not isinstance(other, Tally):
            raise TypeError(
                f"merge takes a Tally, not {type(other).__name__}; add values with update"
            )
        if other is self:
            raise ValueError("a tally cannot merge with itself, which would count each draw twice")
        alike = other.support == self.support and other.averaged == self.averaged
        if not alike or self.event > other.event:
            raise ValueError(
                f"cannot merge {other!r} into {self!r}; "
                "tallies of one goal share their support and kind"
            )
        shift, bins, ties, redundancy = other._state()
        self._absorb(_core.Tally(shift, bins, ties), redundancy)
        with self._lock:
            self._looks, self._failed = self._looks * other.looks, self._failed + other.failed

    @property
    def count(self) -> int:
        with self._lock:
            return self._kernel.count()

    @property
    def mean(self) -> float:
        return self._snapshot().law().mean

    @property
    def variance(self) -> float:
        """The variance of the values themselves, dividing by their count."""
        deviation = self._snapshot().law().deviation
        return deviation * deviation

    @overload
    def cgf(self, c: float) -> float: ...
    @overload
    def cgf(self, c: ArrayLike) -> float | Floats: ...
    def cgf(self, c: ArrayLike) -> float | Floats:
        """The log of the mean of exp(c * value). Binning can only raise it."""
        law, tilts = self._snapshot().law(), _checks.finite(c, "the tilt")

        def at(tilt: float) -> float:
            sign = 1 if tilt > 0 else -1
            return tilt * law.end(sign) + law.weights(sign, abs(tilt), 1)[0]

        result = np.array([at(tilt) for tilt in tilts.ravel().tolist()]).reshape(tilts.shape)
        return result if result.ndim else float(result)

    def __repr__(self) -> str:
        kind = "".join(f", {name}" for name in ("event", "averaged") if self._flags[name])
        kind += f", {self.failed:,} failed" * bool(self.failed)
        mean = f", mean {self.mean:.6g}" if self.count else ""
        return f"<Tally: {self.count:,} values{mean}, support {self.support}{kind}>"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Tally):
            return NotImplemented
        same_kind = (
            self.support == other.support
            and self.event == other.event
            and self.averaged == other.averaged
        )
        own, others = self._state(), other._state()
        return (
            same_kind
            and self.failed == other.failed
            and np.array_equal(own[1], others[1])
            and own[2] == others[2]
        )

    def __getstate__(self) -> dict[str, Any]:
        shift, bins, ties, redundancy = self._state()
        return {
            "format": FORMAT,
            "support": self.support,
            **self._flags,
            "shift": shift,
            "bins": bins.astype("<u8").tobytes(),
            "ties": ties,
            "redundancy": redundancy,
            "looks": self._looks,
            "failed": self._failed,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["format"] != FORMAT:
            raise ValueError(
                f"this tally has format {state['format']}; upgrade infobound to open it"
            )
        Tally.__init__(
            self,
            state["support"],
            event=state["event"],
            averaged=state["averaged"],
            independent=state["independent"],
        )
        self._looks, self._failed = state.get("looks", 1), state.get("failed", 0)
        bins = np.frombuffer(state["bins"], "<u8").astype(np.uint64).reshape(-1, 12)
        self._absorb(_core.Tally(state["shift"], bins, state["ties"]), state["redundancy"])

    def _absorb(self, kernel: _core.Tally, redundancy: int = 0) -> None:
        with self._lock:
            self._redundancy += redundancy
            self._kernel.merge(kernel)

    def _state(self) -> tuple[int, NDArray[np.uint64], list[int], int]:
        with self._lock:
            (shift, bins, ties), redundancy = self._kernel.state(), self._redundancy
        return shift, _rising(bins, 0), ties, redundancy

    def _snapshot(self) -> Snapshot:
        with self._lock:
            (clusters, ties), redundancy = self._kernel.clusters(), self._redundancy
        if not len(clusters):
            raise ValueError("the tally is empty; add values with update first")
        clusters = _rising(clusters, 1)
        return Snapshot(clusters, ties, 1 + redundancy / float(clusters[:, 0].sum()))


def _rising(bins: NDArray[Any], column: int) -> NDArray[Any]:
    """The kernel's order depends on the order of the values, and this one does not."""
    return np.asarray(bins.take(bins[:, column].argsort(), axis=0))
