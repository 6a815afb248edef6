"""What refuses a draft before it runs. The judge decides all that a trial can show."""

import ast
import builtins
import re
import sys
from collections.abc import Iterator

from reprokit.analysis.tracebacks import split_error
from reprokit.cases.requirements import has_script_block
from reprokit.importing import syntax
from reprokit.importing.model.draft import CRITERIA, QUOTATIONS, Claim, Draft, UnfitError

_FEWEST_WORDS = 2
_LONGEST_CRITERION = 400
_OF_VERSIONS = re.compile(r"(?i)(?:^|[._])version|importlib.metadata|pkg_resources")
_CONTAINERS = re.compile(r"[\[{]|(?:collections\.)?(?:list|dict|set|deque|bytearray|defaultdict)\(")
_STORES = ("append", "appendleft", "extend", "insert", "add", "update", "setdefault")


def check(draft: Draft, report: str) -> None:
    """Raises `UnfitError` with all that is wrong, since there are few revisions."""
    if error := syntax.syntax_error(draft.script):
        raise UnfitError(f"The program is not Python: {error.msg}, at `{(error.text or '').strip()[:200]}`.")
    faults = [*_of_the_claim(draft.claim, report), *_of_the_script(draft, syntax.parse(draft.script), report)]
    if faults:
        raise UnfitError(" ".join(dict.fromkeys(faults)))


def is_in(text: str, report: str, but_for: str = r"[\s`]") -> bool:
    wanted = re.sub(but_for, "", text)
    return bool(wanted) and wanted in re.sub(but_for, "", report)


def is_said(words: str, report: str) -> bool:
    """Whether these are the report's words, but for case, Markdown's marks and the shape of quotes."""
    marks = r"[\s`*_>'\"\u2018\u2019\u201c\u201d]"
    return len(words.split()) >= _FEWEST_WORDS and is_in(words.rstrip(".").lower(), report.lower(), marks)


def names_version(version: str, report: str) -> bool:
    return bool(
        re.fullmatch(r"\d+(?:\.\d+)+", version)
        and re.search(rf"(?<![\d.]){re.escape(version)}(?!\.?\d)", report)
    )


def _of_the_claim(claim: Claim, report: str) -> Iterator[str]:
    if not is_said(claim.words, report):
        yield "<words> must be one sentence, copied exactly from the report."
    # A type that the model adds to a quoted message can only make it match less.
    quoted = claim.text if claim.kind == "output" else split_error(claim.text)[1] or claim.text
    if claim.kind in QUOTATIONS and not is_in(quoted, report):
        yield f"The {claim.kind} is not in the report as you give it. Copy it exactly, or take another KIND."
    if claim.kind in CRITERIA and len(claim.text) > _LONGEST_CRITERION:
        yield "The TEXT of <bug> is too long."
    if claim.kind == "raises" and not re.fullmatch(r"(?:[A-Za-z_][\w.]*)?", claim.text):
        yield "`raises` takes only the name of a type."
    if claim.kind == "slower" and not names_version(claim.text, report):
        yield "`slower` takes only a version that is in the report."


def _of_the_script(draft: Draft, tree: ast.Module, report: str) -> Iterator[str]:
    claim, imported = draft.claim, _imported(tree)
    derived = _from_the_library(tree, imported)
    around = [each for each in ast.walk(tree) if isinstance(each, ast.stmt) and _spans(each, draft.line)]
    judged: list[ast.AST] = [*around[-1:]]
    if claim.kind == "holds":
        try:
            judged = [*_conjuncts(ast.parse(claim.text, mode="eval").body)]
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            yield "`holds` takes one Python expression, and nothing else."
    if any(not _names(each) & derived for each in judged):
        what = "Each part of `holds`" if claim.kind == "holds" else "The marked statement"
        yield f"{what} must use the library, or a value that came from it."
    if any(isinstance(each, ast.Try) and each.handlers for each in around):
        yield "The marked statement must not be in a `try`."
    if has_script_block(draft.script):
        yield "Name packages only in <packages>."
    logic = [each for each in tree.body if each in around or not ast.unparse(each).startswith("print(")]
    if any(_looks_at_a_version(node, imported) for each in [*logic, *judged] for node in ast.walk(each)):
        yield "Nothing may depend on a version number."
    for node in ast.walk(tree):
        if _patches(node, imported) and not is_in(ast.unparse(node).partition("=")[0], report):
            yield "The program must not patch the library."
    if claim.kind == "leak" and (kept := sorted(_filled_containers(tree))):
        yield f"The program itself keeps things in `{kept[0]}`. Build data by a comprehension, and keep no results."


