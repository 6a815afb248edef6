"""The call that shows the bug, where a report's script stops short of it."""

import ast
import re

from reprokit.cases.lines import squeezed
from reprokit.importing.code import syntax
from reprokit.importing.code.lines import words_in
from reprokit.importing.code.repairs import ADDED
from reprokit.importing.report import words
from reprokit.importing.report.passages import Passage, prose_of
from reprokit.importing.report.script import Script
from reprokit.importing.report.words import named_calls

_MOST_CALLS = 3
_PASSES = 1000
_AGAIN = re.compile(r"(?i)in a loop|repeated|(?:each|every) (?:call|time)|many times|and over")


def add_calls(script: Script, passages: list[Passage], is_memory: bool) -> None:
    """End the script with the calls that the report's sentences say go wrong, or else with its own function's."""
    if script.javascript or syntax.syntax_error(script.code):
        return
    has_loop = syntax.has_loop(script.code)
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
        loop = f"for _ in range({_PASSES}):  {ADDED}\n    " * (is_memory and bool(_AGAIN.search(clause)))
        script.code += f"{loop}{call}  {ADDED}\n"
        script.repairs.append(f"Added `{call}`, which the report gives in a sentence.")
    if is_memory and not has_loop and not named and (repeated := _repeated_function(script.code, passages)):
        script.code += f"for _ in range({_PASSES}):  {ADDED}\n    {repeated}()  {ADDED}\n"
        script.repairs.append(
            f"Added a loop that calls `{repeated}`, which the report says leaks when repeated."
        )
    for name, call in _entry_points(script.code).items() if syntax.only_defines(script.code) else ():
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
    said = " ".join(filter(_AGAIN.search, words.sentences(prose_of(passages))))
    named = (
        node.name
        for node in syntax.parse(code).body
        if isinstance(node, ast.FunctionDef)
        and len(node.args.args) == len(node.args.defaults)
        and (f"`{node.name}`" in said or f"{node.name}()" in said)
    )
    return next(named, None)


def _entry_points(code: str) -> dict[str, str]:
    """The script's tests, or else its one function that needs no argument."""
    body, used = syntax.parse(code).body, words_in(code)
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
    can_run = set(needed) <= set(given) and ".param(" not in call and not syntax.syntax_error(call)
    return call if can_run else None
