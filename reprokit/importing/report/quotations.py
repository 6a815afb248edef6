"""Each value that a report shows, tied to the statements that gave it."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice, takewhile
from typing import Literal

from reprokit.analysis.tracebacks import exceptions_in
from reprokit.bugs.output import values
from reprokit.cases.lines import squeezed
from reprokit.importing.code import syntax
from reprokit.importing.code.lines import SHELL_LINE, has_any, is_prose, without_comments, words_in
from reprokit.importing.report import words
from reprokit.importing.report.contents import Contents
from reprokit.importing.report.passages import Passage
from reprokit.importing.report.session import Session, SessionEntry
from reprokit.importing.report.words import Stance

_MOST_LINES, _LONGEST_LINE, _MOST_VALUES = 40, 400, 40
_VERBS = r"(?:be|get|give|return|print|output|equal|produce|yield|see|show|(?:reduce|evaluate|simplify) to)"
_VALUE = re.compile(
    rf"(?:\b(?:(?P<right>expect(?:ed|s|ing)?(?:(?: \w+){{0,3}} to {_VERBS})?|correct|right|, not"
    rf"|(?:should|must|ought to|supposed to)(?: \w+ly)? {_VERBS})|(?P<other>instead of|rather than)"
    r"|(?P<wrong>(?<!not )(?<!n't )(?:actual(?:ly)?|got|gets?|getting|gives?|gave|returns?|returned|prints?|printed"
    r"|outputs?|produces?|yields?|shows?|observed|obtain(?:ed)?|results?(?: in)?|comes? out as|evaluates to)(?: me)?))"
    r"(?: (?:the |an? )?(?:value|result|output|answer|behaviou?r)s?)?(?: (?:to be|is|was|of))?[*:= ]{1,6}|(?<![\w.]))"
    r"(?:`(?P<ticked>[^`\n]{1,200})`|\"(?P<quoted>[^\"\n]{1,200})\"|(?P<bare>\[[-+\w.,\s\[\]]{0,200}\]|\(\d[\d, ]*\)"
    r"|\{[^{}\n]{0,200}\}|(?:array|tensor)\([-\[\d][^()\n]{0,200}\)"
    r"|-?\d+(?:\.\d+)?(?:e[-+]?\d+)?(?![\w%]|[.,]\d| (?!(?:instead|and|but|rather|when|while|whereas|which|for|on|in"
    r"|here|not|vs|as|because|since|with|where)\b)[a-z])|(?:-?inf|nan|true|false|none|(?:u?int|b?float)\d+)\b))",
    re.IGNORECASE,
)
_LABEL = re.compile(r"(?im)^(?:-+>|=>|>+|(?:prints?|outputs?|result|gives|returns|shows)\b:?)\s*")
_ASIDE = re.compile(r"(?<=\S)[ \t]+(?:#+ | #+|<-+ )(.*)")
_IN_A_STRING = re.compile(r"""(?s)('{3}|"{3})(?:.*? = )?(.*)\1\s*""")
_DIVIDER = re.compile(r"(?im)^[# ]*(expected|actual|got|output)(?: output| result)?:?[^\S\n]*$")
_COMMAND = re.compile(r"[$ ]*(?:pip3?|conda|python3?|touch|mkdir|cd|echo|export|git) ")


@dataclass(frozen=True)
class Quotation:
    text: str
    places: tuple[int, ...]
    """The session's entries that gave it together."""
    stance: Stance
    source: Literal["prompt", "log", "sentence", "comment"]
    is_control: bool = False
    """Only the words before its block say that it is right."""

    def is_in(self, printed: str) -> bool:
        return bool(values.find(self.text, printed))


def find_values(contents: Contents, session: Session) -> list[Quotation]:
    """Those that are called right, and of the others the best kind: what is pasted beats what is retold."""
    found = [
        replace(each, text=text)
        for number, passage in enumerate(session.passages)
        for each in islice(_READERS[passage.kind](session, passage, number), _MOST_VALUES)
        if each.places and (text := shortened(each.text)) and not exceptions_in(text)
    ]
    if any("comment" in each and words.stance(each) == "right" for each in words.clauses(contents.prose)):
        found = [replace(each, stance="right") if each.source == "comment" else each for each in found]
    right = [each for each in found if each.stance == "right"]
    called_right = {(squeezed(each.text), place) for each in right for place in each.places}
    rest = {
        (squeezed(each.text), each.places): each
        for each in found
        if not any((squeezed(each.text), place) in called_right for place in each.places)
    }.values()
    complains = words.COMPLAINS.search(contents.said) or "should" in contents.prose
    kinds = [("prompt", "log"), ("sentence",), ("comment",) if complains else ()]
    best = next(filter(None, ([each for each in rest if each.source in kind] for kind in kinds)), [])
    # What a session shows to work goes with the rest, so that a misread lead cannot leave only the controls.
    judged = {place for each in best for place in each.places}
    controls = [each for each in right if each.is_control and not judged & {*each.places}]
    if len(controls) == len(right) and any(each.source == "prompt" for each in best):
        return [*best, *(replace(each, stance=None) for each in controls)]
    return [*best, *right]


def shortened(text: str) -> str | None:
    lines = values.without_noise(text).split("\n")
    if len(lines) > _MOST_LINES:
        lines = [*lines[: _MOST_LINES // 2], "...", *lines[-_MOST_LINES // 2 :]]
    cut = (line if len(line) <= _LONGEST_LINE else line[:_LONGEST_LINE].rpartition(" ")[0] for line in lines)
    text = "\n".join(line.rstrip() for line in cut).strip("\n")
    return text if values.has_content(text) else None


def _in_code(session: Session, block: Passage, number: int) -> Iterator[Quotation]:
    places = session.blocks.get(number, [])
    typed = list(zip(places, session.repeated.get(number, []), strict=True))
    is_script = ">>>" not in block.text and "In [" not in block.text
    since: list[int] = []
    for place, entry in typed:
        since = [*since, place] if is_script and entry.prints else [place]
        if has_any(entry.text, "version"):
            since = []
            continue
        stance = entry.stance or block.stance
        if block.section_stance == "right":  # it types the script's statement again
            typed_as = [squeezed(without_comments(each.text)) for each in session.entries]
            since = [typed_as.index(again) if (again := squeezed(entry.text)) in typed_as else place]
        is_control = not (entry.stance or block.is_former or block.section_stance)
        if shown := entry.shown:
            aside, text = words.stance(" ".join(_ASIDE.findall(shown))), _ASIDE.sub("", shown)
            if string := _IN_A_STRING.fullmatch(text):
                text = string[2]
            yield Quotation(text, tuple(since), aside or stance, "prompt", is_control and not aside)
            since = []
        if entry.remark and (entry.has_a_value or entry.prints or not entry.runs):
            own = (place,) if entry.runs else tuple(places)
            yield from _in_remark(session, entry, Quotation("", own, stance, "comment"))


def _in_remark(session: Session, entry: SessionEntry, bare: Quotation) -> Iterator[Quotation]:
    """As in `print(total)  # 13`, or `# 13, should be 14`."""
    said = list(_in_words(session, entry.remark, replace(bare, source="sentence")))
    first = _VALUE.match(_LABEL.sub("", entry.remark))
    if first and not any(first.group("right", "wrong", "other")) and (said or entry.stance == "wrong"):
        said.append(replace(bare, text=first[0].strip("`"), stance=bare.stance or "wrong", source="sentence"))
    text = _LABEL.sub("", entry.remark).partition(" # ")[0]
    is_value = text != entry.remark or first or not text.replace(" ", "").replace("\n", "").isalpha()
    is_words = any(map(is_prose, text.split("\n"))) or words.stance(text) or text.endswith(":")
    if is_value and not is_words and all(each.text in text for each in said) and not said[1:]:
        said = [replace(said[0] if said else bare, text=text)]
    yield from said


def _in_log(session: Session, log: Passage, number: int) -> Iterator[Quotation]:
    """A log is the output of the block before it, if it follows that closely or is introduced as output."""
    places = _named_by(session, log.lead) or session.block_before(number)
    between = takewhile(lambda each: each.kind != "code", reversed(session.passages[:number]))
    is_near = (
        sum(each.kind == "prose" and (each.text[-1] != ":" or len(each.text) >= 80) for each in between) < 2
    )
    if not places or not (is_near or log.is_led_as_output) or not _is_output(log):
        return
    lines = (line for line in log.text.split("\n") if not (_COMMAND.match(line) or SHELL_LINE.match(line)))
    text, block = _ASIDE.sub("", "\n".join(lines)), session.passages[session.entries[places[0]].passage]
    if (
        exceptions_in(text)
        or {*map(squeezed, text.split())} <= _literals(session, places)
        or _is_anothers(session, block)
    ):
        return
    stance, parts = log.stance or (block.stance if is_near else None), _DIVIDER.split(text)
    for label, part in zip(["", *parts[1::2]], parts[::2], strict=True):
        yield Quotation(part, tuple(places), words.stance(label) or stance, "log")


def _literals(session: Session, places: list[int]) -> set[str]:
    """The words that every run prints."""
    given = [getattr(getattr(session.entries[place].node, "value", None), "args", []) for place in places]
    texts = (each.value for args in given for each in args if isinstance(each, ast.Constant))
    is_plain = all(len(args) < 2 for args in given)
    return {squeezed(word) for text in texts if isinstance(text, str) and is_plain for word in text.split()}


def _is_anothers(session: Session, block: Passage) -> bool:
    """Whether it shows what another library does."""
    own, used = (syntax.imports(code, block.javascript) for code in (session.first.code, block.code))
    return bool(own and used) and not {*own} & {*used}


def _is_output(log: Passage) -> bool:
    """Forms have fields for versions, and one for an error that is often filled with "None"."""
    around = f"{log.lead[-40:]} {log.section if not log.lead else ''}"
    is_set_up = has_any(
        around, "version", "install", "environment", "system", "requirement", "docker", "config"
    )
    is_empty = log.text.lower().strip(" .\n").startswith(("n/a", "no ", "there is no")) or (
        log.text.strip() == "None" and has_any(log.lead, "error", "log")
    )
    is_list = has_any(
        log.text[:80], "version info", "installed versions", "__version__", "system:", "diff --git"
    )
    is_asked = has_any(log.lead, "output", "get", "print") and not has_any(
        log.lead, "versions", "collect_env"
    )
    return not (log.file_name or is_empty or is_list) and (not is_set_up or is_asked)


def _named_by(session: Session, clause: str) -> list[int]:
    """The call that these words name, as in "`f(x)` gives"."""
    calls = {squeezed("".join(groups)) for groups in words.CODE.findall(clause)}
    entries = enumerate(session.entries if calls else ())
    return [place for place, each in entries if each.has_a_value and squeezed(each.text) in calls][-1:]


def _in_prose(session: Session, prose: Passage, number: int) -> Iterator[Quotation]:
    places = tuple(session.block_before(number))
    printing = (session.entries[place].node for place in places if session.entries[place].prints)
    printed = (node for each in printing if each for node in ast.walk(each))
    texts = (node.value for node in printed if isinstance(node, ast.Constant) and isinstance(node.value, str))
    if prose.text.startswith(tuple(text for text in texts if text.rstrip()[3:][-1:] in (":", "="))):
        yield Quotation(prose.text, places, prose.stance, "log")
    else:
        yield from _in_words(session, prose.text[:5000], Quotation("", places, prose.stance, "sentence"))


def _in_words(session: Session, text: str, around: Quotation) -> Iterator[Quotation]:
    """As in "I get 13 instead of 14", or "`f(2)` should be 14"."""
    for sentence in words.sentences(text):
        for clause in words.clauses(sentence):
            is_wish = has_any(clause, "expect", "should", "must", "ought", "supposed")
            is_aside = has_any(
                clause, "correctly", "as expected", "if i ", "if you ", "if we ", "used to", "previously"
            )
            for found in _VALUE.finditer(clause):
                value = (found["ticked"] or found["quoted"] or found["bare"]).strip()
                is_replaced = clause[found.end() :].lstrip(", ").startswith(("instead of", "rather than"))
                is_right = found["right"] or (found["other"] and not is_wish)
                is_wrong = found["wrong"] or found["other"] or (is_replaced and not is_wish)
                if _is_code(value, session) or not (is_right or is_wrong):
                    continue
                if is_right or not (is_aside or words.ANOTHER_WAY.search(clause)):
                    is_right = is_right or (
                        around.stance == "right" and not has_any(clause, "but", "however")
                    )
                    places = tuple(_named_by(session, sentence.partition(found[0])[0])) or around.places
                    yield replace(around, text=value, places=places, stance="right" if is_right else "wrong")


def _is_code(value: str, session: Session) -> bool:
    """A span that names a part of the script, or an error, is no output."""
    name = value.partition("(")[0]
    is_printed = has_any(name, "array", "tensor", "int", "float", "nan", "inf", "true", "false", "none")
    is_used = name.replace(".", "_").isidentifier() and {*words_in(name)} <= session.words
    return (is_used and not is_printed) or any(each in value for each in ("Error", "Warning", "Exception"))


_READERS = {"code": _in_code, "log": _in_log, "prose": _in_prose}
