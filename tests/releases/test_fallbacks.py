"""The order in which a case's wishes are dropped. Nothing is resolved."""

import datetime

import pytest

from reprokit.axes.fallbacks import Fallback, fallbacks, on_python
from reprokit.cases.case import Case
from reprokit.cases.model import CaseConfig, EnvironmentSpec
from reprokit.trials.plan import Change, Plan

DAY = datetime.date(2024, 1, 1)
PINNED, FREE = ["widget==1.0", "other[x]==2"], ["widget==1.0", "other[x]"]
ALL = ["patch", "python", "date", "pins"]


def case_on(python, requirements=PINNED):
    spec = EnvironmentSpec(python=python, as_of=DAY, requirements=requirements)
    return Case("case", CaseConfig(environment=spec), {"repro.py": b""})


def tried(case, may_drop):
    found = fallbacks(Fallback(case), may_drop, lambda name: name == "widget")
    specs = [each.case.config.environment for each in found]
    return [(spec.python, spec.as_of, spec.requirements) for spec in specs]


@pytest.mark.parametrize(
    ("python", "may_drop", "expected"),
    [
        ("3.9.7", ALL, [("3.9", DAY, PINNED), (None, DAY, PINNED), (None, None, PINNED), (None, None, FREE)]),
        ("3.9.7", ["pins"], [("3.9.7", DAY, FREE)]),
        ("3.9.7", [], []),
    ],
)
def test_only_what_may_be_dropped_is_and_the_kept_package_never_moves(python, may_drop, expected):
    assert tried(case_on(python), may_drop) == expected


def test_free_threading_outlasts_the_other_packages():
    pythons = [python for python, _, _ in tried(case_on("3.13t"), ["python", "pins"])]
    assert pythons == ["3.13t", "3.13", None, None]


def test_a_change_that_makes_no_difference_is_not_tried():
    assert tried(case_on(None, FREE), ["patch", "python", "pins"]) == []


def test_a_plan_keeps_its_lock_only_while_its_environment_stays():
    case, lock = case_on("3.9"), object()
    plan = Plan(case, case.config.variants[0], lock=lock)
    assert plan.under(Change("cut", lambda case: case.with_source("pass"))).lock is lock
    assert plan.under(on_python("3.10")).lock is None
