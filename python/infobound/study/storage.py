"""Studies saved as versioned JSON. docs/files.md gives the format."""

import json
import math
from dataclasses import asdict
from pathlib import Path
from typing import Any

from .. import _checks, _json, _memory
from .._atomic import PathLike, write_text
from .._version import __version__
from .evidence import Evidence, Outcomes, Tails
from .judge import Judge, Rule
from .result import Context, Study
from .summary import summary
from .verdict import Limit

FORMAT, VERSION = "infobound study", 1


def save_study(study: Study, path: PathLike) -> None:
    """Writes the results, and every model's values of every goal. The file appears whole or not at
    all."""
    judges = {name: finding._judge for name, finding in study.items()}
    if not all(isinstance(name, str) for name in judges):
        raise TypeError("a study can be saved only if its goals' names are text")
    state = {
        "limits": {name: asdict(limit) for name, limit in study.limits.items()},
        "notes": study._notes,
        "goals": {name: _judge_as_data(judge) for name, judge in judges.items()},
    }
    write_text(path, _json.dumps({**results(study), "state": state}))


def results(study: Study) -> dict[str, Any]:
    """All of a saved study but its samples."""
    heading = {"format": FORMAT, "format_version": VERSION, "infobound": __version__}
    return {**heading, **summary(study), "context": study.context._asdict()}


def load_study(path: PathLike) -> Study:
    """A saved study. Its findings answer every question that they did before.

    Its models are kept only as the figures in `record`, so it draws no fields.
    """
    _memory.require(4 * Path(path).stat().st_size, math.inf, f"opening {path}", "samples")
    try:
        saved = json.loads(Path(path).read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(
            f"{path} is not whole, valid JSON ({error}); run the study again"
        ) from None
    if not isinstance(saved, dict) or saved.get("format") != FORMAT:
        raise ValueError(f"{path} is not a saved study; give the results.json of a run")
    if saved.get("format_version") != VERSION:
        raise ValueError(
            f"{path} has format {saved.get('format_version')!r}; upgrade infobound to open it"
        )
    if "state" not in saved:
        raise ValueError(
            f"{path} holds printed results without their samples; give the results.json of that run"
        )
    try:
        state, context = saved.pop("state"), Context(**saved.pop("context"))
        _check_words(saved, state, context)
        return Study(
            {name: _judge(each) for name, each in state["goals"].items()},
            {name: Limit(**each) for name, each in state["limits"].items()},
            saved["seed"],
            saved["nominal_model"],
            saved["measurements"],
            saved["held_fixed"],
            state["notes"],
            saved,
            context,
        )
    except _json.DAMAGE as error:
        raise ValueError(f"{path} is damaged ({error!r}); run the study again") from None


def _check_words(saved: dict[str, Any], state: dict[str, Any], context: Context) -> None:
    """A study is evaluated lazily, so damage that passed here would surface much later."""
    words = [saved["nominal_model"], *saved["held_fixed"], *state["notes"]]
    for name, value in context._asdict().items():
        words += [value] if isinstance(getattr(Context(), name), str) else value.values()
    words += [group["name"] for goal in state["goals"].values() for group in goal["groups"]]
    if not all(isinstance(each, str) for each in words):
        raise TypeError("a name or a note is not text")
    if not state["goals"] or state["limits"].keys() - state["goals"].keys():
        raise ValueError("a goal is missing")
    for name in ("seed", "measurements"):
        _checks.whole(saved[name], name, 0)


def _check_samples(evidence: Evidence, rule: Rule) -> None:
    series = [each for each in (evidence.finer, evidence.driver, rule.averages) if each is not None]
    tables = [group.values for group in evidence.groups]
    if any(each.ndim != 1 or not each.size for each in (evidence.nominal, *series)) or any(
        each.ndim != 2 or not each.size for each in tables
    ):
        raise ValueError("an array has the wrong shape")
    low, high = evidence.support
    if not low <= evidence.nominal.min() <= evidence.nominal.max() <= high:
        raise ValueError("a sample is outside its support")
    if not all(0 <= share < 1 for group in evidence.groups for share in group.tails):
        raise ValueError("a share is not between 0 and 1")
    _checks.choice(rule.kind, "budget", ("goal", "field", "hybrid", "fixed"))
    if rule.kind != "goal":
        _checks.non_negative(rule.size, "the budget", infinite=True)
    if not isinstance(evidence.is_event, bool) or not (tables or rule.kind == "fixed"):
        raise ValueError("a goal is incomplete")


def _judge_as_data(judge: Judge) -> dict[str, Any]:
    evidence, rule = judge.evidence, judge.rule
    return {
        "support": evidence.support,
        "is_event": evidence.is_event,
        "risk": evidence.risk,
        "budget": {"kind": rule.kind, "size": rule.size, "averages": _json.packed(rule.averages)},
        **{name: _json.packed(getattr(evidence, name)) for name in ("nominal", "finer", "driver")},
        "groups": [
            {"name": g.name, "tails": g.tails, "values": _json.packed(g.values)}
            for g in evidence.groups
        ],
    }


def _judge(data: dict[str, Any]) -> Judge:
    low, high = map(float, data["support"])
    budget, risk = data["budget"], _checks.fraction(data["risk"], "risk")
    if risk < 4e-4:
        raise ValueError("the confidence is too high")
    groups = (
        Outcomes(g["name"], Tails(*g["tails"]), _json.unpacked(g["values"])) for g in data["groups"]
    )
    nominal, finer, driver = (_json.unpacked(data[name]) for name in ("nominal", "finer", "driver"))
    evidence = Evidence(nominal, (low, high), data["is_event"], tuple(groups), finer, driver, risk)
    size = None if budget["size"] is None else float(budget["size"])
    rule = Rule(budget["kind"], size, _json.unpacked(budget["averages"]))
    _check_samples(evidence, rule)
    return Judge(evidence, rule)
