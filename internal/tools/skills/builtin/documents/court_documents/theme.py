"""The fonts, colours and text metrics that all formats share."""

import re
import unicodedata

# Office has both fonts on Windows and macOS.
LATIN_FONT = "Arial"
CJK_FONT = "Microsoft YaHei"
CODE_FONT = "Courier New"

PRIMARY_COLOR = "1F3A5F"
TEXT_COLOR = "222222"
MUTED_COLOR = "666666"
RULE_COLOR = "D0D7DE"
BAND_COLOR = "F3F6F9"
SERIES_COLORS = ("2F5D8C", "E08E36", "4E9F8F", "B5524F", "8172B2", "8C9BAB", "C9B037", "64B5CD", "937860", "DA8BC3")

HAN_PATTERN = re.compile("[\u3400-\u9fff]")
WIDE_PATTERN = re.compile("[\u2e80-\u9fff\uff00-\uffef]")


def estimate_width(text: str) -> float:
    """Estimates the width of one line of text, in em."""
    return sum(_estimate_character_width(character) for character in text)


def _estimate_character_width(character: str) -> float:
    if character in " .,:;'|!ijlftr":
        return 0.32
    if character in "MWmw%@" or unicodedata.east_asian_width(character) in "WFA":
        return 1.0
    return 0.72 if character.isupper() else 0.57


def estimate_line_count(text: str, line_width: float) -> int:
    """Estimates how many lines text occupies when it wraps at line_width em."""
    line_count = 0
    for line in text.split("\n"):
        line_count += 1
        used_width = 0.0
        for word in re.findall(r"[!-~]+|.", line):
            width = estimate_width(word)
            if used_width and used_width + width > line_width:
                line_count += 1
                used_width = 0
            extra_lines, used_width = divmod(used_width + width, line_width)
            line_count += int(extra_lines)
    return line_count
