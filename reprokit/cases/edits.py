"""What an edit does to a report's script: whether it could hide the bug, or bring about something like it."""

import ast
import re

from reprokit import new_syntax
from reprokit.cases.lines import squeezed
from reprokit.names import Import, changed_in, imports_in

_SETS = re.compile(r"\.(?:set(?:_\w+|err\w*|recursionlimit|locale)|errstate|printoptions|\w*context|update)$")
_HARMLESS = re.compile(r"seed|start_method|os\.environ")
_COMMON_WORDS = {"set", "option", "options", "config", "context", "update", "mode", "true", "false", "with"}


def is_intact(before: str, after: str) -> bool:
    """Whether all of a script is still there, and only imports, prints and calls with no arguments are new."""
    old, new = _statements(before), _statements(after)
    added = (each for each in new if each not in old)
    is_kept = bool(old) and [each for each in new if each in old] == old and not _swaps_imports(before, after)
    return is_kept and all(re.fullmatch(r"print\(.*|\w+\(\)", each) for each in added)


def changes_steps(before: str, after: str, report: str) -> bool:
    """Whether it changes the old steps, other than by adding to their end, or by taking others from the report."""
    old, new = _statements(before), _statements(after)
    spelt = (r"[\s'\"]*".join(map(re.escape, squeezed(each))) for each in new if each not in old)
    are_reported = {bool(re.search(rf"(?i)(?<![\w.]){each}", report)) for each in spelt} == {True}
    return (new[: len(old)] != old and not are_reported) or _swaps_imports(before, after)


def changes_values(before: str, after: str) -> bool:
    """Whether it loses a value that went into the old steps, or stores another in one of their variables."""
    old, new = (_tree("\n".join(_statements(each))) for each in (before, after))
    lost = {each.value for each in ast.walk(old) if isinstance(each, ast.Constant)}
    lost -= {each.value for each in ast.walk(new) if isinstance(each, ast.Constant)}
    then, now = changed_in(old), changed_in(new)
    return bool(lost) or any(now.count(name) > then.count(name) for name in then)


def new_setting(before: str, after: str, report: str) -> str | None:
    """Code that sets the state of something imported, and of which the report does not speak."""
    nodes, known, said = [*ast.walk(_tree(after))], ast.unparse(_tree(before)), squeezed(report.lower())
    imported = {name for name, _ in imports_in(_tree(after))}
    for node in nodes:
        match node:
            case ast.Assign([ast.Attribute() | ast.Subscript() as target]):
                owner = ast.unparse(target)
            case ast.Call(ast.Name("setattr"), [target, *_]):
                owner = ast.unparse(target)
            case ast.Call(func) if _SETS.search(f".{(owner := ast.unparse(func))}") and "(" not in owner:
                pass
            case _:
                continue
        code = ast.unparse(node)
        if re.split(r"\W", owner)[0] in imported and code not in known and not _HARMLESS.search(code):
            words = {*re.findall(r"[a-z]{3,}", code.lower())} - _COMMON_WORDS - {*map(str.lower, imported)}
            if 2 * sum(word in said for word in words) <= len(words):
                return code
    return None


def _tree(source: str) -> ast.Module:
    return new_syntax.parse(source) or ast.Module([], [])


def _statements(source: str) -> list[str]:
    """Those of the top level but for imports. To print a value is the same step as to name it."""
    found = []
    for node in _tree(source).body:
        shown: ast.AST = node.value if isinstance(node, ast.Expr) else node
        while isinstance(shown, ast.Call) and ast.unparse(shown.func) in ("print", "repr") and shown.args:
            computed = [each for each in shown.args if not isinstance(each, ast.Constant)]
            if len(computed) != 1 or not isinstance(computed[0], ast.Call | ast.BinOp | ast.Subscript):
                break
            shown = computed[0]
        found += [] if isinstance(node, Import) else [ast.unparse(shown)]
    return found


def _swaps_imports(before: str, after: str) -> bool:
    old, new = (dict(imports_in(_tree(each))) for each in (before, after))
    return any(new.get(name, origin) != origin for name, origin in old.items())
