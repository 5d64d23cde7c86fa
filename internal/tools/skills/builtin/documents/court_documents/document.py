"""The content of a report or slide deck, independent of the output format."""

from dataclasses import dataclass, field
from pathlib import Path

from .chart import Chart
from .source import Location
from .theme import estimate_width


@dataclass(frozen=True)
class Span:
    text: str
    is_bold: bool = False
    is_italic: bool = False
    is_struck: bool = False
    is_code: bool = False
    url: str = ""


def join_spans(spans: list[Span]) -> str:
    return "".join(span.text for span in spans)


@dataclass(frozen=True)
class Heading:
    location: Location
    level: int
    spans: list[Span]


@dataclass(frozen=True)
class Paragraph:
    """style is body, quote, code, bullet or number. depth counts the enclosing lists, and number is an item's ordinal."""

    location: Location
    style: str
    spans: list[Span]
    depth: int = 0
    number: int = 0


@dataclass(frozen=True)
class TextTable:
    """Formatted cells. The first row is the header, and each alignment is left, center or right."""

    location: Location
    title: str
    rows: list[list[list[Span]]]
    alignments: list[str]

    def compute_column_widths(self, total_width: float) -> list[float]:
        """Divides total_width, in em, among the columns. Columns that are narrower than their share do not wrap."""
        widths = [max(estimate_width(join_spans(cell)) for cell in column) * 1.1 + 1.6 for column in zip(*self.rows)]
        remaining_width = total_width
        for rank, index in enumerate(sorted(range(len(widths)), key=widths.__getitem__)):
            widths[index] = min(widths[index], remaining_width / (len(widths) - rank))
            remaining_width -= widths[index]
        return [width + remaining_width / len(widths) for width in widths]


@dataclass(frozen=True)
class Image:
    location: Location
    title: str
    path: Path
    pixel_size: tuple[int, int]

    def compute_size(self, max_width: float, max_height: float) -> tuple[float, float]:
        """Returns the size in points at 96 pixels per inch, reduced to fit the limits."""
        width, height = self.pixel_size
        scale = min(0.75, max_width / width, max_height / height)
        return width * scale, height * scale


@dataclass(frozen=True)
class PageBreak:
    location: Location


@dataclass(frozen=True)
class SpeakerNotes:
    location: Location
    text: str


type Figure = TextTable | Chart | Image
type Block = Heading | Paragraph | Figure | PageBreak | SpeakerNotes


@dataclass
class Document:
    location: Location
    is_chinese: bool
    title: str = ""
    subtitle: str = ""
    author: str = ""
    date: str = ""
    blocks: list[Block] = field(default_factory=list)

    @property
    def byline(self) -> str:
        return "  |  ".join(filter(None, (self.author, self.date)))

    def get_caption_label(self, figure: Figure) -> str:
        if isinstance(figure, TextTable):
            return "表" if self.is_chinese else "Table"
        return "图" if self.is_chinese else "Figure"
