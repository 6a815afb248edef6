"""A trial's transcript, from the agent's notes and the script's text: what happened, and whose doing it was."""

import ast
import contextlib
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, takewhile
from typing import Any, Literal, cast

from reprokit import new_syntax
from reprokit.analysis import uncaught
from reprokit.analysis.dependence import Dependence
from reprokit.analysis.habits import habits_in, time_limits
from reprokit.analysis.places import Places
from reprokit.analysis.variables import head, last_name
from reprokit.cases.case import Case
from reprokit.names import Function, Import, modules_in, start_of
from reprokit.runs.evidence import Frame, Raised
from reprokit.runs.model import Trial
from reprokit.runs.record import Record
from reprokit.runs.transcript import Origin, ScriptEvent, Statement, Transcript, is_of
from reprokit.text import printable

_WARNING = re.compile(r"\S.*?:\d+: \w*Warning: |\(node:\d+\) .*Warning: ")
_MARKS = re.compile(
    r"(?i)\b(?:spaces|spacing|white.?space|(?:extra|missing|leading|trailing|a) space|indent\w*|newlines?|line.?break"
    r"|blank lines?|tabs|separators?|commas?|punctuation|quot(?:es|ing)|escap\w+|(?:back)?slash\w*|hyphens?)\b"
)
_SAYS_IT = {
    "stdout": re.compile(r"\b(?:p?print|echo|write|console\.\w+)\("),
    "stderr": re.compile(
        r"stderr|\blogg(?:ing|er)\b|\b(?:warn\w*|info|error|exception|critical|print_exc\w*)\("
    ),
}
_SPAN = ("lineno", "end_lineno", "col_offset", "end_col_offset")
_JAVASCRIPT_LITERAL = re.compile(r"""(["'`])(.*?)\1""")


class _Note(Record):
    """The case can write any note, so one of another shape is dropped."""

    what: str
    lines: list[int] = []
    reached: list[int] = []
    text: str = ""
    result: str = ""
    chain: list[dict[str, Any]] = []
    fate: Literal["caught", "future", "fatal"] | None = None
    by_raise: bool = False
    is_installed: bool = True
    span: tuple[int | None, int | None, int | None, int | None] | None = None
    given: dict[str, str] = {}


def transcribe(
    trial: Trial, case: Case, places: Places, notes: Sequence[Mapping[str, Any]], streams: Sequence[str]
) -> Transcript:
    first: Mapping[str, Any] = next((note for note in notes if note["kind"] == "transcript"), {})
    did = []
    for note in notes:
        with contextlib.suppress(ValueError):
            did += [_Note.model_validate(note)] if note["kind"] == "did" else []
    modules = [*map(str, found)] if isinstance(found := first.get("modules"), list) else []
    if case.runtime == "python" and (tree := new_syntax.parse(case.source)):
        with contextlib.suppress(RecursionError, ValueError):
            return _OfPython(case, places, did, tree, modules).read(trial, streams)
    return _OfText(case, places, did).read(trial, streams)


