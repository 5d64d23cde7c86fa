import io
import zipfile
from pathlib import Path

import docx
import openpyxl
import PIL.Image
import pptx
import pypdfium2
import pytest
from court_documents import BuildError, build_document
from matplotlib import font_manager

CHART = "```chart\ntitle: Sales\ndata: |\n  Key,=B1\n  =1+1,5\n  https://example.com,7\n```\n"
LONG_TABLE = "| Code | Amount |\n|---|---|\n" + "| 00123 | 1,200 |\n" * 60


def build_markdown(text: str, output: str) -> None:
    Path("source.md").write_text(text, encoding="utf-8")
    build_document("source.md", output, render=False)


def test_docx_has_styles_fields_and_repeated_header() -> None:
    build_markdown("---\ntitle: 报告\n---\n# 概要\n\n**结论：**增长，**风险：**价格\n\n" + LONG_TABLE, "out.docx")
    word = docx.Document("out.docx")
    assert [paragraph.style.name for paragraph in word.paragraphs] == ["Title", "Heading 1", "Normal"]
    assert [run.text for run in word.paragraphs[2].runs if run.bold] == ["结论：", "风险："]
    assert round(word.sections[0].page_width.mm) == 210
    assert word.sections[0].footer._element.xpath(".//w:fldSimple/@w:instr") == ["PAGE"]
    assert word.settings.element.xpath('.//w:compatSetting[@w:name="compatibilityMode"]/@w:val') == ["15"]
    assert word.styles["Heading 1"].element.xpath(".//w:rFonts/@w:eastAsia") == ["Microsoft YaHei"]
    header, row = word.tables[0].rows[:2]
    assert header._tr.xpath("w:trPr/w:tblHeader")
    assert [(cell.text, cell.paragraphs[0].alignment.name) for cell in row.cells] == [("00123", "LEFT"), ("1,200", "RIGHT")]


def test_docx_restarts_numbered_lists() -> None:
    build_markdown("1. a\n2. b\n\ntext\n\n1. c\n", "out.docx")
    first, second, third = docx.Document("out.docx").element.xpath(".//w:numId/@w:val")
    assert first == second != third


def test_table_block_formats_numbers() -> None:
    columns = '[{name: A, format: "¥#,##0.00"}, {name: B, format: "0.0%"}, C]'
    build_markdown(f"```table\ndata: [[A, B, C], [-1234.005, 0.1245, 0.00002], [0, '', 1]]\ncolumns: {columns}\n```", "out.docx")
    rows = [[cell.text for cell in row.cells] for row in docx.Document("out.docx").tables[0].rows]
    assert rows[1:] == [["-¥1,234.01", "12.5%", "0.00002"], ["¥0.00", "", "1.00000"]]


@pytest.mark.parametrize("output", ["out.docx", "out.pptx"])
def test_charts_are_native_and_their_text_stays_text(output: str) -> None:
    build_markdown("# Slide\n\n" + CHART * 2, output)
    with zipfile.ZipFile(output) as archive:
        workbooks = {name: archive.read(name) for name in archive.namelist() if name.endswith(".xlsx")}
    assert len(workbooks) == 2
    for content in workbooks.values():
        sheet = openpyxl.load_workbook(io.BytesIO(content)).worksheets[0]
        assert list(sheet.values) == [(None, "=B1"), ("=1+1", 5), ("https://example.com", 7)]
        assert not any(cell.data_type == "f" or cell.hyperlink for row in sheet for cell in row)


@pytest.mark.parametrize("output", ["out.docx", "out.pptx", "out.pdf"])
def test_embeds_image(output: str) -> None:
    PIL.Image.new("RGB", (3000, 100)).save("图 1.png")
    build_markdown("# Slide\n\n![Caption](<图 1.png>)", output)
    content = Path(output).read_bytes()
    assert b"/Image" in content or b"media/image1.png" in content


def test_pptx_uses_layouts_and_shrinks_text() -> None:
    build_markdown("---\ntitle: Deck\n---\n# Part\n# Short\n- a\n```notes\nSay this\n```\n# Long\n" + "- 收入增长\n" * 12, "out.pptx")
    deck = pptx.Presentation("out.pptx")
    assert deck.slide_width * 9 == deck.slide_height * 16
    assert [slide.slide_layout.name for slide in deck.slides] == ["Title Slide", "Section Header", "Title and Content", "Title and Content"]
    assert deck.slides[2].notes_slide.notes_text_frame.text == "Say this"
    short, long = (deck.slides[index].placeholders[1].text_frame.paragraphs[0].runs[0].font.size.pt for index in (2, 3))
    assert 14 <= long < short


def test_pdf_repeats_header_keeps_markup_as_text_and_is_rendered() -> None:
    Path("source.md").write_text('#panic("x") $a$ @b\n\n' + CHART + "\n" + LONG_TABLE)
    result = build_document("source.md", "out.pdf")
    pages = [page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument("out.pdf")]
    assert '#panic("x") $a$ @b' in pages[0]
    assert all("Amount" in page for page in pages)
    assert result["page_count"] == len(result["page_images"]) == len(pages) > 1

    Path("source.md").write_text("One page")
    result = build_document("source.md", "out.pdf")
    assert [path.as_posix() for path in Path(".sansheng-build/pages/out.pdf").iterdir()] == result["page_images"]


def test_png_title_is_not_parsed_as_math() -> None:
    build_markdown("title: From $1 ^^ to $2\ntype: bar\ndata: [[Key, A, B], [x, 1, '']]", "out.png")
    assert PIL.Image.open("out.png").size == (1300, 720)


def test_missing_glyph_is_an_error(monkeypatch: pytest.MonkeyPatch) -> None:
    bundled_fonts = [font for font in font_manager.fontManager.ttflist if "mpl-data" in font.fname]
    monkeypatch.setattr(font_manager.fontManager, "ttflist", bundled_fonts)
    with pytest.raises(BuildError, match="^source.md:3: no installed font has the character '收'.*fonts-noto-cjk"):
        build_markdown("Text\n\n收入", "out.pdf")
    with pytest.raises(BuildError, match="no installed font"):
        build_markdown("data: [[Key, N], [收入, 1]]", "out.png")


def test_missing_libreoffice_is_a_note(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr("shutil.which", lambda _: None)
    Path("source.md").write_text("Text")
    expected = {"output": "out.docx", "page_images": [], "notes": ["not rendered: LibreOffice (soffice) is not installed"]}
    assert build_document("source.md", "out.docx") == expected


@pytest.mark.parametrize(
    ("body", "output", "expected"),
    [
        ("# A\n" + "- item\n" * 30, "out.pptx", "5: the text does not fit"),
        ("# A\n" + LONG_TABLE, "out.pptx", "5: the table of 61 rows does not fit"),
        ("Text", "out.pptx", "4: content precedes the first slide"),
        ("```chart\ndata: [[A, B], [x, 1]]\ny: C\n```", "out.docx", "6: there is no column 'C'; use one of A, B"),
        ("```chart\ntype: pie\ndata: [[A, B], [x, -1]]\n```", "out.docx", "5: a pie chart needs"),
        ("```table\ndata: |\n  A,B\n  1\n```", "out.docx", "7: the row has 1 cells"),
        ("![x](missing.png)", "out.docx", "4: file 'missing.png' does not exist"),
    ],
)
def test_error_names_line_and_keeps_existing_output(body: str, output: str, expected: str) -> None:
    Path(output).write_text("previous")
    with pytest.raises(BuildError, match=f"^source.md:{expected}"):
        build_markdown("---\ntitle: T\n---\n" + body, output)
    assert Path(output).read_text() == "previous"
