"""Taking back the lines that `layout.tidy` added, so that a result is no longer than its original."""

from collections.abc import Sequence
from typing import Any

import libcst as cst

from reprokit.experiments.minimize import layout


def within(source: str, lines: int) -> str:
    """The same statements in at most that many lines, if they fit. It changes no more than it must."""
    for change in (_NoBlankLines, _OneLineBlocks, _Semicolons, _OneLineBlocks):
        if layout.count_lines(source) > lines:
            source = cst.parse_module(source).visit(change()).code
    return source


class _NoBlankLines(cst.CSTTransformer):
    def leave_EmptyLine(self, original_node: Any, updated_node: cst.EmptyLine) -> Any:
        return updated_node if updated_node.comment else cst.RemoveFromParent()


class _OneLineBlocks(cst.CSTTransformer):
    def leave_IndentedBlock(self, original_node: Any, updated_node: cst.IndentedBlock) -> Any:
        first, *rest = updated_node.body
        if rest or not _is_bare(first) or updated_node.footer:
            return updated_node
        line = cst.ensure_type(first, cst.SimpleStatementLine)
        return cst.SimpleStatementSuite(line.body, trailing_whitespace=updated_node.header)


class _Semicolons(cst.CSTTransformer):
    def on_leave(self, original_node: Any, updated_node: Any) -> Any:
        if isinstance(updated_node, cst.Module | cst.IndentedBlock):
            return updated_node.with_changes(body=_joined(updated_node.body))
        return updated_node


def _joined(statements: Sequence[Any]) -> list[Any]:
    joined: list[Any] = []
    for statement in statements:
        if joined and _is_bare(joined[-1]) and _is_bare(statement):
            both = cst.SimpleStatementLine([*joined[-1].body, *statement.body])
            if len(layout.code_of(both)) <= layout.WIDTH:
                joined[-1] = both
                continue
        joined.append(statement)
    return joined


def _is_bare(statement: cst.CSTNode) -> bool:
    """A simple line with no comment, which would change its meaning on another line."""
    return (
        isinstance(statement, cst.SimpleStatementLine)
        and not statement.leading_lines
        and not statement.trailing_whitespace.comment
    )
