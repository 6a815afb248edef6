"""The exceptions in a text: a log, a notebook's output or a sentence."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

_NAME = r"(?:[A-Z_]\w{0,60})?(?:Error|Exception)|KeyboardInterrupt|StopIteration|(?<=\.)[a-z]{0,9}error"
_MODULE = r"(?:\w{1,40}\.){0,10}"
_HEADER = re.compile(rf"(?<![\w.])({_MODULE})({_NAME})(?: \[\w+\]| \(see above[^)]*\))?[*`]{{0,2}} ?:(?!:)")
# After frames any class can follow, with or without a message.
_AFTER_FRAMES = re.compile(rf"(?:E +| *)({_MODULE})([A-Z_]\w{{2,60}})(?::(?= )|\s*$)")
# Right below a frame as Python prints it, even a name such as `f.<locals>.oops` can.
_BELOW_A_FRAME = re.compile(r"([\w.<>]+\.|)(\w+)(?::|$)")
_START = re.compile(
    r"\s*(?:\w+ +)?Traceback \((?:most recent|innermost)|\s*During handling of|\s*The above exception"
)
_FRAME = re.compile(
    r'File "(?P<file>[^"\n]+)", line (?P<line>\d{1,9})(?:,? in (?P<function><[\w :]+>$|[\w.<>]+))?'
    r'|^\s*(?:File )?\[?(?P<cell>(?!")\S+\.pyx?|<ipython-input\S*>|Cell In ?\[\d+\])\S*(?:, line \d+)?,? in '
    r"(?P<called>[\w.<>]+)"
)
_CODE = re.compile(r"\b(?:except|class|def|if|as)\b[\w .,(]*$")
_MOST_LINES, _MOST_CHARACTERS = 200, 4000


class QuotedFrame(NamedTuple):
    file: str
    line: int | None
    function: str | None
    source: str | None = None


@dataclass
class Quoted:
    """An exception, as some text shows it."""

    type: str
    message: str = ""
    frames: list[QuotedFrame] = field(default_factory=list)
    """Innermost first."""
    lines: range = range(0)
    """The lines of the text that it takes up, its traceback included."""
    module: str = ""
    indented_message: str = ""
    """Up to the next line that is not indented, which in a log may be other output."""

    @property
    def text(self) -> str:
        # A name such as `error` is known for a type only by its module.
        name = f"{self.module}.{self.type}" if self.module and self.type.islower() else self.type
        return f"{name}: {self.message}" if self.message else name


def split_error(text: str) -> tuple[str | None, str]:
    """The type and the message of `ValueError: too long`. Either may be missing."""
    found = re.match(rf"\s*{_MODULE}({_NAME}|[A-Z]\w*[a-z][A-Z]\w*)(?::|\s*$)", text)
    return (found[1], text[found.end() :].strip()) if found else (None, text.strip())


def exceptions_in(text: str) -> list[Quoted]:
    """Each in its order. One that is indented within the message of another stays part of that message."""
    found: list[Quoted] = []
    frames: list[QuotedFrame] = []
    start: int | None = None
    last: Quoted | None = None
    indent, in_comment = 0, False
    frame_depth: int | None = None  # of the `File` line that the lines since have been indented under
    for number, whole in enumerate(text.split("\n")):
        line = whole[:2000]
        depth = len(line) - len(line.lstrip())
        is_inside = last is not None and depth > indent
        is_below_frame = frame_depth is not None and depth < frame_depth
        # A paste may indent the exception too, unless its frames stand where Python puts them.
        is_under = frame_depth is not None and depth >= frame_depth + 2
        is_source = is_under and (frame_depth == 2 or not _HEADER.match(line, depth))
        frame_depth = frame_depth if is_source else None
        if is_source and not _FRAME.match(line, depth):
            frames[0] = frames[0]._replace(source=frames[0].source or line.strip())
        elif _START.match(line) and not is_inside:
            last, frames, start, indent = None, [], number, depth
        elif not is_inside and (frame := _FRAME.search(line)):
            at, function = int(frame["line"]) if frame["line"] else None, frame["function"] or frame["called"]
            frames.insert(0, QuotedFrame(frame["file"] or frame["cell"], at, function))
            frame_depth = depth if frame["file"] else None
            last, start = None, number if start is None else start
        elif not is_inside and (
            header := _header(line, start is not None and depth <= indent, is_below_frame)
        ):
            before, message = line[: header.start()], whole[header.end() :][:_MOST_CHARACTERS]
            closer = next((mark for mark in '`"' if before.count(mark) % 2), None)
            message = message.rpartition(closer)[0] or message if closer == '"' else message
            message = message.partition("`")[0] if closer == "`" and before.count("`") == 1 else message
            first = number if start is None else start
            found.append(Quoted(header[2], message.strip(), frames, range(first, number + 1), header[1][:-1]))
            last = None if closer and closer in line[header.end() :] else found[-1]
            frames, start, indent, in_comment = [], None, depth, "#" in before
        elif last and len(last.lines) < _MOST_LINES + 3 * len(last.frames) and _goes_on(line, in_comment):
            last.message += "\n" + (line.lstrip("# ") if in_comment else line)
            last.lines = range(last.lines.start, number + 1)
        else:
            last = None
    for each in found:
        each.indented_message = re.split(r"\n(?=\S)", each.message)[0].strip()
        each.message = each.message.strip()
    return found


def _header(line: str, follows_frames: bool, is_below_frame: bool) -> re.Match[str] | None:
    own = _BELOW_A_FRAME.match(line) if follows_frames and is_below_frame else None
    if own:
        return own
    found = _HEADER.search(line)
    if found and not _CODE.fullmatch(line[: found.start()].strip()):
        return found
    return _AFTER_FRAMES.match(line) if follows_frames else re.fullmatch(rf"({_MODULE})({_NAME})\s*", line)


def _goes_on(line: str, in_comment: bool) -> bool:
    if in_comment:
        return line.lstrip().startswith("#")
    return not re.match(r">>>|In ?\[|\$ |Process finished|\d{4}-\d\d-\d\d |-{10}|={10}|\"\"\"|'''", line)
