"""`Remedy`, and the usual ways to make one. A switch is a remedy for a bug that is not about memory."""

import ast
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from reprokit.frameworks.editing import Edit, Source
from reprokit.names import Import, modules_in
from reprokit.new_syntax import parse
from reprokit.text import listed


@dataclass(frozen=True)
class Remedy:
    """A change to how a case runs that may take its bug away."""

    name: str
    how: str = ""
    title: str = ""
    """A switch's name in a sentence. It follows "with", as in "oneDNN off"."""
    env: Mapping[str, str] = field(default_factory=dict)
    variant: str | None = None
    """The name of the case's own variant to run."""
    edit: Edit | None = None
    plugins: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """The probe's plugins to start, with their options."""
    tool: str | None = None
    """An allocator to preload, or a profiler to bring."""


def setting(name: str, title: str = "", **env: str) -> Remedy:
    return Remedy(name, "set " + listed([f"`{key}={value}`" for key, value in env.items()]), title, env)


def between_steps(name: str, code: str) -> Remedy:
    """A call that the probe's `remedy` plugin knows by this name."""
    return Remedy(name, f"call `{code}` in the loop", plugins={"remedy": {"call": name}})


def edited(name: str, how: str, source: Source) -> Iterator[Remedy]:
    """The remedy that makes the source's changes, if there are any."""
    if edit := source.edit():
        yield Remedy(name, how, edit=edit)


def argument(name: str, title: str, script: str, keyword: str, old: str, new: str) -> Iterator[Remedy]:
    """Gives a keyword argument another value, if the script passes one that matches the pattern `old`."""
    after = re.sub(rf"(?<=[(,\s]){keyword} *= *(?:{old})(?=\s*[,)])", f"{keyword}={new}", script)
    if after != script:
        yield Remedy(name, f"pass `{keyword}={new}`", title, edit=Edit(None, script, after))


def statement(
    name: str, title: str, script: str, code: str, imports: str, after: Collection[str]
) -> Iterator[Remedy]:
    """Runs `imports` and `code` on the line where the script first imports one of the modules in `after`."""
    tree = parse(script)
    statements = (node for node in (ast.walk(tree) if tree else ()) if isinstance(node, Import))
    if first := next((node for node in statements if modules_in(node) & set(after)), None):
        assert first.end_lineno
        lines = script.encode().splitlines(keepends=True)
        line, end = lines[first.end_lineno - 1], first.end_col_offset
        added = f"; exec({f'{imports}; {code}'!r}, {{}})".encode()  # which leaves the script's names alone
        lines[first.end_lineno - 1] = line[:end] + added + line[end:]
        edit = Edit(None, script, b"".join(lines).decode())
        yield Remedy(name, f"run `{code}` after the import", title, edit=edit)
