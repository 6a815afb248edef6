"""The bug that a report is about, as a signature."""

import re
from dataclasses import dataclass, field, replace
from typing import Any

from reprokit.analysis.tracebacks import Quoted
from reprokit.cases.lines import squeezed
from reprokit.importing.code import syntax
from reprokit.importing.code.habits import habits_of
from reprokit.importing.code.lines import has_any, is_code, without_comments
from reprokit.importing.report import words
from reprokit.importing.report.contents import Contents
from reprokit.importing.report.passages import Passage, prose_of
from reprokit.importing.report.quotations import find_values
from reprokit.importing.report.releases import Mentions, good_and_bad
from reprokit.importing.report.script import Script
from reprokit.importing.report.session import Session, SessionEntry
from reprokit.importing.report.symptoms import Symptom, is_plainly_memory
from reprokit.importing.rules import errors, leaks, speeds
from reprokit.importing.rules.readings import Claims, Reading
from reprokit.runs.evidence import BugKind

_HANGS = re.compile(
    r"\bhang(?:s|ing)?\b|\bhung\b|\bfreez(?:es|ing)\b(?! (?:the|a|my|layer|weight|graph))|\bfroze\b"
    r"|dead.?lock|(?<!loss )(?<!loss is )(?<!accuracy )(?<!accuracy is )"
    r"\bstuck\b(?! (?:with|on this|at (?:nan|zero|the same|-?\d*\.\d)))"
    r"|(?:never|not|n't) (?:ends|returns\b(?! \w)|finish|terminat|exits?\b|completes?\b)|(?:infinite|endless) loop"
    r"|(?:blocks?|runs?|waits?|loops?|spins?)\w* (?:\w+ )?(?:forever|indefinitely)"
    r"|\b(?:have|had|need) to (?:manually |force )?kill\b|ctrl.c (?:does(?: not|n't| nothing)|has no)",
    re.IGNORECASE,
)
_SLOW = re.compile(
    r"\bslow(?:er|s|ly|down|ness)?\b|(?:performance|speed) (?:regression|drop|degrad)|\b(?:times"
    r"|x) (?:as long|longer|faster)"
    r"|\btakes? (?:much |far |way |a lot )?(?:longer|too long)|^PERF\b",
    re.IGNORECASE,
)
_WRONG = re.compile(r"(?i)wrong|incorrect|inaccura|\bnan\b(?!.*(?<!\bor) (?:raises|throws)\b)")
"""Before "raises", a NaN is the input."""
_COUNTS_REFERENCES = ("getrefcount", "gettotalrefcount", "get_objects", "weakref.", "__del__")


@dataclass
class Complaint:
    kind: BugKind | None
    signature: dict[str, Any] = field(default_factory=dict)
    error: Quoted | None = None
    releases: speeds.SlowAndFast | None = None
    doubts: list[str] = field(default_factory=list)
    question: str | None = None
    guess: str | None = None
    script: Script | None = None
    """Where the bug is tied to statements: the script that has them. The signature's line is one of its own."""
    claims: Claims | None = None


def find_complaint(contents: Contents, symptom: Symptom, script: Script, library: str | None) -> Complaint:
    """The likeliest reading. If it could as well be about wrong output, a quiet trial does not clear it."""
    contents = replace(contents, passages=_with_former_marked(contents, library))
    session = Session(contents.passages, script)
    claims = Claims(session, contents, habits_of(library), find_values(contents, session))
    complaint = _likeliest(claims, symptom, script, library)
    is_pasted = complaint.error and complaint.error.frames
    may_be_output = _WRONG.search(contents.title) or 0 < len(claims.wrong) < len(claims.values)
    if complaint.kind in ("error", "hang", "slowdown") and may_be_output and not is_pasted:
        complaint.doubts.append("the report also speaks of a wrong result, which was not looked for")
    signature = complaint.signature
    if complaint.kind in ("error", "output", None) and not script.javascript and "warning" not in signature:
        claims.error = claims.error or ({"error": signature["error"]} if "error" in signature else {})
        complaint.claims = claims
    return complaint


def _with_former_marked(contents: Contents, library: str | None) -> list[Passage]:
    """Marks what is led as an old release's, and the logs that the next sentence calls right."""
    passages, former = contents.passages, _of_older_releases(contents, library) if library else set()
    for number, each in enumerate(passages):
        after = prose_of(passages[number + 1 : number + 2])
        if each.kind == "log" and (
            words.FORMERLY.search(words.last_clause(each.lead)) or words.CALLS_IT_RIGHT.match(after)
        ):
            former.add(number)
    return [replace(each, is_former=number in former) for number, each in enumerate(passages)]