def _spans(statement: ast.stmt, line: int | None) -> bool:
    first = min(each.lineno for each in (statement, *getattr(statement, "decorator_list", ())))
    return first <= (line or 0) <= (statement.end_lineno or 0)


def _conjuncts(node: ast.expr) -> Iterator[ast.expr]:
    if isinstance(node, ast.BoolOp) and isinstance(node.op, ast.And):
        yield from (part for each in node.values for part in _conjuncts(each))
    else:
        yield node


def _imported(tree: ast.Module) -> dict[str, str]:
    """The top-level module behind each name that an import binds."""
    found = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for each in node.names:
                module = getattr(node, "module", None) or each.name
                found[each.asname or each.name.partition(".")[0]] = module.partition(".")[0]
    return found


def _names(node: ast.AST) -> set[str]:
    """Those that it uses or defines. A text that may name a file counts, since values pass through files too."""
    found = set()
    for each in ast.walk(node):
        match each:
            case (
                ast.Name(id=name)
                | ast.FunctionDef(name=name)
                | ast.AsyncFunctionDef(name=name)
                | ast.ClassDef(name=name)
            ):
                found.add(name)
            case ast.Constant(value=str(text)) if re.fullmatch(r"[\w/-]+\.\w+", text):
                found.add(text)
    return found


def _from_the_library(tree: ast.Module, imported: dict[str, str]) -> set[str]:
    """The names that share a statement with the library, or with such a name. With no package, it is Python."""
    found = {name for name, module in imported.items() if module not in sys.stdlib_module_names}
    if not found:
        return _names(tree)
    if "*" in found:
        bound = {
            each.id
            for each in ast.walk(tree)
            if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)
        }
        found |= _names(tree) - bound - {*imported, *dir(builtins)}
    statements = [_names(each) - {*dir(builtins)} - ({*imported} - found) for each in tree.body]
    while more := {name for names in statements if names & found for name in names} - found:
        found |= more
    return found


def _root(node: ast.AST) -> str | None:
    while isinstance(node, ast.Attribute):
        node = node.value
    return node.id if isinstance(node, ast.Name) else None


def _looks_at_a_version(node: ast.AST, imported: dict[str, str]) -> bool:
    match node:
        case ast.Attribute(attr=name) if _root(node) in imported or name.startswith("__"):
            return bool(_OF_VERSIONS.search(name))
        case ast.Import() | ast.ImportFrom():
            module = getattr(node, "module", "")
            return any(_OF_VERSIONS.search(f"{module}.{each.name}") for each in node.names)
    return isinstance(node, ast.Constant) and node.value == "__version__"


def _patches(node: ast.AST, imported: dict[str, str]) -> bool:
    match node:
        case ast.Attribute(ctx=ast.Store() | ast.Del()):
            return _root(node) in imported and imported[_root(node) or ""] not in sys.stdlib_module_names
        case ast.Call(func=ast.Name(id="setattr" | "delattr"), args=[target, *_]):
            return _root(target) in imported
        case ast.Call(func=called):
            return bool(re.match(r"(?:unittest\.)?(?:mock\.)?patch\b", ast.unparse(called)))
    return False


def _filled_containers(tree: ast.Module) -> set[str]:
    """The script's own containers that are made once, and added to in a loop or a function."""
    own = {
        target.id
        for each in tree.body
        if isinstance(each, ast.Assign) and _CONTAINERS.match(ast.unparse(each.value))
        for target in each.targets
        if isinstance(target, ast.Name)
    }
    filled = set()
    for node in (node for each in tree.body if hasattr(each, "body") for node in ast.walk(each)):
        match node:
            case ast.Attribute(value=ast.Name(id=name), attr=method) if method in _STORES:
                filled.add(name)
            case (
                ast.Subscript(value=ast.Name(id=name), ctx=ast.Store())
                | ast.AugAssign(target=ast.Name(id=name))
            ):
                filled.add(name)
    return own & filled
