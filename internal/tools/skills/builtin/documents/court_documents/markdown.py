"""Parses Markdown with front matter, tables and fenced chart, table and notes blocks."""

import re
from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import unquote

import PIL.Image
from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.tree import SyntaxTreeNode

from .chart import parse_chart
from .document import Block, Document, Heading, Image, PageBreak, Paragraph, Span, SpeakerNotes, TextTable, join_spans
from .source import Location, Options, parse_options
from .table import load_table
from .theme import HAN_PATTERN, WIDE_PATTERN

MAX_CHARACTERS = 1_000_000
MAX_TABLE_CELLS = 20_000
MAX_TABLE_COLUMNS = 12

_FRONT_MATTER_PATTERN = re.compile(r"---[ \t]*\n(.*?\n)---[ \t]*(?:\n|\Z)", re.DOTALL)
_STRONG_PATTERN = re.compile(r"\*\*([^*\s][^*]{0,999})(?<!\s)\*\*")
_FIGURE_PATTERN = re.compile(r"[-+−(]?[$¥￥€£]?[-+−]?(?!0\d)\d[\d,]*(?:\.\d+)? ?(?:%|pp|[kKMBx×]|[万亿]?元?)\)?")
_MISSING_VALUES = ("", "-", "–", "—", "n/a", "N/A")


def parse_markdown(text: str, start: Location) -> Document:
    if len(text) > MAX_CHARACTERS:
        raise start.make_error(f"the source exceeds {MAX_CHARACTERS} characters; split it")
    if start.path.suffix.lower() in (".yaml", ".yml", ".json", ".csv"):
        raise start.make_error("DOCX, PDF and PPTX are built from Markdown; give a .md source")
    # The threshold keeps an English report that quotes a Chinese name English.
    document = Document(start, is_chinese=len(HAN_PATTERN.findall(text)) * 25 > len(text))
    if match := _FRONT_MATTER_PATTERN.match(text):
        options = parse_options(match[1], start.add_lines(1))
        options.check_keys(("title", "subtitle", "author", "date", "lang"))
        document.title = options.get_text("title")
        document.subtitle = options.get_text("subtitle")
        document.author = options.get_text("author")
        document.date = options.get_text("date")
        document.is_chinese = options.get_choice("lang", ("zh", "en"), "zh" if document.is_chinese else "en") == "zh"
        text = "\n" * match[0].count("\n") + text[match.end() :]  # keeps the line numbers

    parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    parser.inline.ruler.before("emphasis", "cjk_strong", _parse_cjk_strong)
    document.blocks = list(_parse_blocks(SyntaxTreeNode(parser.parse(text)).children, start, "body", 0))
    if not document.blocks and not document.title:
        raise start.make_error("the source has no content; see the examples in SKILL.md")
    return document


def _parse_cjk_strong(state: StateInline, silent: bool) -> bool:
    """Parses **结论：**文字 as bold. CommonMark does not, because it expects a space after the punctuation."""
    match = _STRONG_PATTERN.match(state.src, state.pos, state.posMax)
    if silent or match is None or not WIDE_PATTERN.search(state.src, max(0, match.start() - 1), match.end() + 1):
        return False
    outer_end = state.posMax
    state.push("strong_open", "strong", 1)
    state.pos, state.posMax = match.span(1)
    state.md.inline.tokenize(state)
    state.push("strong_close", "strong", -1)
    state.pos, state.posMax = match.end(), outer_end
    return True


def _parse_blocks(nodes: list[SyntaxTreeNode], start: Location, style: str, depth: int) -> Iterator[Block]:
    for node in nodes:
        location = start.add_lines(node.map[0] if node.map else 0)
        match node.type:
            case "heading":
                yield Heading(location, int(node.tag[1]), _parse_spans(node.children[0], location))
            case "paragraph":
                yield from _parse_paragraph(node.children[0], location, style, depth)
            case "blockquote":
                yield from _parse_blocks(node.children, start, "quote", depth)
            case "bullet_list" | "ordered_list":
                for number, item in enumerate(node.children, int(node.attrs.get("start", 1))):
                    blocks = list(_parse_blocks(item.children, start, style, depth + 1))
                    if blocks and isinstance(blocks[0], Paragraph):
                        blocks[0] = replace(blocks[0], style="bullet" if node.type == "bullet_list" else "number", number=number)
                    yield from blocks
            case "table":
                yield _parse_pipe_table(node, location)
            case "fence" | "code_block":
                yield _parse_fence(node, location)


