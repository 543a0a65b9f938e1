"""A study's results as plain data, for other programs."""

from dataclasses import asdict
from typing import Any

from ..fitting.comparison import Comparison
from . import wording
from .finding import Finding
from .result import Study


def summary(study: Study) -> dict[str, Any]:
    if study.record is not None:
        return study.record
    verdicts, context = study.verdicts, study.context
    goals = {
        name: {
            "is_event": finding._judge.evidence.is_event,
            "unit": context.units.get(name, ""),
            "nominal_samples": finding.count,
            "numbers": dict(map(_number, finding._leading())),
            "verdict": asdict(verdicts[name]) if name in verdicts else None,
        }
        for name, finding in study.items()
    }
    first = next(iter(study.values()))
    return {
        "title": context.title,
        "seed": study.seed,
        "measurements": study._wells,
        "nominal_model": study._model,
        "goals": goals,
        "budget_kind": first.budget_kind,
        "covers": first.covers,
        "confidence": first.confidence,
        "held_fixed": study.held_fixed,
        "notes": study.notes,
        "fits": fits(study.fits),
        "normality": asdict(study.normality),
    }


def fits(compared: Comparison) -> list[dict[str, Any]]:
    return [
        {
            "model": fit.label,
            "parameters": fit.parameters,
            "log_likelihood": fit.log_likelihood,
            "weight": weight,
            "converged": fit.converged,
            "at_limit": fit.at_limit,
        }
        for fit, weight in zip(compared, compared.weights, strict=True)
    ]


def _number(finding: Finding) -> tuple[str, dict[str, Any]]:
    number = finding._one()
    names = "lower", "nominal", "upper", "budgets", "spread", "mesh_shift", "informative"
    return wording.label(number.statistic, number.case), {k: getattr(finding, k) for k in names}
