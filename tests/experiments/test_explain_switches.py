"""`explain` on bugs that are not about memory."""

import re

import pytest

from reprokit.bugs.switches import usual_switches
from reprokit.cases.case import Case
from reprokit.cases.model import CaseConfig
from tests.reports.made_runs import FLAT, MadeRun

GRAPH = """\
import tensorflow as tf
@tf.function(jit_compile=True)
def double(x):
    return x * 2
"""
# Each signature, and the statement that shows its bug.
BUGS = {
    "error": ("error = 'ValueError: rows are out of order'", "raise ValueError('rows are out of order')"),
    "crash": ("signal = 'SIGABRT'", "os.abort()"),
    "hang": ("hangs = true", "queue.Queue().get()"),
    "output": ("output = '13.5'\nexpected_output = '14.5'", "total = 13.5"),
}
OF_MEMORY = re.compile(r"allocator|malloc|arena|gc\.collect", re.IGNORECASE)


def switches(tmp_path, source, **packages):
    trial = MadeRun(tmp_path).trial(**FLAT, packages=packages)
    case = Case(name="case", config=CaseConfig(script="case.py"), files={"case.py": source.encode()})
    return {switch.name: switch for switch in usual_switches(case, trial)}


@pytest.mark.parametrize(
    ("source", "packages", "names"),
    [
        (GRAPH, {"tensorflow-cpu": "2.12.0"}, ["no-jit", "onednn-off", "eager", "no-grappler", "one-thread"]),
        ("import tensorflow", {"tensorflow-cpu": "2.5.0"}, ["one-thread"]),
        (
            "import torch\ntorch.compile(f)",
            {"torch": "2.3.0"},
            ["eager", "onednn-off", "no-simd", "one-thread"],
        ),
        ("import jax", {"jax": "0.4.30"}, ["no-jit", "64-bit"]),
        ("import json", {}, []),
    ],
)
def test_only_switches_that_could_change_something_are_tried(tmp_path, source, packages, names):
    assert list(switches(tmp_path, source, **packages)) == names


def test_a_switch_that_edits_the_script_keeps_its_lines(tmp_path):
    found = switches(tmp_path, GRAPH, **{"tensorflow-cpu": "2.12.0"})
    assert found["no-jit"].edit.after == GRAPH.replace("True", "False")
    first, *rest = found["eager"].edit.after.splitlines()
    assert "tf.config.run_functions_eagerly(True)" in first
    assert rest == GRAPH.splitlines()[1:]


@pytest.mark.engine
@pytest.mark.parametrize("kind", BUGS)
def test_each_switch_has_its_result_and_memory_is_not_mentioned(cli, kind):
    signature, bug = BUGS[kind]
    script = f"""\
        import os, queue
        total = 14.5
        if os.environ.get("OMP_NUM_THREADS") != "1":
            {bug}
        print(total)
    """
    cli.write("case/repro.py", script)
    variants = "variants = [{ name = 'reported' }, { name = 'retry', role = 'fix' }]"
    cli.write("case/case.toml", f"{variants}\n[signature]\n{signature}\n")
    printed, report = cli("explain", "case", "--with", "numpy==1.26.4").stdout, cli("report").stdout
    found = cli.last_run()["explanation"]
    tried = [(each["name"], each["works"]) for each in found["workarounds"]]
    assert (found["bug"], tried[:2]) == (kind, [("retry", False), ("one-thread", True)])
    assert "retry" in printed and "one-thread" in printed
    assert "`OMP_NUM_THREADS=1`" in report and "`retry`" in report
    assert not OF_MEMORY.search(printed + re.sub(r"<!--.*?-->", "", report, flags=re.S))
    if kind == "error":  # the one example of the wording
        assert re.search(r"retry +does not work.*\n *one-thread +works", printed)
        assert "It goes away with one thread: set `OMP_NUM_THREADS=1`." in report
        assert "It stays with the variant `retry`." in report


@pytest.mark.engine
def test_a_triage_tries_the_switches_too(cli):
    code = 'import os, numpy\nnumpy.ones(1).reshape(int(os.environ.get("OMP_NUM_THREADS", "5")))'
    words = "numpy version: 1.26.4\nPython version: 3.11\n\n"
    words += "It raises `ValueError: cannot reshape array of size 1 into shape (5,)`."
    cli.write("issue.md", f"# Rows overlap\n\n{words}\n\n```python\n{code}\n```\n")
    answer = cli("triage", "issue.md", "--stages", "explain").stdout.partition("<details>")[0]
    run = cli.last_run()
    assert (run["reproduced"], run["trials"][0]["packages"]["numpy"]) == (True, "1.26.4")
    assert {each["name"]: each["works"] for each in run["explanation"]["workarounds"]}["one-thread"] is True
    assert "`OMP_NUM_THREADS=1`" in answer
