"""Outside `bugs/`, the readers and the stored records, no code names a kind of bug. It asks `Bug`."""

import ast
import re
from pathlib import Path

import pytest

import reprokit
from reprokit import paths
from reprokit.bugs.base import Bug
from reprokit.bugs.kinds import KINDS

SOURCE = Path(reprokit.__file__).parent
MAY_NAME_ONE = ("bugs/", "importing/", "runs/", "cases/model.py")
NAMES = {kind.kind for kind in KINDS}
ANY_NAME = "|".join(NAMES)
# `memory`, `error` and `output` are also a limit, a key and a stream, so the other side must be about a kind.
ABOUT_A_KIND = re.compile(r"bug|kind|symptom|looked_for")
OWN_FIELDS = {"slowdown", "slower_than", "min_slowdown", "hangs", "not_released"}


def is_name(node):
    return isinstance(node, ast.Constant) and node.value in NAMES


def names_a_kind(node):
    match node:
        case ast.Import() | ast.ImportFrom():
            imported = [f"{getattr(node, 'module', '')}.{each.name}" for each in node.names]
            classes = "|".join(kind.__name__ for kind in KINDS)
            return any(
                re.search(rf"\.bugs\.(?:{ANY_NAME}|kinds\.(?:{classes}))\b", each) for each in imported
            )
        case ast.Compare(left=subject) | ast.Match(subject=subject) | ast.Call(func=subject):
            parts = getattr(node, "comparators", None) or getattr(node, "args", [])
            parts = [
                *parts,
                *(part for each in getattr(node, "cases", []) for part in ast.walk(each.pattern)),
            ]
            parts += [item for part in parts for item in getattr(part, "elts", [])]
            return any(map(is_name, parts)) and bool(ABOUT_A_KIND.search(ast.unparse(subject)))
        case ast.Tuple(elts=items) | ast.List(elts=items) | ast.Set(elts=items) | ast.Dict(keys=items):
            return len(items) > 1 and all(map(is_name, items))
        case ast.Attribute(attr="leaks", value=owner):  # an explanation and a test have `leaks` too
            return "signature" in ast.unparse(owner)
    return isinstance(node, ast.Attribute) and node.attr in OWN_FIELDS


def named_in(source):
    return [ast.unparse(node) for node in ast.walk(ast.parse(source)) if names_a_kind(node)]


@pytest.mark.parametrize(
    "code",
    [
        "run.bug == 'memory'",
        "bug.kind in ('hang',)",
        "RACES = ('crash', 'hang')",
        "WORDS = {'error': 1, 'crash': 2}",
        "kind_named('output')",
        "match run.bug:\n    case 'error' | None: pass",
        "run.slowdown",
        "config.signature.leaks",
        "from reprokit.bugs import crash",
        "from reprokit.bugs.memory.words import summary",
        "from reprokit.bugs.kinds import Memory",
    ],
)
def test_the_scan_sees_each_way_to_name_one(code):
    assert named_in(code)


def test_the_scan_passes_other_uses_of_the_words():
    assert named_in("event['event'] == 'output'\njob = {'memory': 1, 'timeout': 2}\ntrial.error") == []


def test_no_code_outside_names_one():
    files = {path.relative_to(SOURCE).as_posix(): path for path in SOURCE.rglob("*.py")}
    outside = {name: path for name, path in files.items() if not name.startswith(MAY_NAME_ONE)}
    assert {name: found for name, path in outside.items() if (found := named_in(path.read_text()))} == {}


def test_a_property_that_one_kind_has_is_asked_in_few_places():
    """It is that kind's name in other words. Before a number here rises, move the branch into the kind."""
    most = {"builds_up": 10, "is_about_resources": 9, "watches_for_hang": 1}
    flags = [name for name, value in vars(Bug).items() if value is False]
    paths = [path for path in SOURCE.rglob("*.py") if not path.is_relative_to(SOURCE / "bugs")]
    outside = "\n".join(path.read_text() for path in paths)
    rare = [flag for flag in flags if sum(getattr(kind, flag) for kind in KINDS) == 1]
    uses = {flag: len(re.findall(rf"\.{flag}\b", outside)) for flag in rare}
    assert {flag: count for flag, count in uses.items() if count > most.get(flag, 0)} == {}


def test_what_a_reply_adds_for_memory_is_in_its_kind():
    of_memory = re.compile(r"allocator_variables|No cgroup could|\.(?:buffers|phases|verdict_reason)\b")
    paths = [SOURCE / f"reports/{name}.py" for name in ("caveats", "environment", "project", "unknown")]
    assert [path.name for path in paths if of_memory.search(path.read_text())] == []


def test_a_triage_and_a_verification_leave_the_curve_to_the_kind():
    of_a_curve = re.compile(
        r"\.(?:verdict|mechanism|sites|unreleased|samples|growth_\w+)\b|held_grows|judged_growth"
    )
    paths = [SOURCE / "reports/sections/verification.py"]
    paths += [path for name in ("triage", "inbox") for path in (SOURCE / "experiments" / name).glob("*.py")]
    assert [path.name for path in paths if of_a_curve.search(path.read_text())] == []


def test_no_template_names_one():
    named = re.compile(rf"""["'](?:{ANY_NAME})["']|\.(?:{"|".join(OWN_FIELDS)})\b""")
    templates = paths.bundled("templates").rglob("*.j2")
    assert [path.name for path in templates if named.search(path.read_text())] == []
