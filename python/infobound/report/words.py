"""A study's answers in plain words."""

import math
from typing import NamedTuple

from .._tables import Table, digits_for, figure
from ..analysis.ranking import Ranking
from ..study import wording
from ..study.finding import Finding
from ..study.result import Study
from ..study.verdict import Limit, Verdict


class Answer(NamedTuple):
    name: str
    meaning: str
    outcome: str | None
    sentences: list[str]


def answer(study: Study, name: str) -> Answer:
    finding, limit = study[name], study.limits.get(name)
    unit, is_event = study.context.units.get(name, ""), finding._judge.evidence.is_event
    meaning = study.context.meanings.get(name, "")
    if is_event:
        sentences = [
            f"The chance is {_range(finding, None)}. The best-fitting model alone gives "
            f"{amount(finding.nominal, None)}."
        ]
    elif finding._leads_with_quantiles:
        low, median, high = (finding.quantile(level) for level in (0.05, 0.5, 0.95))
        digits = digits_for(low.lower, high.upper) - 1
        sentences = [
            f"Its median is {_range(median, unit)}; the best-fitting model alone gives "
            f"{amount(median.nominal, unit, digits)}.",
            f"With a chance of at least 90%, it is {_between(low.lower, high.upper, unit)}.",
        ]
    else:
        sentences = [f"Its mean is {_range(finding, unit)}."]
    if limit is None:
        return Answer(name, meaning, None, sentences)
    verdict = finding.verdict(limit)
    stated = _verdict(verdict, limited(finding, limit), None if is_event else unit)
    return Answer(name, meaning, verdict.outcome, [stated, *sentences])


def limited(finding: Finding, limit: Limit | None) -> Finding:
    """The number that the limit applies to; without one, the probability or P95."""
    level = limit.level if limit else 0.95
    return finding.quantile(level) if finding._leads_with_quantiles and level else finding


def subject(finding: Finding) -> str:
    number = finding._one()
    return wording.label(number.statistic, number.case)


def _verdict(verdict: Verdict, number: Finding, unit: str | None) -> str:
    limit = verdict.limit
    wanted = f"{'at most' if limit.sign > 0 else 'at least'} {amount(limit.value, unit, 10)}"
    if unit is None:
        start = f"The chance must be {wanted}."
    elif limit.probability == "mean":
        start = f"Its mean must be {wanted}."
    else:
        start = (
            f"It must be {wanted} with {100 * limit.probability:g}% probability, and that "
            f"level is {_range(number, unit)}."
        )
    if verdict.mesh_decides:
        return f"{start} The mesh is too coarse to tell whether that holds."
    if verdict.outcome == "undecided":
        nominal = "meets" if verdict.nominal_meets else "breaks"
        return (
            f"{start} The best-fitting model {nominal} this limit, "
            "but the wells leave room for others that may not."
        )
    return (
        f"{start} Every model that the study covers {'meets' if verdict else 'breaks'} this limit."
    )


def _range(finding: Finding, unit: str | None) -> str:
    return (
        _between(finding.lower, finding.upper, unit)
        if finding.informative
        else "not narrowed down at all by these data"
    )


def _between(lower: float, upper: float, unit: str | None) -> str:
    digits = digits_for(lower, upper) - (2 if unit is None and upper < 0.99 else 1)
    low, high = amount(lower, unit, digits, -1), amount(upper, unit, digits, 1)
    if math.isinf(lower) or math.isinf(upper):
        return (
            "without a known limit"
            if math.isinf(lower) and math.isinf(upper)
            else f"at most {high}"
            if math.isinf(lower)
            else f"at least {low}"
        )
    return f"between {low} and {high}"


def amount(value: float, unit: str | None, digits: int = 2, outward: int = 0) -> str:
    """With no unit at all, it is a probability."""
    text = figure(100 * value if unit is None else value, digits, outward)
    return f"{text}%" if unit is None else f"{text} {unit}".strip()


def next_wells(ranking: Ranking | None, unit: str) -> Table | None:
    if ranking is None:
        return None
    heading = [
        "place" + f" ({unit})" * bool(unit),
        "information (nats)",
        "variance removed alone",
        "with those above",
    ]
    rows = [
        [f"{k}. {row[0]}", row[1].split()[0], *row[2:]]
        for k, row in enumerate(ranking._table().rows[1:], 1)
    ]
    return Table("", [heading, *rows])
