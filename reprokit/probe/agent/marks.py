"""`# reprokit: step`, by which a case says what one step is."""

import ast
import io
import re
import tokenize
from typing import Dict, List, Optional, Set, Tuple

from .syntax import blocks_of, parse_at, walk

_MARK = re.compile(r"#\s*reprokit:\s*step\b", re.IGNORECASE)


def find_marks(source: bytes) -> Tuple[Set[int], List[Tuple[int, int]]]:
    """The lines that end in a mark, and the line and column of each mark on a line of its own."""
    lines: Set[int] = set()
    points: List[Tuple[int, int]] = []
    if b"reprokit" in source.lower():
        for token in tokenize.tokenize(io.BytesIO(source).readline):
            if token.type == tokenize.COMMENT and _MARK.search(token.string):
                if token.line[: token.start[1]].strip():
                    lines.add(token.start[0])
                else:
                    points.append(token.start)
    return lines, points


def insert_at_comment(tree: ast.Module, line: int, column: int, code: str, lines: List[bytes]) -> None:
    """Puts a statement where a comment stands: after the statement above it at its indent, or else
    before the statement below it."""
    places: Dict[ast.stmt, List[ast.stmt]] = {}
    for node in walk(tree):
        if isinstance(node, (ast.Module, ast.stmt)):
            places.update((statement, block) for block in blocks_of(node) for statement in block)
    ordered = sorted(places, key=lambda statement: (statement.lineno, statement.col_offset))
    below = next((statement for statement in ordered if statement.lineno > line), None)
    above: Optional[ast.stmt] = None
    for statement in ordered:
        if statement.lineno < line and 0 <= statement.col_offset <= column:
            above = statement
    neighbour = above if above and above.col_offset == column else below or above
    # A comment between `else:` and its first statement belongs to that block, not to the one above.
    if below and all(text.strip()[:1] in (b"", b"#") for text in lines[line : below.lineno - 1]):
        neighbour = below if below.col_offset == column else neighbour
    if neighbour is not None:
        block = places[neighbour]
        is_docstring = type(getattr(neighbour, "value", None)).__name__ in ("Str", "Constant")
        is_docstring &= isinstance(neighbour, ast.Expr)
        block.insert(block.index(neighbour) + (neighbour is above or is_docstring), parse_at(code, neighbour))
