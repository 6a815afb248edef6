"""Which issues are one bug. The trials are invented: these tests are about what is concluded from them."""

import pytest

from reprokit.experiments.inbox.duplicates import ComparedBug, find_duplicates, find_related
from reprokit.runs.evidence import Crashed, Frame, Hung, Raised, Thread
from reprokit.runs.findings.bisection import Bisection
from reprokit.runs.findings.explanation import Explanation, Keeper
from reprokit.runs.findings.output import Printed
from reprokit.runs.findings.triage import Newest, Triage
from tests.reports.made_runs import LEAK, MadeRun

SIGNATURES = {
    "error": 'error = "ValueError"',
    "crash": "signal = 6",
    "hang": "hangs = true",
    "output": 'output = "1"',
}
OWN = Frame(file="repro.py", line=2, source="lib.parse(text)", in_case=True)
ONE, OTHER = "lib.parse('a')", "print('got', lib.parse('a'.upper()))"


def in_library(*functions, line=10):
    return [*(Frame(file="lib.py", function=name, line=line, source="fail()") for name in functions), OWN]


def raised(*functions, message="row 5 has no key", line=10):
    error = Raised(type="ValueError", message=message, frames=in_library(*functions, line=line))
    return {"bug": "error", "outcome": "failed", "error": error}


def crashed(function, native="os_abort"):
    threads = [Thread(state="crashed", python=in_library(*filter(None, [function])))]
    crash = Crashed(signal=6, frames=[native], line=OWN)
    return {"bug": "crash", "outcome": "crashed", "signal": 6, "crash": crash, "threads": threads}


def hung(call, line=2):
    return {
        "bug": "hang",
        "outcome": "timeout",
        "hang": Hung(
            kind="deadlock", reason="", calls=[call], places=[OWN.model_copy(update={"line": line})]
        ),
    }


def printed(text):
    return {"bug": "output", "outcome": "completed", "printed": Printed(text=text, is_reported=True)}


def leak(path=None, owner="library", rate=1):
    explanation = Explanation(kept_by=Keeper(path=path, owner=owner)) if path else None
    return LEAK | {"bug": "memory", "explanation": explanation, "growth_bytes_per_step": rate * 1e5}


def sighting(root, code, facts):
    facts = {"shows_bug": True, "release": "1.0", "newest": True, "explanation": None} | facts
    bug, newest = facts.pop("bug"), Newest(version="2.0", shows_bug=facts.pop("newest"))
    config = f"[signature]\n{SIGNATURES[bug]}" if bug in SIGNATURES else ""
    made = MadeRun(root, config, {"repro.py": f"import lib, os\n{code}\n".encode()})
    made.run.explanation, release = facts.pop("explanation"), facts.pop("release")
    if first_bad := facts.pop("first_bad", None):
        made.run.bisection = Bisection.model_construct(first_bad=first_bad)
    made.trial(**facts)
    made.run.trials[0].packages = {"lib": release}
    made.run.triage = Triage(runnable=True, library="lib", trial=1, newest=newest, budget_seconds=60)
    made.run.bug, made.run.reproduced = bug, facts["shows_bug"]
    return ComparedBug.of(made.stored)


