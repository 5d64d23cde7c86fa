"""The subset of Excel's number formats that every output format can display."""

import re
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Context, Decimal

from .source import Options

_FORMAT_PATTERN = re.compile(r'([^0#";%]*)(#,##0|0)(?:\.(0{1,10}))?(%?)([^0#";%]*)')
_ROUNDING_CONTEXT = Context(prec=400, rounding=ROUND_HALF_UP)


def round_half_up(value: float, decimals: int) -> Decimal:
    """Rounds as Excel does: to 15 significant digits, and then half away from zero."""
    return Decimal(f"{value:.15g}").quantize(Decimal(1).scaleb(-decimals), context=_ROUNDING_CONTEXT)


@dataclass(frozen=True)
class NumberFormat:
    decimals: int = 0
    is_grouped: bool = True
    is_percent: bool = False
    prefix: str = ""
    suffix: str = ""

    @property
    def excel_code(self) -> str:
        prefix, suffix = (f'"{text}"' if text else "" for text in (self.prefix, self.suffix))
        fraction = "." + "0" * self.decimals if self.decimals else ""
        return f"{prefix}{'#,##0' if self.is_grouped else '0'}{fraction}{'%' if self.is_percent else ''}{suffix}"

    def format_value(self, value: float) -> str:
        rounded = round_half_up(value * 100 if self.is_percent else value, self.decimals)
        digits = format(abs(rounded), ",f" if self.is_grouped else "f")
        return f"{'-' if rounded < 0 else ''}{self.prefix}{digits}{'%' if self.is_percent else ''}{self.suffix}"


def parse_format(options: Options) -> NumberFormat | None:
    """Parses the format key of options, if there is one."""
    value = options.get("format")
    if value is None:
        return None
    match = _FORMAT_PATTERN.fullmatch(value.get_scalar())
    if match is None:
        raise value.location.make_error(
            f'format {value.get_scalar()!r} is unsupported; use a quoted format such as "#,##0", "0.0%" or "¥#,##0.00"'
        )
    prefix, digits, fraction, percent, suffix = match.groups("")
    return NumberFormat(len(fraction), digits != "0", bool(percent), prefix, suffix)
