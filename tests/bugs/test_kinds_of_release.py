"""An error, an output and a slowdown that one release brought, on a real engine."""

import pytest

from tests.bugs.test_issues import visible_lines
from tests.importing.forms import fenced
from tests.releases.planted import FINE, RAISES, SCRIPT, publish

pytestmark = pytest.mark.engine


def sleeps(seconds):
    return f"import time\n\ndef main():\n    time.sleep({seconds})\n"


def triage(cli, title, code, words, *flags):
    versions = f"Python 3.12\n\n{fenced('pip install widget==1.1', '')}"
    cli.write("issue.md", f"# {title}\n\n{versions}\n{fenced(code)}\n{words}")
    return cli.json("triage", "issue.md", "--package", "widget", "--max-memory", "256m", *flags)


def test_an_error_is_bisected_and_minimized_and_its_reply_stays_short(cli, index):
    publish(index, {"1.0": FINE, "1.1": RAISES, "1.2": FINE})
    code = "".join(f"print({n})\n" for n in range(10)) + SCRIPT
    run = triage(cli, "It fails", code, fenced("AttributeError: no such thing yet", ""))
    assert (run["bisection"]["first_bad"], run["bisection"]["first_fixed"]) == ("1.1", "1.2")
    assert run["minimization"]["lines_after"] == 3
    reply = cli("report").stdout
    assert run["reproduced"] is True and "`repro.py:3`" in reply
    assert len(visible_lines(reply)) <= 25
    cli.write("reply.md", reply)
    assert cli.json("run", "reply.md")["replay"]["matches"] is True


def test_a_release_that_prints_a_third_value_has_not_fixed_an_output(cli, index):
    publish(
        index, {version: f"def main():\n    return {n}\n" for version, n in {"1.1": 41.5, "1.2": 7.5}.items()}
    )
    run = triage(
        cli,
        "Wrong total",
        "import widget\nprint(widget.main())",
        "I get 41.5 instead of 42.5.",
        "--stages",
        "newest",
    )
    assert (run["reproduced"], run["triage"]["newest"]["shows_bug"]) == (True, None)
    assert (
        "On the newest release, widget 1.2, the script prints another output, `7.5`." in cli("report").stdout
    )


def test_what_timeit_measures_is_compared_without_the_rest_of_the_script(cli, index):
    publish(index, {"1.0": sleeps(0.01), "1.1": sleeps(0.25)})
    code = "import time\nimport widget\n\ntime.sleep(0.5)\n%timeit widget.main()"
    run = triage(cli, "widget 1.1 is slower than widget 1.0", code, "", "--stages", "reproduce")
    assert run["reproduced"] is True
    assert run["slowdown"]["baseline_seconds"] < 0.5
    assert run["trials"][0]["timing"]["timeit_seconds"] >= 0.25
    assert "`timeit`" in cli("report").stdout


@pytest.mark.on_docker
def test_a_script_that_the_timeout_ends_is_slower_by_at_least_that_much(cli, index):
    publish(index, {"1.0": FINE, "1.1": sleeps(600)})
    flags = ("--stages", "reproduce", "--timeout", "12")
    run = triage(cli, "widget 1.1 is slower than widget 1.0", SCRIPT, "", *flags)
    assert (run["reproduced"], [trial["outcome"] for trial in run["trials"]]) == (
        True,
        ["timeout", "completed"],
    )
    assert run["trials"][0]["timing"]["is_cut_off"] is True
