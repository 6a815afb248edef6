"""Notes what the script does, by line: what it prints, its bare values, its exceptions and what it reaches.

Each line has a share of the room. Once that is used up, only what has the words of the quotation is noted.
"""

import ast
import opcode
import os
import re
import sys
from _thread import get_ident
from contextlib import suppress
from itertools import islice
from types import FrameType
from typing import Any, Dict, List, Optional, Set, Tuple

from . import uncaught
from .board import Board
from .libraries import modules_of
from .patching import patch_module, set_on_builtin_type
from .watching import NAME, Watcher
from .wrapping import wrap

_ROOM_OF_A_LINE, _ROOM, _ROOM_FOR_MATCHES, _BYTES_OF_A_NOTE = 24 << 10, 96 << 10, 48 << 10, 100
_MOST_LINES, _LONGEST_UNENDED = 8, 4000
_RAISE = opcode.opmap["RAISE_VARARGS"]
_STANDARD_LIBRARY = os.path.dirname(os.__file__)
_DIGITS = re.compile(r"\d+")

Lines = Tuple[int, ...]


class Transcriber:
    limits = (RecursionError, MemoryError)

    def __init__(self, board: Board, options: Dict[str, Any], entry: str) -> None:
        self.watcher = Watcher(options.get("line"), bool(options.get("values")))
        self.paths = {entry}
        """What the script's frames may call it."""
        self.reached: Dict[int, None] = {}
        self._board, self._holds, self._sought = board, options.get("holds"), options.get("sought", [])
        self._reached_noted = self._used = self._used_by_matches = 0
        self._used_by: Dict[Lines, int] = {}
        self._noted: Set[object] = set()
        self._unended: Dict[Tuple[int, str], Tuple[Lines, str]] = {}
        self._muted: Set[int] = set()
        set_on_builtin_type(type(...), NAME, self)
        board.at_end.append(self._end)
        board.after_fork.append(self._unended.clear)
        patch_module(
            "concurrent.futures._base", lambda base: wrap(base.Future, "set_exception", self._failed)
        )
        for stream in ("stdout", "stderr") if options.get("output") else ():
            self._follow(stream)
        if board.is_main:
            board.note("transcript", modules=modules_of(options.get("packages", [])))

    def raised(self, error: Optional[BaseException] = None, fate: str = "caught") -> None:
        """By default, the exception that is being handled."""
        error = error or sys.exc_info()[1]
        if not error or isinstance(error, (GeneratorExit, SystemExit)):
            return
        with suppress(Exception):  # its `__str__` may fail
            traces, trace = [], error.__traceback__
            while trace:
                traces.append(trace)
                trace = trace.tb_next
            own = [each for each in traces if each.tb_frame.f_code.co_filename in self.paths]
            lines = tuple(each.tb_lineno for each in reversed(own))[:_MOST_LINES]
            lines += self._lines(traces[0].tb_frame.f_back) if traces else ()
            message = str(error)
            key = (lines, fate, type(error).__name__, _DIGITS.sub("", message[:400]))
            if key in self._noted:
                return
            text, size = f"{type(error).__name__}: {message}", 1000 + len(message[:4000])
            if fate == "fatal" or self._has_room(lines, size) or self._has_room_for_match(text, size):
                self._noted.add(key)
                facts = _raising(traces, own, message, fate == "fatal") if traces else {}
                self._note("exception", lines, chain=uncaught.describe(error), fate=fate, **facts)

    def show(self, value: object) -> None:
        with suppress(Exception):
            lines = self._lines(sys._getframe(1))
            if value is not None and self._has_room(lines, 1000):
                self._text("value", lines, self._quietly(repr, value) + "\n")

    def left(self, start: int, end: int) -> None:
        """The statement that the signature names is over, in whatever way."""
        frame, trace = sys._getframe(1), sys.exc_info()[2]
        if trace and trace.tb_frame is frame and start <= trace.tb_lineno <= end:
            self._once("left", result="raised")
            self.raised()
        else:
            self._once("left", result="passed")
            self._try_what_should_hold(frame)

    def ended(self) -> None:
        if self._board.is_main:
            self._try_what_should_hold(sys._getframe(1))

    def _try_what_should_hold(self, frame: FrameType) -> None:
        if self._holds and ("holds", "false") not in self._noted:
            try:
                names = {**frame.f_globals, **frame.f_locals}
                result = self._quietly(_tried, self._holds.strip(), names)
            except Exception as error:
                result = type(error).__name__
            self._once("holds", result=result)

    def _quietly(self, function: Any, *arguments: object) -> Any:
        self._muted.add(get_ident())
        try:
            return function(*arguments)
        finally:
            self._muted.discard(get_ident())

    def _failed(self, original: Any, future: Any, exception: Any) -> Any:
        if getattr(exception, "__traceback__", None) or getattr(exception, "__cause__", None):
            self.raised(exception, "future")
        return original(future, exception)

    def _follow(self, stream: str) -> None:
        """An attribute of the stream itself, so that it stays the same object of the same class."""
        plain = getattr(sys, stream).write

        def write(text: str) -> int:
            if get_ident() in self._muted:
                return len(text)
            try:
                count: int = plain(text)
            except Exception as error:
                error.__traceback__ = None  # which holds only this frame so far
                raise
            try:  # noqa: SIM105  (`suppress` would need room on the stack)
                self._wrote(stream, text, self._lines(sys._getframe().f_back))
            except self.limits:
                pass
            return count

        getattr(sys, stream).write = write

    def _wrote(self, stream: str, text: str, lines: Lines) -> None:
        before, begun = self._unended.pop((get_ident(), stream), (lines, ""))
        if before != lines:
            self._text(stream, before, begun)
            begun = ""
        text = begun + text
        if text.endswith("\n") or len(text) > _LONGEST_UNENDED or self._board.has_ended:
            self._text(stream, lines, text)
        elif text:
            self._unended[get_ident(), stream] = lines, text

    def _text(self, what: str, lines: Lines, text: str) -> None:
        if self._has_room(lines, len(text)):
            self._note(what, lines, text=text)
            return
        self._once("cut")
        for row in text.splitlines() if self._sought else ():
            if (lines, row) not in self._noted and self._has_room_for_match(row, len(row)):
                self._noted.add((lines, row))
                self._note(what, lines, text=row + "\n")

    def _has_room(self, lines: Lines, size: int) -> bool:
        size += _BYTES_OF_A_NOTE
        used = self._used_by.get(lines[:1], 0) + size
        if used > _ROOM_OF_A_LINE or self._used + size > _ROOM:
            return False
        self._used_by[lines[:1]], self._used = used, self._used + size
        return True

    def _has_room_for_match(self, text: str, size: int) -> bool:
        used = self._used_by_matches + size + _BYTES_OF_A_NOTE
        if used > _ROOM_FOR_MATCHES:
            return False
        if not any(4 * sum(word in text for word in words) >= 3 * len(words) for words in self._sought):
            return False
        self._used_by_matches = used
        return True

    def _lines(self, frame: Optional[FrameType]) -> Lines:
        found: List[int] = []
        while frame and len(found) < _MOST_LINES:
            if frame.f_code.co_filename in self.paths:
                found.append(frame.f_lineno)
            frame = frame.f_back
        return tuple(found)

    def _once(self, what: str, result: str = "") -> None:
        if (what, result) not in self._noted:
            self._noted.add((what, result))
            self._note(what, (), result=result)

    def _note(self, what: str, lines: Lines, **fields: object) -> None:
        if len(self.reached) > self._reached_noted:
            fields["reached"] = new = list(self.reached)[self._reached_noted :]
            self._reached_noted += len(new)
        self._board.note("did", what=what, lines=lines, **fields)

    def _end(self) -> None:
        while self._unended:
            (_, stream), (lines, text) = self._unended.popitem()
            self._text(stream, lines, text)
        self._once("end", result=str(os.getpid()))


