"""Small tools for syntax trees."""

import ast
from typing import Any, Iterator, List

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
LOOPS = (ast.For, ast.AsyncFor, ast.While)
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp)


def walk(node: ast.AST) -> List[ast.AST]:
    """As `ast.walk`, which imports a module when it is called."""
    nodes = [node]
    for each in nodes:  # which grows meanwhile
        nodes += ast.iter_child_nodes(each)
    return nodes


def parse_at(code: str, place: ast.AST) -> Any:
    """One statement, all of it standing at `place`."""
    statement = ast.parse(code).body[0]
    for node in walk(statement):
        ast.copy_location(node, place)
        # Python 3.11 puts a method call on the last line of its attribute.
        if isinstance(node, ast.Attribute) and hasattr(node, "end_lineno"):
            node.end_lineno, node.end_col_offset = node.lineno, node.col_offset
    return statement


def blocks_of(node: ast.AST) -> List[List[ast.stmt]]:
    """The lists of statements directly inside a statement, in the order of the source."""
    blocks: List[List[ast.stmt]] = []
    for field in ("body", "handlers", "cases", "orelse", "finalbody"):
        children = getattr(node, field, [])
        if field in ("handlers", "cases"):
            blocks.extend(child.body for child in children)
        elif children:
            blocks.append(children)
    return blocks


def name_of(node: ast.AST) -> str:
    """The last name in `a.b` or `a.b(...)`."""
    if isinstance(node, ast.Call):
        return name_of(node.func)
    return str(getattr(node, "attr", None) or getattr(node, "id", ""))


def own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """The node and all in it, apart from the functions that it defines."""
    yield node
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, (*FUNCTIONS, ast.Lambda)):
            yield from own_nodes(child)
