"""Translates a column formula to Excel's syntax, and evaluates it so that the workbook saves its values."""

import ast
import math
import operator
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from xlsxwriter.utility import xl_col_to_name

from .number_format import round_half_up
from .source import Location
from .table import Column, Value

MAX_FORMULA_CHARACTERS = 500
UNDEFINED_TEXT = "n/a"  # the value of a division by zero
ROW_MARKER = "\0"  # stands for the row number in Expression.text

_REFERENCE_PATTERN = re.compile(r"(?:'([^']+)'|(\w+))?\[([^\]]+)\]")
_SYNTAX_HELP = (
    "use [Column], numbers, + - * /, ROUND(x, 2), ABS(x), SUM([Column]), "
    "SUMIF(Sheet[Key], [Key], Sheet[Column]) or COUNTIF(Sheet[Key], [Key])"
)
_OPERATORS: dict[type[ast.operator], tuple[str, int, Callable[[float, float], float]]] = {
    ast.Add: ("+", 1, operator.add),
    ast.Sub: ("-", 1, operator.sub),
    ast.Mult: ("*", 2, operator.mul),
    ast.Div: ("/", 2, lambda dividend, divisor: dividend / divisor if divisor else math.nan),
}


@dataclass(frozen=True)
class Reference:
    """A resolved column. sheet_prefix is "" in the formula's own sheet, and row numbers start at 1."""

    column: Column
    column_index: int
    sheet_prefix: str
    first_row: int
    last_row: int
    can_fail: bool  # whether a cell can hold UNDEFINED_TEXT

    @property
    def range_text(self) -> str:
        letter = xl_col_to_name(self.column_index)
        return f"{self.sheet_prefix}${letter}${self.first_row}:${letter}${self.last_row}"


@dataclass(frozen=True)
class Expression:
    """An Excel expression, and a function from a row index to its value. An undefined value is NaN."""

    text: str
    evaluate: Callable[[int], float]
    precedence: int = 3
    can_fail: bool = False

    @property
    def formula(self) -> str:
        return f'=IFERROR({self.text},"{UNDEFINED_TEXT}")' if self.can_fail else "=" + self.text

    def get_value(self, row_index: int) -> float | str:
        value = self.evaluate(row_index)
        return value if math.isfinite(value) else UNDEFINED_TEXT


def compile_formula(
    source: str, location: Location, resolve: Callable[[str, str], Reference], get_cell: Callable[[Column, int], Value]
) -> Expression:
    """Compiles source. resolve finds a column by its sheet name ("" for the same sheet) and name, and get_cell reads a cell."""
    if len(source) > MAX_FORMULA_CHARACTERS:
        raise location.make_error(f"the formula exceeds {MAX_FORMULA_CHARACTERS} characters; split it into several columns")
    compiler = _Compiler(source, location, get_cell)

    def replace_reference(match: re.Match[str]) -> str:
        name = f"_reference{len(compiler.references)}"
        compiler.references[name] = resolve(match[1] or match[2] or "", match[3])
        return f" {name} "

    try:
        tree = ast.parse(_REFERENCE_PATTERN.sub(replace_reference, source).strip().removeprefix("=").strip(), mode="eval")
    except SyntaxError:
        raise compiler.make_syntax_error() from None
    return compiler.compile_node(tree.body)


def get_numbers(column: Column) -> list[float]:
    """Returns the values that Excel's aggregate functions use."""
    return [value for value in column.values if isinstance(value, float)]


