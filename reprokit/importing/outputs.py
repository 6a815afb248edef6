"""What the reporter got and what they expected, from a log, a session, a comment or a sentence."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise, takewhile

from reprokit.bugs.output import values
from reprokit.importing import syntax
from reprokit.importing.calls import squeezed
from reprokit.importing.lines import (
    PROMPT,
    SHELL_LINE,
    code_and_comments,
    is_code,
    is_prose,
    without_comments,
)
from reprokit.importing.passages import Passage, prose_of, sentences
from reprokit.importing.repairs import ADDED
from reprokit.importing.script import Script

_MOST_LINES, _LONGEST_LINE = 40, 400
_VALUE = (
    r"(?:`(?P<ticked>[^`\n]{1,200})`|\"(?P<quoted>[^\"\n]{1,200})\"|(?P<bare>\[[-+\w.,\s\[\]]{0,200}\]|\(\d[\d, ]*\)"
    r"|\{[^{}\n]{0,200}\}|(?:array|tensor)\([-\[\d][^()\n]{0,200}\)"
    r"|-?\d+(?:\.\d+)?(?:e[-+]?\d+)?(?![\w%]|[.,]\d| (?!(?:instead|and|but|rather|when|while|whereas|which|for|on|in"
    r"|here|not|vs|as|because|since|with|where)\b)[a-z])|(?:-?inf|nan|true|false|none|(?:u?int|b?float)\d+)\b))"
)
_BETWEEN = (
    r"(?: (?:the |an? )?(?:value|result|output|answer|behaviou?r)s?)?(?: (?:to be|is|was|of))?[*:= ]{1,6}"
)
_VERBS = r"(?:be|get|give|return|print|output|equal|produce|yield|see|show)"
_EXPECTED = re.compile(
    rf"\b(?:expect(?:ed|s|ing)?(?: (?:it |this )?to {_VERBS})?|(?:should|must|ought to|supposed to)(?: \w+ly)? {_VERBS}"
    rf"|instead of|rather than|correct|right(?= (?:answer|result|value))|, not){_BETWEEN}{_VALUE}",
    re.IGNORECASE,
)
_GOT = re.compile(
    r"(?<!not )(?<!n't )\b(?:actual(?:ly)?|got|gets?|getting|gives?|gave|returns?|returned|prints?|printed"
    r"|outputs?|produces?|yields?|shows?|observed"
    rf"|obtain(?:ed)?|results?(?: in)?|comes? out as|evaluates to)(?: me)?{_BETWEEN}{_VALUE}",
    re.IGNORECASE,
)
_IN_PLACE_OF = re.compile(rf"(?<![\w.]){_VALUE},? (?:instead of|rather than) ", re.IGNORECASE)
_COMPLAINS = re.compile(
    r"wrong|incorrect|inconsisten|unexpected|\bdiffer|mismatch|not the same|\bbug\b"
    r"|disagree|(?:not|n't) (?:match|equal|agree)|chang\w+ the (?:result|output|value)",
    re.I,
)
_WISHES = re.compile(r"\bexpect|should|\bcorrect|\bright\b|\bwant|\bok\b|\bfine\b|\bworks\b|\bgood\b", re.I)
_BY_RELEASE = re.compile(r"(?i)(?:with|on|in) \w+ ?[<>=]* ?v?\d+\.\d")
_NO_OUTPUT = re.compile(r"(?i)\W*(?:none|n/?a|nil|no (?:error|output|message)\b.*|there is no .*)\W*")
_COMMENT = re.compile(rf"(?:-+>|=>|wrong\W*)? *{_VALUE}", re.IGNORECASE)
_CONTRAST = re.compile(r"\b(?:correctly|as expected|if (?:i|you|we)|work.?around|used to|previously)\b", re.I)
_NOT_OUTPUT = re.compile(r"version|install|environment|system info|requirement|dockerfile|config", re.I)
_COMMAND = re.compile(
    r"\s*(?:\$ )?(?:pip3?|conda|python3?|touch|mkdir|cd|echo|export|git|docker|npm|wget|curl) "
)
_CONTINUATION = re.compile(r"\s*\.{3,5}:?(?: |$)")
_AS_ECHOED = re.compile(r"<?[\w.]+[(:]|(?:True|False)$")
ECHOED = "Printed the values that an interactive session shows by itself."


@dataclass(frozen=True)
class Outputs:
    got: str | None
    expected: str | None
    is_stated: bool
    """The report itself calls one of them wrong or right. Otherwise there is only a log."""


def find_outputs(title: str, passages: list[Passage], script: Script) -> Outputs:
    """Of several logs all must be matched, since any one may be that of a machine without the bug."""
    got: list[str] = []
    expected: list[str] = []
    said: tuple[list[str], list[str]] = ([], [])
    # Output with no fence is known by the words that the script prints first.
    labels = tuple(re.findall(r"""print\(f?["']([^"'{\n]{4,}[:=])""", script.code))
    for passage in _without_comparisons(passages, script):
        side = expected if passage.is_expected else got
        if passage.kind == "prose" and passage.text.startswith(labels):
            _read_log(passage.text, side, expected)
        elif passage.kind == "prose":
            _read_sentences(passage, script, *said)
        elif passage.kind == "code":
            side += _shown_in_session(passage.text, script)
        elif _is_output(passage):
            _read_log(passage.text, side, expected)
    _read_comments(script, *said)
    if not any(got):
        _read_log(script.pasted_output or _pasted_at_the_end(script), got, expected)
    wrong, right = _joined(got), _joined(expected)
    always = re.findall(r"""(?m)^print\((["'])(.*)\1\)""", script.code)
    if wrong and {*wrong.split("\n")} <= {text for _, text in always}:
        wrong = None  # every run prints these lines
    said_wrong, said_right = (list(dict.fromkeys(each)) for each in said)
    said_wrong = [each for each in said_wrong if each not in said_right]
    complains = _COMPLAINS.search(f"{title}\n{prose_of(passages)}")
    return Outputs(
        wrong
        or _joined(said_wrong)
        or (_joined(_annotations(script)) if complains and not said_right else None),
        right or _joined(said_right[:1]),
        bool(right or said_wrong or said_right),
    )


def _without_comparisons(passages: list[Passage], script: Script) -> Iterator[Passage]:
    """Without the log right below a block that shows what another library does."""
    own = set(syntax.imports(script.code, script.javascript))
    for before, passage in pairwise([Passage("", "prose"), *passages]):
        is_anothers = (
            (before.kind, passage.kind) == ("code", "log")
            and not set(syntax.imports(before.text, script.javascript)) <= own
            and squeezed(before.text) not in squeezed(script.code)
        )
        if not is_anothers:
            yield passage


def _is_output(log: Passage) -> bool:
    """Forms have fields for versions, and one for an error that is often filled with "None"."""
    if log.file_name or re.search(r"(?i)version info|installed versions", log.text[:80]):
        return False
    if all(re.fullmatch(r"\S+__version__\W+\d\S*", line.strip()) for line in log.text.split("\n")):
        return False
    if re.search(r"(?i)error message|log output", log.lead) and _NO_OUTPUT.fullmatch(log.text):
        return False
    return not _NOT_OUTPUT.search(log.lead[-40:]) or bool(re.search(r"(?i)output|get|print", log.lead))


def _pasted_at_the_end(script: Script) -> str:
    """Output that follows the last `print` as a string, such as `results = {...}`."""
    match [] if script.javascript else syntax.parse(script.code).body[-2:]:
        case [ast.Expr(ast.Call(ast.Name("print"))), ast.Expr(ast.Constant(str(text)))]:
            return "" if _WISHES.search(text) else re.sub(r"^\s*\w+ = ", "", text)
    return ""


def _annotations(script: Script) -> list[str]:
    """What comments show as printed, as in `print(total)  # 13`. One that may be a wish spoils them all."""
    found: list[str] = []
    follows_a_print = False
    for bare, comment in _comments(script):
        is_print = bool(re.match(r"(?:print|console\.log)\(", bare)) and "version" not in bare
        follows_a_print = is_print or (follows_a_print and bool(comment) and not bare.strip())
        if follows_a_print and comment:
            if _WISHES.search(comment) or _BY_RELEASE.match(comment):
                return []
            label = r"(?i)^(?:-+>|=>|>+|(?:prints?|outputs?|result|gives|returns)\b:?) *"
            found.append(re.sub(label, "", comment).partition(" # ")[0])
    code = without_comments(script.code, script.javascript)
    return [] if all(each in code for each in found) or any(map(is_prose, found)) else found


def _comments(script: Script) -> Iterator[tuple[str, str]]:
    """Each line's code, and its comment without the mark."""
    return ((bare, rest.strip(" #/")) for bare, rest in code_and_comments(script.code, script.javascript))


def _joined(parts: list[str]) -> str | None:
    lines = values.without_noise("\n".join(dict.fromkeys(parts))).split("\n")
    if len(lines) > _MOST_LINES:
        lines = [*lines[: _MOST_LINES // 2], "...", *lines[-_MOST_LINES // 2 :]]
    text = "\n".join(
        line if len(line) <= _LONGEST_LINE else line[:_LONGEST_LINE].rpartition(" ")[0] for line in lines
    )
    return text.strip() if values.has_content(text) else None


def _read_log(text: str, side: list[str], expected: list[str]) -> None:
    """A log may be divided by its author, as with a line "Expected:"."""
    kept: dict[bool, list[str]] = {False: [], True: []}
    is_right = False
    for line in text.split("\n"):
        if label := re.fullmatch(r"(?i)[# ]*(expected|actual|got|output)(?: output| result)?:?\s*", line):
            is_right = label[1].lower() == "expected"
        elif not _COMMAND.match(line) and not SHELL_LINE.match(line):
            kept[is_right].append(re.sub(r"\s+(?:#|<-+) .*", "", line))
    side.append("\n".join(kept[False]))
    expected.append("\n".join(kept[True]))


def _value(found: re.Match[str], script: Script) -> str | None:
    """Inline code that is part of the script is no output."""
    text = (found["ticked"] or found["quoted"] or found["bare"]).strip()
    is_call = re.match(r"[a-zA-Z_][\w.]*(?:\(|$)", text) and text.partition("(")[0] in script.code
    is_printed = re.match(r"(?i)(?:\w+\.)?(?:array|tensor|u?int\d+|float\d+|nan|inf|true|false|none)\b", text)
    return None if (is_call and not is_printed) or re.search(r"Error|Warning|Exception", text) else text


def _read_sentences(passage: Passage, script: Script, got: list[str], expected: list[str]) -> None:
    if len(passage.text) < 200 and (alone := re.fullmatch(_VALUE, passage.text.strip(), re.IGNORECASE)):
        as_log = Passage(passage.text, "log", passage.lead, passage.section)
        if as_log.is_expected or re.search(r"(?i)actual|current|output|result|get|got", passage.lead):
            (expected if as_log.is_expected else got).extend(filter(None, [_value(alone, script)]))
    for sentence in sentences(passage.text[:5000]):
        _read_sentence(sentence, script, expected if passage.is_expected else got, expected)


def _read_sentence(sentence: str, script: Script, got: list[str], expected: list[str]) -> None:
    for clause in re.split(r"(?i),? \b(?:but|while|whereas|however)\b", sentence):
        expected += filter(None, (_value(each, script) for each in _EXPECTED.finditer(clause)))
        if not _CONTRAST.search(clause):
            got += filter(None, (_value(each, script) for each in _GOT.finditer(_EXPECTED.sub("", clause))))
            if _EXPECTED.search(clause) and not re.search(r"(?i)expect|should|must|ought|supposed", clause):
                got += filter(None, (_value(each, script) for each in _IN_PLACE_OF.finditer(clause)))


def _read_comments(script: Script, got: list[str], expected: list[str]) -> None:
    """As in `print(total)  # 13, should be 14`. A bare value counts as printed only beside the right one."""
    for bare, comment in _comments(script):
        if (
            comment
            and not _BY_RELEASE.match(comment)
            and not re.match(r"\s*(?:import|from) |.*[^=!<>]=[^=]", re.sub(r"\(.*\)", "", bare))
        ):
            before = len(expected)
            _read_sentence(comment, script, got, expected)
            is_judged = len(expected) > before or re.search(r"(?i)\bwrong|incorrect", comment)
            if is_judged and (first := _COMMENT.match(comment)):
                got += filter(None, [_value(first, script)])


def _exchanges(session: str) -> list[tuple[str, str]]:
    """Each statement of a session that showed something, and what it showed."""
    found: list[tuple[str, str]] = []
    typed = ""
    lines = session.split("\n")
    for is_typed, group in groupby(
        lines, key=lambda line: bool(PROMPT.match(line) or _CONTINUATION.match(line))
    ):
        part = list(group)
        if is_typed:
            typed = _CONTINUATION.sub("", PROMPT.sub("", part[-1]), count=1).strip()
        elif typed and (shown := "\n".join(line for line in part if not _is_remark(line)).strip()):
            found.append((typed, re.sub(r"Out ?\[\d+\]: ?|\s+(?:#|<-+) .*", "", shown)))
    return found


def _is_remark(line: str) -> bool:
    return line.lstrip().startswith("#") or (is_code(line) and " = " in line and not is_prose(line))


def _shown_in_session(session: str, script: Script) -> list[str]:
    """A script can go on after a prompt, and its lines are then no output."""
    code, ran = set(filter(None, script.code.split("\n"))), squeezed(script.code)
    return [
        "\n".join(takewhile(lambda line: line not in code, shown.split("\n")))
        for typed, shown in _exchanges(session)
        if squeezed(typed) in ran and "version" not in typed.lower()
    ]


def echo_a_session(script: Script, passages: list[Passage]) -> None:
    """A session can fail in showing a value, which a script would never try."""
    if any(passage.kind == "code" and _exchanges(passage.text) for passage in passages):
        _echo(script, passages, with_the_last=False)


def echo(script: Script, passages: list[Passage], got: str) -> None:
    """Make the script print what a session, or a notebook's last line, showed without being asked."""
    is_silent = not re.search(r"print\(|\.summary\(|\.write\(", script.code)
    lines = got.split("\n")
    has_one_more = len(lines) == script.code.count("print(") + 1 and bool(_AS_ECHOED.match(lines[-1]))
    _echo(script, passages, is_silent or has_one_more)


def _echo(script: Script, passages: list[Passage], with_the_last: bool) -> None:
    if script.javascript or syntax.syntax_error(script.code):
        return
    sessions = (passage.text for passage in passages if passage.kind == "code")
    typed = {squeezed(each) for session in sessions for each, _ in _exchanges(session)}
    lines, body = script.code.encode().split(b"\n"), syntax.parse(script.code).body
    for node in reversed(body):
        end = (node.end_lineno or node.lineno) - 1
        was_shown = squeezed(lines[end].decode()) in typed or (
            with_the_last and not typed and node is body[-1]
        )
        if isinstance(node, ast.Expr) and was_shown and not re.match(r"[\w.]*print\(", ast.unparse(node)):
            lines[end] = lines[end][: node.end_col_offset] + b"))" + lines[end][node.end_col_offset :]
            first, opener = lines[node.lineno - 1], b"print(repr("
            if isinstance(node.value, ast.Tuple) and first[node.col_offset :][:1] != b"(":
                opener, lines[end] = (
                    opener + b"(",
                    lines[end][: node.end_col_offset] + b")" + lines[end][node.end_col_offset :],
                )
                first = lines[node.lineno - 1]
            lines[node.lineno - 1] = first[: node.col_offset] + opener + first[node.col_offset :]
    if (code := b"\n".join(lines).decode()) != script.code:
        script.code = code
        script.repairs.append(ECHOED)


def print_variables(script: Script, found: Outputs) -> None:
    """Where the script prints nothing: the variables that the report shows by name, or else the last one set."""
    if script.javascript or re.search(r"print\(|\.summary\(|\.write\(", script.code):
        return
    body = syntax.parse(script.code).body
    targets = [node.targets[0] for node in body if isinstance(node, ast.Assign)]
    assigned = [each.id for each in targets if isinstance(each, ast.Name)]
    named = [name for name in re.findall(r"(?m)^(\w+) ?[=:]", found.got or "") if name in assigned]
    lines = [f"print('{name} =', {name})" for name in dict.fromkeys(named)]
    if not lines and assigned and isinstance(body[-1], ast.Assign):
        lines = [f"print(repr({assigned[-1]}))"]
    script.code += "".join(f"{line}  {ADDED}\n" for line in lines)
    script.repairs += [f"Added `{line}`, since the script prints nothing." for line in lines]
