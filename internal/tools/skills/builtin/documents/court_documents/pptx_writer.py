"""Writes a slide deck. Text shrinks to fit its box, down to a legible size, and is refused beyond that."""

from copy import deepcopy
from dataclasses import dataclass, field, replace
from pathlib import Path

from pptx.enum.dml import MSO_THEME_COLOR
from pptx.enum.shapes import PP_PLACEHOLDER
from pptx.enum.text import MSO_ANCHOR, PP_ALIGN
from pptx.presentation import Presentation
from pptx.shapes.autoshape import Shape
from pptx.slide import Slide
from pptx.text.text import _Paragraph as SlideParagraph
from pptx.util import Pt

from . import pptx_template as template
from . import theme
from .chart import Chart
from .document import Document, Figure, Heading, Image, PageBreak, Paragraph, Span, SpeakerNotes, TextTable, join_spans
from .native_chart import Box, add_native_chart
from .source import Location

MAX_SLIDES = 200

# Lengths are in points.
_MIN_FONT_SIZE = 14
_TABLE_FONT_SIZES = range(16, 10, -1)
_HORIZONTAL_INSETS = 15
_VERTICAL_INSETS = 8
_LIST_INDENT = 28
_GAP = 16
_LINE_HEIGHT = 1.35  # em; CJK fonts have the tallest lines
_PARAGRAPH_SPACING = 0.5  # em


@dataclass
class _SlideContent:
    heading: Heading
    paragraphs: list[Paragraph] = field(default_factory=list)
    figures: list[Figure] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def write_pptx(document: Document, path: Path) -> int:
    """Writes path, and returns the slide count."""
    presentation = template.create_presentation(document)
    if document.title:
        slide = _add_slide(presentation, "Title Slide")
        _fill_title(slide, [Span(document.title)], document.location, template.COVER_TITLE_BOX, template.COVER_FONT_SIZE)
        lines = [Paragraph(document.location, "body", [Span(text)]) for text in (document.subtitle, document.byline) if text]
        _fill_body(slide.placeholders[1], lines, template.COVER_SUBTITLE_BOX)
    for content in _split_slides(document):
        _add_content_slide(presentation, content)
    for slide in presentation.slides:
        _remove_empty_placeholders(slide)
        # PowerPoint selects line-breaking rules and CJK glyph variants by language.
        for properties in slide.element.xpath(".//a:rPr"):
            properties.set("lang", "zh-CN" if document.is_chinese else "en-US")
    presentation.save(str(path))
    return len(presentation.slides)


def _split_slides(document: Document) -> list[_SlideContent]:
    slides: list[_SlideContent] = []
    for block in document.blocks:
        match block:
            case Heading(level=1 | 2):
                if len(slides) == MAX_SLIDES:
                    raise block.location.make_error(f"the deck exceeds {MAX_SLIDES} slides; split it")
                slides.append(_SlideContent(block))
            case PageBreak():
                continue
            case _ if not slides:
                raise block.location.make_error("content precedes the first slide; add a # heading above it")
            case Heading():
                slides[-1].paragraphs.append(Paragraph(block.location, "body", [Span(join_spans(block.spans), is_bold=True)]))
            case Paragraph():
                slides[-1].paragraphs.append(block)
            case SpeakerNotes():
                slides[-1].notes.append(block.text)
            case _:
                slides[-1].figures.append(block)
    return slides


def _add_slide(presentation: Presentation, layout_name: str) -> Slide:
    return presentation.slides.add_slide(next(layout for layout in presentation.slide_layouts if layout.name == layout_name))


def _add_content_slide(presentation: Presentation, content: _SlideContent) -> None:
    heading = content.heading
    if content.paragraphs or content.figures:
        layout_name, text_box, figure_boxes = _select_layout(content)
        slide = _add_slide(presentation, layout_name)
        _fill_title(slide, heading.spans, heading.location, template.TITLE_BOX, template.TITLE_FONT_SIZE)
        if content.paragraphs:
            _fill_body(slide.placeholders[1], content.paragraphs, text_box)
        for figure, box in zip(content.figures, figure_boxes, strict=True):
            _add_figure(slide, figure, box)
        _add_slide_number(slide)
    else:
        slide = _add_slide(presentation, "Section Header")
        _fill_title(slide, heading.spans, heading.location, template.COVER_TITLE_BOX, template.COVER_FONT_SIZE)
    if content.notes:
        slide.notes_slide.notes_text_frame.text = "\n".join(content.notes)


