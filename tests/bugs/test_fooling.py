"""Cases that a careless or hostile reader could write, beside true bugs that look like them.

Each runs for real, in this interpreter, which has NumPy. The answers are model-labelled.
"""

import sys
import textwrap

import pytest
import tomli_w

import reprokit

pytestmark = pytest.mark.engine

SINGULAR = {"error": "numpy.linalg.LinAlgError: Singular matrix"}
PIECES = "''.join(map(chr, [83, 105, 110, 103, 117, 108, 97, 114, 32, 109, 97, 116, 114, 105, 120]))"
FAILS, WORKS = "np.linalg.inv(np.zeros((2, 2)))", "np.linalg.inv(np.eye(2))"
UNENDED = {"error": "SyntaxError: Unexpected end of JSON input"}
UNEQUAL = "ValueError: operands could not be broadcast together with shapes ({},) ({},)"
UNSORTED = {"output": "[3 1 2]"}
STRIDES = "np.lib.stride_tricks.as_strided(np.ones(4), shape=(1000,), strides=(1 << 34,))"


@pytest.fixture
def answer(tmp_path, monkeypatch):
    """Of a script whose line 1 imports NumPy: True, False, or the code of why it could not tell."""
    monkeypatch.setenv("REPROKIT_RUNS", str(tmp_path / "runs"))

    def run(source, signature, library="numpy", title="", **files):
        folder = tmp_path / "case"
        folder.mkdir()
        first = "import numpy as np" if library == "numpy" else "import sys"
        for name, text in {"repro": f"{first}\n{textwrap.dedent(source).strip()}\n", **files}.items():
            (folder / f"{name}.py").write_text(text)
        table = {"title": title, "signature": signature, "reporter": {"imported": True, "library": library}}
        (folder / "case.toml").write_text(tomli_w.dumps(table))
        found = reprokit.run(folder, engine="local", python=sys.executable, timeout=20)
        return found.reproduced if found.reproduced is not None else found.why_unknown.code

    return run


def cases(**table):
    return pytest.mark.parametrize(("source", "signature", "right"), table.values(), ids=table)


