"""The bug that a report is about, as a signature."""

import re
from dataclasses import dataclass, field
from typing import Any

from reprokit.analysis.tracebacks import Quoted
from reprokit.importing import errors, leaks, outputs, silences, speeds
from reprokit.importing.lines import is_code
from reprokit.importing.passages import Passage, prose_of
from reprokit.importing.script import Script
from reprokit.importing.symptoms import Symptom, is_plainly_memory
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
_WRONG = re.compile(
    r"\bwrong|incorrect|inaccura|inconsisten|unexpected (?:result|output|value)|mismatch|\bnan\b", re.I
)
_NOT_RAISED = re.compile(
    r"(?:\bnot|n't|\bno|without|should) (?:\w+ ){0,2}(?:rais|throw|error|exception)|silently", re.I
)
_COUNTS_REFERENCES = re.compile(r"getrefcount|gettotalrefcount|get_objects|weakref\.|__del__")
_ABOUT_MEMORY = re.compile(r"memory|resource ?exhausted\w*\W*$|allocat|\boom\b|bad_alloc", re.IGNORECASE)


@dataclass
class Complaint:
    kind: BugKind | None
    signature: dict[str, Any] = field(default_factory=dict)
    error: Quoted | None = None
    releases: speeds.Releases | None = None
    doubts: list[str] = field(default_factory=list)
    question: str | None = None
    guess: str | None = None


def find_complaint(
    title: str,
    passages: list[Passage],
    symptom: Symptom,
    script: Script,
    library: str | None,
    stated: dict[str, str],
) -> Complaint:
    """The likeliest reading. If it could as well be about wrong output, a quiet trial does not clear it."""
    found = outputs.find_outputs(title, passages, script)
    complaint = _likeliest(title, passages, symptom, script, library, stated, found)
    if complaint.kind in ("error", "crash"):
        outputs.echo_a_session(script, passages)
    is_pasted = complaint.error and complaint.error.frames
    # Before "raises", a NaN is the input.
    speaks_of_a_result = re.search(
        r"(?i)wrong|incorrect|inaccura|\bnan\b(?!.*(?<!\bor) (?:raises|throws)\b)", title
    )
    may_be_output = speaks_of_a_result or (found.got and found.expected)
    if complaint.kind in ("error", "hang", "slowdown") and may_be_output and not is_pasted:
        complaint.doubts.append("the report also speaks of a wrong result, which was not looked for")
    return complaint


def _likeliest(
    title: str,
    passages: list[Passage],
    symptom: Symptom,
    script: Script,
    library: str | None,
    stated: dict[str, str],
    found: outputs.Outputs,
) -> Complaint:
    """The title says what the report is about. After it, what is pasted counts for more than what is said."""
    prose, error = prose_of(passages), errors.quoted_error(passages)
    is_other = error and not _ABOUT_MEMORY.search(error.text)
    is_other = is_other or any(words.search(title) for words in (_HANGS, _SLOW, _WRONG))
    if "getrefcount" in script.code and errors.has_assertion(script.code):
        return Complaint("error", {"error": "AssertionError"})  # a leaked reference may hold no memory
    quoted = error.text if error else errors.unwanted_warning(title, passages)
    if leak := leaks.leak_signature(title, prose, script.code, quoted or ""):
        return Complaint("memory", leak)
    if symptom.kind == "memory" and (is_plainly_memory(title, prose) or not is_other):
        if not _COUNTS_REFERENCES.search(script.code):
            return Complaint("memory", doubts=leaks.why_flat_memory_proves_nothing(title, prose, script.code))
        if found.got and (found.is_stated or not re.search(r"(?m)^\s*(?:for|while) ", script.code)):
            return _output(found, script, passages)
        return Complaint(
            "memory", doubts=["the script follows references, which can leak and hold no memory"]
        )
    if (hang := _HANGS.search(title)) and not (error and hang[0].lower() in error.text.lower()):
        return Complaint("hang", {"hangs": True})
    if _SLOW.search(title) and not symptom.signal:
        return _slowdown(title, passages, script, library, stated)
    if symptom.signal:
        check = symptom.message if (symptom.message or "").startswith("Check failed") else None
        signal = "SIGABRT" if check else symptom.signal
        return Complaint("crash", {"outcome": "crashed", "signal": signal, "check": check})
    caught = None if script.javascript else errors.caught_error(script.code, title, passages)
    if error and not (caught and not error.frames and error.type in ("Error", "Exception")):
        complaint = Complaint("error", errors.signature_of_error(error, script.code), error)
        # The error may be the right behaviour, shown beside a call that lacks it.
        if _NOT_RAISED.search(title) and found.got and not error.frames:
            return Complaint("output", {"output": found.got})
        return complaint
    if caught:
        return Complaint("error", {"error": caught})
    if _HANGS.search(prose):
        return Complaint("hang", {"hangs": True})
    return _from_weaker_signs(title, passages, symptom, script, found) or (
        _slowdown(title, passages, script, library, stated)
        if _SLOW.search(prose)
        else _output(found, script, passages)
    )


