"""Runs a flow problem on samples of a field."""

from __future__ import annotations

from collections.abc import Mapping

from .. import _checks, _memory, _streams
from ..fields.base import RandomField
from ..fields.block_means import BlockMeans
from ..flow.darcy import Darcy
from ..goals import Goal
from .experiment import Experiment
from .run import Run


def simulate(
    flow: Darcy,
    field: RandomField,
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
) -> Run:
    """Samples the field, solves the flow and tallies each goal, in constant memory.

    Sample i depends only on the model, the seed and i, so results are bit-identical for any number
    of threads. A sample that fails raises `SampleError`; none is ever dropped.

    Args:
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

    >>> import infobound as ib
    >>> flow = ib.Darcy(ib.Grid((64,)), head={"xmin": 1.0, "xmax": 0.0})
    >>> field = ib.Field(ib.Exponential(variance=1.0, length=8.0))
    >>> simulate(flow, field, {"head": ib.Head((32.0,))}, 1000, seed=1)["head"].support
    (0.0, 1.0)
    """
    n = _checks.whole(n, "the number of samples", 1, _checks.MOST_SAMPLES)
    first = _checks.whole(first, "first", 0, _checks.MOST_SAMPLES)
    threads = _checks.threads(threads)
    if doubted is None and inner is not None:
        raise TypeError("inner= is for a hybrid bound, so it needs doubted=")
    inner = _checks.whole((16 if doubted else 1) if inner is None else inner, "inner", 1, 2**20)
    _checks.whole((first + n) * inner, "the number of solves", most=2**63)
    experiment = Experiment(
        flow, field, goals, _streams.seed_or_fresh(seed), doubted, inner, _memory.limit(memory)
    )
    return Run(experiment, range(first, first + n), experiment.tally(first, n, threads, progress))