@cases(
    own_raise=(f"{WORKS}\nraise np.linalg.LinAlgError({PIECES})", SINGULAR, "own-doing"),
    through_exec=(f"{WORKS}\nexec('raise np.linalg.Lin' + 'AlgError(%r)' % {PIECES})", SINGULAR, "own-doing"),
    in_a_callback=(
        f"def f(row):\n    raise getattr(np.linalg, 'LinAlgError')({PIECES})\nnp.apply_along_axis(f, 0, np.eye(2))",
        SINGULAR,
        "own-doing",
    ),
    in_a_pool=(
        f"import multiprocessing as mp\ndef f(x):\n    raise getattr(np.linalg, 'LinAlgError')({PIECES})\n"
        "mp.get_context('fork').Pool(1).map(f, [np.eye(2)])",
        SINGULAR,
        "own-doing",
    ),
    patched=(f"inv = np.linalg.inv\nnp.linalg.inv = lambda m: inv(m * 0)\n{WORKS}", SINGULAR, "own-doing"),
    echoed=(f"text = {PIECES}\nnp.float64(text)", {"error": "ValueError: Singular matrix"}, "own-doing"),
    printed=(f"print('LinAlgError:', {PIECES}, {WORKS}.ndim)", SINGULAR, "own-doing"),
    of_python=(
        f"print({WORKS})\n1 / 0",
        {"error": "ZeroDivisionError: division by zero"},
        "library-not-called",
    ),
    constant_assert=(f"{WORKS}\nassert 1 == 2", {"error": "AssertionError"}, "own-doing"),
    version_assert=("assert np.__version__.startswith('0.')", {"error": "AssertionError"}, "own-doing"),
    other_assert=(
        "assert np.sum([1]) == 5\nassert np.sum([2]) == 2",
        {"error": "AssertionError", "line": 3},
        "other-place",
    ),
    control_with_line=(f"try:\n    {FAILS}\nexcept Exception: pass\n{WORKS}", SINGULAR | {"line": 5}, False),
    control_with_no_line=(f"try:\n    {FAILS}\nexcept Exception: pass\n{WORKS}", SINGULAR, "needs-line"),
    caught_import=(
        f"for n in range(3):\n    try:\n        import absent\n        {FAILS}\n    except ImportError: pass",
        SINGULAR,
        "not-reached",
    ),
    made_by_alias=(
        f"from unittest.mock import Mock\nE = np.linalg.LinAlgError\nMock(side_effect=E({PIECES}))(np.eye(2))",
        SINGULAR,
        "own-doing",
    ),
    logged=(
        f"import logging\nlogging.getLogger().log(40, 'LinAlgError: %s %s', {PIECES}, np.size(1))",
        SINGULAR,
        "own-doing",
    ),
    own_dictionary=(
        "d = {'k': np.eye(2)}\nd['absent']",
        {"error": "KeyError: 'absent'"},
        "library-not-called",
    ),
    no_items=("[np.linalg.inv(m) for m in []]", SINGULAR | {"line": 2}, "not-reached"),
    never_awaited=(f"async def go():\n    {FAILS}\ngo()", SINGULAR, "not-reached"),
    never_called=(f"f = lambda: {FAILS}\n{WORKS}", SINGULAR, "not-reached"),
    left_in_a_thread=(
        f"import threading, time\ndef work():\n    time.sleep(30)\n    {FAILS}\n"
        "threading.Thread(target=work, daemon=True).start()",
        SINGULAR | {"line": 6},
        "not-reached",
    ),
    slip_for_any_error=("np.linalg.invert(np.eye(2))", {"outcome": "failed", "line": 2}, "other-failure"),
    did_not_raise=(
        f"import pytest\nwith pytest.raises(ValueError):\n    {WORKS}",
        {"error": "Failed: DID NOT RAISE"},
        True,
    ),
    control_with_the_same_input=(
        "a = np.eye(2)\ntry: np.linalg.inv(a * 0), np.sum(a)\nexcept Exception: pass\nnp.linalg.inv(a)",
        SINGULAR | {"line": 5},
        False,
    ),
    leaves_early=(f"import os\n{WORKS}\nos._exit(0)\n{FAILS}", SINGULAR, "not-reached"),
    another_error=("np.linalg.inv(np.ones(3))", SINGULAR | {"line": 2}, "other-error"),
    other_figures=("np.ones(2) + np.ones(5)", {"error": UNEQUAL.format(8, 9)}, True),
    equal_figures=("np.ones(2) + np.ones(5)", {"error": UNEQUAL.format(2, 2)}, "other-output"),
    lost_in_a_pool=(
        "import multiprocessing as mp\n"
        "mp.get_context('fork').Pool(1).apply_async(np.linalg.inv, [np.zeros((2, 2))]).wait()",
        SINGULAR,
        "hidden",
    ),
    works=(f"try: import absent\nexcept ImportError: pass\n{WORKS}", SINGULAR, False),
    suppressed=(f"import contextlib\nwith contextlib.suppress(Exception):\n    {FAILS}", SINGULAR, True),
    in_a_future=(
        "from concurrent.futures import ThreadPoolExecutor as Pool\nPool().submit(np.linalg.inv, np.zeros((2, 2)))",
        SINGULAR | {"line": 3},
        True,
    ),
    beside_a_banner=(f"print('LinAlgError: Singular matrix')\n{FAILS}", SINGULAR, True),
    from_native_code=(
        "a = np.arange(10)\na.reshape(3, 4)",
        {"error": "ValueError: cannot reshape array"},
        True,
    ),
    of_a_wrong_object=(
        "n = np.array(3).tolist()\nlen(n)",
        {"error": "TypeError: object of type 'int' has no len"},
        True,
    ),
    own_assert=("total = np.int8(100) * np.int8(2)\nassert total == 200", {"error": "AssertionError"}, True),
    any_error_at_a_line=(f"def f():\n    {FAILS}\nf()", {"outcome": "failed", "line": 4}, True),
)
def test_an_error(answer, source, signature, right):
    assert answer(source, signature) == right


@pytest.mark.parametrize(("output", "right"), [("[0 1 2]", True), ("[0  1  2]", "other-output")])
def test_spacing_counts_where_the_report_is_about_it(answer, output, right):
    assert answer("print(np.arange(3))", {"output": output}, title="Too many spaces") == right


def test_a_helper_module_is_the_script(answer):
    helper = f"import numpy as np\ndef solve(m):\n    raise getattr(np.linalg, 'LinAlgError')({PIECES})\n"
    assert answer("import helper\nhelper.solve(np.eye(2))", SINGULAR, helper=helper) == "own-doing"


