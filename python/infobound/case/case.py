"""A case file, read and checked, and the study that it states."""

import hashlib
import math
import os
import tomllib
from pathlib import Path
from typing import Any

from .. import _checks
from .._atomic import PathLike
from ..fields.block_means import BlockMeans
from ..files import text
from ..fitting.comparison import Comparison
from ..fitting.result import Fit
from ..flow.plans import FlowPlan
from ..sampling.program import Program
from ..sampling.run import Run
from ..sampling.simulate import simulate
from ..study.assess import assess
from ..study.candidates import default_fits
from ..study.result import Context, Study
from ..study.site import wells_for
from . import models, schema, units, wording
from .aquifer import Aquifer, Folder, merged
from .goals import read_goals
from .schema import at, checked
from .units import LENGTH, System

MOST_BYTES = 2**20


class Case:
    """Make one with `read_case`. Everything is in the case's units of length and time.

    Attributes:
        flow: the `Darcy` problem.
        wells: the measurements.
        goals, limits, alternatives: as `assess` takes them.
        files: every file that was read, the case file first.
    """

    def __init__(self, path: Path, source: str) -> None:
        document = tomllib.loads(source)
        self._stated = stated = checked(schema.Case, document)
        self._source, folder = source, Folder(path)
        with at("units"):
            system = System(stated.units)
        with at("aquifer"):
            self._aquifer = Aquifer(stated.aquifer, system, folder)
            self.flow = self._aquifer.flow()
        with at("measurements"):
            self.wells = models.measurements(stated.measurements, self._aquifer)
        with at("goals"):
            self._goals = read_goals(stated.goals, self._aquifer)
            for name, goal in self._goals.items():
                with at(name):
                    Program({name: goal.goal}, FlowPlan(self.flow, [goal.goal], math.inf).resolve)
        self.goals = {name: each.goal for name, each in self._goals.items()}
        self.limits = {name: each.limit for name, each in self._goals.items() if each.limit}
        self.alternatives = {}
        for name, each in stated.alternatives.items():
            with at(f"alternatives.{name}"):
                self.alternatives[name] = self._alternative(each, document["aquifer"])
        self.files = list(dict.fromkeys(folder.files))
        self._digests = {os.path.relpath(file, path.parent): _digest(file) for file in self.files}

    def __repr__(self) -> str:
        return f"<Case {self.files[0].name}, with goals {list(self.goals)}>"

    def simulate(
        self,
        n: int,
        seed: int | None = None,
        *,
        threads: int | None = None,
        progress: bool | None = None,
        executor: Any = None,
        checkpoint: PathLike | None = None,
        shard: tuple[int, int] | None = None,
        precision: float | None = None,
        time_limit: float | None = None,
    ) -> Run:
        """Samples the nominal model alone, with the options of `simulate`."""
        method, data = (
            self._stated.method,
            wells_for(self.flow.grid, self.wells.points, self.wells.log_values)[0],
        )
        threads = method.threads if threads is None else threads
        fits = self._fits(threads)
        best = (
            Comparison(fits) if fits else default_fits(data, method.trend, _checks.threads(threads))
        )[0]
        # Rounded, so that shards on different processors agree on the model.
        field = best._model.field(
            {name: float(f"{each:.4g}") for name, each in best.parameters.items()}
        )
        return simulate(
            self.flow,
            field.condition(data.points, data.values, nugget_is_error=method.nugget_is_error),
            self.goals,
            n,
            self._stated.seed if seed is None else seed,
            threads=threads,
            memory=self._memory(),
            progress=progress,
            executor=executor,
            checkpoint=checkpoint,
            shard=shard,
            precision=precision,
            time_limit=time_limit,
        )

    def assess(
        self,
        seed: int | None = None,
        *,
        threads: int | None = None,
        progress: bool | None = None,
        executor: Any = None,
        checkpoint: PathLike | None = None,
    ) -> Study:
        """`seed` and `threads` take the place of the file's."""
        method, wells = self._stated.method, self.wells
        threads = method.threads if threads is None else threads
        options = method.model_dump(exclude={"budget", "fits", "memory", "threads"})
        n, options["n_each"] = options.pop("samples"), options.pop("samples_each")
        with at("method.budget"):
            budget = method.budget
            if isinstance(budget, dict):
                budget = BlockMeans(self.flow.grid, checked(schema.Blocks, budget).blocks)  # type: ignore[arg-type]
        study = assess(
            self.flow,
            wells.points,
            wells.log_values,
            self.goals,
            n,
            self._stated.seed if seed is None else seed,
            limits=self.limits,
            alternatives=self.alternatives,
            budget=budget,
            fits=self._fits(threads) or None,
            memory=self._memory(),
            executor=executor,
            checkpoint=checkpoint,
            threads=threads,
            progress=progress,
            **options,
        )
        return self._in_context(study)

    def _memory(self) -> float | None:
        with at("method.memory"):
            stated = self._stated.method.memory
            return None if stated is None else units.converted(stated, "byte")

    def _fits(self, threads: int | None) -> list[Fit]:
        method = self._stated.method
        with at("method.fits"):
            return [
                models.own_fit(each, method.trend, self.wells, self._aquifer, threads)
                for each in method.fits or ()
            ]

    def _alternative(self, stated: schema.Alternative, base: dict[str, Any]) -> Any:
        aquifer, flow = self._aquifer, self.flow
        if not stated.model_fields_set or (stated.field and stated.realisations):
            raise ValueError(
                "give aquifer, field or realisations; or aquifer with one of the others"
            )
        if stated.aquifer is not None:
            with at("aquifer"):
                changed = checked(schema.Aquifer, merged(base, stated.aquifer))
                for key in ("thickness", "viscosity", "density"):
                    if getattr(changed, key) != getattr(aquifer.stated, key):
                        raise ValueError(
                            f"a scenario cannot change the {key}, which converts the "
                            "measurements; run another case"
                        )
                aquifer = Aquifer(changed, aquifer.system, aquifer.folder)
                flow = aquifer.flow()
        own: Any = None
        if stated.field:
            with at("field"):
                own = [models.own_field(each, aquifer) for each in stated.field]
        if stated.realisations:
            with at("realisations"):
                own = models.realisations(stated.realisations, aquifer, flow.active)
        return flow if own is None else own if flow is self.flow else (flow, own)

    def _in_context(self, study: Study) -> Study:
        aquifer, stated, system = self._aquifer, self._stated, self._aquifer.system
        context = Context(
            title=stated.title or self.files[0].stem,
            units={name: each.unit for name, each in self._goals.items()},
            meanings={name: each.meaning for name, each in self._goals.items()},
            length_unit=system.label(LENGTH),
            quantity=aquifer.quantity,
            quantity_unit=system.label(aquifer.kind),
            files=self._digests,
            case=self._source,
        )
        return study._in_context(
            context,
            wording.conditions(stated, aquifer.space.faces, self.wells.columns),
            self.wells.notes,
        )


def read_case(path: PathLike) -> Case:
    """Reads and checks a case file, and every file that it names."""
    source = text.read_text(path, MOST_BYTES)
    try:
        return Case(Path(path), source)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ValueError(
            f"{path} is not valid TOML: {error}. Put text, and any amount with a unit, in "
            'straight quotes, as "5 mm/year"; use decimal points, and / in paths'
        ) from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _digest(file: Path) -> str:
    with file.open("rb") as data:
        return hashlib.file_digest(data, "sha256").hexdigest()
