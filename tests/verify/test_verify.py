"""`reprokit verify` on a real engine, over tiny packages with planted bugs."""

import pytest

import reprokit
from tests.support.index import wheel

pytestmark = pytest.mark.engine

LOOP = """
    import time
    import widget

    for step in range(widget.STEPS):
        widget.work(step)
        time.sleep(0.001)
"""
LEAKS = "kept.append(b'x' * 50_000)"
FINE = "len(b'x' * 50_000)"


def library(body, start="", steps=800):
    return f"import collections, os\nkept = []\nSTEPS = {steps}\n{start}\ndef work(step=0):\n    {body}\n"


@pytest.fixture
def verify(cli):
    """Verifies one wheel against another of the same version, as a pull request's build would be."""

    def run(before, after, script=LOOP, signature=""):
        cli.write("case/repro.py", script)
        cli.write("case/case.toml", f"[signature]\n{signature}")
        wheels = []
        for side, code in (("before", before), ("after", after)):
            name, content = wheel("widget", "1.0", code=code)
            wheels.append(cli.write(f"{side}/{name}", ""))
            wheels[-1].write_bytes(content)
        done = cli.json("verify", "case", "--with", wheels[0], "--fix", wheels[1], "--timeout", "60")
        assert done["verification"]["after"]["name"] == "widget 1.0 (local build)"
        return done["verification"]["fixed"], done["verification"]["finding"]

    return run


def test_a_release_fixes_a_leak_and_nothing_else_moves(cli, index):
    index.add("2021-01-01", wheel("helper", "1.0"))
    index.add("2021-02-01", wheel("widget", "1.0", ["helper"], library(LEAKS)))
    index.add("2022-01-01", wheel("helper", "2.0"))
    index.add("2022-02-01", wheel("widget", "2.0", ["helper"], library(FINE)))
    cli.write("repro.py", LOOP)
    comment = cli("verify", "repro.py", "--with", "widget==1.0", "--fix", "widget", "--check").stdout

    run = reprokit.open_run(next(cli.runs.glob("2*")))
    assert (run.reproduced, run.verification.fixed) == (True, True)
    assert run.trials[-1].packages == run.trials[0].packages | {"widget": "2.0"}
    assert run.trials[-1].python == run.trials[0].python
    assert "**Fixed" in comment
    assert (run.verification.before.answers, run.verification.after.answers) == ([True] * 2, [False] * 3)
    assert (run.verification.after.name, run.trials[-1].label) == ("widget 2.0", "after: widget 2.0")


def test_a_package_that_must_move_with_the_fix_is_named(cli, index):
    index.add("2021-01-01", wheel("helper", "1.0"))
    index.add("2021-02-01", wheel("widget", "1.0", ["helper"], library("assert False")))
    index.add("2022-01-01", wheel("helper", "2.0"))
    index.add("2022-02-01", wheel("widget", "2.0", ["helper>=2"], library("pass")))
    cli.write("repro.py", "import widget\nwidget.work()\n")
    start = ["verify", "repro.py", "--with", "widget==1.0", "--with", "helper==1.0"]
    found = cli.json(*start, "--fix", "widget==2.0")["verification"]
    assert found["fixed"] is True
    assert found["other_changes"] == [{"package": "helper", "before": "1.0", "after": "2.0"}]
    assert "helper" in cli("report").stdout

    assert "No release matches widget==3.0" in cli(*start, "--fix", "widget==3.0", code=2).stderr
    same = cli(*start, "--fix", "widget==1.0", "--check", code=1)
    assert "**Not fixed" in same.stdout
    assert "The fix changes no package" in same.stdout


@pytest.mark.parametrize(
    ("after", "answer"),
    [
        (library(f"step % 20 or {LEAKS}"), (False, "weaker")),
        (library(f"{LEAKS}; step < 600 or 1 / 0"), (None, "fails-otherwise")),
        (library("os._exit(0) if step > 100 else None"), (None, "less-work")),
        (library(FINE, "pool = b'x' * 40_000_000"), (None, "holds-as-much")),
    ],
    ids=["smaller", "leaks-and-raises", "quits", "allocates-first"],
)
def test_a_false_fix_of_a_leak_is_not_a_fix(verify, after, answer):
    assert verify(library(LEAKS), after) == answer


CALL = "import widget\nprint(widget.work())\n"
CATCHES = "import traceback, widget\ntry:\n    widget.work()\nexcept Exception:\n    traceback.print_exc()\n"
ERROR, RAISES = 'error = "ValueError: the matrix is singular"', "raise ValueError('the matrix is singular')"


@pytest.mark.parametrize(
    ("signature", "script", "before", "after", "answer"),
    [
        (ERROR, CALL, RAISES, "raise KeyError(3)", (None, "fails-otherwise")),
        (ERROR, CALL, "pass", RAISES, (None, "not-shown")),
        ("", CATCHES, "os.abort()", "1 / 0", (None, "prints-error")),
        ("", CALL, "os.abort()", RAISES, (None, "raises-instead")),
        ("", CALL, "os.abort()", "os.abort()  # tidied", (False, "remains")),
        ("output = 'total 13'\nexpected_output = 'total 14'", CALL, "return 'total 13'", "return 'total 15'",
         (None, "unclear")),
        (ERROR, CALL, RAISES, "raise SystemExit", (None, "less-work")),
        (ERROR, CALL, RAISES, "os._exit(0)", (None, "less-work")),
        (ERROR, "import widget\nif widget.work.__doc__:\n    widget.work()\n", f"'On.'; {RAISES}", RAISES,
         (None, "less-work")),
        ("", "import widget\nif widget.work():\n    raise AssertionError\n", "return 1", "pass", (True, "gone")),
        (ERROR, f"{CALL}exit()", RAISES, "pass", (True, "gone")),
        (ERROR, f"{CALL}import unittest\nclass T(unittest.TestCase):\n    test = lambda _: None\nunittest.main()",
         RAISES, "pass", (True, "gone")),
    ],
    ids=["another-error", "no-bug", "caught-error", "error-for-crash", "same-crash", "another-output",
         "library-exits", "library-ends-the-process", "line-is-skipped", "complaint-is-skipped",
         "script-exits", "runner-exits"],
)  # fmt: skip
def test_other_kinds_of_bug(verify, signature, script, before, after, answer):
    assert verify(library(before), library(after), script, signature) == answer
