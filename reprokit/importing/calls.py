"""The call that shows the bug, where a report's script stops short of it."""

import ast
import re
from collections.abc import Iterator

from reprokit.importing import syntax, words
from reprokit.importing.lines import squeezed, words_in
from reprokit.importing.passages import Passage, prose_of
from reprokit.importing.repairs import ADDED
from reprokit.importing.script import Script
from reprokit.importing.statements import WORKS
from reprokit.importing.words import CODE, has_any

_MOST_CALLS, _MOST_LOOKED_AT = 3, 12
_PASSES = 1000
_GOES_WRONG = re.compile(
    r"(?:\b(?:giv|gave|get|got|rais|throw|threw|fail|crash|seg|abort|hang|never|block|freez|error|exception|warn"
    r"|break|result|return|print|produc|yield|output|lead|caus|trigger|leak|grow|di(?:es|ed)\b|blow)|:\W*$)"
    r"(.*?\b(?:when|if|after|on|with)\b)?",
    re.IGNORECASE,
)
_AGAIN = (
    "in a loop",
    "repeated",
    "each call",
    "every call",
    "each time",
    "every time",
    "many times",
    "and over",
)


def add_calls(script: Script, passages: list[Passage], is_memory: bool) -> None:
    """End the script with the calls that the report's sentences say go wrong, or else with its own function's."""
    if script.javascript or syntax.syntax_error(script.code):
        return
    has_loop = any(isinstance(node, ast.For | ast.While) for node in ast.walk(syntax.parse(script.code)))
    blocks = [each.code for each in passages if each.kind == "code" and each.code.strip() in script.code]
    defined = syntax.names(script.code, False).defined
    ran = squeezed("".join([*script.modules.values(), *(blocks[-1:] or [script.code])]))
    named = [
        (call, clause)
        for call, clause in ([] if is_memory and has_loop else named_calls(prose_of(passages)))
        if squeezed(call) not in ran and (used := syntax.names(call, False).undefined) and used <= defined
        if not _is_a_name(call, script.code)
    ]
    for call, clause in named[:_MOST_CALLS]:
        loop = f"for _ in range({_PASSES}):  {ADDED}\n    " * (is_memory and has_any(clause, *_AGAIN))
        script.code += f"{loop}{call}  {ADDED}\n"
        script.repairs.append(f"Added `{call}`, which the report gives in a sentence.")
    if is_memory and not has_loop and not named and (repeated := _repeated_function(script.code, passages)):
        script.code += f"for _ in range({_PASSES}):  {ADDED}\n    {repeated}()  {ADDED}\n"
        script.repairs.append(
            f"Added a loop that calls `{repeated}`, which the report says leaks when repeated."
        )
    for name, call in _entry_points(script.code).items():
        script.code += f"{call}  {ADDED}\n"
        script.repairs.append(f"Added a call of `{name}`, which the code defines and never calls.")


def _is_a_name(call: str, code: str) -> bool:
    """`np.sum()` only names a function."""
    if not call.endswith("()") or call.count("(") > 1:
        return False
    imported = (line for line in code.split("\n") if line.startswith(("import ", "from ")))
    return words_in(call)[0] in words_in(" ".join(imported)) or f".{call[:-1].rpartition('.')[2]}" in code


def _repeated_function(code: str, passages: list[Passage]) -> str | None:
    """The script's own function, as in "calling `f` many times leaks"."""
    said = " ".join(each for each in words.sentences(prose_of(passages)) if has_any(each, *_AGAIN))
    named = (
        node.name
        for node in syntax.parse(code).body
        if isinstance(node, ast.FunctionDef)
        and len(node.args.args) == len(node.args.defaults)
        and (f"`{node.name}`" in said or f"{node.name}()" in said)
    )
    return next(named, None)


def named_calls(prose: str) -> Iterator[tuple[str, str]]:
    """Each statement that a clause says goes wrong, with that clause."""
    clauses = [each for each in words.clauses(prose) if "(" in each or "`" in each]
    for clause in clauses[: 10 * _MOST_LOOKED_AT]:
        bare = CODE.sub(lambda found: "_" * len(found[0]), clause)
        verb = _GOES_WRONG.search(bare)
        if verb and words.stance(bare[: verb.end()]) != "right" and not words.ANOTHER_WAY.search(bare):
            # What follows the verb is the result, unless it is a condition: "it fails when I call ...".
            steps = clause[: verb.start()] + clause[verb.end() :] * bool(verb[1])
            calls = ("".join(groups).strip() for groups in CODE.findall(steps))
            yield from ((call, clause) for call in calls if _is_whole(call) and not WORKS.search(bare))


def _is_whole(call: str) -> bool:
    """Whether it is a statement that does something."""
    if syntax.syntax_error(call) or "..." in call or "version" in call.lower():
        return False
    tree = syntax.parse(call)
    does = any(
        isinstance(node, ast.Call | ast.Subscript | ast.BinOp | ast.AugAssign) for node in ast.walk(tree)
    )
    return does and [type(node) for node in tree.body] in ([ast.Expr], [ast.Assign], [ast.AugAssign])


def _entry_points(code: str) -> dict[str, str]:
    """Where the script only defines things: its tests, or else its one function that needs no argument."""
    body, used = syntax.parse(code).body, words_in(code)
    if not all(
        isinstance(node, ast.Import | ast.ImportFrom | ast.FunctionDef | ast.ClassDef) for node in body
    ):
        return {}
    idle = {
        node.name: call
        for node in body
        if isinstance(node, ast.FunctionDef | ast.ClassDef)
        and used.count(node.name) == 1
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
                given += words_in(names)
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
