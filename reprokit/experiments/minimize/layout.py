"""A script's text: one statement a line, no comments, and the mark and the pause that trials need."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import libcst as cst
from libcst.metadata import MetadataWrapper, PositionProvider

MARK = re.compile(r"#\s*reprokit:\s*step\b", re.IGNORECASE)
OWN_MARK = "# reprokit: step (the loop that is measured)"
PIN = re.compile(r" *# reprokit: line (\d+) of the original")
IMPORTS = (cst.Import, cst.ImportFrom)
DEFINITIONS = (cst.FunctionDef, cst.ClassDef)
LOOPS = (cst.For, cst.While)
_WITH_A_HEADER = (cst.If, cst.With, *LOOPS, *DEFINITIONS)

Changes = Mapping[cst.CSTNode, Callable[[Any], Any]]
"""For each node, what replaces it, given the node with the changes inside it already made."""

WIDTH = 100
_NO_SPACE = cst.SimpleWhitespace("")
_BRACKETED: dict[type, str] = {
    cst.Call: "args",
    cst.List: "elements",
    cst.Tuple: "elements",
    cst.Set: "elements",
    cst.Dict: "elements",
    cst.ImportFrom: "names",
}


def code_of(node: cst.CSTNode) -> str:
    return cst.Module([]).code_for_node(node)


def small(statement: cst.CSTNode) -> cst.BaseSmallStatement | None:
    """What a simple line holds. After `tidy` it holds one thing."""
    return statement.body[0] if isinstance(statement, cst.SimpleStatementLine) else None


def count_lines(source: str) -> int:
    return len(source.strip().splitlines())


def tidy(module: cst.Module) -> str:
    """The script without comments and docstrings, with short statements on one line."""
    module = module.visit(_Tidy())
    body = list(module.body[:1])
    for before, statement in zip(module.body, module.body[1:], strict=False):
        ends_imports = isinstance(small(before), IMPORTS) and not isinstance(small(statement), IMPORTS)
        if ends_imports or isinstance(before, DEFINITIONS) or isinstance(statement, DEFINITIONS):
            blank = cst.EmptyLine(indent=False)
            statement = statement.with_changes(leading_lines=[blank, *statement.leading_lines])
        body.append(statement)
    return module.with_changes(body=body, has_trailing_newline=True).code


def changed(module: cst.Module, changes: Changes) -> cst.Module:
    return module.visit(_Changer(changes))


def remove(_: cst.CSTNode) -> cst.RemovalSentinel:
    return cst.RemoveFromParent()


def lines_in(module: cst.Module) -> dict[cst.CSTNode, range]:
    """The lines of each simple statement, and of each block's header."""
    places = MetadataWrapper(module, unsafe_skip_copy=True).resolve(PositionProvider)
    found: dict[cst.CSTNode, range] = {}
    for node, place in places.items():
        if isinstance(node, cst.SimpleStatementLine | cst.SimpleStatementSuite):
            found[node] = range(place.start.line, place.end.line + 1)
        elif isinstance(node, _WITH_A_HEADER):
            end = node.body.header if isinstance(node.body, cst.IndentedBlock) else node.body
            found[node] = range(place.start.line, places[end].start.line + 1)
    return found


def with_mark(source: str, line: int) -> str:
    """The script with the loop on that line marked, so that it stays the measured one whatever is cut."""
    module = cst.parse_module(source)
    loops = (node for node, own in lines_in(module).items() if isinstance(node, LOOPS) and own.start == line)
    return changed(module, dict.fromkeys(loops, _commenting(OWN_MARK))).code


def with_pins(source: str, lines: set[int]) -> str:
    module = cst.parse_module(source)
    starts = {node: own.start for node, own in lines_in(module).items() if lines.intersection(own)}
    pins = {node: _commenting(f"# reprokit: line {start} of the original") for node, start in starts.items()}
    return changed(module, pins).code


def _commenting(text: str) -> Callable[[Any], Any]:
    comment = cst.TrailingWhitespace(cst.SimpleWhitespace("  "), cst.Comment(text))

    def commented(node: Any) -> Any:
        if isinstance(node, cst.SimpleStatementLine):
            return node.with_changes(trailing_whitespace=comment)
        if isinstance(node, cst.SimpleStatementSuite):
            return block(node).with_changes(body=[*map(commented, block(node).body)])
        return node.with_changes(body=block(node.body).with_changes(header=comment))

    return commented


def without_mark(source: str) -> str:
    return source.replace(f"  {OWN_MARK}", "")


def without_pins(source: str) -> str:
    return PIN.sub("", source)


