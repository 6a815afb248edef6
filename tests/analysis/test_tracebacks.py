"""The one reader of tracebacks, for a report's text and for a trial's output."""

import subprocess
import sys

import pytest

from reprokit.analysis.tracebacks import exceptions_in, split_error

START = "Traceback (most recent call last):\n"


def test_a_frame_has_its_file_line_function_and_source():
    (found,) = exceptions_in(f'{START}  File "a.py", line 3, in f\n    g()\n    ~^^\nKeyError: 1')
    assert found.frames == [("a.py", 3, "f", "g()")]


@pytest.mark.parametrize("before", ["", "It fails with ", f'{START}  File "a.py", line 3, in f\n    g()\n'])
@pytest.mark.parametrize(("module", "name"), [("re", "error"), ("socket", "gaierror")])
def test_a_type_in_lower_case_is_known_by_its_module(before, module, name):
    (found,) = exceptions_in(f"{before}{module}.{name}: nothing to repeat")
    assert (found.module, found.type) == (module, name)
    assert split_error(found.text) == (name, "nothing to repeat")


@pytest.mark.parametrize(("last", "message"), [("AssertionError", ""), ("KeyError: a\n  b", "a\n  b")])
def test_later_output_is_kept_apart_from_the_message(last, message):
    (found,) = exceptions_in(f'{START}  File "a.py", line 3, in f\n    g()\n{last}\nshutting down')
    assert found.indented_message == message


def test_the_word_error_alone_is_no_type():
    assert exceptions_in("error: no such file") == []
    assert split_error("error: no such file") == (None, "error: no such file")


@pytest.mark.parametrize(
    ("code", "wanted"),
    [
        ('int("KeyError: x")', [("", "ValueError")]),
        ("def f():\n    class oops(Exception): ...\n    raise oops\nf()", [("f.<locals>", "oops")]),
        ("try:\n    {}[1]\nexcept KeyError:\n    1 / 0", [("", "KeyError"), ("", "ZeroDivisionError")]),
        ("table = {\n    KeyError: 1 / 0,\n}", [("", "ZeroDivisionError")]),
        ("import struct\nstruct.pack('i')", [("struct", "error")]),
    ],
)
def test_what_python_really_prints(tmp_path, code, wanted):
    (script := tmp_path / "a.py").write_text(code)
    printed = subprocess.run([sys.executable, script], capture_output=True, text=True, check=False).stderr
    found = exceptions_in(printed)
    assert [(each.module, each.type) for each in found] == wanted
    assert {frame.file for each in found for frame in each.frames} == {str(script)}
