"""What a script does with the names that it lacks, and the imports that it does not use."""

import ast
import re
from dataclasses import dataclass, field

from reprokit.importing.code import syntax
from reprokit.names import Import, imports_in, variables_in

_CONSTANT = re.compile(r"nan|inf|z?oo|pi|(?:u?int|b?float|complex|bool)\d*_?|[A-Z][a-z]\w*|NA")


@dataclass
class Uses:
    """What a script does with a name. A library's object must allow all of it to be the one that is meant."""

    attributes: set[str] = field(default_factory=set)
    calls: list[tuple[int, list[str]]] = field(default_factory=list)
    """For each call, how many arguments it has by place, and the names of the others."""
    is_extended: bool = False
    """It is a base class or a decorator."""


def uses_of(code: str, names: set[str] | frozenset[str]) -> dict[str, Uses]:
    found = {name: Uses() for name in sorted(names)}
    for node in ast.walk(syntax.parse(code)):
        match node:
            case ast.Attribute(value=ast.Name(name)) if name in found:
                found[name].attributes.add(node.attr)
            case ast.Call(func=ast.Name(name)) if name in found:
                by_place = sum(not isinstance(each, ast.Starred) for each in node.args)
                found[name].calls.append((by_place, [each.arg for each in node.keywords if each.arg]))
            case ast.ClassDef() | ast.FunctionDef():
                for each in [*node.decorator_list, *getattr(node, "bases", [])]:
                    if isinstance(each, ast.Name) and each.id in found:
                        found[each.id].is_extended = True
    return found


def own_data(code: str, names: frozenset[str]) -> frozenset[str]:
    """Those that are only passed around, and so are hardly a library's."""
    return frozenset(
        name
        for name, uses in uses_of(code, names).items()
        if uses == Uses() and not _CONSTANT.fullmatch(name)
    )


def without_unused_import(code: str, line: int) -> tuple[str, str] | None:
    """The code with the import on this line commented out, and that import. None if the code uses it."""
    tree, lines = syntax.parse(code), code.split("\n")
    node = next((each for each in tree.body if each.lineno <= line <= (each.end_lineno or 0)), None)
    if not isinstance(node, Import) or only_imports(code):
        return None
    used, bound = {each.id for each in variables_in(tree)}, {name for name, _ in imports_in(node)}
    span = slice(node.lineno - 1, node.end_lineno)
    if bound & {"*", *used} or ";" in "".join(lines[span]):
        return None
    lines[span] = [f"# {text}  # disabled by reprokit" for text in lines[span]]
    return "\n".join(lines), ast.unparse(node)


def only_imports(code: str) -> bool:
    """Whether it does no more than import, and perhaps print a version."""
    return all(
        isinstance(node, Import) or "version" in ast.unparse(node).lower() for node in syntax.parse(code).body
    )