def with_pause(module: cst.Module, loop: cst.For | cst.While, seconds: float) -> str:
    """The script with a sleep in each pass of a loop that would be over before it was sampled."""
    pause = cst.parse_statement(f"sleep({seconds:g})  # slow enough to be sampled")
    paced = loop.with_changes(body=loop.body.with_changes(body=[pause, *loop.body.body]))
    body = list(cst.ensure_type(module.deep_replace(loop, paced), cst.Module).body)
    place = sum("from __future__ " in code_of(statement) for statement in body)
    if not place and not isinstance(small(body[0]), IMPORTS):
        body[0] = body[0].with_changes(leading_lines=[cst.EmptyLine(), *body[0].leading_lines])
    body.insert(place, cst.parse_statement("from time import sleep"))
    return module.with_changes(body=body).code


def block(suite: cst.BaseSuite) -> cst.IndentedBlock:
    if isinstance(suite, cst.SimpleStatementSuite):
        return cst.IndentedBlock(_lines(suite.body), header=suite.trailing_whitespace)
    return cst.ensure_type(suite, cst.IndentedBlock)


def _lines(parts: Sequence[cst.BaseSmallStatement]) -> list[cst.SimpleStatementLine]:
    """A line for each part that does something."""
    idle = (cst.SimpleString, cst.ConcatenatedString)
    return [
        cst.SimpleStatementLine([part.with_changes(semicolon=cst.MaybeSentinel.DEFAULT)])
        for part in parts
        if not isinstance(part, cst.Pass)
        and not (isinstance(part, cst.Expr) and isinstance(part.value, idle))
    ]


def _is_mark(comment: cst.Comment | None) -> bool:
    return bool(comment and (MARK.search(comment.value) or PIN.match(comment.value)))


class _Changer(cst.CSTTransformer):
    def __init__(self, changes: Changes) -> None:
        self._changes = changes

    def on_leave(self, original_node: Any, updated_node: Any) -> Any:
        change = self._changes.get(original_node)
        return change(updated_node) if change else updated_node

    def on_visit(self, node: cst.CSTNode) -> bool:
        return self._changes.get(node) is not remove


class _Tidy(cst.CSTTransformer):
    def on_leave(self, original_node: Any, updated_node: Any) -> Any:
        node = updated_node
        if isinstance(node, cst.EmptyLine) and not _is_mark(node.comment):
            return cst.RemoveFromParent()
        if isinstance(node, cst.TrailingWhitespace) and not _is_mark(node.comment):
            return cst.TrailingWhitespace()
        if isinstance(node, cst.SimpleStatementSuite):
            return block(node)
        if isinstance(node, cst.If | cst.For | cst.While) and isinstance(node.orelse, cst.Else):
            return node if node.orelse.body.body else node.with_changes(orelse=None)
        if isinstance(node, cst.SimpleStatementLine):
            lines = [self._joined(line) for line in _lines(node.body)]
            if not lines and not node.leading_lines:
                return cst.RemoveFromParent()
            first, *rest = lines or [cst.SimpleStatementLine([cst.Pass()])]
            if PIN.match(code_of(node.trailing_whitespace)):
                rest = [line.with_changes(trailing_whitespace=node.trailing_whitespace) for line in rest]
            return cst.FlattenSentinel([node.with_changes(body=first.body), *rest])
        return node

    def _joined(self, line: cst.SimpleStatementLine) -> cst.SimpleStatementLine:
        joined = cst.ensure_type(line.visit(_Join()), cst.SimpleStatementLine)
        return joined if len(code_of(joined)) <= WIDTH or code_of(line).count("\n") == 1 else line


class _Join(cst.CSTTransformer):
    """Puts a statement on one line, and mends the commas that a cut left."""

    def on_leave(self, original_node: Any, updated_node: Any) -> Any:
        node = updated_node
        if isinstance(node, cst.ParenthesizedWhitespace):
            return cst.SimpleWhitespace(" ")
        if isinstance(node, cst.LeftParen | cst.LeftSquareBracket | cst.LeftCurlyBrace):
            return node.with_changes(whitespace_after=_NO_SPACE)
        if isinstance(node, cst.RightParen | cst.RightSquareBracket | cst.RightCurlyBrace):
            return node.with_changes(whitespace_before=_NO_SPACE)
        if isinstance(node, cst.Dot):
            return cst.Dot()
        if isinstance(node, cst.Arg):
            return node.with_changes(whitespace_after_arg=_NO_SPACE)
        if isinstance(node, cst.Call):
            node = node.with_changes(whitespace_before_args=_NO_SPACE)
        field = _BRACKETED.get(type(node))
        if field and isinstance(items := getattr(node, field), Sequence) and items:
            last = items[-1].with_changes(comma=cst.MaybeSentinel.DEFAULT)
            return node.with_changes(**{field: [*items[:-1], last]})
        return node
