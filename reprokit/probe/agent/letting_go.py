"""The statements by which a script lets go of something."""

import ast
from typing import Any, List

from .syntax import name_of, walk


def releases_in(tree: ast.AST) -> List[Any]:
    """Each `del`, and each `= None` that follows another value. Those in methods are a class's own business."""
    nodes: List[Any] = walk(tree)
    inner = {part for node in nodes if isinstance(node, ast.ClassDef) for part in walk(node)}
    stores = [node for node in nodes if isinstance(getattr(node, "ctx", None), ast.Store)]

    def empties(node: Any) -> bool:
        if not isinstance(node, ast.Assign) or getattr(node.value, "value", False) is not None:
            return False
        name = name_of(node.targets[0])
        return any(name_of(each) == name and each.lineno < node.lineno for each in stores)

    return [node for node in nodes if node not in inner and (isinstance(node, ast.Delete) or empties(node))]
