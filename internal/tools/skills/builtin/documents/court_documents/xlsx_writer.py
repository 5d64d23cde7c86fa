"""Writes an Excel workbook. Each cell is written by its type, so text never becomes a formula or a link."""

import heapq
from datetime import date
from pathlib import Path

from xlsxwriter import Workbook
from xlsxwriter.format import Format
from xlsxwriter.worksheet import Worksheet

from . import theme
from .chart import Chart
from .formula import ROW_MARKER, get_numbers
from .table import Column
from .workbook import Sheet

_MAX_COLUMN_WIDTH = 60  # characters
_MAX_BUFFERED_CELLS = 1_000_000  # constant_memory is slower, so only larger workbooks use it
_CHART_ROW_COUNT = 18
_A4_PAPER = 9
_FIXED_POSITION = 3  # filtering rows neither moves nor resizes the chart

type Properties = dict[str, object]


def write_xlsx(sheets: list[Sheet], path: Path) -> None:
    is_chinese = any(theme.HAN_PATTERN.search(column.name) for sheet in sheets for column in sheet.table.columns)
    font = {"font_name": theme.CJK_FONT if is_chinese else theme.LATIN_FONT, "font_size": 10, "valign": "vcenter"}
    is_large = sum(sheet.table.row_count * len(sheet.table.columns) for sheet in sheets) > _MAX_BUFFERED_CELLS
    with Workbook(path, {"constant_memory": is_large, "tmpdir": str(path.parent), "default_format_properties": font}) as workbook:
        for sheet in sheets:
            _write_sheet(workbook, sheet, is_chinese)


def _write_sheet(workbook: Workbook, sheet: Sheet, is_chinese: bool) -> None:
    """Writes the rows in ascending order, which constant_memory requires."""
    worksheet = workbook.add_worksheet(sheet.name)
    columns = sheet.table.columns
    header_row = sheet.header_row_index
    last_row = header_row + sheet.table.row_count
    widths = [_compute_column_width(sheet, column) for column in columns]
    for index, width in enumerate(widths):
        worksheet.set_column(index, index, min(width, _MAX_COLUMN_WIDTH))
    worksheet.freeze_panes(header_row + 1, 0)
    worksheet.hide_gridlines(2)
    worksheet.set_paper(_A4_PAPER)
    worksheet.fit_to_pages(1, 0)
    worksheet.repeat_rows(header_row)
    worksheet.set_footer("&C&P / &N")
    if sum(widths) > 90:
        worksheet.set_landscape()

    if sheet.title:
        worksheet.set_row(0, 30)
        title_format = workbook.add_format({"bold": True, "font_size": 14, "font_color": "#" + theme.PRIMARY_COLOR})
        worksheet.write_string(0, 0, sheet.title, title_format)
    worksheet.set_row(header_row, 22)
    for index, column in enumerate(columns):
        header = {"bold": True, "font_color": "#FFFFFF", "bg_color": "#" + theme.PRIMARY_COLOR}
        worksheet.write_string(header_row, index, column.name, workbook.add_format(_get_alignment(column) | header))
    worksheet.autofilter(header_row, 0, last_row, len(columns) - 1)
    border = {"bottom": 1, "bottom_color": "#" + theme.RULE_COLOR}
    formats = [
        workbook.add_format(_get_cell_properties(column) | border | {"text_wrap": width > _MAX_COLUMN_WIDTH})
        for column, width in zip(columns, widths)
    ]
    _write_rows(worksheet, sheet, formats)

    if sheet.totals:
        last_row += 1
        _write_totals(workbook, worksheet, sheet, last_row, sheet.options.get_text("total_label") or ("合计" if is_chinese else "Total"))
    if note := sheet.options.get_text("note"):
        last_row += 2
        worksheet.write_string(last_row, 0, note, workbook.add_format({"font_color": "#" + theme.MUTED_COLOR}))
    for index, chart in enumerate(sheet.charts):
        # A chart below a long table would be out of sight.
        row, column_index = (last_row + 2, 0) if last_row < 20 else (header_row + 1, len(columns) + 1)
        excel_chart = _make_chart(workbook, sheet, chart, is_chinese)
        worksheet.insert_chart(row + index * _CHART_ROW_COUNT, column_index, excel_chart, {"object_position": _FIXED_POSITION})


def _get_alignment(column: Column) -> Properties:
    # The indent keeps a right-aligned header clear of its filter button.
    return {"align": "right", "indent": 2} if column.type == "number" else {"align": "left", "indent": 1}


def _get_cell_properties(column: Column) -> Properties:
    return _get_alignment(column) | {"num_format": {"number": column.format.excel_code, "date": "yyyy-mm-dd", "text": "@"}[column.type]}


