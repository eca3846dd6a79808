"""Driver expressions computed on arrays. The text is parsed and interpreted, never run."""

import ast
import math
from collections.abc import Callable, Mapping
from functools import lru_cache, reduce
from typing import Any

import numpy as np

from ...core.arrays import Floats


class UnreadableDriverError(Exception):
    """The message completes "its driver ..."."""


def _smoothstep(low: Floats, high: Floats, value: Floats) -> Any:
    share = np.clip((value - low) / (high - low), 0, 1)
    return share * share * (3 - 2 * share)


_AS_IN_NUMPY = "fabs floor ceil trunc fmod exp sqrt hypot sin cos tan tanh radians degrees"
_CONSTANTS = {"pi": math.pi}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "min": lambda *values: reduce(np.minimum, values),
    "max": lambda *values: reduce(np.maximum, values),
    "clamp": lambda value, low=0.0, high=1.0: np.clip(value, low, high),
    "lerp": lambda start, end, share: start + (end - start) * share,
    "smoothstep": _smoothstep,
    "log": lambda value, base=math.e: np.log(value) / np.log(base),
    "round": lambda value: np.trunc(value + np.copysign(0.5, value)),
    "int": np.trunc,
    "abs": np.abs,
    "pow": np.power,
    "asin": np.arcsin,
    "acos": np.arccos,
    "atan": np.arctan,
    "atan2": np.arctan2,
    **{name: getattr(np, name) for name in _AS_IN_NUMPY.split()},
}
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.Mod: np.mod,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
    ast.Not: np.logical_not,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
    ast.And: lambda first, second: np.where(first, second, first),
    ast.Or: lambda first, second: np.where(first, first, second),
}


def expression_names(expression: str) -> set[str]:
    """Return every name that the expression mentions."""
    return {node.id for node in ast.walk(_parse(expression)) if isinstance(node, ast.Name)}


def compute_expression(expression: str, variables: Mapping[str, Floats]) -> Floats:
    """Return the expression's value for each element of the variables."""
    try:
        with np.errstate(all="ignore"):
            return _compute(_parse(expression), {**_CONSTANTS, **variables})
    except (TypeError, ValueError):
        raise UnreadableDriverError("calls a function with the wrong arguments") from None


@lru_cache(maxsize=256)
def _parse(expression: str) -> ast.expr:
    try:
        return ast.parse(expression.strip(), mode="eval").body
    except SyntaxError:
        raise UnreadableDriverError("has a syntax error") from None


def _compute(node: ast.expr, names: Mapping[str, Any]) -> Floats:
    def of(child: ast.expr) -> Floats:
        return _compute(child, names)

    value: Any
    match node:
        case ast.Constant(value=int() | float() as number):
            value = number
        case ast.Name(id=name) if name in names:
            value = names[name]
        case ast.UnaryOp(op=op, operand=operand) if type(op) in _OPERATORS:
            value = _OPERATORS[type(op)](of(operand))
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
            value = _OPERATORS[type(op)](of(left), of(right))
        case ast.BoolOp(op=op, values=operands):
            value = reduce(_OPERATORS[type(op)], map(of, operands))
        case ast.Compare(left=left, ops=ops, comparators=rest) if all(
            type(op) in _OPERATORS for op in ops
        ):
            sides = [of(side) for side in (left, *rest)]
            tests = (_OPERATORS[type(op)](*sides[i : i + 2]) for i, op in enumerate(ops))
            value = reduce(np.logical_and, tests)
        case ast.IfExp(test=test, body=body, orelse=orelse):
            value = np.where(of(test), of(body), of(orelse))
        case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]) if name in _FUNCTIONS:
            function = _FUNCTIONS[name]
            if len(arguments) != getattr(function, "nin", len(arguments)):
                raise TypeError  # numpy would take an extra argument as the place to write
            value = function(*map(of, arguments))
        case _:
            raise UnreadableDriverError(f"uses '{ast.unparse(node)}'")
    return np.asarray(value, np.float64)