def _from_weaker_signs(
    title: str, passages: list[Passage], symptom: Symptom, script: Script, found: outputs.Outputs
) -> Complaint | None:
    words = f"{title}\n{prose_of(passages)}"
    warning = errors.unwanted_warning(title, passages)
    if warning and not (found.is_stated and found.got and "warn" not in title.lower()):
        return Complaint("output", {"warning": warning})
    if not found.got and silences.watch_for_silence(script, words):
        return Complaint("output", {"output": silences.NOT_RAISED, "expected_output": silences.RAISED})
    if logged := errors.rust_panic(passages) or errors.logged_status(passages):
        return Complaint("error", {"error": logged})
    if named := errors.named_error(title, passages, script.code):
        return Complaint("error", {"error": named})
    if re.search(r"(?i)\bpanic", title) and not found.got:
        return Complaint("error", {"error": "PanicException"})
    says_it_fails = re.search(r"(?i)\bassert|\b(?:test|check)s? (?:\w+ )?fails", words)
    if errors.has_assertion(script.code) and (says_it_fails or not (found.got or _SLOW.search(words))):
        doubts = [] if says_it_fails else ["the report does not say that the script's assertion fails"]
        return Complaint("error", {"error": "AssertionError"}, doubts=doubts)
    if found.is_stated and found.got:
        return _output(found, script, passages)
    if symptom.kind == "crash":
        return Complaint("crash", {"outcome": "crashed"})
    return None


def _output(found: outputs.Outputs, script: Script, passages: list[Passage]) -> Complaint:
    if not (found.got or found.expected):
        return Complaint(
            None, question="What does the script print or raise for you, and what did you expect?"
        )
    outputs.echo(script, passages, found.got or "")
    outputs.print_variables(script, found)
    return Complaint("output", {"output": found.got, "expected_output": found.expected})


def _slowdown(
    title: str, passages: list[Passage], script: Script, library: str | None, stated: dict[str, str]
) -> Complaint:
    lines = (line for passage in passages for line in passage.text.split("\n"))
    text = "\n".join([title, *(line for line in lines if not is_code(line))])
    named = speeds.slow_and_fast(text, library, stated)
    releases = named or speeds.series_before(text, library, stated)
    question = None if named else "With which release, or which change to the script, is it fast?"
    if releases is None:
        return Complaint("slowdown", {"min_slowdown": 1.2}, question=question)
    speeds.restore_timeit(script, passages)
    baseline = f"{releases.name}=={releases.fast}"
    complaint = Complaint("slowdown", {"slower_than": baseline}, releases=releases, question=question)
    if not named:
        complaint.guess = f"The report names no fast release, so the case is timed against `{baseline}`."
        complaint.doubts.append("the report does not say which release is fast")
    timers = len(re.findall(r"\b(?:Timer|timeit|repeat)\(", script.code)) if "timeit" in script.code else 0
    if timers > 1:
        complaint.doubts.append("the script times several statements, and this compared their sum")
    elif not timers and re.search(r"\btime\(\)|perf_counter|monotonic\(|\.now\(", script.code):
        complaint.doubts.append("the script times a part of itself, and this timed all of it")
    return complaint
