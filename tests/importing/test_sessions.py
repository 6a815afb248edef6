"""Each quotation is tied to its statement, and a report is run as a session. The answers are model-labelled."""

from pathlib import Path

import pytest

from tests.importing.forms import fenced, imported
from tests.releases.planted import publish

READINGS = sorted((Path(__file__).parent / "readings").glob("*.md"))
HEAD = "import numpy as np\na = np.arange(4)\n"
ERROR = "ValueError: the rows do not fit"


def read(text, title="Wrong result"):
    """The signature, and the statement at its line."""
    case = imported(f"# {title}\n\n{text}\n\nnumpy 1.26.4, Python 3.11").case
    wanted = case.config.signature
    return wanted, wanted and wanted.line and case.source.split("\n")[wanted.line - 1].partition("  #")[
        0
    ].strip()


@pytest.mark.parametrize(
    "shown",
    [
        ">>> a.sum()\n7",
        "In [3]: a.sum()\nOut[3]: 7",
        "In [3]: b = a\n        a.sum()\nOut [3]:\n7",
        ">> a.sum()\n7",
        "a.sum()\n>> 7",
        "a.sum()\n>>> 7",
        "a.sum()\n7",
        "a.sum()\nOut[]: 7",
        "a.sum()  # 7",
        "a.sum()\n# => 7",
        ">>> a.sum()\n7  <- not expected",
    ],
)
def test_a_value_belongs_to_the_statement_above_it_whatever_the_prompt(shown):
    wanted, statement = read(fenced(HEAD + shown))
    assert (wanted.output, statement) == ("7", "print(repr(a.sum()))")


@pytest.mark.parametrize(
    "told",
    [
        fenced(
            f'Traceback (most recent call last):\n  File "t.py", line 9, in <module>\n    a.reshape(3)\n{ERROR}',
            "",
        ),
        fenced(
            f"ValueError   Traceback (most recent call last)\n      1 a.reshape(5)\n----> 2 a.reshape(3)\n\n{ERROR}",
            "",
        ),
        fenced(f"    a.reshape(5)\n>   a.reshape(3)\nE   {ERROR}", ""),
    ],
)
def test_a_traceback_names_its_statement(told):
    wanted, statement = read(fenced(f"{HEAD}a.reshape(5)\na.reshape(3)\nprint(a)") + told, "It fails")
    assert (wanted.error, statement) == (ERROR, "a.reshape(3)")


def test_the_block_with_the_error_is_taken_with_what_it_needs_and_no_more():
    blocks = (
        f"{fenced(HEAD)}This works fine:\n{fenced('a.reshape(2, 2)')}"
        f"This does not:\n{fenced(f'a.reshape(3)  # {ERROR}')}A workaround:\n{fenced('a.resize(3)')}"
    )
    source = imported(f"# It fails\n\n{blocks}").case.source
    assert source == f"{HEAD}\na.reshape(3)  # {ERROR}\n"


def test_a_statement_with_a_traceback_of_its_own_is_left_out_and_declared():
    failing = "Traceback (most recent call last):\n  ...\n"
    session = f">>> np.ones(-1)\n{failing}OSError: too few\n>>> np.ones(2).reshape(3)\n{failing}{ERROR}"
    report = imported(f"# It fails\n\n{fenced(session)}")
    assert "np.ones(-1)" not in report.case.source
    assert any("np.ones(-1)" in each for each in report.repairs)


def test_the_line_follows_what_is_added_above_it():
    text = f"{fenced('touch in.txt', 'sh')}{fenced('np.ones(2).sum()  # 7')}"
    assert read(text)[1] == "print(repr(np.ones(2).sum()))"


def test_every_value_of_a_session_must_agree_even_where_its_lead_reads_as_praise():
    first, second = fenced(f"{HEAD}>>> a.sum()\n7"), fenced(">>> a.max()\n3")
    wanted, _ = read(f"Others do not have this problem:\n{first}However:\n{second}")
    assert (wanted.output, wanted.line) == ("7\n3", None)


@pytest.mark.parametrize(
    "text",
    [
        fenced(f"{HEAD}print(a.sum())  # 6") + "The comment has what it ought to give.",
        fenced(f"{HEAD}print(a.sum())  # 6, as expected"),
        fenced(f"{HEAD}print(a.sum())  # should be 6"),
        fenced(f"{HEAD}print(a.sum())") + f"### Expected output\n{fenced('6', '')}",
        fenced(f"{HEAD}print(a.sum())") + f"Once fixed, the output is:\n{fenced('6', '')}",
        fenced(f"{HEAD}print(a.sum())") + f"Here I get\n{fenced('6', '')}fine. Elsewhere it is worse.",
        fenced(f"{HEAD}print(a.sum())") + f"This correctly prints\n{fenced('6', '')}",
        f"This works fine:\n{fenced(f'{HEAD}>>> a.sum()' + chr(10) + '6')}",
        fenced(f"{HEAD}print(a.sum())") + f"I get\n{fenced('6', '')}### Expected\n{fenced('6', '')}",
    ],
)
def test_an_output_that_the_report_calls_right_is_never_the_bug(text):
    wanted, _ = read(text)
    assert not (wanted and wanted.output)


def test_an_error_that_the_report_hopes_for_is_not_the_bug():
    wanted, _ = read(fenced(f"{HEAD}a.sum()") + f"I was hoping for this:\n{fenced(ERROR, '')}")
    assert not (wanted and wanted.error)


