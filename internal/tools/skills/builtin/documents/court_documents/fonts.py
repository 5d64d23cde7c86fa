"""Selects installed fonts for the formats that embed their glyphs: PDF and PNG."""

import unicodedata
from dataclasses import dataclass
from pathlib import Path

from matplotlib import font_manager

from .source import Location

# DejaVu Sans is bundled with matplotlib, so a Latin font always exists.
_LATIN_FAMILIES = ("Arial", "Liberation Sans", "Helvetica", "DejaVu Sans")
_FALLBACK_FAMILIES = (
    "Microsoft YaHei", "PingFang SC", "Noto Sans CJK SC", "Noto Sans SC", "Source Han Sans SC", "Hiragino Sans GB",
    "WenQuanYi Micro Hei", "WenQuanYi Zen Hei", "SimHei", "DejaVu Sans",
)  # fmt: skip


@dataclass(frozen=True)
class FontSelection:
    """Font families in fallback order, and the directories that contain them."""

    families: list[str]
    directories: list[str]


def select_fonts(texts: list[tuple[Location, str]]) -> FontSelection:
    """Returns fonts that have a glyph for each character of texts, or raises an error at the first text that lacks one."""
    manager = font_manager.fontManager
    for path in sorted(Path("inputs").glob("*.[ot]t[fc]", case_sensitive=False)):
        manager.addfont(path.absolute())
    # Last Resort maps each character to a placeholder box.
    installed = sorted({font.name for font in manager.ttflist if "lastresort" not in font.name.lower().replace(" ", "")})
    latin_family = next(family for family in _LATIN_FAMILIES if family in installed)
    missing = {character for character in set().union(*(text for _, text in texts)) if _is_visible(character)}
    families = []
    for family in dict.fromkeys([latin_family, *(name for name in _FALLBACK_FAMILIES if name in installed), *installed]):
        font = font_manager.get_font(manager.findfont(font_manager.FontProperties(family=[family])))
        charmap = font.get_charmap()
        covered = {character for character in missing if ord(character) in charmap}
        if covered or family == latin_family:
            families.append(family)
        missing -= covered
        if not missing:
            directories = {str(Path(font.fname).parent) for font in manager.ttflist if font.name in families}
            return FontSelection(families, sorted(directories))
    location, character = next((location, character) for location, text in texts for character in text if character in missing)
    raise location.make_error(
        f"no installed font has the character {character!r} (U+{ord(character):04X}); remove it, install a font "
        "(fonts-noto-cjk for Chinese), attach a TTF or OTF file, or deliver DOCX, PPTX or XLSX, which use the reader's fonts"
    )


def _is_visible(character: str) -> bool:
    return unicodedata.category(character) not in ("Cc", "Cf") and not "\ufe00" <= character <= "\ufe0f"