class _OfText:
    """For JavaScript, and Python that cannot be parsed. Each line is a statement, and none is followed."""

    def __init__(self, case: Case, places: Places, notes: list[_Note]) -> None:
        self.case, self.places, self.notes, self.code = case, places, notes, case.source
        library = case.config.reporter.library or "the library"
        self.transcript = Transcript(
            script=case.config.script, library={"python": "Python"}.get(library, library)
        )
        self.transcript.has_ended = any(note.what == "end" for note in notes)

    def read(self, trial: Trial, streams: Sequence[str]) -> Transcript:
        found = self.transcript
        results = {(note.what, note.result) for note in self.notes}
        found.is_cut = ("cut", "") in results
        found.passed, found.raised = ("left", "passed") in results, ("left", "raised") in results
        found.holds = sorted(result for what, result in results if what == "holds")
        found.habits += habits_in(self.code)
        found.is_about_marks = bool(_MARKS.search(self.case.config.title))
        found.statements = list(self.statements())
        found.events = [*self._events(), *self._unseen(streams)]
        if trial.node and trial.error:
            own = [each.line or 0 for each in trial.error.frames if each.file == self.case.config.script]
            found.events.append(self.exception(_Note(what="exception", lines=own, fate="fatal"), trial.error))
        return found

    def statements(self) -> Iterator[Statement]:
        library = self.case.config.reporter.library
        uses = library in (None, "node", "python") or bool(
            re.search(rf"['\"]{re.escape(library or '')}", self.code)
        )
        for number, line in enumerate(self.code.split("\n"), 1):
            acts = uses and "(" in _SAYS_IT["stdout"].sub("", line)
            yield Statement(line=number, last_line=number, uses_library=uses, acts=acts)

    def exception(self, note: _Note, error: Raised) -> ScriptEvent:
        event = self.output("exception", note.lines)
        event.error, event.fate, event.literals = error, note.fate, self.all_texts()
        own = error.frames and error.frames[0].in_case
        if own and re.search(r"\bthrow\b|Error\(|Error\b.*\bextends", error.frames[0].source or ""):
            event.origin = "script"
        return event

    def output(self, kind: Any, lines: list[int]) -> ScriptEvent:
        shown = re.fullmatch(r"\s*console\.\w+\(([^()]*)\);?\s*", self.source_at(lines))
        texts = self.all_texts() if not shown else f"{shown[1]}\n{self.all_texts()}"
        is_used = self.transcript.statements[0].uses_library
        return ScriptEvent(kind=kind, lines=lines, origin="library" if is_used else "script", literals=texts)

    def source_at(self, lines: list[int]) -> str:
        return "".join(self.code.split("\n")[lines[0] - 1 : lines[0]]) if lines else ""

    def is_relayed(self, stream: str, lines: list[int]) -> bool:
        """What JavaScript catches is seen only where the script prints it."""
        is_said = stream in _SAYS_IT and _SAYS_IT[stream].search(self.source_at(lines))
        return bool(is_said) and not (
            self.case.runtime == "node" and "hides-errors" in self.transcript.habits
        )

    def all_texts(self) -> str:
        return "\n".join(each[2] for each in _JAVASCRIPT_LITERAL.finditer(self.code))[:8000]

    def _events(self) -> Iterator[ScriptEvent]:
        """What one statement wrote without a break is one event."""
        told = (each for each in self.notes if each.text or each.chain)
        for (what, lines), group in groupby(told, lambda each: (each.what, each.lines)):
            if what == "exception":
                errors = ((each, uncaught.of_chain(each.chain, self.places)) for each in group)
                yield from (self.exception(note, error) for note, error in errors if error)
                continue
            texts: list[tuple[str, str]] = []
            for note in group:
                form = "value" if what == "value" else "warning" if _WARNING.match(note.text) else "output"
                if texts and (form == texts[-1][0] == "output" or (what, note.text[:2]) == ("stderr", "  ")):
                    texts[-1] = (texts[-1][0], texts[-1][1] + note.text)
                else:
                    texts.append((form, note.text))
            for form, text in texts:
                event = self.output(form, lines)
                event.text = printable(text)
                event.is_relayed = self.is_relayed(what, lines)
                yield event

    def _unseen(self, streams: Sequence[str]) -> Iterator[ScriptEvent]:
        """What native code and other programs wrote."""
        if self.transcript.is_cut:
            return
        for name, stream in zip(("stdout", "stderr"), streams, strict=True):
            seen = "".join(note.text for note in self.notes if note.what == name)
            if rest := "".join(f"{line}\n" for line in stream.splitlines() if line not in seen):
                event = self.output("output", [])
                event.text = printable(rest)
                event.origin = "script" if "writes-unseen" in self.transcript.habits else event.origin
                yield event


