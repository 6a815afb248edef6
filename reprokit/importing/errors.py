"""The error or the warning that a report is about."""

import ast
import re
from collections.abc import Iterator

from reprokit.analysis.tracebacks import Quoted, exceptions_in
from reprokit.bugs.messages import fixed_words, without_frames
from reprokit.bugs.output import values
from reprokit.importing import syntax
from reprokit.importing.lines import code_and_comments
from reprokit.importing.passages import Passage, prose_of

_MOST_LINES, _MOST_CHARACTERS, _MOST_FRAMES = 12, 1200, 5
_ANOTHER_TRY = re.compile(r"work.?around|\b(?:also )?tried\b|(?:another|different) (?:error|exception)", re.I)
_WISHED = re.compile(
    r"\b(?:should|expect\w*|ought|instead of|rather than|without|not|never|no)\b|n't\b", re.I
)
_FORMERLY = re.compile(r"used to|previously|\d\.\d+ (?:it|this) (?:raised|threw|gave|failed)", re.IGNORECASE)
_NAMED = re.compile(r"(?<![\w/])(?:\w+\.)*([A-Z]\w{2,40}(?:Error|Exception))\b(?!\()")
_OF_A_LIBRARY = re.compile(r"(?:site|dist)-packages|[\\/][Ll]ib[\\/]")
_WARNING = re.compile(
    r"\b\w*Warning: (?P<python>(?:`[^\s`]{1,80}`|[^\n`])+)|\bWARNING:(?:[\w.]+:)? ?(?P<logged>[^\n`]+)"
    r"|(?:: W |\bW\d{4} )[^\n\]]{1,200}\] (?P<native>[^\n`]+)"
)
_MINDS_A_WARNING = re.compile(r"\bwarn|warning\b|\bnois[ey]|\bsilen[tc]|\bspam", re.IGNORECASE)
_BLAMES_THE_LINE = re.compile(
    r"# *(?:<?-+>? *)?(?:(?:this|it|I) )?(?:line )?(?:(?:raise|throw|give|get|fail|cause)s? |\w+Error\W*$)",
    re.I,
)
_STATUS = re.compile(
    r"(?m)^.{0,300}? : (?:INVALID.ARGUMENT|NOT.FOUND|UNIMPLEMENTED|INTERNAL|FAILED.PRECONDITION|OUT.OF.RANGE): (.+)",
    re.IGNORECASE,
)
_FAILS = re.compile(r"error|exception|\bfail|\brais|\bthrow", re.IGNORECASE)


def quoted_error(passages: list[Passage]) -> Quoted | None:
    """The last of the first log that has one. What should be raised, or what a workaround raised, is not it."""
    ranked = []
    for passage in passages:
        lines = passage.text.split("\n")
        found = [
            each
            for each in exceptions_in(passage.text)
            if each.type != "KeyboardInterrupt" and _was_raised(each, passage, lines[each.lines.start])
        ]
        if found and not passage.is_expected:
            last = found[-1]
            is_aside = bool(_ANOTHER_TRY.search(passage.lead))
            ranked.append(((is_aside, not last.message, not last.frames, passage.kind == "prose"), last))
    return min(ranked, key=lambda pair: pair[0])[1] if ranked else None


def _was_raised(error: Quoted, passage: Passage, line: str) -> bool:
    before = line.partition(error.type)[0]
    if error.frames:
        return True
    if error.type in ("Error", "Exception") and (passage.kind != "log" or before.strip()):
        return False
    if passage.kind == "code":
        return not before.strip() or ("#" in before and not _WISHED.search(before))
    clause = re.split(r"(?i)[.!?] |\bbut\b|\bwith\b|[:,]", before)[-1]
    return passage.kind == "log" or not (_WISHED.search(clause) or _FORMERLY.search(clause))


def signature_of_error(error: Quoted, code: str) -> dict[str, object]:
    """The reporter's own functions count only where the script has them: it may be cut from a larger program."""
    defined = set(re.findall(r"\bdef (\w+)", code))
    named = ((frame.file, (frame.function or "").rpartition(".")[2]) for frame in error.frames)
    frames = [
        function
        for file, function in named
        if function.isidentifier() and (function in defined or _OF_A_LIBRARY.search(file))
    ]
    kept = [line for line in without_frames(error.text).split("\n") if line.strip()]
    return {"error": "\n".join(kept[:_MOST_LINES])[:_MOST_CHARACTERS], "frames": frames[:_MOST_FRAMES]}