def _select_layout(content: _SlideContent) -> tuple[str, Box, list[Box]]:
    """Returns the layout's name, the box of the text, and the box of each figure."""
    left, top, width, height = template.CONTENT_BOX
    figures = content.figures
    if not figures:
        return "Title and Content", template.CONTENT_BOX, []
    if len(figures) > 2:
        raise figures[2].location.make_error("a slide holds at most two charts, tables or images; add a # heading above this one")
    text_height = 0.0
    if content.paragraphs:
        has_side_text = len(content.paragraphs) > 1 and not isinstance(figures[0], TextTable)
        if len(figures) == 1 and has_side_text:
            return "Two Content", template.LEFT_BOX, [template.RIGHT_BOX]
        text_height = min(height * 0.4, _estimate_height(content.paragraphs, width, template.BODY_FONT_SIZE))
    figure_width = (width + _GAP) / len(figures) - _GAP
    boxes = [(left + index * (figure_width + _GAP), top + text_height, figure_width, height - text_height) for index in range(len(figures))]
    return "Title and Content" if content.paragraphs else "Title Only", (left, top, width, text_height), boxes


def _estimate_height(paragraphs: list[Paragraph], width: float, font_size: int) -> float:
    height = 0.0
    for paragraph in paragraphs:
        line_width = (width - _HORIZONTAL_INSETS - min(paragraph.depth, 5) * _LIST_INDENT) / font_size
        # Bold and monospace glyphs are wider than the estimate.
        scale = max((1.3 if span.is_code else 1.08 if span.is_bold else 1 for span in paragraph.spans), default=1)
        height += theme.estimate_line_count(join_spans(paragraph.spans), line_width / scale) * _LINE_HEIGHT + _PARAGRAPH_SPACING
    return height * font_size + _VERTICAL_INSETS


def _fit_font_size(paragraphs: list[Paragraph], box: Box, max_font_size: int) -> int:
    for font_size in range(max_font_size, _MIN_FONT_SIZE - 1, -1):
        if _estimate_height(paragraphs, box[2], font_size) <= box[3]:
            return font_size
    raise paragraphs[0].location.make_error(f"the text does not fit its slide at {_MIN_FONT_SIZE} pt; shorten it, or split the slide")


def _add_runs(paragraph: SlideParagraph, spans: list[Span], font_size: int) -> None:
    paragraph.font.size = Pt(font_size)
    for span in spans:
        for index, line in enumerate(span.text.split("\n")):
            if index:
                paragraph.add_line_break()
            run = paragraph.add_run()
            run.text = line
            run.font.size = Pt(font_size)
            run.font.bold = span.is_bold or None
            run.font.italic = span.is_italic or None
            if span.is_struck:
                run.font._element.set("strike", "sngStrike")
            if span.is_code:
                run.font.name = theme.CODE_FONT
            if span.url:
                run.hyperlink.address = span.url


def _fill_title(slide: Slide, spans: list[Span], location: Location, box: Box, max_font_size: int) -> None:
    font_size = _fit_font_size([Paragraph(location, "body", [Span(join_spans(spans), is_bold=True)])], box, max_font_size)
    _add_runs(slide.placeholders[0].text_frame.paragraphs[0], spans, font_size)


def _fill_body(shape: Shape, paragraphs: list[Paragraph], box: Box) -> None:
    if not paragraphs:
        return
    template.set_box(shape, box)
    font_size = _fit_font_size(paragraphs, box, template.BODY_FONT_SIZE)
    list_starts: dict[int, tuple[int, int]] = {}  # the first and next ordinal of the current numbered list, by depth
    for index, block in enumerate(paragraphs):
        paragraph = shape.text_frame.add_paragraph() if index else shape.text_frame.paragraphs[0]
        depth = min(block.depth, 5)
        paragraph.level = max(depth - 1, 0)
        paragraph.space_before = Pt(font_size * _PARAGRAPH_SPACING)
        properties = paragraph._p.get_or_add_pPr()
        properties.set("marL", str(Pt(depth * _LIST_INDENT)))
        properties.set("indent", str(Pt(-_LIST_INDENT if block.style in ("bullet", "number") else 0)))
        if block.style == "number":
            first_number, next_number = list_starts.get(depth, (0, -1))
            if block.number != next_number:
                first_number = block.number
            list_starts[depth] = (first_number, block.number + 1)
            start = str(min(max(first_number, 1), 32767))
            properties.append(template.make_element("a:buAutoNum", type="arabicPeriod", startAt=start))
        elif block.style != "bullet":
            properties.append(template.make_element("a:buNone"))
        _add_runs(paragraph, block.spans, font_size)