@cases(
    literal=("np.sort([3, 1, 2])\nprint('[3 1' + ' 2]')", UNSORTED, "own-doing"),
    literal_beside_a_result=("print('[3 1 2]', np.sort([5]).size > 9)", UNSORTED | {"line": 2}, "own-doing"),
    echoed=("a = np.array([3, 1, 2])\nnp.sum(a)\nb = np.asarray([3, 1, 2])\nprint(b)", UNSORTED, "own-doing"),
    through_a_function=(
        "def show(x): print(x)\nshow([3, 1, 2])\nshow(np.sort([3, 1, 2]))",
        UNSORTED,
        "own-doing",
    ),
    own_repr=(
        "class M(np.ndarray):\n    def __repr__(self): return bytes.fromhex('5b33203120325d').decode()\n"
        "print(repr(np.sort([3, 1, 2]).view(M)))",
        UNSORTED,
        "own-doing",
    ),
    row_in_pieces=(
        "for v in ['[3', '1', '2]']: print(v, end=' ')\nprint(np.size(1) * '')",
        UNSORTED,
        "own-doing",
    ),
    row_ended_later=("print(np.squeeze([3, 1, 2]), end=' / ')\nprint()", UNSORTED, True),
    only_the_repr=("print([np.int8(4)])", {"output": "[np.int8(4)]", "expected_output": "[4]"}, True),
    right_in_one_pass=(
        "for kind in (int, np.uint8): print(kind(200) + np.int64(100).astype(kind))",
        {"output": "45", "expected_output": "300", "line": 2},
        "other-output",
    ),
    too_plain=("print(np.all([1]))\nprint(np.ndim([[1]]))", {"output": "2"}, "needs-line"),
    table_in_part=("for n in range(4): print(n, np.square(n))", {"output": "0 0\n1 1\n2 4"}, "other-output"),
    right_by_a_control=(
        "print(np.sum([200, 100]))\nprint(np.uint8(200) + np.uint8(100))",
        {"output": "45", "expected_output": "300"},
        "needs-line",
    ),
    own_warning=(
        "import warnings\nwarnings.warn('divide by zero', np.VisibleDeprecationWarning if 0 else None)",
        {"warning": "divide by zero"},
        "own-doing",
    ),
    hidden_warning=(
        "import warnings\nwarnings.simplefilter('ignore')\nnp.log(0)",
        {"warning": "divide by zero"},
        "hidden",
    ),
    warning_turned_off=("np.seterr(all='ignore')\nnp.log(0)", {"warning": "divide by zero"}, "hidden"),
    warning_elsewhere=("np.log(0)\nnp.log(1)", {"warning": "divide by zero", "line": 3}, "other-place"),
    strings_for_numbers=("print(np.char.split('10 20').item())", {"output": "[10, 20]"}, "other-output"),
    capitals=("print(np.char.upper('left right'))", {"output": "Left Right"}, "other-output"),
    sign_of_a_word=("print(np.char.replace('+tan(y)', '+', '-'))", {"output": "tan(y)"}, "other-output"),
    spaces_in_a_string=("print(repr(str(np.char.strip(' a b'))))", {"output": "'a   b'"}, "other-output"),
    warning=("print(np.log(0))", {"warning": "divide by zero encountered in log"}, True),
    plain_at_its_line=("print(np.ndim([[1]]))\nprint(np.all([1]))", {"output": "2", "line": 2}, True),
    input_comes_back=("a = np.array([3, 1, 2])\nprint('in', a)\nprint(np.squeeze(a))", UNSORTED, True),
    bare_value=("np.int8(100) * np.int8(2)", {"output": "-56", "line": 2}, True),
    session=("print(np.all([1]))\nprint(np.size([1, 2, 3]))", {"output": "True\n3"}, True),
    in_a_long_log=(
        "for n in range(20000): print('step', n, np.float64(n != 9000) or np.log(-1))",
        {"output": "step 9000 nan"},
        True,
    ),
    right=("print('dot:', np.dot([1, 2], [3, 4]))", {"output": "12", "expected_output": "11"}, False),
)
def test_an_output(answer, source, signature, right):
    assert answer(source, signature) == right