def _of_older_releases(contents: Contents, library: str) -> set[int]:
    """What is shown for a release before the one that the report blames, or shows too, is how it used to be."""
    mentions = Mentions(library, library)
    led = {
        number: named[0]["number"]
        for number, each in enumerate(contents.passages)
        if (each.kind == "log" or each.shown)
        and each.lead.lower().startswith(("in ", "on ", "with ", "using "))
        if len(named := mentions.in_text(each.lead)) == 1 and not each.stance
    }
    bad = good_and_bad(contents, library, next(iter(led.values()))).bad if led else []
    order = {each: tuple(map(int, each.split("."))) for each in [*bad, *led.values()]}
    return {number for number, each in led.items() if each not in bad and order[each] < max(order.values())}


def _likeliest(claims: Claims, symptom: Symptom, script: Script, library: str | None) -> Complaint:
    """The title says what the report is about. After it, what is pasted counts for more than what is said."""
    contents = claims.contents
    title, passages, prose = contents.title, contents.passages, contents.prose
    error, place = errors.quoted_error(passages) or (None, 0)
    is_other = error and not has_any(error.text, "memory", "exhausted", "allocat", "oom ", "bad_alloc")
    is_other = is_other or any(each.search(title) for each in (_HANGS, _SLOW, _WRONG))
    if "getrefcount" in script.code and errors.has_assertion(script.code):
        return Complaint("error", {"error": "AssertionError"})  # a leaked reference may hold no memory
    quoted = error.text if error else errors.unwanted_warning(contents)
    if leak := leaks.leak_signature(title, prose, script.code, quoted or ""):
        return Complaint("memory", leak)
    if symptom.kind == "memory" and (is_plainly_memory(title, prose) or not is_other):
        if not has_any(script.code, *_COUNTS_REFERENCES):
            return Complaint("memory", doubts=leaks.why_flat_memory_proves_nothing(title, prose, script.code))
        if claims.wrong and (_is_stated(claims) or not syntax.has_loop(script.code)):
            return _output(claims)
        return Complaint(
            "memory", doubts=["the script follows references, which can leak and hold no memory"]
        )
    if (hang := _HANGS.search(title)) and not (error and hang[0].lower() in error.text.lower()):
        return _hang(claims)
    if _SLOW.search(title) and not symptom.signal:
        return _slowdown(contents, script, library)
    if symptom.signal:
        check = symptom.message if (symptom.message or "").startswith("Check failed") else None
        signal = "SIGABRT" if check else symptom.signal
        return Complaint("crash", {"outcome": "crashed", "signal": signal, "check": check})
    caught = None if script.javascript else errors.caught_error(contents, script.code)
    if error and not (caught and not error.frames and error.type in ("Error", "Exception")):
        # The error may be the right behaviour, shown beside a call that lacks it.
        is_pythons = all(frame.function == "<module>" for frame in error.frames)
        later = (each for each in passages[place + 1 :] if each.shown and words.COMPLAINS.search(each.lead))
        is_lacking = errors.SILENCE.search(title) or (passages[place].shown and any(later))
        if claims.wrong and is_pythons and is_lacking:
            return _output(claims)
        claims.error = errors.signature_of_error(error, script.code)
        claims.error_lines = errors.lines_that_raise(claims.session, error, place)
        if error.type == "AssertionError" and any(
            claims.session.entries[each].asserts for each in claims.error_lines
        ):
            claims.error = {"error": error.type}  # its message is the script's own
        untied = Complaint("error", claims.error)
        if error.frames and not script.javascript:
            untied.doubts.append("the report's traceback shows no statement of the script")
        return replace(_read(claims.of_error()) or untied, error=error)
    if caught:
        return Complaint("error", {"error": caught})
    if _HANGS.search(prose):
        return _hang(claims)
    return _from_weaker_signs(claims, symptom, script) or (
        _slowdown(contents, script, library) if _SLOW.search(prose) else _output(claims)
    )


def _is_stated(claims: Claims) -> bool:
    """Whether the report's words call a value wrong or right. Otherwise there is only a log."""
    return any(each.stance == "right" or each.source == "sentence" for each in claims.values)


def _read(reading: Reading | None) -> Complaint | None:
    if not reading or reading.needs_control:
        return None
    return Complaint(reading.kind, reading.signature, script=reading.script)


