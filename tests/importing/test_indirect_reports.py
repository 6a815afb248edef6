"""Reports whose script does not show the bug as it stands, or whose logs are not all its output."""

import subprocess
import sys

import pytest

from tests.importing.forms import fenced, imported, source_of

GROWS = "kept = []\nfor _ in range(50000):\n    block = bytes(1000)\n"
FLAG = 'import argparse\np = argparse.ArgumentParser()\np.add_argument("--keep", action="store_true")\np.parse_args()'


def leak(code, words=""):
    return imported(f"# Memory leak\n\n{fenced(code)}\n{words}\n\nPython 3.11").case


def signature(text):
    return imported(text).case.config.signature


def ran(text):
    return subprocess.run(
        [sys.executable, "-c", source_of(text)], capture_output=True, text=True, check=False
    )


@pytest.mark.parametrize(
    ("words", "args", "is_doubted"),
    [
        ("Run it with `--keep` to see the leak; without it all is flat.", ["--keep"], False),
        ("With --keep memory grows.", ["--keep"], False),
        ("With `--keep` it does not leak.", [], True),
        ("Have a look at `--keep`.", [], True),
        ("It grows.", [], False),
    ],
)
def test_a_flag_is_given_only_if_it_brings_the_bug_out(words, args, is_doubted):
    config = leak(FLAG, words).config
    assert (config.variants[0].args, bool(config.reporter.doubts)) == (args, is_doubted)


@pytest.mark.parametrize(
    ("line", "words", "value", "is_doubted"),
    [
        ("KEEP = False  # set to True to see the leak", "", "True", True),
        ("KEEP = False", "If I set `KEEP` to True, memory grows.", "True", True),
        ("KEEP = 1", "With `KEEP = 8` it leaks.", "8", True),
        ("KEEP = 1", "Try changing KEEP.", "1", True),
        ("KEEP = True  # set to False to avoid the leak", "", "True", False),
        (
            "KEEP = True",
            "With `KEEP = True` it leaks, but with `KEEP = False` it does not leak.",
            "True",
            False,
        ),
    ],
)
def test_a_setting_is_changed_only_to_bring_the_bug_out(line, words, value, is_doubted):
    case = leak(f"{line}\n{GROWS}    kept += [block] * KEEP", words)
    assert case.source.split()[:3] == ["KEEP", "=", value]
    assert bool(case.config.reporter.doubts) is is_doubted


@pytest.mark.parametrize(
    ("end", "is_run"),
    [
        ("    # uncomment the next line to trigger the leak\n    # kept.append(block)", True),
        ("    len(block)  # flat\n    # kept.append(block)  # leaks", True),
        ("    # Leaks:\n    kept.insert(0, block)\n    # kept.append(block)  # also leaks", False),
        ("    # Does not leak:\n    # kept.append(block)", False),
        ("    # kept.append(block)", False),
    ],
)
def test_a_commented_line_runs_only_if_it_alone_is_blamed(end, is_run):
    assert ("\n    kept.append(block)" in leak(GROWS + end).source) is is_run


def test_a_function_that_leaks_when_repeated_gets_a_loop():
    case = leak("kept = []\ndef work():\n    kept.append(bytes(9))", "Calling `work` many times uses it all.")
    assert "for _ in range(1000):  # added by reprokit\n    work()" in case.source


def test_an_error_that_should_be_raised_is_watched_for():
    wanted = signature(
        f"# Lax\n\n{fenced('int(7)')}\nIt should raise a ValueError, but runs without an error."
    )
    assert (wanted.raises, wanted.line) == ("ValueError", 1)


@pytest.mark.parametrize(
    "words", ["It should not raise an error.", "It should raise a clearer error.", "No error."]
)
def test_half_of_that_complaint_changes_nothing(words):
    assert signature(f"# Odd\n\n{fenced('print(int(7))')}\n{words}") is None


@pytest.mark.parametrize(
    "code",
    [
        "import pytest\n@pytest.mark.parametrize('a, b', [(1, 1), (2, 3)])\ndef test_same(a, b):\n    assert a == b",
        "import unittest\nclass Sums(unittest.TestCase):\n    def test_it(self):\n        self.assertEqual(1, 2)",
        "async def main():\n    assert await asyncio.sleep(0)\nawait main()",
    ],
)
def test_code_that_needs_a_runner_reaches_its_error(code):
    assert ran(f"# It fails\n\n{fenced(code)}").stderr.splitlines()[-1].startswith("AssertionError")


