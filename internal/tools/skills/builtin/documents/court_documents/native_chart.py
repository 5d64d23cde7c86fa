"""Builds an editable Office chart with python-pptx, for both slides and Word documents."""

import io

import xlsxwriter
from pptx.chart.chart import Chart as OfficeChart
from pptx.chart.data import CategoryChartData
from pptx.dml.color import RGBColor
from pptx.dml.fill import FillFormat
from pptx.enum.chart import XL_CHART_TYPE, XL_LABEL_POSITION, XL_LEGEND_POSITION, XL_MARKER_STYLE, XL_TICK_LABEL_POSITION, XL_TICK_MARK
from pptx.oxml.xmlchemy import OxmlElement
from pptx.shapes.graphfrm import GraphicFrame
from pptx.slide import Slide
from pptx.text.text import TextFrame
from pptx.util import Pt

from . import theme
from .chart import Chart

_CHART_TYPES = {
    ("column", False): XL_CHART_TYPE.COLUMN_CLUSTERED,
    ("column", True): XL_CHART_TYPE.COLUMN_STACKED,
    ("bar", False): XL_CHART_TYPE.BAR_CLUSTERED,
    ("bar", True): XL_CHART_TYPE.BAR_STACKED,
    ("line", False): XL_CHART_TYPE.LINE_MARKERS,
    ("pie", False): XL_CHART_TYPE.PIE,
}

# The left, top, width and height of a shape, in points.
type Box = tuple[float, float, float, float]


class _ChartData(CategoryChartData):
    """Overrides the embedded workbook, in which python-pptx would turn text into formulas and links."""

    def __init__(self, chart: Chart) -> None:
        super().__init__()
        self._chart = chart
        self.categories = chart.categories
        for series in chart.series:
            self.add_series(series.name, series.values)

    @property
    def xlsx_blob(self) -> bytes:
        buffer = io.BytesIO()
        with xlsxwriter.Workbook(buffer, {"in_memory": True}) as workbook:
            sheet = workbook.add_worksheet()
            for row, category in enumerate(self._chart.categories, 1):
                sheet.write_string(row, 0, category)
            for column, series in enumerate(self._chart.series, 1):
                sheet.write_string(0, column, series.name)
                sheet.write_column(1, column, series.values)
        return buffer.getvalue()


def add_native_chart(slide: Slide, chart: Chart, box: Box, font_size: float, *, show_title: bool) -> GraphicFrame:
    left, top, width, height = map(Pt, box)
    frame: GraphicFrame = slide.shapes.add_chart(_CHART_TYPES[chart.type, chart.is_stacked], left, top, width, height, _ChartData(chart))
    office_chart = frame.chart
    # Word draws rounded corners unless the chart disables them.
    rounded_corners = OxmlElement("c:roundedCorners")
    rounded_corners.set("val", "0")
    if office_chart.element.find(rounded_corners.tag) is None:
        office_chart.element.insert(len(office_chart.element.xpath("c:date1904")), rounded_corners)
    office_chart.font.size = Pt(font_size)
    office_chart.font.name = theme.LATIN_FONT
    office_chart.font.color.rgb = RGBColor.from_string(theme.TEXT_COLOR)
    office_chart.has_title = show_title and bool(chart.title)
    if office_chart.has_title:
        _set_title(office_chart.chart_title.text_frame, chart.title, font_size + 2, is_bold=True)
    office_chart.has_legend = chart.has_legend
    if chart.has_legend:
        office_chart.legend.position = XL_LEGEND_POSITION.BOTTOM
        office_chart.legend.include_in_layout = False
    _format_series(office_chart, chart)
    if chart.type != "pie":
        _format_axes(office_chart, chart, font_size)
    return frame


def _set_title(text_frame: TextFrame, text: str, font_size: float, *, is_bold: bool) -> None:
    run = text_frame.paragraphs[0].add_run()
    run.text = text
    run.font.size = Pt(font_size)
    run.font.bold = is_bold


def _fill_solid(fill: FillFormat, color: str) -> None:
    fill.solid()
    fill.fore_color.rgb = RGBColor.from_string(color)


def _format_series(office_chart: OfficeChart, chart: Chart) -> None:
    plot = office_chart.plots[0]
    plot.vary_by_categories = chart.type == "pie"
    if chart.type in ("column", "bar"):
        plot.gap_width = 60
    for series, color in zip(plot.series, theme.SERIES_COLORS):
        if chart.type == "pie":
            for index in range(len(chart.categories)):
                _fill_solid(series.points[index].format.fill, theme.SERIES_COLORS[index])
        elif chart.type == "line":
            series.smooth = False
            series.format.line.width = Pt(2)
            _fill_solid(series.format.line.fill, color)
            series.marker.style = XL_MARKER_STYLE.CIRCLE if len(chart.categories) <= 24 else XL_MARKER_STYLE.NONE
            _fill_solid(series.marker.format.fill, color)
            _fill_solid(series.marker.format.line.fill, color)
        else:
            series.invert_if_negative = False
            _fill_solid(series.format.fill, color)
        if chart.has_labels:
            labels = series.data_labels
            labels.show_value = True
            labels.number_format = chart.format.excel_code
            labels.position = XL_LABEL_POSITION.ABOVE if chart.type == "line" else XL_LABEL_POSITION.OUTSIDE_END


def _format_axes(office_chart: OfficeChart, chart: Chart, font_size: float) -> None:
    category_axis, value_axis = office_chart.category_axis, office_chart.value_axis
    category_axis.tick_label_position = XL_TICK_LABEL_POSITION.LOW
    _fill_solid(category_axis.format.line.fill, theme.RULE_COLOR)
    if chart.type == "bar":
        # The first category is at the top, and the value labels stay at the bottom.
        category_axis.reverse_order = True
        value_axis.tick_label_position = XL_TICK_LABEL_POSITION.HIGH
    value_axis.minimum_scale = chart.axis_minimum
    value_axis.tick_labels.number_format = chart.format.excel_code
    value_axis.format.line.fill.background()
    # Gridlines would cross the data labels.
    value_axis.has_major_gridlines = not chart.has_labels
    if not chart.has_labels:
        _fill_solid(value_axis.major_gridlines.format.line.fill, theme.RULE_COLOR)
    for axis, title in ((category_axis, chart.x_title), (value_axis, chart.y_title)):
        axis.major_tick_mark = XL_TICK_MARK.NONE
        if title:
            _set_title(axis.axis_title.text_frame, title, font_size, is_bold=False)
