"""The fields of a study, cell by cell."""

from contextlib import suppress

import numpy as np

from .._checks import Floats
from ..analysis.indices import ConstantGoalError
from ..study.result import Study
from ..study.worst import NoWorstFieldError


class Maps:
    """Natural logarithms, with NaN in inactive cells. A goal that no sample took to its worse side
    has no entry in `worst`, and one that never varies has none in `next_wells`."""

    def __init__(self, study: Study) -> None:
        self.flow, self._quantity = study.flow, study.context.quantity
        self.space = space = self.flow.grid
        self.mean = self._masked(study.field.mean_at(space))
        self.deviation = self._masked(np.sqrt(study.field.variance_at(space)))
        self.worst, self.next_wells = {}, {}
        for name in study:
            with suppress(NoWorstFieldError):
                self.worst[name] = self._masked(study.worst_field(name))
            with suppress(ConstantGoalError):
                self.next_wells[name] = study.next_wells(name, 3)

    def named(self) -> dict[str, Floats]:
        return {
            f"mean ln {self._quantity}": self.mean,
            f"deviation of ln {self._quantity}": self.deviation,
            **{f"worst case for {name}": field for name, field in self.worst.items()},
            **{f"worth of a well for {name}": x.map() for name, x in self.next_wells.items()},
        }

    def _masked(self, field: Floats) -> Floats:
        return field if self.flow.active is None else np.where(self.flow.active, field, np.nan)
