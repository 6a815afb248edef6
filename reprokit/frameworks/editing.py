"""Small changes to a Python file that leave the rest of its text as it is."""

import ast
import difflib
import re
import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from reprokit.names import Function, Import, start_of

Loop = ast.For | ast.While | ast.AsyncFor
Node = ast.stmt | ast.expr | ast.keyword


@dataclass(frozen=True)
class Edit:
    file: str | None
    """None for the script that the case starts in."""
    before: str
    after: str

    @property
    def diff(self) -> str:
        old, new = self.before.split("\n"), self.after.split("\n")
        lines = difflib.unified_diff(old, new, f"a/{self.file}", f"b/{self.file}", n=2, lineterm="")
        return "\n".join(lines).removesuffix("\n ") + "\n"


class Source:
    """One of the case's files, at one of its lines. Changes are collected, and `edit` makes them all."""

    def __init__(self, file: str, text: str, line: int) -> None:
        self.file, self.line, self.tree = file, line, ast.parse(text)
        self._text = text.encode()  # `ast` counts columns in bytes
        self._starts = [0, *(found.end() for found in re.finditer(b"\n", self._text))]
        self._changes: list[tuple[int, int, str]] = []

    @classmethod
    def at(cls, files: Mapping[str, bytes], place: str | None) -> "Source | None":
        """None unless `place` is `FILE:LINE` of a statement in a Python file of the case."""
        file, _, line = (place or "").rpartition(":")
        source = cls.of(files, file, int(line)) if line.isdecimal() else None
        return source if source and source.around() else None

    @classmethod
    def of(cls, files: Mapping[str, bytes], file: str, line: int = 0) -> "Source | None":
        try:
            return cls(file, files[file].decode("utf-8-sig").replace("\r\n", "\n").rstrip("\n") + "\n", line)
        except (KeyError, ValueError, SyntaxError):
            return None

    def around(self, line: int | None = None) -> list[ast.stmt]:
        """The statements that have the line, the innermost first."""
        found = [
            node
            for node in ast.walk(self.tree)
            if isinstance(node, ast.stmt) and start_of(node) <= (line or self.line) <= (node.end_lineno or 0)
        ]
        return found[::-1]

    def loop(self, line: int | None = None) -> Loop | None:
        """The innermost that has the line."""
        return next((each for each in self.around(line) if isinstance(each, Loop)), None)

    def function(self, line: int | None = None) -> tuple[str, int] | None:
        """The name and the line of the innermost that has the line."""
        return next(
            ((each.name, each.lineno) for each in self.around(line) if isinstance(each, Function)), None
        )

    @property
    def statement(self) -> ast.stmt:
        return self.around()[0]

    def calls(self) -> Iterator[ast.Call]:
        """The calls that have the line, the outermost first."""
        for node in ast.walk(self.statement):
            if isinstance(node, ast.Call) and node.lineno <= self.line <= (node.end_lineno or 0):
                yield node

    def text(self, node: Node) -> str:
        return self._text[slice(*self._span(node))].decode()

    def replace(self, node: Node, text: str) -> None:
        self._changes.append((*self._span(node), text))

    def call_method(self, node: ast.expr, method: str) -> None:
        is_atom = isinstance(node, ast.Name | ast.Attribute | ast.Call | ast.Subscript)
        self.replace(node, f"{self.text(node)}.{method}()" if is_atom else f"({self.text(node)}).{method}()")

    def insert_before(self, statement: ast.stmt, text: str) -> None:
        start = self._lines(statement)[0]
        self._changes.append((start, start, f"{self._indent(statement)}{text}\n"))

    def insert_after(self, statement: ast.stmt, text: str) -> None:
        stop = self._lines(statement)[1]
        self._changes.append((stop, stop, textwrap.indent(f"{text}\n", self._indent(statement))))

    def remove(self, statement: ast.stmt) -> None:
        """Its lines go, or give way to `pass` where its block has nothing else."""
        blocks = (block for node in ast.walk(self.tree) for _, block in ast.iter_fields(node))
        is_alone = [statement] in blocks
        start, stop = self._lines(statement)
        rest = self._text[start : self._span(statement)[0]] + self._text[self._span(statement)[1] : stop]
        if start_of(statement) == statement.lineno and (is_alone or rest.partition(b"#")[0].strip()):
            self.replace(statement, "pass")
        else:
            self._changes.append((start, stop, ""))

    def move_before(self, statement: ast.stmt, other: ast.stmt) -> None:
        start = self._lines(other)[0]
        self._changes.append((start, start, self._indented(statement, self._indent(other))))
        self.remove(statement)

    def put_under(self, statement: ast.stmt, header: str) -> None:
        indent = self._indent(statement)
        body = self._indented(statement, indent + ("\t" if b"\n\t" in self._text else "    "))
        self._changes.append((*self._lines(statement), f"{indent}{header}\n{body}"))

    def module(self, name: str, usual: str | None = None) -> str:
        """What the file calls a module. If it does not import it, an import is added."""
        for node in self.tree.body:
            for alias in node.names if isinstance(node, ast.Import) else []:
                if alias.name == name or (alias.name.startswith(f"{name}.") and not alias.asname):
                    return alias.asname or name
        imports = (each for each in self.tree.body if isinstance(each, Import))
        first = next((each for each in imports if name in ast.unparse(each)), None)
        text = f"import {name} as {usual}" if usual else f"import {name}"
        # It goes late, since a script may set the framework's variables between its imports.
        self.insert_before(first or self.around()[-1], text)
        return usual or name

    def edit(self) -> Edit | None:
        """None if nothing was changed, or the result is not Python."""
        text = self._text
        for start, stop, new in sorted(self._changes, key=lambda change: change[:2])[::-1]:
            text = text[:start] + new.encode() + text[stop:]
        try:
            ast.parse(text.decode())
        except (SyntaxError, ValueError):
            return None
        return Edit(self.file, self._text.decode(), text.decode()) if text != self._text else None

    def _span(self, node: Node) -> tuple[int, int]:
        assert node.end_lineno and node.end_col_offset is not None
        return (
            self._starts[node.lineno - 1] + node.col_offset,
            self._starts[node.end_lineno - 1] + node.end_col_offset,
        )

    def _lines(self, statement: ast.stmt) -> tuple[int, int]:
        return self._starts[start_of(statement) - 1], self._starts[statement.end_lineno or 0]

    def _indent(self, statement: ast.stmt) -> str:
        line = self._text[slice(*self._lines(statement))].decode()
        return line[: len(line) - len(line.lstrip())]

    def _indented(self, statement: ast.stmt, indent: str) -> str:
        old, lines = self._indent(statement), self._text[slice(*self._lines(statement))].decode().split("\n")
        return "\n".join(indent + line.removeprefix(old) if line.strip() else line for line in lines)
