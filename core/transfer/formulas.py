"""Concept formulas. They come from users, so they are parsed and checked, never evaluated."""

import ast
import operator
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise
from typing import Any

import polars as pl

from splitproof.core.common.errors import InputError, choices

MAX_LENGTH = 600
ARITHMETIC: dict[type, Callable[[Any, Any], pl.Expr]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
}
COMPARISONS: dict[type, Callable[[Any, Any], pl.Expr]] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}
FUNCTIONS: dict[tuple[str, int], Callable[..., pl.Expr]] = {
    ("abs", 1): pl.Expr.abs,
    ("log", 1): pl.Expr.log,
    ("log2", 1): lambda value: value.log(2),
    ("sqrt", 1): pl.Expr.sqrt,
    ("min", 2): lambda a, b: pl.when(a < b).then(a).when(a >= b).then(b),
    ("max", 2): lambda a, b: pl.when(a > b).then(a).when(a <= b).then(b),
    ("fill", 2): lambda value, instead: _finite(value).fill_null(instead),
    ("when", 2): lambda test, yes: pl.when(test != 0).then(yes),
    ("when", 3): lambda test, yes, no: pl.when(test != 0).then(yes).when(test == 0).then(no),
}
# Each level of min, max or when repeats its argument, so depth is what makes a formula slow.
MAX_CALL_DEPTH = 5
SYNTAX = (
    "use numbers, column names (in `backticks` if they hold spaces), + - * / **, comparisons, "
    "abs, log, log2, sqrt, min, max, fill, when, lacks and either."
)


class AbsentColumn(InputError):
    """The formula is sound, but the dataset lacks a column of it."""


@dataclass(frozen=True)
class Formula:
    columns: tuple[str, ...]
    expression: pl.Expr
    """Over the columns by position, so that no name is ever read as a pattern."""

    def values(self, frame: pl.DataFrame) -> pl.Series:
        """Null wherever an input is missing or the result is not finite."""
        inputs = [frame.get_column(name).alias(str(n)) for n, name in enumerate(self.columns)]
        return pl.DataFrame(inputs).select(_finite(self.expression)).to_series()


def parse(text: str, known: Collection[str], texts: Collection[str] = ()) -> Formula:
    """`known` are the numeric columns, and `texts` those that `lacks` can search.

    >>> frame = pl.DataFrame({"Flow Duration": [2e6]})
    >>> parse("`Flow Duration` / 1e6", frame.columns).values(frame).to_list()
    [2.0]
    """
    if len(text) > MAX_LENGTH:
        raise InputError(f"A formula can have {MAX_LENGTH} characters, and one has {len(text):,}.")
    reader = _Reader(text, known, texts)
    try:
        source = re.sub(r"`([^`]*)`", lambda quoted: repr(quoted[1]), text)
        expression = reader.read(ast.parse(source.strip(), mode="eval").body)
    except InputError:
        raise
    except SyntaxError, ValueError, RecursionError, OverflowError, MemoryError:
        raise reader.refusal() from None
    if not reader.columns:
        raise InputError(
            f"The formula {text!r} uses no column. Leave out a concept that is absent."
        )
    return Formula(tuple(reader.columns), expression)


class _Reader:
    def __init__(self, text: str, known: Collection[str], texts: Collection[str]) -> None:
        self._text, self._known, self._texts = text, known, texts
        self.columns: list[str] = []

    def refusal(self) -> InputError:
        return InputError(f"The formula {self._text!r} cannot be read: {SYNTAX}")

    def read(self, node: ast.expr, depth: int = 0) -> pl.Expr:
        match node:
            case ast.Name(id=name) | ast.Constant(value=str(name)):
                return _finite(self._column(name, self._known, "numeric").cast(pl.Float64))
            case ast.Constant(value=int(number) | float(number)):
                return pl.lit(float(number), pl.Float64)
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                return -self.read(operand, depth)
            case ast.BinOp(left, sign, right) if type(sign) in ARITHMETIC:
                return ARITHMETIC[type(sign)](self.read(left, depth), self.read(right, depth))
            case ast.Compare(left, signs, rights) if COMPARISONS.keys() >= set(map(type, signs)):
                pairs = pairwise(self._operand(side, depth) for side in [left, *rights])
                tests = (COMPARISONS[type(s)](*pair) for s, pair in zip(signs, pairs, strict=True))
                if depth < MAX_CALL_DEPTH:
                    return reduce(operator.and_, tests).cast(pl.Float64)
            case ast.Call(ast.Name("either"), [*others, last], []):
                return self._either(others, last, depth)
            case ast.Call(
                ast.Name("lacks"),
                [ast.Name(name) | ast.Constant(str(name)), ast.Constant(str(part))],
                [],
            ):
                cells = self._column(name, self._texts, "text").cast(pl.String).fill_null("")
                return (~cells.str.contains(part, literal=True)).cast(pl.Float64)
            case ast.Call(ast.Name(name), given, []) if (name, len(given)) in FUNCTIONS:
                if depth < MAX_CALL_DEPTH:
                    return FUNCTIONS[name, len(given)](*(self._operand(g, depth) for g in given))
        raise self.refusal()

    def _operand(self, node: ast.expr, depth: int) -> pl.Expr:
        """With NaN as missing, since polars compares it as the largest number."""
        # `fill_nan` would repeat the expression at every level.
        return self.read(node, depth + 1).replace(float("nan"), None)

    def _either(self, others: list[ast.expr], last: ast.expr, depth: int) -> pl.Expr:
        """The first choice whose columns the dataset has."""
        for choice in others:
            used = len(self.columns)
            try:
                return self.read(choice, depth)
            except AbsentColumn:
                del self.columns[used:]
        return self.read(last, depth)

    def _column(self, name: str, known: Collection[str], kind: str) -> pl.Expr:
        alike = [other for other in known if _spelling(other) == _spelling(name)]
        if name not in known and len(alike) != 1:
            advice = choices(name, known) if known else "the dataset has none."
            raise AbsentColumn(
                f"The formula {self._text!r} needs a {kind} column {name!r}: {advice}"
            )
        self.columns.append(name if name in known else alike[0])
        return pl.col(str(len(self.columns) - 1))


def _spelling(name: str) -> str:
    return name.casefold().replace("_", "").replace(" ", "")


def _finite(value: pl.Expr) -> pl.Expr:
    return pl.when(value.is_finite()).then(value)
