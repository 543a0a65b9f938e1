"""The file that holds a run's progress, or one shard of it. docs/clusters.md gives its format."""

import base64
import hashlib
import json
import math
import time
import warnings
from pathlib import Path
from typing import Any, NamedTuple

from .. import _checks, _json, _memory, _streams
from .._atomic import PathLike, write_text
from ..bounds.tally import Tally

FORMAT, VERSION = "infobound checkpoint", 1
SAVE_SECONDS = 1.0


class Entry(NamedTuple):
    """`length` samples from `first` on, as a tally or an array for each name."""

    first: int
    length: int
    results: list[Any]


class Record(NamedTuple):
    """`about` holds the seed, the model's fingerprint, the goals' names, and any shard."""

    about: dict[str, Any]
    entries: dict[str, Entry]


def read(path: PathLike) -> Record:
    _memory.require(4 * Path(path).stat().st_size, math.inf, f"opening {path}", "samples")
    damaged = (
        f"{path} is damaged, or is not a checkpoint; it was left as it is. Name another file, "
        f"or delete it to start again"
    )
    try:
        saved = json.loads(Path(path).read_bytes())
        version = saved["format_version"] if saved["format"] == FORMAT else None
        if version == VERSION and saved["sha256"] == _digest(saved["content"]):
            about, entries = saved["content"]["about"], saved["content"]["entries"].items()
            _checks.whole(about["seed"], "seed", 0)
            return Record(
                about,
                {
                    key: Entry(
                        _checks.whole(each["first"], "first", 0, 2**62),
                        _checks.whole(each["count"], "count", 0, 2**62),
                        list(map(_restored, each["results"])),
                    )
                    for key, each in entries
                },
            )
    except _json.DAMAGE:
        raise ValueError(damaged) from None
    raise ValueError(
        damaged
        if version in (None, VERSION)
        else f"{path} has format {version!r}; upgrade infobound to open it"
    )


def write(path: PathLike, record: Record) -> None:
    entries = {
        key: {"first": first, "count": count, "results": list(map(_stored, results))}
        for key, (first, count, results) in record.entries.items()
    }
    content = _json.plain({"about": record.about, "entries": entries})
    write_text(
        path,
        _json.dumps(
            {
                "format": FORMAT,
                "format_version": VERSION,
                "sha256": _digest(content),
                "content": content,
            }
        ),
    )


class Checkpoint:
    """Opens the file for this run, or starts it. A seed of None takes the file's, or a fresh
    one."""

    def __init__(self, path: PathLike, seed: int | None, about: dict[str, Any]) -> None:
        self._path, earlier = Path(path), read(path) if Path(path).exists() else None
        self.seed = (
            earlier.about["seed"] if earlier and seed is None else _streams.seed_or_fresh(seed)
        )
        self._record = Record(
            _json.plain({**about, "seed": self.seed}), earlier.entries if earlier else {}
        )
        for key, value in self._record.about.items() if earlier else ():
            if earlier and earlier.about.get(key) != value:
                detail = f" ({earlier.about.get(key)}, not {value})" * (key != "model")
                raise ValueError(
                    f"{path} is from another {key}{detail}; it was left as it is. Name another "
                    "file, or repeat the same call"
                    + ". Each variable that the model's functions read counts, unless its name "
                    "holds 'cache'" * (key == "model")
                )
        if earlier is None:
            write(path, self._record)
        self._due, self._is_saved = time.monotonic() + SAVE_SECONDS, True

    def get(self, key: str) -> Entry | None:
        return self._record.entries.get(key)

    def put(self, key: str, entry: Entry) -> None:
        self._record.entries[key], self._is_saved = entry, False
        if time.monotonic() >= self._due:
            self.save()

    def save(self, *, must: bool = False) -> None:
        """A failed write costs only its progress, so unless it `must` succeed, the run goes on."""
        started = time.monotonic()
        try:
            if not self._is_saved:
                write(self._path, self._record)
            self._is_saved = True
        except OSError as error:
            if must:
                raise
            warnings.warn(
                f"the checkpoint {self._path} was not updated: {error}", RuntimeWarning, 2
            )
        self._due = time.monotonic() + max(SAVE_SECONDS, 50 * (time.monotonic() - started))


def _digest(content: Any) -> str:
    return hashlib.sha256(
        json.dumps(content, sort_keys=True, separators=(",", ":")).encode()
    ).hexdigest()


def _stored(result: Any) -> Any:
    if not isinstance(result, Tally):
        return _json.packed(result)
    state = result.__getstate__()
    return {**state, "bins": base64.b64encode(state["bins"]).decode()}


def _restored(data: dict[str, Any]) -> Any:
    if "bins" not in data:
        return _json.unpacked(data)
    counts = {
        name: _checks.whole(data.get(name, least), name, least, 2**62)
        for name, least in (("looks", 1), ("failed", 0), ("redundancy", 0))
    }
    tally = Tally()
    tally.__setstate__(
        {
            **data,
            **counts,
            "bins": base64.b64decode(data["bins"], validate=True),
            "support": tuple(map(float, data["support"])),
        }
    )
    return tally
