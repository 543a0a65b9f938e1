"""How a study's findings are put into words."""

import math
from collections.abc import Sequence

import numpy as np

from .._tables import digits_for, figure
from ..bounds.case import Case
from ..flow.darcy import Darcy
from ..sampling.outside import Solver
from .alternatives import CONNECTED
from .evidence import Evidence, Outcomes, Statistic
lazy from .judge import Number

HEADING = ["lower", "nominal", "upper", "budget", "spread of alternatives", "finer mesh"]
NOT_GUARANTEED = (
    "The budget comes from the data, "
    "so the interval's coverage is measured in trials, and is not guaranteed."
)
UNSEEN = (
    "Much of the grid lies far from every well, so alternatives were added that vary across it as "
    "much as the wells allow. Ground of another kind there is still not covered."
)
UNBOUNDED_MEAN = (
    "Its mean has no finite bound, because the goal has no known limit; clip it to get one."
)
_MEASURED_ON = {
    "goal": "Each number has its own budget, measured on the goal's law",
    "field": "The budget is measured on the whole field, given the wells",
    "hybrid": "The budget is measured on block means, and trusts the detail within blocks",
}


def label(statistic: Statistic, case: Case) -> str:
    return case.source.subject if statistic.level is None else f"P{100 * statistic.level:g}"


def covers(kind: str, groups: Sequence[Outcomes]) -> str:
    if kind == "fixed":
        return "The budget was stated by the user. It covers any model within it, and no others."
    parts = [_covered(group) for group in groups if kind == "goal" or group.name not in CONNECTED]
    return (
        f"{_MEASURED_ON[kind]}. "
        f"It covers any model as close to the nominal one as these: {'; '.join(parts)}."
    )


def _covered(group: Outcomes) -> str:
    count = len(group.values)
    return group.name + f" ({count - group.left_out} of {count})" * (count > 1)


def on_normality(p_value: float, rejected: bool, connected: bool, kind: str) -> list[str]:
    test = (
        f"The wells {'reject' if rejected else 'do not reject'} a Gaussian law (p = {p_value:.2g})"
    )
    if connected:
        return [
            f"{test}. Non-Gaussian alternatives were added, with connected high and connected low "
            "zones." + f" A {kind} budget does not grow to cover them." * (kind != "goal")
        ]
    if rejected:
        return [
            f"{test}, but no non-Gaussian alternatives were wanted, "
            "so the intervals may be too narrow."
        ]
    return [
        f"{test}, so none but Gaussian fields were fitted. Sparse wells can miss channels and "
        "barriers; if the geology suggests them, ask for non-Gaussian alternatives."
    ]


def is_informative(case: Case) -> bool:
    (low, high), width = case.source.support, case.upper.limit - case.lower.limit
    if math.isfinite(high - low):
        return low == high or width < 0.95 * (high - low)
    return (case.lower.limit, case.upper.limit) != (low, high)


def row(number: Number, shift: float | None) -> list[str]:
    case = number.case
    lower, nominal, upper = case.lower.limit, case.source.nominal, case.upper.limit
    digits = digits_for(lower, nominal, upper) - 1
    return [
        label(number.statistic, case),
        figure(lower, digits, -1),
        figure(nominal, digits),
        figure(upper, digits, 1),
        " / ".join(dict.fromkeys(figure(end.stated, 2) for end in number.ends)),
        " to ".join(figure(each.estimate, digits) for each in number.reaches),
        "not run" if shift is None else "+" * (shift >= 0) + figure(shift + 0.0, 2),
    ]


def remarks(number: Number, shift: float | None, evidence: Evidence) -> list[str]:
    case, found = number.case, []
    name, lower, upper = label(number.statistic, case), case.lower.limit, case.upper.limit
    if not is_informative(case):
        found.append(f"The interval for its {name} says nothing: it fills the goal's whole range.")
    elif number.statistic.level is not None and math.isinf(upper - lower):
        found.append(
            f"Too few samples lie beyond its {name} to limit it; "
            "ask for more, or for a smaller budget."
        )
    if case.source.subject == "probability" and case.source.nominal in (0, 1) and lower < upper:
        seen = "never" if case.source.nominal == 0 else "always"
        found.append(f"It {seen} happened in {len(evidence.nominal):,} nominal samples.")
    beyond = lower < evidence.nominal.min() or upper > evidence.nominal.max()
    if beyond and number.statistic.level is not None and math.isfinite(upper - lower):
        found.append(
            "Some alternatives lie beyond every nominal sample, so those ends' budgets are at "
            "least what is shown."
        )
    slack = 1e-9 * max(abs(each.estimate) for each in number.reaches)
    if number.reaches[0].estimate < lower - slack or number.reaches[1].estimate > upper + slack:
        found.append(
            f"Some alternatives lie outside the interval for its {name}: "
            "this budget is too small for them."
        )
    if shift is not None and abs(shift) > (upper - lower) / 4 + slack:
        found.append(
            "A finer mesh moves it by over a quarter of its interval, which leaves that error "
            "out; refine the mesh."
        )
    return found


def held_fixed(flow: Solver, trend: str, scenarios: bool) -> list[str]:
    physics = (
        _conditions(flow, scenarios)
        if isinstance(flow, Darcy)
        else ["The simulator is right.", "So are all its inputs but the field."]
    )
    return [
        *physics,
        f"The mesh: {' x '.join(map(str, flow.grid.shape))} cells, "
        "each with the conductivity of its centre.",
        f"The wells are a fair sample of one stationary field with a {trend} mean.",
    ]


def _conditions(flow: Darcy, scenarios: bool) -> list[str]:
    def listed(values: dict[str, object]) -> str:
        return ", ".join(f"{name} ({_shown(value)})" for name, value in values.items())

    closed = [
        face for face in flow.grid.faces if face not in {**flow.head, **flow.inflow, **flow.leaky}
    ]
    areal = {name: vars(flow)[name] for name in ("source", "recharge", "leakage")}
    parts = {
        "fixed heads on": listed(dict(flow.head)),
        "inflow on": listed(dict(flow.inflow)),
        "leakage on": listed(dict(flow.leaky)),
        "no flow across": ", ".join(closed),
        "pumping at": listed({name: well.rate for name, well in flow.wells.items()}),
        "and": listed(
            {
                k: v
                for k, v in areal.items()
                if v is not None and not (isinstance(v, float) and v == 0)
            }
        ),
    }
    stated = "; ".join(f"{kind} {text}" for kind, text in parts.items() if text)
    return [
        "Flow is steady and confined.",
        f"The boundaries and rates{', apart from your other scenarios' * scenarios}: {stated}.",
    ]


def _shown(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.6g}"
    if hasattr(value, "conductance"):
        return f"conductance {_shown(value.conductance)}, head {_shown(vars(value)['head'])}"
    return "varying" if callable(value) or isinstance(value, np.ndarray) else "random"
