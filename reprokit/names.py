"""Which names a piece of Python reads, binds, changes and imports. Nothing here runs it."""

import ast
import symtable

from reprokit.new_syntax import without_warnings

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef
Import = ast.Import | ast.ImportFrom
Target = ast.Name | ast.Attribute | ast.Subscript

ADDING = ("add", "append", "appendleft", "extend", "insert", "put", "setdefault", "update")


def start_of(statement: ast.stmt) -> int:
    """Its first line, which may be a decorator's."""
    return min(each.lineno for each in [statement, *getattr(statement, "decorator_list", [])])


def root_of(node: ast.AST) -> ast.AST:
    """`a`, of `a.b[0].c()`."""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call | ast.Starred | ast.Await):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node


def variables_in(node: ast.AST, context: type[ast.expr_context] = ast.expr_context) -> list[ast.Name]:
    """All of them, or with `ast.Load` those that are read."""
    return [each for each in ast.walk(node) if isinstance(each, ast.Name) and isinstance(each.ctx, context)]


def parameters_in(node: ast.AST) -> set[str]:
    return {each.arg for each in ast.walk(node) if isinstance(each, ast.arg)}


def is_stored(node: ast.AST) -> bool:
    return isinstance(node, Target) and isinstance(node.ctx, ast.Store)


def bound_by(node: ast.AST) -> str | None:
    """The name that this very node binds, whatever the nodes in it do."""
    if isinstance(node, ast.alias):
        return node.asname or node.name.partition(".")[0]
    if isinstance(node, Definition | ast.ExceptHandler):
        return node.name
    return node.id if isinstance(node, ast.Name) and is_stored(node) else None


def changed_in(node: ast.AST, how: type[ast.expr] = ast.expr) -> list[str]:
    """The variable of each assignment, also of one to an attribute or an item."""
    roots = (root_of(each) for each in ast.walk(node) if isinstance(each, how) and is_stored(each))
    return [each.id for each in roots if isinstance(each, ast.Name)]


def filled(statement: ast.AST) -> ast.expr | None:
    """The collection that a statement adds to."""
    match statement:
        case ast.Expr(ast.Call(ast.Attribute(collection, method))) if method in ADDING:
            return collection
        case ast.AugAssign(collection, ast.Add()) | ast.Assign([*_, ast.Subscript(collection)]):
            return collection
    return None


def imports_in(tree: ast.AST) -> list[tuple[str, str]]:
    """Each name that is imported, with the dotted name of what it then stands for."""
    found = []
    for node in ast.walk(tree):
        for alias in node.names if isinstance(node, Import) else ():
            name, module = bound_by(alias) or "", getattr(node, "module", None)
            found.append((name, f"{module}.{alias.name}" if module else alias.name if alias.asname else name))
    return found


def modules_in(tree: ast.AST) -> set[str]:
    """The top-level modules that it imports from."""
    return {origin.partition(".")[0] for _, origin in imports_in(tree)}


def globals_of(code: str) -> tuple[set[str], set[str]]:
    """The global names that a script binds, and those that it reads. The code must compile."""
    with without_warnings():
        top = symtable.symtable(code, "<script>", "exec")
    bound: set[str] = set()
    read: set[str] = set()
    tables, waiting = [top], top.get_children()
    while tables:
        table = tables.pop()
        tables += [] if table is top else table.get_children()
        for symbol in table.get_symbols():
            if (table is top or symbol.is_declared_global()) and (
                symbol.is_assigned() or symbol.is_imported()
            ):
                bound.add(symbol.get_name())
            if symbol.is_referenced() and (table is top or symbol.is_global()):
                read.add(symbol.get_name())
        # A name that is missing from a function that nothing calls does not stop the script.
        if not tables:
            tables = [table for table in waiting if table.get_name() in read or table.get_name() not in bound]
            waiting = [table for table in waiting if table not in tables]
    return bound, read
