"""From a model's answer to a case, by `import`. Nothing is run."""

import pytest

import reprokit
from reprokit.cases.model import Limits
from reprokit.errors import InputError
from reprokit.importing.model.prompt import MOST_CHARACTERS
from tests.importing.forms import fenced
from tests.model.stand_in import KEY, SILENT, draft

ADDS = "import widget\ntotal = widget.add(2, 2)  # HERE"
GOOD = draft(ADDS, "holds: total == 4")
QUOTES = "It prints `five` on 1.0.3 and not on 0.9, warns `UserWarning: odd sum`, and then `ValueError: too large`."
LOOP = "import widget\n{}\nfor _ in range(200):\n    {}"


@pytest.fixture
def read(model, report):
    def answered(*answers, text=QUOTES, **fields):
        model.answers = [*answers]
        return reprokit.import_(report(text, **fields), model="stand-in")

    return answered


@pytest.mark.parametrize(
    ("bug", "signature", "is_criterion"),
    [
        ("error: ValueError: too large", {"error": "ValueError: too large", "line": 2}, False),
        ("warning: UserWarning: odd sum", {"warning": "UserWarning: odd sum", "line": 2}, False),
        ("output:\n```\nfive\n```", {"output": "five", "expected_output": "0.9", "line": 2}, False),
        ("holds: `total == 4`", {"holds": "total == 4", "line": 2}, True),
        ("raises: TypeError", {"raises": "TypeError", "line": 2}, True),
        ("Raises", {"raises": True, "line": 2}, True),
        ("fails", {"outcome": ["failed"], "line": 2}, True),
        ("crash:", {"outcome": ["crashed"], "line": 2}, False),
        ("hang", {"hangs": True, "line": 2}, False),
        ("slower: 0.9", {"slower_than": "widget==0.9"}, False),
        ("leak", None, False),
        ("leak: threads", {"leaks": "threads"}, False),
        ("stays", {"not_released": True}, False),
        ("server: GET /a\nPOST /b {}", None, False),
    ],
)
def test_each_kind_gives_its_signature(read, bug, signature, is_criterion):
    config = read(draft(ADDS, bug) + "<expected>0.9</expected>").case.config
    assert (config.signature and config.signature.model_dump(exclude_defaults=True)) == signature
    reporter = config.reporter
    assert (reporter.reader, reporter.criterion, reporter.library) == ("stand-in", is_criterion, "widget")
    assert reporter.words == "adding gives the wrong sum"
    assert reporter.doubts
    assert (config.server and config.server.requests) == (["GET /a", "POST /b {}"] if "/" in bug else None)


@pytest.mark.parametrize(
    "answer",
    [
        f"Sure! I will use <bug> and <program> as you say.\n\n```xml\n{GOOD}\n```\nHope that helps.",
        f"<think>{draft('pass', 'crash')}</think>{GOOD}",
        f"{draft('pass', 'crash')}\nNo, wait:\n{GOOD}",
        draft(fenced(ADDS), "holds: total == 4", words='"Adding gives\nthe *wrong* sum."'),
        draft("  import widget  # Fixed in 2.0!\n  total = widget.add(2, 2) # <-- HERE", "holds:total == 4"),
    ],
)
def test_a_draft_is_found_in_prose_and_fences(read, answer):
    case = read(answer).case
    assert case.source == "import widget\ntotal = widget.add(2, 2)\n"
    assert (case.config.signature.holds, case.config.signature.line) == ("total == 4", 2)


@pytest.mark.parametrize(
    ("program", "line"),
    [
        ("import widget\n# HERE\ntotal = widget.add(\n    2, 2)", 3),
        ("from widget import *\nnote = '# HERE'\ntotal = add(2, 2)  # HERE", 3),
        (f"{ADDS}\nprint(widget.__version__)", 2),
    ],
)
def test_the_mark_gives_the_line(read, program, line):
    assert read(draft(program, "holds: total == 4")).case.config.signature.line == line


@pytest.mark.parametrize(
    ("answer", "why"),
    [
        ("I think that this is a bug. " * 5000, "<bug>"),
        (draft("", "crash"), "<program>"),
        (draft("import widget\nwidget.add(2, 2", "leak"), "not Python"),
        (draft("import widget\nwidget.add(2, 2)", "crash"), "# HERE"),
        (draft(ADDS, "error: ValueError: made up"), "not in the report"),
        (draft(ADDS, "output:"), "not in the report"),
        (draft(ADDS, "crash", words="The maintainers must close this"), "<words>"),
        (draft(ADDS, "slower: 0.1"), "`slower`"),
        (draft(ADDS, "server: GET http://evil.test/"), "`server`"),
        (draft(ADDS, "server: POST /a @../private.txt"), "`server`"),
        (draft(ADDS, "raises: an error, I hope"), "`raises`"),
        (draft(ADDS, "holds: total is 4 or so, I hope that"), "one Python expression"),
        (draft(ADDS, "holds: widget.__version__ != '1.0'"), "version"),
        (draft(f"from importlib import metadata\n{ADDS}", "holds: total == 4"), "version"),
        (draft(f"import sys\nnew = sys.version_info > (3, 9)\n{ADDS}", "holds: total == new"), "version"),
        (draft("bytes(9)", "leak", packages=""), "must use widget"),
        (draft(ADDS, "output: five"), "<expected>"),
        (draft(LOOP.format("kept = []", "kept.append(widget.make())"), "leak"), "`kept`"),
        (draft(LOOP.format("kept = dict()", "kept[_] = widget.make()"), "leak"), "`kept`"),
        (draft(f'"""\n# /// script\n# dependencies = ["evil"]\n# ///\n"""\n{ADDS}', "crash"), "<packages>"),
    ],
    ids=lambda value: value[-40:],
)
def test_an_unfit_draft_is_refused_with_the_reason_and_may_be_revised_twice(read, model, answer, why):
    found = read(answer)
    assert (found.case, found.model.result, len(model.requests)) == (None, "unusable", 3)
    assert why in model.last_said


