"""The error or the warning that a report is about, and the statement that gives it."""

import ast
import re
from collections.abc import Iterator
from typing import Any

from reprokit.analysis.tracebacks import Quoted, exceptions_in
from reprokit.bugs.messages import fixed_words, without_frames
from reprokit.bugs.output import values
from reprokit.cases.lines import squeezed
from reprokit.importing.code import syntax
from reprokit.importing.code.lines import code_and_comments, has_any, without_comments, words_in
from reprokit.importing.report import words
from reprokit.importing.report.contents import Contents
from reprokit.importing.report.passages import Passage, prose_of
from reprokit.importing.report.session import Session
from reprokit.importing.report.words import UNREAL

_MOST_LINES, _MOST_CHARACTERS, _MOST_FRAMES = 12, 1200, 5
_NAMED = re.compile(
    r"(?<![\w/])(?:\w+\.)*([A-Z]\w{2,40}(?:Error|Exception))\b(?!\()"
    r"(?:`?\W{0,3}(?:\w+ ){0,3}[\"\u201c`']((?:[^\"\u201d`(\s]+ ){2}[^\"\u201d`]{1,300}))?"
)
_WARNING = re.compile(
    r"\b\w*Warning: (?P<python>(?:`[^\s`]{1,80}`|[^\n`])+)|\bWARNING:(?:[\w.]+:)? ?(?P<logged>[^\n`]+)"
    r"|(?:: W |\bW\d{4} )[^\n\]]{1,200}\] (?P<native>[^\n`]+)"
)
_LOGGED = re.compile(
    r"(?m)thread '.{1,80}' panicked at (?:\S+:\n(.+)|'(.+)', \S+$)"
    r"|^.{0,300}? : (?i:INVALID.ARGUMENT|NOT.FOUND|UNIMPLEMENTED|INTERNAL|FAILED.PRECONDITION|OUT.OF.RANGE): (.+)"
)
_SHOULD_RAISE = re.compile(
    r"\b(?:should|must|ought to|supposed to|expect\w*(?: \w+)? to)(?: \w+ly| also)? (?:raise|throw)\b"
    r"|\bexpect\w* an? (?:\w+ )?`?[\w.]*(?:error|exception)|Error`? (?:not|should be) (?:raised|thrown)",
    re.IGNORECASE,
)
SILENCE = re.compile(
    r"(?:not|n't) (?:\w+ )?(?:rais|throw)|\bno (?:error|exception)\b(?! message)|\bsilently\b"
    r"|\bwithout (?:(?:raising|throwing) )?(?:an |any )?(?:error|exception|complain)",
    re.IGNORECASE,
)


def quoted_error(passages: list[Passage]) -> tuple[Quoted, int] | None:
    """The last exception in the first log that has one, and that log's place. A wish or a workaround's is not it."""
    ranked = []
    for number, passage in enumerate(passages):
        lines = passage.text.split("\n")
        found = [
            each
            for each in exceptions_in(passage.text)
            if each.type != "KeyboardInterrupt" and _was_raised(each, passage, lines[each.lines.start])
        ]
        if found and not passage.is_expected:
            last, is_aside = found[-1], bool(words.ANOTHER_WAY.search(passage.lead))
            ranked.append(
                ((is_aside, not last.message, not last.frames, passage.kind == "prose"), last, number)
            )
    return min(ranked, key=lambda each: each[0])[1:] if ranked else None


def _was_raised(error: Quoted, passage: Passage, line: str) -> bool:
    before = line.partition(error.type)[0]
    if error.frames:
        return True
    if error.type in ("Error", "Exception") and (passage.kind != "log" or before.strip()):
        return False
    if passage.kind == "code":
        return not before.strip() or "Traceback" in line or ("#" in before and not UNREAL.search(before))
    clause = words.last_clause(before).rpartition(" with ")[2].rpartition(",")[2].rpartition(":")[2]
    return passage.kind == "log" or not UNREAL.search(clause)


def signature_of_error(error: Quoted, code: str) -> dict[str, Any]:
    """The reporter's own functions count only where the script has them: it may be cut from a larger program."""
    named = (
        (frame.file.replace("\\", "/"), (frame.function or "").rpartition(".")[2]) for frame in error.frames
    )
    frames = [
        function
        for file, function in named
        if function.isidentifier() and (f"def {function}(" in code or has_any(file, "-packages", "/lib/"))
    ]
    kept = [line for line in without_frames(error.text).split("\n") if line.strip()]
    return {"error": "\n".join(kept[:_MOST_LINES])[:_MOST_CHARACTERS], "frames": frames[:_MOST_FRAMES]}


