"""How a bound is put into words."""

import math
from collections.abc import Sequence

from .._tables import Table, digits_for, figure
from .budgets import Scale
from .case import SIGNS, Case
from .source import Source

ROW_HEADING = ["lower", "nominal", "upper", "estimate"]


def basis(source: Source, confidence: float) -> str:
    if source.count is None:
        return "approximate" if source.caveats else "exact"
    kind = "approximate" if source.caveats else "guaranteed"
    return f"{kind} at {100 * confidence:g}% confidence from {source.count:,} samples"


def subject(cases: Sequence[Case]) -> str:
    subjects = {case.source.subject for case in cases}
    return subjects.pop() if len(subjects) == 1 else "quantiles"


def notes(cases: Sequence[Case], scale: Scale) -> list[str]:
    """Each kind of note once, for the least budget that calls for it."""
    found = {
        caveat: caveat for case in cases for caveat in (*case.source.caveats, *case.source.remarks)
    }
    for case in sorted(cases, key=lambda each: each.stated):
        scope = f"From {scale.name} = {case.stated:g}: " if len(cases) > 1 else ""
        for topic, note in _findings(case):
            found.setdefault(topic, scope + note)
    return list(found.values())


def _findings(case: Case) -> list[tuple[str, str]]:
    source, found = case.source, []
    if case.budget.size == math.inf:
        return [("vacuous", "The budget is infinite, so only the goal's support limits it.")]
    infinite = [name for name, sign in SIGNS.items() if math.isinf(case.side(sign).limit)]
    if infinite:
        which = "Both sides are" if len(infinite) > 1 else f"The {infinite[0]} side is"
        found.append(
            (which, f"{which} infinite. {source.advice(SIGNS[infinite[-1]], case.budget)}")
        )
    elif source.support[0] == case.lower.limit < case.upper.limit == source.support[1]:
        remedy = f" {source.advice(1, case.budget)}" if source.lacks_limits else ""
        found.append(
            ("vacuous", f"The bound fills the goal's whole range, so it says nothing.{remedy}")
        )
    for name, sign in SIGNS.items():
        size, _, needed = case.precision(sign)
        if needed:
            cause = (
                "the budget reaches past the most extreme samples"
                if case.side(sign).tilt == math.inf
                else f"it rests on about {size:.0f} effective samples"
            )
            count = f"at least {needed:.1g}" if needed < 1e15 else "impossibly many"
            found.append(
                (
                    name,
                    f"The {name} estimate is unresolved: {cause}. It would need {count} samples.",
                )
            )
    return found


def row(case: Case) -> list[str]:
    lower, upper, nominal = case.lower, case.upper, case.source.nominal
    digits = digits_for(lower.limit, nominal, upper.limit, *_estimates(case))
    # Rounding an exact bound outward would turn 0.1 + 1e-17 into 0.1001.
    outward = int(case.source.count is not None)
    return [
        figure(lower.limit, digits, -outward),
        figure(nominal, digits),
        figure(upper.limit, digits, outward),
        " to ".join(figure(each, digits) for each in _estimates(case)),
    ]


def _estimates(case: Case) -> tuple[float, float]:
    return case.lower.estimate, case.upper.estimate


def table(cases: Sequence[Case], scale: Scale, confidence: float) -> Table:
    source, sampled = cases[0].source, cases[0].source.count is not None
    several = subject(cases) != source.subject
    if len(cases) > 1:
        rows = [[scale.label, *ROW_HEADING]]
        rows += [
            [f"{case.stated:.4g}" + f", {case.source.subject}" * several, *row(case)]
            for case in cases
        ]
        title = f"Bounds on the {subject(cases)}, {basis(source, confidence)}"
        return Table(title, [each[: 4 + sampled] for each in rows], notes(cases, scale))

    (case,) = cases
    lower, nominal, upper, estimate = row(case)
    rows = [["", *ROW_HEADING[:3]], ["bound", lower, nominal, upper]]

    def add(label: str, pair: Sequence[str]) -> None:
        rows.append([label, pair[0], "", pair[1]])

    if sampled:
        precisions = case.precision(-1), case.precision(1)
        add("estimate (no sampling error)", estimate.split(" to "))
        add("standard error of estimate", [figure(each.standard_error, 2) for each in precisions])
        add("effective samples", [f"{each.effective_size:,.0f}" for each in precisions])
    if not (math.isnan(case.lower.tilt) and math.isnan(case.upper.tilt)):
        add("tilt", [figure(sign * case.side(sign).tilt + 0.0) for sign in (-1, 1)])
    title = f"The {source.subject} under any model within {scale.label} = {case.stated:.4g}"
    return Table(f"{title}\n({basis(source, confidence)})", rows, notes(cases, scale))
