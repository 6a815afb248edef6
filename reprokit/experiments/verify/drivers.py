"""What drives a case: its script, its tests and the files that its command names. A fix may not change them."""

import ast
import posixpath
from collections import Counter

from reprokit.cases.case import Case
from reprokit.cases.commands import parse_command
from reprokit.experiments.verify.checkouts import changed_files, is_of_the_tests, with_files_of
from reprokit.importing.code import syntax

_STEERS = (ast.If, ast.IfExp, ast.BoolOp, ast.While, ast.Try, ast.Return, ast.Break, ast.Continue, ast.Raise)


def changed_drivers(case: Case, fixed: Case) -> list[str]:
    config = case.config
    words = parse_command(config.command).words if config.command else []
    start = config.project.start if config.project else "."
    named = {
        config.script,
        config.setup,
        *(posixpath.normpath(posixpath.join(start, each)) for each in words),
    }
    return [name for name in changed_files(case, fixed) if name in named or is_of_the_tests(case, name)]


def with_drivers_of(case: Case, fixed: Case) -> Case:
    fixed = with_files_of(case, fixed, changed_drivers(case, fixed))
    return fixed.with_config(script=case.config.script, setup=case.config.setup)


def does_the_same_work(case: Case, fixed: Case) -> bool:
    """Whether the fix's drivers make every call and check that the case's do, with no new way around one.

    A script's own leak is cured in that script, often by one more call.
    """
    for name in changed_drivers(case, fixed):
        before, after = (
            syntax.parse(each.files.get(name, b"").decode(errors="replace")) for each in (case, fixed)
        )
        if not name.endswith(".py") or not before.body:
            return False
        if not _work(before) <= _work(after) or _steering(before) != _steering(after):
            return False
    return True


def _work(tree: ast.Module) -> Counter[str]:
    return Counter(ast.dump(node) for node in ast.walk(tree) if isinstance(node, ast.Call | ast.Assert))


def _steering(tree: ast.Module) -> Counter[object]:
    """Its branches with their conditions, and its definitions, of which a new one could hide a name."""
    kinds = (*_STEERS, ast.FunctionDef, ast.Lambda)
    found = (node for node in ast.walk(tree) if isinstance(node, kinds))
    return Counter((type(node), ast.dump(getattr(node, "test", ast.Pass()))) for node in found)
