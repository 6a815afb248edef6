import subprocess
import sys

import pytest

from reprokit.reports import sections
from reprokit.reports.finding import headline
from reprokit.reports.markdown import render_markdown
from reprokit.reports.sections.lead import Lead
from tests.reports.made_runs import FLAT, LEAK, UNTESTED

UNSURE = FLAT | {"verdict": "inconclusive", "verdict_reason": "Run it for longer.", "shows_bug": None}


OPENINGS = [
    ([FLAT], "Not reproduced"),
    ([UNSURE], "Could not tell"),
    ([UNTESTED], "Could not test"),
    ([UNSURE | {"outcome": "interrupted"}], "Could not tell"),
    ([UNSURE | {"outcome": "failed", "exit_code": 1}], "Could not tell"),
    ([UNSURE | {"outcome": "crashed", "signal": 11, "shows_bug": True}], "Reproduced"),
    ([LEAK | {"steps": 0, "verdict": "inconclusive"}], "Reproduced"),
    ([FLAT, UNSURE, UNSURE], "Could not tell"),
    ([LEAK, UNSURE, UNSURE], "Could not tell"),
    ([UNSURE | {"outcome": "crashed", "signal": 7}], "Could not tell"),
    ([LEAK] * 3, "Reproduced on"),
    ([FLAT, LEAK, LEAK], "Reproduced, but flaky"),
    ([LEAK, FLAT, FLAT], "Flaky"),
]


@pytest.mark.parametrize(("trials", "start"), OPENINGS)
def test_the_opening_begins_with_the_answer(make, trials, start):
    made = make()
    for trial in trials:
        made.trial(**trial)
    assert headline(made.stored).startswith(start)


@pytest.mark.parametrize("fix", [LEAK, UNSURE, FLAT | {"outcome": "timeout"}, FLAT | {"outcome": "crashed"}])
def test_a_fix_that_was_not_seen_to_work_is_not_recommended(make, fix):
    made = make()
    made.trial(**LEAK)
    made.trial("tcmalloc", **fix)
    assert "tcmalloc" not in headline(made.stored)


def test_sections_lead_in_order_and_can_replace_the_opening(make, monkeypatch):
    made = make()
    stored = made.usual()
    made.run.explanation = made.run.bisection = object()
    monkeypatch.setattr(sections.explanation, "lead", lambda *_: Lead(why="Why.", workaround="Workaround."))
    monkeypatch.setattr(sections.bisection, "lead", lambda *_: Lead(opening="Opening.", since="Since."))
    assert headline(stored) == "Opening. Why. Since. Workaround."


def test_the_headline_loads_nothing_heavy():
    script = "import sys, reprokit.reports.finding; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert not {"jinja2", "scipy", "matplotlib"} & set(loaded.stdout.split())


def test_a_matrix_of_another_variant_names_it_in_its_rows(make):
    made = make()
    for release in ("2.5", "2.8"):
        made.trial("no-cache", **FLAT, label=release, environment=made.environment(release))
    assert "| 2.5 | `no-cache` | no |" in render_markdown(made.stored)
