"""Creates an empty Word document with the page setup, styles and footer of a report."""

from datetime import UTC, datetime

import docx
from docx.document import Document as WordDocument
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH, WD_TAB_ALIGNMENT
from docx.oxml.ns import qn
from docx.oxml.parser import OxmlElement
from docx.oxml.xmlchemy import BaseOxmlElement
from docx.shared import Mm, Pt, RGBColor
from docx.text.paragraph import Paragraph as WordParagraph

from . import theme
from .document import Document

TEXT_WIDTH = 453  # points
TABLE_FONT_SIZE = 9.5

# The font size, colour, boldness, and space before and after, of each paragraph style.
_PARAGRAPH_STYLES = {
    "Normal": (10.5, theme.TEXT_COLOR, False, 0, 7),
    "Title": (22, theme.PRIMARY_COLOR, True, 0, 8),
    "Subtitle": (13, theme.MUTED_COLOR, False, 0, 4),
    "Byline": (9.5, theme.MUTED_COLOR, False, 0, 10),
    "Heading 1": (15, theme.PRIMARY_COLOR, True, 14, 6),
    "Heading 2": (12.5, theme.PRIMARY_COLOR, True, 10, 4),
    **{f"Heading {level}": (11, theme.PRIMARY_COLOR, True, 8, 3) for level in range(3, 7)},
    "Caption": (9, theme.MUTED_COLOR, True, 4, 10),
    "Figure": (10.5, theme.TEXT_COLOR, False, 4, 2),
    "Quote": (10.5, theme.MUTED_COLOR, False, 4, 7),
    "Code": (9, theme.TEXT_COLOR, False, 4, 7),
    "Table Text": (TABLE_FONT_SIZE, theme.TEXT_COLOR, False, 3, 3),
    "Table Heading": (TABLE_FONT_SIZE, "FFFFFF", True, 3, 3),
    "Footer": (9, theme.MUTED_COLOR, False, 0, 0),
}


def make_element(tag: str, *children: BaseOxmlElement, **attributes: str) -> BaseOxmlElement:
    """Returns an element of the w namespace, for a feature that python-docx has no API for."""
    element: BaseOxmlElement = OxmlElement(f"w:{tag}", {qn(f"w:{name}"): value for name, value in attributes.items()})
    element.extend(children)
    return element


def add_field(paragraph: WordParagraph, instruction: str, cached_text: str) -> None:
    paragraph._p.append(make_element("fldSimple", paragraph.add_run(cached_text)._r, instr=instruction))


def create_word_document(document: Document) -> WordDocument:
    word = docx.Document()
    properties = word.core_properties
    properties.title = document.title[:255]
    properties.author = document.author[:255]
    properties.comments = ""
    properties.created = properties.modified = datetime.now(UTC)
    # The default template opens in compatibility mode.
    for setting in word.settings.element.xpath('.//w:compatSetting[@w:name="compatibilityMode"]'):
        setting.set(qn("w:val"), "15")
    _define_styles(word, document.is_chinese)

    section = word.sections[0]
    section.page_width, section.page_height = Mm(210), Mm(297)
    section.left_margin = section.right_margin = section.top_margin = section.bottom_margin = Mm(25)
    tab_stops = word.styles["Footer"].paragraph_format.tab_stops
    tab_stops.clear_all()
    tab_stops.add_tab_stop(Pt(TEXT_WIDTH), WD_TAB_ALIGNMENT.RIGHT)
    footer = section.footer.paragraphs[0]
    footer.add_run(document.title + "\t")
    add_field(footer, "PAGE", "1")
    return word


def _define_styles(word: WordDocument, is_chinese: bool) -> None:
    styles = word.styles
    # Theme fonts take precedence over named fonts, so each font element is replaced.
    for fonts in styles.element.xpath(".//w:rFonts"):
        replacement = make_element("rFonts", ascii=theme.LATIN_FONT, hAnsi=theme.LATIN_FONT, cs=theme.LATIN_FONT, eastAsia=theme.CJK_FONT)
        fonts.getparent().replace(fonts, replacement)
    for language in styles.element.xpath("w:docDefaults//w:lang"):
        language.set(qn("w:eastAsia"), "zh-CN")
    for name, (font_size, color, is_bold, space_before, space_after) in _PARAGRAPH_STYLES.items():
        if name not in styles:
            styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH).base_style = styles["Normal"]
        style = styles[name]
        style.font.size = Pt(font_size)
        style.font.color.rgb = RGBColor.from_string(color)
        style.font.bold = is_bold
        style.font.italic = False
        style.paragraph_format.space_before = Pt(space_before)
        style.paragraph_format.space_after = Pt(space_after)
        # CJK fonts have a taller line box than Latin fonts.
        style.paragraph_format.line_spacing = 1.2 if name == "Normal" and not is_chinese else 1.0
    for name in ("Caption", "Figure"):
        styles[name].paragraph_format.alignment = WD_ALIGN_PARAGRAPH.CENTER
    for name in ("Quote", "Code"):
        styles[name].paragraph_format.left_indent = Pt(18)

    table_style = styles["Table Grid"].element
    borders = [make_element(edge, val="single", sz="4", color=theme.RULE_COLOR) for edge in ("top", "bottom", "insideH")]
    table_style.xpath("w:tblPr/w:tblBorders")[0][:] = borders
