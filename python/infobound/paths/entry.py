"""The two entry points for a user's own process."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .. import _checks, _memory
from .._atomic import PathLike
from .._checks import Floats
from ..dispatch.dispatcher import Dispatcher
from ..dispatch.fingerprint import fingerprint
from ..sampling.program import SampleError
from . import steps
from .chains import Chain
from .diffusion import bound_diffusion
from .doubts import Doubt, DriftChange, Ratios
from .exact import bound_chain
from .goals import PathGoal, Plain, plain
from .processes import SDE, Diffusion, JumpProcess
from .result import PathBound
from .sampled import bound_sampled
from .simulation import PathExperiment


def bound(
    process: Chain | SDE | JumpProcess,
    doubt: Doubt,
    goal: PathGoal,
    n: int = 100_000,
    seed: int | None = None,
    *,
    initial_kl: float = 0.0,
    accuracy: float = 1e-4,
    step: float | None = None,
    max_steps: int = 10**6,
    confidence: float = 0.95,
    threads: int | None = None,
    progress: bool | None = None,
    executor: Any = None,
    checkpoint: PathLike | None = None,
) -> PathBound:
    """Bounds a goal's mean over every process that the doubt allows.

    Chains and a `Diffusion` are solved without sampling. An `SDE` or a `JumpProcess` is simulated.

    Args:
        n: the paths to simulate, beside a fifth as many that choose the tilt.
        seed: by default a fresh one, which `details` records.
        initial_kl: a budget of relative entropy for the initial law.
        accuracy: for a `Diffusion`, as a share of the bound's size. The bound is widened by its
            error.
        step: of time, for an `SDE`. By default it is halved until the goal's law settles.
        max_steps: of one path. One that has not ended by then counts at its worst on each side.
        confidence: the chance that a simulated bound's two sides both hold.
        executor, checkpoint: as for `infobound.simulate`.

    >>> from infobound import paths
    >>> chain = paths.ContinuousChain([[-1, 1], [3, -3]])
    >>> found = bound(chain, paths.Ratios(0.8, 1.25), paths.TimeAverage([0, 1]))
    >>> f"{found.lower:.3f} < {found.nominal:.3f} < {found.upper:.3f}"
    '0.176 < 0.250 < 0.343'
    """
    stated, kl = plain(goal), _checks.non_negative(initial_kl, "initial_kl")
    if isinstance(process, Chain):
        return bound_chain(process, doubt, stated, kl)
    if isinstance(process, Diffusion):
        return bound_diffusion(process, doubt, stated, kl, _checks.fraction(accuracy, "accuracy"))
    experiment, step = _experiment(process, doubt, stated, max_steps), _step(step)
    n = _checks.whole(n, "the number of paths", 1000, _checks.MOST_SAMPLES)
    confidence = _checks.fraction(confidence, "confidence")
    dispatcher = Dispatcher(
        seed,
        threads,
        progress,
        executor,
        checkpoint,
        lambda: {"model": fingerprint(experiment, step)},
    )
    return bound_sampled(
        replace(experiment, seed=dispatcher.seed), kl, n, step, confidence, dispatcher
    )


def sample(
    process: SDE | JumpProcess,
    goal: PathGoal,
    n: int,
    seed: int | None = None,
    *,
    step: float | None = None,
    max_steps: int = 10**6,
    threads: int | None = None,
    progress: bool | None = None,
    executor: Any = None,
) -> Floats:
    """The goal's value on each of `n` paths of the baseline. Path i depends only on the model, the
    seed, the step and i."""
    stated, n = plain(goal), _checks.whole(n, "the number of paths")
    dispatcher = Dispatcher(seed, threads, progress, executor)
    if stated.discount is not None:
        raise ValueError("a discounted goal has no end; simulate a Cost whose reward uses TIME")
    _memory.require(8 * n, math.inf, "keeping these paths' values", "paths")
    none = Ratios(1, 1, form="state") if isinstance(process, JumpProcess) else DriftChange(0)
    experiment = replace(_experiment(process, none, stated, max_steps), seed=dispatcher.seed)
    job = _Values(steps.ready(experiment, _step(step), dispatcher.threads))
    return dispatcher.values("", job, 0, n, "paths")["values"]


@dataclass(frozen=True)
class _Values:
    experiment: PathExperiment
    names = ("values",)
    step = 512

    def values(self, first: int, n: int, threads: int, progress: bool | None) -> dict[str, Floats]:
        values, done = np.empty(n), 0
        for paths in self.experiment.run(first, n, threads, progress):
            if paths.unfinished.any():
                raise SampleError(
                    first + done + int(paths.unfinished.argmax()),
                    f"it had not ended after {self.experiment.max_steps:,} steps; give a "
                    "horizon, or raise max_steps",
                )
            values[done : (done := done + len(paths.values))] = paths.values
        return {"values": values}


def _experiment(process: Any, doubt: Any, goal: Plain, max_steps: int) -> PathExperiment:
    if isinstance(process, Diffusion) or not isinstance(process, SDE | JumpProcess):
        raise TypeError(
            f"only an SDE or a JumpProcess is simulated, not {process!r:.80}; a chain or a "
            "Diffusion is solved by paths.bound"
        )
    if goal.is_long_run:
        raise ValueError(
            "no simulation can bound the long run; give the TimeAverage a horizon, or state a "
            "chain or a Diffusion"
        )
    return PathExperiment(
        process,
        doubt,
        goal,
        0,
        _checks.whole(max_steps, "max_steps", 1, 2**50),
    )


def _step(step: float | None) -> float | None:
    return None if step is None else _checks.positive(step, "step")