@pytest.mark.parametrize(
    "shell",
    [
        "cat > bug.py <<'EOF'\nimport warnings\nwarnings.warn('old')\nEOF\npython bug.py",
        "python3 - <<END\nimport warnings\nwarnings.warn('old')\nEND",
        "$ python -c \"import warnings; warnings.warn('old')\"\n<string>:1: UserWarning: old",
        "$ python3.11 -W error -c \"\nimport warnings\nwarnings.warn('old')\n\"",
    ],
)
def test_a_script_is_taken_out_of_its_shell_command(shell):
    done = ran(f"# Noise\n\n{fenced(shell, 'bash')}")
    assert ("UserWarning: old" in done.stderr, done.returncode) == (True, int("-W" in shell))


@pytest.mark.parametrize(
    "other",
    [
        f"rows.csv:\n{fenced('a,b', 'csv')}",
        f"Another library:\n{fenced('import decimal; print(decimal.Decimal(3))')}{fenced('3 in all', '')}",
        fenced("------Version info------\nWidget: 1.2", ""),
    ],
)
def test_only_the_scripts_own_log_is_its_output(other):
    own = fenced("import math\nprint(math.floor(2.5), 'in all')") + fenced("2 in all", "")
    assert signature(f"# Wrong total\n\n{own}\n{other}").output == "2 in all"


@pytest.mark.parametrize(
    ("title", "words", "bug"),
    [
        ("File descriptors leak", fenced("OSError: [Errno 24] Too many open files", ""), "error"),
        ("No result", "I have to kill the process.", "hang"),
        ("In Jupyter", "The kernel appears to have died.", "crash"),
        ("Gather", fenced("thread '<unnamed>' panicked at src/x.rs:1:5:\nindex out of bounds", ""), "error"),
        ("Type", "It returns int16, expected uint8.", "output"),
    ],
)
def test_the_kind_of_bug(title, words, bug):
    assert imported(f"# {title}\n\n{fenced('import widget; widget.work()')}\n{words}").bug == bug


def test_a_leaked_reference_is_not_cleared_by_flat_memory():
    watched = "import weakref, widget\nref = weakref.ref(widget.Box())\nprint(ref() is None)"
    assert leak(watched, "It prints `False`.").config.signature.output == "False"
    assert "references" in leak(f"{watched}\n{GROWS}").config.reporter.doubts[0]


def test_html_around_a_traceback_is_no_part_of_the_error():
    log = "<details><pre>\nTypeError: '&lt;' is not supported\n</pre></details>"
    assert (
        signature(f"# Sorting\n\n{fenced('sorted([1, None])')}\n{log}").error
        == "TypeError: '<' is not supported"
    )


@pytest.mark.parametrize("words", ["Works in 1.26.4.\n\nBroken in 2.0.0.", "v2.0.0", "Version: 2.0.0"])
def test_a_release_with_no_name_is_the_librarys(words):
    assert imported(f"# Fails\n\n{fenced('import numpy; numpy.ones(1)')}\n{words}").packages == {
        "numpy": "2.0.0"
    }


@pytest.mark.parametrize(
    ("words", "doubt"),
    [
        ("The above is fine. With larger blocks it leaks.", "works as it stands"),
        ("If I change the type of the block, memory grows.", "a change to the script"),
        ("It takes a few hours before it shows.", "hours"),
        ("It only happens with the conda package.", "build"),
        ("This works fine on 1.2.3.", None),
        ("If I replace `bytearray` with `bytes`, it leaks.", None),
    ],
)
def test_words_that_make_flat_memory_no_answer(words, doubt):
    doubts = leak(GROWS, words).config.reporter.doubts
    assert [doubt in each for each in doubts] == ([True] if doubt else [])


def test_a_replacement_that_brings_the_bug_out_is_made():
    case = leak(f"{GROWS}    len(block)", "Replace `len` with `kept.append` and memory grows.")
    assert case.source.endswith("    kept.append(block)\n")


def test_of_two_command_lines_the_bad_one_is_taken():
    case = leak(
        f"import sys\nmode = sys.argv[1]\n{GROWS}", fenced("$ python t.py good\n$ python t.py bad", "")
    )
    assert case.config.variants[0].args == ["bad"]


def test_an_error_that_is_not_raised_is_not_looked_for():
    assert signature(f"# ValueError not raised\n\n{fenced('int(7)')}").raises == "ValueError"


def test_a_python_that_cannot_be_built_is_a_doubt():
    doubts = imported(f"# Memory leak\n\n{fenced(GROWS)}\nPython 2.7").case.config.reporter.doubts
    assert doubts == ["the reporter uses Python 2.7, and this ran on another"]
