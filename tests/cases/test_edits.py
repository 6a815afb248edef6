"""An imported case remembers its report."""

import json
import pickle

import pytest

import reprokit
from reprokit.cases import original
from reprokit.cases.case import Case
from reprokit.cases.doubts import Doubt
from reprokit.cases.lines import followed
from reprokit.cases.loading import load_case, write_case
from reprokit.cases.model import CaseConfig, Conditions, Reporter
from reprokit.errors import InputError
from reprokit.runs.store import StoredRun

SCRIPT = "import json\n\ntext = '[1'\njson.loads(text)\nprint('done')\n"
ERROR = "JSONDecodeError: Expecting ',' delimiter"
REPORT = "It gives `[1, 2]`, or:\n\n```\njson.decoder.OddError: the text\n  is odd\n```\n"
OF_THE_CODE, LASTING = Doubt("the script never calls `f`", "script"), "the report names Windows"


@pytest.fixture
def folder(tmp_path):
    config = CaseConfig(
        title="loads fails",
        reporter=Reporter(imported=True, library="python", doubts=[OF_THE_CODE, LASTING]),
        signature=Conditions(error=ERROR, line=4),
    )
    case = Case("issue", config, {"repro.py": SCRIPT.encode(), "util.py": b"A = 1\n"})
    write_case(original.remembering(case, REPORT), tmp_path / "issue")
    return tmp_path / "issue"