def lines_that_raise(session: Session, error: Quoted, number: int) -> dict[int, int]:
    """The entries that the error stands below, or else that its traceback shows, each with the line within it."""
    typed = zip(session.blocks.get(number, []), session.repeated.get(number, []), strict=True)
    said = squeezed(error.text.partition("\n")[0])
    below = [place for place, entry in typed if said in squeezed(entry.shown + entry.remark)]
    if below and session.entries[below[-1]].is_simple:
        return {below[-1]: 0}
    lines = session.passages[number].text.split("\n")
    log = lines[error.lines.start : error.lines.stop]
    marked = [line for line in lines if line.startswith(">   ")]  # by pytest
    arrowed = (line.lstrip("-> 0123456789") if line[:1] in "->" else line for line in [*marked[:1], *log])
    own = {place: entry for place, entry in enumerate(session.entries) if entry.is_in_a_block and entry.runs}
    typed_at: dict[str, dict[int, int]] = {}
    for place, entry in own.items():
        for offset, text in enumerate(without_comments(entry.text).split("\n")):
            typed_at.setdefault(squeezed(text), {})[place] = offset
    for line in (squeezed(without_comments(each)) for each in arrowed):
        if len(line) > 3 and (found := typed_at.get(line)):
            return {place: offset for place, offset in found.items() if own[place].passage <= number} or found
    shown = [line.lstrip("-> 0123456789") for line in log if line.startswith("--") and "> " in line[:8]]
    shown += [frame.source or "" for frame in error.frames if frame.function == "<module>"]
    if shown and len(syntax.parse(shown[0]).body) == 1 and not syntax.syntax_error(shown[0]):
        session.name(shown[0], number)
    return dict.fromkeys(below[-1:], 0)


def named_error(contents: Contents, code: str) -> str | None:
    """A type that the prose or a comment says is raised, with the message if that follows in quotes."""
    remarks = (comment.strip("# <->") for _, comment in code_and_comments(code))
    blamed = (
        each
        for each in remarks
        if " " not in each
        or has_any(" ".join(each.split()[:3]), "raise", "throw", "give", "get", "fail", "cause")
    )
    said = "\n".join(
        [contents.title, prose_of([each for each in contents.passages if not each.is_expected]), *blamed]
    )
    named = [(found, each) for each in words.clauses(said) for found in _NAMED.finditer(each)]
    wished = {
        found[1]
        for found, each in named
        if UNREAL.search(each[: found.start()]) or SILENCE.search(each) or _SHOULD_RAISE.search(each)
    }
    return next(
        (": ".join(filter(None, found.groups())) for found, _ in named if found[1] not in wished), None
    )


def missing_error(said: str) -> str | bool:
    """The type that should be raised and is not, or True where the report names none."""
    wish = next(filter(_SHOULD_RAISE.search, words.clauses(said)), None)
    if not wish or not SILENCE.search(said):
        return False
    return named[1] if (named := _NAMED.search(wish)) else True


def _observed_logs(passages: list[Passage]) -> str:
    return "\n".join(each.text for each in passages if each.kind == "log" and not each.is_expected)


def logged_error(passages: list[Passage]) -> str | None:
    """A panic or a kernel's status is logged before it is raised, and a report may stop there."""
    logs = _observed_logs(passages)
    if not (found := _LOGGED.search(logs)) or (found[3] and "Traceback" not in logs):
        return None
    return (found[3] or f"PanicException: {found[1] or found[2]}")[:_MOST_CHARACTERS]


def caught_error(contents: Contents, code: str) -> str | None:
    """What the script's own `except` printed, found in the pasted output by the words that it puts first."""
    lines = values.without_noise(_observed_logs(contents.passages)).split("\n")
    for label in _labels_of_handlers(code):
        if label:
            rests = (line.partition(label)[2].strip() for line in lines if label in line)
            message = next((rest for rest in rests if fixed_words(rest)), None)
        else:
            unexplained = [line for line in lines if line.strip() not in code and len(fixed_words(line)) >= 2]
            says_so = has_any(contents.said, "error", "exception", "fail", "rais", "throw")
            message = unexplained[0].strip() if len(unexplained) == 1 and says_so else None
        if message:
            return message[:_MOST_CHARACTERS]
    return None


def _labels_of_handlers(code: str) -> Iterator[str]:
    for handler in ast.walk(syntax.parse(code)):
        for call in ast.walk(handler) if isinstance(handler, ast.ExceptHandler) and handler.name else ():
            if isinstance(call, ast.Call) and ast.unparse(call.func) == "print":
                nodes = [node for argument in call.args for node in ast.walk(argument)]
                if any(getattr(node, "id", None) == getattr(handler, "name", "") for node in nodes):
                    texts = (node.value for node in nodes if isinstance(node, ast.Constant))
                    first = next((text for text in texts if isinstance(text, str)), "")
                    yield first.partition("{")[0].partition("%")[0].strip()


def has_assertion(code: str) -> bool:
    return any(word.startswith("assert") for bare, _ in code_and_comments(code) for word in words_in(bare))


def unwanted_warning(contents: Contents) -> str | None:
    """The warning that the prose complains of. Most logs hold others too."""
    if not has_any(contents.said, "warn", "nois", "silen", "spam"):
        return None
    spoken = set(fixed_words(contents.said))
    shown = "\n".join(each.text for each in contents.passages if not each.is_expected)
    found = [each for each in _WARNING.finditer(shown) if len(fixed_words(each[each.lastgroup or 0])) >= 2]

    def shared(warning: re.Match[str]) -> int:
        return len({word for word in fixed_words(warning[0]) if len(word) > 3} & spoken - {"warning"})

    best = max(found, key=lambda each: (shared(each), bool(each["python"])), default=None)
    if best is None or not (shared(best) >= 2 or (best["python"] and len(found) == 1)):
        return None
    return best[best.lastgroup or 0].strip()[:_MOST_CHARACTERS]