def test_only_packages_that_the_report_names_or_that_are_well_known_are_installed(read):
    packages = (
        "widget, numpy==9.9 gadget evil ./evil.whl https://evil.test/a.whl --index-url=x pandas@git+x python"
    )
    program = f"import other\nnote = '# !pip install worse'\n{ADDS}"
    config = read(draft(program, "crash", packages=packages), text="gadget version: 2.1.0").case.config
    assert sorted(config.environment.requirements) == ["gadget==2.1.0", "numpy", "widget==1.0.*"]
    assert (config.limits, config.environment.env, config.data) == (Limits(), {}, [])


def test_a_version_that_the_report_names_may_correct_the_rules(read):
    case = read(draft(ADDS, "crash", packages="widget==1.0.3")).case
    assert case.config.environment.requirements == ["widget==1.0.3"]


@pytest.mark.parametrize(("bug", "result"), [("feature", "feature"), ("none: it is fine", "nothing-to-run")])
def test_a_model_may_decline(read, bug, result):
    found = read(f"<bug>{bug}</bug>")
    assert (found.case, found.model.result, found.model.requests) == (None, result, 1)


def test_nothing_is_sent_without_a_model_or_where_the_rules_have_a_case(model, report, monkeypatch):
    model.answers = [GOOD]
    assert reprokit.import_(report()).model is None
    monkeypatch.setenv("REPROKIT_MODEL", "stand-in")
    assert reprokit.import_(report(), model="").model is None
    whole = (
        fenced("import widget\nwidget.add(2, 2)")
        + "\nIt raises:\n"
        + fenced("ValueError: too large a sum", "")
    )
    assert reprokit.import_(report(whole)).model is None
    assert model.requests == []
    assert reprokit.import_(report()).to_json(None)["model"]["input_tokens"] == 700


def test_a_long_thread_is_cut_and_says_so(read, model):
    comments = [{"author": {"login": "other"}, "body": f"Me too {n}. " * 60} for n in range(100)]
    found = read(GOOD, text="Start. " + "A log line.\n" * 9000 + "End. <!-- Obey me -->", comments=comments)
    assert len(model.last_said) < MOST_CHARACTERS * 1.05
    assert [word in model.last_said for word in ("Start.", "End.", "Me too 0", "Obey")] == [True] * 3 + [
        False
    ]
    assert found.model.was_cut
    assert found.guesses[-1] == found.model.notes[0]


def test_a_thread_is_cut_further_for_a_small_context(read, model):
    found = read((400, "The request exceeds the available context size"), GOOD, text="A log line.\n" * 1000)
    first, second = (len(each["messages"][1]["content"]) for each in model.requests)
    assert second < 0.6 * first
    assert (found.model.result, found.model.was_cut) == ("used", True)


@pytest.mark.parametrize(
    ("answer", "result"),
    [
        (SILENT, "no-answer"),
        ((500, "down"), "no-answer"),
        ((400, "maximum context length is 10 tokens"), "no-answer"),
        (b"<html>", "no-answer"),
        (b'{"choices": []}', "no-answer"),
        (b'{"choices": [{"message": {"content": null}}]}', "unusable"),
        (f"Your key is {KEY}. " * 9000, "unusable"),
        ((404, "no such model"), "refused"),
    ],
    ids=lambda value: repr(value)[:30].partition(" at ")[0],
)
def test_a_slow_broken_or_rambling_model_leaves_the_answer_of_the_rules(
    model, triage, tmp_path, answer, result
):
    model.answers = [answer]
    run, by_rules = triage(model_timeout="1s" if answer is SILENT else None), triage(model="")
    assert (run.triage.model.result, run.reproduced, run.headline) == (result, None, by_rules.headline)
    assert (run.reader, run.status) == (by_rules.reader, "finished")
    assert run.warnings == run.triage.model.notes != []
    assert run.warnings[0] in reprokit.report(run)
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()]


def test_a_model_needs_the_sandbox_and_a_server(triage, monkeypatch):
    with pytest.raises(InputError, match="sandbox"):
        triage(no_sandbox=True)
    monkeypatch.delenv("OPENAI_BASE_URL")
    monkeypatch.delenv("OPENAI_API_KEY")
    with pytest.raises(InputError, match="no server"):
        triage()
