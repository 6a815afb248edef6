"""A report that the script raises no error where it should."""

import ast
import re
import textwrap

from reprokit.importing import syntax
from reprokit.importing.repairs import ADDED
from reprokit.importing.script import Script

NOT_RAISED, RAISED = "No error was raised.", "The expected error was raised."

_AN_ERROR = r"(?:an? )?(?:\w+ )?`?(?:\w+\.)*(?P<type>\w*(?:error|exception))"
_WISH = re.compile(
    rf"\b(?:should|must|ought to|supposed to|expect\w*(?: \w+)? to)(?: \w+ly| also)? (?:raise|throw)\b(?: {_AN_ERROR})?"
    rf"|\bexpect\w* (?=an? ){_AN_ERROR.replace('type', 'named')}"
    r"|\b(?P<missed>\w+Error)`? (?:not|should be) (?:raised|thrown)",
    re.IGNORECASE,
)
_SILENCE = re.compile(
    r"\b(?:does|did|is|was)(?: not|n't) (?:rais|throw)|\bnot (?:raised|thrown)"
    r"|\bno (?:error|exception)\b(?! message)|\bsilently\b"
    r"|\bwithout (?:(?:raising|throwing) )?(?:an |any )?(?:error|exception|complain)",
    re.IGNORECASE,
)


def watch_for_silence(script: Script, words: str) -> bool:
    """Where the report says so, make the script print whether its last statement raises."""
    wish = _WISH.search(words)
    if script.javascript or not wish or not _SILENCE.search(words) or syntax.syntax_error(script.code):
        return False
    tree = syntax.parse(script.code)
    if not tree.body or any(isinstance(node, ast.Try) for node in ast.walk(tree)) or "aises" in script.code:
        return False
    lines, last = script.code.rstrip("\n").split("\n"), tree.body[-1]
    statement = "\n".join(lines[last.lineno - 1 :])
    if last.col_offset or not isinstance(last, ast.Expr | ast.Assign) or re.search("'''|\"\"\"", statement):
        return False
    named = wish["type"] or wish["named"] or wish["missed"] or ""
    is_builtin = named[:1].isupper() and not syntax.names(named, False).undefined
    watched = (
        f"try:  {ADDED}\n{textwrap.indent(statement, '    ')}\n"
        f"except {named if is_builtin else 'Exception'} as error:  {ADDED}\n"
        f"    print({RAISED!r}, repr(error))\nelse:\n    print({NOT_RAISED!r})\n"
    )
    script.code = "\n".join([*lines[: last.lineno - 1], watched])
    script.repairs.append(
        "Made the script print whether its last statement raises, as the report says it should."
    )
    if not is_builtin:
        script.doubts.append("the report does not say which error is the right one")
    return True