def _parse_paragraph(inline: SyntaxTreeNode, location: Location, style: str, depth: int) -> Iterator[Block]:
    children = [child for child in inline.children if child.type != "softbreak"]
    if re.fullmatch(r"<!--\s*pagebreak\s*-->", inline.content):
        yield PageBreak(location)
    elif all(child.type == "image" for child in children):
        yield from (_parse_image(child, location) for child in children)
    elif not re.fullmatch(r"<!--[^>]*-->", inline.content):
        yield Paragraph(location, style, _parse_spans(inline, location), depth)


def _parse_spans(parent: SyntaxTreeNode, location: Location, template: Span = Span("")) -> list[Span]:
    spans: list[Span] = []
    for node in parent.children:
        match node.type:
            case "strong":
                spans += _parse_spans(node, location, replace(template, is_bold=True))
            case "em":
                spans += _parse_spans(node, location, replace(template, is_italic=True))
            case "s":
                spans += _parse_spans(node, location, replace(template, is_struck=True))
            case "link":
                url = str(node.attrs["href"])
                is_external = url.startswith(("https://", "http://", "mailto:"))
                spans += _parse_spans(node, location, replace(template, url=url if is_external else ""))
            case "image":
                raise location.make_error("an image is inside text; put it in a paragraph of its own")
            case "softbreak":
                if not (spans and WIDE_PATTERN.match(spans[-1].text[-1])):
                    spans.append(replace(template, text=" "))
            case "hardbreak":
                spans.append(replace(template, text="\n"))
            case "code_inline":
                spans.append(replace(template, text=node.content, is_code=True))
            case _ if node.content:
                spans.append(replace(template, text=re.sub(r"<br ?/?>", "\n", node.content)))
    return spans


def _parse_image(node: SyntaxTreeNode, location: Location) -> Image:
    path = location.resolve_file(unquote(str(node.attrs["src"])))
    try:
        with PIL.Image.open(path, formats=("PNG", "JPEG", "GIF")) as image:
            return Image(location, join_spans(_parse_spans(node, location)), path, image.size)
    except (OSError, PIL.Image.DecompressionBombError) as error:
        raise location.make_error(f"{error}; use a PNG, JPEG or GIF image") from None


def _parse_fence(node: SyntaxTreeNode, location: Location) -> Block:
    match node.info.strip():
        case "chart":
            return parse_chart(parse_options(node.content, location.add_lines(1)))
        case "table":
            return _parse_data_table(parse_options(node.content, location.add_lines(1)))
        case "notes":
            return SpeakerNotes(location, node.content.strip())
    return Paragraph(location, "code", [Span(node.content.rstrip("\n"), is_code=True)])


def _parse_pipe_table(node: SyntaxTreeNode, location: Location) -> TextTable:
    row_nodes = [row for section in node.children for row in section.children]
    _check_table_size(len(row_nodes), len(row_nodes[0].children), location)
    rows = [[_parse_spans(cell.children[0], location) for cell in row.children] for row in row_nodes]
    alignments = [
        str(cell.attrs.get("style", "")).removeprefix("text-align:") or _infer_alignment([join_spans(row[index]) for row in rows[1:]])
        for index, cell in enumerate(row_nodes[0].children)
    ]
    return TextTable(location, "", rows, alignments)


def _parse_data_table(options: Options) -> TextTable:
    options.check_keys(("title", "csv", "data", "columns", "bold_last_row"))
    table = load_table(options)
    _check_table_size(table.row_count + 1, len(table.columns), options.location)
    columns = [
        [column.name, *(map(column.format_value, column.values) if column.type == "number" else column.texts)]
        for column in table.columns
    ]
    rows = [[[Span(text)] for text in row] for row in zip(*columns)]
    if options.get_flag("bold_last_row"):
        rows[-1] = [[replace(cell[0], is_bold=True)] for cell in rows[-1]]
    alignments = [
        "right" if column.type == "number" else _infer_alignment(column.texts) for column in table.columns
    ]
    return TextTable(options.location, options.get_text("title"), rows, alignments)


def _infer_alignment(texts: list[str]) -> str:
    values = [text for text in texts if text not in _MISSING_VALUES]
    return "right" if values and all(map(_FIGURE_PATTERN.fullmatch, values)) else "left"


def _check_table_size(row_count: int, column_count: int, location: Location) -> None:
    if column_count > MAX_TABLE_COLUMNS or row_count * column_count > MAX_TABLE_CELLS:
        raise location.make_error(
            f"the table has {row_count} rows and {column_count} columns, and the limits are {MAX_TABLE_COLUMNS} columns "
            f"and {MAX_TABLE_CELLS} cells; deliver the data as XLSX"
        )
