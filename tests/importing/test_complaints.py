"""Which bug a report is about."""

import json

import pytest

from reprokit.cases.doubts import about
from tests.importing.forms import fenced, imported

SUM = "import numpy as np\n\nprint(np.sum([1, 2]))"
TRACEBACK = 'Traceback (most recent call last):\n  File "a.py", line 3, in <module>\n'


def report(title, words="", code=SUM, versions="numpy 1.26.4, Python 3.11"):
    return imported(f"# {title}\n\n{versions}\n\n{fenced(code)}\n{words}")


def signature(found):
    wanted = found.case.config.signature
    return wanted and wanted.model_dump(exclude_defaults=True, exclude={"line"})


def log(text):
    return fenced(text, "")


@pytest.mark.parametrize(
    ("title", "words", "wanted"),
    [
        ("Crash in sum", f"It crashes with\n\n{log('TypeError: no way')}", {"error": "TypeError: no way"}),
        ("Sum", f"{log('TypeError: no way')}\nThere is no segfault.", {"error": "TypeError: no way"}),
        (
            "Deadlock in sum",
            log(f"{TRACEBACK}OSError: deadlock avoided"),
            {"error": "OSError: deadlock avoided"},
        ),
        ("Sum never returns", log(f"^C{TRACEBACK}KeyboardInterrupt"), {"hangs": True}),
        ("Loss stuck at nan", f"Output:\n\n{log('nan')}", {"output": "nan"}),
        ("Sum", "It does not return 3. I get 4.", {"output": "4"}),
        ("Sum", "The total is 4 instead of 3.", {"output": "4", "expected_output": "3"}),
        (
            "Sum",
            "I get 4 instead of 3. In numpy 1.20 this raised `TypeError: no way`.",
            {"output": "4", "expected_output": "3"},
        ),
        (
            "Sum changed",
            f"Before 2.0:\n{log('3')}\nAfter 2.0:\n{log('(3,)')}",
            {"output": "(3,)", "expected_output": "3"},
        ),
        ("Sum warns", log("UserWarning: `sum` is going away"), {"warning": "`sum` is going away"}),
        ("Wrong sum", f"### Error message\n\n{log('None')}", None),
    ],
)
def test_the_signature_is_what_the_reporter_complains_of(title, words, wanted):
    assert signature(report(title, words)) == wanted


@pytest.mark.parametrize(
    ("comment", "wanted"),
    [
        ("  # 4", {"output": "4"}),
        ("\n# Output:\n# 4", {"output": "4"}),
        ("\n'''\ntotal = 4\n'''", {"output": "4"}),
        ("  # 4, expected 3", {"output": "4", "expected_output": "3"}),
        ("  # should print 3", {"expected_output": "3"}),
        ("  # adds the numbers up", None),
    ],
)
def test_a_comment_can_show_what_was_printed(comment, wanted):
    assert signature(report("Wrong sum", code=SUM + comment)) == wanted


def test_a_line_that_every_run_prints_is_no_wrong_output():
    assert report("Wrong picture", f"Output:\n\n{log('done')}", "import numpy\nprint('done')").bug is None


def test_sentences_are_read_in_a_paragraph_that_also_has_code():
    found = imported("# Sum\n\nJust run this:\nprint(0.1 + 0.2)\nThe result is 0.5 instead of 0.3.")
    assert signature(found) == {"output": "0.5", "expected_output": "0.3"}


def test_a_report_with_two_readings_cannot_be_cleared_by_one():
    found = report("Incorrect sum", "Then my program hangs.")
    assert found.bug == "hang"
    assert len(found.case.config.reporter.doubts) == 1


@pytest.mark.parametrize(
    ("words", "code", "slow", "fast"),
    [
        ("It is slower with numpy 1.26.4 than with 1.25.2.", SUM, "1.26.4", "1.25.2"),
        ("It got slow when I went from numpy 1.24 to 1.26.4.", SUM, "1.26.4", "1.24"),
        (
            "",
            SUM + "\n# numpy 1.25.2: 80 \u00b5s \u00b1 2 \u00b5s\n# numpy 1.26.4: 3 ms \u00b1 9 ms",
            "1.26.4",
            "1.25.2",
        ),
    ],
)
def test_the_slow_release_is_run_and_timed_against_the_fast_one(words, code, slow, fast):
    found = report("PERF: sum", words, code)
    assert (found.packages, signature(found)) == ({"numpy": slow}, {"slower_than": f"numpy=={fast}"})
    assert not found.case.config.reporter.doubts


def test_with_no_fast_release_named_the_series_before_is_a_declared_guess():
    found = report("Sum is slower than in earlier versions")
    assert signature(found) == {"slower_than": "numpy==1.25"}
    assert any("numpy==1.25" in guess for guess in found.guesses)
    assert found.case.config.reporter.doubts


@pytest.mark.parametrize(("arguments", "is_doubted"), [("[1]", True), ("[1], keepdims=True", False)])
def test_code_that_lacks_the_titles_argument_cannot_clear_the_report(arguments, is_doubted):
    code = f"import numpy as np\nnp.sum({arguments})"
    found = report("sum fails with keepdims=True", "```\nIndexError: list index out of range\n```", code)
    assert bool(found.case.config.reporter.doubts) == is_doubted


def test_a_timeit_magic_goes_on_timing_its_statement():
    found = report("Sum is slower than on numpy 1.25", code="import numpy as np\n%timeit -n 5 np.sum([1])")
    assert "timeit.Timer('np.sum([1])', globals=globals()).autorange()" in found.case.source
    assert not found.case.config.reporter.doubts


@pytest.mark.parametrize(
    ("words", "python", "is_doubted"), [("I have Python 3.12.1.", "3.12.1", False), ("", "3.12", True)]
)
def test_a_bug_of_python_needs_the_reporters_patch_release(words, python, is_doubted):
    body = f"{fenced('import abc')}\nIt segfaults. {words}\n\n### CPython versions tested on:\n\n3.12\n"
    config = imported(
        json.dumps({"body": body, "url": "https://github.com/python/cpython/issues/1"})
    ).case.config
    assert (config.environment.python, bool(config.reporter.doubts)) == (python, is_doubted)


def test_a_development_build_gives_way_to_the_release_before_it():
    found = report("Sum", log("TypeError: no way"), versions="numpy version: 2.1.0.dev0+git20240601.4357ad1")
    assert found.case.config.environment.requirements == ["numpy<2.1.0"]
    assert found.case.config.reporter.doubts


@pytest.mark.parametrize(
    ("blamed", "closing", "is_counted"),
    [("np.load", "", False), ("np.load", "; os.close(fd)", True), ("mkstemp", "", True)],
)
def test_descriptors_that_the_script_leaves_open_are_not_the_blamed_calls(blamed, closing, is_counted):
    code = f"import os, tempfile, numpy as np\nfor _ in range(99):\n    fd, p = tempfile.mkstemp(); np.load(p){closing}"
    config = report(f"{blamed} leaks descriptors", code=code).case.config
    assert config.signature.leaks == "descriptors"
    assert ("own-doing" not in map(about, config.reporter.doubts)) == is_counted