def named_error(title: str, passages: list[Passage], code: str) -> str | None:
    """A type that the prose or a comment says is raised, with the message if that follows in quotes."""
    said = [each for each in passages if each.kind == "prose" and not each.is_expected]
    remarks = (comment for _, comment in code_and_comments(code))
    words = "\n".join([title, prose_of(said), *filter(_BLAMES_THE_LINE.search, remarks)])
    sentences = re.split(r"[.!?](?:\s|$)|\n|\bbut\b", words)
    named = [(found, each) for each in sentences for found in _NAMED.finditer(each)]
    wished = {
        found[1]
        for found, each in named
        if any(words.search(each[: found.start()]) for words in (_WISHED, _FORMERLY))
        or re.match(
            r"`? (?:(?:is|was)(?: not|n't| never)|not|should be) (?:raised|thrown)", each[found.end() :]
        )
    }
    for found, sentence in named:
        if found[1] not in wished:
            quoted = re.match(
                r"`?\W{0,3}(?:\w+ ){0,3}[\"\u201c`']([^\"\u201d`]{8,300})", sentence[found.end() :]
            )
            is_message = quoted and len(quoted[1].split()) >= 3 and "(" not in quoted[1].split()[0]
            return f"{found[1]}: {quoted[1]}" if quoted and is_message else found[1]
    return None


def _observed_logs(passages: list[Passage]) -> str:
    return "\n".join(each.text for each in passages if each.kind == "log" and not each.is_expected)


def rust_panic(passages: list[Passage]) -> str | None:
    """Python raises a panic's message as an error, which a report may leave out."""
    logs = _observed_logs(passages)
    found = re.search(r"thread '.{1,80}' panicked at (?:\S+:\n(.+)|'(.+)', \S+$)", logs, re.MULTILINE)
    return f"PanicException: {found[1] or found[2]}"[:_MOST_CHARACTERS] if found else None


def logged_status(passages: list[Passage]) -> str | None:
    """A kernel logs why it failed before that is raised, and a log may be cut before the exception's line."""
    logs = _observed_logs(passages)
    found = _STATUS.search(logs) if "Traceback" in logs else None
    return found[1][:_MOST_CHARACTERS] if found else None


def caught_error(code: str, title: str, passages: list[Passage]) -> str | None:
    """What the script's own `except` printed, found in the pasted output by the words that it puts first."""
    lines = values.without_noise(_observed_logs(passages)).split("\n")
    for label in _labels_of_handlers(code):
        if label:
            rests = (line.partition(label)[2].strip() for line in lines if label in line)
            message = next((rest for rest in rests if fixed_words(rest)), None)
        else:
            unexplained = [line for line in lines if line.strip() not in code and len(fixed_words(line)) >= 2]
            says_so = _FAILS.search(f"{title}\n{prose_of(passages)}")
            message = unexplained[0].strip() if len(unexplained) == 1 and says_so else None
        if message:
            return message[:_MOST_CHARACTERS]
    return None


def _labels_of_handlers(code: str) -> Iterator[str]:
    for handler in ast.walk(syntax.parse(code)):
        for call in ast.walk(handler) if isinstance(handler, ast.ExceptHandler) and handler.name else ():
            if isinstance(call, ast.Call) and ast.unparse(call.func) == "print":
                nodes = [node for argument in call.args for node in ast.walk(argument)]
                if any(
                    isinstance(node, ast.Name) and node.id == getattr(handler, "name", "") for node in nodes
                ):
                    texts = (node.value for node in nodes if isinstance(node, ast.Constant))
                    first = next((text for text in texts if isinstance(text, str)), "")
                    yield re.split(r"[{%]", first)[0].strip()


def has_assertion(code: str) -> bool:
    return bool(re.search(r"(?m)^\s*assert\b|\.assert_?[a-zA-Z]\w*\(|^\s*assert_\w+\(", code))


def unwanted_warning(title: str, passages: list[Passage]) -> str | None:
    """The warning that the prose complains of. Most logs hold others too."""
    words = f"{title}\n{prose_of(passages)}"
    if not _MINDS_A_WARNING.search(words):
        return None
    spoken = set(fixed_words(words))
    found = [
        each
        for passage in passages
        if not passage.is_expected
        for each in _WARNING.finditer(passage.text)
        if len(fixed_words(each[each.lastgroup or 0])) >= 2
    ]

    def shared(warning: re.Match[str]) -> int:
        return len({word for word in fixed_words(warning[0]) if len(word) > 3} & spoken - {"warning"})

    best = max(found, key=lambda each: (shared(each), bool(each["python"])), default=None)
    if best is None or not (shared(best) >= 2 or (best["python"] and len(found) == 1)):
        return None
    return best[best.lastgroup or 0].strip()[:_MOST_CHARACTERS]