def _compute_column_width(sheet: Sheet, column: Column) -> float:
    """Returns the width of the widest cell, in characters."""
    if column.type == "number":
        numbers = get_numbers(column) or [0.0]
        total = sheet.totals[column.name].get_value(0) if column.name in sheet.totals else None
        texts = [column.format_value(value) for value in (min(numbers), max(numbers), total)]
    else:
        texts = heapq.nlargest(20, dict.fromkeys(column.texts), key=lambda text: len(text.encode()))
    return max(10, max(map(theme.estimate_width, [column.name, *texts])) * 1.9 + 5)


def _write_rows(worksheet: Worksheet, sheet: Sheet, formats: list[Format]) -> None:
    columns = sheet.table.columns
    formulas = [sheet.formulas[column.name].formula if column.name in sheet.formulas else "" for column in columns]
    for row, values in enumerate(zip(*(column.values for column in columns)), sheet.header_row_index + 1):
        for index, value in enumerate(values):
            if formulas[index]:
                worksheet.write_formula(row, index, formulas[index].replace(ROW_MARKER, str(row + 1)), formats[index], value)
            elif isinstance(value, float):
                worksheet.write_number(row, index, value, formats[index])
            elif isinstance(value, str):
                worksheet.write_string(row, index, value, formats[index])
            elif isinstance(value, date):
                worksheet.write_datetime(row, index, value, formats[index])
            else:
                worksheet.write_blank(row, index, None, formats[index])


def _write_totals(workbook: Workbook, worksheet: Worksheet, sheet: Sheet, row: int, label: str) -> None:
    for index, column in enumerate(sheet.table.columns):
        cell_format = workbook.add_format(_get_cell_properties(column) | {"bold": True, "top": 1, "bg_color": "#" + theme.BAND_COLOR})
        if total := sheet.totals.get(column.name):
            worksheet.write_formula(row, index, total.formula.replace(ROW_MARKER, str(row + 1)), cell_format, total.get_value(0))
        elif index == 0:
            worksheet.write_string(row, index, label, cell_format)
        else:
            worksheet.write_blank(row, index, None, cell_format)


def _make_chart(workbook: Workbook, sheet: Sheet, chart: Chart, is_chinese: bool) -> object:
    excel_chart = workbook.add_chart({"type": chart.type} | ({"subtype": "stacked"} if chart.is_stacked else {}))
    header_row = sheet.header_row_index
    last_row = header_row + sheet.table.row_count
    font = {"name": theme.CJK_FONT if is_chinese else theme.LATIN_FONT, "size": 9, "bold": False}
    colors = ["#" + color for color in theme.SERIES_COLORS]
    for series, color in zip(chart.series, colors):
        # With constant_memory, XlsxWriter cannot read the cells back to fill the chart's cache.
        properties: Properties = {
            "name": [sheet.name, header_row, series.column_index],
            "name_data": [series.name],
            "categories": [sheet.name, header_row + 1, chart.category_column_index, last_row, chart.category_column_index],
            "categories_data": chart.categories,
            "values": [sheet.name, header_row + 1, series.column_index, last_row, series.column_index],
            "values_data": ["" if value is None else value for value in series.values],
        }
        if chart.type == "pie":
            properties["points"] = [{"fill": {"color": color}} for color in colors[: len(chart.categories)]]
        elif chart.type == "line":
            properties["line"] = {"color": color, "width": 2}
        else:
            properties |= {"fill": {"color": color}, "gap": 60}
        if chart.has_labels:
            position = "above" if chart.type == "line" else "outside_end"
            properties["data_labels"] = {"value": True, "num_format": chart.format.excel_code, "position": position, "font": font}
        excel_chart.add_series(properties)
    excel_chart.set_title(_make_title(chart.title, font | {"size": 12, "bold": True}) or {"none": True})
    excel_chart.set_legend({"position": "bottom", "font": font} if chart.has_legend else {"none": True})
    excel_chart.set_size({"width": 620, "height": 330})
    rule = {"color": "#" + theme.RULE_COLOR}
    excel_chart.set_chartarea({"border": rule})
    if chart.type == "pie":
        return excel_chart
    is_horizontal = chart.type == "bar"
    category_axis = _make_title(chart.x_title, font) | {"num_font": font, "line": rule, "label_position": "low", "reverse": is_horizontal}
    value_axis = _make_title(chart.y_title, font) | {
        "num_font": font,
        "num_format": chart.format.excel_code,
        "min": chart.axis_minimum,
        "line": {"none": True},
        "major_gridlines": {"visible": not chart.has_labels, "line": rule},
        "label_position": "high" if is_horizontal else "next_to",
    }
    excel_chart.set_x_axis(value_axis if is_horizontal else category_axis)
    excel_chart.set_y_axis(category_axis if is_horizontal else value_axis)
    return excel_chart


def _make_title(text: str, font: Properties) -> Properties:
    if not text:
        return {}
    # XlsxWriter would turn a title such as "Sheet1!A1" into a reference. A zero-width space after "!" prevents the match.
    return {"name": text.replace("!", "!\u200b"), "name_font": font}
