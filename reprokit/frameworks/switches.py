"""`Switch`: a setting that a maintainer would ask a reporter to try, and the usual ways to make one."""

import ast
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

from reprokit.new_syntax import parse
from reprokit.text import listed


@dataclass(frozen=True)
class Switch:
    name: str
    title: str
    """To follow "with", as in "oneDNN off"."""
    how: str
    env: Mapping[str, str] = field(default_factory=dict)
    edit: Callable[[str], str] | None = None
    """Changes the script and keeps its line numbers. A switch whose edit changes nothing is not tried."""
    variant: str | None = None
    """The name of the case's own variant to run."""


def setting(name: str, title: str, **env: str) -> Switch:
    return Switch(name, title, "set " + listed([f"`{key}={value}`" for key, value in env.items()]), env)


def argument(name: str, title: str, keyword: str, old: str, new: str) -> Switch:
    """Gives a keyword argument another value. `old` is a pattern."""
    pattern = re.compile(rf"(?<=[(,\s]){keyword} *= *(?:{old})(?=\s*[,)])")
    replacement = f"{keyword}={new}"
    return Switch(name, title, f"pass `{replacement}`", edit=lambda source: pattern.sub(replacement, source))


def statement(name: str, title: str, code: str, imports: str, after: Collection[str]) -> Switch:
    """Runs `imports` and `code` on the line where the script first imports one of the modules in `after`."""

    def edit(source: str) -> str:
        tree = parse(source)
        found = [node for node in ast.walk(tree) if _modules(node) & set(after)] if tree else []
        if not found:
            return source
        first, lines = found[0], source.encode().splitlines(keepends=True)
        assert isinstance(first, ast.stmt) and first.end_lineno
        line, end = lines[first.end_lineno - 1], first.end_col_offset
        added = f"; exec({f'{imports}; {code}'!r}, {{}})".encode()  # which leaves the script's names alone
        lines[first.end_lineno - 1] = line[:end] + added + line[end:]
        return b"".join(lines).decode()

    return Switch(name, title, f"run `{code}` after the import", edit=edit)


def _modules(node: ast.AST) -> set[str]:
    if isinstance(node, ast.Import):
        return {alias.name.partition(".")[0] for alias in node.names}
    return {(node.module or "").partition(".")[0]} if isinstance(node, ast.ImportFrom) else set()
