"""Reports on free-threaded Python, and with syntax that is newer than the Python which reads them."""

import datetime

import pytest

from reprokit.bugs.signature import doubts
from reprokit.cases.loading import load_case
from reprokit.importing.code import syntax
from reprokit.new_syntax import for_this_parser, python_needed
from reprokit.runs.model import Run, Trial
from tests.importing.forms import fenced, imported

LEAK = "kept = []\nwhile True:\n    kept.append(bytes(1000))"


def config_of(words, code=LEAK):
    return imported(f"# Memory leak in a loop\n\n{fenced(code)}\n{words}\n").case.config


@pytest.mark.parametrize(
    ("words", "python"),
    [
        ("Python version: 3.13t", "3.13t"),
        ("Python 3.14.0t on Debian", "3.14t"),
        ("Python 3.13.1 experimental free-threading build (main, Dec  4 2024, 08:54:15) [GCC 12]", "3.13t"),
        ("Python version: 3.14.2\n\n3.14.2 free-threading build | packaged by conda-forge", "3.14t"),
        ("I installed numpy-2.2.0-cp313-cp313t-manylinux_2_17_x86_64.whl", "3.13t"),
        ("```\n$ python3.13t leak.py\n```", "3.13t"),
        ('File "/opt/lib/python3.14t/site-packages/a.py", line 1', "3.14t"),
        ("Python 3.13, configured with --disable-gil", "3.13t"),
        ("Python 3.14 (no-GIL)", "3.14t"),
        ("It works fine on Python 3.13, but leaks on 3.14t.", "3.14t"),
        ("Python 3.13. It only happens in the free-threaded build.", "3.13t"),
        ("It leaks under 3.13t (fine on 3.13).", "3.13t"),
        ("With 3.13t there is a leak that does not happen on 3.13.", "3.13t"),
        ("Python 3.13 (not the free-threaded build)", "3.13"),
        ("Python 3.13\n\nFree-threading: no", "3.13"),
        ("Python 3.13. The Cython function is declared nogil. The disk has 3.14T free.", "3.13"),
    ],
)
def test_the_build_is_read_as_people_write_it(words, python):
    config = config_of(words)
    assert (config.environment.python, config.reporter.doubts) == (python, [])


@pytest.mark.parametrize(
    "words", ["Python 3.13. It does not happen on 3.13t.", "Python 3.12. Is this about free-threading?"]
)
def test_the_gil_is_a_doubt_wherever_the_report_speaks_of_the_other_build(words):
    config = config_of(words)
    assert not config.environment.python.endswith("t")
    assert any("GIL" in each for each in config.reporter.doubts)


@pytest.mark.parametrize("command", ["PYTHON_GIL=0 python leak.py", "python -X gil=0 leak.py"])
def test_the_gil_is_kept_off_as_the_reporter_kept_it(command):
    for stated in ("Python 3.14", ""):
        spec = config_of(f"{stated}\n\n```\n{command}\n```").environment
        assert (spec.python[-1], spec.env) == ("t", {"PYTHON_GIL": "0"})


@pytest.mark.parametrize(("python", "count"), [("3.13.5", 1), ("3.13.5t", 0)])
def test_a_trial_with_the_gil_cannot_clear_a_free_threaded_report(python, count):
    trial = Trial(
        number=1, variant="reported", engine="local", limit_bytes=1, outcome="completed", python=python
    )
    run = Run(id="run", case="case", created=datetime.datetime.now(), trials=[trial])
    assert len(doubts(run, config_of("Python 3.13t"))) == count


@pytest.mark.parametrize(("fast", "baseline"), [("3.13t", "python==3.13t"), ("3.12", "python==3.12")])
def test_a_slowdown_is_timed_against_the_build_that_the_report_names(fast, baseline):
    words = f"# Performance regression\n\nPython 3.14t is slower than Python {fast}.\n\n"
    config = imported(words + fenced("print(sum(range(10**7)))")).case.config
    assert (config.environment.python, config.signature.slower_than) == ("3.14t", baseline)


NEWER = {
    "type Names = list[str]": 12,
    "type Pairs[K, *V] = dict[K, tuple[*V]]": 12,
    "def first[T: (int, list[int])](items: list[T]) -> T:\n    return items[0]\nfirst([1])": 12,
    "class Box[\n    T,\n]:\n    item: T\nBox()": 12,
    'row = {"a": 1}\nprint(f"{row["a"]} and {"\\n".join(row)}")': 12,
    'print(f"{\n    1 + 1\n}")': 12,
    "class Box[T = int]:\n    pass\nBox()": 13,
    'name = "a"\nprint(t"hello {name}")': 14,
    "try:\n    pass\nexcept KeyError, ValueError:\n    pass": 14,
    "lazy import json\nprint(json)": 15,
    "print([*row for row in [[1]]], {**row for row in [{}]})": 15,
}


@pytest.mark.parametrize(("code", "series"), NEWER.items())
def test_newer_syntax_is_kept_and_gets_a_python_that_has_it(code, series):
    script = f"{code}\n{LEAK}"
    for words, python in [(f"Python 3.{series}", f"3.{series}"), ("", f">=3.{series}")]:
        report = imported(f"# Memory leak\n\n{fenced(script)}\n{words}")
        assert (report.case.source.strip(), report.repairs, report.missing) == (script, [], [])
        assert report.case.config.environment.python == python
    assert for_this_parser(script).count("\n") == script.count("\n")
    assert not imported(f"# Memory leak\n\n{fenced(script)}\nPython 3.{series - 1}").runnable


def test_newer_syntax_hides_neither_a_missing_name_nor_a_broken_line():
    assert syntax.names("type Names[T] = list[T]\nprint(Names, missing)", False).undefined == {"missing"}
    assert syntax.syntax_error("type Names = list[str]\nprint(1 2)").lineno == 2


@pytest.mark.parametrize(
    "code",
    [
        'type = 3\ntext = """\ntype A = int\n"""  # t"a"',
        "print(f\"{row['a']!r:>{width}} {{\", \"}\", f'''{row['a']}''', f\"\\N{DASH}\")",
        "try:\n    pass\nexcept ValueError, error:\n    pass",
        'print([*a, *(b for b in c)], f(*(x) for_each), not"a")',
    ],
)
def test_older_code_is_left_alone(code):
    assert (for_this_parser(code), python_needed(code)) == (code, 0)


def test_a_notebook_may_have_newer_syntax(tmp_path):
    cell = '{"cell_type": "code", "source": "type Names = list[str]\\n%time print(Names)"}'
    (tmp_path / "a.ipynb").write_text(f'{{"nbformat": 4, "cells": [{cell}]}}')
    assert "type Names = list[str]\nprint(Names)" in load_case(tmp_path / "a.ipynb").source
