"""When two errors, or two outputs, are the same."""

import pytest

from reprokit.bugs.base import Written
from reprokit.bugs.error import Error
from reprokit.bugs.error.quotations import raised_as_quoted
from reprokit.bugs.messages import says
from reprokit.bugs.output.values import compare
from reprokit.cases.model import Conditions
from reprokit.runs.evidence import Raised
from reprokit.runs.model import Trial


@pytest.mark.parametrize(
    ("quoted", "ours"),
    [
        ('layer "dense_7" expects shape (None, 3)', "layer 'dense' expects shape (32, 5)"),
        ("No such file: /home/ada/data/a.csv", "No such file: /work/a.csv"),
        ("can't convert the\nvalue to an integer", "cannot convert value to integer"),
        ("operands could not be brodcast together", "operands could not be broadcast together with shapes"),
    ],
)
def test_what_differs_between_runs_or_by_retyping_leaves_the_same_message(quoted, ours):
    assert says(ours, quoted)


@pytest.mark.parametrize(
    ("quoted", "ours"),
    [
        ("'int' object has no attribute 'view'", "'int' object has no attribute 'shape'"),
        ("axis is too large", "axis is too small"),
        ("the matrix is square", "the matrix is not square"),
        ("all input arrays must have the same shape", "need at least one array to stack"),
    ],
)
def test_another_name_word_or_denial_makes_another_message(quoted, ours):
    assert not says(ours, quoted)


@pytest.mark.parametrize(
    ("quoted", "is_same"),
    [
        ("UFuncTypeError: Cannot cast ufunc 'add' output", True),
        ("numpy._core._UFuncOutputCastingError: Cannot cast ufunc 'add' output", True),
        ("ValueError: Cannot cast ufunc 'add' output", False),
        ("UFuncTypeError: Cannot cast ufunc 'divide' output", False),
    ],
)
def test_an_error_needs_both_its_type_and_its_message(quoted, is_same):
    error = Raised(type="UFuncTypeError", message="Cannot cast ufunc 'add' output from dtype('int64')")
    trial = Trial.model_construct(error=error)
    assert bool(raised_as_quoted(trial, quoted)) is is_same


@pytest.mark.parametrize(
    ("reported", "expected", "ours", "found"),
    [
        ("[0.1, 0.25, 3.]", None, "tf.Tensor([0.1  0.25 3.  ], shape=(3,), dtype=float32)", "reported"),
        ("0.33333334", None, "0.33333337", "reported"),
        ("0.3333333432674408", None, "0.3333333134651184", "reported"),
        ("13.0", "14.0", "dot: 14.0", "expected"),
        ("13.0", "14.0", "dot: 15.0", None),
        ("[1, 2]", None, "[1, 2, 3]", None),
        ("[1 2 3]", None, "[1 2 3 --]", None),
        ("0.30000000000000004", None, "0.3", None),
        ("2.1", None, "2.10", None),
        ("2.1", "2.10", "2.10", "expected"),
        ("[0.5, 0.25]", None, "[0.50, 0.25]", "reported"),
        ("1.0000000123456789", None, "1.0000000000000002", None),
        ("40.840704496667314", "40.840704496667310", "40.840704496667314", "reported"),
        ('{"a": 1.0}', '{"a": 1}', '{"a": 1.0}', "reported"),
        ("[1. 2.]", "[1 2]", "[1 2]", "expected"),
        ("1.0", "1", "attempt 1\nnothing", None),
        ("q <= r", "q >= r", "q >= r", "expected"),
        ("x - y", None, "x + y", None),
        ("-sin(x)", None, "sin(x)", None),
        ("values:\n[4 5]", None, "values:\n[4 5 6]", None),
        ("values:\n4 5", None, "values:\n4 5 6", None),
        ("[1 2\n 3 4]", None, "[1 2 9 3 4]", None),
        ("(3, 1)", None, "[3, 1]", None),
        ("(3, 1)", "[3, 1]", "[3, 1]", "expected"),
        ("(3, 1)", "[1, 3]", "[1, 3]\n[3, 1]", None),
        ("Max[2, x]", None, "Max(2, x)", None),
        ("[1, 2]", None, "[[1, 2]]", None),
        ("[1, 2]", None, "[[1 2]\n [3 4]]", None),
        ("[[1], [2, 3]]", None, "[[1, 2], [3]]", None),
        ("[]", None, "[[]]", None),
        ("sin(x) + 1", None, "sin(x + 1)", None),
        ("x + 1", None, "x + 1 - y", None),
        (
            "\u250c\u2500\u2510\n\u2502ab\u2502",
            None,
            "\u250c\u2500\u2500\u2510\n\u2502 ab \u2502",
            "reported",
        ),
        ("\u250c\u2500\u2510\n\u2502ab\u2502", None, "\u2500\u252c\u2500\u252c\n\u2502ab\u2502", None),
        ("array([1.5, 2.5])", None, "array([1.5, 2.5], dtype=float32)", None),
        ("-0.0", None, "0.0", None),
        ("-0.0", "0.0", "0.0", "expected"),
        ("-0.0", None, "-0.0", "reported"),
        ("2", None, "x**2", None),
        ("2", None, "sqrt(2)", None),
        ("2", None, "{'rank': 2}", None),
        ("2", None, "7\n2", None),
        ("0", "5", "attempt 0\nresult 7", None),
        ("2", None, "rows:\nnp.int64(2)", "reported"),
        ("False", "True", "False\nshape (2, 3)", "reported"),
        ("(2, 3)", None, "torch.Size([2, 3])", "reported"),
        ("1/1 [====] - loss: nan", None, "1/1 \u2501\u2501 - loss: nan", "reported"),
        ("nan", None, "[ 1. nan]", "reported"),
        ("array([[1, 2],\n       [3, 4]])", None, "start\n[[1 2]\n [3 4]]\ndone", "reported"),
        ("[1 2 3 4]", None, "7 tensor([1, 2,\n  3, 4], grad_fn=<Add>)", "reported"),
        ("[1, 2]", None, "Index([1, 2], dtype='int64')", "reported"),
        ("1 2\n3 4", None, "1 2 3 4", "reported"),
        ("[0, 1, ..., 5]", None, "[0 1 2 3 4 5]", "reported"),
        ("[0, 1...", None, "[0 1 2 3]", "reported"),
        ("...\n [3 4]]", None, "[[1 2]\n [3 4]]", "reported"),
        ("[[1 2]\n [3 4]", None, "[[1 2]\n [3 4]\n [5 6]]", "reported"),
    ],
)
def test_output_is_the_reported_the_expected_or_neither(reported, expected, ours, found):
    printed, _ = compare(ours, reported, expected or "")
    assert (printed.is_reported, printed.is_expected) == (found == "reported", found == "expected")


@pytest.mark.parametrize(
    ("quoted", "stderr", "is_reported"),
    [
        ("ValueError: bad value in cast", "/work/a.py:2: RuntimeWarning: bad value in cast\n  f(x)", False),
        (
            "ValueError: bad value in cast",
            "/work/a.py:2: UserWarning: bad value in cast\n  warn(str(e))",
            True,
        ),
        ("ValueError: bad value in cast", "failed: bad value in cast", True),
        (
            "RuntimeWarning: bad value in cast",
            "/work/a.py:2: RuntimeWarning: bad value in cast\n  f(x)",
            True,
        ),
    ],
)
def test_a_warning_is_not_the_reported_error(quoted, stderr, is_reported):
    trial = Trial.model_construct(error=None)
    Error.observe(trial, Conditions(error=quoted), Written("", stderr, []))
    assert trial.printed.is_reported is is_reported
