"""Whose words count, what they complain of, and the kinds of file that they come in."""

import datetime
import json

import pytest

from reprokit.errors import InputError
from reprokit.importing.importer import import_report
from reprokit.importing.report.sources import parse_thread
from reprokit.reports.markdown import MARKER
from reprokit.units import GIB, MIB
from tests.importing.forms import FORMS, SCRIPT, fenced, form_today, imported

CURED = SCRIPT.replace(".batch(4)", "")


def issue(body, *comments, repository="tensorflow/tensorflow"):
    return json.dumps(
        {
            "title": "It leaks",
            "url": f"https://github.com/{repository}/issues/12",
            "author": {"login": "reporter"},
            "createdAt": "2022-10-05T01:02:03Z",
            "body": body,
            "comments": [{"author": {"login": login}, "body": text} for login, text in comments],
        }
    )


def test_gh_output_gives_the_title_source_and_date():
    case = imported(issue(form_today())).case
    assert (case.name, case.config.title) == ("tensorflow-12", "It leaks")
    assert case.config.source == "https://github.com/tensorflow/tensorflow/issues/12"
    assert case.config.reporter.imported


def test_the_reporters_comment_fills_what_the_body_lacks():
    comments = [("other", f"On TF 2.4 try:\n{fenced(CURED)}"), ("reporter", f"TF 2.9.1\n{fenced(SCRIPT)}")]
    report = imported(issue("It leaks.", *comments))
    assert (report.case.source, report.packages) == (SCRIPT, {"tensorflow": "2.9.1"})
    assert report.guesses[0] == "The script is from a comment by the reporter."


def test_someone_elses_script_is_used_only_for_want_of_any_and_is_called_theirs():
    answer = ("other", fenced(CURED))
    found = imported(issue("It leaks.", answer))
    assert found.case.source.endswith(CURED)
    assert "`other`" in found.borrowed
    assert "absent" in imported(issue(fenced(SCRIPT + "absent()"), answer)).case.source
    assert imported(issue("It leaks.", ("bot", f"{MARKER} -->\n{fenced(SCRIPT)}"))).case is None


@pytest.mark.parametrize(
    "reply",
    [
        "helper \u00b7 June 9, 2022, 2:23am",
        "Answer 1",
        "## 2 Answers",
        "Hm. \u2014 helper, Jun 09 '22 at 03:55",
    ],
)
def test_a_copied_page_ends_at_the_first_reply(reply):
    question = f"Batching leaks in tf2.8\n\nasker \u00b7 March 10, 2022, 3:09am\n\n{SCRIPT}absent()\n"
    report = imported(f"{question}\n{reply}\n\nPython version: 3.7\n\n{CURED}")
    assert (report.title, report.date) == ("Batching leaks in tf2.8", datetime.date(2022, 3, 10))
    assert (report.python, report.case.source) == (None, f"{SCRIPT}absent()\n")


def test_the_repository_names_the_library():
    code = fenced("import matplotlib\nfrom PIL import Image\nImage.new('L', (1, 1))")
    assert imported(issue(code, repository="python-pillow/Pillow")).library == "pillow"
    assert imported(issue(f"With Pillow 10.1.0:\n{code}", repository="someone/app")).library == "pillow"


def test_a_notebook():
    setup, loop = SCRIPT.split("\n\nfor epoch")
    cells = [
        {"cell_type": "markdown", "source": ["# Batching leaks\n"]},
        {"cell_type": "code", "source": "%%bash\nls -l"},
        {"cell_type": "code", "source": ["!pip install tensorflow==2.9.1\n", setup]},
        {"cell_type": "code", "source": f"%%time\nfor epoch{loop}", "outputs": [{"text": ["x = f(1)\n"]}]},
    ]
    report = imported(json.dumps({"cells": cells, "metadata": {"language_info": {"version": "3.8.10"}}}))
    assert (report.title, report.python, report.packages) == (
        "Batching leaks",
        "3.8",
        {"tensorflow": "2.9.1"},
    )
    code = [line for line in report.case.source.splitlines() if line and not line.startswith("#")]
    assert (code, report.runnable) == ([line for line in SCRIPT.splitlines() if line], True)


@pytest.mark.parametrize(
    ("prose", "kind", "signal"),
    [
        ("RSS keeps growing until the kernel crashes.", "memory", None),
        ("It ends with Segmentation fault (core dumped)", "crash", "SIGSEGV"),
        ("F shape.cc:1] Check failed: size >= 0 (0 vs. -3)\nAborted (core dumped)", "crash", "SIGABRT"),
        ("RAM usage keeps growing until the job is aborted by Slurm.", "memory", None),
        ("RSS climbs for an hour, and then:\nAborted (core dumped)", "memory", None),
        ("The upload was aborted.", "crash", None),
        ("It prints:\nAborted", "crash", "SIGABRT"),
        ("The interpreter crashes.", "crash", None),
        ("The pod gets OOMKilled after two hours.", "memory", None),
        ("RSS goes up and up.", "memory", None),
        ("LeakyReLU and tf.nn.leaky_relu disagree.", "other", None),
        ("The sum is wrong. It is not a memory leak or a crash.", "other", None),
        ("The sum is wrong.\nGPU model and memory: none", "other", None),
    ],
)
def test_the_symptom(prose, kind, signal):
    report = imported(f"{fenced(SCRIPT)}\n{prose}")
    assert (report.symptom.kind, report.symptom.signal) == (kind, signal)
    assert (report.case.config.signature is not None) == (kind == "crash")
    assert report.symptom.message == ("Check failed: size >= 0" if "Check" in prose else None)


