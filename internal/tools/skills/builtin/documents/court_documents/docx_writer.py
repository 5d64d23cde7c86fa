"""Writes a Word document."""

from collections import Counter
from pathlib import Path

import pptx
from docx.enum.table import WD_CELL_VERTICAL_ALIGNMENT, WD_TABLE_ALIGNMENT
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.part import Part
from docx.oxml.ns import nsmap, qn
from docx.oxml.parser import OxmlElement
from docx.oxml.shape import CT_Inline
from docx.shared import Pt, RGBColor
from docx.text.paragraph import Paragraph as WordParagraph

from . import theme
from .chart import Chart
from .document import Document, Figure, Heading, Image, PageBreak, Paragraph, Span, TextTable
from .docx_styles import TABLE_FONT_SIZE, TEXT_WIDTH, add_field, create_word_document, make_element
from .native_chart import add_native_chart

_CHART_HEIGHT = 210  # points
_MAX_UNSPLIT_ROWS = 10
_LIST_INDENT = 18  # points


def write_docx(document: Document, path: Path) -> None:
    writer = _Writer(document)
    writer.add_content()
    writer.word.save(str(path))


class _Writer:
    def __init__(self, document: Document) -> None:
        self.word = create_word_document(document)
        self._document = document
        # python-docx searches all styles on each assignment by name.
        self._style_ids = {style.name: style.style_id for style in self.word.styles}
        self._caption_counts = Counter[str]()
        self._numbered_lists: dict[int, tuple[int, int]] = {}  # the numbering id and next ordinal, by depth
        self._has_pending_page_break = False
        self._is_after_table = False

    def add_content(self) -> None:
        document = self._document
        for style, text in (("Title", document.title), ("Subtitle", document.subtitle), ("Byline", document.byline)):
            if text:
                self._add_paragraph(style, [Span(text)])
        for block in document.blocks:
            match block:
                case Heading():
                    self._add_paragraph(f"Heading {block.level}", block.spans)
                case Paragraph():
                    self._add_text(block)
                case TextTable():
                    self._add_table(block)
                case Chart() | Image():
                    self._add_graphic(block)
                case PageBreak():
                    self._has_pending_page_break = True

    def _add_paragraph(self, style: str, spans: list[Span]) -> WordParagraph:
        paragraph = self.word.add_paragraph()
        self._fill_paragraph(paragraph, style, spans)
        # A paragraph that contains only a page break would leave a blank page after a full one.
        if self._has_pending_page_break:
            paragraph.paragraph_format.page_break_before = True
        if self._is_after_table and not style.startswith("Heading"):
            paragraph.paragraph_format.space_before = Pt(10)
        self._has_pending_page_break = self._is_after_table = False
        return paragraph

    def _fill_paragraph(self, paragraph: WordParagraph, style: str, spans: list[Span]) -> None:
        paragraph._p.style = self._style_ids[style]
        for span in spans:
            run = paragraph.add_run(span.text)
            if span.is_bold:
                run.bold = True
            if span.is_italic:
                run.italic = True
            if span.is_struck:
                run.font.strike = True
            if span.is_code:
                run.font.name = theme.CODE_FONT
            if span.url:
                run.underline = True
                run.font.color.rgb = RGBColor.from_string(theme.SERIES_COLORS[0])
                hyperlink = make_element("hyperlink", run._r)
                hyperlink.set(qn("r:id"), self.word.part.relate_to(span.url, RELATIONSHIP_TYPE.HYPERLINK, is_external=True))
                paragraph._p.append(hyperlink)

    def _add_text(self, block: Paragraph) -> None:
        if block.style not in ("bullet", "number"):
            paragraph = self._add_paragraph({"body": "Normal", "quote": "Quote", "code": "Code"}[block.style], block.spans)
            if block.depth:
                paragraph.paragraph_format.left_indent = Pt(_LIST_INDENT * block.depth)
            return
        style = f"List {block.style.title()}" + (f" {min(block.depth, 3)}" if block.depth > 1 else "")
        paragraph = self._add_paragraph(style, block.spans)
        if block.style == "number":
            numbering_id, next_number = self._numbered_lists.get(block.depth, (0, -1))
            if block.number != next_number:
                numbering_id = self._restart_numbering(style, block.number)
            self._numbered_lists[block.depth] = (numbering_id, block.number + 1)
            properties = paragraph._p.get_or_add_pPr().get_or_add_numPr()
            properties.get_or_add_ilvl().val = 0
            properties.get_or_add_numId().val = numbering_id

    def _restart_numbering(self, style: str, first_number: int) -> int:
        numbering = self.word.part.numbering_part.element
        style_numbering = numbering.num_having_numId(self.word.styles[style].element.pPr.numPr.numId.val)
        instance = numbering.add_num(style_numbering.abstractNumId.val)
        instance.add_lvlOverride(0).add_startOverride(first_number)
        return int(instance.numId)

    def _add_caption(self, figure: Figure) -> WordParagraph:
        label = self._document.get_caption_label(figure)
        self._caption_counts[label] += 1
        paragraph = self._add_paragraph("Caption", [Span(label + " ")])
        add_field(paragraph, f"SEQ {label} \\* ARABIC", str(self._caption_counts[label]))
        paragraph.add_run("  " + figure.title)
        return paragraph

    def _add_table(self, block: TextTable) -> None:
        if block.title:
            caption_format = self._add_caption(block).paragraph_format
            caption_format.keep_with_next = True
            caption_format.space_after = Pt(4)
        elif self._is_after_table or self._has_pending_page_break:
            self._add_paragraph("Table Text", [])  # Word merges adjacent tables
        table = self.word.add_table(len(block.rows), len(block.alignments), "Table Grid")
        table.autofit = False
        table.alignment = WD_TABLE_ALIGNMENT.CENTER
        widths = [Pt(width * TABLE_FONT_SIZE) for width in block.compute_column_widths(TEXT_WIDTH / TABLE_FONT_SIZE)]
        for column, width in zip(table.columns, widths):
            column.width = width
        for index, (row, cells) in enumerate(zip(table.rows, block.rows)):
            row._tr.get_or_add_trPr().append(make_element("cantSplit"))
            if index == 0:
                row._tr.get_or_add_trPr().append(make_element("tblHeader"))
            for cell, spans, width, alignment in zip(row.cells, cells, widths, block.alignments):
                cell.width = width
                if index % 2 == 0:
                    fill = theme.BAND_COLOR if index else theme.PRIMARY_COLOR
                    cell._tc.get_or_add_tcPr().append(make_element("shd", val="clear", color="auto", fill=fill))
                cell.vertical_alignment = WD_CELL_VERTICAL_ALIGNMENT.CENTER
                paragraph = cell.paragraphs[0]
                self._fill_paragraph(paragraph, "Table Text" if index else "Table Heading", spans)
                paragraph.alignment = WD_ALIGN_PARAGRAPH[alignment.upper()]
                if index == 0 or index + 1 < len(block.rows) <= _MAX_UNSPLIT_ROWS:
                    paragraph.paragraph_format.keep_with_next = True
        self._is_after_table = True

    def _add_graphic(self, block: Chart | Image) -> None:
        paragraph = self._add_paragraph("Figure", [])
        run = paragraph.add_run()
        if isinstance(block, Chart):
            inline = self._embed_chart(block)
            run._r.add_drawing(inline)
        else:
            inline = run.add_picture(str(block.path), *map(Pt, block.compute_size(TEXT_WIDTH, 420)))._inline
        if block.title:
            inline.docPr.set("descr", block.title)
            paragraph.paragraph_format.keep_with_next = True
            self._add_caption(block)

    def _embed_chart(self, chart: Chart) -> CT_Inline:
        """Builds chart on a temporary slide, and copies its parts, which have the same format in Word."""
        presentation = pptx.Presentation()
        slide = presentation.slides.add_slide(presentation.slide_layouts[0])
        source_part = add_native_chart(slide, chart, (0, 0, TEXT_WIDTH, _CHART_HEIGHT), 9, show_title=False).chart.part
        package = self.word.part.package
        workbook_blob = source_part.chart_workbook.xlsx_part.blob
        workbook_part = Part(package.next_partname("/word/embeddings/data%d.xlsx"), CONTENT_TYPE.SML_SHEET, workbook_blob, package)
        chart_part = Part(package.next_partname("/word/charts/chart%d.xml"), CONTENT_TYPE.DML_CHART, source_part.blob, package)
        chart_part.load_rel(RELATIONSHIP_TYPE.PACKAGE, workbook_part, source_part.chart.element.xlsx_part_rId)

        reference = OxmlElement("c:chart", {qn("r:id"): self.word.part.relate_to(chart_part, RELATIONSHIP_TYPE.CHART)})
        inline = CT_Inline.new(Pt(TEXT_WIDTH), Pt(_CHART_HEIGHT), self.word.part.next_id, reference)
        inline.graphic.graphicData.uri = nsmap["c"]
        inline.docPr.name = f"Chart {inline.docPr.id}"
        return inline