class _Compiler:
    def __init__(self, source: str, location: Location, get_cell: Callable[[Column, int], Value]) -> None:
        self.references: dict[str, Reference] = {}
        self._source = source
        self._location = location
        self._get_cell = get_cell

    def make_syntax_error(self) -> Exception:
        return self._location.make_error(f"formula {self._source!r} is unsupported; {_SYNTAX_HELP}")

    def compile_node(self, node: ast.expr) -> Expression:
        match node:
            case ast.Constant(value=int(number) | float(number)) if not isinstance(number, bool) and abs(number) < 1e15:
                return Expression(repr(number), lambda _: float(number))
            case ast.Name():
                return self._compile_cell(self._get_row_reference(node))
            case ast.UnaryOp(op=ast.USub()):
                inner = self.compile_node(node.operand)
                return Expression("-" + _parenthesize(inner, 3), lambda row: -inner.evaluate(row), can_fail=inner.can_fail)
            case ast.BinOp() if type(node.op) in _OPERATORS:
                symbol, precedence, apply = _OPERATORS[type(node.op)]
                left, right = self.compile_node(node.left), self.compile_node(node.right)
                text = _parenthesize(left, precedence) + symbol + _parenthesize(right, precedence + 1)
                can_fail = symbol == "/" or left.can_fail or right.can_fail
                return Expression(text, lambda row: apply(left.evaluate(row), right.evaluate(row)), precedence, can_fail)
            case ast.Call(func=ast.Name(id=name), keywords=[]):
                return self._compile_call(name.upper(), node.args)
        raise self.make_syntax_error()

    def _compile_call(self, name: str, arguments: list[ast.expr]) -> Expression:
        match name, arguments:
            case "ABS", [argument]:
                inner = self.compile_node(argument)
                return Expression(f"ABS({inner.text})", lambda row: abs(inner.evaluate(row)), can_fail=inner.can_fail)
            case "ROUND", [argument, ast.Constant(value=int(digits))] if digits <= 15:
                inner = self.compile_node(argument)
                return Expression(f"ROUND({inner.text},{digits})", lambda row: _round(inner.evaluate(row), digits), can_fail=inner.can_fail)
            case "SUM", [argument]:
                reference = self._get_reference(argument)
                reference.column.require_numbers(self._location)
                total = math.fsum(get_numbers(reference.column))
                return Expression(f"SUM({reference.range_text})", lambda _: total)
            case "SUMIF", [keys, key, amounts]:
                return self._compile_group(self._get_reference(keys), self._get_row_reference(key), self._get_reference(amounts))
            case "COUNTIF", [keys, key]:
                return self._compile_group(self._get_reference(keys), self._get_row_reference(key), None)
        raise self.make_syntax_error()

    def _get_reference(self, node: ast.expr) -> Reference:
        if not isinstance(node, ast.Name) or node.id not in self.references:
            raise self.make_syntax_error()
        return self.references[node.id]

    def _get_row_reference(self, node: ast.expr) -> Reference:
        reference = self._get_reference(node)
        if reference.sheet_prefix:
            raise self._location.make_error(f"column {reference.column.name!r} is on another sheet; use it inside SUM, SUMIF or COUNTIF")
        return reference

    def _compile_cell(self, reference: Reference) -> Expression:
        column = reference.column
        column.require_numbers(self._location)

        def evaluate(row: int) -> float:
            value = self._get_cell(column, row)
            return value if isinstance(value, float) else 0.0 if value is None else math.nan

        return Expression(xl_col_to_name(reference.column_index) + ROW_MARKER, evaluate, can_fail=reference.can_fail)

    def _compile_group(self, keys: Reference, key: Reference, amounts: Reference | None) -> Expression:
        """Compiles to an exact comparison, because Excel's SUMIF interprets a key such as ">5", "a*" or "007"."""
        if keys.column.type != key.column.type:
            raise self._location.make_error(f"the formula compares {keys.column.type} with {key.column.type}; give both columns one type")
        arguments = f"--EXACT({keys.range_text},{xl_col_to_name(key.column_index)}{ROW_MARKER})"
        values: list[Value] = [1.0] * len(keys.column.values)
        if amounts:
            if amounts.sheet_prefix != keys.sheet_prefix:
                raise self._location.make_error("the first and third arguments of SUMIF must be on the same sheet")
            amounts.column.require_numbers(self._location)
            arguments += "," + amounts.range_text
            values = amounts.column.values
        groups = defaultdict[Value, list[float]](list)
        for group_key, value in zip(keys.column.values, values):
            if isinstance(value, float):
                groups[group_key].append(value)
        totals = {group_key: math.fsum(numbers) for group_key, numbers in groups.items()}
        return Expression(f"SUMPRODUCT({arguments})", lambda row: totals.get(self._get_cell(key.column, row), 0.0))


def _parenthesize(expression: Expression, min_precedence: int) -> str:
    return expression.text if expression.precedence >= min_precedence else f"({expression.text})"


def _round(value: float, digits: int) -> float:
    return float(round_half_up(value, digits)) if math.isfinite(value) else value
