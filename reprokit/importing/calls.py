"""The call that shows the bug, where a report's script stops short of it."""

import ast
import re
from collections.abc import Iterator

from reprokit.importing import syntax
from reprokit.importing.passages import Passage, prose_of, sentences
from reprokit.importing.repairs import ADDED, complete
from reprokit.importing.script import Script
from reprokit.importing.statements import WORKS

_MOST_CALLS, _MOST_LOOKED_AT = 3, 12
_PASSES = 1000
_CODE = re.compile(r"`([^`\n]{3,300})`|(?<![\w`.])(\w+(?:\.\w+)*\((?:[^()\n`]|\([^()\n`]*\))+\))")
_GOES_WRONG = re.compile(
    r"\b(?:giv|gave|get|got|rais|throw|threw|fail|crash|seg|abort|hang|never|block|freez|error|exception|warn|break"
    r"|result|return|print|produc|yield|output|lead|caus|trigger|leak|grow|di(?:es|ed)\b|blow)|:\W*$",
    re.IGNORECASE,
)
_ANOTHER_WAY = re.compile(
    r"work.?around|\bfix|instead(?! of)|\bsolv|solution|alternativ|\bexpect|\bshould", re.I
)
_AGAIN = re.compile(r"in a loop|repeated|(?:each|every) (?:call|time)|many times|over and over", re.I)


def add_calls(script: Script, passages: list[Passage], is_memory: bool, shows_values: bool) -> None:
    """End the script with the calls that the report's sentences say go wrong, or else with its own function's."""
    if script.javascript or syntax.syntax_error(script.code):
        return
    has_loop = any(isinstance(node, ast.For | ast.While) for node in ast.walk(syntax.parse(script.code)))
    added = 0
    for call, sentence in [] if is_memory and has_loop else list(_named(passages, script))[:_MOST_LOOKED_AT]:
        if added == _MOST_CALLS or not _fits(call, script):
            continue
        is_value = shows_values and isinstance(syntax.parse(call).body[0], ast.Expr) and "print(" not in call
        line = f"print({call})" if is_value else call
        if is_memory and _AGAIN.search(sentence):
            line = f"for _ in range({_PASSES}):  {ADDED}\n    {call}"
        script.code, repairs = complete(f"{script.code}{line}  {ADDED}\n", False)
        script.repairs += [f"Added `{call}`, which the report gives in a sentence.", *repairs]
        added += 1
    if is_memory and not has_loop and not added and (repeated := _repeated_function(script.code, passages)):
        script.code += f"for _ in range({_PASSES}):  {ADDED}\n    {repeated}()  {ADDED}\n"
        script.repairs.append(
            f"Added a loop that calls `{repeated}`, which the report says leaks when repeated."
        )
    for name, call in _entry_points(script.code).items():
        script.code += f"{call}  {ADDED}\n"
        script.repairs.append(f"Added a call of `{name}`, which the code defines and never calls.")


def _repeated_function(code: str, passages: list[Passage]) -> str | None:
    """The script's own function, as in "calling `f` many times leaks"."""
    said = " ".join(filter(_AGAIN.search, sentences(prose_of(passages)[:20_000])))
    named = (
        node.name
        for node in syntax.parse(code).body
        if isinstance(node, ast.FunctionDef)
        and len(node.args.args) == len(node.args.defaults)
        and re.search(rf"`{node.name}`|\b{node.name}\(\)", said)
    )
    return next(named, None)


def _named(passages: list[Passage], script: Script) -> Iterator[tuple[str, str]]:
    ran = squeezed(script.with_modules)
    for passage in passages:
        for sentence in sentences(passage.text[:5000]) if passage.kind == "prose" else ():
            for clause in re.split(r"(?i)\b(?:but|while|whereas|however)\b", sentence):
                yield from ((call, sentence) for call in _going_wrong(clause) if squeezed(call) not in ran)


def _going_wrong(clause: str) -> list[str]:
    words = _CODE.sub(lambda found: "_" * len(found[0]), clause)
    verb = _GOES_WRONG.search(words)
    if not verb or WORKS.search(words) or _ANOTHER_WAY.search(words) or re.search(r"(?i)\bworks\b", words):
        return []
    # What follows the verb is the result, unless it is a condition: "it fails when I call ...".
    condition = re.search(r"(?i)\b(?:when|if|after|on|with)\b", words[verb.end() :])
    steps = clause[: verb.start()] + (clause[verb.end() + condition.start() :] if condition else "")
    return ["".join(groups).strip() for groups in _CODE.findall(steps)]


def _fits(call: str, script: Script) -> bool:
    """Whether it is a whole statement on the script's own names, and not the mere name of a function."""
    if syntax.syntax_error(call) or "..." in call or "version" in call.lower():
        return False
    tree = syntax.parse(call)
    if len(tree.body) != 1 or not isinstance(tree.body[0], ast.Expr | ast.Assign | ast.AugAssign):
        return False
    if not any(
        isinstance(node, ast.Call | ast.Subscript | ast.BinOp | ast.AugAssign) for node in ast.walk(tree)
    ):
        return False
    own, used = syntax.names(script.code, False), syntax.names(call, False).undefined
    if bare := re.fullmatch(r"(\w+)(?:\.\w+)*\(\)", call):
        is_imported = re.search(rf"(?m)^(?:from|import) .*\b{bare[1]}\b", script.code)
        if is_imported or f".{call[:-1].rpartition('.')[2]}" in script.code:
            return False
    return bool(used) and used <= own.defined


def _entry_points(code: str) -> dict[str, str]:
    """Where the script only defines things: its tests, or else its one function that needs no argument."""
    body, words = syntax.parse(code).body, re.findall(r"\w+", code)
    if not all(
        isinstance(node, ast.Import | ast.ImportFrom | ast.FunctionDef | ast.ClassDef) for node in body
    ):
        return {}
    idle = {
        node.name: call
        for node in body
        if isinstance(node, ast.FunctionDef | ast.ClassDef)
        and words.count(node.name) == 1
        and (call := _call_of(node))
    }
    tests = {name: call for name, call in idle.items() if "test" in name.lower()}
    return tests or (idle if len(idle) == 1 else {})


def _call_of(node: ast.FunctionDef | ast.ClassDef) -> str | None:
    """Code that runs it and lets its error through, as a test runner would not."""
    if isinstance(node, ast.ClassDef):
        is_test = any(ast.unparse(base).endswith("TestCase") for base in node.bases)
        loads = f"unittest.defaultTestLoader.loadTestsFromTestCase({node.name}).debug()"
        return f"import unittest  {ADDED}\n{loads}" if is_test else None
    loops, given = [], []
    for decorator in node.decorator_list:
        match decorator:
            case ast.Call(ast.Attribute(attr="parametrize"), [ast.Constant(str(names)), values]):
                given += re.findall(r"\w+", names)
                loops.append(f"for {names} in {ast.unparse(values)}:  {ADDED}")
            case _:
                return None
    needed = [each.arg for each in node.args.args[: len(node.args.args) - len(node.args.defaults)]]
    lines = [*loops, f"{node.name}({', '.join(f'{name}={name}' for name in given)})"]
    call = "\n".join("    " * depth + line for depth, line in enumerate(lines))
    return (
        call
        if set(needed) <= set(given) and ".param(" not in call and not syntax.syntax_error(call)
        else None
    )


def squeezed(code: str) -> str:
    """Code without what retyping changes."""
    return re.sub(r"[\s'\"\u2018\u2019\u201c\u201d]", "", code)
