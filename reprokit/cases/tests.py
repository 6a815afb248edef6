"""A pytest id, or a file or folder of tests, as the thing that a project runs."""

import ast
import os
import re
import shlex
from itertools import takewhile
from pathlib import Path

from reprokit.cases import dependencies, layout
from reprokit.cases.files import text_in
from reprokit.cases.model import CaseConfig
from reprokit.cases.pyproject import Pyproject
from reprokit.errors import InputError, suggestion
from reprokit.new_syntax import parse

_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
_TEST_FILE = re.compile(r"(test_.*|.*_test|tests)\.py")
_HOW = "Write a test with two colons: tests/test_x.py::test_y."
_TEST_FOLDERS = ("test", "tests", "testing")
_PYTEST_SETTINGS = ("pytest.ini", "tox.ini", "setup.cfg")
_FOR_TESTS = ("test", "tests", "testing", "dev")
_LISTS = (
    "requirements-{}.txt",
    "requirements_{}.txt",
    "{}-requirements.txt",
    "requirements/{}.txt",
    "{}/requirements.txt",
)


def names_tests(reference: str) -> bool:
    """A script may be named like a test, and a project's or a case's folder may hold some."""
    path = Path(reference)
    if not os.path.exists(reference):
        return "::" in reference or ".py:" in reference
    if path.is_file():
        return bool(_TEST_FILE.fullmatch(path.name)) and _is_test_module(path)
    is_taken = any((path / name).exists() for name in ("case.toml", "repro.py", "pyproject.toml", "setup.py"))
    files = path.rglob("*.py") if path.resolve().name in _TEST_FOLDERS else path.glob("*.py")
    return not is_taken and any(_TEST_FILE.fullmatch(each.name) and _is_test_module(each) for each in files)


def is_named_as_tests(name: str) -> bool:
    return bool(_TEST_FILE.fullmatch(name.rpartition("/")[2]))


def function_of(test: str) -> str:
    """The last name in a test's id, without its parameters."""
    return test.partition("[")[0].rpartition("::")[2]


def is_in(path: Path, test: str) -> bool:
    return bool(re.search(rf"\b{re.escape(function_of(test))}\b", text_in(path)))


def locate_test(reference: str) -> tuple[Path, str]:
    """The project's folder, and the id from there."""
    place, colons, rest = reference.partition("::")
    path = Path(place).resolve()
    if not place or not os.path.exists(path):
        near = suggestion(path.name, os.listdir(path.parent)) if place and os.path.isdir(path.parent) else ""
        raise InputError(f"{place or 'The file of the test'} does not exist.", f"{_HOW} {near}".strip())
    if colons and not rest:
        raise InputError(f"{reference} names no test.", _HOW)
    top = top_of(path if path.is_dir() else path.parent)
    return top, path.relative_to(top).as_posix() + colons + rest


def with_test(config: CaseConfig, test: str) -> CaseConfig:
    word = f"./{test}" if test.startswith(("-", "@")) else test
    return config.updated(test=test, command=shlex.join(["python", "-m", "pytest", word]))


def needed_by_tests(folder: Path, test: str) -> tuple[list[str], list[Path]]:
    """The extra, the group or the requirements file that the project has for its tests, and those around the test."""
    extras, files = _listed_for_tests(folder)
    place = Path(test.partition("::")[0])
    around = (folder / each / dependencies.REQUIREMENTS for each in (place, *place.parents) if each.name)
    return extras, list(dict.fromkeys([*files, *filter(Path.is_file, around)]))


def _listed_for_tests(folder: Path) -> tuple[list[str], list[Path]]:
    extras = {*Pyproject.of(folder).extras, *layout.extras_of_the_build(folder)}
    for name in _FOR_TESTS:
        files = [path for pattern in _LISTS if (path := folder / pattern.format(name)).is_file()]
        if name in extras or files:
            return ([name], []) if name in extras else ([], files[:1])
    return [], []


def top_of(folder: Path) -> Path:
    """The project that a folder's tests are of. A requirements.txt of their own does not make them one."""
    if top := layout.project_around(folder):
        outer = layout.outer_project(top)
        holds_tests = outer and not {top.name, top.relative_to(outer).parts[0]}.isdisjoint(_TEST_FOLDERS)
        return top_of(outer) if outer and holds_tests else top
    above = [*takewhile(lambda each: not layout.is_crowded(each), (folder, *folder.parents))]
    with_settings = (each for each in above if any((each / name).is_file() for name in _PYTEST_SETTINGS))
    with_tests = (each.parent for each in above[:-1] if each.name in _TEST_FOLDERS)
    return next(with_settings, None) or next(with_tests, folder)


def _is_test_module(path: Path) -> bool:
    """Whether it defines tests, and does no work of its own when it is run."""
    tree = os.access(path, os.R_OK) and parse(text_in(path))
    body = tree.body if tree else []
    own = {node.name for node in body if isinstance(node, _Definition) and _is_a_test(node)}
    rest = [inner for node in body if not isinstance(node, _Definition) for inner in ast.walk(node)]
    called = {ast.unparse(node.func) for node in rest if isinstance(node, ast.Call)}
    if any(name.endswith(".main") for name in called):  # as a script, it hands over to a test runner
        return bool(own and layout.project_around(path.resolve().parent))
    return bool(own) and not called & {*own, "main"}


def _is_a_test(node: _Definition) -> bool:
    if not isinstance(node, ast.ClassDef):
        return node.name.startswith("test")
    may_inherit_them = bool(node.bases) and "Test" in node.name
    return may_inherit_them or any(getattr(each, "name", "").startswith("test") for each in node.body)
