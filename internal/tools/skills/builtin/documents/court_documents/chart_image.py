"""Draws a chart as a PNG file with matplotlib."""

import math
import textwrap
from pathlib import Path

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.container import BarContainer
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import FuncFormatter, MaxNLocator

from . import theme
from .chart import Chart
from .fonts import select_fonts

_COLORS = ["#" + color for color in theme.SERIES_COLORS]
_MAX_TICK_COUNT = 20
_AXIS_WIDTH_EM = 46
_TITLE_WIDTH_EM = 32


def write_chart_image(chart: Chart, path: Path, *, show_title: bool) -> None:
    texts = [chart.title, chart.x_title, chart.y_title, chart.format.format_value(0), *chart.categories]
    fonts = select_fonts([(chart.location, text) for text in texts + [series.name for series in chart.series]])
    # With parse_math, text between two dollar signs would be typeset as a formula.
    with matplotlib.rc_context({"font.family": fonts.families, "font.size": 9, "text.parse_math": False, "axes.unicode_minus": False}):
        figure = Figure(figsize=(6.5, 3.6 if show_title else 3.1), dpi=200, layout=ConstrainedLayoutEngine(w_pad=0.12, h_pad=0.1))
        axes = figure.add_subplot()
        if chart.type == "pie":
            _draw_pie(chart, axes)
        else:
            _draw_series(chart, axes)
            _format_axes(chart, axes)
        if show_title and chart.title:
            # matplotlib's own wrapping ignores parse_math, and breaks only at spaces.
            line_length = int(len(chart.title) * _TITLE_WIDTH_EM / theme.estimate_width(chart.title))
            figure.suptitle(textwrap.fill(chart.title, line_length), fontsize=12, fontweight="bold", color="#" + theme.PRIMARY_COLOR)
        figure.savefig(path, format="png")


def _draw_pie(chart: Chart, axes: Axes) -> None:
    values = [value or 0 for value in chart.series[0].values]
    labels = [chart.format.format_value(value) for value in values]
    axes.pie(values, labels=labels, colors=_COLORS, startangle=90, counterclock=False, wedgeprops={"edgecolor": "white"})
    axes.legend(axes.patches, chart.categories, loc="center left", bbox_to_anchor=(1.05, 0.5), frameon=False)


def _draw_series(chart: Chart, axes: Axes) -> None:
    positions = range(len(chart.categories))
    bar_width = 0.65 if chart.is_stacked else 0.65 / len(chart.series)
    stack_ends: dict[tuple[int, bool], float] = {}  # by position and sign
    handles: list[Artist | BarContainer] = []
    for index, series in enumerate(chart.series):
        values = [math.nan if value is None else value for value in series.values]
        labels = ["" if value is None else chart.format.format_value(value) for value in series.values]
        if chart.type == "line":
            handles += axes.plot(positions, values, color=_COLORS[index], marker="o" if len(values) <= 24 else "", markersize=4)
            if chart.has_labels:
                for position, label in enumerate(labels):
                    axes.annotate(label, (position, values[position]), (0, 6), textcoords="offset points", ha="center")
            continue
        offset = 0 if chart.is_stacked else (index - (len(chart.series) - 1) / 2) * bar_width
        bases = [stack_ends.get((position, value < 0), 0) for position, value in enumerate(values)]
        draw_bars = axes.barh if chart.type == "bar" else axes.bar
        bars = draw_bars([position + offset for position in positions], values, bar_width, bases, color=_COLORS[index])
        handles.append(bars)
        if chart.has_labels:
            axes.bar_label(bars, labels, padding=2, fontsize=8)
        if chart.is_stacked:
            for position, value in enumerate(series.values):
                if value:
                    stack_ends[position, value < 0] = bases[position] + value
    if chart.has_legend:
        names = [series.name for series in chart.series]
        axes.figure.legend(handles, names, loc="outside lower center", ncols=min(len(names), 5), frameon=False)


def _format_axes(chart: Chart, axes: Axes) -> None:
    is_horizontal = chart.type == "bar"
    category_axis, value_axis = (axes.yaxis, axes.xaxis) if is_horizontal else (axes.xaxis, axes.yaxis)
    step = math.ceil(len(chart.categories) / _MAX_TICK_COUNT)
    labels = chart.categories[::step]
    category_axis.set_ticks(range(0, len(chart.categories), step), labels)
    category_axis.set_label_text(chart.x_title)
    if is_horizontal:
        axes.set_ylim(len(chart.categories) - 0.4, -0.6)
    else:
        axes.set_xlim(-0.6, len(chart.categories) - 0.4)
    if not is_horizontal and max(map(theme.estimate_width, labels)) * len(labels) > _AXIS_WIDTH_EM:
        for label in category_axis.get_ticklabels():
            label.set(rotation=40, horizontalalignment="right", rotation_mode="anchor")
    has_integer_ticks = chart.format.decimals == 0 and not chart.format.is_percent
    value_axis.set_major_locator(MaxNLocator(8, steps=[1, 2, 5, 10], integer=has_integer_ticks))
    value_axis.set_major_formatter(FuncFormatter(lambda value, _: chart.format.format_value(value)))
    value_axis.set_label_text(chart.y_title)
    value_axis.grid(color="#" + theme.RULE_COLOR, linewidth=0.6)
    axes.margins(0.12)
    axes.set_axisbelow(True)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
