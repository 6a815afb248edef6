"""Reports that were pasted from a session or a notebook, or that say little in words."""

import pytest

from reprokit.bugs.messages import says
from reprokit.bugs.output import values
from tests.importing.forms import fenced, imported, source_of
from tests.importing.test_indirect_reports import ran, signature


def test_an_ipython_session_that_happens_to_parse_loses_its_prompts():
    session = fenced("In [4]: half = 7 // 2\n\nIn [5]: half\nOut[5]: 3")
    text = f"# Wrong half\n\n{session}"
    assert imported(text).runnable
    assert (ran(text).stdout, signature(text).output) == ("3\n", "3")


def test_a_session_that_fails_in_showing_a_value_shows_it():
    session = (
        ">>> shy = type('Shy', (), {'__repr__': lambda self: 1 / 0})()\n>>> shy\n"
        'Traceback (most recent call last):\n  File "<stdin>", line 1, in <module>\nZeroDivisionError: division by zero'
    )
    assert "ZeroDivisionError" in ran(f"# It fails\n\n{fenced(session)}").stderr


@pytest.mark.parametrize(("log", "printed"), [("3\nFraction(1, 3)", "3\nFraction(1, 3)\n"), ("3", "3\n")])
def test_a_notebooks_last_value_is_printed_where_the_output_has_it(log, printed):
    code = fenced("from fractions import Fraction\nprint(7 // 2)\nFraction(1, 3)")
    assert ran(f"# Wrong result\n\n{code}\nHere is the output:\n{fenced(log, '')}").stdout == printed


@pytest.mark.parametrize(
    ("comment", "error"),
    [
        ("throws an IndexError", "IndexError"),
        ('get a ValueError "the row is far too short"', "ValueError: the row is far too short"),
        ("IndexError", "IndexError"),
        ("should raise IndexError", None),
        ("guards against an IndexError", None),
    ],
)
def test_a_comment_may_name_the_error(comment, error):
    found = signature(f"# Odd rows\n\n{fenced(f'rows = list(range(3)){chr(10)}rows.pop(7)  # {comment}')}")
    assert (found and found.error) == error


@pytest.mark.parametrize(
    ("log", "stated"),
    [
        ("1.21.2\n1.7.1\ndone", {"numpy": "1.21.2", "scipy": "1.7.1"}),
        ("1.21.2\n1.7.1\nagain\n1.21.2\n1.7.1", {"numpy": "1.21.2", "scipy": "1.7.1"}),
        ("1.21.2\n1.7.1\nagain\n1.22.0\n1.8.0", {}),
        ("1.21.2", {}),
    ],
)
def test_versions_that_a_script_prints_with_no_names(log, stated):
    code = "import numpy as np, scipy\nprint(np.__version__)\nprint(scipy.__version__)\nnp.ones(3)"
    assert imported(f"# Memory leak\n\n{fenced(code)}\n{fenced(log, '')}").packages == stated


def test_output_with_no_fence_is_known_by_the_words_that_the_script_prints():
    code = fenced('import math\nprint("Share of the total:", math.fsum([]))')
    assert signature(f"# Odd\n\n{code}\nShare of the total: None").output == "Share of the total: None"


def test_a_comment_may_call_a_tensor_wrong():
    code = fenced("import torch\nprint(torch.ones(2).sum(0, True))  # tensor([1.]) WRONG")
    assert signature(f"# Odd sum\n\n{code}").output == "tensor([1.])"


def test_a_log_that_is_cut_before_its_exception_has_the_kernels_status():
    status = "No kernel for the spindle on XLA_GPU_JIT devices"
    log = (
        f"2024-01-02 10:00:00.1: W op_kernel.cc:18] OP_REQUIRES failed at a.cc:5 : INVALID_ARGUMENT: {status}"
    )
    cut = fenced(f"{log}\nTraceback (most recent call last):\n(...)", "")
    assert signature(f"# Error in JIT\n\n{fenced('import math')}\n{cut}").error == status
    assert says(status.replace("GPU", "CPU"), status)


def test_a_notice_about_the_machine_is_no_output():
    assert values.find("No GPU/TPU found, falling back to CPU.\n0.25 0.5", "0.25 0.5")


def test_what_another_library_does_not_seem_to_do_is_not_the_expected_output():
    session = fenced(">>> import math\n>>> print(math.erf(4))\n1.25")
    assert signature(f"# Wrong erf\n\nOthers do not seem to be like this:\n{session}").output == "1.25"


def test_statements_that_ran_together_are_parted():
    code = "import math\nprint(')x(')\nroot = math.sqrt(4)print(root)"
    assert source_of(f"# Odd\n\n{fenced(code)}").endswith("print(')x(')\nroot = math.sqrt(4)\nprint(root)\n")


def test_an_empty_dictionary_in_a_comment_is_the_output():
    code = fenced("import copy\ncopy.copy(dict())\n# shows: {}")
    text = f"# Keys are dropped\n\n{code}\n### Expected Output\n`{{'a': 1}}`"
    assert (signature(text).output, signature(text).expected_output) == ("{}", "{'a': 1}")
    assert values.find("{}", ran(text).stdout)


@pytest.mark.parametrize(
    "words", ["The return code is `134`.", "terminate called without an active exception"]
)
def test_an_abort_is_known_by_its_code_or_its_last_words(words):
    assert signature(f"# It ends badly\n\n{fenced('import math')}\n{words}").signal == 6


def test_a_panic_needs_no_message():
    assert signature(f"# Panic on an empty list\n\n{fenced('import polars')}").error == "PanicException"


def test_a_block_of_versions_is_no_output():
    code, versions = fenced("import math\nassert math.pi == 3"), fenced("jax.__version__ = 0.2.9", "")
    assert signature(f"# Odd shape\n\n{code}\n{versions}").error == "AssertionError"


def test_flat_memory_does_not_clear_a_script_that_counts_objects():
    code = fenced("import gc\nfor _ in range(10):\n    print(len(gc.get_objects()))")
    assert imported(f"# Memory leak\n\n{code}\nPython 3.11.2").case.config.reporter.doubts


@pytest.mark.parametrize(
    ("title", "is_doubted"),
    [("Rounding NaN raises", False), ("It raises or gives NaN", True), ("It gives NaN or raises", True)],
)
def test_a_nan_in_the_title_of_an_error_may_be_a_wrong_result(title, is_doubted):
    body = f"{fenced('import math')}\n{fenced('ValueError: cannot round this value', '')}"
    own, plain = (
        imported(f"# {each}\n\n{body}").case.config.reporter.doubts for each in (title, "It raises")
    )
    assert ({*own} > {*plain}) is is_doubted
