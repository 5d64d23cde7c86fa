"""Renders a deliverable's pages as PNG files."""

import hashlib
import shutil
import subprocess
from pathlib import Path

MAX_RENDERED_PAGES = 30
# A workbook's later pages are usually more rows of the same table.
MAX_WORKBOOK_PAGES = 5
LONG_EDGE_PIXELS = 1200
CONVERSION_TIMEOUT_SECONDS = 90


class RenderError(Exception):
    """The deliverable was written, but its pages could not be rendered."""


def render_pages(path: Path, image_directory: Path) -> tuple[int, list[Path]]:
    """Returns the page count of path, and the images of its first pages. Temporary files are written beside path."""
    import pypdfium2

    pdf_path = path if path.suffix == ".pdf" else convert_with_libreoffice(path, "pdf")
    image_directory.mkdir(parents=True, exist_ok=True)
    # The court shows an image only while the document has this hash.
    hash_prefix = hashlib.sha256(path.read_bytes()).hexdigest()[:8]
    images = []
    with pypdfium2.PdfDocument(pdf_path) as pdf:
        for index in range(min(len(pdf), MAX_WORKBOOK_PAGES if path.suffix == ".xlsx" else MAX_RENDERED_PAGES)):
            page = pdf[index]
            images.append(image_directory / f"page-{index + 1:02}-{hash_prefix}.png")
            page.render(scale=LONG_EDGE_PIXELS / max(page.get_size())).to_pil().save(images[-1], compress_level=3)
        return len(pdf), images


def convert_with_libreoffice(path: Path, extension: str) -> Path:
    """Converts path to the format of extension, and returns the new file, which is beside path."""
    program = shutil.which("soffice") or shutil.which("/Applications/LibreOffice.app/Contents/MacOS/soffice")
    if program is None:
        raise RenderError("LibreOffice (soffice) is not installed")
    # A private profile prevents concurrent conversions from being forwarded to one instance.
    profile = f"-env:UserInstallation={(path.parent / 'profile').absolute().as_uri()}"
    command = [program, profile, "--headless", "--convert-to", extension, "--outdir", str(path.parent), str(path)]
    try:
        process = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=CONVERSION_TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired:
        raise RenderError(f"LibreOffice timed out after {CONVERSION_TIMEOUT_SECONDS} s") from None
    converted_path = path.with_suffix("." + extension)
    if not converted_path.exists():
        detail = process.stderr.decode(errors="replace").strip()[-300:]
        raise RenderError(f"LibreOffice exited with status {process.returncode} and wrote no {extension} file: {detail}")
    return converted_path
