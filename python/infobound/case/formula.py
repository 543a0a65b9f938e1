"""Arithmetic on goals, written as text. It is parsed, and never run as code."""

import ast
import operator
from collections.abc import Callable
from functools import reduce
from itertools import pairwise
from typing import Any, NamedTuple

from ..goals import Goal, combine
from . import units
from .units import PURE, Kind, System

MOST_CHARACTERS = 400
_COMPARISONS = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_SUMS = {ast.Add: operator.add, ast.Sub: operator.sub}
_GRAMMAR = (
    'names of goals, numbers, amounts such as "2 m", + - * /, < <= > >=, and, or, not, abs, min '
    "and max"
)


class Term(NamedTuple):
    """A goal or a number, in the case's own units."""

    value: Any
    kind: Kind


def evaluate(text: str, named: Callable[[str], Term], system: System) -> Term:
    def visit(node: ast.expr) -> Term:
        match node:
            case ast.Name(name):
                return named(name)
            case ast.Constant(value):
                return Term(*system.of(units.quantity(value)))
            case ast.UnaryOp(ast.USub(), operand):
                value, kind = visit(operand)
                return Term(-value, kind)
            case ast.UnaryOp(ast.Not(), operand):
                return Term(~_event(visit(operand)), PURE)
            case ast.BoolOp(joint, parts):
                join = operator.and_ if isinstance(joint, ast.And) else operator.or_
                return Term(reduce(join, [_event(visit(each)) for each in parts]), PURE)
            case ast.BinOp(left, ast.Mult() | ast.Div() as sign, right):
                (a, first), (b, second), times = (
                    visit(left),
                    visit(right),
                    isinstance(sign, ast.Mult),
                )
                return Term(a * b if times else a / b, first.times(second, 1 if times else -1))
            case ast.BinOp(left, ast.Add() | ast.Sub() as sign, right):
                return alike(_SUMS[type(sign)], visit(left), visit(right))
            case ast.Compare(left, signs, rest) if all(type(s) in _COMPARISONS for s in signs):
                pairs = zip(signs, pairwise(map(visit, [left, *rest])), strict=True)
                events = [_event(alike(_COMPARISONS[type(s)], *pair)) for s, pair in pairs]
                return Term(reduce(operator.and_, events), PURE)
            case ast.Call(ast.Name("abs"), [operand], []):
                value, kind = visit(operand)
                return Term(abs(value), kind)
            case ast.Call(ast.Name("min" | "max" as name), [_, _, *_] as operands, []):
                return reduce(
                    lambda a, b: alike(lambda x, y: combine(f"{name}imum", x, y), a, b),
                    map(visit, operands),
                )
        raise ValueError(f"a formula cannot hold {ast.unparse(node)!r}; it takes {_GRAMMAR}")

    def alike(function: Callable[[Any, Any], Any], left: Term, right: Term) -> Term:
        kinds = {kind for value, kind in (left, right) if isinstance(value, Goal) or value != 0}
        if len(kinds) > 1:
            first, second = (system.label(each.kind) or "a plain number" for each in (left, right))
            raise ValueError(f'it mixes {first} with {second}; give each amount its unit, as "2 m"')
        return Term(function(left.value, right.value), kinds.pop() if kinds else left.kind)

    if len(text) > MOST_CHARACTERS:
        raise ValueError(
            f"a formula has at most {MOST_CHARACTERS} characters; name its parts as goals"
        )
    try:
        found = visit(ast.parse(" ".join(text.split()), mode="eval").body)
    except SyntaxError, RecursionError:
        raise ValueError(f"{text!r} is not a formula; it takes {_GRAMMAR}") from None
    if not isinstance(found.value, Goal):
        raise ValueError("the formula names no goal")
    return found


def _event(term: Term) -> Goal:
    if not (isinstance(term.value, Goal) and term.value.is_event):
        raise ValueError("and, or and not join events, and each comparison needs a goal in it")
    return term.value
