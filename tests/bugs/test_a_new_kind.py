"""A new kind of bug is one folder and one line of `KINDS`, and every experiment works with it."""

import pytest

import reprokit
from reprokit.bugs import kinds
from tests.bugs.stutter import WANTED, Stutter
from tests.releases.planted import SCRIPT, publish

pytestmark = [pytest.mark.engine, pytest.mark.parametrize("engine", ["local"], indirect=True)]

ONCE = "def main():\n    print('hello')\n"
TWICE = ONCE + "    print('hello')\n"


def test_it_is_run_bisected_minimized_verified_and_reported(cli, index, engine, monkeypatch):
    monkeypatch.setattr(kinds, "KINDS", [Stutter, *kinds.KINDS])
    monkeypatch.setenv("REPROKIT_RUNS", str(cli.runs))
    publish(index, {"1.0": ONCE, "1.1": TWICE, "1.2": ONCE})
    case = cli.write("case/repro.py", f"print('start')\n{SCRIPT}").parent
    cli.write("case/case.toml", f"[signature]\noutput = '{WANTED}'\n")
    options = {"engine": engine, "python": "3.12", "with_": ["widget==1.1"], "memory": "256m"}

    run = reprokit.run(case, **options)
    assert (run.bug, run.reproduced) == ("stutter", True)
    reply = reprokit.report(run.id)
    assert "the script stutters" in reply
    assert "Twice: hello" in reply

    found = reprokit.bisect(case, package="widget", **options).bisection
    assert (found.first_bad, found.first_fixed, found.criterion) == ("1.1", "1.2", "a stutter")

    reprokit.minimize(case, cli.folder / "small", **options)
    assert (cli.folder / "small/repro.py").read_text().split() == SCRIPT.split()

    verified = reprokit.verify(case, "widget==1.2", **options)
    assert (verified.verification.fixed, verified.verification.finding) == (True, "gone")
    assert Stutter.completes in reprokit.report(verified)
