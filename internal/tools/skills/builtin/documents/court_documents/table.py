"""Loads tabular data, and infers the type and format of each column."""

import csv
import io
import re
from dataclasses import dataclass, field
from datetime import date

from .number_format import NumberFormat, parse_format
from .source import Location, Options, read_text

MAX_CELLS = 2_000_000
MAX_CELL_CHARACTERS = 32_767  # Excel's limit

type Value = str | float | date | None

# A leading zero or a 16th integer digit marks an identifier, which a float would corrupt.
_NUMBER_PATTERN = re.compile(r"[-+]?(?:0|[1-9][0-9]{0,14}|[1-9][0-9]{0,2}(?:,[0-9]{3}){1,4})(?:\.[0-9]+)?(?:e-[0-9]{2})?%?")
_DATE_PATTERN = re.compile(r"(?:19[1-9]|2[0-9]{2})[0-9]-[0-9]{2}-[0-9]{2}")
_IDENTIFIER_NAME_PATTERN = re.compile(r"(?i)(?<![a-z])(?:id|code|sku|zip|phone|no\.)$|[号码]$")
_YEAR_NAME_PATTERN = re.compile(r"(?i)\byear\b|年份|年度|^年$")


@dataclass
class Column:
    """A column's cells, as written (texts) and as parsed (values). A formula column has no texts."""

    name: str
    options: Options | None
    texts: list[str] = field(default_factory=list)
    values: list[Value] = field(default_factory=list)
    type: str = "number"
    format: NumberFormat = NumberFormat(decimals=2)

    def format_value(self, value: Value) -> str:
        return self.format.format_value(value) if isinstance(value, float) else str(value or "")

    def require_numbers(self, location: Location) -> None:
        if self.type == "number":
            return
        example = next((text for text in self.texts if text and _parse_number(text) is None), None)
        fix = f"remove or correct {example!r}" if example else "set its type to number"
        raise location.make_error(f"column {self.name!r} is not numeric; {fix}")


@dataclass
class Table:
    columns: list[Column]
    row_count: int

    def find_column_index(self, name: str, location: Location) -> int:
        return _find_name([column.name for column in self.columns], name, location)


def load_table(options: Options, extra_column_keys: tuple[str, ...] = ()) -> Table:
    """Loads the csv or data key of options, and applies its columns key."""
    header, *rows = _read_rows(options)
    selection = options.get("columns")
    if selection is None:
        columns = [_parse_column(name, None, [row[index] for row in rows]) for index, name in enumerate(header)]
        return Table(columns, len(rows))
    columns = []
    for item in selection.get_items():
        if not item.is_scalar:
            item.check_keys(("name", "type", "format", *extra_column_keys))
        name = (item if item.is_scalar else item.require("name")).get_scalar()
        if any(column.name == name for column in columns):
            raise item.location.make_error(f"column {name!r} is listed twice; remove one")
        if item.get("formula"):
            columns.append(Column(name, item, format=parse_format(item) or NumberFormat(decimals=2)))
        else:
            index = _find_name(header, name, item.location)
            columns.append(_parse_column(name, item, [row[index] for row in rows]))
    if not 0 < len(columns) * len(rows) <= MAX_CELLS:
        raise selection.location.make_error(f"columns must select between 1 and {MAX_CELLS} cells")
    return Table(columns, len(rows))


def _find_name(names: list[str], name: str, location: Location) -> int:
    if name not in names:
        raise location.make_error(f"there is no column {name!r}; use one of {', '.join(names)}")
    return names.index(name)


