"""What a script does by itself that may fake a bug or hide one, as far as its text shows."""

import ast
import re
from collections.abc import Iterator, Sequence

from reprokit.analysis.variables import last_name
from reprokit.runs.transcript import Habit

_HABITS: dict[Habit, str] = {
    "crashes": r"\b(?:os|process)\.kill|(?<![\w.])kill\(|\babort\(|raise_signal|pthread_kill|faulthandler\._"
    r"|string_at|memset|memmove|from_address",
    "sets-alarm": r"\balarm\(|setitimer",
    "hides-errors": r"[rR]aises\w*\([^()\n]*, *(?!match|msg|[ \w]*=)|\bcatch\b *[({]|return_exceptions"
    r"|(?:apply|map)_async|(?:except|unraisable)hook|exception_handler",
    "hides-warnings": r"record=True|\.warns\(|assertWarns|filter\w*\((?:action=)?'(?:ignore|error)|'ignore'\)"
    r"|showwarning|captureWarnings|seterr|errstate|(?:suppress|disable|ignore)_warnings|PYTHONWARNINGS",
    "hides-output": r"redirect_stderr|sys\.stderr =|dup2|capture_output|getoutput|\b(?:PIPE|DEVNULL)\b|\bstderr=|2>"
    r"|logging\.disable|setLevel|NullHandler|FileHandler|basicConfig\(.*(?:filename|ERROR|CRITICAL)",
    "writes-unseen": r"os\.(?:write|system|fdopen)|\.buffer\b|/dev/std|__std(?:out|err)__|printf|['\"]echo\b|writeSync",
    "runs-text": r"(?<![\w.])(?:exec|eval|compile|FunctionType)\b|'-c'",
}
_WAITS = re.compile(
    r"join|acquire|select|wait\w*|result|get|alarm|timeout|settimeout|poll|Timer|dump_traceback_later|\w+_after"
)


def habits_in(code: str) -> list[Habit]:
    return [name for name, pattern in _HABITS.items() if re.search(pattern, code)]


def time_limits(trees: Sequence[ast.Module], code: str) -> Iterator[float]:
    """The time limits of its waits. One that is no plain number is taken for short."""
    watches = re.search(r"is_alive|daemon|\.done\(|\.poll\(|\.terminate\(", code)
    for call in (node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Call)):
        name = last_name(call)
        limits = [each.value for each in call.keywords if each.arg == "timeout"]
        if _WAITS.fullmatch(name) or (watches and name == "sleep"):
            given = [each for each in call.args if _seconds(each) or "timeout" in last_name(each).lower()]
            limits += given[: name != "get"]
        yield from (_seconds(each) for each in limits if ast.unparse(each) != "None")


def _seconds(node: ast.AST) -> float:
    value = node.value if isinstance(node, ast.Constant) else None
    return value if isinstance(value, int | float) and not isinstance(value, bool) else 0