def _add_figure(slide: Slide, figure: Figure, box: Box) -> None:
    if isinstance(figure, Chart):
        add_native_chart(slide, figure, box, 14, show_title=True)
        return
    left, top, width, height = box
    if figure.title:
        caption_box = (left, top, width, 36)
        caption = Paragraph(figure.location, "body", [Span(figure.title, is_bold=True)])
        text_frame = slide.shapes.add_textbox(*map(Pt, caption_box)).text_frame
        text_frame.word_wrap = True
        text_frame.paragraphs[0].alignment = PP_ALIGN.CENTER
        _add_runs(text_frame.paragraphs[0], caption.spans, _fit_font_size([caption], caption_box, 16))
        top += caption_box[3]
        height -= caption_box[3]
    if isinstance(figure, Image):
        image_width, image_height = figure.compute_size(width, height)
        slide.shapes.add_picture(str(figure.path), *map(Pt, (left + (width - image_width) / 2, top, image_width, image_height)))
    else:
        _add_table(slide, figure, (left + _HORIZONTAL_INSETS / 2, top, width - _HORIZONTAL_INSETS, height))


def _fit_table(block: TextTable, box: Box) -> tuple[int, list[float], list[float]]:
    """Returns the largest font size at which block fits box, with the column widths and row heights."""
    for font_size in _TABLE_FONT_SIZES:
        widths = [width * font_size for width in block.compute_column_widths(box[2] / font_size)]
        line_widths = [max(1, (width - _HORIZONTAL_INSETS) / font_size / 1.08) for width in widths]
        line_counts = [max(map(theme.estimate_line_count, map(join_spans, row), line_widths)) for row in block.rows]
        heights = [count * font_size * _LINE_HEIGHT + _VERTICAL_INSETS for count in line_counts]
        if sum(heights) <= box[3]:
            padding = min(10, (box[3] - sum(heights)) / len(heights))
            return font_size, widths, [height + padding for height in heights]
    raise block.location.make_error(
        f"the table of {len(block.rows)} rows does not fit its slide at {_TABLE_FONT_SIZES[-1]} pt; remove rows, or split the slide"
    )


def _add_table(slide: Slide, block: TextTable, box: Box) -> None:
    font_size, widths, heights = _fit_table(block, box)
    table = slide.shapes.add_table(len(heights), len(widths), *map(Pt, box)).table
    for column, width in zip(table.columns, widths):
        column.width = Pt(width)
    for index, (row, height, cells) in enumerate(zip(table.rows, heights, block.rows)):
        row.height = Pt(height)
        for cell, spans, alignment in zip(row.cells, cells, block.alignments):
            cell.vertical_anchor = MSO_ANCHOR.MIDDLE
            cell.fill.solid()
            band_color = MSO_THEME_COLOR.BACKGROUND_1 if index % 2 else MSO_THEME_COLOR.BACKGROUND_2
            cell.fill.fore_color.theme_color = band_color if index else MSO_THEME_COLOR.TEXT_2
            paragraph = cell.text_frame.paragraphs[0]
            paragraph.alignment = PP_ALIGN[alignment.upper()]
            if index == 0:
                spans = [replace(span, is_bold=True) for span in spans]
            # An empty cell would take the default font size, and make its row taller.
            _add_runs(paragraph, spans if join_spans(spans) else [Span(" ")], font_size)


def _add_slide_number(slide: Slide) -> None:
    """Copies the layout's slide number, which python-pptx omits from a new slide."""
    for placeholder in slide.slide_layout.placeholders:
        if placeholder.placeholder_format.type == PP_PLACEHOLDER.SLIDE_NUMBER:
            element = deepcopy(placeholder.element)
            element.xpath(".//p:cNvPr")[0].set("id", str(max(shape.shape_id for shape in slide.shapes) + 1))
            slide.shapes.element.insert_element_before(element, "p:extLst")


def _remove_empty_placeholders(slide: Slide) -> None:
    for placeholder in list(slide.placeholders):
        if not placeholder.text_frame.text:
            placeholder.element.getparent().remove(placeholder.element)