def _read_rows(options: Options) -> list[list[str]]:
    """Returns a header of distinct names, and at least one row. All have the same length."""
    file, data = options.get("csv"), options.get("data")
    if file and not data:
        path = file.location.resolve_file(file.get_scalar())
        records = _parse_csv(read_text(path), Location(path, 1))
    elif data and not file and data.is_scalar:
        records = _parse_csv(data.get_scalar(), data.location.add_lines(1))
    elif data and not file:
        records = [(row.location, [cell.get_scalar() for cell in row.get_items()]) for row in data.get_items()]
    else:
        raise options.location.make_error("give exactly one of csv (a path) and data (CSV text, or a list of rows)")
    if len(records) < 2:
        raise options.location.make_error("the data has no rows; give a header and at least one row")
    header_location, header = records[0]
    if len(set(header)) < len(header):
        raise header_location.make_error("the header repeats a column name; make the names distinct")
    for location, row in records:
        if len(row) != len(header):
            raise location.make_error(f"the row has {len(row)} cells and the header has {len(header)}; quote cells with commas")
        if max(map(len, row), default=0) > MAX_CELL_CHARACTERS:
            raise location.make_error(f"a cell exceeds {MAX_CELL_CHARACTERS} characters; shorten it")
    return [row for _, row in records]


def _parse_csv(text: str, start: Location) -> list[tuple[Location, list[str]]]:
    reader = csv.reader(io.StringIO(text), skipinitialspace=True, strict=True)
    records = []
    cell_count = 0
    try:
        for row in filter(None, reader):
            records.append((start.add_lines(reader.line_num - 1), row))
            cell_count += len(row)
            if cell_count > MAX_CELLS:
                raise start.make_error(f"the data exceeds {MAX_CELLS} cells; split or aggregate it")
    except csv.Error as error:
        raise start.add_lines(reader.line_num - 1).make_error(f"invalid CSV: {error}; check the quotes") from None
    return records


def _parse_column(name: str, options: Options | None, texts: list[str]) -> Column:
    explicit_format = parse_format(options) if options else None
    declared_type = "number" if explicit_format else ""
    if options:
        declared_type = options.get_choice("type", ("text", "number", "date"), declared_type)
    is_text = declared_type == "text" or (not declared_type and _IDENTIFIER_NAME_PATTERN.search(name))
    distinct_texts = list(dict.fromkeys(texts))
    for column_type, parse_cell in (("number", _parse_number), ("date", _parse_date)):
        if is_text or declared_type not in ("", column_type):
            continue
        values_by_text: dict[str, Value] = {}
        for text in distinct_texts:
            value = parse_cell(text)
            if text and value is None:
                break
            values_by_text[text] = value
        else:
            number_format = explicit_format or _infer_format(name, list(values_by_text.values()), distinct_texts)
            return Column(name, options, texts, [values_by_text[text] for text in texts], column_type, number_format)
        if options and declared_type:
            raise options.location.make_error(
                f"{text!r} in row {texts.index(text) + 1} of column {name!r} is not a {column_type}; "
                "write numbers as 1234.5 and dates as 2026-01-31, or leave the cell empty"
            )
    return Column(name, options, texts, [text or None for text in texts], "text")


def _parse_number(text: str) -> float | None:
    text = text.strip()
    if not _NUMBER_PATTERN.fullmatch(text):
        return None
    number = float(text.replace(",", "").removesuffix("%"))
    return number / 100 if text.endswith("%") else number


def _parse_date(text: str) -> date | None:
    try:
        return date.fromisoformat(text) if _DATE_PATTERN.fullmatch(text) else None
    except ValueError:
        return None


def _infer_format(name: str, values: list[Value], texts: list[str]) -> NumberFormat:
    """Keeps the decimals of texts, up to 4, or more if the smallest value would otherwise display as zero."""
    decimals = min(4, max(len(text.partition(".")[2].rstrip("% ")) for text in texts))
    smallest = min((abs(value) for value in values if isinstance(value, float) and value), default=1.0)
    is_percent = any("%" in text for text in texts)
    while decimals < 10 and round(smallest * 100 if is_percent else smallest, decimals) == 0:
        decimals += 1
    return NumberFormat(decimals, is_grouped=not (is_percent or _YEAR_NAME_PATTERN.search(name)), is_percent=is_percent)
