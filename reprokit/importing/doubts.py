"""Why a real bug may not show in the imported case. With any of these, no run says "Not reproduced"."""

import ast
import re
from collections.abc import Iterator

from reprokit.importing import syntax
from reprokit.importing.calls import squeezed
from reprokit.importing.lines import PROMPT, SHELL_LINE, is_code
from reprokit.importing.passages import Passage, prose_of, sentences
from reprokit.importing.releases import clauses, says_it_is_bad
from reprokit.importing.repairs import ADDED, Repair
from reprokit.importing.script import Script

_CALL = re.compile(r"`([A-Za-z_][\w.]*(?: = [\w.]+)?\([^`\n]*\))`|(?<![\w`.])(\w+(?:\.\w+)+\([^()\n]+\))")
_STEP = re.compile(
    r"(?m)^\s*(?:\$ |!)?(?:touch|mkdir|echo|export|ulimit|wget|curl|git|cp|mv|chmod|[A-Z_]{4,}=\S+ python3?) "
)
_OTHER_SYSTEM = re.compile(
    r"\bwindows\b|\bwin ?1[01]\b|\bwin32\b|\bmac ?os|\bos ?x\b|\bmac(?:book)?\b|\bdarwin\b|apple silicon"
    r"|\bm[1-4] (?:pro|max|chip|mac)"
    r"|\bandroid\b|\bios\b|raspberry|jetson|aarch64|\barm(?:64|v\d)|ppc64|s390x|32.bit (?:python|system"
    r"|build)|(?<!GPU/)\btpu\b|\b[a-z]:\\users|(?-i:/Users/)",
    re.IGNORECASE,
)
_NOW_AND_THEN = re.compile(
    r"\b(?:sometimes|occasional|intermittent|randomly|flaky|sporadic|rarely|non.?deterministic|not always"
    r"|race condition"
    r"|every (?:few|other)|\d+ (?:out )?of \d+ (?:runs|times))",
    re.IGNORECASE,
)
_EDITED = re.compile(
    r"\b(?:un-?comment|comment(?:ing|ed)? out|(?:second|2nd) (?:run|time)|run (?:it )?(?:twice|again))", re.I
)
_TAKES_LONG = re.compile(
    r"\b(?:after|over|takes?) (?:[\w~]+ ){0,4}(?:hours?|days?|weeks?)\b|overnight", re.IGNORECASE
)
_ANOTHER_BUILD = re.compile(
    r"\bonly\b[^.\n]{0,60}\b(?:conda|mkl|from source|musl|alpine|pypy)\b", re.IGNORECASE
)
_OF_THE_CODE = re.compile(r"(?i)\s*(?:the (?:\w+ )?above|this)(?: code| script| snippet| example| one)? ")


def find_doubts(title: str, passages: list[Passage], script: Script, text: str) -> list[str]:
    words = f"{title}\n{prose_of(passages)}"
    found = [*script.doubts, *_left_out(passages, script)]
    if Repair.LOST_TIMEIT in script.repairs:
        found.append("`%timeit` ran its code many times, and the script runs it once")
    if _EDITED.search(f"{words}\n{script.code}"):
        found.append("the report speaks of editing or repeating the script, and it ran once as it stands")
    if _is_said_to_work(passages, script):
        found.append("the report says that this code works as it stands")
    if _TAKES_LONG.search(words):
        found.append("the report says that it takes hours to show")
    if _ANOTHER_BUILD.search(words):
        found.append("the report blames a particular build of the library")
    if _hides_errors(script.code):
        found.append("the script catches every error, so another may have stopped it")
    if system := _OTHER_SYSTEM.search(text):
        named = "another system" if re.search(r"[/\\]", system[0]) else system[0]
        found.append(f"the report names {named}, which this did not run on")
    if _NOW_AND_THEN.search(words):
        found.append("the report says that it does not happen every time")
    if re.search(r"(?i)\b(?:on|with|using) (?:an? |the |my )?(?:gpu|cuda)\b", words):
        found.append("the report speaks of a GPU")
    return list(dict.fromkeys(found))


def _left_out(passages: list[Passage], script: Script) -> Iterator[str]:
    ran = squeezed(script.with_modules)
    for passage in passages:
        steps = (
            step for line in passage.text.split("\n") if _STEP.search(line) for step in line.split(" && ")
        )
        if any(not any(done in step for done in script.followed) for step in steps):
            yield "the report's shell commands were not run"
        if passage.kind == "code":
            lines = (PROMPT.sub("", line).partition("#")[0] for line in passage.text.split("\n"))
            is_session = bool(PROMPT.search(passage.text))
            typed = (line for line in lines if is_code(line) and not SHELL_LINE.match(line))
            if any(
                squeezed(line) not in ran and (not is_session or "." in line.partition("(")[0])
                for line in typed
            ):
                yield "part of the report's code is not in the script"
        elif passage.kind == "prose":
            calls = ("".join(groups) for groups in _CALL.findall(passage.text))
            if call := next(
                (each for each in calls if "version" not in each and _is_absent(each, ran)), None
            ):
                yield f"the script does not make the call `{call[:80]}`, which the report names"
        else:
            own = re.findall(
                r'File "(?![^"]*(?:-packages|[\\/][Ll]ib[\\/]))[^"<]*", line \d+.*\n\s+(\S.*)', passage.text
            )
            if any(squeezed(line) not in ran and not line.startswith("File ") for line in own):
                yield "the report's traceback has a line that is not in the script"
    if not script.javascript and (idle := _never_called(script.code)):
        yield f"the script never calls `{idle[:80]}`"


def _is_said_to_work(passages: list[Passage], script: Script) -> bool:
    """By the words right before or after the last block that ran, unless they speak of a release or a device."""
    ran = squeezed(script.code)
    places = [n for n, each in enumerate(passages) if each.kind == "code" and squeezed(each.text) in ran]
    if not places or script.code.rstrip().endswith(ADDED):
        return False
    after = clauses(prose_of(passages[places[-1] + 1 :][:1]))[0]
    said = [sentences(passages[places[-1]].lead)[-1], after if _OF_THE_CODE.match(after) else ""]
    return any(
        says_it_is_bad(each) is False
        and not re.search(r"(?i)\d\.\d|\bnot\b.*reproduc|used to|\bbut\b|\b[cg]pu\b", each)
        for each in said
    )


def _hides_errors(code: str) -> bool:
    """A handler that prints the word "Error" or a traceback leaves a trace, which a trial then finds."""
    return any(
        isinstance(node, ast.ExceptHandler)
        and (node.type is None or ast.unparse(node.type).endswith("Exception"))
        and not re.search(r"Error ?:|traceback|\braise\b", ast.unparse(node))
        for node in ast.walk(syntax.parse(code))
    )


def _is_absent(call: str, ran: str) -> bool:
    """`np.sum()` only names a function, and so may stand for any call of it."""
    return (squeezed(call.rpartition(".")[2][:-1]) if call.endswith("()") else squeezed(call)) not in ran


def _never_called(code: str) -> str | None:
    defined = (
        node.name for node in syntax.parse(code).body if isinstance(node, ast.FunctionDef | ast.ClassDef)
    )
    words = re.findall(r"\w+", code)
    return next((name for name in defined if words.count(name) == 1), None)