class _OfPython(_OfText):
    def __init__(
        self, case: Case, places: Places, notes: list[_Note], tree: ast.Module, modules: list[str]
    ) -> None:
        super().__init__(case, places, notes)
        others = [name for name in case.files if name.endswith(".py") and name != case.config.script]
        texts = (case.files[name].decode("utf-8", "replace") for name in others if not case.config.project)
        self.trees = [tree, *filter(None, map(new_syntax.parse, texts))]
        self.code = "\n".join(map(ast.unparse, self.trees))
        found = self.transcript
        found.modules = _modules(case, self.trees, modules)
        reached = {line for note in notes for line in note.reached}
        self.flow = flow = Dependence(self.trees, found.modules, reached if found.has_ended else None)
        found.habits += ["patches"] if flow.patches_library() else []
        found.guard_seconds = min(time_limits(self.trees, self.code), default=None)
        signature = case.config.signature
        if signature and signature.holds:
            test = ast.parse(signature.holds.strip(), mode="eval").body
            flow.place(test, flow.at(signature.line) if signature.line else None)
            found.holds_tests_library, found.holds_needs = flow.tests_library(test), flow.needs([test])

    def statements(self) -> Iterator[Statement]:
        flow = self.flow
        only_imports = not flow.actions(self.trees) and not re.search(
            r"(?m)^\s*(?:def|class|raise) ", self.code
        )
        for node in flow.statements:
            uses = flow.uses(head(node))
            done = flow.actions(node.decorator_list if isinstance(node, ast.FunctionDef) else [node])
            done += [node] if isinstance(node, Function) and flow.uses(node.decorator_list) else []
            yield Statement(
                line=start_of(node),
                last_line=node.end_lineno or node.lineno,
                reached=False if flow.had_no_items(node) else flow.was_reached(node),
                uses_library=uses or bool(done and not hasattr(node, "body")),
                acts=bool(done) or (uses and only_imports and isinstance(node, Import)),
                calls=[last_name(each) for each in flow.actions(head(node)) if isinstance(each, ast.Call)],
                needs=[line for line in flow.needs(head(node)) if line != start_of(node)],
                is_optional=flow.is_in_handler(node),
            )

    def output(self, kind: Any, lines: list[int]) -> ScriptEvent:
        flow, stack = self.flow, self._stack(lines)
        event = ScriptEvent(kind=kind, lines=[*map(start_of, stack)])
        if not stack:
            is_used = any(each.acts and each.reached is not False for each in self.transcript.statements)
            event.origin, event.literals = "library" if is_used else "other", self.all_texts()
            return event
        nodes = head(stack[0])
        is_guarded = any(map(flow.tests_library, flow.guards(stack[0])))
        event.origin = "library" if flow.uses(nodes, stack) else "check" if is_guarded else "script"
        if kind != "warning" and flow.decodes(nodes, stack):
            event.origin = "script"
        event.literals = flow.literals(nodes, stack) if kind != "warning" else flow.texts(nodes, stack)
        return event

    def exception(self, note: _Note, error: Raised) -> ScriptEvent:
        stack = self._stack(note.lines)
        nodes = [node for each in stack[:1] for node in head(each)]
        sources = self.flow.sources(nodes, stack)
        names = {last_name(each) for each in sources}
        given = [text for name, text in note.given.items() if name in names or name.startswith(".")]
        is_made = not isinstance(next(iter(stack), None), ast.With | Import) and error.type in names
        origin = self._origin(note, error, stack)
        return ScriptEvent(
            kind="exception",
            lines=[*map(start_of, stack)],
            error=error,
            fate=note.fate,
            origin="script" if is_made and origin != "check" else origin,
            literals="\n".join([self.flow.texts(nodes, stack), *given]),
        )

    def _origin(self, note: _Note, error: Raised, stack: list[ast.stmt]) -> Origin:
        flow, found = self.flow, self.transcript
        inner = list(takewhile(lambda frame: not self._is_own(frame), error.frames))
        runs_text = "runs-text" in found.habits
        is_made_up = inner and (
            not note.is_installed or (runs_text and "raise" not in (inner[0].source or ""))
        )
        is_own_raise = note.by_raise and (not inner or is_made_up)
        nodes = [_spanned(stack[0], note.span)] if stack else []
        if {"AssertionError", "Failed"} & {error.type, *error.bases} and stack:
            tests = _tested(stack[0], nodes[0], bool(is_own_raise))
            if tests is not None:
                is_constant = not any(flow.sources([each])[1:] for each in tests)
                tests = flow.guards(stack[0]) if is_constant else tests
                return "check" if any(flow.tests_library(each, stack) for each in tests) else "script"
        if is_own_raise:
            return "script"
        if any(is_of(frame, found.modules) or frame.in_case for frame in inner):
            return "library"
        if not stack:
            return self.output("output", []).origin
        if isinstance(nodes[0], ast.Subscript) and not inner and flow.is_own_container(nodes[0].value):
            return "library" if found.modules is None or flow.uses([nodes[0].slice], stack) else "other"
        return (
            "library"
            if flow.uses(nodes, stack) or (found.modules is None and error.type != "NameError")
            else "other"
        )

    def _is_own(self, frame: Frame) -> bool:
        """A project's other files are the library."""
        config = self.case.config
        return frame.in_case and (frame.file == config.script or not config.project)

    def source_at(self, lines: list[int]) -> str:
        return " ".join(ast.unparse(node) for each in self._stack(lines)[:1] for node in head(each))

    def all_texts(self) -> str:
        return self.flow.texts(self.trees)

    def _stack(self, lines: list[int]) -> list[ast.stmt]:
        return list(dict.fromkeys(filter(None, map(self.flow.at, lines))))


def _modules(case: Case, trees: list[ast.Module], installed: list[str]) -> list[str] | None:
    library = case.config.reporter.library
    if case.config.project or library == "python":
        return None
    own = {re.split(r"[/.]", name)[0] for name in case.files}
    if library:
        return sorted({*installed, library.replace("-", "_").partition(".")[0]} - own)
    imported = {module for tree in trees for module in modules_in(tree)}
    return sorted(imported - own - sys.stdlib_module_names) or None


def _spanned(statement: ast.stmt, span: object) -> ast.AST:
    """The part of a statement that failed. Before Python 3.11, all of it."""
    parts = head(statement)
    for node in (inner for part in parts for inner in ast.walk(part)):
        if span == tuple(getattr(node, name, None) for name in _SPAN) and isinstance(node, ast.expr):
            is_target = not isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
            return statement if is_target and not hasattr(statement, "body") else node
    return ast.Tuple(cast(list[ast.expr], parts))


def _tested(statement: ast.stmt, failed: ast.AST, is_own_raise: bool) -> list[ast.AST] | None:
    """What an assertion is about. None where the statement is none, and the library's own has failed."""
    if is_own_raise:
        return [statement.test] if isinstance(statement, ast.Assert) else []
    call = statement.value if isinstance(statement, ast.Expr) else failed
    if isinstance(call, ast.Call) and re.match("assert|fail", last_name(call)):
        return list(call.args[:2])
    expects_an_error = isinstance(statement, ast.With) and "aises" in ast.unparse(statement.items[0])
    return [statement] if expects_an_error else None
