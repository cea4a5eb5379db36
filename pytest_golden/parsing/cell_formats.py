"""Rendering of xlsx numbers and dates with their number format, as the original input is lost."""

import re
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Decimal, localcontext

# A quoted string, an escaped character, a bracketed modifier, or a padding directive.
_LITERAL_TOKEN = r'"[^"]*"|\\.|\[[^]]*]|[_*].'
_NUMBER_TOKEN = re.compile(rf"{_LITERAL_TOKEN}|[#0][#0,]*(?:\.[#0]+)?|.")
_DATE_TOKEN = re.compile(rf"{_LITERAL_TOKEN}|am/pm|y+|m+|d+|h+|s+|.", re.IGNORECASE)
# The field order of these formats depends on the user's locale, which the file does not store.
_LOCALE_DATE_FORMATS = ("mm-dd-yy", "m/d/yy h:mm")
_MONTH_NAMES = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
_WEEKDAY_NAMES = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


def format_cell(value: float | date | time | timedelta, number_format: str) -> str:
    """Return `value` as a spreadsheet program displays it with `number_format`."""
    pattern = number_format.partition(";")[0]
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, timedelta):
        return _format_duration(value, pattern)
    if isinstance(value, time):
        return _format_datetime(datetime.combine(date.min, value), pattern)
    if isinstance(value, date):
        timestamp = value if isinstance(value, datetime) else datetime.combine(value, time.min)
        if pattern in _LOCALE_DATE_FORMATS:
            pattern = "yyyy-mm-dd hh:mm"
        if timestamp.time() == time.min:
            pattern = re.sub(r"\\? h.*", "", pattern, flags=re.IGNORECASE)
        return _format_datetime(timestamp, pattern)
    return _format_number(Decimal(f"{value:.15g}" if isinstance(value, float) else value), pattern)


def _format_duration(duration: timedelta, pattern: str) -> str:
    minutes, seconds = divmod(round(duration.total_seconds()), 60)
    text = f"{minutes // 60}:{minutes % 60:02}"
    return f"{text}:{seconds:02}" if "s" in pattern else text


def _format_literal(token: str) -> str:
    if currency_match := re.match(r"\[\$([^]-]*)", token):
        return currency_match[1]
    return "" if token[0] in "[_*" else token.strip('"').removeprefix("\\")


def _format_number(value: Decimal, pattern: str) -> str:
    tokens = _NUMBER_TOKEN.findall(pattern)
    digit_tokens = [token for token in tokens if token[0] in "#0"]
    if len(digit_tokens) != 1 or "/" in tokens:  # General, a fraction or scientific notation
        return f"{value:f}"
    integer_pattern, _, fraction_pattern = digit_tokens[0].partition(".")
    grouping = "," if "," in integer_pattern else ""
    with localcontext(rounding=ROUND_HALF_UP):
        magnitude = abs(value) * (100 if "%" in tokens else 1)
        rounded_text = f"{magnitude:{grouping}.{len(fraction_pattern)}f}"
    integer_digits, _, fraction_digits = rounded_text.partition(".")
    integer_digits = integer_digits.zfill(integer_pattern.count("0"))
    fraction_digits = fraction_digits.rstrip("0").ljust(fraction_pattern.count("0"), "0")
    digits = f"{integer_digits}.{fraction_digits}" if fraction_digits else integer_digits
    text = "".join(digits if token in digit_tokens else _format_literal(token) for token in tokens)
    sign = "-" if value < 0 else ""
    return sign + text.strip()


def _format_datetime(timestamp: datetime, pattern: str) -> str:
    tokens = _DATE_TOKEN.findall(pattern)
    month_name = _MONTH_NAMES[timestamp.month - 1]
    weekday_name = _WEEKDAY_NAMES[timestamp.weekday()]
    text_fields = {
        "mmm": month_name[:3],
        "mmmm": month_name,
        "ddd": weekday_name[:3],
        "dddd": weekday_name,
        "yy": f"{timestamp.year % 100:02}",
        "am/pm": "AM" if timestamp.hour < 12 else "PM",
    }
    numeric_fields = {
        "y": timestamp.year,
        "m": timestamp.month,
        "d": timestamp.day,
        "h": (timestamp.hour % 12 or 12) if "am/pm" in pattern.lower() else timestamp.hour,
        "s": timestamp.second,
    }
    parts = []
    for index, token in enumerate(tokens):
        specifier = token.lower()
        letter = specifier[0]
        # After an hour or before a colon, `m` is the minute and not the month.
        if letter == "h" or (letter == "m" and tokens[index + 1 : index + 2] == [":"]):
            numeric_fields["m"] = timestamp.minute
        if specifier in text_fields:
            parts.append(text_fields[specifier])
        elif letter in numeric_fields:
            parts.append(f"{numeric_fields[letter]:0{len(specifier)}}")
        else:
            parts.append(_format_literal(token))
    return "".join(parts)
