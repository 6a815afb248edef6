"""The columns that a script expects of a table, and what it shows of their types."""

import ast
import re
from collections.abc import Iterator

from reprokit.cases.model import Column

_MOST = 200
_KEYS = ("groupby", "group_by", "set_index", "drop_duplicates")
_NAMING = (*_KEYS, "sort_values", "sort", "select", "col", "pop", "drop", "agg", "pivot_table", "pivot")
_KEY_OPTIONS = ("on", "left_on", "right_on", "index_col")
_OPTIONS = (*_KEY_OPTIONS, *"names usecols parse_dates dtype by subset columns values index".split())  # noqa: SIM905
_READS = ("read_", "scan_")
_NO_COLUMN = re.compile(
    r"T|_.*|at|axes|columns|dtypes?|empty|height|i?loc|iat|index|name|ndim|plot|schema|shape|size|style|values|width"
    r"|str|dt|cat"
)
_SAME_TABLE = re.compile(
    r"(?:read|scan)_\w+|copy|dropna|fillna|merge|concat|head|sample|query|filter|sort\w*|\w+_index|drop\w*"
    r"|group_?by|collect|lazy|iterrows|loc|iloc"
)


def columns_of(tree: ast.AST) -> dict[str, Column]:
    """One set for all the script's tables. A column is a number unless the script shows otherwise."""
    tables = _tables(tree)
    nodes = sorted(
        (node for node in ast.walk(tree) if isinstance(node, ast.expr)),
        key=lambda node: (node.lineno, node.col_offset),
    )
    called = {node.func for node in nodes if isinstance(node, ast.Call)}
    found: dict[str, Column] = {}
    for node in (node for node in nodes if node not in called):
        for name, kind in _uses(node, tables):
            known = found.get(name, "number")
            if isinstance(known, list) and isinstance(kind, list):
                found[name] = list(dict.fromkeys([*known, *kind]))
            elif known in ("number", "integer") and (kind != "number" or name not in found):
                found[name] = kind
    return dict(list(found.items())[:_MOST])


def _tables(tree: ast.AST) -> set[str]:
    """The names that hold a table which was read, a part of one, or a row."""
    names: set[str] = set()
    bound = (node for node in ast.walk(tree) if isinstance(node, ast.Assign | ast.For))
    for node in sorted(bound, key=lambda node: node.lineno):
        target, value = (
            (node.targets[0], node.value) if isinstance(node, ast.Assign) else (node.target, node.iter)
        )
        if _is_table(value, names):
            names |= {part.id for part in getattr(target, "elts", [target]) if isinstance(part, ast.Name)}
    return names


def _is_table(node: ast.expr, tables: set[str]) -> bool:
    while not isinstance(node, ast.Name):
        match node:
            case ast.Call(func=ast.Attribute(attr=name) | ast.Name(id=name)) if name.startswith(_READS):
                return True
            case ast.Call(func=inner) | ast.Subscript(value=inner):
                node = inner
            case ast.Attribute(value=inner, attr=name) if _SAME_TABLE.fullmatch(name):
                node = inner
            case _:
                return False
    return node.id in tables


def _uses(node: ast.expr, tables: set[str]) -> Iterator[tuple[str, Column]]:
    def picked(part: ast.expr) -> list[str]:
        match part:
            case ast.Subscript(value=table, ctx=ast.Load()) if _is_table(table, tables):
                return _texts(part.slice)
            case ast.Attribute(value=ast.Name(id=table), attr=name) if table in tables:
                return [] if _NO_COLUMN.fullmatch(name) else [name]
        return []

    yield from ((name, "number") for name in picked(node))
    match node:
        case ast.Attribute(value=column, attr="str" | "dt" as accessor):
            yield from ((name, "text" if accessor == "str" else "date") for name in picked(column))
        case ast.Compare(left=column, comparators=[other]) if values := _texts(other):
            is_date = values[0][:4].isdigit() and values[0][4:5] == "-"
            yield from ((name, "date" if is_date else values) for name in picked(column))
        case ast.Call(func=ast.Attribute(attr="to_datetime"), args=[column, *_]):
            yield from ((name, "date") for name in picked(column))
        case ast.Call(func=ast.Attribute(value=owner, attr=method)):
            if method == "col" or method.startswith(_READS) or _is_table(owner, tables):
                yield from _named_in(node, method)


def _named_in(call: ast.Call, method: str) -> Iterator[tuple[str, Column]]:
    if method in _NAMING and call.args and not (method == "agg" and not isinstance(call.args[0], ast.Dict)):
        yield from ((name, "integer" if method in _KEYS else "number") for name in _texts(call.args[0]))
    for option in call.keywords:
        if option.arg in _OPTIONS and (option.arg != "dtype" or isinstance(option.value, ast.Dict)):
            is_key = option.arg in _KEY_OPTIONS
            kind: Column = "date" if option.arg == "parse_dates" else "integer" if is_key else "number"
            yield from ((name, kind) for name in _texts(option.value))
        if option.arg == "dtype" and isinstance(option.value, ast.Dict):
            for key, dtype in zip(option.value.keys, map(ast.unparse, option.value.values), strict=True):
                kind = (
                    "integer" if "int" in dtype.lower() else "number" if "float" in dtype.lower() else "text"
                )
                yield from ((name, kind) for name in _texts(key))


def _texts(node: ast.expr | None) -> list[str]:
    """The text of a constant, or of those in a list or among a dictionary's keys."""
    parts = getattr(node, "elts", None) or getattr(node, "keys", None) or [node]
    texts = (part.value for part in parts if isinstance(part, ast.Constant))
    return [text for text in texts if isinstance(text, str) and 0 < len(text) <= 100 and text.isprintable()]
