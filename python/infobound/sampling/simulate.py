"""Runs a flow problem on samples of a field."""

from collections.abc import Mapping
from contextlib import closing
from typing import Any

from .. import _checks, _memory
from .._atomic import PathLike
from ..dispatch.dispatcher import Dispatcher
from ..dispatch.fingerprint import fingerprint
from ..fields.base import RandomField
from ..fields.block_means import BlockMeans
from ..flow.darcy import Darcy
from ..goals import Goal
from . import shards
from .flow_experiment import FlowExperiment
from .outside import Simulator, experiment_for
from .run import Run
from .stopping import Stopping


def simulate(
    flow: Darcy | Simulator,
    field: RandomField | Mapping[str, Any],
    goals: Mapping[str, Goal],
    n: int,
    seed: int | None = None,
    *,
    first: int = 0,
    doubted: BlockMeans | None = None,
    inner: int | None = None,
    threads: int | None = None,
    memory: float | None = None,
    progress: bool | None = None,
    executor: Any = None,
    checkpoint: PathLike | None = None,
    shard: tuple[int, int] | None = None,
    precision: float | Mapping[str, float] | None = None,
    time_limit: float | None = None,
) -> Run:
    """Samples the field, solves the flow and tallies each goal, in constant memory.

    Sample i depends only on the model, the seed and i, so results are bit-identical for any number
    of threads. A sample that fails raises `SampleError`; none is ever dropped.

    Args:
        field: for a `Simulator` without a grid, its inputs' SciPy distributions, by name.
        goals: by name, such as {"leak": Outflow("xmax") > 6.0}.
        n: the number of samples.
        seed: by default a fresh one, which the result records.
        first: the index of the first sample. Tallies of separate ranges merge exactly.
        doubted: for a hybrid bound, the block means whose law is doubted. Each sample is then the
            mean of `inner` solves (16 by default) that share their block means.
        threads: by default, OMP_NUM_THREADS or else all the available CPUs.
        memory: a limit in bytes. It selects leaner methods and fewer threads, and so can change the
            samples; a job that cannot fit raises MemoryError with the figure.
        progress: whether to show a bar; by default, only for a long run that someone is watching.
        executor: a `concurrent.futures.Executor` or a Dask client. `threads` is then each worker's.
        checkpoint: a file that keeps the progress. The same call resumes from it, and a larger `n`
            extends it.
        shard: (i, k), to do only part i of k, counted from 0, into the checkpoint. See `merge`.
        precision: stop before `n` once each goal's mean is known to within this, or by name.
        time_limit: stop after about this many seconds.

    >>> import infobound as ib
    >>> flow = ib.Darcy(ib.Grid((64,)), head={"xmin": 1.0, "xmax": 0.0})
    >>> field = ib.Field(ib.Exponential(variance=1.0, length=8.0))
    >>> simulate(flow, field, {"head": ib.Head((32.0,))}, 1000, seed=1)["head"].support
    (0.0, 1.0)
    """
    n = _checks.whole(n, "the number of samples", 1, _checks.MOST_SAMPLES)
    first = _checks.whole(first, "first", 0, _checks.MOST_SAMPLES)
    if doubted is None and inner is not None:
        raise TypeError("inner= is for a hybrid bound, so it needs doubted=")
    inner = _checks.whole((16 if doubted else 1) if inner is None else inner, "inner", 1, 2**20)
    _checks.whole((first + n) * inner, "the number of solves", most=2**63)
    limit = _memory.limit(memory)
    if doubted is None:
        experiment = experiment_for(flow, field, goals, 0, limit)
    else:
        experiment = FlowExperiment(flow, field, goals, 0, doubted, inner, limit)  # type: ignore[arg-type]
    if shard is not None and (checkpoint is None or seed is None or precision or time_limit):
        raise TypeError("a shard needs a seed and a checkpoint to write, and cannot stop early")
    indices = range(first, first + n) if shard is None else shards.share_of(shard, first, n)
    stopping = Stopping(precision, time_limit, goals, len(indices))

    def about() -> dict[str, Any]:
        return {
            "set of goals": list(map(str, goals)),
            "model": fingerprint(flow, field, goals, doubted, inner, memory and limit),
            "shard": shard and [*map(int, shard), first, n],
            "first": indices.start,
        }

    dispatcher = Dispatcher(seed, threads, progress, executor, checkpoint, about)
    experiment.seed = dispatcher.seed
    if len(stopping.counts) == 1:
        tallies = dispatcher.tally(shards.KEY, experiment, indices.start, len(indices))
        if shard and dispatcher.checkpoint:
            dispatcher.checkpoint.save(must=True)
        return Run(experiment, indices, tallies)
    saved = dispatcher.checkpoint
    if time_limit and saved and (entry := saved.get(shards.KEY)) and entry.length < n:
        stopping.counts = sorted({*stopping.counts, entry.length})
    with closing(dispatcher.tallies(shards.KEY, experiment, first, stopping.counts)) as progressing:
        count, tallies, reason = stopping.run(progressing)
    if saved and (entry := saved.get(shards.KEY)):
        saved.put(shards.KEY, entry._replace(results=list(map(stopping.marked, entry.results))))
        saved.save()
    return Run(experiment, indices[:count], tallies, reason)
