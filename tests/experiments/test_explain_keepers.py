"""The line and the keeper from the first trial, and their cures, on a real engine."""

import json
import textwrap

import pytest

pytestmark = pytest.mark.engine

HEAD = "import ctypes, functools, time\ndef block(size=100_000): return bytearray(b'x') * size\n"


def explain(cli, source):
    """The explanation, the label of each trial, and the first words of the lines of progress."""
    cli.write("case.py", HEAD + textwrap.dedent(source).lstrip("\n"))
    done = cli("explain", "case.py", "--memory", "512m", "--timeout", "60", "--json")
    run = json.loads(done.stdout)
    labels = [each["label"] or ("longer" if each["lengthened"] else "first") for each in run["trials"]]
    said = [line.split("`")[:2] for line in done.stderr.splitlines() if "`" in line]
    return run["explanation"], labels, [(word.strip(": "), path) for word, path in said]


def test_a_list_in_a_callback_needs_no_longer_trial(cli):
    source = """
        import sched
        class Watch:
            def __init__(self): self.seen = []
            def on_step(self):
                self.seen.append(block())
        clock = sched.scheduler()
        clock.callback = Watch().on_step
        for step in range(400):
            clock.enter(0.004, 1, clock.callback)
            clock.run()
    """
    found, labels, said = explain(cli, source)
    assert (found["line"], found["kept_by"]) == ("case.py:7", {"path": "Watch.seen", "owner": "case"})
    assert (found["sites"][0]["line"], found["recommended"]) == ("case.py:2", "bound")
    assert labels == ["first", "bound", "tracemalloc"]
    assert said == [("Provisional", "Watch.seen"), ("Confirmed", "Watch.seen")]


def test_a_cache_that_levels_off_is_withdrawn(cli):
    source = """
        memo = {}
        for step in range(300):
            memo[step % 400] = block()
            time.sleep(0.004)
    """
    found, labels, said = explain(cli, source)
    assert (found["cause"], found["line"], found["leaks"], labels) == ("none", None, [], ["first", "longer"])
    assert said == [("Provisional", "memo"), ("Withdrawn", "memo")]


def test_two_leaks_are_each_named_with_their_share(cli):
    source = """
        libc, kept, text = ctypes.CDLL(None), [], b"x" * 40_000
        for step in range(300):
            kept.append(bytearray(60_000))
            libc.strdup(text)
            time.sleep(0.003)
    """
    found, labels, _ = explain(cli, source)
    assert [(each["line"], each["cause"], each["share"]) for each in found["leaks"]] == [
        ("case.py:5", "python-objects", pytest.approx(0.6, abs=0.1)),
        ("case.py:6", "native-heap", pytest.approx(0.4, abs=0.1)),
    ]
    assert "gc.collect" not in labels
