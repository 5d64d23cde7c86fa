"""Builds DOCX, PDF, PPTX, XLSX and PNG deliverables from Markdown or YAML sources."""

from .build import BuildResult, build_document
from .source import BuildError

__all__ = ["BuildError", "BuildResult", "build_document"]
