import json
import random
import shutil
import zipfile
from datetime import datetime
from pathlib import Path

import openpyxl
import pytest
from court_documents import BuildError, build_document
from court_documents.render import convert_with_libreoffice

ACTIVE_TEXTS = ["=1+1", "{=1+1}", "+A1", "@SUM(A1)", "https://example.com", "<r><t>x</t></r>", "00123", "1234567890123456789"]


def build_workbook(*sheets: dict[str, object]) -> None:
    Path("book.json").write_text(json.dumps({"sheets": sheets}, indent="\t"), encoding="utf-8")
    build_document("book.json", "book.xlsx", render=False)


def read_rows(path: str | Path = "book.xlsx", *, data_only: bool = True) -> list[list[object]]:
    return [list(row) for row in openpyxl.load_workbook(path, data_only=data_only).worksheets[0].values]


def test_formulas_are_live_and_have_saved_values() -> None:
    columns = [
        "Item",
        {"name": "Each", "formula": "ROUND([Cost] / [Units], 2)", "total": "formula"},
        {"name": "Cost", "total": "sum"},
        {"name": "Units", "total": "sum"},
    ]
    build_workbook({"name": "S", "data": "Item,Cost,Units\na,5.35,2\nb,4.65,0", "columns": columns})
    assert read_rows()[1:] == [["a", 2.68, 5.35, 2], ["b", "n/a", 4.65, 0], ["Total", 5, 10, 2]]
    formulas = read_rows(data_only=False)
    assert formulas[1][1] == '=IFERROR(ROUND(C2/D2,2),"n/a")'
    assert formulas[3][1:3] == ['=IFERROR(ROUND(C4/D4,2),"n/a")', "=SUBTOTAL(9,$C$2:$C$3)"]
    assert openpyxl.load_workbook("book.xlsx").worksheets[0].freeze_panes == "A2"


def test_sumif_matches_keys_exactly() -> None:
    columns = [
        "Key",
        {"name": "Sum", "formula": "SUMIF('My data'[Key], [Key], 'My data'[N])"},
        {"name": "Count", "formula": "COUNTIF('My data'[Key], [Key])"},
    ]
    build_workbook(
        {"name": "S", "data": "Key\na*\nab\n007", "columns": columns},
        {"name": "My data", "data": "Key,N\na*,1\nab,2\nab,4\nAB,8\n7,16"},
    )
    assert read_rows()[1:] == [["a*", 1, 1], ["ab", 6, 2], ["007", 0, 0]]


@pytest.mark.parametrize("max_buffered_cells", [0, 1000])
def test_text_stays_text(max_buffered_cells: int, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr("court_documents.xlsx_writer._MAX_BUFFERED_CELLS", max_buffered_cells)
    titles = ["=Sheet1!A1", "=1+1"]
    charts = [{"title": title} for title in titles]
    build_workbook({"name": "S", "data": [["=A1", "N"], *([text, 1] for text in ACTIVE_TEXTS)], "charts": charts})
    cells = openpyxl.load_workbook("book.xlsx").worksheets[0]["A"]
    assert [(cell.value, cell.data_type, cell.hyperlink) for cell in cells] == [(text, "s", None) for text in ["=A1", *ACTIVE_TEXTS]]
    with zipfile.ZipFile("book.xlsx") as archive:
        for number, title in enumerate(titles, 1):
            assert f"<a:t>{title}</a:t>" in archive.read(f"xl/charts/chart{number}.xml").decode().replace("\u200b", "")


def test_infers_column_types() -> None:
    build_workbook({"name": "S", "data": '订单号,Zone,Year,Day,Rate,Amount\n1001,007,2026,2026-01-31,12.5%,"1,200.50"'})
    cells = openpyxl.load_workbook("book.xlsx").worksheets[0][2]
    assert [cell.value for cell in cells] == ["1001", "007", 2026, datetime(2026, 1, 31), 0.125, 1200.5]
    assert [cell.number_format for cell in cells] == ["@", "@", "0", "yyyy-mm-dd", "0.0%", "#,##0.00"]


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        ("{name: X, formula: '[Nope] * 2'}", "no column 'Nope'; use one of A, B, X"),
        ("{name: X, formula: '[X] + 1'}", "depends on itself"),
        ("{name: X, formula: 'VLOOKUP([A])'}", "unsupported; use"),
        ("{name: X, formula: '[B] * 2'}", "'B' is not numeric; remove or correct 'none'"),
        ("{name: X, formula: '[A]', total: formula}", "give that column a total"),
        ("{name: X, formula: '[A]', format: '0.0E+0'}", "format '0.0E\\+0' is unsupported"),
        ("{name: X, formla: '[A]'}", "unknown key 'formla'"),
    ],
)
def test_error_names_line_and_cause(column: str, expected: str) -> None:
    Path("book.yaml").write_text(f"sheets:\n- name: S\n  data: [[A, B], [1, none]]\n  columns:\n  - A\n  - B\n  - {column}\n")
    with pytest.raises(BuildError, match=f"^book.yaml:7: .*{expected}"):
        build_document("book.yaml", "book.xlsx")
    assert not Path("book.xlsx").exists()


def test_ragged_csv_names_its_line() -> None:
    Path("data.csv").write_text("A,B\n1,2\n1,200,3\n")
    with pytest.raises(BuildError, match="^data.csv:3: the row has 3 cells"):
        build_workbook({"name": "S", "csv": "data.csv"})


def test_mutated_formula_builds_or_raises_build_error() -> None:
    generator = random.Random(1)
    tokens = ["[A]", "S[A]", "[", "]", "(", ")", "+", "-", "*", "/", "**", ",", "0", "2", "1e999", "'", "SUM(", "ROUND(", "ABS(", "x", "="]
    built_count = 0
    for _ in range(200):
        formula = "".join(generator.choices(tokens, k=generator.randint(1, 4)))
        try:
            build_workbook({"name": "S", "data": "A\n3", "columns": ["A", {"name": "X", "formula": formula}]})
        except BuildError:
            continue
        built_count += 1
    assert built_count > 0


def generate_formula(generator: random.Random, depth: int) -> str:
    if depth == 0:
        return generator.choice(["[A]", "[B]", "2", "0.5", "SUM([A])", "SUMIF([Key], [Key], [B])", "COUNTIF([Key], [Key])"])
    template = generator.choice(["({} + {})", "({} - {})", "{} * {}", "{} / {}", "-({} - {})", "ABS({} - {})", "ROUND({} * {}, 1)"])
    return template.format(generate_formula(generator, depth - 1), generate_formula(generator, depth - 1))


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
def test_saved_values_equal_libreoffice_recalculation() -> None:
    generator = random.Random(1)
    columns = [{"name": f"F{index}", "formula": generate_formula(generator, 2), "total": "sum"} for index in range(40)]
    build_workbook({"name": "S", "data": "Key,A,B\na,3,0\nA,-2.5,4\na,,7\na*,9,1", "columns": ["Key", "A", "B", *columns]})
    openpyxl.load_workbook("book.xlsx").save("uncached.xlsx")  # discards the saved values
    recalculated_rows = read_rows(convert_with_libreoffice(Path("uncached.xlsx").absolute(), "xlsm"))
    for saved, recalculated in zip(read_rows(), recalculated_rows, strict=True):
        assert saved == pytest.approx(recalculated)