@pytest.mark.parametrize(
    ("log", "message"),
    [
        ("TypeError: Cannot convert <Foo at 0x7f3a2c1b4e50> to int", "TypeError: Cannot convert <Foo at"),
        ("OSError: No model in /home/me/model", "OSError: No model in"),
        ("ValueError: Bad shape [Op:__inference_step_1234]", "ValueError: Bad shape [Op:__inference_step_"),
        ("ValueError: Expected 10 rows and/or columns", "ValueError: Expected 10 rows and/or columns"),
        ("OSError: /home/me/model is missing", None),
    ],
)
def test_the_message_to_look_for_has_nothing_of_the_reporters_run(log, message):
    assert imported(f"{fenced(SCRIPT)}\n{fenced(log, '')}").symptom.message == message


@pytest.mark.parametrize(("device", "on_gpu"), [("GPU:0 by allocator GPU_0_bfc", True), ("CPU:0", False)])
def test_the_log_says_whose_memory_ran_out(device, on_gpu):
    log = f"ResourceExhaustedError: OOM when allocating tensor with shape[9] on /task:0/device:{device}"
    assert imported(form_today(log=log)).symptom.on_gpu is on_gpu


@pytest.mark.parametrize(
    ("answer", "is_a_gpu"),
    [("running on CPU only", False), ("I don't have one", False), ("GTX 1080, also on the CPU", True)],
)
def test_an_answer_that_there_is_no_gpu_is_no_gpu(answer, is_a_gpu):
    assert imported(f"- GPU model and memory: {answer}").gpu == (answer if is_a_gpu else None)


def test_stated_memory_and_gpu():
    text = "GPU model and memory: T4 with 15 GB of memory\n\nMy laptop has 16GB of RAM.\n\n"
    report = imported(text + fenced(f"# buffer size: 2 * 1.5 GB = 3 GB\n{SCRIPT}"))
    config = report.case.config
    assert (config.reporter.memory, config.reporter.needs_memory) == (16 * GIB, 3_000_000_000)
    assert report.gpu == config.reporter.environment["GPU"] == "T4 with 15 GB of memory"
    assert not config.environment.gpu


@pytest.mark.parametrize("form", FORMS)
def test_encodings_line_ends_and_letter_case_change_nothing(form, tmp_path):
    def case_of(data):
        (tmp_path / "report.md").write_bytes(data)
        return import_report(str(tmp_path / "report.md")).case

    text = form()
    clean = case_of(text.encode())
    crlf = text.replace("\n", "\r\n")
    for data in (crlf.encode(), text.encode("utf-8-sig"), crlf.encode("utf-16")):
        assert case_of(data) == clean
    for change in (str.upper, str.lower):
        changed = case_of(SCRIPT.join(map(change, text.split(SCRIPT))).encode())
        assert (changed.source, changed.config.environment) == (SCRIPT, clean.config.environment)


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("big.md", b"a" * (MIB + 1), "limit is 1 MiB"),
        ("big.ipynb", json.dumps({"cells": [{"source": "a" * 2 * MIB}]}).encode(), "limit is 1 MiB"),
        ("long.md", b"a\n" * 30_001, "limit is 30,000 lines"),
        ("empty.md", b" \n", "empty"),
        ("plot.png", b"\x89PNG\x00\xff", "not UTF-8"),
        ("cut.json", b'{"body": "a', "not valid JSON"),
        ("list.json", b'[{"body": "a"}, {"body": "b"}]', "not one issue"),
        ("absent.md", None, "Cannot read"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_refused_with_its_cause(tmp_path, name, data, cause):
    if data is not None:
        (tmp_path / name).write_bytes(data)
    with pytest.raises(InputError, match=cause):
        import_report(str(tmp_path / name))


@pytest.mark.parametrize("words", ["This works for me:\n{}", "{}\nNo leak here.", "As a workaround:\n{}"])
def test_a_bystanders_cure_is_not_the_reports_script(words):
    assert imported(issue("It leaks.", ("other", words.format(fenced(CURED))))).case is None


def test_a_bystanders_script_is_marked_in_the_case():
    report = imported(issue("It leaks.", ("other", f"Same here:\n{fenced(SCRIPT)}")))
    mark, _, code = report.case.source.partition("\n")
    assert (code, "not from the reporter" in mark, "`other`" in report.borrowed) == (SCRIPT, True, True)


def test_a_notebook_command_on_the_first_line_is_not_a_title():
    assert parse_thread("!pip install numpy\nimport numpy\nnumpy.ones(3)[5]\n").title == ""


def test_a_title_loses_colour_codes_and_nul():
    assert imported("\x1b[1m# Sums drift\x1b[0m\n\nIt is wrong.").title == "Sums drift"
    assert imported(json.dumps({"title": "Sums drift\0", "body": "It is wrong."})).title == "Sums drift"
