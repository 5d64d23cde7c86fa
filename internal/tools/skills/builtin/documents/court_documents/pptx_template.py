"""Creates an empty 16:9 presentation whose theme, master and layouts carry the design."""

from datetime import UTC, datetime

import pptx
from lxml import etree
from pptx.enum.dml import MSO_THEME_COLOR
from pptx.enum.text import MSO_ANCHOR
from pptx.opc.constants import RELATIONSHIP_TYPE
from pptx.oxml import parse_xml
from pptx.oxml.ns import namespaces
from pptx.oxml.xmlchemy import BaseOxmlElement, OxmlElement
from pptx.presentation import Presentation
from pptx.shapes.base import BaseShape
from pptx.text.text import Font
from pptx.util import Pt

from . import theme
from .document import Document
from .native_chart import Box

TITLE_BOX: Box = (48, 24, 864, 72)
CONTENT_BOX: Box = (48, 108, 864, 384)
LEFT_BOX: Box = (48, 108, 330, 384)
RIGHT_BOX: Box = (394, 108, 518, 384)
COVER_TITLE_BOX: Box = (72, 140, 816, 140)
COVER_SUBTITLE_BOX: Box = (72, 292, 816, 130)
TITLE_FONT_SIZE = 28
COVER_FONT_SIZE = 40
BODY_FONT_SIZE = 22

# The boxes of each layout's placeholders, by placeholder index.
_LAYOUT_BOXES = {
    "Title Slide": {0: COVER_TITLE_BOX, 1: COVER_SUBTITLE_BOX},
    "Section Header": {0: COVER_TITLE_BOX, 1: COVER_SUBTITLE_BOX},
    "Title and Content": {0: TITLE_BOX, 1: CONTENT_BOX},
    "Two Content": {0: TITLE_BOX, 1: LEFT_BOX, 2: RIGHT_BOX},
    "Title Only": {0: TITLE_BOX},
}
_MASTER_BOXES: list[Box] = [TITLE_BOX, CONTENT_BOX, (48, 502, 200, 24), (280, 502, 400, 24), (712, 502, 200, 24)]


def make_element(tag: str, **attributes: str) -> BaseOxmlElement:
    """Returns an element for a feature that python-pptx has no API for."""
    element = OxmlElement(tag)
    element.attrib.update(attributes)
    return element


def set_box(shape: BaseShape, box: Box) -> None:
    shape.left, shape.top, shape.width, shape.height = map(Pt, box)


def create_presentation(document: Document) -> Presentation:
    presentation = pptx.Presentation()
    presentation.slide_width, presentation.slide_height = Pt(960), Pt(540)
    presentation.element.sldSz.attrib.pop("type", None)  # the default template declares 4:3
    properties = presentation.core_properties
    properties.title = document.title[:255]
    properties.author = properties.last_modified_by = document.author[:255]
    properties.comments = ""
    properties.created = properties.modified = datetime.now(UTC)
    _define_theme(presentation)
    _define_master(presentation)
    _define_layouts(presentation)
    return presentation


def _define_theme(presentation: Presentation) -> None:
    part = presentation.slide_master.part.part_related_by(RELATIONSHIP_TYPE.THEME)
    root = parse_xml(part.blob)
    colors = {"dk1": theme.TEXT_COLOR, "dk2": theme.PRIMARY_COLOR, "lt2": theme.BAND_COLOR}
    colors |= {f"accent{number}": theme.SERIES_COLORS[number - 1] for number in range(1, 7)}
    for name, color in colors.items():
        root.find(f".//a:clrScheme/a:{name}", namespaces("a"))[:] = [make_element("a:srgbClr", val=color)]
    for query, font in (("latin", theme.LATIN_FONT), ("ea", theme.CJK_FONT), ('font[@script="Hans"]', theme.CJK_FONT)):
        for element in root.findall(f".//a:fontScheme/*/a:{query}", namespaces("a")):
            element.set("typeface", font)
    part.blob = etree.tostring(root, xml_declaration=True, encoding="UTF-8", standalone=True)


def _define_master(presentation: Presentation) -> None:
    master = presentation.slide_master
    for placeholder, box in zip(master.placeholders, _MASTER_BOXES, strict=True):
        set_box(placeholder, box)
    title_style = master.element.xpath(".//p:titleStyle/a:lvl1pPr")[0]
    title_style.set("algn", "l")
    title_style.find("a:defRPr", namespaces("a")).attrib.update({"sz": f"{TITLE_FONT_SIZE}00", "b": "1"})
    title_style.find(".//a:schemeClr", namespaces("a")).set("val", "tx2")
    for font in master.element.xpath(".//p:bodyStyle//a:defRPr"):
        font.set("sz", f"{BODY_FONT_SIZE}00")


def _define_layouts(presentation: Presentation) -> None:
    for layout in list(presentation.slide_layouts):
        boxes = _LAYOUT_BOXES.get(layout.name)
        if boxes is None:
            presentation.slide_layouts.remove(layout)
            continue
        is_cover = boxes[0] == COVER_TITLE_BOX
        if is_cover:
            layout.background.fill.solid()
            layout.background.fill.fore_color.theme_color = MSO_THEME_COLOR.TEXT_2
        for placeholder in layout.placeholders:
            index = placeholder.placeholder_format.idx
            if index not in boxes:
                continue
            set_box(placeholder, boxes[index])
            list_style = placeholder.element.xpath(".//a:lstStyle")[0]
            list_style.clear()
            if is_cover:
                placeholder.text_frame.vertical_anchor = MSO_ANCHOR.TOP if index else MSO_ANCHOR.BOTTOM
                list_style.append(_make_cover_style(BODY_FONT_SIZE if index else COVER_FONT_SIZE))


def _make_cover_style(font_size: int) -> BaseOxmlElement:
    style = make_element("a:lvl1pPr", marL="0", indent="0", algn="l")
    style.extend([make_element("a:buNone"), make_element("a:defRPr", sz=f"{font_size}00")])
    Font(style[1]).color.theme_color = MSO_THEME_COLOR.BACKGROUND_1
    return style
