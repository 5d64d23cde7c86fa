"""Writes a PDF with Typst. Content reaches the template as JSON, so no text is evaluated as markup."""

import json
import shutil
from collections import Counter
from dataclasses import asdict
from pathlib import Path

import typst

from . import theme
from .chart import Chart
from .chart_image import write_chart_image
from .document import Document, Heading, Image, PageBreak, Paragraph, Span, TextTable, join_spans
from .fonts import select_fonts

# These match report.typ, in points.
_TEXT_WIDTH = 453
_TABLE_FONT_SIZE = 9.5


def write_pdf(document: Document, path: Path) -> None:
    """Writes path, and uses its directory for temporary files."""
    caption_counts = Counter[str]()
    blocks = []
    texts = [(document.location, document.title + document.subtitle + document.byline + "•–0123456789")]
    for index, block in enumerate(document.blocks):
        entry: dict[str, object] = {"kind": "image"}
        image_name = f"image-{index}"
        match block:
            case Heading():
                entry = {"kind": "heading", "level": block.level, "spans": _encode_spans(block.spans)}
            case Paragraph():
                entry = {"kind": block.style, "depth": block.depth, "number": block.number, "spans": _encode_spans(block.spans)}
            case TextTable():
                entry = {
                    "kind": "table",
                    "rows": [[_encode_spans(cell) for cell in row] for row in block.rows],
                    "alignments": block.alignments,
                    "widths": block.compute_column_widths(_TEXT_WIDTH / _TABLE_FONT_SIZE),
                }
                texts += [(block.location, join_spans(cell)) for row in block.rows for cell in row]
            case Chart():
                write_chart_image(block, path.with_name(image_name), show_title=False)
                entry |= {"path": image_name, "width": _TEXT_WIDTH}
            case Image():
                shutil.copyfile(block.path, path.with_name(image_name))
                entry |= {"path": image_name, "width": block.compute_size(_TEXT_WIDTH, 420)[0]}
            case PageBreak():
                entry = {"kind": "pagebreak"}
            case _:
                continue
        if isinstance(block, Heading | Paragraph):
            texts.append((block.location, join_spans(block.spans)))
        elif not isinstance(block, PageBreak) and block.title:
            label = document.get_caption_label(block)
            caption_counts[label] += 1
            caption = f"{label} {caption_counts[label]}  {block.title}"
            entry["caption"] = caption
            texts.append((block.location, caption))
        blocks.append(entry)

    fonts = select_fonts(texts)
    content = {
        "title": document.title,
        "subtitle": document.subtitle,
        "author": document.author,
        "byline": document.byline,
        "lang": "zh" if document.is_chinese else "en",
        "fonts": fonts.families,
        "colors": {"primary": theme.PRIMARY_COLOR, "muted": theme.MUTED_COLOR, "rule": theme.RULE_COLOR, "band": theme.BAND_COLOR},
        "blocks": blocks,
    }
    path.with_name("content.json").write_text(json.dumps(content), encoding="utf-8")
    template = shutil.copyfile(Path(__file__).with_name("report.typ"), path.with_name("report.typ"))
    try:
        typst.compile(template, output=path, font_paths=list(fonts.directories), ignore_system_fonts=True)
    except typst.TypstError as error:
        raise document.location.make_error(f"the PDF could not be typeset: {error}") from None


def _encode_spans(spans: list[Span]) -> list[dict[str, object]]:
    return [asdict(span) for span in spans]
