"""What the importer says of how it read a report."""

import json

from reprokit.cases.overrides import Overrides
from reprokit.experiments.triage import TriageRequest
from reprokit.experiments.triage.loosening import ever_looser
from tests.importing.forms import fenced, form_today, imported
from tests.importing.test_code import SCRIPT, several_files
from tests.importing.test_complaints import report
from tests.importing.test_threads import CURED, issue
from tests.importing.test_whole_report import ARRAY, ERROR


def _said(found):
    kinds = {"Repaired": found.repairs, "Guessed": found.guesses, "Missing": found.missing}
    kinds["Doubted"] = found.case.config.reporter.doubts
    return "\n".join(f"- {kind}: {line}" for kind, lines in kinds.items() for line in lines)


def an_added_import():
    yield _said(imported(fenced("for i in range(9):\n    np.ones(i)")))


def of_alternatives_the_one_said_to_leak_is_taken():
    cured = SCRIPT.replace(".batch(4)", "")
    yield _said(imported(f"This works fine:\n{fenced(cured)}\nThis one leaks:\n{fenced(SCRIPT)}"))


def code_that_timeit_repeated_is_said_to_run_once():
    for magic in ("%timeit -n 100000 ", "%%timeit -n100 -r5\n"):
        yield _said(imported(fenced(f"import os\n{magic}os.getpid()")))


def a_gap_in_another_file_is_named():
    yield _said(several_files("import os\n\ndef make(:\n    return os.getpid()"))


def a_report_with_two_readings_cannot_be_cleared_by_one():
    yield _said(report("Incorrect sum", "Then my program hangs."))


def someone_elses_script_is_called_theirs():
    yield _said(imported(issue("It leaks.", ("other", fenced(CURED)))))


def a_date_or_a_python_that_does_not_fit_the_release_is_dropped_aloud():
    yield _said(imported(json.dumps({"body": form_today("2.12.0"), "createdAt": "2022-10-05T10:00:00Z"})))
    yield _said(imported(form_today("2.9.1", "3.12")))


def shell_commands_that_were_not_run_are_a_doubt():
    yield _said(imported(f"# Odd\n\n{fenced('echo a | tee b', 'sh')}\n{ARRAY}\n{ERROR}"))


def a_deleted_nightly_gives_way_to_the_next_release():
    found = imported(json.dumps({"body": form_today("tf-nightly"), "createdAt": "2024-04-14T10:00:00Z"}))
    _, (_, change), *_ = ever_looser(found.case, TriageRequest(found, Overrides(), 0, 60))
    yield change
