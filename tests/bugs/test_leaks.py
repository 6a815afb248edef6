"""Leaks of descriptors and threads, memory that stays after `del`, and their twins. Answers are model-labelled."""

from pathlib import Path

import pytest

import reprokit
from reprokit.importing.rules.leaks import leak_signature, why_flat_memory_proves_nothing

ISSUES = Path(__file__).parent / "issues"
DELETES = "a = bytearray(10**8)\ndel a\n"


@pytest.mark.parametrize(
    ("title", "prose", "code", "signature"),
    [
        ("Client leaks one socket a call", "", "", {"leaks": "descriptors"}),
        ("FD leak in Pool", "It uses 2 MB more, too.", "", {"leaks": "descriptors"}),
        ("Files: pipes are never closed", "", "", {"leaks": "descriptors"}),
        ("Leak in Client", "Each call leaks a worker thread.", "", {"leaks": "threads"}),
        ("Number of threads keeps growing", "", "", {"leaks": "threads"}),
        ("Too many open files with Client", "", "", {"leaks": "descriptors"}),
        ("render() leaks temporary files", "", "", {"leaks": "files"}),
        ("Zombie processes pile up", "", "", {"leaks": "processes"}),
        ("Memory leak in a thread pool", "It also leaks threads.", "", None),
        ("Thread leaks memory", "", "", None),
        ("Worker thread leaks frames", "", "", None),
        ("Client leaks thread-local state", "", "", None),
        ("Memory is not freed", "", DELETES, {"not_released": True}),
        ("Memory leak in Model", "RSS stays at 1 GB.", "m = f()\nm = None\n", {"not_released": True}),
        ("Memory is not freed", "", "for _ in range(9):\n    a = f()\n    del a\n", None),
        ("Memory is not freed", "", "m = None\nm = f()\n", None),
        ("Memory leak", "It grows, and is not freed.", DELETES, None),
        ("del does not return an error", "", DELETES, None),
    ],
)
def test_what_a_report_says_leaks(title, prose, code, signature):
    assert leak_signature(title, prose, code, "") == signature


def test_a_quoted_error_comes_first_unless_it_is_where_the_leak_ends():
    assert leak_signature("Socket leak", "", "", "ResourceWarning: unclosed socket") is None
    assert leak_signature("Socket leak", "", "for _ in x: f()", "OSError: [Errno 24] Too many open files")


def test_flat_memory_clears_only_a_report_of_growing_memory():
    assert why_flat_memory_proves_nothing("Registry leaks widgets", "", "for _ in x: f()")
    assert why_flat_memory_proves_nothing("Memory is not released by close()", "", "f().close()")
    assert why_flat_memory_proves_nothing("Memory is not freed", "", "f()\nwhile True:\n    time.sleep(1)")
    assert not why_flat_memory_proves_nothing("Memory is not freed", "", "for _ in x:\n    f()")
    assert not why_flat_memory_proves_nothing("Leak in f", "RSS climbs.", "for _ in x: f()")


def triage(cli, title, code):
    report = cli.write("issue.md", f"# {title}\n```python\n{code}\n```\nPython 3.11\n")
    cli("triage", report, "--stages", "reproduce", "--max-memory", "2g", "--engine", "local")
    run = reprokit.open_run(max(cli.runs.iterdir()))
    return run, run.numbered(run.triage.trial)


@pytest.mark.engine
@pytest.mark.parametrize(
    ("name", "first"),
    [
        ("leak_in_own_list", "own `results`"),
        ("leak_of_descriptors", "descriptors grow by 1 a step"),
        ("memory_not_released", "`Model.total"),
    ],
)
def test_the_first_sentence_says_what_leaks_and_what_keeps_it(cli, name, first):
    cli("triage", ISSUES / f"{name}.md", "--stages", "reproduce", "--max-memory", "2g")
    run = reprokit.open_run(max(cli.runs.iterdir()))
    assert (run.bug, run.reproduced) == ("memory", True)
    assert first in run.headline.partition(". ")[0]


THREADS = """import threading
for i in range(1000):
    threading.Thread(target=threading.Event().wait, daemon=True).start()"""


@pytest.mark.engine
def test_descriptors_that_the_script_takes_and_never_closes_are_no_yes(cli):
    script = (
        "import os, time\nfor _ in range(200):\n    os.open(os.devnull, os.O_RDONLY)\n    time.sleep(0.004)\n"
    )
    run, trial = triage(cli, "sleep leaks file descriptors", script)
    assert (trial.descriptors.verdict, run.reproduced, run.why_unknown.code) == ("growing", None, "own-doing")
    assert "`os.open`" in run.headline


@pytest.mark.engine
def test_threads_that_pile_up_to_the_cap_are_a_leak(cli):
    run, trial = triage(cli, "Threads keep growing", THREADS)
    assert run.reproduced and trial.thread_count.growth_count_per_step == pytest.approx(1, rel=0.1)


@pytest.mark.engine
def test_a_collector_that_is_off_is_named(cli):
    code = "import gc, time\ngc.disable()\nfor i in range(200):\n"
    code += "    a = [b'x' * 99999]\n    a.append(a)\n    time.sleep(0.006)"
    run, _ = triage(cli, "Memory leak", code)
    assert run.reproduced and run.triage.collector_off
    assert "collector" in run.headline.partition(". ")[0]


@pytest.mark.engine
@pytest.mark.parametrize(
    ("code", "reproduced", "holder"),
    [
        ("other = b'y' * 10**8\na = b'x' * 10**8\ndel a", False, None),
        ("a = [bytes([1]) * 9999 for _ in range(9999)]\npin = a[::99] + a[-1:]\ndel a", True, "allocator"),
        ("def f():\n    a = b'x' * 10**8\n    del a\n    print(1)\nf()", False, None),
        ("a = [b'x' * 200_000 + bytes(n) for n in range(500)]\ndel a", False, None),
        ("a = [b'x' * 10**8]\na.append(a)\ndel a", True, "garbage"),
        ("a = b'x' * 10**8\nb = [a]\ndel a\nprint(1)\nb.clear()", None, None),
    ],
)
def test_what_stays_after_del(cli, code, reproduced, holder):
    cli.write("case/repro.py", f"import gc\ngc.disable()\n{code}\n")
    cli.write("case/case.toml", "[signature]\nnot_released = true\n")
    run = cli.json("run", "case", "--engine", "local")
    assert (run["reproduced"], run["trials"][0]["unreleased"]["holder"]) == (reproduced, holder)