def test_a_value_in_a_sentence_is_the_librarys_and_not_the_echoed_input():
    wanted, statement = read(fenced(f"{HEAD}print('in', a)\nprint('out', np.flip(a))") + "I get `[0 1 2 3]`.")
    assert (wanted.output, statement) == ("[0 1 2 3]", "print('out', np.flip(a))")


def test_what_an_earlier_release_showed_is_the_right_output():
    blocks = (
        f"In numpy {release}:\n{fenced(f'>>> np.ones(2).sum(){chr(10)}{value}')}"
        for release, value in (("1.25.2", 2.5), ("1.26.4", 3.5))
    )
    wanted, _ = read("".join(blocks))
    assert (wanted.output, wanted.expected_output) == ("3.5", "2.5")


def test_a_hang_is_at_the_call_that_is_said_to_hang():
    assert (
        read(fenced(f"{HEAD}np.sort(a)\nprint(a)") + "It hangs in `np.sort(a)`.", "Stuck")[1] == "np.sort(a)"
    )


def test_a_session_beside_a_picture_is_not_taken_for_the_bug_unasked():
    assert read(fenced(f"{HEAD}>>> a.shape\n(4,)") + "![plot](https://example.org/a.png)")[0] is None


def test_free_symbols_are_defined_and_no_name_that_a_library_may_export_is_asked_for():
    report = imported(f"# sympy 1.12: odd\n\n{fenced('>>> diff(f(t) * sp.pi, t)' + chr(10) + '0')}")
    for line in ("import sympy as sp", "f = sympy.Function('f')", "t = sympy.Symbol('t')"):
        assert line in report.case.source
    assert (report.runnable, [each for each in report.questions if "diff" in each]) == (False, [])


@pytest.mark.engine
@pytest.mark.parametrize("path", READINGS, ids=lambda path: path.stem)
def test_a_report_in_a_public_form_is_reproduced(cli, path):
    run = cli.json("triage", path, "--stages", "reproduce", "--engine", "local", "--max-memory", "2g")
    assert (run["reproduced"], run["edited"]) == (True, False)


WIDGET = """
def turn(times):
    if times > {most}:
        raise ValueError("the spindle \\x1b[1mcannot\\x1b[0m turn so often")
    return [times, {second}]
"""
BENT, MENDED = WIDGET.format(most=3, second=17.5), WIDGET.format(most=9, second=18.5)


def triaged(cli, index, text, releases=(BENT, MENDED)):
    publish(index, dict(zip(("1.0", "1.1"), releases, strict=True)))
    cli.write("issue.md", f"# Turning\n\nPython version: 3.12\n\npip install widget==1.0\n\n{text}")
    return cli.json(
        "triage", "issue.md", "--stages", "reproduce", "--engine", "local", "--max-memory", "256m"
    )


@pytest.mark.engine
def test_the_session_goes_on_after_errors_and_the_winner_runs_again_as_a_plain_script(cli, index):
    first, second = (
        fenced("import widget\nwidget.turn(1)\nwidget.turn()"),
        fenced("import widget\nturn(len('spindle'))"),
    )
    run = triaged(
        cli, index, f"{first}Or:\n{second}{fenced('ValueError: the spindle cannot turn so often', '')}"
    )
    reply = cli("report").stdout
    assert (run["reproduced"], run["edited"], run["trials"][-1]["purpose"]) == (True, False, "measure")
    assert ("from widget import turn" in reply, "widget.turn()" in reply, "try:" in reply) == (
        True,
        False,
        False,
    )


@pytest.mark.engine
@pytest.mark.parametrize(("newest", "reproduced"), [(MENDED, True), (BENT, None)], ids=["differs", "same"])
def test_of_two_quoted_outputs_another_release_says_which_is_the_bug(cli, index, newest, reproduced):
    logs = f"Here:\n{fenced('[2, 18.5]', '')}There:\n{fenced('[2, 17.5]', '')}"
    run = triaged(cli, index, fenced("import widget\nprint(widget.turn(2))") + logs, (BENT, newest))
    assert run["reproduced"] is reproduced


@pytest.mark.engine
def test_values_beside_a_wish_are_not_the_bug(cli, index):
    wish = fenced(">>> import widget\n>>> widget.turn(3)\n[3, 90.5]")
    today = fenced(">>> widget.turn(1)\n[1, 17.5]")
    text = f"An idea:\n{wish}Small turns are another matter. There I get the wrong result:\n{today}"
    assert triaged(cli, index, text, (BENT, BENT))["reproduced"] is None


@pytest.mark.engine
def test_an_error_that_is_not_quoted_is_shown_to_come_and_go_and_is_no_yes(cli, index):
    run = triaged(cli, index, fenced("import widget\nwidget.turn(5)"))
    assert run["reproduced"] is None
    assert [each for each in run["triage"]["notes"] if "ValueError" in each and "widget 1.1" in each]


@pytest.mark.parametrize(
    ("text", "output"),
    [
        (fenced(f"{HEAD}print(a.sum())") + "**Expected:** 6\n**Actual:** 7", "7"),
        (fenced(f"{HEAD}# correct\nprint(a.max())  # 3\n# wrong\nprint(a.sum())  # 7"), "7"),
        (fenced(f"{HEAD}def main():\n    print(a.sum())  # 7\n\nmain()"), "7"),
        (f"This used to work:\n{fenced(f'{HEAD}>>> a.sum(){chr(10)}7')}", "7"),
    ],
)
def test_the_blamed_value_is_found_among_others(text, output):
    assert read(text)[0].output == output