def change(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_what_is_not_an_edit(folder):
    (folder / "repro.py").write_bytes(SCRIPT.replace("\n", "\r\n").encode())
    (folder / "out.json").write_text("{}")
    with (folder / "case.toml").open("a") as file:
        file.write('[environment]\nwith = ["six"]\n[limits]\nmemory = "1g"\n')
    case = load_case(folder)
    assert case.config.reporter.edited == []
    assert case.config.reporter.doubts == [OF_THE_CODE, LASTING]
    assert original.FILE not in case.files


def test_a_changed_script_loses_its_doubts_and_keeps_its_line(folder):
    change(folder / "repro.py", "text = ", "import os\nos.getcwd()\ntext = ")
    config = load_case(folder).config
    assert (config.reporter.edited, config.reporter.criterion) == (["repro.py"], False)
    assert config.reporter.doubts == [LASTING, original.UNTRIED]
    assert config.signature.line == 6


def test_a_doubt_is_known_by_its_kind_and_not_by_its_words(folder):
    change(folder / "case.toml", "never calls `f`", "has my own words")
    change(folder / "case.toml", LASTING, OF_THE_CODE)
    change(folder / "repro.py", "text = ", "import os\nos.getcwd()\ntext = ")
    case = pickle.loads(pickle.dumps(load_case(folder)))
    assert case.without_doubts("untried").config.reporter.doubts == [OF_THE_CODE]


def test_a_comment_is_an_edit_that_settles_no_doubt(folder):
    change(folder / "repro.py", "import json", "# mine\nimport json")
    reporter = load_case(folder).config.reporter
    assert (reporter.edited, reporter.doubts) == (["repro.py"], [OF_THE_CODE, LASTING])


def test_a_line_that_is_gone_is_dropped_and_one_that_was_set_stays(folder):
    (folder / "repro.py").write_text("import os\n" * 5)
    assert load_case(folder).config.signature.line is None
    change(folder / "case.toml", "line = 4", "line = 2")
    assert load_case(folder).config.signature.line == 2


@pytest.mark.parametrize(("name", "text"), [("util.py", "A = 2\n"), ("util.py", None), ("json.py", "")])
def test_another_file_counts(folder, name, text):
    (folder / name).unlink() if text is None else (folder / name).write_text(text)
    assert load_case(folder).config.reporter.edited == [name]


def test_a_new_signature_is_a_criterion_even_where_the_settings_were_written_anew(folder):
    (folder / "case.toml").write_text('[signature]\nerror = "ValueError"\n')
    reporter = load_case(folder).config.reporter
    assert (reporter.edited, reporter.criterion) == (["case.toml"], True)
    assert (reporter.imported, reporter.library) == (True, "python")


@pytest.mark.parametrize(
    ("signature", "is_quoted"),
    [
        ('error = "OddError: the text is odd"', True),
        ('output = "[1, 2]"', True),
        ('error = "OddError"', False),
        ('output = "2"', False),
        ('outcome = "failed"', False),
        ("line = 2", False),
    ],
)
def test_a_quotation_that_the_rules_missed_is_still_one(folder, signature, is_quoted):
    (folder / "case.toml").write_text(f"[signature]\n{signature}")
    assert load_case(folder).config.reporter.criterion != is_quoted


@pytest.mark.parametrize("is_edited", [False, True])
def test_our_repairs_neither_make_an_edit_nor_hide_one(folder, tmp_path, is_edited):
    change(folder / "repro.py", "done", "over" if is_edited else "done")
    case = load_case(folder)
    stored = StoredRun.create(case.with_source(f"import os\n{case.source}"), "triage", [], tmp_path / "runs")
    config = load_case(stored.folder / "case").config
    assert (bool(config.reporter.edited), config.signature.line) == (is_edited, 5)


def test_a_damaged_original_is_an_error(folder):
    (folder / original.FILE).write_text("{")
    with pytest.raises(InputError, match="damaged"):
        load_case(folder)


@pytest.mark.parametrize(
    ("after", "line"),
    [("x\nf(a)\ng(a)\nf(a)", 4), ("f(a)\ng(a)\n  f(a, 1)", 3), ("f(a)\ng(a)", None), ("g(a)\nf(a)", 2)],
)
def test_a_line_is_told_from_its_twin(after, line):
    assert followed(3, "f(a)\ng(a)\nf(a)", after) == line


@pytest.mark.engine
def test_the_reply_declares_an_edit_and_so_does_its_replay(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("REPROKIT_RUNS", str(tmp_path / "runs"))
    plain = reprokit.run(folder)
    assert (plain.reproduced, plain.edited, plain.basis, plain.reader) == (True, False, "quotation", "rules")
    change(folder / "repro.py", "text = '[1'", "open('rows.csv').read()\ntext = '[2'")
    (folder / "rows.csv").write_text("name,card\nAnn,4111\n")
    run = reprokit.run(folder)
    assert (run.reproduced, run.edited, run.basis) == (True, True, "quotation")
    reply = reprokit.report(run)
    assert "edited" in reply.split("\n\n")[1]
    assert "\n-text = '[1'\n" in reply
    assert "4111" not in reply
    (tmp_path / "reply.md").write_text(reply)
    assert reprokit.run(tmp_path / "reply.md", data=folder / "rows.csv").edited


def test_a_report_with_no_code_imports_with_its_title_link_and_versions(tmp_path):
    body = "`np.sum` is wrong for me.\n\nnumpy 1.26.4, Python 3.11"
    issue = {"title": "Bad sum", "url": "https://github.com/numpy/numpy/issues/7", "body": body}
    (tmp_path / "issue.json").write_text(json.dumps(issue))
    assert not reprokit.import_(tmp_path / "issue.json", tmp_path / "case").runnable
    config = load_case(tmp_path / "case").config
    assert (config.title, config.source, config.reporter.edited) == (issue["title"], issue["url"], [])
    assert (config.environment.python, config.environment.requirements) == ("3.11", ["numpy==1.26.4"])
    (tmp_path / "case/repro.py").write_text("import numpy\n")
    reporter = load_case(tmp_path / "case").config.reporter
    assert (reporter.edited, reporter.doubts, reporter.library) == (["repro.py"], [original.UNTRIED], "numpy")


@pytest.mark.engine
def test_an_error_is_not_missing_where_the_reports_own_script_raises_it(tmp_path, monkeypatch):
    monkeypatch.setenv("REPROKIT_RUNS", str(tmp_path / "runs"))
    (tmp_path / "issue.md").write_text(
        "# Commas\n\nPython 3.11\n\n```python\nimport json\njson.loads('[1,]')\n```\n"
    )
    reprokit.import_(tmp_path / "issue.md", tmp_path / "case")
    change(tmp_path / "case/repro.py", "[1,]", "[1]")
    with open(tmp_path / "case/case.toml", "a") as settings:
        settings.write('\n[signature]\nline = 2\nraises = "JSONDecodeError"\n')
    run = reprokit.run(tmp_path / "case", engine="local")
    assert (run.reproduced, run.why_unknown.code) == (None, "own-doing")
