"""Results, on stdout."""

import json
import sys
from collections.abc import Sequence

from reprokit.text import printable


def print_json(document: object) -> None:
    print(json.dumps(document, indent=1))


def print_report(text: str) -> None:
    """A report is UTF-8 whatever the locale, since it is usually redirected to a file."""
    sys.stdout.buffer.write(text.encode())
    sys.stdout.buffer.flush()


def print_table(heading: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    lines = [[printable(cell) for cell in row] for row in (heading, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())