def _tried(expression: str, names: Dict[str, Any]) -> str:
    if eval(expression, names):
        return "true"
    for node in ast.walk(ast.parse(expression)) if "equal_nan" not in expression else ():
        sides: List[Any] = []
        if isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Eq):
            sides = [node.left, node.comparators[0]]
        elif isinstance(node, ast.Call) and re.search("close'|equal'", ast.dump(node.func)):
            sides = node.args[:2]
        with suppress(Exception):
            shown = (repr(eval(compile(ast.Expression(each), "", "eval"), names)) for each in sides)
            if sum(bool(re.search(r"\b(?:nan|NaN|NaT)\b", each)) for each in shown) == 2:
                return "nan"
    return "false"


def _raising(traces: List[Any], own: List[Any], message: str, is_fatal: bool) -> Dict[str, object]:
    """What tells whether an exception is the script's own doing."""
    code, path = traces[-1].tb_frame.f_code, traces[-1].tb_frame.f_code.co_filename
    facts: Dict[str, object] = {
        "by_raise": code.co_code[traces[-1].tb_lasti : traces[-1].tb_lasti + 1] == bytes([_RAISE]),
        "is_installed": "-packages/" in path
        or path.startswith(_STANDARD_LIBRARY)
        or not os.path.isfile(path),
    }
    if own:
        frame, called = own[-1].tb_frame, own[-1].tb_next and own[-1].tb_next.tb_frame
        if hasattr(frame.f_code, "co_positions"):
            facts["span"] = next(islice(frame.f_code.co_positions(), own[-1].tb_lasti // 2, None), None)
        # Reading a function's variables makes a copy of them, which would keep them alive.
        variables = {**frame.f_globals, **(frame.f_locals if is_fatal else {})}
        if called:  # its arguments, which have no name in the script
            names = called.f_code.co_varnames[: called.f_code.co_argcount + called.f_code.co_kwonlyargcount]
            variables.update({"." + name: called.f_locals.get(name) for name in names})
        texts = ((name, value) for name, value in variables.items() if type(value) is str)
        facts["given"] = dict(
            islice((each for each in texts if 3 < len(each[1]) < 400 and each[1] in message), 8)
        )
    return facts