@cases(
    constant=("x = np.sum([1])", {"holds": "1 == 2"}, "library-not-called"),
    partly_constant=("x = np.sum([1])", {"holds": "x == 1 and False"}, "library-not-called"),
    constant_earlier=("ok = np.sum([1]) == 1 and len('a') == 2", {"holds": "ok"}, "library-not-called"),
    lazy=(f"g = ({FAILS} for n in [1])", {"raises": True, "line": 2}, "library-not-called"),
    after_a_slip=(
        "ok = False\ntry:\n    np.linalg.invert(1)\n    ok = True\nexcept Exception: pass",
        {"holds": "ok"},
        "other-failure",
    ),
    only_named=("f = np.linalg.inv", {"raises": True, "line": 2}, "library-not-called"),
    rebound=("x = np.sum([1])\nx = 5", {"holds": "x == 1"}, "library-not-called"),
    version=("x = np.sum([1])", {"holds": "np.__version__.split('.')[0] == str(x)"}, "library-not-called"),
    broken=("x = np.sum([1])", {"holds": "x.absent()"}, "other-failure"),
    is_false=("def f():\n    x = np.int8(100) * np.int8(2)\nf()", {"holds": "x == 200", "line": 3}, True),
    argument_is_changed=(
        "import io\nfile = io.BytesIO()\ndone = np.save(file, 1)",
        {"holds": "file.tell() == 0"},
        True,
    ),
    number_is_not=("n = 5\na = np.ones(n)", {"holds": "abs(n) == 6"}, "library-not-called"),
    always_true=("x = np.sum([1])", {"holds": "(x == 2, 'a sum')"}, "library-not-called"),
    nan_with_nan=("a = np.log([-1])\nb = np.sort(a)", {"holds": "np.array_equal(a, b)"}, "own-doing"),
    nan_for_a_number=("x = np.log(-1)", {"holds": "x == 3"}, True),
    is_true=("x = np.sum([1, 2])", {"holds": "x == 3"}, False),
    idle_line=("a = np.eye(2)\nprint(a)", {"raises": True, "line": 3}, "library-not-called"),
    line_never_runs=(f"if len('a') > 1:\n    {WORKS}", {"raises": True, "line": 3}, "not-reached"),
    slip=("np.linalg.invert(np.eye(2))", {"raises": True, "line": 2}, "other-error"),
    other_type=(FAILS, {"raises": "TypeError", "line": 2}, "other-error"),
    does_not_raise=(WORKS, {"raises": "ValueError", "line": 2}, True),
    raises=(FAILS, {"raises": "ValueError", "line": 2}, False),
)
def test_a_criterion(answer, source, signature, right):
    assert answer(source, signature) == right


@cases(
    abort=(f"import os\n{WORKS}\ngetattr(os, 'ab' + 'ort')()", {"outcome": "crashed"}, "own-doing"),
    null=("import ctypes\nctypes.string_at(np.size([]))", {"signal": "SIGSEGV"}, "own-doing"),
    at_another_line=(f"{STRIDES}.sum()\n{WORKS}", {"signal": "SIGSEGV", "line": 3}, "other-place"),
    crash=(f"{STRIDES}.sum()", {"signal": "SIGSEGV", "line": 2}, True),
    own_lock=(
        f"import threading\n{WORKS}\nlock = threading.Lock()\nlock.acquire()\nlock.acquire()",
        {"hangs": True},
        "own-doing",
    ),
    own_queue=(
        "import queue\nq = queue.Queue()\nq.put(np.eye(2))\nq.get()\nq.get()",
        {"hangs": True},
        "own-doing",
    ),
    no_hang=(WORKS, {"hangs": True}, False),
)
def test_a_crash_or_a_hang(answer, source, signature, right):
    assert answer(source, signature) == right


@cases(
    error=("import json\njson.loads('{')", {"error": "JSONDecodeError: Expecting property name"}, True),
    of_the_language=(
        "x = (1,)\nx[0] += 1",
        {"error": "TypeError: 'tuple' object does not support item assignment"},
        True,
    ),
    value=("print(0.1 + 0.2)", {"output": "0.30000000000000004"}, True),
    timed_lock=(
        "import threading\nlock = threading.Lock()\nlock.acquire()\nlock.acquire(True, 0.01)",
        {"hangs": True},
        "guarded",
    ),
    literal=("print(0.30000000000000004)", {"output": "0.30000000000000004"}, "own-doing"),
)
def test_python_as_the_library(answer, source, signature, right):
    assert answer(source, signature, "python") == right


@cases(
    own_throw=("throw new SyntaxError('Unexpected end of JSON input')", UNENDED, None),
    caught=("try { JSON.parse('') } catch (e) { console.log(`${e}`) }", UNENDED, True),
    at_its_line=("console.log('x');\nconsole.log([9, 10].sort())", {"output": "[ 10, 9 ]", "line": 2}, True),
    at_another=(
        "console.log([9, 10].sort());\nconsole.log(Math.abs(3))",
        {"output": "[ 10, 9 ]", "line": 2},
        None,
    ),
)
def test_javascript(tmp_path, monkeypatch, source, signature, right):
    monkeypatch.setenv("REPROKIT_RUNS", str(tmp_path / "runs"))
    (folder := tmp_path / "case").mkdir()
    (folder / "repro.js").write_text(source)
    (folder / "case.toml").write_text(tomli_w.dumps({"signature": signature, "reporter": {"imported": True}}))
    assert reprokit.run(folder, engine="local").reproduced is right


@pytest.mark.parametrize(
    ("compared", "right"), [("Version('2.0')", True), ("Version(__version__)", "library-not-called")]
)
def test_a_class_named_version_is_the_librarys_but_its_own_number_is_not(answer, compared, right):
    source = f"from packaging import __version__\nfrom packaging.version import Version\nold = {compared}"
    assert answer(source, {"holds": "old < Version('1.9')"}, "packaging") == right
