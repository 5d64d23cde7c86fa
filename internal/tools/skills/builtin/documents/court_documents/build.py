"""Selects the writer for an output path, and renders the result."""

import os
import shutil
import tempfile
from pathlib import Path
from typing import NotRequired, TypedDict

from .render import RenderError, render_pages
from .source import BuildError, Location, parse_options, read_text

# LibreOffice paginates a whole workbook before it exports the first page.
MAX_RENDERED_ROWS = 2000


class BuildResult(TypedDict):
    """The tool's output. page_count is absent if only rendering could determine it and nothing was rendered."""

    output: str
    page_count: NotRequired[int]
    page_images: list[str]
    notes: list[str]


def build_document(source: str | os.PathLike[str], output: str | os.PathLike[str], *, render: bool = True) -> BuildResult:
    """Builds output from source, in the format of output's extension.

    Page images are written under .sansheng-build/pages/ in the working directory, unless render is false.
    Raises BuildError for an invalid source, and then leaves an existing output unchanged.
    """
    output_path = Path(output)
    extension = output_path.suffix.lower()
    if extension not in (".docx", ".pdf", ".pptx", ".xlsx", ".png"):
        raise BuildError(f"output {str(output)!r} has an unsupported extension; use .docx, .pdf, .pptx, .xlsx or .png")
    text = read_text(Path(source))
    start = Location(Path(source), 1)
    result = BuildResult(output=output_path.as_posix(), page_images=[], notes=[])
    with tempfile.TemporaryDirectory() as directory:
        temporary_path = Path(directory, "output" + extension)
        _write_output(text, start, temporary_path, result)
        output_path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(temporary_path, output_path)

        image_directory = Path(".sansheng-build", "pages", _get_workspace_path(output_path))
        for stale_image in image_directory.glob("page-*.png"):
            stale_image.unlink()
        if extension == ".png":
            result["page_images"] = [result["output"]]
        elif render and not result["notes"]:
            _add_page_images(temporary_path, image_directory, result)
    return result


def _get_workspace_path(path: Path) -> Path:
    """Returns path relative to the working directory, or only its name if it is outside."""
    resolved, workspace = path.resolve(), Path.cwd()
    return resolved.relative_to(workspace) if resolved.is_relative_to(workspace) else Path(path.name)


def _write_output(text: str, start: Location, path: Path, result: BuildResult) -> None:
    """Writes path, and records in result a known page count, or a note that explains why path must not be rendered."""
    # Each writer is imported on demand, because importing all the libraries takes seconds.
    if path.suffix == ".xlsx":
        from .workbook import parse_workbook
        from .xlsx_writer import write_xlsx

        sheets = parse_workbook(parse_options(text, start))
        write_xlsx(sheets, path)
        if sum(sheet.table.row_count for sheet in sheets) > MAX_RENDERED_ROWS:
            result["notes"].append(f"not rendered: the workbook has more than {MAX_RENDERED_ROWS} rows")
        return
    if path.suffix == ".png":
        from .chart import parse_chart
        from .chart_image import write_chart_image

        write_chart_image(parse_chart(parse_options(text, start)), path, show_title=True)
        result["page_count"] = 1
        return

    from .markdown import parse_markdown

    document = parse_markdown(text, start)
    if path.suffix == ".docx":
        from .docx_writer import write_docx

        write_docx(document, path)
    elif path.suffix == ".pptx":
        from .pptx_writer import write_pptx

        result["page_count"] = write_pptx(document, path)
    else:
        from .pdf_writer import write_pdf

        write_pdf(document, path)


def _add_page_images(path: Path, image_directory: Path, result: BuildResult) -> None:
    try:
        page_count, images = render_pages(path, image_directory)
    except RenderError as error:
        result["notes"].append(f"not rendered: {error}")
        return
    result["page_count"] = page_count
    result["page_images"] = [image.as_posix() for image in images]
    if len(images) < page_count:
        result["notes"].append(f"only the first {len(images)} pages were rendered")
