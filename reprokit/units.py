"""Sizes and times, as people write and read them."""

import re

from reprokit.errors import InputError

KIB, MIB, GIB = 1024, 1024**2, 1024**3

_NUMBER = r"(\d{1,18}(?:\.\d+)?|\.\d+)"
_SIZE = re.compile(rf"{_NUMBER}\s*(?:([kmgt])i?)?b?", re.IGNORECASE)
_TIME_PART = re.compile(rf"{_NUMBER}\s*(d|h|min|m|s|)\s*", re.IGNORECASE)
_SECONDS = {"d": 86400, "h": 3600, "min": 60, "m": 60, "s": 1, "": 1}


def parse_size(text: str) -> int:
    """Bytes in `2g`, `2GB`, `2GiB` or `1.5G`. As in Docker, every unit is a power of 1024."""
    match = _SIZE.fullmatch(text.strip())
    if not match:
        raise InputError(f"'{text}' is not a size.", "Write a number and a unit, such as 512m, 2g or 1.5GiB.")
    power = " kmgt".index((match[2] or " ").lower())
    return int(float(match[1]) * 1024**power)


def parse_duration(text: str) -> float:
    """Seconds in `90`, `90s`, `5m`, `1h30m` or `30d`."""
    rest, seconds = text.strip(), 0.0
    while match := _TIME_PART.match(rest):
        seconds += float(match[1]) * _SECONDS[match[2].lower()]
        rest = rest[match.end() :]
    if rest or seconds <= 0:
        raise InputError(f"'{text}' is not a time above zero.", "Write it as 90, 90s, 5m or 1h30m.")
    return seconds


def format_size(size: float) -> str:
    """A size to three figures, such as `256 KiB` or `1.5 GiB`."""
    for unit in ("B", "KiB", "MiB", "GiB", "TiB"):
        if abs(size) < 1024 or unit == "TiB":
            break
        size /= 1024
    digits = 0 if abs(size) >= 100 else 1 if abs(size) >= 10 else 2
    return f"{round(size, digits) + 0.0:g} {unit}"


def format_duration(seconds: float) -> str:
    """A time in the largest unit that keeps it readable."""
    for unit, length in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{round(seconds / length, 1):g} {unit}"
    return f"{round(seconds, 1 if seconds < 10 else 0):g} s"


def size_flag(size: int) -> str:
    """The shortest spelling that `parse_size` reads back exactly."""
    for unit, length in (("g", GIB), ("m", MIB), ("k", KIB)):
        if size and size % length == 0:
            return f"{size // length}{unit}"
    return str(size)
