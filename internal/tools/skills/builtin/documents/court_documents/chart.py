"""The description of a chart, independent of the output format."""

from dataclasses import dataclass

from .number_format import NumberFormat, parse_format
from .source import Location, Options
from .table import Table, load_table
from .theme import SERIES_COLORS

MAX_CATEGORIES = 1000
MAX_LABELLED_POINTS = 16
CHART_KEYS = ("type", "title", "x", "y", "format", "stacked", "x_title", "y_title")


@dataclass(frozen=True)
class Series:
    name: str
    column_index: int
    values: list[float | None]


@dataclass(frozen=True)
class Chart:
    location: Location
    type: str
    title: str
    x_title: str
    y_title: str
    category_column_index: int
    categories: list[str]
    series: list[Series]
    format: NumberFormat
    is_stacked: bool

    @property
    def has_labels(self) -> bool:
        """Whether each point displays its value. Labels overlap on stacked charts, crossing lines and many points."""
        if self.is_stacked or (self.type == "line" and len(self.series) > 1):
            return False
        return len(self.categories) * len(self.series) <= MAX_LABELLED_POINTS

    @property
    def has_legend(self) -> bool:
        return self.type == "pie" or len(self.series) > 1

    @property
    def axis_minimum(self) -> int | None:
        """0 for bars with no negative value, because a truncated axis exaggerates differences. None is automatic."""
        has_negative = any(value and value < 0 for series in self.series for value in series.values)
        return None if has_negative or self.type == "line" else 0


def parse_chart(options: Options) -> Chart:
    """Parses a chart that has its own data."""
    options.check_keys((*CHART_KEYS, "csv", "data"))
    return make_chart(options, load_table(options))


def make_chart(options: Options, table: Table) -> Chart:
    """Returns the chart of table that options describe."""
    location = options.location
    if table.row_count > MAX_CATEGORIES:
        raise location.make_error(f"the chart has {table.row_count} categories; aggregate them to at most {MAX_CATEGORIES}")
    x, y = options.get("x"), options.get("y")
    x_index = table.find_column_index(x.get_scalar(), x.location) if x else 0
    y_indexes = [index for index in range(len(table.columns)) if index != x_index]
    if y:
        y_indexes = [table.find_column_index(item.get_scalar(), item.location) for item in y.get_items()]
    if not 0 < len(y_indexes) <= len(SERIES_COLORS):
        raise location.make_error(f"the chart has {len(y_indexes)} series; list 1 to {len(SERIES_COLORS)} numeric columns in y")
    series = []
    for index in y_indexes:
        column = table.columns[index]
        column.require_numbers((y or options).location)
        series.append(Series(column.name, index, [value if isinstance(value, float) else None for value in column.values]))
    x_column = table.columns[x_index]
    formats = [table.columns[index].format for index in y_indexes]
    chart = Chart(
        location=location,
        type=options.get_choice("type", ("column", "bar", "line", "pie"), "column"),
        title=options.get_text("title"),
        x_title=options.get_text("x_title"),
        y_title=options.get_text("y_title"),
        category_column_index=x_index,
        categories=x_column.texts or [x_column.format_value(value) for value in x_column.values],
        series=series,
        format=parse_format(options) or max(formats, key=lambda number_format: number_format.decimals),
        is_stacked=options.get_flag("stacked"),
    )
    _validate_chart(chart)
    return chart


def _validate_chart(chart: Chart) -> None:
    if chart.is_stacked and chart.type in ("line", "pie"):
        raise chart.location.make_error(f"a {chart.type} chart cannot be stacked; use type column or bar")
    if chart.type != "pie":
        return
    values = [value or 0 for value in chart.series[0].values]
    if len(chart.series) > 1 or len(values) > len(SERIES_COLORS) or min(values) < 0 or not any(values):
        raise chart.location.make_error(
            f"a pie chart needs one series of at most {len(SERIES_COLORS)} non-negative values with a positive sum; use type bar"
        )
