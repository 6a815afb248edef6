"""Why a real bug may not show in the imported case. With any of these, no run says "Not reproduced"."""

import ast
import re
from collections.abc import Iterator

from reprokit.analysis.tracebacks import exceptions_in
from reprokit.cases.lines import squeezed
from reprokit.importing.code import syntax
from reprokit.importing.code.lines import has_any, is_code, without_comments, words_in
from reprokit.importing.code.repairs import ADDED, Repair
from reprokit.importing.report import words
from reprokit.importing.report.contents import Contents
from reprokit.importing.report.passages import Passage, prose_of
from reprokit.importing.report.releases import clauses, says_it_is_bad
from reprokit.importing.report.script import Script

_STEP = re.compile(
    r"^\s*(?:\$ |!)?(?:touch|mkdir|echo|export|ulimit|wget|curl|git|cp|mv|chmod|[A-Z_]{4,}=\S+ python3?) "
)
_OTHER_SYSTEM = re.compile(
    r"\bwindows\b|\bwin ?1[01]\b|\bwin32\b|\bmac ?os|\bos ?x\b|\bmac(?:book)?\b|\bdarwin\b|apple silicon"
    r"|\bm[1-4] (?:pro|max|chip|mac)|\bandroid\b|\bios\b|raspberry|jetson|aarch64|\barm(?:64|v\d)|ppc64|s390x"
    r"|32.bit (?:python|system|build)|(?<!GPU/)\btpu\b|\b[a-z]:\\users|(?-i:/Users/)"
    r"|\b(?:chrome|chromium|firefox|safari|webgl|webgpu|pyodide|jupyterlite|pypy|deno|react.native)\b"
    r"|\bbrowser\b(?! v)|\b(?:qt|tk|gtk|wx)\d?agg\b",
    re.IGNORECASE,
)
_SAID = re.compile(
    r"\b(?:(?P<rare>sometimes|occasional|intermittent|randomly|flaky|sporadic|rarely|non.?deterministic|not always"
    r"|race condition|every (?:few|other)|\d+ (?:out )?of \d+ (?:runs|times))"
    r"|(?P<long>(?:after|over|takes?) (?:[\w~]+ ){0,4}(?:hours?|days?|weeks?)\b|overnight)"
    r"|(?P<build>only\b[^.\n]{0,60}\b(?:conda|mkl|from source|musl|alpine)\b)"
    r"|(?P<hand>mouse|hover|click(?:ing| on)|drag(?:ging)?\b|zoom(?:ing)? (?:in|out)|resiz\w+ the window)"
    r"|(?P<gpu>(?:on|with|using) (?:an? |the |my )?(?:gpu|cuda)\b))",
    re.IGNORECASE,
)
_MEANS = {
    "rare": "the report says that it does not happen every time",
    "long": "the report says that it takes hours to show",
    "build": "the report blames a particular build of the library",
    "hand": "the report speaks of using the mouse",
    "gpu": "the report speaks of a GPU",
}
_EDITS = re.compile(
    r"(?i)un-?comment|comment(?:ing|ed)? out|(?:second|2nd) (?:run|time)|run (?:it )?(?:twice|again)"
)


def other_doubts(contents: Contents) -> list[str]:
    """Those that hold whatever the script is."""
    found = [_MEANS[each.lastgroup or ""] for each in _SAID.finditer(contents.said)]
    if system := _OTHER_SYSTEM.search(contents.text):
        named = "another system" if has_any(system[0], "/", "\\") else system[0]
        found.append(f"the report names {named}, which this did not run on")
    return found


def doubts_of_code(contents: Contents, script: Script) -> Iterator[str]:
    yield from script.doubts
    yield from _left_out(contents.passages, script)
    tree, used = syntax.parse("" if script.javascript else script.code), words_in(script.code)
    for name in [each for each in re.findall(r"(\w+)=[^=\s]", contents.title) if each not in used][:1]:
        yield f"the script does not set `{name[:80]}`, as the title does"
    defined = (node.name for node in tree.body if isinstance(node, ast.FunctionDef | ast.ClassDef))
    for name in [each for each in defined if used.count(each) == 1][:1]:
        yield f"the script never calls `{name[:80]}`"
    if Repair.LOST_TIMEIT in script.repairs:
        yield "`%timeit` ran its code many times, and the script runs it once"
    if _EDITS.search(f"{contents.said}\n{script.code}"):
        yield "the report speaks of editing or repeating the script, and it ran once as it stands"
    if _is_said_to_work(contents.passages, script):
        yield "the report says that this code works as it stands"
    if any(_hides_errors(node) for node in ast.walk(tree) if isinstance(node, ast.ExceptHandler)):
        yield "the script catches every error, so another may have stopped it"


def _left_out(passages: list[Passage], script: Script) -> Iterator[str]:
    ran = squeezed(script.with_modules)
    for passage in passages:
        steps = (
            step for line in passage.text.split("\n") if _STEP.search(line) for step in line.split(" && ")
        )
        if any(not any(done in step for done in script.followed) for step in steps):
            yield "the report's shell commands were not run"
        typed = filter(is_code, without_comments(passage.code, passage.javascript).split("\n"))
        if any(squeezed(line) not in ran for line in typed):
            yield "part of the report's code is not in the script"
        spans = words.CODE.findall(passage.text) if passage.kind == "prose" else []
        calls = (span or call * ("." in call.partition("(")[0]) for span, call in spans)
        if call := next((each for each in calls if _is_absent(each, ran)), None):
            yield f"the script does not make the call `{call[:80]}`, which the report names"
        frames = (frame for error in exceptions_in(passage.text) for frame in error.frames)
        own = (
            each for each in frames if not has_any(each.file.replace("\\", "/"), "-packages", "/lib/", "<")
        )
        if passage.kind == "log" and any(squeezed(frame.source or "") not in ran for frame in own):
            yield "the report's traceback has a line that is not in the script"


def _is_absent(call: str, ran: str) -> bool:
    """`np.sum()` only names a function, and so may stand for any call of it."""
    is_a_call = call.endswith(")") and call[0].isidentifier() and is_code(call) and "version" not in call
    return is_a_call and squeezed(call.rpartition(".")[2][:-1] if call.endswith("()") else call) not in ran


def _is_said_to_work(passages: list[Passage], script: Script) -> bool:
    """By the words right before or after the last block that ran, unless they speak of a release or a device."""
    ran = squeezed(script.code)
    places = [n for n, each in enumerate(passages) if each.kind == "code" and squeezed(each.text) in ran]
    if not places or script.code.rstrip().endswith(ADDED):
        return False
    after = clauses(prose_of(passages[places[-1] + 1 :][:1]))[0].strip()
    is_of_the_code = after.lower().startswith("this ") or "above" in after.split()[:3]
    return any(
        says_it_is_bad(each) is False
        and not (words.NUMBERED.search(each) or has_any(each, "reproduc", "used to", "but ", "cpu", "gpu"))
        for each in (words.sentences(passages[places[-1]].lead)[-1], after * is_of_the_code)
    )


def _hides_errors(handler: ast.ExceptHandler) -> bool:
    """A handler that prints the word "Error" or a traceback leaves a trace, which a trial then finds."""
    is_wide = not handler.type or ast.unparse(handler.type).endswith("Exception")
    return is_wide and not re.search(r"Error ?:|traceback|raise", ast.unparse(handler))
