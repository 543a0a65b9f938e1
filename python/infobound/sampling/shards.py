"""Runs that are kept in files: a checkpoint, or the shards of a job array."""

from collections.abc import Iterable
from pathlib import Path

from .. import _checks
from .._atomic import PathLike
from ..bounds.tally import Tally
from ..dispatch import checkpoint
from ..dispatch.checkpoint import Entry, Record
from .run import Run

KEY = "run"


def share_of(shard: tuple[int, int], first: int, n: int) -> range:
    """The samples of shard i of k, counted from 0."""
    if len(_checks.sequence(shard)) != 2:
        raise TypeError(f"shard is a pair (i, k), with i from 0 to k - 1, not {shard!r}")
    count = _checks.whole(shard[1], "the number of shards", 1, min(n, 10**6))
    index = _checks.whole(shard[0], "the shard, counted from 0,", 0, count - 1)
    return range(first + n * index // count, first + n * (index + 1) // count)


def load_run(path: PathLike) -> Run:
    """The tallies in a checkpoint of `simulate`, as far as it has got; or in a merged file."""
    return _run_of(_read(path))


def merge(paths: Iterable[PathLike], out: PathLike | None = None) -> Run:
    """Joins all the shards of one run. `out` is a new file to keep the result in."""
    if isinstance(paths, str | Path):
        raise TypeError("merge takes a list of files")
    if out is not None and Path(out).exists():
        raise FileExistsError(f"{out} exists; name a new file")
    seen: dict[int, PathLike] = {}
    whole: Record | None = None
    for path in paths:
        about, entries = _read(path)
        if not about.get("shard"):
            raise ValueError(f"{path} is not a shard; run each with shard=(i, k), or --shard")
        (index, count, first, n), entry = about["shard"], entries[KEY]
        shared = {**about, "shard": [count, first, n], "first": first}
        if whole is not None and shared != whole.about:
            key = next(key for key in shared if shared[key] != whole.about.get(key))
            raise ValueError(
                f"{path} has another {'number of shards or samples' if key == 'shard' else key} "
                f"than {next(iter(seen.values()))}; merge the shards of one run"
            )
        if index in seen:
            raise ValueError(f"{path} and {seen[index]} are both shard {index}; give each once")
        if entry.length != (needed := len(share_of((index, count), first, n))):
            raise ValueError(
                f"{path} has only {entry.length:,} of its {needed:,} samples; run that shard "
                "again to finish it"
            )
        seen[index] = path
        for each, earlier in (
            zip(entry.results, whole.entries[KEY].results, strict=True) if whole else ()
        ):
            each.merge(earlier)
        whole = Record(shared, {KEY: Entry(first, n, entry.results)})
    if whole is None:
        raise ValueError("there are no files to merge")
    if absent := [k for k in range(whole.about["shard"][0]) if k not in seen]:
        raise ValueError(
            f"{len(absent)} shard(s) are missing: "
            f"{', '.join(map(str, absent[:20]))}; run them, and merge again"
        )
    whole.about["shard"] = None
    if out is not None:
        checkpoint.write(out, whole)
    return _run_of(whole)


def _read(path: PathLike) -> Record:
    record = checkpoint.read(path)
    if KEY not in record.entries:
        raise ValueError(f"{path} holds no samples of a simulation yet; run it first")
    names, results = record.about.get("set of goals"), record.entries[KEY].results
    if not (
        isinstance(names, list)
        and len(names) == len(results)
        and all(isinstance(each, str) for each in names)
        and all(isinstance(each, Tally) for each in results)
    ):
        raise ValueError(f"{path} is damaged: its tallies do not match its goals; run it again")
    return record


def _run_of(record: Record) -> Run:
    first, count, tallies = record.entries[KEY]
    return Run(
        record.about["seed"],
        range(first, first + count),
        dict(zip(record.about["set of goals"], tallies, strict=True)),
    )
