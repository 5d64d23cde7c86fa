"""Parses the description of a workbook, and computes its formulas and totals."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

from .chart import CHART_KEYS, Chart, make_chart
from .formula import Expression, Reference, compile_formula, get_numbers
from .source import Location, Options
from .table import MAX_CELLS, Column, Table, Value, load_table

MAX_ROWS = 1_000_000
MAX_COLUMNS = 1000

# The function number of SUBTOTAL, which follows the sheet's filter, and the equivalent function.
_AGGREGATES: dict[str, tuple[int, Callable[[list[float]], float]]] = {
    "sum": (9, math.fsum),
    "average": (1, lambda numbers: math.fsum(numbers) / len(numbers)),
    "min": (5, min),
    "max": (4, max),
}


@dataclass
class Sheet:
    """formulas and totals are keyed by column name."""

    name: str
    title: str
    table: Table
    options: Options
    formulas: dict[str, Expression] = field(default_factory=dict)
    totals: dict[str, Expression] = field(default_factory=dict)
    charts: list[Chart] = field(default_factory=list)

    @property
    def header_row_index(self) -> int:
        return 1 if self.title else 0


def parse_workbook(options: Options) -> list[Sheet]:
    options.check_keys(("sheets",))
    sheets: list[Sheet] = []
    for item in options.require("sheets").get_items():
        sheets.append(_parse_sheet(item, sheets))
        if sum(sheet.table.row_count * len(sheet.table.columns) for sheet in sheets) > MAX_CELLS:
            raise item.location.make_error(f"the workbook exceeds {MAX_CELLS} cells; split or aggregate the data")
    if not sheets:
        raise options.location.make_error("sheets is empty; add a sheet")
    calculator = _Calculator(sheets)
    for sheet in sheets:
        for column in sheet.table.columns:
            calculator.compute_column(sheet, column)
        for column in sheet.table.columns:
            calculator.compute_total(sheet, column)
        charts = sheet.options.get("charts")
        for item in charts.get_items() if charts else []:
            item.check_keys(CHART_KEYS)
            sheet.charts.append(make_chart(item, sheet.table))
    return sheets


def _parse_sheet(options: Options, previous_sheets: list[Sheet]) -> Sheet:
    options.check_keys(("name", "title", "csv", "data", "columns", "charts", "total_label", "note"))
    name = options.require("name").get_scalar()
    if not re.fullmatch(r"(?!')[^\[\]:*?/\\\n]{1,31}(?<!')", name) or any(name.lower() == sheet.name.lower() for sheet in previous_sheets):
        raise options.location.make_error(f"sheet name {name!r} is invalid; use a unique name of 1 to 31 characters without []:*?/\\")
    table = load_table(options, ("formula", "total"))
    if table.row_count > MAX_ROWS or len(table.columns) > MAX_COLUMNS:
        raise options.location.make_error(f"the sheet exceeds {MAX_ROWS} rows or {MAX_COLUMNS} columns; split it")
    return Sheet(name, options.get_text("title"), table, options)


class _Calculator:
    """Computes each formula after the columns that it refers to."""

    def __init__(self, sheets: list[Sheet]) -> None:
        self._sheets = {sheet.name: sheet for sheet in sheets}
        self._started_columns: set[tuple[str, str]] = set()

    def compute_column(self, sheet: Sheet, column: Column) -> None:
        formula = column.options.get("formula") if column.options else None
        if formula is None or column.name in sheet.formulas:
            return
        if (sheet.name, column.name) in self._started_columns:
            raise formula.location.make_error(f"the formula of column {column.name!r} depends on itself; remove the cycle")
        self._started_columns.add((sheet.name, column.name))
        expression = self._compile(sheet, formula, lambda source, row: source.values[row])
        column.values = [expression.get_value(row) for row in range(sheet.table.row_count)]
        sheet.formulas[column.name] = expression

    def compute_total(self, sheet: Sheet, column: Column) -> None:
        options = column.options
        if options is None or options.get("total") is None or column.name in sheet.totals:
            return
        kind = options.get_choice("total", (*_AGGREGATES, "formula"), "")
        column.require_numbers(options.location)
        if kind == "formula":
            formula = options.require("formula")
            expression = self._compile(sheet, formula, lambda source, _: self._get_total(sheet, source, options.location))
            sheet.totals[column.name] = replace(expression, can_fail=True)
            return
        function_number, aggregate = _AGGREGATES[kind]
        numbers = get_numbers(column)
        if not numbers:
            raise options.location.make_error(f"column {column.name!r} has no numbers; remove its total")
        value = aggregate(numbers)
        reference = self._resolve(sheet, "", column.name, options.location)
        sheet.totals[column.name] = Expression(f"SUBTOTAL({function_number},{reference.range_text})", lambda _: value)

    def _get_total(self, sheet: Sheet, column: Column, location: Location) -> Value:
        self.compute_total(sheet, column)
        if column.name not in sheet.totals:
            raise location.make_error(f"total: formula uses the total of column {column.name!r}; give that column a total")
        return sheet.totals[column.name].get_value(0)

    def _compile(self, sheet: Sheet, formula: Options, get_cell: Callable[[Column, int], Value]) -> Expression:
        resolve = partial(self._resolve, sheet, location=formula.location)
        return compile_formula(formula.get_scalar(), formula.location, resolve, get_cell)

    def _resolve(self, origin: Sheet, sheet_name: str, column_name: str, location: Location) -> Reference:
        sheet = self._sheets.get(sheet_name or origin.name)
        if sheet is None:
            raise location.make_error(f"there is no sheet {sheet_name!r}; use one of {', '.join(self._sheets)}, as in 'My sheet'[Column]")
        index = sheet.table.find_column_index(column_name, location)
        column = sheet.table.columns[index]
        self.compute_column(sheet, column)
        prefix = "" if sheet is origin else "'" + sheet.name.replace("'", "''") + "'!"
        first_row = sheet.header_row_index + 2
        can_fail = column_name in sheet.formulas and sheet.formulas[column_name].can_fail
        return Reference(column, index, prefix, first_row, first_row + sheet.table.row_count - 1, can_fail)