LOOP = "kept = []\nfor step in range(500):\n    kept.append(lib.parse('a'))"
LOOP_REWORDED = "rows=[]  # mine\nfor i in range(900): rows.append(lib.parse('a'))"
PARSE = raised("check", "parse")
SINCE = PARSE | {"first_bad": "0.9"}
SAME = {
    "one sort of data": (
        "lib.parse([True, False], 50)",
        PARSE,
        "x = [False, True, True]\nlib.parse(x, 25)",
        PARSE,
    ),
    "other text since one release": (ONE, SINCE, "lib.parse('b')", SINCE),
    "one keeper of other text": (ONE, leak("lib.cache"), "lib.parse('b')", leak("lib.cache")),
    "other numbers": (ONE, PARSE, OTHER, raised("check", "parse", message="row 81 has no key")),
    "more set-up": (ONE, PARSE, "lib.parse(lib.Text('a'))", PARSE),
    "moved by a release": (ONE, PARSE, OTHER, raised("check", "parse", line=14) | {"release": "1.1"}),
    "one native function": (ONE, raised(), OTHER, raised()),
    "one crash": (ONE, crashed("parse"), OTHER, crashed("parse")),
    "one deadlock": (ONE, hung("lib.py:parse"), OTHER, hung("lib.py:parse")),
    "one script, moved down": (ONE, hung("threading.py:join"), f"\n{ONE}", hung("threading.py:join", 3)),
    "one keeper": (ONE, leak("lib.cache"), OTHER, leak("lib.cache", rate=30)),
    "one script": (LOOP, leak(), LOOP_REWORDED, leak()),
    "one output": (ONE, printed("1.25"), f"{ONE}  # wrong", printed("1.25")),
}
DIFFERENT = {
    "other text": ("lib.parse('nan')", PARSE, "lib.parse('[1, 2,]')", PARSE),
    "other data": ("lib.parse([[1, 2], [2, 4]])", PARSE, "lib.parse([[0, 0], [0, 0]])", PARSE),
    "another sign": ("lib.parse(-1)", PARSE, "lib.parse(7)", PARSE),
    "other text, and one history unknown": (ONE, SINCE, "lib.parse('b')", PARSE),
    "another message": (ONE, PARSE, OTHER, raised("check", "parse", message="row 5 has no value")),
    "another caller": (ONE, PARSE, OTHER, raised("check", "other", "parse")),
    "another line": (ONE, PARSE, OTHER, raised("check", "parse", line=14)),
    "another input's maker": ("lib.parse(lib.pad())", PARSE, "lib.parse(lib.cut())", PARSE),
    "a test's helper": (ONE, raised("assert_close"), OTHER, raised("assert_close")),
    "a short message": (ONE, raised(message="bad"), OTHER, raised(message="bad")),
    "only one is fixed": (ONE, PARSE, OTHER, PARSE | {"newest": False}),
    "another crash": (ONE, crashed("parse"), OTHER, crashed("split")),
    "no symbols": (ONE, crashed(None, "lib.so"), OTHER, crashed(None, "lib.so")),
    "their own aborts": ("os.abort()", crashed(None), "x = 1; os.abort()", crashed(None)),
    "their own deadlocks": (ONE, hung("threading.py:join"), OTHER, hung("threading.py:join")),
    "one rate": (ONE, leak(), OTHER, leak()),
    "another keeper": (ONE, leak("lib.cache"), OTHER, leak("lib.log")),
    "their own lists": (ONE, leak("kept", "case"), OTHER, leak("kept", "case")),
    "one script at another rate": (LOOP, leak(), LOOP, leak(rate=30)),
    "one value": (ONE, printed("1.25"), OTHER, printed("1.25")),
}


@pytest.mark.parametrize("name", [*SAME, *DIFFERENT])
def test_two_issues(name, tmp_path):
    pair = (SAME | DIFFERENT)[name]
    first, second = sighting(tmp_path, *pair[:2]), sighting(tmp_path, *pair[2:])
    found = find_duplicates([("later", "", 9, second), ("earlier", "", 4, first)])
    assert found == ({"later": 4} if name in SAME else {})


def test_a_duplicate_is_of_the_lowest_number_in_its_own_repository(tmp_path):
    seen = sighting(tmp_path, ONE, PARSE)
    issues = [("a", "one", 8, seen), ("b", "one", 3, seen), ("c", "two", 1, seen), ("d", "one", 5, seen)]
    assert find_duplicates(issues) == {"a": 3, "d": 3}


def test_other_inputs_that_fail_one_check_are_related(tmp_path):
    scripts = [(ONE, PARSE), (OTHER, PARSE), ("lib.parse('b')", PARSE), (ONE + ".x", raised("split"))]
    issues = [(str(n), "", n, sighting(tmp_path, *each)) for n, each in enumerate(scripts, 1)]
    assert find_related(issues, find_duplicates(issues)) == {"1": [3], "3": [1], "4": []}


def test_a_bug_that_did_not_show_is_nobodys_duplicate(tmp_path):
    assert sighting(tmp_path, ONE, PARSE | {"shows_bug": None}) is None