def _hang(claims: Claims) -> Complaint:
    """At the one statement that the sentences on the hang name, or whose comment says so."""
    session, said = claims.session, [claims.contents.title, *words.clauses(claims.contents.prose)]
    calls = {"".join(groups) for each in filter(_HANGS.search, said) for groups in words.CODE.findall(each)}
    places = [
        place
        for place, entry in enumerate(session.entries)
        if entry.is_in_a_block and entry.is_simple and entry.text in session.first.code
        if _HANGS.search(entry.remark) or any("(" in call and call in entry.text for call in calls)
    ]
    if len(places) != 1:
        return Complaint("hang", {"hangs": True})
    return Complaint("hang", {"hangs": True, "line": _line_of(session, session.entries[places[0]])})


def _warning(session: Session, warning: str) -> Complaint:
    """At the statement that stands below it. Or where a comment allows one to warn, at the last of the others."""
    own = [each for each in session.entries if each.is_simple and each.text in session.first.code]
    logs = (each.text.partition(warning)[2] for each in session.passages)
    below = {squeezed(without_comments(line)) for each in logs for line in each.split("\n")[1:2]}
    if shown := [each for each in own if squeezed(without_comments(each.text)) in below]:
        return Complaint("output", {"warning": warning, "line": _line_of(session, shown[0])})
    is_allowed = any(
        each.stance == "right" and not words.UNREAL.search(each.remark) and has_any(each.remark, "warn")
        for each in own
    )
    blamed = [each for each in own if each.stance == "wrong" or (not each.stance and each.remark)]
    blamed = blamed or [each for each in own if each.stance != "right"]
    line = {"line": _line_of(session, blamed[-1])} if is_allowed and blamed else {}
    return Complaint("output", {"warning": warning, **line})


def _line_of(session: Session, entry: SessionEntry) -> int:
    return session.first.code.rpartition(entry.text)[0].count("\n") + 1


def _from_weaker_signs(claims: Claims, symptom: Symptom, script: Script) -> Complaint | None:
    contents, got = claims.contents, claims.wrong
    title, said = contents.title, contents.said
    warning = errors.unwanted_warning(contents)
    if warning and not (_is_stated(claims) and got and "warn" not in title.lower()):
        return _warning(claims.session, warning)
    if not got and (silent := _read(claims.of_silence(errors.missing_error(said)))):
        return silent
    if named := errors.logged_error(contents.passages) or errors.named_error(contents, script.code):
        return Complaint("error", {"error": named})
    if "panic" in title.lower() and not got:
        return Complaint("error", {"error": "PanicException"})
    says_it_fails = has_any(said, "assert", "test fails", "check fails", "tests fail", "test below fails")
    if errors.has_assertion(script.code) and (says_it_fails or not (got or _SLOW.search(said))):
        doubts = [] if says_it_fails else ["the report does not say that the script's assertion fails"]
        return Complaint("error", {"error": "AssertionError"}, doubts=doubts)
    if _is_stated(claims) and got:
        return _output(claims)
    return Complaint("crash", {"outcome": "crashed"}) if symptom.kind == "crash" else None


def _output(claims: Claims) -> Complaint:
    question = "What does the script print or raise for you, and what did you expect?"
    complaint = _read(claims.of_output()) or Complaint(None, question=question)
    if complaint.kind and not claims.wrong and claims.values[0].source in ("prompt", "log"):
        complaint.doubts.append("the report shows only output that it calls right")
    return complaint


def _slowdown(contents: Contents, script: Script, library: str | None) -> Complaint:
    lines = (line for passage in contents.passages for line in passage.text.split("\n"))
    text = "\n".join([contents.title, *(line for line in lines if not is_code(line))])
    named = speeds.slow_and_fast(text, library, contents.versions)
    releases = named or speeds.series_before(text, library, contents.versions)
    question = None if named else "With which release, or which change to the script, is it fast?"
    if releases is None:
        return Complaint("slowdown", {"min_slowdown": 1.2}, question=question)
    speeds.restore_timeit(script, contents.passages)
    baseline = f"{releases.name}=={releases.fast}"
    complaint = Complaint("slowdown", {"slower_than": baseline}, releases=releases, question=question)
    if not named:
        complaint.guess = f"The report names no fast release, so the case is timed against `{baseline}`."
        complaint.doubts.append("the report does not say which release is fast")
    timers = sum(map(script.code.count, ("Timer(", "timeit(", "repeat("))) * ("timeit" in script.code)
    if timers > 1:
        complaint.doubts.append("the script times several statements, and this compared their sum")
    elif not timers and has_any(script.code, "time()", "perf_counter", "monotonic(", ".now("):
        complaint.doubts.append("the script times a part of itself, and this timed all of it")
    return complaint
