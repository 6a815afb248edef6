"""The fields that sum a run up."""

import json
import re
from pathlib import Path
from typing import get_args

import pytest

import reprokit
from reprokit.bugs import wording
from reprokit.bugs.signature import judge
from reprokit.runs.findings.triage import Newest, OtherRelease, Triage
from reprokit.runs.findings.unknown import UnknownCode, WhyUnknown
from tests.reports.made_runs import FLAT, LEAK, UNTESTED

ROOT = Path(__file__).parents[2]
IMPORTED = "[reporter]\nimported = true\n"
ERROR = '[signature]\nerror = "KeyError: 1"\n'
RAISED = {"outcome": "failed", "error": {"type": "KeyError", "message": "1"}, "seconds": 1.0}
QUIET = {"outcome": "completed", "seconds": 1.0}


def opened(made):
    made.stored.save()
    return reprokit.open_run(made.stored.folder)


def test_the_manual_lists_every_code():
    table = (ROOT / "docs/commands.md").read_text().partition("| Code |")[2].partition("\n\n")[0]
    assert sorted(re.findall(r"(?m)^\| `([\w-]+)` \|", table)) == sorted(get_args(UnknownCode))


@pytest.mark.parametrize("folder", sorted(ROOT.glob("tests/formats/*/runs/*")), ids=lambda path: path.name)
def test_a_run_of_an_earlier_release_has_them(folder):
    run = json.loads(reprokit.report(folder, format="json"))
    assert run["headline"]
    assert (run["why_unknown"] is not None) == (run["reproduced"] is None)
    assert (run["basis"] is not None) == (run["reproduced"] is True)
    assert run["edited"] is False


@pytest.mark.parametrize(
    ("name", "control"),
    [
        ("1/runs/20261226-111229-509267-cdist", "scipy 1.7.1"),
        ("1/runs/20261226-111315-458624-cdist", "scipy 1.6.3"),
        ("1/runs/20270102-055337-689617-shop", "commit c9075d4"),
        ("1/runs/20270102-055228-001626-error", None),
        ("1/runs/20270102-055234-147871-bounded", None),
    ],
)
def test_the_control_of_a_real_run(name, control):
    assert reprokit.open_run(ROOT / "tests/formats" / name).control == control


def test_a_variant_is_a_control_only_beside_the_bug(make):
    made = make()
    made.usual()
    assert (opened(made).control, opened(made).basis, opened(made).reader) == (
        "no-cache",
        "measurement",
        None,
    )
    quiet = make()
    quiet.trial(**FLAT)
    quiet.trial("no-cache", **FLAT)
    assert opened(quiet).control is None


@pytest.mark.parametrize(
    ("config", "basis"),
    [
        (IMPORTED + ERROR, "quotation"),
        (ERROR, "criterion"),
        (f"{IMPORTED}criterion = true\n{ERROR}", "criterion"),
        (f'{IMPORTED}[signature]\nholds = "x == 1"\n', "criterion"),
        (f'{IMPORTED}[signature]\nexpected_output = "1"\n', "criterion"),
    ],
)
def test_basis(make, config, basis):
    made = make(config)
    made.trial(**RAISED, shows_bug=True)
    made.run.bug = "error"
    assert opened(made).basis == basis


@pytest.mark.parametrize(
    ("config", "trial", "code"),
    [
        ("", UNTESTED, "no-environment"),
        ("", FLAT | {"verdict": "inconclusive"}, "inconclusive"),
        (IMPORTED, LEAK | {"verdict": "inconclusive"}, "limit-too-small"),
        (f"{IMPORTED}unclear = true", QUIET, "no-criterion"),
        (ERROR, RAISED | {"error": {"type": "NameError", "message": "x"}}, "other-failure"),
        (f'{IMPORTED}doubts = ["it was Windows"]\n{ERROR}', QUIET, "not-ruled-out"),
        (ERROR, QUIET | {"why_unknown": WhyUnknown(code="stand-in", message="So.")}, "stand-in"),
    ],
)
def test_why_unknown(make, config, trial, code):
    made = make(config)
    made.trial(**trial | {"shows_bug": None})
    made.run.bug = "error" if ERROR in config else None
    why = opened(made).why_unknown
    assert why.code == code
    assert why.message.endswith(".")


def test_a_run_with_no_trial_says_why(make):
    made = make()
    made.run.status = "interrupted"
    assert opened(made).why_unknown.code == "unfinished"


def in_the_newest_release_too(make, older_has_it):
    made = make(IMPORTED + ERROR)
    own, older, newest = (made.trial(**RAISED, shows_bug=True).number for _ in range(3))
    made.run.bug = "error"
    made.run.triage = Triage(
        runnable=True,
        library="package-0",
        trial=own,
        control=OtherRelease(version="0.9", shows_bug=older_has_it, trial=older),
        newest=Newest(version="2.0", shows_bug=True, trial=newest),
        budget_seconds=60,
    )
    return opened(made)


@pytest.mark.parametrize("older_has_it", [True, False])
def test_an_older_release_is_a_control_only_without_the_bug(make, older_has_it):
    run = in_the_newest_release_too(make, older_has_it)
    assert run.control == (None if older_has_it else "package-0 0.9")


def test_one_crash_in_three_repeats_is_a_yes(make):
    made = make('[signature]\noutcome = "crashed"\nsignal = "SIGSEGV"')
    for trial in (QUIET, {"outcome": "crashed", "signal": 11, "seconds": 1.0}, QUIET):
        made.trial(**trial)
    judge(made.run, made.case.config)
    assert made.run.reproduced is True
    assert wording.conditions(made.case.config.signature) == "a crash with SIGSEGV"
